//! Problems, moments and the exact path driver of shrink.

pub mod backend;
mod data;
mod error;
#[doc(hidden)]
pub mod linalg;
#[doc(hidden)]
pub mod simd;
mod solve;

pub use backend::{Backend, Device, Precision};
pub use data::matrix::{Element, Matrix};
pub use data::sparse::Index;
pub use error::{Error, Result};
