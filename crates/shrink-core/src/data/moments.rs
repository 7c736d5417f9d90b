//! Means and covariances that merge, which is all that least squares needs of the rows.

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sample::Frame;
use super::survey::{Group, Sums, survey};
use crate::backend::Design;
use crate::error::check_length;
use crate::pass::{Ask, Request};
use crate::{Backend, Chunk, Error, Precision, Problem, Result, linalg};

/// The fewest columns of a matrix that make a task worth a thread.
pub(crate) const COLUMNS: usize = 128;

/// The weighted means and covariances of the predictors and the response.
///
/// They stand in for rows that never sit in memory together: add each chunk, or merge moments that were taken
/// elsewhere, and fit the result like a [`Problem`]. With no rows to go back to, such a fit is not refined: its
/// coefficients have a relative error of about 1e-16 times the condition number of the correlation matrix. A
/// [`Stream`](crate::Stream) or a [`Remote`](crate::Remote) has no such limit.
///
/// Moments serialise with serde, exactly in any format that keeps the bits of an `f64`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Moments {
    pub(crate) rows: usize,
    pub(crate) weight: f64,
    /// Each set of rows keeps its own frame, so that none loses digits to another.
    pub(crate) frame: Frame,
    /// In the frame's units, with the response last.
    pub(crate) mean: Vec<f64>,
    /// Likewise. It keeps the shape of UᵀU, whose memory it takes over, so its last row and column are zero.
    #[serde(serialize_with = "crate::pass::cells::serialize")]
    pub(crate) covariance: DMatrix<f64>,
}

impl Moments {
    /// The moments of no rows.
    pub fn new(predictors: usize) -> Self {
        let (frame, mean) = (Frame::identity(predictors), vec![0.0; predictors + 1]);
        Self { rows: 0, weight: 0.0, frame, mean, covariance: DMatrix::zeros(0, 0) }
    }

    /// Adds the rows of `chunk`, multiplying on `backend`, which must work in 64 bits.
    pub fn add(&mut self, chunk: &Problem, backend: &dyn Backend) -> Result<()> {
        let request = Request(Ask::Moments { predictors: self.predictors(), by_label: false });
        let reply = request.answer(Chunk { problem: chunk, labels: None }, backend)?;
        reply.moments.values().try_for_each(|moments| self.merge(moments))
    }

    /// Adds the rows that `other` stands for.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        check_length("a row of the added data", self.predictors(), other.predictors())?;
        if !(self.weight + other.weight).is_finite() {
            return Err(Error::Overflow { what: "the sum of the weights" });
        }
        *self = Self::merged(&[self, other]);
        Ok(())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The sum of the weights, which is the number of rows if there were none.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The number of predictors.
    pub fn predictors(&self) -> usize {
        self.mean.len() - 1
    }

    fn is_sound(&self) -> bool {
        let Self { rows, weight, frame, mean, covariance } = self;
        let side = if *rows == 0 { 0 } else { mean.len() + 1 };
        let mut values = mean.iter().chain(&frame.shift).chain(covariance.iter()).chain([weight]);
        mean.len() > 1
            && frame.has(self.predictors())
            && covariance.shape() == (side, side)
            && values.all(|value| value.is_finite())
            && frame.scale.iter().all(|&scale| scale.is_normal() && scale > 0.0)
            && if *rows == 0 { *weight == 0.0 } else { *weight > 0.0 }
    }

    /// The moments of each group of rows, from one pass over the data.
    pub(crate) fn of_groups(
        design: &dyn Design,
        precision: Precision,
        groups: &[Group],
        start: Option<&Frame>,
    ) -> Result<Vec<Self>> {
        let y = groups.first().map_or(0, |(problem, _)| problem.x().columns());
        let ones = y + 1;
        let sums = |gram: &DMatrix<f64>| Sums {
            weight: gram[(ones, ones)],
            columns: (0..ones).map(|j| [gram[(j, ones)], gram[(j, j)], gram[(j, y)]]).collect(),
        };
        let centre = |((frame, mut gram), &(problem, rows)): ((Frame, DMatrix<f64>), &Group)| {
            // Refinement corrects the products of predictors, but their means and scales define the problem.
            if precision != Precision::F64 {
                let exact = Sums::of(problem.x(), problem.sample(rows, &frame));
                gram[(ones, ones)] = exact.weight;
                for (j, [sum, square, with_y]) in exact.columns.into_iter().enumerate() {
                    (gram[(j, ones)], gram[(j, j)], gram[(j, y)], gram[(y, j)]) =
                        (sum, square, with_y, with_y);
                }
            }
            Self::from_gram(rows.len(), frame, gram)
        };
        let grams = survey(groups, start, |samples| design.gram(samples), sums)?;
        Ok(grams.into_par_iter().zip(groups).with_min_len(grain(ones)).map(centre).collect())
    }

