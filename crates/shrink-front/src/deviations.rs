//! The spread of predictors, which puts their coefficients in like units for a table or a figure.

use std::collections::BTreeMap;

use rayon::prelude::*;
use shrink::{Error, Linear};
use shrink_core::backend::{ColumnReader, Frame, Sample};

use crate::page::{MOST_ROWS, spread};
use crate::{Result, Rows};

/// About how many cells of a dense matrix are read to rank predictors.
const SAMPLE: usize = 1 << 14;

/// Sums of a column's distance from its first cell. Sparse columns measure from 0, so that they skip their zeros.
#[derive(Clone, Copy, Default)]
struct Sums {
    origin: Option<f64>,
    rows: f64,
    first: f64,
    second: f64,
}

impl Sums {
    fn add(&mut self, reader: &ColumnReader, column: usize, rows: usize) {
        self.origin = self.origin.or(reader.is_sparse(column).then_some(0.0));
        reader.visit(column, |_, value| {
            let distance = value - *self.origin.get_or_insert(value);
            self.first += distance;
            self.second += distance * distance;
        });
        self.rows += rows as f64;
    }

    fn deviation(self) -> f64 {
        (self.second / self.rows - (self.first / self.rows).powi(2)).max(0.0).sqrt()
    }
}

/// The predictors that any of `models` uses, ascending.
fn used<'a>(predictors: usize, models: impl IntoIterator<Item = &'a Linear>) -> Vec<usize> {
    let mut is_used = vec![false; predictors];
    for model in models {
        model.support().for_each(|(column, _)| is_used[column] = true);
    }
    (0..predictors).filter(|&column| is_used[column]).collect()
}

/// The unweighted standard deviation of each of `columns`: from every row, or roughly from a few of the first chunk.
fn deviations(rows: Rows, columns: &[usize], roughly: bool) -> Result<Vec<f64>> {
    let most = if roughly { (SAMPLE / columns.len()).max(8) } else { usize::MAX };
    let mut sums = vec![Sums::default(); columns.len()];
    let pass = rows.each(|problem| {
        let (all, frame) = (problem.rows(), Frame::identity(problem.x().columns()));
        let most = if problem.x().dense().is_some() { most } else { usize::MAX };
        let taken: Vec<usize> = spread(all.len(), most).map(|at| all[at]).collect();
        let reader = ColumnReader::new(problem.x(), Sample { roots: None, ..problem.sample(&taken, &frame) });
        sums.par_iter_mut().zip(columns).for_each(|(sums, &column)| sums.add(&reader, column, taken.len()));
        if roughly { Err(Error::Cancelled) } else { Ok(()) }
    });
    match pass {
        Err(error) if !(roughly && error == Error::Cancelled) => Err(error.into()),
        _ => Ok(sums.into_iter().map(Sums::deviation).collect()),
    }
}

/// The rough deviations of the predictors in use, if a page must choose among their coefficients.
pub fn units(rows: Rows, models: &[&Linear]) -> Result<BTreeMap<usize, f64>> {
    let outputs = models.first().map_or(1, |model| model.outputs());
    let columns = used(rows.predictors(), models.iter().copied());
    if columns.len() * outputs <= MOST_ROWS || !rows.are_at_hand() {
        return Ok(BTreeMap::new());
    }
    Ok(columns.iter().copied().zip(deviations(rows, &columns, true)?).collect())
}

/// Each predictor's deviation, with 1 for those that no model uses. There are none if squares overflow.
pub fn scales<'a>(rows: Rows, models: impl IntoIterator<Item = &'a Linear>) -> Result<Option<Vec<f64>>> {
    if !rows.are_at_hand() {
        return Ok(None);
    }
    let (columns, mut scales) = (used(rows.predictors(), models), vec![1.0; rows.predictors()]);
    for (&column, deviation) in columns.iter().zip(deviations(rows, &columns, false)?) {
        scales[column] = deviation;
    }
    Ok(scales.iter().all(|scale| scale.is_normal()).then_some(scales))
}
