//! Whether a batch on a working set goes abreast, or one λ after another with a factor.
//!
//! With k coefficients in use, and b the cells of their factor over those of their columns, a batch with a factor
//! costs about as much as this many iterations abreast:
//!
//! ```text
//! SOLVES · b + renewals · k · (1 + b/3) / COLUMNS_PER_ITERATION
//! ```
//!
//! The iterations that it would take depend on how flat the problem is, so they are learnt along the path.

use super::super::space::{Space, Target};
use crate::backend::Strength;
use crate::solve::curvature::Factored;

/// The solves of a batch.
const SOLVES: f64 = 40.0;

/// The columns whose products with the support cost as much as an iteration.
const COLUMNS_PER_ITERATION: f64 = 12.0;

/// What setting up a batch abreast costs, in iterations.
const OVERHEAD: f64 = 50.0;

/// The bytes that a coefficient of the working set takes in all lanes together.
const BYTES: usize = 1600;

/// Counts iterations, each of which serves a whole batch.
#[derive(Debug, Default)]
pub(in super::super) struct Effort {
    /// What the next batch is expected to take.
    expected: usize,
    /// What this batch may take, which is 0 if it is to use a factor, and what it has taken.
    allowed: usize,
    spent: usize,
    /// The least curvature that the last batch abreast met.
    pub(super) flatness: Option<f64>,
}

impl Effort {
    /// Decides on a batch that starts from the slopes `last`, which tell nothing if it `is_cold`.
    ///
    /// `sharing` paths share the memory budget.
    pub fn plan(
        &mut self,
        space: &Space,
        targets: &[Target],
        (last, is_cold): (&[f64], bool),
        sharing: usize,
    ) {
        let (engine, strength) = (space.training.engine, targets[targets.len() - 1].strength);
        (self.allowed, self.spent) = (0, 0);
        let Some(set) = space.set.filter(|set| set.gram.is_none() && strength != Strength::default()) else {
            return;
        };
        let count = set.predictors.len();
        let is_bound_to_enter = |j: usize| space.linear[j].abs() > 2.0 * strength.l1 * space.terms[j].lasso;
        let is_used = |&c: &usize| last[c] != 0.0 || (is_cold && is_bound_to_enter(c % count));
        let used: Vec<usize> = (0..last.len()).filter(is_used).map(|c| c % count).collect();
        let (stored, cost) = set.columns.stored(&used);
        let (size, bulk) = (used.len() as f64, (used.len() as f64).powi(2) / (stored * cost + 1) as f64);
        // Along a lasso path a factor only grows. It is renewed as weights or l2 move, and most often as both do.
        let renewals = match (engine.is_least_squares(), strength.l2 == 0.0 && engine.outputs == 1) {
            (true, true) => 0.0,
            (false, true) => 1.5,
            (true, false) => 2.5,
            (false, false) => 6.0,
        };
        let worth = SOLVES * bulk + renewals * size * (1.0 + bulk / 3.0) / COLUMNS_PER_ITERATION;
        // The narrow copy takes 4 or 8 bytes a value, of up to twice as many columns as are now in use.
        let bytes = BYTES * (last.len() + set.columns.height() * engine.outputs) + 16 * stored;
        if worth > OVERHEAD.max(self.expected as f64) && engine.budget.fits((bytes * sharing) as u64) {
            self.allowed = (2.0 * (worth + OVERHEAD)) as usize;
        }
    }

    pub(super) fn has_any_left(&self) -> bool {
        self.spent < self.allowed
    }

    /// Counts an iteration, and says whether it may be taken.
    pub(super) fn spend(&mut self) -> bool {
        self.spent += 1;
        self.spent <= self.allowed
    }

    /// The support grows from one batch to the next, and the iterations about double.
    pub(super) fn conclude(&mut self, is_solved: bool, flatness: f64) {
        self.expected = 2 * if is_solved { self.spent } else { self.allowed };
        self.flatness = Some(flatness);
    }
}
