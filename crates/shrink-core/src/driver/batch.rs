//! Certified solutions, and what can be made of them: models, held-out errors and degrees of freedom.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::rows::ranges;
use super::{Job, Training};
use crate::backend::{Curvature, Sample};
use crate::linalg::{self, Spectrum};
use crate::solve::newton::has_dependent_columns;
use crate::{Error, Model, Moments, Precision, Result};

/// The solutions at some neighbouring λ of one job, in the solver's units.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The index of the first λ in the job.
    pub first: usize,
    /// The index of γ in the job.
    pub gamma: usize,
    /// The predictors that any of the solutions uses, ascending.
    pub(super) columns: Vec<usize>,
    /// A row for each of `columns`, and a column for each λ.
    pub(super) beta: DMatrix<f64>,
    pub(super) kkt: Vec<f64>,
    /// The mean squared residual on the training rows.
    pub(super) unexplained: Vec<f64>,
}

impl Batch {
    /// The number of solutions.
    #[allow(clippy::len_without_is_empty, reason = "a batch is never empty")]
    pub fn len(&self) -> usize {
        self.kkt.len()
    }

    /// The largest `kkt` of the solutions.
    pub fn worst_kkt(&self) -> f64 {
        crate::simd::largest(&self.kkt)
    }

    /// Each solution's mean squared residual on the training rows, over the response's scale squared.
    ///
    /// Its error is about 1e-16, whatever its size.
    pub fn unexplained(&self) -> &[f64] {
        &self.unexplained
    }

    /// The predictors that one solution uses, with their standardized coefficients.
    pub(super) fn support(&self, model: usize) -> impl Iterator<Item = (usize, f64)> {
        let beta = &self.beta.as_slice()[model * self.columns.len()..];
        self.columns.iter().copied().zip(beta.iter().copied()).filter(|&(_, beta)| beta != 0.0)
    }

    /// The solutions in the data's units.
    pub fn models(&self, job: Job) -> Result<Vec<Model>> {
        let (training, settings) = (job.training, job.training.engine.settings);
        let (p, k) = (training.linear.len(), self.columns.len());
        let remaining = job.lambdas.len() - self.first;
        training.engine.reserve("the coefficients of the path", 8 * (k as u64) * remaining as u64)?;
        let columns: Arc<[usize]> = self.columns[..].into();
        let mean = |j: usize| training.frame.shift[j] + training.centre[j] / training.frame.scale[j];
        let facts: Vec<_> = columns.iter().map(|&j| (training.term(j), training.gain(j), mean(j))).collect();
        let model = |i: usize| {
            let (lambda, mut intercept) = (job.lambdas[self.first + i], mean(p));
            let mut values = self.beta.as_slice()[i * k..][..k].to_vec();
            for ((value, &j), (term, gain, mean)) in values.iter_mut().zip(&*columns).zip(&facts) {
                // A coefficient at its bound is given as that bound, not as its round trip through the scales.
                let (lower, upper) = (settings.lower.get(j), settings.upper.get(j));
                *value = match *value {
                    0.0 => 0.0,
                    beta if beta <= term.lower => lower,
                    beta if beta >= term.upper => upper,
                    beta => (beta * gain).max(lower).min(upper),
                };
                intercept -= *value * mean;
            }
            if !intercept.is_finite() {
                return Err(Error::Overflow { what: "a coefficient" });
            }
            Ok(Model {
                alpha: job.alpha,
                gamma: job.gammas[self.gamma],
                lambda,
                intercept: if settings.intercept { intercept } else { 0.0 },
                predictors: p,
                columns: columns.clone(),
                values,
                deviance_ratio: training.total * (1.0 - self.unexplained[i].max(0.0)),
                kkt: self.kkt[i],
                converged: self.kkt[i] <= settings.tolerance,
                unique: lambda > 0.0 || !training.is_deficient(),
            })
        };
        (0..self.len()).map(model).collect()
    }
}

