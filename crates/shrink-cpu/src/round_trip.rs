//! U·B and then Rᵀ·U for a dense matrix, reading each block of it once.

use std::sync::Mutex;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{Respond, Sample};
use shrink_core::driver::lock;
use shrink_core::linalg::{self, accumulate, add_product, column, ranges, view};
use shrink_core::simd::{Aligned, dot_block};
use shrink_core::{Matrix, Result, vectorized};

/// With more columns, a block of rows no longer stays in the cache between the two products.
pub const WIDEST: usize = 4096;

/// The cells of a block, and the most parts whose sums are kept apart.
const CELLS: usize = 48 << 10;
const PARTS: usize = 64;

/// `spares` keeps the blocks' memory from one call to the next.
pub fn fused(
    (x, spares): (&Matrix, &Mutex<Vec<Aligned>>),
    sample: Sample,
    (columns, coefficients): (&[usize], &DMatrix<f64>),
    wanted: Option<&[usize]>,
    respond: &Respond,
) -> Result<(DMatrix<f64>, Vec<f64>)> {
    let (n, count) = (sample.rows.len(), coefficients.ncols());
    let by_column = x.dense().is_some_and(|dense| dense.row_step == 1);
    // Where a block lies column after column, those in use go first, and the first product skips the rest.
    let mut rest = wanted.map_or_else(|| (0..sample.columns()).collect(), <[usize]>::to_vec);
    rest.retain(|j| columns.binary_search(j).is_err());
    let all: Vec<usize> = if by_column { [columns, &rest].concat() } else { (0..sample.columns()).collect() };
    let (size, mut factors) = (all.len(), coefficients.clone());
    if !by_column {
        factors = DMatrix::zeros(size, count);
        columns.iter().enumerate().for_each(|(at, &j)| factors.set_row(j, &coefficients.row(at)));
    }
    let height = (CELLS / size).clamp(64, 1024) / 8 * 8;
    let blocks = n.div_ceil(height).div_ceil(PARTS.min(1 + (1 << 21) / (size * count))).max(4);
    let part = |rows: std::ops::Range<usize>| {
        let mut scratch = lock(spares).pop().unwrap_or_default();
        let (mut products, mut sums) = (DMatrix::zeros(size, count), Vec::new());
        for block in ranges(rows, height).map(|rows| sample.slice(rows)) {
            let (height, width) = (block.rows.len(), size.next_multiple_of(4));
            let cells = scratch.room(width * height);
            let view_of_cells = if by_column {
                block.gather(x, columns, 1, cells);
                block.gather(x, &rest, 1, &mut cells[columns.len() * height..]);
                linalg::row_major(&cells[..size * height], size, height).transpose()
            } else {
                block.gather(x, &all, width, cells);
                linalg::row_major(cells, height, width).subcols(0, size)
            };
            let mut residuals = linalg::product(view_of_cells.subcols(0, factors.nrows()), view(&factors));
            accumulate(&mut sums, &respond(block.rows, residuals.as_mut_slice())?);
            match by_column {
                true => add_dots(&mut products, cells, &residuals),
                false => add_product(&mut products, view_of_cells.transpose(), view(&residuals)),
            }
        }
        lock(spares).push(scratch);
        Ok((products, sums))
    };
    let parts: Vec<_> = ranges(0..n, blocks * height).collect();
    let (mut products, mut sums) = (DMatrix::zeros(count, sample.columns()), Vec::new());
    for (own, own_sums) in parts.into_par_iter().map(part).collect::<Result<Vec<_>>>()? {
        for (at, &j) in all.iter().enumerate() {
            products.column_mut(j).iter_mut().zip(&own.row(at)).for_each(|(sum, own)| *sum += own);
        }
        accumulate(&mut sums, &own_sums);
    }
    Ok((products, sums))
}

/// out += cellsᵀ · residuals for cells that lie column after column, which faer would first copy.
fn add_dots(out: &mut DMatrix<f64>, cells: &[f64], residuals: &DMatrix<f64>) {
    let size = out.nrows();
    let dots =
        vectorized!(|simd, size: usize, cells: &'a [f64], residuals: &'a DMatrix<f64>| -> Vec<Vec<f64>> {
            let (height, count) = residuals.shape();
            dot_block(simd, (size, |j| &cells[j * height..][..height]), (count, |c| column(residuals, c)))
        });
    out.iter_mut().zip(dots.iter().flatten()).for_each(|(out, dot)| *out += dot);
}
