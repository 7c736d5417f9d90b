//! The choice of α and λ by cross-validation.

use serde::{Deserialize, Serialize};
use shrink::prelude::*;
use shrink::{CrossValidation, Curve, Device, Model, Nested};

use super::{Candidate, Described, Kept};
use crate::coefficients::{self, Headed};
use crate::outcome::About;
use crate::page::{Page, ROWS, counted, spread};
use crate::remarks::Remarks;
use crate::table::{number, text};
use crate::value::{Fields, fields};
use crate::{Cell, Data, Error, Job, Result, Style, Table, Value};

/// What `cv` finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    /// The errors over the grid, and the chosen models.
    pub cv: CrossValidation,
    /// The error of the whole procedure, if it was asked for.
    pub nested: Option<Nested>,
    /// The targets that go with held-out predictions.
    y: Option<Vec<f64>>,
}

pub(super) fn run(job: &Job, data: &Data, remarks: &mut Remarks) -> Result<Found> {
    let Job { options, spelling, .. } = job;
    let rows_for =
        |keyword, asked: bool| asked.then(|| data.rows.in_memory(spelling.name(keyword))).transpose();
    let y = rows_for("out_of_fold", options.out_of_fold)?.map(|problem| problem.y().to_vec());
    let nested = rows_for("nested", options.nested)?;

    let (net, folds) = (job.net(data)?, || options.outer_folds(data.labels));
    let validation =
        options.validation(folds()).out_of_fold(options.out_of_fold).fold_scores(options.fold_scores);
    let cv = net.cross_validate(&data.rows.source(), validation)?;
    let inner = || options.validation(options.tuning_folds(options.inner_folds, data.labels));
    let nested = nested.map(|problem| net.nested(problem, folds(), inner()));
    let nested = nested.transpose().map_err(|error| Error::inside(error, spelling))?;

    remarks.on_models([cv.best(), cv.one_se()], (cv.converged(), cv.kkt()), cv.device());
    if nested.as_ref().is_some_and(|nested| !nested.converged) {
        remarks.warn("not every model of the nested searches reached the tolerance");
    }
    remarks.on_edge(cv.edge(), "lambda");
    Ok(Found { cv, nested, y })
}

impl Found {
    fn chosen(&self) -> [(&'static str, &Model); 2] {
        [("best", self.cv.best()), ("one_se", self.cv.one_se())]
    }

    fn is_relaxed(&self) -> bool {
        self.cv.curves().iter().any(|curve| curve.gamma != 1.0)
    }

    /// The columns that describe a point of the grid.
    fn header(&self, about: &About) -> impl Iterator<Item = &'static str> {
        let rest = ["lambda", about.options.measured().word(), "se"];
        ["alpha"].into_iter().chain(self.is_relaxed().then_some("gamma")).chain(rest)
    }

    /// A table of points of the grid, each a curve and a place on it.
    fn points<'a>(&self, about: &About, points: impl Iterator<Item = (&'a Curve, usize)> + 'a) -> Table<'a> {
        let relaxed = self.is_relaxed();
        let row = move |(curve, at): (&Curve, usize)| {
            let error = (curve.mean[at], curve.se.as_ref().map(|se| se[at]));
            point(curve.alpha, relaxed.then_some(curve.gamma), curve.lambdas[at], error)
        };
        Table::new(self.header(about), 0, points.map(row))
    }

    fn models(&self, about: &About) -> Table<'_> {
        let rows = self.chosen().into_iter().filter_map(|(name, model)| {
            let gamma = self.is_relaxed().then(|| model.gamma());
            let point = point(model.alpha(), gamma, model.lambda(), self.cv.error_of(model)?);
            let fit = [Cell::Count(model.nonzero()), Style::Fixed(4).of(model.deviance_ratio())];
            Some([text(name)].into_iter().chain(point).chain(fit).collect())
        });
        Table::new(
            ["model"].into_iter().chain(self.header(about)).chain(["nonzero", about.explained()]),
            1,
            rows,
        )
    }

    /// A column for each target, and for each output of each chosen model.
    fn out_of_fold<'a>(&'a self, about: &'a About) -> Table<'a> {
        let (outputs, y) = (self.cv.best().outputs(), self.y.as_deref().unwrap_or_default());
        let held = self.cv.out_of_fold().map_or([&[][..]; 2], |held| [&held.best, &held.one_se]);
        let rows = held[0].len() / outputs;
        let columns = |name: &'static str, count: usize| {
            (0..count).map(
                move |k| if count == 1 { name.to_owned() } else { format!("{name}={}", about.output(k)) },
            )
        };
        let header =
            columns("y", y.len() / rows).chain(columns("best", outputs)).chain(columns("one_se", outputs));
        let target = |y: f64| about.names.classes.get(y as usize).map_or(number(y), text);
        let row = move |row: usize| {
            let predicted = held.into_iter().flat_map(|held| &held[row * outputs..][..outputs]);
            y[row..]
                .iter()
                .step_by(rows)
                .map(|&y| target(y))
                .chain(predicted.map(|&each| number(each)))
                .collect()
        };
        Table::new(header, 0, (0..rows).map(row))
    }
}

