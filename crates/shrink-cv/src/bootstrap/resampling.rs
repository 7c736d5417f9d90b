//! How the bootstrap draws its replicates.

use rand::distr::{Distribution, Uniform};
use shrink_core::{Error, Problem, Result};

use crate::partition::generator;

pub(super) const MAX_REPLICATES: usize = 1_000_000;

/// The kind of bootstrap, and its size. A seed gives the same result at any number of threads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Resampling {
    pub(crate) rows: bool,
    pub(crate) replicates: usize,
    pub(crate) level: f64,
    seed: u64,
}

impl Resampling {
    /// The unconditional bootstrap: draws rows with replacement. A row keeps its weight each time it is drawn.
    pub fn rows(replicates: usize) -> Self {
        Self { rows: true, replicates, level: 0.95, seed: 0 }
    }

    /// The conditional bootstrap: keeps X, and adds residuals drawn with replacement to the fitted values.
    ///
    /// The residuals are first centred, and scaled by √(n / residual degrees of freedom). With weights, each row's
    /// variance is taken to be proportional to 1 / weight.
    pub fn residuals(replicates: usize) -> Self {
        Self { rows: false, ..Self::rows(replicates) }
    }

    /// The coverage of the percentile intervals, 0.95 by default.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// Other draws. The default seed is 0, so a run repeats.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The rows, or the rows of the residuals, that one replicate draws: one for each row that is present.
    pub fn draws<'a>(&self, problem: &'a Problem, replicate: usize) -> impl Iterator<Item = usize> + 'a {
        let (rows, mut generator) = (problem.rows(), generator(self.seed, replicate, usize::MAX / 2));
        let positions = Uniform::new(0, rows.len()).expect("a problem has rows");
        rows.iter().map(move |_| rows[positions.sample(&mut generator)])
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(2..=MAX_REPLICATES).contains(&self.replicates) {
            let value = self.replicates as f64;
            return Err(Error::Setting {
                name: "the number of replicates",
                value,
                allowed: "from 2 to 1000000",
            });
        }
        match self.level > 0.0 && self.level < 1.0 {
            true => Ok(()),
            false => {
                Err(Error::Setting { name: "the level", value: self.level, allowed: "above 0 and below 1" })
            }
        }
    }
}
