//! The result of a job, with the names that make it readable.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shrink::{Device, Linear, Model, Precision};
use shrink_io::{Encoding, ModelFile, Response, Saved, printable};
use shrink_plot::{Figure, Report};

use crate::commands::{self, Described};
use crate::error::refuse;
use crate::page::{Page, counted};
use crate::value::fields;
use crate::{
    Command, Data, Error, Family, Fitted, Names, Options, Remark, Result, Spelling, Table, Value, figures,
};

/// What a [`Job`](crate::Job) found. It holds no rows, and makes its tables and figures when they are asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub(crate) about: About,
    pub(crate) fitted: Fitted,
    pub(crate) remarks: Vec<Remark>,
}

/// The job and the data behind a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct About {
    pub command: Command,
    pub options: Options,
    pub names: Arc<Names>,
    /// Unknown if they are with other workers.
    pub rows: Option<usize>,
    pub predictors: usize,
    /// The rough spread of some predictors, by which a page picks the strongest.
    pub units: BTreeMap<usize, f64>,
    #[serde(skip)]
    pub spelling: Spelling,
}

impl About {
    /// The name of a class or a response.
    pub fn output(&self, k: usize) -> Cow<'_, str> {
        if self.options.family.has_classes() { self.names.class(k) } else { self.names.target(k) }
    }

    /// The sentence below a table that shows a part.
    pub fn part(&self, which: impl Display) -> String {
        format!("These are {which}; {} gives them all.", self.spelling.whole)
    }

    /// What a deviance ratio is called in a table.
    pub fn explained(&self) -> &'static str {
        if self.options.family == Family::Gaussian { "R²" } else { "deviance ratio" }
    }

    /// What kind of penalised model this is.
    pub fn title(&self, model: &Model) -> String {
        let mut title = match model.alpha() {
            0.0 => "Ridge".to_owned(),
            1.0 => "Lasso".to_owned(),
            alpha => format!("Elastic net with alpha {alpha}"),
        };
        if self.options.adaptive.is_some() {
            title = format!("Adaptive {}", title.to_lowercase());
        }
        if model.gamma() != 1.0 {
            title += &format!(" (relaxed, gamma {})", model.gamma());
        }
        title
    }
}

fn precision(device: &Device) -> &'static str {
    if device.precision == Precision::F64 { "f64" } else { "f32" }
}

impl Outcome {
    fn described(&self) -> &dyn Described {
        self.fitted.described()
    }

    /// The command that made it.
    pub fn command(&self) -> Command {
        self.about.command
    }

    /// The options that made it.
    pub fn options(&self) -> &Options {
        &self.about.options
    }

    /// The names of the data's columns.
    pub fn names(&self) -> &Names {
        &self.about.names
    }

    /// The library's own result.
    pub fn result(&self) -> &Fitted {
        &self.fitted
    }

    /// Notes and warnings, for the front to pass on.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    /// The model that predicts unless another is asked for: the best, or the only one.
    pub fn model(&self) -> Option<&Linear> {
        let kept = self.described().kept();
        kept.best.or((kept.models.len() == 1).then_some(0)).map(|at| kept.models[at].linear())
    }

    pub(crate) fn outputs(&self) -> usize {
        self.described().kept().models.first().map_or(1, |model| model.linear().outputs())
    }

    /// Every figure of the result, under its key in JSON.
    pub fn fields(&self) -> Vec<(&'static str, Value<'_>)> {
        let About { command, options, names, predictors, .. } = &self.about;
        let mut all = fields! { features: Value::Features(names, *predictors) };
        if matches!(command, Command::Fit | Command::Cv | Command::Bootstrap) {
            all.extend(fields! { family: options.family.word() });
        }
        let outputs = || Value::list((0..self.outputs().max(2)).map(|k| self.about.output(k)));
        if options.family.has_classes() {
            all.extend(fields! { classes: outputs() });
        } else if self.outputs() > 1 {
            all.extend(fields! { responses: outputs() });
        }
        all.extend(self.described().fields(&self.about));
        if let Some(device) = self.described().device() {
            all.extend(fields! { device: &*device.name, precision: precision(device) });
        }
        all
    }

