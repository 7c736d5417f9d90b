//! The register-tiled product of two strips, which does nearly all the arithmetic on dense data.
//!
//! A strip is a few columns that lie row after row, as [`Sample::gather`](shrink_core::backend::Sample::gather)
//! writes them.

use std::ops::Range;

use shrink_core::simd::Simd;
use shrink_core::vectorized;

/// The number of vectors across a strip. With 4 or 8 columns on the other side, the sums fill most registers.
const VECTORS: usize = 3;

/// The rows in a strip. Two strips of this height stay in the nearest caches.
pub const HEIGHT: usize = 256;

#[inline(always)]
const fn width_for<S: Simd>() -> usize {
    (VECTORS * S::F64_LANES).next_multiple_of(12)
}

/// The number of columns in a strip on this processor.
pub fn width() -> usize {
    vectorized!(|_simd| -> usize { width_for::<S>() })
}

/// Scratch space that starts on a cache line, so that no vector load straddles two.
#[derive(Default)]
pub struct Scratch(Vec<f64>);

impl Scratch {
    /// Room for `length` values, holding whatever was there before.
    pub fn get(&mut self, length: usize) -> &mut [f64] {
        if self.0.len() < length + 8 {
            self.0 = vec![0.0; length + 8];
        }
        let skip = self.0.as_ptr().align_offset(64).min(8);
        &mut self.0[skip..skip + length]
    }
}

/// A strip, and how many of its columns are in use.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub cells: &'a [f64],
    pub columns: usize,
}

/// Splits gathered `cells`, which hold `columns` columns, into strips.
pub fn strips(cells: &[f64], columns: usize, width: usize) -> impl Iterator<Item = Strip<'_>> {
    let size = cells.len() / columns.div_ceil(width).max(1);
    (0..columns.div_ceil(width))
        .map(move |s| Strip { cells: &cells[s * size..][..size], columns: width.min(columns - s * width) })
}

/// out[i + j · stride] += Σ_k left[k, i] · right[k, j]. With `lower`, entries with i < j may be left out.
pub fn add_product(left: Strip, right: Strip, lower: bool, out: &mut [f64], stride: usize) {
    vectorized!(|simd,
                 left: Strip<'a>,
                 right: Strip<'a>,
                 lower: bool,
                 out: &'a mut [f64],
                 stride: usize|
     -> () {
        let lanes = S::F64_LANES;
        let step = if lanes == 8 { 8 } else { 4 };
        for j in (0..right.columns).step_by(step) {
            let columns = j..right.columns.min(j + step);
            let vectors = left.columns.div_ceil(lanes);
            for first in (if lower { j / lanes } else { 0 }..vectors).step_by(VECTORS) {
                let tile = Tile { left, right, first, columns: columns.clone() };
                match (vectors - first, columns.len() > 4) {
                    (1, false) => tile.add::<S, 1, 4>(simd, out, stride),
                    (2, false) => tile.add::<S, 2, 4>(simd, out, stride),
                    (_, false) => tile.add::<S, 3, 4>(simd, out, stride),
                    (1, true) => tile.add::<S, 1, 8>(simd, out, stride),
                    (2, true) => tile.add::<S, 2, 8>(simd, out, stride),
                    (_, true) => tile.add::<S, 3, 8>(simd, out, stride),
                }
            }
        }
    })
}

/// The part of a product that fits in registers: vectors of `left` from `first`, against `columns` of `right`.
struct Tile<'a> {
    left: Strip<'a>,
    right: Strip<'a>,
    first: usize,
    columns: Range<usize>,
}

impl Tile<'_> {
    #[inline(always)]
    fn add<S: Simd, const M: usize, const N: usize>(&self, simd: S, out: &mut [f64], stride: usize) {
        let (lanes, width) = (S::F64_LANES, width_for::<S>());
        let (first, column) = (self.first, self.columns.start);
        // Checked once here, these let the compiler drop the checks in the loop.
        assert!(first <= width / lanes - M && column <= width - N);
        let left = S::as_simd_f64s(self.left.cells).0.chunks_exact(width / lanes);
        let mut sums = [[simd.splat_f64s(0.0); M]; N];
        for (left, right) in left.zip(self.right.cells.chunks_exact(width)) {
            for n in 0..N {
                let factor = simd.splat_f64s(right[column + n]);
                for m in 0..M {
                    sums[n][m] = simd.mul_add_e_f64s(left[first + m], factor, sums[n][m]);
                }
            }
        }
        let rows = first * lanes..self.left.columns.min((first + M) * lanes);
        for (sums, j) in sums.into_iter().zip(self.columns.clone()) {
            let (vectors, rest) = S::as_mut_simd_f64s(&mut out[j * stride..][rows.clone()]);
            for m in 0..M {
                if let Some(vector) = vectors.get_mut(m) {
                    *vector = simd.add_f64s(*vector, sums[m]);
                } else if m == vectors.len() {
                    let sum = simd.add_f64s(simd.partial_load_f64s(rest), sums[m]);
                    simd.partial_store_f64s(rest, sum);
                }
            }
        }
    }
}
