//! The active-set loop: guess the support, solve on it exactly, and correct the guess.
//!
//! A coefficient is either *free*, on a piece of its penalty where the objective is quadratic, or *held* where it
//! is, usually at zero or a bound. A round frees the held coefficients that violate their optimality condition,
//! takes a Newton step on the free ones, and holds those that reach the end of their piece. The objective never
//! rises, so the rounds end, usually after two.

mod rounds;

use super::curvature::Workspace;
use super::newton::{Goal, Hessian, Newton};
use super::penalty::{Strength, Term};
use super::step::Step;
use crate::backend::{Curvature, Descent};
use crate::memory::Budget;
use crate::simd::{inner, largest};
use crate::{Backend, Result};

/// What stays the same while the solver works on one strength.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub curvature: Curvature<'a>,
    pub backend: &'a dyn Backend,
    pub strength: Strength,
    /// The largest violation of the optimality conditions to leave.
    pub residual: f64,
    /// The largest error to leave in a coefficient, relative to the largest of them, if that matters.
    pub precision: Option<f64>,
    /// Whether the point is already close, and only a fresh factor can improve it.
    pub refining: bool,
    pub budget: Budget,
}

impl Task<'_> {
    /// Whether a factor of so many columns fits in memory.
    pub fn fits(&self, columns: usize) -> bool {
        self.budget.fits(8 * (columns as u64).pow(2))
    }
}

/// A solution, kept together with what makes the next one cheap.
#[derive(Debug, Default)]
pub(crate) struct Solver {
    pub terms: Vec<Term>,
    /// Whether the caller has pinned some of the terms for the time being.
    pub pinned: bool,
    pub beta: Vec<f64>,
    linear: Vec<f64>,
    /// c − Gβ. For the free coefficients it follows from the Newton steps, and for absent ones it is not kept up.
    gradient: Vec<f64>,
    /// ±1 for a free coefficient, by the side of zero that it is on, and 0 for a held one.
    side: Vec<f64>,
    /// The gradient one strength ago, and the l1 of then and now.
    earlier: Vec<f64>,
    history: [Option<f64>; 2],
    newton: Newton,
    /// Held coefficients that would move, with their pull.
    entrants: Vec<(usize, f64)>,
    indices: [Vec<usize>; 2],
    values: [Vec<f64>; 2],
    step: Step,
    room: Workspace,
}

impl Solver {
    /// Adds a coefficient at zero. The solver must be [moved](Self::move_to) before it solves again.
    pub fn push(&mut self, term: Term, linear: f64) {
        self.terms.push(term);
        self.linear.push(linear);
        self.beta.push(0.0);
        self.side.push(0.0);
    }

    /// Forgets the coefficients that fail `keep`. The solver must be moved before it solves again.
    pub fn retain(&mut self, keep: &[bool]) {
        self.newton.retain(|j| keep[j]);
        let ranks: Vec<usize> = keep
            .iter()
            .scan(0, |kept, &keep| Some(std::mem::replace(kept, *kept + usize::from(keep))))
            .collect();
        self.newton.renumber(|j| ranks[j]);
        retain_marked(&mut self.terms, keep);
        for values in [&mut self.beta, &mut self.linear, &mut self.side] {
            retain_marked(values, keep);
        }
    }

    /// Goes to the allowed point nearest to `beta`.
    ///
    /// Given the true `gradient` there, c is corrected to match it, which makes the next solve a step of iterative
    /// refinement.
    pub fn move_to(&mut self, curvature: Curvature, beta: &[f64], gradient: Option<&[f64]>) {
        self.place(beta);
        self.refresh(curvature, true);
        if let Some(gradient) = gradient {
            for j in (0..beta.len()).filter(|&j| !self.terms[j].is_absent()) {
                self.linear[j] += gradient[j] - self.gradient[j];
            }
            self.gradient.copy_from_slice(gradient);
        }
    }

