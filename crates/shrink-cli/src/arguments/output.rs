//! The flags that say what a fitting command writes.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueHint};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print one JSON object instead of tables
    #[arg(long)]
    pub json: bool,
    /// Save the models, for `shrink predict`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub save: Option<PathBuf>,
    /// Draw a figure as .svg or .png: the first of those listed below, or the one named. May be repeated
    #[arg(long, value_name = "[NAME=]FILE", value_hint = ValueHint::FilePath, value_parser = named())]
    pub plot: Vec<Named>,
    /// Write a whole table as CSV, likewise. The file - is standard output
    #[arg(long, value_name = "[NAME=]FILE", value_hint = ValueHint::FilePath, value_parser = named())]
    pub csv: Vec<Named>,
    /// Write one HTML page with the command, the tables and every figure
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub report: Option<PathBuf>,
}

/// A file, and perhaps the name of the figure or table that goes there.
#[derive(Clone)]
pub struct Named {
    pub name: Option<String>,
    pub path: PathBuf,
}

/// A name has only small letters and hyphens, so `./a=b.svg` and `out/k=1.svg` are plain files.
fn named() -> impl TypedValueParser<Value = Named> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-');
    OsStringValueParser::new().map(move |word: OsString| {
        match word.to_str().and_then(|word| word.split_once('=')).filter(|(name, _)| is_name(name)) {
            Some((name, path)) => Named { name: Some(name.to_owned()), path: path.into() },
            None => Named { name: None, path: word.into() },
        }
    })
}
