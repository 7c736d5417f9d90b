//! One workload: the peers, and then each of our backends beside them.

use anyhow::{Context, Result, ensure};

use super::ledger::Ledger;
use super::options::Device;
use super::ours::{Contender, Run};
use super::report::{self, Mark, Row, Standings};
use super::summary::Line;
use super::workload::{Interface, Rival, Workload};
use super::workloads::AUTO_TARGET;
use super::{Case, Failure, Options, agreement, memory, peers, program};
use crate::optimality::Solution;

/// About the KKT violation of the peers' defaults on sparse data.
const LOOSE_TOLERANCE: f64 = 4e-2;
/// The KKT violation at which glmnet counts as being as accurate as we are.
const TIGHT_KKT: f64 = 1e-6;

/// A rival's time, if it has one, and our target against it.
type Bar = (Option<Mark>, Option<f64>);

pub struct Contest<'a> {
    pub workload: &'a Workload,
    pub case: Case<'a>,
    pub options: &'a Options,
}

impl Contest<'_> {
    /// Prints every tool's row, and returns our lines for the summary.
    pub fn run(&self, contenders: &[Contender], ledger: &mut Ledger) -> Result<Vec<Line>> {
        let Self { workload, .. } = self;
        let mut standings = self.time_peers(ledger)?;
        let tightened = workload.equal_accuracy.then(|| self.time_tightened_glmnet(ledger)).transpose()?;

        let mut lines = Vec::new();
        let in_rust = workload.task.interface == Interface::Rust;
        if !in_rust {
            lines.extend(self.time_outside(&standings)?);
        }
        for contender in contenders.iter().filter(|_| in_rust) {
            let target = workload.cpu_target.filter(|_| contender.device == Device::Cpu);
            let fastest = standings.mark(Rival::FastestPeer);
            let mut bars = match tightened {
                Some(tightened) => vec![(tightened, target), (fastest, None)],
                None => vec![(fastest, target)],
            };
            if contender.device == Device::Gpu && !contender.software {
                let bar = |&(rival, ratio)| (standings.mark(rival), Some(ratio));
                bars.extend(workload.gpu_targets.iter().map(bar));
            }
            let (row, models) = self.time_ours(contender, None, &bars, &standings)?;
            standings.reference.get_or_insert((contender.name, models));
            match contender.device {
                Device::Cpu => standings.our_cpu = Some(Mark::of("our CPU backend", &row)),
                Device::Gpu => standings.our_gpu = Some(Mark::of("our GPU backend", &row)),
                Device::Auto => {}
            }
            lines.extend((!contender.software).then(|| self.line(&row, bars[0])));
            if workload.equal_accuracy {
                let bar = (fastest, target);
                let (row, _) = self.time_ours(contender, Some(LOOSE_TOLERANCE), &[bar], &standings)?;
                lines.extend((!contender.software).then(|| self.line(&row, bar)));
            }
        }
        standings.warn_of_absentees(&workload.task, workload.shortlist);
        Ok(lines)
    }

    fn line(&self, row: &Row, (rival, target): Bar) -> Line {
        let Workload { name, task, .. } = self.workload;
        let manner = row.tool.trim_start_matches("shrink").trim_start_matches(", CPU");
        let (job, data, ours) = (task.about_job(), task.about_data(), Mark::of("shrink", row));
        Line { name: format!("{name}{manner}"), job, data, ours, rival, target }
    }

    /// Prints the row of the program or the Python package, with the backend left to it.
    fn time_outside(&self, standings: &Standings) -> Result<Option<Line>> {
        let Self { case, options, .. } = self;
        let outcome = match case.task.interface {
            Interface::Program => program::run(case, options),
            _ => peers::package(case, options),
        };
        if matches!(outcome, Err(Failure::NotInstalled)) {
            report::unbuilt();
            return Ok(None);
        }
        let (seconds, models) = outcome.context("shrink failed")?;
        let (rival, target) = (standings.mark(Rival::FastestPeer), self.workload.cpu_target);
        let mut row = Row { tool: "shrink".to_owned(), ..case.check(seconds, &models) };
        row.notes.extend(rival.map(|mark| mark.ratio(seconds, target)));
        self.print_and_compare(&mut row, &models, standings)?;
        Ok(Some(self.line(&row, (rival, target))))
    }

    /// Prints our row. It is an error if our models differ from the first answer in `standings`.
    fn print_and_compare(&self, row: &mut Row, models: &[Solution], standings: &Standings) -> Result<()> {
        let gap = (standings.reference.as_ref())
            .and_then(|(name, theirs)| Some((name, agreement::gap(self.case.task, models, theirs)?)));
        row.notes.extend(
            gap.as_ref().map(|(name, gap)| format!("{} {:.1e} from those of {name}", gap.what, gap.size)),
        );
        row.print();
        ensure!(self.case.is_on_grid(models), "our values of λ are not those that the peers were given");
        if let Some((name, agreement::Gap { what, size, allowed })) = gap {
            ensure!(
                size <= allowed,
                "our {what} differ from those of {name} by {size:.1e}, and {allowed:.1e} is allowed"
            );
        }
        Ok(())
    }

    fn time_peers(&self, ledger: &mut Ledger) -> Result<Standings> {
        let Workload { task, shortlist, .. } = self.workload;
        let mut standings = Standings::default();
        let listed = |name| shortlist.is_empty() || shortlist.contains(&name);
        for peer in peers::ALL.iter().filter(|&peer| self.options.wants(peer) && listed(peer.name)) {
            let modes = if (peer.can)(task) { (peer.modes)(task) } else { &[] };
            for mode in modes.iter().take(if shortlist.is_empty() { modes.len() } else { 1 }) {
                let outcome = ledger.recall_or_time(task, peer, mode, || {
                    let (seconds, models) = peer.run(&self.case, mode, None, self.options)?;
                    let row = self.case.check(seconds, &models);
                    standings.reference.get_or_insert((peer.name, models));
                    Ok(row)
                })?;
                let missing = matches!(outcome, Err(Failure::NotInstalled));
                standings.record(peer, mode, outcome);
                if missing {
                    break;
                }
            }
        }
        Ok(standings)
    }

    /// glmnet's threshold bounds its last step and not the violation, so it is lowered until the violation is small.
    fn time_tightened_glmnet(&self, ledger: &mut Ledger) -> Result<Option<Mark>> {
        let glmnet = peers::glmnet();
        if !self.options.wants(glmnet) {
            return Ok(None);
        }
        let attempt = |exponent: i32| -> Result<Row, Failure> {
            let (seconds, models) =
                glmnet.run(&self.case, "naive", Some(10f64.powi(-exponent)), self.options)?;
            Ok(Row { notes: vec![format!("thresh = 1e-{exponent}")], ..self.case.check(seconds, &models) })
        };
        let too_loose =
            |outcome: &Result<Row, _>| outcome.as_ref().is_ok_and(|row| row.kkt > Some(TIGHT_KKT));
        let outcome = ledger.recall_or_time(self.case.task, glmnet, "tightened", || {
            let outcome = (16..=22).map(attempt).find(|outcome| !too_loose(outcome));
            outcome.unwrap_or_else(|| Err(Failure::Error(format!("it never reached {TIGHT_KKT:e}"))))
        })?;
        let mut standings = Standings::default();
        standings.record(glmnet, "tightened", outcome);
        Ok(standings.mark(Rival::FastestPeer).map(|mark| Mark { name: "glmnet tightened", ..mark }))
    }

    /// Prints our row, with a ratio and any target for each rival that has a time, and returns it with our models.
    fn time_ours(
        &self,
        contender: &Contender,
        tolerance: Option<f64>,
        bars: &[Bar],
        standings: &Standings,
    ) -> Result<(Row, Vec<Solution>)> {
        let case = &self.case;
        let Run { seconds, fitted } = contender.time(case, tolerance, self.options.repeat())?;
        let device = fitted.device().filter(|_| contender.device != Device::Cpu).cloned();
        let models = fitted.solutions(case.data)?;

        let mut row = case.check(seconds, &models);
        row.tool = format!("{}{}", contender.name, if tolerance.is_some() { ", loosened" } else { "" });
        if self.options.counts_memory() {
            // Counting takes time, so it has a run of its own. That run comes last because faer's first product
            // on each thread reserves twice the L3 cache for good, and touches little of it.
            let (fitted, peak) = memory::peak(|| contender.fit(case, tolerance));
            fitted?;
            row.memory = Some((peak, memory::bound(case.task, case.data, &models)));
        }
        if contender.software {
            row.notes.push("says nothing about a GPU".into());
        } else {
            row.notes.extend(bars.iter().filter_map(|&(mark, target)| Some(mark?.ratio(seconds, target))));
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
        self.print_and_compare(&mut row, &models, standings)?;
        if let Some(stages) = contender.stages(case, tolerance)? {
            report::untimed("", &format!("one at a time: {stages}"));
        }
        Ok((row, models))
    }
}
