//! Principal-component regression: least squares on the leading components of the standardized predictors.
//!
//! ```
//! use shrink_core::Problem;
//! use shrink_cv::Folds;
//! # type Pcr = shrink_stats::pcr::Pcr<shrink_cpu::Cpu>;
//!
//! let x = nalgebra::DMatrix::from_fn(60, 5, |i, j| (i as f64).sin() + 0.1 * ((i * (j + 2)) as f64).cos());
//! let y: Vec<f64> = (0..60).map(|i| (i as f64).sin() + 0.1 * ((i * i) as f64).cos()).collect();
//! let validated = Pcr::new().cross_validate(&Problem::new(&x, &y)?, Folds::shuffled(10))?;
//! assert_eq!(validated.one_se().components, 1);
//! # Ok::<(), shrink_core::Error>(())
//! ```

use std::ops::ControlFlow;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Settings, Training};
use shrink_core::{Backend, Device, Error, Linear, Problem, Progress, Result};
use shrink_cv::candidates::first_least;
use shrink_cv::{Measure, Validation};

use crate::spectrum::{Components, Job, one_se, response_length};

/// The most components that are tried unasked on wide data, where a model for each count would be as large as X.
const MOST_WIDE: usize = 100;

/// Principal-component regression on the backend `B`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Pcr<B> {
    counts: Option<Vec<usize>>,
    settings: Settings,
    backend: B,
}

/// The regression on some leading components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// Their number. With 0, the model is the mean.
    pub components: usize,
    /// The intercept and coefficients, in the data's units.
    pub model: Linear,
    /// The residual sum of squares, with weights rescaled to average 1. Absent if too large for an `f64`.
    pub rss: Option<f64>,
    /// 1 − RSS/TSS. A constant response has none.
    pub r2: Option<f64>,
    /// The components' share of the variance of the standardized predictors.
    pub variance_share: f64,
    /// False if the last component has the same variance as the next, so that either could have been taken.
    pub unique: bool,
}

/// A fit for each number of components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fits {
    /// In the order in which the counts were given.
    pub fits: Vec<Fit>,
    /// The eigenvalues of the correlation matrix that are not zero, descending: one for each component.
    pub eigenvalues: Vec<f64>,
    /// Where they were computed.
    pub device: Device,
}

/// The held-out error of each number of components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Validated {
    /// The fits to all rows.
    pub whole: Fits,
    /// What is measured.
    pub measure: Measure,
    /// The error of each fit.
    pub mean: Vec<f64>,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<Vec<f64>>,
    best: usize,
    one_se: usize,
}

impl Validated {
    /// The fit with the least error. Ties go to fewer components.
    pub fn best(&self) -> &Fit {
        &self.whole.fits[self.best]
    }

    /// The fit with the fewest components whose error is within one standard error of the least.
    pub fn one_se(&self) -> &Fit {
        &self.whole.fits[self.one_se]
    }
}

impl<B: Backend + Default> Pcr<B> {
    /// Every number of components from 0 to the rank, but at most 100 where there are no more rows than predictors.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<B: Backend> Pcr<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend>(self, backend: C) -> Pcr<C> {
        Pcr { counts: self.counts, settings: self.settings, backend }
    }

    /// Fits these numbers of components, in any order. None may exceed the rank.
    pub fn components(mut self, counts: impl IntoIterator<Item = usize>) -> Self {
        self.counts = Some(counts.into_iter().collect());
        self
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.settings.memory_budget = Some(bytes);
        self
    }

    /// Calls `monitor` from any thread as the work goes on; progress counts any folds.
    ///
    /// `Break` ends the job with [`Error::Cancelled`].
    pub fn monitor(mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.settings.set_monitor(monitor);
        self
    }

    /// Fits each number of components, from one decomposition.
    pub fn fit(&self, problem: &Problem) -> Result<Fits> {
        fit(
            Job { data: Data::Rows(problem), settings: &self.settings, backend: &self.backend },
            self.counts.as_deref(),
        )
    }

    /// Also scores each on held-out rows. Every fold has its own means, scales and components, and one that has
    /// fewer components than a count uses all of them.
    pub fn cross_validate(&self, problem: &Problem, validation: impl Into<Validation>) -> Result<Validated> {
        let job = Job { data: Data::Rows(problem), settings: &self.settings, backend: &self.backend };
        cross_validate(job, self.counts.as_deref(), &validation.into())
    }
}

