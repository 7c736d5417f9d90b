//! Standardizing: the only place that knows the data's scales and the intercept.
//!
//! The solver sees columns z_j = (u_j − centre_j) / norm_j and a response that all have a mean square of 1. Whatever
//! the options say about scales goes into each coefficient's [`Term`](crate::backend::Term) instead.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::likelihood::Baseline;
use super::{Engine, RowList, Solutions};
use crate::backend::{Frame, Sample};
use crate::data::moments::COLUMNS;
use crate::data::survey::{Sums, survey};
use crate::{Moments, Precision, Problem, Result};

/// Some rows, standardized by their own means and scales.
#[derive(Clone)]
pub struct Training<'a> {
    pub(super) engine: &'a Engine<'a>,
    /// The weights and the response, unless only moments were given.
    pub(super) problem: Option<&'a Problem<'a>>,
    pub(super) rows: RowList<'a>,
    pub(super) count: usize,
    pub(super) weight: f64,
    pub(super) frame: Frame,
    /// In the frame's units, with the response last. Without an intercept, this undoes the frame's shift.
    pub(super) centre: Vec<f64>,
    /// Likewise: the root mean square about the centre, or 0 for a predictor that is left out as constant.
    pub(super) norm: Vec<f64>,
    /// For each predictor, the scale that the penalty uses, over `norm`.
    pub(super) unit: Vec<f64>,
    /// Zᵀy or, for another loss, the gradient once the intercept is fitted.
    pub(super) linear: Vec<f64>,
    /// ZᵀZ, unless paths on these rows keep a working set.
    pub(super) gram: Option<Arc<DMatrix<f64>>>,
    /// yᵀy: 1, or 0 for a constant response.
    pub(super) total: f64,
    /// Penalty factors that replace the user's, for the adaptive lasso.
    pub(super) factors: Option<Vec<f64>>,
    /// The l1 at which the last penalised coefficient leaves zero.
    pub(super) l1_max: f64,
    /// The least share of l1 that a penalised coefficient has.
    pub(super) least_lasso: f64,
    /// The least denominator of `kkt`.
    pub(super) kkt_floor: f64,
    /// An estimate of the least eigenvalue of `gram`.
    pub(super) flatness: OnceLock<f64>,
    /// Whether the predictors depend on each other, and whether the unpenalised ones do not.
    pub(super) deficient: OnceLock<bool>,
    pub(super) anchored: OnceLock<bool>,
    /// Set if the triangle has shown the predictors to be independent, whatever the Gram matrix says.
    pub(super) independent: OnceLock<()>,
    /// The T of [Z y] = QT, once it has been needed.
    pub(super) triangle: OnceLock<DMatrix<f64>>,
    /// The first of these is likely to be near the first solution.
    pub(super) start: Option<Solutions>,
    /// For a likelihood or several responses.
    pub(super) baseline: Baseline,
}

impl Engine<'_> {
    /// Standardizes some rows. Their `moments` are needed if the engine [uses moments](Self::uses_moments).
    pub fn training<'a>(&'a self, rows: RowList<'a>, moments: Option<Moments>) -> Result<Training<'a>> {
        self.standardize(self.rows().ok().map(|(problem, _)| problem), rows, moments)
    }

    pub(super) fn standardize<'a>(
        &'a self,
        problem: Option<&'a Problem<'a>>,
        rows: RowList<'a>,
        moments: Option<Moments>,
    ) -> Result<Training<'a>> {
        let training = match moments {
            Some(moments) => {
                let Moments { rows: count, weight, frame, mean, covariance } = moments;
                let y = mean.len() - 1;
                let describe = |j: usize| [mean[j], covariance[(j, j)], covariance[(j, y)]];
                let mut training = Training::new(self, rows, (count, weight), frame, describe);
                training.gram = Some(Arc::new(training.correlations(&mean, covariance)));
                training
            }
            None => {
                let problem = problem.ok_or_else(super::no_rows)?;
                let measure = |samples: &[Sample]| {
                    Ok(samples.iter().map(|&sample| Sums::of(problem.x(), sample)).collect())
                };
                let (frame, sums) = survey(&[(problem, rows.get())], None, measure, Sums::clone)?.remove(0);
                let mean_y = sums.columns[self.predictors()][0] / sums.weight;
                let describe = |j: usize| {
                    let [mean, square, with_y] = sums.columns[j].map(|sum| sum / sums.weight);
                    [mean, square - mean * mean, with_y - mean * mean_y]
                };
                let count = rows.get().len();
                Training::new(self, rows, (count, sums.weight), frame, describe)
            }
        };
        Training { problem, ..training }.prepared()
    }
}

