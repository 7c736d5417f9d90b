//! The rows of the benchmark's output, and the times that its ratios rest on.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::peers::{self, Peer};
use super::process::Failure;
use super::workload::{Rival, Task};
use crate::optimality::Solution;

/// One tool's line under a workload.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub tool: String,
    pub seconds: f64,
    pub kkt: Option<f64>,
    /// Peak bytes beyond X, and their bound.
    pub memory: Option<(usize, usize)>,
    pub notes: Vec<String>,
    /// Whether it comes from an earlier run.
    pub reused: bool,
    /// Whether the run was stopped, so that `seconds` is a lower bound.
    pub given_up: bool,
}

impl Row {
    pub fn given_up(patience: Duration) -> Self {
        Self { seconds: patience.as_secs_f64(), given_up: true, ..Self::default() }
    }

    pub fn print(&self) {
        let tool = format!("{}{}", self.tool, if self.reused { " (reused)" } else { "" });
        if self.given_up {
            return untimed(&tool, &format!("given up after {} s", self.seconds));
        }
        let kkt = self.kkt.map_or(String::new(), |kkt| format!("{kkt:.1e}"));
        let memory = self.memory.map_or(String::new(), |(peak, bound)| {
            let sign = if peak <= bound { '≤' } else { '>' };
            format!("{:.1} {sign} {:.0} MB", peak as f64 / 1e6, bound as f64 / 1e6)
        });
        line(&tool, &format!("{} s", three_digits(self.seconds)), &kkt, &memory, &self.notes.join("; "));
    }
}

fn line(tool: &str, time: &str, kkt: &str, memory: &str, notes: &str) {
    println!("{}", format!("  {tool:<32} {time:>10} {kkt:>8} {memory:>18}  {notes}").trim_end());
}

/// `value` to three significant digits.
pub fn three_digits(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

/// Starts a workload's table.
pub fn heading(name: &str, about: &str) {
    println!("\n{name}: {about}");
    line("", "time", "KKT", "peak, bound", "");
}

/// Prints a line with no time in it, such as why `tool` has none.
pub fn untimed(tool: &str, why: &str) {
    println!("  {tool:<32} {why}");
}

/// Says why the program or the Python package has no time.
pub fn unbuilt() {
    untimed(
        "shrink",
        "skipped: run `cargo build --release --workspace`, and set SHRINK_PYTHON to a Python with NumPy",
    );
}

/// A time to compare ours with.
#[derive(Clone, Copy)]
pub struct Mark {
    pub name: &'static str,
    pub seconds: f64,
    pub kkt: Option<f64>,
    pub reused: bool,
    pub given_up: bool,
}

impl Mark {
    pub fn of(name: &'static str, &Row { seconds, kkt, reused, given_up, .. }: &Row) -> Self {
        Self { name, seconds, kkt, reused, given_up }
    }

    /// How many times faster a run of `seconds` is, with the target beside it.
    pub fn ratio(self, seconds: f64, target: Option<f64>) -> String {
        let over = if self.given_up { "over " } else { "" };
        let target = target.map_or(String::new(), |target| format!(" (target {target}×)"));
        format!("{over}{}× {}{target}", three_digits(self.seconds / seconds), self.name)
    }
}

/// The times so far on one workload.
#[derive(Default)]
pub struct Standings {
    peers: Vec<Mark>,
    pub our_cpu: Option<Mark>,
    pub our_gpu: Option<Mark>,
    /// The first answer that any tool gave, with the tool's name.
    pub reference: Option<(&'static str, Vec<Solution>)>,
}

impl Standings {
    /// Prints and keeps the outcome of one run of `peer`.
    pub fn record(&mut self, peer: &Peer, mode: &str, outcome: Result<Row, Failure>) {
        let name = peer.name;
        let tool = if mode.is_empty() { name.to_owned() } else { format!("{name}, {mode}") };
        let mut keep = |row| {
            self.peers.push(Mark::of(name, &row));
            Row { tool: tool.clone(), ..row }.print();
        };
        match outcome {
            Ok(row) => keep(row),
            Err(Failure::GaveUp(patience)) => keep(Row::given_up(patience)),
            Err(Failure::NotInstalled) => untimed(name, &format!("skipped: {}", peer.remedy)),
            Err(Failure::Error(cause)) => untimed(&tool, &format!("failed: {cause}")),
        }
    }

    /// The best time of `rival`, if it has one.
    pub fn mark(&self, rival: Rival) -> Option<Mark> {
        let peers = self.peers.iter().copied();
        let by_time = |a: &Mark, b: &Mark| a.seconds.total_cmp(&b.seconds);
        match rival {
            Rival::FastestPeer => peers.min_by(by_time),
            Rival::Peer(name) => peers.filter(|mark| mark.name == name).min_by(by_time),
            Rival::OurCpu => self.our_cpu,
        }
    }

    /// Says so if there were ratios to peers, but a required one did not take part.
    pub fn warn_of_absentees(&self, task: &Task, shortlist: &[&str]) {
        let absent = |peer: &&Peer| {
            let required = if shortlist.is_empty() { peer.required } else { shortlist.contains(&peer.name) };
            required && (peer.can)(task) && self.mark(Rival::Peer(peer.name)).is_none()
        };
        let names: Vec<_> = peers::ALL.iter().filter(absent).map(|peer| peer.name).collect();
        if !self.peers.is_empty() && !names.is_empty() {
            println!("  Ratios to the fastest peer do not count without {}.", names.join(", "));
        }
    }
}
