//! The seam between the path driver and the hardware. Only authors of backends need this module.
//!
//! A backend offers a few coarse, batched operations and knows nothing of paths or folds. Screening, the exact
//! finish and the certificate live in the driver, so a backend's descent may be approximate.

use std::ops::Range;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

pub use crate::data::matrix::{Dense, Values};
pub use crate::data::reader::ColumnReader;
pub use crate::data::sample::{Frame, Sample};
use crate::linalg::ranges;
pub use crate::solve::columns::{Columns, Residual};
pub use crate::solve::penalty::{Strength, Term};
pub use crate::solve::weighted::Weighted;
use crate::{Error, Matrix, Result};

/// Hardware that can multiply matrices and run coordinate descent.
///
/// Calls may come from several of rayon's threads at once. Results must not depend on the number of threads.
pub trait Backend: Send + Sync {
    /// The hardware and its arithmetic, for results to report.
    fn device(&self) -> Device;

    /// Prepares products with `x`. This should be cheap: move data when a product first needs it.
    fn load<'a>(&'a self, x: &'a Matrix<'a>) -> Result<Box<dyn Design + 'a>>;

    /// Runs coordinate descent on each problem, giving a matrix with a column of coefficients per strength.
    fn descend(&self, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>>;

    /// Whether descent on so many paths at once beats the driver's own steps from one λ to the next.
    ///
    /// If so, the driver descends along all of them first, and finishes only what fails its check.
    fn descends_first(&self, _paths: usize, _predictors: usize) -> bool {
        false
    }

    /// Another backend that should take this work instead.
    fn delegate(&self, _work: &Work) -> Option<&dyn Backend> {
        None
    }

    /// The backend that should redo a job that ended in `failure`.
    fn fallback(&self, _failure: &Error) -> Option<&dyn Backend> {
        None
    }
}

/// A matrix X on a backend. Every product is with the matrix U of a [`Sample`].
pub trait Design: Sync {
    /// UᵀU for each sample, with both triangles filled, in the arithmetic of [`Backend::device`].
    ///
    /// Samples are usually the folds of one data set, so reading them side by side reads X once.
    /// A value of X that is not finite must make the diagonal entry of its column so.
    fn gram(&self, samples: &[Sample]) -> Result<Vec<DMatrix<f64>>>;

    /// U[:, columns] · coefficients in `f64`, for ascending `columns`. With the response among them, that is y − Xβ.
    fn combine(&self, sample: Sample, columns: &[usize], coefficients: &DMatrix<f64>)
    -> Result<DMatrix<f64>>;

    /// residualsᵀ · U[:, columns] in `f64`: a row per residual, and a column per column of U.
    fn correlate(
        &self,
        sample: Sample,
        columns: Range<usize>,
        residuals: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>>;

    /// [`combine`](Self::combine), then `respond`, then [`correlate`](Self::correlate) with every column, a block of
    /// rows at a time. Also gives the sums of what `respond` returns. A backend may do better than the two in turn.
    ///
    /// If only some ascending columns are `wanted`, which include `columns`, the products with the others may be wrong.
    fn round_trip(
        &self,
        sample: Sample,
        columns: &[usize],
        coefficients: &DMatrix<f64>,
        _wanted: Option<&[usize]>,
        respond: &Respond,
    ) -> Result<(DMatrix<f64>, Vec<f64>)> {
        round_trip_in_turn(self, sample, columns, coefficients, respond)
    }

    /// A coarse copy of a sample's predictors, if products with it would be much quicker than with X.
    fn sketch(&self, _sample: Sample) -> Option<Box<dyn Sketch>> {
        None
    }
}

/// A coarse copy of the predictors' columns of U, for screening.
pub trait Sketch: Send + Sync {
    /// Like [`Design::correlate`], but approximate.
    fn correlate(&self, columns: Range<usize>, vectors: &DMatrix<f64>) -> DMatrix<f64>;

