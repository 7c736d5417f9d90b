//! Ridge on wide data, through the n × n products of its rows.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Batch, Job, Solutions, Training};
use crate::Result;
use crate::backend::{Strength, Term};
use crate::linalg::{self, Spectrum, ranges, view};

/// Whether a job is wide ridge that [`walk`] solves better than a working set of every column would.
pub(super) fn suits(job: &Job) -> bool {
    let training = job.training;
    // The spectrum also gives the fit of least norm outright, however the rows are weighted.
    let interpolates = job.lambdas.last() == Some(&0.0) && training.problem.is_some();
    let wide = training.gram.is_none() || interpolates;
    let is_plain =
        || job.lambdas.last() != Some(&0.0) && !(0..training.linear.len()).any(|j| training.is_forced(j));
    if job.alpha > 0.0
        || !(training.engine.is_least_squares() || is_plain())
        || !wide
        || job.gammas != [1.0]
        || training.is_bounded()
    {
        return false;
    }
    let (n, p) = (training.count as u64, training.linear.len());
    let shares = || (0..p).map(|j| training.term(j)).filter(|term| !term.is_absent() && term.ridge > 0.0);
    // A spectrum would lose the columns whose penalty dwarfs that of the others.
    let even = shares().fold(0f64, |most, term| most.max(term.ridge))
        <= 1e8 * shares().fold(f64::INFINITY, |least, term| least.min(term.ridge));
    // The kernel takes every column as a dense one, which conjugate gradients on a very sparse matrix do not.
    let stored = training.engine.rows().map_or(0, |(problem, _)| problem.x().stored() as u64);
    let pays = interpolates || n * n <= 4000 * stored * job.lambdas.len().min(20) as u64 / p as u64;
    let dense = training.engine.rows().is_ok_and(|(problem, _)| problem.x().dense().is_some());
    even && n <= p as u64
        && (dense || (pays && n * n <= (1 << 36) / p as u64))
        && training.engine.budget.fits(64 * n * n)
}

/// K = P · Σ z_j z_jᵀ / ridge_j · P over the penalised columns, where P removes the span of the unpenalised ones.
pub struct Kernel {
    /// K.
    pub matrix: DMatrix<f64>,
    unpenalised: DMatrix<f64>,
    spectrum: Spectrum,
}

impl Kernel {
    /// Takes ascending lists of predictors that vary.
    pub fn new(training: &Training, penalised: &[usize], unpenalised: &[usize]) -> Result<Self> {
        let n = training.count;
        training.engine.reserve("the products of the rows", 32 * (n as u64).pow(2))?;
        let sum_part = |part: &[usize]| {
            let mut sum = linalg::zeros(n, n);
            for panel in part.chunks(192) {
                let mut columns = training.dense_columns(panel)?;
                for (mut column, &j) in columns.column_iter_mut().zip(panel) {
                    column *= training.term(j).ridge.sqrt().recip();
                }
                linalg::add_lower_outer(&mut sum, view(&columns));
            }
            Ok(sum)
        };
        let parts = ((1 << 21) / (n * n)).clamp(2, 16).next_power_of_two();
        let sums: Vec<_> = penalised
            .par_chunks(penalised.len().div_ceil(parts).max(1))
            .map(sum_part)
            .collect::<Result<_>>()?;
        let mut matrix =
            sums.into_iter().reduce(|total, sum| total + sum).unwrap_or_else(|| DMatrix::zeros(n, n));
        matrix.fill_upper_triangle_with_lower_triangle();

        let unpenalised = training.dense_columns(unpenalised)?;
        let spectrum = Spectrum::of(&linalg::product(view(&unpenalised).transpose(), view(&unpenalised)))?;
        let kernel = Self { matrix: DMatrix::zeros(0, 0), unpenalised, spectrum };
        for _ in 0..if kernel.unpenalised.is_empty() { 0 } else { 2 } {
            kernel.regress_out(&mut matrix);
            matrix.transpose_mut();
        }
        Ok(Self { matrix, ..kernel })
    }

    /// Applies P to each column, and gives the coefficients of the unpenalised columns that this took.
    fn regress_out(&self, vectors: &mut DMatrix<f64>) -> DMatrix<f64> {
        let coefficients =
            self.spectrum.solve(&[], &linalg::product(view(&self.unpenalised).transpose(), view(vectors)));
        linalg::add_product(vectors, view(&self.unpenalised), view(&-&coefficients));
        coefficients
    }
}

/// The means to solve (K + l2 · I) a = r at each λ of a job.
enum Inverse {
    /// A Cholesky factor for each of a few λ, and the trace of K.
    Factors(Vec<DMatrix<f64>>, f64),
    Spectrum(Spectrum),
}

