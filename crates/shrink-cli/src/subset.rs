//! `shrink subset`.

use anyhow::Result;
use serde::Serialize;
use shrink::subset::{self, Criterion, Subset, Subsets};
use shrink::{Folds, Selection};
use shrink_io::{Dataset, printable};

use crate::arguments::{self, Data, Run};
use crate::input;
use crate::output::{self, Place, number, say};

/// The criteria, each with its key in JSON and its name in tables.
const CRITERIA: [(Criterion, &str, &str); 6] = [
    (Criterion::AdjR2, "adj_r2", "adj R²"),
    (Criterion::Cp, "cp", "Cp"),
    (Criterion::Aic, "aic", "AIC"),
    (Criterion::Bic, "bic", "BIC"),
    (Criterion::Cv, "cv", "cv"),
    (Criterion::OneSe, "one_se", "one_se"),
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    data: Data,
    /// How the subset of each size is found
    #[arg(long, value_enum, default_value_t = Method::Best, help_heading = "Model")]
    method: Method,
    /// The most predictors in a subset [default: all, or for wide data half the rows, up to 100]
    #[arg(long, value_name = "M", help_heading = "Model")]
    max_size: Option<usize>,
    /// Multiplies the work after which a best-subset search is refused
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true, help_heading = "Model")]
    effort: f64,
    /// Cross-validate the sizes, selecting afresh in each fold. Any flag of this section implies it
    #[arg(long, help_heading = "Validation")]
    cv: bool,
    #[command(flatten)]
    validation: Option<arguments::Validation>,
    #[command(flatten)]
    run: Run,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    /// The least residual sum of squares of each size
    Best,
    /// Add the predictor that helps most, again and again
    Forward,
    /// Drop the predictor that is missed least, again and again
    Backward,
}

/// The figures of some subsets: lists with an entry for each size, or those of a single one.
type Figures = serde_json::Map<String, serde_json::Value>;

#[derive(Serialize)]
struct Json<'a> {
    features: &'a [String],
    method: Method,
    #[serde(flatten)]
    sizes: Figures,
    intercept_only: Figures,
    picks: Figures,
    absent: &'a [&'a str],
    #[serde(flatten)]
    place: Place<'a>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let flags = arguments.validation.as_ref();
    let data = input::read(&arguments.data, &arguments.run, flags.and_then(|flags| flags.label()))?;
    let problem = input::problem(&data)?;
    let method = match arguments.method {
        Method::Best => subset::Method::Best,
        Method::Forward => subset::Method::Forward,
        Method::Backward => subset::Method::Backward,
    };
    let mut selection =
        Selection::new(method).backend(input::backend(&arguments.run)?).effort(arguments.effort);
    if let Some(size) = arguments.max_size {
        selection = selection.max_size(size);
    }
    if let Some(bytes) = arguments.run.budget() {
        selection = selection.memory_budget(bytes);
    }
    let subsets = match flags {
        Some(flags) => selection.cross_validate(&problem, flags.validation(&data)),
        None if arguments.cv => selection.cross_validate(&problem, Folds::shuffled(10)),
        None => selection.fit(&problem),
    }?;

    output::remark_on_device(&subsets.device);
    subsets.absent.iter().for_each(|reason| say("note", reason));
    let largest = subsets.sizes.len() - 1;
    let wide = problem.rows().len() <= data.features.len();
    if wide && arguments.max_size.is_none() {
        say("note", format_args!("the data is wide, so the sizes end at {largest}; --max-size changes that"));
    } else if largest > 0 && largest < data.features.len().min(arguments.max_size.unwrap_or(usize::MAX)) {
        say(
            "note",
            format_args!("the sizes end at {largest}: any more predictors are constant or dependent"),
        );
    }
    if wide {
        say("note", "on wide data AIC, BIC and adjusted R² favour the largest size; choose by --cv");
    }
    match arguments.run.json {
        true => json(&data, arguments.method, &subsets),
        false => output::print(&text(&arguments.data.target, &data, &subsets)),
    }
}

fn json(data: &Dataset, method: Method, subsets: &Subsets) -> Result<()> {
    let figures = |subset: &Subset| -> Figures {
        let selected: Vec<&str> = subset.selected.iter().map(|&j| &*data.features[j]).collect();
        let entries: [(_, serde_json::Value); 11] = [
            ("selected", selected.into()),
            ("intercept", subset.model.intercept().into()),
            ("coefficients", subset.model.coefficients().into()),
            ("rss", subset.rss.into()),
            ("r2", subset.r2.into()),
            ("adj_r2", subset.adj_r2.into()),
            ("cp", subset.cp.into()),
            ("aic", subset.aic.into()),
            ("bic", subset.bic.into()),
            ("cv", subset.cv.into()),
            ("cv_se", subset.cv_se.into()),
        ];
        entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    };
    let intercept_only = figures(&subsets.sizes[0]);
    let mut each: Vec<Figures> = subsets.sizes[1..].iter().map(figures).collect();
    let list = |key: &String| (key.clone(), each.iter_mut().map(|figures| figures[key].take()).collect());
    let pick = |&(criterion, key, _): &(_, &str, _)| {
        (key.to_owned(), subsets.pick(criterion).map(|subset| subset.selected.len()).into())
    };
    output::print_json(&Json {
        features: &data.features,
        method,
        sizes: intercept_only.keys().map(list).collect(),
        intercept_only,
        picks: CRITERIA.iter().map(pick).collect(),
        absent: &subsets.absent,
        place: (&subsets.device).into(),
    })
}

fn text(target: &str, data: &Dataset, subsets: &Subsets) -> String {
    let picks: Vec<(&str, &Subset)> =
        CRITERIA.iter().filter_map(|&(criterion, _, name)| Some((name, subsets.pick(criterion)?))).collect();
    let header = ["size", "change", "RSS", "R²", "adj R²", "Cp", "AIC", "BIC", "cv", "se"];
    let shown = if subsets.sizes[0].cv.is_some() { header.len() } else { header.len() - 2 };
    let row = |(size, subset): (usize, &Subset)| {
        let before = &subsets.sizes[size.saturating_sub(1)];
        let only_in = |sign: char, one: &Subset, other: &Subset| -> Vec<String> {
            let own = one.selected.iter().filter(|j| other.selected.binary_search(j).is_err());
            own.map(|&j| format!("{sign}{}", printable(&data.features[j]))).collect()
        };
        let change = [only_in('+', subset, before), only_in('-', before, subset)].concat().join(" ");
        let fixed = |value: Option<f64>, digits: usize| value.map(|value| format!("{value:.digits$}"));
        let figures = [
            Some(number(subset.rss)),
            fixed(subset.r2, 4),
            fixed(subset.adj_r2, 4),
            fixed(subset.cp, 2),
            fixed(subset.aic, 2),
            fixed(subset.bic, 2),
            subset.cv.map(number),
            subset.cv_se.map(number),
        ];
        let figures = figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned()));
        [size.to_string(), change].into_iter().chain(figures).take(shown).collect()
    };
    let table = output::table(&header[..shown], 2, subsets.sizes.iter().enumerate().map(row));
    let mut text = format!("{}\n\n{table}", output::heading(target, data, &subsets.device));
    if !picks.is_empty() {
        let models: Vec<_> = picks
            .iter()
            .map(|(name, subset)| (format!("{name} ({})", subset.selected.len()), &subset.model))
            .collect();
        text += "\nThe model that each criterion picks, with its size:\n";
        text += &output::coefficients(data, &models);
    }
    text
}
