//! Shares a fit among dependent columns where the ridge penalty is too faint to do it.
//!
//! Along the null space of Z only the penalty decides. When l2 is near rounding, or 0, the solver cannot feel it.
//! But the answer is also the point of least penalty with the same fitted values, whatever the penalty's scale:
//!
//! ```text
//! minimise penalty(β)  subject to  Zβ = Zβ_fit
//! ```
//!
//! The method of multipliers solves that with a penalty magnified until it is felt. At λ = 0 this is ridge's fit
//! of least norm.

use super::space::Space;
use crate::Result;
use crate::backend::{Strength, Term};
use crate::simd::largest;
use crate::solve::curvature::Workspace;
use crate::solve::penalty::HEAVIEST;
use crate::solve::solver::{Solver, Task, noise};

/// A smaller l2 · ridge loses half its digits beside the diagonal of G.
pub(super) const FAINT: f64 = 1e-8;

/// The magnified l2 · ridge. Each iteration gains this over the least nonzero eigenvalue of G.
const FELT: f64 = 1e-5;

/// The coefficients of least penalty that fit like `beta`, or `None` if there is nothing to share or no convergence.
pub(super) fn share(
    space: &Space,
    mut task: Task,
    beta: &[f64],
    gradient: &[f64],
) -> Result<Option<Vec<f64>>> {
    let mut terms = space.terms.clone();
    if terms.iter().all(|term| term.ridge == 0.0 || term.is_absent()) {
        // With every penalty factor 0, the norm is that of the plain penalty.
        terms.iter_mut().zip(&space.unit).for_each(|(term, unit)| term.ridge = (unit * unit).min(HEAVIEST));
        task.strength = Strength::default();
    }
    // A coefficient that is firmly at zero or a bound is there in every solution.
    let margin = 1e3 * noise(&space.linear, beta);
    for ((term, &beta), gradient) in terms.iter_mut().zip(beta).zip(gradient) {
        if [margin, -margin].iter().all(|nudge| term.pull(beta, gradient + nudge, task.strength) == 0.0) {
            *term = fixed(beta);
        }
    }
    let (mut felt, mut beta, mut moved) = (task.strength.l2, beta.to_vec(), false);
    let Strength { l1, l2 } = if felt > 0.0 { task.strength } else { Strength { l1: 0.0, l2: 1.0 } };
    // Columns on very different scales are settled in turn, from the most penalised down.
    loop {
        for (term, &beta) in terms.iter_mut().zip(&beta).filter(|(term, _)| felt * term.ridge >= FAINT) {
            *term = fixed(beta);
        }
        let open = || terms.iter().filter(|term| term.lower < term.upper);
        let ridge = open().fold(0.0, |most, term| term.ridge.max(most));
        if ridge < f64::MIN_POSITIVE {
            return Ok(moved.then_some(beta));
        }
        // The multipliers must climb to l1 in steps the size of β, so l1 may not grow too large.
        let lasso = open().fold(0.0, |most, term| term.lasso.max(most));
        let gain = (FELT / (l2 * ridge)).min(1e-2 / (l1 * lasso)).max(if l1 > 0.0 { 1.0 } else { 0.0 });
        // Nearly dependent columns beside the dependent ones need a fainter penalty to converge.
        let attempt = |gain: f64| {
            let strength = Strength { l1: l1 * gain, l2: l2 * gain };
            multipliers(&terms, Task { strength, residual: f64::INFINITY, ..task }, &beta).transpose()
        };
        match attempt(gain).or_else(|| attempt(gain * FAINT / FELT)).transpose()? {
            Some(shared) => (beta, moved, felt) = (shared, true, FELT / ridge),
            None => return Ok(None),
        }
    }
}

fn fixed(beta: f64) -> Term {
    Term { lasso: 0.0, ridge: 0.0, lower: beta, upper: beta }
}

/// Solves with c = Gβ_fit + m, and adds G(β_fit − β) to m until that vanishes.
fn multipliers(terms: &[Term], task: Task, fit: &[f64]) -> Result<Option<Vec<f64>>> {
    let (all, mut solver): (Vec<usize>, _) = ((0..terms.len()).collect(), Solver::default());
    terms.iter().for_each(|&term| solver.push(term, 0.0));
    let (mut gap, mut room) = (vec![0.0; terms.len()], Workspace::default());
    solver.move_to(task.curvature, fit, Some(&gap));
    for _ in 0..60 {
        solver.solve(task)?;
        let change: Vec<f64> = fit.iter().zip(&solver.beta).map(|(fit, beta)| fit - beta).collect();
        task.curvature.multiply((&all, &all), &change, &mut gap, &mut room);
        if largest(&gap) <= noise(fit, &change) {
            return Ok(Some(solver.beta));
        }
        solver.add_to_linear(&gap);
    }
    Ok(None)
}
