//! The shrink program: exact ridge, lasso and elastic net from the command line.

mod arguments;
mod bootstrap;
mod compare;
mod cv;
mod devices;
mod errors;
mod fit;
mod input;
mod output;
mod pcr;
mod ridge;
mod subset;
mod values;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Command, Program};

fn main() -> ExitCode {
    // Mesa's layer for ordering adapters looks for a desktop, and prints "error:" where there is none.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    // A command prints only once its work is done, so that a failure leaves nothing on standard output.
    let done = match Program::parse().command {
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Cv(arguments) => cv::run(&arguments),
        Command::Ridge(arguments) => ridge::run(&arguments),
        Command::Pcr(arguments) => pcr::run(&arguments),
        Command::Subset(arguments) => subset::run(&arguments),
        Command::Bootstrap(arguments) => bootstrap::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Devices => output::print(&devices::list()),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::say("error", errors::message(&error));
            ExitCode::FAILURE
        }
    }
}
