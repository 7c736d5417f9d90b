//! The λ grid and the optimality conditions, computed from the rows with none of the library's code.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::data::{Data, mean_and_deviation};

/// A fitted model from any tool, in the data's units.
pub struct Solution {
    pub alpha: f64,
    pub lambda: f64,
    pub intercept: f64,
    pub coefficients: Vec<f64>,
}

/// The unweighted, standardized gaussian problem on a data set.
pub struct Objective<'a> {
    data: &'a Data,
    /// Each column's mean and deviation.
    columns: Vec<(f64, f64)>,
    response_scale: f64,
    /// max_j |z_j·(y − ȳ)|/n, the lasso's λmax.
    null_gradient: f64,
}

impl<'a> Objective<'a> {
    pub fn new(data: &'a Data) -> Self {
        let n = data.rows;
        let columns =
            (0..data.columns).into_par_iter().map(|j| mean_and_deviation(data.column(j), n)).collect();
        let response_scale = mean_and_deviation(&data.y, n).1;
        let mut objective = Self { data, columns, response_scale, null_gradient: 0.0 };
        objective.null_gradient = objective.gradients(&DMatrix::from_column_slice(n, 1, &data.y)).amax();
        objective
    }

    /// `count` log-spaced values from λmax down to `min_ratio`·λmax.
    pub fn grid(&self, alpha: f64, count: usize, min_ratio: f64) -> Vec<f64> {
        let largest = self.null_gradient / alpha.max(1e-3);
        (0..count).map(|k| largest * min_ratio.powf(k as f64 / (count - 1).max(1) as f64)).collect()
    }

    /// The largest KKT violation among `solutions`; infinite if one holds a NaN.
    pub fn kkt(&self, solutions: &[Solution]) -> f64 {
        // Enough models at once to make the passes over X matrix products.
        solutions.par_chunks(25).map(|batch| self.batch_kkt(batch)).reduce(|| 0.0, worse)
    }

    fn batch_kkt(&self, batch: &[Solution]) -> f64 {
        let data = self.data;
        let fitted =
            data.times(&DMatrix::from_fn(data.columns, batch.len(), |j, k| batch[k].coefficients[j]));
        let residuals = fitted.map_with_location(|i, k, fitted| data.y[i] - batch[k].intercept - fitted);
        let gradients = self.gradients(&residuals);
        let violation = |(k, model): (usize, &Solution)| {
            let l1 = model.lambda * model.alpha;
            let l2 = model.lambda * (1.0 - model.alpha) / self.response_scale;
            // z_j·r/n − l2 b_j = l1 sign(b_j) where b_j ≠ 0, |z_j·r/n| ≤ l1 elsewhere, and Σr = 0.
            let slopes = self.columns.iter().enumerate().map(|(j, (_, deviation))| {
                let (b, gradient) = (model.coefficients[j] * deviation, gradients[(k, j)]);
                if b == 0.0 { gradient.abs() - l1 } else { (gradient - l2 * b - l1.copysign(b)).abs() }
            });
            slopes.fold(residuals.column(k).mean().abs(), worse) / model.lambda.max(1e-4 * self.null_gradient)
        };
        batch.iter().enumerate().map(violation).fold(0.0, worse)
    }

    /// z_j·r/n, with a row for each column r of `residuals`.
    fn gradients(&self, residuals: &DMatrix<f64>) -> DMatrix<f64> {
        let sums = residuals.row_sum();
        self.data.correlate(residuals).map_with_location(|k, j, product| {
            let (mean, deviation) = self.columns[j];
            (product - mean * sums[k]) / (deviation * self.data.rows as f64)
        })
    }
}

/// `f64::max` would pass over a NaN.
pub fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::INFINITY } else { a.max(b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Entries;

    #[test]
    fn kkt_measures_the_distance_from_a_solution_worked_by_hand() {
        // z = (−1, 1), s_y = 3 and z·y/n = 3. At λ = 2, α = ½: b = (3 − 1)/(1 + ⅓) = 1.5, or 0.75 per unit of x.
        let dense = Entries::ColumnMajor(vec![0.0, 4.0]);
        let sparse = Entries::Csc { starts: vec![0, 1], rows: vec![1], values: vec![4.0] };
        for x in [dense, sparse] {
            let data = Data { rows: 2, columns: 1, x, y: vec![2.0, 8.0] };
            let objective = Objective::new(&data);
            let kkt = |intercept, slope| {
                objective.kkt(&[Solution { alpha: 0.5, lambda: 2.0, intercept, coefficients: vec![slope] }])
            };
            assert_eq!(objective.grid(0.5, 3, 0.25), [6.0, 3.0, 1.5]);
            assert!(kkt(3.5, 0.75) < 1e-15);
            assert_eq!(kkt(5.0, 0.0), 1.0);
            assert_eq!(kkt(4.0, 0.75), 0.25);
            assert_eq!(kkt(3.5, f64::NAN), f64::INFINITY);
        }
    }
}
