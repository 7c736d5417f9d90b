//! `shrink ridge`.

mod json;
mod text;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use shrink::LambdaScale;
use shrink::prelude::*;
use shrink::ridge::{self, Absent, Analysis, Figure, Fit, Rule};

use crate::output::{self, say};
use crate::values::{Grid, lambdas};
use crate::{arguments, input};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    data: arguments::Data,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    validation: arguments::Validation,
    #[command(flatten)]
    run: arguments::Run,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct Model {
    /// The penalties, on columns of length 1: a,b,... or FROM:TO:COUNT, log-spaced. 0 is least squares
    #[arg(long, value_parser = ks, allow_hyphen_values = true, group = "penalty")]
    k: Option<Grid>,
    /// The penalties as lambda instead
    #[arg(long, value_parser = lambdas, allow_hyphen_values = true, group = "penalty")]
    lambda: Option<Grid>,
    /// What --lambda means
    #[arg(long, value_enum, value_name = "SCALE", requires = "lambda")]
    lambda_scale: Option<arguments::LambdaScale>,
    /// The penalty with these effective degrees of freedom, the intercept not counted
    #[arg(long, group = "penalty", conflicts_with = "rule")]
    df: Option<f64>,
    /// How to choose k, among the given penalties if there are any [default: gcv, if none is given]
    #[arg(long, value_enum)]
    rule: Option<RuleName>,
    /// Whose definitions the figures follow
    #[arg(long, value_enum, default_value_t = Convention::Standard)]
    convention: Convention,
    /// Also give the covariance matrix of the intercept and the coefficients
    #[arg(long)]
    covariance: bool,
    /// Also list the eigenvalues, with each direction's shrinkage factor
    #[arg(long)]
    spectrum: bool,
    /// Leave out PRESS, which takes a second pass over the rows
    #[arg(long)]
    no_press: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum RuleName {
    /// Generalized cross-validation
    Gcv,
    /// Leave-one-out: the least PRESS
    #[value(alias = "press")]
    Loo,
    /// Cross-validation, by the flags under Validation
    Cv,
    /// The least estimated mean squared error of the coefficients
    Mse,
    /// Hoerl, Kennard and Baldwin
    Hkb,
    /// Lawless and Wang
    Lw,
    /// Kibria's mean
    KibriaMean,
    /// Kibria's geometric mean
    KibriaGeometric,
    /// Kibria's median
    KibriaMedian,
    #[value(skip)]
    Df,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Convention {
    /// Those that equal R's lm at k = 0
    Standard,
    /// Those of the R package lmridge
    Lmridge,
}

impl Model {
    /// The rule that chooses k, if it is chosen.
    fn rule(&self) -> RuleName {
        self.rule.unwrap_or(if self.df.is_some() { RuleName::Df } else { RuleName::Gcv })
    }
}

fn ks(text: &str) -> Result<Grid, String> {
    lambdas(text).map_err(|message| message.replace("of lambda", "of k"))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { model, validation: flags, run, .. } = arguments;
    if model.rule != Some(RuleName::Cv) && flags.is_set() {
        bail!(
            "the validation flags apply to --rule cv alone; add that, or use --rule loo for the least PRESS"
        );
    }
    let data = input::read(&arguments.data, run, flags.label())?;
    let mut ridge = Ridge::new()
        .backend(input::backend(run)?)
        .convention(match model.convention {
            Convention::Standard => ridge::Convention::Standard,
            Convention::Lmridge => ridge::Convention::Lmridge,
        })
        .press(!model.no_press)
        .covariance(model.covariance);
    if let Some(ks) = &model.k {
        ridge = ridge.ks(ks.0.iter().copied());
    }
    if let Some(lambdas) = &model.lambda {
        ridge = ridge.lambdas(lambdas.0.iter().copied());
    }
    if let Some(arguments::LambdaScale::Textbook) = model.lambda_scale {
        ridge = ridge.lambda_scale(LambdaScale::Textbook);
    }
    if model.rule.is_some() || model.df.is_some() {
        ridge = ridge.rule(match model.rule() {
            RuleName::Gcv => Rule::Gcv,
            RuleName::Loo => Rule::LeaveOneOut,
            RuleName::Cv => Rule::CrossValidation(flags.validation(&data)),
            RuleName::Mse => Rule::LeastMse,
            RuleName::Hkb => Rule::HoerlKennardBaldwin,
            RuleName::Lw => Rule::LawlessWang,
            RuleName::KibriaMean => Rule::KibriaMean,
            RuleName::KibriaGeometric => Rule::KibriaGeometricMean,
            RuleName::KibriaMedian => Rule::KibriaMedian,
            RuleName::Df => Rule::DegreesOfFreedom(model.df.unwrap_or_default()),
        });
    }
    if let Some(bytes) = run.budget() {
        ridge = ridge.memory_budget(bytes);
    }
    let analysis = ridge.analyse(&input::problem(&data)?)?;
    remark(&analysis);
    match run.json {
        true => json::json(&data, &analysis, model),
        false => output::print(&text::text(&arguments.data.target, &data, &analysis, model)),
    }
}

fn remark(analysis: &Analysis) {
    output::remark_on_device(&analysis.device);
    if analysis.fits.iter().any(|fit| !fit.unique) {
        say(
            "note",
            "the predictors depend on each other, so k = 0 has many solutions; this is the one of least norm",
        );
    }
    output::remark_on_edge(analysis.choice.as_ref().and_then(|choice| choice.curve.as_ref()?.edge), "k");
}

/// A fit's single figures, each with its key in JSON and its label in a table.
fn figures(fit: &Fit) -> [(&'static str, &'static str, Figure); 16] {
    [
        ("df", "effective df", Ok(fit.df)),
        ("residual_df", "residual df", Ok(fit.residual_df)),
        ("rss", "RSS", fit.rss),
        ("sigma2", "σ²", fit.sigma2),
        ("explained", "explained, 1 − RSS/TSS", fit.explained),
        ("r2", "ridge R², ‖Zb‖²/TSS", fit.r2),
        ("adj_r2", "adjusted ridge R²", fit.adj_r2),
        ("f", "F", fit.f),
        ("f_p", "p of F", fit.f_p),
        ("aic", "AIC", fit.aic),
        ("bic", "BIC", fit.bic),
        ("variance", "variance", fit.variance),
        ("bias2", "squared bias", fit.bias2),
        ("mse", "MSE", fit.mse),
        ("press", "PRESS", fit.press),
        ("gcv", "GCV", fit.gcv),
    ]
}

/// The k of each rule that comes with every analysis, with its name and its label.
fn suggestions(analysis: &Analysis) -> [(&'static str, &'static str, Figure); 7] {
    let ks = &analysis.suggestions;
    [
        ("gcv", "least GCV", ks.gcv),
        ("mse", "least MSE", ks.least_mse),
        ("hkb", "Hoerl-Kennard-Baldwin", ks.hoerl_kennard_baldwin),
        ("lw", "Lawless-Wang", ks.lawless_wang),
        ("kibria-mean", "Kibria, mean", ks.kibria_mean),
        ("kibria-geometric", "Kibria, geometric mean", ks.kibria_geometric_mean),
        ("kibria-median", "Kibria, median", ks.kibria_median),
    ]
}

/// The key of each figure that a fit lacks, with each reason once.
fn absences(fit: &Fit) -> Vec<(&'static str, Absent)> {
    let intercept = &fit.intercept;
    let tests = [("intercept_se", intercept.se), ("intercept_t", intercept.t), ("intercept_p", intercept.p)];
    let rows = fit.scaled.iter().zip(&fit.vif);
    let table = rows.flat_map(|(row, &vif)| [("se", row.se), ("t", row.t), ("p", row.p), ("vif", vif)]);
    let singles = figures(fit).map(|(key, _, figure)| (key, figure));
    let covariance = ("covariance", fit.covariance.as_ref().map(|_| 0.0).map_err(|why| *why));
    let mut absences = Vec::new();
    for (key, figure) in tests.into_iter().chain(table).chain(singles).chain([covariance]) {
        if let Err(why) = figure
            && why != Absent::NotAsked
            && !absences.contains(&(key, why))
        {
            absences.push((key, why));
        }
    }
    absences
}
