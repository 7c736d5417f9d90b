//! Nested cross-validation.

use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Settings};
use shrink_core::{Backend, Linear, Model, Problem, Result};

use crate::assess::{Assessed, Assessor};
use crate::{Folds, Validation, search};

/// The error of a tuned model on rows that had no part in the tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Nested {
    /// The mean of `scores`, weighted by the folds' weights.
    pub mean: f64,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<f64>,
    /// The error on each outer fold.
    pub scores: Vec<f64>,
    /// The best model of each outer fold's inner search.
    pub models: Vec<Model>,
    /// Whether every model of every search is within the tolerance.
    pub converged: bool,
}

pub(crate) fn run(
    problem: &Problem,
    (settings, backend): (&Settings, &dyn Backend),
    outer: &Folds,
    inner: Validation,
) -> Result<Nested> {
    let (inner, family) = (inner.out_of_fold(false), settings.family);
    let outer = if family.has_classes() { &outer.for_classes(problem) } else { outer };
    let assessor = Assessor::new(problem, outer, (settings, inner.measure_for(family)?), 1)?;
    let (Assessed { mean, se, scores }, tuned) = assessor.assess(|training| {
        let search = search::run(Data::Rows(training), (&assessor.settings, backend), &inner)?;
        Ok((Linear::clone(search.best()), (search.best().clone(), search.converged())))
    })?;
    let converged = tuned.iter().all(|&(_, converged)| converged);
    Ok(Nested { mean, se, scores, models: tuned.into_iter().map(|(model, _)| model).collect(), converged })
}
