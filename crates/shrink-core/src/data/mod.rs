//! The data: borrowed matrices, and samples of their rows.

pub(crate) mod matrix;
pub(crate) mod sample;
pub(crate) mod sparse;
