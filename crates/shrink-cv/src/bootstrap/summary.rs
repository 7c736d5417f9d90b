//! What the replicates say about a model.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shrink_core::{Device, Model};

use super::{Resampling, Totals};

/// How a model's coefficients vary over the replicates. The lists have an entry for each coefficient.
///
/// The intervals describe the shrunken estimator at this λ. They are centred near its own expectation, which
/// shrinkage has moved towards zero, so they are not confidence intervals for the true coefficients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bootstrap {
    /// The model on the data as given.
    pub model: Model,
    /// The mean of the replicates, less the model's coefficient.
    pub bias: Vec<f64>,
    /// The standard deviation of the replicates.
    pub se: Vec<f64>,
    /// The coverage of the intervals.
    pub level: f64,
    /// The lower ends of the percentile intervals, interpolated between replicates.
    pub lower: Vec<f64>,
    /// The upper ends.
    pub upper: Vec<f64>,
    /// The share of replicates in which the coefficient is not zero.
    pub selected_share: Vec<f64>,
    /// Estimates of the mean squared error on new data.
    pub error: PredictionError,
    /// The largest [`Model::kkt`] of any replicate or the model.
    pub kkt: f64,
    /// Whether all are within the tolerance.
    pub converged: bool,
    /// Where the work ran.
    pub device: Device,
}

/// Bootstrap estimates of a model's mean squared error of prediction or, for other families, its mean deviance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PredictionError {
    /// The error on the rows that the model was fitted to, which is too low.
    pub apparent: f64,
    /// `apparent` plus the optimism that the replicates show. With resampled rows that is a replicate's error on
    /// the data less its error on its own rows. With resampled residuals it is twice the covariance of fit and response.
    pub corrected: f64,
    /// Each row's error under the replicates that left it out. Resampling residuals leaves none out.
    pub out_of_bag: Option<f64>,
    /// 0.368 · `apparent` + 0.632 · `out_of_bag`.
    pub point_632: Option<f64>,
}

pub(super) fn summarise(
    model: Model,
    totals: Totals,
    error: PredictionError,
    resampling: &Resampling,
    (tolerance, device): (f64, Device),
) -> Bootstrap {
    let (count, tail) = (resampling.replicates, (1.0 - resampling.level) / 2.0);
    let describe = |mut values: Vec<f64>| {
        let share = values.len() as f64 / count as f64;
        if values.is_empty() {
            return [0.0; 5];
        }
        values.resize(count, 0.0);
        values.sort_unstable_by(f64::total_cmp);
        // Replicates that all sit on a bound have exactly that mean.
        let mean = values.iter().map(|value| value / count as f64).sum::<f64>();
        let mean = mean.clamp(values[0], values[count - 1]);
        let size = (values[count - 1] - values[0]).max(f64::MIN_POSITIVE);
        let variance =
            values.iter().map(|value| ((value - mean) / size).powi(2)).sum::<f64>() / (count - 1) as f64;
        let quantile = |share: f64| {
            let at = share * (count - 1) as f64;
            values[at as usize] + at.fract() * (values[at.ceil() as usize] - values[at as usize])
        };
        [mean, variance.sqrt() * size, quantile(tail), quantile(1.0 - tail), share]
    };
    let described: Vec<[f64; 5]> = totals.coefficients.into_par_iter().map(describe).collect();
    let [mean, se, lower, upper, selected_share] =
        std::array::from_fn(|i| described.iter().map(|row| row[i]).collect::<Vec<_>>());
    let bias = mean.iter().zip(model.coefficients()).map(|(mean, coefficient)| mean - coefficient).collect();
    Bootstrap {
        model,
        bias,
        se,
        level: resampling.level,
        lower,
        upper,
        selected_share,
        error,
        kkt: totals.kkt,
        converged: totals.kkt <= tolerance,
        device,
    }
}
