//! Products with U and V, made from a few rows or columns of Z at a time.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::Result;
use shrink_core::driver::Training;
use shrink_core::linalg::{add_product, product, view};
use shrink_core::pass::LeaveOneOut;
use shrink_cv::candidates::weight_of;

use super::{Basis, Components};

/// The lines of a matrix that are factored at a time.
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

    /// Vᵀ · vectors, which have a row for each predictor that varies.
    pub fn rotate(&self, training: &Training, vectors: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let left = match &self.basis {
            Basis::Right(right) => return Ok(product(view(right).transpose(), view(vectors))),
            Basis::Left(left) => self.over_lengths(left),
        };
        let panels: Vec<_> = self.varying.chunks(PANEL).enumerate().collect();
        let combined = sum_of(&panels, (self.rows, vectors.ncols()), |sum, &(at, panel)| {
            add_product(
                sum,
                view(&training.dense_columns(panel)?),
                view(vectors).subrows(at * PANEL, panel.len()),
            );
            Ok(())
        })?;
        Ok(product(view(&left).transpose(), view(&combined)))
    }

    /// The `sums` over all rows.
    pub fn leave_one_out(&self, training: &Training, sums: LeaveOneOut) -> Result<Vec<f64>> {
        let left = match &self.basis {
            // U = Z · V · diag(1/√e)
            Basis::Right(right) => {
                return training.leave_one_out(&self.solutions(&self.over_lengths(right)), sums);
            }
            Basis::Left(left) => left,
        };
        let (problem, rows, rank) = (training.problem()?, training.rows().get(), self.rank());
        let (total, response) =
            (weight_of(problem, rows), training.dense_columns(&[training.linear().len()])?);
        let each = |(block, rows): (usize, &[usize])| {
            let cell = |i, j| if j < rank { left[(i, j)] } else { response[i] };
            let shares: Vec<f64> = rows.iter().map(|&row| problem.weight(row) / total).collect();
            sums.of_block(DMatrix::from_fn(rows.len(), rank + 1, |i, j| cell(block * PANEL + i, j)), &shares)
        };
        let blocks: Vec<_> = rows.par_chunks(PANEL).enumerate().map(each).collect();
        Ok((0..sums.ks.len()).map(|i| blocks.iter().map(|sums| sums[i]).sum()).collect())
    }

    pub(super) fn over_lengths(&self, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        let mut vectors = vectors.clone();
        vectors.column_iter_mut().zip(&self.values).for_each(|(mut vector, e)| vector /= e.sqrt());
        vectors
    }
}

/// What `add` adds to a matrix of zeros for each of the `items`, in an order that no number of threads changes.
pub(crate) fn sum_of<T: Sync>(
    items: &[T],
    (rows, columns): (usize, usize),
    add: impl Fn(&mut DMatrix<f64>, &T) -> Result<()> + Sync,
) -> Result<DMatrix<f64>> {
    let part = |items: &[T]| {
        let mut sum = DMatrix::zeros(rows, columns);
        items.iter().try_for_each(|item| add(&mut sum, item)).map(|()| sum)
    };
    let parts: Vec<_> = items.par_chunks(items.len().div_ceil(16).max(1)).map(part).collect::<Result<_>>()?;
    Ok(parts.into_iter().fold(DMatrix::zeros(rows, columns), |sum, part| sum + part))
}
