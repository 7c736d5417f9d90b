//! Reads the matrix U of a sample a column at a time.

use super::matrix::{Matrix, Storage};
use super::sample::Sample;

/// Reads U a column at a time, passing over the zeros of a sparse X.
#[derive(Debug)]
pub struct ColumnReader<'a> {
    x: &'a Matrix<'a>,
    sample: Sample<'a>,
    span: std::ops::Range<usize>,
    /// For each row in `span`, its position in the sample. Empty where the sample has all of them, or X is dense.
    positions: Vec<u32>,
}

impl<'a> ColumnReader<'a> {
    const ABSENT: u32 = u32::MAX;

    /// Prepares to read `sample`, in time proportional to the range of its rows.
    pub fn new(x: &'a Matrix<'a>, sample: Sample<'a>) -> Self {
        let span =
            sample.rows.first().zip(sample.rows.last()).map_or(0..0, |(&first, &last)| first..last + 1);
        let mut positions = Vec::new();
        if x.dense().is_none() && span.len() > sample.rows.len() {
            positions = vec![Self::ABSENT; span.len()];
            sample.rows.iter().zip(0..).for_each(|(row, k)| positions[row - span.start] = k);
        }
        Self { x, sample, span, positions }
    }

    /// Whether [`visit`](Self::visit) may pass over some rows of this column.
    pub fn is_sparse(&self, column: usize) -> bool {
        self.x.dense().is_none() && column < self.x.columns() && self.sample.frame.shift[column] == 0.0
    }

    /// Visits (k, U[k, column]) by ascending k.
    #[inline(always)]
    pub fn visit(&self, column: usize, mut visit: impl FnMut(usize, f64)) {
        let sample = &self.sample;
        if column >= self.x.columns() {
            for (k, &row) in sample.rows.iter().enumerate() {
                visit(k, sample.trailing(column, row));
            }
            return;
        }
        let (scale, shift) = sample.frame.terms(column);
        self.visit_raw(
            column,
            !self.is_sparse(column),
            #[inline(always)]
            |k, row, value| {
                visit(k, (value * scale - shift) * sample.root(row));
            },
        );
    }

    /// Visits (k, row, value) of a predictor as it is stored; with `zeros`, the cells that are not stored too.
    #[inline(always)]
    pub(crate) fn visit_raw(&self, column: usize, zeros: bool, mut visit: impl FnMut(usize, usize, f64)) {
        let rows = self.sample.rows;
        let Storage::Sparse(sparse) = &self.x.storage else {
            return rows.iter().enumerate().for_each(|(k, &row)| visit(k, row, self.x.get(row, column)));
        };
        let mut next = if zeros { 0 } else { usize::MAX };
        sparse.visit(
            column,
            self.span.clone(),
            #[inline(always)]
            |row, value| {
                let offset = row - self.span.start;
                let k = self.positions.get(offset).map_or(offset, |&k| k as usize);
                if k != Self::ABSENT as usize {
                    if zeros {
                        for (k, &row) in (next..).zip(&rows[next..k]) {
                            visit(k, row, 0.0);
                        }
                        next = k + 1;
                    }
                    visit(k, row, value);
                }
            },
        );
        for (k, &row) in rows.iter().enumerate().skip(next) {
            visit(k, row, 0.0);
        }
    }
}
