//! Data frames, which shrink-io encodes as it does files.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::{Deserialize, Serialize};
use shrink_io::{Column, Encoding, Features, Missing, Notice, Predictor, Roles, Source};

use crate::arrays::{self, Array};
use crate::error::{Failure, in_keywords, parse};
use crate::runtime::{self, Need};

/// The features that a frame's columns became.
#[pyclass(frozen, module = "shrink._native")]
pub struct Encoded(pub Features);

#[pymethods]
impl Encoded {
    #[getter]
    fn shape(&self) -> (usize, usize) {
        let matrix = self.0.matrix();
        (matrix.rows(), matrix.columns())
    }
}

/// A named column: numbers, or levels with a code for each row.
#[derive(FromPyObject)]
pub enum Named {
    Numbers(String, Array<f64>),
    Text(String, Vec<String>, Array<i32>),
}

fn borrow(columns: &[Named]) -> Vec<(String, Column<'_>)> {
    (columns.iter())
        .map(|column| match column {
            Named::Numbers(name, values) => (name.clone(), Column::Numbers(values.values())),
            Named::Text(name, levels, codes) => {
                (name.clone(), Column::Text { levels, codes: codes.values() })
            }
        })
        .collect()
}

/// An [`Encoding`] as plain values, which Python can keep and pickle.
#[derive(Serialize, Deserialize)]
struct Plain {
    predictors: Vec<Predictor>,
    missing: Missing,
}

pub fn encoding(plain: &Bound<PyAny>) -> PyResult<Encoding> {
    let Plain { predictors, missing } = parse(plain)?;
    Ok(Encoding::new(predictors, missing).map_err(Failure::from)?)
}

pub fn optional_encoding(plain: &Bound<PyAny>) -> PyResult<Option<Encoding>> {
    (!plain.is_none()).then(|| encoding(plain)).transpose()
}

pub fn plain<'py>(py: Python<'py>, encoding: &Encoding) -> PyResult<Bound<'py, PyAny>> {
    let plain = Plain { predictors: encoding.predictors().to_vec(), missing: encoding.missing() };
    Ok(pythonize::pythonize(py, &plain)?)
}

/// [`Roles`] as keywords.
#[derive(Deserialize)]
struct Keywords {
    targets: Vec<String>,
    features: Vec<String>,
    drop: Vec<String>,
    categorical: Vec<String>,
    missing: Missing,
    weights: Option<String>,
    offsets: Vec<String>,
    label: Option<String>,
}

/// Learns an encoding from `columns`, and gives it with the rows that are kept.
#[pyfunction]
pub fn read<'py>(
    columns: Vec<Named>,
    roles: &Bound<'py, PyAny>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let Keywords { targets, features, drop, categorical, missing, weights, offsets, label } = parse(roles)?;
    let py = roles.py();
    let roles =
        Roles { targets, classes: false, features, drop, categorical, missing, weights, offsets, label };
    let data = runtime::run(py, Need { threads, ..Need::LARGE }, move |_| {
        Ok(shrink_io::read(Source::Columns(&borrow(&columns)), &roles)?)
    })?;
    // Rows are dropped or filled only when that is asked for, so it is no cause for a warning.
    let remark = |notice| {
        (!matches!(notice, &Notice::DroppedRows { .. } | &Notice::Filled { .. }), in_keywords(notice))
    };
    // Each is a vector, or a matrix with a row for each column of the table.
    let stacked = |values: Vec<f64>| match values.len().checked_div(data.schema.rows) {
        Some(count @ 2..) => arrays::owned(py, vec![count, data.schema.rows], values),
        _ => arrays::owned(py, vec![values.len()], values),
    };

    let read = PyDict::new(py);
    read.set_item("remarks", data.notices.iter().map(remark).collect::<Vec<_>>())?;
    read.set_item("encoding", plain(py, &data.encoding)?)?;
    read.set_item("y", stacked(data.y)?)?;
    read.set_item("weights", data.weights.map(stacked).transpose()?)?;
    read.set_item("offset", data.offset.map(stacked).transpose()?)?;
    read.set_item(
        "labels",
        data.labels.as_ref().map(|labels| arrays::listed(py, labels, "uintp")).transpose()?,
    )?;
    read.set_item("x", Encoded(data.x))?;
    Ok(read)
}

/// Lays out `columns` by an encoding that exists.
#[pyfunction]
pub fn encode(
    py: Python,
    #[pyo3(from_py_with = encoding)] by: Encoding,
    columns: Vec<Named>,
) -> PyResult<Encoded> {
    runtime::run(py, Need::LARGE, move |_| Ok(Encoded(by.encode(&borrow(&columns))?)))
}

/// The names of the features that an encoding makes.
#[pyfunction]
pub fn feature_names(#[pyo3(from_py_with = encoding)] of: Encoding) -> Vec<String> {
    of.features()
}
