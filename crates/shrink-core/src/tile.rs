//! The register-tiled product of strips, which does nearly all the arithmetic on dense data.
//!
//! A strip is one vector's width of columns that lie row after row, as
//! [`Sample::gather`](crate::backend::Sample::gather) writes them.

use crate::simd::Simd;
use crate::vectorized;

/// The number of columns in a strip on this processor.
pub fn width() -> usize {
    vectorized!(|_simd| -> usize { S::F64_LANES.max(4) })
}

/// Strips that lie one after another, and the number of columns in them.
#[derive(Clone, Copy)]
pub struct Strips<'a> {
    /// The strips.
    pub cells: &'a [f64],
    /// The columns in use.
    pub columns: usize,
}

/// out[i + j · stride] += Σ_k left[k, i] · right[k, j] over `height` rows.
///
/// With `lower`, entries with i < j may be left out. `left` is read once for every few columns of `right`, so it should
/// fit in the second-level cache.
pub fn add_product(sides: [Strips; 2], height: usize, lower: bool, out: &mut [f64], stride: usize) {
    vectorized!(|simd,
                 sides: [Strips<'a>; 2],
                 height: usize,
                 lower: bool,
                 out: &'a mut [f64],
                 stride: usize|
     -> () {
        // The largest tiles that leave the compiler a register to spare. With 12 × 4 on AVX2 it spills a sum.
        match S::F64_LANES {
            8 => add_tiles::<S, 1, 8, 3, 8>(simd, sides, height, lower, out, stride),
            4 => add_tiles::<S, 1, 4, 2, 6>(simd, sides, height, lower, out, stride),
            2 => add_tiles::<S, 2, 4, 2, 6>(simd, sides, height, lower, out, stride),
            _ => add_tiles::<S, 4, 4, 1, 4>(simd, sides, height, lower, out, stride),
        }
    })
}

/// A strip has W columns in V vectors, and a tile is up to M strips of `left` against N columns of `right`.
#[inline(always)]
fn add_tiles<S: Simd, const V: usize, const W: usize, const M: usize, const N: usize>(
    simd: S,
    [left, right]: [Strips; 2],
    height: usize,
    lower: bool,
    out: &mut [f64],
    stride: usize,
) {
    let strip = |i: usize| S::as_simd_f64s(&left.cells[i * height..]).0.as_chunks::<V>().0;
    for j in (0..right.columns).step_by(N) {
        // A tile that overhangs the end repeats the last column, and its extra results are dropped.
        let factors: [Column<W>; N] = std::array::from_fn(|n| {
            let column = (j + n).min(right.columns - 1);
            (&right.cells[column / W * W * height..].as_chunks::<W>().0[..height], column % W)
        });
        let mut i = if lower { j / W * W } else { 0 };
        while i < left.columns {
            let target = Target {
                out: &mut out[j * stride + i..],
                stride,
                shape: (left.columns - i, right.columns - j),
            };
            i += match (left.columns - i).div_ceil(W).min(M) {
                1 => target.add(simd, multiply(simd, [strip(i)], factors)),
                2 => target.add(simd, multiply(simd, [strip(i), strip(i + W)], factors)),
                _ => target.add(simd, multiply(simd, [strip(i), strip(i + W), strip(i + 2 * W)], factors)),
            };
        }
    }
}

/// The rows of a strip, and a place in each.
type Column<'a, const W: usize> = (&'a [[f64; W]], usize);

#[inline(always)]
fn multiply<S: Simd, const V: usize, const W: usize, const M: usize, const N: usize>(
    simd: S,
    mut strips: [&[[S::f64s; V]]; M],
    mut factors: [Column<W>; N],
) -> [[[S::f64s; V]; M]; N] {
    // With every length known to be the same, the loop needs no checks.
    let height = factors[0].0.len();
    strips.iter_mut().for_each(|strip| *strip = &strip[..height]);
    factors.iter_mut().for_each(|(rows, _)| *rows = &rows[..height]);
    let mut sums = [[[simd.splat_f64s(0.0); V]; M]; N];
    for k in 0..height {
        for (sums, (rows, place)) in sums.iter_mut().zip(factors) {
            let factor = simd.splat_f64s(rows[k][place % W]);
            for (sums, strip) in sums.iter_mut().zip(strips) {
                for (sum, &vector) in sums.iter_mut().zip(&strip[k]) {
                    *sum = simd.mul_add_e_f64s(vector, factor, *sum);
                }
            }
        }
    }
    sums
}

/// Where a tile goes, and how many rows and columns of the result are left from there.
struct Target<'a> {
    out: &'a mut [f64],
    stride: usize,
    shape: (usize, usize),
}

impl Target<'_> {
    /// Adds the tile, and gives its number of rows.
    #[inline(always)]
    fn add<S: Simd, const V: usize, const M: usize, const N: usize>(
        self,
        simd: S,
        sums: [[[S::f64s; V]; M]; N],
    ) -> usize {
        let rows = M * V * S::F64_LANES;
        for (j, sums) in sums.iter().enumerate().take(self.shape.1) {
            let (sums, out) = (sums.as_flattened(), &mut self.out[j * self.stride..]);
            if self.shape.0 >= rows {
                let vectors = S::as_mut_simd_f64s(&mut out[..rows]).0;
                vectors.iter_mut().zip(sums).for_each(|(vector, &sum)| *vector = simd.add_f64s(*vector, sum));
            } else {
                let sums: &[f64] = pulp::bytemuck::cast_slice(sums);
                out[..self.shape.0].iter_mut().zip(sums).for_each(|(cell, sum)| *cell += sum);
            }
        }
        rows
    }
}
