//! The distributions of a response.

mod binomial;
mod elementary;
mod multinomial;
mod poisson;
mod squares;

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Problem, Result};

/// No row's deviance counts for more, so that one wild prediction loses to other models rather than overflows.
const WORST: f64 = 1e140;

/// The distribution of the response, which sets the loss and the link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Numbers, fitted by least squares.
    #[default]
    Gaussian,
    /// Two classes, as 0 and 1, with a logit link. A proportion between them counts as so much of each.
    Binomial,
    /// Counts or rates of 0 or more, with a log link.
    Poisson,
    /// Classes numbered from 0, with an output for each and a softmax link.
    Multinomial,
}

impl Family {
    pub(crate) fn loss(self) -> &'static dyn Loss {
        match self {
            Self::Gaussian => &squares::Squares,
            Self::Binomial => &binomial::Binomial,
            Self::Poisson => &poisson::Poisson,
            Self::Multinomial => &multinomial::Multinomial,
        }
    }

    /// Each row's deviance under each model, from a column of `links` for each output of each.
    #[doc(hidden)]
    pub fn deviances(
        self,
        problem: &Problem,
        rows: &[usize],
        mut links: DMatrix<f64>,
        outputs: usize,
    ) -> DMatrix<f64> {
        let (loss, y, n) = (self.loss(), &problem.y_of(rows), rows.len());
        let least: Vec<f64> = y[..n].iter().map(|&y| loss.least(y)).collect();
        let mut deviances = DMatrix::zeros(n, links.ncols() / outputs);
        let models =
            deviances.as_mut_slice().par_chunks_mut(n).zip(links.as_mut_slice().par_chunks_mut(n * outputs));
        models.with_min_len(1 + (1 << 14) / n).for_each_init(
            || vec![0.0; n * outputs],
            |spreads, (losses, links)| {
                loss.evaluate(Rows { y, links, losses, spreads });
                let most = if self == Self::Gaussian { f64::INFINITY } else { WORST };
                losses
                    .iter_mut()
                    .zip(&least)
                    .for_each(|(loss, least)| *loss = (2.0 * (*loss - least)).clamp(0.0, most));
            },
        );
        deviances
    }

    /// Whether the response is a class.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Binomial | Self::Multinomial)
    }

    /// Turns links into means or probabilities. A row's `outputs` lie side by side.
    pub fn to_mean(self, links: &mut [f64], outputs: usize) {
        match self {
            Self::Gaussian => {}
            Self::Binomial => links.iter_mut().for_each(|link| *link = 1.0 / (1.0 + (-*link).exp())),
            Self::Poisson => links.iter_mut().for_each(|link| *link = link.exp()),
            Self::Multinomial => {
                for links in links.chunks_mut(outputs.max(1)) {
                    let top = links.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    links.iter_mut().for_each(|link| *link = (*link - top).exp());
                    let total: f64 = links.iter().sum();
                    links.iter_mut().for_each(|link| *link /= total);
                }
            }
        }
    }

    /// Each row's most likely class, from its links. Ties go to the first class.
    pub fn classes(self, links: &[f64], outputs: usize) -> Vec<usize> {
        let class = |links: &[f64]| match self {
            Self::Binomial => usize::from(links[0] > 0.0),
            _ => {
                (1..links.len()).fold(0, |best, class| if links[class] > links[best] { class } else { best })
            }
        };
        links.chunks(outputs.max(1)).map(class).collect()
    }
}

/// A negative log-likelihood, as a function of each row's links η.
pub(crate) trait Loss: Sync {
    /// Checks the response, and gives the number of links that a row has.
    fn outputs(&self, problem: &Problem) -> Result<usize>;

    /// The best intercept of one output if there is no offset.
    fn start(&self, mean: &Mean, output: usize, place: &'static str) -> Result<f64>;

    /// The least loss that a row can have.
    fn least(&self, _y: f64) -> f64 {
        0.0
    }

    /// Fills in the loss, the gradient and the curvature of some rows.
    fn evaluate(&self, rows: Rows);

    /// What unpenalised predictors do if no finite fit exists.
    fn escape(&self) -> &'static str;
}

/// Takes the weighted mean of a function of y.
type Mean<'a> = dyn Fn(&dyn Fn(f64) -> f64) -> f64 + 'a;

/// Some rows under one model. Where there are several outputs, one follows another.
pub(crate) struct Rows<'a> {
    pub y: &'a [f64],
    /// η, which becomes y − μ.
    pub links: &'a mut [f64],
    pub losses: &'a mut [f64],
    /// The variance of a single output, or the probability of each class.
    pub spreads: &'a mut [f64],
}

fn check_each(problem: &Problem, allowed: &'static str, is_allowed: impl Fn(f64) -> bool) -> Result<()> {
    match problem.y().iter().position(|&y| !is_allowed(y)) {
        Some(row) => Err(Error::Response { row, value: problem.y()[row], allowed }),
        None => Ok(()),
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
