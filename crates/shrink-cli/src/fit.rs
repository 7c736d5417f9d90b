//! `shrink fit`.

use anyhow::Result;
use serde::{Serialize, Serializer};
use shrink::prelude::*;
use shrink::{Criteria, Linear, Model, Path};
use shrink_io::Dataset;

use crate::arguments::Fit;
use crate::output::{self, COLUMNS, Place, ROWS, number};
use crate::{errors, input};

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    alpha: f64,
    gamma: f64,
    lambda: Vec<f64>,
    intercept: Vec<f64>,
    #[serde(serialize_with = "dense")]
    coefficients: &'a [Model],
    nonzero: Vec<usize>,
    deviance_ratio: Vec<f64>,
    kkt: Vec<f64>,
    converged: Vec<bool>,
    unique: Vec<bool>,
    #[serde(flatten)]
    criteria: Option<CriteriaJson<'a>>,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct CriteriaJson<'a> {
    df: &'a [f64],
    aic: &'a [f64],
    bic: &'a [f64],
}

/// Makes one model dense at a time, since a wide path fits in memory only while it is sparse.
fn dense<S: Serializer>(models: &&[Model], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(models.iter().map(|model| model.coefficients()))
}

pub fn run(arguments: &Fit) -> Result<()> {
    let data = input::read(&arguments.data, &arguments.run, None)?;
    let problem = input::problem(&data)?;
    let net = input::estimator(&[arguments.mix.alpha], &arguments.model, &arguments.run, &data)?
        .relaxed([arguments.mix.gamma]);
    let named = |error| errors::named(error, &data);
    let criteria = arguments.criteria.then(|| net.criteria(&problem)).transpose().map_err(named)?;
    let path = match &criteria {
        Some(criteria) => &criteria.path,
        None => &net.fit(&problem).map_err(named)?,
    };
    output::remark(path.models(), (path.converged(), path.kkt()), path.device());
    match arguments.run.json {
        true => json(&data, path, criteria.as_ref()),
        false => output::print(&text(arguments, &data, path, criteria.as_ref())),
    }
}

fn json(data: &Dataset, path: &Path, criteria: Option<&Criteria>) -> Result<()> {
    fn each<T>(path: &Path, get: impl Fn(&Model) -> T) -> Vec<T> {
        path.models().iter().map(get).collect()
    }
    output::print_json(&Json {
        features: &data.features,
        alpha: path.models()[0].alpha(),
        gamma: path.models()[0].gamma(),
        lambda: each(path, Model::lambda),
        intercept: each(path, |model| model.intercept()),
        coefficients: path.models(),
        nonzero: each(path, |model| model.nonzero()),
        deviance_ratio: each(path, Model::deviance_ratio),
        kkt: each(path, Model::kkt),
        converged: each(path, Model::converged),
        unique: each(path, Model::is_unique),
        criteria: criteria.map(|Criteria { df, aic, bic, .. }| CriteriaJson { df, aic, bic }),
        place: path.device().into(),
    })
}

fn text(arguments: &Fit, data: &Dataset, path: &Path, criteria: Option<&Criteria>) -> String {
    let models = path.models();
    let row = |at: usize| {
        let model = &models[at];
        let (explained, kkt) = (format!("{:.4}", model.deviance_ratio()), output::kkt(model.kkt()));
        let extra =
            criteria.into_iter().flat_map(|criteria| [criteria.df[at], criteria.aic[at], criteria.bic[at]]);
        [number(model.lambda()), model.nonzero().to_string(), explained, kkt]
            .into_iter()
            .chain(extra.map(number))
            .collect()
    };
    let header = ["lambda", "nonzero", "R²", "kkt", "df", "AIC", "BIC"];
    let table = output::table(
        &header[..if criteria.is_some() { 7 } else { 4 }],
        0,
        output::spread(models.len(), ROWS).map(row),
    );
    let shown: Vec<(String, &Linear)> = match criteria {
        Some(criteria) => [("least AIC", criteria.best_by_aic()), ("least BIC", criteria.best_by_bic())]
            .map(|(name, model)| (format!("{name}, λ {}", number(model.lambda())), &**model))
            .into(),
        None => output::spread(models.len(), COLUMNS)
            .map(|at| (format!("λ {}", number(models[at].lambda())), &*models[at]))
            .collect(),
    };
    let rest = match models.len() {
        ..=COLUMNS => String::new(),
        ..=ROWS if criteria.is_some() => String::new(),
        count => format!(
            "\nThese are some of the {count} models; --json gives them all, and `shrink cv` chooses one.\n"
        ),
    };
    let heading = output::heading(&arguments.data.target, data, path.device());
    let title = output::title(&models[0], &arguments.model);
    format!("{heading}\n{title}\n\n{table}\n{}{rest}", output::coefficients(data, &shown))
}
