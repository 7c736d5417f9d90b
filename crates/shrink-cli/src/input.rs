//! From flags to the data.

use std::path::Path;

use anyhow::{Result, bail};
use shrink_front::Labels;
use shrink_io::{Input, Roles, Source};

use crate::arguments::{Files, Label, Missing, Request};
use crate::files::{self, STANDARD};
use crate::progress::Gauge;

const CREDIT: &str = "example:credit";
const DIABETES: &str = "example:diabetes";

fn source(path: &Path) -> Source<'_> {
    match path.to_str() {
        Some(CREDIT) => Source::Bytes { name: CREDIT, bytes: include_bytes!("../data/credit.csv") },
        Some(DIABETES) => Source::Bytes { name: DIABETES, bytes: include_bytes!("../data/diabetes.csv") },
        Some(STANDARD) => Source::Stdin,
        _ => Source::Path(path),
    }
}

/// Opens the files, and has each pass over them move the gauge.
pub fn open<'a>(files: &'a Files, gauge: &Gauge, doing: &'static str) -> Result<Input<'a>> {
    if files.paths.iter().filter(|path| path.as_os_str() == STANDARD).count() > 1 {
        bail!("standard input can be read only once, but - is given several times");
    }
    let (sources, gauge): (Vec<_>, _) =
        (files.paths.iter().map(|path| source(path)).collect(), gauge.clone());
    Ok(Input::open(&sources, files.sheet.as_deref())?.watch(move |done, total| {
        gauge.set(doing, done, total);
        !files::is_interrupted()
    }))
}

pub fn roles(request: &Request) -> Roles {
    let data = &request.data;
    // The reader joins the parts again if a column's name holds the commas.
    let split =
        |names: &Option<String>| names.iter().flat_map(|names| names.split(',')).map(str::to_owned).collect();
    Roles {
        targets: split(&data.target),
        classes: request.options.family.has_classes(),
        features: data.features.clone(),
        drop: data.drop.clone(),
        categorical: data.categorical.clone(),
        missing: data.missing.into(),
        weights: data.weights.clone(),
        offsets: split(&data.offset),
        label: request.label.as_ref().map(|(_, column)| column.clone()),
    }
}

impl Request {
    /// What the column of labels holds, given its `values`.
    pub fn labels<'a>(&self, values: &'a [usize]) -> Labels<'a> {
        match self.label {
            None => Labels::None,
            Some((Label::Folds, _)) => Labels::Folds(values),
            Some((Label::Groups, _)) => Labels::Groups(values),
            Some((Label::Strata, _)) => Labels::Strata(values),
        }
    }
}

impl From<Missing> for shrink_io::Missing {
    fn from(missing: Missing) -> Self {
        match missing {
            Missing::Refuse => Self::Refuse,
            Missing::Drop => Self::Drop,
            Missing::Mean => Self::Mean,
        }
    }
}
