//! Regression on principal components.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shrink::pcr::{Fit, Fits, Validated};
use shrink::{Device, Linear, Pcr, Problem};

use super::{Candidate, Described, Kept};
use crate::coefficients::{self, Headed};
use crate::estimator::with;
use crate::outcome::About;
use crate::page::{COLUMNS, Page, ROWS, counted, spread};
use crate::remarks::Remarks;
use crate::table::number;
use crate::value::{Fields, fields};
use crate::{Cell, Job, Labels, Options, Result, Table, Value};

/// What `pcr` finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Found {
    /// The fits with the given numbers of components.
    Given(Fits),
    /// The fits, with their held-out errors.
    Validated(Validated),
}

pub(crate) fn validates(options: &Options) -> bool {
    options.cv || options.components.is_none()
}

pub(super) fn run(job: &Job, problem: &Problem, labels: Labels, remarks: &mut Remarks) -> Result<Found> {
    let options = &job.options;
    let pcr = with(Pcr::new().backend(job.opened()?), options.components.clone(), Pcr::components);
    let pcr = with(pcr, options.budget(), Pcr::memory_budget);
    let pcr = with(pcr, job.watcher(), Pcr::monitor);
    let found = match validates(options) {
        true => {
            Found::Validated(pcr.cross_validate(problem, options.validation(options.outer_folds(labels)))?)
        }
        false => Found::Given(pcr.fit(problem)?),
    };

    let whole = found.whole();
    remarks.on_device(&whole.device);
    if let Some(Fit { components, .. }) = whole.fits.iter().find(|fit| !fit.unique) {
        remarks.note(format_args!("component {components} ties with the next, so that fit is one of many"));
    }
    if let Some(best) = found.validated().map(|validated| validated.best().components)
        && best < whole.eigenvalues.len()
        && whole.fits.iter().all(|fit| fit.components <= best)
    {
        remarks.note("the best number of components is the largest tried; more may predict better");
    }
    Ok(found)
}

fn label(fit: &Fit) -> String {
    counted(fit.components, "component")
}

impl Found {
    /// The fits to all rows.
    pub fn whole(&self) -> &Fits {
        match self {
            Self::Given(fits) => fits,
            Self::Validated(validated) => &validated.whole,
        }
    }

    fn validated(&self) -> Option<&Validated> {
        match self {
            Self::Given(_) => None,
            Self::Validated(validated) => Some(validated),
        }
    }

    /// The best fit, or else the first.
    pub(crate) fn foremost(&self) -> &Fit {
        self.validated().map_or(&self.whole().fits[0], Validated::best)
    }

    fn place(&self, fit: &Fit) -> Option<usize> {
        self.whole().fits.iter().position(|each| each.components == fit.components)
    }

    /// The fits whose coefficients a page shows, each with the start of its heading.
    fn chosen(&self) -> Vec<(&'static str, &Fit)> {
        let fits = &self.whole().fits;
        match self.validated() {
            Some(validated) => vec![("best, ", validated.best()), ("one_se, ", validated.one_se())],
            None => spread(fits.len(), COLUMNS).map(|at| ("", &fits[at])).collect(),
        }
    }

    fn models<'a>(&'a self, about: &About, listed: impl Iterator<Item = usize> + 'a) -> Table<'a> {
        let validated = self.validated();
        let row = move |at: usize| {
            let fit = &self.whole().fits[at];
            let errors =
                validated.map(|Validated { mean, se, .. }| [Some(mean[at]), se.as_ref().map(|se| se[at])]);
            let figures =
                [Some(fit.variance_share), fit.r2, fit.rss].into_iter().chain(errors.into_iter().flatten());
            [Cell::Count(fit.components)].into_iter().chain(figures.map(number)).collect()
        };
        let header = ["components", "share of X", "R²", "RSS", about.options.measured().word(), "se"];
        Table::new(&header[..if validated.is_some() { 6 } else { 4 }], 0, listed.map(row))
    }
}

impl Described for Found {
    fn device(&self) -> Option<&Device> {
        Some(&self.whole().device)
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        let fits = || self.whole().fits.iter();
        let linear: Vec<&Linear> = fits().map(|fit| &fit.model).collect();
        let mut all = fields! {
            components: Value::Counts(fits().map(|fit| fit.components).collect()),
            intercept: Value::intercepts(&linear),
            coefficients: Value::Models(linear),
            rss: Value::numbers(fits().map(|fit| fit.rss)),
            r2: Value::numbers(fits().map(|fit| fit.r2)),
            variance_share: Value::numbers(fits().map(|fit| fit.variance_share)),
            unique: Value::Bools(fits().map(|fit| fit.unique).collect()),
            eigenvalues: &self.whole().eigenvalues,
        };
        let chosen = |Fit { components, model, .. }: &'a Fit| {
            fields! { components: *components, intercept: model.intercept(), coefficients: Value::Model(model) }
        };
        if let Some(validated) = self.validated() {
            all.extend(fields! {
                measure: about.options.measured().word(),
                mean: &validated.mean,
                se: validated.se.as_ref(),
                best: chosen(validated.best()),
                one_se: chosen(validated.one_se()),
            });
        }
        all
    }

    fn shown(&self) -> Headed<'_> {
        self.chosen().into_iter().map(|(name, fit)| (format!("{name}{}", label(fit)), &fit.model)).collect()
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        let (count, chosen) = (self.whole().fits.len(), self.chosen());
        let listed: BTreeSet<usize> =
            spread(count, ROWS).chain(chosen.iter().filter_map(|(_, fit)| self.place(fit))).collect();
        let is_part = listed.len() < count || (self.validated().is_none() && chosen.len() < count);
        page.line("Regression on the principal components of the standardized predictors").gap();
        page.table(self.models(about, listed.into_iter())).gap();
        coefficients::show(about, self.shown(), page);
        if is_part {
            page.gap().line(about.part(format_args!("some of the {count} fits")));
        }
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        let fits = &self.whole().fits;
        let headed = fits.iter().map(|fit| (format!("components={}", fit.components), &fit.model));
        match name {
            "models" => self.models(about, 0..fits.len()),
            _ => coefficients::whole(about, headed.collect()),
        }
    }

    fn kept(&self) -> Kept<'_> {
        Kept {
            parameter: "components",
            models: self
                .whole()
                .fits
                .iter()
                .map(|fit| Candidate::At(fit.components as f64, &fit.model))
                .collect(),
            best: self.validated().and_then(|validated| self.place(validated.best())),
            one_se: self.validated().and_then(|validated| self.place(validated.one_se())),
        }
    }
}
