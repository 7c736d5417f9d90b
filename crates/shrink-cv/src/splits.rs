//! The folds of every repeat, wherever the rows are, and their scores.

use shrink_core::driver::{Data, Engine, Scored, Settings, Solutions, Training, needs_memory};
use shrink_core::{Backend, Device, Family, Problem, Result};

use crate::measure::{Tally, error_factor, finite};
use crate::streamed::{Dealt, Streamed};
use crate::waves::{Fold, Split};
use crate::{Folds, Measure, scoring};

/// The folds of one repeat.
enum Division<'a> {
    Listed(Split<'a>),
    Streamed(Streamed<'a>),
}

/// The folds of every repeat, and the training set of all rows.
pub(crate) struct Splits<'a> {
    pub whole: Training<'a>,
    engine: &'a Engine<'a>,
    data: Data<'a>,
    first: Division<'a>,
    folds: &'a Folds,
    repeats: usize,
    family: Family,
}

impl Splits<'_> {
    /// Runs `job` on the folds, wherever the backend puts it.
    pub fn run<T>(
        data: Data,
        (settings, backend): (&Settings, &dyn Backend),
        folds: &Folds,
        job: impl Fn(&Engine, &Splits) -> Result<T>,
    ) -> Result<(T, Device)> {
        let repeats = folds.count()?;
        let (partition, dealt) = match data {
            Data::Rows(problem) => (Some((problem, folds.partition(problem, 0)?)), None),
            Data::Moments(_) => return Err(needs_memory("cross-validation, or come from a stream")),
            _ => (None, Dealt::new(data, folds, 0)?),
        };
        let trainings = repeats * partition.as_ref().map_or(1, |(_, partition)| partition.tested().len()) + 1;
        Engine::run(data, settings, backend, trainings, |engine| {
            let (whole, first) = match &partition {
                Some((problem, partition)) => {
                    let split = Split::new(engine, problem, partition)?;
                    (split.whole()?, Division::Listed(split))
                }
                None => {
                    let streamed = Streamed::new(engine, data, dealt.as_ref())?;
                    (streamed.whole()?, Division::Streamed(streamed))
                }
            };
            job(engine, &Splits { whole, engine, data, first, folds, repeats, family: settings.family })
        })
    }

    /// The rows, if they are in memory.
    pub fn problem(&self) -> Option<&Problem<'_>> {
        if let Data::Rows(problem) = self.data { Some(problem) } else { None }
    }

    /// The number of folds in all repeats.
    pub fn count(&self) -> usize {
        self.repeats
            * match &self.first {
                Division::Listed(split) => split.partition.tested().len(),
                Division::Streamed(streamed) => streamed.moments.len(),
            }
    }

    /// Passes some folds at a time to `visit`, in order, each with its share of the weight of all so far.
    pub fn each_wave(&self, mut visit: impl FnMut(&[Fold], &[f64]) -> Result<()>) -> Result<()> {
        let (&Self { engine, data, .. }, mut total) = (self, 0.0);
        let mut share = |fold: &Fold| {
            total += fold.weight;
            fold.weight / total
        };
        let visit = &mut |folds: &[Fold]| visit(folds, &folds.iter().map(&mut share).collect::<Vec<_>>());
        match &self.first {
            Division::Listed(split) => split.each_wave(visit)?,
            Division::Streamed(streamed) => streamed.each_wave(visit)?,
        }
        (1..self.repeats).try_for_each(|repeat| match data {
            Data::Rows(problem) => {
                Split::new(engine, problem, &self.folds.partition(problem, repeat)?)?.each_wave(visit)
            }
            _ => {
                Streamed::new(engine, data, Dealt::new(data, self.folds, repeat)?.as_ref())?.each_wave(visit)
            }
        })
    }

    /// The score of each solution on `fold`, with residuals measured in the response scale of all rows. Their
    /// squares then stay in range.
    pub fn scores(&self, fold: &Fold, solutions: &Solutions, measure: Measure) -> Result<Vec<f64>> {
        match self.scores_from_moments(fold, solutions, measure) {
            Some(scores) => Ok(scores),
            None => Ok(self.scores_from_rows(&[(fold, solutions)], measure)?.remove(0)),
        }
    }

    /// The [`scores`](Self::scores), if they need no rows.
    pub fn scores_from_moments(
        &self,
        fold: &Fold,
        solutions: &Solutions,
        measure: Measure,
    ) -> Option<Vec<f64>> {
        let losses =
            fold.training.squared_errors(solutions, fold.moments.filter(|_| measure != Measure::Mae)?)?;
        Some(self.rescaled(fold, losses.into_iter(), measure))
    }

    /// The [`scores`](Self::scores) on several folds of one repeat, for which a stream is read once.
    pub fn scores_from_rows(&self, all: &[(&Fold, &Solutions)], measure: Measure) -> Result<Vec<Vec<f64>>> {
        if let Some(problem) = self.problem().filter(|_| !self.engine.is_least_squares()) {
            return all
                .iter()
                .map(|(fold, solutions)| self.scores_from_links(problem, fold, solutions, measure))
                .collect();
        }
        let scored = all.iter().map(|&(Fold { training, rows, weight, .. }, solutions)| Scored {
            training,
            solutions,
            rows,
            weight: *weight,
        });
        let (losses, row) =
            (self.engine.losses(&scored.collect::<Vec<_>>())?, usize::from(measure != Measure::Mae));
        let each = all.iter().zip(&losses);
        Ok(each
            .map(|((fold, _), losses)| self.rescaled(fold, losses.row(row).iter().copied(), measure))
            .collect())
    }

    fn scores_from_links(
        &self,
        problem: &Problem,
        fold: &Fold,
        solutions: &Solutions,
        measure: Measure,
    ) -> Result<Vec<f64>> {
        let (rows, outputs, mut scores) = (fold.rows.get(), self.engine.outputs(), Vec::new());
        for models in fold.training.in_units(solutions)?.chunks(((1 << 21) / (rows.len() * outputs)).max(1)) {
            let links = fold.training.links(&models.iter().collect::<Vec<_>>(), rows)?;
            scores.extend(scoring::scores((self.family, measure), problem, rows, (links, outputs))?);
        }
        Ok(scores
            .into_iter()
            .map(|score| measure.rescale(score, self.whole.response_scale().recip()))
            .collect())
    }

    fn rescaled(&self, fold: &Fold, losses: impl Iterator<Item = f64>, measure: Measure) -> Vec<f64> {
        let scale = fold.training.response_scale() / self.whole.response_scale();
        losses.map(|loss| measure.rescale(measure.score(loss), scale)).collect()
    }

    /// A score in the data's units.
    pub fn in_units(&self, score: f64, measure: Measure) -> Result<f64> {
        finite(measure.rescale(score, self.whole.response_scale()))
    }

    /// The means and standard errors of tallied [`scores`](Self::scores), in the data's units.
    pub fn errors(&self, tallies: &[Tally], measure: Measure) -> Result<(Vec<f64>, Option<Vec<f64>>)> {
        let each = |get: &dyn Fn(&Tally) -> f64| -> Result<Vec<f64>> {
            tallies.iter().map(|tally| self.in_units(get(tally), measure)).collect()
        };
        let factor = match &self.first {
            Division::Listed(split) => error_factor(split.partition, self.repeats),
            Division::Streamed(streamed) => Some((streamed.moments.len() as f64 - 1.0).recip()),
        };
        let se = factor.map(|factor| each(&|tally| tally.standard_error(factor)));
        Ok((each(&|tally| tally.mean)?, se.transpose()?))
    }
}
