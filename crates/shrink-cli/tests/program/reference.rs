//! The reference cases, whose format and sources are in `tests/reference/README.md`.

use serde_json::Value;

use crate::run::{adapter, assert_has, check, command, reference, refuse, succeed};

/// Each group, with its number of cases.
const PENALISED: [(&str, usize); 5] = [("path", 8), ("cv", 5), ("options", 8), ("hard", 23), ("glm", 7)];
const OTHERS: [(&str, usize); 2] = [("ridge", 1), ("subset", 3)];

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
