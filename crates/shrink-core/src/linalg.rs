//! Dense linear algebra, mostly through faer. That runs sequentially, within tasks that the shapes alone decide.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, MatMut, MatRef, Par};
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::simd::Aligned;
use crate::tile::{self, Strips};
use crate::{Error, Result};

/// A matrix of zeros that is cheap to add to. Faulting in its pages can otherwise cost a tenth of a job.
pub fn zeros(rows: usize, columns: usize) -> DMatrix<f64> {
    let mut cells = vec![0.0; rows * columns];
    if !use_huge_pages(&mut cells) {
        // A fresh page that is read before it is written faults twice.
        cells.iter_mut().step_by(512).for_each(|cell| *cell = std::hint::black_box(0.0));
    }
    DMatrix::from_vec(rows, columns, cells)
}

/// Asks Linux for huge pages, and says whether it agreed.
#[cfg(target_os = "linux")]
fn use_huge_pages(cells: &mut [f64]) -> bool {
    const HUGE: usize = 2 << 20;
    let skip = cells.as_ptr().align_offset(HUGE).min(cells.len());
    let bytes = size_of_val(&cells[skip..]) / HUGE * HUGE;
    // SAFETY: the range lies within `cells`, and this advice changes no contents.
    bytes > 0 && unsafe { libc::madvise(cells[skip..].as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) } == 0
}

#[cfg(not(target_os = "linux"))]
fn use_huge_pages(_cells: &mut [f64]) -> bool {
    false
}

/// `range` in pieces of `length`, the last of which may be shorter.
pub fn ranges(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    range.clone().step_by(length).map(move |first| first..range.end.min(first + length))
}

/// total += part, where an empty total stands for zeros.
pub fn accumulate(total: &mut Vec<f64>, part: &[f64]) {
    total.resize(total.len().max(part.len()), 0.0);
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}

/// Column j of a matrix.
pub fn column(matrix: &DMatrix<f64>, j: usize) -> &[f64] {
    &matrix.as_slice()[j * matrix.nrows()..][..matrix.nrows()]
}

/// A matrix as faer sees it.
pub fn view(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

/// A matrix as faer sees it, to be changed.
pub fn view_mut(matrix: &mut DMatrix<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

/// Values that lie row after row, as faer sees them.
pub fn row_major(values: &[f64], rows: usize, columns: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, rows, columns)
}

/// out += left · right.
pub fn add_product(out: &mut DMatrix<f64>, left: MatRef<f64>, right: MatRef<f64>) {
    matmul(view_mut(out), Accum::Add, left, right, 1.0, Par::Seq);
}

/// left · right.
pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> DMatrix<f64> {
    let mut out = DMatrix::zeros(left.nrows(), right.ncols());
    add_product(&mut out, left, right);
    out
}

/// matrix[:, columns] · right.
pub(crate) fn product_of_columns(
    matrix: &DMatrix<f64>,
    columns: &[usize],
    right: &DMatrix<f64>,
) -> DMatrix<f64> {
    const PANEL: usize = 128;
    let mut out = DMatrix::zeros(matrix.nrows(), right.ncols());
    let fill = |(first, mut out): (usize, MatMut<f64>)| {
        let (rows, mut copy) = (first..first + out.nrows(), Vec::new());
        for (columns, top) in columns.chunks(PANEL).zip((0..).step_by(PANEL)) {
            let panel = if columns[columns.len() - 1] - columns[0] + 1 == columns.len() {
                view(matrix).submatrix(first, columns[0], rows.len(), columns.len())
            } else {
                copy.clear();
                columns.iter().for_each(|&j| copy.extend_from_slice(&column(matrix, j)[rows.clone()]));
                MatRef::from_column_major_slice(&copy, rows.len(), columns.len())
            };
            matmul(out.as_mut(), Accum::Add, panel, view(right).subrows(top, columns.len()), 1.0, Par::Seq);
        }
    };
    let height = matrix.nrows().div_ceil(matrix.nrows().div_ceil(2 * PANEL));
    match height * columns.len() * right.ncols() < 1 << 19 {
        true => fill((0, view_mut(&mut out))),
        false => view_mut(&mut out)
            .par_row_chunks_mut(height)
            .enumerate()
            .for_each(|(at, out)| fill((at * height, out))),
    }
    out
}

/// Adds columns · columnsᵀ to the lower triangle of `out`, and to some entries above it.
///
/// The tile kernel does this half as fast again as faer's triangular product.
pub fn add_lower_outer(out: &mut DMatrix<f64>, columns: MatRef<f64>) {
    const PANEL: usize = 48;
    let ((size, height), width) = (columns.shape(), tile::width());
    let mut scratch = Aligned::default();
    let cells = scratch.room(size.next_multiple_of(width) * height);
    for (strip, first) in cells.chunks_mut((width * height).max(1)).zip((0..).step_by(width)) {
        let rows = columns.subrows(first, width.min(size - first));
        for (out, column) in strip.chunks_mut(width).zip(rows.col_iter()) {
            out.iter_mut().zip(column.iter()).for_each(|(out, cell)| *out = *cell);
        }
    }
    let panel = |first: usize| Strips { cells: &cells[first * height..], columns: PANEL.min(size - first) };
    for i in (0..size).step_by(PANEL) {
        for j in (0..=i).step_by(PANEL) {
            tile::add_product(
                [panel(i), panel(j)],
                height,
                i == j,
                &mut out.as_mut_slice()[j * size + i..],
                size,
            );
        }
    }
}

/// The L of matrix + shift · I = LLᵀ, in the lower triangle.
pub fn cholesky(mut matrix: DMatrix<f64>, shift: f64) -> Option<DMatrix<f64>> {
    let (size, (regular, options)) = (matrix.nrows(), Default::default());
    (0..size).for_each(|j| matrix[(j, j)] += shift);
    let room = &mut MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, options));
    llt::factor::cholesky_in_place(view_mut(&mut matrix), regular, Par::Seq, MemStack::new(room), options)
        .ok()?;
    Some(matrix)
}

