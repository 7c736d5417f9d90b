//! The search over α, γ and λ.

use std::sync::{Mutex, MutexGuard};

use shrink_core::driver::{Data, Engine, Job, Settings, Training};
use shrink_core::{Backend, Model, Path, Problem, Result};

use crate::Validation;
use crate::measure::{Tally, error_factor, finite};
use crate::result::{Choice, CrossValidation, Curve, OutOfFold, choose};
use crate::splits::{Splits, Visit};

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
    problem: &'a Problem<'a>,
    settings: &'a Settings,
    validation: &'a Validation,
    /// The first repeat, whose moments are kept.
    first: Splits<'a>,
    repeats: usize,
    /// Scores are kept with residuals in this unit, so that their squares stay in range.
    scale: f64,
    worst_kkt: Mutex<f64>,
}

pub(crate) fn run(
    problem: &Problem,
    settings: &Settings,
    backend: &dyn Backend,
    validation: &Validation,
) -> Result<CrossValidation> {
    let repeats = validation.folds.count()?;
    let partition = validation.folds.partition(problem, 0)?;
    let trainings = repeats * partition.tested().len() + 1;
    let partition = Mutex::new(Some(partition));
    let (finish, device) = Engine::run(Data::Rows(problem), settings, backend, trainings, |engine| {
        let models =
            settings.alphas.len() as u64 * settings.gammas.len() as u64 * settings.path_length() as u64;
        engine.reserve("the errors of the grid", 48 * models)?;
        let partition = lock(&partition).take().map_or_else(|| validation.folds.partition(problem, 0), Ok)?;
        let first = Splits::new(engine, problem, partition)?;
        let whole = first.whole()?;
        let (scale, worst_kkt) = (whole.response_scale(), Mutex::new(0.0));
        let search = Search { engine, problem, settings, validation, first, repeats, scale, worst_kkt };
        let curves = search.curves(&whole)?;
        let [best, one_se] = choose(&curves);
        let (models, one_se) = search.refit(&whole, &curves, [best, one_se])?;
        let out_of_fold = match validation.out_of_fold {
            true => Some(OutOfFold {
                best: search.predict(&models[best.lambda])?,
                one_se: search.predict(&one_se)?,
            }),
            false => None,
        };
        let (curves, fold_kkt) = (search.in_units(curves)?, *lock(&search.worst_kkt));
        let (measure, converged) = (validation.measure, fold_kkt <= settings.tolerance);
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
    fn each_wave(&self, visit: &mut Visit) -> Result<()> {
        self.first.each_wave(visit)?;
        (1..self.repeats).try_for_each(|repeat| {
            Splits::new(self.engine, self.problem, self.validation.folds.partition(self.problem, repeat)?)?
                .each_wave(visit)
        })
    }

    fn folds(&self) -> usize {
        self.repeats * self.first.partition.tested().len()
    }

    /// A curve for each α and γ, in the unit of `scale`.
    fn curves(&self, whole: &Training) -> Result<Vec<Curve>> {
        let gammas = &self.settings.gammas;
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
        let factor = error_factor(&self.first.partition, self.repeats);
        let curves = |grid: Grid| {
            grid.tallies.into_iter().zip(gammas).map(move |(tallies, &gamma)| Curve {
                alpha: grid.alpha,
                gamma,
                lambdas: grid.lambdas.clone(),
                mean: tallies.iter().map(|tally| tally.mean).collect(),
                se: factor.map(|factor| tallies.iter().map(|tally| tally.standard_error(factor)).collect()),
            })
        };
        Ok(grids.into_iter().flat_map(curves).collect())
    }

    /// Scores the new λ of each grid on every fold. Folds are tallied in order, whichever finishes first.
    fn score(&self, grids: &mut [Grid]) -> Result<()> {
        let (gammas, measure) = (&self.settings.gammas[..], self.validation.measure);
        let mut open: Vec<(Vec<f64>, &mut Grid)> =
            grids.iter_mut().map(|grid| (grid.unscored().to_vec(), grid)).collect();
        open.retain(|(lambdas, _)| !lambdas.is_empty());
        let Some(longest) = open.iter().map(|(lambdas, _)| lambdas.len()).max() else {
            return Ok(());
        };
        for (lambdas, grid) in &mut open {
            self.engine.expect(lambdas.len() * self.folds());
            grid.tallies.iter_mut().for_each(|tallies| tallies.resize(grid.lambdas.len(), Tally::default()));
        }
        let mut weight = 0.0;
        self.each_wave(&mut |folds| {
            let shares: Vec<f64> = (folds.iter())
                .map(|fold| {
                    weight += fold.weight;
                    fold.weight / weight
                })
                .collect();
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
                    let fold = &folds[job / open.len()];
                    let scale = fold.training.response_scale() / self.scale;
                    let new = fold.scores(self.problem, &batch, measure)?;
                    lock(&scores[job])[batch.gamma]
                        .extend(new.into_iter().map(|score| measure.rescale(score, scale)));
                    let mut worst = lock(&self.worst_kkt);
                    *worst = worst.max(batch.worst_kkt());
                    Ok(())
                })?;
                for (scores, &share) in scores.chunks(open.len()).zip(&shares) {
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
    fn refit(
        &self,
        whole: &Training,
        curves: &[Curve],
        [best, one_se]: [Choice; 2],
    ) -> Result<(Vec<Model>, Model)> {
        let (curve, other) = (&curves[best.curve], &curves[one_se.curve]);
        let models = self.engine.models(whole, curve.alpha, curve.gamma, &curve.lambdas)?;
        let one_se = match one_se.curve == best.curve {
            true => models[one_se.lambda].clone(),
            false => self
                .engine
                .models(whole, other.alpha, other.gamma, &[other.lambdas[one_se.lambda]])?
                .remove(0),
        };
        Ok((models, one_se))
    }

    /// Each row's prediction with the settings of `model` by the folds that hold it out, averaged over repeats.
    fn predict(&self, model: &Model) -> Result<Vec<Option<f64>>> {
        let sums = Mutex::new(vec![(0.0, 0.0); self.problem.x().rows()]);
        let (alpha, gammas, lambdas) = (model.alpha(), &[model.gamma()][..], &[model.lambda()][..]);
        self.engine.expect(self.folds());
        self.each_wave(&mut |folds| {
            let jobs: Vec<Job> =
                folds.iter().map(|fold| Job { training: &fold.training, alpha, gammas, lambdas }).collect();
            self.engine.walk(&jobs, &|job, batch| {
                let training = &folds[job].training;
                training.residuals(&batch, folds[job].rows, |rows, residuals| {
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

    fn in_units(&self, mut curves: Vec<Curve>) -> Result<Vec<Curve>> {
        for value in
            curves.iter_mut().flat_map(|curve| curve.mean.iter_mut().chain(curve.se.iter_mut().flatten()))
        {
            *value = finite(self.validation.measure.rescale(*value, self.scale))?;
        }
        Ok(curves)
    }
}

/// A panic elsewhere is passed on by rayon, so poison needs no handling here.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}
