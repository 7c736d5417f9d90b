//! `shrink bootstrap`.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use serde::Serialize;
use shrink::prelude::*;
use shrink::{Bootstrap, PredictionError};
use shrink_io::{Dataset, printable};

use crate::output::{self, MOST_ROWS, Place, number, say};
use crate::{arguments, errors, input};

#[derive(Args)]
#[command(mut_arg("lambda", |lambda| {
    lambda.help("The strength of the penalty; 0 is least squares [default: the best by cross-validation]")
}))]
pub struct Arguments {
    #[command(flatten)]
    data: arguments::Data,
    #[command(flatten)]
    mix: arguments::Mix,
    #[command(flatten)]
    model: arguments::Model,
    /// What each replicate draws with replacement
    #[arg(long, value_enum, default_value_t = Resample::Rows, help_heading = "Bootstrap")]
    resample: Resample,
    /// The number of replicates
    #[arg(long, value_name = "B", default_value_t = 1000, help_heading = "Bootstrap")]
    replicates: usize,
    /// The share of the replicates that each interval holds
    #[arg(long, default_value_t = 0.95, help_heading = "Bootstrap")]
    level: f64,
    #[command(flatten)]
    validation: arguments::Validation,
    #[command(flatten)]
    run: arguments::Run,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Resample {
    /// Whole rows: the unconditional bootstrap
    Rows,
    /// Residuals, with the predictors held fixed: the conditional bootstrap
    Residuals,
}

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    alpha: f64,
    gamma: f64,
    lambda: f64,
    cross_validated: bool,
    resample: Resample,
    replicates: usize,
    level: f64,
    intercept: f64,
    coefficients: Vec<f64>,
    bias: &'a [f64],
    se: &'a [f64],
    lower: &'a [f64],
    upper: &'a [f64],
    selected_share: &'a [f64],
    error: ErrorJson,
    kkt: f64,
    converged: bool,
    unique: bool,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct ErrorJson {
    apparent: f64,
    corrected: f64,
    out_of_bag: Option<f64>,
    point_632: Option<f64>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { mix, model, validation: flags, run, .. } = arguments;
    let given = match model.lambda.as_ref().map(|grid| &grid.0[..]) {
        None => None,
        Some(_) if flags.is_set() => {
            bail!("the validation flags choose lambda, so they have no use with --lambda")
        }
        Some(&[lambda]) => Some(lambda),
        Some(lambdas) => bail!(
            "--lambda has {} values, but the bootstrap studies one model; give one, or none to cross-validate",
            lambdas.len()
        ),
    };
    let data = input::read(&arguments.data, run, flags.label())?;
    let problem = input::problem(&data)?;
    let net = input::estimator(&[mix.alpha], model, run, &data)?.relaxed([mix.gamma]);
    let named = |error| errors::named(error, &data);
    let lambda = match given {
        Some(lambda) => lambda,
        None => {
            let cv = net.cross_validate(&problem, flags.validation(&data)).map_err(named)?;
            let lambda = cv.best().lambda();
            say(
                "note",
                format_args!("cross-validation chose lambda {}, for every replicate", number(lambda)),
            );
            output::remark_on_tolerance(cv.converged(), cv.kkt());
            output::remark_on_edge(cv.edge(), "lambda");
            lambda
        }
    };
    let resampling = match arguments.resample {
        Resample::Rows => Resampling::rows(arguments.replicates),
        Resample::Residuals => Resampling::residuals(arguments.replicates),
    };
    let result =
        net.bootstrap(&problem, lambda, resampling.level(arguments.level).seed(flags.seed)).map_err(named)?;
    output::remark([&result.model], (result.converged, result.kkt), &result.device);
    match run.json {
        true => json(arguments, &data, &result),
        false => output::print(&text(arguments, &data, &result)),
    }
}

fn json(arguments: &Arguments, data: &Dataset, result: &Bootstrap) -> Result<()> {
    let Bootstrap { model, bias, se, lower, upper, selected_share, .. } = result;
    let PredictionError { apparent, corrected, out_of_bag, point_632, .. } = result.error;
    output::print_json(&Json {
        features: &data.features,
        alpha: model.alpha(),
        gamma: model.gamma(),
        lambda: model.lambda(),
        cross_validated: arguments.model.lambda.is_none(),
        resample: arguments.resample,
        replicates: arguments.replicates,
        level: arguments.level,
        intercept: model.intercept(),
        coefficients: model.coefficients(),
        bias,
        se,
        lower,
        upper,
        selected_share,
        error: ErrorJson { apparent, corrected, out_of_bag, point_632 },
        kkt: result.kkt,
        converged: result.converged,
        unique: model.is_unique(),
        place: (&result.device).into(),
    })
}

fn text(arguments: &Arguments, data: &Dataset, result: &Bootstrap) -> String {
    let Bootstrap { model, bias, se, lower, upper, selected_share, error, .. } = result;
    let (coefficients, count) = (model.coefficients(), data.features.len());
    let listed = (0..count).filter(|&j| count <= MOST_ROWS || selected_share[j] > 0.0);
    let shown = output::foremost(listed, |j| {
        [selected_share[j], coefficients[j].abs() / se[j].max(f64::MIN_POSITIVE)]
    });
    let rest = match shown.len() < count {
        true => format!("These are the most often selected of {count} predictors; --json gives them all.\n"),
        false => String::new(),
    };
    let row = |&j: &usize| {
        let figures = [coefficients[j], bias[j], se[j], lower[j], upper[j]].map(number);
        let share = format!("{:.1}%", 100.0 * selected_share[j]);
        [printable(&data.features[j])].into_iter().chain(figures).chain([share]).collect()
    };
    let [from, to] = [-50.0, 50.0].map(|half| output::short(50.0 + half * arguments.level) + "%");
    let intercept = vec!["(intercept)".to_owned(), number(model.intercept())];
    let table = output::table(
        &["coefficient", "estimate", "bias", "se", &from, &to, "selected"],
        1,
        [intercept].into_iter().chain(shown.iter().map(row)),
    );
    let errors = [
        ("on the fitted rows (too low)", Some(error.apparent)),
        ("corrected for optimism", Some(error.corrected)),
        ("on rows left out", error.out_of_bag),
        (".632 estimate", error.point_632),
    ];
    let errors = errors.into_iter().filter_map(|(name, error)| Some(vec![name.to_owned(), number(error?)]));
    let errors = output::table(&["prediction error", "mse"], 1, errors);
    let (title, meaning) = match model.lambda() {
        0.0 => ("Least squares".to_owned(), ""),
        lambda => (
            format!("{} at lambda {}", output::title(model, &arguments.model), number(lambda)),
            "The intervals show how the shrunken estimates vary; they are not confidence intervals for the true \
             coefficients.\n",
        ),
    };
    let chosen = if arguments.model.lambda.is_none() { ", chosen by cross-validation" } else { "" };
    format!(
        "{}\n{title}{chosen}; {} replicates of resampled {}\n\n{table}{rest}{meaning}\n{errors}",
        output::heading(&arguments.data.target, data, &result.device),
        arguments.replicates,
        output::name(&arguments.resample),
    )
}
