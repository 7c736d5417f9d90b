//! The safeguarded Newton iteration at one λ.

use super::objective::{Objective, Point};
use super::penalty::Penalty;
use super::quadratic::Quadratic;
use crate::simd::{inner, largest};
use crate::{Error, Precision, Result};

const MOST_ROUNDS: usize = 300;

/// Steps shrink about this fast on a curvature taken nearby.
const GOOD_RATE: f64 = 0.02;

/// A link beyond this leaves the other classes no probability that a sum can feel.
const SURE: f64 = 36.0;

/// The earlier steps that a mixture draws on.
const MEMORY: usize = 3;

pub(super) struct Search<'a> {
    pub penalty: Penalty<'a>,
    /// The point of least objective so far, which at first is that of an earlier λ.
    pub best: Point,
    value: f64,
    /// What to evaluate next.
    pub trial: Vec<f64>,
    /// Whether the trial lies towards the model's minimum, and so is downhill if near enough.
    is_downhill: bool,
    /// Whether `best` has changed since the last step was chosen.
    moved: bool,
    /// Whether the objective then fell by more than its rounding.
    fell: bool,
    pub rounds: usize,
    /// The curvature here over the model's.
    ratio: f64,
    /// The model's recent minima, each with the step that led to it.
    past: Vec<[Vec<f64>; 2]>,
    /// The size of the last step, and that over the size of the one before.
    step: f64,
    rate: f64,
    /// The rounds in a row in which the step hardly shrank.
    slow: usize,
    /// The rounds that gained nothing although the model was taken at the very point, and whether it last was.
    idle: usize,
    was_own: bool,
}

impl<'a> Search<'a> {
    pub fn new(penalty: Penalty<'a>, from: Point, trial: Vec<f64>) -> Self {
        let value = from.loss + penalty.value(&from.beta);
        let (is_downhill, moved, fell, rounds, slow, idle) = (false, false, false, 0, 0, 0);
        let (ratio, past, step, rate) = (1.0, Vec::new(), f64::INFINITY, 0.0);
        Self {
            penalty,
            best: from,
            value,
            trial,
            is_downhill,
            moved,
            fell,
            rounds,
            ratio,
            past,
            step,
            rate,
            slow,
            idle,
            was_own: false,
        }
    }

    /// Keeps the evaluated trial unless the objective has risen, and says whether it did.
    pub fn consider(&mut self, objective: &Objective, point: Point) -> bool {
        let value = point.loss + self.penalty.value(&point.beta);
        let size = self.best.loss.abs() + objective.training.baseline.size;
        let rounding = 1e-13 * size * (1.0 + self.best.beta.iter().map(|beta| beta.abs()).sum::<f64>());
        self.rounds += 1;
        self.moved = value <= self.value + rounding && point.gradient.iter().sum::<f64>().is_finite();
        self.fell = self.moved && value < self.value - rounding;
        if self.moved {
            (self.best, self.value) = (point, value);
        }
        self.moved
    }

    /// The share of the last round that a better curvature would have spared.
    pub fn waste(&self) -> f64 {
        if self.moved { (1.0 - self.rate.ln() / GOOD_RATE.ln()).clamp(0.0, 1.0) } else { 1.0 }
    }

    /// Whether only a curvature taken at this very point will do.
    pub fn struggles(&self) -> bool {
        self.moved && (self.slow >= 3 || self.idle > 0 || self.rounds > 25)
    }

    /// Forgets what belongs to the model before.
    pub fn renewed(&mut self) {
        self.past.clear();
        self.rate = 0.0;
    }

    /// The largest change in a coefficient from the best point to `beta`.
    pub fn distance_to(&self, beta: &[f64]) -> f64 {
        self.best.beta.iter().zip(beta).fold(0.0, |most, (best, beta)| (best - beta).abs().max(most))
    }

    /// The best point, as it is handed out.
    pub fn finished(&self) -> Point {
        let mut point = self.best.clone();
        self.penalty.centre(&mut point.beta);
        point
    }

    /// Brings a trial that went uphill most of the way back.
    pub fn retreat(&mut self) {
        self.trial
            .iter_mut()
            .zip(&self.best.beta)
            .for_each(|(trial, best)| *trial = best + 0.3 * (*trial - best));
        self.past.clear();
    }

