//! Products with the rows themselves, in a training set's standardized units.

use nalgebra::DMatrix;

use super::{Engine, Solutions, Training};
use crate::backend::Sample;
use crate::pass::Projection;
use crate::{Result, linalg};

impl Training<'_> {
    /// The engine that made this set.
    pub fn engine(&self) -> &Engine<'_> {
        self.engine
    }

    /// This set's own rows.
    pub(super) fn sample(&self) -> Result<Sample<'_>> {
        Ok(self.problem()?.sample(self.rows.get(), &self.frame))
    }

    /// The predictors that are not constant.
    pub fn varying(&self) -> Vec<usize> {
        (0..self.linear.len()).filter(|&j| self.norm[j] > 0.0).collect()
    }

    /// Zβ, with any intercept, for each solution where `response` is 0, and y − Zβ where it is −1.
    ///
    /// ```text
    /// Zβ = Σ β_j u_j / norm_j − (Σ β_j centre_j / norm_j) · 1
    /// ```
    pub(super) fn projection(
        &self,
        Solutions { columns, beta, intercepts, .. }: &Solutions,
        response: f64,
    ) -> Projection {
        let (y, k, sign) = (self.linear.len(), columns.len(), if response < 0.0 { -1.0 } else { 1.0 });
        let columns: Vec<usize> = columns.iter().copied().chain([y, y + 1]).collect();
        let mut factors = DMatrix::zeros(k + 2, beta.ncols());
        for (mut factors, beta) in factors.column_iter_mut().zip(beta.column_iter()) {
            for (at, &j) in columns[..=k].iter().enumerate() {
                factors[at] = sign * if at < k { beta[at] } else { response } / self.norm[j];
                factors[k + 1] -= factors[at] * self.centre[j];
            }
        }
        factors
            .row_mut(k + 1)
            .iter_mut()
            .zip(intercepts)
            .for_each(|(factor, intercept)| *factor += sign * intercept);
        Projection { columns, factors }
    }

    /// (√w · Z)ᵀ · residuals over the rows of `block`, for every predictor.
    pub(super) fn correlate(&self, block: Sample, residuals: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        Ok(self.standardized(&self.engine.rows()?.1.correlate(block, 0..block.columns(), residuals)?))
    }

    /// ZᵀR, from RᵀU.
    pub(super) fn standardized(&self, products: &DMatrix<f64>) -> DMatrix<f64> {
        let p = self.linear.len();
        DMatrix::from_fn(p, products.nrows(), |j, model| match self.norm[j] {
            0.0 => 0.0,
            norm => (products[(model, j)] - self.centre[j] * products[(model, p + 1)]) / norm,
        })
    }

    /// Some `columns` of Z or, last, the response, as vectors of length 1 side by side. Constants give zeros.
    pub fn dense_columns(&self, columns: &[usize]) -> Result<DMatrix<f64>> {
        let (x, sample) = (self.problem()?.x(), self.sample()?);
        let (n, mut out) = (sample.rows.len(), linalg::zeros(sample.rows.len(), columns.len()));
        let mut roots = vec![0.0; n];
        sample.gather(x, &[x.columns() + 1], 1, &mut roots);
        if x.dense().is_none_or(|dense| dense.row_step == 1) {
            sample.gather(x, columns, 1, out.as_mut_slice());
        } else {
            // A row-major matrix is read a cache line of each row at a time.
            let mut cells = vec![0.0; 8 * n];
            for (columns, out) in columns.chunks(8).zip(out.as_mut_slice().chunks_mut(8 * n)) {
                sample.gather(x, columns, 8, &mut cells);
                for (c, out) in out.chunks_mut(n).enumerate() {
                    out.iter_mut().zip(cells.as_chunks::<8>().0).for_each(|(out, row)| *out = row[c]);
                }
            }
        }
        for (out, &j) in out.as_mut_slice().chunks_mut(n).zip(columns) {
            let scale = if self.norm[j] > 0.0 { (self.norm[j] * self.weight.sqrt()).recip() } else { 0.0 };
            out.iter_mut()
                .zip(&roots)
                .for_each(|(cell, root)| *cell = (*cell - self.centre[j] * root) * scale);
        }
        Ok(out)
    }
}
