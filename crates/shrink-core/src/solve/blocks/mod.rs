//! The exact solver for several responses, whose coefficients enter and leave as the rows b_j of a matrix B.
//!
//! ```text
//! minimise  ½ tr(BᵀGB) − tr(CᵀB) + Σ_j (l1 · lasso_j · ‖b_j‖ + l2 · ridge_j · ‖b_j‖²/2)
//! ```
//!
//! The objective is smooth in the rows that are not zero. So a round lets the violators in by a proximal step, takes
//! a Newton step on all rows in use, and stops those that reach zero. No step goes uphill.

mod system;

use nalgebra::DMatrix;

use self::system::System;
use super::newton::Goal;
use super::solver::{Solver, Task, noise};
use crate::Result;
use crate::backend::{Strength, Term};
use crate::linalg::column;
use crate::simd::{inner, largest};

/// What the solver has learnt of G.
#[derive(Default)]
pub(crate) struct Blocks {
    /// Whether conjugate gradients have proved dearer than a direct solve.
    is_stiff: bool,
    /// The least curvature that they have met.
    flatness: Option<f64>,
}

/// B, with C − GB beside it.
pub(crate) struct State<'a> {
    pub task: Task<'a>,
    pub terms: &'a [Term],
    pub beta: DMatrix<f64>,
    pub gradient: DMatrix<f64>,
}

impl Blocks {
    /// Moves B to the solution. After a long leap in l1 far too many rows would enter, so it comes down by halves.
    pub fn solve(&mut self, state: &mut State) {
        let task = state.task;
        let entry = |(term, square): (&Term, f64)| {
            if term.is_absent() || term.lasso == 0.0 { 0.0 } else { square.sqrt() / term.lasso }
        };
        let mut l1 = state
            .terms
            .iter()
            .zip(row_products(&state.gradient, &state.gradient))
            .map(entry)
            .fold(0.0, f64::max);
        while task.strength.l1 > 0.0
            && l1 > 3.0 * task.strength.l1 + task.strength.l2 * largest(state.beta.as_slice())
            && l1 > 1e-14
        {
            l1 /= 2.0;
            state.task = Task { strength: Strength { l1, ..task.strength }, ..task };
            self.rounds(
                state,
                0.02 * l1
                    * state
                        .terms
                        .iter()
                        .map(|term| term.lasso)
                        .filter(|&lasso| lasso > 0.0)
                        .fold(1.0, f64::min),
            );
        }
        state.task = task;
        self.rounds(state, 0.0);
    }

    /// Runs rounds until the violations are within the goal, or are small `enough`.
    fn rounds(&mut self, state: &mut State, enough: f64) {
        let (mut failures, mut used, mut is_blocked) = (0, 0, false);
        for round in 0..200 + 4 * state.terms.len() {
            let (lengths, beta) = (state.lengths(), state.beta.as_slice());
            let error = state.task.precision.unwrap_or(0.0) * largest(beta);
            let goal =
                Goal { noise: noise(state.gradient.as_slice(), beta), residual: state.task.residual, error };
            let goal = goal.at(self.flatness.filter(|_| !self.is_stiff).unwrap_or(0.0)).max(enough);
            let pulls: Vec<f64> = (0..lengths.len()).map(|j| state.pull(j)).collect();
            if largest(&pulls) <= 2.0 * goal || failures > 3 {
                return;
            }
            // While steps are cut short, rows leave one at a time, and new ones would only crowd in faster.
            let may_enter = |&j: &usize| !is_blocked && lengths[j] == 0.0 && pulls[j] > goal;
            let mut entrants: Vec<usize> = (0..pulls.len()).filter(may_enter).collect();
            if state.task.strength.l1 > 0.0 {
                let count = lengths.iter().filter(|&&length| length > 0.0).count();
                entrants.sort_by(|&a, &b| pulls[b].total_cmp(&pulls[a]));
                entrants.truncate(if round > 20 && self.is_direct(count, state.beta.ncols()) {
                    2
                } else {
                    24 + count / 2
                });
            }
            let entered = state.descend(&entrants);
            let system = System::new(state);
            let settled = system.rows.len() == std::mem::replace(&mut used, system.rows.len()) && !entered
                || round > 20;
            let step = self.newton_step(&system, goal.max(1e-3 * largest(&pulls)), settled);
            let share = step.and_then(|step| state.search(&system.rows, &step));
            if share.is_none() {
                failures += usize::from(!entered && !is_blocked);
                state.descend(&system.rows);
            }
            is_blocked = self.is_direct(used, state.beta.ncols())
                && share.is_some_and(|share| share < 0.5)
                && state.lengths().iter().filter(|&&length| length > 0.0).count() < used;
        }
    }

    /// Whether a system on so many rows is better solved outright.
    fn is_direct(&self, rows: usize, responses: usize) -> bool {
        self.is_stiff || rows <= 12 * responses
    }

    /// Until the support has `settled`, a rough step will do.
    fn newton_step(&mut self, system: &System, goal: f64, settled: bool) -> Option<DMatrix<f64>> {
        let affordable = system.is_affordable();
        // A direct solve costs about as much as this many iterations.
        let price = system.rows.len() / system.downhill.ncols();
        if !affordable || !self.is_direct(system.rows.len(), system.downhill.ncols()) {
            let (step, flatness, solved) = system.iterate(
                goal,
                if !settled {
                    12
                } else if affordable {
                    price
                } else {
                    1000
                },
            );
            self.flatness = Some(self.flatness.unwrap_or(1.0).min(flatness));
            if solved || !affordable || !settled {
                return Some(step);
            }
            self.is_stiff = true;
        }
        system.solve()
    }
}

