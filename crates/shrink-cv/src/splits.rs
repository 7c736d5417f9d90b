//! Builds the training set of each fold, from one pass over the data wherever memory allows.

use std::ops::Range;

use rayon::prelude::*;
use shrink_core::driver::{Data, Engine, RowList, Settings, Solutions, Training};
use shrink_core::{Backend, Device, Moments, Problem, Result};

use crate::folds::Partition;
use crate::measure::{Tally, error_factor, finite, weight_of};
use crate::{Folds, Measure};

/// A training set, and the rows that it must predict.
pub(crate) struct Fold<'a> {
    pub training: Training<'a>,
    pub rows: &'a [usize],
    weight: f64,
    moments: Option<&'a Moments>,
}

/// Each solution's weighted mean loss on `rows`, from the residuals themselves.
pub(crate) fn mean_losses(
    problem: &Problem,
    training: &Training,
    solutions: &Solutions,
    rows: &[usize],
    measure: Measure,
) -> Result<Vec<f64>> {
    let (mut losses, total) = (vec![0.0; solutions.count()], weight_of(problem, rows));
    training.residuals(solutions, rows, |rows, residuals| {
        let shares: Vec<f64> = rows.iter().map(|&row| problem.weight(row) / total).collect();
        for (loss, residuals) in losses.iter_mut().zip(residuals.as_slice().chunks(rows.len())) {
            *loss += residuals
                .iter()
                .zip(&shares)
                .map(|(&residual, share)| share * measure.loss(residual))
                .sum::<f64>();
        }
    })?;
    Ok(losses)
}

/// The folds of every repeat, and the training set of all rows.
pub(crate) struct Splits<'a> {
    pub whole: Training<'a>,
    first: Split<'a>,
    folds: &'a Folds,
    repeats: usize,
}

impl Splits<'_> {
    /// Runs `job` on the folds, wherever the backend puts it.
    pub fn run<T>(
        problem: &Problem,
        (settings, backend): (&Settings, &dyn Backend),
        folds: &Folds,
        job: impl Fn(&Engine, &Splits) -> Result<T>,
    ) -> Result<(T, Device)> {
        let (repeats, partition) = (folds.count()?, folds.partition(problem, 0)?);
        Engine::run(
            Data::Rows(problem),
            settings,
            backend,
            repeats * partition.tested().len() + 1,
            |engine| {
                let first = Split::new(engine, problem, &partition)?;
                let merged = first
                    .moments
                    .as_ref()
                    .map(|moments| Moments::merged(&moments.iter().collect::<Vec<_>>()));
                let whole = match merged {
                    Some(merged) => engine.training(RowList::known(problem.rows()), Some(merged))?,
                    None => engine.whole()?,
                };
                job(engine, &Splits { whole, first, folds, repeats })
            },
        )
    }

    /// The number of folds in all repeats.
    pub fn count(&self) -> usize {
        self.repeats * self.first.partition.tested().len()
    }

    /// Passes some folds at a time to `visit`, in order, each with its share of the weight of all so far.
    pub fn each_wave(&self, mut visit: impl FnMut(&[Fold], &[f64]) -> Result<()>) -> Result<()> {
        let (Split { engine, problem, .. }, mut total) = (&self.first, 0.0);
        let mut share = |fold: &Fold| {
            total += fold.weight;
            fold.weight / total
        };
        let mut visit = |folds: &[Fold]| visit(folds, &folds.iter().map(&mut share).collect::<Vec<_>>());
        self.first.each_wave(&mut visit)?;
        (1..self.repeats).try_for_each(|repeat| {
            Split::new(engine, problem, &self.folds.partition(problem, repeat)?)?.each_wave(&mut visit)
        })
    }

    /// The score of each solution on `fold`, with residuals measured in the response scale of all rows. Their
    /// squares then stay in range.
    pub fn scores(&self, fold: &Fold, solutions: &Solutions, measure: Measure) -> Result<Vec<f64>> {
        let squared = fold.moments.filter(|_| measure != Measure::Mae);
        let losses = match squared.and_then(|moments| fold.training.squared_errors(solutions, moments)) {
            Some(losses) => losses,
            None => mean_losses(self.first.problem, &fold.training, solutions, fold.rows, measure)?,
        };
        let scale = fold.training.response_scale() / self.whole.response_scale();
        Ok(losses.into_iter().map(|loss| measure.rescale(measure.score(loss), scale)).collect())
    }

    /// The means and standard errors of tallied [`scores`](Self::scores), in the data's units.
    pub fn errors(&self, tallies: &[Tally], measure: Measure) -> Result<(Vec<f64>, Option<Vec<f64>>)> {
        let each = |get: &dyn Fn(&Tally) -> f64| -> Result<Vec<f64>> {
            tallies
                .iter()
                .map(|tally| finite(measure.rescale(get(tally), self.whole.response_scale())))
                .collect()
        };
        let se = error_factor(self.first.partition, self.repeats)
            .map(|factor| each(&|tally| tally.standard_error(factor)));
        Ok((each(&|tally| tally.mean)?, se.transpose()?))
    }
}

