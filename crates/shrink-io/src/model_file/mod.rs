//! Saved models, with all that is needed to predict from a table.

mod json;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use shrink_core::{Family, Linear, Model};

use crate::names::{printable, quoted};
use crate::{Encoding, Error, Response, Result, Schema, write_atomic};

/// A value that is typed in matches a saved one to five digits, as many as the program's tables show.
const NEAR: f64 = 5e-5;

/// The content of a model file. `docs/model-file.md` describes its JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFile {
    /// How links become means.
    pub family: Family,
    /// How a table's columns become the features.
    pub encoding: Encoding,
    /// The responses or classes.
    pub response: Response,
    /// The columns that are added to the links: none, one for all, or one for each output.
    pub offset_columns: Vec<String>,
    /// What tells the models apart: `lambda`, `k`, `components` or `size`.
    pub parameter: String,
    /// The models. There is at least one.
    pub models: Vec<Saved>,
    /// The place among them of the model that validation found best.
    pub best: Option<usize>,
    /// The place of the simplest model within one standard error of that.
    pub one_se: Option<usize>,
}

/// One model of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    /// Its value of the file's parameter.
    pub at: f64,
    /// Other figures about it, such as `alpha` and `kkt`. Those that are not finite are not written.
    pub details: BTreeMap<String, f64>,
    /// Its intercepts and coefficients.
    pub linear: Linear,
}

impl From<&Model> for Saved {
    fn from(model: &Model) -> Self {
        let details = [
            ("alpha", model.alpha()),
            ("gamma", model.gamma()),
            ("deviance_ratio", model.deviance_ratio()),
            ("kkt", model.kkt()),
        ];
        Self {
            at: model.lambda(),
            details: details.map(|(name, value)| (name.into(), value)).into(),
            linear: Linear::clone(model),
        }
    }
}

impl ModelFile {
    /// Models that were fitted to the data that `schema` describes, with none marked.
    pub fn new(schema: &Schema, family: Family, parameter: impl Into<String>, models: Vec<Saved>) -> Self {
        Self {
            family,
            encoding: schema.encoding.clone(),
            response: schema.response.clone(),
            offset_columns: schema.offset_columns.clone(),
            parameter: parameter.into(),
            models,
            best: None,
            one_se: None,
        }
    }

    /// Writes the file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomic(path, self.to_json()?.as_bytes())
    }

    /// Reads a file, and checks that its parts agree.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(content) => json::read(&file, BufReader::new(content)),
            Err(cause) => Err(Error::Unreadable { file, cause }),
        }
    }

    /// The file's text. Parts that disagree are refused, so that what is written can be read.
    pub fn to_json(&self) -> Result<String> {
        self.check().and_then(|()| json::write(self)).map_err(Error::Inconsistent)
    }

    /// Reads a file's text.
    pub fn from_json(text: &str) -> Result<Self> {
        json::read("the text", text.as_bytes())
    }

    /// The model that `at` names: `best`, `one_se`, or a value of the parameter. `None` is the best, or the only one.
    pub fn select(&self, at: Option<&str>) -> Result<&Saved> {
        let parameter = printable(&self.parameter);
        let refuse = |why: String| {
            let values = || self.models.iter().map(|model| model.at);
            let (least, most) = (values().fold(f64::INFINITY, f64::min), values().fold(0.0, f64::max));
            let count = self.models.len();
            Error::NoSuchModel(format!(
                "{why}; the file holds {count} model(s), with {parameter} from {least} to {most}"
            ))
        };
        let marked = |mark: Option<usize>, why: String| {
            mark.and_then(|at| self.models.get(at)).ok_or_else(|| refuse(why))
        };
        let unmarked =
            |mark| format!("no model is marked {mark}, as those of `shrink cv` are: give --at a {parameter}");
        match at.map(str::trim) {
            None => marked(
                self.best.or((self.models.len() == 1).then_some(0)),
                format!("choose a {parameter} with --at"),
            ),
            Some("best") => marked(self.best, unmarked("best")),
            Some("one_se" | "one-se") => marked(self.one_se, unmarked("one_se")),
            Some(text) => match text.parse::<f64>().ok().filter(|value| value.is_finite()) {
                Some(value) => self.nearest(value).map_err(refuse),
                None => {
                    Err(refuse(format!("--at is {}, but must be best, one_se or a number", quoted(text))))
                }
            },
        }
    }

    /// Among equals, as where several α share a λ, the model that is most like the best.
    fn nearest(&self, value: f64) -> Result<&Saved, String> {
        let best = self.best.and_then(|at| self.models.get(at));
        let unlike = |model: &Saved| {
            let differs =
                |name: &&str| best.is_some_and(|best| best.details.get(*name) != model.details.get(*name));
            ["alpha", "gamma"].into_iter().filter(differs).count()
        };
        let distance = |model: &Saved| (model.at - value).abs();
        let nearest = self
            .models
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)).then(unlike(a).cmp(&unlike(b))));
        let (nearest, parameter) = (nearest.ok_or("there is no model")?, printable(&self.parameter));
        if distance(nearest) <= NEAR * nearest.at.abs() {
            return Ok(nearest);
        }
        let command = match &*self.parameter {
            "lambda" => format!("`shrink fit --lambda {value} --save FILE`"),
            _ => "--save".into(),
        };
        Err(format!(
            "no model was saved at {parameter} {value}, and the nearest is at {}: fit one with {command}",
            nearest.at
        ))
    }

    /// Says which parts disagree.
    fn check(&self) -> Result<(), String> {
        let outputs = match (&self.response, self.family) {
            (Response::Numbers(names), Family::Gaussian) if !names.is_empty() => names.len(),
            (Response::Numbers(names), Family::Poisson) if names.len() == 1 => 1,
            (Response::Classes { labels, .. }, Family::Binomial) if labels.len() == 2 => 1,
            (Response::Classes { labels, .. }, Family::Multinomial) if labels.len() >= 2 => labels.len(),
            _ => return Err("its targets or classes do not suit its family".into()),
        };
        if self.offset_columns.len() > 1 && self.offset_columns.len() != outputs {
            return Err(format!("it needs one offset, or one for each of its {outputs} output(s)"));
        }
        if self.models.is_empty() {
            return Err("it holds no model".into());
        }
        if [self.best, self.one_se].into_iter().flatten().any(|at| at >= self.models.len()) {
            return Err("best or one_se is not the place of a model".into());
        }
        for (number, Saved { at, linear, .. }) in self.models.iter().enumerate() {
            if (linear.outputs(), linear.predictors()) != (outputs, self.encoding.width()) {
                return Err(format!(
                    "model {number} needs {outputs} output(s) of {} features",
                    self.encoding.width()
                ));
            }
            if !linear
                .support()
                .map(|(_, value)| value)
                .chain(linear.intercepts())
                .chain([*at])
                .all(f64::is_finite)
            {
                return Err(format!("model {number} has a value that is not finite"));
            }
        }
        Ok(())
    }
}
