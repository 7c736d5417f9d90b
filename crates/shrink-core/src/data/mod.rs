//! The data: borrowed matrices, problems, samples of their rows, and moments.

pub(crate) mod matrix;
pub(crate) mod moments;
pub(crate) mod problem;
pub(crate) mod reader;
pub(crate) mod sample;
pub(crate) mod source;
pub(crate) mod sparse;
pub(crate) mod survey;
