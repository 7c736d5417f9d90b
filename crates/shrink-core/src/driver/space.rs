//! The columns that a solver works on, the points that it is asked for, and those that it gives.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::working_set::WorkingSet;
use super::{Engine, Training, cached, ties};
use crate::backend::{Curvature, Strength, Term};
use crate::solve::newton::least_eigenvalue;
use crate::solve::solver::{Solver, Task};

/// One point to solve.
pub(super) struct Target {
    pub strength: Strength,
    pub kkt_scale: f64,
    /// Whether the ridge penalty decides how dependent columns share the fit.
    pub shared: bool,
    /// If given, the coefficients that may leave their rest.
    pub allowed: Option<Vec<bool>>,
}

/// Coefficients that may solve some targets, and an estimate of the least eigenvalue on their supports.
#[derive(Clone)]
pub(super) struct Proposal {
    pub beta: DMatrix<f64>,
    pub flatness: f64,
}

/// Solutions on the columns of a [`Space`], with a column for each output of each.
pub(super) struct Points {
    pub beta: DMatrix<f64>,
    pub gradient: DMatrix<f64>,
    pub kkt: Vec<f64>,
    /// y − Zβ, for a working set.
    pub residuals: Option<DMatrix<f64>>,
    /// Empty for least squares on one response: an intercept for each column, and the deviance that each leaves.
    pub intercepts: Vec<f64>,
    pub unexplained: Vec<f64>,
}

impl Points {
    /// The slopes and the intercepts of one solution, for one output after another.
    pub fn get(&self, i: usize) -> (&[f64], &[f64]) {
        let (slopes, intercepts) = (self.beta.len() / self.kkt.len(), self.intercepts.len() / self.kkt.len());
        (&self.beta.as_slice()[i * slopes..][..slopes], &self.intercepts[i * intercepts..][..intercepts])
    }
}

/// The columns that a solver works on: all of them through the Gram matrix, or a working set.
pub(super) struct Space<'a> {
    pub training: &'a Training<'a>,
    pub curvature: Curvature<'a>,
    pub set: Option<&'a WorkingSet>,
    pub terms: Vec<Term>,
    pub linear: Vec<f64>,
    pub unit: Vec<f64>,
    least_unit: f64,
}

impl<'a> Space<'a> {
    pub fn new(training: &'a Training<'a>, set: &'a WorkingSet) -> Self {
        let (curvature, set) = match &training.gram {
            Some(gram) => (Curvature::Gram(gram), None),
            None => (set.curvature(), Some(set)),
        };
        let predictors = || {
            (0..set.map_or(training.linear.len(), |set| set.predictors.len())).map(|at| predictor(set, at))
        };
        Self {
            training,
            curvature,
            set,
            terms: predictors().map(|j| training.term(j)).collect(),
            linear: predictors().map(|j| training.linear[j]).collect(),
            unit: predictors().map(|j| training.unit[j]).collect(),
            least_unit: predictors().map(|j| training.unit[j]).fold(f64::INFINITY, f64::min),
        }
    }

    /// An estimate of the least eigenvalue of the Gram matrix.
    pub fn flatness(&self) -> f64 {
        cached(&self.training.flatness, || least_eigenvalue(self.curvature, self.terms.len()))
    }

    /// Marks the unpenalised coefficients.
    pub fn unpenalised(&self) -> Vec<bool> {
        self.terms.iter().map(|term| term.lasso == 0.0).collect()
    }

    /// The predictor that the solver knows by this index.
    pub fn predictor(&self, at: usize) -> usize {
        predictor(self.set, at)
    }

    /// A solver at the empty model.
    pub fn solver(&self) -> Solver {
        let mut solver = Solver::default();
        self.terms.iter().zip(&self.linear).for_each(|(&term, &linear)| solver.push(term, linear));
        solver.move_to(self.curvature, &vec![0.0; self.terms.len()], None);
        solver
    }

    pub fn terms_of(&self, target: &Target) -> Cow<'_, [Term]> {
        target.allowed.as_ref().map_or(Cow::from(&self.terms), |allowed| {
            self.terms
                .iter()
                .zip(allowed)
                .map(|(&term, &allowed)| if allowed { term } else { term.pinned() })
                .collect()
        })
    }

    pub fn task(&self, target: &Target) -> Task<'a> {
        let engine = self.training.engine;
        let residual = 0.2 * engine.settings.tolerance * target.kkt_scale * self.least_unit;
        engine.task(self.curvature, target.strength, residual, Some(engine.settings.tolerance / 100.0))
    }

    /// Whether the ridge penalty should decide among dependent columns, but is too faint to.
    pub fn is_faint(&self, target: &Target) -> bool {
        let is_faint = |term: &&Term| target.strength.l2 * term.ridge < ties::FAINT;
        target.shared && target.allowed.is_none() && self.terms.iter().filter(is_faint).count() > 1
    }
}

impl Engine<'_> {
    pub(super) fn task<'a>(
        &'a self,
        curvature: Curvature<'a>,
        strength: Strength,
        residual: f64,
        precision: Option<f64>,
    ) -> Task<'a> {
        Task {
            curvature,
            backend: self.backend,
            strength,
            residual,
            precision,
            refining: false,
            budget: self.budget,
        }
    }
}

fn predictor(set: Option<&WorkingSet>, at: usize) -> usize {
    set.map_or(at, |set| set.predictors[at])
}
