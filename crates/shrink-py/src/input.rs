//! The data of a job, as `_arrays.py` hands it over.

use std::mem::replace;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use shrink::{Element, Index, Matrix, Problem};

use crate::arrays::Array;
use crate::frame::Encoded;

/// An array whose cells come in two widths.
enum Either<Narrow, Wide> {
    Narrow(Array<Narrow>),
    Wide(Array<Wide>),
}

impl<N: pyo3::buffer::Element, W: pyo3::buffer::Element> FromPyObject<'_, '_> for Either<N, W> {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(&object)?;
        match buffer.item_size() == size_of::<N>() {
            true => Array::new(buffer.into_typed()?).map(Self::Narrow),
            false => Array::new(buffer.into_typed()?).map(Self::Wide),
        }
    }
}

/// The parts of a CSC or CSR matrix.
#[derive(FromPyObject)]
pub struct Compressed {
    by_column: bool,
    shape: (usize, usize),
    starts: Either<u32, usize>,
    indices: Either<u32, usize>,
    values: Either<f32, f64>,
}

impl Compressed {
    fn matrix(&self) -> shrink::Result<Matrix<'_>> {
        match &self.values {
            Either::Narrow(values) => self.with_values(values.values()),
            Either::Wide(values) => self.with_values(values.values()),
        }
    }

    fn with_values<'a, T: Element>(&'a self, values: &'a [T]) -> shrink::Result<Matrix<'a>> {
        match (&self.starts, &self.indices) {
            (Either::Narrow(starts), Either::Narrow(at)) => self.of(starts.values(), at.values(), values),
            (Either::Wide(starts), Either::Wide(at)) => self.of(starts.values(), at.values(), values),
            _ => Err(shrink::Error::MalformedSparse("its indptr and indices differ in type".to_owned())),
        }
    }

    fn of<'a, I: Index, T: Element>(
        &self,
        starts: &'a [I],
        indices: &'a [I],
        values: &'a [T],
    ) -> shrink::Result<Matrix<'a>> {
        match self.by_column {
            true => Matrix::csc(self.shape, starts, indices, values),
            false => Matrix::csr(self.shape, starts, indices, values),
        }
    }
}

/// Predictors.
pub struct X(Storage);

enum Storage {
    Dense(Either<f32, f64>),
    Sparse(Compressed),
    Encoded(Py<Encoded>),
}

impl FromPyObject<'_, '_> for X {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<Encoded>() {
            Ok(encoded) => Storage::Encoded(encoded.to_owned().unbind()),
            Err(_) if object.is_instance_of::<PyTuple>() => Storage::Sparse(object.extract()?),
            Err(_) => Storage::Dense(object.extract()?),
        }))
    }
}

impl X {
    pub fn matrix(&self) -> shrink::Result<Matrix<'_>> {
        match &self.0 {
            Storage::Dense(Either::Narrow(array)) => array.matrix(),
            Storage::Dense(Either::Wide(array)) => array.matrix(),
            Storage::Sparse(parts) => parts.matrix(),
            Storage::Encoded(encoded) => Ok(encoded.get().0.matrix()),
        }
    }

    /// The number of cells, zeros included.
    pub fn cells(&self) -> usize {
        match &self.0 {
            Storage::Dense(Either::Narrow(array)) => array.values().len(),
            Storage::Dense(Either::Wide(array)) => array.values().len(),
            Storage::Sparse(parts) => parts.shape.0.saturating_mul(parts.shape.1),
            Storage::Encoded(encoded) => encoded.get().0.matrix().stored(),
        }
    }
}

/// The arrays of one regression.
#[derive(FromPyObject)]
pub struct Rows {
    pub x: X,
    /// With a column for each response, if there are several.
    pub y: Array<f64>,
    pub weights: Option<Array<f64>>,
    /// Column-major, if it has a column for each response or class.
    pub offset: Option<Array<f64>>,
}

impl Rows {
    pub fn problem(&self) -> shrink::Result<Problem<'_>> {
        self.weighted(match self.y.shape().len() {
            1 => Problem::new(self.x.matrix()?, self.y.values())?,
            _ => Problem::with_responses(self.x.matrix()?, self.y.matrix()?)?,
        })
    }

    /// Gives `problem` the weights and the offset of these rows.
    pub fn weighted<'a>(&self, mut problem: Problem<'a>) -> shrink::Result<Problem<'a>> {
        if let Some(weights) = &self.weights {
            problem = problem.weights(weights.values())?;
        }
        match &self.offset {
            Some(offset) => {
                check_offset(offset, problem.x().rows())?;
                problem.offset(offset.values())
            }
            None => Ok(problem),
        }
    }
}

/// The library cannot tell an offset that is twice too long from one of two columns.
pub fn check_offset(offset: &Array<f64>, rows: usize) -> shrink::Result<()> {
    match offset.shape()[0] {
        actual if actual != rows => Err(shrink::Error::Length { what: "offset", expected: rows, actual }),
        _ => Ok(()),
    }
}

/// Pairs of training rows and held-out rows.
pub type Splits = Vec<(Array<usize>, Array<usize>)>;

pub fn copied(splits: &Splits) -> Vec<(Vec<usize>, Vec<usize>)> {
    splits.iter().map(|(train, test)| (train.values().to_vec(), test.values().to_vec())).collect()
}

/// Each row's fold, if every row is held out once and trains all the other folds. Such folds share one pass.
pub fn partition(splits: &Splits, rows: usize) -> Option<Vec<usize>> {
    const NONE: usize = usize::MAX;
    let (mut folds, mut seen_in) = (vec![NONE; rows], vec![NONE; rows]);
    for (fold, (train, test)) in splits.iter().enumerate() {
        let (train, test) = (train.values(), test.values());
        let mut is_new = |&row: &usize| seen_in.get_mut(row).is_some_and(|seen| replace(seen, fold) != fold);
        let splits_all = train.len() + test.len() == rows && train.iter().chain(test).all(&mut is_new);
        if !splits_all || test.is_empty() || test.iter().any(|&row| replace(&mut folds[row], fold) != NONE) {
            return None;
        }
    }
    (!folds.contains(&NONE)).then_some(folds)
}
