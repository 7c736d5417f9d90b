//! Seeded data for the tests of ridge and principal components, and plain dense algebra to check them by.

use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use shrink_core::Problem;

pub fn normal(seed: u64, rows: usize, columns: usize) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let size = expected.iter().fold(0f64, |most, value| most.max(value.abs()));
    let close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * size);
    assert!(close, "{actual:?} is not {expected:?}");
}

#[derive(Clone)]
pub struct Data {
    pub x: DMatrix<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
}

/// √w · (x − mean)/length and √w · (y − offset − mean), with weights that average 1.
pub struct Scaled {
    pub z: DMatrix<f64>,
    pub y: DVector<f64>,
    pub means: DVector<f64>,
    pub lengths: DVector<f64>,
    pub mean_y: f64,
}

impl Data {
    /// Correlated columns of unlike means and scales, with weights and an offset.
    pub fn new(seed: u64, n: usize, p: usize) -> Self {
        let e = normal(seed, n, p + 4);
        let x = DMatrix::from_fn(n, p, |i, j| {
            (e[(i, j)] + 2.0 * e[(i, p)] + (j % 7) as f64) * (1 + j % 5) as f64
        });
        let y = (0..n).map(|i| 5.0 + x[(i, 0)] - 0.3 * x[(i, 1)] + 2.0 * e[(i, p + 1)]).collect();
        let weights = (0..n).map(|i| 30.0 * (0.5 * e[(i, p + 2)]).exp()).collect();
        Self { x, y, weights, offset: e.column(p + 3).iter().copied().collect() }
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem::new(&self.x, &self.y).unwrap().weights(&self.weights).unwrap().offset(&self.offset).unwrap()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            x: self.x.select_rows(rows),
            y: pick(&self.y),
            weights: pick(&self.weights),
            offset: pick(&self.offset),
        }
    }

    pub fn scaled(&self) -> Scaled {
        let (n, p) = self.x.shape();
        let weights = DVector::from_column_slice(&self.weights);
        let weights = &weights / weights.mean();
        let y = DVector::from_fn(n, |i, _| self.y[i] - self.offset[i]);
        let (means, mean_y) = (self.x.tr_mul(&weights) / n as f64, y.dot(&weights) / n as f64);
        let centred = DMatrix::from_fn(n, p, |i, j| (self.x[(i, j)] - means[j]) * weights[i].sqrt());
        let lengths = DVector::from_fn(p, |j, _| centred.column(j).norm());
        let z = DMatrix::from_fn(n, p, |i, j| centred[(i, j)] / lengths[j]);
        let y = DVector::from_fn(n, |i, _| (y[i] - mean_y) * weights[i].sqrt());
        Scaled { z, y, means, lengths, mean_y }
    }

    /// The weighted mean squared error of refits by `fit`, with row i held out in fold i mod `folds`.
    pub fn held_out_error(&self, folds: usize, fit: impl Fn(&Scaled) -> DVector<f64>) -> f64 {
        let mut sum = 0.0;
        for fold in 0..folds {
            let (held, kept): (Vec<usize>, Vec<usize>) = (0..self.y.len()).partition(|i| i % folds == fold);
            let scaled = self.select(&kept).scaled();
            let (intercept, slopes) = scaled.in_units(&fit(&scaled));
            let residual = |i: usize| self.y[i] - self.offset[i] - intercept - (self.x.row(i) * &slopes)[0];
            sum += held.iter().map(|&i| self.weights[i] * residual(i).powi(2)).sum::<f64>();
        }
        sum / self.weights.iter().sum::<f64>()
    }
}

impl Scaled {
    pub fn in_units(&self, b: &DVector<f64>) -> (f64, DVector<f64>) {
        let slopes = b.component_div(&self.lengths);
        (self.mean_y - self.means.dot(&slopes), slopes)
    }
}
