//! `cargo xtask manual`: compiles and runs the Rust examples in docs/.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use shell::{build_all, succeed};

/// The examples take their data for granted, so they go into a program that has some.
const PROGRAM: &str = include_str!("program.rs");
const MARK: &str = "// The examples go here.";

pub fn run() -> Result<()> {
    build_all()?;
    let (mut examples, mut count) = (String::new(), 0);
    for page in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs"))? {
        let page = page?;
        if page.path().extension().is_some_and(|extension| extension == "md") {
            for block in fs::read_to_string(page.path())?.split("```rust").skip(1) {
                let code = block.split("```").next().unwrap_or_default();
                examples += &format!("example({:?}, || {{ {code} Ok(()) }});\n", page.file_name());
                count += 1;
            }
        }
    }
    ensure!(count > 0 && PROGRAM.contains(MARK), "no example would run");
    let (scratch, release) = (tempfile::tempdir()?, env::current_exe()?.with_file_name(""));
    fs::write(scratch.path().join("manual.rs"), PROGRAM.replace(MARK, &examples))?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.args([
        "--edition",
        "2024",
        "--extern",
        &format!("shrink={}", release.join("libshrink.rlib").display()),
    ]);
    rustc.arg("-L").arg(release.join("deps")).arg("--out-dir").arg(scratch.path());
    succeed(rustc.arg(scratch.path().join("manual.rs")))?;
    succeed(Command::new(scratch.path().join("manual")).current_dir(scratch.path()))?;
    println!("The manual's {count} Rust examples ran.");
    Ok(())
}
