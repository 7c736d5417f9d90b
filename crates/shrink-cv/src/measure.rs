//! Measures of held-out error, and their mean and standard error over folds.

use serde::{Deserialize, Serialize};
use shrink_core::{Error, Family, Problem, Result};

use crate::partition::Partition;

/// A measure of error on the rows of one fold. Lower is better, except for [`Auc`](Self::Auc).
///
/// An error is the response less its predicted mean or probability. With several outputs, a row's losses add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Measure {
    /// The mean squared error.
    #[default]
    Mse,
    /// The root of each fold's mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The mean deviance: twice the log-likelihood lost against a perfect fit. For the gaussian family it is `Mse`.
    Deviance,
    /// The share of rows whose most likely class is the wrong one.
    Class,
    /// The area under the ROC curve within the fold, for two classes. Ties count as half.
    Auc,
}

impl Measure {
    /// The default for a family: `Mse` for the gaussian, and otherwise `Deviance`.
    pub fn of(family: Family) -> Self {
        if family == Family::Gaussian { Self::Mse } else { Self::Deviance }
    }

    /// Whether the best model has the largest score, rather than the least.
    pub fn larger_is_better(self) -> bool {
        self == Self::Auc
    }

    /// A score with the sign that makes lower better.
    pub(crate) fn cost(self, score: f64) -> f64 {
        if self.larger_is_better() { -score } else { score }
    }

    /// Refuses a measure that has no meaning for `family`.
    pub(crate) fn checked(self, family: Family) -> Result<Self> {
        let needed = match self {
            Self::Class if !family.has_classes() => {
                "the share misclassified needs the binomial or multinomial family"
            }
            Self::Auc if family != Family::Binomial => "the area under the curve needs the binomial family",
            _ => return Ok(self),
        };
        Err(Error::Unsupported(format!("{needed}, but this is {family}; choose another measure or family")))
    }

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
        if matches!(self, Self::Mse | Self::Deviance) { score * scale * scale } else { score * scale }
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
