//! The moves of a round: finding the entrants, freeing them, and stepping.

use super::{Solver, Task, hessian};
use crate::backend::Strength;
use crate::simd::largest;
use crate::solve::curvature::Form;
use crate::solve::newton::Goal;

impl Solver {
    /// Runs rounds until no coefficient would move, and says whether that was reached.
    pub(super) fn rounds(&mut self, task: Task, may_drop_factor: bool) -> bool {
        let mut goal = self.goal(task);
        for round in 0.. {
            let iterative = self.newton.is_iterative();
            if round >= if iterative { 60 } else { 200 + 10 * self.newton.free().len() } {
                return false;
            }
            // A prediction may be wrong, but later entrants are real, and must get in even if they are dependent.
            let admitted = self.admit(task, may_drop_factor);
            if round > 0 && !admitted && !self.entrants.is_empty() && !self.force(task, goal.noise) {
                break;
            }
            // Without a factor, a step is too dear to repeat before the held coefficients have had their say.
            let iterative = self.newton.is_iterative();
            let settled = loop {
                let (solved, crossed) = self.step(task, goal);
                if !crossed || iterative {
                    break solved && !crossed;
                }
            };
            self.refresh(task.curvature, false);
            goal = self.goal(task);
            // A violation no larger than those left among the free coefficients says nothing.
            let floor =
                if iterative { goal.at(self.newton.met_flatness()) } else { 2.0 * largest(&self.step.left) };
            self.find_entrants(task.strength, goal.noise.max(floor));
            if settled && self.entrants.is_empty() {
                break;
            }
        }
        true
    }

    pub(super) fn find_entrants(&mut self, strength: Strength, threshold: f64) {
        self.entrants.clear();
        for (j, term) in self.terms.iter().enumerate().filter(|(j, _)| self.side[*j] == 0.0) {
            let pull = term.pull(self.beta[j], self.gradient[j], strength);
            if pull.abs() > threshold {
                self.entrants.push((j, pull));
            }
        }
    }

    /// Frees the entrants, and says whether any could be.
    pub(super) fn admit(&mut self, task: Task, may_drop_factor: bool) -> bool {
        if self.entrants.is_empty() {
            return false;
        }
        // The early rows of the factor are the dearest to remove, so those most likely to stay go first.
        let (beta, mut crowd) = (&self.beta, self.crowd());
        // As the support nears the number of rows, entrants compete for few dimensions, and most would leave again.
        if let (Form::Factored(columns), 0.0) = (task.curvature.form(), task.strength.l2) {
            crowd = crowd.min(4 + columns.height().saturating_sub(self.newton.free().len()) / 16);
        }
        let rank = |&(j, pull): &(usize, f64)| (beta[j].abs().to_bits(), pull.abs().to_bits());
        self.entrants.sort_by_key(|entrant| std::cmp::Reverse(rank(entrant)));
        if task.strength.l1 > 0.0 {
            self.entrants.truncate(crowd + self.entrants.iter().filter(|(j, _)| beta[*j] != 0.0).count());
        }
        let columns = &mut self.indices[0];
        columns.clear();
        columns.extend(self.entrants.iter().map(|&(j, _)| j));
        if may_drop_factor
            && !self.newton.is_iterative()
            && outgrows_factor(task, self.newton.free(), columns)
        {
            self.newton.go_iterative();
        }
        let before = self.newton.free().len();
        self.newton.admit(hessian(task, &self.terms), columns, false);
        self.newton.free()[before..].iter().for_each(|&j| self.side[j] = 1.0);
        for &(j, pull) in &self.entrants {
            self.side[j] *= side_of(self.beta[j], pull);
        }
        self.newton.free().len() > before
    }

    /// Frees the strongest entrant although it depends on the free columns, unless its pull may be mere rounding.
    /// The next step then trades it against them until one reaches the end of its piece.
    pub(super) fn force(&mut self, task: Task, noise: f64) -> bool {
        // Without l1 there is nothing to gain from such a trade, so rounding is the likelier cause.
        let margin = if task.strength.l1 > 0.0 { 8.0 } else { 1e4 };
        let strongest = self.entrants.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let Some(&(j, pull)) = strongest.filter(|(_, pull)| pull.abs() > margin * noise) else {
            return false;
        };
        self.renew(task);
        self.newton.admit(hessian(task, &self.terms), &[j], true);
        self.side[j] = side_of(self.beta[j], pull);
        true
    }

    pub(super) fn renew(&mut self, task: Task) {
        self.newton.renew(hessian(task, &self.terms));
        self.hold_refused();
    }

    /// Holds the coefficients that a new factor has refused.
    pub(super) fn hold_refused(&mut self) {
        if self.newton.met_dependent {
            let sides: Vec<f64> = self.newton.free().iter().map(|&j| self.side[j]).collect();
            self.side.fill(0.0);
            self.newton.free().iter().zip(sides).for_each(|(&j, side)| self.side[j] = side);
        }
    }

    /// One Newton step. Says whether the system was solved, and whether any coefficient had to be held.
    pub(super) fn step(&mut self, task: Task, goal: Goal) -> (bool, bool) {
        if self.newton.is_worn() {
            self.renew(task);
        }
        let Self { terms, beta, gradient, side, newton, step, .. } = self;
        let slope = |j: usize, beta: f64| terms[j].slope(beta, side[j], task.strength);
        step.residual.clear();
        step.residual.extend(newton.free().iter().map(|&j| gradient[j] - slope(j, beta[j])));
        step.left.clone_from(&step.residual);
        let solved = newton.solve(hessian(task, terms), &mut step.left, &mut step.direction, goal);

        let piece = |j: usize| terms[j].segment(side[j], task.strength);
        let length = step.search(hessian(task, terms), newton, |j| (beta[j], piece(j)));
        for (at, &j) in newton.free().iter().enumerate() {
            beta[j] += length * step.direction[at];
            gradient[j] = slope(j, beta[j]) + step.residual_after(at, length);
        }
        if step.crossers.is_empty() {
            return (solved, false);
        }
        // Stopping the crossers at their ends changes the gradient of those still free.
        if largest(&step.overshoots) > 0.0 {
            newton.image(task.curvature, &step.crossers, &step.overshoots, &mut step.direction);
            newton.free().iter().zip(&step.direction).for_each(|(&j, change)| gradient[j] += change);
        }
        for (&at, &end) in step.crossers.iter().zip(&step.ends) {
            let j = newton.free()[at];
            (beta[j], side[j]) = (end, 0.0);
        }
        newton.retain(|j| side[j] != 0.0);
        (solved, true)
    }

    /// More entrants than this at once are likely to get in each other's way.
    pub(super) fn crowd(&self) -> usize {
        24 + self.beta.iter().filter(|&&beta| beta != 0.0).count() / 2
    }
}

fn side_of(beta: f64, pull: f64) -> f64 {
    if beta == 0.0 { pull.signum() } else { beta.signum() }
}

/// Whether conjugate gradients on the columns themselves would beat a factor with `more` columns.
fn outgrows_factor(task: Task, free: &[usize], more: &[usize]) -> bool {
    let size = free.len() + more.len();
    let Form::Factored(columns) = task.curvature.form() else {
        return false;
    };
    let stored = || columns.stored(free).0 + columns.stored(more).0;
    let rows = columns.height();
    (size > 500 && (size > 2 * rows || !task.fits(size))) || (size > 2500 && size * size > 16 * stored())
}
