//! Runs shrink-front's commands.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};
use shrink::Remote;
use shrink_front::{Command, Data, Family, Job, Labels, Names, Options};
use shrink_io::{Encoding, Response, Schema};

use crate::arrays::Array;
use crate::error::{Failure, parse};
use crate::input::{self, Rows, Splits};
use crate::outcome::Outcome;
use crate::remote::{self, Moments};
use crate::runtime::{self, Need};
use crate::{backend, frame};

/// Where the rows are.
#[derive(FromPyObject)]
pub enum Source {
    Memory(Rows),
    Moments(Py<Moments>),
    /// The number of predictors, and a function from a request's bytes to those of the merged reply.
    Remote(usize, #[pyo3(from_py_with = shared)] Arc<Py<PyAny>>),
}

fn shared(object: &Bound<PyAny>) -> PyResult<Arc<Py<PyAny>>> {
    Ok(Arc::new(object.clone().unbind()))
}

/// `Names` of `_data.py`.
#[derive(FromPyObject)]
pub struct Named {
    features: Vec<String>,
    targets: Vec<String>,
    classes: Vec<String>,
    #[pyo3(from_py_with = frame::optional_encoding)]
    encoding: Option<Encoding>,
}

impl From<Named> for Names {
    fn from(Named { features, targets, classes, encoding }: Named) -> Self {
        let of = |encoding: Encoding| {
            let (features, response) = (encoding.features(), Response::default());
            Names::of(&Schema { features, encoding, response, ..Schema::default() })
        };
        Names { targets, classes, ..encoding.map_or_else(|| Names { features, ..Names::default() }, of) }
    }
}

/// What the folds know of each row.
#[derive(FromPyObject)]
pub enum Labelled {
    /// `fold_ids`, `groups` or `strata`, with a label for each row.
    Each(String, Array<usize>),
    Splits(Splits),
    /// The workers label their own rows.
    Remote(bool),
}

fn command(name: &Bound<PyString>) -> PyResult<Command> {
    Ok(name.to_cow()?.parse().map_err(Failure::value)?)
}

/// The options that a command takes.
#[pyfunction]
pub fn keywords(name: &Bound<PyString>) -> PyResult<Vec<&'static str>> {
    command(name).map(Options::keywords)
}

/// Runs the command of that name.
#[pyfunction]
pub fn run(
    name: &Bound<PyString>,
    #[pyo3(from_py_with = parse)] mut options: Options,
    source: Source,
    names: Named,
    labels: Option<Labelled>,
) -> PyResult<Outcome> {
    let (command, names) = (command(name)?, Arc::new(Names::from(names)));
    let threads = options.threads.take();
    let need = match &source {
        Source::Memory(rows) if command == Command::Fit && options.family == Family::Gaussian => {
            let lambdas = options.lambdas.as_ref().map(Vec::len).or(options.n_lambda).unwrap_or(100);
            Need::path(threads, rows.x.cells().max(rows.y.values().len()), lambdas)
        }
        _ => Need { threads, ..Need::LARGE },
    };
    let outcome = runtime::run(name.py(), need, move |caller| {
        let (splits, folds);
        let labels = match &labels {
            Some(Labelled::Each(kind, labels)) if kind == "groups" => Labels::Groups(labels.values()),
            Some(Labelled::Each(kind, labels)) if kind == "strata" => Labels::Strata(labels.values()),
            Some(Labelled::Each(_, labels)) => Labels::Folds(labels.values()),
            Some(Labelled::Splits(given)) => {
                let rows = if let Source::Memory(rows) = &source { rows.y.shape()[0] } else { 0 };
                folds = input::partition(given, rows);
                splits = if folds.is_some() { Vec::new() } else { input::copied(given) };
                folds.as_deref().map_or(Labels::Splits(&splits), Labels::Folds)
            }
            Some(Labelled::Remote(true)) => Labels::Streamed,
            Some(Labelled::Remote(false)) | None => Labels::None,
        };
        let job = Job::new(command, options.clone()).monitor(caller.monitor());
        job.check_with(labels)?;
        let job = job.backend(backend::open(&options)?);
        let run = |rows| Ok(job.run(&Data { rows, names: Arc::clone(&names), labels })?);
        match &source {
            Source::Memory(rows) => run(shrink_front::Rows::Memory(&rows.problem()?)),
            Source::Moments(moments) => run(shrink_front::Rows::Moments(&moments.get().0)),
            Source::Remote(predictors, ask) => {
                run(shrink_front::Rows::Remote(&Remote::new(*predictors, |request| {
                    let (request, ask) = (remote::to_bytes(request), Arc::clone(ask));
                    let reply = caller.ask(move |py| {
                        Ok(ask.call1(py, (PyBytes::new(py, &request),))?.extract::<PyBackedBytes>(py)?)
                    })?;
                    remote::from_bytes(&reply)
                })))
            }
        }
    })?;
    Ok(Outcome(Arc::new(outcome)))
}
