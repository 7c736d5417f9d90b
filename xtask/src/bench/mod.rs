//! `cargo xtask bench`: the peers and then our backends, on the same data, λ grid and folds.

mod agreement;
mod credit;
mod memory;
mod options;
mod ours;
mod peers;
pub mod process;
mod report;
mod stages;
mod survey;
mod workloads;

use anyhow::{Context, Result, ensure};

use crate::data::Data;
use crate::optimality::{Objective, Solution};
use options::Device;
pub use options::Options;
use ours::{Contender, Run};
pub use peers::Script;
pub use process::Failure;
pub use report::three_digits;
use report::{Mark, Row, Standings};
pub use stages::Stages;
pub use survey::survey;
use workloads::{AUTO_TARGET, FOLDS, Job, Rival, Workload};

/// A job is repeated until it has made so many runs or spent so many seconds. Its best time counts.
#[derive(Clone, Copy)]
pub struct Repeat {
    most_runs: usize,
    seconds: f64,
}

const MOST_RUNS: usize = 5;
const REPEAT_SECONDS: f64 = 3.0;
/// How every tool repeats a workload, the peer scripts included.
const REPEAT: Repeat = Repeat { most_runs: MOST_RUNS, seconds: REPEAT_SECONDS };

/// About the KKT violation of the peers' defaults on sparse data.
const LOOSE_TOLERANCE: f64 = 4e-2;
/// The KKT violation at which glmnet counts as being as accurate as we are.
const TIGHT_KKT: f64 = 1e-6;

/// A workload with its data.
pub struct Case<'a> {
    workload: &'a Workload,
    data: &'a Data,
    objective: Objective<'a>,
    folds: Vec<usize>,
    /// X by rows, if our backends are to take it so.
    row_major: Option<Vec<f64>>,
}

/// Runs the chosen workloads, printing each row as it finishes.
pub fn run(options: &Options) -> Result<()> {
    let all = workloads::all();
    let names: Vec<_> = all.iter().map(|workload| workload.name).chain([credit::NAME]).collect();
    for filter in options.filter.chunks(1) {
        let known = names.iter().any(|name| workloads::chosen(name, filter));
        ensure!(known, "no workload matches `{}`; there are {}", filter[0], names.join(", "));
    }
    let chosen = all.iter().filter(|workload| workloads::chosen(workload.name, &options.filter));
    let chosen: Vec<_> =
        chosen.map(|standard| Ok((standard, options.reshape(standard)?))).collect::<Result<_>>()?;

    println!("{} threads; each time is the best of up to {MOST_RUNS} runs", rayon::current_num_threads());
    let contenders = ours::open(&options.backend, options.device.as_deref())?;
    for (standard, workload) in &chosen {
        let layout = if options.row_major { ", row-major" } else { "" };
        let changed = if *standard == workload { "" } else { " (targets are for the standard shape)" };
        report::heading(workload.name, &format!("{}{layout}{changed}", report::describe(workload)));
        compare(workload, &contenders, options).with_context(|| format!("in {}", workload.name))?;
    }
    if workloads::chosen(credit::NAME, &options.filter) {
        credit::run(options)?;
    }
    Ok(())
}

fn compare(workload: &Workload, contenders: &[Contender], options: &Options) -> Result<()> {
    let data = &workload.recipe.generate();
    let case = Case::new(workload, data, options.row_major);
    let mut standings = case.time_peers(options);
    let tightened = workload.equal_accuracy.then(|| case.time_tightened_glmnet(options));

    for contender in contenders {
        let target = workload.cpu_target.filter(|_| contender.device == Device::Cpu);
        let fastest = standings.mark(Rival::FastestPeer);
        let mut rivals = match &tightened {
            Some(tightened) => {
                let mark = tightened.mark(Rival::FastestPeer);
                vec![(mark.map(|mark| Mark { name: "glmnet tightened", ..mark }), target), (fastest, None)]
            }
            None => vec![(fastest, target)],
        };
        if contender.device == Device::Gpu && !contender.software {
            rivals.extend(
                workload.gpu_targets.iter().map(|&(rival, ratio)| (standings.mark(rival), Some(ratio))),
            );
        }
        let (seconds, models) = case.time_ours(contender, None, &rivals, &standings, options)?;
        standings.reference.get_or_insert((contender.name, models));
        let mark = |name| Some(Mark { name, seconds, finished: true });
        match contender.device {
            Device::Cpu => standings.our_cpu = mark("our CPU backend"),
            Device::Gpu => standings.our_gpu = mark("our GPU backend"),
            Device::Auto => {}
        }
        if workload.equal_accuracy {
            case.time_ours(contender, Some(LOOSE_TOLERANCE), &[(fastest, target)], &standings, options)?;
        }
    }
    standings.warn_of_absentees(workload.job);
    Ok(())
}

impl<'a> Case<'a> {
    fn new(workload: &'a Workload, data: &'a Data, row_major: bool) -> Self {
        Self {
            workload,
            data,
            objective: Objective::new(data),
            folds: workload.recipe.folds(FOLDS),
            row_major: row_major.then(|| data.to_row_major()).flatten(),
        }
    }

    /// The values of λ at one α, descending.
    fn grid(&self, alpha: f64) -> Vec<f64> {
        self.objective.grid(alpha, self.workload.n_lambda, self.workload.lambda_min_ratio)
    }

