//! `shrink bootstrap`.

use serde_json::json;
use shrink::prelude::*;

use crate::run::{CREDIT, assert_has, assert_refused, credit, json, notices, problem, text};

#[test]
fn both_kinds_give_what_the_library_gives() {
    let data = credit();
    for (flags, resampling) in [
        ("--seed 3 --level 0.8", Resampling::rows(50).seed(3).level(0.8)),
        ("--resample residuals", Resampling::residuals(50)),
    ] {
        let actual = json(&format!("bootstrap {CREDIT} --alpha 0.5 --lambda 8 --replicates 50 {flags}"));
        let result = ElasticNet::with_alpha(0.5).bootstrap(&problem(&data), 8.0, resampling).unwrap();
        let error = result.error;
        let expected = json!({
            "coefficients": result.model.coefficients(), "bias": result.bias, "se": result.se,
            "lower": result.lower, "upper": result.upper, "selected_share": result.selected_share,
            "error": {
                "apparent": error.apparent, "corrected": error.corrected,
                "out_of_bag": error.out_of_bag, "point_632": error.point_632,
            },
        });
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(&actual[key], value, "{key}"));
    }
}

#[test]
fn without_a_lambda_cross_validation_chooses_one_and_says_so() {
    let line = format!("bootstrap {CREDIT} --folds 5 --replicates 20");
    assert_eq!(json(&line)["lambda"], json(&format!("cv {CREDIT} --folds 5"))["best"]["lambda"]);
    assert_has(&notices(&line), &["cross-validation chose lambda"]);
    assert_has(&text(&line), &["chosen by cross-validation", "not confidence intervals", "97.5%", ".632"]);
}

#[test]
fn least_squares_needs_no_warning_about_shrinkage() {
    let table = text(&format!("bootstrap {CREDIT} --lambda 0 --replicates 20"));
    assert!(table.contains("Least squares") && !table.contains("shrunken"), "{table}");
}

#[test]
fn bad_flags_are_refused() {
    for (flags, words) in [
        ("--lambda 1,2", ["2 values", "--lambda"]),
        ("--lambda 1 --folds 5", ["validation flags", "--lambda"]),
        ("--replicates 1", ["is 1", "--replicates"]),
        ("--level 95", ["is 95", "--level"]),
    ] {
        assert_refused(&format!("bootstrap {CREDIT} {flags}"), &words);
    }
}
