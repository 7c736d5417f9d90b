//! Cross-validation of linear fits other than the elastic net, for the crates that provide them.

use rayon::prelude::*;
use shrink_core::driver::{Data, Settings, Solutions, Training};
use shrink_core::{Backend, Device, Family, Result};

pub use crate::assess::{Assessed, Assessor};
use crate::measure::Tally;
pub use crate::measure::weight_of;
pub use crate::result::first_least;
use crate::splits::Splits;
use crate::{Measure, Validation};

/// The held-out error of each candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Errors {
    /// What is measured.
    pub measure: Measure,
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
    Splits::run(data, parts, &validation.folds, |engine, splits| {
        engine.expect(splits.count());
        engine.advance(0)?;
        let (plan, mut tallies) = (plan(&splits.whole)?, Vec::new());
        splits.each_wave(|folds, shares| {
            let scores = folds.par_iter().with_max_len(1).map(|fold| {
                let scores = splits.scores(fold, &fit(&plan, &fold.training)?, measure)?;
                engine.advance(1).map(|()| scores)
            });
            for (scores, &share) in scores.collect::<Result<Vec<_>>>()?.iter().zip(shares) {
                tallies.resize(scores.len(), Tally::default());
                tallies.iter_mut().zip(scores).for_each(|(tally, &score)| tally.add(score, share));
            }
            Ok(())
        })?;
        let (mean, se) = splits.errors(&tallies, measure)?;
        Ok((plan, Errors { measure, mean, se }))
    })
}
