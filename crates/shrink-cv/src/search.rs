//! The search over α, γ and λ.

use std::sync::{Mutex, MutexGuard};

use shrink_core::driver::{Engine, Job, Settings};
use shrink_core::{Backend, Model, Path, Problem, Result};

use crate::measure::Tally;
use crate::result::{Choice, CrossValidation, Curve, OutOfFold, choose};
use crate::splits::Splits;
use crate::{Measure, Validation};

/// How far an automatic grid may be carried on.
const MORE_DECADES: usize = 4;

/// The most fold scores to hold at a time.
const SCORES: usize = 1 << 20;

/// The λ of one α, and for each γ the tally at each of those that have been scored.
struct Grid {
    alpha: f64,
    lambdas: Vec<f64>,
    tallies: Vec<Vec<Tally>>,
}

impl Grid {
    fn unscored(&self) -> &[f64] {
        &self.lambdas[self.tallies[0].len()..]
    }

    /// Adds a decade at the same spacing, if the last λ is clearly the best.
    fn carry_on(&mut self) {
        let (&[first, second, ..], Some(&last)) = (&self.lambdas[..], self.lambdas.last()) else {
            return;
        };
        let end = self.lambdas.len() - 1;
        let least = |range: std::ops::Range<usize>| {
            self.tallies
                .iter()
                .flat_map(|tallies| &tallies[range.clone()])
                .fold(f64::INFINITY, |least, tally| least.min(tally.mean))
        };
        if least(end..end + 1) < least(0..end) * (1.0 - 1e-9) {
            let steps = (first / second).log10().recip() as i32;
            self.lambdas.extend((1..=steps).map(|step| last * (second / first).powi(step)));
        }
    }
}

struct Search<'a> {
    engine: &'a Engine<'a>,
    splits: &'a Splits<'a>,
    problem: &'a Problem<'a>,
    settings: &'a Settings,
    measure: Measure,
    worst_kkt: Mutex<f64>,
}

pub(crate) fn run(
    problem: &Problem,
    parts: (&Settings, &dyn Backend),
    validation: &Validation,
) -> Result<CrossValidation> {
    let (settings, measure) = (parts.0, validation.measure);
    let (finish, device) = Splits::run(problem, parts, &validation.folds, |engine, splits| {
        let search = Search { engine, splits, problem, settings, measure, worst_kkt: Mutex::new(0.0) };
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
        self.engine.reserve("the errors of the grid", 48 * models)?;
        let start = |&alpha: &f64| {
            Ok(Grid { alpha, lambdas: whole.grid(alpha)?, tallies: vec![Vec::new(); gammas.len()] })
        };
        let mut grids: Vec<Grid> = self.settings.alphas.iter().map(start).collect::<Result<_>>()?;
        self.engine.expect(grids[0].lambdas.len());
        self.score(&mut grids)?;
        for _ in 0..if self.settings.grid_is_open() { MORE_DECADES } else { 0 } {
            grids.iter_mut().for_each(Grid::carry_on);
            self.score(&mut grids)?;
        }
        let mut curves = Vec::new();
        for grid in grids {
            for (tallies, &gamma) in grid.tallies.iter().zip(gammas) {
                let (mean, se) = self.splits.errors(tallies, self.measure)?;
                curves.push(Curve { alpha: grid.alpha, gamma, lambdas: grid.lambdas.clone(), mean, se });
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
                let scores: Vec<_> =
                    jobs.iter().map(|_| Mutex::new(vec![Vec::new(); gammas.len()])).collect();
                self.engine.walk(&jobs, &|job, batch| {
                    let new = self.splits.scores(&folds[job / open.len()], &batch.solutions, self.measure)?;
                    lock(&scores[job])[batch.gamma].extend(new);
                    let mut worst = lock(&self.worst_kkt);
                    *worst = worst.max(batch.worst_kkt());
                    Ok(())
                })?;
                for (scores, &share) in scores.chunks(open.len()).zip(shares) {
                    for (scores, (_, grid)) in scores.iter().zip(&mut *open) {
                        for (scores, tallies) in lock(scores).iter().zip(&mut grid.tallies) {
                            let each = tallies.iter_mut().rev().zip(scores.iter().rev());
                            each.for_each(|(tally, &score)| tally.add(score, share));
                        }
                    }
                }
            }
            Ok(())
        })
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
        let sums = Mutex::new(vec![(0.0, 0.0); self.problem.x().rows()]);
        let (alpha, gammas, lambdas) = (model.alpha(), &[model.gamma()][..], &[model.lambda()][..]);
        self.engine.expect(self.splits.count());
        self.splits.each_wave(|folds, _| {
            let jobs: Vec<Job> =
                folds.iter().map(|fold| Job { training: &fold.training, alpha, gammas, lambdas }).collect();
            self.engine.walk(&jobs, &|job, batch| {
                let training = &folds[job].training;
                training.residuals(&batch.solutions, folds[job].rows, |rows, residuals| {
                    let mut sums = lock(&sums);
                    for (&row, residual) in rows.iter().zip(residuals.iter()) {
                        sums[row] = (sums[row].0 + residual * training.response_scale(), sums[row].1 + 1.0);
                    }
                })
            })
        })?;
        let sums = lock(&sums);
        Ok(sums
            .iter()
            .zip(self.problem.y())
            .map(|(&(sum, count), y)| (count > 0.0).then(|| y - sum / count))
            .collect())
    }
}

/// A panic elsewhere is passed on by rayon, so poison needs no handling here.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}