/// The folds of one repeat.
struct Split<'a> {
    engine: &'a Engine<'a>,
    problem: &'a Problem<'a>,
    partition: &'a Partition,
    /// The moments of every group, if they fit in memory together.
    moments: Option<Vec<Moments>>,
}

type Visit<'a> = dyn FnMut(&[Fold]) -> Result<()> + 'a;

impl<'a> Split<'a> {
    fn new(engine: &'a Engine<'a>, problem: &'a Problem<'a>, partition: &'a Partition) -> Result<Self> {
        let mut split = Self { engine, problem, partition, moments: None };
        if partition.groups.len() <= engine.trainings_at_once() {
            split.moments = split.moments_of(0..partition.groups.len())?;
        }
        Ok(split)
    }

    fn each_wave(&self, visit: &mut Visit) -> Result<()> {
        let groups = 0..self.partition.groups.len();
        match &self.moments {
            Some(moments) => self.wave(groups, Some(moments), None, visit),
            None => self.halve(groups, None, visit),
        }
    }

    /// Too many groups are halved until they fit, carrying along the moments of the training rows `outside` them.
    /// Leave-one-out then holds log n matrices, and reads the data log n times.
    fn halve(&self, groups: Range<usize>, outside: Option<&Moments>, visit: &mut Visit) -> Result<()> {
        if groups.len() <= self.engine.trainings_at_once() {
            return self.wave(groups.clone(), self.moments_of(groups)?.as_deref(), outside, visit);
        }
        let (early, late) = self.partition.groups[groups.clone()].split_at(groups.len() / 2);
        let middle = groups.start + early.len();
        let widened = |others: &[Vec<usize>]| -> Result<Option<Moments>> {
            if !self.engine.uses_moments() || others.is_empty() {
                return Ok(outside.cloned());
            }
            let others = self.engine.moments(&[RowList::union(others, &[]).get()])?;
            Ok(Some(Moments::merged(&others.iter().chain(outside).collect::<Vec<_>>())))
        };
        self.halve(
            groups.start..middle,
            widened(if self.partition.forward { &[] } else { late })?.as_ref(),
            visit,
        )?;
        self.halve(middle..groups.end, widened(early)?.as_ref(), visit)
    }

    fn moments_of(&self, groups: Range<usize>) -> Result<Option<Vec<Moments>>> {
        let groups: Vec<&[usize]> = self.partition.groups[groups].iter().map(Vec::as_slice).collect();
        self.engine.uses_moments().then(|| self.engine.moments(&groups)).transpose()
    }

    /// A training set merges the other groups. Taking one from the total instead would let an outlier in the
    /// held-out rows wipe out the digits of the rest.
    fn wave(
        &self,
        groups: Range<usize>,
        moments: Option<&[Moments]>,
        outside: Option<&Moments>,
        visit: &mut Visit,
    ) -> Result<()> {
        let fold = |g: usize| {
            let (at, (before, after)) = (g - groups.start, self.partition.training(g));
            let merged = moments.map(|moments| {
                let later = moments[at + 1..].iter().take(after.len());
                Moments::merged(&moments[..at].iter().chain(later).chain(outside).collect::<Vec<_>>())
            });
            let (training, rows) =
                (self.engine.training(RowList::union(before, after), merged)?, &self.partition.groups[g]);
            Ok(Fold {
                training,
                rows,
                weight: weight_of(self.problem, rows),
                moments: moments.map(|moments| &moments[at]),
            })
        };
        let tested = groups.start.max(self.partition.tested().start)..groups.end;
        let folds: Vec<Fold> = tested.into_par_iter().map(fold).collect::<Result<_>>()?;
        if folds.is_empty() { Ok(()) } else { visit(&folds) }
    }
}
