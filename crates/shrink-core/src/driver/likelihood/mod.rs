//! The proximal Newton loop, which solves likelihoods and several responses.
//!
//! A step goes to the penalised minimum of a quadratic model, and is cut back if the objective rises. The gradient
//! always comes from the rows, so the answer is exact however old the model's curvature is. That is taken again only
//! once the rounds lost to it have cost as much. On tall data several λ are in flight at once, at different stages,
//! so that a pass over X is a matrix product. Large supports of wide data go `abreast`, even under one response's squares.

mod abreast;
mod dual;
mod effort;
mod flight;
mod guide;
mod objective;
mod penalty;
mod predictions;
mod quadratic;
mod search;
mod start;

use nalgebra::DMatrix;

pub(super) use self::dual::ridge;
pub(super) use self::effort::Effort;
use self::flight::walk;
use self::objective::{Objective, Point};
use self::penalty::Penalty;
pub(super) use self::start::Baseline;
use super::space::{Points, Proposal, Space, Target};
use super::working_set::WorkingSet;
use super::{Solutions, ties};
use crate::backend::Term;
use crate::{Family, Precision, Result};

/// Data of fewer cells stays in the cache, and is copied.
const SMALL: usize = 1 << 16;

/// The slopes and the intercepts of one output after another.
type Start<'a> = (&'a [f64], &'a [f64]);

/// Brings least squares on a working set near to its solutions without a factor, if the `effort` allows.
pub(super) fn propose(
    space: &Space,
    targets: &[Target],
    start: Start,
    effort: &mut Effort,
) -> Result<Option<Proposal>> {
    let Some(set) = space.set.filter(|_| effort.has_any_left()) else {
        return Ok(None);
    };
    let objective = Objective::new(space.training, Some(&set.columns), None)?;
    let penalties =
        targets.iter().map(|target| penalty(&objective, &space.terms_of(target), &space.unit, target));
    let (lanes, flatness) =
        abreast::walk(&objective, &set.columns, (penalties.collect(), joined(start)), effort)?;
    let slopes = lanes.iter().flat_map(|lane| &lane.search.best.beta[..space.terms.len()]).copied();
    Ok(Some(Proposal { beta: DMatrix::from_iterator(space.terms.len(), lanes.len(), slopes), flatness }))
}

fn joined((slopes, intercepts): Start) -> Vec<f64> {
    let outputs = intercepts.len().max(1);
    let size = slopes.len() / outputs;
    (0..outputs)
        .flat_map(|k| slopes[k * size..][..size].iter().chain([intercepts.get(k).unwrap_or(&0.0)]))
        .copied()
        .collect()
}

/// Solves the targets abreast as far as the `effort` allows, and the rest one after another.
pub(super) fn solve(space: &Space, targets: &[Target], start: Start, effort: &mut Effort) -> Result<Points> {
    let (training, size) = (space.training, space.terms.len());
    let engine = training.engine;
    let is_small = space.set.is_none() && !engine.is_grouped() && training.count * size < SMALL;
    let copy = is_small.then(|| WorkingSet::of_all(training)).transpose()?;
    let mut objective =
        Objective::new(training, space.set.map(|set| &set.columns), copy.as_ref().map(|all| &all.columns))?;
    if engine.is_grouped()
        && space.set.is_none()
        && engine.precision == Precision::F64
        && f64::EPSILON <= 0.03 * engine.settings.tolerance * space.flatness()
    {
        objective.use_gram()?;
    }
    let penalty = |target: &Target| penalty(&objective, &space.terms_of(target), &space.unit, target);
    let (mut solved, mut start) = (Vec::new(), joined(start));
    if let Some(set) = space.set.filter(|_| effort.has_any_left()) {
        let penalties = targets.iter().map(penalty).collect();
        let (lanes, flatness) = abreast::walk(&objective, &set.columns, (penalties, start.clone()), effort)?;
        for lane in lanes {
            start.clone_from(&lane.search.best.beta);
            if !lane.is_solved(&objective, flatness) {
                break;
            }
            solved.push((lane.search.finished(), lane.kkt));
        }
    }
    if solved.len() < targets.len() {
        solved.extend(walk(&objective, targets[solved.len()..].iter().map(penalty).collect(), start)?);
    }

    // Dependent columns have the same ties under any loss.
    for ((point, kkt), target) in solved.iter_mut().zip(targets) {
        if space.set.is_none()
            && space.is_faint(target)
            && target.strength.l1 == 0.0
            && training.is_deficient()
        {
            let mut shared = point.beta.clone();
            for (beta, gradient) in shared.chunks_mut(size + 1).zip(point.gradient.chunks(size + 1)) {
                if let Some(slopes) =
                    ties::share(space, space.task(target), &beta[..size], &gradient[..size])?
                {
                    beta[..size].copy_from_slice(&slopes);
                }
            }
            let again = objective.evaluate(vec![shared])?.remove(0);
            let its_kkt = penalty(target).kkt(&again);
            if its_kkt <= engine.settings.tolerance.max(*kkt) {
                (*kkt, *point) = (its_kkt, again);
            }
        }
    }
    let count = targets.len() * engine.outputs;
    let all = |part: fn(&Point) -> &Vec<f64>| {
        solved.iter().flat_map(|(point, _)| part(point)).copied().collect::<Vec<_>>()
    };
    let [beta, gradient] = [all(|point| &point.beta), all(|point| &point.gradient)]
        .map(|all| DMatrix::from_vec(size + 1, count, all));
    Ok(Points {
        intercepts: beta.row(size).iter().copied().collect(),
        beta: beta.remove_row(size),
        gradient: gradient.remove_row(size),
        kkt: solved.iter().map(|&(_, kkt)| kkt).collect(),
        residuals: space.set.map(|_| DMatrix::from_vec(training.count, count, all(|point| &point.residuals))),
        unexplained: solved.iter().map(|(point, _)| training.baseline.unexplained(point.loss)).collect(),
    })
}

fn penalty<'a>(objective: &Objective, terms: &[Term], unit: &'a [f64], target: &Target) -> Penalty<'a> {
    let engine = objective.training.engine;
    let (free, grouped) = (Term { lasso: 0.0, ridge: 0.0, ..Term::PLAIN }, engine.is_grouped());
    // Gaussian responses are centred instead.
    let intercept = if engine.settings.intercept && engine.settings.family != Family::Gaussian {
        free
    } else {
        free.pinned()
    };
    let terms = terms.iter().copied().chain([intercept]).collect();
    Penalty {
        terms,
        strength: target.strength,
        unit,
        kkt_scale: target.kkt_scale,
        precision: engine.settings.tolerance / if engine.is_least_squares() { 100.0 } else { 10.0 },
        outputs: engine.outputs,
        grouped,
    }
}

/// Takes slopes and an intercept, `stride` in all, for each output of each solution.
fn solutions(beta: &[f64], stride: usize, outputs: usize, predictor: impl Fn(usize) -> usize) -> Solutions {
    let beta = DMatrix::from_column_slice(stride, beta.len() / stride, beta);
    let intercepts = beta.row(stride - 1).iter().copied().collect();
    Solutions { intercepts, outputs, ..Solutions::new(&beta.remove_row(stride - 1), predictor) }
}
