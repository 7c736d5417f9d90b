//! Development chores, run as `cargo xtask COMMAND`.

mod bench;
mod data;
mod equivalence;
#[path = "../../crates/shrink-gpu/tests/gpu/fixtures.rs"]
mod fixtures;
mod gpu;
mod manual;
mod optimality;
mod package;
mod python;
mod stress;
mod test;

use clap::Parser;

/// Development chores for shrink.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run every test and doctest, and then the quick equivalence suite.
    Test,
    /// Run the Rust examples of the manual.
    Manual,
    /// Compare the GPU backend with the CPU backend on seeded random problems.
    Equivalence(equivalence::Options),
    /// Solve seeded awkward problems, and check each answer independently.
    Stress(stress::Options),
    /// Package the crates, and use them and the git URL from outside the checkout.
    Package(package::Options),
    /// Time each backend beside the installed peers, and check everyone's answers.
    Bench(bench::Options),
    /// Check and time a GPU. The binary needs no Rust, no network and no other file.
    Gpu(gpu::Options),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Test => test::run(),
        Command::Manual => manual::run(),
        Command::Equivalence(options) => equivalence::run(&options),
        Command::Stress(options) => stress::run(&options),
        Command::Package(options) => package::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::Gpu(options) => gpu::run(&options),
    }
}
