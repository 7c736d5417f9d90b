//! Exact leave-one-out errors of ridge for many k, a block of rows at a time.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::linalg::{product, view};

/// The values of k that meet a block of rows at a time.
const BATCH: usize = 128;

/// Σ (r_i/(1 − h_i))² at each k, for Z = U · diag(√e) · Vᵀ and a response of length 1.
///
/// With t = k/(e + k) and c = Uᵀy, both parts are those of least squares plus a matrix product:
///
/// ```text
/// r_i     = (y_i − Σ U_ij c_j)          + Σ U_ij · t_j c_j
/// 1 − h_i = (1 − w_i/Σw − Σ U_ij²)      + Σ U_ij² · t_j
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeaveOneOut {
    /// The penalties.
    pub ks: Vec<f64>,
    /// e.
    pub values: Vec<f64>,
    /// c.
    pub along: Vec<f64>,
    /// Whether least squares leaves no residual.
    pub exact: bool,
    /// Whether it gives every row a leverage of 1.
    pub saturated: bool,
    /// A row whose 1 − h is no larger makes the sum NaN.
    pub floor: f64,
}

impl LeaveOneOut {
    pub(super) fn has(&self, columns: usize) -> bool {
        self.values.len() + 1 == columns && self.along.len() + 1 == columns
    }

    /// The sums over some rows of [U y], which have these `shares` of the weight.
    pub fn of_block(&self, mut block: DMatrix<f64>, shares: &[f64]) -> Vec<f64> {
        let (height, rank, ks) = (shares.len(), self.values.len(), &self.ks);
        let (scores, response) = block.as_mut_slice().split_at_mut(height * rank);
        let mut slack: Vec<f64> = shares.iter().map(|share| 1.0 - share).collect();
        let mut squares = Vec::with_capacity(scores.len());
        for (scores, c) in scores.chunks(height).zip(&self.along) {
            squares.extend(scores.iter().map(|u| u * u));
            for ((residual, slack), u) in response.iter_mut().zip(&mut slack).zip(scores) {
                *residual -= u * c;
                *slack -= u * u;
            }
        }
        if self.exact {
            response.fill(0.0);
        }
        if self.saturated {
            slack.fill(0.0);
        }
        let (squares, mut sums) = (DMatrix::from_vec(height, rank, squares), Vec::with_capacity(ks.len()));
        for ks in ks.chunks(BATCH) {
            let lost = DMatrix::from_fn(rank, ks.len(), |j, i| ks[i] / (self.values[j] + ks[i]));
            let unfitted = DMatrix::from_fn(rank, ks.len(), |j, i| lost[(j, i)] * self.along[j]);
            let more_residual = product(view(&block).subcols(0, rank), view(&unfitted));
            let more_slack = product(view(&squares), view(&lost));
            let each = more_residual.as_slice().chunks(height).zip(more_slack.as_slice().chunks(height));
            sums.extend(each.map(|(more_residual, more_slack)| {
                let residuals =
                    block.as_slice()[height * rank..].iter().zip(more_residual).map(|(a, b)| a + b);
                let slacks = slack.iter().zip(more_slack).map(|(a, b)| a + b);
                let error = |(residual, slack): (f64, f64)| {
                    if slack > self.floor { residual / slack } else { f64::NAN }
                };
                residuals.zip(slacks).map(|pair| error(pair).powi(2)).sum::<f64>()
            }));
        }
        sums
    }
}
