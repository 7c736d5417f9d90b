//! `cargo xtask package`: uses the committed sources as a stranger would, from their packages and from a git URL.
//!
//! All builds share one unoptimised target folder and the workspace's lock file, so that other people's crates are
//! compiled as seldom as their features allow. A run that is stopped carries on from the step that it was in.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use shell::{cargo, output, succeed};

/// The crates that the user's program may depend on.
const LIBRARIES: [&str; 5] = ["shrink-core", "shrink-cpu", "shrink-cv", "shrink-gpu", "shrink-regression"];

/// The ways in which it does, as its features.
const USES: [(&str, &[&str]); 6] = [
    ("crates", &["dep:shrink-core", "dep:shrink-cpu", "dep:shrink-cv"]),
    ("crates-gpu", &["crates", "dep:shrink-gpu"]),
    ("root-bare", &["root", "dep:shrink-core", "dep:shrink-cpu"]),
    ("root-cpu", &["root", "shrink-regression/default"]),
    ("root-gpu", &["root", "shrink-regression/gpu", "dep:shrink-core"]),
    ("root-plot", &["root-cpu", "shrink-regression/plot"]),
];

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Options {
    /// The commit to check
    #[arg(long, default_value = "HEAD")]
    commit: String,
}

struct Trial {
    /// Outside the checkout, whose workspace and configuration cargo would otherwise find.
    scratch: PathBuf,
    target: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask lies in the checkout")?;
    let commit =
        output(Command::new("git").args(["rev-parse", "--verify", &options.commit]).current_dir(checkout))?;
    let target = checkout.join("target/strangers");
    let bookmark = target.join(commit.trim());
    let scratch = match fs::read_to_string(&bookmark).map(PathBuf::from) {
        Ok(scratch) if scratch.is_dir() => scratch,
        _ => tempfile::Builder::new().prefix("shrink-").tempdir()?.keep(),
    };
    fs::create_dir_all(&target)?;
    fs::write(&bookmark, scratch.to_str().context("the temporary folder's name is not UTF-8")?)?;
    let trial = Trial { scratch, target };

    let (clone, packages) = (trial.scratch.join("clone"), trial.scratch.join("packages"));
    trial.step("clone", || {
        fs::create_dir_all(&clone)?;
        let git = |arguments: &[&str]| succeed(Command::new("git").args(arguments).current_dir(&clone));
        git(&["init", "--quiet"])?;
        git(&["pull", "--quiet", &checkout.to_string_lossy(), commit.trim()])
    })?;
    trial.step("package", || trial.package(&clone, &packages))?;

    let url = format!("file://{}", clone.display());
    let sources = [
        (packages.join("user"), format!("version = {VERSION:?}")),
        (trial.scratch.join("user"), format!("git = {url:?}")),
    ];
    for ((project, source), name) in sources.iter().zip(["the packages", "the git URL"]) {
        trial.step(&format!("write a project that depends on {name}"), || {
            write_project(project, source, &clone)
        })?;
        for (feature, _) in USES {
            trial.step(&format!("run it with {feature} from {name}"), || {
                succeed(trial.cargo(project).args(["run", "--quiet", "--features", feature]))
            })?;
        }
    }
    trial.step("install the program from the git URL, and run it", || {
        let install =
            ["install", "--quiet", "--debug", "--locked", "--root", ".", "--git", &url, "shrink-cli"];
        succeed(trial.cargo(&trial.scratch).args(install))?;
        let job = ["cv", "example:credit", "--target", "Balance", "--alpha", "0,0.5,1", "--json"];
        let json =
            output(Command::new(trial.scratch.join("bin/shrink")).args(job).current_dir(&trial.scratch))?;
        let best = &serde_json::from_str::<serde_json::Value>(&json)?["best"];
        ensure!(best["lambda"].as_f64().is_some_and(|lambda| lambda > 0.0), "it chose no model: {best}");
        Ok(())
    })?;
    for name in names(&packages)? {
        trial.step(&format!("build {name} from its package"), || {
            succeed(trial.cargo(&packages.join(format!("{name}-{VERSION}"))).args(["build", "--quiet"]))
        })?;
    }
    fs::remove_dir_all(&trial.scratch)?;
    fs::remove_file(bookmark)?;
    println!("Every step passed. {} keeps the compiled crates for the next run.", trial.target.display());
    Ok(())
}

impl Trial {
    /// Does `work`, unless an earlier run did.
    fn step(&self, name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let done = self.scratch.join(format!("done - {name}"));
        if !done.exists() {
            println!("=== {name}");
            work().with_context(|| format!("could not {name}, in {}", self.scratch.display()))?;
            fs::write(done, "")?;
        }
        Ok(())
    }

    fn cargo(&self, folder: &Path) -> Command {
        let mut cargo = cargo();
        cargo
            .current_dir(folder)
            .env("CARGO_TARGET_DIR", &self.target)
            .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
        for setting in ["DEBUG", "DEBUG_ASSERTIONS", "OVERFLOW_CHECKS", "INCREMENTAL"] {
            cargo.env(format!("CARGO_PROFILE_DEV_{setting}"), "false");
        }
        cargo
    }

    /// Unpacks each package into `packages`, beneath which they stand in for the registry's.
    fn package(&self, clone: &Path, packages: &Path) -> Result<()> {
        // Cargo's own verifying is one long step, so each package is built later instead.
        let mut cargo = self.cargo(clone);
        succeed(cargo.args([
            "package",
            "--quiet",
            "--workspace",
            "--locked",
            "--no-verify",
            "--target-dir",
            "target",
        ]))?;
        fs::create_dir_all(packages.join(".cargo"))?;
        for archive in fs::read_dir(clone.join("target/package"))? {
            let archive = archive?.path();
            if archive.extension().is_some_and(|extension| extension == "crate") {
                succeed(Command::new("tar").arg("-xzf").arg(archive).current_dir(packages))?;
            }
        }
        let mut patches = "[patch.crates-io]\n".to_owned();
        for name in names(packages)? {
            let folder = format!("{name}-{VERSION}");
            let path = |file: &str| packages.join(&folder).join(file);
            if !fs::read_to_string(path("Cargo.toml"))?.contains("\npublish = false") {
                for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                    ensure!(path(file).is_file(), "the package {name} lacks {file}");
                }
            }
            patches += &format!("{name} = {{ path = {folder:?} }}\n");
        }
        Ok(fs::write(packages.join(".cargo/config.toml"), patches)?)
    }
}

/// The names of the unpacked crates.
fn names(packages: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for folder in fs::read_dir(packages)? {
        let folder = folder?.file_name();
        names.extend(folder.to_string_lossy().strip_suffix(&format!("-{VERSION}")).map(str::to_owned));
    }
    Ok(names)
}

/// Writes the user's project, which takes every crate of shrink from `source`.
fn write_project(project: &Path, source: &str, clone: &Path) -> Result<()> {
    let mut manifest = "[package]\nname = \"user\"\nedition = \"2024\"\n\n[dependencies]\n".to_owned();
    for name in LIBRARIES {
        manifest += &format!("{name} = {{ {source}, optional = true, default-features = false }}\n");
    }
    manifest += "\n[features]\nroot = [\"dep:shrink-regression\"]\n";
    for (feature, parts) in USES {
        manifest += &format!("{feature} = {parts:?}\n");
    }
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("Cargo.toml"), manifest)?;
    fs::write(project.join("src/main.rs"), include_str!("user.rs"))?;
    fs::copy(clone.join("Cargo.lock"), project.join("Cargo.lock"))?;
    Ok(())
}
