//! Fitted models, in the data's own units.

use std::sync::Arc;

use rayon::prelude::*;

use crate::error::check_length;
use crate::{Device, Error, Matrix, Result};

/// One fitted linear model, with the evidence that it is right.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) alpha: f64,
    pub(crate) gamma: f64,
    pub(crate) lambda: f64,
    pub(crate) intercept: f64,
    pub(crate) predictors: usize,
    /// The predictors that may be in use, ascending. Neighbours on a path share the list.
    pub(crate) columns: Arc<[usize]>,
    pub(crate) values: Vec<f64>,
    pub(crate) deviance_ratio: f64,
    pub(crate) kkt: f64,
    pub(crate) converged: bool,
    pub(crate) unique: bool,
}

impl Model {
    /// The mix of the penalty: 0 is ridge and 1 is the lasso.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The strength of the penalty.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The share of the penalised fit in a [relaxed](crate::ElasticNet::relaxed) model, and otherwise 1.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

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

    /// The share of the response's variation that the model explains, R². It is 0 for a constant response.
    pub fn deviance_ratio(&self) -> f64 {
        self.deviance_ratio
    }

    /// The largest violation of the optimality conditions on the standardized problem, relative to λ.
    ///
    /// Where λ is below 1e-4 of the largest gradient of the empty model, it is relative to that instead.
    pub fn kkt(&self) -> f64 {
        self.kkt
    }

    /// Whether [`kkt`](Self::kkt) is within the tolerance.
    pub fn converged(&self) -> bool {
        self.converged
    }

    /// False for an unpenalised fit on dependent columns, which other coefficients would match.
    ///
    /// Ridge then gives the fit of least norm, and other α give any one.
    pub fn is_unique(&self) -> bool {
        self.unique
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

/// The models at each λ, largest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    models: Vec<Model>,
    device: Device,
}

impl Path {
    #[doc(hidden)]
    pub fn new(models: Vec<Model>, device: Device) -> Self {
        Self { models, device }
    }

    /// The models, largest λ first. There is at least one.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// Whether every model is within the tolerance.
    pub fn converged(&self) -> bool {
        self.models.iter().all(Model::converged)
    }

    /// The largest [`Model::kkt`] of the models.
    pub fn kkt(&self) -> f64 {
        self.models.iter().map(Model::kkt).fold(0.0, f64::max)
    }

    /// Where the path was computed.
    pub fn device(&self) -> &Device {
        &self.device
    }
}
