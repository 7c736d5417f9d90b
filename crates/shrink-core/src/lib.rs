//! Problems, moments and the exact path driver of shrink.
//!
//! This crate has no backend of its own. Pair it with `shrink-cpu` or `shrink-gpu`, as in
//! `ElasticNet::<shrink_cpu::Cpu>::lasso()`, or use the `shrink-regression` package, which chooses for you.

pub mod backend;
mod data;
#[doc(hidden)]
pub mod driver;
mod error;
mod estimator;
mod family;
#[doc(hidden)]
pub mod linalg;
mod linear;
mod memory;
mod model;
#[doc(hidden)]
pub mod pass;
mod settings;
#[doc(hidden)]
pub mod simd;
mod solve;
#[doc(hidden)]
pub mod tile;

pub use backend::{Backend, Device, Precision};
pub use data::matrix::{Element, Matrix};
pub use data::moments::Moments;
pub use data::problem::Problem;
pub use data::source::{Chunk, Remote, Source, Stream};
pub use data::sparse::Index;
pub use driver::default_memory_budget;
pub use error::{Error, Result};
pub use estimator::{ElasticNet, Estimator};
pub use family::Family;
pub use linear::Linear;
pub use model::{Model, Path};
pub use pass::{Reply, Request};
pub use settings::{LambdaScale, MAX_LAMBDAS, PerColumn, Progress, log_spaced};
