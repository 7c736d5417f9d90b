//! Nested cross-validation.

use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Settings};
use shrink_core::{Backend, Linear, Model, Problem, Result};

use crate::candidates::{Assessed, assess};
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
    parts: (&Settings, &dyn Backend),
    outer: &Folds,
    inner: Validation,
) -> Result<Nested> {
    let (inner, mut converged) = (inner.out_of_fold(false), true);
    let (mut models, family) = (Vec::new(), parts.0.family);
    let outer = if family.has_classes() { &outer.for_classes(problem) } else { outer };
    let tune = |training: &Problem| {
        let search = search::run(Data::Rows(training), parts, &inner)?;
        converged &= search.converged();
        models.push(search.best().clone());
        Ok(Linear::clone(search.best()))
    };
    let Assessed { mean, se, scores } = assess(problem, outer, (family, inner.measure_for(family)?), tune)?;
    Ok(Nested { mean, se, scores, models, converged })
}
