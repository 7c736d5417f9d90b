//! `shrink predict`.

use std::io::{self, BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum, ValueHint};
use shrink_io::{Error, Input, ModelFile, Notice, Prediction, Response, Scale};
use tempfile::SpooledTempFile;

use crate::arguments::{Files, Missing, Threads};
use crate::files::{self, STANDARD};
use crate::progress::Progress;
use crate::{input, terminal};

/// The bytes of output that wait in memory. More go to a temporary file.
const WAITING: usize = 16 << 20;

#[derive(Args)]
pub struct Flags {
    /// A file that --save wrote
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    #[command(flatten)]
    files: Files,
    /// What to do with empty and NA cells; drop leaves the row's prediction empty [default: as in the fit]
    #[arg(long, value_enum, help_heading = "Data")]
    missing: Option<Missing>,
    /// Which of the saved models: best, one_se, or its lambda, k, components or size [default: best, or the only one]
    #[arg(long, value_name = "WHICH", help_heading = "Prediction")]
    at: Option<String>,
    /// What to predict
    #[arg(long = "type", value_enum, value_name = "TYPE", default_value_t = Kind::Mean, help_heading = "Prediction")]
    kind: Kind,
    /// A column to copy beside the predictions
    #[arg(long, value_name = "COLUMN", help_heading = "Output")]
    id: Option<String>,
    /// Write one JSON object instead of CSV
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write to a file instead of standard output
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// The expected value: for classes, the probability
    #[value(alias = "response", alias = "probability")]
    Mean,
    /// The linear predictor, with any offset
    Link,
    /// The likeliest class
    Class,
}

pub fn run(flags: &Flags) -> Result<()> {
    let output = flags.output.as_deref().filter(|path| path.as_os_str() != STANDARD);
    files::check(flags.files.paths.iter().chain([&flags.model]), output.map(|path| ("--output", path)))?;
    flags.threads.start()?;
    let model = ModelFile::load(&flags.model)?;
    let prediction = Prediction {
        model: &model,
        saved: model.select(flags.at.as_deref())?,
        scale: match flags.kind {
            Kind::Mean => Scale::Mean,
            Kind::Link => Scale::Link,
            Kind::Class => Scale::Class,
        },
        id: flags.id.as_deref(),
        missing: flags.missing.map(Into::into),
    };

    let progress = Progress::start();
    let input = input::open(&flags.files, &progress.gauge, "predicting")?;
    let write = |out: &mut (dyn Write + Send), unwritten: &dyn Fn(io::Error) -> anyhow::Error| {
        let written =
            if flags.json { write_json(&prediction, &input, out) } else { prediction.write_csv(&input, out) };
        written.map_err(|error| match error {
            Error::Output(cause) => unwritten(cause),
            error => error.into(),
        })
    };
    let tell = |notices: Vec<Notice>| {
        drop(progress);
        notices.iter().for_each(|notice| terminal::say("note", notice));
    };
    if let Some(path) = output {
        let mut file = files::create(path)?;
        tell(write(&mut file, &|cause| files::unwritten(path, &cause))?);
        return Ok(file.commit()?);
    }
    // A refusal may come at the last row, and must leave nothing on standard output.
    let mut waiting = SpooledTempFile::new(WAITING);
    tell(write(&mut waiting, &|cause| {
        anyhow!("cannot hold the predictions in a temporary file: {cause}; use --output, or set TMPDIR")
    })?);
    terminal::write(|out| pour(&mut waiting, out))
}

fn pour(spool: &mut SpooledTempFile, out: &mut impl Write) -> io::Result<()> {
    spool.rewind()?;
    io::copy(spool, out).map(drop)
}

/// Each row's `prediction` is a number, a class, or a list with an entry for each of `columns`.
fn write_json(
    prediction: &Prediction,
    input: &Input,
    out: &mut (dyn Write + Send),
) -> Result<Vec<Notice>, Error> {
    let (mut out, mut ids) = (BufWriter::new(out), BufWriter::new(SpooledTempFile::new(WAITING)));
    let classes = match (&prediction.model.response, prediction.scale) {
        (Response::Classes { labels, .. }, Scale::Class) => Some(labels),
        _ => None,
    };
    let (columns, mut comma) = (prediction.columns(), "");
    out.write_all(b"{\"prediction\":[").map_err(Error::Output)?;
    let notices = prediction.for_each(input, |batch| {
        for (at, row) in batch.values.chunks(columns.len()).enumerate() {
            out.write_all(comma.as_bytes())?;
            match (row, classes) {
                ([value], _) if value.is_nan() => serde_json::to_writer(&mut out, &()),
                ([class], Some(labels)) => serde_json::to_writer(&mut out, &labels[*class as usize]),
                ([value], None) => serde_json::to_writer(&mut out, value),
                _ => serde_json::to_writer(&mut out, row),
            }?;
            if let Some(id) = batch.ids.get(at) {
                ids.write_all(comma.as_bytes())?;
                serde_json::to_writer(&mut ids, id)?;
            }
            comma = ",";
        }
        Ok(())
    })?;
    let finish = || {
        if prediction.id.is_some() {
            out.write_all(b"],\"id\":[")?;
            pour(&mut ids.into_inner()?, &mut out)?;
        }
        out.write_all(b"],\"columns\":")?;
        serde_json::to_writer(&mut out, &columns)?;
        out.write_all(b"}\n")?;
        out.flush()
    };
    finish().map_err(Error::Output)?;
    Ok(notices)
}
