//! A linear prediction rule, however it was fitted.

use std::sync::Arc;

use rayon::prelude::*;

use crate::error::check_length;
use crate::{Error, Matrix, Result};

/// An intercept and coefficients in the data's own units. Zero coefficients take no room.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    pub(crate) intercept: f64,
    pub(crate) predictors: usize,
    /// The predictors that may be in use, ascending. Neighbours on a path share the list.
    pub(crate) columns: Arc<[usize]>,
    pub(crate) values: Vec<f64>,
}

impl Linear {
    /// The constant term.
    pub fn intercept(&self) -> f64 {
        self.intercept
    }

    /// One coefficient per predictor.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.predictors];
        self.support().for_each(|(column, value)| coefficients[column] = value);
        coefficients
    }

    /// The coefficients that are not zero, as (predictor, coefficient) in order.
    pub fn support(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.columns.iter().copied().zip(self.values.iter().copied()).filter(|&(_, value)| value != 0.0)
    }

    /// The number of coefficients that are not zero.
    pub fn nonzero(&self) -> usize {
        self.support().count()
    }

    /// intercept + x · coefficients for each row. An offset is the caller's to add.
    pub fn predict<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Vec<f64>> {
        let x = x.into();
        check_length("a row of x", self.predictors, x.columns())?;
        // Few enough rows that those of a row-major matrix stay in the cache from one column to the next.
        let block = x.dense().map_or(1 << 16, |dense| if dense.row_step == 1 { 4096 } else { 64 });
        let support: Vec<(usize, f64)> = self.support().collect();
        let mut predictions = vec![self.intercept; x.rows()];
        predictions.par_chunks_mut(block).enumerate().with_min_len(1 + 4096 / block).for_each(
            |(index, out)| {
                let rows = index * block..index * block + out.len();
                for &(column, value) in &support {
                    x.visit(column, rows.clone(), |row, cell| out[row - rows.start] += value * cell);
                }
            },
        );
        let Some(row) = predictions.iter().position(|prediction| !prediction.is_finite()) else {
            return Ok(predictions);
        };
        let mut cells = support.iter().map(|&(column, _)| (column, x.get(row, column)));
        Err(match cells.find(|(_, value)| !value.is_finite()) {
            Some((column, value)) => Error::NonFiniteCell { row, column, value },
            None => Error::Overflow { what: "a prediction" },
        })
    }
}
