//! The search over α, γ and λ.

use std::sync::Mutex;

use shrink_core::driver::{Batch, Data, Engine, Job, Settings, lock, needs_memory};
use shrink_core::{Backend, Model, Path, Result};

use crate::measure::Tally;
use crate::result::{Choice, CrossValidation, Curve, OutOfFold, choose};
use crate::scoring::means;
use crate::splits::Splits;
use crate::waves::Fold;
use crate::{Measure, Validation};

/// How far an automatic grid may be carried on.
const MORE_DECADES: usize = 4;

/// The most fold scores to hold at a time.
const SCORES: usize = 1 << 20;

/// The most coefficients that may wait for a pass over a stream.
const WAITING: usize = 1 << 22;

/// The λ of one α, and for each γ the tally at each of those that have been scored.
struct Grid {
    alpha: f64,
    lambdas: Vec<f64>,
    tallies: Vec<Vec<Tally>>,
    /// For each γ and fold, the scores, if they are kept.
    scores: Vec<Vec<Vec<f64>>>,
}

impl Grid {
    fn unscored(&self) -> &[f64] {
        &self.lambdas[self.tallies[0].len()..]
    }

    /// Adds a decade at the same spacing, if the last λ is clearly the best.
    fn carry_on(&mut self, measure: Measure) {
        let (&[first, second, ..], Some(&last)) = (&self.lambdas[..], self.lambdas.last()) else {
            return;
        };
        let end = self.lambdas.len() - 1;
        let least = |range: std::ops::Range<usize>| {
            self.tallies
                .iter()
                .flat_map(|tallies| &tallies[range.clone()])
                .fold(f64::INFINITY, |least, tally| least.min(measure.cost(tally.mean)))
        };
        if least(end..end + 1) < least(0..end) - 1e-9 * least(0..end).abs() {
            let steps = (first / second).log10().recip() as i32;
            self.lambdas.extend((1..=steps).map(|step| last * (second / first).powi(step)));
        }
    }
}

struct Search<'a> {
    engine: &'a Engine<'a>,
    splits: &'a Splits<'a>,
    settings: &'a Settings,
    measure: Measure,
    keeps_scores: bool,
    worst_kkt: Mutex<f64>,
}

pub(crate) fn run(
    data: Data,
    parts: (&Settings, &dyn Backend),
    validation: &Validation,
) -> Result<CrossValidation> {
    let (settings, measure) = (parts.0, validation.measure_for(parts.0.family)?);
    let folds = match data {
        Data::Rows(problem) if settings.family.has_classes() => &validation.folds.for_classes(problem),
        Data::Rows(_) => &validation.folds,
        _ if validation.out_of_fold => return Err(needs_memory("held-out predictions")),
        _ => &validation.folds,
    };
    let (finish, device) = Splits::run(data, parts, folds, |engine, splits| {
        let keeps_scores = validation.fold_scores;
        let search = Search { engine, splits, settings, measure, keeps_scores, worst_kkt: Mutex::new(0.0) };
        let curves = search.curves()?;
        let [best, one_se] = choose(&curves);
        let (models, one_se) = search.refit(&curves, [best, one_se])?;
        let out_of_fold = match validation.out_of_fold {
            true => Some(OutOfFold {
                best: search.predict(&models[best.lambda])?,
                one_se: search.predict(&one_se)?,
            }),
            false => None,
        };
        let fold_kkt = *lock(&search.worst_kkt);
        let converged = fold_kkt <= settings.tolerance;
        Ok(move |device| CrossValidation {
            measure,
            curves,
            best,
            path: Path::new(models, device),
            one_se,
            out_of_fold,
            fold_kkt,
            converged,
        })
    })?;
    Ok(finish(device))
}