    /// Chooses the next trial, or says that `best` is the answer. `is_own` tells whether the model was taken there.
    pub fn advance(&mut self, objective: &Objective, model: &mut Quadratic, is_own: bool) -> Result<bool> {
        let engine = objective.training.engine;
        // The model of several responses is exact, so further rounds only refine.
        if self.rounds >= if self.penalty.grouped { 12 } else { MOST_ROUNDS } {
            return self.give_up(objective);
        }
        if !self.moved && self.is_downhill && !is_own {
            self.retreat();
            return Ok(false);
        }
        if self.past.len() < 2 || !self.moved {
            self.past.clear();
            self.ratio = ratio(self.best.variance, model);
        }
        let Self { penalty, best, .. } = &*self;
        let minimum =
            model.minimum(penalty, (&best.beta, &best.gradient), &best.beta, self.ratio, self.struggles())?;
        let step: Vec<f64> = minimum.iter().zip(&best.beta).map(|(minimum, beta)| minimum - beta).collect();
        let (size, scale) = (largest(&step), penalty.largest_slope(&best.beta));
        if size <= penalty.allowed_error(&best.beta) && penalty.kkt(best) <= engine.settings.tolerance {
            return Ok(true);
        }
        if is_own && self.slow >= 3 && penalty.leaves_escape() {
            self.check_escape(objective, &minimum, &step)?;
        }
        if self.moved {
            self.rate = (size / self.step).min(1.0);
            self.slow = if self.rate > 0.4 { self.slow + 1 } else { 0 };
            self.idle += usize::from(
                (is_own && self.was_own || self.penalty.grouped) && !self.fell && self.rate > 0.9,
            );
            self.was_own = is_own;
        }
        if self.idle >= 3 && !(self.penalty.leaves_escape() && size > 1e-3 * scale && self.idle < 12) {
            return self.give_up(objective);
        }
        self.step = size;
        // Far from the answer, a nearly flat model may point absurdly far.
        let reach =
            if self.penalty.grouped { f64::INFINITY } else { 10.0 * (1.0 + largest(&self.best.beta)) };
        let cautious =
            if self.moved || !self.is_downhill { 1.0 } else { 0.3 * self.distance_to(&self.trial) / size };
        (self.trial, self.is_downhill) = match (reach / size).min(cautious) {
            share if share < 1.0 => {
                self.past.clear();
                (self.best.beta.iter().zip(&step).map(|(beta, step)| beta + share * step).collect(), true)
            }
            _ => self.mix(minimum, step),
        };
        Ok(false)
    }

    /// Rounding has the last word, unless it is that of a device's 32 bits, or classes are fitted perfectly.
    fn give_up(&self, objective: &Objective) -> Result<bool> {
        let (training, engine) = (objective.training, objective.training.engine);
        let is_perfect = training.baseline.least == 0.0 && self.best.loss < 1e-6 * training.baseline.loss;
        let is_saturated = || {
            let misses = self.penalty.kkt(&self.best) > engine.settings.tolerance;
            Ok::<_, Error>(misses && largest(&objective.links(&self.best.beta)?) > SURE)
        };
        if engine.settings.family.has_classes()
            && self.penalty.leaves_escape()
            && (is_perfect || is_saturated()?)
        {
            return Err(Error::Separated { place: training.place(), cause: objective.escape() });
        }
        if objective.columns.is_none() && engine.precision == Precision::F32 {
            Err(Error::Stalled)
        } else {
            Ok(true)
        }
    }

    /// Where no finite answer exists, steps keep their length while they gain less than any one row could.
    fn check_escape(&self, objective: &Objective, minimum: &[f64], step: &[f64]) -> Result<()> {
        let training = objective.training;
        if self.penalty.decrement(&self.best, minimum) < training.baseline.negligible
            && largest(&objective.links(step)?) > 0.2
        {
            return Err(Error::Separated { place: training.place(), cause: objective.escape() });
        }
        Ok(())
    }

    /// Anderson's acceleration: the combination of the recent minima whose steps come nearest to cancelling.
    ///
    /// It learns the few directions in which the model's curvature is most wrong. Says whether it changed nothing.
    fn mix(&mut self, minimum: Vec<f64>, step: Vec<f64>) -> (Vec<f64>, bool) {
        // It would leap along a direction of escape, to where all curvature has underflowed.
        let is_safe = self.rate < 0.7 || !self.penalty.leaves_escape();
        self.past.retain(|[earlier, _]| is_safe && self.penalty.are_alike(earlier, &minimum));
        let (mut mixed, mut basis) = (minimum.clone(), Vec::<[Vec<f64>; 2]>::new());
        let add = |to: &mut [f64], factor: f64, from: &[f64]| {
            to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from)
        };
        for [earlier, its_step] in self.past.iter().rev().take(MEMORY) {
            let (mut moved, mut changed) = (earlier.clone(), its_step.clone());
            add(&mut moved, -1.0, &minimum);
            add(&mut changed, -1.0, &step);
            let before = inner(&changed, &changed);
            for [other_moved, other] in &basis {
                let overlap = inner(&changed, other) / inner(other, other);
                add(&mut changed, -overlap, other);
                add(&mut moved, -overlap, other_moved);
            }
            if inner(&changed, &changed) > 1e-4 * before {
                add(&mut mixed, -inner(&step, &changed) / inner(&changed, &changed), &moved);
                basis.push([moved, changed]);
            }
        }
        let is_usable = !basis.is_empty() && self.penalty.are_alike(&mixed, &minimum);
        self.past.push([minimum.clone(), step]);
        if is_usable { (mixed, false) } else { (minimum, true) }
    }
}

/// Most of the change in curvature from one point to another is a common factor.
pub(super) fn ratio(variance: f64, model: &Quadratic) -> f64 {
    let ratio = variance / model.variance;
    if ratio.is_normal() && ratio > 0.0 { ratio.clamp(0.1, 10.0) } else { 1.0 }
}
