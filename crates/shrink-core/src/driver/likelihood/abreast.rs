//! The Newton loop for large supports, in which all λ of a batch advance abreast and none has a factor.

use rayon::prelude::*;

use super::effort::Effort;
use super::objective::{Objective, Point};
use super::penalty::Penalty;
use super::search::Search;
use crate::Result;
use crate::backend::{Columns, Term};
use crate::simd::largest;
use crate::solve::lanes::{Model, minimise};
use crate::solve::solver::noise;

const MOST_ROUNDS: usize = 40;

/// Where one λ has got to.
pub(super) struct Lane<'a> {
    pub search: Search<'a>,
    pub kkt: f64,
    /// The largest step so far over the violation that called for it, which turns a violation into an error.
    pub compliance: f64,
    pub is_solved: bool,
    violation: f64,
    /// The violation that would solve it.
    enough: f64,
    /// Whether its last trial went uphill.
    overshot: bool,
}

impl Lane<'_> {
    fn judge(&mut self, objective: &Objective) {
        let Search { penalty, best, .. } = &self.search;
        (self.violation, self.kkt) = penalty.violations(best);
        let tolerance = objective.training.engine.settings.tolerance;
        let error = penalty.allowed_error(&best.beta);
        let precise =
            (error / self.compliance).max(noise(&best.gradient, &best.beta) * best.variance.max(1.0));
        self.enough = precise.min(self.violation * tolerance / self.kkt);
        self.is_solved = self.kkt <= tolerance && self.violation <= precise;
    }

    /// A Newton step squares the relative violation, so the model need be solved no better than that.
    fn model<'m>(&'m self, term: &'m (dyn Fn(usize) -> Term + Sync)) -> Model<'m> {
        let Search { penalty, best, .. } = &self.search;
        let share = (0.3 * self.kkt).max(0.4 * self.enough / self.violation).clamp(3e-5, 0.05);
        let Point { beta, gradient, spreads, .. } = best;
        Model { beta, gradient, spreads, term, strength: penalty.strength, violation: self.violation, share }
    }
}

/// Takes every penalty from `start` towards its solution, as far as the `effort` allows.
pub(super) fn walk<'a>(
    objective: &Objective,
    columns: &Columns,
    (penalties, start): (Vec<Penalty<'a>>, Vec<f64>),
    effort: &mut Effort,
) -> Result<Vec<Lane<'a>>> {
    let start = objective.evaluate(vec![penalties[0].clamped(start)])?.remove(0);
    let begin = |penalty: Penalty<'a>| {
        let (search, compliance) = (
            Search::new(penalty, start.clone(), Vec::new()),
            1.0 / if start.spreads.is_empty() { 1.0 } else { start.variance },
        );
        let mut lane = Lane {
            search,
            kkt: 0.0,
            compliance,
            is_solved: false,
            violation: 0.0,
            enough: 0.0,
            overshot: false,
        };
        lane.judge(objective);
        lane
    };
    let mut lanes: Vec<Lane> = penalties.into_par_iter().map(begin).collect();
    for _ in 0..MOST_ROUNDS {
        objective.training.engine.advance(0)?;
        let mut open: Vec<&mut Lane> = lanes.iter_mut().filter(|lane| !lane.is_solved).collect();
        if open.is_empty() || effort.left() == 0 || !start.loss.is_finite() {
            break;
        }
        let (mut back, mut onward): (Vec<_>, Vec<_>) = open.iter_mut().partition(|lane| lane.overshot);
        back.iter_mut().for_each(|lane| lane.search.retreat());
        if !onward.is_empty() {
            let terms: Vec<_> = onward
                .iter()
                .map(|lane| |c: usize| lane.search.penalty.solved_term(c, lane.search.best.beta[c]))
                .collect();
            let models: Vec<Model> = onward.iter().zip(&terms).map(|(lane, term)| lane.model(term)).collect();
            let (trials, spent) =
                minimise(columns, &models, objective.training.engine.is_grouped(), effort.left().min(1000));
            effort.spend(spent);
            for (lane, trial) in onward.iter_mut().zip(trials) {
                let step = trial.iter().zip(&lane.search.best.beta).map(|(new, old)| new - old);
                lane.compliance = lane.compliance.max(largest(&step.collect::<Vec<_>>()) / lane.violation);
                lane.search.trial = trial;
            }
        }
        let points = objective.evaluate(open.iter().map(|lane| lane.search.trial.clone()).collect())?;
        open.par_iter_mut().zip(points).for_each(|(lane, point)| {
            lane.overshot = !lane.search.consider(objective, point);
            lane.judge(objective);
        });
    }
    effort.conclude(lanes.iter().all(|lane| lane.is_solved));
    Ok(lanes)
}
