//! Checks the columns outside the working sets: for several λ and all training sets, in one pass over X.
//!
//! The residuals of neighbouring λ lie near the span of a few. A column has length 1, so its product with a residual
//! is that with the residual's part in the span, give or take the length of the rest. The pass multiplies by the few,
//! and only the columns that this leaves in doubt meet every residual.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Training;
use super::space::{Points, Target};
use super::span::Span;
use crate::Result;
use crate::backend::{Frame, Sample, Sketch, Term};
use crate::linalg::{column, product, ranges, view};
use crate::simd::{largest, length};

/// The most products of a residual and a column to hold at a time.
const CELLS: usize = 1 << 20;

/// The share of l1 that the residuals' rests may amount to.
const SLACK: f64 = 0.22;

/// A gradient below this share of l1 tells too little of when its column will enter to be worth following.
const FAR: f64 = 0.45;

/// One training set's part in a pass.
pub(super) struct Check<'a> {
    judge: Judge<'a>,
    residuals: &'a DMatrix<f64>,
    span: Span<'a>,
    /// The predictors that the span leaves in doubt, ascending.
    doubtful: Vec<usize>,
    /// The largest violation outside the working set for each target, relative as `kkt` is.
    pub kkt: Vec<f64>,
    /// For each predictor, the l1 at which it is expected to leave zero.
    pub entries: Vec<f32>,
}

/// What a predictor's gradients are held against.
struct Judge<'a> {
    training: &'a Training<'a>,
    targets: &'a [Target],
    l1: Vec<f64>,
    inside: Vec<bool>,
}

impl Judge<'_> {
    /// Leaves one gradient for each target, standing for all outputs, and gives the term that it is held against.
    #[inline]
    fn reduce(&self, term: Term, gradient: &mut [f64]) -> Term {
        let engine = self.training.engine;
        if engine.outputs == 1 {
            return term;
        }
        for at in 0..self.l1.len() {
            let all = gradient[at * engine.outputs..][..engine.outputs].iter().copied();
            gradient[at] = if engine.is_grouped() {
                length(all)
            } else {
                all.map(|g| outward(term, g)).fold(0.0, f64::max)
            };
        }
        Term { lasso: term.lasso, ..Term::PLAIN }
    }

    /// Adds predictor j's violations to `kkt`, with `doubt` counting against it, and gives its expected entry.
    fn record(&self, (j, term): (usize, Term), gradient: &[f64], doubt: f64, kkt: &mut [f64]) -> f64 {
        let mut expected = expected_entry(term, &self.l1, gradient);
        for ((kkt, target), &gradient) in kkt.iter_mut().zip(self.targets).zip(gradient) {
            let size = if gradient.is_nan() { f64::MAX } else { outward(term, gradient) + doubt };
            let excess = size - target.strength.l1 * term.lasso;
            if excess > 0.0 {
                expected = expected.max(size / term.lasso);
                *kkt = kkt.max(if self.inside[j] {
                    0.0
                } else {
                    excess / (self.training.unit[j] * target.kkt_scale)
                });
            }
        }
        expected
    }

    #[inline]
    fn narrow(&self, entry: f64) -> f32 {
        ((entry / self.training.l1_unit()) as f32).min(f32::MAX)
    }
}

impl<'a> Check<'a> {
    pub fn new(
        training: &'a Training<'a>,
        targets: &'a [Target],
        points: &'a Points,
        inside: &[usize],
    ) -> Option<Self> {
        let p = training.linear.len();
        let residuals = points.residuals.as_ref().filter(|_| inside.len() < p)?;
        let mut marks = vec![false; p];
        inside.iter().for_each(|&j| marks[j] = true);
        let l1: Vec<f64> = targets.iter().map(|target| target.strength.l1).collect();
        // A sparse column that is left in doubt would cost as much as a dense one.
        let span = match training.problem.is_some_and(|problem| problem.x().dense().is_some()) && p >= 2000 {
            true => {
                let allows: Vec<f64> = l1.iter().map(|l1| SLACK * l1 * training.least_lasso).collect();
                Span::of(residuals, &allows, training.engine.is_grouped())
            }
            false => Span::whole(residuals, l1.len()),
        };
        let (kkt, judge) = (vec![0.0; l1.len()], Judge { training, targets, l1, inside: marks });
        Some(Self { judge, residuals, span, doubtful: Vec::new(), kkt, entries: vec![0.0; p] })
    }

