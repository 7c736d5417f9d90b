//! The rules for choosing k.

use nalgebra::DMatrix;
use shrink_core::driver::Training;
use shrink_core::{Device, Error, Linear, Result, log_spaced};
use shrink_cv::{Edge, Validation};

use super::figures::{Summary, Sums, finite};
use super::press::press;
use super::{Absent, Choice, Convention, Curve, Figure, Options, Suggestions, shrinkage};
use crate::spectrum::{Components, Job, one_se};

/// The length of a grid of k.
const GRID: usize = 100;

/// How k is chosen. In the formulas, σ² is that of least squares, and a = Vᵀb⁰ is least squares along the
/// eigenvectors. The first four rules are searches, over the given values of k or else over all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rule {
    /// The least generalized cross-validation error.
    Gcv,
    /// The least PRESS.
    LeaveOneOut,
    /// The least error on held-out rows. Each fold is standardized by itself, and fitted at the same values of k.
    CrossValidation(Validation),
    /// The least estimated mean squared error of the coefficients.
    LeastMse,
    /// pσ²/‖a‖², of Hoerl, Kennard and Baldwin (1975).
    HoerlKennardBaldwin,
    /// pσ²/Σ e a², of Lawless and Wang (1976).
    LawlessWang,
    /// The mean of σ²/a², of Kibria (2003).
    KibriaMean,
    /// The geometric mean of σ²/a², likewise.
    KibriaGeometricMean,
    /// The median of σ²/a², likewise.
    KibriaMedian,
    /// The k with these effective degrees of freedom, the intercept not counted.
    DegreesOfFreedom(f64),
}

/// A [`Choice`] that does not yet know its device.
pub(super) struct Chosen {
    pub k: f64,
    lambda: f64,
    df: f64,
    model: Linear,
    curve: Option<Curve>,
}

impl Chosen {
    /// One for each k.
    fn each(summary: &Summary, ks: &[f64]) -> Result<Vec<Self>> {
        let Summary { whole, components, .. } = *summary;
        let models = components.models(whole, &coefficients(whole, components, ks)?)?;
        let chosen = |(&k, model)| {
            Ok(Self { k, lambda: lambda_of(whole, k)?, df: summary.at(k).df, model, curve: None })
        };
        ks.iter().zip(models).map(chosen).collect()
    }

    pub fn on(self, device: Device) -> Choice {
        let Self { k, lambda, df, model, curve } = self;
        Choice { k, lambda, df, model, curve, device }
    }
}

/// Ridge keeps the share e/(e + k) of least squares along each component.
pub(super) fn coefficients(training: &Training, components: &Components, ks: &[f64]) -> Result<DMatrix<f64>> {
    components.coefficients(training, ks.len(), |i, j| components.values[j] / (components.values[j] + ks[i]))
}

pub(super) fn lambda_of(whole: &Training, k: f64) -> Result<f64> {
    finite(k * whole.response_scale()).map_err(|_| Error::Overflow { what: "the lambda of that k" })
}

/// Applies any rule but cross-validation.
pub(super) fn by_rule(summary: &Summary, rule: &Rule, given: Option<Vec<f64>>) -> Result<Chosen> {
    let (k, curve) = match (rule, given) {
        (Rule::Gcv | Rule::LeastMse, given) => search(summary, given, |ks| Ok(scores(summary, rule, ks)))?,
        (Rule::LeaveOneOut, given) => search(summary, given, |ks| press(summary, ks))?,
        (_, Some(_)) => {
            let message = "this rule computes k, and cannot choose among given penalties; leave them out";
            return Err(Error::Unsupported(message.to_owned()));
        }
        (&Rule::DegreesOfFreedom(df), None) => (Ok(k_with_df(&summary.components.values, df)?), None),
        (_, None) => (formula(summary, rule), None),
    };
    let k = k.map_err(|why| {
        Error::Unsupported(format!("this rule gives no k: {why}; use another rule, or give k"))
    })?;
    Ok(Chosen { curve, ..Chosen::each(summary, &[k])?.remove(0) })
}

/// Chooses by the error on held-out rows.
pub(super) fn validate(job: Job, validation: &Validation, options: &Options) -> Result<(Chosen, Device)> {
    let count = options.penalties.as_ref().map_or(GRID, Vec::len) as u64;
    let plan = |whole: &Training, components: &Components| {
        let ks = options.ks(whole)?.unwrap_or_else(|| grid(components));
        Ok((Chosen::each(&Summary::new(whole, components), &ks)?, ks))
    };
    let bytes = (48 * count).saturating_mul(job.data.predictors() as u64);
    let (((mut candidates, ks), errors), device) =
        job.validate(validation, bytes, plan, |(_, ks), training, components| {
            coefficients(training, components, ks)
        })?;
    let scores: Vec<Figure> = errors.mean.iter().copied().map(Ok).collect();
    let best = least(&ks, &scores).unwrap_or(0);
    let one_se = errors.se.as_ref().and_then(|_| one_se(&errors, best).map(|at| ks[at]).reduce(f64::max));
    let curve = Curve { edge: edge(&ks, ks[best]), ks, scores, se: errors.se, one_se };
    Ok((Chosen { curve: Some(curve), ..candidates.swap_remove(best) }, device))
}

pub(super) fn suggest(summary: &Summary) -> Suggestions {
    let searched = |rule| search(summary, None, |ks| Ok(scores(summary, rule, ks)));
    let searched = |rule| searched(rule).map_or(Err(Absent::OutOfRange), |(k, _)| k);
    Suggestions {
        gcv: searched(&Rule::Gcv),
        least_mse: searched(&Rule::LeastMse),
        hoerl_kennard_baldwin: formula(summary, &Rule::HoerlKennardBaldwin),
        lawless_wang: formula(summary, &Rule::LawlessWang),
        kibria_mean: formula(summary, &Rule::KibriaMean),
        kibria_geometric_mean: formula(summary, &Rule::KibriaGeometricMean),
        kibria_median: formula(summary, &Rule::KibriaMedian),
        lambda_per_k: summary.whole.response_scale(),
    }
}

