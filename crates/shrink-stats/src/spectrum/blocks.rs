//! Products with U and V, made from a few rows or columns of Z at a time.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::driver::{Solutions, Training};
use shrink_core::linalg::{product, view};
use shrink_core::{Problem, Result};
use shrink_cv::candidates::weight_of;

use super::{Basis, Components};

/// The rows of a tall matrix that one task takes.
pub(crate) const HEIGHT: usize = 1024;

/// The columns of a wide matrix that one task takes.
const PANEL: usize = 192;

impl Components {
    /// Stacks what `map` makes of each panel of rows of V · factors, or of V itself. It must keep their number.
    pub fn map_loadings(
        &self,
        training: &Training,
        factors: Option<&DMatrix<f64>>,
        map: impl Fn(DMatrix<f64>) -> DMatrix<f64> + Sync,
    ) -> Result<DMatrix<f64>> {
        let times = |basis: DMatrix<f64>| match factors {
            Some(factors) => product(view(&basis), view(factors)),
            None => basis,
        };
        // V = Zᵀ · U · diag(1/√e)
        let dual = match &self.basis {
            Basis::Right(right) => return Ok(map(times(right.clone()))),
            Basis::Left(left) => times(self.over_lengths(left)),
        };
        let each = |panel| Ok(map(product(view(&training.dense_columns(panel)?).transpose(), view(&dual))));
        let panels: Vec<_> = self.varying.par_chunks(PANEL).map(each).collect::<Result<_>>()?;
        let columns = panels[0].ncols();
        Ok(DMatrix::from_fn(self.varying.len(), columns, |j, i| panels[j / PANEL][(j % PANEL, i)]))
    }

    /// Vᵀ · vector, for a vector with a row for each predictor that varies.
    pub fn rotate(&self, training: &Training, vector: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let left = match &self.basis {
            Basis::Right(right) => return Ok(product(view(right).transpose(), view(vector))),
            Basis::Left(left) => self.over_lengths(left),
        };
        let each = |(at, panel): (usize, &[usize])| {
            Ok(product(view(&training.dense_columns(panel)?), view(vector).subrows(at * PANEL, panel.len())))
        };
        let parts: Vec<_> = self.varying.par_chunks(PANEL).enumerate().map(each).collect::<Result<_>>()?;
        let combined = parts.into_iter().fold(DMatrix::zeros(self.rows, 1), |sum, part| sum + part);
        Ok(product(view(&left).transpose(), view(&combined)))
    }

    /// Lists what `map` makes of each block of rows of [U y], and of those rows' shares of the weight.
    pub fn map_scores<T: Send>(
        &self,
        problem: &Problem,
        training: &Training,
        map: impl Fn(DMatrix<f64>, &[f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (rows, rank) = (training.rows(), self.rank());
        let total = weight_of(problem, rows);
        let shares = |rows: &[usize]| rows.iter().map(|&row| problem.weight(row) / total).collect::<Vec<_>>();
        match &self.basis {
            // U = Z · V · diag(1/√e)
            Basis::Right(right) => {
                let factors = self.with_response(self.over_lengths(right));
                let each = |rows| Ok(map(project(problem, training, &factors, rows, total)?, &shares(rows)));
                rows.par_chunks(HEIGHT).map(each).collect()
            }
            Basis::Left(left) => {
                let response = training.dense_columns(&[training.linear().len()])?;
                let each = |(block, rows): (usize, &[usize])| {
                    let cell = |i, j| if j < rank { left[(i, j)] } else { response[i] };
                    map(
                        DMatrix::from_fn(rows.len(), rank + 1, |i, j| cell(block * PANEL + i, j)),
                        &shares(rows),
                    )
                };
                Ok(rows.par_chunks(PANEL).enumerate().map(each).collect())
            }
        }
    }

    fn over_lengths(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        let mut vectors = vectors.clone();
        vectors.column_iter_mut().zip(&self.values).for_each(|(mut vector, e)| vector /= e.sqrt());
        vectors
    }
}

/// Some `rows` of [Z · factors, y], where the last of `factors` is zero and all rows weigh `total`.
pub(super) fn project(
    problem: &Problem,
    training: &Training,
    factors: &Solutions,
    rows: &[usize],
    total: f64,
) -> Result<DMatrix<f64>> {
    let (mut out, mut top) = (DMatrix::zeros(rows.len(), factors.count()), 0);
    // The residual of the zero vector is y, and Z · f = y − (the residual of f).
    training.residuals(factors, rows, |block, residuals| {
        let roots: Vec<f64> = block.iter().map(|&row| (problem.weight(row) / total).sqrt()).collect();
        let (residuals, response) = residuals.as_slice().split_at(residuals.len() - block.len());
        let zeros = vec![0.0; block.len()];
        let residuals = residuals.chunks(block.len()).chain([&zeros[..]]);
        for (out, residuals) in out.as_mut_slice().chunks_mut(rows.len()).zip(residuals) {
            for (((out, residual), y), root) in out[top..].iter_mut().zip(residuals).zip(response).zip(&roots)
            {
                *out = (y - residual) * root;
            }
        }
        top += block.len();
    })?;
    Ok(out)
}
