//! `cargo xtask test`: the one command that runs every test.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::equivalence;

/// Tests in the profile that this program was built in, so that faer and wgpu are compiled once.
pub fn run() -> Result<()> {
    let status = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["test", "--release", "--workspace", "--no-fail-fast"])
        .status()
        .context("cargo would not start")?;
    ensure!(status.success(), "some tests failed");

    if shrink::adapters().is_empty() {
        let cause = "no graphics adapter was found; on Debian, install mesa-vulkan-drivers and libvulkan1";
        ensure!(env::var_os("CI").is_none(), "the GPU tests must run in CI, but {cause}");
        println!("The CPU tests passed. THE GPU TESTS WERE SKIPPED: {cause}.");
        return Ok(());
    }
    equivalence::run(&equivalence::Options { device: None, quick: true, seed: 1 })
}
