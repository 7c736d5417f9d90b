//! `shrink pcr`.

use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;
use shrink::pcr::{Fit, Fits, Pcr, Validated};
use shrink::prelude::*;
use shrink_io::Dataset;

use crate::output::{self, Place, number, say};
use crate::{arguments, input, ridge};

/// The most counts that a table lists, and the most whose coefficients are shown.
const ROWS: usize = 25;
const COLUMNS: usize = 6;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    data: arguments::Data,
    /// The numbers of components to fit: a,b,... [default: the number that cross-validation chooses]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', help_heading = "Model")]
    components: Vec<usize>,
    /// Choose among the given --components by cross-validation
    #[arg(long, help_heading = "Model")]
    cv: bool,
    #[command(flatten)]
    validation: arguments::Validation,
    #[command(flatten)]
    run: arguments::Run,
}

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    components: Vec<usize>,
    intercept: Vec<f64>,
    coefficients: Vec<Vec<f64>>,
    rss: Vec<Option<f64>>,
    r2: Vec<Option<f64>>,
    variance_share: Vec<f64>,
    unique: Vec<bool>,
    eigenvalues: &'a [f64],
    #[serde(flatten)]
    validated: Option<ValidatedJson<'a>>,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct ValidatedJson<'a> {
    measure: arguments::Measure,
    mean: &'a [f64],
    se: Option<&'a [f64]>,
    best: Chosen,
    one_se: Chosen,
}

#[derive(Serialize)]
struct Chosen {
    components: usize,
    intercept: f64,
    coefficients: Vec<f64>,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let flags = &arguments.validation;
    let validates = arguments.cv || arguments.components.is_empty();
    if !validates && ridge::is_set(flags) {
        bail!("the validation flags have no use with --components alone; add --cv to choose among them");
    }
    let data = input::read(&arguments.data, &arguments.run, flags.label())?;
    let problem = input::problem(&data)?;
    let mut pcr = Pcr::<Backend>::new().backend(input::backend(&arguments.run)?);
    if !arguments.components.is_empty() {
        pcr = pcr.components(arguments.components.iter().copied());
    }
    if let Some(megabytes) = arguments.run.memory_budget {
        pcr = pcr.memory_budget(megabytes.saturating_mul(1_000_000));
    }
    let validation = || Validation::new(flags.folds(&data)).measure(flags.measure());
    let validated = validates.then(|| pcr.cross_validate(&problem, validation())).transpose()?;
    let whole = match &validated {
        Some(validated) => &validated.whole,
        None => &pcr.fit(&problem)?,
    };

    ridge::remark_on(&whole.device);
    if let Some(Fit { components, .. }) = whole.fits.iter().find(|fit| !fit.unique) {
        say("note", format_args!("component {components} ties with the next, so that fit is one of many"));
    }
    if let Some(best) = validated.as_ref().map(|validated| validated.best().components)
        && best < whole.eigenvalues.len()
        && whole.fits.iter().all(|fit| fit.components <= best)
    {
        say("note", "the best number of components is the largest tried; more may predict better");
    }
    match arguments.run.json {
        true => json(&data, whole, validated.as_ref(), flags.measure),
        false => Ok(text(&arguments.data.target, &data, whole, validated.as_ref(), flags.measure())),
    }
}

fn json(
    data: &Dataset,
    whole: &Fits,
    validated: Option<&Validated>,
    measure: arguments::Measure,
) -> Result<String> {
    let fits = || whole.fits.iter();
    let chosen = |Fit { components, model, .. }: &Fit| Chosen {
        components: *components,
        intercept: model.intercept(),
        coefficients: model.coefficients(),
    };
    output::json(&Json {
        features: &data.features,
        components: fits().map(|fit| fit.components).collect(),
        intercept: fits().map(|fit| fit.model.intercept()).collect(),
        coefficients: fits().map(|fit| fit.model.coefficients()).collect(),
        rss: fits().map(|fit| fit.rss).collect(),
        r2: fits().map(|fit| fit.r2).collect(),
        variance_share: fits().map(|fit| fit.variance_share).collect(),
        unique: fits().map(|fit| fit.unique).collect(),
        eigenvalues: &whole.eigenvalues,
        validated: validated.map(|validated| ValidatedJson {
            measure,
            mean: &validated.mean,
            se: validated.se.as_deref(),
            best: chosen(validated.best()),
            one_se: chosen(validated.one_se()),
        }),
        place: (&whole.device).into(),
    })
}

fn text(
    target: &str,
    data: &Dataset,
    whole: &Fits,
    validated: Option<&Validated>,
    measure: Measure,
) -> String {
    let fits = &whole.fits;
    let shown: Vec<(String, &Fit)> = match validated {
        Some(validated) => [("best", validated.best()), ("one_se", validated.one_se())]
            .map(|(name, fit)| (format!("{name}, {}", label(fit)), fit))
            .into(),
        None => output::spread(fits.len(), COLUMNS).map(|at| (label(&fits[at]), &fits[at])).collect(),
    };
    let is_shown = |&at: &usize| shown.iter().any(|(_, fit)| fit.components == fits[at].components);
    let listed: std::collections::BTreeSet<usize> =
        output::spread(fits.len(), ROWS).chain((0..fits.len()).filter(is_shown)).collect();
    let cell = |value: Option<f64>| value.map_or("-".to_owned(), number);
    let row = |&at: &usize| {
        let fit = &fits[at];
        let errors =
            validated.map(|Validated { mean, se, .. }| [Some(mean[at]), se.as_ref().map(|se| se[at])]);
        let figures =
            [Some(fit.variance_share), fit.r2, fit.rss].into_iter().chain(errors.into_iter().flatten());
        [fit.components.to_string()].into_iter().chain(figures.map(cell)).collect()
    };
    let measure = format!("{measure:?}").to_lowercase();
    let header = ["components", "share of X", "R²", "RSS", &measure, "se"];
    let table = output::table(&header[..if validated.is_some() { 6 } else { 4 }], 0, listed.iter().map(row));
    let rest = match listed.len() < fits.len() || (validated.is_none() && shown.len() < fits.len()) {
        true => format!("\nThese are some of the {} fits; --json gives them all.\n", fits.len()),
        false => String::new(),
    };
    let models: Vec<_> = shown.into_iter().map(|(name, fit)| (name, &fit.model)).collect();
    format!(
        "{}\nRegression on the principal components of the standardized predictors\n\n{table}\n{}{rest}",
        output::heading(target, data, &whole.device),
        output::coefficients(&data.features, &models)
    )
}

fn label(fit: &Fit) -> String {
    format!("{} component{}", fit.components, if fit.components == 1 { "" } else { "s" })
}