/// The estimated MSE if the rule asks for that, and otherwise GCV.
fn scores(summary: &Summary, rule: &Rule, ks: &[f64]) -> Vec<Figure> {
    let score = if matches!(rule, Rule::LeastMse) { Sums::mse } else { Sums::gcv };
    ks.iter().map(|&k| score(&summary.at(k), Convention::Standard)).collect()
}

/// 0, and then from a k that changes no component by more than a millionth to one that leaves next to nothing.
fn grid(components: &Components) -> Vec<f64> {
    let ends = components.values.last().zip(components.values.first());
    let positive = ends.map(|(least, most)| log_spaced(1e-6 * least, 1e4 * most, GRID - 1));
    [0.0].into_iter().chain(positive.into_iter().flatten()).collect()
}

/// The place of the least score, with ties going to the larger k, or why the last has no score if none does.
fn least(ks: &[f64], scores: &[Figure]) -> std::result::Result<usize, Absent> {
    let scored = scores.iter().enumerate().filter_map(|(at, score)| Some((at, score.ok()?)));
    let best = scored.min_by(|a, b| a.1.total_cmp(&b.1).then(ks[b.0].total_cmp(&ks[a.0])));
    best.map(|(at, _)| at).ok_or_else(|| scores[scores.len() - 1].err().unwrap_or(Absent::OutOfRange))
}

fn edge(ks: &[f64], best: f64) -> Option<Edge> {
    match (ks.iter().any(|&k| k < best), ks.iter().any(|&k| k > best)) {
        (true, false) => Some(Edge::Largest),
        (false, true) if best > 0.0 => Some(Edge::Smallest),
        _ => None,
    }
}

/// Minimises `score` over the given k, or else over the grid and then between the neighbours of its best point.
fn search(
    summary: &Summary,
    given: Option<Vec<f64>>,
    score: impl Fn(&[f64]) -> Result<Vec<Figure>>,
) -> Result<(Figure, Option<Curve>)> {
    let (open, ks) = (given.is_none(), given.unwrap_or_else(|| grid(summary.components)));
    let scores = score(&ks)?;
    let best = match least(&ks, &scores) {
        Ok(best) => best,
        Err(why) => return Ok((Err(why), None)),
    };
    let mut k = ks[best];
    if open && (2..ks.len() - 1).contains(&best) {
        let fine = log_spaced(ks[best - 1], ks[best + 1], GRID + 1);
        k = vertex(&fine, &score(&fine)?).unwrap_or(k);
    }
    let edge = edge(&ks, k).filter(|_| summary.varies().is_ok());
    let scores = scores.into_iter().map(|score| summary.squared(score)).collect();
    Ok((Ok(k), Some(Curve { ks, scores, se: None, one_se: None, edge })))
}

/// The lowest point of the parabola in ln k through the least score and its neighbours, on a log-spaced grid.
fn vertex(ks: &[f64], scores: &[Figure]) -> Option<f64> {
    let at = least(ks, scores).ok()?;
    Some(match scores.get(at.wrapping_sub(1)..at + 2) {
        Some(&[Ok(before), Ok(here), Ok(after)]) if before + after > 2.0 * here => {
            let steps = (before - after) / (2.0 * (before + after - 2.0 * here));
            ks[at] * (ks[at + 1] / ks[at]).powf(steps.clamp(-0.5, 0.5))
        }
        _ => ks[at],
    })
}

/// The rules that rest on least squares.
fn formula(summary: &Summary, rule: &Rule) -> Figure {
    summary.unique().and(summary.varies())?;
    let (components, least_squares) = (summary.components, summary.at(0.0));
    let (p, sigma2) = (components.rank(), least_squares.sigma2(Convention::Standard)?);
    if sigma2 == 0.0 {
        return Ok(0.0);
    }
    let mut ratios: Vec<f64> = components.least_squares().map(|a| sigma2 / (a * a)).collect();
    ratios.sort_by(f64::total_cmp);
    finite(match rule {
        Rule::HoerlKennardBaldwin => p as f64 * sigma2 / components.least_squares_length2(),
        Rule::LawlessWang => p as f64 * sigma2 / least_squares.fitted,
        Rule::KibriaMean => ratios.iter().sum::<f64>() / p as f64,
        Rule::KibriaGeometricMean => (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / p as f64).exp(),
        _ => ratios[(p - 1) / 2].midpoint(ratios[p / 2]),
    })
}

/// The k at which ridge has `df` effective degrees of freedom, given the eigenvalues that are not zero, descending.
///
/// It solves Σ e/(e + k) = df by bisection in ln k.
pub fn k_with_df(values: &[f64], df: f64) -> Result<f64> {
    let rank = values.len() as f64;
    if !(df > 0.0 && df <= rank) {
        return Err(Error::Unsupported(format!(
            "the degrees of freedom are {df}, but must be above 0 and at most {rank}, the rank of the predictors"
        )));
    }
    // If all eigenvalues were e, k would be e · ratio. So the least and the largest bracket it.
    let ratio = (rank - df) / df;
    let (mut low, mut high) = (values[values.len() - 1] * ratio, values[0] * ratio);
    for _ in 0..64 {
        let middle = low.sqrt() * high.sqrt();
        *(if shrinkage(values, middle).iter().sum::<f64>() > df { &mut low } else { &mut high }) = middle;
    }
    Ok(high)
}
