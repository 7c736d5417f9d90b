//! Development chores, run as `cargo xtask COMMAND`.

mod bench;
mod data;
mod optimality;

use clap::Parser;

/// Development chores for shrink.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Time each backend beside the installed peers, and check everyone's answers.
    Bench(bench::Options),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Bench(options) => bench::run(&options),
    }
}
