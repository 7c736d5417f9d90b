//! Two classes.
//!
//! ```text
//! loss = ln(1 + e^η) − yη,      μ = 1 / (1 + e^−η),      variance = μ(1 − μ)
//! ```

use super::elementary::{exp, ln_1p};
use super::{Loss, Mean, Rows, check_each};
use crate::{Error, Problem, Result};

pub struct Binomial;

impl Loss for Binomial {
    fn outputs(&self, problem: &Problem) -> Result<usize> {
        check_each(problem, "0 or 1, or a proportion between them", |y| (0.0..=1.0).contains(&y))?;
        let is_all = |class: f64| problem.rows().iter().all(|&row| problem.y()[row] == class);
        if is_all(0.0) || is_all(1.0) { Err(Error::OneClass) } else { Ok(1) }
    }

    fn start(&self, mean: &Mean, class: usize, place: &'static str) -> Result<f64> {
        match [mean(&|y| 1.0 - y), mean(&|y| y)] {
            [0.0, _] => Err(Error::AbsentClass { class, place }),
            [_, 0.0] => Err(Error::AbsentClass { class: class + 1, place }),
            [other, event] => Ok(event.ln() - other.ln()),
        }
    }

    fn least(&self, y: f64) -> f64 {
        if y == 0.0 || y == 1.0 { 0.0 } else { -y * y.ln() - (1.0 - y) * (-y).ln_1p() }
    }

    fn evaluate(&self, Rows { y, links, losses, spreads }: Rows) {
        crate::simd::widest(
            #[inline(always)]
            || {
                // Short loops let the processor overlap the long chains of neighbouring rows.
                for (odds, link) in spreads.iter_mut().zip(&*links) {
                    *odds = exp(-link.abs());
                }
                for (loss, &odds) in losses.iter_mut().zip(&*spreads) {
                    *loss = ln_1p(odds);
                }
                for (((link, &y), loss), spread) in links.iter_mut().zip(y).zip(losses).zip(spreads) {
                    // Seen from the likelier class, nothing cancels.
                    let (odds, is_event) = (*spread, *link >= 0.0);
                    let (likelier, other) = (1.0 / (1.0 + odds), if is_event { 1.0 - y } else { y });
                    let excess = other - odds * likelier;
                    *loss += other * link.abs();
                    *spread = odds * likelier * likelier;
                    *link = if is_event { -excess } else { excess };
                }
            },
        );
    }

    fn escape(&self) -> &'static str {
        "separate the classes, wholly or in part"
    }
}
