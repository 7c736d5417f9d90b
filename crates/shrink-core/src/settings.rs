//! The options of a fit, and their checks.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::error::check_length;
use crate::{Error, Family, Result};

/// The most values of λ on one path.
pub const MAX_LAMBDAS: usize = 1_000_000;

/// One value for all predictors, or one for each. An `f64`, a `Vec`, a slice or an array converts to it.
#[derive(Clone, Debug, PartialEq)]
pub enum PerColumn {
    /// The same value for every predictor.
    All(f64),
    /// A value for each predictor, in their order.
    Each(Vec<f64>),
}

impl PerColumn {
    #[inline]
    pub(crate) fn get(&self, column: usize) -> f64 {
        match self {
            Self::All(value) => *value,
            Self::Each(values) => values[column],
        }
    }

    /// The number of columns that may differ from the first.
    fn distinct(&self, what: &'static str, predictors: usize) -> Result<usize> {
        match self {
            Self::All(_) => Ok(1),
            Self::Each(values) => check_length(what, predictors, values.len()).map(|()| predictors),
        }
    }
}

impl From<f64> for PerColumn {
    fn from(value: f64) -> Self {
        Self::All(value)
    }
}

impl From<Vec<f64>> for PerColumn {
    fn from(values: Vec<f64>) -> Self {
        Self::Each(values)
    }
}

impl From<&[f64]> for PerColumn {
    fn from(values: &[f64]) -> Self {
        Self::Each(values.to_vec())
    }
}

impl<const N: usize> From<[f64; N]> for PerColumn {
    fn from(values: [f64; N]) -> Self {
        Self::Each(values.to_vec())
    }
}

/// What a λ means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LambdaScale {
    /// The objective of [`ElasticNet`](crate::ElasticNet), which is glmnet's.
    #[default]
    Glmnet,
    /// RSS + αλ‖b‖₁ + (1 − α)λ‖b‖², with the weights as they are given. In cross-validation, RSS is that of a
    /// fold's training rows.
    Textbook,
}

/// How far a job has come, counted in models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The models solved so far.
    pub done: usize,
    /// The models known to be needed. It grows when a grid is carried on.
    pub total: usize,
}

/// A callback that hears of progress and may cancel.
#[derive(Clone)]
pub struct Monitor(Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>);

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Monitor")
    }
}

/// Everything that [`ElasticNet`](crate::ElasticNet)'s methods set, except the backend.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each field is documented on the method that sets it")]
pub struct Settings {
    pub family: Family,
    pub alphas: Vec<f64>,
    pub gammas: Vec<f64>,
    pub lambdas: Option<Vec<f64>>,
    pub n_lambda: Option<usize>,
    pub lambda_min_ratio: Option<f64>,
    pub exact_start: bool,
    pub lambda_scale: LambdaScale,
    pub tolerance: f64,
    pub standardize: bool,
    pub intercept: bool,
    pub scale_response: bool,
    pub penalty_factors: PerColumn,
    pub lower: PerColumn,
    pub upper: PerColumn,
    pub adaptive: Option<f64>,
    pub memory_budget: Option<u64>,
    pub monitor: Option<Monitor>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            family: Family::Gaussian,
            alphas: vec![1.0],
            gammas: vec![1.0],
            lambdas: None,
            n_lambda: None,
            lambda_min_ratio: None,
            exact_start: false,
            lambda_scale: LambdaScale::Glmnet,
            tolerance: 1e-7,
            standardize: true,
            intercept: true,
            scale_response: true,
            penalty_factors: PerColumn::All(1.0),
            lower: PerColumn::All(f64::NEG_INFINITY),
            upper: PerColumn::All(f64::INFINITY),
            adaptive: None,
            memory_budget: None,
            monitor: None,
        }
    }
}

impl Settings {
    /// Has `monitor` hear of progress.
    pub fn set_monitor(&mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) {
        self.monitor = Some(Monitor(Arc::new(monitor)));
    }

