//! The borrowed matrix of predictors.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::sparse::{Index, Sparse};
use crate::error::{Result, check_length};

/// The values of a matrix, in either width.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// Double precision.
    F64(&'a [f64]),
    /// Single precision, widened piece by piece.
    F32(&'a [f32]),
}

/// A number that a [`Matrix`] can hold: `f64` or `f32`.
pub trait Element: Copy + Into<f64> + nalgebra::Scalar + Sync {
    #[doc(hidden)]
    fn values(slice: &[Self]) -> Values<'_>;
}

impl Element for f64 {
    fn values(slice: &[f64]) -> Values<'_> {
        Values::F64(slice)
    }
}

impl Element for f32 {
    fn values(slice: &[f32]) -> Values<'_> {
        Values::F32(slice)
    }
}

impl Values<'_> {
    #[inline(always)]
    pub(crate) fn get(self, at: usize) -> f64 {
        match self {
            Values::F64(values) => values[at],
            Values::F32(values) => values[at].into(),
        }
    }
}

/// Dense storage: cell (i, j) is `values[i * row_step + j * column_step]`, and one of the steps is 1.
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    /// The cells.
    pub values: Values<'a>,
    /// The distance from one row to the next.
    pub row_step: usize,
    /// The distance from one column to the next.
    pub column_step: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage<'a> {
    Dense(Dense<'a>),
    Sparse(Arc<Sparse<'a>>),
}

/// Predictors, one row per observation: dense in either order or sparse, `f64` or `f32`, and always borrowed.
///
/// A `&nalgebra::DMatrix` converts with `into`, so most calls take one directly.
#[derive(Clone, Debug)]
pub struct Matrix<'a> {
    rows: usize,
    columns: usize,
    pub(crate) storage: Storage<'a>,
}

impl<'a> Matrix<'a> {
    /// Borrows values that lie row after row, as in C and NumPy.
    pub fn row_major<T: Element>(values: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        check_length("x", rows.saturating_mul(columns), values.len())?;
        Ok(Self::strided(values, (rows, columns), (columns, 1)))
    }

    /// Borrows values that lie column after column, as in Fortran and R.
    pub fn column_major<T: Element>(values: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        check_length("x", rows.saturating_mul(columns), values.len())?;
        Ok(Self::strided(values, (rows, columns), (1, rows)))
    }

    /// Borrows compressed sparse columns: column j holds the entries `starts[j]..starts[j + 1]`.
    ///
    /// Entries that are out of order or repeated are sorted and summed, in a copy.
    pub fn csc<I: Index, T: Element>(
        (rows, columns): (usize, usize),
        starts: &'a [I],
        row_indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        let sparse = Sparse::from_columns((rows, columns), starts, row_indices, values)?;
        Ok(Self { rows, columns, storage: Storage::Sparse(Arc::new(sparse)) })
    }

    /// Copies compressed sparse rows into columns: row i holds the entries `starts[i]..starts[i + 1]`.
    pub fn csr<I: Index, T: Element>(
        (rows, columns): (usize, usize),
        starts: &[I],
        column_indices: &[I],
        values: &[T],
    ) -> Result<Self> {
        let sparse = Sparse::from_rows((rows, columns), starts, column_indices, values)?;
        Ok(Self { rows, columns, storage: Storage::Sparse(Arc::new(sparse)) })
    }

    fn strided<T: Element>(values: &'a [T], (rows, columns): (usize, usize), steps: (usize, usize)) -> Self {
        let dense = Dense { values: T::values(values), row_step: steps.0, column_step: steps.1 };
        Self { rows, columns, storage: Storage::Dense(dense) }
    }

    /// The number of observations.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of predictors.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The layout of a dense matrix, or `None` for a sparse one.
    pub fn dense(&self) -> Option<Dense<'a>> {
        match self.storage {
            Storage::Dense(dense) => Some(dense),
            Storage::Sparse(_) => None,
        }
    }

    /// The number of cells that are stored.
    pub fn stored(&self) -> usize {
        match &self.storage {
            Storage::Dense(_) => self.rows * self.columns,
            Storage::Sparse(sparse) => sparse.stored(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match &self.storage {
            Storage::Dense(dense) => dense.values.get(row * dense.row_step + column * dense.column_step),
            Storage::Sparse(sparse) => {
                let mut found = 0.0;
                sparse.visit(column, row..row + 1, |_, value| found = value);
                found
            }
        }
    }

    /// Some rows of a row-major matrix, copied to `room` column after column. `None` for any other layout.
    pub(crate) fn turned<'r>(&self, rows: Range<usize>, room: &'r mut Vec<f64>) -> Option<Matrix<'r>> {
        self.dense().filter(|dense| dense.row_step != 1)?;
        room.clear();
        (0..self.columns).for_each(|column| room.extend(rows.clone().map(|row| self.get(row, column))));
        Some(Matrix::strided(room, (rows.len(), self.columns), (1, rows.len())))
    }

    /// out[i] += Σ value · x[top + i, column] over `terms`, in their order, so that every layout gives the same bits.
    pub(crate) fn add_columns(&self, terms: &[(usize, f64)], top: usize, out: &mut [f64]) {
        match &self.storage {
            Storage::Dense(dense) => match dense.values {
                Values::F64(values) => dense.add_columns(values, terms, top, out),
                Values::F32(values) => dense.add_columns(values, terms, top, out),
            },
            Storage::Sparse(sparse) => {
                for &(column, value) in terms {
                    sparse.visit(column, top..top + out.len(), |row, cell| out[row - top] += value * cell);
                }
            }
        }
    }
}

impl Dense<'_> {
    fn add_columns<T: Element>(&self, cells: &[T], terms: &[(usize, f64)], top: usize, out: &mut [f64]) {
        let (cells, step) = (&cells[top * self.row_step..], self.row_step);
        if step == 1 {
            let (length, (fours, rest)) = (out.len(), terms.as_chunks::<4>());
            let run = |(column, value): (usize, f64)| (&cells[column * self.column_step..][..length], value);
            return crate::simd::widest(
                #[inline(always)]
                || {
                    for four in fours {
                        let four = [run(four[0]), run(four[1]), run(four[2]), run(four[3])];
                        for (i, out) in out[..length].iter_mut().enumerate() {
                            *out =
                                four.iter().fold(*out, |sum, (cells, value)| sum + value * cells[i].into());
                        }
                    }
                    for (cells, value) in rest.iter().copied().map(run) {
                        out.iter_mut().zip(cells).for_each(|(out, &cell)| *out += value * cell.into());
                    }
                },
            );
        }
        // A row's sum is one chain of additions, so eight rows go side by side.
        for (out, rows) in out.chunks_mut(8).zip(cells.chunks(8 * step)) {
            let row = |i: usize| i.min(out.len() - 1);
            let rows: [&[T]; 8] = std::array::from_fn(|i| &rows[row(i) * step..][..step]);
            let mut sums: [f64; 8] = std::array::from_fn(|i| out[row(i)]);
            for &(column, value) in terms {
                sums.iter_mut().zip(rows).for_each(|(sum, row)| *sum += value * row[column].into());
            }
            out.copy_from_slice(&sums[..out.len()]);
        }
    }
}

impl<'a> From<&Matrix<'a>> for Matrix<'a> {
    fn from(matrix: &Matrix<'a>) -> Self {
        matrix.clone()
    }
}

impl<'a, T: Element> From<&'a DMatrix<T>> for Matrix<'a> {
    fn from(matrix: &'a DMatrix<T>) -> Self {
        Self::strided(matrix.as_slice(), matrix.shape(), (1, matrix.nrows()))
    }
}
