//! All that least squares asks of the rows, as sums that merge. So the rows may be in memory, streamed or remote.

pub mod cells;
mod leave_one_out;
mod question;
pub mod triangle;

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

pub use self::leave_one_out::LeaveOneOut;
pub use self::question::Pick;
pub(crate) use self::question::{Projection, Question, Sum};
use crate::error::check_length;
use crate::{Backend, Chunk, Error, Moments, Precision, Result, Stream};

/// The most folds of rows that are not in memory. Each keeps its own moments.
pub const MAX_STREAMED_FOLDS: usize = 100;

/// What one pass asks of every chunk of a [`Remote`](crate::Remote). It serialises, to be sent to workers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request(pub(crate) Ask);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Ask {
    Moments { predictors: usize, by_label: bool },
    Sums(Vec<Question>),
}

/// The answer of some chunks to a [`Request`]. The default is that of no chunks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub(crate) moments: BTreeMap<usize, Moments>,
    pub(crate) sums: Vec<Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    is_triangle: bool,
    #[serde(with = "cells")]
    pub values: DMatrix<f64>,
}

impl Request {
    /// Reads one chunk, multiplying on `backend`, which must work in 64 bits.
    pub fn answer(&self, Chunk { problem, labels }: Chunk, backend: &dyn Backend) -> Result<Reply> {
        if backend.device().precision != Precision::F64 {
            return Err(Error::Unsupported(
                "moments need a backend that works in 64 bits; use the CPU".to_owned(),
            ));
        }
        if problem.responses() > 1 {
            return Err(crate::driver::needs_memory("several responses"));
        }
        if !problem.offsets().is_empty() {
            check_length("offset", problem.x().rows(), problem.offsets().len())?;
        }
        labels
            .map_or(Ok(()), |labels| check_length("the list of labels", problem.x().rows(), labels.len()))?;
        let labels = || labels.ok_or(Error::Malformed("the folds are labelled, but a chunk has no labels"));
        let design = backend.load(problem.x())?;
        match &self.0 {
            &Ask::Moments { predictors, by_label } => {
                check_length("a row of a chunk", predictors, problem.x().columns())?;
                let groups = match by_label {
                    true => by_labels(problem.rows(), labels()?)?,
                    false => vec![(0, problem.rows().to_vec())],
                };
                let rows: Vec<_> = groups.iter().map(|(_, rows)| (problem, &rows[..])).collect();
                let mut moments = Moments::of_groups(&*design, Precision::F64, &rows, None)?;
                moments.iter_mut().for_each(|moments| moments.weight *= problem.weight_unit);
                Ok(Reply {
                    moments: groups.iter().map(|group| group.0).zip(moments).collect(),
                    sums: Vec::new(),
                })
            }
            Ask::Sums(questions) => {
                let answer = |question: &Question| {
                    question.check(problem.x().columns())?;
                    let mut rows = problem.rows().to_vec();
                    if question.pick != Pick::All {
                        let labels = labels()?;
                        rows.retain(|&row| question.pick.takes(labels[row]));
                    }
                    let values =
                        question.answer(problem, &*design, &rows, question.weight / problem.weight_unit)?;
                    Ok(Answer { is_triangle: matches!(question.sum, Sum::Triangle), values })
                };
                let sums = questions.iter().map(answer).collect::<Result<_>>()?;
                Ok(Reply { moments: BTreeMap::new(), sums })
            }
        }
    }

    pub(crate) fn answer_all(&self, stream: &dyn Stream, backend: &dyn Backend) -> Result<Reply> {
        let (mut reply, mut before) = (Reply::default(), 0);
        stream.replay(&mut |chunk| {
            reply.merge(self.answer(chunk, backend).map_err(|error| match error {
                Error::NonFiniteCell { row, column, value } => {
                    Error::NonFiniteCell { row: before + row, column, value }
                }
                other => other,
            })?)?;
            before += chunk.problem.x().rows();
            Ok(())
        })?;
        Ok(reply)
    }
}

impl Reply {
    /// Adds the reply of other chunks to the same request. The same order of merging gives the same bits.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        for (label, moments) in other.moments {
            match self.moments.get_mut(&label) {
                Some(own) => own.merge(&moments)?,
                None => _ = self.moments.insert(label, moments),
            }
        }
        check_folds(self.moments.len())?;
        if self.sums.is_empty() {
            self.sums = other.sums;
        } else if !other.sums.is_empty() {
            let shape = |answer: &Answer| (answer.is_triangle, answer.values.shape());
            if !self.sums.iter().map(shape).eq(other.sums.iter().map(shape)) {
                return Err(Error::Malformed("replies to different requests cannot be merged"));
            }
            for (Answer { is_triangle, values }, more) in self.sums.iter_mut().zip(other.sums) {
                let is_triangle = *is_triangle && values.is_square() && !values.is_empty();
                *values =
                    if is_triangle { triangle::absorb(values, &more.values) } else { more.values + &*values };
            }
        }
        Ok(())
    }
}

/// The rows that bear each label, by ascending label.
fn by_labels(rows: &[usize], labels: &[usize]) -> Result<Vec<(usize, Vec<usize>)>> {
    let mut groups: Vec<(usize, Vec<usize>)> = Vec::new();
    // Labels are nearly always small numbers, whose places are looked up at once.
    let mut places = [None; 256];
    for &row in rows {
        let (label, slot) = (labels[row], labels[row] % places.len());
        let known = places[slot].filter(|&at: &usize| groups[at].0 == label);
        let at = known.or_else(|| groups.iter().position(|group| group.0 == label)).unwrap_or(groups.len());
        if at == groups.len() {
            groups.push((label, Vec::new()));
            check_folds(groups.len())?;
        }
        groups[at].1.push(row);
        places[slot] = Some(at);
    }
    groups.sort_by_key(|group| group.0);
    Ok(groups)
}

fn check_folds(count: usize) -> Result<()> {
    match count <= MAX_STREAMED_FOLDS {
        true => Ok(()),
        false => Err(crate::driver::needs_memory("more than 100 folds")),
    }
}