fn row(matrix: &DMatrix<f64>, j: usize) -> impl Iterator<Item = f64> + Clone {
    matrix.as_slice()[j..].iter().copied().step_by(matrix.nrows())
}

/// The dot product of each row of `a` with that of `b`.
fn row_products(a: &DMatrix<f64>, b: &DMatrix<f64>) -> Vec<f64> {
    let (rows, mut sums) = (a.nrows().max(1), vec![0.0; a.nrows()]);
    for (a, b) in a.as_slice().chunks(rows).zip(b.as_slice().chunks(rows)) {
        sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b);
    }
    sums
}

/// out += diag(factors) · matrix.
fn add_rows(out: &mut DMatrix<f64>, factors: &[f64], matrix: &DMatrix<f64>) {
    let rows = factors.len().max(1);
    for (out, values) in out.as_mut_slice().chunks_mut(rows).zip(matrix.as_slice().chunks(rows)) {
        out.iter_mut().zip(factors).zip(values).for_each(|((out, factor), value)| *out += factor * value);
    }
}

impl State<'_> {
    /// Without l1 the responses have only G in common, and one factor serves them all, dependent columns or not.
    pub fn solve_apart(&mut self, solver: &mut Solver) -> Result<()> {
        solver.terms.copy_from_slice(self.terms);
        for output in 0..self.beta.ncols() {
            let task = Task { precision: None, residual: 0.0, ..self.task };
            solver.improve(task, column(&self.beta, output), column(&self.gradient, output), true)?;
            self.beta.column_mut(output).copy_from_slice(&solver.beta);
        }
        Ok(())
    }

    fn lengths(&self) -> Vec<f64> {
        row_products(&self.beta, &self.beta).into_iter().map(f64::sqrt).collect()
    }

    fn pull(&self, j: usize) -> f64 {
        self.terms[j].block_pull(row(&self.beta, j), row(&self.gradient, j), self.task.strength)
    }

    /// Moves some rows towards where each would be best if it moved alone, and says whether any did.
    ///
    /// ```text
    /// b ← u · max(0, 1 − l1 · lasso / ‖u‖) / (1 + l2 · ridge),   u = b + gradient
    /// ```
    fn descend(&mut self, rows: &[usize]) -> bool {
        let beta = self.beta.select_rows(rows);
        let (aim, mut step) = (&beta + self.gradient.select_rows(rows), -beta);
        let kept = |(&j, square): (&usize, f64)| match square.sqrt() {
            0.0 => 0.0,
            size => self.terms[j].minimise(0.0, size, self.task.strength) / size,
        };
        add_rows(&mut step, &rows.iter().zip(row_products(&aim, &aim)).map(kept).collect::<Vec<_>>(), &aim);
        !rows.is_empty() && (0..8).any(|halvings| self.take(rows, &step * 0.25f64.powi(halvings)))
    }

    /// Follows a Newton step, with the rows that would pass zero stopped there, and gives the share of it taken.
    fn search(&mut self, rows: &[usize], step: &DMatrix<f64>) -> Option<f64> {
        let beta = self.beta.select_rows(rows);
        let stop = |((&j, square), along): ((&usize, f64), f64)| {
            let has_corner = self.task.strength.l1 * self.terms[j].lasso > 0.0;
            if has_corner && along < 0.0 { square / -along } else { f64::INFINITY }
        };
        let stops: Vec<f64> =
            rows.iter().zip(row_products(&beta, &beta)).zip(row_products(&beta, step)).map(stop).collect();
        let first = stops.iter().copied().fold(1.0, f64::min);
        let longer = [1.0, 0.5, 0.2, 0.05].into_iter().filter(|&share| share > first);
        longer.chain([1.0, 0.3, 0.03, 1e-3].map(|share| share * first)).find(|&share| {
            let mut step = step * share;
            (0..rows.len()).filter(|&at| stops[at] <= share).for_each(|at| step.set_row(at, &-beta.row(at)));
            self.take(rows, step)
        })
    }

    /// Takes a step in some rows if the objective falls.
    fn take(&mut self, rows: &[usize], step: DMatrix<f64>) -> bool {
        let (strength, before) = (self.task.strength, self.beta.select_rows(rows));
        let after = &before + &step;
        // ‖b + d‖² − ‖b‖² = (2b + d) · d, which does not cancel.
        let growths = row_products(&(&before + &after), &step);
        let each =
            rows.iter().zip(growths).zip(row_products(&before, &before)).zip(row_products(&after, &after));
        let rises = each.map(|(((&j, growth), before), after)| {
            let (term, lengths) = (self.terms[j], (before.sqrt() + after.sqrt()).max(1e-150));
            growth * (strength.l1 * term.lasso / lengths + strength.l2 * term.ridge / 2.0)
        });
        let gain = inner(step.as_slice(), self.gradient.select_rows(rows).as_slice()) - rises.sum::<f64>();
        if gain.is_nan() || gain <= 0.0 {
            return false;
        }
        let image =
            self.task.curvature.multiply_many((&(0..self.terms.len()).collect::<Vec<_>>(), rows), &step);
        let falls = gain > inner(step.as_slice(), image.select_rows(rows).as_slice()) / 2.0;
        if falls {
            rows.iter().enumerate().for_each(|(at, &j)| self.beta.set_row(j, &after.row(at)));
            self.gradient -= image;
        }
        falls
    }
}
