//! The matrix U that every kernel works on, and how it is gathered from X.

use serde::{Deserialize, Serialize};

use super::matrix::{Element, Matrix, Values};
use super::reader::ColumnReader;
use crate::simd::prefetch;

/// A shift and a scale for each predictor and, last, for the response.
///
/// The shift lies within the data, so that products lose no digits to a large mean. The scale is a power of two,
/// so that it changes no digit and squares cannot overflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// In the data's units.
    pub shift: Vec<f64>,
    /// Powers of two.
    pub scale: Vec<f64>,
}

impl Frame {
    /// The frame that leaves `predictors` columns and the response as they are.
    pub fn identity(predictors: usize) -> Self {
        Self { shift: vec![0.0; predictors + 1], scale: vec![1.0; predictors + 1] }
    }

    /// Whether this is a frame for so many predictors.
    pub(crate) fn has(&self, predictors: usize) -> bool {
        self.shift.len() == predictors + 1 && self.scale.len() == predictors + 1
    }

    /// The pair (a, b) for which a value becomes `value * a - b`.
    #[inline(always)]
    pub(super) fn terms(&self, column: usize) -> (f64, f64) {
        (self.scale[column], self.shift[column] * self.scale[column])
    }
}

/// Some rows of X with their weights, seen through a [`Frame`].
///
/// With p predictors, a sample stands for a matrix U of `rows.len()` rows and p + 2 columns:
///
/// ```text
/// U[k, j]     = √w_i · (x[i, j] − shift[j]) · scale[j]     for i = rows[k] and j < p
/// U[k, p]     = √w_i · (response[i] − shift[p]) · scale[p]
/// U[k, p + 1] = √w_i
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Rows of X, strictly ascending.
    pub rows: &'a [usize],
    /// √w for every row of X, or `None` where all weights are 1.
    pub roots: Option<&'a [f64]>,
    /// The response for every row of X.
    pub response: &'a [f64],
    /// The shifts and scales.
    pub frame: &'a Frame,
}

