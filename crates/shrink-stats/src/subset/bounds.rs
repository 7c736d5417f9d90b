//! Lower bounds on what dropping predictors adds to the residual sum of squares.
//!
//! With S = (RᵀR)⁻¹ and β the fit on all predictors, dropping the set D costs β_Dᵀ (S_DD)⁻¹ β_D. That is at least
//! the cost β_j²/S_jj of any one member. It is also at least 2uᵀβ_D − uᵀS_DD u for any u. Where u has the signs of β,
//! uᵀS_DD u ≤ Σ_D d_j u_j² with d_j = √S_jj · Σ_i max(0, sign(β_i β_j) S_ij)/√S_ii, as in Gershgorin's theorem. Taking
//! u_j = β_j/d_j, the cost is at least Σ_D β_j²/d_j.

use super::triangle::{Rows, Triangle};

/// What it costs, at least, to drop one predictor.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// Its place in the triangle that was measured.
    pub place: usize,
    /// β_j²/S_jj.
    alone: f64,
    /// β_j²/d_j.
    share: f64,
}

/// The bounds for one triangle.
pub(super) struct Bounds {
    /// The dearest first.
    pub costs: Vec<Cost>,
    /// The sums of the smallest shares, from none to all.
    cheapest: Vec<f64>,
    /// The part of a bound that rounding cannot have made.
    trust: f64,
}

impl Bounds {
    /// The predictors of `triangle` must be independent.
    #[inline(always)]
    pub fn of(triangle: &Triangle) -> Self {
        let size = triangle.size;
        let (mut inverse, beta) = (inverse(triangle), triangle.solve(size, size));
        let (mut scales, mut largest) = (vec![0.0; size], 0.0);
        for (j, scale) in scales.iter_mut().enumerate() {
            let row = inverse.row_mut(j);
            for (cell, other) in row.iter_mut().zip(&beta) {
                *cell = if (*cell * other).is_sign_negative() == beta[j].is_sign_negative() {
                    cell.abs()
                } else {
                    0.0
                };
            }
            (*scale, largest) = (row[j].sqrt().recip(), row[j].max(largest));
        }
        let mut sums = vec![0.0; inverse.row(0).len()];
        inverse.combine(0, &scales, 0, &mut sums);

        let rounding = 4.0 * f64::EPSILON * size as f64;
        let doubt = rounding * beta.iter().map(|beta| beta.abs()).sum::<f64>();
        let cost = |place: usize| {
            let alone = ((beta[place] * scales[place]).abs() - doubt).max(0.0).powi(2);
            Cost { place, alone, share: (alone / (sums[place] * scales[place])).max(0.0) }
        };
        let mut costs: Vec<Cost> = (0..size).map(cost).collect();
        // Floats that are not negative sort as their bits do.
        costs.sort_by_key(|cost| !cost.alone.to_bits());
        let mut cheapest: Vec<f64> =
            [0.0].into_iter().chain(costs.iter().rev().map(|cost| cost.share)).collect();
        cheapest.sort_unstable_by_key(|share| share.to_bits());
        (1..=size).for_each(|count| cheapest[count] += cheapest[count - 1]);
        Self { costs, cheapest, trust: 1.0 - 16.0 * rounding * largest }
    }

    /// The least cost of dropping any `count` predictors, which is 1 or more.
    #[inline(always)]
    pub fn of_any(&self, count: usize) -> f64 {
        (self.trust * self.cheapest[count].max(self.costs[self.costs.len() - count].alone)).max(0.0)
    }

    /// The least cost of dropping `count` predictors, of which one is that of `costs[rank]`.
    #[inline(always)]
    pub fn with(&self, rank: usize, count: usize) -> f64 {
        let Cost { alone, share, .. } = self.costs[rank];
        (self.trust * alone.max(share + self.cheapest[count - 1])).max(0.0)
    }
}

/// S from its last row up, since RS = R⁻ᵀ is lower triangular with the diagonal 1/R_ii.
#[inline(always)]
fn inverse(triangle: &Triangle) -> Rows {
    let size = triangle.size;
    let mut inverse = Rows::zeros(size, size);
    let mut sums = vec![0.0; inverse.row(0).len()];
    for i in (0..size).rev() {
        let row = &triangle.rows.row(i)[..size];
        let (pivot, mut diagonal) = (row[i].recip(), 1.0);
        inverse.combine(i + 1, &row[i + 1..], i + 1, &mut sums);
        for j in i + 1..size {
            inverse.row_mut(i)[j] = -pivot * sums[j];
            inverse.row_mut(j)[i] = -pivot * sums[j];
            diagonal += row[j] * sums[j];
        }
        inverse.row_mut(i)[i] = diagonal * pivot * pivot;
    }
    inverse
}