impl<'a> Training<'a> {
    /// `describe` gives a column's mean, variance and covariance with the response, in the frame's units.
    fn new(
        engine: &'a Engine<'a>,
        rows: RowList<'a>,
        (count, weight): (usize, f64),
        mut frame: Frame,
        describe: impl Fn(usize) -> [f64; 3],
    ) -> Self {
        let (settings, p) = (engine.settings, engine.predictors());
        let (mut centre, mut norm) = (vec![0.0; p + 1], vec![0.0; p + 1]);
        let (mut unit, mut linear, mut excess_y) = (vec![1.0; p], vec![0.0; p], 0.0);
        for j in (0..=p).rev() {
            let [mean, variance, with_y] = describe(j);
            centre[j] = if settings.intercept { mean } else { -frame.shift[j] * frame.scale[j] };
            let (excess, variance) = (mean - centre[j], variance.max(0.0));
            norm[j] = (variance + excess * excess).sqrt();
            if norm[j] == 0.0 {
                // A constant's scale may be extreme, and must not be applied to other rows.
                (frame.scale[j], centre[j]) = (1.0, 0.0);
            } else if j == p {
                excess_y = excess;
            } else {
                let deviation = if variance > 0.0 { variance.sqrt() } else { norm[j] };
                unit[j] = if settings.standardize { deviation } else { frame.scale[j] } / norm[j];
                linear[j] =
                    if norm[p] > 0.0 { (with_y + excess * excess_y) / (norm[j] * norm[p]) } else { 0.0 };
            }
        }
        let total = if norm[p] > 0.0 { 1.0 } else { 0.0 };
        if total == 0.0 {
            norm[p] = 1.0;
        }
        Self {
            engine,
            rows,
            count,
            weight,
            frame,
            centre,
            norm,
            unit,
            linear,
            total,
            problem: None,
            gram: None,
            factors: None,
            l1_max: 0.0,
            least_lasso: 0.0,
            kkt_floor: 0.0,
            flatness: OnceLock::new(),
            deficient: OnceLock::new(),
            anchored: OnceLock::new(),
            independent: OnceLock::new(),
            triangle: OnceLock::new(),
            start: None,
            baseline: Baseline::default(),
        }
    }

    /// Turns the covariances into ZᵀZ, in place. A constant predictor gets a row and column of the identity.
    fn correlations(&self, mean: &[f64], covariance: DMatrix<f64>) -> DMatrix<f64> {
        let (p, size) = (self.linear.len(), covariance.nrows());
        let inverse: Vec<f64> =
            self.norm[..p].iter().map(|&norm| if norm > 0.0 { norm.recip() } else { 0.0 }).collect();
        let excess: Vec<f64> = (0..p).map(|j| mean[j] - self.centre[j]).collect();
        let mut cells: Vec<f64> = covariance.data.into();
        cells.par_chunks_mut(size).take(p).enumerate().with_min_len(COLUMNS).for_each(|(j, column)| {
            for ((cell, inverse_i), excess_i) in column.iter_mut().zip(&inverse).zip(&excess) {
                *cell = (*cell + excess_i * excess[j]) * (inverse_i * inverse[j]);
            }
            column[j] = 1.0;
        });
        (1..p).for_each(|j| cells.copy_within(j * size..j * size + p, j * p));
        cells.truncate(p * p);
        DMatrix::from_vec(p, p, cells)
    }

    /// The weights and the response, if the rows are in memory.
    pub fn problem(&self) -> Result<&'a Problem<'a>> {
        self.problem.ok_or_else(super::no_rows)
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The sum of the weights as they were given, which is the number of rows if none were.
    pub fn total_weight(&self) -> f64 {
        self.weight * self.problem.map_or(1.0, |problem| problem.weight_unit)
    }

    /// The rows.
    pub fn rows(&self) -> &RowList<'a> {
        &self.rows
    }

    /// ZᵀZ, if the engine [uses moments](Engine::uses_moments). A constant has a row and column of the identity.
    pub fn gram(&self) -> Option<&DMatrix<f64>> {
        self.gram.as_deref()
    }

    /// The arithmetic that [`gram`](Self::gram) was taken in.
    pub fn precision(&self) -> Precision {
        self.engine.precision
    }

    /// Zᵀy, which is all zero for a constant response.
    pub fn linear(&self) -> &[f64] {
        &self.linear
    }

    /// What is taken from predictor j or, last, the response: its mean, or 0 without an intercept.
    pub fn centre_of(&self, j: usize) -> f64 {
        if self.engine.settings.intercept {
            self.frame.shift[j] + self.centre[j] / self.frame.scale[j]
        } else {
            0.0
        }
    }

    /// The root mean square of predictor j about its centre, which is 0 for a constant.
    pub fn scale_of(&self, j: usize) -> f64 {
        self.norm[j] / self.frame.scale[j]
    }

    /// Whether the response differs from its centre at all.
    pub fn response_varies(&self) -> bool {
        self.total > 0.0
    }

    /// The standard deviation of the response, in which all residuals and errors of this set are measured.
    pub fn response_scale(&self) -> f64 {
        self.scale_of(self.linear.len())
    }
}