    fn place(&mut self, beta: &[f64]) {
        for (j, term) in self.terms.iter().enumerate() {
            self.beta[j] = beta[j].max(term.lower).min(term.upper);
            let inside = self.beta[j] != 0.0 && term.lower < self.beta[j] && self.beta[j] < term.upper;
            self.side[j] = if inside && self.side[j] != 0.0 { self.beta[j].signum() } else { 0.0 };
        }
        self.newton.retain(|j| self.side[j] != 0.0);
        self.gradient.resize(beta.len(), 0.0);
        self.history = [None; 2];
    }

    /// An estimate of the least eigenvalue of the system on the free coefficients.
    pub fn flatness(&self) -> f64 {
        self.newton.flatness()
    }

    /// A bound on [`flatness`](Self::flatness) that costs next to nothing.
    pub fn least_pivot(&self) -> f64 {
        self.newton.least_pivot()
    }

    /// Whether there is no factor, and so nothing that belongs to one G.
    pub fn is_iterative(&self) -> bool {
        self.newton.is_iterative()
    }

    /// Adds `change` to c.
    pub fn add_to_linear(&mut self, change: &[f64]) {
        for values in [&mut self.linear, &mut self.gradient] {
            values.iter_mut().zip(change).for_each(|(value, change)| *value += change);
        }
    }

    /// Whether any column has turned out to depend on others.
    pub fn met_dependent(&self) -> bool {
        self.newton.met_dependent
    }

    /// Solves at the task's strength, starting from the current point. Gives the violation that it aimed for.
    pub fn solve(&mut self, task: Task) -> Result<f64> {
        self.newton.begin(hessian(task, &self.terms));
        if task.refining && !self.newton.is_iterative() {
            self.renew(task);
        }
        self.hold_refused();
        self.predict(task);
        // Descent sorts out a crowd of entrants far more cheaply than a factor of them all would.
        let newcomers = self.entrants.iter().filter(|(j, _)| self.beta[*j] == 0.0).count();
        if newcomers > self.crowd() && task.strength.l1 > 0.0 {
            self.descend(task, 1e-3, 24)?;
        }
        let mut done = self.rounds(task, true);
        // Conjugate gradients fail on dependent columns. Descent does not mind them, and a factor can name them.
        for sweeps in [64, 1024] {
            if !done && self.newton.is_iterative() {
                self.descend(task, task.precision.unwrap_or(1e-6), sweeps)?;
                done = self.rounds(task, true);
            }
        }
        if !done && self.newton.is_iterative() && task.fits(self.newton.free().len()) {
            self.renew(task);
            self.find_entrants(task.strength, noise(&self.linear, &self.beta));
            self.rounds(task, false);
        }
        Ok(self.goal(task).at(self.newton.met_flatness()))
    }

    /// Steps from `beta`, where the gradient is given, for a caller that will look at the gradient again.
    ///
    /// Unless it must be `thorough`, this spares the products that would tell who wants to enter afterwards.
    pub fn improve(&mut self, task: Task, beta: &[f64], gradient: &[f64], thorough: bool) -> Result<()> {
        self.linear.copy_from_slice(gradient);
        let is_rough =
            !thorough && !self.newton.is_iterative() && !matches!(task.curvature, Curvature::Gram(_));
        if is_rough {
            self.place(beta);
            self.gradient.copy_from_slice(gradient);
            self.find_entrants(task.strength, noise(&self.linear, &self.beta));
        }
        if !is_rough || self.entrants.len() > self.newton.free().len() / 64 {
            self.move_to(task.curvature, beta, Some(gradient));
            return self.solve(task).map(drop);
        }
        self.newton.begin(hessian(task, &self.terms));
        self.hold_refused();
        if !self.admit(task, true) && !self.entrants.is_empty() {
            self.force(task, noise(&self.linear, &self.beta));
        }
        let goal = self.goal(task);
        for _ in 0..30 {
            if self.step(task, goal) == (true, false) {
                break;
            }
        }
        Ok(())
    }

