//! `shrink compare`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use shrink::Comparison;
use shrink::compare::{Compared, Difference, Method, Performance};
use shrink_io::Dataset;

use crate::output::{self, Place, number, optional, say};
use crate::values::{Grid, steps};
use crate::{arguments, errors, input};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    data: arguments::Data,
    /// The mixes that the elastic net chooses among: a,b,... or FROM:TO:COUNT [default: 0.1:0.9:5]
    #[arg(long, value_parser = steps, allow_hyphen_values = true, help_heading = "Model")]
    alpha: Option<Grid>,
    #[command(flatten)]
    validation: arguments::Validation,
    /// Tune by this many folds inside each fold [default: the outer scheme, or 10 with --leave-one-out]
    #[arg(long, value_name = "K", help_heading = "Validation")]
    inner_folds: Option<usize>,
    #[command(flatten)]
    run: arguments::Run,
}

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    measure: arguments::Measure,
    method: Vec<String>,
    mean: Vec<Option<f64>>,
    se: Vec<Option<f64>>,
    size: Vec<Option<f64>>,
    scores: Vec<Option<&'a [f64]>>,
    above_best: Vec<Option<DifferenceJson>>,
    absent: Vec<Option<String>>,
    best: String,
    ridge_minus_lasso: Option<DifferenceJson>,
    converged: bool,
    #[serde(flatten)]
    place: Option<Place<'a>>,
}

#[derive(Serialize)]
struct DifferenceJson {
    mean: f64,
    se: Option<f64>,
    margin: Option<f64>,
    clear: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { validation: flags, run, .. } = arguments;
    let data = input::read(&arguments.data, run, flags.label())?;
    let problem = input::problem(&data)?;
    let outer = flags.folds(&data);
    // Once the outer folds are known to be sound, any trouble with folds is that of the inner ones.
    outer.clone().repeats(1).assign(&problem)?;
    let inner = flags.inner(arguments.inner_folds.or(flags.leave_one_out.then_some(10)), &data).repeats(1);
    let mut comparison =
        Comparison::new().backend(input::backend(run)?).inner(inner).measure(flags.measure());
    if let Some(alphas) = &arguments.alpha {
        comparison = comparison.alphas(alphas.0.iter().copied());
    }
    if let Some(bytes) = run.budget() {
        comparison = comparison.memory_budget(bytes);
    }
    let compared = comparison.run(&problem, outer).map_err(errors::inside)?;

    let moved = ran(&compared).map(|each| &each.device).find(|device| device.after.is_some());
    moved.into_iter().for_each(output::remark_on_device);
    if !ran(&compared).all(|each| each.converged) {
        say("warning", "not every penalised model reached the tolerance");
    }
    match run.json {
        true => json(&data, flags.measure, &compared),
        false => output::print(&text(arguments, &data, &compared)),
    }
}

fn ran(compared: &Compared) -> impl Iterator<Item = &Performance> {
    compared.methods().iter().filter_map(|(_, outcome)| outcome.as_ref().ok())
}

fn json(data: &Dataset, measure: arguments::Measure, compared: &Compared) -> Result<()> {
    let methods = || compared.methods().iter();
    let each = || methods().map(|(_, outcome)| outcome.as_ref().ok());
    let difference = |first, second| {
        let difference = compared.difference(first, second)?;
        let Difference { mean, se, margin, .. } = difference;
        Some(DifferenceJson { mean, se, margin, clear: difference.is_clear() })
    };
    output::print_json(&Json {
        features: &data.features,
        measure,
        method: methods().map(|(method, _)| method.to_string()).collect(),
        mean: each().map(|each| Some(each?.mean)).collect(),
        se: each().map(|each| each?.se).collect(),
        size: each().map(|each| Some(each?.size)).collect(),
        scores: each().map(|each| Some(&each?.scores[..])).collect(),
        above_best: methods().map(|&(method, _)| difference(method, compared.best())).collect(),
        absent: methods().map(|(_, outcome)| outcome.as_ref().err().map(ToString::to_string)).collect(),
        best: compared.best().to_string(),
        ridge_minus_lasso: difference(Method::Ridge, Method::Lasso),
        converged: ran(compared).all(|each| each.converged),
        place: ran(compared).next().map(|each| (&each.device).into()),
    })
}

fn text(arguments: &Arguments, data: &Dataset, compared: &Compared) -> String {
    let (measure, best) = (output::name(&arguments.validation.measure), compared.best());
    let row = |&(method, _): &(Method, _)| {
        let own = compared.get(method);
        let above = compared.difference(method, best).filter(|_| method != best);
        vec![
            method.to_string(),
            optional(own.map(|own| own.mean)),
            optional(own.and_then(|own| own.se)),
            own.map_or("-".to_owned(), |own| format!("{:.1}", own.size)),
            if method == best { "best".to_owned() } else { optional(above.map(|above| above.mean)) },
            if method == best { String::new() } else { optional(above.and_then(|above| above.se)) },
        ]
    };
    let header = ["method", &measure, "se", "size", "above best", "paired se"];
    let table = output::table(&header, 1, compared.methods().iter().map(row));
    let absent = |(method, outcome): &(Method, shrink::Result<_>)| {
        outcome.as_ref().err().map(|why| format!("A dash for {method}: {why}.\n"))
    };
    let absent: String = compared.methods().iter().filter_map(absent).collect();
    let heading =
        ran(compared).next().map(|each| output::heading(&arguments.data.target, data, &each.device));
    format!(
        "{}\nEach method is scored on the same folds, and tuned inside them\n\n{table}\
         The size is the mean number of predictors, or of components.\n{absent}\nRidge or lasso? {}\n",
        heading.unwrap_or_default(),
        verdict(compared.difference(Method::Ridge, Method::Lasso), &measure)
    )
}

/// Names a winner only if the paired folds bear it out.
fn verdict(ridge_minus_lasso: Option<Difference>, measure: &str) -> String {
    let Some(difference) = ridge_minus_lasso else {
        return "They did not both run.".to_owned();
    };
    let (leader, winner) =
        if difference.mean > 0.0 { ("the lasso", "The lasso") } else { ("ridge", "Ridge") };
    let gap = number(difference.mean.abs());
    let lead = format!("the {measure} of {leader} is lower by {gap}");
    match difference.margin.map(number) {
        _ if difference.mean == 0.0 => "Either: their errors are equal.".to_owned(),
        None => {
            format!("Here {lead}, but one hold-out cannot tell that from chance; use folds or --repeats.")
        }
        Some(margin) if difference.is_clear() => {
            format!("{winner}: its {measure} is lower by {gap}, beyond the 95% margin of {margin}.")
        }
        Some(margin) => format!("These folds cannot tell: {lead}, within the 95% margin of {margin}."),
    }
}
