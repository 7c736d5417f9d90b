//! However the rows arrive, the fit is the same.

use std::fmt::Write;
use std::fs::File;
use std::process::Stdio;

use serde_json::Value;

use crate::run::{
    Folder, ROLES, assert_close, assert_has, assert_refused, json, one_signal, reference, refuse, succeed,
    text,
};

/// One table, as `formats/write.py` had pandas and scikit-learn write it.
#[test]
fn every_format_gives_the_same_fit() {
    let fit = |file: &str| json(&format!("cv ../formats/{file} --folds 4 --lambda 1,0.1,0"));
    let expected = fit("table.csv --target y");
    for file in ["table.tsv.gz --target y", "table.parquet --target y", "table.xlsx --sheet table --target y"]
    {
        assert_eq!(fit(file), expected, "{file}");
    }
    let sparse = fit("table.svm");
    ["mean", "se"].iter().for_each(|key| assert_close(&sparse[key], &expected[key], 1e-10));
    assert_close(&sparse["best"]["coefficients"], &expected["best"]["coefficients"], 1e-10);
}

#[test]
fn several_files_and_standard_input_are_one_table() {
    let (folder, path) = (Folder::new(), reference().join("data/credit_roles.csv"));
    let file = std::fs::read_to_string(&path).unwrap();
    let lines: Vec<&str> = file.lines().collect();
    folder.write("top.csv", &lines[..150].join("\n"));
    folder.write("rest.csv", &[&lines[..1], &lines[150..]].concat().join("\n"));
    let flags = "--target Balance --drop w,base --fold-column fold";
    let expected = json(&format!("cv {ROLES} --fold-column fold"));
    assert_eq!(folder.json(&format!("cv top.csv rest.csv {flags}")), expected);

    for how in ["memory", "stream"] {
        let mut program = folder.command(&format!("cv top.csv - {flags} --measure mae --read {how} --json"));
        let mut child =
            program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        std::io::copy(&mut File::open(folder.path("rest.csv")).unwrap(), &mut child.stdin.take().unwrap())
            .unwrap();
        let actual: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert_same(&actual, &json(&format!("cv {ROLES} --fold-column fold --measure mae")));
    }
    assert_refused(&format!("cv - - {flags}"), &["standard input", "only once"]);
}

/// The same, but for rounding and for the size of the violations, which is rounding alone.
fn assert_same(actual: &Value, expected: &Value) {
    fn strip(value: &Value) -> Value {
        let Value::Object(entries) = value else { return value.clone() };
        entries
            .iter()
            .filter(|(key, _)| !["kkt", "rules"].contains(&key.as_str()))
            .map(|(key, value)| (key.clone(), strip(value)))
            .collect()
    }
    assert_close(&strip(actual), &strip(expected), 1e-7);
    // Some rules seek the place of a flat minimum, which has half the digits of its value.
    if let Some(rules) = expected.get("rules") {
        assert_close(&actual["rules"], rules, 1e-4);
    }
}

/// Rows of several chunks, with gaps, weights of 0, and a level that first appears near the end.
fn tall(rows: usize) -> String {
    let wave = |i: usize, j: usize| ((i * i % 9973 * (j + 3) + 7 * j) as f64).sin();
    let mut file = "y,a,b,c,kind,w,base,fold".to_owned();
    for i in 0..rows {
        let kind = if i + 500 > rows { 0 } else { 1 + i % 3 };
        let y = 3.0 * wave(i, 0) - wave(i, 1) + kind as f64 + wave(i, 9);
        let c = if i % 97 == 5 { "NA".to_owned() } else { wave(i, 2).to_string() };
        let (a, b, base) = (1e6 + wave(i, 0), wave(i, 1), wave(i, 4));
        write!(file, "\n{y},{a},{b},{c},k{kind},{},{base},{}", i % 4, i / 7 % 5).unwrap();
    }
    file
}

#[test]
fn a_stream_gives_what_memory_gives() {
    let folder = Folder::new();
    folder.write("tall.csv", &tall(100_000));
    for flags in [
        "fit --missing mean --alpha 0.5 --lower kind=0 --n-lambda 12",
        "cv --missing drop --weights w --offset base --alpha 0,1 --seed 3 --repeats 2 --lambda 1:0.001:7",
        "cv --missing mean --fold-column fold --measure mae --lambda 1:0.001:7",
        "ridge --missing drop --weights w --k 0,0.1",
        "ridge --missing drop --rule cv --folds 5 --k 0.1,0.001",
    ] {
        let run = |how: &str| {
            let line = format!("{flags} tall.csv --target y --read {how} --json --save {how}.json");
            let (output, notes) = succeed(&mut folder.command(&line));
            let saved: Value = serde_json::from_slice(&folder.read(&format!("{how}.json"))).unwrap();
            (serde_json::from_str(&output).unwrap(), notes, saved)
        };
        let (streamed, held) = (run("stream"), run("memory"));
        assert_same(&streamed.0, &held.0);
        assert_eq!(streamed.1, held.1, "{flags}");
        assert_close(&streamed.2["predictors"], &held.2["predictors"], 1e-12);
    }
}

#[test]
fn a_stream_has_the_same_text_and_figures() {
    let folder = Folder::new();
    for job in ["cv --alpha 0.5,1", "ridge"] {
        let run = |how: &str| {
            let output = folder
                .text(&format!("{job} example:credit --target Balance --read {how} --report {how}.html"));
            let report = String::from_utf8(folder.read(&format!("{how}.html"))).unwrap();
            let lines: Vec<_> =
                output.lines().filter(|line| !line.contains("kkt")).map(str::to_owned).collect();
            (lines, report.matches("<figure").count(), report.contains("cannot be drawn"))
        };
        let streamed = run("stream");
        assert_eq!(streamed, run("memory"));
        assert!(streamed.1 >= 4 && !streamed.2);
    }
}

#[test]
fn a_large_file_with_too_many_folds_for_a_stream_is_held_in_memory() {
    let folder = Folder::new();
    let header = (0..40).fold("y,fold".to_owned(), |header, j| format!("{header},x{j}"));
    let row = |i: usize| {
        (0..40).fold(format!("\n{},{}", i % 7, i % 101), |row, j| format!("{row},{}", i / (j + 1) % 10))
    };
    folder.write("large.csv", &(header + &(0..120_000).map(row).collect::<String>()));
    let line = "cv large.csv --target y --fold-column fold --lambda 0.1";
    assert_has(&refuse(&mut folder.command(&format!("{line} --read stream"))), &["100 folds"]);
    assert_eq!(folder.json(line), folder.json(&format!("{line} --read memory")));
}

#[test]
fn a_stream_ranks_its_predictors_in_like_units() {
    one_signal("ranked.csv", 4000, 80);
    let table = text("cv @ranked.csv --target y --alpha 0 --read stream");
    assert_has(&table, &["4000 rows", "x79", "of 80 predictors"]);
}

#[test]
fn a_job_that_cannot_stream_says_so() {
    for job in ["pcr", "cv --leave-one-out", "cv --nested", "fit --family poisson"] {
        assert_refused(&format!("{job} example:credit --target Balance --read stream"), &["--read stream"]);
    }
}

#[test]
fn a_target_may_hold_a_comma() {
    let folder = Folder::new();
    folder.write("comma.csv", "x,\"price, net\"\n1,3\n2,5\n4,9\n");
    let (output, _) = succeed(folder.command("fit comma.csv --lambda 0 --json --target").arg("price, net"));
    assert_close(
        &serde_json::from_str::<Value>(&output).unwrap()["coefficients"],
        &serde_json::json!([[2.0]]),
        1e-12,
    );
}
