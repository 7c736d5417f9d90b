//! What all commands print alike: tables, numbers, notices and JSON.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use anyhow::{Result, bail};
use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use shrink::{Device, Edge, Error, Linear, Model, Precision};
use shrink_io::{Dataset, printable};

use crate::arguments;

/// The most predictors that a table lists.
pub const MOST_ROWS: usize = 60;

/// The most models that a table lists, and the most whose coefficients stand side by side.
pub const ROWS: usize = 25;
pub const COLUMNS: usize = 6;

pub fn print(text: &str) -> Result<()> {
    write(|out| out.write_all(text.as_bytes()))
}

/// Writes JSON as it is made, since it can be far larger than the result that it describes.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    write(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// A reader that stops early, as `head` does, is no failure.
fn write(emit: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match emit(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("the result could not be written: {error}")
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

/// Tells of anything that the user would not expect of these models.
pub fn remark<'a>(
    models: impl IntoIterator<Item = &'a Model>,
    (converged, kkt): (bool, f64),
    device: &Device,
) {
    remark_on_device(device);
    remark_on_tolerance(converged, kkt);
    if let Some(model) = models.into_iter().find(|model| !model.is_unique()) {
        let least = model.alpha() == 0.0 && model.lambda() == 0.0;
        let which = if least { "the one of least norm" } else { "one of them" };
        let cause = "predictors that bear no penalty depend on each other to within rounding";
        say("note", format_args!("{cause}, so there are many solutions; this is {which}"));
        if !converged {
            say("note", "`shrink ridge --k 0` can tell nearly dependent predictors apart more finely");
        }
    }
}

/// Tells why the work left the device that it started on, if it did.
pub fn remark_on_device(device: &Device) {
    let cause = match &device.after {
        Some(Error::Device(cause)) => format!("the GPU failed ({cause})"),
        Some(Error::Stalled) => "this problem needs products in 64 bits".to_owned(),
        Some(failure) => failure.to_string(),
        None => return,
    };
    say("note", format_args!("{cause}, so the CPU did the work"));
}

pub fn remark_on_tolerance(converged: bool, kkt: f64) {
    if !converged {
        say("warning", format_args!("not every model reached the tolerance; the largest kkt is {kkt:.1e}"));
    }
}

pub fn remark_on_edge(edge: Option<Edge>, penalty: &str) {
    let (end, remedy) = match edge {
        Some(Edge::Smallest) => ("smallest", "less"),
        Some(Edge::Largest) => ("largest", "more"),
        None => return,
    };
    say("note", format_args!("the best {penalty} is the {end} tried; {remedy} shrinkage may do better"));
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
    let (rows, predictors) = (counted(data.rows, "row"), counted(data.features.len(), "predictor"));
    format!("{}: {rows}, {predictors}, on {} in {precision}", printable(target), printable(device))
}

/// What kind of penalised model this is.
pub fn title(model: &Model, flags: &arguments::Model) -> String {
    let mut title = match model.alpha() {
        0.0 => "Ridge".to_owned(),
        1.0 => "Lasso".to_owned(),
        alpha => format!("Elastic net with alpha {alpha}"),
    };
    if flags.adaptive.is_some() {
        title = format!("Adaptive {}", title.to_lowercase());
    }
    if model.gamma() != 1.0 {
        title += &format!(" (relaxed, gamma {})", model.gamma());
    }
    title
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A flag's value as it is typed.
pub fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
}

/// A setting such as alpha, without the noise of rounding.
pub fn short(value: f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}

/// A [`number`], or a dash.
pub fn optional(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), number)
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

/// A violation of the optimality conditions, of which only the size matters.
pub fn kkt(value: f64) -> String {
    if value == 0.0 { "0".to_owned() } else { format!("{value:.0e}") }
}

/// As many `predictors` as a table lists: those of the greatest `rank`, in their order.
pub fn foremost(predictors: impl IntoIterator<Item = usize>, rank: impl Fn(usize) -> [f64; 2]) -> Vec<usize> {
    let mut ranked: Vec<([f64; 2], usize)> = predictors.into_iter().map(|j| (rank(j), j)).collect();
    ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
    let mut kept: Vec<usize> = ranked.into_iter().take(MOST_ROWS).map(|(_, j)| j).collect();
    kept.sort_unstable();
    kept
}

/// The coefficients of some models side by side, with a dot for zero. Of too many, it lists the most used.
pub fn coefficients(data: &Dataset, models: &[(String, &Linear)]) -> String {
    let features = &data.features;
    // Coefficients compare only in like units.
    let unit = |j: usize| -> f64 {
        let column = &data.x[j * data.rows..][..data.rows];
        let mean: f64 = column.iter().map(|value| value / data.rows as f64).sum();
        column.iter().map(|value| (value - mean).abs()).sum()
    };
    let header: Vec<&str> =
        ["coefficient"].into_iter().chain(models.iter().map(|(name, _)| &**name)).collect();
    let values: Vec<Vec<f64>> = models.iter().map(|(_, model)| model.coefficients()).collect();
    let uses = |j: usize| values.iter().filter(|values| values[j] != 0.0).count();
    let size = |j: usize| values.iter().map(|values| values[j].abs()).sum::<f64>() * unit(j);
    let used: Vec<usize> =
        (0..features.len()).filter(|&j| features.len() <= MOST_ROWS || uses(j) > 0).collect();
    let cell = |value: f64| if value == 0.0 { ".".to_owned() } else { number(value) };
    let intercepts =
        ["(intercept)".to_owned()].into_iter().chain(models.iter().map(|(_, model)| cell(model.intercept())));
    let row = |j: usize| {
        [printable(&features[j])].into_iter().chain(values.iter().map(|values| cell(values[j]))).collect()
    };
    let rows = foremost(used.iter().copied(), |j| [uses(j) as f64, size(j)]).into_iter().map(row);
    let text = table(&header, 1, [intercepts.collect()].into_iter().chain(rows));
    match (used.len(), features.len() - used.len()) {
        (..=MOST_ROWS, 0) => text,
        (..=MOST_ROWS, unused) => {
            format!("{text}Not listed, since always 0: {}.\n", counted(unused, "predictor"))
        }
        (used, _) => {
            format!("{text}These are the strongest of {used} predictors in use; --json gives them all.\n")
        }
    }
}

/// At most `most` evenly spread indices below `length`, with both ends.
pub fn spread(length: usize, most: usize) -> impl Iterator<Item = usize> {
    let count = length.min(most);
    (0..count).map(move |i| i * (length - 1) / (count.max(2) - 1))
}