    /// The most that a product with this column is wrong by, for a vector of length 1.
    fn error(&self, column: usize) -> f64;
}

/// Turns the products of some rows into residuals in place, one column after another, and gives sums over those rows.
pub type Respond<'a> = dyn Fn(&[usize], &mut [f64]) -> Result<Vec<f64>> + Sync + 'a;

/// What [`Design::round_trip`] does unless a backend knows better.
pub fn round_trip_in_turn(
    design: &(impl Design + ?Sized),
    sample: Sample,
    columns: &[usize],
    coefficients: &DMatrix<f64>,
    respond: &Respond,
) -> Result<(DMatrix<f64>, Vec<f64>)> {
    let (mut products, mut sums) = (DMatrix::zeros(coefficients.ncols(), sample.columns()), Vec::new());
    for rows in ranges(0..sample.rows.len(), ((1 << 20) / coefficients.ncols().max(1)).max(1024)) {
        let block = sample.slice(rows);
        let mut residuals = design.combine(block, columns, coefficients)?;
        crate::linalg::accumulate(&mut sums, &respond(block.rows, residuals.as_mut_slice())?);
        products += design.correlate(block, 0..sample.columns(), &residuals)?;
    }
    Ok((products, sums))
}

/// One problem for coordinate descent: minimise ½ βᵀGβ − cᵀβ + Σ penalty_j(β_j) at each strength in turn.
#[derive(Clone, Copy, Debug)]
pub struct Descent<'a> {
    /// G, whose diagonal is 1. Problems that share a matrix share its address.
    pub curvature: Curvature<'a>,
    /// c.
    pub linear: &'a [f64],
    /// The penalty and bounds of each coefficient.
    pub terms: &'a [Term],
    /// Each strength starts from the answer to the one before.
    pub strengths: &'a [Strength],
    /// Where the first strength starts, within the bounds.
    pub start: &'a [f64],
    /// A strength is done when no coefficient moves by more than this in a sweep over all of them.
    pub tolerance: f64,
    /// The most sweeps to spend on one strength.
    pub max_sweeps: usize,
}

/// The ways to hold G = ZᵀZ.
#[derive(Clone, Copy, Debug)]
pub enum Curvature<'a> {
    /// G itself. Descent keeps the gradient up to date.
    Gram(&'a DMatrix<f64>),
    /// The columns of Z. Descent keeps the residual up to date.
    Columns(&'a Columns),
    /// The columns, and the curvature of a likelihood on each row. Descent keeps their product up to date.
    Weighted(&'a Weighted<'a>),
}

/// The size of a job, for choosing where to run it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    /// Rows of X.
    pub rows: usize,
    /// Columns of X.
    pub predictors: usize,
    /// Whether X is sparse.
    pub sparse: bool,
    /// Whether the rows are read in every round of a Newton loop, as for any family but the gaussian.
    pub iterates: bool,
    /// How many times UᵀU is taken over all rows: 0 for wide data, 1 for a path or cross-validation.
    pub grams: usize,
    /// The number of paths: training sets times values of α.
    pub paths: usize,
    /// The number of λ on each path.
    pub lambdas: usize,
}

/// The width of a backend's arithmetic. Answers are certified in `f64` either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precision {
    /// 64 bits.
    F64,
    /// 32 bits, refined against the rows.
    F32,
}

/// Where a result was computed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// `"cpu"`, or the name of a graphics adapter.
    pub name: String,
    /// The arithmetic of its products.
    pub precision: Precision,
    /// The failure on another device that sent the job here, if there was one.
    pub after: Option<Error>,
}

/// Runs `job` where `backend` wants it, and again on its fallback if that fails.
pub fn run<T>(
    backend: &dyn Backend,
    work: &Work,
    job: impl Fn(&dyn Backend) -> Result<T>,
) -> Result<(T, Device)> {
    let first = backend.delegate(work).unwrap_or(backend);
    match job(first) {
        Ok(result) => Ok((result, first.device())),
        Err(failure) => match backend.fallback(&failure) {
            Some(second) => Ok((job(second)?, Device { after: Some(failure), ..second.device() })),
            None => Err(failure),
        },
    }
}
