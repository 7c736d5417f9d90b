//! A task's data and true model as files, for the tools that start from those.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use super::peers::Script;
use super::process::{self, Failure};
use super::workload::{Format, Job, Task};
use crate::data::{Data, Entries, Structure};

/// The text of a factor whose indicators are all 0, and then of each indicator, in sorted order.
const LEVELS: [&str; 5] = ["amber", "blue", "green", "orange", "violet"];

/// The files of one task, which go when this does. Columns are `y`, then `fold` for cross-validation, then `x0`, ….
pub struct Files {
    pub data: PathBuf,
    /// The true coefficients, as a model file.
    pub model: PathBuf,
    folder: TempDir,
}

impl Files {
    pub fn write(task: &Task, data: &Data, folds: &[usize]) -> Result<Self, Failure> {
        let folder = tempfile::tempdir()?;
        let files =
            Self { data: folder.path().join("data"), model: folder.path().join("model.json"), folder };
        if task.job == Job::Predict {
            fs::write(&files.model, model(data).to_string())?;
        }
        let Some(format) = task.format else {
            return Ok(files);
        };
        let mut file = BufWriter::new(File::create(&files.data)?);
        let folds = (task.job == Job::Cv).then_some(folds);
        match format {
            Format::Svmlight => svmlight(data, &mut file)?,
            Format::Gzip => {
                let mut packer = GzEncoder::new(&mut file, Compression::default());
                table(task, data, folds, &mut packer)?;
                packer.finish()?;
            }
            _ => table(task, data, folds, &mut file)?,
        }
        file.flush()?;
        if matches!(format, Format::Parquet | Format::Xlsx) {
            // Written by a common tool, so that they are laid out as users' files are.
            let mut command =
                Script::Python(include_str!("../../peers/convert.py")).command(files.folder())?;
            command.arg(&files.data).arg(json!(format).as_str().unwrap_or_default());
            process::run(&mut command, Duration::from_secs(600), |_| Ok(()))?;
        }
        Ok(files)
    }

    /// A place for a tool's output.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// CSV, in which each four indicators are one column of text.
fn table(task: &Task, data: &Data, folds: Option<&[usize]>, out: &mut impl Write) -> io::Result<()> {
    let Entries::ColumnMajor(values) = &data.x else {
        return Err(io::Error::other("sparse data is written as svmlight"));
    };
    let span = if task.recipe.structure == Structure::Indicators { LEVELS.len() - 1 } else { 1 };
    let quote = if task.format == Some(Format::Quoted) { "\"" } else { "" };
    let line = |cells: Vec<String>| format!("{quote}{}{quote}\n", cells.join(&format!("{quote},{quote}")));
    let cell = |row: usize, first: usize| {
        let mut own = (first..data.columns.min(first + span)).map(|j| values[j * data.rows + row]);
        match span {
            1 => own.sum::<f64>().to_string(),
            _ => LEVELS[own.position(|value| value == 1.0).map_or(0, |at| at + 1)].to_owned(),
        }
    };
    let firsts = (0..data.columns).step_by(span);
    let names = ["y".to_owned()].into_iter().chain(folds.map(|_| "fold".to_owned()));
    let header = line(names.chain(firsts.clone().map(|j| format!("x{j}"))).collect());
    let row = |row: usize| {
        let known = [data.y[row].to_string()].into_iter().chain(folds.map(|folds| folds[row].to_string()));
        line(known.chain(firsts.clone().map(|first| cell(row, first))).collect())
    };
    out.write_all(header.as_bytes())?;
    out.write_all((0..data.rows).into_par_iter().map(row).collect::<String>().as_bytes())
}

fn svmlight(data: &Data, out: &mut impl Write) -> io::Result<()> {
    let mut lines: Vec<String> = data.y.iter().map(f64::to_string).collect();
    for j in 0..data.columns {
        data.column(j).for_each(|(row, value)| lines[row] += &format!(" {}:{value}", j + 1));
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn model(data: &Data) -> serde_json::Value {
    let (features, coefficients): (Vec<_>, Vec<_>) = data.true_slopes().unzip();
    json!({
        "format": "shrink-model", "version": 1, "family": "gaussian", "targets": ["y"], "classes": null,
        "offset": null, "missing": "refuse", "parameter": "lambda", "best": 0, "one_se": null,
        "predictors": Vec::from_iter((0..data.columns).map(|j| json!({ "name": format!("x{j}") }))),
        "models": [{
            "at": 0, "details": {},
            "outputs": [{ "intercept": 0, "features": features, "coefficients": coefficients }],
        }],
    })
}

#[cfg(test)]
mod tests {
    use shrink_io::{Roles, Source};

    use super::*;
    use crate::bench::Case;
    use crate::bench::workload::Workload;

    #[test]
    fn text_files_hold_the_data_exactly() {
        let plain = Workload::new("", Job::Read, 60, 7);
        for workload in [
            plain.clone().file(Format::Quoted),
            plain.clone().file(Format::Gzip),
            plain.clone().file(Format::Csv).structure(Structure::Indicators),
            plain.file(Format::Svmlight).structure(Structure::Sparse(0.2)),
        ] {
            let data = Case::data(&workload.task);
            let files = Files::write(&workload.task, &data, &[]).unwrap();
            let read =
                shrink_io::read(Source::Path(&files.data), &Roles::new(workload.task.target())).unwrap();
            assert_eq!(read.y, data.y);
            for j in 0..data.columns {
                let mut expected = vec![0.0; data.rows];
                data.column(j).for_each(|(row, value)| expected[row] = value);
                let picker = shrink::Linear::new(data.columns, [(0.0, vec![(j, 1.0)])]).unwrap();
                assert_eq!(picker.predict(read.x.matrix()).unwrap(), expected);
            }
        }
    }
}
