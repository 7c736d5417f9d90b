//! `cargo xtask bench`: the peers and then our backends, on the same data, λ grid and folds.

mod agreement;
mod case;
mod chart;
mod contest;
mod credit;
mod crossover;
mod files;
mod ledger;
mod memory;
mod options;
mod ours;
mod peers;
pub mod process;
mod program;
mod report;
mod scaling;
mod stages;
mod summary;
mod workload;
mod workloads;

use std::fs;

use anyhow::{Result, ensure};
use shrink_io::write_atomic;

use case::Case;
use contest::Contest;
pub use crossover::survey;
use ledger::Ledger;
pub use options::Options;
pub use peers::Script;
pub use process::Failure;
pub use report::three_digits;
pub use stages::Stages;
use summary::Summary;

/// A job is repeated until it has made so many runs or spent so many seconds. Its best time counts.
#[derive(Clone, Copy)]
pub struct Repeat {
    most_runs: usize,
    seconds: f64,
}

/// How every tool repeats a workload, the peer scripts included.
const REPEAT: Repeat = Repeat { most_runs: 5, seconds: 3.0 };
const SURVEY_REPEAT: Repeat = Repeat { seconds: 0.5, ..REPEAT };

/// Runs the chosen workloads, printing each row as it finishes, and then all the ratios.
pub fn run(options: &Options) -> Result<()> {
    let (all, credit) = if options.scaling {
        (scaling::workloads().into_iter().map(|(workload, _)| workload).collect(), None)
    } else if options.survey {
        (workloads::survey(), None)
    } else {
        (workloads::standard(), Some(credit::NAME))
    };
    let names: Vec<_> = all.iter().map(|workload| workload.name).chain(credit).collect();
    for filter in options.filter.chunks(1) {
        let known = names.iter().any(|name| workloads::chosen(name, filter));
        ensure!(known, "no workload matches `{}`; there are {}", filter[0], names.join(", "));
    }
    if options.scaling {
        return scaling::run(|name| workloads::chosen(name, &options.filter), options);
    }
    let chosen = all.iter().filter(|workload| workloads::chosen(workload.name, &options.filter));
    let chosen: Vec<_> =
        chosen.map(|standard| Ok((standard, options.reshape(standard)?))).collect::<Result<_>>()?;
    let mut ledger = Ledger::open(options.peer_times.as_deref())?;

    let (threads, runs) = (rayon::current_num_threads(), options.repeat().most_runs);
    println!("{threads} threads; each time is the best of up to {runs} runs");
    let contenders = ours::open(&options.backend, options.device.as_deref())?;
    let (mut lines, mut failures) = (Vec::new(), Vec::new());
    for (standard, workload) in &chosen {
        let task = &workload.task;
        let changed = if standard.task == *task { "" } else { " (targets are for the standard shape)" };
        let about =
            format!("{}, seed {}; {}{changed}", task.about_data(), task.recipe.seed, task.about_job());
        report::heading(workload.name, &about);
        let data = Case::data(task);
        let outcome = match Case::new(task, &data).with_files() {
            Ok(case) => Contest { workload, case, options }.run(&contenders, &mut ledger),
            Err(Failure::NotInstalled) => {
                report::untimed("", &format!("skipped: to write the file, {}", peers::POLARS_REMEDY));
                continue;
            }
            Err(failure) => Err(failure.into()),
        };
        match outcome {
            Ok(more) => lines.extend(more),
            Err(error) => {
                report::untimed("", &format!("failed: {error:#}"));
                failures.push(format!("{}: {error:#}", workload.name));
            }
        }
    }
    if credit.is_some_and(|name| workloads::chosen(name, &options.filter)) {
        lines.extend(credit::run(options)?);
    }

    let summary = Summary::new(lines);
    println!("\n{}", summary.text());
    if let Some(path) = &options.markdown {
        let page = if path.exists() { fs::read_to_string(path)? } else { String::new() };
        write_atomic(path, summary.put_into(&page).as_bytes())?;
    }
    if let Some(path) = &options.chart {
        write_atomic(path, &chart::draw(summary.lines())?)?;
    }
    ensure!(failures.is_empty(), "some workloads failed\n  {}", failures.join("\n  "));
    Ok(())
}

impl Repeat {
    /// The result of `run` with the least `seconds`.
    fn best<T, E>(self, mut run: impl FnMut() -> Result<T, E>, seconds: fn(&T) -> f64) -> Result<T, E> {
        let mut best = run()?;
        let (mut runs, mut spent) = (1, seconds(&best));
        while runs < self.most_runs && spent < self.seconds {
            let next = run()?;
            (runs, spent) = (runs + 1, spent + seconds(&next));
            if seconds(&next) < seconds(&best) {
                best = next;
            }
        }
        Ok(best)
    }
}
