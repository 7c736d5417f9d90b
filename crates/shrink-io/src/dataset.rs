//! The numbers for a fit, and what they stand for.

use std::ops::{Deref, Range};

use shrink_core::{Matrix, Problem};

use crate::{Encoding, Notice};

/// The matrix of features.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Features {
    /// Row `i` of column `j` is `values[j * rows + i]`.
    Dense { rows: usize, columns: usize, values: Vec<f64> },
    /// Column `j` holds the entries `starts[j]..starts[j + 1]`, whose rows are `indices`, ascending.
    Sparse { rows: usize, starts: Vec<u32>, indices: Vec<u32>, values: Vec<f64> },
}

impl Default for Features {
    fn default() -> Self {
        Self::Dense { rows: 0, columns: 0, values: Vec::new() }
    }
}

impl Features {
    /// The same numbers, borrowed.
    ///
    /// # Panics
    ///
    /// If the fields were changed so that they disagree.
    pub fn matrix(&self) -> Matrix<'_> {
        let matrix = match self {
            Self::Dense { rows, columns, values } => Matrix::column_major(values, *rows, *columns),
            Self::Sparse { rows, starts, indices, values } => {
                Matrix::csc((*rows, starts.len() - 1), starts, indices, values)
            }
        };
        matrix.expect("the fields agree")
    }
}

/// What a model predicts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// The names of one or more columns of numbers.
    Numbers(Vec<String>),
    /// A column of classes.
    Classes {
        /// The column's name.
        column: String,
        /// The classes as the table spells them, sorted. A class's number is its place here.
        labels: Vec<String>,
    },
}

impl Default for Response {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

/// What the numbers of a data set stand for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    /// The name of each feature; an indicator's is `Column=level`.
    pub features: Vec<String>,
    /// How the table's columns became those features.
    pub encoding: Encoding,
    /// The targets.
    pub response: Response,
    /// The names of the offsets.
    pub offset_columns: Vec<String>,
    /// The number of rows that were kept.
    pub rows: usize,
    /// What the user should know about how the table was read.
    pub notices: Vec<Notice>,
}

impl Schema {
    /// Each text column, with its indicators.
    pub fn categories(&self) -> impl Iterator<Item = (&String, Range<usize>)> {
        let spans = self.encoding.named().iter().scan(0, |end, predictor| {
            *end += predictor.width();
            Some(predictor.levels.as_ref().map(|_| (&predictor.name, *end - predictor.width()..*end)))
        });
        spans.flatten()
    }
}

/// The numbers for a fit. Every value is finite, and there is at least one row and one feature.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    /// The features. They are sparse if the file is, or if most are indicators.
    pub x: Features,
    /// The targets, one after another, or each row's class number.
    pub y: Vec<f64>,
    /// The weights, all positive, as the table gives them.
    pub weights: Option<Vec<f64>>,
    /// The offsets, one after another.
    pub offset: Option<Vec<f64>>,
    /// Each row's label, numbered from 0 in the sorted order of the labels that occur.
    pub labels: Option<Vec<usize>>,
    /// What the numbers stand for. Its fields can be reached directly.
    pub schema: Schema,
}

impl Deref for Dataset {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        &self.schema
    }
}

impl Dataset {
    /// The numbers as a problem, with their weights and offset.
    pub fn problem(&self) -> shrink_core::Result<Problem<'_>> {
        let x = self.x.matrix();
        let mut problem = match self.y.len() / x.rows().max(1) {
            targets @ 2.. => Problem::with_responses(&x, Matrix::column_major(&self.y, x.rows(), targets)?)?,
            _ => Problem::new(x, &self.y)?,
        };
        if let Some(weights) = &self.weights {
            problem = problem.weights(weights)?;
        }
        if let Some(offset) = &self.offset {
            problem = problem.offset(offset)?;
        }
        Ok(problem)
    }
}
