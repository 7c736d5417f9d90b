//! PyTorch's time from a host array to its Gram matrix.

use std::fs;
use std::time::Duration;

use crate::bench::{Failure, Script, process};

/// The seconds of PyTorch's best run, by stage.
#[derive(serde::Deserialize)]
pub struct Times {
    pub upload: f64,
    pub kernel: f64,
    pub read_back: f64,
}

/// Times an `f64` array of this shape, which the script draws for itself.
pub fn time(rows: usize, columns: usize) -> Result<Times, Failure> {
    let folder = tempfile::tempdir()?;
    let result = folder.path().join("result.json");
    let mut command = Script::Python(include_str!("../../peers/torch_gram.py")).command(folder.path())?;
    command.args([rows.to_string(), columns.to_string()]).arg(&result);
    process::run(&mut command, Duration::from_secs(60), |_| Ok(()))?;
    serde_json::from_slice(&fs::read(result)?).map_err(|error| Failure::Error(error.to_string()))
}
