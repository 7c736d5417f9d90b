//! What the rows so far have shown of one column.

use foldhash::HashMap;

use super::seen::Seen;
use super::{Block, Kind, Plan};
use crate::{Missing, Place};

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub seen: Seen,
    /// Each text's place in `uses`.
    pub spellings: HashMap<String, usize>,
    pub uses: Vec<Use>,
    /// The kept rows without a value.
    pub gaps: usize,
    /// Whether so many rows have all differed that the column is taken for row labels, and no longer read.
    pub is_retired: bool,
    /// The first number, Σ w (x − first) and Σ w. Measured so, a constant column's mean is exactly that constant.
    first: Option<f64>,
    sum: f64,
    weight: f64,
}

/// Where a text first occurs, whether it does in a kept row and, where means are wanted, the weight of those.
#[derive(Clone)]
pub(crate) struct Use {
    pub place: Place,
    pub is_kept: bool,
    pub weight: f64,
}

impl Tally {
    pub(super) fn add(&mut self, plan: &Plan, block: &Block, slot: usize, kind: Kind) {
        let part = &block.columns[slot];
        self.seen.merge(&part.seen);
        self.gaps += part.gaps;
        let mut places = Vec::with_capacity(part.spellings.len());
        for spelling in &part.spellings {
            let at = self.spellings.get(&spelling.text).copied().unwrap_or_else(|| {
                self.spellings.insert(spelling.text.clone(), self.uses.len());
                self.uses.push(Use {
                    place: block.cells.place.at(spelling.line),
                    is_kept: false,
                    weight: 0.0,
                });
                self.uses.len() - 1
            });
            self.uses[at].is_kept |= spelling.is_kept;
            places.push(at);
        }
        if plan.missing != Missing::Mean || plan.is_prediction {
            return;
        }
        // Sums run row by row, so that they do not depend on where the pieces were cut.
        let weights = plan.weights.map(|at| block.column(at));
        let known = block.column(slot).iter().enumerate().filter(|(_, value)| !value.is_nan());
        let mut weighted =
            known.map(|(row, &value)| (value, weights.map_or(1.0, |weights| weights[row]))).peekable();
        match (kind, weighted.peek()) {
            (Kind::Text, _) => {
                weighted.for_each(|(at, weight)| self.uses[places[at as usize]].weight += weight)
            }
            (Kind::Numbers { .. }, Some(&(value, _))) => {
                let first = *self.first.get_or_insert(value);
                let add = |(sum, total), (value, weight): (f64, f64)| {
                    (sum + weight * (value - first), total + weight)
                };
                (self.sum, self.weight) = weighted.fold((self.sum, self.weight), add);
            }
            _ => {}
        }
    }

    pub(super) fn mean(&self) -> f64 {
        self.first.map_or(0.0, |first| first + self.sum / self.weight)
    }

    pub(super) fn is_labels(&self, present: usize) -> bool {
        self.is_retired || self.uses.len() > 1 && self.uses.len() == present - self.seen.missing
    }

    pub(super) fn retire(&mut self) {
        (self.is_retired, self.spellings, self.uses) = (true, HashMap::default(), Vec::new());
    }
}
