//! `cargo xtask gpu`: everything that needs a real card, in one binary that can be copied to it.

mod kernels;
mod torch;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use shrink::{Gpu, GpuOptions};
use shrink_core::Backend;

use crate::{bench, equivalence};
use kernels::Rig;

#[derive(clap::Args)]
#[command(after_help = "A full run needs 32 GB of memory. Peers run under $SHRINK_PYTHON, or else python3.")]
pub struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Time neither PyTorch nor scikit-learn
    #[arg(long)]
    no_peers: bool,
    #[command(flatten)]
    suite: equivalence::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// The GPU's answers against the CPU's
    Equivalence,
    /// XᵀX of resident data, with each tile
    Tiles,
    /// From a host array to its Gram matrix, beside PyTorch
    Upload,
    /// The other kernels, beside the CPU's
    Kernels,
    /// Small and large shapes on the CPU, the GPU and `auto`
    Survey,
    /// The benchmark's gpu-* workloads
    Workloads,
}

/// Runs the chosen parts. One that fails does not stop the others, since time on a card is dear.
pub fn run(options: &Options) -> Result<()> {
    let Options { no_peers, suite, .. } = options;
    let (start, device) = (Instant::now(), suite.device.as_deref());
    let gpu = Gpu::open(&GpuOptions { adapter: suite.device.clone(), precision: None, software: true })?;
    let (adapter, precision, opening) = (gpu.adapter(), gpu.device().precision, start.elapsed());
    println!(
        "{} ({}, {}) opened in {opening:.2?}, choosing {precision:?}",
        adapter.name, adapter.api, adapter.kind
    );
    println!("{} threads", rayon::current_num_threads());

    let mut failed = Vec::new();
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        println!("\n=== {part:?}, at {:.0} s", start.elapsed().as_secs_f64());
        if adapter.software {
            println!("This is a software adapter: its times say nothing about a GPU.");
        }
        let outcome = match part {
            Part::Equivalence => equivalence::run(suite),
            Part::Tiles => Rig::run(suite, Rig::tiles),
            Part::Upload => Rig::run(suite, |rig| rig.upload(!no_peers)),
            Part::Kernels => Rig::run(suite, Rig::others),
            Part::Survey => bench::survey(device, suite.quick, suite.seed),
            Part::Workloads => {
                bench::run(&bench::Options::for_gpu(device, suite.quick, suite.seed, *no_peers))
            }
        };
        if let Err(error) = outcome {
            println!("FAILED: {error:#}");
            failed.push(part);
        }
    }
    println!("\nFinished in {:.0} s.", start.elapsed().as_secs_f64());
    ensure!(failed.is_empty(), "these parts failed: {failed:?}");
    Ok(())
}
