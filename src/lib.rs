//! Exact, fast ridge, lasso and elastic-net regression with cross-validation, on CPU and GPU.
//!
//! ```
//! use shrink::nalgebra::DMatrix;
//! use shrink::prelude::*;
//!
//! let x = DMatrix::from_fn(200, 8, |i, j| ((i * (j + 3)) as f64).sin());
//! let y: Vec<f64> = (0..200).map(|i| 3.0 * x[(i, 0)] - x[(i, 1)] + 0.1 * (i as f64).cos()).collect();
//! let problem = Problem::new(&x, &y)?;
//!
//! let path = ElasticNet::lasso().fit(&problem)?;
//! assert!(path.models().iter().all(|model| model.kkt() <= 1e-7));
//!
//! let cv = ElasticNet::with_alphas([0.2, 0.5, 1.0]).cross_validate(&problem, Folds::shuffled(10))?;
//! let predictions = cv.one_se().predict(&x)?;
//! assert!((predictions[7] - y[7]).abs() < 0.2);
//! # Ok::<(), shrink::Error>(())
//! ```
//!
//! | feature | gives |
//! |---|---|
//! | `cpu` (default) | [`Backend`] on the CPU, and [`ElasticNet`], [`Ridge`], [`Pcr`], [`Selection`] and [`Comparison`] on it |
//! | `gpu` | `Backend::gpu`, the GPU for large work under [`Backend::auto`], and `gpu`: adapters and their tuning |
//! | `plot` | `plot`: figures as SVG and PNG, and reports as HTML |
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) pool, and has the same bits at any number of threads.

#[cfg(feature = "gpu")]
mod auto;
#[cfg(feature = "cpu")]
mod backend;

pub use nalgebra;
pub use shrink_core::{
    Chunk, Device, Element, Error, Estimator, Family, Index, LambdaScale, Linear, MAX_LAMBDAS, Matrix, Model,
    Moments, Path, PerColumn, Precision, Problem, Progress, Remote, Reply, Request, Result, Source, Stream,
    default_memory_budget, log_spaced,
};
pub use shrink_cv::{
    Bootstrap, Criteria, CrossValidate, CrossValidation, Curve, Edge, Folds, Measure, Nested, OutOfFold,
    PredictionError, Resampling, Validation,
};
#[cfg(feature = "gpu")]
pub use shrink_gpu as gpu;
#[cfg(feature = "gpu")]
pub use shrink_gpu::{Adapter, Gpu, Options as GpuOptions, adapters};
#[cfg(feature = "plot")]
pub use shrink_plot as plot;
pub use shrink_stats::{compare, pcr, ridge, subset};

#[cfg(feature = "cpu")]
pub use crate::backend::Backend;

/// Ridge, the lasso and everything between. See [`shrink_core::ElasticNet`] for the objective and the options.
#[cfg(feature = "cpu")]
pub type ElasticNet = shrink_core::ElasticNet<Backend>;

/// Ridge with its standard errors and tests, and the rules that choose its penalty. See [`ridge::Ridge`].
///
/// ```
/// # let x = shrink::nalgebra::DMatrix::from_fn(50, 3, |i, j| ((i * (j + 3)) as f64).sin());
/// # let y: Vec<f64> = (0..50).map(|i| x[(i, 0)] + (i as f64).cos()).collect();
/// let choice = shrink::Ridge::new().fit(&shrink::Problem::new(&x, &y)?)?;
/// assert!(choice.k > 0.0);
/// # Ok::<(), shrink::Error>(())
/// ```
#[cfg(feature = "cpu")]
pub type Ridge = ridge::Ridge<Backend>;

/// Principal-component regression. See [`pcr::Pcr`].
#[cfg(feature = "cpu")]
pub type Pcr = pcr::Pcr<Backend>;

/// Best-subset, forward and backward selection. See [`subset::Selection`].
#[cfg(feature = "cpu")]
pub type Selection = subset::Selection<Backend>;

/// The comparison of methods on the same folds. See [`compare::Comparison`].
#[cfg(feature = "cpu")]
pub type Comparison = compare::Comparison<Backend>;

/// What nearly every program needs.
pub mod prelude {
    #[cfg(feature = "cpu")]
    pub use crate::{Backend, Comparison, ElasticNet, Pcr, Ridge, Selection};
    pub use crate::{
        CrossValidate, Estimator, Family, Folds, Matrix, Measure, Problem, Resampling, Validation,
    };
}

#[cfg(all(doctest, feature = "cpu"))]
#[doc = include_str!("../README.md")]
struct Readme;
