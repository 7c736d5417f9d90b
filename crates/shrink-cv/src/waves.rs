//! Builds the training set of each fold, from one pass over the data wherever memory allows.

use std::ops::Range;

use rayon::prelude::*;
use shrink_core::driver::{Engine, RowList, Training};
use shrink_core::{Moments, Problem, Result};

use crate::measure::weight_of;
use crate::partition::Partition;

/// A training set, and the rows that it must predict.
pub(crate) struct Fold<'a> {
    pub training: Training<'a>,
    pub rows: RowList<'a>,
    pub weight: f64,
    pub moments: Option<&'a Moments>,
}

/// Receives some folds at a time, in order.
pub(crate) type Visit<'a> = dyn FnMut(&[Fold]) -> Result<()> + 'a;

/// The folds of one repeat, of rows in memory.
pub(crate) struct Split<'a> {
    engine: &'a Engine<'a>,
    pub problem: &'a Problem<'a>,
    pub partition: &'a Partition,
    /// The moments of every group, if they fit in memory together.
    moments: Option<Vec<Moments>>,
}

impl<'a> Split<'a> {
    pub fn new(engine: &'a Engine<'a>, problem: &'a Problem<'a>, partition: &'a Partition) -> Result<Self> {
        let mut split = Self { engine, problem, partition, moments: None };
        if partition.groups.len() <= engine.trainings_at_once() {
            split.moments = split.moments_of(0..partition.groups.len())?;
        }
        Ok(split)
    }

    /// The training set of all rows.
    pub fn whole(&self) -> Result<Training<'a>> {
        match self.moments.as_ref().filter(|_| self.partition.complete) {
            Some(moments) => {
                let merged = Moments::merged(&moments.iter().collect::<Vec<_>>());
                self.engine.training(RowList::known(self.problem.rows()), Some(merged))
            }
            None => self.engine.whole(),
        }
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
                rows: RowList::known(rows),
                weight: weight_of(self.problem, rows),
                moments: moments.map(|moments| &moments[at]),
            })
        };
        let tested = groups.start.max(self.partition.tested().start)..groups.end;
        let folds: Vec<Fold> = tested.into_par_iter().map(fold).collect::<Result<_>>()?;
        if folds.is_empty() { Ok(()) } else { visit(&folds) }
    }
}
