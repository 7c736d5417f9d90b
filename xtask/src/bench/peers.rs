//! The other tools, each run by an embedded script in a process of its own.
//!
//! A script takes the paths of a JSON description and of its result. Its standard input carries, in native byte
//! order, y (f64), the folds (i32), and X: column-major f64, or CSC starts (i32), rows (i32) and values (f64).
//! The result is all f64: the best time in seconds, then α, λ, intercept and coefficients for each model.
//! A subset has α = λ = 0. A bootstrap gives its model, and then the standard errors as if they were another.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use super::process::{self, Failure};
use super::workloads::Job;
use super::{Case, MOST_RUNS, REPEAT_SECONDS};
use crate::data::Entries;
use crate::optimality::Solution;

/// A tool to compare with.
pub struct Peer {
    pub name: &'static str,
    /// Whether a ratio counts only if this peer took part.
    pub required: bool,
    /// How to install it.
    pub remedy: &'static str,
    /// The jobs that its script knows.
    pub jobs: &'static [Job],
    package: &'static str,
    script: Script,
    /// Its ways of working, given the number of columns. Each is timed, and the best stands for the peer.
    pub modes: fn(usize) -> &'static [&'static str],
}

/// A program for R or Python.
#[derive(Clone, Copy)]
pub enum Script {
    R(&'static str),
    Python(&'static str),
}

pub const GLMNET: Peer = Peer {
    name: "glmnet",
    required: true,
    remedy: "install r-glmnet, r-doparallel and r-jsonlite from conda-forge, and set SHRINK_RSCRIPT",
    jobs: &[Job::Path, Job::Cv],
    package: "glmnet",
    script: Script::R(include_str!("../../peers/glmnet.R")),
    // Covariance mode reserves p² numbers in every worker.
    modes: |columns| if columns <= 5_000 { &["covariance", "naive"] } else { &["naive"] },
};

pub const ALL: &[Peer] = &[
    GLMNET,
    Peer {
        required: true,
        jobs: &[Job::Path, Job::Cv, Job::Bootstrap, Job::RidgeLoo],
        ..python("scikit-learn", "sklearn.linear_model", "pip install scikit-learn, and set SHRINK_PYTHON")
    },
    Peer {
        required: true,
        // Its threads share each column, which costs more than it saves on short ones.
        modes: |_| &["all threads", "1 thread"],
        ..python("adelie", "adelie", "pip install adelie, and set SHRINK_PYTHON")
    },
    python("celer", "celer", "pip install celer, and set SHRINK_PYTHON"),
    python("glum", "glum", "pip install glum, and set SHRINK_PYTHON"),
    Peer {
        name: "leaps",
        required: true,
        remedy: "install r-leaps and r-jsonlite from conda-forge, and set SHRINK_RSCRIPT",
        jobs: &[Job::Subset],
        package: "leaps",
        script: Script::R(include_str!("../../peers/leaps.R")),
        modes: |_| &[""],
    },
];

const fn python(name: &'static str, package: &'static str, remedy: &'static str) -> Peer {
    let script = Script::Python(include_str!("../../peers/peer.py"));
    Peer { name, required: false, remedy, jobs: &[Job::Path, Job::Cv], package, script, modes: |_| &[""] }
}

impl Script {
    /// Writes the script into `folder`, and returns the command that runs it.
    pub fn command(self, folder: &Path) -> io::Result<Command> {
        let (variable, default, name, text) = match self {
            Self::R(text) => ("SHRINK_RSCRIPT", "Rscript", "peer.R", text),
            Self::Python(text) => ("SHRINK_PYTHON", "python3", "peer.py", text),
        };
        fs::write(folder.join(name), text)?;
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
        patience: Duration,
    ) -> Result<(f64, Vec<Solution>), Failure> {
        let Case { workload, data, .. } = case;
        let description = serde_json::json!({
            "package": self.package,
            "mode": mode,
            "threshold": threshold,
            "job": workload.job,
            "rows": data.rows,
            "columns": data.columns,
            "stored": match &data.x {
                Entries::ColumnMajor(_) => None,
                Entries::Csc { values, .. } => Some(values.len()),
            },
            "alphas": workload.alphas,
            "grids": workload.alphas.iter().map(|&alpha| case.grid(alpha)).collect::<Vec<_>>(),
            "replicates": workload.replicates,
            "threads": rayon::current_num_threads(),
            "most_runs": MOST_RUNS,
            "repeat_seconds": REPEAT_SECONDS,
        });
        let folder = tempfile::tempdir()?;
        let (job, result) = (folder.path().join("job.json"), folder.path().join("result"));
        fs::write(&job, description.to_string())?;
        let mut command = self.script.command(folder.path())?;
        process::run(command.args([&job, &result]), patience, |input| send(case, input))?;

        let numbers: Vec<f64> = bytemuck::pod_collect_to_vec(&fs::read(result)?);
        let models = match workload.job {
            Job::Path => workload.n_lambda,
            Job::Cv | Job::RidgeLoo => 1,
            Job::Subset => data.columns,
            Job::Bootstrap => 2,
        };
        let width = 3 + data.columns;
        if numbers.len() != 1 + models * width {
            return Err(Failure::Error(format!("it returned {} models of {models}", numbers.len() / width)));
        }
        let solution = |row: &[f64]| Solution {
            alpha: row[0],
            lambda: row[1],
            intercept: row[2],
            coefficients: row[3..].to_vec(),
        };
        Ok((numbers[0], numbers[1..].chunks(width).map(solution).collect()))
    }
}

fn send(case: &Case, input: &mut dyn Write) -> io::Result<()> {
    input.write_all(bytemuck::cast_slice(&case.data.y))?;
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