impl Search<'_> {
    /// A curve for each α and γ.
    fn curves(&self) -> Result<Vec<Curve>> {
        let (whole, gammas) = (&self.splits.whole, &self.settings.gammas);
        let models =
            self.settings.alphas.len() as u64 * gammas.len() as u64 * self.settings.path_length() as u64;
        let kept = if self.keeps_scores { self.splits.count() } else { 0 };
        self.engine.reserve("the errors of the grid", models.saturating_mul(48 + 16 * kept as u64))?;
        let start = |&alpha: &f64| {
            let (tallies, scores) =
                (vec![Vec::new(); gammas.len()], vec![vec![Vec::new(); kept]; gammas.len()]);
            Ok(Grid { alpha, lambdas: whole.grid(alpha)?, tallies, scores })
        };
        let mut grids: Vec<Grid> = self.settings.alphas.iter().map(start).collect::<Result<_>>()?;
        self.engine.expect(grids[0].lambdas.len());
        self.score(&mut grids)?;
        for _ in 0..if self.settings.grid_is_open() { MORE_DECADES } else { 0 } {
            grids.iter_mut().for_each(|grid| grid.carry_on(self.measure));
            self.score(&mut grids)?;
        }
        let mut curves = Vec::new();
        for grid in grids {
            for ((tallies, scores), &gamma) in grid.tallies.iter().zip(grid.scores).zip(gammas) {
                let (mean, se) = self.splits.errors(tallies, self.measure)?;
                let (alpha, lambdas, scores) =
                    (grid.alpha, grid.lambdas.clone(), self.keeps_scores.then_some(scores));
                curves.push(Curve { alpha, gamma, lambdas, mean, se, measure: self.measure, scores });
            }
        }
        Ok(curves)
    }

    /// Scores the new λ of each grid on every fold. Folds are tallied in order, whichever finishes first.
    fn score(&self, grids: &mut [Grid]) -> Result<()> {
        let gammas = &self.settings.gammas[..];
        let mut open: Vec<(Vec<f64>, &mut Grid)> =
            grids.iter_mut().map(|grid| (grid.unscored().to_vec(), grid)).collect();
        open.retain(|(lambdas, _)| !lambdas.is_empty());
        let Some(longest) = open.iter().map(|(lambdas, _)| lambdas.len()).max() else {
            return Ok(());
        };
        for (lambdas, grid) in &mut open {
            self.engine.expect(lambdas.len() * self.splits.count());
            grid.tallies.iter_mut().for_each(|tallies| tallies.resize(grid.lambdas.len(), Tally::default()));
        }
        let mut done = 0;
        self.splits.each_wave(|folds, shares| {
            for open in open.chunks_mut((SCORES / (folds.len() * gammas.len() * longest)).max(1)) {
                // A fold's jobs stay together, so that threads share its Gram matrix in the cache.
                let jobs: Vec<Job> = (folds.iter())
                    .flat_map(|fold| {
                        open.iter().map(|(lambdas, grid)| Job {
                            training: &fold.training,
                            alpha: grid.alpha,
                            gammas,
                            lambdas,
                        })
                    })
                    .collect();
                let scores = self.score_jobs(&jobs, |job| &folds[job / open.len()])?;
                for ((scores, &share), fold) in scores.chunks(open.len()).zip(shares).zip(done..) {
                    for (scores, (_, grid)) in scores.iter().zip(&mut *open) {
                        for ((scores, tallies), kept) in
                            scores.iter().zip(&mut grid.tallies).zip(&mut grid.scores)
                        {
                            let each = tallies.iter_mut().rev().zip(scores.iter().rev());
                            each.for_each(|(tally, &score)| tally.add(score, share));
                            for &score in scores.iter().filter(|_| self.keeps_scores) {
                                kept[fold].push(self.splits.in_units(score, self.measure)?);
                            }
                        }
                    }
                }
            }
            done += folds.len();
            Ok(())
        })
    }

    /// For each job and γ, the score at each λ. Solutions that need a pass over a stream wait to share one.
    fn score_jobs<'f>(
        &self,
        jobs: &[Job],
        fold: impl Fn(usize) -> &'f Fold<'f> + Sync,
    ) -> Result<Vec<Vec<Vec<f64>>>> {
        let empty = |job: &Job| vec![vec![0.0; job.lambdas.len()]; job.gammas.len()];
        let (scores, waiting) =
            (Mutex::new(jobs.iter().map(empty).collect::<Vec<_>>()), Mutex::new((0, Vec::new())));
        let record = |job: usize, batch: &Batch, new: &[f64]| {
            lock(&scores)[job][batch.gamma][batch.first..][..new.len()].copy_from_slice(new);
        };
        let read_rows = |batches: Vec<(usize, Batch)>| {
            let all: Vec<_> = batches.iter().map(|(job, batch)| (fold(*job), &batch.solutions)).collect();
            let new = self.splits.scores_from_rows(&all, self.measure)?;
            batches.iter().zip(new).for_each(|((job, batch), new)| record(*job, batch, &new));
            Ok(())
        };
        self.engine.walk(jobs, &|job, batch| {
            self.note(batch.worst_kkt());
            if let Some(new) = self.splits.scores_from_moments(fold(job), &batch.solutions, self.measure) {
                record(job, &batch, &new);
                return Ok(());
            }
            let ready = {
                let mut waiting = lock(&waiting);
                waiting.0 += batch.solutions.cells();
                waiting.1.push((job, batch));
                let due = self.splits.problem().is_some() || waiting.0 > WAITING;
                if due { std::mem::take(&mut *waiting).1 } else { Vec::new() }
            };
            read_rows(ready)
        })?;
        let rest = std::mem::take(&mut lock(&waiting).1);
        read_rows(rest)?;
        Ok(std::mem::take(&mut *lock(&scores)))
    }

    fn note(&self, kkt: f64) {
        let mut worst = lock(&self.worst_kkt);
        *worst = worst.max(kkt);
    }

    /// The path through the best choice on all rows, and the model of the cautious one.
    fn refit(&self, curves: &[Curve], [best, one_se]: [Choice; 2]) -> Result<(Vec<Model>, Model)> {
        let (curve, other) = (&curves[best.curve], &curves[one_se.curve]);
        let models = self.engine.models(&self.splits.whole, curve.alpha, curve.gamma, &curve.lambdas)?;
        let one_se = match one_se.curve == best.curve {
            true => models[one_se.lambda].clone(),
            false => self
                .engine
                .models(&self.splits.whole, other.alpha, other.gamma, &[other.lambdas[one_se.lambda]])?
                .remove(0),
        };
        Ok((models, one_se))
    }

    /// Each row's prediction with the settings of `model` by the folds that hold it out, averaged over repeats.
    fn predict(&self, model: &Model) -> Result<Vec<Option<f64>>> {
        let problem = self.splits.problem().ok_or_else(|| needs_memory("held-out predictions"))?;
        let outputs = self.engine.outputs();
        let sums = Mutex::new(vec![(0.0, 0.0); problem.x().rows() * outputs]);
        let (alpha, gammas, lambdas) = (model.alpha(), &[model.gamma()][..], &[model.lambda()][..]);
        self.engine.expect(self.splits.count());
        self.splits.each_wave(|folds, _| {
            let jobs: Vec<Job> =
                folds.iter().map(|fold| Job { training: &fold.training, alpha, gammas, lambdas }).collect();
            self.engine.walk(&jobs, &|job, batch| {
                let (training, rows) = (&folds[job].training, folds[job].rows.get());
                let links = training.links(&[&training.in_units(&batch.solutions)?[0]], rows)?;
                let (means, mut sums) = (means(self.settings.family, links.as_slice(), outputs), lock(&sums));
                for (cell, mean) in rows.iter().flat_map(|row| row * outputs..(row + 1) * outputs).zip(means)
                {
                    sums[cell] = (sums[cell].0 + mean, sums[cell].1 + 1.0);
                }
                Ok(())
            })
        })?;
        Ok(lock(&sums).iter().map(|&(sum, count)| (count > 0.0).then(|| sum / count)).collect())
    }
}
