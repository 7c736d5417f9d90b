//! What the ridge analysis gives.
//!
//! Z holds the p predictors that vary, centred and of length 1, and y is centred. R = ZᵀZ has the eigenvalues e,
//! W = (R + kI)⁻¹, s = e/(e + k), b = WZᵀy, and b⁰ is b at k = 0.

use std::fmt;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use shrink_core::{Device, Linear};
use shrink_cv::Edge;

/// A number, or the reason why there is none. It is never NaN or infinite.
pub type Figure = Result<f64, Absent>;

/// Why a figure has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Absent {
    /// It rests on least squares, which has many solutions.
    NotUnique,
    /// The fit passes through every row, whatever the response.
    NoResidualDf,
    /// The residuals are all zero.
    ExactFit,
    /// The response does not vary.
    ConstantResponse,
    /// The predictor does not vary, or none does.
    ConstantPredictor,
    /// Some row is fitted by itself alone.
    FullLeverage,
    /// It does not fit in an `f64`.
    OutOfRange,
    /// The options left it out.
    NotAsked,
}

impl fmt::Display for Absent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NotUnique => "least squares is not unique, since the predictors depend on each other",
            Self::NoResidualDf => "there are no residual degrees of freedom",
            Self::ExactFit => "the fit is exact",
            Self::ConstantResponse => "the response is constant",
            Self::ConstantPredictor => "a predictor is constant",
            Self::FullLeverage => "a row has a leverage of 1, so the others cannot predict it",
            Self::OutOfRange => "the value is beyond the range of a 64-bit number",
            Self::NotAsked => "it was not asked for",
        })
    }
}

impl std::error::Error for Absent {}

/// The figures at each k, and what does not depend on k.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Analysis {
    /// One for each given k, in their order, or one for the chosen k.
    pub fits: Vec<Fit>,
    /// How k was chosen, if it was.
    pub choice: Option<Choice>,
    /// The eigenvalues e that are not zero, descending.
    pub eigenvalues: Vec<f64>,
    /// The largest eigenvalue over the least: the condition number of R, and the square of that of Z.
    pub condition_number: Figure,
    /// The k of each rule that needs no further pass over the rows.
    pub suggestions: Suggestions,
    /// Where this was computed.
    pub device: Device,
}

impl Analysis {
    /// The share e/(e + k) of least squares that ridge keeps along each eigenvector.
    pub fn shrinkage(&self, k: f64) -> Vec<f64> {
        shrinkage(&self.eigenvalues, k)
    }
}

/// The share e/(e + k) of least squares that ridge keeps along the eigenvector of each eigenvalue e.
pub fn shrinkage(eigenvalues: &[f64], k: f64) -> Vec<f64> {
    eigenvalues.iter().map(|e| e / (e + k)).collect()
}

/// The k that each [`Rule`](super::Rule) of the same name gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is documented on its rule")]
pub struct Suggestions {
    pub gcv: Figure,
    pub least_mse: Figure,
    pub hoerl_kennard_baldwin: Figure,
    pub lawless_wang: Figure,
    pub kibria_mean: Figure,
    pub kibria_geometric_mean: Figure,
    pub kibria_median: Figure,
    /// What any k is multiplied by to give glmnet's λ: the standard deviation of the response.
    pub lambda_per_k: f64,
}

/// A row of the coefficient table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The intercept, or a predictor's scaled coefficient b: that of its column at length 1.
    pub value: f64,
    /// The standard error of `value`.
    pub se: Figure,
    /// `value` over `se`.
    pub t: Figure,
    /// Two-sided, on n − 1 − df degrees of freedom. Above k = 0 it ignores the bias, and so is approximate.
    pub p: Figure,
}

impl Estimate {
    /// `***`, `**`, `*` or `.` for a p-value below 0.001, 0.01, 0.05 or 0.1, and otherwise nothing.
    pub fn marks(&self) -> &'static str {
        let levels = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")];
        levels.iter().find(|(level, _)| self.p.is_ok_and(|p| p < *level)).map_or("", |(_, marks)| marks)
    }
}

