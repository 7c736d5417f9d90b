//! The subsets that were found, and the criteria that choose among them.

use serde::{Deserialize, Deserializer, Serialize};
use shrink_core::driver::Training;
use shrink_core::{Device, Error, Linear, Result};

use super::basis::{EXACT, Fit};
use super::columns::Columns;

const TOO_MANY: &str = "Cp needs the fit on all predictors, and there are too many of them";
const NO_FREEDOM: &str = "Cp has no value, since the fit on all predictors leaves no degrees of freedom";
const EXACT_FIT: &str = "Cp has no value, since the fit on all predictors is exact";
const CONSTANT: &str = "the response is constant, so there is nothing to select or explain";
const NO_AIC: &str = "AIC and BIC have no value where the fit is exact";
const NO_ADJUSTED: &str = "adjusted R² has no value where no degrees of freedom are left";

/// A way to choose among the sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Criterion {
    /// The least [`Subset::cp`].
    Cp,
    /// The least [`Subset::aic`].
    Aic,
    /// The least [`Subset::bic`].
    Bic,
    /// The greatest [`Subset::adj_r2`].
    AdjR2,
    /// The least [`Subset::cv`].
    Cv,
    /// The smallest size whose [`Subset::cv`] is within one standard error of the least.
    OneSe,
}

/// Least squares on k predictors and n rows. Weights count as if they averaged 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subset {
    /// The k predictors, ascending.
    pub selected: Vec<usize>,
    /// The fit, in the data's units.
    pub model: Linear,
    /// The residual sum of squares, which is 0 for a fit that is exact but for rounding.
    pub rss: f64,
    /// 1 − rss/tss.
    pub r2: Option<f64>,
    /// 1 − (1 − R²)(n − 1)/(n − 1 − k).
    pub adj_r2: Option<f64>,
    /// Mallows' rss/σ² − n + 2(k + 1), with σ² from the fit on all predictors.
    pub cp: Option<f64>,
    /// n ln(rss/n) + 2k.
    pub aic: Option<f64>,
    /// n ln(rss/n) + k ln n.
    pub bic: Option<f64>,
    /// The held-out error of selecting k predictors, if it was cross-validated.
    pub cv: Option<f64>,
    /// The standard error of `cv`. A single hold-out has none.
    pub cv_se: Option<f64>,
}

/// The result of a selection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subsets {
    /// `sizes[k]` has k predictors, so the first is the intercept alone.
    pub sizes: Vec<Subset>,
    /// Why figures are missing, a sentence for each cause.
    #[serde(deserialize_with = "reasons")]
    pub absent: Vec<&'static str>,
    /// Where the products of the columns were taken.
    pub device: Device,
}

fn reasons<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Vec<&'static str>, D::Error> {
    let given = Vec::<String>::deserialize(deserializer)?;
    let all = [TOO_MANY, NO_FREEDOM, EXACT_FIT, CONSTANT, NO_AIC, NO_ADJUSTED];
    Ok(all.into_iter().filter(|reason| given.iter().any(|given| given == reason)).collect())
}

impl Subsets {
    /// The subset that `criterion` chooses, unless it has no value at any size. Ties go to the smaller.
    ///
    /// AIC and BIC fall without limit as a fit becomes exact, so they choose the smallest exact fit that has
    /// degrees of freedom to spare, if there is one.
    pub fn pick(&self, criterion: Criterion) -> Option<&Subset> {
        let least = |score: fn(&Subset) -> Option<f64>| {
            let scored = self.sizes.iter().filter_map(|subset| Some((score(subset)?, subset)));
            scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, subset)| subset)
        };
        let exact = || self.sizes.iter().find(|subset| subset.adj_r2.is_some() && subset.aic.is_none());
        match criterion {
            Criterion::Cp => least(|subset| subset.cp),
            Criterion::Aic => exact().or_else(|| least(|subset| subset.aic)),
            Criterion::Bic => exact().or_else(|| least(|subset| subset.bic)),
            Criterion::AdjR2 => least(|subset| Some(-subset.adj_r2?)),
            Criterion::Cv => least(|subset| subset.cv),
            Criterion::OneSe => {
                let best = least(|subset| subset.cv)?;
                let limit = best.cv? + best.cv_se?;
                self.sizes.iter().find(|subset| subset.cv.is_some_and(|cv| cv <= limit))
            }
        }
    }
}

/// Each fit with its figures, and the reasons for those that have no value.
pub(super) fn describe(
    training: &Training,
    columns: &Columns,
    fits: &[Fit],
    models: Vec<Linear>,
) -> Result<(Vec<Subset>, Vec<&'static str>)> {
    let (rows, scale, varies) = (training.count(), training.response_scale(), training.response_varies());
    let (n, tss) = (rows as f64, rows as f64 * scale * scale);
    if tss.is_infinite() {
        return Err(Error::Overflow { what: "the sum of squares of the response" });
    }
    let variance = match columns.full_fit()? {
        None => Err(TOO_MANY),
        Some((rank, _)) if rank + 1 >= rows => Err(NO_FREEDOM),
        Some((_, rss)) if !varies || rss <= EXACT => Err(EXACT_FIT),
        Some((rank, rss)) => Ok(rss / (rows - 1 - rank) as f64),
    };
    let subset = |(fit, model): (&Fit, Linear)| {
        let mut selected: Vec<usize> = fit.columns.iter().map(|&j| columns.varying[j]).collect();
        selected.sort_unstable();
        let (k, has_freedom) = (selected.len() as f64, selected.len() + 1 < rows);
        let left = if varies && fit.rss > EXACT && has_freedom { fit.rss / fits[0].rss } else { 0.0 };
        let deviance = (left > 0.0).then(|| n * (left.ln() + 2.0 * scale.ln()));
        Subset {
            selected,
            model,
            rss: left * tss,
            r2: varies.then_some(1.0 - left),
            adj_r2: (varies && has_freedom).then(|| 1.0 - left * (n - 1.0) / (n - 1.0 - k)),
            cp: variance.ok().map(|variance| left / variance - n + 2.0 * (k + 1.0)),
            aic: deviance.map(|deviance| deviance + 2.0 * k),
            bic: deviance.map(|deviance| deviance + k * n.ln()),
            cv: None,
            cv_se: None,
        }
    };
    let sizes: Vec<Subset> = fits.iter().zip(models).map(subset).collect();
    if !varies {
        return Ok((sizes, vec![CONSTANT]));
    }
    let mut absent = Vec::from_iter(variance.err());
    if sizes.iter().any(|subset| subset.aic.is_none()) {
        absent.push(NO_AIC);
    }
    if sizes.iter().any(|subset| subset.adj_r2.is_none()) {
        absent.push(NO_ADJUSTED);
    }
    Ok((sizes, absent))
}