impl Sample<'_> {
    /// The number of columns of U: p + 2.
    pub fn columns(&self) -> usize {
        self.frame.scale.len() + 1
    }

    /// The same sample with only the rows at these positions.
    pub fn slice(&self, positions: std::ops::Range<usize>) -> Self {
        Self { rows: &self.rows[positions], ..*self }
    }

    #[inline(always)]
    pub(super) fn root(&self, row: usize) -> f64 {
        self.roots.map_or(1.0, |roots| roots[row])
    }

    /// Writes ascending `columns` of U to `out`, in strips of `width` columns that each lie row after row.
    ///
    /// `U[k, columns[c]]` lands at `(c / width * rows.len() + k) * width + c % width`, and the last strip is padded
    /// with zeros. A width that is a multiple of 4 is fastest, and a width of 1 gives plain columns.
    pub fn gather(&self, x: &Matrix, columns: &[usize], width: usize, out: &mut [f64]) {
        let height = self.rows.len();
        let out = &mut out[..columns.len().next_multiple_of(width) * height];
        let predictors = &columns[..columns.partition_point(|&column| column < x.columns())];
        let cell = |c: usize, k: usize| (c / width * height + k) * width + c % width;
        match x.dense() {
            Some(dense) => {
                let steps = (dense.row_step, dense.column_step);
                match dense.values {
                    Values::F64(values) => self.gather_dense(values, steps, predictors, width, out),
                    Values::F32(values) => self.gather_dense(values, steps, predictors, width, out),
                }
            }
            None => {
                out.fill(0.0);
                let reader = ColumnReader::new(x, *self);
                for (c, &column) in predictors.iter().enumerate() {
                    reader.visit(column, |k, value| out[cell(c, k)] = value);
                }
            }
        }
        for c in predictors.len()..columns.len().next_multiple_of(width) {
            let cells = out.iter_mut().skip(cell(c, 0)).step_by(width).zip(self.rows);
            match columns.get(c) {
                Some(&column) => cells.for_each(|(cell, &row)| *cell = self.trailing(column, row)),
                None => cells.for_each(|(cell, _)| *cell = 0.0),
            }
        }
    }

    /// A cell of one of the two columns that follow the predictors.
    #[inline(always)]
    pub(super) fn trailing(&self, column: usize, row: usize) -> f64 {
        if column + 1 == self.columns() {
            return self.root(row);
        }
        let (scale, shift) = self.frame.terms(column);
        (self.response[row] * scale - shift) * self.root(row)
    }

    fn gather_dense<T: Element>(
        &self,
        values: &[T],
        (row_step, column_step): (usize, usize),
        columns: &[usize],
        width: usize,
        out: &mut [f64],
    ) {
        let (Some(&first), Some(&last), false) = (columns.first(), columns.last(), self.rows.is_empty())
        else {
            return;
        };
        let height = self.rows.len();
        crate::simd::widest(
            #[inline(always)]
            || {
                if row_step != 1 && width.is_multiple_of(4) && last - first + 1 == columns.len() {
                    return self.gather_rows(values, row_step, first..last + 1, width, out);
                }
                if (row_step, width) == (1, 1) && self.rows[height - 1] - self.rows[0] + 1 == height {
                    return self.gather_runs(values, column_step, columns, out);
                }
                for (strip, columns) in out.chunks_mut(height * width).zip(columns.chunks(width)) {
                    if let (8, Ok(eight)) = (width, <[usize; 8]>::try_from(columns)) {
                        self.gather_columns(values, (row_step, column_step), eight, width, strip);
                        continue;
                    }
                    let (fours, rest) = columns.as_chunks::<4>();
                    for (four, &columns) in fours.iter().enumerate() {
                        self.gather_columns(
                            values,
                            (row_step, column_step),
                            columns,
                            width,
                            &mut strip[4 * four..],
                        );
                    }
                    for (c, &column) in (4 * fours.len()..).zip(rest) {
                        self.gather_columns(
                            values,
                            (row_step, column_step),
                            [column],
                            width,
                            &mut strip[c..],
                        );
                    }
                }
            },
        );
    }

    /// Plain columns of neighbouring rows of a column-major matrix.
    #[inline(always)]
    fn gather_runs<T: Element>(&self, values: &[T], column_step: usize, columns: &[usize], out: &mut [f64]) {
        let rows = self.rows[0]..self.rows[0] + self.rows.len();
        let run = |column: usize| &values[column * column_step..][rows.clone()];
        for (at, (&column, out)) in columns.iter().zip(out.chunks_mut(rows.len())).enumerate() {
            // The processor does not fetch ahead from one run to the next by itself.
            let ahead = run(columns[(at + 2).min(columns.len() - 1)]);
            let (scale, shift) = self.frame.terms(column);
            let ((outs, last_out), (cells, last)) = (out.as_chunks_mut::<8>(), run(column).as_chunks::<8>());
            for ((out, cells), ahead) in outs.iter_mut().zip(cells).zip(ahead.as_chunks::<8>().0) {
                prefetch(ahead);
                *out = std::array::from_fn(|i| cells[i].into() * scale - shift);
            }
            last_out.iter_mut().zip(last).for_each(|(out, &cell)| *out = cell.into() * scale - shift);
            for (out, root) in out.iter_mut().zip(self.roots.map_or(&[][..], |roots| &roots[rows.clone()])) {
                *out *= root;
            }
        }
    }

    /// Several columns at a time, so that each row of the strip takes one vector store.
    #[inline(always)]
    fn gather_columns<T: Element, const N: usize>(
        &self,
        values: &[T],
        (row_step, column_step): (usize, usize),
        columns: [usize; N],
        width: usize,
        out: &mut [f64],
    ) {
        let (first, last, height) = (self.rows[0], self.rows[self.rows.len() - 1], self.rows.len());
        let (mut scale, mut shift, mut sources) = ([0.0; N], [0.0; N], [values; N]);
        for (c, &column) in columns.iter().enumerate() {
            (scale[c], shift[c]) = self.frame.terms(column);
            sources[c] = &values[column * column_step..][..last * row_step + 1];
        }
        let framed = |at: usize, root: f64| -> [f64; N] {
            std::array::from_fn(|c| (sources[c][at].into() * scale[c] - shift[c]) * root)
        };
        if row_step != 1 || width != N {
            for (k, &row) in self.rows.iter().enumerate() {
                out[k * width..][..N].copy_from_slice(&framed(row * row_step, self.root(row)));
            }
            return;
        }
        // The common cases get loops of their own, which the compiler turns into vector code.
        let out = out.as_chunks_mut::<N>().0[..height].iter_mut();
        match self.roots.map(|roots| &roots[..last + 1]) {
            None if last - first + 1 == height => {
                for (out, row) in out.zip(first..last + 1) {
                    *out = framed(row, 1.0);
                }
            }
            None => {
                for (out, &row) in out.zip(self.rows) {
                    *out = framed(row, 1.0);
                }
            }
            Some(roots) => {
                for (out, &row) in out.zip(self.rows) {
                    *out = framed(row, roots[row]);
                }
            }
        }
    }

    /// Neighbouring columns of a row-major matrix, reading each row once.
    #[inline(always)]
    fn gather_rows<T: Element>(
        &self,
        values: &[T],
        row_step: usize,
        columns: std::ops::Range<usize>,
        width: usize,
        out: &mut [f64],
    ) {
        let height = self.rows.len();
        let (scale, shift) = (&self.frame.scale[columns.clone()], &self.frame.shift[columns.clone()]);
        let (scales, shifts) = (scale.as_chunks::<4>().0, shift.as_chunks::<4>().0);
        for (k, &row) in self.rows.iter().enumerate() {
            let root = self.root(row);
            let framed = |value: T, scale: f64, shift: f64| (value.into() * scale - shift * scale) * root;
            let (fours, rest) = values[row * row_step..][columns.clone()].as_chunks::<4>();
            let (mut strip, mut c) = (k * width, 0);
            for ((four, scale), shift) in fours.iter().zip(scales).zip(shifts) {
                let cells: [f64; 4] = std::array::from_fn(|i| framed(four[i], scale[i], shift[i]));
                out[strip + c..][..4].copy_from_slice(&cells);
                c += 4;
                if c == width {
                    (strip, c) = (strip + height * width, 0);
                }
            }
            for (i, &value) in rest.iter().enumerate() {
                let column = 4 * fours.len() + i;
                out[strip + c + i] = framed(value, scale[column], shift[column]);
            }
        }
    }
}
