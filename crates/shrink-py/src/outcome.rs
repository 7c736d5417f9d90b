//! Results, as Python's objects.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use shrink_front::{Cell, Data, Value};
use shrink_io::Encoding;
use shrink_plot::Format;

use crate::error::{Failure, Result};
use crate::input::Rows;
use crate::models::Models;
use crate::runtime::{self, Need};
use crate::{arrays, frame};

type Object<'py> = Bound<'py, PyAny>;

/// What a job found.
#[pyclass(frozen, module = "shrink._native")]
pub struct Outcome(pub Arc<shrink_front::Outcome>);

fn object<'py>(py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Count(value) => value.into_bound_py_any(py),
        Value::Number(value) => value.into_bound_py_any(py),
        Value::Text(value) => value.into_bound_py_any(py),
        Value::Numbers(values) => arrays::vector(py, values),
        Value::Counts(values) => arrays::listed(py, values, "intp"),
        Value::Bools(values) => arrays::listed(py, values, "bool"),
        Value::Features(names, count) => {
            PyList::new(py, (0..*count).map(|at| names.feature(at))).map(Bound::into_any)
        }
        Value::List(values) => {
            values.iter().map(|value| object(py, value)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            fields.iter().try_for_each(|(key, value)| dict.set_item(key, object(py, value)?))?;
            Ok(dict.into_any())
        }
        Value::Model(model) => arrays::coefficients(py, &[model])?.get_item(0),
        Value::Models(models) => arrays::coefficients(py, models),
    }
}

fn cell(py: Python, cell: Cell) -> PyResult<Object> {
    match cell {
        Cell::Blank => Ok(py.None().into_bound(py)),
        Cell::Text(text) => text.into_bound_py_any(py),
        Cell::Words(words) => words.join(" ").into_bound_py_any(py),
        Cell::Count(count) => count.into_bound_py_any(py),
        Cell::Number(number, _) => number.into_bound_py_any(py),
    }
}

impl Outcome {
    /// Runs `work` on the result, and on its data if that is given again.
    fn with_data<T: Send + 'static>(
        &self,
        py: Python,
        rows: Option<Rows>,
        work: impl Fn(&shrink_front::Outcome, Option<&Data>) -> Result<T> + Send + Sync + 'static,
    ) -> PyResult<T> {
        let outcome = Arc::clone(&self.0);
        runtime::run(py, Need::LARGE, move |_| {
            let problem = rows.as_ref().map(Rows::problem).transpose()?;
            work(
                &outcome,
                problem.as_ref().map(|problem| Data::new(problem, outcome.names().clone())).as_ref(),
            )
        })
    }
}

#[pymethods]
impl Outcome {
    fn keys(&self) -> Vec<&'static str> {
        self.0.fields().into_iter().map(|(key, _)| key).collect()
    }

    fn field<'py>(&self, py: Python<'py>, key: &str) -> PyResult<Object<'py>> {
        let found = self.0.fields().into_iter().find(|(each, _)| *each == key);
        object(py, &found.map_or(Value::Null, |(_, value)| value))
    }

    /// Whether each is a warning, and its text.
    fn remarks(&self) -> Vec<(bool, &str)> {
        self.0.remarks().iter().map(|remark| (remark.warning, &*remark.text)).collect()
    }

    fn text(&self, py: Python) -> PyResult<String> {
        self.with_data(py, None, |outcome, _| Ok(outcome.text()))
    }

    fn table_names(&self) -> Vec<&'static str> {
        self.0.table_names()
    }

    /// The header, the number of columns that name a row, and the columns.
    fn table<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<(Vec<String>, usize, Vec<Bound<'py, PyList>>)> {
        let table = self.0.table(name).map_err(Failure::from)?;
        let columns: Vec<_> = table.header.iter().map(|_| PyList::empty(py)).collect();
        for row in table.rows {
            py.check_signals()?;
            columns.iter().zip(row).try_for_each(|(column, each)| column.append(cell(py, each)?))?;
        }
        Ok((table.header, table.labels, columns))
    }

    fn figure_names(&self) -> Vec<&'static str> {
        self.0.figure_names()
    }

    fn figure(&self, py: Python, name: String, rows: Option<Rows>) -> PyResult<Figure> {
        self.with_data(py, rows, move |outcome, data| Ok(Figure(Arc::new(outcome.figure(&name, data)?))))
    }

    fn save_report(&self, py: Python, path: PathBuf, notes: Vec<String>, rows: Option<Rows>) -> PyResult<()> {
        self.with_data(py, rows, move |outcome, data| {
            let report = outcome.report("", &notes, &outcome.figures(&outcome.figure_names(), data)?);
            Ok(shrink_io::write_atomic(&path, report.as_bytes())?)
        })
    }

    fn models(
        &self,
        #[pyo3(from_py_with = frame::optional_encoding)] encoding: Option<Encoding>,
        offset_columns: Vec<String>,
    ) -> PyResult<Models> {
        Ok(Models(Arc::new(self.0.model_file(encoding, offset_columns).map_err(Failure::from)?)))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(shrink_front::Outcome::from_bytes(bytes).map_err(Failure::from)?)))
    }
}

/// A drawing.
#[pyclass(frozen, module = "shrink._native")]
pub struct Figure(Arc<shrink_plot::Figure>);

#[pymethods]
impl Figure {
    fn caption(&self) -> &str {
        self.0.caption()
    }

    fn svg(&self) -> String {
        self.0.svg()
    }

    fn png(&self, py: Python) -> PyResult<Vec<u8>> {
        let figure = Arc::clone(&self.0);
        runtime::run(py, Need::LARGE, move |_| Ok(figure.png()))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let (figure, format) = (Arc::clone(&self.0), Format::of(&path).map_err(Failure::value)?);
        runtime::run(py, Need::LARGE, move |_| Ok(shrink_io::write_atomic(&path, &figure.bytes(format))?))
    }
}