    /// Reads this check's rows of the products of all vectors with the columns `start..` of U.
    fn read(&mut self, pass: &Pass, first: usize, products: &DMatrix<f64>, start: usize) {
        const TASK: usize = 2048;
        let (judge @ Judge { training, l1, .. }, Span { vectors, factors, rests }) =
            (&self.judge, &self.span);
        let (rank, count, outputs) = (vectors.ncols(), self.residuals.ncols(), training.engine.outputs);
        let (sums, lengths) = (&pass.sums[first..][..rank], &pass.lengths[first..][..rank]);
        let longest = largest(lengths);
        let rounding = f64::EPSILON * (training.count as f64) * longest;
        // The most that each vector adds to a gradient, over l1.
        let reach = |factors: &[f64]| {
            factors
                .chunks(outputs)
                .zip(l1)
                .map(|(factors, l1)| length(factors.iter().copied()) / l1)
                .fold(0.0, f64::max)
        };
        let reaches: Vec<f64> =
            factors.iter().flat_map(|factors| factors.as_slice().chunks(count).map(reach)).collect();
        let whole_reach: f64 = reaches.iter().sum();
        let read_some = |(task, entries): (usize, &mut [f32])| {
            let (mut along, mut gradient) = (vec![0.0; rank], vec![0.0; count]);
            let (mut kkt, mut doubtful) = (vec![0f64; l1.len()], Vec::new());
            for (at, entry) in (task * TASK..).zip(entries) {
                let (j, term) = (start + at, training.term(start + at));
                if term.is_absent() {
                    continue;
                }
                // From the shared frame to this training set's standardized column. That frame may suit these rows
                // badly, so a column that its rounding leaves in doubt is checked exactly too.
                let ratio = pass.frame.scale[j] / training.frame.scale[j];
                let centre = (training.frame.shift[j] - pass.frame.shift[j]) * pass.frame.scale[j]
                    + training.centre[j] * ratio;
                let inverse = (training.norm[j] * ratio).recip();
                let doubt = (rounding * centre.abs()
                    + pass.sketch.map_or(0.0, |sketch| longest * sketch.error(j)))
                    * inverse;
                for ((along, product), sum) in along.iter_mut().zip(&column(products, at)[first..]).zip(sums)
                {
                    *along = (product - centre * sum) * inverse;
                }
                match factors {
                    None => gradient.copy_from_slice(&along),
                    Some(factors) => {
                        let most: f64 =
                            along.iter().zip(&reaches).map(|(along, reach)| along.abs() * reach).sum();
                        if most < FAR * term.lasso && doubt * whole_reach < (1.0 - FAR - SLACK) * term.lasso {
                            *entry = judge.narrow(most * l1[l1.len() - 1] / term.lasso);
                            continue;
                        }
                        gradient.fill(0.0);
                        for (along, factors) in along.iter().zip(factors.as_slice().chunks(count)) {
                            gradient
                                .iter_mut()
                                .zip(factors)
                                .for_each(|(gradient, factor)| *gradient += along * factor);
                        }
                    }
                }
                let (term, gradient) = (judge.reduce(term, &mut gradient), &gradient[..l1.len()]);
                let (own, limit) = if factors.is_some() {
                    (0.0, term.lasso - doubt * whole_reach)
                } else {
                    (doubt, term.lasso)
                };
                let each = gradient.iter().zip(l1).zip(rests);
                let clear =
                    each.fold(true, |clear, ((g, l1), rest)| clear & (g.abs() + own + rest <= l1 * limit));
                *entry = judge.narrow(match clear {
                    false if factors.is_none() || judge.inside[j] => {
                        judge.record((j, term), gradient, own, &mut kkt)
                    }
                    _ => expected_entry(term, l1, gradient),
                });
                if !clear && factors.is_some() && !judge.inside[j] {
                    doubtful.push(j);
                }
            }
            (kkt, doubtful)
        };
        let tasks = self.entries[start..][..products.ncols()].par_chunks_mut(TASK).enumerate();
        for (kkt, doubtful) in tasks.map(read_some).collect::<Vec<_>>() {
            self.kkt.iter_mut().zip(kkt).for_each(|(worst, kkt)| *worst = worst.max(kkt));
            self.doubtful.extend(doubtful);
        }
    }

    /// Holds the doubtful columns against the residuals themselves.
    fn settle(&mut self) -> Result<()> {
        let (judge, residuals) = (&self.judge, self.residuals);
        let exact = |some: &[usize]| {
            Ok(product(view(residuals).transpose(), view(&judge.training.dense_columns(some)?)))
        };
        let gradients: Vec<DMatrix<f64>> = self.doubtful.par_chunks(48).map(exact).collect::<Result<_>>()?;
        let gradients = gradients.iter().flat_map(|some| some.as_slice().chunks(residuals.ncols()));
        for (&j, mut gradient) in self.doubtful.iter().zip(gradients.map(<[f64]>::to_vec)) {
            let term = judge.reduce(judge.training.term(j), &mut gradient);
            self.entries[j] =
                judge.narrow(judge.record((j, term), &gradient[..judge.l1.len()], 0.0, &mut self.kkt));
        }
        Ok(())
    }
}

