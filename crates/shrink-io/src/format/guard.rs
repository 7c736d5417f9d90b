//! Turns the panics of other formats' libraries, which some damaged files cause, into refusals.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// The result of `call`, unless it panics. Such a panic prints nothing; all others reach the hook that was there.
pub(super) fn contain<T>(call: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |about| {
            if !IS_CONTAINED.get() {
                earlier(about);
            }
        }));
    });
    IS_CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_CONTAINED.set(false);
    outcome.ok()
}
