//! Each command: how it is run, and how its result is told.

mod bootstrap;
mod compare;
pub mod cv;
pub mod fit;
pub mod pcr;
pub mod ridge;
mod subset;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shrink::compare::Compared;
use shrink::ridge::Analysis;
use shrink::subset::Subsets;
use shrink::{Bootstrap, Device, Linear, Model};
use shrink_io::Saved;

use crate::coefficients::Headed;
use crate::error::refuse;
use crate::outcome::About;
use crate::page::Page;
use crate::remarks::Remarks;
use crate::value::Fields;
use crate::{Command, Data, Job, Labels, Options, Result, Rule, Table};

/// The library's own result of each command.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant is that of the command of the same name")]
#[allow(clippy::large_enum_variant, reason = "a job makes one")]
pub enum Fitted {
    Fit(fit::Found),
    Cv(cv::Found),
    Ridge(Analysis),
    Pcr(pcr::Found),
    Subset(Subsets),
    Bootstrap(Bootstrap),
    Compare(Compared),
}

impl Fitted {
    pub(crate) fn described(&self) -> &dyn Described {
        match self {
            Self::Fit(found) => found,
            Self::Cv(found) => found,
            Self::Ridge(found) => found,
            Self::Pcr(found) => found,
            Self::Subset(found) => found,
            Self::Bootstrap(found) => found,
            Self::Compare(found) => found,
        }
    }
}

/// The ways in which a result is told.
pub(crate) trait Described {
    fn device(&self) -> Option<&Device>;

    /// Its own keys in JSON.
    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a>;

    /// The models whose coefficients its page sets side by side.
    fn shown(&self) -> Headed<'_> {
        Vec::new()
    }

    /// All of its page below the heading.
    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>);

    /// One of its [`table_names`].
    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a>;

    fn kept(&self) -> Kept<'_>;
}

/// The models of a result that can predict.
#[derive(Default)]
pub(crate) struct Kept<'a> {
    /// What tells them apart.
    pub parameter: &'static str,
    pub models: Vec<Candidate<'a>>,
    pub best: Option<usize>,
    pub one_se: Option<usize>,
}

impl<'a> Kept<'a> {
    fn penalised(models: impl IntoIterator<Item = &'a Model>) -> Self {
        let models = models.into_iter().map(Candidate::Penalised).collect();
        Self { parameter: "lambda", models, ..Self::default() }
    }
}

pub(crate) enum Candidate<'a> {
    Penalised(&'a Model),
    /// A model, and its value of the parameter.
    At(f64, &'a Linear),
}

impl<'a> Candidate<'a> {
    pub fn linear(&self) -> &'a Linear {
        match *self {
            Self::Penalised(model) => model,
            Self::At(_, linear) => linear,
        }
    }
}

impl From<&Candidate<'_>> for Saved {
    fn from(candidate: &Candidate) -> Self {
        match *candidate {
            Candidate::Penalised(model) => model.into(),
            Candidate::At(at, linear) => Self { at, details: BTreeMap::new(), linear: linear.clone() },
        }
    }
}

/// Refuses options that the command would ignore, given its other options.
pub(crate) fn check(job: &Job, command: Command, labels: Labels) -> Result<()> {
    let Job { options, spelling, .. } = job;
    let (validation, lambdas) = (format!("the validation {}", spelling.options), spelling.name("lambdas"));
    let validates = options.validates(labels);
    match (command, options.lambdas.as_deref()) {
        (Command::Cv, _) if options.inner_folds.is_some() && !options.nested => {
            refuse!("{} has no use without {}", spelling.name("inner_folds"), spelling.name("nested"))
        }
        (Command::Ridge, _) if validates && options.rule != Some(Rule::Cv) => {
            let [cv, loo] = [Rule::Cv, Rule::Loo].map(|rule| spelling.set("rule", rule));
            refuse!("{validation} apply to {cv} alone; add that, or use {loo} for the least PRESS")
        }
        (Command::Pcr, _) if validates && !pcr::validates(options) => {
            let [components, cv] = ["components", "cv"].map(|keyword| spelling.name(keyword));
            refuse!("{validation} have no use with {components} alone; add {cv} to choose among them")
        }
        (Command::Bootstrap, Some(_)) if validates => {
            refuse!("{validation} choose lambda, so they have no use with {lambdas}")
        }
        (Command::Bootstrap, Some(given)) if given.len() != 1 => refuse!(
            "{lambdas} has {} values, but the bootstrap studies one model; give one, or none to cross-validate",
            given.len()
        ),
        _ => Ok(()),
    }
}

pub(crate) fn run(job: &Job, command: Command, data: &Data, remarks: &mut Remarks) -> Result<Fitted> {
    let problem = || data.rows.in_memory((job.spelling.command)(command));
    Ok(match command {
        Command::Fit => Fitted::Fit(fit::run(job, data, remarks)?),
        Command::Cv => Fitted::Cv(cv::run(job, data, remarks)?),
        Command::Ridge => Fitted::Ridge(ridge::run(job, data, remarks)?),
        Command::Pcr => Fitted::Pcr(pcr::run(job, problem()?, data.labels, remarks)?),
        Command::Subset => Fitted::Subset(subset::run(job, problem()?, data.labels, remarks)?),
        Command::Bootstrap => Fitted::Bootstrap(bootstrap::run(job, problem()?, data, remarks)?),
        Command::Compare => Fitted::Compare(compare::run(job, problem()?, data.labels, remarks)?),
    })
}

/// The tables of a result, the main one first.
pub(crate) fn table_names(command: Command, options: &Options) -> Vec<&'static str> {
    let (always, extra): (&[&str], _) = match command {
        Command::Fit => (&["coefficients", "models"], None),
        Command::Cv => {
            (&["coefficients", "models", "errors", "path"], options.out_of_fold.then_some("out-of-fold"))
        }
        Command::Ridge => {
            (&["coefficients", "models", "rules", "spectrum"], options.covariance.then_some("covariance"))
        }
        Command::Pcr | Command::Subset => (&["coefficients", "models"], None),
        Command::Bootstrap => (&["coefficients", "errors"], None),
        Command::Compare => (&["methods"], None),
    };
    always.iter().copied().chain(extra).collect()
}