/// The fit at one k. The definitions are those of [`Convention::Standard`](super::Convention::Standard).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The penalty.
    pub k: f64,
    /// The same penalty as glmnet's λ.
    pub lambda: f64,
    /// The intercept and coefficients, in the data's units.
    pub model: Linear,
    /// False at k = 0 if least squares has many solutions. `model` is then the one of least norm.
    pub unique: bool,
    /// The intercept and its test.
    pub intercept: Estimate,
    /// Each predictor's scaled coefficient and its test.
    pub scaled: Vec<Estimate>,
    /// Each predictor's variance inflation factor: the diagonal of WRW.
    pub vif: Vec<Figure>,
    /// The covariance of the intercept and then the coefficients, in the data's units.
    #[serde(with = "Covariance")]
    pub covariance: Result<DMatrix<f64>, Absent>,
    /// The residual sum of squares.
    pub rss: Figure,
    /// The effective degrees of freedom Σ s, without the intercept.
    pub df: f64,
    /// n − 1 − Σ (2s − s²).
    pub residual_df: f64,
    /// `rss` over `residual_df`.
    pub sigma2: Figure,
    /// ‖Zb‖²/TSS, the R² of the ridge literature. Above k = 0 it is less than `explained`.
    pub r2: Figure,
    /// 1 − (1 − `r2`)(n − 1)/(n − 1 − the rank of Z).
    pub adj_r2: Figure,
    /// 1 − `rss`/TSS, the share of the variation that the fit explains.
    pub explained: Figure,
    /// ‖Zb⁰‖²/(p · `sigma2`).
    pub f: Figure,
    /// The upper tail of F(p, `residual_df`) at `f`.
    pub f_p: Figure,
    /// n ln(`rss`/n) + 2 · `df`.
    pub aic: Figure,
    /// n ln(`rss`/n) + `df` · ln n.
    pub bic: Figure,
    /// The summed variance of b: `sigma2` · Σ e/(e + k)².
    pub variance: Figure,
    /// The squared bias of b, k²‖Wb⁰‖². Since b⁰ stands in for the truth, it overstates on average.
    pub bias2: Figure,
    /// `variance` + `bias2`.
    pub mse: Figure,
    /// The sum of the squared leave-one-out errors, with the columns' lengths held fixed.
    pub press: Figure,
    /// n · `rss`/(n − 1 − `df`)², on the scale of `press`/n.
    pub gcv: Figure,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Result::<DMatrix<f64>, Absent>")]
enum Covariance {
    Ok(#[serde(with = "shrink_core::pass::cells")] DMatrix<f64>),
    Err(Absent),
}

/// The k that a rule chose, and its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// The penalty.
    pub k: f64,
    /// The same penalty as glmnet's λ.
    pub lambda: f64,
    /// The effective degrees of freedom, without the intercept.
    pub df: f64,
    /// The intercept and coefficients, in the data's units.
    pub model: Linear,
    /// What was minimised, if the rule is a search.
    pub curve: Option<Curve>,
    /// Where this was computed.
    pub device: Device,
}

/// A rule's score over a grid of k. On an automatic grid, all rules but cross-validation then look between its points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curve {
    /// The given values of k in their order, or the automatic grid, ascending.
    pub ks: Vec<f64>,
    /// GCV, PRESS, the estimated MSE or the held-out error at each.
    pub scores: Vec<Figure>,
    /// The standard errors of held-out errors. A single hold-out has none.
    pub se: Option<Vec<f64>>,
    /// The largest k whose held-out error is within one standard error of the least.
    pub one_se: Option<f64>,
    /// The end of the grid at which the least score lies, if a k beyond it might do better.
    pub edge: Option<Edge>,
}
