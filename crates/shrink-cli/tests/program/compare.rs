//! `shrink compare`.

use serde_json::json;
use shrink::compare::Method;
use shrink::prelude::*;

use crate::run::{CREDIT, assert_has, assert_refused, credit, json, one_signal, problem, text};

#[test]
fn the_figures_are_those_of_the_library() {
    let line = format!("compare {CREDIT} --folds 4 --inner-folds 3 --seed 5 --alpha 0.4 --measure mae");
    let comparison = Comparison::new().alphas([0.4]).inner(Folds::shuffled(3).seed(5)).measure(Measure::Mae);
    let compared = comparison.run(&problem(&credit()), Folds::shuffled(4).seed(5)).unwrap();
    let actual = json(&line);
    for (at, (method, outcome)) in compared.methods().iter().enumerate() {
        let own = outcome.as_ref().unwrap();
        let row = ["method", "mean", "se", "size", "scores"].map(|key| &actual[key][at]);
        assert_eq!(json!(row), json!([method.to_string(), own.mean, own.se, own.size, own.scores]));
    }
    let difference = compared.difference(Method::Ridge, Method::Lasso).unwrap();
    assert_eq!(actual["ridge_minus_lasso"]["mean"], difference.mean);
    assert_eq!(actual["best"], compared.best().to_string());
}

#[test]
fn a_winner_is_named_only_when_the_folds_show_one() {
    assert_has(&text(&format!("compare {CREDIT} --folds 5")), &["Ridge or lasso? These folds cannot tell"]);
    assert_has(&text(&format!("compare {CREDIT} --holdout 0.3")), &["one hold-out cannot tell"]);

    one_signal("sparse_truth.csv", 40, 70);
    let table = text("compare @sparse_truth.csv --target y --folds 5 --inner-folds 3 --alpha 0.5");
    let parts =
        ["lasso? The lasso:", "A dash for least squares", "A dash for best subset", "forward selection"];
    assert_has(&table, &parts);
}

#[test]
fn a_refusal_says_which_folds_are_at_fault() {
    assert_refused(&format!("compare {CREDIT} --folds 401"), &["401", "see --folds"]);
    assert_refused(&format!("compare {CREDIT} --inner-folds 399"), &["399", "see --inner-folds"]);
}