impl Inverse {
    fn of(kernel: &DMatrix<f64>, Job { training, lambdas, .. }: Job) -> Result<Self> {
        let trace = kernel.trace();
        let factor = |&lambda: &f64| match training.strength(0.0, lambda).l2 {
            l2 if l2 > 1e-9 * trace && lambdas.len() <= 2 => linalg::cholesky(kernel.clone(), l2),
            _ => None,
        };
        Ok(match lambdas.iter().map(factor).collect() {
            Some(factors) => Self::Factors(factors, trace),
            None => Self::Spectrum(Spectrum::of(kernel)?),
        })
    }

    fn solve(&self, shifts: &[f64], mut right: DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Spectrum(spectrum) => spectrum.solve(shifts, &right),
            Self::Factors(factors, _) => {
                let each = factors.iter().zip(right.as_mut_slice().chunks_mut(factors[0].nrows()));
                each.for_each(|(factor, right)| linalg::cholesky_solve(factor, right));
                right
            }
        }
    }

    /// The condition number at this l2, or a bound on it.
    fn condition(&self, l2: f64) -> f64 {
        match self {
            Self::Factors(_, trace) => trace / l2,
            Self::Spectrum(spectrum) => spectrum.condition(l2),
        }
    }
}

/// Solves β_j = z_jᵀa / ridge_j with (K + l2 · I) a = P y, and repeats on what is left until it is certified.
pub(super) fn walk(job: Job, visit: &(dyn Fn(Batch) -> Result<()> + Sync)) -> Result<()> {
    if !job.training.engine.is_least_squares() {
        return super::likelihood::ridge(job, visit);
    }
    let (training, p) = (job.training, job.training.linear.len());
    let terms: Vec<Term> = (0..p).map(|j| training.term(j)).collect();
    let present = (0..p).filter(|&j| !terms[j].is_absent());
    let (penalised, unpenalised): (Vec<usize>, Vec<usize>) = present.partition(|&j| terms[j].ridge > 0.0);
    let kernel = Kernel::new(training, &penalised, &unpenalised)?;
    let inverse = Inverse::of(&kernel.matrix, job)?;
    let (sample, root, response) =
        (training.sample()?, training.weight.sqrt(), training.dense_columns(&[p])?);
    let (tolerance, design) = (training.engine.settings.tolerance, training.engine.rows()?.1);

    for range in ranges(0..job.lambdas.len(), ((1 << 20) / p).clamp(8, 100)) {
        let lambdas = &job.lambdas[range.clone()];
        let shifts: Vec<f64> = lambdas.iter().map(|&lambda| training.strength(0.0, lambda).l2).collect();
        let (mut beta, mut dual) =
            (DMatrix::zeros(p, lambdas.len()), DMatrix::zeros(training.count, lambdas.len()));
        let mut residuals = DMatrix::from_fn(training.count, lambdas.len(), |row, _| response[row]);
        kernel.regress_out(&mut residuals);
        let mut kkt = Vec::new();
        for attempt in 0..4 {
            let mut left = residuals.clone();
            left.column_iter_mut()
                .zip(dual.column_iter())
                .zip(&shifts)
                .for_each(|((mut left, a), l2)| left.axpy(-l2, &a, 1.0));
            let step = inverse.solve(&shifts, left);
            dual += &step;
            for (mut beta, change) in
                beta.column_iter_mut().zip(training.correlate(sample, &step)?.column_iter())
            {
                penalised.iter().for_each(|&j| beta[j] += change[j] / (root * terms[j].ridge));
            }
            let mut top = 0;
            training.projection(&Solutions::new(&beta, |j| j), -1.0).each_block(
                design,
                sample,
                |_, block| {
                    residuals.rows_mut(top, block.nrows()).copy_from(&(&block / root));
                    top += block.nrows();
                    Ok(())
                },
            )?;
            for (&j, change) in unpenalised.iter().zip(kernel.regress_out(&mut residuals).row_iter()) {
                beta.row_mut(j).zip_apply(&change, |beta, change| *beta += change);
            }
            let gradient = training.correlate(sample, &residuals)?;
            let violation = |(i, &lambda): (usize, &f64)| {
                let strength = Strength { l1: 0.0, l2: shifts[i] };
                let pull = |j: usize| {
                    terms[j].pull(beta[(j, i)], gradient[(j, i)] / root, strength).abs() / training.unit[j]
                };
                let sound = gradient.column(i).sum().is_finite();
                (0..p).map(pull).fold(if sound { 0.0 } else { f64::INFINITY }, f64::max)
                    / training.kkt_scale(lambda)
            };
            kkt = lambdas.iter().enumerate().map(violation).collect();
            let rough = attempt == 0
                && inverse.condition(shifts[shifts.len() - 1]) * f64::EPSILON > tolerance / 100.0;
            if !rough && kkt.iter().all(|&kkt| kkt <= tolerance) {
                break;
            }
        }
        let solutions = Solutions::new(&beta, |j| j);
        let unexplained = residuals.column_iter().map(|residual| residual.norm_squared()).collect();
        visit(Batch { first: range.start, gamma: 0, solutions, kkt, unexplained })?;
    }
    Ok(())
}
