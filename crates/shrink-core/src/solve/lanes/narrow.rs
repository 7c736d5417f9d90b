//! Some columns in 32 bits, and their products with a vector in every lane.

use super::vector::{Cells, Lanes};
use crate::simd::{Simd, widest};
use crate::solve::columns::Columns;
use crate::vectorized;

/// The dense columns that meet a vector at a time, which is as many as the registers hold.
const FEW: usize = 6;

/// Columns z = values − centre · e, as in [`Columns`].
pub(super) struct Narrow {
    /// The values of one column after another.
    values: Vec<f32>,
    /// Where each column starts, and for sparse ones the row of each value.
    starts: Vec<usize>,
    rows: Option<Vec<u32>>,
    pub centres: Vec<f32>,
}

impl Narrow {
    /// An index past the last column stands for e itself.
    pub fn new(set: &Columns, which: &[usize]) -> Self {
        let columns = || which.iter().map(|&j| set.columns.get(j));
        let unstored = if set.sparse { 0 } else { set.ones.len() };
        let mut starts = vec![0];
        for column in columns() {
            starts.push(starts[starts.len() - 1] + column.map_or(unstored, |column| column.values.len()));
        }
        let mut values = Vec::with_capacity(starts[which.len()]);
        let mut rows = set.sparse.then(|| Vec::with_capacity(starts[which.len()]));
        for (column, &end) in columns().zip(&starts[1..]) {
            if let Some(column) = column {
                widest(
                    #[inline(always)]
                    || values.extend(column.values.iter().map(|&value| value as f32)),
                );
                match (&mut rows, &column.positions) {
                    (Some(rows), Some(positions)) => rows.extend_from_slice(positions),
                    (Some(rows), None) => rows.extend(0..set.ones.len() as u32),
                    (None, _) => {}
                }
            }
            values.resize(end, 0.0);
        }
        let centres = columns().map(|column| column.map_or(-1.0, |column| column.centre as f32)).collect();
        Self { values, starts, rows, centres }
    }

    #[inline(always)]
    fn span(&self, j: usize) -> std::ops::Range<usize> {
        self.starts[j]..self.starts[j + 1]
    }

    /// out += Σ factors[j] · values_j over the columns `which`.
    pub fn combine<C: Cells>(&self, which: &[usize], factors: &[Lanes<C>], out: &mut [Lanes<C>]) {
        let narrow = self;
        vectorized!(<C: Cells> |simd,
                     narrow: &'a Narrow,
                     which: &'a [usize],
                     factors: &'a [Lanes<C>],
                     out: &'a mut [Lanes<C>]|
         -> () {
            if let Some(rows) = &narrow.rows {
                for &j in which {
                    let factor = factors[j];
                    for (&row, &value) in rows[narrow.span(j)].iter().zip(&narrow.values[narrow.span(j)]) {
                        out[row as usize].add_scaled(simd, value, &factor);
                    }
                }
                return;
            }
            for few in which.chunks(FEW) {
                let (mut columns, mut by) = ([&narrow.values[..out.len()]; FEW], [Lanes::default(); FEW]);
                for c in 0..FEW {
                    columns[c] = &narrow.values[narrow.starts[few[c.min(few.len() - 1)]]..][..out.len()];
                    by[c] = few.get(c).map_or(Lanes::default(), |&j| factors[j]);
                }
                for (row, out) in out.iter_mut().enumerate() {
                    let mut sum = *out;
                    for c in 0..FEW {
                        sum.add_scaled(simd, columns[c][row], &by[c]);
                    }
                    *out = sum;
                }
            }
        })
    }

    /// out[j] = values_j · vector, with the squares of the values if they are to be `squared`.
    pub fn correlate<C: Cells>(&self, vector: &[Lanes<C>], squared: bool, out: &mut [Lanes<C>]) {
        let narrow = self;
        vectorized!(<C: Cells> |simd,
                     narrow: &'a Narrow,
                     vector: &'a [Lanes<C>],
                     squared: bool,
                     out: &'a mut [Lanes<C>]|
         -> () {
            match squared {
                true => narrow.products(simd, vector, |value| value * value, out),
                false => narrow.products(simd, vector, |value| value, out),
            }
        })
    }

    #[inline(always)]
    fn products<S: Simd, C: Cells>(
        &self,
        simd: S,
        vector: &[Lanes<C>],
        map: impl Fn(f32) -> f32,
        out: &mut [Lanes<C>],
    ) {
        if let Some(rows) = &self.rows {
            for (j, out) in out.iter_mut().enumerate() {
                let (mut sum, mut other) = (Lanes::default(), Lanes::default());
                for (&row, &value) in rows[self.span(j)].iter().zip(&self.values[self.span(j)]) {
                    // Two sums in turn hide the latency of the multiply-add.
                    sum.add_scaled(simd, map(value), &vector[row as usize]);
                    (sum, other) = (other, sum);
                }
                *out = sum + other;
            }
            return;
        }
        for (out, first) in out.chunks_mut(FEW).zip((0..).step_by(FEW)) {
            let (mut columns, mut sums) = ([&self.values[..vector.len()]; FEW], [Lanes::default(); FEW]);
            for (c, column) in columns.iter_mut().enumerate() {
                *column = &self.values[self.starts[first + c.min(out.len() - 1)]..][..vector.len()];
            }
            for (row, lanes) in vector.iter().enumerate() {
                for c in 0..FEW {
                    sums[c].add_scaled(simd, map(columns[c][row]), lanes);
                }
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
        }
    }
}
