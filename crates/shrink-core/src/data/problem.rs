//! The data of one regression.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::reader::ColumnReader;
use super::sample::{Frame, Sample};
use super::survey::inverse_power_of_two;
use crate::error::check_length;
use crate::{Error, Linear, Matrix, Result};

/// Predictors and a response, with optional weights and an offset. Nothing large is copied.
///
/// The vectors are checked here. The cells of `x` are checked by the fit, on its one pass over them.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    x: Matrix<'a>,
    /// One response after another.
    y: Cow<'a, [f64]>,
    /// Empty, or a value for each row, for one output after another.
    offset: Cow<'a, [f64]>,
    /// The first response minus its offset.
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
        Self::of(x.into(), y.into(), y.into())
    }

    /// Borrows the predictors, and copies a matrix with a column for each response.
    ///
    /// Several responses are gaussian, and share one support: a predictor is in the model for all or for none.
    pub fn with_responses<'y>(x: impl Into<Matrix<'a>>, y: impl Into<Matrix<'y>>) -> Result<Self> {
        let y = y.into();
        let cells = (0..y.columns()).flat_map(|column| (0..y.rows()).map(move |row| (row, column)));
        let values: Vec<f64> = cells.map(|(row, column)| y.get(row, column)).collect();
        let first = values.get(..y.rows()).ok_or(Error::Empty { what: "response" })?.to_vec();
        Self::of(x.into(), values.into(), first.into())
    }

    fn of(x: Matrix<'a>, y: Cow<'a, [f64]>, response: Cow<'a, [f64]>) -> Result<Self> {
        check_length("y", x.rows(), response.len())?;
        if x.rows() == 0 || x.columns() == 0 {
            return Err(Error::Empty { what: if x.rows() == 0 { "rows" } else { "predictors" } });
        }
        y.chunks(x.rows()).try_for_each(|y| check_values("y", x.rows(), y))?;
        let rows = (0..x.rows()).collect();
        Ok(Self { x, y, offset: Cow::default(), response, roots: None, weight_unit: 1.0, rows })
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

    /// Adds a known term to each row's prediction. Models then predict the link less this offset.
    ///
    /// With several outputs, it has a value for each row for one output after another. Several responses may also
    /// share one.
    pub fn offset(mut self, offset: &[f64]) -> Result<Self> {
        let rows = self.x.rows();
        check_length("offset", offset.len().max(rows) / rows * rows, offset.len())?;
        offset.chunks(rows).try_for_each(|offset| check_values("offset", rows, offset))?;
        self.offset = offset.to_vec().into();
        self.response = self.y.iter().zip(&offset[..rows]).map(|(y, offset)| y - offset).collect();
        check_values("y minus the offset", self.x.rows(), &self.response)?;
        Ok(self)
    }

    /// The predictors.
    pub fn x(&self) -> &Matrix<'a> {
        &self.x
    }

    /// The response, offset included. Several come one after another.
    pub fn y(&self) -> &[f64] {
        &self.y
    }

    /// The number of responses.
    pub fn responses(&self) -> usize {
        self.y.len() / self.x.rows()
    }

    /// The offset as it was given, which is empty if none was.
    pub fn offsets(&self) -> &[f64] {
        &self.offset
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
    pub fn shifted(&self, change: &[f64]) -> Problem<'_> {
        Problem {
            response: self.response.iter().zip(change).map(|(y, change)| y + change).collect(),
            ..self.borrowed()
        }
    }

    fn borrowed(&self) -> Problem<'_> {
        Problem {
            x: self.x.clone(),
            y: self.y[..].into(),
            offset: self.offset[..].into(),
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

    /// The responses of some rows, one response after another.
    #[doc(hidden)]
    pub fn y_of(&self, rows: &[usize]) -> Vec<f64> {
        self.picked(&self.y, rows)
    }

    /// The offsets of some rows for one output after another, or nothing if there are none.
    pub(crate) fn offsets_of(&self, rows: &[usize], outputs: usize) -> Vec<f64> {
        let offsets = self.picked(&self.offset, rows);
        if outputs > 1 && offsets.len() == rows.len() { offsets.repeat(outputs) } else { offsets }
    }

    fn picked(&self, values: &[f64], rows: &[usize]) -> Vec<f64> {
        let mut picked = Vec::with_capacity(values.len() / self.x.rows() * rows.len());
        values.chunks(self.x.rows()).for_each(|values| picked.extend(rows.iter().map(|&row| values[row])));
        picked
    }

    /// The links of `model` on some ascending rows, offsets included: a column for each output.
    #[doc(hidden)]
    pub fn links(&self, model: &Linear, rows: &[usize]) -> DMatrix<f64> {
        let frame = Frame::identity(self.x.columns());
        let reader = ColumnReader::new(&self.x, Sample { roots: None, ..self.sample(rows, &frame) });
        let mut links = self.offsets_of(rows, model.outputs());
        links.resize(rows.len() * model.outputs(), 0.0);
        for (links, (intercept, support)) in links.chunks_mut(rows.len()).zip(model.each_output()) {
            links.iter_mut().for_each(|link| *link += intercept);
            support.for_each(|(column, coefficient)| {
                reader.visit(column, |k, value| links[k] += coefficient * value)
            });
        }
        DMatrix::from_vec(rows.len(), model.outputs(), links)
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
