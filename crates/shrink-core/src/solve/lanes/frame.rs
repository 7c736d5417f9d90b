//! Turns a penalised quadratic model into a smooth one within a box, and its solution back into coefficients.
//!
//! A coefficient keeps to one side of zero, where its penalty is quadratic. The coefficients b that a predictor has
//! for several responses are first reflected onto one axis. That axis bears the penalty on ‖b‖ as any single
//! coefficient would, and across it the penalty curves by l1 · lasso / ‖b‖.

use crate::backend::{Strength, Term};
use crate::simd::length;

/// The quadratic model of a loss at `beta`, and the penalty on it.
///
/// Coefficients are those of every column and then the intercept, for one output after another.
pub(crate) struct Model<'a> {
    pub beta: &'a [f64],
    /// Points downhill.
    pub gradient: &'a [f64],
    /// Each row's variance, or each class's probability on each row. Empty for squares.
    pub spreads: &'a [f64],
    pub term: &'a (dyn Fn(usize) -> Term + Sync),
    pub strength: Strength,
    /// The largest violation of the optimality conditions, which is the unit of all slopes and steps.
    pub violation: f64,
    /// The share of it to leave.
    pub share: f64,
}

/// The objective along one axis, as far as it is smooth.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub start: f64,
    pub ends: (f64, f64),
    /// Points downhill.
    pub slope: f64,
    /// The curvature of the penalty.
    pub shift: f64,
    /// This axis's entry of the w in the reflection I − wwᵀ.
    pub mirror: f64,
}

impl Model<'_> {
    /// Whether a coefficient, or the block of them, is in use or may soon be.
    pub(super) fn is_near(&self, block: impl Iterator<Item = usize> + Clone, first: usize) -> bool {
        let term = (self.term)(first);
        let threshold = self.strength.l1 * term.lasso;
        let near = threshold - (3.0 * self.violation).min(0.1 * threshold);
        term.lower < term.upper
            && (block.clone().any(|c| self.beta[c] != 0.0)
                || block.map(|c| self.gradient[c].powi(2)).sum::<f64>() >= near * near)
    }

    fn axis(&self, term: Term, start: f64, gradient: f64) -> Axis {
        let side = if start == 0.0 { gradient } else { start }.signum();
        let (ends, slope) =
            (term.segment(side, self.strength), gradient - term.slope(start, side, self.strength));
        Axis { start, ends, slope, shift: self.strength.l2 * term.ridge, mirror: 0.0 }
    }

    /// Fills in the axes of the coefficients `first`, `first + stride` and so on.
    #[inline]
    pub(super) fn axes(&self, (first, stride): (usize, usize), count: usize, axes: &mut Vec<Axis>) {
        let (term, beta, gradient) = ((self.term)(first), &self.beta[first..], &self.gradient[first..]);
        axes.clear();
        if count == 1 {
            return axes.push(self.axis(term, beta[0], gradient[0]));
        }
        let size = length(beta.iter().copied().step_by(stride));
        let along = if size > 0.0 { beta } else { gradient };
        let (norm, sign) = (length(along.iter().copied().step_by(stride)).max(1e-300), along[0].signum());
        let scale = (1.0 + along[0].abs() / norm).sqrt().recip();
        let mirror = |k: usize| (along[k * stride] / norm + if k == 0 { sign } else { 0.0 }) * scale;
        let overlap: f64 = (0..count).map(|k| mirror(k) * gradient[k * stride]).sum();
        let reflected = |k: usize| gradient[k * stride] - overlap * mirror(k);
        let radial = Axis { mirror: mirror(0), ..self.axis(term, -sign * size, reflected(0)) };
        let threshold = self.strength.l1 * term.lasso;
        let (ends, shift) = match size {
            _ if threshold == 0.0 => ((term.lower, term.upper), radial.shift),
            0.0 => ((0.0, 0.0), 0.0),
            _ => ((term.lower, term.upper), radial.shift + threshold / size),
        };
        axes.push(radial);
        axes.extend((1..count).map(|k| Axis {
            start: 0.0,
            ends,
            slope: reflected(k),
            shift,
            mirror: mirror(k),
        }));
    }
}

/// Turns places on the `axes` into coefficients.
pub(super) fn unfold(axes: &[Axis], places: &mut [f64]) {
    let radial = axes[0];
    if axes.len() > 1 {
        // A block that shrinks towards the corner at zero must not turn further for it.
        let has_corner = radial.start != 0.0 && (radial.ends.0 == 0.0 || radial.ends.1 == 0.0);
        let kept = if has_corner { (places[0] / radial.start).min(1.0) } else { 1.0 };
        places[1..].iter_mut().for_each(|place| *place *= kept);
        let overlap: f64 = axes.iter().zip(&*places).map(|(axis, place)| axis.mirror * place).sum();
        places.iter_mut().zip(axes).for_each(|(place, axis)| *place -= overlap * axis.mirror);
    }
}
