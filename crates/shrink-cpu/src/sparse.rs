//! Products with a sparse matrix, in time proportional to its entries.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{ColumnReader, Design, Sample};
use shrink_core::linalg::{ranges, zeros};
use shrink_core::simd::{add_scaled, prefetch};
use shrink_core::{Matrix, Result, vectorized};

/// The columns of one task.
const PANEL: usize = 256;

pub struct SparseDesign<'a>(pub &'a Matrix<'a>);

impl Design for SparseDesign<'_> {
    fn gram(&self, samples: &[Sample]) -> Result<Vec<DMatrix<f64>>> {
        Ok(samples.par_iter().map(|&sample| gram(self.0, sample)).collect())
    }

    fn combine(
        &self,
        sample: Sample,
        columns: &[usize],
        coefficients: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let reader = ColumnReader::new(self.0, sample);
        let mut product = zeros(sample.rows.len(), coefficients.ncols());
        product.as_mut_slice().par_chunks_mut(sample.rows.len().max(1)).enumerate().for_each(
            |(model, out)| {
                for (&column, &factor) in columns.iter().zip(coefficients.column(model).iter()) {
                    if factor != 0.0 {
                        reader.visit(column, |k, value| out[k] += factor * value);
                    }
                }
            },
        );
        Ok(product)
    }

    fn correlate(
        &self,
        sample: Sample,
        columns: Range<usize>,
        residuals: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let (reader, by_row) = (&ColumnReader::new(self.0, sample), &residuals.transpose());
        let mut product = zeros(by_row.nrows(), columns.len());
        let panels = product.as_mut_slice().par_chunks_mut(PANEL * by_row.nrows().max(1));
        panels.enumerate().for_each(|(panel, out)| {
            let first = columns.start + panel * PANEL;
            vectorized!(|simd,
                         reader: &'a ColumnReader<'a>,
                         by_row: &'a DMatrix<f64>,
                         first: usize,
                         out: &'a mut [f64]|
             -> () {
                let (models, by_row) = (by_row.nrows(), by_row.as_slice());
                for (column, out) in (first..).zip(out.chunks_mut(models)) {
                    reader.visit(
                        column,
                        #[inline(always)]
                        |k, value| add_scaled(simd, out, [value], [&by_row[k * models..]]),
                    );
                }
            })
        });
        Ok(product)
    }
}

/// Column j of UᵀU is Σ_k U[k, j] · (row k of U), which touches only the pairs of entries that meet in a row.
fn gram(x: &Matrix, sample: Sample) -> DMatrix<f64> {
    let size = sample.columns();
    let mut gram = zeros(size, size);
    // A block's entries should stay in the cache, and yet be enough to repay a pass over the result.
    let entries = (size * size / 8).max(1 << 16);
    let height = (entries as f64 * x.rows() as f64 / (x.stored() + 2 * x.rows()) as f64) as usize;
    let blocks: Vec<_> =
        ranges(0..sample.rows.len(), height.max(256)).map(|rows| sample.slice(rows)).collect();
    for blocks in blocks.chunks(rayon::current_num_threads()) {
        let turned: Vec<ByRow> = blocks.par_iter().map(|&block| ByRow::new(x, block)).collect();
        let columns = gram.as_mut_slice().par_chunks_mut(size).enumerate().with_min_len(16);
        columns.for_each_init(Vec::new, |found, (j, out)| {
            turned.iter().for_each(|block| block.add_products(j, out, found))
        });
    }
    crate::gram::mirror(&mut gram);
    gram
}

/// The entries of a block of U, row after row and by ascending column.
struct ByRow<'a> {
    reader: ColumnReader<'a>,
    ends: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl<'a> ByRow<'a> {
    fn new(x: &'a Matrix<'a>, block: Sample<'a>) -> Self {
        let (reader, mut ends) = (ColumnReader::new(x, block), vec![0; block.rows.len() + 1]);
        (0..block.columns()).for_each(|column| reader.visit(column, |k, _| ends[k + 1] += 1));
        (1..ends.len()).for_each(|k| ends[k] += ends[k - 1]);
        let mut entries = vec![(0, 0.0); ends[block.rows.len()]];
        for column in 0..block.columns() {
            reader.visit(column, |k, value| {
                entries[ends[k]] = (column as u32, value);
                ends[k] += 1;
            });
        }
        Self { reader, ends, entries }
    }

    /// Adds this block's share of column j of UᵀU, from the diagonal down, with room for the rows `found`.
    fn add_products(&self, j: usize, out: &mut [f64], found: &mut Vec<(usize, f64)>) {
        found.clear();
        self.reader.visit(j, |k, factor| found.push((self.ends[k], factor)));
        for (at, &(end, factor)) in found.iter().enumerate() {
            // The rows lie far apart.
            if let Some(&(ahead, _)) = found.get(at + 8) {
                [1, 5, 9].iter().for_each(|&back| prefetch(&self.entries[ahead.saturating_sub(back)]));
            }
            for &(i, value) in self.entries[..end].iter().rev() {
                out[i as usize] += factor * value;
                if i as usize == j {
                    break;
                }
            }
        }
    }
}
