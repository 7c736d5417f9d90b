//! The shrink program: exact ridge, lasso and elastic net from the command line.

mod arguments;
mod cv;
mod devices;
mod fit;
mod input;
mod output;
mod pcr;
mod ridge;
mod subset;
mod values;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Command, Program};

fn main() -> ExitCode {
    // A command gives its whole output at once, so that a failure leaves nothing on standard output.
    let output = match Program::parse().command {
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Cv(arguments) => cv::run(&arguments),
        Command::Ridge(arguments) => ridge::run(&arguments),
        Command::Pcr(arguments) => pcr::run(&arguments),
        Command::Subset(arguments) => subset::run(&arguments),
        Command::Devices => Ok(devices::list()),
    };
    let written = output.and_then(|text| match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    });
    match written {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::say("error", error);
            ExitCode::FAILURE
        }
    }
}
