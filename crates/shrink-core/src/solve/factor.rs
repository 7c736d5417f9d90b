//! A Cholesky factor that gains and loses columns as the support changes.

use rayon::prelude::*;

use super::triangular::{backward, forward, forward_few};
use crate::backend::Curvature;
use crate::simd::{Aligned, Simd, add_scaled, dot};
use crate::vectorized;

/// A column with a smaller squared pivot waits until the others have joined, which keeps the factor as well
/// conditioned as the columns allow. The diagonal of G is 1.
const WEAK: f64 = 1e-4;

/// The rounding error of an entry of G, with a margin.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// Columns appended together, so that the factor is read once for all of them.
const BLOCK: usize = 32;

/// With so many members, a few new rows are worth a thread.
const LARGE: usize = 320;

/// L with LLᵀ = G[members, members] + diag(shifts).
#[derive(Debug, Default)]
pub(crate) struct Factor {
    /// Row i of L, up to its diagonal. Rows past the last member are kept for their memory.
    rows: Vec<Vec<f64>>,
    /// 1 / L[i, i].
    inverse: Vec<f64>,
    pub shifts: Vec<f64>,
    lanes: Aligned,
}

/// Columns that ask to join a factor.
#[derive(Clone, Copy)]
pub(crate) struct Entrants<'a> {
    pub columns: &'a [usize],
    /// What is added to the diagonal entry of a column.
    pub shift: &'a dyn Fn(usize) -> f64,
    /// Whether a dependent column joins all the same, with a pivot the size of its own error. The next Newton step is then long,
    /// and runs along the direction in which the fit does not change.
    pub force: bool,
}

impl Factor {
    pub fn clear(&mut self) {
        self.inverse.clear();
        self.shifts.clear();
    }

    /// The least squared pivot, which no eigenvalue of LLᵀ need exceed.
    pub fn least_pivot(&self) -> f64 {
        crate::simd::largest(&self.inverse).powi(-2)
    }

    /// Appends the entrants that do not depend on the members, to the factor and to `members`.
    pub fn append(&mut self, curvature: Curvature, entrants: Entrants, members: &mut Vec<usize>) {
        let factor = self;
        vectorized!(|simd,
                     factor: &'a mut Factor,
                     curvature: Curvature<'a>,
                     entrants: Entrants<'a>,
                     members: &'a mut Vec<usize>|
         -> () {
            let (mut weak, mut waiting) = (Vec::new(), Some(Vec::new()));
            for pass in 0..2 {
                for columns in if pass == 0 { entrants.columns } else { &weak }.chunks(BLOCK) {
                    factor.append_block(
                        simd,
                        curvature,
                        Entrants { columns, ..entrants },
                        (members, &mut waiting),
                    );
                }
                weak = waiting.take().unwrap_or_default();
            }
        })
    }

    /// A new row is y = L⁻¹ G[members, j], and its pivot is √(G[j, j] + shift − yᵀy).
    ///
    /// Weak columns go to `waiting` if there is such a list, and otherwise join unless they are dependent.
    #[inline(always)]
    fn append_block<S: Simd>(
        &mut self,
        simd: S,
        curvature: Curvature,
        entrants: Entrants,
        (members, waiting): (&mut Vec<usize>, &mut Option<Vec<usize>>),
    ) {
        let old = members.len();
        members.extend(entrants.columns);
        if self.rows.len() < members.len() {
            self.rows.resize(members.len(), Vec::new());
        }
        let (rows, new) = self.rows[..members.len()].split_at_mut(old);
        new.iter_mut().zip(old + 1..).for_each(|(row, length)| row.resize(length, 0.0));
        curvature.block((members, entrants.columns), new);
        let (rows, inverse, few) = (&*rows, &self.inverse[..], 2 * S::F64_LANES);
        if old < LARGE || new.len() <= few / 2 {
            new.chunks_mut(few).for_each(|new| forward_few(rows, inverse, new, &mut self.lanes));
        } else {
            let few = if new.len() <= few { few / 2 } else { few };
            new.par_chunks_mut(few).for_each(|new| forward_few(rows, inverse, new, &mut Aligned::default()));
        }
        let mut next = old;
        while next < members.len() {
            let (rows, later) = self.rows[..members.len()].split_at_mut(next);
            let row = &mut later[0];
            forward(simd, rows, &self.inverse, (0, old), row);
            let shift = (entrants.shift)(members[next]);
            let pivot = row[next] + shift - dot(simd, &row[..next], row);
            // With x the combination of members that is nearest to this column, the pivot's error grows as 1 + ‖x‖².
            let noise = match waiting {
                _ if pivot > WEAK => 0.0,
                Some(_) => f64::INFINITY,
                None => {
                    let mut nearest = row[..next].to_vec();
                    backward(simd, rows, &self.inverse, &mut nearest);
                    ROUNDING * (1.0 + dot(simd, &nearest, &nearest))
                }
            };
            if pivot > noise || (entrants.force && waiting.is_none()) {
                row[next] = pivot.max(noise).sqrt();
                self.inverse.push(1.0 / row[next]);
                self.shifts.push(shift);
                next += 1;
            } else {
                later[1..].iter_mut().for_each(|row| _ = row.remove(next));
                later.rotate_left(1);
                let refused = members.remove(next);
                waiting.iter_mut().for_each(|waiting| waiting.push(refused));
            }
        }
    }

