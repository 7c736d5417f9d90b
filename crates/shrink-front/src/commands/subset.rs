//! Subsets of the predictors for least squares.

use shrink::subset::{self, Criterion, Subset, Subsets};
use shrink::{Device, Linear, Problem, Selection};

use super::{Candidate, Described, Kept};
use crate::coefficients::{self, Headed};
use crate::estimator::with;
use crate::outcome::About;
use crate::page::Page;
use crate::remarks::Remarks;
use crate::value::{Fields, fields};
use crate::{Cell, Job, Labels, Method, Result, Style, Table, Value};

/// The criteria, each with its key in JSON and its name in tables.
const CRITERIA: [(Criterion, &str, &str); 6] = [
    (Criterion::AdjR2, "adj_r2", "adj R²"),
    (Criterion::Cp, "cp", "Cp"),
    (Criterion::Aic, "aic", "AIC"),
    (Criterion::Bic, "bic", "BIC"),
    (Criterion::Cv, "cv", "cv"),
    (Criterion::OneSe, "one_se", "one_se"),
];

type Figure = fn(&Subset) -> Option<f64>;

/// A subset's figures, each with its key in JSON, its name in tables and its style. The last two are held-out.
const FIGURES: [(&str, &str, Style, Figure); 8] = [
    ("rss", "RSS", Style::Digits, |subset| Some(subset.rss)),
    ("r2", "R²", Style::Fixed(4), |subset| subset.r2),
    ("adj_r2", "adj R²", Style::Fixed(4), |subset| subset.adj_r2),
    ("cp", "Cp", Style::Fixed(2), |subset| subset.cp),
    ("aic", "AIC", Style::Fixed(2), |subset| subset.aic),
    ("bic", "BIC", Style::Fixed(2), |subset| subset.bic),
    ("cv", "cv", Style::Digits, |subset| subset.cv),
    ("cv_se", "se", Style::Digits, |subset| subset.cv_se),
];

pub(super) fn run(job: &Job, problem: &Problem, labels: Labels, remarks: &mut Remarks) -> Result<Subsets> {
    let Job { options, spelling, .. } = job;
    let method = match options.method {
        Method::Best => subset::Method::Best,
        Method::Forward => subset::Method::Forward,
        Method::Backward => subset::Method::Backward,
    };
    let selection = Selection::new(method).backend(job.opened()?).effort(options.effort);
    let selection = with(selection, options.max_size, Selection::max_size);
    let selection = with(selection, options.budget(), Selection::memory_budget);
    let selection = with(selection, job.watcher(), Selection::monitor);
    let subsets = match options.cv || options.validates(labels) {
        true => selection.cross_validate(problem, options.validation(options.outer_folds(labels)))?,
        false => selection.fit(problem)?,
    };

    remarks.on_device(&subsets.device);
    subsets.absent.iter().for_each(|reason| remarks.note(reason));
    let (largest, predictors) = (subsets.sizes.len() - 1, problem.x().columns());
    let wide = problem.rows().len() <= predictors;
    if wide && options.max_size.is_none() {
        let max_size = spelling.name("max_size");
        remarks
            .note(format_args!("the data is wide, so the sizes end at {largest}; {max_size} changes that"));
    } else if largest > 0 && largest < predictors.min(options.max_size.unwrap_or(usize::MAX)) {
        remarks
            .note(format_args!("the sizes end at {largest}: any more predictors are constant or dependent"));
    }
    if wide {
        let cv = spelling.name("cv");
        remarks.note(format_args!(
            "on wide data AIC, BIC and adjusted R² favour the largest size; choose by {cv}"
        ));
    }
    Ok(subsets)
}

/// A row for each size, with all its predictors or, for a page, with those that came and went.
fn models<'a>(subsets: &'a Subsets, about: &'a About, as_changes: bool) -> Table<'a> {
    let figures = &FIGURES[..if subsets.sizes[0].cv.is_some() { 8 } else { 6 }];
    let row = move |(size, subset): (usize, &Subset)| {
        let before = &subsets.sizes[size.saturating_sub(1)];
        let only_in = |sign: char, one: &Subset, other: &Subset| -> Vec<String> {
            let own = one.selected.iter().filter(|j| other.selected.binary_search(j).is_err());
            own.map(|&j| format!("{sign}{}", about.names.feature(j))).collect()
        };
        let names = match as_changes {
            true => [only_in('+', subset, before), only_in('-', before, subset)].concat(),
            false => subset.selected.iter().map(|&j| about.names.feature(j).into_owned()).collect(),
        };
        let figures = figures.iter().map(|(_, _, style, figure)| style.of(figure(subset)));
        [Cell::Count(size), Cell::Words(names)].into_iter().chain(figures).collect()
    };
    let header = ["size", if as_changes { "change" } else { "selected" }]
        .into_iter()
        .chain(figures.iter().map(|(_, name, ..)| *name));
    Table::new(header, 2, subsets.sizes.iter().enumerate().map(row))
}

fn picked(subsets: &Subsets, criterion: Criterion) -> Option<usize> {
    subsets.pick(criterion).map(|subset| subset.selected.len())
}

impl Described for Subsets {
    fn device(&self) -> Option<&Device> {
        Some(&self.device)
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        let (empty, sizes) = (&self.sizes[0], || self.sizes[1..].iter());
        let selected = |subset: &Subset| Value::list(subset.selected.iter().map(|&j| about.names.feature(j)));
        let linear: Vec<&Linear> = sizes().map(|subset| &subset.model).collect();
        let mut all = fields! {
            method: about.options.method.word(),
            selected: Value::list(sizes().map(selected)),
            intercept: Value::intercepts(&linear),
            coefficients: Value::Models(linear),
        };
        all.extend(FIGURES.map(|(key, .., figure)| (key, Value::numbers(sizes().map(figure)))));
        let mut intercept_only = fields! {
            selected: selected(empty),
            intercept: empty.model.intercept(),
            coefficients: Value::Model(&empty.model),
        };
        intercept_only.extend(FIGURES.map(|(key, .., figure)| (key, figure(empty).into())));
        all.extend(fields! {
            intercept_only: intercept_only,
            picks: Vec::from(CRITERIA.map(|(criterion, key, _)| (key, picked(self, criterion).into()))),
            absent: Value::list(self.absent.iter().map(ToString::to_string)),
        });
        all
    }

    fn shown(&self) -> Headed<'_> {
        let pick = |&(criterion, _, name): &(Criterion, &str, &str)| {
            self.pick(criterion).map(|subset| (format!("{name} ({})", subset.selected.len()), &subset.model))
        };
        CRITERIA.iter().filter_map(pick).collect()
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        page.gap().table(models(self, about, true));
        let picks = self.shown();
        if !picks.is_empty() {
            page.gap().line("The model that each criterion picks, with its size:");
            coefficients::show(about, picks, page);
        }
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        let headed =
            self.sizes.iter().enumerate().map(|(size, subset)| (format!("size={size}"), &subset.model));
        match name {
            "models" => models(self, about, false),
            _ => coefficients::whole(about, headed.collect()),
        }
    }

    fn kept(&self) -> Kept<'_> {
        let sizes = self.sizes.iter().enumerate();
        Kept {
            parameter: "size",
            models: sizes.map(|(size, subset)| Candidate::At(size as f64, &subset.model)).collect(),
            best: picked(self, Criterion::Cv),
            one_se: picked(self, Criterion::OneSe),
        }
    }
}
