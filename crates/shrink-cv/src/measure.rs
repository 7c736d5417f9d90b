//! Measures of held-out error, and their mean and standard error over folds.

use shrink_core::{Error, Problem, Result};

use crate::folds::Partition;

/// A measure of error on the rows of one fold. Lower is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// The mean squared error.
    #[default]
    Mse,
    /// The root of each fold's mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
}

impl Measure {
    /// One row's part in the measure.
    #[inline]
    pub(crate) fn loss(self, residual: f64) -> f64 {
        if self == Self::Mae { residual.abs() } else { residual * residual }
    }

    /// A fold's score, from its mean loss.
    pub(crate) fn score(self, mean_loss: f64) -> f64 {
        if self == Self::Rmse { mean_loss.sqrt() } else { mean_loss }
    }

    /// The score that results if all residuals are multiplied by `scale`.
    pub(crate) fn rescale(self, score: f64, scale: f64) -> f64 {
        if self == Self::Mse { score * scale * scale } else { score * scale }
    }
}

/// The weight of some rows, in the unit of [`Problem::weight`].
pub fn weight_of(problem: &Problem, rows: &[usize]) -> f64 {
    rows.iter().map(|&row| problem.weight(row)).sum()
}

/// The weighted mean and variance of fold scores, updated a fold at a time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub mean: f64,
    variance: f64,
}

impl Tally {
    /// Adds a fold that has this `share` of all the weight so far, its own included.
    pub fn add(&mut self, score: f64, share: f64) {
        let distance = score - self.mean;
        self.mean += share * distance;
        self.variance = (1.0 - share) * (self.variance + share * distance * distance);
    }

    /// The standard error of the mean, given the [`error_factor`].
    pub fn standard_error(&self, factor: f64) -> f64 {
        (self.variance * factor).sqrt()
    }
}

/// The squared standard error of a mean score, over the variance of the scores. A single split has none.
///
/// For K folds it is 1 / (K − 1), however often they are drawn, since repeats bring no new rows. For R hold-outs it
/// is Nadeau and Bengio's (1/R + held-out rows / training rows) · R / (R − 1).
pub(crate) fn error_factor(partition: &Partition, repeats: usize) -> Option<f64> {
    match (partition.tested().len() as f64, repeats as f64) {
        (1.0, 1.0) => None,
        (1.0, repeats) => {
            let overlap = partition.groups[1].len() as f64 / partition.groups[0].len() as f64;
            Some((repeats.recip() + overlap) * repeats / (repeats - 1.0))
        }
        (folds, _) => Some((folds - 1.0).recip()),
    }
}

pub(crate) fn finite(value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value) } else { Err(Error::Overflow { what: "a held-out error" }) }
}
