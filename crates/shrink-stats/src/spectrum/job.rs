//! Runs work that starts from the decomposition, on all rows or on folds.

use nalgebra::DMatrix;
use shrink_core::backend::{self, Work};
use shrink_core::driver::{Data, Engine, Settings, Training, one_response};
use shrink_core::{Backend, Device, Error, Precision, Result};
use shrink_cv::Validation;
use shrink_cv::candidates::{Errors, validate};

use super::{Components, HEIGHT};

/// Data, and where and within what limits it is to be decomposed.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub data: Data<'a>,
    pub settings: &'a Settings,
    pub backend: &'a dyn Backend,
}

impl Job<'_> {
    /// Runs `work` on the components of all rows. It will take about so many `bytes` beside them.
    pub fn whole<T>(
        self,
        bytes: u64,
        work: impl Fn(&Training, &Components) -> Result<T>,
    ) -> Result<(T, Device)> {
        self.training(bytes, |whole| work(whole, &Components::of(whole)?))
    }

    /// Likewise, for `work` that decomposes the rows itself.
    pub fn training<T>(self, bytes: u64, work: impl Fn(&Training) -> Result<T>) -> Result<(T, Device)> {
        self.run(bytes, |backend| {
            Engine::run(self.data, self.settings, backend, 1, |engine| work(&engine.whole()?))
        })
    }

    /// Cross-validates the [coefficients](Components::coefficients) that `fit` makes of each fold's components,
    /// by the `plan` that was made from those of all rows.
    pub fn validate<T: Sync>(
        self,
        validation: &Validation,
        bytes: u64,
        plan: impl Fn(&Training, &Components) -> Result<T>,
        fit: impl Fn(&T, &Training, &Components) -> Result<DMatrix<f64>> + Sync,
    ) -> Result<((T, Errors), Device)> {
        self.run(bytes, |backend| {
            validate(
                self.data,
                (self.settings, backend),
                validation,
                |whole| plan(whole, &Components::of(whole)?),
                |plan, training| {
                    let components = Components::of(training)?;
                    Ok(components.solutions(&fit(plan, training, &components)?))
                },
            )
        })
    }

    /// Checks the memory, and runs `job` on a backend with 64 bits: eigenvectors cannot be had from products in 32.
    fn run<T>(self, bytes: u64, job: impl Fn(&dyn Backend) -> Result<(T, Device)>) -> Result<(T, Device)> {
        one_response(self.data)?;
        let predictors = self.data.predictors();
        let rows = self.data.rows().unwrap_or(predictors);
        let sparse = !matches!(self.data, Data::Rows(problem) if problem.x().dense().is_some());
        let work = Work { rows, predictors, sparse, iterates: false, grams: 1, paths: 1, lambdas: 1 };
        let size = rows.min(predictors) as u64;
        let decomposition = 32 * size * (2 * size + rows.max(predictors).min(HEIGHT) as u64);
        let ((result, inner), outer) = backend::run(self.backend, &work, |backend| {
            if backend.device().precision != Precision::F64 {
                return Err(Error::Stalled);
            }
            Engine::run(self.data, self.settings, backend, 1, |engine| {
                engine.reserve("the decomposition and its results", decomposition.saturating_add(bytes))
            })?;
            job(backend)
        })?;
        Ok((result, Device { after: inner.after.or(outer.after), ..inner }))
    }
}

/// The candidates whose error is within one standard error of that of `best`.
pub(crate) fn one_se(errors: &Errors, best: usize) -> impl Iterator<Item = usize> {
    let limit = errors.mean[best] + errors.se.as_ref().map_or(0.0, |se| se[best]);
    (0..errors.mean.len()).filter(move |&at| errors.mean[at] <= limit)
}
