//! The only place that knows the conventions for λ, α, penalty factors and bounds.

use super::Training;
use crate::backend::{Strength, Term};
use crate::settings::log_spaced;
use crate::solve::penalty::HEAVIEST;
use crate::{Error, LambdaScale, Result};

impl Training<'_> {
    /// What λα and λ(1 − α) are divided by to give l1 and l2 in the data's units.
    pub(super) fn divisors(&self) -> (f64, f64) {
        let (settings, n) = (self.engine.settings, self.total_weight());
        match settings.lambda_scale {
            LambdaScale::Textbook => (2.0 * n, n),
            LambdaScale::Glmnet if settings.scale_response && self.engine.is_least_squares() => {
                (1.0, self.response_scale())
            }
            LambdaScale::Glmnet => (1.0, 1.0),
        }
    }

    /// Where the automatic grid starts.
    pub(super) fn lambda_max(&self, alpha: f64) -> f64 {
        let alpha = if self.engine.settings.exact_start && alpha > 0.0 { alpha } else { alpha.max(0.001) };
        self.l1_max * self.response_scale() * self.divisors().0 / alpha
    }

    /// A typical l1, to keep others within the range of an `f32`.
    pub(super) fn l1_unit(&self) -> f64 {
        if self.l1_max > 0.0 { self.l1_max } else { 1.0 }
    }

    /// The λ of a path, descending: the user's, or the automatic grid for this α.
    pub fn grid(&self, alpha: f64) -> Result<Vec<f64>> {
        let settings = self.engine.settings;
        if let Some(mut lambdas) = settings.lambdas.clone() {
            lambdas.sort_by(|a, b| b.total_cmp(a));
            return Ok(lambdas);
        }
        let first = self.lambda_max(alpha);
        let ratio =
            settings.lambda_min_ratio.unwrap_or(if self.count < self.linear.len() { 0.01 } else { 1e-4 });
        match first {
            f64::INFINITY => Err(Error::Overflow { what: "the largest lambda" }),
            0.0 => Ok(vec![0.0]),
            _ => Ok(log_spaced(1.0, ratio, settings.path_length()).iter().map(|step| first * step).collect()),
        }
    }

    /// (l1, l2), for a response of length 1.
    pub(super) fn strength(&self, alpha: f64, lambda: f64) -> Strength {
        let (lasso, ridge) = self.divisors();
        let (l1, l2) = (lambda * alpha / lasso / self.response_scale(), lambda * (1.0 - alpha) / ridge);
        Strength { l1: l1.min(HEAVIEST), l2: l2.min(HEAVIEST) }
    }

    /// `kkt` is the largest of violation / unit, over this.
    pub(super) fn kkt_scale(&self, lambda: f64) -> f64 {
        (lambda / self.divisors().0 / self.response_scale()).max(self.kkt_floor).max(f64::MIN_POSITIVE)
    }

    pub(super) fn factor(&self, j: usize) -> f64 {
        self.factors.as_ref().map_or_else(|| self.engine.factors.get(j), |factors| factors[j])
    }

    /// A coefficient in the data's units, over the solver's.
    pub(super) fn gain(&self, j: usize) -> f64 {
        let y = self.linear.len();
        self.norm[y] / self.norm[j] * (self.frame.scale[j] / self.frame.scale[y])
    }

    /// The penalty and bounds of predictor j.
    #[inline]
    pub(super) fn term(&self, j: usize) -> Term {
        let (factor, unit, settings) = (self.factor(j), self.unit[j], self.engine.settings);
        if self.norm[j] == 0.0 {
            return Term::PLAIN.pinned();
        }
        let bound =
            |bound: f64| if bound == 0.0 || bound.is_infinite() { bound } else { bound / self.gain(j) };
        let term = Term {
            lasso: (factor * unit).min(HEAVIEST),
            ridge: (factor * unit * unit).min(HEAVIEST),
            lower: bound(settings.lower.get(j)),
            upper: bound(settings.upper.get(j)),
        };
        if factor.is_infinite() { term.pinned() } else { term }
    }

    /// Whether predictor j is in the model however large λ is.
    pub(super) fn is_forced(&self, j: usize) -> bool {
        let term = self.term(j);
        term.lasso == 0.0 || term.rest() != 0.0
    }

    /// Whether any predictor has a bound that leaves it room to move.
    pub(super) fn is_bounded(&self) -> bool {
        let is_bounded = |term: Term| !term.is_absent() && (term.lower.is_finite() || term.upper.is_finite());
        (0..self.linear.len()).any(|j| is_bounded(self.term(j)))
    }
}
