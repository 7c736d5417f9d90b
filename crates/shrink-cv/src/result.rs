//! What cross-validation finds, and the rules that choose a model from it.

use serde::{Deserialize, Serialize};
use shrink_core::{Device, Model, Path};

use crate::Measure;

/// The held-out error along one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curve {
    /// The mix of the penalty.
    pub alpha: f64,
    /// The share of the penalised fit in a relaxed model, and otherwise 1.
    pub gamma: f64,
    /// Largest first.
    pub lambdas: Vec<f64>,
    /// For each λ, the mean of the fold scores, weighted by the folds' weights.
    pub mean: Vec<f64>,
    /// For each λ, the standard error of `mean`. A single hold-out has none.
    pub se: Option<Vec<f64>>,
    /// What is measured.
    pub measure: Measure,
    /// For each fold, its score at each λ, if they were [asked for](crate::Validation::fold_scores).
    pub scores: Option<Vec<Vec<f64>>>,
}

impl Curve {
    /// The index of the least error, or of the largest AUC. Ties go to the larger λ.
    pub fn least(&self) -> usize {
        first_least(&self.mean.iter().map(|&mean| self.measure.cost(mean)).collect::<Vec<_>>())
    }
}

/// The index of the first least value.
pub fn first_least(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |least, at| if values[at] < values[least] { at } else { least })
}

/// Each row's prediction by the models that did not see it, offset included, or `None` if it was never held out.
///
/// It is the mean or the probability, and a row's outputs lie side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutOfFold {
    /// At the α and λ of [`CrossValidation::best`].
    pub best: Vec<Option<f64>>,
    /// At the α and λ of [`CrossValidation::one_se`].
    pub one_se: Vec<Option<f64>>,
}

/// An end of the grid of λ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    /// The largest λ.
    Largest,
    /// The smallest λ.
    Smallest,
}

/// The errors over the whole grid, and the models chosen from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrossValidation {
    pub(crate) measure: Measure,
    pub(crate) curves: Vec<Curve>,
    pub(crate) best: Choice,
    pub(crate) path: Path,
    pub(crate) one_se: Model,
    pub(crate) out_of_fold: Option<OutOfFold>,
    pub(crate) fold_kkt: f64,
    pub(crate) converged: bool,
}

impl CrossValidation {
    /// The model with the least error over all α and λ, fitted on all rows. Ties go to the larger λ.
    pub fn best(&self) -> &Model {
        &self.path.models()[self.best.lambda]
    }

    /// The model with the largest λ, at the best α, whose error is within one standard error of the least.
    pub fn one_se(&self) -> &Model {
        &self.one_se
    }

    /// The mean error at a model's α, γ and λ with its standard error, if that point is on the grid.
    pub fn error_of(&self, model: &Model) -> Option<(f64, Option<f64>)> {
        let curve =
            self.curves.iter().find(|curve| (curve.alpha, curve.gamma) == (model.alpha(), model.gamma()))?;
        let at = curve.lambdas.iter().position(|&lambda| lambda == model.lambda())?;
        Some((curve.mean[at], curve.se.as_ref().map(|se| se[at])))
    }

    /// A curve for each α in the order given and, within it, for each γ.
    pub fn curves(&self) -> &[Curve] {
        &self.curves
    }

    /// The whole path at the best α, fitted on all rows.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the curves measure.
    pub fn measure(&self) -> Measure {
        self.measure
    }

    /// The held-out predictions, if they were [asked for](crate::Validation::out_of_fold).
    pub fn out_of_fold(&self) -> Option<&OutOfFold> {
        self.out_of_fold.as_ref()
    }

    /// The end of the grid at which the best λ lies, if a λ beyond it could give another model.
    pub fn edge(&self) -> Option<Edge> {
        let (best, last) = (self.best(), self.path.models().len() - 1);
        match self.best.lambda {
            _ if last == 0 => None,
            0 if best.nonzero() > 0 => Some(Edge::Largest),
            at if at == last && best.lambda() > 0.0 => Some(Edge::Smallest),
            _ => None,
        }
    }

    /// The largest [`Model::kkt`] of any model, those of the folds included.
    pub fn kkt(&self) -> f64 {
        self.fold_kkt.max(self.path.kkt()).max(self.one_se.kkt())
    }

    /// Whether every model is within the tolerance, those of the folds included.
    pub fn converged(&self) -> bool {
        self.converged && self.path.converged() && self.one_se.converged()
    }

    /// Where the search ran.
    pub fn device(&self) -> &Device {
        self.path.device()
    }
}

/// A point of the grid, by its indices.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub curve: usize,
    pub lambda: usize,
}

/// The best point, and the simplest within one standard error of it. Simpler is a larger λ, then a larger γ.
pub(crate) fn choose(curves: &[Curve]) -> [Choice; 2] {
    let all = || {
        (0..curves.len())
            .flat_map(|curve| (0..curves[curve].mean.len()).map(move |lambda| Choice { curve, lambda }))
    };
    let mean = |choice: Choice| curves[0].measure.cost(curves[choice.curve].mean[choice.lambda]);
    let simplicity =
        |choice: Choice| (curves[choice.curve].lambdas[choice.lambda], curves[choice.curve].gamma);
    let simpler = |kept: Choice, next: Choice| if simplicity(next) > simplicity(kept) { next } else { kept };
    let best = all().fold(Choice { curve: 0, lambda: 0 }, |best, next| match mean(next) {
        error if error < mean(best) => next,
        error if error == mean(best) => simpler(best, next),
        _ => best,
    });
    let limit = mean(best) + curves[best.curve].se.as_ref().map_or(0.0, |se| se[best.lambda]);
    let within = all()
        .filter(|&choice| curves[choice.curve].alpha == curves[best.curve].alpha && mean(choice) <= limit);
    [best, within.fold(best, simpler)]
}
