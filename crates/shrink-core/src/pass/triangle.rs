//! The QR factorization of a matrix that comes in blocks of rows, and the singular values of its triangle.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch, recommended_block_size};
use faer::linalg::svd::{self, ComputeSvdVectors::Thin};
use faer::{ColMut, Mat, MatRef, Par};
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::linalg::view_mut;
use crate::{Error, Result};

/// The most values that the triangles of all parts together should hold.
const PARTIAL: usize = 1 << 21;

/// The square T of A = QT, where A stacks `count` blocks with `size` columns.
pub fn of_blocks(
    size: usize,
    count: usize,
    block: impl Fn(usize) -> Result<DMatrix<f64>> + Sync,
) -> Result<DMatrix<f64>> {
    let parts = (PARTIAL / (size * size)).clamp(2, 16).min(count);
    let factor_part = |part: usize| {
        let mut blocks = part * count / parts..(part + 1) * count / parts;
        blocks.try_fold(DMatrix::zeros(0, size), |triangle, at| Ok(absorb(&triangle, &block(at)?)))
    };
    let triangles: Vec<_> = (0..parts).into_par_iter().map(factor_part).collect::<Result<_>>()?;
    Ok(triangles
        .into_iter()
        .reduce(|upper, lower| absorb(&upper, &lower))
        .unwrap_or_else(|| DMatrix::zeros(size, size)))
}

/// The square triangle of `upper` stacked on `lower`.
pub(super) fn absorb(upper: &DMatrix<f64>, lower: &DMatrix<f64>) -> DMatrix<f64> {
    let (size, top) = (upper.ncols(), upper.nrows());
    let height = size.max(top + lower.nrows());
    let mut stacked = DMatrix::zeros(height, size);
    stacked.rows_mut(0, top).copy_from(upper);
    stacked.rows_mut(top, lower.nrows()).copy_from(lower);
    let step = recommended_block_size::<f64>(height, size);
    let room = qr_in_place_scratch::<f64>(height, size, step, Par::Seq, Default::default());
    qr_in_place(
        view_mut(&mut stacked),
        Mat::zeros(step, size).as_mut(),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(room)),
        Default::default(),
    );
    stacked.rows(0, size).upper_triangle()
}

/// U, the descending singular values and V of a matrix that is not wide.
pub fn svd(matrix: MatRef<f64>) -> Result<(DMatrix<f64>, Vec<f64>, DMatrix<f64>)> {
    let (rows, size) = matrix.shape();
    let (mut left, mut values, mut right) =
        (DMatrix::zeros(rows, size), vec![0.0; size], DMatrix::zeros(size, size));
    let room = svd::svd_scratch::<f64>(rows, size, Thin, Thin, Par::Seq, Default::default());
    svd::svd(
        matrix,
        ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
        Some(view_mut(&mut left)),
        Some(view_mut(&mut right)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(room)),
        Default::default(),
    )
    .map_err(|_| Error::Overflow { what: "a product of columns" })?;
    Ok((left, values, right))
}
