//! What a front other than the program relies on: keywords, names by default, and results that survive storage.

use serde_json::{Value, json};
use shrink::prelude::*;
use shrink_front::{Command, Data, Job, Labels, Names, Options, Outcome};

const ROWS: usize = 60;
const PREDICTORS: usize = 4;

fn x() -> Vec<f64> {
    (0..ROWS * PREDICTORS).map(|at| ((at * at) as f64).sin()).collect()
}

fn run_with(command: &str, keywords: Value, labels: Labels) -> Result<Outcome, String> {
    let x = x();
    let y: Vec<f64> = (0..ROWS).map(|i| 2.0 * x[i] - x[ROWS + i] + 0.3 * (i as f64).cos()).collect();
    let y = if keywords["family"].is_null() {
        y
    } else {
        y.iter().map(|y| (y.abs() * 1.5).floor().min(2.0)).collect()
    };
    let options: Options = serde_json::from_value(keywords).map_err(|error| error.to_string())?;
    let problem = Problem::new(Matrix::column_major(&x, ROWS, PREDICTORS).unwrap(), &y).unwrap();
    let data = Data { labels, ..Data::new(&problem, Names::default()) };
    Job::new(command.parse::<Command>().unwrap(), options).run(&data).map_err(|error| error.to_string())
}

fn run(command: &str, keywords: Value) -> Outcome {
    run_with(command, keywords, Labels::None).unwrap()
}

fn jobs() -> [(&'static str, Value); 10] {
    [
        ("fit", json!({"lower": {"x1": -0.5}, "criteria": true})),
        ("fit", json!({"family": "multinomial", "lambdas": [0.1, 0.01]})),
        ("cv", json!({"alpha": [0.5, 1], "relax": true, "nested": true, "out_of_fold": true, "folds": 3})),
        ("cv", json!({"family": "poisson", "upper": 1, "fold_scores": true, "threads": 2})),
        ("ridge", json!({"k": [0, 0.1], "covariance": true})),
        ("ridge", json!({"rule": "cv"})),
        ("pcr", json!({})),
        ("subset", json!({"cv": true})),
        ("bootstrap", json!({"lambdas": 0.1, "replicates": 20, "penalty_factor": [0, 1, 1, 2]})),
        ("compare", json!({"folds": 3})),
    ]
}

#[test]
fn a_stored_result_is_the_same_result() {
    for (command, keywords) in jobs() {
        let outcome = run(command, keywords);
        let bytes = outcome.to_bytes();
        let back = Outcome::from_bytes(&bytes).unwrap();
        assert_eq!(json!(back.json()), json!(outcome.json()), "{command}");
        assert_eq!((back.text(), back.remarks()), (outcome.text(), outcome.remarks()));
        assert_eq!((back.options(), back.model()), (outcome.options(), outcome.model()));
        assert!(Outcome::from_bytes(&bytes[..bytes.len() / 2]).unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn every_table_has_rows_as_long_as_its_header() {
    for (command, keywords) in jobs() {
        let outcome = run(command, keywords);
        let mut headers = Vec::new();
        for name in outcome.table_names() {
            let table = outcome.table(name).unwrap();
            let lengths: Vec<usize> = table.rows.map(|row| row.len()).collect();
            assert!(
                !lengths.is_empty() && lengths.iter().all(|&length| length == table.header.len()),
                "{command} {name}"
            );
            assert!(!headers.contains(&table.header), "{command} {name}");
            headers.push(table.header);
        }
        assert!(outcome.table("other").is_err() && !outcome.text().contains("--"), "{command}");
    }
}

#[test]
fn values_go_to_columns_by_name_or_by_position() {
    let coefficients =
        |lower| json!(run("fit", json!({"lambdas": 0, "lower": lower})).json())["coefficients"][0].take();
    let by_position = coefficients(json!([-9, -0.5, 0.25, -9]));
    assert_eq!((&by_position[1], &by_position[2]), (&json!(-0.5), &json!(0.25)));
    assert_eq!(coefficients(json!({"x2": 0.25, "": -0.5})), by_position);
}

#[test]
fn refusals_speak_of_keywords() {
    let folds = [0, 1].repeat(ROWS / 2);
    for (command, keywords, labels, words) in [
        ("fit", json!({"lamda": 1}), Labels::None, "unknown field `lamda`"),
        ("fit", json!({"alpha": "one"}), Labels::None, "a number or a list"),
        ("fit", json!({"n_lambda": 0}), Labels::None, "(see `n_lambda`)"),
        ("fit", json!({"folds": 5}), Labels::None, "`folds` has no use in `shrink.fit`"),
        (
            "fit",
            json!({"lambdas": 1, "n_lambda": 5}),
            Labels::None,
            "`lambdas` cannot be used with `n_lambda`",
        ),
        ("fit", json!({"lower": [0, 0]}), Labels::None, "4 values are needed"),
        ("fit", json!({"lower": {"x9": 0}}), Labels::None, "no predictor \"x9\""),
        ("fit", json!({}), Labels::Folds(&folds), "`fold_ids` has no use in `shrink.fit`"),
        ("cv", json!({"holdout": 0.2}), Labels::Folds(&folds), "`fold_ids` cannot be used with `holdout`"),
        ("cv", json!({"threads": 0}), Labels::None, "`threads` is 0"),
        ("ridge", json!({"folds": 5}), Labels::None, "rule=\"cv\""),
        ("ridge", json!({"k": []}), Labels::None, "is 0"),
        ("pcr", json!({"components": []}), Labels::None, "is 0"),
    ] {
        let message = run_with(command, keywords, labels).map(drop).unwrap_err();
        assert!(message.contains(words), "{words:?} is not in: {message}");
    }
}

#[test]
fn figures_that_need_the_rows_say_so_without_them() {
    let outcome = run("ridge", json!({}));
    assert!(outcome.figure("shrinkage", None).is_ok());
    for name in ["trace", "residuals"] {
        assert!(outcome.figure(name, None).map(drop).unwrap_err().to_string().contains("the data"));
    }
}

#[test]
fn every_command_can_be_cancelled() {
    let x = x();
    let problem =
        Problem::new(Matrix::column_major(&x[ROWS..], ROWS, PREDICTORS - 1).unwrap(), &x[..ROWS]).unwrap();
    for command in ["fit", "cv", "ridge", "pcr", "subset", "bootstrap", "compare"] {
        let job = Job::new(command.parse().unwrap(), Options::default())
            .monitor(|_| std::ops::ControlFlow::Break(()));
        let error = job.run(&Data::new(&problem, Names::default())).unwrap_err();
        assert_eq!(error.library(), Some(&shrink::Error::Cancelled), "{command}");
    }
}
