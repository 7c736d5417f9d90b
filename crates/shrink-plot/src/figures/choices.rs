//! How the figures of a cross-validation speak of what it measured and chose.

use shrink_core::Model;
use shrink_cv::{CrossValidation, Curve, Measure};

use crate::draw::colour::{INK, Pen};
use crate::draw::key::Symbol;
use crate::draw::numbers::brief;

pub const LAMBDA_TITLE: &str = "λ (log scale, decreasing)";
pub const NONZERO_TITLE: &str = "Nonzero coefficients";

/// The name and the pen of each rule.
pub const RULES: [(&str, Pen); 2] =
    [("best", Pen::new(INK, 0.9).dashed()), ("one_se", Pen::new(INK, 1.1).dotted())];

pub fn measure_title(measure: Measure) -> &'static str {
    match measure {
        Measure::Mse => "Mean squared error",
        Measure::Rmse => "Root mean squared error",
        Measure::Mae => "Mean absolute error",
        Measure::Deviance => "Mean deviance",
        Measure::Class => "Misclassification rate",
        Measure::Auc => "Area under the ROC curve",
        _ => "Score",
    }
}

/// The models of the [`RULES`].
pub fn chosen(cv: &CrossValidation) -> [&Model; 2] {
    [cv.best(), cv.one_se()]
}

/// A key's entries for the two rules.
pub fn entries(cv: &CrossValidation, symbols: [Symbol; 2]) -> [(Symbol, String); 2] {
    let varied = Varied::among(cv.curves());
    [0, 1].map(|rule| {
        let model = chosen(cv)[rule];
        let parts =
            varied.terms(model.alpha(), model.gamma()).chain([format!("λ = {}", brief(model.lambda()))]);
        (symbols[rule], format!("{}: {}", RULES[rule].0, parts.collect::<Vec<_>>().join(", ")))
    })
}

pub fn rule_lines() -> [Symbol; 2] {
    RULES.map(|(_, pen)| Symbol::Line(pen))
}

/// Which of α and γ differ between curves.
#[derive(Clone, Copy)]
pub struct Varied {
    pub alpha: bool,
    pub gamma: bool,
}

impl Varied {
    pub fn among(curves: &[Curve]) -> Self {
        let varies = |of: fn(&Curve) -> f64| curves.iter().any(|curve| of(curve) != of(&curves[0]));
        Self { alpha: varies(|curve| curve.alpha), gamma: varies(|curve| curve.gamma) }
    }

    /// "α = 0.5" and the like, for those that differ.
    pub fn terms(self, alpha: f64, gamma: f64) -> impl Iterator<Item = String> {
        let both = [(self.alpha, 'α', alpha), (self.gamma, 'γ', gamma)].into_iter();
        both.filter(|&(varies, ..)| varies).map(|(_, name, value)| format!("{name} = {}", brief(value)))
    }
}

/// Whether a model lies on a curve.
pub fn is_on(model: &Model, curve: &Curve) -> bool {
    (curve.alpha, curve.gamma) == (model.alpha(), model.gamma())
}
