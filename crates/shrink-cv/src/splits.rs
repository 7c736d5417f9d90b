//! Builds the training set of each fold, from one pass over the data wherever memory allows.

use std::ops::Range;

use rayon::prelude::*;
use shrink_core::driver::{Batch, Engine, RowList, Training};
use shrink_core::{Moments, Problem, Result};

use crate::Measure;
use crate::folds::Partition;
use crate::measure::weight_of;

/// A training set, and the rows that it must predict.
pub(crate) struct Fold<'a> {
    pub training: Training<'a>,
    pub rows: &'a [usize],
    pub weight: f64,
    moments: Option<&'a Moments>,
}

impl Fold<'_> {
    /// The score of each solution, with residuals measured in the training set's response scale.
    pub fn scores(&self, problem: &Problem, batch: &Batch, measure: Measure) -> Result<Vec<f64>> {
        let squared = self.moments.filter(|_| measure != Measure::Mae);
        let losses = match squared.and_then(|moments| self.training.squared_errors(batch, moments)) {
            Some(losses) => losses,
            None => mean_losses(problem, &self.training, batch, self.rows, measure)?,
        };
        Ok(losses.into_iter().map(|loss| measure.score(loss)).collect())
    }
}

/// Each solution's weighted mean loss on `rows`, from the residuals themselves.
pub(crate) fn mean_losses(
    problem: &Problem,
    training: &Training,
    batch: &Batch,
    rows: &[usize],
    measure: Measure,
) -> Result<Vec<f64>> {
    let (mut losses, total) = (vec![0.0; batch.len()], weight_of(problem, rows));
    training.residuals(batch, rows, |rows, residuals| {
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

/// The folds of one partition.
pub(crate) struct Splits<'a> {
    engine: &'a Engine<'a>,
    problem: &'a Problem<'a>,
    pub partition: Partition,
    /// The moments of every group, if they fit in memory together.
    moments: Option<Vec<Moments>>,
}

/// Receives some folds at a time, in order.
pub(crate) type Visit<'a> = dyn FnMut(&[Fold]) -> Result<()> + 'a;

impl<'a> Splits<'a> {
    pub fn new(engine: &'a Engine<'a>, problem: &'a Problem<'a>, partition: Partition) -> Result<Self> {
        let mut splits = Self { engine, problem, partition, moments: None };
        let groups = 0..splits.partition.groups.len();
        if groups.len() <= engine.trainings_at_once() {
            splits.moments = splits.moments_of(groups)?;
        }
        Ok(splits)
    }

    /// The training set of all rows.
    pub fn whole(&self) -> Result<Training<'a>> {
        let Some(moments) = &self.moments else {
            return self.engine.whole();
        };
        let merged = Moments::merged(&moments.iter().collect::<Vec<_>>());
        self.engine.training(RowList::known(self.problem.rows()), Some(merged))
    }

    pub fn each_wave(&self, visit: &mut Visit) -> Result<()> {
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
