//! Exact leave-one-out errors for many k, from one pass over the rows.

use nalgebra::DMatrix;
use shrink_core::Result;
use shrink_core::linalg::{product, view};

use super::figures::{Summary, finite};
use super::{Absent, Figure};

/// The values of k that meet a block of rows at a time.
const BATCH: usize = 128;

/// Σ (r_i/(1 − h_i))² at each k, for a response of length 1.
///
/// With t = k/(e + k) and c = Uᵀy, both parts are those of least squares plus a matrix product:
///
/// ```text
/// r_i     = (y_i − Σ U_ij c_j)          + Σ U_ij · t_j c_j
/// 1 − h_i = (1 − w_i/Σw − Σ U_ij²)      + Σ U_ij² · t_j
/// ```
pub(super) fn press(summary: &Summary, ks: &[f64]) -> Result<Vec<Figure>> {
    let components = summary.components;
    let (rank, saturated) = (components.rank(), components.spare() == 0);
    // Where least squares interpolates, its parts are exactly 0, and nothing cancels however small k is.
    let floor = if saturated { f64::MIN_POSITIVE } else { (1e5 * components.noise).clamp(1e-10, 1e-3) };
    let block_sums = |mut block: DMatrix<f64>, shares: &[f64]| {
        let height = shares.len();
        let (scores, response) = block.as_mut_slice().split_at_mut(height * rank);
        let mut slack: Vec<f64> = shares.iter().map(|share| 1.0 - share).collect();
        let mut squares = Vec::with_capacity(scores.len());
        for (scores, c) in scores.chunks(height).zip(&components.along) {
            squares.extend(scores.iter().map(|u| u * u));
            for ((residual, slack), u) in response.iter_mut().zip(&mut slack).zip(scores) {
                *residual -= u * c;
                *slack -= u * u;
            }
        }
        if components.rest == 0.0 {
            response.fill(0.0);
        }
        if saturated {
            slack.fill(0.0);
        }
        let (squares, mut sums) = (DMatrix::from_vec(height, rank, squares), Vec::with_capacity(ks.len()));
        for ks in ks.chunks(BATCH) {
            let lost = DMatrix::from_fn(rank, ks.len(), |j, i| ks[i] / (components.values[j] + ks[i]));
            let unfitted = DMatrix::from_fn(rank, ks.len(), |j, i| lost[(j, i)] * components.along[j]);
            let more_residual = product(view(&block).subcols(0, rank), view(&unfitted));
            let more_slack = product(view(&squares), view(&lost));
            let each = more_residual.as_slice().chunks(height).zip(more_slack.as_slice().chunks(height));
            sums.extend(each.map(|(more_residual, more_slack)| {
                let residuals =
                    block.as_slice()[height * rank..].iter().zip(more_residual).map(|(a, b)| a + b);
                let slacks = slack.iter().zip(more_slack).map(|(a, b)| a + b);
                let error =
                    |(residual, slack): (f64, f64)| if slack > floor { residual / slack } else { f64::NAN };
                residuals.zip(slacks).map(|pair| error(pair).powi(2)).sum::<f64>()
            }));
        }
        sums
    };
    let blocks = components.map_scores(summary.problem, summary.whole, block_sums)?;
    let total = |i: usize| match blocks.iter().map(|sums| sums[i]).sum::<f64>() {
        sum if sum.is_nan() => Err(if saturated { Absent::NoResidualDf } else { Absent::FullLeverage }),
        sum => finite(sum),
    };
    Ok((0..ks.len()).map(total).collect())
}
