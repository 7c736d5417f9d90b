//! `shrink subset` on the Credit data. Expected subsets and sums of squares come from enumeration in NumPy.

use serde_json::{Value, json};

use crate::run::{self, CREDIT, assert_refused};

fn parsed(flags: &str) -> Value {
    run::json(&format!("subset {CREDIT} {flags}"))
}

#[test]
fn the_best_four_leave_out_the_best_one() {
    let best = parsed("");
    assert_eq!(best["selected"][0], json!(["Rating"]));
    assert_eq!(best["selected"][3], json!(["Income", "Limit", "Cards", "Student=Yes"]));
    for (at, rss) in [(0, 21435122.033), (3, 3915058.4751), (10, 3786730.1907)] {
        assert!((best["rss"][at].as_f64().unwrap() / rss - 1.0).abs() < 1e-9);
    }
    assert_eq!(best["picks"], json!({"adj_r2": 7, "cp": 6, "aic": 6, "bic": 4, "cv": null, "one_se": null}));

    let forward = parsed("--method forward --max-size 4");
    assert_eq!(forward["selected"].as_array().unwrap().len(), 4);
    assert_eq!(forward["selected"][3], json!(["Income", "Limit", "Rating", "Student=Yes"]));
    assert_eq!(parsed("--method backward")["selected"][0], json!(["Limit"]));
}

#[test]
fn any_validation_flag_turns_cross_validation_on() {
    let validated = parsed("--cv");
    assert!(
        validated["cv"][10].is_f64() && validated["cv_se"][10].is_f64() && validated["picks"]["cv"].is_u64()
    );
    assert_eq!(parsed("--folds 10"), validated);
    let held_out = parsed("--holdout 0.3");
    assert!(
        held_out["cv"][0].is_f64() && held_out["cv_se"][0].is_null() && held_out["picks"]["one_se"].is_null()
    );
}

#[test]
fn the_tables_show_each_change_and_each_pick() {
    let text = run::text(&format!("subset {CREDIT}"));
    assert!(text.contains("+Limit +Cards -Rating") && text.contains("BIC (4)"), "{text}");
}

#[test]
fn a_refusal_prints_only_its_message() {
    for (flags, words) in [("--categorical Limit", "use forward selection"), ("--max-size 0", "1 or more")] {
        assert_refused(&format!("subset {CREDIT} {flags}"), &[words]);
    }
}
