//! A linear prediction rule, however it was fitted.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::check_length;
use crate::memory::Budget;
use crate::{Error, Matrix, Result, linalg};

/// One output's intercept, and its coefficients as (predictor, value).
type Output = (f64, Vec<(usize, f64)>);

/// An intercept and coefficients in the data's own units. Zero coefficients take no room.
///
/// A model of several responses or classes has a set of them for each of its [`outputs`](Self::outputs).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Parts", try_from = "Parts")]
pub struct Linear {
    pub(crate) predictors: usize,
    /// The predictors that may be in use, ascending. Neighbours on a path share the list.
    pub(crate) columns: Arc<[usize]>,
    /// For each output, the coefficients of `columns` and then the intercept.
    pub(crate) values: Vec<f64>,
}

impl Linear {
    /// A rule for so many predictors, from each output's intercept and its coefficients as (predictor, value).
    pub fn new(predictors: usize, outputs: impl IntoIterator<Item = Output>) -> Result<Self> {
        let outputs: Vec<Output> = outputs.into_iter().collect();
        let mut columns: Vec<usize> =
            outputs.iter().flat_map(|(_, support)| support).map(|&(column, _)| column).collect();
        columns.sort_unstable();
        columns.dedup();
        if outputs.is_empty() || columns.last().is_some_and(|&last| last >= predictors) {
            return Err(Error::Malformed(
                "a model needs an output, and has only its predictors' coefficients",
            ));
        }
        if predictors > u32::MAX as usize {
            return Err(Error::Malformed("a model has at most 4294967295 predictors"));
        }
        // Each output stores every column that any uses, so a short description can ask for a great deal.
        Budget::new(None)
            .reserve("the model", (8 * columns.len() as u64).saturating_mul(outputs.len() as u64))?;
        let mut values = vec![0.0; (columns.len() + 1) * outputs.len()];
        for (values, (intercept, support)) in values.chunks_mut(columns.len() + 1).zip(outputs) {
            values[columns.len()] = intercept;
            for (column, value) in support {
                values[columns.partition_point(|&other| other < column)] += value;
            }
        }
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(Self { predictors, columns: columns.into(), values }),
            false => Err(Error::Malformed("a model's coefficients must be finite")),
        }
    }

    /// The number of predictors.
    pub fn predictors(&self) -> usize {
        self.predictors
    }

    /// The number of responses or, for the multinomial family, of classes. It is otherwise 1.
    pub fn outputs(&self) -> usize {
        self.values.len() / (self.columns.len() + 1)
    }

    /// The rule of one output alone. Panics if there is no such output.
    pub fn output(&self, output: usize) -> Self {
        let length = self.columns.len() + 1;
        let values = self.values[output * length..][..length].to_vec();
        Self { predictors: self.predictors, columns: self.columns.clone(), values }
    }

    /// The constant term of the first output, which is usually the only one.
    pub fn intercept(&self) -> f64 {
        self.values[self.columns.len()]
    }

    /// The constant term of each output.
    pub fn intercepts(&self) -> Vec<f64> {
        self.each_output().map(|(intercept, _)| intercept).collect()
    }

    /// One coefficient per predictor, for one output after another.
    pub fn coefficients(&self) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.predictors * self.outputs()];
        for (output, (_, support)) in self.each_output().enumerate() {
            support.for_each(|(column, value)| coefficients[output * self.predictors + column] = value);
        }
        coefficients
    }

    /// The coefficients that are not zero, as (predictor, coefficient) in order, for one output after another.
    pub fn support(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.each_output().flat_map(|(_, support)| support)
    }

    /// The number of predictors with a coefficient that is not zero.
    pub fn nonzero(&self) -> usize {
        let length = self.columns.len();
        (0..length)
            .filter(|&at| self.values[at..].iter().step_by(length + 1).any(|&value| value != 0.0))
            .count()
    }

    /// intercept + x · coefficients for each row, with a row's outputs side by side. An offset is the caller's to add.
    ///
    /// For a family other than the gaussian this is the link; see [`Model::predict_mean`](crate::Model::predict_mean).
    pub fn predict<'a>(&self, x: impl Into<Matrix<'a>>) -> Result<Vec<f64>> {
        let (x, outputs) = (x.into(), self.outputs());
        check_length("a row of x", self.predictors, x.columns())?;
        Budget::new(None).reserve("the predictions", (8 * x.rows() as u64).saturating_mul(outputs as u64))?;
        // Few enough rows that they stay in the cache from one column, or one output, to the next.
        let block = x
            .dense()
            .map_or(1 << 16, |dense| if dense.row_step == 1 { (4096 / outputs).max(256) } else { 64 });
        let rules: Vec<Output> = Parts::from(self).outputs;
        let mut predictions: Vec<f64> = linalg::zeros(x.rows(), outputs).data.into();
        let blocks = predictions.par_chunks_mut(block * outputs).enumerate().with_min_len(1 + 4096 / block);
        let faults = blocks.map_init(<[Vec<f64>; 2]>::default, |[sums, copy], (index, out)| {
            let rows = index * block..index * block + out.len() / outputs;
            // Columns are the quicker to add up, which repays a copy if there are many outputs.
            let turned = (outputs >= 4 && self.columns.len() > x.columns() / 8)
                .then(|| x.turned(rows.clone(), copy))
                .flatten();
            let (x, top) = turned.as_ref().map_or((&x, rows.start), |turned| (turned, 0));
            for (output, (intercept, support)) in rules.iter().enumerate() {
                sums.clear();
                sums.resize(rows.len(), *intercept);
                x.add_columns(support, top, sums);
                out[output..].iter_mut().step_by(outputs).zip(&*sums).for_each(|(out, sum)| *out = *sum);
            }
            out.iter().position(|prediction| !prediction.is_finite()).map(|at| index * block * outputs + at)
        });
        let Some(at) = faults.flatten().min() else {
            return Ok(predictions);
        };
        let row = at / outputs;
        let mut cells = self.support().map(|(column, _)| (column, x.get(row, column)));
        Err(match cells.find(|(_, value)| !value.is_finite()) {
            Some((column, value)) => Error::NonFiniteCell { row, column, value },
            None => Error::Overflow { what: "a prediction" },
        })
    }

    /// Each output's intercept and its coefficients that are not zero.
    pub(crate) fn each_output(&self) -> impl Iterator<Item = (f64, impl Iterator<Item = (usize, f64)>)> {
        self.values.chunks(self.columns.len() + 1).map(|values| {
            let all = self.columns.iter().copied().zip(values.iter().copied());
            (values[self.columns.len()], all.filter(|&(_, value)| value != 0.0))
        })
    }
}

impl PartialEq for Linear {
    fn eq(&self, other: &Self) -> bool {
        Parts::from(self) == Parts::from(other)
    }
}

/// A rule without its stored zeros.
#[derive(PartialEq, Serialize, Deserialize)]
struct Parts {
    predictors: usize,
    outputs: Vec<Output>,
}

impl<L: std::borrow::Borrow<Linear>> From<L> for Parts {
    fn from(linear: L) -> Self {
        let linear = linear.borrow();
        let outputs = linear.each_output().map(|(intercept, support)| (intercept, support.collect()));
        Self { predictors: linear.predictors, outputs: outputs.collect() }
    }
}

impl TryFrom<Parts> for Linear {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        Self::new(parts.predictors, parts.outputs)
    }
}