/// What the checks of one pass share: the frame of X, and the sum and the length of every residual.
struct Pass<'a> {
    frame: &'a Frame,
    sketch: Option<&'a dyn Sketch>,
    sums: Vec<f64>,
    lengths: Vec<f64>,
}

/// The size of a gradient, if the bounds let the coefficient follow it away from zero.
#[inline]
pub(super) fn outward(term: Term, gradient: f64) -> f64 {
    let (up, down) =
        (if term.upper > 0.0 { gradient } else { 0.0 }, if term.lower < 0.0 { -gradient } else { 0.0 });
    if up > down { up } else { down }
}

/// The l1 at which |gradient| meets l1 · lasso, if it stays as it is or carries on along its recent line.
#[inline]
fn expected_entry(term: Term, l1: &[f64], gradient: &[f64]) -> f64 {
    let (last, earlier) = (l1.len() - 1, l1.len().saturating_sub(5));
    let (l1, run) = (l1[last], l1[earlier] - l1[last]);
    let still = outward(term, gradient[last]) / term.lasso;
    if run <= 0.0 {
        return still;
    }
    let slope = (gradient[earlier] - gradient[last]) / run;
    let at_zero = gradient[last] - slope * l1;
    let moving = outward(term, at_zero) / (term.lasso - at_zero.signum() * slope);
    if moving > still && moving <= l1 { moving } else { still }
}

/// The engine's coarse copy of X, which is made once if the path will take enough passes to repay it.
fn sketch<'a>(training: &'a Training) -> Result<Option<&'a (Frame, Box<dyn Sketch>)>> {
    let (engine, (problem, design)) = (training.engine, training.engine.rows()?);
    let (n, cells) = (problem.rows().len(), problem.x().stored());
    // With many rows, l1 is so small beside the length of a residual that the copy's errors would leave all in doubt.
    if engine.settings.path_length() < 30
        || n > 6000
        || cells < 1 << 20
        || !engine.budget.fits(4 * cells as u64)
    {
        return Ok(None);
    }
    if engine.sketch.get().is_none() {
        let sketch = design.sketch(Sample { roots: None, ..problem.sample(problem.rows(), &training.frame) });
        _ = engine.sketch.set(sketch.map(|sketch| (training.frame.clone(), sketch)));
    }
    Ok(engine.sketch.get().and_then(Option::as_ref))
}

/// Fills in the checks, whose training sets must share one engine.
pub(super) fn run(checks: &mut [&mut Check]) -> Result<()> {
    let Some(lead) = checks.first().map(|check| check.judge.training) else {
        return Ok(());
    };
    let (problem, design) = lead.engine.rows()?;
    let sketch = if checks.iter().all(|check| check.span.factors.is_some()) { sketch(lead)? } else { None };
    let rows = if checks.len() == 1 && sketch.is_none() { lead.rows.get() } else { problem.rows() };
    let mut residuals =
        DMatrix::zeros(rows.len(), checks.iter().map(|check| check.span.vectors.ncols()).sum());
    let mut firsts = Vec::new();
    let mut pass = Pass {
        frame: sketch.map_or(&lead.frame, |(frame, _)| frame),
        sketch: sketch.map(|(_, sketch)| &**sketch),
        sums: Vec::new(),
        lengths: Vec::new(),
    };
    for check in &*checks {
        let (own, weighted) = (check.judge.training.rows.get(), check.judge.training.problem()?);
        let mut places = rows.iter().enumerate();
        let positions: Vec<usize> =
            own.iter().filter_map(|row| Some(places.find(|(_, other)| *other == row)?.0)).collect();
        let roots: Vec<f64> = own.iter().map(|&row| weighted.weight(row).sqrt()).collect();
        let scale = check.judge.training.weight.sqrt().recip();
        firsts.push(pass.sums.len());
        for source in check.span.vectors.column_iter() {
            let mut out = residuals.column_mut(pass.sums.len());
            (positions.iter().zip(&roots).zip(source.iter()))
                .for_each(|((&at, root), r)| out[at] = root * r * scale);
            pass.sums.push(out.sum());
            pass.lengths.push(out.norm());
        }
    }
    // Each training set has weights of its own, so they go with its residuals.
    let sample = Sample { roots: None, ..problem.sample(rows, &lead.frame) };
    for range in ranges(0..problem.x().columns(), (CELLS / residuals.ncols()).max(1024)) {
        let products = match pass.sketch {
            Some(sketch) => sketch.correlate(range.clone(), &residuals),
            None => design.correlate(sample, range.clone(), &residuals)?,
        };
        checks
            .par_iter_mut()
            .zip(&firsts)
            .for_each(|(check, &first)| check.read(&pass, first, &products, range.start));
    }
    checks.par_iter_mut().try_for_each(|check| check.settle())
}
