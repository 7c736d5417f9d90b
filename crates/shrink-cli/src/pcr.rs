//! `shrink pcr`.

use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;
use shrink::pcr::{Fit, Fits, Validated};
use shrink::prelude::*;
use shrink_io::Dataset;

use crate::output::{self, COLUMNS, Place, ROWS, optional, say};
use crate::{arguments, input};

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

pub fn run(arguments: &Arguments) -> Result<()> {
    let flags = &arguments.validation;
    let validates = arguments.cv || arguments.components.is_empty();
    if !validates && flags.is_set() {
        bail!("the validation flags have no use with --components alone; add --cv to choose among them");
    }
    let data = input::read(&arguments.data, &arguments.run, flags.label())?;
    let problem = input::problem(&data)?;
    let mut pcr = Pcr::new().backend(input::backend(&arguments.run)?);
    if !arguments.components.is_empty() {
        pcr = pcr.components(arguments.components.iter().copied());
    }
    if let Some(bytes) = arguments.run.budget() {
        pcr = pcr.memory_budget(bytes);
    }
    let validated = validates.then(|| pcr.cross_validate(&problem, flags.validation(&data))).transpose()?;
    let whole = match &validated {
        Some(validated) => &validated.whole,
        None => &pcr.fit(&problem)?,
    };

    output::remark_on_device(&whole.device);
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
        false => {
            output::print(&text(&arguments.data.target, &data, whole, validated.as_ref(), flags.measure))
        }
    }
}

fn json(
    data: &Dataset,
    whole: &Fits,
    validated: Option<&Validated>,
    measure: arguments::Measure,
) -> Result<()> {
    let fits = || whole.fits.iter();
    let chosen = |Fit { components, model, .. }: &Fit| Chosen {
        components: *components,
        intercept: model.intercept(),
        coefficients: model.coefficients(),
    };
    output::print_json(&Json {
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
    measure: arguments::Measure,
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
    let row = |&at: &usize| {
        let fit = &fits[at];
        let errors =
            validated.map(|Validated { mean, se, .. }| [Some(mean[at]), se.as_ref().map(|se| se[at])]);
        let figures =
            [Some(fit.variance_share), fit.r2, fit.rss].into_iter().chain(errors.into_iter().flatten());
        [fit.components.to_string()].into_iter().chain(figures.map(optional)).collect()
    };
    let measure = output::name(&measure);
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
        output::coefficients(data, &models)
    )
}

fn label(fit: &Fit) -> String {
    output::counted(fit.components, "component")
}