    /// covariance = UᵀU / W − mean · meanᵀ.
    fn from_gram(rows: usize, frame: Frame, mut gram: DMatrix<f64>) -> Self {
        let ones = gram.nrows() - 1;
        let weight = gram[(ones, ones)];
        let share = if weight > 0.0 { weight.recip() } else { 0.0 };
        let mean: Vec<f64> = gram.column(ones).iter().take(ones).map(|sum| sum * share).collect();
        gram.as_mut_slice().par_chunks_mut(ones + 1).zip(&mean).with_min_len(COLUMNS).for_each(
            |(column, mean_j)| {
                column
                    .iter_mut()
                    .zip(&mean)
                    .for_each(|(cell, mean_i)| *cell = *cell * share - mean_i * mean_j);
            },
        );
        gram.fill_row(ones, 0.0);
        gram.fill_column(ones, 0.0);
        Self { rows, weight, frame, mean, covariance: gram }
    }

    /// The moments of the rows of all `parts`, of which there must be at least one.
    ///
    /// With f_g a part's share of the weight and d_g the distance of its mean from the mean of all,
    /// covariance = Σ f_g · (covariance_g + d_g d_gᵀ). Nothing is subtracted, so nothing cancels.
    #[doc(hidden)]
    pub fn merged(parts: &[&Self]) -> Self {
        let present: Vec<&Self> = parts.iter().copied().filter(|part| part.weight > 0.0).collect();
        let heaviest =
            present.iter().fold(parts[0], |most, part| if part.weight > most.weight { part } else { most });
        if present.len() <= 1 {
            return heaviest.clone();
        }
        let (columns, weight) = (heaviest.mean.len(), present.iter().map(|part| part.weight).sum::<f64>());
        let coarsest =
            |j: usize| present.iter().map(|part| part.frame.scale[j]).fold(f64::INFINITY, f64::min);
        let frame =
            Frame { shift: heaviest.frame.shift.clone(), scale: (0..columns).map(coarsest).collect() };
        let mut mean = vec![0.0; columns];
        let mut moved: Vec<(Vec<f64>, Vec<f64>)> = present.iter().map(|part| part.seen_in(&frame)).collect();
        for (part, (_, part_mean)) in present.iter().zip(&moved) {
            mean.iter_mut()
                .zip(part_mean)
                .for_each(|(mean, part_mean)| *mean += part.weight / weight * part_mean);
        }
        for (_, part_mean) in &mut moved {
            part_mean.iter_mut().zip(&mean).for_each(|(part_mean, mean)| *part_mean -= mean);
        }

        let size = columns + 1;
        let mut covariance = linalg::zeros(size, size);
        covariance
            .as_mut_slice()
            .par_chunks_mut(size)
            .take(columns)
            .enumerate()
            .with_min_len(COLUMNS)
            .for_each(|(j, out)| {
                crate::simd::widest(
                    #[inline(always)]
                    || {
                        for (part, (ratio, distance)) in present.iter().zip(&moved) {
                            let (share, source) =
                                (part.weight / weight, &part.covariance.as_slice()[j * size..]);
                            let (ratio_j, distance_j) = (ratio[j], distance[j]);
                            for (((out, cell), ratio), distance) in
                                out.iter_mut().zip(source).zip(ratio).zip(distance)
                            {
                                *out += share * (cell * (ratio * ratio_j) + distance * distance_j);
                            }
                        }
                    },
                )
            });
        let rows = present.iter().fold(0usize, |rows, part| rows.saturating_add(part.rows));
        Self { rows, weight, frame, mean, covariance }
    }

    /// For each column, the factor that takes this frame's units to those of `frame`, and the mean in `frame`.
    pub(crate) fn seen_in(&self, frame: &Frame) -> (Vec<f64>, Vec<f64>) {
        let column = |j: usize| {
            let (scale, ratio) = (frame.scale[j], frame.scale[j] / self.frame.scale[j]);
            (ratio, (self.frame.shift[j] * scale - frame.shift[j] * scale) + self.mean[j] * ratio)
        };
        (0..self.mean.len()).map(column).unzip()
    }
}

/// Moments as they are read.
#[derive(Deserialize)]
#[serde(rename = "Moments")]
struct Unchecked {
    rows: usize,
    weight: f64,
    frame: Frame,
    mean: Vec<f64>,
    #[serde(with = "crate::pass::cells")]
    covariance: DMatrix<f64>,
}

impl TryFrom<Unchecked> for Moments {
    type Error = Error;

    fn try_from(Unchecked { rows, weight, frame, mean, covariance }: Unchecked) -> Result<Self> {
        let moments = Self { rows, weight, frame, mean, covariance };
        if moments.is_sound() { Ok(moments) } else { Err(Error::Malformed("the moments are damaged")) }
    }
}

/// How many matrices of this side make a task worth a thread.
fn grain(side: usize) -> usize {
    1 + (1 << 14) / (side * side)
}