fn point(alpha: f64, gamma: Option<f64>, lambda: f64, (mean, se): (f64, Option<f64>)) -> Vec<Cell> {
    let settings = [alpha].into_iter().chain(gamma).map(|value| Style::Setting.of(value));
    settings.chain([number(lambda), number(mean), number(se)]).collect()
}

fn model_fields<'a>(model: &'a Model, out_of_fold: Option<&[Option<f64>]>) -> Fields<'a> {
    let mut all = fields! {
        alpha: model.alpha(),
        gamma: model.gamma(),
        lambda: model.lambda(),
        intercept: Value::intercept(model),
        coefficients: Value::Model(model),
        nonzero: model.nonzero(),
        deviance_ratio: model.deviance_ratio(),
        kkt: model.kkt(),
        unique: model.is_unique(),
    };
    let numbers = |values: &[Option<f64>]| Value::numbers(values.iter().copied());
    all.extend(out_of_fold.map(|rows| match model.outputs() {
        1 => ("out_of_fold", numbers(rows)),
        outputs => ("out_of_fold", Value::list(rows.chunks(outputs).map(numbers))),
    }));
    all
}

impl Described for Found {
    fn device(&self) -> Option<&Device> {
        Some(self.cv.device())
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        let (cv, curves) = (&self.cv, || self.cv.curves().iter());
        let mut all = fields! {
            measure: about.options.measured().word(),
            alpha: Value::numbers(curves().map(|curve| curve.alpha)),
            gamma: Value::numbers(curves().map(|curve| curve.gamma)),
            lambda: Value::list(curves().map(|curve| &curve.lambdas)),
            mean: Value::list(curves().map(|curve| &curve.mean)),
            se: Value::list(curves().map(|curve| curve.se.as_ref())),
            best: model_fields(cv.best(), cv.out_of_fold().map(|rows| &rows.best[..])),
            one_se: model_fields(cv.one_se(), cv.out_of_fold().map(|rows| &rows.one_se[..])),
            kkt: cv.kkt(),
            converged: cv.converged(),
        };
        if about.options.fold_scores {
            all.extend(
                fields! { scores: Value::list(curves().map(|curve| Value::list(curve.scores.iter().flatten()))) },
            );
        }
        if let Some(Nested { mean, se, scores, .. }) = &self.nested {
            all.extend(fields! { nested: fields! { mean: *mean, se: *se, scores: scores } });
        }
        if let Some((y, held)) = self.y.as_ref().zip(cv.out_of_fold()) {
            let rows = held.best.len() / cv.best().outputs();
            let by_row = (0..rows).map(|row| Value::numbers(y[row..].iter().step_by(rows).copied()));
            all.extend(fields! { y: if y.len() == rows { y.into() } else { Value::list(by_row) } });
        }
        all
    }

    fn shown(&self) -> Headed<'_> {
        self.chosen().map(|(name, model)| (name.to_owned(), &**model)).into()
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        let (curves, measure) = (self.cv.curves(), about.options.measured());
        let models = counted(curves.iter().map(|curve| curve.lambdas.len()).sum(), "model");
        page.line(format!("Cross-validated {models}; the largest kkt is {}", Style::Size.of(self.cv.kkt())))
            .gap();
        if curves.len() > 1 {
            let best = spread(curves.len(), ROWS).map(|at| (&curves[at], curves[at].least()));
            page.table(self.points(about, best)).gap();
        }
        if curves.len() > ROWS {
            page.line(about.part(format_args!("some of the {} curves", curves.len()))).gap();
        }
        let best = if measure == crate::Measure::Auc { "greatest auc" } else { "least error" };
        page.table(self.models(about));
        page.line(format!(
            "best has the {best}; one_se is the most shrunken model within one standard error of it."
        ));
        coefficients::show(about, self.shown(), page.gap());
        if let Some(nested) = &self.nested {
            let (mean, se) =
                (number(nested.mean), nested.se.map_or(String::new(), |se| format!(" (se {})", number(se))));
            page.gap()
                .line(format!("With the tuning repeated inside each fold, the {measure} is {mean}{se}."));
        }
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        let all =
            self.cv.curves().iter().flat_map(|curve| (0..curve.lambdas.len()).map(move |at| (curve, at)));
        match name {
            "models" => self.models(about),
            "errors" => self.points(about, all),
            "path" => coefficients::whole(about, super::fit::headed(self.cv.path())),
            "out-of-fold" => self.out_of_fold(about),
            _ => coefficients::whole(about, self.shown()),
        }
    }

    fn kept(&self) -> Kept<'_> {
        let path = self.cv.path().models();
        let mut kept = Kept::penalised(path);
        let place = |model: &Model| {
            path.iter().position(|each| (each.lambda(), each.gamma()) == (model.lambda(), model.gamma()))
        };
        (kept.best, kept.one_se) = (place(self.cv.best()), place(self.cv.one_se()));
        // A relaxed one_se may have another γ than the path through best.
        if kept.one_se.is_none() {
            kept.one_se = Some(path.len());
            kept.models.push(Candidate::Penalised(self.cv.one_se()));
        }
        kept
    }
}
