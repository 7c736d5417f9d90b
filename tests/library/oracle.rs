//! The objective, written straight from its definition.

use shrink::nalgebra::{DMatrix, DVector};
use shrink::{Linear, Model};

use super::problems::Case;

/// A case's standardized problem.
pub struct Oracle {
    case: Case,
    /// Weights that sum to 1.
    pub w: DVector<f64>,
    /// Centred and scaled columns. Those left out as constant are zero.
    pub z: DMatrix<f64>,
    pub y: DVector<f64>,
    /// What was taken from each column, and what it was then divided by.
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
    pub s_y: f64,
    pub factors: Vec<f64>,
}

impl Oracle {
    pub fn new(case: &Case) -> Self {
        let case = case.rows(&case.present());
        let (n, p) = case.x.shape();
        let w = DVector::from_vec(case.weights.clone()) / case.weights.iter().sum::<f64>();
        // The second pass removes the rounding of a huge mean.
        let less_mean = |v: &DVector<f64>| v.add_scalar(-w.dot(v));
        let centred = |v: &DVector<f64>| if v.min() == v.max() { v * 0.0 } else { less_mean(&less_mean(v)) };
        let size = |v: &DVector<f64>| length(v.iter().zip(&w).map(|(v, w)| v * w.sqrt()));
        let (mut z, mut centres, mut scales) = (DMatrix::zeros(n, p), Vec::new(), Vec::new());
        for j in 0..p {
            let column = case.x.column(j).into_owned();
            let scale =
                [size(&centred(&column)), size(&column), 1.0].into_iter().find(|&scale| scale > 0.0).unwrap();
            centres.push(if case.intercept { w.dot(&column) } else { 0.0 });
            scales.push(if case.standardize { scale } else { 1.0 });
            z.set_column(j, &(if case.intercept { centred(&column) } else { column } / scales[j]));
        }
        let y = DVector::from_fn(n, |i, _| case.y[i] - case.offset[i]);
        let y = if case.intercept { centred(&y) } else { y };
        let total: f64 = case.factors.iter().sum();
        let factors = case
            .factors
            .iter()
            .map(|factor| if total > 0.0 { factor * p as f64 / total } else { 0.0 })
            .collect();
        Self { s_y: size(&y), case, w, z, y, centres, scales, factors }
    }

    /// Σ w z_j r.
    fn gradient(&self, residual: &DVector<f64>) -> DVector<f64> {
        self.z.tr_mul(&self.w.component_mul(residual))
    }

    /// ZᵀWZ.
    pub fn gram(&self) -> DMatrix<f64> {
        self.z.tr_mul(&DMatrix::from_fn(self.z.nrows(), self.z.ncols(), |i, j| self.w[i] * self.z[(i, j)]))
    }

    /// The largest violation of the optimality conditions, over max(λ, 1e-4 · the largest gradient at zero).
    pub fn kkt(&self, model: &Model) -> f64 {
        let (lambda, coefficients) = (model.lambda(), model.coefficients());
        let b = DVector::from_fn(coefficients.len(), |j, _| coefficients[j] * self.scales[j]);
        let gradient = self.gradient(&(&self.y - &self.z * &b));
        let violation = |j: usize| {
            if self.z.column(j).amax() == 0.0 {
                assert_eq!(coefficients[j], 0.0);
                return 0.0;
            }
            let smooth = gradient[j] - lambda * (1.0 - model.alpha()) * self.factors[j] * b[j] / self.s_y;
            self.outside(j, coefficients[j], smooth, lambda * model.alpha() * self.factors[j])
        };
        (0..b.len()).map(violation).fold(0.0, f64::max)
            / lambda.max(1e-4 * self.gradient(&self.y).amax()).max(1e-300)
    }

    /// How far the `smooth` part of a gradient lies outside what the lasso and the bounds of column j can balance.
    pub fn outside(&self, j: usize, coefficient: f64, smooth: f64, threshold: f64) -> f64 {
        let (lower, upper) = (self.case.lower[j], self.case.upper[j]);
        if !(lower..=upper).contains(&coefficient) {
            return f64::INFINITY;
        }
        let least = if coefficient > 0.0 { threshold } else { -threshold };
        let most = if coefficient < 0.0 { -threshold } else { threshold };
        let below = if coefficient == lower { 0.0 } else { least - smooth };
        let above = if coefficient == upper { 0.0 } else { smooth - most };
        below.max(above).max(0.0)
    }

    /// (ZᵀWZ + λ diag(v) / s_y)⁻¹ ZᵀWy, in the data's units.
    pub fn ridge(&self, lambda: f64) -> Vec<f64> {
        let penalty = DMatrix::from_diagonal(&(DVector::from_vec(self.factors.clone()) * lambda / self.s_y));
        let b = (self.gram() + penalty).lu().solve(&self.gradient(&self.y)).unwrap();
        b.iter().zip(&self.scales).map(|(b, scale)| b / scale).collect()
    }
}

/// The Euclidean norm, without overflow.
pub fn length(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::hypot)
}

/// y − offset − the model's prediction, for every row.
pub fn residuals(case: &Case, model: &Linear) -> Vec<f64> {
    let fitted = &case.x * DVector::from_vec(model.coefficients());
    (0..case.y.len()).map(|i| case.y[i] - case.offset[i] - model.intercept() - fitted[i]).collect()
}

pub fn weighted_mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    values.into_iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
        / weights.iter().sum::<f64>()
}

pub fn mse(case: &Case, model: &Linear) -> f64 {
    weighted_mean(residuals(case, model).iter().map(|r| r * r), &case.weights)
}
