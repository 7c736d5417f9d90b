//! What a training set learns from fits of its own: the adaptive factors, and where its paths start.

use super::space::{Space, Target};
use super::working_set::WorkingSet;
use super::{Job, Solutions, Training, screen};
use crate::Result;
use crate::backend::Strength;
use crate::solve::solver::noise;

impl Training<'_> {
    /// Settles what depends on a fit: the adaptive factors, and the start of the path.
    pub(super) fn prepared(mut self) -> Result<Self> {
        self.factors = None;
        if let Some(power) = self.engine.settings.adaptive {
            self.adapt(power)?;
        }
        self.find_start()?;
        Ok(self)
    }

    /// Divides the penalty factors by the coefficients of a first ridge fit on standardized columns.
    fn adapt(&mut self, power: f64) -> Result<()> {
        let p = self.linear.len();
        let unit = std::mem::replace(&mut self.unit, vec![1.0; p]);
        self.kkt_floor = 1e-4 * crate::simd::largest(&self.linear);
        let lambda = p as f64 / self.count as f64 * self.divisors().1;
        self.engine.expect(1);
        let job = Job { training: self, alpha: 0.0, gammas: &[1.0], lambdas: &[lambda] };
        let first = self.engine.collect(job, |batch| Ok(batch.solutions.support(0).collect()))?;
        let mut factors: Vec<f64> =
            (0..p).map(|j| if self.factor(j) > 0.0 { f64::INFINITY } else { 0.0 }).collect();
        for (j, beta) in first {
            factors[j] = self.factor(j) / (beta * unit[j]).abs().powf(power).max(f64::MIN_POSITIVE);
        }
        (self.unit, self.factors) = (unit, Some(factors));
        Ok(())
    }

    /// Finds where the path starts, from the gradient that the unpenalised columns leave.
    fn find_start(&mut self) -> Result<()> {
        let (p, mut left) = (self.linear.len(), None);
        if !self.engine.is_least_squares() {
            let [plain, rest] = self.fit_baseline()?;
            (self.linear, left) = (plain, Some(rest));
        }
        let steepest = |gradient: &[f64]| {
            gradient.iter().zip(&self.unit).fold(0f64, |most, (g, unit)| most.max(g.abs() / unit))
        };
        let plain = steepest(&self.linear);
        self.kkt_floor = 1e-4 * if plain > 0.0 { plain } else { self.baseline.size.max(1.0) };
        if left.is_none() && (0..p).any(|j| self.is_forced(j)) {
            left = Some(null_gradient(self)?);
        }
        let gradient = left.as_deref().unwrap_or(&self.linear);
        let penalised = (0..p)
            .map(|j| (self.entering(j, gradient[j]), self.term(j).lasso))
            .filter(|&(_, lasso)| lasso > 0.0);
        let extremes = |(most, least): (f64, f64), (gradient, lasso): (f64, f64)| {
            (most.max(gradient / lasso), least.min(lasso))
        };
        (self.l1_max, self.least_lasso) = penalised.fold((0.0, f64::INFINITY), extremes);
        if self.l1_max > 0.0 {
            self.kkt_floor = 1e-4 * steepest(gradient);
        }
        Ok(())
    }

    /// The size of predictor j's gradient, as far as it decides where the automatic grid starts.
    pub(super) fn entering(&self, j: usize, gradient: f64) -> f64 {
        if self.engine.settings.exact_start {
            screen::outward(self.term(j), gradient)
        } else {
            gradient.abs()
        }
    }
}

/// The gradient of every predictor once those that are always in the model have been fitted.
fn null_gradient(training: &Training) -> Result<Vec<f64>> {
    let mut set = WorkingSet::new(training)?;
    if training.gram.is_none() {
        set.extend(
            training,
            &(0..training.linear.len()).filter(|&j| training.is_forced(j)).collect::<Vec<_>>(),
            1,
        )?;
    }
    let space = Space::new(training, &set);
    let allowed = Some(space.unpenalised());
    let target =
        Target { strength: Strength::default(), kkt_scale: training.kkt_scale(0.0), shared: false, allowed };
    let points = space.solve(&mut space.solver(), &[target], None)?;
    let solutions = Solutions::new(&points.beta, |at| space.predictor(at));
    let gradient = match training.gram {
        Some(_) => points.gradient,
        None => training.gradient_from_rows(&solutions)?,
    };
    // What the unpenalised columns explain entirely must not start a path of rounding errors.
    let noise = 16.0 * noise(&training.linear, solutions.beta.as_slice());
    Ok(gradient.iter().map(|&gradient| if gradient.abs() > noise { gradient } else { 0.0 }).collect())
}
