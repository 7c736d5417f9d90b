//! The penalty on the coefficients of all outputs.

use super::objective::Point;
use crate::backend::{Strength, Term};
use crate::simd::{largest, length};
use crate::solve::penalty::largest_violations;

/// One λ's penalty. Every output has the same terms.
pub(super) struct Penalty<'a> {
    /// Those of the columns, and then the intercept's.
    pub terms: Vec<Term>,
    pub strength: Strength,
    /// What a column's violation is divided by.
    pub unit: &'a [f64],
    pub kkt_scale: f64,
    /// The error to leave in the coefficients, relative to the largest.
    pub precision: f64,
    pub outputs: usize,
    /// Whether a column's coefficients are penalised by their length, rather than one by one.
    pub grouped: bool,
}

impl Penalty<'_> {
    fn across<'v>(&self, values: &'v [f64], j: usize) -> impl Iterator<Item = f64> + Clone + use<'v> {
        values[j..].iter().copied().step_by(self.terms.len())
    }

    /// ln λ, but for a constant.
    pub fn level(&self) -> f64 {
        (self.strength.l1 + self.strength.l2).ln()
    }

    pub fn value(&self, beta: &[f64]) -> f64 {
        let each = |term: &Term, size: f64| {
            size * (self.strength.l1 * term.lasso + self.strength.l2 * term.ridge * size / 2.0)
        };
        match self.grouped {
            true => {
                self.terms.iter().enumerate().map(|(j, term)| each(term, length(self.across(beta, j)))).sum()
            }
            false => self.terms.iter().cycle().zip(beta).map(|(term, beta)| each(term, beta.abs())).sum(),
        }
    }

    pub fn kkt(&self, point: &Point) -> f64 {
        self.violations(point).1
    }

    /// The largest violation of the optimality conditions: in the solver's units, and as `kkt`.
    pub fn violations(&self, Point { beta, gradient, .. }: &Point) -> (f64, f64) {
        let units = (0..self.terms.len()).map(|j| self.unit.get(j).copied().unwrap_or(1.0));
        let (plain, scaled) = if self.grouped {
            let pull = |(j, term): (usize, &Term)| {
                term.block_pull(self.across(beta, j), self.across(gradient, j), self.strength)
            };
            largest_violations(self.terms.iter().enumerate().map(pull).zip(units))
        } else {
            let each = self.terms.iter().cycle().zip(beta).zip(gradient);
            largest_violations(
                each.map(|((term, &b), &g)| term.pull(b, g, self.strength).abs()).zip(units.cycle()),
            )
        };
        (plain, scaled / self.kkt_scale)
    }

    /// The error that may be left in coefficients near `beta`.
    pub fn allowed_error(&self, beta: &[f64]) -> f64 {
        (self.precision * self.largest_slope(beta).max(1e-3)).max(1e-13 * (1.0 + largest(beta)))
    }

    pub fn largest_slope(&self, beta: &[f64]) -> f64 {
        beta.chunks(self.terms.len()).map(|beta| largest(&beta[..beta.len() - 1])).fold(0.0, f64::max)
    }

    /// How fast the objective falls from `point` towards `to`.
    pub fn decrement(&self, Point { beta, gradient, .. }: &Point, to: &[f64]) -> f64 {
        let each = self.terms.iter().cycle().zip(beta).zip(gradient).zip(to);
        each.map(|(((term, &beta), &gradient), to)| term.pull(beta, gradient, self.strength) * (to - beta))
            .sum()
    }

    /// The allowed coefficients nearest to `beta`.
    pub fn clamped(&self, mut beta: Vec<f64>) -> Vec<f64> {
        beta.iter_mut()
            .zip(self.terms.iter().cycle())
            .for_each(|(beta, term)| *beta = beta.clamp(term.lower, term.upper));
        beta
    }

    /// Whether each coefficient is on the same smooth piece of its penalty in both.
    pub fn are_alike(&self, a: &[f64], b: &[f64]) -> bool {
        let piece = |term: &Term, beta: f64| {
            let side = if self.strength.l1 * term.lasso > 0.0 { beta.partial_cmp(&0.0) } else { None };
            (side, beta.partial_cmp(&term.lower), beta.partial_cmp(&term.upper))
        };
        self.terms.iter().cycle().zip(a).zip(b).all(|((term, &a), &b)| piece(term, a) == piece(term, b))
    }

    fn is_bare(&self, term: &Term) -> bool {
        self.strength.l1 * term.lasso + self.strength.l2 * term.ridge == 0.0
    }

    /// Whether any column's coefficient can grow without limit at no cost.
    pub fn leaves_escape(&self) -> bool {
        let columns = &self.terms[..self.terms.len() - 1];
        columns.iter().any(|term| self.is_bare(term) && (term.upper - term.lower).is_infinite())
    }

    /// Whether adding the same to this term's coefficient in every class changes nothing at all.
    fn is_shiftable(&self, term: &Term) -> bool {
        self.outputs > 1
            && !self.grouped
            && self.is_bare(term)
            && term.lower.is_infinite()
            && term.upper.is_infinite()
    }

    /// The term of coefficient c, which is at `beta`. Of those that can shift together, the first class's stays.
    pub fn solved_term(&self, c: usize, beta: f64) -> Term {
        match self.terms.get(c) {
            Some(term) if self.is_shiftable(term) => Term { lower: beta, upper: beta, ..*term },
            Some(&term) => term,
            None => self.terms[c % self.terms.len()],
        }
    }

    /// Makes the coefficients that can shift together add up to zero.
    pub fn centre(&self, beta: &mut [f64]) {
        for j in (0..self.terms.len()).filter(|&j| self.is_shiftable(&self.terms[j])) {
            let mean = self.across(beta, j).sum::<f64>() / self.outputs as f64;
            beta[j..].iter_mut().step_by(self.terms.len()).for_each(|beta| *beta -= mean);
        }
    }
}
