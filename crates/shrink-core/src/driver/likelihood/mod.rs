//! The proximal Newton loop, which solves every loss but a single response's squares.
//!
//! A step goes to the penalised minimum of a quadratic model, and is cut back if the objective rises. The gradient
//! always comes from the rows, so the answer is exact however old the model's curvature is. That is taken again only
//! once the rounds lost to it have cost as much. On tall data several λ are in flight at once, at different stages,
//! so that a pass over X is a matrix product.

mod objective;
mod penalty;
mod predictions;
mod quadratic;
mod search;
mod start;

use std::collections::VecDeque;

use nalgebra::DMatrix;

use self::objective::{Objective, Point};
use self::penalty::Penalty;
use self::quadratic::Quadratic;
use self::search::{Search, ratio};
pub(super) use self::start::Baseline;
use super::certify::{Points, Space, Target};
use super::{Solutions, ties};
use crate::backend::Term;
use crate::solve::newton::least_eigenvalue;
use crate::{Precision, Result};

/// The columns of coefficients that share a pass over X.
const WIDTH: usize = 16;

/// λ this far apart differ too much in curvature to share one.
const SPAN: f64 = 5.0;

/// Solves each target in turn, starting from the `slopes` and `intercepts` of one output after another.
pub(super) fn solve(
    space: &Space,
    targets: &[Target],
    (slopes, intercepts): (&[f64], &[f64]),
) -> Result<Points> {
    let (training, size) = (space.training, space.terms.len());
    let engine = training.engine;
    let mut objective = Objective::new(training, space.set.map(|set| &set.columns))?;
    if engine.is_grouped() && space.set.is_none() && engine.precision == Precision::F64 {
        let flatness = *training.flatness.get_or_init(|| least_eigenvalue(space.curvature, size));
        if f64::EPSILON <= 0.03 * engine.settings.tolerance * flatness {
            objective.use_gram()?;
        }
    }
    let penalty = |target: &Target| penalty(&objective, &space.terms_of(target), &space.unit, target);
    let of_output = |k: usize| slopes[k * size..][..size].iter().chain([&intercepts[k]]).copied();
    let mut solved =
        walk(&objective, targets.iter().map(penalty), (0..engine.outputs).flat_map(of_output).collect())?;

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
                    ties::share(space, space.task(target, &|_| true), &beta[..size], &gradient[..size])?
                {
                    beta[..size].copy_from_slice(&slopes);
                }
            }
            let again = objective.evaluate(vec![shared])?.remove(0);
            if penalty(target).kkt(&again) <= engine.settings.tolerance.max(*kkt) {
                (*kkt, *point) = (penalty(target).kkt(&again), again);
            }
        }
    }
    let count = targets.len() * engine.outputs;
    let all = |part: fn(&Point) -> &Vec<f64>| {
        solved.iter().flat_map(|(point, _)| part(point)).copied().collect::<Vec<_>>()
    };
    let [beta, gradient] = [all(|point| &point.beta), all(|point| &point.gradient)]
        .map(|all| DMatrix::from_vec(size + 1, count, all));
    let deviance = |loss: f64| loss - training.baseline.least;
    Ok(Points {
        intercepts: beta.row(size).iter().copied().collect(),
        beta: beta.remove_row(size),
        gradient: gradient.remove_row(size),
        kkt: solved.iter().map(|&(_, kkt)| kkt).collect(),
        residuals: space.set.map(|_| DMatrix::from_vec(training.count, count, all(|point| &point.residuals))),
        unexplained: solved
            .iter()
            .map(|(point, _)| deviance(point.loss) / deviance(training.baseline.loss))
            .collect(),
    })
}

