//! Products with a sparse matrix, in time proportional to its entries.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{ColumnReader, Design, Sample};
use shrink_core::linalg::zeros;
use shrink_core::simd::add_scaled;
use shrink_core::{Matrix, Result, vectorized};

/// The rows that are turned from columns into rows at a time.
const BLOCK: usize = 1 << 14;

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
    let mut rows: Vec<Vec<(usize, f64)>> = vec![Vec::new(); BLOCK.min(sample.rows.len())];
    for top in (0..sample.rows.len()).step_by(BLOCK) {
        let reader = ColumnReader::new(x, sample.slice(top..sample.rows.len().min(top + BLOCK)));
        rows.iter_mut().for_each(Vec::clear);
        // Filled from the last column, each row starts with its entries on and below the diagonal.
        for column in (0..size).rev() {
            reader.visit(column, |k, value| rows[k].push((column, value)));
        }
        gram.as_mut_slice().par_chunks_mut(size).enumerate().with_min_len(16).for_each(|(j, out)| {
            reader.visit(j, |k, factor| {
                rows[k].iter().take_while(|(i, _)| *i >= j).for_each(|&(i, value)| out[i] += factor * value);
            });
        });
    }
    gram.fill_upper_triangle_with_lower_triangle();
    gram
}
