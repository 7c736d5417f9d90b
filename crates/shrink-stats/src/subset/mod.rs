//! Least squares on a subset of the predictors: the best of each size, or forward or backward selection.
//!
//! ```
//! use nalgebra::DMatrix;
//! use shrink_core::Problem;
//! use shrink_cv::Folds;
//! use shrink_stats::subset::{Criterion, Selection};
//!
//! let x = DMatrix::from_fn(200, 8, |i, j| ((i * (j + 3)) as f64).sin());
//! let y: Vec<f64> = (0..200).map(|i| 3.0 * x[(i, 0)] - x[(i, 5)] + 0.1 * (i as f64).cos()).collect();
//! let problem = Problem::new(&x, &y)?;
//!
//! let subsets = Selection::<shrink_cpu::Cpu>::best().cross_validate(&problem, Folds::shuffled(5))?;
//! assert_eq!(subsets.sizes[2].selected, [0, 5]);
//! assert_eq!(subsets.pick(Criterion::Bic).map(|subset| subset.model.nonzero()), Some(2));
//! # Ok::<(), shrink_core::Error>(())
//! ```

mod basis;
mod best;
mod bounds;
mod columns;
mod result;
mod search;
mod stepwise;
mod triangle;

use std::ops::ControlFlow;

use shrink_core::driver::Settings;
use shrink_core::{Backend, Problem, Progress, Result};
use shrink_cv::Validation;

pub use self::result::{Criterion, Subset, Subsets};
pub(crate) use self::search::Search;

/// How the subset of each size is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The least residual sum of squares of all subsets of that size, by branch and bound.
    Best,
    /// Starts with no predictor, and adds the one that helps most. It suits data of any width.
    Forward,
    /// Starts with every predictor, and drops the one that is missed least. It needs more rows than predictors.
    Backward,
}

/// Subset selection on the backend `B`. Every model has an intercept.
///
/// No subset holds a constant predictor, or one that its other members determine, so the sizes end at the rank.
#[derive(Clone, Debug)]
#[must_use]
pub struct Selection<B> {
    search: Search,
    settings: Settings,
    backend: B,
}

impl<B: Backend + Default> Selection<B> {
    /// Selection by `method`.
    pub fn new(method: Method) -> Self {
        let search = Search { method, max_size: None, effort: 1.0 };
        Self { search, settings: Settings::default(), backend: B::default() }
    }

    /// [Best-subset](Method::Best) selection.
    pub fn best() -> Self {
        Self::new(Method::Best)
    }

    /// [Forward](Method::Forward) selection.
    pub fn forward() -> Self {
        Self::new(Method::Forward)
    }

    /// [Backward](Method::Backward) elimination.
    pub fn backward() -> Self {
        Self::new(Method::Backward)
    }
}

impl<B: Backend> Selection<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend>(self, backend: C) -> Selection<C> {
        Selection { search: self.search, settings: self.settings, backend }
    }

    /// The most predictors in a subset. By default that is all of them or, unless there are more rows than
    /// predictors, half the number of rows and at most 100.
    pub fn max_size(mut self, size: usize) -> Self {
        self.search.max_size = Some(size);
        self
    }

    /// Multiplies the work after which a best-subset search is refused. The default, 1, allows some seconds.
    ///
    /// Work is counted and not timed, so the number of threads does not change what is refused.
    pub fn effort(mut self, effort: f64) -> Self {
        self.search.effort = effort;
        self
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.settings.memory_budget = Some(bytes);
        self
    }

    /// Calls `monitor` from any thread as the work goes on; progress counts any folds.
    ///
    /// `Break` ends the job with [`Error::Cancelled`](shrink_core::Error::Cancelled).
    pub fn monitor(mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.settings.set_monitor(monitor);
        self
    }

    /// Finds and fits the subset of each size.
    pub fn fit(&self, problem: &Problem) -> Result<Subsets> {
        self.search.fit(problem, (&self.settings, &self.backend))
    }

    /// Also scores each size on held-out rows, selecting afresh from each fold's training rows.
    ///
    /// A fold whose rank falls short of a size is scored there by its largest subset.
    pub fn cross_validate(&self, problem: &Problem, validation: impl Into<Validation>) -> Result<Subsets> {
        self.search.cross_validate(problem, (&self.settings, &self.backend), &validation.into())
    }
}
