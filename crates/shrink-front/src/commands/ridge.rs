//! The ridge analysis.

mod fields;
mod page;
mod tables;

use shrink::ridge::{self, Absent, Analysis, Figure, Fit};
use shrink::{Backend, Device, Ridge};

use super::{Candidate, Described, Kept};
use crate::coefficients::Headed;
use crate::estimator::with;
use crate::outcome::About;
use crate::page::{COLUMNS, Page, spread};
use crate::remarks::Remarks;
use crate::value::Fields;
use crate::{Convention, Data, Job, Options, Result, Rule, Table};

/// The analysis, still without its penalties.
pub(crate) fn estimator(options: &Options, backend: Backend) -> Ridge {
    let convention = match options.convention {
        Convention::Standard => ridge::Convention::Standard,
        Convention::Lmridge => ridge::Convention::Lmridge,
    };
    with(Ridge::new().backend(backend).convention(convention), options.budget(), Ridge::memory_budget)
}

pub(super) fn run(job: &Job, data: &Data, remarks: &mut Remarks) -> Result<Analysis> {
    let options = &job.options;
    let rule = options.rule.map(|rule| match rule {
        Rule::Gcv => ridge::Rule::Gcv,
        Rule::Loo => ridge::Rule::LeaveOneOut,
        Rule::Cv => ridge::Rule::CrossValidation(options.validation(options.outer_folds(data.labels))),
        Rule::Mse => ridge::Rule::LeastMse,
        Rule::Hkb => ridge::Rule::HoerlKennardBaldwin,
        Rule::Lw => ridge::Rule::LawlessWang,
        Rule::KibriaMean => ridge::Rule::KibriaMean,
        Rule::KibriaGeometric => ridge::Rule::KibriaGeometricMean,
        Rule::KibriaMedian => ridge::Rule::KibriaMedian,
    });
    let mut ridge = estimator(options, job.opened()?).press(options.press).covariance(options.covariance);
    ridge = with(ridge, options.k.clone(), Ridge::ks);
    ridge = with(ridge, options.lambdas.clone(), Ridge::lambdas).lambda_scale(options.lambda_scale.into());
    ridge = with(ridge, rule.or(options.df.map(ridge::Rule::DegreesOfFreedom)), Ridge::rule);
    let analysis = with(ridge, job.watcher(), Ridge::monitor).analyse(&data.rows.source())?;

    remarks.on_device(&analysis.device);
    if analysis.fits.iter().any(|fit| !fit.unique) {
        remarks.note(
            "the predictors depend on each other, so k = 0 has many solutions; this is the one of least norm",
        );
    }
    remarks.on_edge(analysis.choice.as_ref().and_then(|choice| choice.curve.as_ref()?.edge), "k");
    Ok(analysis)
}

impl Described for Analysis {
    fn device(&self) -> Option<&Device> {
        Some(&self.device)
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        fields::all(self, &about.options)
    }

    fn shown(&self) -> Headed<'_> {
        let many = spread(self.fits.len(), COLUMNS).filter(|_| self.fits.len() > COLUMNS);
        many.map(|at| (tables::name(&self.fits[at]), &self.fits[at].model)).collect()
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        page::write(self, about, page);
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        tables::whole(self, about, name)
    }

    fn kept(&self) -> Kept<'_> {
        let models = self.fits.iter().map(|fit| Candidate::At(fit.k, &fit.model)).collect();
        Kept { parameter: "k", models, best: self.choice.as_ref().map(|_| 0), one_se: None }
    }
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