    /// Tells any monitor how far the job has come, and lets it cancel.
    pub fn report(&self, done: usize, total: usize) -> Result<()> {
        match &self.monitor {
            Some(monitor) if monitor.0(Progress { done, total: total.max(done) }).is_break() => {
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        }
    }

    /// Whether the user has left the grid of λ wholly to us.
    pub fn grid_is_open(&self) -> bool {
        self.lambdas.is_none() && self.n_lambda.is_none() && self.lambda_min_ratio.is_none()
    }

    /// The number of λ on a path, before any carrying on.
    pub fn path_length(&self) -> usize {
        self.lambdas.as_ref().map_or(self.n_lambda.unwrap_or(100), Vec::len)
    }

    /// Checks every option against data with so many predictors.
    pub fn check(&self, predictors: usize) -> Result<()> {
        let require = |good: bool, name, value, allowed| match good {
            true => Ok(()),
            false => Err(Error::Setting { name, value, allowed }),
        };
        require(!self.alphas.is_empty(), "the number of alphas", 0.0, "at least 1")?;
        require(!self.gammas.is_empty(), "the number of gammas", 0.0, "at least 1")?;
        let length = self.path_length();
        require(
            (1..=MAX_LAMBDAS).contains(&length),
            "the number of lambdas",
            length as f64,
            "from 1 to 1000000",
        )?;
        if let Some(&alpha) = self.alphas.iter().find(|alpha| !(0.0..=1.0).contains(*alpha)) {
            return Err(Error::Alpha(alpha));
        }
        if let Some(&lambda) =
            self.lambdas.iter().flatten().find(|lambda| !(0.0..f64::INFINITY).contains(*lambda))
        {
            return Err(Error::Lambda(lambda));
        }
        for &gamma in &self.gammas {
            require((0.0..=1.0).contains(&gamma), "gamma", gamma, "between 0 and 1")?;
        }
        if let Some(ratio) = self.lambda_min_ratio {
            require(ratio > 0.0 && ratio < 1.0, "the least ratio of lambda", ratio, "above 0 and below 1")?;
        }
        if let Some(power) = self.adaptive {
            require(power > 0.0 && power <= 10.0, "the adaptive power", power, "above 0 and at most 10")?;
        }
        require(
            self.tolerance > 0.0 && self.tolerance <= 1.0,
            "the tolerance",
            self.tolerance,
            "above 0 and at most 1",
        )?;
        for column in 0..self.penalty_factors.distinct("the list of penalty factors", predictors)? {
            let value = self.penalty_factors.get(column);
            if !(0.0..f64::INFINITY).contains(&value) {
                return Err(Error::PenaltyFactor { column, value });
            }
        }
        let bounds = self.lower.distinct("the list of lower bounds", predictors)?;
        for column in 0..bounds.max(self.upper.distinct("the list of upper bounds", predictors)?) {
            let (lower, upper) = (self.lower.get(column), self.upper.get(column));
            if !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY) {
                return Err(Error::CrossedBounds { column, lower, upper });
            }
        }
        Ok(())
    }

    /// The penalty factors, rescaled to sum to the number of predictors unless all are 0.
    pub(crate) fn rescaled_factors(&self) -> PerColumn {
        match &self.penalty_factors {
            PerColumn::All(value) => PerColumn::All(if *value > 0.0 { 1.0 } else { 0.0 }),
            PerColumn::Each(values) => {
                // Over the largest, the sum cannot overflow, and equal factors become exactly 1.
                let largest = crate::simd::largest(values);
                let mean = values.iter().map(|value| value / largest).sum::<f64>() / values.len() as f64;
                PerColumn::Each(
                    values
                        .iter()
                        .map(|value| if largest > 0.0 { value / largest / mean } else { 0.0 })
                        .collect(),
                )
            }
        }
    }
}

/// `count` values from `first` to `last`, evenly spaced in their logarithms. Both ends must be above 0.
pub fn log_spaced(first: f64, last: f64, count: usize) -> Vec<f64> {
    let step = (last.ln() - first.ln()) / (count.max(2) - 1) as f64;
    (0..count).map(|i| if i > 0 && i + 1 == count { last } else { first * (step * i as f64).exp() }).collect()
}
