//! Ridge on wide data, as a problem with no more columns than rows.
//!
//! Its solution is β_j = z_jᵀa / ridge_j for some a. So with K = Σ z_j z_jᵀ / ridge_j = U · diag(e) · Uᵀ, it is the
//! fit θ on the columns of U with ridge_i = 1 / e_i, and a = U · diag(1/e) · θ.

use nalgebra::DMatrix;

use super::super::space::Target;
use super::super::working_set::WorkingSet;
use super::super::{Batch, Job, Kernel};
use super::flight::walk;
use super::objective::{Objective, Point};
use super::{penalty, solutions};
use crate::Result;
use crate::backend::Term;
use crate::linalg::{Spectrum, column, product, ranges, view};
use crate::solve::columns::Column;

/// Solves a job whose predictors all bear a ridge penalty alone.
pub(in super::super) fn ridge(job: Job, visit: &(dyn Fn(Batch) -> Result<()> + Sync)) -> Result<()> {
    let (training, p, outputs) = (job.training, job.training.linear.len(), job.training.engine.outputs);
    let terms: Vec<Term> = (0..p).map(|j| training.term(j)).collect();
    let present: Vec<usize> = (0..p).filter(|&j| !terms[j].is_absent()).collect();
    let Spectrum { values, vectors, .. } = Spectrum::of(&Kernel::new(training, &present, &[])?.matrix)?;
    let (rank, mut columns) = (values.len(), WorkingSet::empty(training)?.columns);
    columns.sparse = false;
    columns.columns.extend((0..rank).map(|i| Column {
        positions: None,
        values: column(&vectors, i).into(),
        centre: 0.0,
    }));
    let objective = Objective::new(training, Some(&columns), None)?;
    let reduced: Vec<Term> = values.iter().map(|e| Term { ridge: e.recip(), ..Term::PLAIN }).collect();
    // A predictor's violation is at most the length of the list of theirs.
    let unit = vec![training.unit.iter().copied().fold(f64::INFINITY, f64::min) / (rank as f64).sqrt(); rank];
    let intercepts = training.start.iter().flat_map(|start| &start.intercepts).take(outputs);
    let mut start: Vec<f64> =
        intercepts.flat_map(|&intercept| (0..rank).map(|_| 0.0).chain([intercept])).collect();
    let (sample, root) = (training.sample()?, training.weight.sqrt());

    for range in ranges(0..job.lambdas.len(), ((1 << 20) / (p * outputs)).clamp(1, 100)) {
        let target = |&lambda: &f64| Target {
            strength: training.strength(0.0, lambda),
            kkt_scale: training.kkt_scale(lambda),
            shared: true,
            allowed: None,
        };
        let targets: Vec<Target> = job.lambdas[range.clone()].iter().map(target).collect();
        let solved = walk(
            &objective,
            targets.iter().map(|target| penalty(&objective, &reduced, &unit, target)).collect(),
            start,
        )?;
        start = solved[solved.len() - 1].0.beta.clone();

        let all: Vec<&[f64]> = solved.iter().flat_map(|(point, _)| point.beta.chunks(rank + 1)).collect();
        let duals =
            product(view(&vectors), view(&DMatrix::from_fn(rank, all.len(), |i, c| all[c][i] / values[i])));
        let slopes = training.correlate(sample, &duals)?;
        let coefficient = |c: usize, j: usize| match terms.get(j) {
            Some(term) if term.is_absent() => 0.0,
            Some(term) => slopes[(j, c)] / (root * term.ridge),
            None => all[c][rank],
        };
        let beta: Vec<f64> = (0..all.len()).flat_map(|c| (0..=p).map(move |j| coefficient(c, j))).collect();
        let points: Vec<Point> = Objective::new(training, None, None)?
            .evaluate(beta.chunks(outputs * (p + 1)).map(<[f64]>::to_vec).collect())?;
        let kkt = points
            .iter()
            .zip(&targets)
            .map(|(point, target)| penalty(&objective, &terms, &training.unit, target).kkt(point));
        let unexplained = points.iter().map(|point| training.baseline.unexplained(point.loss)).collect();
        let solutions = solutions(&beta, p + 1, outputs, |j| j);
        visit(Batch { first: range.start, gamma: 0, solutions, kkt: kkt.collect(), unexplained })?;
    }
    Ok(())
}
