//! A copy of wide data in one byte a cell. Screening is bound by the speed of memory, and reads an eighth as much.

use std::ops::Range;

use nalgebra::DMatrix;
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use shrink_core::backend::{Sample, Sketch};
use shrink_core::linalg::zeros;
use shrink_core::simd::{Aligned, Simd, widest};
use shrink_core::{Matrix, vectorized};

/// The columns of one task, and the rows that a column is padded to a multiple of.
const PANEL: usize = 256;
const LANES: usize = 16;

/// The columns that are widened, and the vectors that meet them, at a time.
const FEW: usize = 4;
const VECTORS: usize = 3;

pub struct Bytes {
    height: usize,
    /// One column after another. They lie in `f64`s, to have their memory from [`zeros`].
    cells: DMatrix<f64>,
    /// For each column, the value of a step of its bytes, and the length of its error.
    measures: Vec<[f64; 2]>,
}

impl Bytes {
    pub fn new(x: &Matrix, sample: Sample) -> Self {
        let (n, all) = (sample.rows.len(), (0..x.columns()).collect::<Vec<_>>());
        let (height, by_column) =
            (n.next_multiple_of(LANES), x.dense().is_some_and(|dense| dense.row_step == 1));
        let panel = |(columns, bytes): (&[usize], &mut [i8])| {
            let mut measures = Vec::with_capacity(PANEL);
            let (mut cells, mut column) = (vec![0.0; 16 * n], vec![0.0; height]);
            for (columns, bytes) in columns.chunks(16).zip(bytes.chunks_mut(16 * height)) {
                sample.gather(x, columns, if by_column { 1 } else { 16 }, &mut cells);
                for (c, bytes) in bytes.chunks_mut(height).take(columns.len()).enumerate() {
                    match by_column {
                        true => column[..n].copy_from_slice(&cells[c * n..][..n]),
                        false => column
                            .iter_mut()
                            .zip(cells.as_chunks::<16>().0)
                            .for_each(|(out, row)| *out = row[c]),
                    }
                    measures.push(round(&column, bytes));
                }
            }
            measures
        };
        let mut cells = zeros(height / 8, all.len());
        let panels =
            all.par_chunks(PANEL).zip(cast_slice_mut(cells.as_mut_slice()).par_chunks_mut(PANEL * height));
        let measures = panels.flat_map_iter(panel).collect();
        Self { height, cells, measures }
    }
}

/// Rounds a column to whole steps, and gives the step and a bound on the length of the error.
fn round(column: &[f64], bytes: &mut [i8]) -> [f64; 2] {
    /// Adding this rounds to a whole number, which then stands in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    widest(
        #[inline(always)]
        || {
            let (rows, mut most, mut errors) = (column.as_chunks::<LANES>().0, [0f64; LANES], [0f32; LANES]);
            for cells in rows {
                for (most, cell) in most.iter_mut().zip(cells) {
                    *most = if cell.abs() > *most { cell.abs() } else { *most };
                }
            }
            let step = most.into_iter().fold(1e-300, f64::max) / 127.0;
            let inverse = step.recip();
            for (cells, bytes) in rows.iter().zip(bytes.as_chunks_mut::<LANES>().0) {
                for ((cell, byte), error) in cells.iter().zip(bytes).zip(&mut errors) {
                    let steps = (cell * inverse) as f32;
                    *byte = (steps + ROUNDER).to_bits() as i8;
                    *error += (steps - ((steps + ROUNDER) - ROUNDER)).powi(2);
                }
            }
            // A sum of n products in 32 bits is wrong by less than n ε times the lengths of its vectors.
            let rounding = f64::from(f32::EPSILON) * 127.0 * (column.len() as f64).powf(1.5);
            [step, step * (f64::from(errors.into_iter().sum::<f32>()).sqrt() + rounding)]
        },
    )
}

impl Sketch for Bytes {
    fn correlate(&self, columns: Range<usize>, vectors: &DMatrix<f64>) -> DMatrix<f64> {
        let ((n, count), height) = (vectors.shape(), self.height);
        let sizes: Vec<f64> = vectors.column_iter().map(|vector| vector.amax().max(1e-300)).collect();
        let mut room = Aligned::zeros(height * count.next_multiple_of(VECTORS) / 2);
        let narrow: &mut [f32] = cast_slice_mut(&mut room);
        for ((out, vector), size) in narrow.chunks_mut(height).zip(vectors.as_slice().chunks(n)).zip(&sizes) {
            out.iter_mut().zip(vector).for_each(|(out, value)| *out = (value / size) as f32);
        }
        let mut products = zeros(count, columns.len());
        let tasks = products.as_mut_slice().par_chunks_mut(PANEL * count).enumerate();
        tasks.for_each(|(task, out)| {
            let (sketch, first, narrow, sizes) =
                (self, columns.start + task * PANEL, &narrow[..], &sizes[..]);
            vectorized!(|simd,
                         sketch: &'a Bytes,
                         first: usize,
                         narrow: &'a [f32],
                         sizes: &'a [f64],
                         out: &'a mut [f64]|
             -> () { sketch.multiply(simd, first, (narrow, sizes), out) })
        });
        products
    }

    fn error(&self, column: usize) -> f64 {
        self.measures[column][1]
    }
}

impl Bytes {
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, first: usize, (vectors, sizes): (&[f32], &[f64]), out: &mut [f64]) {
        let (height, count) = (self.height, sizes.len());
        let mut room = Aligned::zeros(FEW * height / 2);
        let widened: &mut [f32] = cast_slice_mut(&mut room);
        for (out, first) in out.chunks_mut(FEW * count).zip((first..).step_by(FEW)) {
            for (out, &byte) in
                widened.iter_mut().zip(&cast_slice::<_, i8>(self.cells.as_slice())[first * height..])
            {
                *out = byte.into();
            }
            let length = height / S::F32_LANES;
            let columns: [_; FEW] =
                std::array::from_fn(|c| &S::as_simd_f32s(&widened[c * height..]).0[..length]);
            for (some, top) in vectors.chunks(VECTORS * height).zip((0..).step_by(VECTORS)) {
                let some: [_; VECTORS] =
                    std::array::from_fn(|v| &S::as_simd_f32s(&some[v * height..]).0[..length]);
                let mut sums = [[simd.splat_f32s(0.0); VECTORS]; FEW];
                #[allow(clippy::needless_range_loop, reason = "one index serves all the slices")]
                for at in 0..length {
                    for c in 0..FEW {
                        for v in 0..VECTORS {
                            sums[c][v] = simd.mul_add_e_f32s(columns[c][at], some[v][at], sums[c][v]);
                        }
                    }
                }
                for ((out, sums), [step, _]) in out.chunks_mut(count).zip(sums).zip(&self.measures[first..]) {
                    for ((out, sum), size) in out[top..].iter_mut().zip(sums).zip(&sizes[top..]) {
                        *out = f64::from(simd.reduce_sum_f32s(sum)) * step * size;
                    }
                }
            }
        }
    }
}
