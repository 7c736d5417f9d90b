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
    /// c, for one response after another.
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
    pub fn of_block(&self, block: DMatrix<f64>, shares: &[f64]) -> Vec<f64> {
        self.map_block(block, shares, |errors| errors.iter().map(|error| error * error).sum())
    }

    /// What `map` makes of the rows' r/(1 − h) at each k and, within it, for each response that follows U.
    pub fn map_block<T>(&self, block: DMatrix<f64>, shares: &[f64], map: impl Fn(&[f64]) -> T) -> Vec<T> {
        let (height, rank, ks) = (shares.len(), self.values.len(), &self.ks);
        let (scores, responses) = (view(&block).subcols(0, rank), block.ncols() - rank);
        let along = DMatrix::from_column_slice(rank, responses, &self.along);
        let residuals = match self.exact {
            true => DMatrix::zeros(height, responses),
            false => block.columns(rank, responses) - product(scores, view(&along)),
        };
        let squares = block.as_slice()[..height * rank].iter().map(|u| u * u).collect();
        let (squares, mut slack) = (DMatrix::from_vec(height, rank, squares), vec![0.0; height]);
        if !self.saturated {
            slack.iter_mut().zip(shares).for_each(|(slack, share)| *slack = 1.0 - share);
            for squares in squares.as_slice().chunks(height) {
                slack.iter_mut().zip(squares).for_each(|(slack, square)| *slack -= square);
            }
        }
        let mut mapped = Vec::with_capacity(ks.len() * responses);
        for ks in ks.chunks(BATCH.div_ceil(responses)) {
            let lost = DMatrix::from_fn(rank, ks.len(), |j, i| ks[i] / (self.values[j] + ks[i]));
            let unfitted = |j, i| lost[(j, i / responses)] * along[(j, i % responses)];
            let mut errors = product(scores, view(&DMatrix::from_fn(rank, ks.len() * responses, unfitted)));
            let more_slack = product(view(&squares), view(&lost));
            for (i, errors) in errors.as_mut_slice().chunks_mut(height).enumerate() {
                let residuals = &residuals.as_slice()[i % responses * height..];
                let slacks = slack.iter().zip(&more_slack.as_slice()[i / responses * height..]);
                for ((error, residual), (slack, more)) in errors.iter_mut().zip(residuals).zip(slacks) {
                    *error = if slack + more > self.floor {
                        (residual + *error) / (slack + more)
                    } else {
                        f64::NAN
                    };
                }
                mapped.push(map(errors));
            }
        }
        mapped
    }
}
