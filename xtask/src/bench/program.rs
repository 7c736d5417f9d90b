//! Jobs through the `shrink` program, timed as whole processes from a file.

use std::env;
use std::fs::{self, File};
use std::io;
use std::process::Command;

use serde_json::Value;

use super::process::{self, Failure};
use super::workload::{COMPONENTS, Job};
use super::{Case, Options};
use crate::optimality::Solution;

/// The program that lies beside this one.
pub fn command() -> io::Result<Command> {
    Ok(Command::new(env::current_exe()?.with_file_name(format!("shrink{}", env::consts::EXE_SUFFIX))))
}

/// Returns the program's best time on `case`, and its models as a peer would give them.
pub fn run(case: &Case, options: &Options) -> Result<(f64, Vec<Solution>), Failure> {
    let (task, files) = (case.task, case.files());
    let mut command = command()?;
    match task.job {
        Job::Predict => command.arg("predict").arg(&files.model),
        _ => command.args(arguments(case)).args(["--json", "--target", task.target()]),
    };
    command.arg(&files.data);
    let output = files.folder().join("output");
    let once = || process::run_into(&mut command, File::create(&output)?, options.patience(), |_| Ok(()));
    let seconds = options.repeat().best(once, |&seconds| seconds)?;

    let text = fs::read_to_string(output)?;
    let models = match task.job {
        Job::Predict => predictions(&text),
        job => serde_json::from_str(&text).ok().and_then(|result| models(job, &result)),
    };
    Ok((seconds, models.ok_or_else(|| Failure::Error("its output is not as expected".to_owned()))?))
}

fn arguments(case: &Case) -> Vec<String> {
    let task = case.task;
    let list = |values: &[f64]| values.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    let net = format!("--family {} --alpha {}", task.response.family.name(), list(&task.alphas));
    let grid = format!("--n-lambda {} --lambda-min-ratio {}", task.n_lambda, task.lambda_min_ratio());
    let (lambdas, replicates) = (list(&case.grids[0]), task.replicates);
    let line = match task.job {
        Job::Path => format!("fit {net} {grid}"),
        Job::Single => format!("fit {net} --lambda {lambdas}"),
        Job::Cv => format!("cv {net} {grid} --fold-column fold"),
        Job::Subset => "subset --method best".to_owned(),
        Job::Bootstrap => format!("bootstrap {net} --lambda {lambdas} --replicates {replicates}"),
        Job::RidgeLoo => format!("ridge --rule loo --lambda {lambdas}"),
        Job::Pcr => format!("pcr --components {COMPONENTS}"),
        job => unreachable!("no workload has the program do {job:?}"),
    };
    line.split(' ').map(str::to_owned).collect()
}

fn predictions(table: &str) -> Option<Vec<Solution>> {
    let coefficients = table.lines().skip(1).map(|line| line.parse().ok()).collect::<Option<_>>()?;
    Some(vec![Solution { coefficients, ..Solution::default() }])
}

fn models(job: Job, result: &Value) -> Option<Vec<Solution>> {
    let one = |alpha: &Value, lambda: &Value, intercept: &Value, coefficients: &Value| Solution {
        alpha: alpha.as_f64().unwrap_or(0.0),
        lambda: lambda.as_f64().unwrap_or(0.0),
        intercepts: numbers(intercept),
        coefficients: numbers(coefficients),
    };
    let whole = |of: &Value, key: &str| one(&of["alpha"], &of["lambda"], &of["intercept"], &of[key]);
    Some(match job {
        Job::Cv => vec![whole(&result["best"], "coefficients")],
        Job::Bootstrap => vec![whole(result, "coefficients"), whole(result, "se")],
        _ => (result["coefficients"].as_array()?.iter().enumerate())
            .map(|(at, slopes)| {
                one(&result["alpha"], &result["lambda"][at], &result["intercept"][at], slopes)
            })
            .collect(),
    })
}

/// The numbers in a value of any depth.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(values) => values.iter().flat_map(numbers).collect(),
        _ => vec![value.as_f64().unwrap_or(f64::NAN)],
    }
}
