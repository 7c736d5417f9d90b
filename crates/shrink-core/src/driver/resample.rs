//! Training sets that differ from the whole only in their weights or their response, for the bootstrap.

use std::sync::OnceLock;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{RowList, Solutions, Training};
use crate::simd::inner;
use crate::{Moments, Problem, Result};

impl<'a> Training<'a> {
    /// A training set for each of `problems`, which must be [reweighted](Problem::repeated) forms of this one.
    ///
    /// Their paths start from the first of `near`.
    pub fn reweighted(&'a self, problems: &'a [Problem<'a>], near: &Solutions) -> Result<Vec<Training<'a>>> {
        let engine = self.engine;
        let mut moments: Vec<Option<Moments>> = problems.iter().map(|_| None).collect();
        if engine.uses_moments {
            // One frame for all lets a device keep X.
            let groups: Vec<_> = problems.iter().map(|problem| (problem, problem.rows())).collect();
            let taken = Moments::of_groups(engine.rows()?.1, engine.precision, &groups, Some(&self.frame))?;
            moments = taken.into_iter().map(Some).collect();
        }
        let training = |(problem, moments): (&'a Problem<'a>, Option<Moments>)| {
            Ok(engine.standardize(Some(problem), RowList::known(problem.rows()), moments)?.starting_at(near))
        };
        problems.par_iter().zip(moments).map(training).collect()
    }

    /// A training set for each of `problems`, which must be this one [with another response](Problem::shifted).
    ///
    /// They share this set's Gram matrix, and their paths start from the first of `near`.
    pub fn with_responses(
        &'a self,
        problems: &'a [Problem<'a>],
        near: &Solutions,
    ) -> Result<Vec<Training<'a>>> {
        let (x, sample, y) = (self.problem()?.x(), self.sample()?, self.linear.len());
        let mut roots = vec![0.0; self.count];
        sample.gather(x, &[y + 1], 1, &mut roots);
        let mut responses = DMatrix::zeros(self.count, problems.len());
        let centre = |(response, problem): (&mut [f64], &Problem)| {
            problem.sample(sample.rows, &self.frame).gather(x, &[y], 1, response);
            let centre = if self.engine.settings.intercept {
                inner(response, &roots) / self.weight
            } else {
                self.centre[y]
            };
            response.iter_mut().zip(&roots).for_each(|(value, root)| *value -= centre * root);
            (centre, (inner(response, response) / self.weight).sqrt())
        };
        let scales: Vec<(f64, f64)> =
            responses.as_mut_slice().par_chunks_mut(self.count).zip(problems).map(centre).collect();
        let products = self.correlate(sample, &responses)?;
        let training = |(i, (problem, &(centre, norm))): (usize, (&'a Problem<'a>, &(f64, f64)))| {
            let (total, norm) = if norm > 0.0 { (1.0, norm) } else { (0.0, 1.0) };
            let mut training = Training {
                problem: Some(problem),
                rows: RowList::known(sample.rows),
                linear: products.column(i).iter().map(|product| product / (self.weight * norm)).collect(),
                total,
                triangle: OnceLock::new(),
                ..self.clone()
            };
            (training.centre[y], training.norm[y]) = (centre, norm);
            Ok(training.prepared()?.starting_at(near))
        };
        problems.par_iter().zip(&scales).enumerate().map(training).collect()
    }

    fn starting_at(self, near: &Solutions) -> Self {
        Self { start: Some(near.clone()), ..self }
    }
}
