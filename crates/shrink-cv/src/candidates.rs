//! Cross-validation of linear fits other than the elastic net, for the crates that provide them.

use rayon::prelude::*;
use shrink_core::driver::{Data, RowList, Settings, Solutions, Training};
use shrink_core::{Backend, Device, Family, Linear, Problem, Result};

pub use crate::measure::weight_of;
use crate::measure::{Tally, error_factor, finite};
pub use crate::result::first_least;
use crate::splits::Splits;
use crate::{Folds, Measure, Validation, scoring};

/// The held-out error of each candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Errors {
    /// The mean of the fold scores, weighted by the folds' weights.
    pub mean: Vec<f64>,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<Vec<f64>>,
}

/// Scores the candidates that `fit` makes of each fold's training rows, from one pass over the data.
///
/// `plan` first sees all rows, and whatever it gives is passed to `fit` and returned. `fit` must give the same
/// number of solutions for every fold.
pub fn validate<T: Sync>(
    data: Data,
    parts: (&Settings, &dyn Backend),
    validation: &Validation,
    plan: impl Fn(&Training) -> Result<T>,
    fit: impl Fn(&T, &Training) -> Result<Solutions> + Sync,
) -> Result<((T, Errors), Device)> {
    let measure = validation.measure_for(Family::Gaussian)?;
    Splits::run(data, parts, &validation.folds, |_, splits| {
        let (plan, mut tallies) = (plan(&splits.whole)?, Vec::new());
        splits.each_wave(|folds, shares| {
            let each = folds.par_iter().with_max_len(1);
            let scores = each.map(|fold| splits.scores(fold, &fit(&plan, &fold.training)?, measure));
            for (scores, &share) in scores.collect::<Result<Vec<_>>>()?.iter().zip(shares) {
                tallies.resize(scores.len(), Tally::default());
                tallies.iter_mut().zip(scores).for_each(|(tally, &score)| tally.add(score, share));
            }
            Ok(())
        })?;
        let (mean, se) = splits.errors(&tallies, measure)?;
        Ok((plan, Errors { mean, se }))
    })
}

/// The held-out error of a whole procedure.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessed {
    /// The mean of `scores`, weighted by the folds' weights.
    pub mean: f64,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<f64>,
    /// The error on each fold.
    pub scores: Vec<f64>,
}

/// Scores the model that `procedure` makes of each fold's training rows, which it sees as a problem of their own.
pub fn assess(
    problem: &Problem,
    folds: &Folds,
    (family, measure): (Family, Measure),
    mut procedure: impl FnMut(&Problem) -> Result<Linear>,
) -> Result<Assessed> {
    let repeats = folds.count()?;
    let (mut scores, mut tally, mut total, mut factor) = (Vec::new(), Tally::default(), 0.0, None);
    for repeat in 0..repeats {
        let partition = folds.partition(problem, repeat)?;
        factor = error_factor(&partition, repeats);
        for g in partition.tested() {
            let (rows, (before, after)) = (&partition.groups[g], partition.training(g));
            let model = procedure(&problem.restricted(RowList::union(before, after).get().to_vec()))?;
            let (links, weight) = ((problem.links(&model, rows), model.outputs()), weight_of(problem, rows));
            let score =
                finite(scoring::scores((family, measure.checked(family)?), problem, rows, links)?[0])?;
            total += weight;
            tally.add(score, weight / total);
            scores.push(score);
        }
    }
    Ok(Assessed { mean: tally.mean, se: factor.map(|factor| tally.standard_error(factor)), scores })
}
