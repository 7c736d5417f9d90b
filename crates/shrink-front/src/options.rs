//! Every option of every command, with its default and the commands that take it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::Command::{Bootstrap, Compare, Cv, Fit, Pcr, Ridge, Subset};
use crate::{
    Backend, Command, Convention, Family, GpuPrecision, LambdaScale, Measure, Method, Resample, Rule,
};

const ALL: &[Command] = &[Fit, Cv, Ridge, Pcr, Subset, Bootstrap, Compare];
const PENALISED: &[Command] = &[Fit, Cv, Bootstrap];
const VALIDATED: &[Command] = &[Cv, Ridge, Pcr, Subset, Bootstrap, Compare];

/// Makes the struct, its defaults and its check from one list, so that no option can be missing from any.
macro_rules! options {
    ($($(#[$about:meta])* $name:ident: $type:ty = $default:expr, for $commands:expr;)*) => {
        /// The options of a [`Job`](crate::Job). A command refuses any that it would ignore.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Options {
            $($(#[$about])* pub $name: $type,)*
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Options {
            /// The keywords that `command` takes.
            pub fn keywords(command: Command) -> Vec<&'static str> {
                let all = [$((stringify!($name), $commands.contains(&command)),)*];
                all.into_iter().filter_map(|(keyword, taken)| taken.then_some(keyword)).collect()
            }

            /// The first option that is set, though `command` does not take it.
            pub(crate) fn misplaced(&self, command: Command) -> Option<&'static str> {
                let default = Self::default();
                $(if !$commands.contains(&command) && self.$name != default.$name {
                    return Some(stringify!($name));
                })*
                None
            }
        }
    };
}

options! {
    /// What kind of thing the target is.
    family: Family = Family::Gaussian, for PENALISED;
    /// The mix of the penalty, from 0 (ridge) to 1 (the lasso, and the default). `cv` and `compare` take several.
    #[serde(deserialize_with = "several")]
    alpha: Option<Vec<f64>> = None, for [Fit, Cv, Bootstrap, Compare];
    /// The share of the penalised fit in a relaxed model, 1 by default. `cv` takes several.
    #[serde(deserialize_with = "several")]
    gamma: Option<Vec<f64>> = None, for PENALISED;
    /// Whether to choose `gamma` among 0, 0.25, 0.5, 0.75 and 1.
    relax: bool = false, for [Cv];
    /// The strengths of the penalty, in place of an automatic grid. `bootstrap` takes one.
    #[serde(deserialize_with = "several")]
    lambdas: Option<Vec<f64>> = None, for [Fit, Cv, Bootstrap, Ridge];
    /// The length of the automatic grid, 100 by default.
    n_lambda: Option<usize> = None, for PENALISED;
    /// The automatic grid's last λ over its first: by default 1e-4, or 0.01 for wide data.
    lambda_min_ratio: Option<f64> = None, for PENALISED;
    /// What a λ means.
    lambda_scale: LambdaScale = LambdaScale::Glmnet, for [Fit, Cv, Bootstrap, Ridge];
    /// The largest violation of the optimality conditions to accept, 1e-7 by default.
    tolerance: Option<f64> = None, for PENALISED;
    /// Whether the penalty treats each predictor as if its standard deviation were 1.
    standardize: bool = true, for PENALISED;
    /// Whether models have an intercept.
    intercept: bool = true, for PENALISED;
    /// Whether the ridge term is divided by the response's standard deviation.
    scale_response: bool = true, for PENALISED;
    /// How strongly predictors are penalised, 1 by default.
    penalty_factor: Option<ByColumn> = None, for PENALISED;
    /// The least value of coefficients.
    lower: Option<ByColumn> = None, for PENALISED;
    /// The greatest value of coefficients.
    upper: Option<ByColumn> = None, for PENALISED;
    /// The power of the adaptive lasso, usually 1.
    adaptive: Option<f64> = None, for PENALISED;
    /// Whether to give each model's degrees of freedom, AIC and BIC.
    criteria: bool = false, for [Fit];

    /// The number of folds.
    folds: usize = 10, for VALIDATED;
    /// Seeds everything that is random.
    seed: u64 = 0, for VALIDATED;
    /// How many times random folds are drawn.
    repeats: usize = 1, for VALIDATED;
    /// Whether to spread the values of the target evenly over the folds.
    stratify: bool = false, for VALIDATED;
    /// Whether to predict each block of rows from the rows above it alone.
    time_ordered: bool = false, for VALIDATED;
    /// The share of the rows to hold out once, in place of folds.
    holdout: Option<f64> = None, for VALIDATED;
    /// Whether to hold out each row in turn.
    leave_one_out: bool = false, for VALIDATED;
    /// How held-out rows are scored: by default mse for a gaussian target, and otherwise deviance.
    measure: Option<Measure> = None, for VALIDATED;
    /// Whether to estimate the tuned model's error by tuning again inside each fold.
    nested: bool = false, for [Cv];
    /// The number of folds of that tuning, which otherwise follows the outer scheme.
    inner_folds: Option<usize> = None, for [Cv, Compare];
    /// Whether to keep each row's held-out prediction.
    out_of_fold: bool = false, for [Cv];
    /// Whether to keep each fold's scores.
    fold_scores: bool = false, for [Cv];
    /// Whether to cross-validate the given numbers of components, or the sizes of subsets.
    cv: bool = false, for [Pcr, Subset];

    /// The ridge penalties, on columns of length 1.
    #[serde(deserialize_with = "several")]
    k: Option<Vec<f64>> = None, for [Ridge];
    /// The effective degrees of freedom whose penalty is wanted.
    df: Option<f64> = None, for [Ridge];
    /// How k is chosen, among the given penalties if there are any. Without any, it is by GCV.
    rule: Option<Rule> = None, for [Ridge];
    /// Whose definitions the figures follow.
    convention: Convention = Convention::Standard, for [Ridge];
    /// Whether to give the covariance matrix of the intercept and the coefficients.
    covariance: bool = false, for [Ridge];
    /// Whether the text lists the eigenvalues, with each direction's shrinkage factor.
    spectrum: bool = false, for [Ridge];
    /// Whether to give PRESS, which takes a second pass over the rows.
    press: bool = true, for [Ridge];

    /// The numbers of principal components. Without them, cross-validation chooses one.
    #[serde(deserialize_with = "several")]
    components: Option<Vec<usize>> = None, for [Pcr];

    /// How the subset of each size is found.
    method: Method = Method::Best, for [Subset];
    /// The most predictors in a subset.
    max_size: Option<usize> = None, for [Subset];
    /// Multiplies the work after which a best-subset search is refused.
    effort: f64 = 1.0, for [Subset];

    /// What each replicate draws with replacement.
    resample: Resample = Resample::Rows, for [Bootstrap];
    /// The number of replicates.
    replicates: usize = 1000, for [Bootstrap];
    /// The share of the replicates that each interval holds.
    level: f64 = 0.95, for [Bootstrap];

    /// Where the work runs.
    backend: Backend = Backend::Auto, for ALL;
    /// Part of the name of the graphics adapter to use.
    device: Option<String> = None, for ALL;
    /// The GPU's arithmetic.
    gpu_precision: GpuPrecision = GpuPrecision::Auto, for ALL;
    /// The number of threads. Without it, the job runs on the current rayon pool.
    threads: Option<usize> = None, for ALL;
    /// The megabytes that the work may use beside the data: by default, two thirds of the machine's memory.
    memory_budget: Option<u64> = None, for ALL;
}

/// Values for the predictors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, a number for each predictor, or numbers by name")]
pub enum ByColumn {
    /// The same value for every predictor.
    All(f64),
    /// A value for each, in their order.
    Each(Vec<f64>),
    /// Values by name. A category's name stands for its indicators, and the empty name for all other predictors.
    Named(BTreeMap<String, f64>),
}

/// Reads a list, or one number as a list of one.
fn several<'de, D: Deserializer<'de>, T: Deserialize<'de>>(reader: D) -> Result<Option<Vec<T>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number or a list of numbers")]
    enum Several<T> {
        One(T),
        Many(Vec<T>),
    }
    Ok(Option::deserialize(reader)?.map(|several| match several {
        Several::One(value) => vec![value],
        Several::Many(values) => values,
    }))
}
