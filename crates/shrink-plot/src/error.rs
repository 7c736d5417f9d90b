use std::path::PathBuf;

/// The result of making a figure.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a figure was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file's name does not say which format is wanted.
    #[error("cannot tell a figure's format from the name {0:?}; end it in .svg or .png")]
    Format(PathBuf),

    /// The arguments do not belong together, or hold a value that cannot be drawn.
    #[error(transparent)]
    Input(#[from] shrink_core::Error),
}

pub(crate) fn check_length(what: &'static str, expected: usize, actual: usize) -> Result<()> {
    if expected == actual {
        Ok(())
    } else {
        Err(shrink_core::Error::Length { what, expected, actual }.into())
    }
}

/// Refuses a value that is not `valid`.
pub(crate) fn check(name: &'static str, value: f64, valid: bool, allowed: &'static str) -> Result<()> {
    if valid { Ok(()) } else { Err(shrink_core::Error::Setting { name, value, allowed }.into()) }
}

pub(crate) fn check_not_negative(name: &'static str, values: impl IntoIterator<Item = f64>) -> Result<()> {
    let valid = |value: f64| value.is_finite() && value >= 0.0;
    values.into_iter().try_for_each(|value| check(name, value, valid(value), "finite and 0 or more"))
}
