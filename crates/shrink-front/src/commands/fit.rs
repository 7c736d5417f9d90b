//! The models along a path of λ.

use serde::{Deserialize, Serialize};
use shrink::prelude::*;
use shrink::{Criteria, Device, Linear, Model, Path};

use super::{Described, Kept};
use crate::coefficients::{self, Headed};
use crate::outcome::About;
use crate::page::{COLUMNS, Page, ROWS, spread};
use crate::remarks::Remarks;
use crate::table::number;
use crate::value::{Fields, fields};
use crate::{Cell, Command, Data, Job, Result, Style, Table, Value};

/// What `fit` finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Found {
    /// The models.
    Path(Path),
    /// The models, with their information criteria.
    Criteria(Criteria),
}

pub(super) fn run(job: &Job, data: &Data, remarks: &mut Remarks) -> Result<Found> {
    let net = job.net(data)?;
    let found = match job.options.criteria {
        true => Found::Criteria(net.criteria(data.rows.in_memory(job.spelling.name("criteria"))?)?),
        false => Found::Path(net.fit(&data.rows.source())?),
    };
    let path = found.path();
    remarks.on_models(path.models(), (path.converged(), path.kkt()), path.device());
    Ok(found)
}

/// Every model of a path, each headed by its λ in full.
pub(super) fn headed(path: &Path) -> Headed<'_> {
    path.models().iter().map(|model| (format!("lambda={:?}", model.lambda()), &**model)).collect()
}

impl Found {
    /// The models.
    pub fn path(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Criteria(criteria) => &criteria.path,
        }
    }

    fn criteria(&self) -> Option<&Criteria> {
        match self {
            Self::Path(_) => None,
            Self::Criteria(criteria) => Some(criteria),
        }
    }

    fn models<'a>(&'a self, about: &About, most: usize) -> Table<'a> {
        let (models, criteria) = (self.path().models(), self.criteria());
        let row = move |at: usize| {
            let model = &models[at];
            let extra = criteria.into_iter().flat_map(|each| [each.df[at], each.aic[at], each.bic[at]]);
            let (explained, kkt) = (Style::Fixed(4).of(model.deviance_ratio()), Style::Size.of(model.kkt()));
            let own = [number(model.lambda()), Cell::Count(model.nonzero()), explained, kkt];
            own.into_iter().chain(extra.map(number)).collect()
        };
        let header = ["lambda", "nonzero", about.explained(), "kkt", "df", "AIC", "BIC"];
        Table::new(&header[..if criteria.is_some() { 7 } else { 4 }], 0, spread(models.len(), most).map(row))
    }
}

impl Described for Found {
    fn device(&self) -> Option<&Device> {
        Some(self.path().device())
    }

    fn fields<'a>(&'a self, _: &'a About) -> Fields<'a> {
        let models = self.path().models();
        let linear: Vec<&Linear> = models.iter().map(|model| &**model).collect();
        let mut all = fields! {
            alpha: models[0].alpha(),
            gamma: models[0].gamma(),
            lambda: Value::numbers(models.iter().map(Model::lambda)),
            intercept: Value::intercepts(&linear),
            coefficients: Value::Models(linear),
            nonzero: Value::Counts(models.iter().map(|model| model.nonzero()).collect()),
            deviance_ratio: Value::numbers(models.iter().map(Model::deviance_ratio)),
            kkt: Value::numbers(models.iter().map(Model::kkt)),
            converged: Value::Bools(models.iter().map(Model::converged).collect()),
            unique: Value::Bools(models.iter().map(Model::is_unique).collect()),
        };
        if let Some(Criteria { df, aic, bic, .. }) = self.criteria() {
            all.extend(fields! { df: df, aic: aic, bic: bic });
        }
        all
    }

    fn shown(&self) -> Headed<'_> {
        let models = self.path().models();
        let chosen: Vec<(&str, &Model)> = match self.criteria() {
            Some(criteria) => {
                vec![("least AIC, ", criteria.best_by_aic()), ("least BIC, ", criteria.best_by_bic())]
            }
            None => spread(models.len(), COLUMNS).map(|at| ("", &models[at])).collect(),
        };
        chosen
            .into_iter()
            .map(|(name, model)| (format!("{name}λ {}", number(model.lambda())), &**model))
            .collect()
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        let models = self.path().models();
        page.line(about.title(&models[0])).gap().table(self.models(about, ROWS)).gap();
        coefficients::show(about, self.shown(), page);
        if models.len() > if self.criteria().is_some() { ROWS } else { COLUMNS } {
            let (whole, cv) = (about.spelling.whole, (about.spelling.command)(Command::Cv));
            let count = models.len();
            page.gap().line(format!(
                "These are some of the {count} models; {whole} gives them all, and {cv} chooses one."
            ));
        }
    }

    fn table<'a>(&'a self, about: &'a About, name: &str) -> Table<'a> {
        match name {
            "models" => self.models(about, usize::MAX),
            _ => coefficients::whole(about, headed(self.path())),
        }
    }

    fn kept(&self) -> Kept<'_> {
        Kept::penalised(self.path().models())
    }
}
