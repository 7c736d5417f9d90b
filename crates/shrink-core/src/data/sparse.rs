//! Compressed sparse columns, checked once.

use std::borrow::Cow;
use std::ops::Range;

use super::matrix::{Element, Values};
use crate::error::{Error, Result, check_length};

/// The indices of a sparse matrix, in either width.
#[derive(Clone, Debug)]
pub enum Indices<'a> {
    Narrow(Cow<'a, [u32]>),
    Wide(&'a [usize]),
}

/// An index of a sparse [`Matrix`](crate::Matrix): `usize` or `u32`.
pub trait Index: Copy + Ord {
    #[doc(hidden)]
    fn indices(slice: &[Self]) -> Indices<'_>;
    #[doc(hidden)]
    fn widen(self) -> usize;
}

impl Index for u32 {
    fn indices(slice: &[u32]) -> Indices<'_> {
        Indices::Narrow(slice.into())
    }
    fn widen(self) -> usize {
        self as usize
    }
}

impl Index for usize {
    fn indices(slice: &[usize]) -> Indices<'_> {
        Indices::Wide(slice)
    }
    fn widen(self) -> usize {
        self
    }
}

#[derive(Debug)]
enum Entries<'a> {
    Borrowed(Values<'a>),
    Owned(Vec<f64>),
}

/// Columns whose row indices strictly ascend.
#[derive(Debug)]
pub(crate) struct Sparse<'a> {
    starts: Vec<usize>,
    rows: Indices<'a>,
    entries: Entries<'a>,
}

impl<'a> Sparse<'a> {
    pub fn from_columns<I: Index, T: Element>(
        (rows, columns): (usize, usize),
        starts: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        let starts = checked_starts((columns, rows), starts, indices, values.len())?;
        if starts.windows(2).all(|span| indices[span[0]..span[1]].is_sorted_by(|a, b| a < b)) {
            return Ok(Self {
                starts,
                rows: I::indices(indices),
                entries: Entries::Borrowed(T::values(values)),
            });
        }
        // Transposing sorts, so doing it twice puts the entries in order.
        let (starts, indices, values) = transpose(rows, &starts, indices, values);
        Ok(Self::owned(transpose(columns, &starts, &indices, &values)))
    }

    pub fn from_rows<I: Index, T: Element>(
        shape: (usize, usize),
        starts: &[I],
        indices: &[I],
        values: &[T],
    ) -> Result<Self> {
        let starts = checked_starts(shape, starts, indices, values.len())?;
        crate::memory::Budget::new(None).reserve("the starts of the columns", 20 * shape.1 as u64)?;
        Ok(Self::owned(transpose(shape.1, &starts, indices, values)))
    }

    fn owned((starts, rows, values): (Vec<usize>, Vec<u32>, Vec<f64>)) -> Self {
        Self { starts, rows: Indices::Narrow(rows.into()), entries: Entries::Owned(values) }
    }

    pub fn stored(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub fn stored_in(&self, column: usize) -> usize {
        self.starts[column + 1] - self.starts[column]
    }

    /// Visits the entries of one column that lie in `rows`, as (row, value).
    #[inline(always)]
    pub fn visit(&self, column: usize, rows: Range<usize>, visit: impl FnMut(usize, f64)) {
        #[inline(always)]
        fn each<I: Index, T: Element>(
            at: &[I],
            values: &[T],
            rows: Range<usize>,
            mut visit: impl FnMut(usize, f64),
        ) {
            let first = if rows.start == 0 { 0 } else { at.partition_point(|row| row.widen() < rows.start) };
            for (row, &value) in at[first..].iter().zip(&values[first..]) {
                if row.widen() >= rows.end {
                    break;
                }
                visit(row.widen(), value.into());
            }
        }
        let span = self.starts[column]..self.starts[column + 1];
        let values = match &self.entries {
            Entries::Borrowed(values) => *values,
            Entries::Owned(values) => Values::F64(values),
        };
        match (&self.rows, values) {
            (Indices::Narrow(at), Values::F64(values)) => each(&at[span.clone()], &values[span], rows, visit),
            (Indices::Narrow(at), Values::F32(values)) => each(&at[span.clone()], &values[span], rows, visit),
            (Indices::Wide(at), Values::F64(values)) => each(&at[span.clone()], &values[span], rows, visit),
            (Indices::Wide(at), Values::F32(values)) => each(&at[span.clone()], &values[span], rows, visit),
        }
    }
}

/// Checks a compressed layout of `lines` lines, whose indices must be below `length`.
fn checked_starts<I: Index>(
    (lines, length): (usize, usize),
    starts: &[I],
    indices: &[I],
    values: usize,
) -> Result<Vec<usize>> {
    let malformed = |why: String| Err(Error::MalformedSparse(why));
    if lines.max(length) >= u32::MAX as usize {
        return malformed(format!("a side of {} is past the limit of {}", lines.max(length), u32::MAX - 1));
    }
    check_length("the list of starts", lines + 1, starts.len())?;
    check_length("the list of indices", values, indices.len())?;
    if starts[0].widen() != 0 || starts[lines].widen() != values || !starts.is_sorted() {
        return malformed(format!("its starts must rise from 0 to the number of values, {values}"));
    }
    if let Some(index) = indices.iter().find(|index| index.widen() >= length) {
        return malformed(format!("index {} is not below {length}", index.widen()));
    }
    Ok(starts.iter().map(|start| start.widen()).collect())
}

/// Turns lines into `length` crossing lines with ascending indices, summing repeated entries.
fn transpose<I: Index, T: Element>(
    length: usize,
    starts: &[usize],
    indices: &[I],
    values: &[T],
) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    let entries = || {
        let lines = starts.windows(2).zip(0u32..);
        lines.flat_map(|(span, line)| (span[0]..span[1]).map(move |at| (line, indices[at].widen(), at)))
    };
    let mut new_starts = vec![0; length + 1];
    let mut last_line = vec![u32::MAX; length];
    for (line, index, _) in entries() {
        new_starts[index + 1] += usize::from(std::mem::replace(&mut last_line[index], line) != line);
    }
    for index in 0..length {
        new_starts[index + 1] += new_starts[index];
    }
    let mut ends = new_starts.clone();
    let (mut new_indices, mut new_values) = (vec![0; new_starts[length]], vec![0.0; new_starts[length]]);
    last_line.fill(u32::MAX);
    for (line, index, at) in entries() {
        ends[index] += usize::from(std::mem::replace(&mut last_line[index], line) != line);
        new_indices[ends[index] - 1] = line;
        new_values[ends[index] - 1] += values[at].into();
    }
    (new_starts, new_indices, new_values)
}
