//! How a model varies under resampling.

use shrink::prelude::*;
use shrink::{Bootstrap, Device, PredictionError};

use super::{Described, Kept};
use crate::coefficients::{Term, by_term};
use crate::outcome::About;
use crate::page::{MOST_ROWS, Page, foremost};
use crate::remarks::Remarks;
use crate::table::{number, text};
use crate::value::{Fields, fields};
use crate::{Cell, Data, Family, Job, Resample, Result, Style, Table, Value};

pub(super) fn run(job: &Job, problem: &Problem, data: &Data, remarks: &mut Remarks) -> Result<Bootstrap> {
    let (options, net) = (&job.options, job.net(data)?);
    let lambda = match &options.lambdas {
        Some(lambdas) => lambdas[0],
        None => {
            let cv = net.cross_validate(problem, options.validation(options.outer_folds(data.labels)))?;
            let lambda = cv.best().lambda();
            remarks
                .note(format_args!("cross-validation chose lambda {}, for every replicate", number(lambda)));
            remarks.on_tolerance(cv.converged(), cv.kkt());
            remarks.on_edge(cv.edge(), "lambda");
            lambda
        }
    };
    let resampling = match options.resample {
        Resample::Rows => Resampling::rows(options.replicates),
        Resample::Residuals => Resampling::residuals(options.replicates),
    };
    let result = net.bootstrap(problem, lambda, resampling.level(options.level).seed(options.seed))?;
    remarks.on_models([&result.model], (result.converged, result.kkt), &result.device);
    Ok(result)
}

fn intervals<'a>(result: &'a Bootstrap, about: &'a About, listed: Vec<usize>) -> Table<'a> {
    let Bootstrap { model, bias, se, lower, upper, selected_share, .. } = result;
    let [from, to] =
        [-50.0, 50.0].map(|half| format!("{}%", Style::Setting.of(50.0 + half * about.options.level)));
    let header = ["estimate", "bias", "se", &from, &to, "selected"].map(str::to_owned);
    let coefficients = model.coefficients();
    by_term(about, model.outputs(), header, listed, move |term| match term {
        Term::Intercept(output) => [vec![number(model.intercepts()[output])], vec![Cell::Blank; 5]].concat(),
        Term::Coefficient(j) => {
            let figures = [coefficients[j], bias[j], se[j], lower[j], upper[j]].map(number);
            figures.into_iter().chain([Style::Percent.of(selected_share[j])]).collect()
        }
    })
}

fn errors(error: &PredictionError, about: &About) -> Table<'static> {
    let errors = [
        ("on the fitted rows (too low)", Some(error.apparent)),
        ("corrected for optimism", Some(error.corrected)),
        ("on rows left out", error.out_of_bag),
        (".632 estimate", error.point_632),
    ];
    let rows = errors.into_iter().filter_map(|(name, error)| Some(vec![text(name), number(error?)]));
    let measure = if about.options.family == Family::Gaussian { "mse" } else { "deviance" };
    Table::new(["prediction error", measure], 1, rows)
}

impl Described for Bootstrap {
    fn device(&self) -> Option<&Device> {
        Some(&self.device)
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        let (Self { model, error, .. }, options) = (self, &about.options);
        let shaped = |values: &'a Vec<f64>| match model.outputs() {
            1 => values.into(),
            _ => Value::list(values.chunks(about.predictors).map(|output| Value::Numbers(output.into()))),
        };
        fields! {
            alpha: model.alpha(),
            gamma: model.gamma(),
            lambda: model.lambda(),
            cross_validated: options.lambdas.is_none(),
            resample: options.resample.word(),
            replicates: options.replicates,
            level: options.level,
            intercept: Value::intercept(model),
            coefficients: Value::Model(model),
            bias: shaped(&self.bias),
            se: shaped(&self.se),
            lower: shaped(&self.lower),
            upper: shaped(&self.upper),
            selected_share: shaped(&self.selected_share),
            error: fields! {
                apparent: error.apparent,
                corrected: error.corrected,
                out_of_bag: error.out_of_bag,
                point_632: error.point_632,
            },
            kkt: self.kkt,
            converged: self.converged,
            unique: model.is_unique(),
        }
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        let (Self { model, se, selected_share, .. }, options) = (self, &about.options);
        let title = match (model.lambda(), options.family) {
            (0.0, Family::Gaussian) => "Least squares".to_owned(),
            (0.0, _) => "Maximum likelihood".to_owned(),
            (lambda, _) => format!("{} at lambda {}", about.title(model), number(lambda)),
        };
        let chosen = if options.lambdas.is_none() { ", chosen by cross-validation" } else { "" };
        let (replicates, resample) = (options.replicates, options.resample);
        page.line(format!("{title}{chosen}; {replicates} replicates of resampled {resample}")).gap();

        let (coefficients, count) = (model.coefficients(), se.len());
        let listed = (0..count).filter(|&j| count <= MOST_ROWS || selected_share[j] > 0.0);
        let shown =
            foremost(listed, |j| [selected_share[j], coefficients[j].abs() / se[j].max(f64::MIN_POSITIVE)]);
        let is_part = shown.len() < count;
        page.table(intervals(self, about, shown));
        if is_part {
            let noun = if model.outputs() == 1 { "predictors" } else { "coefficients" };
            page.line(about.part(format_args!("the most often selected of {count} {noun}")));
        }
        if model.lambda() > 0.0 {
            page.line(
                "The intervals show how the shrunken estimates vary; they are not confidence intervals for the \
                 true coefficients.",
            );
        }
        page.gap().table(errors(&self.error, about));
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        match name {
            "errors" => errors(&self.error, about),
            _ => intervals(self, about, (0..self.se.len()).collect()),
        }
    }

    fn kept(&self) -> Kept<'_> {
        Kept::penalised([&self.model])
    }
}