    /// The [`fields`](Self::fields) as one object.
    pub fn json(&self) -> Value<'_> {
        self.fields().into()
    }

    fn targets(&self) -> Vec<String> {
        match (&self.about.names.targets[..], self.outputs()) {
            ([], outputs @ 2..) if !self.about.options.family.has_classes() => {
                (0..outputs).map(|k| self.about.names.target(k).into_owned()).collect()
            }
            ([], _) => vec!["y".to_owned()],
            (targets, _) => targets.to_vec(),
        }
    }

    fn page(&self) -> Page<'_> {
        let About { options, rows, predictors, .. } = &self.about;
        let mut heading = printable(&self.targets().join(", "));
        heading += &match options.family {
            Family::Gaussian => String::new(),
            Family::Binomial => format!(" (binomial; the event is {})", printable(&self.about.output(1))),
            family => format!(" ({family})"),
        };
        let rows = rows.map_or(String::new(), |rows| counted(rows, "row") + ", ");
        heading += &format!(": {rows}{}", counted(*predictors, "predictor"));
        if let Some(device) = self.described().device() {
            heading += &format!(", on {} in {}", printable(&device.name), precision(device));
        }
        let mut page = Page::default();
        page.line(heading);
        self.described().page(&self.about, &mut page);
        page
    }

    /// The result as sentences and tables for a terminal. It shows a part of whatever is large, and says so.
    pub fn text(&self) -> String {
        self.page().text()
    }

    /// The names of its [tables](Self::table), the main one first.
    pub fn table_names(&self) -> Vec<&'static str> {
        commands::table_names(self.about.command, &self.about.options)
    }

    /// One of its tables, whole and at full precision.
    pub fn table(&self, name: &str) -> Result<Table<'_>> {
        one_of("table", name, &self.table_names())?;
        Ok(self.described().table(&self.about, name))
    }

    /// The names of its [figures](Self::figure), the main one first.
    pub fn figure_names(&self) -> Vec<&'static str> {
        figures::names(self.about.command, &self.about.options, self.outputs() > 1)
    }

    /// One of its figures.
    ///
    /// Residuals, and a ridge trace around a single k, need the `data` of the job again. With it, paths are drawn
    /// in standardized units.
    pub fn figure(&self, name: &str, data: Option<&Data>) -> Result<Figure> {
        self.figures(&[name], data)?.remove(0)
    }

    /// Several [figures](Self::figure), which share their passes over the data. Each may be the reason why it
    /// cannot be drawn.
    pub fn figures(&self, names: &[&str], data: Option<&Data>) -> Result<Vec<Result<Figure>>> {
        names.iter().try_for_each(|name| one_of("figure", name, &self.figure_names()))?;
        let mut drawing = figures::Drawing::new(self, data)?;
        let draw = |name: &&str| match drawing.draw(name) {
            Err(error) if error.is_failure() => Err(error),
            Err(error) => Ok(Err(error.headed(format_args!("the figure \"{name}\" cannot be drawn")))),
            figure => Ok(figure),
        };
        names.iter().map(draw).collect()
    }

    /// One self-contained HTML page: the `command` that made the result, any `notes` on reading its data, its
    /// tables, and these [`figures`](Self::figures).
    pub fn report(&self, command: &str, notes: &[String], figures: &[Result<Figure>]) -> String {
        let mut report = Report::new(format!("shrink {}: {}", self.about.command, self.targets().join(", ")));
        if !command.is_empty() {
            report.command(command);
        }
        let remarks = self.remarks.iter().map(|remark| (remark.warning, &remark.text));
        for (warning, text) in notes.iter().map(|note| (false, note)).chain(remarks) {
            report.paragraph(format!("{}: {text}.", if warning { "Warning" } else { "Note" }));
        }
        self.page().add_to(report.heading("Result"));
        if !figures.is_empty() {
            report.heading("Figures");
        }
        for figure in figures {
            match figure {
                Ok(figure) => report.figure(figure),
                Err(why) => report.paragraph(format!("Note: {why}.")),
            };
        }
        report.html()
    }

    /// The models, ready to be saved or to predict. Without an `encoding`, each predictor is a column of numbers.
    pub fn model_file(&self, encoding: Option<Encoding>, offset_columns: Vec<String>) -> Result<ModelFile> {
        let (About { command, options, names, predictors, spelling, .. }, kept) =
            (&self.about, self.described().kept());
        if kept.models.is_empty() {
            refuse!("{} makes no model to save or to predict with", (spelling.command)(*command));
        }
        let features =
            || (0..*predictors).map(|column| names.feature(column).into_owned()).collect::<Vec<_>>();
        let response = match options.family.has_classes() {
            true => Response::Classes {
                column: self.targets().remove(0),
                labels: (0..self.outputs().max(2)).map(|k| names.class(k).into_owned()).collect(),
            },
            false => Response::Numbers(self.targets()),
        };
        Ok(ModelFile {
            family: options.family.into(),
            encoding: encoding.map_or_else(|| Encoding::numeric(features()), Ok)?,
            response,
            offset_columns,
            parameter: kept.parameter.to_owned(),
            models: kept.models.iter().map(Saved::from).collect(),
            best: kept.best,
            one_se: kept.one_se,
        })
    }

    /// The whole result, exactly, for [`from_bytes`](Self::from_bytes) of the same version of shrink.
    pub fn to_bytes(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a result has nothing that MessagePack lacks")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        rmp_serde::from_slice(bytes).map_err(|cause| {
            Error::new(format_args!("this result is damaged, or from another version of shrink ({cause})"))
        })
    }
}

/// Refuses a name that is not among the `known`.
pub(crate) fn one_of(what: &str, name: &str, known: &[&str]) -> Result<()> {
    match known {
        _ if known.contains(&name) => Ok(()),
        [] => refuse!("this result has no {what}s"),
        _ => refuse!("this result has no {what} \"{}\"; choose among {}", printable(name), known.join(", ")),
    }
}
