//! Model files, and predictions from them.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use shrink::{Error, Linear};
use shrink_io::{ModelFile, Response};

use crate::arrays::{self, Array};
use crate::error::{Failure, Result, parse};
use crate::frame;
use crate::input::{X, check_offset};
use crate::runtime::{self, Need};

/// So many bytes are taken without asking the system how many it has.
const SURELY_FITS: u64 = 1 << 28;

/// What a prediction gives.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scale {
    Mean,
    Link,
    Class,
}

/// The models of a result or of a file.
#[pyclass(frozen, module = "shrink._native")]
pub struct Models(pub Arc<ModelFile>);

impl Models {
    fn all(&self) -> Vec<&Linear> {
        self.0.models.iter().map(|saved| &saved.linear).collect()
    }
}

/// The predictions of `joined`, which has the outputs of one or more models of `file`, row after row.
fn predict(
    file: &ModelFile,
    joined: &Linear,
    x: &X,
    offset: Option<&Array<f64>>,
    scale: Scale,
) -> Result<Vec<f64>> {
    let x = x.matrix()?;
    let needed = (x.rows() as u64).saturating_mul((joined.outputs() * size_of::<f64>()) as u64);
    if needed > SURELY_FITS && needed > shrink::default_memory_budget() {
        let message = format!(
            "the predictions would need {} MB; choose one model with `at`, or predict fewer rows at a time",
            needed / 1_000_000
        );
        return Err(PyMemoryError::new_err(message).into());
    }
    let (mut links, outputs) = (joined.predict(x)?, file.models[0].linear.outputs());
    if let Some(offset) = offset {
        let rows = links.len() / joined.outputs();
        check_offset(offset, rows)?;
        let (columns, offset) = (offset.shape().get(1).copied().unwrap_or(1), offset.values());
        if columns > 1 && columns != outputs {
            return Err(Error::Length { what: "a row of offset", expected: outputs, actual: columns }.into());
        }
        if let Some(at) = offset.iter().position(|value| !value.is_finite()) {
            return Err(Error::NonFinite { what: "offset", row: at % rows, value: offset[at] }.into());
        }
        for (row, links) in links.chunks_mut(joined.outputs()).enumerate() {
            links.iter_mut().enumerate().for_each(|(at, link)| *link += offset[at % columns * rows + row]);
        }
    }
    match scale {
        Scale::Link => {}
        Scale::Mean => file.family.to_mean(&mut links, outputs),
        Scale::Class => {
            links = file.family.classes(&links, outputs).iter().map(|&class| class as f64).collect()
        }
    }
    Ok(links)
}

#[pymethods]
impl Models {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        runtime::run(py, Need::LARGE, move |_| Ok(Self(Arc::new(ModelFile::load(&path)?))))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let file = Arc::clone(&self.0);
        runtime::run(py, Need::LARGE, move |_| Ok(file.save(&path)?))
    }

    fn to_json(&self) -> PyResult<String> {
        Ok(self.0.to_json().map_err(Failure::from)?)
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Ok(Self(Arc::new(ModelFile::from_json(text).map_err(Failure::from)?)))
    }

    /// All but the coefficients, which may be large.
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (file, all) = (&self.0, PyDict::new(py));
        let classes = match &file.response {
            Response::Classes { labels, .. } => Some(labels),
            Response::Numbers(_) => None,
        };
        all.set_item("family", file.family.to_string())?;
        all.set_item("encoding", frame::plain(py, &file.encoding)?)?;
        all.set_item("features", file.encoding.features())?;
        all.set_item("classes", classes)?;
        all.set_item("offset_columns", &file.offset_columns)?;
        all.set_item("parameter", &file.parameter)?;
        all.set_item(
            "at",
            arrays::array(py, &[file.models.len()], file.models.iter().map(|saved| saved.at))?,
        )?;
        all.set_item("intercept", arrays::intercepts(py, &self.all())?)?;
        all.set_item("best", file.best)?;
        all.set_item("one_se", file.one_se)?;
        Ok(all)
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        arrays::coefficients(py, &self.all())
    }

    /// Predictions by row, by model if `at` leaves several, and by output if there are several.
    fn predict<'py>(
        &self,
        x: X,
        at: Option<&str>,
        offset: Option<Array<f64>>,
        scale: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, file, scale) = (scale.py(), Arc::clone(&self.0), parse::<Scale>(scale)?);
        if scale == Scale::Class && !file.family.has_classes() {
            return Err(Failure::from(shrink_io::Error::NoClasses).into());
        }
        let models = match (at, file.best) {
            (None, None) => self.all(),
            _ => vec![&file.select(at).map_err(Failure::from)?.linear],
        };
        let outputs = arrays::outputs(&models).map(|output| (output.intercept(), output.support().collect()));
        let joined = Linear::new(models[0].predictors(), outputs).map_err(Failure::from)?;
        let axes = [models.len(), if scale == Scale::Class { 1 } else { models[0].outputs() }];

        let need = Need { threads: None, cells: x.cells().saturating_mul(joined.outputs()) };
        let values = runtime::run(py, need, move |_| predict(&file, &joined, &x, offset.as_ref(), scale))?;
        let rows = values.len() / (axes[0] * axes[1]);
        let shape: Vec<usize> = [rows].into_iter().chain(axes.into_iter().filter(|&side| side > 1)).collect();
        arrays::owned(py, shape, values)
    }
}
