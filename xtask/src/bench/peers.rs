//! The other tools, each run by an embedded script in a process of its own.
//!
//! A script takes the paths of a JSON description and of its result. Its standard input carries, in native byte
//! order, y (f64, response after response), any weights and offset (f64), the folds (i32), and X: column-major f64,
//! or CSC starts (i32), rows (i32) and values (f64). If the description names a file, the data is there instead.
//! The result is all f64: the best time in seconds, then for each model α, λ, the intercepts, and the coefficients
//! output after output. Unpenalised models have α = λ = 0. A bootstrap gives its model, and then the standard errors
//! as if they were another. Predictions take the place of coefficients, and a figure has no model.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use super::process::{self, Failure};
use super::workload::{COMPONENTS, Format, Interface, Job, Task};
use super::{Case, Options, Repeat};
use crate::data::{Entries, Family, Structure};
use crate::optimality::{Solution, Variant};
use crate::python;

/// The seconds that a script may take to load its packages and write its result.
const START_UP: f64 = 3.0;

/// A tool to compare with.
pub struct Peer {
    pub name: &'static str,
    /// Whether a ratio counts only if this peer took part.
    pub required: bool,
    /// How to install it.
    pub remedy: &'static str,
    /// Whether it solves the same problem as we do, and its script knows how.
    pub can: fn(&Task) -> bool,
    /// Its ways of working, the likeliest to be fastest first. The best of those timed stands for the peer.
    pub modes: fn(&Task) -> &'static [&'static str],
    script: fn(&Task) -> Script,
}

