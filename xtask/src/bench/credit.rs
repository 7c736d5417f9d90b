//! The search on the Credit data as a whole process: start-up, reading, cross-validation and printing.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::peers::{self, Script};
use super::process::{self, Failure};
use super::report::{self, Mark, Row, Standings};
use super::summary::Line;
use super::workload::Rival;
use super::{Options, REPEAT, program};

pub const NAME: &str = "credit-process";
const TARGET: f64 = 10.0;
const DATA: &str = include_str!("../../../crates/shrink-cli/data/credit.csv");
const ALPHAS: &str = "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1";

/// Times the `shrink` program that lies beside this one, with the backend left to it, against a loop of `cv.glmnet`.
pub fn run(options: &Options) -> Result<Option<Line>> {
    report::heading(NAME, "whole processes on the Credit data; cross-validation, 11 α, 1000 λ");
    let folder = tempfile::tempdir()?;
    let data = folder.path().join("credit.csv");
    fs::write(&data, DATA)?;
    let time = |command: &mut Command| {
        REPEAT.best(|| process::run(command, options.patience(), |_| Ok(())), |&seconds| seconds)
    };

    let mut standings = Standings::default();
    let glmnet = peers::glmnet();
    if options.wants(glmnet) {
        for (mode, threads) in [("parallel folds", rayon::current_num_threads()), ("1 thread", 1)] {
            let mut command = Script::R(include_str!("../../peers/credit.R")).command(folder.path())?;
            let outcome = time(command.arg(&data).arg(threads.to_string()));
            let missing = matches!(outcome, Err(Failure::NotInstalled));
            standings.record(glmnet, mode, outcome.map(|seconds| Row { seconds, ..Row::default() }));
            if missing {
                break;
            }
        }
    }

    let mut command = program::command()?;
    command.arg("cv").arg(&data).args([
        "--target",
        "Balance",
        "--alpha",
        ALPHAS,
        "--lambda",
        "1e5:1e-2:1000",
    ]);
    let seconds = match time(&mut command) {
        Err(Failure::NotInstalled) => {
            report::unbuilt();
            return Ok(None);
        }
        outcome => outcome.context("the program failed")?,
    };
    let rival = standings.mark(Rival::FastestPeer);
    let notes = Vec::from_iter(rival.map(|mark| mark.ratio(seconds, Some(TARGET))));
    let row = Row { tool: "shrink cv".into(), seconds, notes, ..Row::default() };
    row.print();
    Ok(Some(Line {
        name: NAME.into(),
        job: "whole processes, CV of 1000 λ, 11 α".into(),
        data: "400 × 11".into(),
        ours: Mark::of("shrink", &row),
        rival,
        target: Some(TARGET),
    }))
}
