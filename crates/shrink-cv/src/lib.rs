//! Cross-validation and the bootstrap for shrink, over any backend.
//!
//! Bring [`CrossValidate`] into scope, and every [`Estimator`] gains its methods.

mod assess;
mod bootstrap;
#[doc(hidden)]
pub mod candidates;
mod criteria;
mod folds;
mod measure;
mod nested;
mod partition;
mod result;
mod scoring;
mod search;
mod splits;
mod streamed;
mod waves;

use shrink_core::{Estimator, Family, Problem, Result, Source};

pub use crate::bootstrap::{Bootstrap, PredictionError, Resampling};
pub use crate::criteria::Criteria;
pub use crate::folds::Folds;
pub use crate::measure::Measure;
pub use crate::nested::Nested;
pub use crate::result::{CrossValidation, Curve, Edge, OutOfFold};

/// How models are validated: the folds, and what is measured on them. [`Folds`] alone convert to it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Validation {
    folds: Folds,
    measure: Option<Measure>,
    out_of_fold: bool,
    fold_scores: bool,
}

impl Validation {
    /// The family's [usual measure](Measure::of) on these folds.
    pub fn new(folds: Folds) -> Self {
        Self { folds, measure: None, out_of_fold: false, fold_scores: false }
    }

    /// Scores held-out rows by another measure.
    pub fn measure(self, measure: Measure) -> Self {
        Self { measure: Some(measure), ..self }
    }

    /// Whether to keep each row's [held-out prediction](CrossValidation::out_of_fold) by the chosen models.
    pub fn out_of_fold(self, out_of_fold: bool) -> Self {
        Self { out_of_fold, ..self }
    }

    /// Whether to keep the [score of each fold](Curve::scores).
    pub fn fold_scores(self, fold_scores: bool) -> Self {
        Self { fold_scores, ..self }
    }

    fn measure_for(&self, family: Family) -> Result<Measure> {
        self.measure.unwrap_or(Measure::of(family)).checked(family)
    }
}

impl From<Folds> for Validation {
    fn from(folds: Folds) -> Self {
        Self::new(folds)
    }
}

/// Ways to choose among an estimator's models, and to judge the choice.
pub trait CrossValidate: Estimator {
    /// Scores every α and λ on held-out rows, and fits the best on all rows.
    ///
    /// Each fold is standardized by its own training rows, and solved at the λ of the full data. An automatic grid
    /// whose error is still falling at its end is carried on, for up to four more decades.
    ///
    /// Rows that are not in memory need folds that [stream](Folds::streams).
    fn cross_validate(
        &self,
        source: &(impl Source + ?Sized),
        validation: impl Into<Validation>,
    ) -> Result<CrossValidation> {
        search::run(source.data(), self.parts(), &validation.into())
    }

    /// The error of the whole procedure, tuning included: each `outer` fold is predicted by a model that was
    /// cross-validated on the other rows alone. Progress counts those models.
    fn nested(&self, problem: &Problem, outer: Folds, inner: impl Into<Validation>) -> Result<Nested> {
        nested::run(problem, self.parts(), &outer, inner.into())
    }

    /// Fits the model at `lambda`, and again on resampled data, to see how its coefficients and its error vary.
    fn bootstrap(&self, problem: &Problem, lambda: f64, resampling: Resampling) -> Result<Bootstrap> {
        bootstrap::run(problem, self.parts(), lambda, &resampling)
    }

    /// Fits the path, with the degrees of freedom, AIC and BIC of each model.
    fn criteria(&self, problem: &Problem) -> Result<Criteria> {
        criteria::run(problem, self.parts())
    }
}

impl<E: Estimator> CrossValidate for E {}