/// A program for R or Python.
#[derive(Clone, Copy)]
pub enum Script {
    R(&'static str),
    Python(&'static str),
}

pub const GLMNET: &str = "glmnet";
pub const SCIKIT_LEARN: &str = "scikit-learn";
pub const ADELIE: &str = "adelie";
pub const CELER: &str = "celer";
pub const GLUM: &str = "glum";
pub const LEAPS: &str = "leaps";
pub const POLARS: &str = "polars";
pub const PYARROW: &str = "pyarrow";
pub const MATPLOTLIB: &str = "matplotlib";

pub const POLARS_REMEDY: &str = "pip install polars fastexcel xlsxwriter, and set SHRINK_PYTHON";

const ESTIMATORS: Script = Script::Python(include_str!("../../peers/time_estimators.py"));
const FIGURES: Script = Script::Python(include_str!("../../peers/time_figures.py"));
const READERS: Script = Script::Python(include_str!("../../peers/time_readers.py"));

/// What the scripts share, written beside each.
const SHARED: [(&str, &str); 5] = [
    ("job.R", include_str!("../../peers/job.R")),
    ("harness.py", include_str!("../../peers/harness.py")),
    ("readers.py", include_str!("../../peers/readers.py")),
    ("job.py", include_str!("../../peers/job.py")),
    ("time_estimators.py", include_str!("../../peers/time_estimators.py")),
];

pub const ALL: &[Peer] = &[
    Peer {
        name: GLMNET,
        required: true,
        remedy: "install r-glmnet, r-doparallel and r-jsonlite from conda-forge, and set SHRINK_RSCRIPT",
        can: |task| {
            is_net(task) && task.format != Some(Format::Svmlight) && task.format != Some(Format::Parquet)
        },
        modes: |task| match task.response.family {
            // Covariance mode reserves p² numbers in every worker.
            Family::Gaussian if task.recipe.columns > 5_000 => &["naive"],
            Family::Gaussian if task.is_tall() && !is_sparse(task) => &["covariance", "naive"],
            Family::Gaussian => &["naive", "covariance"],
            Family::Binomial => &["Newton", "modified.Newton"],
            _ => &[""],
        },
        script: |_| Script::R(include_str!("../../peers/glmnet.R")),
    },
    Peer {
        name: SCIKIT_LEARN,
        required: true,
        remedy: "pip install scikit-learn, and set SHRINK_PYTHON",
        can: |task| match task.response.family {
            Family::Gaussian => match task.job {
                Job::Subset | Job::Forward | Job::Plot => false,
                Job::Read => task.format == Some(Format::Svmlight),
                _ => task.variant != Variant::Relaxed,
            },
            Family::Poisson => false,
            _ => is_plain(task),
        },
        modes: |_| &[""],
        script: |task| match (task.job, task.interface) {
            (Job::Read, _) => READERS,
            (_, Interface::Estimators) => ESTIMATORS,
            _ => Script::Python(include_str!("../../peers/time_sklearn.py")),
        },
    },
    Peer {
        name: ADELIE,
        required: true,
        remedy: "pip install adelie, and set SHRINK_PYTHON",
        can: |task| is_plain(task) || (task.job, task.variant) == (Job::Path, Variant::Factors),
        // Its threads share each column, which costs more than it saves on short ones.
        modes: |task| {
            let long = task.recipe.rows > 10_000 && !is_sparse(task);
            if long { &["all threads", "1 thread"] } else { &["1 thread", "all threads"] }
        },
        script: |_| Script::Python(include_str!("../../peers/time_adelie.py")),
    },
    Peer {
        name: CELER,
        required: false,
        remedy: "pip install celer, and set SHRINK_PYTHON",
        // Its logistic regression has no intercept.
        can: |task| {
            let squares = match task.response.family {
                Family::Gaussian => !task.alphas.contains(&0.0),
                family => matches!(family, Family::Responses(_)) && task.alphas == [1.0],
            };
            squares && is_plain(task) && !task.response.weighted
        },
        modes: |_| &[""],
        script: |_| Script::Python(include_str!("../../peers/time_celer.py")),
    },
    Peer {
        name: GLUM,
        required: false,
        remedy: "pip install glum, and set SHRINK_PYTHON",
        can: |task| is_plain(task) && task.response.family.outputs() == 1 && !task.response.exposed,
        modes: |_| &[""],
        script: |_| Script::Python(include_str!("../../peers/time_glum.py")),
    },
    Peer {
        name: LEAPS,
        required: true,
        remedy: "install r-leaps and r-jsonlite from conda-forge, and set SHRINK_RSCRIPT",
        can: |task| matches!(task.job, Job::Subset | Job::Forward),
        modes: |_| &[""],
        script: |_| Script::R(include_str!("../../peers/leaps.R")),
    },
    Peer {
        name: POLARS,
        required: true,
        remedy: POLARS_REMEDY,
        can: |task| matches!(task.job, Job::Read | Job::Predict) && is_table(task),
        modes: |_| &[""],
        script: |_| READERS,
    },
    Peer {
        name: PYARROW,
        required: true,
        remedy: "pip install pyarrow polars, and set SHRINK_PYTHON",
        can: |task| task.job == Job::Read && is_table(task) && task.format != Some(Format::Xlsx),
        modes: |_| &[""],
        script: |_| READERS,
    },
    Peer {
        name: MATPLOTLIB,
        required: true,
        remedy: "pip install matplotlib, set SHRINK_PYTHON, and run `cargo build --release --workspace`",
        can: |task| task.job == Job::Plot,
        modes: |_| &[""],
        script: |_| FIGURES,
    },
];

pub fn glmnet() -> &'static Peer {
    &ALL[0]
}

fn is_net(task: &Task) -> bool {
    matches!(task.job, Job::Path | Job::Single | Job::Cv)
}

/// Only glmnet's script cross-validates several outputs.
fn is_plain(task: &Task) -> bool {
    is_net(task)
        && task.variant == Variant::Plain
        && (task.job != Job::Cv || task.response.family.outputs() == 1)
}

fn is_table(task: &Task) -> bool {
    task.format.is_some_and(|format| format != Format::Svmlight)
}

fn is_sparse(task: &Task) -> bool {
    matches!(task.recipe.structure, Structure::Sparse(_))
}

impl Script {
    /// Writes the script into `folder`, and returns the command that runs it.
    pub fn command(self, folder: &Path) -> io::Result<Command> {
        let (variable, default, name, text) = match self {
            Self::R(text) => ("SHRINK_RSCRIPT", "Rscript", "peer.R", text),
            Self::Python(text) => ("SHRINK_PYTHON", "python3", "peer.py", text),
        };
        SHARED
            .iter()
            .chain(&[(name, text)])
            .try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        let mut command = Command::new(env::var_os(variable).unwrap_or_else(|| default.into()));
        // A killed interpreter cannot remove its own temporary files.
        command.arg(folder.join(name)).env("TMPDIR", folder);
        Ok(command)
    }
}

impl Peer {
    /// Returns the peer's best time on `case`, and its models. `threshold` replaces glmnet's default `thresh`.
    pub fn run(
        &self,
        case: &Case,
        mode: &str,
        threshold: Option<f64>,
        options: &Options,
    ) -> Result<(f64, Vec<Solution>), Failure> {
        (self.script)(case.task).run(self.name, case, mode, threshold, options)
    }
}

/// Returns the best time of our Python package on `case`, and its models.
pub fn package(case: &Case, options: &Options) -> Result<(f64, Vec<Solution>), Failure> {
    let script = match (case.task.job, case.task.interface) {
        (Job::Plot, _) => FIGURES,
        (_, Interface::Estimators) => ESTIMATORS,
        _ => Script::Python(include_str!("../../peers/time_shrink.py")),
    };
    script.run("shrink", case, "", None, options)
}

impl Script {
    fn run(
        self,
        tool: &str,
        case: &Case,
        mode: &str,
        threshold: Option<f64>,
        options: &Options,
    ) -> Result<(f64, Vec<Solution>), Failure> {
        let Case { task, data, .. } = case;
        let whole_process = task.interface == Interface::Program;
        let once = Repeat { most_runs: 1, ..options.repeat() };
        let (inside, outside) =
            if whole_process { (once, options.repeat()) } else { (options.repeat(), once) };
        let outputs = data.family.outputs();
        let raw = matches!(task.recipe.structure, Structure::Indicators | Structure::Genotypes);
        let description = serde_json::json!({
            "tool": tool,
            "mode": mode,
            "threshold": threshold,
            "job": task.job,
            "variant": task.variant,
            "factors": (task.variant == Variant::Factors).then_some(&case.objective.factors),
            "figure": task.figure,
            "format": task.format,
            "file": task.format.map(|_| &case.files().data),
            "model_file": case.files().model,
            "exposed": data.offset.is_some(),
            "row_major": task.row_major && (tool == "shrink" || task.interface == Interface::Estimators),
            "family": data.family.name(),
            "outputs": outputs,
            "rows": data.rows,
            "columns": data.columns,
            "responses": data.y.len() / data.rows,
            "weighted": data.weights.is_some(),
            "standardized": !raw && data.weights.is_none() && task.format.is_none(),
            "narrow": case.narrow.is_some(),
            "stored": match &data.x {
                Entries::ColumnMajor(_) => None,
                Entries::Csc { values, .. } => Some(values.len()),
            },
            "alphas": task.alphas,
            "grids": case.grids,
            "replicates": task.replicates,
            "components": COMPONENTS,
            "model": matches!(task.job, Job::Predict | Job::Read).then(|| data.truth.as_slice()),
            "threads": rayon::current_num_threads(),
            "most_runs": inside.most_runs,
            "repeat_seconds": inside.seconds,
        });
        let folder = tempfile::tempdir()?;
        let (job, result) = (folder.path().join("job.json"), folder.path().join("result"));
        fs::write(&job, description.to_string())?;
        let mut command = self.command(folder.path())?;
        command.args([&job, &result]);
        if tool == "shrink" || task.job == Job::Plot {
            command.env("PYTHONPATH", python::place_module().map_err(Failure::of_opening)?);
        }
        let feed = |input: &mut dyn Write| if task.format.is_some() { Ok(()) } else { send(case, input) };
        // A peer that is given up is said to need more than the patience for one run, so all else comes on top.
        let besides = if whole_process { 0.0 } else { START_UP + inside.seconds };
        let limit = options.patience() + Duration::from_secs_f64(besides);
        let lifetime = match outside.best(|| process::run(&mut command, limit, feed), |&seconds| seconds) {
            Err(Failure::GaveUp(_)) => return Err(Failure::GaveUp(options.patience())),
            lifetime => lifetime?,
        };

        let numbers: Vec<f64> = bytemuck::pod_collect_to_vec(&fs::read(result)?);
        let models = match task.job {
            Job::Path => task.n_lambda,
            Job::Single | Job::Cv | Job::RidgeLoo | Job::Pcr | Job::Predict | Job::Read => 1,
            Job::Plot => 0,
            Job::Subset | Job::Forward => data.columns,
            Job::Bootstrap | Job::ResidualBootstrap => 2,
        };
        let width = 2 + outputs
            * (1 + if matches!(task.job, Job::Predict | Job::Read) { data.rows } else { data.columns });
        if numbers.len() != 1 + models * width {
            return Err(Failure::Error(format!("it returned {} models of {models}", numbers.len() / width)));
        }
        let solution = |row: &[f64]| Solution {
            alpha: row[0],
            lambda: row[1],
            intercepts: row[2..][..outputs].to_vec(),
            coefficients: row[2 + outputs..].to_vec(),
        };
        Ok((
            if whole_process { lifetime } else { numbers[0] },
            numbers[1..].chunks(width).map(solution).collect(),
        ))
    }
}

fn send(case: &Case, input: &mut dyn Write) -> io::Result<()> {
    input.write_all(bytemuck::cast_slice(&case.data.y))?;
    input.write_all(bytemuck::cast_slice(case.data.weights.as_deref().unwrap_or_default()))?;
    input.write_all(bytemuck::cast_slice(case.data.offset.as_deref().unwrap_or_default()))?;
    send_indices(&case.folds, input)?;
    match &case.data.x {
        Entries::ColumnMajor(values) => input.write_all(bytemuck::cast_slice(values)),
        Entries::Csc { starts, rows, values } => {
            send_indices(starts, input)?;
            send_indices(rows, input)?;
            input.write_all(bytemuck::cast_slice(values))
        }
    }
}

fn send_indices(indices: &[usize], input: &mut dyn Write) -> io::Result<()> {
    let narrow: Result<Vec<_>, _> = indices.iter().map(|&index| i32::try_from(index)).collect();
    input.write_all(bytemuck::cast_slice(&narrow.map_err(io::Error::other)?))
}
