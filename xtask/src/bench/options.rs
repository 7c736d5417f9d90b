//! The command line of `cargo xtask bench`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};

use super::peers::{self, Peer};
use super::workload::{FOLDS, Interface, Job, Workload};
use super::{REPEAT, Repeat, SURVEY_REPEAT};
use crate::data::Structure;

/// Where our runs take place.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Device {
    Cpu,
    Gpu,
    Auto,
}

#[derive(Default, clap::Args)]
#[command(after_help = "Peers run under $SHRINK_PYTHON and $SHRINK_RSCRIPT, or else python3 and Rscript.")]
pub struct Options {
    /// Run the workloads whose names contain one of these; the gpu-* ones run only when named
    pub filter: Vec<String>,
    /// Run the survey: smaller workloads, of every feature and many kinds of data
    #[arg(long)]
    pub survey: bool,
    /// Show how time and memory grow with the rows and the columns, and what threads gain
    #[arg(long, conflicts_with_all = ["survey", "backend", "peers", "markdown", "chart"])]
    pub scaling: bool,
    /// Our backends to time [default: cpu, and gpu if there is a hardware adapter]
    #[arg(long, value_delimiter = ',')]
    pub backend: Vec<Device>,
    /// Part of the adapter's name [default: the best adapter]
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// The peers to time, in all their modes [default: all; in the survey, the likeliest to be fastest]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(peers::ALL.iter().map(|peer| peer.name)))]
    peers: Vec<String>,
    /// Time no peers
    #[arg(long, conflicts_with = "peers")]
    no_peers: bool,
    /// Give up on a peer after this long
    #[arg(long, value_name = "SECONDS", default_value_t = PATIENCE, value_parser = clap::value_parser!(u32).range(1..))]
    patience: u32,
    /// Reuse the peers' times that this file holds, and add to it those that it lacks
    #[arg(long, value_name = "FILE")]
    pub peer_times: Option<PathBuf>,
    /// Write the closing table into this Markdown file, in place of the one that it has
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Write a chart of the ratios to this file as SVG
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// Do not count our peak memory, which takes a run of its own; the survey never does
    #[arg(long)]
    no_memory: bool,
    /// Shrink the workloads, to try the machinery in seconds
    #[arg(long)]
    quick: bool,

    /// The number of rows
    #[arg(long, help_heading = SHAPE, value_parser = RangedU64ValueParser::<usize>::new().range(FOLDS as u64..1 << 31))]
    rows: Option<usize>,
    /// The number of columns
    #[arg(long, help_heading = SHAPE, value_parser = RangedU64ValueParser::<usize>::new().range(1..1 << 31))]
    columns: Option<usize>,
    /// The correlation of dense columns
    #[arg(long, help_heading = SHAPE, value_parser = unit_interval)]
    rho: Option<f64>,
    /// The values of α for cross-validation; a path takes one
    #[arg(long, help_heading = SHAPE, value_delimiter = ',', value_parser = unit_interval)]
    alpha: Vec<f64>,
    /// The seed of the data and the folds
    #[arg(long, help_heading = SHAPE)]
    seed: Option<u64>,
    /// Give our backends dense data by rows; peers still get it by columns
    #[arg(long, help_heading = SHAPE)]
    row_major: bool,
    /// Do the jobs of the program and of Python through Rust, from memory, to see what those add
    #[arg(long, help_heading = SHAPE)]
    in_rust: bool,
}

const PATIENCE: u32 = 60;
const SHAPE: &str = "Another shape";

fn unit_interval(text: &str) -> Result<f64> {
    let value = text.parse()?;
    ensure!((0.0..=1.0).contains(&value), "it must lie between 0 and 1");
    Ok(value)
}

impl Options {
    /// The gpu-* workloads on every backend, beside scikit-learn.
    pub fn for_gpu(device: Option<&str>, quick: bool, seed: u64, no_peers: bool) -> Self {
        Self {
            filter: vec!["gpu".to_owned()],
            backend: vec![Device::Cpu, Device::Gpu, Device::Auto],
            device: device.map(str::to_owned),
            peers: vec!["scikit-learn".to_owned()],
            no_peers,
            patience: PATIENCE,
            no_memory: true,
            quick,
            seed: Some(seed),
            ..Self::default()
        }
    }

    pub fn wants(&self, peer: &Peer) -> bool {
        !self.no_peers && (self.peers.is_empty() || self.peers.iter().any(|name| name == peer.name))
    }

    pub fn counts_memory(&self) -> bool {
        !self.no_memory && !self.survey
    }

    pub fn repeat(&self) -> Repeat {
        if self.survey { SURVEY_REPEAT } else { REPEAT }
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.patience.into())
    }

    /// `workload` with the changes that were asked for.
    pub fn reshape(&self, workload: &Workload) -> Result<Workload> {
        let mut workload = workload.clone();
        if !self.peers.is_empty() {
            workload.shortlist = &[];
        }
        let task = &mut workload.task;
        if self.quick {
            task.shrink();
        }
        task.row_major |= self.row_major;
        if self.in_rust && !matches!(task.job, Job::Read | Job::Plot) {
            (task.interface, task.format) = (Interface::Rust, None);
        }
        let recipe = &mut task.recipe;
        recipe.rows = self.rows.unwrap_or(recipe.rows);
        recipe.columns = self.columns.unwrap_or(recipe.columns);
        recipe.seed = self.seed.unwrap_or(recipe.seed);
        if let Structure::Autoregressive(rho) | Structure::Equicorrelated(rho) = &mut recipe.structure {
            *rho = self.rho.unwrap_or(*rho);
        }
        if !self.alpha.is_empty() && matches!(task.job, Job::Path | Job::Single | Job::Cv) {
            ensure!(
                task.job == Job::Cv || self.alpha.len() == 1,
                "{} is a single path: give --alpha one value, or choose a cross-validation workload",
                workload.name
            );
            task.alphas.clone_from(&self.alpha);
        }
        Ok(workload)
    }
}
