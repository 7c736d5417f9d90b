//! The bootstrap of one model.

mod resampling;
mod summary;

use std::sync::Mutex;

use rayon::prelude::*;
use shrink_core::driver::{Batch, Data, Engine, Job, Settings, Training, lock};
use shrink_core::{Backend, Error, Family, Linear, Problem, Result};

use self::resampling::MAX_REPLICATES;
pub use self::resampling::Resampling;
use self::summary::summarise;
pub use self::summary::{Bootstrap, PredictionError};
use crate::measure::{finite, weight_of};

/// The most numbers that the replicates in flight may hold.
const CELLS: usize = 1 << 22;

/// What the replicates have shown so far. Errors are in units of the response's scale.
struct Totals {
    /// For each predictor of each output, its coefficients that were not zero.
    coefficients: Vec<Vec<f64>>,
    optimism: f64,
    /// For each row that is present, the sum of its squared errors when left out, and how often it was.
    left_out: Vec<(f64, u32)>,
    kkt: f64,
}

/// The model under study, and what all its replicates share.
struct Study<'a> {
    engine: &'a Engine<'a>,
    problem: &'a Problem<'a>,
    resampling: &'a Resampling,
    job: Job<'a>,
    fit: Batch,
    /// For each row of x, in units of the response's scale.
    residuals: Vec<f64>,
    weight: f64,
    family: Family,
}

pub(crate) fn run(
    problem: &Problem,
    (settings, backend): (&Settings, &dyn Backend),
    lambda: f64,
    resampling: &Resampling,
) -> Result<Bootstrap> {
    resampling.check()?;
    if !resampling.rows && (settings.family != Family::Gaussian || problem.responses() > 1) {
        let why = "only a single gaussian response has residuals that can be swapped; resample rows";
        return Err(Error::Unsupported(why.to_owned()));
    }
    let settings = &Settings { lambdas: Some(vec![lambda]), ..settings.clone() };
    let passes = if resampling.rows { resampling.replicates } else { 1 };
    let (finish, device) = Engine::run_passes(
        Data::Rows(problem),
        settings,
        backend,
        (resampling.replicates, passes),
        |engine| {
            let whole = &engine.whole()?;
            let job = Job {
                training: whole,
                alpha: settings.only_alpha()?,
                gammas: &settings.gammas,
                lambdas: &[lambda],
            };
            engine.expect(resampling.replicates + 1);
            let fit = engine.collect(job, |batch| Ok(vec![batch]))?.remove(0);
            let model = fit.models(job)?.remove(0);
            engine.reserve("the replicates", 16 * model.nonzero() as u64 * resampling.replicates as u64)?;
            let mut residuals = vec![0.0; problem.x().rows()];
            whole.residuals_of(&[&model], |rows, block| {
                rows.iter().zip(block.iter()).for_each(|(&row, &residual)| residuals[row] = residual);
            })?;
            let study = Study {
                engine,
                problem,
                resampling,
                job,
                fit,
                residuals,
                weight: weight_of(problem, problem.rows()),
                family: settings.family,
            };
            let totals = study.replicate(model.kkt())?;
            let error = study.prediction_error(&totals)?;
            Ok(move |device| summarise(model, totals, error, resampling, (settings.tolerance, device)))
        },
    )?;
    Ok(finish(device))
}

