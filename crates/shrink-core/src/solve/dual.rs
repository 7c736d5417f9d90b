//! A preconditioner for an elastic net with more free coefficients than rows.
//!
//! With S = l2 · diag(ridge) and K = Σ z_j z_jᵀ / ridge_j, Woodbury's identity needs only an n × n factor:
//!
//! ```text
//! (ZᵀZ + S)⁻¹ = S⁻¹ − S⁻¹Zᵀ (I + K / l2)⁻¹ Z S⁻¹
//! ```

use nalgebra::DMatrix;

use super::columns::{Columns, Residual};
use super::curvature::Factored;
use super::newton::Hessian;
use crate::backend::Curvature;
use crate::linalg::{self, view};

/// The identity cancels where a shift is smaller than this.
const LEAST_SHIFT: f64 = 1e-6;

/// Whether a few factors of n × n cost less than plain conjugate gradients on so many columns.
pub(super) fn pays(curvature: Curvature, columns: usize) -> bool {
    matches!(curvature, Curvature::Columns(set) if !set.sparse && set.ones.len().pow(2) <= 350 * columns)
}

#[derive(Debug, Default)]
pub(super) struct Dual {
    /// K, and whether each column is in it.
    kernel: DMatrix<f64>,
    members: Vec<bool>,
    /// The Cholesky factor of I + K / l2, and its l2.
    factor: Option<(DMatrix<f64>, f64)>,
}

impl Dual {
    /// Brings the factor up to date, and gives the columns, if this preconditioner is worth its cost.
    pub fn prepare<'a>(&mut self, hessian: Hessian<'a>, free: &[usize]) -> Option<&'a Columns> {
        let Curvature::Columns(set) = hessian.curvature else {
            return None;
        };
        let n = set.ones.len();
        if !pays(hessian.curvature, free.len()) || free.iter().any(|&j| hessian.shift(j) < LEAST_SHIFT) {
            return None;
        }
        if self.members.is_empty() {
            self.kernel = DMatrix::zeros(n, n);
        }
        let mut members = vec![false; set.columns.len()];
        free.iter().for_each(|&j| members[j] = true);
        self.members.resize(members.len(), false);
        let changed: Vec<usize> = (0..members.len()).filter(|&j| members[j] != self.members[j]).collect();
        for some in changed.chunks(128) {
            let cells = some.iter().flat_map(|&j| set.columns[j].values.iter().copied());
            let columns = DMatrix::from_iterator(n, some.len(), cells);
            let mut scaled = columns.clone();
            for (mut column, &j) in scaled.column_iter_mut().zip(some) {
                column *= if members[j] { 1.0 } else { -1.0 } / hessian.terms[j].ridge;
            }
            linalg::add_product(&mut self.kernel, view(&scaled), view(&columns).transpose());
        }
        self.members = members;
        if !changed.is_empty() || self.factor.as_ref().is_none_or(|(_, l2)| *l2 != hessian.l2) {
            self.factor = linalg::cholesky(&self.kernel / hessian.l2, 1.0).map(|factor| (factor, hessian.l2));
        }
        self.factor.as_ref().map(|_| set)
    }

    /// values ← (ZᵀZ + S)⁻¹ · values, on the columns that were prepared.
    pub fn solve(&self, set: &dyn Factored, (free, shifts): (&[usize], &[f64]), values: &mut [f64]) {
        values.iter_mut().zip(shifts).for_each(|(value, shift)| *value /= shift);
        let mut vectors: Vec<Residual> = set.combine_all(free, &[values]);
        if let Some((factor, _)) = &self.factor {
            linalg::cholesky_solve(factor, &mut vectors[0].values);
        }
        for ((value, product), shift) in
            values.iter_mut().zip(&set.correlate_all(free, &vectors)[0]).zip(shifts)
        {
            *value -= product / shift;
        }
    }
}
