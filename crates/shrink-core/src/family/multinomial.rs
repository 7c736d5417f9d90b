//! Any number of classes.
//!
//! ```text
//! loss = ln Σ e^η_k − η_y,      μ_k = e^η_k / Σ e^η_l,      curvature = diag(μ) − μμᵀ
//! ```

use super::elementary::{exp, ln_1p};
use super::{Loss, Mean, Rows, check_each};
use crate::{Error, Problem, Result};

pub struct Multinomial;

impl Loss for Multinomial {
    fn outputs(&self, problem: &Problem) -> Result<usize> {
        check_each(problem, "the number of a class, from 0 to 999", |y| {
            (0.0..1000.0).contains(&y) && y.fract() == 0.0
        })?;
        let (y, rows) = (problem.y(), problem.rows());
        match rows.iter().all(|&row| y[row] == y[rows[0]]) {
            true => Err(Error::OneClass),
            false => Ok(crate::simd::largest(y) as usize + 1),
        }
    }

    fn start(&self, mean: &Mean, class: usize, place: &'static str) -> Result<f64> {
        match mean(&|y| f64::from(y == class as f64)) {
            0.0 => Err(Error::AbsentClass { class, place }),
            share => Ok(share.ln()),
        }
    }

    fn evaluate(&self, Rows { y, links, losses, spreads }: Rows) {
        let n = y.len();
        crate::simd::widest(
            #[inline(always)]
            || {
                let mut top = vec![f64::NEG_INFINITY; n];
                for links in links.chunks(n) {
                    top.iter_mut()
                        .zip(links)
                        .for_each(|(top, &link)| *top = if link > *top { link } else { *top });
                }
                losses.copy_from_slice(&top);
                // With e_k = e^(η_k − top), the sum of all but the row's own class gives 1 − μ_y without cancelling.
                let (mut others, mut own) = (vec![0.0; n], vec![0.0; n]);
                for ((links, powers), class) in links.chunks(n).zip(spreads.chunks_mut(n)).zip(0u32..) {
                    for ((power, link), top) in powers.iter_mut().zip(links).zip(&top) {
                        *power = exp(link - top);
                    }
                    let is_own = || y.iter().map(move |&y| y == f64::from(class));
                    for (((others, own), &power), is_own) in
                        others.iter_mut().zip(&mut own).zip(&*powers).zip(is_own())
                    {
                        *others += if is_own { 0.0 } else { power };
                        *own += if is_own { power } else { 0.0 };
                    }
                    for ((loss, &link), is_own) in losses.iter_mut().zip(links).zip(is_own()) {
                        *loss -= if is_own { link } else { 0.0 };
                    }
                }
                for ((loss, own), others) in losses.iter_mut().zip(&mut own).zip(&others) {
                    *loss += ln_1p(((*own - 1.0) + others).abs());
                    *own = 1.0 / (*own + others);
                }
                for ((links, means), class) in links.chunks_mut(n).zip(spreads.chunks_mut(n)).zip(0u32..) {
                    for ((((link, mean), share), others), &y) in
                        links.iter_mut().zip(means).zip(&own).zip(&others).zip(y)
                    {
                        *mean *= share;
                        let (if_own, otherwise) = (others * share, -*mean);
                        *link = if y == f64::from(class) { if_own } else { otherwise };
                    }
                }
            },
        );
    }

    fn escape(&self) -> &'static str {
        "separate some classes from the others"
    }
}
