//! Certified solutions, and what can be made of them: models and degrees of freedom.

use nalgebra::DMatrix;

use super::working_set::WorkingSet;
use super::{Job, Solutions, Training, cached};
use crate::backend::{Curvature, Term};
use crate::linalg::{self, Spectrum, ranges};
use crate::solve::newton::has_dependent_columns;
use crate::{Linear, Model, Result};

/// The solutions at some neighbouring λ of one job, in the solver's units.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The index of the first λ in the job.
    pub first: usize,
    /// The index of γ in the job.
    pub gamma: usize,
    /// A solution for each λ.
    pub solutions: Solutions,
    pub(super) kkt: Vec<f64>,
    /// The share of the null deviance that is left on the training rows.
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

    /// The solutions in the data's units, with their certificates.
    pub fn models(&self, job: Job) -> Result<Vec<Model>> {
        let (training, remaining) = (job.training, job.lambdas.len() - self.first);
        training.engine.reserve(
            "the coefficients of the path",
            8 * (self.solutions.cells() / self.len()) as u64 * remaining as u64,
        )?;
        let anchored = cached(&training.anchored, || !training.are_dependent(|term| term.lasso == 0.0));
        let model = |(i, linear): (usize, Linear)| Model {
            linear,
            family: training.engine.settings.family,
            alpha: job.alpha,
            gamma: job.gammas[self.gamma],
            lambda: job.lambdas[self.first + i],
            deviance_ratio: if training.response_varies() { 1.0 - self.unexplained[i].max(0.0) } else { 0.0 },
            kkt: self.kkt[i],
            converged: self.kkt[i] <= training.engine.settings.tolerance,
            unique: if job.lambdas[self.first + i] > 0.0 { anchored } else { !training.is_deficient() },
        };
        Ok(training.in_units(&self.solutions)?.into_iter().enumerate().map(model).collect())
    }
}

/// Degrees of freedom, from the factors s by which a fit shrinks each direction of its support.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Freedom {
    /// Σ s, the intercept not counted.
    pub fit: f64,
    /// n − Σ (2s − s²), less 1 for an intercept.
    pub residual: f64,
}

impl Training<'_> {
    /// Whether the predictors that vary depend on each other.
    pub(super) fn is_deficient(&self) -> bool {
        self.independent.get().is_none() && cached(&self.deficient, || self.are_dependent(|_| true))
    }

    fn are_dependent(&self, chosen: impl Fn(Term) -> bool) -> bool {
        let is_chosen = |&j: &usize| !self.term(j).is_absent() && chosen(self.term(j));
        let columns: Vec<usize> = (0..self.linear.len()).filter(is_chosen).collect();
        let in_copy = || {
            let mut set = WorkingSet::empty(self).ok()?;
            set.extend(self, &columns, 1).ok()?;
            Some(has_dependent_columns(set.curvature(), &(0..columns.len()).collect::<Vec<_>>()))
        };
        columns.len() + usize::from(self.engine.settings.intercept) > self.count
            || match &self.gram {
                Some(gram) => has_dependent_columns(Curvature::Gram(gram), &columns),
                None => (2..=2000).contains(&columns.len()) && in_copy() == Some(true),
            }
    }

    /// The degrees of freedom of each solution, the intercept not counted.
    ///
    /// With F the coefficients that are neither zero nor at a bound, that of the fit is tr(G_FF (G_FF + l2 · diag(ridge))⁻¹).
    /// The lasso and every unpenalised column count 1 for each coefficient.
    pub fn degrees_of_freedom(&self, job: Job, batch: &Batch) -> Result<Vec<Freedom>> {
        let rows = self.count - usize::from(self.engine.settings.intercept);
        let freedom = |values: &[f64], l2: f64, whole: usize| {
            let factors = || values.iter().map(|value| value / (value + l2));
            let taken: f64 = factors().map(|s| s * (2.0 - s)).sum();
            Freedom {
                fit: whole as f64 + factors().sum::<f64>(),
                residual: rows as f64 - whole as f64 - taken,
            }
        };
        let mut known: Option<(Vec<usize>, Vec<f64>)> = None;
        let each = |model: usize| {
            let is_free = |&(j, beta): &(usize, f64)| self.term(j).lower < beta && beta < self.term(j).upper;
            let free: Vec<usize> = batch.solutions.support(model).filter(is_free).map(|(j, _)| j).collect();
            let l2 = self.strength(job.alpha, job.lambdas[batch.first + model]).l2;
            if l2 == 0.0 {
                return Ok(freedom(&[], 0.0, free.len().min(rows)));
            }
            let unpenalised = free.iter().filter(|&&j| self.term(j).ridge == 0.0).count();
            let values = match known.take() {
                Some((columns, values)) if columns == free => values,
                _ => Spectrum::of(&self.ridge_matrix(&free)?)?.values,
            };
            let freedom = freedom(&values, l2, unpenalised);
            known = Some((free, values));
            Ok(freedom)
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
            for range in ranges(0..columns.len(), 256) {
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
