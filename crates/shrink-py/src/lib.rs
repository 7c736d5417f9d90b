//! `shrink._native`, which the Python package wraps. `python/shrink/_native.pyi` gives its types.

mod arrays;
mod backend;
mod error;
mod frame;
mod input;
mod job;
mod models;
mod outcome;
mod remote;
mod runtime;
mod sklearn;

use pyo3::prelude::*;

// The pools count on the global interpreter lock to keep a fork out of their own.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        error::SeparatedError,
        frame::{Encoded, encode, feature_names, read},
        job::{keywords, run},
        models::Models,
        outcome::{Figure, Outcome},
        remote::{Moments, answer, merge_replies},
        sklearn::{leave_one_out, paths, ridge_each, search, spread},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init() {
        super::backend::note_process();
    }
}