fn penalty<'a>(objective: &Objective, terms: &[Term], unit: &'a [f64], target: &Target) -> Penalty<'a> {
    let engine = objective.training.engine;
    let (free, grouped) = (Term { lasso: 0.0, ridge: 0.0, ..Term::PLAIN }, engine.is_grouped());
    // Several responses are centred instead.
    let intercept = if engine.settings.intercept && !grouped { free } else { free.pinned() };
    let terms = terms.iter().copied().chain([intercept]).collect();
    Penalty {
        terms,
        strength: target.strength,
        unit,
        kkt_scale: target.kkt_scale,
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

/// The solution for each penalty, with its `kkt`.
fn walk<'a>(
    objective: &'a Objective<'a>,
    penalties: impl Iterator<Item = Penalty<'a>>,
    start: Vec<f64>,
) -> Result<Vec<(Point, f64)>> {
    let (training, mut waiting) = (objective.training, penalties.enumerate().peekable());
    let engine = training.engine;
    let start = waiting.peek().map_or(Vec::new(), |(_, first)| first.clamped(start));
    let start = objective.evaluate(vec![start])?.remove(0);
    if !start.loss.is_finite() {
        return Err(crate::Error::Overflow { what: "the mean that the offset and the bounds force" });
    }
    let mut model = Quadratic::at(objective, &start)?;
    let is_large = objective.columns.is_none() && training.count * objective.stride() >= 1 << 17;
    let width = if is_large && !engine.is_grouped() { (WIDTH / engine.outputs).max(4) } else { 1 };

    let (mut solved, mut flying) = (Vec::<Option<(Point, f64)>>::new(), VecDeque::<(usize, Search)>::new());
    let (mut guide, mut wasted) = (Guide { points: vec![(f64::NAN, start)] }, 0.0);
    for round in 0.. {
        engine.advance(0)?;
        for _ in 0..width.div_ceil(4) {
            let is_near = |(_, next): &(usize, Penalty)| {
                let fits = |(_, oldest): &(usize, Search)| {
                    !oldest.struggles() && (level(&oldest.penalty) - level(next)).abs() < SPAN.ln()
                };
                flying.len() < width && flying.front().is_none_or(fits)
            };
            let Some((index, penalty)) = waiting.next_if(is_near) else { break };
            solved.push(None);
            flying.push_back((index, guide.begin(penalty, &mut model)?));
        }
        if flying.is_empty() {
            break;
        }
        let points = objective.evaluate(flying.iter().map(|(_, search)| search.trial.clone()).collect())?;
        for ((_, search), point) in flying.iter_mut().zip(points) {
            if search.consider(objective, point) {
                guide.learn(level(&search.penalty), &search.best);
            }
            wasted += search.waste();
        }
        let own = match &flying[0].1 {
            _ if engine.is_grouped() => None,
            oldest if oldest.struggles() => Some(0),
            oldest => (wasted > price(objective, &oldest.best, width)).then_some(flying.len() - 1),
        };
        if let Some(at) = own {
            (model, wasted) = (Quadratic::at(objective, &flying[at].1.best)?, 0.0);
            flying.iter_mut().for_each(|(_, search)| search.renewed());
        }
        // To and fro, so that the solver's factor always moves to a neighbouring support.
        let count = flying.len();
        for at in (0..count).map(|at| if round % 2 == 0 { at } else { count - 1 - at }) {
            let (index, search) = &mut flying[at];
            if search.advance(objective, &mut model, own == Some(at))? {
                let mut point = search.best.clone();
                search.penalty.centre(&mut point.beta);
                guide.learn(level(&search.penalty), &search.best);
                solved[*index] = Some((point, search.penalty.kkt(&search.best)));
            }
        }
        flying.retain(|(index, _)| solved[*index].is_none());
    }
    Ok(solved.into_iter().flatten().collect())
}

/// ln λ, but for a constant.
fn level(penalty: &Penalty) -> f64 {
    (penalty.strength.l1 + penalty.strength.l2).ln()
}

/// About how many rounds of one λ cost as much as a new curvature.
fn price(objective: &Objective, point: &Point, width: usize) -> f64 {
    let (stride, outputs) = (objective.stride() as f64, objective.training.engine.outputs as f64);
    let used = point.beta.iter().filter(|&&beta| beta != 0.0).count() as f64;
    match objective.columns {
        None => 1.0 + stride * (outputs - 1.0).max(2.0) / if width > 1 { 14.0 } else { 40.0 },
        Some(columns) if columns.sparse && used > 500.0 => 1.0,
        Some(_) => 1.0 + (used * used / (6.0 * (used + stride * outputs))).min(100.0),
    }
}

/// The evaluated points of least λ so far, with their levels, from which the next are guessed.
struct Guide {
    points: Vec<(f64, Point)>,
}

impl Guide {
    fn learn(&mut self, level: f64, point: &Point) {
        self.points.retain(|(known, _)| !known.is_nan() && *known != level);
        self.points.push((level, point.clone()));
        self.points.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.points.truncate(5);
    }

    /// Coefficients and their gradient are carried on along a line together, so they still nearly belong to each
    /// other. The model's minimum from there finds the support.
    fn begin<'a>(&self, penalty: Penalty<'a>, model: &mut Quadratic) -> Result<Search<'a>> {
        let (nearest, near) = &self.points[0];
        let ahead = nearest - level(&penalty);
        let is_far =
            |(known, _): &&(f64, Point)| known - nearest >= 0.9 * ahead && known - nearest <= 4.0 * ahead;
        let (beta, gradient, variance) = match self.points[1..].iter().find(is_far).filter(|_| ahead < 1.0) {
            Some((known, far)) => {
                let reach = ahead / (known - nearest);
                let on = |near: &[f64], far: &[f64]| {
                    near.iter().zip(far).map(|(near, far)| near + reach * (near - far)).collect()
                };
                (on(&near.beta, &far.beta), on(&near.gradient, &far.gradient), near.variance)
            }
            None => (near.beta.clone(), near.gradient.clone(), near.variance),
        };
        let trial = model.minimum(&penalty, (&beta, &gradient), ratio(variance, model))?;
        Ok(Search::new(penalty, near.clone(), trial))
    }
}
