//! Counts.
//!
//! ```text
//! loss = e^η − yη,      μ = variance = e^η
//! ```

use super::elementary::exp;
use super::{Loss, Mean, Rows, check_each};
use crate::{Error, Problem, Result};

pub struct Poisson;

impl Loss for Poisson {
    fn outputs(&self, problem: &Problem) -> Result<usize> {
        check_each(problem, "a count from 0 to 1e100", |y| (0.0..=1e100).contains(&y)).map(|()| 1)
    }

    fn start(&self, mean: &Mean, _: usize, place: &'static str) -> Result<f64> {
        match mean(&|y| y) {
            0.0 => Err(Error::NoCounts { place }),
            mean => Ok(mean.ln()),
        }
    }

    fn least(&self, y: f64) -> f64 {
        if y > 0.0 { y - y * y.ln() } else { 0.0 }
    }

    fn evaluate(&self, Rows { y, links, losses, spreads }: Rows) {
        crate::simd::widest(
            #[inline(always)]
            || {
                for (((link, &y), loss), mean) in links.iter_mut().zip(y).zip(losses).zip(spreads) {
                    *mean = exp(*link);
                    (*loss, *link) = (*mean - y * *link, y - *mean);
                }
            },
        );
    }

    fn escape(&self) -> &'static str {
        "single out rows whose counts are all 0"
    }
}