    /// Removes one member. Without its row, each later row is one entry too long, and rotations fold that in.
    pub fn remove(&mut self, at: usize) {
        self.rows[at..self.inverse.len()].rotate_left(1);
        self.inverse.remove(at);
        self.shifts.remove(at);
        let mut rotations: Vec<(f64, f64)> = Vec::with_capacity(self.inverse.len() - at);
        let rotate = |row: &mut [f64], t: usize, carry: f64, (cos, sin): (f64, f64)| {
            let next = row[t + 1];
            row[t] = cos * carry + sin * next;
            cos * next - sin * carry
        };
        for rows in self.rows[at..self.inverse.len()].chunks_mut(4) {
            let mut carries = [0.0; 4];
            rows.iter().zip(&mut carries).for_each(|(row, carry)| *carry = row[at]);
            let mut done = 0;
            // Each rotation waits for the one before, so four rows side by side keep the processor busy.
            if let [a, b, c, d] = rows {
                done = rotations.len();
                let rows = [a, b, c, d].map(|row| &mut row[at..=at + done]);
                for (t, &rotation) in rotations.iter().enumerate() {
                    for lane in 0..4 {
                        carries[lane] = rotate(rows[lane], t, carries[lane], rotation);
                    }
                }
            }
            for (row, mut carry) in rows.iter_mut().zip(carries) {
                for (t, &rotation) in rotations.iter().enumerate().skip(done) {
                    carry = rotate(&mut row[at..], t, carry, rotation);
                }
                let diagonal = at + rotations.len();
                let length = (carry * carry + row[diagonal + 1].powi(2)).sqrt();
                rotations.push((carry / length, row[diagonal + 1] / length));
                row.truncate(diagonal + 1);
                row[diagonal] = length;
                self.inverse[diagonal] = 1.0 / length;
            }
        }
    }

    /// out = Lᵀo, where o has `values` at these `places` and is 0 elsewhere.
    pub fn lift(&self, places: &[usize], values: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.inverse.len(), 0.0);
        let rows = &self.rows[..];
        vectorized!(|simd,
                     rows: &'a [Vec<f64>],
                     places: &'a [usize],
                     values: &'a [f64],
                     out: &'a mut [f64]|
         -> () {
            for (&at, &value) in places.iter().zip(values) {
                add_scaled(simd, &mut out[..=at], [value], [&rows[at]]);
            }
        })
    }

    /// out = L · values.
    pub fn multiply(&self, values: &[f64], out: &mut Vec<f64>) {
        out.clear();
        let (rows, used) = (
            &self.rows[..values.len()],
            values.iter().rposition(|&value| value != 0.0).map_or(0, |at| at + 1),
        );
        vectorized!(|simd,
                     rows: &'a [Vec<f64>],
                     used: usize,
                     values: &'a [f64],
                     out: &'a mut Vec<f64>|
         -> () {
            for row in rows {
                out.push(dot(simd, &row[..used.min(row.len())], values));
            }
        })
    }

    /// Replaces `values` with (LLᵀ)⁻¹ · values. Leading zeros cost nothing on the way down.
    pub fn solve(&self, values: &mut [f64]) {
        let (rows, inverse) = (&self.rows[..self.inverse.len()], &self.inverse[..]);
        vectorized!(|simd, rows: &'a [Vec<f64>], inverse: &'a [f64], values: &'a mut [f64]| -> () {
            let first = values.iter().position(|&value| value != 0.0).unwrap_or(values.len()) / 4 * 4;
            forward(simd, rows, inverse, (first, first), values);
            backward(simd, rows, inverse, values);
        })
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;

    #[test]
    fn appends_and_removals_keep_the_factor_of_the_members() {
        let mut data = DMatrix::from_fn(90, 61, |i, j| ((i * i + 3 * j * i + 7 * j * j) as f64).sin());
        data.set_column(40, &(data.column(3) - data.column(38)));
        let gram = data.tr_mul(&data) / 90.0;
        let (mut factor, mut members) = (Factor::default(), Vec::new());
        let columns: Vec<usize> = (0..61).collect();
        for columns in [&columns[..5], &columns[5..]] {
            let entrants = Entrants { columns, shift: &|_| 0.0, force: false };
            factor.append(Curvature::Gram(&gram), entrants, &mut members);
        }
        assert_eq!(members.len(), 60);
        assert!(!members.contains(&40));
        for at in [59, 0, 31, 7] {
            factor.remove(at);
            members.remove(at);
            let right = DVector::from_fn(members.len(), |i, _| if i < at { 0.0 } else { i as f64 + 1.0 });
            let mut solved = right.clone();
            factor.solve(solved.as_mut_slice());
            let product = gram.select_rows(&members).select_columns(&members) * solved;
            assert!((product - right).amax() < 1e-9);
        }
    }
}
