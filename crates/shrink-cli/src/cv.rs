//! `shrink cv`.

use anyhow::Result;
use serde::Serialize;
use shrink::prelude::*;
use shrink::{CrossValidation, Curve, Edge, Model, Nested};
use shrink_io::Dataset;

use crate::arguments::{self, Cv};
use crate::input;
use crate::output::{self, Place, number, say};

const GAMMAS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// The most curves that a table lists.
const ROWS: usize = 25;

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    measure: arguments::Measure,
    alpha: Vec<f64>,
    gamma: Vec<f64>,
    lambda: Vec<&'a [f64]>,
    mean: Vec<&'a [f64]>,
    se: Vec<Option<&'a [f64]>>,
    best: Chosen<'a>,
    one_se: Chosen<'a>,
    kkt: f64,
    converged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    nested: Option<NestedJson<'a>>,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Chosen<'a> {
    alpha: f64,
    gamma: f64,
    lambda: f64,
    intercept: f64,
    coefficients: Vec<f64>,
    nonzero: usize,
    deviance_ratio: f64,
    kkt: f64,
    unique: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    out_of_fold: Option<&'a [Option<f64>]>,
}

#[derive(Serialize)]
struct NestedJson<'a> {
    mean: f64,
    se: Option<f64>,
    scores: &'a [f64],
}

pub fn run(arguments: &Cv) -> Result<String> {
    let flags = &arguments.validation;
    let data = input::read(&arguments.data, &arguments.run, flags.label())?;
    let problem = input::problem(&data)?;
    let gammas =
        arguments.gamma.as_ref().map_or(if arguments.relax { &GAMMAS[..] } else { &[1.0] }, |grid| &grid.0);
    let net = input::estimator(&arguments.alpha.0, &arguments.model, &arguments.run, &data)?
        .relaxed(gammas.iter().copied());
    let folds = flags.folds(&data);
    let validation =
        Validation::new(folds.clone()).measure(flags.measure()).out_of_fold(arguments.out_of_fold);
    let cv = net.cross_validate(&problem, validation.clone()).map_err(|error| input::named(error, &data))?;
    let nested = arguments.nested.then(|| net.nested(&problem, folds, validation)).transpose()?;

    output::remark([cv.best(), cv.one_se()], (cv.converged(), cv.kkt()), cv.device());
    if nested.as_ref().is_some_and(|nested| !nested.converged) {
        say("warning", "not every model of the nested searches reached the tolerance");
    }
    match cv.edge() {
        Some(Edge::Smallest) => {
            say("note", "the best lambda is the smallest on the grid; less shrinkage may predict better")
        }
        Some(Edge::Largest) => {
            say("note", "the best lambda is the largest on the grid; more shrinkage may predict better")
        }
        None => {}
    }
    match arguments.run.json {
        true => json(&data, flags.measure, &cv, nested.as_ref()),
        false => Ok(text(&arguments.data.target, &data, &cv, nested.as_ref())),
    }
}

fn json(
    data: &Dataset,
    measure: arguments::Measure,
    cv: &CrossValidation,
    nested: Option<&Nested>,
) -> Result<String> {
    let chosen = |model: &Model, out_of_fold| Chosen {
        alpha: model.alpha(),
        gamma: model.gamma(),
        lambda: model.lambda(),
        intercept: model.intercept(),
        coefficients: model.coefficients(),
        nonzero: model.nonzero(),
        deviance_ratio: model.deviance_ratio(),
        kkt: model.kkt(),
        unique: model.is_unique(),
        out_of_fold,
    };
    let curves = || cv.curves().iter();
    output::json(&Json {
        features: &data.features,
        measure,
        alpha: curves().map(|curve| curve.alpha).collect(),
        gamma: curves().map(|curve| curve.gamma).collect(),
        lambda: curves().map(|curve| &curve.lambdas[..]).collect(),
        mean: curves().map(|curve| &curve.mean[..]).collect(),
        se: curves().map(|curve| curve.se.as_deref()).collect(),
        best: chosen(cv.best(), cv.out_of_fold().map(|rows| &rows.best[..])),
        one_se: chosen(cv.one_se(), cv.out_of_fold().map(|rows| &rows.one_se[..])),
        kkt: cv.kkt(),
        converged: cv.converged(),
        nested: nested.map(|Nested { mean, se, scores, .. }| NestedJson { mean: *mean, se: *se, scores }),
        place: cv.device().into(),
    })
}

fn text(target: &str, data: &Dataset, cv: &CrossValidation, nested: Option<&Nested>) -> String {
    let measure = format!("{:?}", cv.measure()).to_lowercase();
    let relaxed = cv.curves().iter().any(|curve| curve.gamma != 1.0);
    let short = |value: f64| ((value * 1e6).round() / 1e6).to_string();
    let point = |alpha: f64, gamma: f64, lambda: f64, (mean, se): (f64, Option<f64>)| {
        let se = se.map_or("-".to_owned(), number);
        [short(alpha)].into_iter().chain(relaxed.then(|| short(gamma))).chain([
            number(lambda),
            number(mean),
            se,
        ])
    };
    let header = || ["alpha"].into_iter().chain(relaxed.then_some("gamma")).chain(["lambda", &measure, "se"]);

    let models: usize = cv.curves().iter().map(|curve| curve.lambdas.len()).sum();
    let heading = output::heading(target, data, cv.device());
    let mut text =
        format!("{heading}\nCross-validated {models} models; the largest kkt is {:.0e}\n\n", cv.kkt());
    if cv.curves().len() > 1 {
        let least = |curve: &Curve| {
            let at = curve.least();
            point(
                curve.alpha,
                curve.gamma,
                curve.lambdas[at],
                (curve.mean[at], curve.se.as_ref().map(|se| se[at])),
            )
            .collect()
        };
        let rows = output::spread(cv.curves().len(), ROWS).map(|at| least(&cv.curves()[at]));
        text += &(output::table(&header().collect::<Vec<_>>(), 0, rows) + "\n");
    }
    let chosen = [("best".to_owned(), cv.best()), ("one_se".to_owned(), cv.one_se())];
    let rows = chosen.iter().filter_map(|(name, model)| {
        let point = point(model.alpha(), model.gamma(), model.lambda(), cv.error_of(model)?);
        let fit = [model.nonzero().to_string(), format!("{:.4}", model.deviance_ratio())];
        Some([name.clone()].into_iter().chain(point).chain(fit).collect())
    });
    text += &output::table(
        &["model"].into_iter().chain(header()).chain(["nonzero", "R²"]).collect::<Vec<_>>(),
        1,
        rows,
    );
    text +=
        &format!("\n{}", output::coefficients(&data.features, &chosen.map(|(name, model)| (name, &**model))));
    if let Some(nested) = nested {
        let se = nested.se.map_or(String::new(), |se| format!(" (se {})", number(se)));
        text += &format!(
            "\nWith the tuning repeated inside each fold, the {measure} is {}{se}.\n",
            number(nested.mean)
        );
    }
    text
}
