//! Runs the program, and reads the same data for the library.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use shrink::prelude::*;
use shrink_io::{Dataset, Roles, Source};

pub const COMMANDS: [&str; 7] = ["fit", "cv", "ridge", "pcr", "subset", "bootstrap", "compare"];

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

/// A folder of one test's own, in which the program runs.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(scratch_path("")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = command(line);
        command.current_dir(&self.0);
        command
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        succeed(&mut self.command(line)).0
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    pub fn write(&self, name: &str, contents: &str) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).expect(name)
    }

    /// The names of all that it holds, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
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

/// Numbers agree within `tolerance` times the largest in their list, and all else exactly.
#[track_caller]
pub fn assert_close(actual: &Value, expected: &Value, tolerance: f64) {
    assert!(!expected.is_null());
    // A null matches anything, so only both ways make them equal.
    check(expected, actual, tolerance, 0.0, "actual");
    check(actual, expected, tolerance, 0.0, "expected");
}

/// Checks all that `expected` has. `scale` is the largest magnitude in the list that holds `expected`.
pub fn check(expected: &Value, actual: &Value, tolerance: f64, scale: f64, place: &str) {
    match expected {
        Value::Null => {}
        Value::Object(entries) => entries
            .iter()
            .for_each(|(key, value)| check(value, &actual[key], tolerance, 0.0, &format!("{place}.{key}"))),
        Value::Array(values) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(values.len()), "the length of {place}");
            let scale =
                values.iter().filter_map(Value::as_f64).fold(0.0, |most, value| value.abs().max(most));
            for (at, value) in values.iter().enumerate() {
                check(value, &actual[at], tolerance, scale, &format!("{place}[{at}]"));
            }
        }
        Value::Number(number) => {
            let number = number.as_f64().unwrap();
            let size = Some(scale.max(number.abs())).filter(|&size| size > 0.0).unwrap_or(1e-6);
            let close = actual.as_f64().is_some_and(|actual| (actual - number).abs() <= tolerance * size);
            assert!(close, "{place} is {actual}, not {number}");
        }
        _ => assert_eq!(actual, expected, "{place}"),
    }
}

/// The data of [`ROLES`] with `fold` as the labels. The rest is that of [`CREDIT`].
pub fn credit() -> Dataset {
    let drop = vec!["w".to_owned(), "base".to_owned()];
    let roles = Roles { drop, label: Some("fold".to_owned()), ..Roles::new("Balance") };
    shrink_io::read(Source::Path(&reference().join("data/credit_roles.csv")), &roles).unwrap()
}

pub fn problem(data: &Dataset) -> Problem<'_> {
    data.problem().unwrap()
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
