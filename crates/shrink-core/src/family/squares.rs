//! Several gaussian responses. A single one never comes here, since its moments serve it better.
//!
//! ```text
//! loss = ½ Σ (y_k − η_k)²
//! ```

use super::{Loss, Mean, Rows};
use crate::{Problem, Result};

pub struct Squares;

impl Loss for Squares {
    fn outputs(&self, problem: &Problem) -> Result<usize> {
        Ok(problem.responses())
    }

    fn start(&self, _: &Mean, _: usize, _: &'static str) -> Result<f64> {
        Ok(0.0)
    }

    fn evaluate(&self, Rows { y, links, losses, spreads }: Rows) {
        losses.fill(0.0);
        spreads.fill(1.0);
        for (links, y) in links.chunks_mut(losses.len()).zip(y.chunks(losses.len())) {
            for ((link, y), loss) in links.iter_mut().zip(y).zip(&mut *losses) {
                *link = y - *link;
                *loss += *link * *link / 2.0;
            }
        }
    }

    fn escape(&self) -> &'static str {
        "depend on each other"
    }
}
