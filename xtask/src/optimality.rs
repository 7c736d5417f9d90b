//! The λ grid and the optimality conditions, computed from the rows with none of the library's code.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::data::{Data, Family};

/// A fitted model from any tool, in the data's units.
#[derive(Default)]
pub struct Solution {
    pub alpha: f64,
    pub lambda: f64,
    /// One for each output.
    pub intercepts: Vec<f64>,
    /// Output after output.
    pub coefficients: Vec<f64>,
}

/// A change to the plain elastic net.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    Plain,
    /// No coefficient is below 0.
    Nonnegative,
    /// Least squares on the predictors that the lasso selects. The selection itself is not checked.
    Relaxed,
    /// Penalty factors s_y/|b_j|, with b from a ridge fit at l2 = p/n.
    Adaptive,
    /// Penalty factors in the ratios 1, 2, 3, 1, 2, 3, ….
    Factors,
}

/// The standardized problem on a data set.
pub struct Objective<'a> {
    data: &'a Data,
    variant: Variant,
    /// They sum to 1.
    weights: Vec<f64>,
    /// Each column's mean and deviation.
    columns: Vec<(f64, f64)>,
    pub factors: Vec<f64>,
    /// y with a column for each output, classes as indicators.
    targets: DMatrix<f64>,
    response_scale: f64,
    /// The size of each column's gradient when there are only intercepts.
    null_gradients: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub fn new(data: &'a Data, variant: Variant) -> Self {
        let (n, outputs) = (data.rows, data.family.outputs());
        let mut weights = data.weights.clone().unwrap_or_else(|| vec![1.0; n]);
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let columns = (0..data.columns).into_par_iter().map(|j| moments(data.column(j), &weights)).collect();
        let response_scale = match data.family {
            Family::Gaussian => moments(data.y.iter().copied().enumerate(), &weights).1,
            _ => 1.0,
        };
        let targets = match data.family {
            Family::Multinomial(_) => DMatrix::from_fn(n, outputs, |i, k| f64::from(data.y[i] == k as f64)),
            _ => DMatrix::from_column_slice(n, outputs, &data.y),
        };
        let (factors, null_gradients) = (vec![1.0; data.columns], Vec::new());
        let mut this =
            Self { data, variant, weights, columns, factors, targets, response_scale, null_gradients };

        // Without an offset the null model's mean is the same in every row, so centred columns do not see it.
        let mut residuals = this.targets.clone();
        if let Some(offset) = &data.offset {
            let exposures = DMatrix::from_iterator(n, 1, offset.iter().map(|offset| offset.exp()));
            let weights = DMatrix::from_column_slice(n, 1, &this.weights);
            residuals -= &exposures * (this.targets.dot(&weights) / exposures.dot(&weights));
        }
        let gradients = this.gradients(residuals).1;
        let sizes = gradients.as_slice().chunks(outputs).map(|column| column.chunks(this.group()).map(norm));
        this.null_gradients = sizes.map(|sizes| sizes.fold(0.0, worse)).collect();
        if variant == Variant::Adaptive {
            this.factors =
                this.ridge(gradients.transpose()).iter().map(|b| response_scale / b.abs()).collect();
        } else if variant == Variant::Factors {
            let ratios = (0..data.columns).map(|j| (1 + j % 3) as f64);
            let mean = ratios.clone().sum::<f64>() / data.columns as f64;
            this.factors = ratios.map(|ratio| ratio / mean).collect();
        }
        this
    }

    /// `count` log-spaced values from λmax down to `min_ratio`·λmax.
    pub fn grid(&self, alpha: f64, count: usize, min_ratio: f64) -> Vec<f64> {
        let entries = self.null_gradients.iter().zip(&self.factors).map(|(size, factor)| size / factor);
        let largest = entries.fold(0.0, worse) / alpha.max(1e-3);
        (0..count).map(|k| largest * min_ratio.powf(k as f64 / (count - 1).max(1) as f64)).collect()
    }

    /// The largest KKT violation among `solutions`; infinite if one holds a NaN.
    pub fn kkt(&self, solutions: &[Solution]) -> f64 {
        // Enough models at once to make the passes over X matrix products.
        solutions.par_chunks(25).map(|batch| self.batch_kkt(batch)).reduce(|| 0.0, worse)
    }

    fn batch_kkt(&self, batch: &[Solution]) -> f64 {
        let (p, outputs, group) = (self.data.columns, self.targets.ncols(), self.group());
        let slopes = batch.iter().flat_map(|model| model.coefficients.iter().copied());
        let slopes = DMatrix::from_iterator(p, batch.len() * outputs, slopes);
        let mut residuals = self.data.times(&slopes);
        for (m, model) in batch.iter().enumerate() {
            let mut own = residuals.columns_mut(m * outputs, outputs);
            let offset = |i: usize| self.data.offset.as_ref().map_or(0.0, |offset| offset[i]);
            let links = own.map_with_location(|i, k, product| product + model.intercepts[k] + offset(i));
            own.copy_from(&(&self.targets - self.data.family.means(links)));
        }
        let (sums, gradients) = self.gradients(residuals);
        let slopes = slopes.transpose().map_with_location(|_, j, slope| slope * self.columns[j].1);
        let floor = 1e-4 * self.null_gradients.iter().copied().fold(0.0, worse);

        let violation = |first: usize| {
            let model = &batch[first / outputs];
            let columns = (0..p).map(|j| {
                let [b, gradient] =
                    [&slopes, &gradients].map(|all| &all.as_slice()[j * all.nrows() + first..][..group]);
                self.violation(model, self.factors[j], b, gradient)
            });
            columns.fold(norm(&sums[first..][..group]), worse) / model.lambda.max(floor)
        };
        (0..batch.len() * outputs).step_by(group).map(violation).fold(0.0, worse)
    }

    /// How many of a column's coefficients are penalised as one.
    fn group(&self) -> usize {
        if let Family::Responses(responses) = self.data.family { responses } else { 1 }
    }

    /// gradient − l2 b = l1 b/‖b‖ where b ≠ 0, and ‖gradient‖ ≤ l1 elsewhere.
    fn violation(&self, model: &Solution, factor: f64, b: &[f64], gradient: &[f64]) -> f64 {
        let l1 = factor * model.lambda * model.alpha;
        let l2 = factor * model.lambda * (1.0 - model.alpha) / self.response_scale;
        match (self.variant, norm(b)) {
            (Variant::Relaxed, 0.0) => 0.0,
            (Variant::Relaxed, _) => norm(gradient),
            (Variant::Nonnegative, _) if b[0] < 0.0 => f64::INFINITY,
            (Variant::Nonnegative, 0.0) => gradient[0] - l1,
            (_, 0.0) => norm(gradient) - l1,
            (_, size) => gradient
                .iter()
                .zip(b)
                .map(|(g, b)| (g - l2 * b - l1 * (b / size)).powi(2))
                .sum::<f64>()
                .sqrt(),
        }
    }

    /// Σ w r and Σ w z_j r, with an entry and a row for each column r of `residuals`.
    fn gradients(&self, mut residuals: DMatrix<f64>) -> (Vec<f64>, DMatrix<f64>) {
        let weights = DVector::from_column_slice(&self.weights);
        residuals.column_iter_mut().for_each(|mut column| column.component_mul_assign(&weights));
        let sums = residuals.row_sum();
        let gradients = self.data.correlate(&residuals).map_with_location(|k, j, product| {
            let (mean, deviation) = self.columns[j];
            (product - mean * sums[k]) / deviation
        });
        (sums.data.into(), gradients)
    }

    /// Solves (ZᵀWZ + p/n)·b = `right`.
    fn ridge(&self, right: DMatrix<f64>) -> DMatrix<f64> {
        let p = self.data.columns;
        let scales = DMatrix::from_fn(p, p, |i, j| f64::from(i == j) / self.columns[j].1);
        let gram = self.gradients(self.data.times(&scales)).1;
        let penalised = gram + DMatrix::from_diagonal_element(p, p, p as f64 / self.data.rows as f64);
        penalised.cholesky().expect("the penalty makes it definite").solve(&right)
    }
}

