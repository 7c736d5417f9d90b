//! The program's parsers of flag values give a printable message, or a list within the limit.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/shrink-cli/src/values.rs"]
mod values;

use shrink_fuzz::is_printable;

libfuzzer_sys::fuzz_target!(|text: &str| {
    values::single(text).err().iter().for_each(is_printable);
    values::assignment(text).err().iter().for_each(is_printable);
    for parse in [values::lambdas, values::steps] {
        match parse(text) {
            Ok(grid) => {
                assert!((1..=shrink::MAX_LAMBDAS).contains(&grid.0.len()));
                assert!(!text.contains(':') || grid.0.iter().all(|value| value.is_finite()));
            }
            Err(message) => is_printable(&message),
        }
    }
});
