//! `shrink cv`.

use anyhow::Result;
use serde::Serialize;
use shrink::prelude::*;
use shrink::{CrossValidation, Curve, Model, Nested};
use shrink_io::{Dataset, Notice};

use crate::arguments::{self, Cv};
use crate::output::{self, Place, ROWS, number, optional, say, short};
use crate::{errors, input};

const GAMMAS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// A grid of more models than this takes minutes, and is more likely a slip than a wish.
const MANY: f64 = 1e7;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    y: Option<&'a [f64]>,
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

pub fn run(arguments: &Cv) -> Result<()> {
    let flags = &arguments.validation;
    let data = input::read(&arguments.data, &arguments.run, flags.label())?;
    let problem = input::problem(&data)?;
    let gammas =
        arguments.gamma.as_ref().map_or(if arguments.relax { &GAMMAS[..] } else { &[1.0] }, |grid| &grid.0);
    let net = input::estimator(&arguments.alpha.0, &arguments.model, &arguments.run, &data)?
        .relaxed(gammas.iter().copied());
    let model = &arguments.model;
    let lambdas = model.lambda.as_ref().map_or(model.n_lambda.unwrap_or(100), |grid| grid.0.len());
    let models = (arguments.alpha.0.len() * gammas.len()) as f64 * lambdas as f64;
    if models > MANY {
        say("note", format_args!("the grid has {models:.1e} models for each fold; a coarser one is quicker"));
    }
    let validation = flags.validation(&data).out_of_fold(arguments.out_of_fold);
    let cv = net.cross_validate(&problem, validation).map_err(|error| errors::named(error, &data))?;
    let inner = || Validation::new(flags.inner(arguments.inner_folds, &data)).measure(flags.measure());
    let nested = arguments.nested.then(|| net.nested(&problem, flags.folds(&data), inner()));
    let nested = nested.transpose().map_err(errors::inside)?;

    output::remark([cv.best(), cv.one_se()], (cv.converged(), cv.kkt()), cv.device());
    if nested.as_ref().is_some_and(|nested| !nested.converged) {
        say("warning", "not every model of the nested searches reached the tolerance");
    }
    output::remark_on_edge(cv.edge(), "lambda");
    if arguments.out_of_fold && data.notices.iter().any(|notice| matches!(notice, Notice::DroppedRows { .. }))
    {
        say(
            "note",
            "out_of_fold lists only the rows that were kept, in the file's order; y holds their targets",
        );
    }
    match arguments.run.json {
        true => json(&data, flags.measure, &cv, nested.as_ref()),
        false => output::print(&text(arguments, &data, &cv, nested.as_ref())),
    }
}

fn json(
    data: &Dataset,
    measure: arguments::Measure,
    cv: &CrossValidation,
    nested: Option<&Nested>,
) -> Result<()> {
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
    output::print_json(&Json {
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
        y: cv.out_of_fold().map(|_| &data.y[..]),
        place: cv.device().into(),
    })
}

fn text(arguments: &Cv, data: &Dataset, cv: &CrossValidation, nested: Option<&Nested>) -> String {
    let measure = output::name(&arguments.validation.measure);
    let relaxed = cv.curves().iter().any(|curve| curve.gamma != 1.0);
    let point = |alpha: f64, gamma: f64, lambda: f64, (mean, se): (f64, Option<f64>)| {
        [short(alpha)].into_iter().chain(relaxed.then(|| short(gamma))).chain([
            number(lambda),
            number(mean),
            optional(se),
        ])
    };
    let header = || ["alpha"].into_iter().chain(relaxed.then_some("gamma")).chain(["lambda", &measure, "se"]);

    let models: usize = cv.curves().iter().map(|curve| curve.lambdas.len()).sum();
    let heading = output::heading(&arguments.data.target, data, cv.device());
    let mut text = format!(
        "{heading}\nCross-validated {}; the largest kkt is {}\n\n",
        output::counted(models, "model"),
        output::kkt(cv.kkt())
    );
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
        if cv.curves().len() > ROWS {
            text +=
                &format!("These are some of the {} curves; --json gives them all.\n\n", cv.curves().len());
        }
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
    text += "best has the least error; one_se is the most shrunken model within one standard error of it.\n";
    text += &format!("\n{}", output::coefficients(data, &chosen.map(|(name, model)| (name, &**model))));
    if let Some(nested) = nested {
        let se = nested.se.map_or(String::new(), |se| format!(" (se {})", number(se)));
        text += &format!(
            "\nWith the tuning repeated inside each fold, the {measure} is {}{se}.\n",
            number(nested.mean)
        );
    }
    text
}
