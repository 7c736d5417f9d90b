//! The data of one regression.

use std::borrow::Cow;

use super::sample::{ColumnReader, Frame, Sample};
use super::survey::inverse_power_of_two;
use crate::error::check_length;
use crate::{Error, Linear, Matrix, Result};

/// Predictors and a response, with optional weights and an offset. Nothing large is copied.
///
/// The vectors are checked here. The cells of `x` are checked by the fit, on its one pass over them.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    x: Matrix<'a>,
    y: &'a [f64],
    /// y minus the offset.
    response: Cow<'a, [f64]>,
    /// √(w / `weight_unit`).
    roots: Option<Cow<'a, [f64]>>,
    /// A power of four that keeps sums of weights in range.
    pub(crate) weight_unit: f64,
    rows: Cow<'a, [usize]>,
}

impl<'a> Problem<'a> {
    /// Borrows a matrix with one row per observation, and the response.
    pub fn new(x: impl Into<Matrix<'a>>, y: &'a [f64]) -> Result<Self> {
        let x = x.into();
        check_values("y", x.rows(), y)?;
        match (x.rows(), x.columns()) {
            (0, _) => Err(Error::Empty { what: "rows" }),
            (_, 0) => Err(Error::Empty { what: "predictors" }),
            (rows, _) => Ok(Self {
                x,
                y,
                response: y.into(),
                roots: None,
                weight_unit: 1.0,
                rows: (0..rows).collect(),
            }),
        }
    }

    /// Weights the rows. Only the ratios matter, and rows of weight 0 are absent.
    pub fn weights(mut self, weights: &[f64]) -> Result<Self> {
        check_values("weight", self.x.rows(), weights)?;
        if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
            return Err(Error::NegativeWeight { row, value: weights[row] });
        }
        self.rows = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
        if self.rows.is_empty() {
            return Err(Error::Empty { what: "rows with a weight above 0" });
        }
        let scale = inverse_power_of_two(crate::simd::largest(weights).sqrt());
        self.roots = Some(weights.iter().map(|weight| weight.sqrt() * scale).collect());
        self.weight_unit = scale.recip().powi(2);
        Ok(self)
    }

    /// Adds a known term to each row's prediction. Models then predict the response less this offset.
    pub fn offset(mut self, offset: &[f64]) -> Result<Self> {
        check_values("offset", self.x.rows(), offset)?;
        self.response = self.y.iter().zip(offset).map(|(y, offset)| y - offset).collect();
        check_values("y minus the offset", self.x.rows(), &self.response)?;
        Ok(self)
    }

    /// The predictors.
    pub fn x(&self) -> &Matrix<'a> {
        &self.x
    }

    /// The response, offset included.
    pub fn y(&self) -> &'a [f64] {
        self.y
    }

    /// The rows that are present, ascending: those with a weight above 0.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The same problem on some of its [`rows`](Self::rows), which must ascend.
    #[doc(hidden)]
    pub fn restricted(&self, rows: Vec<usize>) -> Problem<'_> {
        Problem { rows: rows.into(), ..self.borrowed() }
    }

    /// The same problem with each row counted so many times.
    #[doc(hidden)]
    pub fn repeated(&self, counts: &[u32]) -> Problem<'_> {
        let root = |(row, &count): (usize, &u32)| {
            f64::from(count).sqrt() * self.roots.as_ref().map_or(1.0, |roots| roots[row])
        };
        // Whether a row is drawn is a coin toss, so a branch on it would often be mispredicted.
        let (mut rows, mut kept) = (self.rows.to_vec(), 0);
        for &row in &*self.rows {
            rows[kept] = row;
            kept += usize::from(counts[row] > 0);
        }
        rows.truncate(kept);
        Problem {
            roots: Some(counts.iter().enumerate().map(root).collect()),
            rows: rows.into(),
            ..self.borrowed()
        }
    }

    /// The same problem with `change` of each row added to its response.
    #[doc(hidden)]
    pub fn with_response(&self, change: &[f64]) -> Problem<'_> {
        Problem {
            response: self.response.iter().zip(change).map(|(y, change)| y + change).collect(),
            ..self.borrowed()
        }
    }

    fn borrowed(&self) -> Problem<'_> {
        Problem {
            x: self.x.clone(),
            y: self.y,
            response: self.response[..].into(),
            roots: self.roots.as_deref().map(Cow::from),
            weight_unit: self.weight_unit,
            rows: self.rows[..].into(),
        }
    }

    /// A row's weight, in a unit shared by all rows.
    #[doc(hidden)]
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.roots.as_ref().map_or(1.0, |roots| roots[row] * roots[row])
    }

    /// Some of the rows, seen through `frame`.
    #[doc(hidden)]
    pub fn sample<'b>(&'b self, rows: &'b [usize], frame: &'b Frame) -> Sample<'b> {
        Sample { rows, roots: self.roots.as_deref(), response: &self.response, frame }
    }

    /// y − offset − the prediction of `model`, for some ascending rows.
    #[doc(hidden)]
    pub fn residuals(&self, model: &Linear, rows: &[usize]) -> Vec<f64> {
        let frame = Frame::identity(self.x.columns());
        let reader = ColumnReader::new(&self.x, Sample { roots: None, ..self.sample(rows, &frame) });
        let mut residuals: Vec<f64> =
            rows.iter().map(|&row| self.response[row] - model.intercept()).collect();
        for (column, coefficient) in model.support() {
            reader.visit(column, |k, value| residuals[k] -= coefficient * value);
        }
        residuals
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.roots.is_some()
    }

    /// A cell of x or, one column past its last, of the response.
    pub(crate) fn cell(&self, row: usize, column: usize) -> f64 {
        if column < self.x.columns() { self.x.get(row, column) } else { self.response[row] }
    }
}

fn check_values(what: &'static str, rows: usize, values: &[f64]) -> Result<()> {
    check_length(what, rows, values.len())?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(row) => Err(Error::NonFinite { what, row, value: values[row] }),
        None => Ok(()),
    }
}
