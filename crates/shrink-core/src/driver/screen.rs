//! Checks the columns outside the working sets: for several λ and all training sets, in one pass over X.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Training;
use super::certify::{Points, Target};
use crate::Result;
use crate::backend::{Frame, Sample, Term};
use crate::linalg::{column, ranges};
use crate::simd::largest;
use crate::solve::blocks::length;

/// The most products of a residual and a column to hold at a time.
const CELLS: usize = 1 << 20;

/// One training set's part in a pass.
pub(super) struct Check<'a> {
    training: &'a Training<'a>,
    targets: &'a [Target],
    residuals: &'a DMatrix<f64>,
    inside: Vec<bool>,
    /// The largest violation outside the working set for each target, relative as `kkt` is.
    pub kkt: Vec<f64>,
    /// For each predictor, the l1 at which it is expected to leave zero.
    pub entries: Vec<f32>,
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
        Some(Self {
            training,
            targets,
            residuals,
            inside: marks,
            kkt: vec![0.0; targets.len()],
            entries: vec![0.0; p],
        })
    }

    /// Reads this check's rows of the products of all residuals with the columns `start..` of U.
    fn read(&mut self, pass: &Pass, first: usize, products: &DMatrix<f64>, start: usize) {
        const TASK: usize = 2048;
        let Self { training, targets, inside, .. } = self;
        let (outputs, grouped) = (training.engine.outputs, training.engine.is_grouped());
        let count = targets.len() * outputs;
        let (sums, lengths) = (&pass.sums[first..][..count], &pass.lengths[first..][..count]);
        let rounding = f64::EPSILON * (training.count as f64).sqrt() * largest(lengths);
        let l1: Vec<f64> = targets.iter().map(|target| target.strength.l1).collect();
        let read_some = |(task, entries): (usize, &mut [f32])| {
            let (mut gradient, mut kkt) = (vec![0.0; count], vec![0f64; l1.len()]);
            for (at, entry) in (task * TASK..).zip(entries) {
                let (j, products) = (start + at, &column(products, at)[first..]);
                let mut term = training.term(j);
                if term.is_absent() {
                    continue;
                }
                // From the shared frame to this training set's standardized column.
                let ratio = pass.frame.scale[j] / training.frame.scale[j];
                let centre = (training.frame.shift[j] - pass.frame.shift[j]) * pass.frame.scale[j]
                    + training.centre[j] * ratio;
                let inverse = (training.norm[j] * ratio).recip();
                // The shared frame may suit these rows badly. A column that its rounding leaves in doubt counts as
                // a violator, and so is checked exactly in the working set.
                let (doubt, mut clear) = (rounding * (centre * inverse).abs(), true);
                for ((gradient, product), sum) in gradient.iter_mut().zip(products).zip(sums) {
                    *gradient = (product - centre * sum) * inverse;
                }
                if outputs > 1 {
                    for at in 0..l1.len() {
                        let all = gradient[at * outputs..][..outputs].iter().copied();
                        gradient[at] = if grouped {
                            length(all)
                        } else {
                            all.map(|g| outward(term, g)).fold(0.0, f64::max)
                        };
                    }
                    term = Term { lasso: term.lasso, ..Term::PLAIN };
                }
                let gradient = &gradient[..l1.len()];
                gradient
                    .iter()
                    .zip(&l1)
                    .for_each(|(gradient, l1)| clear &= gradient.abs() + doubt <= l1 * term.lasso);
                let mut expected = expected_entry(term, &l1, gradient);
                for ((kkt, target), &gradient) in
                    kkt.iter_mut().zip(*targets).zip(if clear { &[] } else { gradient })
                {
                    let size = if gradient.is_nan() { f64::MAX } else { outward(term, gradient) + doubt };
                    let excess = size - target.strength.l1 * term.lasso;
                    if excess > 0.0 {
                        expected = expected.max(size / term.lasso);
                        *kkt = kkt.max(if inside[j] {
                            0.0
                        } else {
                            excess / (training.unit[j] * target.kkt_scale)
                        });
                    }
                }
                *entry = ((expected / training.l1_unit()) as f32).min(f32::MAX);
            }
            kkt
        };
        let tasks = self.entries[start..][..products.ncols()].par_chunks_mut(TASK).enumerate();
        for kkt in tasks.map(read_some).collect::<Vec<_>>() {
            self.kkt.iter_mut().zip(kkt).for_each(|(worst, kkt)| *worst = worst.max(kkt));
        }
    }
}

/// What the checks of one pass share: the frame of X, and the sum and the length of every residual.
struct Pass<'a> {
    frame: &'a Frame,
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

/// Fills in the checks, whose training sets must share one engine.
pub(super) fn run(checks: &mut [&mut Check]) -> Result<()> {
    let Some(lead) = checks.first().map(|check| check.training) else {
        return Ok(());
    };
    let (problem, design) = lead.engine.rows()?;
    let rows = if checks.len() == 1 { lead.rows.get() } else { problem.rows() };
    let mut residuals = DMatrix::zeros(rows.len(), checks.iter().map(|check| check.residuals.ncols()).sum());
    let mut firsts = Vec::new();
    let mut pass = Pass { frame: &lead.frame, sums: Vec::new(), lengths: Vec::new() };
    for check in &*checks {
        let (own, weighted) = (check.training.rows.get(), check.training.problem()?);
        let positions: Vec<usize> = own.iter().map(|row| rows.partition_point(|other| other < row)).collect();
        let roots: Vec<f64> = own.iter().map(|&row| weighted.weight(row).sqrt()).collect();
        let scale = check.training.weight.sqrt().recip();
        firsts.push(pass.sums.len());
        for source in check.residuals.column_iter() {
            let mut out = residuals.column_mut(pass.sums.len());
            (positions.iter().zip(&roots).zip(source.iter()))
                .for_each(|((&at, root), r)| out[at] = root * r * scale);
            pass.sums.push(out.sum());
            pass.lengths.push(source.norm());
        }
    }
    // Each training set has weights of its own, so they go with its residuals.
    let sample = Sample { roots: None, ..problem.sample(rows, &lead.frame) };
    for range in ranges(0..problem.x().columns(), (CELLS / residuals.ncols()).max(1024)) {
        let products = design.correlate(sample, range.clone(), &residuals)?;
        checks
            .par_iter_mut()
            .zip(&firsts)
            .for_each(|(check, &first)| check.read(&pass, first, &products, range.start));
    }
    Ok(())
}