/// values ← (LLᵀ)⁻¹ · values.
pub(crate) fn cholesky_solve(factor: &DMatrix<f64>, values: &mut [f64]) {
    let room = &mut MemBuffer::new(llt::solve::solve_in_place_scratch::<f64>(values.len(), 1, Par::Seq));
    llt::solve::solve_in_place(
        view(factor),
        ColMut::from_slice_mut(values).as_mat_mut(),
        Par::Seq,
        MemStack::new(room),
    );
}

/// The inverse of a positive semi-definite matrix, with just enough added to its diagonal for that to exist.
pub(crate) fn damped_inverse(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let factor = [1e-14, 1e-11, 1e-8].into_iter().find_map(|damping| cholesky(matrix.clone(), damping))?;
    let room = &mut MemBuffer::new(llt::inverse::inverse_scratch::<f64>(matrix.nrows(), Par::Seq));
    llt::inverse::inverse(view_mut(&mut matrix), view(&factor), Par::Seq, MemStack::new(room));
    matrix.fill_upper_triangle_with_lower_triangle();
    Some(matrix)
}

/// The eigenvalues and eigenvectors of a positive semi-definite matrix, without those that rounding cannot tell
/// from zero.
#[derive(Clone, Debug)]
pub struct Spectrum {
    /// The eigenvalues that count, ascending.
    pub values: Vec<f64>,
    /// Their eigenvectors.
    pub vectors: DMatrix<f64>,
    /// The eigenvectors whose eigenvalues count as zero.
    pub null: DMatrix<f64>,
}

impl Spectrum {
    /// Decomposes a matrix, of which only the lower triangle is read.
    pub fn of(matrix: &DMatrix<f64>) -> Result<Self> {
        let size = matrix.nrows();
        let (mut values, mut vectors) = (vec![0.0; size], DMatrix::zeros(size, size));
        // faer takes at least one row for granted.
        if size == 0 {
            return Ok(Self { values, null: vectors.clone(), vectors });
        }
        let room =
            self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
        self_adjoint_evd(
            view(matrix),
            ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
            Some(view_mut(&mut vectors)),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(room)),
            Default::default(),
        )
        .map_err(|_| Error::Overflow { what: "a product of columns" })?;
        let floor =
            values.last().map_or(0.0, |largest| largest * f64::EPSILON * (16.0 + 4.0 * (size as f64).sqrt()));
        let zeros = values.partition_point(|&value| value <= floor);
        let null = vectors.columns(0, zeros).into_owned();
        Ok(Self { values: values.split_off(zeros), vectors: vectors.remove_columns(0, zeros), null })
    }

    /// The condition number of A + shift · I within the span of A.
    pub fn condition(&self, shift: f64) -> f64 {
        self.values
            .last()
            .zip(self.values.first())
            .map_or(1.0, |(most, least)| (most + shift) / (least + shift))
    }

    /// Column i is (A + shifts[i] · I)⁺ · right[:, i], and missing shifts are 0.
    ///
    /// A shift too small to outweigh the rounding of A leaves the null space out, as 0 does.
    pub fn solve(&self, shifts: &[f64], right: &DMatrix<f64>) -> DMatrix<f64> {
        let least = 1e-8 * self.values.last().unwrap_or(&0.0);
        let mut rotated = product(view(&self.vectors).transpose(), view(right));
        let mut rest = product(view(&self.null).transpose(), view(right));
        for i in 0..right.ncols() {
            let shift = shifts.get(i).copied().unwrap_or(0.0);
            rotated
                .column_mut(i)
                .iter_mut()
                .zip(&self.values)
                .for_each(|(cell, value)| *cell /= value + shift);
            rest.column_mut(i).scale_mut(if shift > least { shift.recip() } else { 0.0 });
        }
        let mut solved = product(view(&self.vectors), view(&rotated));
        add_product(&mut solved, view(&self.null), view(&rest));
        solved
    }
}
