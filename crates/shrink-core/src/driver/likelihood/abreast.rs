//! The Newton loop for large supports, in which all λ of a batch advance abreast and none has a factor.
//!
//! A violation leaves an error in the coefficients of up to itself over the least curvature on the support. That
//! flatness is estimated from the directions that the iterations take, and from how far their steps go.

use rayon::prelude::*;

use super::effort::Effort;
use super::objective::{Objective, Point};
use super::penalty::Penalty;
use super::search::Search;
use crate::Result;
use crate::backend::{Columns, Term};
use crate::solve::lanes::{Model, minimise};
use crate::solve::solver::noise;

const MOST_ROUNDS: usize = 40;

/// The most and the least that one round is asked to gain. 32 bits can give no more.
const SHARES: (f64, f64) = (3e-5, 0.05);

/// Above this `kkt` the support is still too large, and so is flatter than the solution's.
const SETTLED: f64 = 0.03;

/// Where one λ has got to.
pub(super) struct Lane<'a> {
    pub search: Search<'a>,
    pub kkt: f64,
    violation: f64,
    /// Whether its last trial went uphill.
    overshot: bool,
}

impl Lane<'_> {
    /// The violation to reach.
    fn goal(&self, objective: &Objective, flatness: f64) -> f64 {
        let Search { penalty, best, .. } = &self.search;
        let rounding = noise(&best.gradient, &best.beta) * best.variance.max(1.0);
        let certified = self.violation * objective.training.engine.settings.tolerance / self.kkt;
        (penalty.allowed_error(&best.beta) * flatness).max(rounding).min(certified)
    }

    pub fn is_solved(&self, objective: &Objective, flatness: f64) -> bool {
        self.kkt <= objective.training.engine.settings.tolerance
            && self.violation <= self.goal(objective, flatness)
    }

    /// A Newton step squares the relative violation, so the model need be solved no better than that.
    fn model<'m>(&'m self, term: &'m (dyn Fn(usize) -> Term + Sync), goal: f64) -> Model<'m> {
        let Search { penalty, best: Point { beta, gradient, spreads, .. }, .. } = &self.search;
        let share = (0.3 * self.kkt).max(0.4 * goal / self.violation).clamp(SHARES.0, SHARES.1);
        Model { beta, gradient, spreads, term, strength: penalty.strength, violation: self.violation, share }
    }
}

/// Takes every penalty from `start` towards its solution, as far as the `effort` allows. Also gives the flatness.
pub(super) fn walk<'a>(
    objective: &Objective,
    columns: &Columns,
    (penalties, start): (Vec<Penalty<'a>>, Vec<f64>),
    effort: &mut Effort,
) -> Result<(Vec<Lane<'a>>, f64)> {
    let (engine, start) = (objective.training.engine, objective.start(&penalties[0], start)?);
    let begin = |penalty: Penalty<'a>| {
        let (violation, kkt) = penalty.violations(&start);
        Lane {
            search: Search::new(penalty, start.clone(), start.beta.clone()),
            kkt,
            violation,
            overshot: false,
        }
    };
    let mut lanes: Vec<Lane> = penalties.into_par_iter().map(begin).collect();
    // Neighbouring λ are about as flat as each other, so each is held to the least that any has met.
    let mut met = if start.spreads.is_empty() { 1.0 } else { start.variance };
    // Copies of a column differ by no pull that the iterations could notice, but l2 bounds how flat they can be.
    let Penalty { terms, strength, .. } = &lanes[lanes.len() - 1].search.penalty;
    let shifts = terms.iter().map(|term| strength.l2 * term.ridge).filter(|&shift| shift > 0.0);
    let earlier = shifts.fold(effort.flatness.unwrap_or(met), f64::min);
    for _ in 0..MOST_ROUNDS {
        let flatness = met.min(earlier);
        let mut open: Vec<&mut Lane> =
            lanes.iter_mut().filter(|lane| !lane.is_solved(objective, flatness)).collect();
        if open.is_empty() || !effort.has_any_left() {
            break;
        }
        let (mut back, mut onward): (Vec<_>, Vec<_>) = open.iter_mut().partition(|lane| lane.overshot);
        back.iter_mut().for_each(|lane| lane.search.retreat());
        if !onward.is_empty() {
            let terms: Vec<_> = (onward.iter())
                .map(|lane| |c: usize| lane.search.penalty.solved_term(c, lane.search.best.beta[c]))
                .collect();
            let each = onward.iter().zip(&terms);
            let models: Vec<Model> =
                each.map(|(lane, term)| lane.model(term, lane.goal(objective, flatness))).collect();
            let mut cancelled = Ok(());
            let reached = minimise(columns, &models, engine.is_grouped(), &mut || {
                cancelled = engine.advance(0);
                cancelled.is_ok() && effort.spend()
            });
            cancelled?;
            for ((lane, trial), along) in onward.iter_mut().zip(reached.betas).zip(reached.flatness) {
                met = met.min(lane.violation / lane.search.distance_to(&trial));
                met = if lane.kkt < SETTLED { met.min(along) } else { met };
                lane.search.trial = trial;
            }
        }
        let points = objective.evaluate(open.iter().map(|lane| lane.search.trial.clone()).collect())?;
        open.par_iter_mut().zip(points).for_each(|(lane, point)| {
            lane.overshot = !lane.search.consider(objective, point);
            (lane.violation, lane.kkt) = lane.search.penalty.violations(&lane.search.best);
        });
    }
    let flatness = met.min(earlier);
    effort.conclude(lanes.iter().all(|lane| lane.is_solved(objective, flatness)), met);
    Ok((lanes, flatness))
}
