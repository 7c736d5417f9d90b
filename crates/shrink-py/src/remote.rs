//! What workers compute on their own rows, in forms that travel.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shrink::{Backend, Chunk, Folds, Reply, Request};

use crate::arrays::Array;
use crate::error::Failure;
use crate::input::Rows;
use crate::runtime::{self, Need};

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("MessagePack holds any numbers and lists")
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> shrink::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|cause| {
        shrink::Error::Source(format!("these bytes are damaged, or from another version of shrink ({cause})"))
    })
}

/// The means and covariances of some rows.
#[pyclass(frozen, module = "shrink._native")]
pub struct Moments(pub shrink::Moments);

#[pymethods]
impl Moments {
    #[new]
    fn new(py: Python, rows: Rows, threads: Option<usize>) -> PyResult<Self> {
        runtime::run(py, Need { threads, cells: rows.x.cells() }, move |_| {
            let problem = rows.problem()?;
            let mut moments = shrink::Moments::new(problem.x().columns());
            moments.add(&problem, &Backend::cpu())?;
            Ok(Self(moments))
        })
    }

    #[staticmethod]
    fn empty(predictors: usize) -> Self {
        Self(shrink::Moments::new(predictors))
    }

    fn merged(own: Bound<Self>, other: Py<Self>) -> PyResult<Self> {
        let (py, own) = (own.py(), own.unbind());
        runtime::run(py, Need { threads: None, cells: own.get().0.predictors().pow(2) }, move |_| {
            let mut merged = own.get().0.clone();
            merged.merge(&other.get().0)?;
            Ok(Self(merged))
        })
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn predictors(&self) -> usize {
        self.0.predictors()
    }

    fn to_bytes(&self) -> Vec<u8> {
        to_bytes(&self.0)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(from_bytes(bytes).map_err(Failure::from)?))
    }
}

/// The fold of each row of a chunk.
#[derive(FromPyObject)]
pub enum Dealing {
    Given(Array<usize>),
    /// The number of folds, their seed, and the number of rows with a weight that come before the chunk.
    Shuffled(usize, u64, usize),
}

/// One chunk's reply to a request.
#[pyfunction]
pub fn answer(
    py: Python,
    request: PyBackedBytes,
    rows: Rows,
    dealing: Option<Dealing>,
    threads: Option<usize>,
) -> PyResult<Vec<u8>> {
    runtime::run(py, Need { threads, ..Need::LARGE }, move |_| {
        let (problem, mut dealt) = (rows.problem()?, Vec::new());
        let labels = match &dealing {
            None => None,
            Some(Dealing::Given(labels)) => Some(labels.values()),
            &Some(Dealing::Shuffled(folds, seed, first)) => {
                let labels = Folds::shuffled(folds).seed(seed).labels_at(first, problem.rows().len())?;
                dealt.resize(problem.x().rows(), 0);
                problem.rows().iter().zip(labels).for_each(|(&row, label)| dealt[row] = label);
                Some(&dealt[..])
            }
        };
        let request: Request = from_bytes(&request)?;
        Ok(to_bytes(&request.answer(Chunk { problem: &problem, labels }, &Backend::cpu())?))
    })
}

/// The reply of all the chunks that gave these `replies`, which may be none.
#[pyfunction]
pub fn merge_replies(py: Python, replies: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let cells = replies.iter().map(|reply| reply.len() / size_of::<f64>()).sum();
    runtime::run(py, Need { threads: None, cells }, move |_| {
        let mut merged = Reply::default();
        replies.iter().try_for_each(|reply| merged.merge(from_bytes(reply)?))?;
        Ok(to_bytes(&merged))
    })
}
