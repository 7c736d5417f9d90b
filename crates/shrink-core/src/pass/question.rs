//! Sums over the rows of some combinations of the columns.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{LeaveOneOut, triangle};
use crate::backend::{Design, Frame, Sample};
use crate::linalg::ranges;
use crate::{Error, Problem, Result};

/// The most products to hold at a time.
const CELLS: usize = 1 << 20;

/// The rows of a task that does more with them than multiply.
const HEIGHT: usize = 1024;

/// Which rows of a chunk count, by their labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Pick {
    All,
    Only(usize),
    AllBut(usize),
}

impl Pick {
    /// Whether a row with this label counts.
    pub fn takes(self, label: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(only) => label == only,
            Self::AllBut(other) => label != other,
        }
    }
}

/// P = U[:, columns] · factors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Projection {
    /// Ascending, and ending with the response and the ones.
    pub columns: Vec<usize>,
    #[serde(with = "super::cells")]
    pub factors: DMatrix<f64>,
}

impl Projection {
    /// Passes P to `visit` for one block of a sample after another.
    pub fn each_block(
        &self,
        design: &dyn Design,
        sample: Sample,
        mut visit: impl FnMut(Sample, DMatrix<f64>) -> Result<()>,
    ) -> Result<()> {
        ranges(0..sample.rows.len(), (CELLS / self.factors.ncols().max(1)).max(HEIGHT)).try_for_each(
            |range| {
                let block = sample.slice(range);
                visit(block, design.combine(block, &self.columns, &self.factors)?)
            },
        )
    }
}

/// What is summed, with weights that add up to 1 over all the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Sum {
    /// PᵀU.
    Products,
    /// The mean of |P| and the mean of P², as two rows.
    Losses,
    /// The square T of P = QT.
    Triangle,
    /// As one column.
    LeaveOneOut(LeaveOneOut),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Question {
    pub pick: Pick,
    /// The weight of all the rows picked.
    pub weight: f64,
    pub frame: Frame,
    pub projection: Projection,
    pub sum: Sum,
}

impl Question {
    /// A question that has travelled may be for other data.
    pub fn check(&self, predictors: usize) -> Result<()> {
        let Projection { columns, factors } = &self.projection;
        let fits = self.frame.has(predictors)
            && columns.is_sorted_by(|a, b| a < b)
            && columns.last() == Some(&(predictors + 1))
            && factors.nrows() == columns.len()
            && factors.ncols() > 0
            && !matches!(&self.sum, Sum::LeaveOneOut(sums) if !sums.has(factors.ncols()));
        if fits { Ok(()) } else { Err(Error::Malformed("the request does not suit this chunk")) }
    }

    /// The shape of the answer.
    pub fn shape(&self) -> (usize, usize) {
        let count = self.projection.factors.ncols();
        match &self.sum {
            Sum::Products => (count, self.frame.scale.len() + 1),
            Sum::Losses => (2, count),
            Sum::Triangle => (count, count),
            Sum::LeaveOneOut(sums) => (sums.ks.len(), 1),
        }
    }

    /// The part of some `rows`. `weight` is [`Self::weight`] in the problem's unit.
    pub fn answer(
        &self,
        problem: &Problem,
        design: &dyn Design,
        rows: &[usize],
        weight: f64,
    ) -> Result<DMatrix<f64>> {
        let (sample, Projection { columns, factors }) = (problem.sample(rows, &self.frame), &self.projection);
        let shares =
            |rows: &[usize]| rows.iter().map(|&row| problem.weight(row) / weight).collect::<Vec<_>>();
        let (count, blocks) = (factors.ncols(), ranges(0..rows.len(), HEIGHT).collect::<Vec<_>>());
        let block = |range: &Range<usize>| {
            Ok(design.combine(sample.slice(range.clone()), columns, factors)? / weight.sqrt())
        };
        match &self.sum {
            Sum::Products => {
                Ok(design.round_trip(sample, columns, factors, None, &|_, _| Ok(Vec::new()))?.0 / weight)
            }
            Sum::Losses => {
                let mut sums = DMatrix::zeros(2, count);
                self.projection.each_block(design, Sample { roots: None, ..sample }, |block, values| {
                    let shares = shares(block.rows);
                    let columns =
                        sums.as_mut_slice().par_chunks_mut(2).zip(values.as_slice().par_chunks(shares.len()));
                    columns.with_min_len(1 + (1 << 15) / shares.len()).for_each(|(sums, values)| {
                        let add = |[plain, squared]: [f64; 2], (value, share): (&f64, &f64)| {
                            [plain + share * value.abs(), squared + share * value * value]
                        };
                        sums.copy_from_slice(&values.iter().zip(&shares).fold([sums[0], sums[1]], add));
                    });
                    Ok(())
                })?;
                Ok(sums)
            }
            Sum::Triangle => triangle::of_blocks(count, blocks.len(), |at| block(&blocks[at])),
            Sum::LeaveOneOut(sums) => {
                let mut total = DMatrix::zeros(sums.ks.len(), 1);
                for blocks in blocks.chunks((CELLS / sums.ks.len().max(1)).max(16)) {
                    let each = |range: &Range<usize>| {
                        Ok(sums.of_block(block(range)?, &shares(&rows[range.clone()])))
                    };
                    for part in blocks.par_iter().map(each).collect::<Result<Vec<_>>>()? {
                        total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
                    }
                }
                Ok(total)
            }
        }
    }
}