impl Training<'_> {
    /// Whether the predictors that vary depend on each other.
    pub(super) fn is_deficient(&self) -> bool {
        let present: Vec<usize> = (0..self.linear.len()).filter(|&j| !self.term(j).is_absent()).collect();
        present.len() + usize::from(self.engine.settings.intercept) > self.count
            || self.gram.as_ref().is_some_and(|gram| has_dependent_columns(Curvature::Gram(gram), &present))
    }

    /// Each solution's weighted mean squared error on the rows of `moments`, over the response's scale squared.
    ///
    /// With v the factors that turn a row into its residual, it is vᵀ · covariance · v + (mean residual)².
    /// Gives `None` where that sum cancels, and the residuals themselves must be taken.
    pub fn squared_errors(&self, batch: &Batch, moments: &Moments) -> Option<Vec<f64>> {
        if self.engine.precision != Precision::F64 {
            return None;
        }
        let (ratio, mean) = moments.seen_in(&self.frame);
        let columns: Vec<usize> = batch.columns.iter().copied().chain([self.linear.len()]).collect();
        let k = batch.columns.len();
        let gains: Vec<f64> = columns.iter().map(|&j| ratio[j] / self.norm[j]).collect();
        let offsets: Vec<f64> = columns.iter().map(|&j| (mean[j] - self.centre[j]) / self.norm[j]).collect();
        let spreads: Vec<f64> = columns.iter().map(|&j| moments.covariance[(j, j)].max(0.0).sqrt()).collect();
        let signed = batch.beta.clone().insert_row(k, -1.0);
        let mut factors = signed.clone();
        for factors in factors.as_mut_slice().chunks_mut(k + 1) {
            factors.iter_mut().zip(&gains).for_each(|(factor, gain)| *factor *= gain);
        }
        let products = linalg::product_of_columns(&moments.covariance, &columns, &factors);
        let each = factors.as_slice().chunks(k + 1).zip(signed.as_slice().chunks(k + 1));
        let error = |((factors, signed), products): ((&[f64], &[f64]), &[f64])| {
            let (mut variance, mut mean, mut size) = (0.0, 0.0, 0.0);
            for (at, &j) in columns.iter().enumerate() {
                variance += factors[at] * products[j];
                mean += signed[at] * offsets[at];
                size += factors[at].abs() * spreads[at];
            }
            let error = variance + mean * mean;
            (error * 1e-8 >= f64::EPSILON * size * size).then_some(error)
        };
        each.zip(products.as_slice().chunks(products.nrows())).map(error).collect()
    }

    /// Passes y − prediction, over the response's scale, to `visit` for one block of `rows` after another.
    ///
    /// A block has a column for each solution.
    pub fn residuals(
        &self,
        batch: &Batch,
        rows: &[usize],
        mut visit: impl FnMut(&[usize], &DMatrix<f64>),
    ) -> Result<()> {
        let sample = Sample { roots: None, ..self.engine.rows()?.0.sample(rows, &self.frame) };
        self.each_residual_block(sample, (&batch.columns, &batch.beta), |block, residuals| {
            visit(block.rows, &residuals);
            Ok(())
        })
    }

    /// The degrees of freedom of each solution, the intercept not counted.
    ///
    /// With F the coefficients that are neither zero nor at a bound, it is tr(G_FF (G_FF + l2 · diag(ridge))⁻¹).
    /// The lasso and every unpenalised column count 1 for each coefficient.
    pub fn degrees_of_freedom(&self, job: Job, batch: &Batch) -> Result<Vec<f64>> {
        let mut known: Option<(Vec<usize>, Vec<f64>)> = None;
        let each = |model: usize| {
            let is_free = |&(j, beta): &(usize, f64)| self.term(j).lower < beta && beta < self.term(j).upper;
            let free: Vec<usize> = batch.support(model).filter(is_free).map(|(j, _)| j).collect();
            let l2 = self.strength(job.alpha, job.lambdas[batch.first + model]).l2;
            if l2 == 0.0 {
                return Ok(free.len().min(self.count - usize::from(self.engine.settings.intercept)) as f64);
            }
            let unpenalised = free.iter().filter(|&&j| self.term(j).ridge == 0.0).count();
            let values = match known.take() {
                Some((columns, values)) if columns == free => values,
                _ => Spectrum::of(&self.ridge_matrix(&free)?)?.values,
            };
            let shrunk: f64 = values.iter().map(|value| value / (value + l2)).sum();
            known = Some((free, values));
            Ok(unpenalised as f64 + shrunk)
        };
        (0..batch.len()).map(each).collect()
    }

    /// A matrix with the eigenvalues that ridge shrinks: those of the penalised `columns`, each divided by the
    /// root of its share of l2, once the unpenalised ones are regressed out.
    fn ridge_matrix(&self, columns: &[usize]) -> Result<DMatrix<f64>> {
        let (unpenalised, penalised): (Vec<usize>, Vec<usize>) =
            columns.iter().partition(|&&j| self.term(j).ridge == 0.0);
        if self.gram.is_none() && penalised.len() > self.count {
            return Ok(super::ridge::Kernel::new(self, &penalised, &unpenalised)?.matrix);
        }
        self.engine.reserve("the degrees of freedom", 32 * (columns.len() as u64).pow(2))?;
        let block = |rows: &[usize], columns: &[usize]| -> Result<DMatrix<f64>> {
            if let Some(gram) = &self.gram {
                return Ok(DMatrix::from_fn(rows.len(), columns.len(), |i, j| gram[(rows[i], columns[j])]));
            }
            let (mut block, left) = (DMatrix::zeros(rows.len(), columns.len()), self.dense_columns(rows)?);
            for range in ranges(columns.len(), 256) {
                let right = self.dense_columns(&columns[range.clone()])?;
                let product = linalg::product(linalg::view(&left).transpose(), linalg::view(&right));
                block.columns_range_mut(range).copy_from(&product);
            }
            Ok(block)
        };
        let across = block(&unpenalised, &penalised)?;
        let explained = Spectrum::of(&block(&unpenalised, &unpenalised)?)?.solve(&[], &across);
        let mut matrix = block(&penalised, &penalised)? - across.tr_mul(&explained);
        let roots: Vec<f64> = penalised.iter().map(|&j| self.term(j).ridge.sqrt()).collect();
        for (mut column, root_j) in matrix.column_iter_mut().zip(&roots) {
            column.iter_mut().zip(&roots).for_each(|(cell, root_i)| *cell /= root_i * root_j);
        }
        Ok(matrix)
    }
}
