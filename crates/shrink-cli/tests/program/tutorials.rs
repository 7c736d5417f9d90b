//! The commands in the tutorials and in `--help` run, and print what the tutorials show.

use std::path::Path;

use crate::run::{COMMANDS, Folder, assert_has, succeed, text};

fn words(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs a line as a shell would, and gives its output with single spaces.
fn run(folder: &Folder, line: &str) -> Vec<String> {
    let arguments = shlex::split(line.trim().strip_prefix("shrink ").unwrap()).unwrap();
    succeed(folder.command("").args(arguments)).0.lines().map(words).collect()
}

/// Each block of text is an excerpt of the last command before it, and each file that is named gets written.
fn follow(name: &str, commands: usize) {
    let page =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)).unwrap();
    let (folder, mut output, mut count) = (Folder::new(), Vec::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (kind, lines) = block.split_once('\n').unwrap();
        for line in lines.lines() {
            if kind == "sh" {
                (output, count) = (run(&folder, line), count + 1);
            } else {
                assert!(output.contains(&words(line)), "{name}: {line:?} is not in {output:#?}");
            }
        }
    }
    assert_eq!(count, commands);
    let is_file = |word: &&str| [".png", ".csv", ".json", ".html"].iter().any(|end| word.ends_with(end));
    for file in page.split([' ', '\n', '=', '`']).filter(is_file) {
        assert!(!folder.read(file).is_empty(), "{name}: {file}");
    }
}

#[test]
fn the_credit_tutorial_is_true() {
    follow("tutorial-credit.md", 8);
}

#[test]
fn the_collinear_tutorial_is_true() {
    follow("tutorial-collinear.md", 5);
}

#[test]
fn the_examples_in_the_help_run() {
    let folder = Folder::new();
    for name in [""].into_iter().chain(COMMANDS).chain(["predict"]) {
        let help = text(&format!("{name} --help"));
        let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  shrink ")).collect();
        assert!(!examples.is_empty(), "{name}");
        examples.into_iter().for_each(|line| drop(run(&folder, line)));
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&text(&format!("completions {shell}")), &["bootstrap", "fold-column", "predict"]);
    }
}
