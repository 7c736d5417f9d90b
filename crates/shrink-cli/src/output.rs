//! What all commands print alike: tables, numbers, notices and JSON.

use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use shrink::{Device, Error, Linear, Model, Precision};
use shrink_io::{Dataset, printable};

/// The most predictors that a table lists.
const MOST_ROWS: usize = 60;

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(std::io::stderr(), "{kind}: {message}");
}

/// Tells of anything that the user would not expect of these models.
pub fn remark<'a>(
    models: impl IntoIterator<Item = &'a Model>,
    (converged, kkt): (bool, f64),
    device: &Device,
) {
    match &device.after {
        Some(Error::Device(cause)) => {
            say("note", format_args!("the GPU failed ({cause}), so the CPU did the work"))
        }
        Some(failure) => say("note", format_args!("{failure}, so the CPU did the work")),
        None => {}
    }
    if !converged {
        say("warning", format_args!("not every model reached the tolerance; the largest kkt is {kkt:.1e}"));
    }
    if let Some(model) = models.into_iter().find(|model| !model.is_unique()) {
        let which = if model.alpha() == 0.0 { "the one of least norm" } else { "one of them" };
        say(
            "note",
            format_args!(
                "the predictors depend on each other, so lambda 0 has many solutions; this is {which}"
            ),
        );
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

/// Where a result was computed, in JSON.
#[derive(Serialize)]
pub struct Place<'a> {
    device: &'a str,
    precision: &'static str,
}

impl<'a> From<&'a Device> for Place<'a> {
    fn from(device: &'a Device) -> Self {
        Self {
            device: &device.name,
            precision: if device.precision == Precision::F64 { "f64" } else { "f32" },
        }
    }
}

pub fn heading(target: &str, data: &Dataset, device: &Device) -> String {
    let Place { device, precision } = device.into();
    let (target, rows, predictors) = (printable(target), data.rows, data.features.len());
    format!("{target}: {rows} rows, {predictors} predictors, on {} in {precision}", printable(device))
}

/// Five significant digits, without an exponent where that is as short.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e7 => format!("{value:.*}", (4.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.4e}"),
    }
}

/// A table whose first `labels` columns are text, and the others numbers.
pub fn table(header: &[impl ToString], labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(ToString::to_string)).add_rows(rows);
    table.column_iter_mut().skip(labels).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt() + "\n"
}

/// The coefficients of some models side by side, with a dot for zero.
pub fn coefficients(features: &[String], models: &[(String, &Linear)]) -> String {
    let header: Vec<&str> =
        ["coefficient"].into_iter().chain(models.iter().map(|(name, _)| &**name)).collect();
    let values: Vec<Vec<f64>> = models.iter().map(|(_, model)| model.coefficients()).collect();
    let used = |&j: &usize| features.len() <= MOST_ROWS || values.iter().any(|values| values[j] != 0.0);
    let shown: Vec<usize> = (0..features.len()).filter(used).collect();
    let cell = |value: f64| if value == 0.0 { ".".to_owned() } else { number(value) };
    let intercepts =
        ["(intercept)".to_owned()].into_iter().chain(models.iter().map(|(_, model)| cell(model.intercept())));
    let row = |&j: &usize| {
        [printable(&features[j])].into_iter().chain(values.iter().map(|values| cell(values[j]))).collect()
    };
    let text =
        table(&header, 1, [intercepts.collect()].into_iter().chain(shown.iter().take(MOST_ROWS).map(row)));
    match (shown.len().saturating_sub(MOST_ROWS), features.len() - shown.len()) {
        (0, 0) => text,
        (0, unused) => format!("{text}The other {unused} predictors are 0.\n"),
        (more, _) => format!("{text}{more} more predictors are in use; --json gives them all.\n"),
    }
}

/// At most `most` evenly spread indices below `length`, with both ends.
pub fn spread(length: usize, most: usize) -> impl Iterator<Item = usize> {
    let count = length.min(most);
    (0..count).map(move |i| i * (length - 1) / (count.max(2) - 1))
}
