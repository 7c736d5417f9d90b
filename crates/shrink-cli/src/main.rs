//! The shrink program: exact ridge, lasso and elastic net from the command line.

mod arguments;
mod devices;
mod files;
mod fitting;
mod input;
mod predict;
mod products;
mod progress;
mod terminal;
mod values;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::arguments::{Command, Program};

fn main() -> ExitCode {
    // Mesa's layer for ordering adapters looks for a desktop, and prints "error:" where there is none.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    files::survive_size_limit();
    let done = run(Program::parse().command);
    files::obey_interrupt();
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::say("error", terminal::message(&error));
            ExitCode::FAILURE
        }
    }
}

/// A command prints only once its work is done, so that a failure leaves nothing on standard output.
fn run(command: Command) -> Result<()> {
    match command {
        Command::Fit(flags) => fitting::run(flags.into()),
        Command::Cv(flags) => fitting::run(flags.into()),
        Command::Ridge(flags) => fitting::run(flags.into()),
        Command::Pcr(flags) => fitting::run(flags.into()),
        Command::Subset(flags) => fitting::run(flags.into()),
        Command::Bootstrap(flags) => fitting::run(flags.into()),
        Command::Compare(flags) => fitting::run(flags.into()),
        Command::Predict(flags) => predict::run(&flags),
        Command::Devices => terminal::print(devices::list()),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Program::command(), "shrink", &mut script);
            terminal::print(script)
        }
    }
}
