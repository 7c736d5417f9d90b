//! `cargo xtask test`: the one command that runs every test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{equivalence, manual, python};
use shell::{build_all, cargo, succeed};

/// The interpreter within a virtual environment, and the one on the path.
const NAMES: [&str; 2] =
    if cfg!(windows) { ["Scripts/python.exe", "python"] } else { ["bin/python", "python3"] };

/// Tests in the profile that this program was built in, which leaves less to compile.
pub fn run() -> Result<()> {
    build_all()?;
    let rust = succeed(cargo().args(["test", "--release", "--workspace", "--no-fail-fast"]));
    let python = test_python();
    rust.context("some Rust tests failed")?;
    manual::run().context("an example in docs/ failed")?;
    let mut skipped = Vec::from_iter(python?.map(|cause| ("PYTHON", cause)));

    if shrink::adapters().is_empty() {
        let cause = "no graphics adapter was found; on Debian, install mesa-vulkan-drivers and libvulkan1";
        skipped.push(("GPU", cause.to_owned()));
    } else {
        equivalence::run(&equivalence::Options { device: None, quick: true, seed: 1 })?;
    }
    for (tests, cause) in skipped {
        ensure!(env::var_os("CI").is_none(), "the {tests} tests must run in CI, but {cause}");
        println!("The other tests passed. THE {tests} TESTS WERE SKIPPED: {cause}.");
    }
    Ok(())
}

/// Runs the Python package's tests on the module just built, or tells why it cannot.
fn test_python() -> Result<Option<String>> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates").join("shrink-py");
    let release = env::current_exe()?.with_file_name("");
    let python = match environment(&release.join("venv"), &package) {
        Ok(python) => python,
        Err(error) => {
            return Ok(Some(format!("they need Python 3.11 or later with venv, and PyPI once ({error:#})")));
        }
    };
    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "--quiet"]).current_dir(&package).env("PYTHONPATH", python::place_module()?);
    succeed(pytest.env("SHRINK_PROGRAM", release.join("shrink"))).context("some Python tests failed")?;
    Ok(None)
}

/// The interpreter of a virtual environment that holds what the tests import.
fn environment(folder: &Path, package: &Path) -> Result<PathBuf> {
    let python = folder.join(NAMES[0]);
    let pip = || {
        let mut command = Command::new(&python);
        command.args(["-m", "pip", "--quiet", "--disable-pip-version-check"]);
        command
    };
    if !pip().arg("--version").output().is_ok_and(|output| output.status.success()) {
        succeed(Command::new(NAMES[1]).args(["-m", "venv", "--clear"]).arg(folder))?;
    }
    succeed(pip().args(["install", "--requirement"]).arg(package.join("requirements-test.txt")))?;
    Ok(python)
}
