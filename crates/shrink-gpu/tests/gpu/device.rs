//! Opening a device for a test. The root package's GPU tests include this file too.

use shrink_core::{Error, Precision};
use shrink_gpu::{Gpu, Options};

/// A device of the caller's own. Without one the test is skipped, or in CI fails.
pub fn open(precision: Precision) -> Option<Gpu> {
    match Gpu::open(&Options { precision: Some(precision), software: true, adapter: None }) {
        Err(Error::NoAdapter(reason)) if std::env::var_os("CI").is_none() => {
            // The test harness swallows `eprintln!`, but not this.
            let line = format!("skipped a GPU test in {precision:?}: {reason}\n");
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
            None
        }
        result => Some(result.unwrap()),
    }
}
