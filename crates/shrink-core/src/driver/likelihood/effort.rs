//! Whether a batch on a working set goes abreast, or one λ after another with a factor.
//!
//! A factor's cost follows from the size of the support. That of iterations depends on how flat the problem is, so it
//! is learnt along the path.

use super::super::space::{Space, Target};
use crate::backend::Strength;
use crate::solve::curvature::Factored;

/// What setting up a batch abreast costs, in iterations.
const OVERHEAD: f64 = 50.0;

/// Counts iterations, each of which serves a whole batch.
#[derive(Debug, Default)]
pub(in super::super) struct Effort {
    /// What the next batch is expected to take.
    expected: usize,
    /// What this batch may take, which is 0 if it is to use a factor, and what it has taken.
    allowed: usize,
    spent: usize,
}

impl Effort {
    /// Decides on a batch that starts from the slopes `last`, which tell nothing if it `is_cold`.
    pub fn plan(&mut self, space: &Space, targets: &[Target], last: &[f64], is_cold: bool) {
        let strength = targets[targets.len() - 1].strength;
        (self.allowed, self.spent) = (0, 0);
        let Some(set) = space.set.filter(|set| set.gram.is_none() && strength != Strength::default()) else {
            return;
        };
        let count = set.predictors.len();
        let is_bound_to_enter = |j: usize| space.linear[j].abs() > 2.0 * strength.l1 * space.terms[j].lasso;
        let is_used = |&c: &usize| last[c] != 0.0 || (is_cold && is_bound_to_enter(c % count));
        let used: Vec<usize> = (0..last.len()).filter(is_used).map(|c| c % count).collect();
        let (stored, cost) = set.columns.stored(&used);
        // The cells of a factor, over those of its columns.
        let (size, bulk) = (used.len() as f64, (used.len() as f64).powi(2) / (stored * cost + 1) as f64);
        // Along a lasso path a factor only grows. It is renewed as l2 moves, and more often as weights do.
        let renewals = match space.training.engine.is_least_squares() {
            true if strength.l2 == 0.0 => 0.0,
            true => 2.5,
            false => 6.0,
        };
        let worth = 40.0 * bulk + renewals * size * (1.0 + bulk / 3.0) / 12.0;
        if worth > OVERHEAD.max(self.expected as f64) {
            self.allowed = (2.0 * (worth + OVERHEAD)) as usize;
        }
    }

    /// The iterations that this batch has left.
    pub(super) fn left(&self) -> usize {
        self.allowed - self.spent
    }

    pub(super) fn spend(&mut self, iterations: usize) {
        self.spent += iterations;
    }

    /// The support grows from one batch to the next, and the iterations about double.
    pub(super) fn conclude(&mut self, is_solved: bool) {
        self.expected = 2 * if is_solved { self.spent } else { self.allowed };
    }
}
