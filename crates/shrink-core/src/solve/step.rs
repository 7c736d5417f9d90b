//! How far to follow a Newton step when some coefficients would leave the smooth piece of their penalty.

use super::newton::{Hessian, Newton};
use crate::simd::inner;

/// A Newton step on the free coefficients. Its vectors are in their order.
#[derive(Debug, Default)]
pub(crate) struct Step {
    /// r: the objective's downhill slope before the step.
    pub residual: Vec<f64>,
    /// d.
    pub direction: Vec<f64>,
    /// r − A·d.
    pub left: Vec<f64>,
    /// The positions of the coefficients that stop at an end of their piece, those ends, and how far past them they would go.
    pub crossers: Vec<usize>,
    pub ends: Vec<f64>,
    pub overshoots: Vec<f64>,
    /// For every coefficient that the whole step takes to an end: its position, the length there, and the end.
    stops: Vec<(usize, f64, f64)>,
}

impl Step {
    pub fn residual_after(&self, at: usize, length: f64) -> f64 {
        (1.0 - length) * self.residual[at] + length * self.left[at]
    }

    /// Chooses a length t and fills in the crossers. `place` gives a coefficient's value and its piece.
    ///
    /// Stopping at the first crossing is always safe, but costs a step for each. So longer steps are tried first,
    /// with every crosser held at its end, and one is taken if it keeps a fair share of the gain. With o the
    /// overshoots, the objective changes by −(t − t²/2) · dᵀr + oᵀ(r − t·A·d) + ½ oᵀAo.
    pub fn search(
        &mut self,
        hessian: Hessian,
        newton: &mut Newton,
        place: impl Fn(usize) -> (f64, (f64, f64)),
    ) -> f64 {
        self.stops.clear();
        for (at, (&j, &direction)) in newton.free().iter().zip(&self.direction).enumerate() {
            let (beta, (low, high)) = place(j);
            let end = if direction > 0.0 { high } else { low };
            if direction != 0.0 && (end - beta).abs() <= direction.abs() {
                self.stops.push((at, ((end - beta) / direction).max(0.0), end));
            }
        }
        let first = self.stops.iter().fold(1f64, |first, stop| first.min(stop.1));
        // Entrants that set off the wrong way spoil the direction, and cost nothing to take out again.
        let mut trials = if first == 0.0 { 1 } else { 5 };
        // A direction with next to no curvature is so long that coming back from its far end would lose all digits.
        if first < 1.0
            && inner(&self.direction, &self.residual) < 1e-8 * inner(&self.direction, &self.direction)
        {
            trials = 0;
        }
        let lengths = [1.0, 0.5, 0.25, 0.1, 0.03].into_iter().take(trials);
        for length in lengths.take_while(|&length| length > first) {
            let loss = self.stop_at(length) + newton.energy(hessian, &self.crossers, &self.overshoots) / 2.0;
            if loss <= 0.9 * (length - length * length / 2.0) * inner(&self.direction, &self.residual) {
                return length;
            }
        }
        self.stop_at(first);
        first
    }

    /// Lists the crossers at this length, and gives oᵀ(r − t·A·d).
    fn stop_at(&mut self, length: f64) -> f64 {
        self.crossers.clear();
        self.ends.clear();
        self.overshoots.clear();
        let mut slope = 0.0;
        for &(at, reach, end) in self.stops.iter().filter(|stop| stop.1 <= length) {
            let overshoot = (length - reach) * self.direction[at];
            slope += overshoot * self.residual_after(at, length);
            self.crossers.push(at);
            self.ends.push(end);
            self.overshoots.push(overshoot);
        }
        slope
    }
}
