//! Runs the program, and reads the same data for the library.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use shrink::prelude::*;
use shrink_io::{Dataset, Roles, Source};

pub const CREDIT: &str = "example:credit --target Balance";

/// The Credit data with a column `fold` of 5 labels.
pub const ROLES: &str = "data/credit_roles.csv --target Balance --drop w,base";

/// The folder in which the program runs.
pub fn reference() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference")
}

/// The program with the words of `line` as arguments. `@name` stands for a [`scratch`] file.
pub fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shrink"));
    let word = |word: &str| word.strip_prefix('@').map_or_else(|| word.into(), scratch_path);
    command.current_dir(reference()).args(line.split_whitespace().map(word));
    command
}

fn scratch_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn scratch(name: &str, contents: &str) {
    std::fs::write(scratch_path(name), contents).unwrap();
}

/// A scratch file whose `y` follows the last predictor alone. That one's unit makes its coefficient tiny.
pub fn one_signal(name: &str, rows: usize, predictors: usize) {
    let wave = |i: usize, j: usize| ((i * i * (j + 3) + 7 * j) as f64).sin();
    let last = predictors - 1;
    let mut file = (0..predictors).fold("y".to_owned(), |header, j| format!("{header},x{j}"));
    for i in 0..rows {
        file += &format!("\n{}", 5.0 * wave(i, last) + 0.1 * wave(i, predictors + 9));
        (0..predictors).for_each(|j| file += &format!(",{}", wave(i, j) * if j == last { 1e9 } else { 1.0 }));
    }
    scratch(name, &file);
}

/// Standard output and standard error of a run that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{command:?}: {stderr}");
    (String::from_utf8(stdout).unwrap(), stderr)
}

/// The message of a run that must be refused, without a panic and with nothing on standard output.
#[track_caller]
pub fn refuse(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{command:?}: {status}, {stderr}");
    stderr
}

#[track_caller]
pub fn text(line: &str) -> String {
    succeed(&mut command(line)).0
}

#[track_caller]
pub fn notices(line: &str) -> String {
    succeed(&mut command(line)).1
}

#[track_caller]
pub fn json(line: &str) -> Value {
    serde_json::from_str(&text(&format!("{line} --json"))).unwrap()
}

#[track_caller]
pub fn assert_refused(line: &str, words: &[&str]) {
    assert_has(&refuse(&mut command(line)), words);
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in: {text}"));
}

/// The data of [`ROLES`] with `fold` as the labels. The rest is that of [`CREDIT`].
pub fn credit() -> Dataset {
    let drop = vec!["w".to_owned(), "base".to_owned()];
    let roles = Roles { drop, label: Some("fold".to_owned()), ..Roles::new("Balance") };
    shrink_io::read(Source::Path(&reference().join("data/credit_roles.csv")), &roles).unwrap()
}

pub fn problem(data: &Dataset) -> Problem<'_> {
    Problem::new(Matrix::column_major(&data.x, data.rows, data.features.len()).unwrap(), &data.y).unwrap()
}

/// The best graphics adapter that suits. Without one a test is skipped, but not in CI.
pub fn adapter(needs_f64: bool) -> Option<shrink::Adapter> {
    let found = shrink::adapters().into_iter().find(|adapter| adapter.has_f64 || !needs_f64);
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI needs a graphics adapter; install mesa-vulkan-drivers");
        // The test harness hides what eprintln! writes.
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped: there is no suitable graphics adapter\n",
        );
    }
    found
}