    fn goal(&self, task: Task) -> Goal {
        match task.precision {
            Some(precision) => goal(task.residual, precision, &self.linear, &self.beta, &self.gradient),
            None => Goal { noise: noise(&self.linear, &self.beta), residual: task.residual, error: f64::MAX },
        }
    }

    /// Along a piece of the path the gradient is linear in l1, so the last two points tell who enters next.
    fn predict(&mut self, task: Task) {
        let reach = match self.history {
            [Some(before), Some(now)] if before > now => {
                ((now - task.strength.l1) / (before - now)).clamp(0.0, 2.0)
            }
            _ => 0.0,
        };
        self.earlier.resize(self.gradient.len(), 0.0);
        self.earlier
            .iter_mut()
            .zip(&self.gradient)
            .for_each(|(earlier, now)| *earlier = now + reach * (now - *earlier));
        std::mem::swap(&mut self.earlier, &mut self.gradient);
        // Along a flat direction, a pull within the usual rounding can still mean a long way to go.
        self.find_entrants(task.strength, if task.refining { 0.0 } else { noise(&self.linear, &self.beta) });
        self.gradient.copy_from_slice(&self.earlier);
        self.history = [self.history[1], Some(task.strength.l1)];
    }

    fn descend(&mut self, task: Task, tolerance: f64, max_sweeps: usize) -> Result<()> {
        let problem = Descent {
            curvature: task.curvature,
            linear: &self.linear,
            terms: &self.terms,
            strengths: &[task.strength],
            start: &self.beta,
            tolerance: tolerance * task.strength.l1.min(largest(&self.linear)),
            max_sweeps,
        };
        let history = self.history;
        for beta in task.backend.descend(&[problem])? {
            self.move_to(task.curvature, beta.as_slice(), None);
        }
        self.history = history;
        self.find_entrants(task.strength, noise(&self.linear, &self.beta));
        Ok(())
    }

    /// Recomputes c − Gβ for the held coefficients or for all, but not for those that can only be zero.
    fn refresh(&mut self, curvature: Curvature, all: bool) {
        let [rows, support] = &mut self.indices;
        rows.clear();
        rows.extend(
            (0..self.beta.len()).filter(|&j| (all || self.side[j] == 0.0) && !self.terms[j].is_absent()),
        );
        if rows.is_empty() {
            return;
        }
        support.clear();
        support.extend((0..self.beta.len()).filter(|&j| self.beta[j] != 0.0));
        let [values, products] = &mut self.values;
        values.clear();
        values.extend(support.iter().map(|&j| self.beta[j]));
        curvature.multiply((rows, support), values, products, &mut self.room);
        rows.iter().zip(&*products).for_each(|(&j, product)| self.gradient[j] = self.linear[j] - product);
    }
}

fn hessian<'a>(task: Task<'a>, terms: &'a [Term]) -> Hessian<'a> {
    Hessian { curvature: task.curvature, terms, l2: task.strength.l2 }
}

/// The rounding error of c − Gβ.
pub(crate) fn noise(linear: &[f64], beta: &[f64]) -> f64 {
    8.0 * f64::EPSILON * (largest(linear) + beta.iter().map(|beta| beta.abs()).sum::<f64>())
}

/// The accuracy to reach near `beta`, for a response of length 1.
pub(crate) fn goal(residual: f64, precision: f64, linear: &[f64], beta: &[f64], gradient: &[f64]) -> Goal {
    // The errors of a nearly perfect fit are only as precise as the coefficients are beside them.
    let unexplained = (1.0 - inner(beta, linear) - inner(beta, gradient)).max(0.0);
    Goal {
        noise: noise(linear, beta),
        residual,
        error: precision * largest(beta).min(10.0 * unexplained.sqrt()),
    }
}

pub(crate) fn retain_marked<T>(values: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    values.retain(|_| keep.next().is_some_and(|&keep| keep));
}
