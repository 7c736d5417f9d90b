//! Products with the rows themselves, in a training set's standardized units.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Solutions, Training};
use crate::backend::Sample;
use crate::{Result, linalg};

/// The most residuals to hold at a time.
const CELLS: usize = 1 << 20;

impl Training<'_> {
    /// This set's own rows.
    pub(super) fn sample(&self) -> Result<Sample<'_>> {
        Ok(self.problem()?.sample(self.rows.get(), &self.frame))
    }

    /// Passes √w · (y − Zβ) to `visit` for one block of a sample after another.
    pub(super) fn each_residual_block(
        &self,
        sample: Sample,
        Solutions { columns, beta }: &Solutions,
        visit: impl FnMut(Sample, DMatrix<f64>) -> Result<()>,
    ) -> Result<()> {
        // y − Zβ = u_y / norm_y − Σ β_j u_j / norm_j + (Σ β_j centre_j / norm_j − centre_y / norm_y) · 1
        let (y, k) = (self.linear.len(), columns.len());
        let mut factors = DMatrix::zeros(k + 2, beta.ncols());
        for (mut factors, beta) in factors.column_iter_mut().zip(beta.column_iter()) {
            for (at, &j) in columns.iter().chain([&y]).enumerate() {
                factors[at] = if at < k { -beta[at] } else { 1.0 } / self.norm[j];
                factors[k + 1] -= factors[at] * self.centre[j];
            }
        }
        self.each_block(sample, columns, &factors, visit)
    }

    /// Passes U[:, columns, response, ones] · factors to `visit` for one block of a sample after another.
    pub(super) fn each_block(
        &self,
        sample: Sample,
        columns: &[usize],
        factors: &DMatrix<f64>,
        mut visit: impl FnMut(Sample, DMatrix<f64>) -> Result<()>,
    ) -> Result<()> {
        let columns: Vec<usize> =
            columns.iter().copied().chain([self.linear.len(), self.linear.len() + 1]).collect();
        let design = self.engine.rows()?.1;
        ranges(sample.rows.len(), (CELLS / factors.ncols().max(1)).max(1024)).try_for_each(|range| {
            let block = sample.slice(range);
            visit(block, design.combine(block, &columns, factors)?)
        })
    }

    /// Zᵀ(y − Zβ) for every predictor, straight from the rows: a column for each model.
    pub fn gradient_from_rows(&self, solutions: &Solutions) -> Result<DMatrix<f64>> {
        let mut gradient = DMatrix::zeros(self.linear.len(), solutions.count());
        self.each_residual_block(self.sample()?, solutions, |block, residuals| {
            gradient += self.correlate(block, &residuals)?;
            Ok(())
        })?;
        Ok(gradient / self.weight)
    }

    /// (√w · Z)ᵀ · residuals over the rows of `block`, for every predictor.
    pub(super) fn correlate(&self, block: Sample, residuals: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let p = self.linear.len();
        let products = self.engine.rows()?.1.correlate(block, 0..p + 2, residuals)?;
        Ok(DMatrix::from_fn(p, residuals.ncols(), |j, model| match self.norm[j] {
            0.0 => 0.0,
            norm => (products[(model, j)] - self.centre[j] * products[(model, p + 1)]) / norm,
        }))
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

/// Splits 0..length into ranges of at most `step`.
pub(super) fn ranges(length: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(step).map(move |start| start..length.min(start + step))
}
