//! The ridge analysis as JSON. A figure with no value is null, and `absent` gives the reason.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use shrink::ridge::{Analysis, Choice, Estimate, Figure, Fit};
use shrink_io::Dataset;

use super::{Convention, Model, RuleName, absences, figures, suggestions};
use crate::output::{self, Place};

type Figures = Vec<Option<f64>>;

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    convention: Convention,
    k: Vec<f64>,
    lambda: Vec<f64>,
    unique: Vec<bool>,
    intercept: Vec<f64>,
    intercept_se: Figures,
    intercept_t: Figures,
    intercept_p: Figures,
    coefficients: Vec<Vec<f64>>,
    scaled: Vec<Figures>,
    se: Vec<Figures>,
    t: Vec<Figures>,
    p: Vec<Figures>,
    vif: Vec<Figures>,
    #[serde(flatten)]
    figures: BTreeMap<&'static str, Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<Vec<Option<Vec<&'a [f64]>>>>,
    absent: Vec<BTreeMap<&'static str, String>>,
    eigenvalues: &'a [f64],
    condition_number: Option<f64>,
    shrinkage: Vec<Vec<f64>>,
    rules: BTreeMap<&'static str, Suggestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    choice: Option<ChoiceJson<'a>>,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Suggestion {
    k: Option<f64>,
    lambda: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<String>,
}

#[derive(Serialize)]
struct ChoiceJson<'a> {
    rule: RuleName,
    k: f64,
    lambda: f64,
    curve: Option<CurveJson<'a>>,
}

#[derive(Serialize)]
struct CurveJson<'a> {
    k: &'a [f64],
    score: Figures,
    se: Option<&'a [f64]>,
    one_se: Option<f64>,
}

pub(super) fn json(data: &Dataset, analysis: &Analysis, model: &Model) -> Result<()> {
    let fits = || analysis.fits.iter();
    let values = |figures: &[Figure]| figures.iter().map(|figure| figure.ok()).collect();
    let column = |get: fn(&Estimate) -> Figure| {
        fits().map(|fit| fit.scaled.iter().map(|row| get(row).ok()).collect()).collect()
    };
    let mut singles: BTreeMap<_, Figures> = BTreeMap::new();
    fits().flat_map(figures).for_each(|(key, _, figure)| singles.entry(key).or_default().push(figure.ok()));
    let suggestion = |(name, _, k): (_, _, Figure)| {
        let lambda = k.ok().map(|k| k * analysis.suggestions.lambda_per_k);
        (name, Suggestion { k: k.ok(), lambda, absent: k.err().map(|why| why.to_string()) })
    };
    output::print_json(&Json {
        features: &data.features,
        convention: model.convention,
        k: fits().map(|fit| fit.k).collect(),
        lambda: fits().map(|fit| fit.lambda).collect(),
        unique: fits().map(|fit| fit.unique).collect(),
        intercept: fits().map(|fit| fit.intercept.value).collect(),
        intercept_se: fits().map(|fit| fit.intercept.se.ok()).collect(),
        intercept_t: fits().map(|fit| fit.intercept.t.ok()).collect(),
        intercept_p: fits().map(|fit| fit.intercept.p.ok()).collect(),
        coefficients: fits().map(|fit| fit.model.coefficients()).collect(),
        scaled: column(|row| Ok(row.value)),
        se: column(|row| row.se),
        t: column(|row| row.t),
        p: column(|row| row.p),
        vif: fits().map(|fit| values(&fit.vif)).collect(),
        figures: singles,
        covariance: model.covariance.then(|| fits().map(covariance).collect()),
        absent: fits().map(reasons).collect(),
        eigenvalues: &analysis.eigenvalues,
        condition_number: analysis.condition_number.ok(),
        shrinkage: fits().map(|fit| analysis.shrinkage(fit.k)).collect(),
        rules: suggestions(analysis).map(suggestion).into(),
        choice: analysis.choice.as_ref().map(|Choice { k, lambda, curve, .. }| ChoiceJson {
            rule: model.rule(),
            k: *k,
            lambda: *lambda,
            curve: curve.as_ref().map(|curve| CurveJson {
                k: &curve.ks,
                score: values(&curve.scores),
                se: curve.se.as_deref(),
                one_se: curve.one_se,
            }),
        }),
        place: (&analysis.device).into(),
    })
}

fn covariance(fit: &Fit) -> Option<Vec<&[f64]>> {
    fit.covariance.as_ref().ok().map(|matrix| matrix.as_slice().chunks(matrix.nrows()).collect())
}

fn reasons(fit: &Fit) -> BTreeMap<&'static str, String> {
    let mut reasons = BTreeMap::new();
    for (key, why) in absences(fit) {
        reasons.entry(key).and_modify(|text| *text = format!("{text}; {why}")).or_insert(why.to_string());
    }
    reasons
}