    fn time_peers(&self, options: &Options) -> Standings {
        let mut standings = Standings::default();
        for peer in
            peers::ALL.iter().filter(|peer| options.wants(peer) && peer.jobs.contains(&self.workload.job))
        {
            for mode in (peer.modes)(self.data.columns) {
                let outcome = peer.run(self, mode, None, options.patience());
                let missing = matches!(outcome, Err(Failure::NotInstalled));
                let outcome = outcome.map(|(seconds, models)| {
                    let row = self.check(seconds, &models);
                    standings.reference.get_or_insert((peer.name, models));
                    row
                });
                standings.record(peer, mode, outcome);
                if missing {
                    break;
                }
            }
        }
        standings
    }

    /// glmnet's threshold bounds its last step and not the violation, so it is lowered until the violation is small.
    fn time_tightened_glmnet(&self, options: &Options) -> Standings {
        let mut standings = Standings::default();
        if !options.wants(&peers::GLMNET) {
            return standings;
        }
        let attempt = |exponent: i32| -> Result<Row, Failure> {
            let (seconds, models) =
                peers::GLMNET.run(self, "naive", Some(10f64.powi(-exponent)), options.patience())?;
            Ok(Row { notes: vec![format!("thresh = 1e-{exponent}")], ..self.check(seconds, &models) })
        };
        let too_loose =
            |outcome: &Result<Row, _>| outcome.as_ref().is_ok_and(|row| row.kkt > Some(TIGHT_KKT));
        let outcome = (16..=22).map(attempt).find(|outcome| !too_loose(outcome));
        let outcome =
            outcome.unwrap_or_else(|| Err(Failure::Error(format!("it never reached {TIGHT_KKT:e}"))));
        standings.record(&peers::GLMNET, "tightened", outcome);
        standings
    }

    /// Prints our row, with a ratio and any target for each rival that has a time, and returns our time and
    /// models. It is an error if they differ from the first answer in `standings`.
    fn time_ours(
        &self,
        contender: &Contender,
        tolerance: Option<f64>,
        rivals: &[(Option<Mark>, Option<f64>)],
        standings: &Standings,
        options: &Options,
    ) -> Result<(f64, Vec<Solution>)> {
        let Run { seconds, fitted } = contender.time(self, tolerance, REPEAT)?;
        let device = fitted.device().filter(|_| contender.device != Device::Cpu).cloned();
        let models = fitted.solutions();

        let mut row = self.check(seconds, &models);
        row.tool = format!("{}{}", contender.name, if tolerance.is_some() { ", loosened" } else { "" });
        if !options.no_memory {
            // Counting takes time, so it has a run of its own. That run comes last because faer's first product
            // on each thread reserves twice the L3 cache for good, and touches little of it.
            let (fitted, peak) = memory::peak(|| contender.fit(self, tolerance));
            fitted?;
            row.memory = Some((peak, memory::bound(self.workload, self.data, &models)));
        }
        if contender.software {
            row.notes.push("says nothing about a GPU".into());
        } else {
            row.notes.extend(rivals.iter().filter_map(|&(mark, target)| Some(mark?.ratio(seconds, target))));
        }
        if let (Device::Auto, Some(cpu), Some(gpu)) = (contender.device, standings.our_cpu, standings.our_gpu)
        {
            let over = seconds / cpu.seconds.min(gpu.seconds);
            row.notes.push(format!("{over:.2} of the better backend's time (target {AUTO_TARGET})"));
        }
        if let Some(shrink::Device { name, precision, after }) = device {
            let after = after.map_or(String::new(), |failure| format!(", since {failure}"));
            row.notes.push(format!("on {name} in {precision:?}{after}"));
        }
        let gap = standings
            .reference
            .as_ref()
            .and_then(|(name, theirs)| Some((name, agreement::gap(self.workload, &models, theirs)?)));
        row.notes.extend(
            gap.as_ref().map(|(name, gap)| format!("{} {:.1e} from those of {name}", gap.what, gap.size)),
        );
        row.print();
        if let Some(stages) = contender.stages(self, tolerance)? {
            report::untimed("", &format!("one at a time: {stages}"));
        }
        if let Some((name, agreement::Gap { what, size, allowed })) = gap {
            ensure!(
                size <= allowed,
                "our {what} differ from those of {name} by {size:.1e}, and {allowed:.1e} is allowed"
            );
        }
        Ok((seconds, models))
    }

    /// A row with the violation of `models`, and with the choice that a cross-validation made.
    fn check(&self, seconds: f64, models: &[Solution]) -> Row {
        let notes = match self.workload.job {
            Job::Path | Job::Subset | Job::Bootstrap => Vec::new(),
            Job::RidgeLoo => vec![format!("chose λ = {:.2e}", models[0].lambda)],
            Job::Cv => vec![format!("chose α = {}, λ = {:.2e}", models[0].alpha, models[0].lambda)],
        };
        let penalised = match self.workload.job {
            Job::Subset => None,
            Job::Bootstrap => Some(&models[..1]),
            Job::Path | Job::Cv | Job::RidgeLoo => Some(models),
        };
        Row { seconds, kkt: penalised.map(|models| self.objective.kkt(models)), notes, ..Row::default() }
    }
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
