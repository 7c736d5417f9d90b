//! The reference cases, whose format and sources are in `tests/reference/README.md`.

use serde_json::Value;

use crate::run::{adapter, assert_has, command, reference, refuse, succeed};

/// Each group, with its number of cases.
const PENALISED: [(&str, usize); 4] = [("path", 8), ("cv", 5), ("options", 8), ("hard", 23)];
const OTHERS: [(&str, usize); 2] = [("ridge", 1), ("subset", 3)];

/// `scale` is the largest magnitude in the list that holds `expected`.
fn check(expected: &Value, actual: &Value, tolerance: f64, scale: f64, place: &str) {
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

fn run(groups: &[(&str, usize)], flags: &[&str], on_gpu: bool) {
    for &(group, count) in groups {
        let files: Vec<_> = reference().join("cases").join(group).read_dir().unwrap().collect();
        assert_eq!(files.len(), count, "{group}");
        for path in files.into_iter().map(|file| file.unwrap().path()) {
            let case: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let words = |key: &str| case[key].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
            let mut program = command("");
            program.args(words("args")).args(flags).arg("--json");
            if case.get("refusal").is_some() {
                let message = refuse(&mut program).to_lowercase();
                words("refusal").for_each(|word| assert_has(&message, &[&word.to_lowercase()]));
                continue;
            }
            let (output, notices) = succeed(&mut program);
            let (actual, place): (Value, _) =
                (serde_json::from_str(&output).unwrap(), path.display().to_string());
            check(&case["expect"], &actual, case["tolerance"].as_f64().unwrap(), 0.0, &place);
            let ran_on_gpu = actual["device"] != "cpu" || notices.contains("needs products in 64 bits");
            assert_eq!(ran_on_gpu, on_gpu, "{place}: {notices}");
        }
    }
}

fn run_on_gpu(precision: &str) {
    if let Some(adapter) = adapter(precision == "f64") {
        run(&PENALISED, &["--backend", "gpu", "--device", &adapter.name, "--gpu-precision", precision], true);
    }
}

#[test]
fn every_case_passes_on_the_cpu() {
    run(&[&PENALISED[..], &OTHERS].concat(), &["--backend", "cpu"], false);
}

#[test]
fn penalised_cases_pass_on_the_gpu_in_f64() {
    run_on_gpu("f64");
}

#[test]
fn penalised_cases_pass_on_the_gpu_in_f32() {
    run_on_gpu("f32");
}
