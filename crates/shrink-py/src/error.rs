//! Failures as Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

/// The program's flags that shrink-io's messages name, and what Python has in their place.
const FLAGS: [(&str, &str); 10] = [
    ("--missing drop", "missing=\"drop\""),
    ("--missing mean", "missing=\"mean\""),
    ("--missing", "`missing`"),
    ("--categorical", "`categorical`"),
    ("--drop", "`drop`"),
    ("--at", "`at`"),
    ("`shrink fit --lambda ", "`shrink.fit(X, y, lambdas="),
    (" --save FILE`", ")`"),
    ("--save", "`save`"),
    ("`shrink cv`", "`shrink.cv`"),
];

pyo3::create_exception!(
    shrink._native,
    SeparatedError,
    PyValueError,
    "No finite fit exists without a penalty."
);

/// An exception that needs no interpreter until it is raised, so that `?` works on any thread.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn value(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }

    /// The exception that suits `cause`, with a message that may say more than it does.
    pub fn of(cause: Option<&shrink::Error>, message: String) -> Self {
        Self(match cause {
            Some(shrink::Error::Memory { .. }) => PyMemoryError::new_err(message),
            Some(shrink::Error::Separated { .. }) => SeparatedError::new_err(message),
            Some(shrink::Error::Device(_)) => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<shrink::Error> for Failure {
    fn from(error: shrink::Error) -> Self {
        Self::of(Some(&error), error.to_string())
    }
}

impl From<shrink_front::Error> for Failure {
    fn from(error: shrink_front::Error) -> Self {
        Self::of(error.library(), error.to_string())
    }
}

impl From<shrink_io::Error> for Failure {
    fn from(error: shrink_io::Error) -> Self {
        use shrink_io::Error::{MissingInput, TooLarge, Unreadable, Unwritable};
        match &error {
            Unreadable { cause, .. } | Unwritable { cause, .. } => {
                Self(std::io::Error::new(cause.kind(), error.to_string()).into())
            }
            TooLarge { .. } => Self(PyMemoryError::new_err(error.to_string())),
            MissingInput(cell) => {
                Self::value(format!("{cell} is a missing value; fill it in, or fit with missing=\"mean\""))
            }
            _ => Self::value(in_keywords(&error)),
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// A message of shrink-io, with keywords for flags.
pub fn in_keywords(message: &impl ToString) -> String {
    FLAGS.iter().fold(message.to_string(), |text, (flag, keyword)| text.replace(flag, keyword))
}

/// Reads plain Python values as `T`. An error names the keyword whose value is wrong.
pub fn parse<T: DeserializeOwned>(value: &Bound<PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut pythonize::Depythonizer::from_object(value)).map_err(|error| {
        let (keyword, message) = (error.path().to_string(), error.inner().to_string());
        let message = message.split_once("Error: ").map_or(&*message, |(_, rest)| rest);
        let message = if keyword == "." { message.to_owned() } else { format!("`{keyword}`: {message}") };
        match PyErr::from(error.into_inner()).is_instance_of::<PyTypeError>(value.py()) {
            true => PyTypeError::new_err(message),
            false => PyValueError::new_err(message),
        }
    })
}
