//! The JSON of a model file.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};
use shrink_core::{Family, Linear};

use super::{ModelFile, Saved};
use crate::{Encoding, Error, Missing, Predictor, Response, Result};

const FORMAT: &str = "shrink-model";
/// Version 2 allows a list of offsets. A file without one is written as version 1, which every shrink reads.
const VERSION: u64 = 2;
const FAMILIES: [(Family, &str); 4] = [
    (Family::Gaussian, "gaussian"),
    (Family::Binomial, "binomial"),
    (Family::Poisson, "poisson"),
    (Family::Multinomial, "multinomial"),
];

/// What every version has.
#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    version: Option<u64>,
}

/// Unknown keys are refused: a misspelt `offset` or `levels` would otherwise change the predictions.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: String,
    version: u64,
    family: String,
    targets: Vec<String>,
    classes: Option<Vec<String>>,
    offset: Option<Offset>,
    missing: Missing,
    predictors: Vec<Predictor>,
    parameter: String,
    best: Option<usize>,
    one_se: Option<usize>,
    models: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "the offset must be a name, a list of names, or null")]
enum Offset {
    Shared(String),
    Each(Vec<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    at: f64,
    details: BTreeMap<String, f64>,
    outputs: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Output {
    intercept: f64,
    features: Vec<usize>,
    coefficients: Vec<f64>,
}

pub(super) fn write(file: &ModelFile) -> Result<String, String> {
    let (targets, classes) = match file.response.clone() {
        Response::Numbers(names) => (names, None),
        Response::Classes { column, labels } => (vec![column], Some(labels)),
    };
    let family =
        FAMILIES.iter().find(|(family, _)| *family == file.family).ok_or("its family has no name")?;
    let (version, offset) = match &file.offset_columns[..] {
        [] => (1, None),
        [name] => (1, Some(Offset::Shared(name.clone()))),
        names => (2, Some(Offset::Each(names.into()))),
    };
    let document = Document {
        format: FORMAT.into(),
        version,
        family: family.1.into(),
        targets,
        classes,
        offset,
        missing: file.encoding.missing(),
        predictors: file.encoding.predictors().into(),
        parameter: file.parameter.clone(),
        best: file.best,
        one_se: file.one_se,
        models: file.models.iter().map(Entry::new).collect(),
    };
    serde_json::to_string(&document).map(|text| text + "\n").map_err(|error| error.to_string())
}

pub(super) fn read(file: &str, mut content: impl BufRead) -> Result<ModelFile> {
    let unreadable = |cause| Error::Unreadable { file: file.into(), cause };
    let damaged = |why: String| Error::Damaged { file: file.into(), why };
    // A table of gigabytes that was given by mistake is not worth reading.
    let start = content.fill_buf().map_err(unreadable)?;
    let skip = if start.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    if !start[skip..].trim_ascii_start().starts_with(b"{") {
        return Err(damaged("it is not a JSON object".into()));
    }
    let mut text = Vec::new();
    Read::read_to_end(&mut content, &mut text).map_err(unreadable)?;
    let text = &text[skip..];
    match serde_json::from_slice(text).map_err(|error| damaged(error.to_string()))? {
        Heading { format, .. } if format.as_deref() != Some(FORMAT) => {
            Err(damaged(format!("its format is not \"{FORMAT}\"")))
        }
        Heading { version: Some(1..=VERSION), .. } => serde_json::from_slice(text)
            .map_err(|error| error.to_string())
            .and_then(Document::into_file)
            .map_err(damaged),
        Heading { version: Some(version), .. } if version > VERSION => {
            Err(Error::Newer { file: file.into(), version, known: VERSION })
        }
        _ => Err(damaged("it has no version".into())),
    }
}

impl Document {
    fn into_file(mut self) -> Result<ModelFile, String> {
        let family = FAMILIES.iter().find(|(_, name)| *name == self.family).ok_or("its family is unknown")?;
        let response = match self.classes {
            None => Response::Numbers(self.targets),
            Some(labels) if self.targets.len() == 1 => {
                Response::Classes { column: self.targets.remove(0), labels }
            }
            Some(_) => return Err("classes need one target".into()),
        };
        let offset_columns = match self.offset {
            None => Vec::new(),
            Some(Offset::Shared(name)) => vec![name],
            Some(Offset::Each(names)) if self.version >= 2 => names,
            Some(Offset::Each(_)) => return Err("a list of offsets needs version 2".into()),
        };
        let encoding = Encoding::new(self.predictors, self.missing).map_err(|error| error.to_string())?;
        let saved = |(number, entry): (usize, Entry)| {
            entry.into_saved(encoding.width()).map_err(|why| format!("in model {number}, {why}"))
        };
        let file = ModelFile {
            family: family.0,
            models: self.models.into_iter().enumerate().map(saved).collect::<Result<_, _>>()?,
            encoding,
            response,
            offset_columns,
            parameter: self.parameter,
            best: self.best,
            one_se: self.one_se,
        };
        file.check().map(|()| file)
    }
}

impl Entry {
    fn new(saved: &Saved) -> Self {
        let output = |k| {
            let linear = saved.linear.output(k);
            let (features, coefficients) = linear.support().unzip();
            Output { intercept: linear.intercept(), features, coefficients }
        };
        let details = saved.details.clone().into_iter().filter(|(_, value)| value.is_finite()).collect();
        Self { at: saved.at, details, outputs: (0..saved.linear.outputs()).map(output).collect() }
    }

    fn into_saved(self, width: usize) -> Result<Saved, String> {
        for Output { features, coefficients, .. } in &self.outputs {
            if features.len() != coefficients.len() {
                return Err("features and coefficients differ in number".into());
            }
            if !features.is_sorted_by(|a, b| a < b) || features.last().is_some_and(|&last| last >= width) {
                return Err(format!("the features must ascend and be below {width}"));
            }
        }
        let outputs = self.outputs.into_iter().map(|output| {
            (output.intercept, output.features.into_iter().zip(output.coefficients).collect::<Vec<_>>())
        });
        let linear = Linear::new(width, outputs).map_err(|error| error.to_string())?;
        Ok(Saved { at: self.at, details: self.details, linear })
    }
}
