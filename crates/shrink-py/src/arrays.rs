//! NumPy arrays in and out, through the buffer protocol.

use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use shrink::Linear;

/// A contiguous array, borrowed for as long as this lives.
pub struct Array<T>(PyBuffer<T>);

impl<T: Element> Array<T> {
    pub fn new(buffer: PyBuffer<T>) -> PyResult<Self> {
        match buffer.is_c_contiguous() || buffer.is_fortran_contiguous() {
            true => Ok(Self(buffer)),
            false => Err(PyTypeError::new_err("the array must be contiguous")),
        }
    }

    /// The cells, in the order that they have in memory.
    pub fn values(&self) -> &[T] {
        match self.0.item_count() {
            0 => &[],
            // SAFETY: the buffer is contiguous and aligned for T, and its owner cannot free it while it is held. As
            // with NumPy's own functions, the user must not write to an array that another thread is computing on.
            count => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), count) },
        }
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }
}

impl<T: Element + shrink::Element> Array<T> {
    /// The array as a matrix. One of a single dimension is a column.
    pub fn matrix(&self) -> shrink::Result<shrink::Matrix<'_>> {
        let side = |axis: usize| self.shape().get(axis).copied().unwrap_or(1);
        match self.0.is_fortran_contiguous() {
            true => shrink::Matrix::column_major(self.values(), side(0), side(1)),
            false => shrink::Matrix::row_major(self.values(), side(0), side(1)),
        }
    }
}

impl<T: Element> FromPyObject<'_, '_> for Array<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        Self::new(object.extract()?)
    }
}

/// A new `float64` array of zeros, after `fill` has written to it. Pages that it leaves alone take no memory.
pub fn filled<'py>(
    py: Python<'py>,
    shape: &[usize],
    fill: impl FnOnce(&mut [f64]),
) -> PyResult<Bound<'py, PyAny>> {
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = ZEROS.import(py, "numpy", "zeros")?.call1((PyTuple::new(py, shape)?,))?;
    let buffer = PyBuffer::<f64>::get(&array)?;
    if let Some(mut cells) = buffer.as_slice_ptr().filter(|cells| !cells.is_empty()) {
        // SAFETY: the array is new, writable, and seen by nobody else yet.
        fill(unsafe { cells.as_mut() });
    }
    Ok(array)
}

/// A new array of the given shape, whose cells are `values` in C order.
pub fn array<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: impl IntoIterator<Item = f64>,
) -> PyResult<Bound<'py, PyAny>> {
    filled(py, shape, |cells| cells.iter_mut().zip(values).for_each(|(cell, value)| *cell = value))
}

/// Numbers that NumPy reads in place. The array that it makes of them keeps this alive.
#[pyclass(module = "shrink._native")]
struct Owner {
    shape: Vec<usize>,
    values: Vec<f64>,
}

#[pymethods]
impl Owner {
    #[getter]
    fn __array_interface__<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", "f8")?;
        interface.set_item("shape", PyTuple::new(py, &self.shape)?)?;
        interface.set_item("data", (self.values.as_mut_ptr().expose_provenance(), false))?;
        Ok(interface)
    }
}

/// An array of the given shape that takes over `values`, which are in C order, without a copy.
pub fn owned(py: Python<'_>, shape: Vec<usize>, values: Vec<f64>) -> PyResult<Bound<'_, PyAny>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    assert_eq!(shape.iter().product::<usize>(), values.len(), "NumPy would read past the values");
    AS_ARRAY.import(py, "numpy", "asarray")?.call1((Owner { shape, values },))
}

pub fn vector<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyAny>> {
    array(py, &[values.len()], values.iter().copied())
}

/// A new array of whole numbers or of booleans.
pub fn listed<'py>(
    py: Python<'py>,
    values: impl IntoPyObject<'py>,
    dtype: &str,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("numpy")?.call_method1("array", (values, dtype))
}

/// Each output of each model, as a rule of its own.
pub fn outputs<'a>(models: &'a [&Linear]) -> impl Iterator<Item = Linear> + 'a {
    models.iter().flat_map(|model| (0..model.outputs()).map(|output| model.output(output)))
}

/// The coefficients of models of one size: by model, by output if there are several, and by predictor.
pub fn coefficients<'py>(py: Python<'py>, models: &[&Linear]) -> PyResult<Bound<'py, PyAny>> {
    let (count, predictors) = models.first().map_or((1, 0), |model| (model.outputs(), model.predictors()));
    let shape: &[usize] =
        if count > 1 { &[models.len(), count, predictors] } else { &[models.len(), predictors] };
    filled(py, shape, |cells| {
        for (row, output) in cells.chunks_mut(predictors).zip(outputs(models)) {
            output.support().for_each(|(column, value)| row[column] = value);
        }
    })
}

/// Their intercepts: by model, and by output if there are several.
pub fn intercepts<'py>(py: Python<'py>, models: &[&Linear]) -> PyResult<Bound<'py, PyAny>> {
    let count = models.first().map_or(1, |model| model.outputs());
    let shape: &[usize] = if count > 1 { &[models.len(), count] } else { &[models.len()] };
    array(py, shape, models.iter().flat_map(|model| model.intercepts()))
}