/// The mean and deviation of a column that is 0 in the rows that are not among its `entries`.
fn moments(entries: impl Iterator<Item = (usize, f64)> + Clone, weights: &[f64]) -> (f64, f64) {
    let mean: f64 = entries.clone().map(|(i, value)| weights[i] * value).sum();
    let squares: f64 = entries.map(|(i, value)| weights[i] * value * value).sum();
    // No generated column has a mean far above its deviation, so no digits are lost.
    (mean, (squares - mean * mean).sqrt())
}

fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// `f64::max` would pass over a NaN.
pub fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::INFINITY } else { a.max(b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Entries;

    /// Two rows, with z = (−1, 1).
    fn data(family: Family, y: &[f64]) -> Data {
        Data { family, y: y.to_vec(), ..Data::of(2, 1, Entries::ColumnMajor(vec![-1.0, 1.0])) }
    }

    fn model(alpha: f64, lambda: f64, intercepts: &[f64], slopes: &[f64]) -> [Solution; 1] {
        [Solution { alpha, lambda, intercepts: intercepts.to_vec(), coefficients: slopes.to_vec() }]
    }

    #[test]
    fn kkt_measures_the_distance_from_a_solution_worked_by_hand() {
        // z = (−1, 1), s_y = 3 and z·y/n = 3. At λ = 2, α = ½: b = (3 − 1)/(1 + ⅓) = 1.5, or 0.75 per unit of x.
        let dense = Entries::ColumnMajor(vec![0.0, 4.0]);
        let sparse = Entries::Csc { starts: vec![0, 1], rows: vec![1], values: vec![4.0] };
        for x in [dense, sparse] {
            let data = Data { x, ..data(Family::Gaussian, &[2.0, 8.0]) };
            let objective = Objective::new(&data, Variant::Plain);
            let kkt = |intercept, slope| objective.kkt(&model(0.5, 2.0, &[intercept], &[slope]));
            assert_eq!(objective.grid(0.5, 3, 0.25), [6.0, 3.0, 1.5]);
            assert!(kkt(3.5, 0.75) < 1e-15);
            assert_eq!(kkt(5.0, 0.0), 1.0);
            assert_eq!(kkt(4.0, 0.75), 0.25);
            assert_eq!(kkt(3.5, f64::NAN), f64::INFINITY);
        }
    }

    #[test]
    fn an_offset_enters_the_null_model_and_the_links() {
        // Exposures (1, 3) share out the counts (0, 4) as (1, 3), so λmax is 1. At λ = ½ the means are (½, 3½).
        let data = Data { offset: Some(vec![0.0, 3f64.ln()]), ..data(Family::Poisson, &[0.0, 4.0]) };
        let (objective, [low, high]) = (Objective::new(&data, Variant::Plain), [0.5, 3.5 / 3.0].map(f64::ln));
        assert!((objective.grid(1.0, 1, 1.0)[0] - 1.0).abs() < 1e-14);
        assert!(objective.kkt(&model(1.0, 0.5, &[(low + high) / 2.0], &[(high - low) / 2.0])) < 1e-14);
    }

    #[test]
    fn every_family_and_variant_has_its_own_solution_at_half_of_lambda_max() {
        use {Family::*, Variant::*};
        let check = |family, variant, y: &[f64], largest: f64, intercepts: &[f64], slopes: &[f64]| {
            let data = data(family, y);
            let objective = Objective::new(&data, variant);
            let kkt = |slopes: &[f64]| objective.kkt(&model(1.0, largest / 2.0, intercepts, slopes));
            assert!((objective.grid(1.0, 1, 1.0)[0] - largest).abs() < 1e-14, "{family:?}, {variant:?}");
            assert!(kkt(slopes) < 1e-14, "{family:?}, {variant:?}");
            assert!(kkt(&slopes.iter().map(|slope| 1.2 * slope + 0.01).collect::<Vec<_>>()) > 0.01);
        };
        // The fitted means are (¼, ¾) for classes, and (1, 3) for counts.
        let half_log = 3f64.ln() / 2.0;
        check(Binomial, Plain, &[0.0, 1.0], 0.5, &[0.0], &[2.0 * half_log]);
        check(Multinomial(2), Plain, &[0.0, 1.0], 0.5, &[0.0, 0.0], &[-half_log, half_log]);
        check(Poisson, Plain, &[0.0, 4.0], 2.0, &[half_log], &[half_log]);
        check(Responses(2), Plain, &[-3.0, 3.0, -4.0, 4.0], 5.0, &[0.0, 0.0], &[1.5, 2.0]);
        check(Gaussian, Nonnegative, &[3.0, -3.0], 3.0, &[0.0], &[0.0]);
        check(Gaussian, Relaxed, &[-3.0, 3.0], 3.0, &[0.0], &[3.0]);
        // Ridge gives 3/(1 + ½), so the factor is 1½.
        check(Gaussian, Adaptive, &[-3.0, 3.0], 2.0, &[0.0], &[1.5]);
    }
}
