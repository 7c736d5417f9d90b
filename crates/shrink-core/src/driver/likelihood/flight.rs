//! Keeps several λ in flight, and decides when their shared curvature is taken again.

use super::guide::Guide;
use super::objective::{Objective, Point};
use super::penalty::Penalty;
use super::quadratic::Quadratic;
use super::search::Search;
use crate::Result;

/// The λ that share a pass over X.
const WIDTH: usize = 16;

/// λ this far apart differ too much in curvature to share one.
const SPAN: f64 = 5.0;

/// While few predictors matter, only one pass in so many reads the others.
const CYCLE: usize = 8;

struct Flight<'a> {
    index: usize,
    search: Search<'a>,
    /// Whether it has converged on the predictors that matter, and waits for a pass over all.
    is_parked: bool,
}

/// The solution for each penalty, with its `kkt`.
pub(super) fn walk<'a>(
    objective: &'a Objective<'a>,
    penalties: Vec<Penalty<'a>>,
    start: Vec<f64>,
) -> Result<Vec<(Point, f64)>> {
    let engine = objective.training.engine;
    let start = objective.start(&penalties[0], start)?;
    let mut model = Quadratic::at(objective, &start)?;
    let reads_x = objective.columns.or(objective.copy).is_none() && !engine.is_grouped();
    let may_skip = reads_x || (objective.columns.is_some() && !engine.is_grouped());
    let width = if reads_x { (2 * WIDTH / engine.outputs).clamp(4, WIDTH) } else { 1 };
    // The start is usually the solution one step further up the path.
    let above = if let [first, second, ..] = &penalties[..] {
        2.0 * first.level() - second.level()
    } else {
        f64::NAN
    };
    let (mut guide, mut wasted, mut is_calm) = (Guide::new(above, start), 0.0, false);
    let mut solved = vec![None; penalties.len()];
    let (mut waiting, mut flying) = (penalties.into_iter().enumerate().peekable(), Vec::<Flight>::new());
    for round in 1.. {
        engine.advance(0)?;
        // Where the path has all but stopped moving, λ take few rounds, and more can share them.
        let (width, span) = if is_calm && reads_x { (2 * width, SPAN * SPAN) } else { (width, SPAN) };
        for _ in 0..width.div_ceil(4) {
            let active = || flying.iter().filter(|flight| !flight.is_parked).map(|flight| &flight.search);
            let suits = |next: &Penalty, oldest: &Search| {
                let change = (guide.nearest().variance / oldest.best.variance).ln().abs();
                !oldest.struggles()
                    && change < 0.3
                    && (oldest.penalty.level() - next.level()).abs() < span.ln()
            };
            let has_room = |(_, next): &(usize, Penalty)| {
                active().count() < width && active().next().is_none_or(|oldest| suits(next, oldest))
            };
            let Some((index, penalty)) = waiting.next_if(has_room) else { break };
            flying.push(Flight { index, search: guide.begin(penalty, &mut model)?, is_parked: false });
        }
        if flying.is_empty() {
            break;
        }
        let wanted = (may_skip && (width == 1 || round % CYCLE != 0)).then(|| that_matter(&flying)).flatten();
        let mut moving: Vec<&mut Flight> =
            flying.iter_mut().filter(|flight| wanted.is_none() || !flight.is_parked).collect();
        for (point, Flight { search, .. }) in
            evaluate(objective, &moving, wanted.as_deref())?.into_iter().zip(&mut moving)
        {
            if search.consider(objective, point) {
                guide.learn(search.penalty.level(), &search.best);
            }
            wasted += search.waste();
        }
        let own = match moving.iter().position(|flight| !flight.is_parked).filter(|_| !engine.is_grouped()) {
            Some(oldest) if moving[oldest].search.struggles() => Some(oldest),
            Some(oldest) if wasted > price(objective, &moving[oldest].search.best, reads_x) => {
                Some(moving.len() - 1)
            }
            _ => None,
        };
        if let Some(at) = own {
            (model, wasted) = (model.renewed(&moving[at].search.best)?, 0.0);
            moving.iter_mut().for_each(|flight| flight.search.renewed());
        }
        // To and fro, so that the solver's factor always moves to a neighbouring support.
        let count = moving.len();
        for at in (0..count).map(|at| if round % 2 == 0 { at } else { count - 1 - at }) {
            let Flight { index, search, is_parked } = &mut *moving[at];
            let stays = *is_parked && search.penalty.kkt(&search.best) <= engine.settings.tolerance;
            *is_parked = stays || search.advance(objective, &mut model, own == Some(at))?;
            if *is_parked && !search.best.is_partial {
                is_calm = search.rounds <= 4 && *index > WIDTH;
                solved[*index] = Some((search.finished(), search.penalty.kkt(&search.best)));
            } else if *is_parked {
                search.trial.clone_from(&search.best.beta);
            }
        }
        flying.retain(|flight| solved[flight.index].is_none());
    }
    Ok(solved.into_iter().flatten().collect())
}

/// The predictors that are in use or near to entering, if they are few and any search is still under way.
fn that_matter(flying: &[Flight]) -> Option<Vec<usize>> {
    let Search { penalty, best, .. } = &flying.iter().rfind(|flight| !flight.is_parked)?.search;
    let stride = penalty.terms.len();
    let matters = |&j: &usize| {
        let is_near = |c: usize| best.gradient[c].abs() >= 0.7 * penalty.strength.l1 * penalty.terms[j].lasso;
        (j..best.beta.len())
            .step_by(stride)
            .any(|c| is_near(c) || flying.iter().any(|flight| flight.search.trial[c] != 0.0))
    };
    let wanted: Vec<usize> = (0..stride - 1).filter(matters).collect();
    (5 * wanted.len() < 3 * stride).then_some(wanted)
}

/// The point of each trial. Predictors that are not `wanted` keep the gradient that they had.
fn evaluate(objective: &Objective, moving: &[&mut Flight], wanted: Option<&[usize]>) -> Result<Vec<Point>> {
    let trials = || moving.iter().map(|flight| flight.search.trial.clone()).collect();
    let Some(wanted) = wanted else {
        return objective.evaluate(trials());
    };
    let (mut points, stride) = (objective.evaluate_some(trials(), Some(wanted))?, objective.stride());
    for (point, flight) in points.iter_mut().zip(moving) {
        let fresh = std::mem::replace(&mut point.gradient, flight.search.best.gradient.clone());
        for (gradient, fresh) in point.gradient.chunks_mut(stride).zip(fresh.chunks(stride)) {
            wanted.iter().chain([&(stride - 1)]).for_each(|&j| gradient[j] = fresh[j]);
        }
        point.is_partial = true;
    }
    Ok(points)
}

/// About how many rounds of one λ cost as much as a new curvature.
fn price(objective: &Objective, point: &Point, reads_x: bool) -> f64 {
    let (stride, outputs) = (objective.stride() as f64, objective.training.engine.outputs as f64);
    let used = point.beta.iter().filter(|&&beta| beta != 0.0).count() as f64;
    match objective.columns {
        None => 2.0 + stride * (outputs - 1.0).max(2.0) / if reads_x { 10.0 } else { 8.0 },
        Some(columns) if columns.sparse && used > 500.0 => 0.0,
        Some(_) => 1.0 + (used / 32.0).min(100.0),
    }
}