impl Study<'_> {
    /// Fits the replicates, and then takes their errors. Both go a wave at a time, and add up in order.
    fn replicate(&self, kkt: f64) -> Result<Totals> {
        let (x, count, rows) = (self.problem.x(), self.resampling.replicates, self.resampling.rows);
        let left_out = vec![(0.0, 0); if rows { x.rows() } else { 0 }];
        let mut totals = Totals {
            coefficients: vec![Vec::new(); x.columns() * self.engine.outputs()],
            optimism: 0.0,
            left_out,
            kkt,
        };
        let noise = if rows { Vec::new() } else { self.noise()? };
        let gram = if rows && self.engine.uses_moments() { x.columns().pow(2) } else { 8 * x.columns() };
        let cells = CELLS + x.stored() / 8;
        let wave = (cells / (gram + 2 * x.rows())).clamp(self.engine.trainings_at_once().min(16), 256);
        // The errors cost a pass over X and little memory, so many waves share one.
        let stride = wave * (cells / x.rows() / wave / if rows { 1 } else { 2 }).clamp(1, 256 / wave);
        let (whole, near) = (self.job.training, &self.fit.solutions);
        for first in (0..count).step_by(stride) {
            let (replicates, mut fits) = ((first..count.min(first + stride)).into_par_iter(), Vec::new());
            if rows {
                let counts: Vec<Vec<u32>> = replicates.map(|replicate| self.counts(replicate)).collect();
                for counts in counts.chunks(wave) {
                    let problems: Vec<Problem> =
                        counts.par_iter().map(|counts| self.problem.repeated(counts)).collect();
                    fits.extend(self.fit(&whole.reweighted(&problems, near)?, &mut totals)?);
                }
                self.add_row_errors(&fits, &counts, &mut totals)?;
            } else {
                let drawn: Vec<Vec<f64>> =
                    replicates.map(|replicate| self.drawn(&noise, replicate)).collect();
                for drawn in drawn.chunks(wave) {
                    let problems: Vec<Problem> =
                        drawn.par_iter().map(|drawn| self.with_residuals(drawn)).collect();
                    fits.extend(self.fit(&whole.with_responses(&problems, near)?, &mut totals)?);
                }
                self.add_covariances(&fits, &drawn, &mut totals)?;
            }
        }
        Ok(totals)
    }

    /// How often one replicate draws each row. One that has lost a class, or every count above 0, is drawn again.
    fn counts(&self, replicate: usize) -> Vec<u32> {
        let (mut counts, y) = (Vec::new(), self.problem.y());
        for attempt in 0..100 {
            counts = vec![0; self.problem.x().rows()];
            self.resampling
                .draws(self.problem, replicate + attempt * MAX_REPLICATES)
                .for_each(|row| counts[row] += 1);
            let drawn =
                |is: &dyn Fn(f64) -> bool| counts.iter().zip(y).any(|(&count, &y)| count > 0 && is(y));
            let is_whole = match self.family {
                Family::Gaussian => true,
                Family::Poisson => drawn(&|y| y > 0.0),
                Family::Binomial => drawn(&|y| y > 0.0) && drawn(&|y| y < 1.0),
                Family::Multinomial => (0..self.engine.outputs()).all(|class| drawn(&|y| y == class as f64)),
            };
            if is_whole {
                break;
            }
        }
        counts
    }

    /// The residuals to draw from: √w · r, centred, times √(n / residual degrees of freedom).
    fn noise(&self) -> Result<Vec<f64>> {
        let (rows, freedom) =
            (self.problem.rows(), self.job.training.degrees_of_freedom(self.job, &self.fit)?[0].residual);
        if freedom < 0.5 {
            let why =
                "the model leaves no residual degrees of freedom; use a larger lambda, or resample rows";
            return Err(Error::Unsupported(why.to_owned()));
        }
        let weighted = |row: usize| self.problem.weight(row).sqrt() * self.residuals[row];
        let mean = rows.iter().map(|&row| weighted(row)).sum::<f64>() / rows.len() as f64;
        Ok((0..self.residuals.len())
            .map(|row| (weighted(row) - mean) * (rows.len() as f64 / freedom).sqrt())
            .collect())
    }

    /// The residual that one replicate gives each row.
    fn drawn(&self, noise: &[f64], replicate: usize) -> Vec<f64> {
        let mut drawn = vec![0.0; noise.len()];
        for (&row, source) in self.problem.rows().iter().zip(self.resampling.draws(self.problem, replicate)) {
            drawn[row] = noise[source] / self.problem.weight(row).sqrt();
        }
        drawn
    }

    /// The problem whose response is the model's fit plus these residuals.
    fn with_residuals(&self, drawn: &[f64]) -> Problem<'_> {
        let scale = self.job.training.response_scale();
        let changes: Vec<f64> =
            drawn.iter().zip(&self.residuals).map(|(new, old)| (new - old) * scale).collect();
        self.problem.shifted(&changes)
    }

    fn fit(&self, trainings: &[Training], totals: &mut Totals) -> Result<Vec<Linear>> {
        let jobs: Vec<Job> = trainings.iter().map(|training| Job { training, ..self.job }).collect();
        let fits = Mutex::new(vec![None; jobs.len()]);
        self.engine.walk(&jobs, &|job, batch| {
            let linear = trainings[job].in_units(&batch.solutions)?.remove(0);
            lock(&fits)[job] = Some((linear, batch.worst_kkt()));
            Ok(())
        })?;
        let (fits, kkts): (Vec<Linear>, Vec<f64>) = lock(&fits).drain(..).flatten().unzip();
        totals.kkt = kkts.into_iter().fold(totals.kkt, f64::max);
        for (output, coefficients) in totals.coefficients.chunks_mut(self.problem.x().columns()).enumerate() {
            fits.iter().for_each(|fit| {
                fit.output(output).support().for_each(|(j, value)| coefficients[j].push(value))
            });
        }
        Ok(fits)
    }

    /// Passes each replicate's number and its residuals on a block of the data to `each`, and adds up what it gives.
    fn sum_over(
        &self,
        fits: &[Linear],
        each: impl Fn(usize, &[usize], &[f64]) -> f64 + Sync,
        mut block: impl FnMut(&[usize], &[f64]),
    ) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; fits.len()];
        self.job.training.residuals_of(&fits.iter().collect::<Vec<_>>(), |rows, residuals| {
            let columns = sums.par_iter_mut().zip(residuals.as_slice().par_chunks(rows.len())).enumerate();
            columns.for_each(|(replicate, (sum, residuals))| *sum += each(replicate, rows, residuals));
            block(rows, residuals.as_slice());
        })?;
        Ok(sums)
    }

    fn add_row_errors(&self, fits: &[Linear], counts: &[Vec<u32>], totals: &mut Totals) -> Result<()> {
        const ROWS: usize = 512;
        let weight = |counts: &Vec<u32>| -> f64 {
            self.problem.rows().iter().map(|&row| self.problem.weight(row) * f64::from(counts[row])).sum()
        };
        let weights: Vec<f64> = counts.par_iter().map(weight).collect();
        let optimism = |replicate: usize, rows: &[usize], residuals: &[f64]| {
            let (all, own) = (self.weight.recip(), weights[replicate].recip());
            let gap = |row: usize| self.problem.weight(row) * (all - f64::from(counts[replicate][row]) * own);
            rows.iter().zip(residuals).map(|(&row, residual)| gap(row) * residual * residual).sum()
        };
        let mut done = 0;
        let left_out = |rows: &[usize], residuals: &[f64]| {
            let chunks = totals.left_out[done..done + rows.len()].par_chunks_mut(ROWS).enumerate();
            chunks.for_each(|(chunk, sums)| {
                for (counts, residuals) in counts.iter().zip(residuals.chunks(rows.len())) {
                    for ((sum, &row), residual) in
                        sums.iter_mut().zip(&rows[chunk * ROWS..]).zip(&residuals[chunk * ROWS..])
                    {
                        let out = u32::from(counts[row] == 0);
                        *sum = (sum.0 + f64::from(out) * residual * residual, sum.1 + out);
                    }
                }
            });
            done += rows.len();
        };
        let optimism = self.sum_over(fits, optimism, left_out)?;
        totals.optimism += optimism.iter().sum::<f64>();
        Ok(())
    }

    /// The optimism of a replicate is 2 Σ w · (its drawn residual) · (its fit − the model's fit).
    fn add_covariances(&self, fits: &[Linear], drawn: &[Vec<f64>], totals: &mut Totals) -> Result<()> {
        let covariance = |replicate: usize, rows: &[usize], residuals: &[f64]| {
            let term = |(&row, residual): (&usize, &f64)| {
                self.problem.weight(row) * drawn[replicate][row] * (self.residuals[row] - residual)
            };
            rows.iter().zip(residuals).map(term).sum()
        };
        totals.optimism +=
            2.0 * self.sum_over(fits, covariance, |_, _| {})?.iter().sum::<f64>() / self.weight;
        Ok(())
    }

    fn prediction_error(&self, totals: &Totals) -> Result<PredictionError> {
        let (rows, scale) = (self.problem.rows(), self.job.training.response_scale());
        let in_units = |error: f64| finite(error * scale * scale);
        let apparent =
            rows.iter().map(|&row| self.problem.weight(row) * self.residuals[row].powi(2)).sum::<f64>()
                / self.weight;
        let (mut error, mut weight) = (0.0, 0.0);
        for (&row, &(sum, count)) in rows.iter().zip(&totals.left_out).filter(|(_, (_, count))| *count > 0) {
            error += self.problem.weight(row) * sum / f64::from(count);
            weight += self.problem.weight(row);
        }
        let out_of_bag = (weight > 0.0).then(|| in_units(error / weight)).transpose()?;
        let corrected = in_units(apparent + totals.optimism / self.resampling.replicates as f64)?;
        let apparent = in_units(apparent)?;
        Ok(PredictionError {
            apparent,
            corrected,
            out_of_bag,
            point_632: out_of_bag.map(|error| 0.368 * apparent + 0.632 * error),
        })
    }
}
