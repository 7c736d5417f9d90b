//! Solves with a lower triangle L that is held as its rows, beside the inverses of its diagonal.

use crate::simd::{Aligned, Simd, add_scaled, dots};
use crate::vectorized;

/// Replaces `values` with L⁻ᵀ · values.
#[inline(always)]
pub(super) fn backward<S: Simd>(simd: S, rows: &[Vec<f64>], inverse: &[f64], values: &mut [f64]) {
    for top in (0..rows.len()).step_by(4).rev() {
        let (above, four) = values.split_at_mut(top);
        let rows = &rows[top..rows.len().min(top + 4)];
        for (i, row) in rows.iter().enumerate().rev() {
            let value = four[i] * inverse[top + i];
            four[i] = value;
            (0..i).for_each(|t| four[t] -= value * row[top + t]);
        }
        match rows {
            [a, b, c, d] => add_scaled(simd, above, [-four[0], -four[1], -four[2], -four[3]], [a, b, c, d]),
            _ => {
                for (row, value) in rows.iter().zip(four) {
                    add_scaled(simd, above, [-*value], [row]);
                }
            }
        }
    }
}

/// Carries the solve of L · y = values on from the row `from`, four rows at a time. Entries before `first` are zero.
#[inline(always)]
pub(super) fn forward<S: Simd>(
    simd: S,
    rows: &[Vec<f64>],
    inverse: &[f64],
    (first, from): (usize, usize),
    values: &mut [f64],
) {
    for (rows, top) in rows[from..].chunks(4).zip((from..).step_by(4)) {
        let row = |i: usize| &rows[i.min(rows.len() - 1)][first..];
        let [mut sums] = dots(simd, [&values[first..]], [row(0), row(1), row(2), row(3)], top - first);
        for (i, row) in rows.iter().enumerate() {
            let mut value = values[top + i] - sums[i];
            for t in 0..i {
                value -= row[top + t] * sums[t];
            }
            sums[i] = value * inverse[top + i];
            values[top + i] = sums[i];
        }
    }
}

/// Solves L · y = values for as many vectors as two registers have lanes, or fewer.
pub(super) fn forward_few(rows: &[Vec<f64>], inverse: &[f64], vectors: &mut [Vec<f64>], room: &mut Aligned) {
    vectorized!(|simd,
                 rows: &'a [Vec<f64>],
                 inverse: &'a [f64],
                 vectors: &'a mut [Vec<f64>],
                 room: &'a mut Aligned|
     -> () {
        match vectors.len().div_ceil(S::F64_LANES) {
            _ if vectors.len() == 1 || rows.len() < 16 => {
                for vector in vectors {
                    forward(simd, rows, inverse, (0, 0), vector);
                }
            }
            1 => forward_many::<S, 1>(simd, rows, inverse, vectors, room),
            _ => forward_many::<S, 2>(simd, rows, inverse, vectors, room),
        }
    })
}

/// Solves L · y = values for several vectors, which lie side by side in the lanes of V registers.
#[inline(always)]
fn forward_many<S: Simd, const V: usize>(
    simd: S,
    rows: &[Vec<f64>],
    inverse: &[f64],
    vectors: &mut [Vec<f64>],
    room: &mut Aligned,
) {
    let width = V * S::F64_LANES;
    let cells = room.room(rows.len().next_multiple_of(4) * width);
    cells.fill(0.0);
    for (lane, vector) in vectors.iter().enumerate() {
        for (cells, value) in cells.chunks_exact_mut(width).zip(&vector[..rows.len()]) {
            cells[lane] = *value;
        }
    }
    let lanes = S::as_mut_simd_f64s(cells).0.as_chunks_mut::<V>().0;
    for (four, top) in rows.chunks(4).zip((0..).step_by(4)) {
        let (solved, rest) = lanes.split_at_mut(top);
        let row = |i: usize| &four[i.min(four.len() - 1)][..top];
        let (heads, mut sums) = ([row(0), row(1), row(2), row(3)], [[simd.splat_f64s(0.0); V]; 4]);
        for (t, solved) in solved.iter().enumerate() {
            for (sums, head) in sums.iter_mut().zip(heads) {
                for (sum, &solved) in sums.iter_mut().zip(solved) {
                    *sum = simd.mul_add_e_f64s(simd.splat_f64s(head[t]), solved, *sum);
                }
            }
        }
        for (i, (row, sums)) in four.iter().zip(sums).enumerate() {
            for (v, mut sum) in sums.into_iter().enumerate() {
                for t in 0..i {
                    sum = simd.mul_add_e_f64s(simd.splat_f64s(row[top + t]), rest[t][v], sum);
                }
                rest[i][v] = simd.mul_f64s(simd.sub_f64s(rest[i][v], sum), simd.splat_f64s(inverse[top + i]));
            }
        }
    }
    for (lane, vector) in vectors.iter_mut().enumerate() {
        for (cells, value) in cells.chunks_exact(width).zip(&mut vector[..rows.len()]) {
            *value = cells[lane];
        }
    }
}
