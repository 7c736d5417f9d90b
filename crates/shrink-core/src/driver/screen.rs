//! Checks the columns outside the working sets: for several λ and all training sets, in one pass over X.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Training;
use super::certify::{Points, Target, column};
use super::rows::ranges;
use crate::Result;
use crate::backend::{Frame, Sample, Term};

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

    /// Reads rows `first..` of the products of all residuals with the columns `start..` of U, in the `shared` frame.
    fn read(
        &mut self,
        shared: &Frame,
        products: &DMatrix<f64>,
        (first, start): (usize, usize),
        sums: &[(f64, f64)],
    ) {
        let training = self.training;
        let mut gradient = vec![0.0; self.targets.len()];
        let longest = sums.iter().fold(0f64, |longest, &(_, length)| longest.max(length));
        let rounding = f64::EPSILON * (training.count as f64).sqrt() * longest;
        for (at, j) in (start..start + products.ncols()).enumerate() {
            let term = training.term(j);
            if term.is_absent() {
                continue;
            }
            let ratio = shared.scale[j] / training.frame.scale[j];
            let centre =
                (training.frame.shift[j] - shared.shift[j]) * shared.scale[j] + training.centre[j] * ratio;
            let inverse = (training.norm[j] * ratio).recip();
            for ((gradient, product), (sum, _)) in
                gradient.iter_mut().zip(&column(products, at)[first..]).zip(sums)
            {
                *gradient = (product - centre * sum) * inverse;
            }
            // The shared frame may suit these rows badly. A column that its rounding leaves in doubt counts as a
            // violator, and so is checked exactly in the working set.
            let doubt = rounding * (centre * inverse).abs();
            let mut entry = expected_entry(term, self.targets, &gradient);
            for ((kkt, target), gradient) in self.kkt.iter_mut().zip(self.targets).zip(&gradient) {
                let excess = outward(term, *gradient) + doubt - target.strength.l1 * term.lasso;
                if excess > 0.0 || gradient.is_nan() {
                    entry =
                        entry.max((outward(term, *gradient) + doubt) / term.lasso).max(target.strength.l1);
                    if !self.inside[j] {
                        *kkt = kkt.max(if gradient.is_nan() {
                            1.0
                        } else {
                            excess / (training.unit[j] * target.kkt_scale)
                        });
                    }
                }
            }
            self.entries[j] =
                if gradient[0].is_nan() { f32::MAX } else { (entry / training.l1_unit()) as f32 };
        }
    }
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
fn expected_entry(term: Term, targets: &[Target], gradient: &[f64]) -> f64 {
    let (last, earlier) = (targets.len() - 1, targets.len().saturating_sub(5));
    let (l1, run) = (targets[last].strength.l1, targets[earlier].strength.l1 - targets[last].strength.l1);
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
    let mut residuals = DMatrix::zeros(rows.len(), checks.iter().map(|check| check.targets.len()).sum());
    let mut firsts = Vec::new();
    let mut sums: Vec<(f64, f64)> = Vec::new();
    for check in &*checks {
        let (own, weighted) = (check.training.rows.get(), check.training.problem()?);
        let positions: Vec<usize> = own.iter().map(|row| rows.partition_point(|other| other < row)).collect();
        let roots: Vec<f64> = own.iter().map(|&row| weighted.weight(row).sqrt()).collect();
        let scale = check.training.weight.sqrt().recip();
        firsts.push(sums.len());
        for source in check.residuals.column_iter() {
            let mut out = residuals.column_mut(sums.len());
            (positions.iter().zip(&roots).zip(source.iter()))
                .for_each(|((&at, root), r)| out[at] = root * r * scale);
            sums.push((out.sum(), source.norm()));
        }
    }
    // Each training set has weights of its own, so they go with its residuals.
    let sample = Sample { roots: None, ..problem.sample(rows, &lead.frame) };
    for range in ranges(problem.x().columns(), (CELLS / residuals.ncols()).max(1024)) {
        let products = design.correlate(sample, range.clone(), &residuals)?;
        checks.par_iter_mut().zip(&firsts).for_each(|(check, &first)| {
            let sums = &sums[first..first + check.targets.len()];
            check.read(&lead.frame, &products, (first, range.start), sums);
        });
    }
    Ok(())
}
