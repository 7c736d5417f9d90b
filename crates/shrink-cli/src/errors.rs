//! The library's errors in the program's terms: with flags, column names, and rows counted from 1.

use anyhow::anyhow;
use shrink::Error;
use shrink_io::{Dataset, printable};

const FOLDS: &str = "the number of folds";

/// What the library calls each setting, and its flag.
const SETTINGS: [(&str, &str); 13] = [
    (FOLDS, "--folds or --fold-column"),
    ("the number of repeats", "--repeats"),
    ("the share to hold out", "--holdout"),
    ("the number of lambdas", "--n-lambda"),
    ("the least ratio of lambda", "--lambda-min-ratio"),
    ("the tolerance", "--tolerance"),
    ("the adaptive power", "--adaptive"),
    ("gamma", "--gamma"),
    ("the number of replicates", "--replicates"),
    ("the level", "--level"),
    ("k", "--k"),
    ("the largest size", "--max-size"),
    ("the effort", "--effort"),
];

/// The message for an error of any command.
pub fn message(error: &anyhow::Error) -> String {
    error.downcast_ref().map_or_else(|| error.to_string(), with_flag)
}

fn with_flag(error: &Error) -> String {
    let flag = match error {
        Error::NonFinite { what, row, value } => {
            return Error::NonFinite { what, row: row + 1, value: *value }.to_string();
        }
        Error::Alpha(_) => Some("--alpha"),
        Error::Lambda(_) => Some("--lambda"),
        Error::PenaltyFactor { .. } => Some("--penalty-factor"),
        Error::CrossedBounds { .. } => Some("--lower and --upper"),
        Error::TooManyFolds { .. } => Some("--folds"),
        Error::Memory { .. } => Some("--memory-budget"),
        Error::NoAdapter(_) | Error::Device(_) => Some("--backend and `shrink devices`"),
        Error::Setting { name, .. } => SETTINGS.iter().find(|(each, _)| each == name).map(|(_, flag)| *flag),
        _ => None,
    };
    flag.map_or_else(|| error.to_string(), |flag| format!("{error} (see {flag})"))
}

/// The library numbers its columns, and the user knows them by name.
pub fn named(error: Error, data: &Dataset) -> anyhow::Error {
    match error {
        Error::PenaltyFactor { column, .. } | Error::CrossedBounds { column, .. } => {
            let name = format!("'{}'", printable(&data.features[column]));
            anyhow!(with_flag(&error).replacen(&format!("column {column}"), &name, 1))
        }
        _ => error.into(),
    }
}

/// An error of the tuning inside outer folds that are themselves sound.
pub fn inside(error: Error) -> anyhow::Error {
    match error {
        Error::TooManyFolds { .. } | Error::Setting { name: FOLDS, .. } => {
            anyhow!("in the tuning inside a fold, {error} (see --inner-folds)")
        }
        _ => error.into(),
    }
}