fn fit(job: Job, counts: Option<&[usize]>) -> Result<Fits> {
    let work = |whole: &Training, components: &Components| describe(whole, components, counts);
    let ((fits, eigenvalues), device) = job.whole(bytes(job.data, counts), work)?;
    Ok(Fits { fits, eigenvalues, device })
}

pub(crate) fn cross_validate(
    job: Job,
    counts: Option<&[usize]>,
    validation: &Validation,
) -> Result<Validated> {
    let (((fits, eigenvalues), errors), device) = job.validate(
        validation,
        bytes(job.data, counts),
        |whole, components| describe(whole, components, counts),
        |(fits, _), training, components| {
            coefficients(training, components, &fits.iter().map(|fit| fit.components).collect::<Vec<_>>())
        },
    )?;
    let fewest = |among: &mut dyn Iterator<Item = usize>| among.min_by_key(|&at| fits[at].components);
    let least = first_least(&errors.mean);
    let best =
        fewest(&mut (0..fits.len()).filter(|&at| errors.mean[at] == errors.mean[least])).unwrap_or(least);
    let one_se = fewest(&mut one_se(&errors, best)).unwrap_or(best);
    Ok(Validated {
        whole: Fits { fits, eigenvalues, device },
        measure: errors.measure,
        mean: errors.mean,
        se: errors.se,
        best,
        one_se,
    })
}

fn bytes(data: Data, counts: Option<&[usize]>) -> u64 {
    let p = data.predictors();
    let count = counts.map_or(1 + most(data.rows().unwrap_or(usize::MAX), p), <[usize]>::len);
    (32 * p as u64).saturating_mul(count as u64)
}

/// The most components that are tried unasked, whatever the rank.
fn most(rows: usize, predictors: usize) -> usize {
    if predictors >= rows { rows.min(MOST_WIDE) } else { predictors }
}

/// Least squares along the leading components, and nothing along the others.
fn coefficients(training: &Training, components: &Components, counts: &[usize]) -> Result<DMatrix<f64>> {
    components.coefficients(training, counts.len(), |i, j| f64::from(j < counts[i]))
}

/// The fits, and the eigenvalues.
fn describe(
    whole: &Training,
    components: &Components,
    counts: Option<&[usize]>,
) -> Result<(Vec<Fit>, Vec<f64>)> {
    let Components { values, along, rest, varying, rows, .. } = components;
    let rank = components.rank();
    let counts =
        counts.map_or_else(|| (0..=rank.min(most(*rows, varying.len()))).collect(), <[usize]>::to_vec);
    match counts.iter().max() {
        None => {
            return Err(Error::Setting { name: "the number of counts", value: 0.0, allowed: "at least 1" });
        }
        Some(&count) if count > rank => {
            return Err(Error::Unsupported(format!(
                "{count} components were asked for, but the predictors have only {rank}; ask for at most {rank}"
            )));
        }
        Some(_) => {}
    }
    let models = components.models(whole, &coefficients(whole, components, &counts)?)?;
    let length = response_length(whole);
    let fit = |(count, model): (usize, Linear)| {
        let unexplained = rest + along[count..].iter().map(|along| along * along).sum::<f64>();
        Fit {
            components: count,
            model,
            rss: Some(unexplained * length * length).filter(|rss| rss.is_finite()),
            r2: whole.response_varies().then_some(if count == 0 { 0.0 } else { 1.0 - unexplained }),
            variance_share: values[..count].iter().fold(0.0, |sum, e| sum + e) / varying.len().max(1) as f64,
            unique: count == 0 || count == rank || values[count] < values[count - 1] * (1.0 - 1e-9),
        }
    };
    Ok((counts.into_iter().zip(models).map(fit).collect(), values.clone()))
}
