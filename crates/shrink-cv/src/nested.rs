//! Nested cross-validation.

use shrink_core::driver::{RowList, Settings};
use shrink_core::{Backend, Model, Problem, Result};

use crate::measure::{Tally, error_factor, finite, weight_of};
use crate::{Folds, Validation, search};

/// The error of a tuned model on rows that had no part in the tuning.
#[derive(Clone, Debug, PartialEq)]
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
    settings: &Settings,
    backend: &dyn Backend,
    outer: &Folds,
    inner: Validation,
) -> Result<Nested> {
    let (inner, repeats) = (inner.out_of_fold(false), outer.count()?);
    let (mut scores, mut models, mut converged) = (Vec::new(), Vec::new(), true);
    let (mut tally, mut weight, mut factor) = (Tally::default(), 0.0, None);
    for repeat in 0..repeats {
        let partition = outer.partition(problem, repeat)?;
        factor = error_factor(&partition, repeats);
        for g in partition.tested() {
            let (rows, (before, after)) = (&partition.groups[g], partition.training(g));
            let training = problem.restricted(RowList::union(before, after).get().to_vec());
            let search = search::run(&training, settings, backend, &inner)?;
            let (residuals, fold_weight) = (problem.residuals(search.best(), rows), weight_of(problem, rows));
            let losses = rows
                .iter()
                .zip(residuals)
                .map(|(&row, residual)| problem.weight(row) * inner.measure.loss(residual));
            let score = finite(inner.measure.score(losses.sum::<f64>() / fold_weight))?;
            weight += fold_weight;
            tally.add(score, fold_weight / weight);
            scores.push(score);
            models.push(search.best().clone());
            converged &= search.converged();
        }
    }
    Ok(Nested {
        mean: tally.mean,
        se: factor.map(|factor| tally.standard_error(factor)),
        scores,
        models,
        converged,
    })
}
