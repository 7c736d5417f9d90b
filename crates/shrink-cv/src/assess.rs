//! The held-out error of a whole procedure, which sees each fold's training rows as a problem of their own.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use shrink_core::driver::{RowList, Settings};
use shrink_core::{Linear, Problem, Result};

use crate::measure::{Tally, error_factor, finite, weight_of};
use crate::partition::Partition;
use crate::{Folds, Measure, scoring};

/// The folds of a small problem that run side by side. Larger problems fill the threads from within each fold.
const SIDE_BY_SIDE: usize = 16;

/// The held-out error of one procedure.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessed {
    /// The mean of `scores`, weighted by the folds' weights.
    pub mean: f64,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<f64>,
    /// The error on each fold.
    pub scores: Vec<f64>,
}

/// Scores procedures on the same folds. Progress counts one model for each procedure and fold.
pub struct Assessor<'a> {
    /// The settings for the procedures, whose monitor passes on the progress of the whole.
    pub settings: Settings,
    /// The weight of each fold's held-out rows.
    pub weights: Vec<f64>,
    /// The degrees of freedom of a standard error.
    pub freedom: usize,
    problem: &'a Problem<'a>,
    folds: &'a Folds,
    measure: Measure,
    error_factor: Option<f64>,
    done: Arc<AtomicUsize>,
}

impl<'a> Assessor<'a> {
    /// Checks the folds and the measure, for about so many `procedures`.
    pub fn new(
        problem: &'a Problem<'a>,
        folds: &'a Folds,
        (settings, measure): (&Settings, Measure),
        procedures: usize,
    ) -> Result<Self> {
        let (repeats, measure) = (folds.count()?, measure.checked(settings.family)?);
        let (mut weights, mut factor) = (Vec::new(), None);
        for repeat in 0..repeats {
            let partition = folds.partition(problem, repeat)?;
            weights.extend(partition.groups[partition.tested()].iter().map(|rows| weight_of(problem, rows)));
            factor = error_factor(&partition, repeats);
        }
        let freedom = if weights.len() > repeats { weights.len() / repeats } else { repeats } - 1;
        let (mut settings, done) = (settings.clone(), Arc::new(AtomicUsize::new(0)));
        if settings.monitor.is_some() {
            let (outer, done, total) = (settings.clone(), done.clone(), procedures * weights.len());
            settings.set_monitor(move |_| match outer.report(done.load(Relaxed), total) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            });
        }
        Ok(Self { settings, weights, freedom, problem, folds, measure, error_factor: factor, done })
    }

    /// Scores the model that `procedure` makes for each fold, and collects what it gives beside the model.
    pub fn assess<T: Send>(
        &self,
        procedure: impl Fn(&Problem) -> Result<(Linear, T)> + Sync,
    ) -> Result<(Assessed, Vec<T>)> {
        let (x, repeats) = (self.problem.x(), Vec::from_iter(0..self.folds.count()?));
        let is_small = x.columns() <= 200 && x.stored() <= 1 << 20 && self.settings.memory_budget.is_none();
        let (at_once, mut outcomes) = (if is_small { SIDE_BY_SIDE } else { 1 }, Vec::new());
        for repeats in repeats.chunks(at_once) {
            let partitions = repeats.iter().map(|&repeat| self.folds.partition(self.problem, repeat));
            let partitions: Vec<Partition> = partitions.collect::<Result<_>>()?;
            let folds: Vec<_> =
                partitions.iter().flat_map(|each| each.tested().map(move |g| (each, g))).collect();
            for folds in folds.chunks(at_once) {
                // The error is that of the first fold to fail, whichever thread gets there first.
                let failed = AtomicUsize::new(usize::MAX);
                let attempt = |(at, &fold)| {
                    let score =
                        || self.score(fold, &procedure).inspect_err(|_| _ = failed.fetch_min(at, Relaxed));
                    (at < failed.load(Relaxed)).then(score)
                };
                let attempts: Vec<_> =
                    folds.par_iter().enumerate().with_max_len(1).filter_map(attempt).collect();
                outcomes.extend(attempts.into_iter().collect::<Result<Vec<_>>>()?);
            }
        }
        let (scores, others): (Vec<f64>, Vec<T>) = outcomes.into_iter().unzip();
        // In this unit the scores' squares stay in range.
        let (mut tally, mut total, unit) =
            (Tally::default(), 0.0, scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
        for (&score, weight) in scores.iter().zip(&self.weights) {
            total += weight;
            tally.add(score / unit, weight / total);
        }
        let se = self.error_factor.map(|factor| tally.standard_error(factor) * unit);
        Ok((Assessed { mean: tally.mean * unit, se, scores }, others))
    }

    fn score<T>(
        &self,
        (partition, g): (&Partition, usize),
        procedure: impl Fn(&Problem) -> Result<(Linear, T)>,
    ) -> Result<(f64, T)> {
        let (problem, rows, (before, after)) = (self.problem, &partition.groups[g], partition.training(g));
        let (model, other) = procedure(&problem.restricted(RowList::union(before, after).get().to_vec()))?;
        let links = (problem.links(&model, rows), model.outputs());
        let score = finite(scoring::scores((self.settings.family, self.measure), problem, rows, links)?[0])?;
        self.done.fetch_add(1, Relaxed);
        self.settings.report(0, 0).map(|()| (score, other))
    }
}
