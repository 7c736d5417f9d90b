//! A matrix for serde, as `#[serde(with = "cells")]`: its shape, and its cells column after column.

use nalgebra::DMatrix;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Writes a matrix.
pub fn serialize<S: Serializer>(matrix: &DMatrix<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    (matrix.nrows(), matrix.ncols(), matrix.as_slice()).serialize(serializer)
}

/// Reads a matrix.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DMatrix<f64>, D::Error> {
    let (rows, columns, cells) = <(usize, usize, Vec<f64>)>::deserialize(deserializer)?;
    match rows.checked_mul(columns) == Some(cells.len()) && rows.max(columns) <= cells.len() {
        true => Ok(DMatrix::from_vec(rows, columns, cells)),
        false => Err(D::Error::custom("a matrix's shape does not match its cells")),
    }
}
