//! Products with a dense matrix.

use std::ops::Range;
use std::sync::Mutex;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{Design, Respond, Sample, Sketch, round_trip_in_turn};
use shrink_core::linalg::zeros;
use shrink_core::{Matrix, Result, linalg};

use crate::{gram, round_trip};
use shrink_core::simd::Aligned;
use shrink_core::tile::{self, Strips};

/// The rows and columns gathered at a time.
const HEIGHT: usize = 256;
const PANEL: usize = 96;

/// X, and spare room for its blocks.
pub struct DenseDesign<'a>(pub &'a Matrix<'a>, pub Mutex<Vec<Aligned>>);

impl Design for DenseDesign<'_> {
    fn gram(&self, samples: &[Sample]) -> Result<Vec<DMatrix<f64>>> {
        Ok(gram::grams(self.0, samples))
    }

    fn combine(
        &self,
        sample: Sample,
        columns: &[usize],
        coefficients: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let (rows, models) = (sample.rows.len(), coefficients.ncols());
        let combine_block = |scratch: &mut Aligned, top: usize| {
            let block = sample.slice(top..rows.min(top + HEIGHT));
            let mut product = zeros(block.rows.len(), models);
            for (panel, columns) in columns.chunks(PANEL).enumerate() {
                let width = columns.len().next_multiple_of(4);
                let cells = scratch.room(width * block.rows.len());
                block.gather(self.0, columns, width, cells);
                let cells = linalg::row_major(cells, block.rows.len(), width).subcols(0, columns.len());
                let factors = linalg::view(coefficients).subrows(panel * PANEL, columns.len());
                linalg::add_product(&mut product, cells, factors);
            }
            product
        };
        let tops = (0..rows).into_par_iter().step_by(HEIGHT);
        let blocks: Vec<_> = tops.map_init(Aligned::default, combine_block).collect();
        let mut product = Vec::with_capacity(rows * models);
        for model in 0..models {
            blocks.iter().for_each(|block| product.extend_from_slice(block.column(model).as_slice()));
        }
        Ok(DMatrix::from_vec(rows, models, product))
    }

    fn correlate(
        &self,
        sample: Sample,
        columns: Range<usize>,
        residuals: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let (x, width) = (self.0, tile::width());
        let (rows, models) = residuals.shape();
        let mut product = zeros(models, columns.len());
        if product.is_empty() || rows == 0 {
            return Ok(product);
        }
        // Long runs down a column are what the processor fetches ahead best.
        let (height, group) = match x.dense().is_some_and(|dense| dense.row_step == 1) {
            true => (rows.div_ceil(rows.div_ceil(2 * HEIGHT)), PANEL / 4),
            false => (rows.div_ceil(rows.div_ceil(HEIGHT / 2)), PANEL),
        };
        let across = models.next_multiple_of(width);
        let mut packed = Aligned::default();
        let packed = packed.room(across * rows);
        packed.par_chunks_mut(across * height).enumerate().for_each(|(block, cells)| {
            let count = cells.len() / across;
            for model in 0..models {
                let source = &residuals.as_slice()[model * rows + block * height..][..count];
                let cells = cells[model / width * width * count + model % width..].iter_mut().step_by(width);
                cells.zip(source).for_each(|(cell, value)| *cell = *value);
            }
        });

        // Many residuals do not fit in the cache, so each panel of them meets a whole panel of columns.
        let group = if models > PANEL / 2 { PANEL } else { group };
        let groups = product.as_mut_slice().par_chunks_mut(group * models).enumerate();
        let scratch = || (Aligned::default(), Vec::new());
        groups.with_min_len(1 + (1 << 16) / (group * rows)).for_each_init(
            scratch,
            |(scratch, which), (index, out)| {
                which.clear();
                which.extend((columns.start + index * group..).take(out.len() / models));
                for (block, packed) in packed.chunks(across * height).enumerate() {
                    let count = packed.len() / across;
                    let cells = scratch.room(which.len().next_multiple_of(width) * count);
                    sample.slice(block * height..block * height + count).gather(x, which, width, cells);
                    for first in (0..models).step_by(PANEL / 2) {
                        let left = Strips {
                            cells: &packed[first * count..],
                            columns: (PANEL / 2).min(models - first),
                        };
                        let right = Strips { cells, columns: which.len() };
                        tile::add_product([left, right], count, false, &mut out[first..], models);
                    }
                }
            },
        );
        Ok(product)
    }

    fn sketch(&self, sample: Sample) -> Option<Box<dyn Sketch>> {
        Some(Box::new(crate::sketch::Bytes::new(self.0, sample)))
    }

    fn round_trip(
        &self,
        sample: Sample,
        columns: &[usize],
        coefficients: &DMatrix<f64>,
        wanted: Option<&[usize]>,
        respond: &Respond,
    ) -> Result<(DMatrix<f64>, Vec<f64>)> {
        match sample.columns() <= round_trip::WIDEST {
            true => round_trip::fused((self.0, &self.1), sample, (columns, coefficients), wanted, respond),
            false => round_trip_in_turn(self, sample, columns, coefficients, respond),
        }
    }
}
