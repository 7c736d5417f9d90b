//! `shrink ridge` and `shrink pcr` on the Credit data. Expected values come from explicit matrices in NumPy and SciPy.

use serde_json::Value;

use crate::run::{self, CREDIT, assert_refused, scratch};

/// At k = 0, at k = 0.05, and at k = 0.05 by the definitions of lmridge.
const FIGURES: [(&str, [f64; 3]); 13] = [
    ("/p/0/3", [3.691970934e-04, 5.095860719e-04, 5.014392900e-04]),
    ("/p/0/0", [1.329927013e-01, 8.799127501e-69, 6.713667496e-69]),
    ("/intercept/0", [-2.703786381e+02, -2.642056538e+02, -2.642056538e+02]),
    ("/intercept_se/0", [5.578091834e+01, 4.759818969e+01, 4.753819291e+01]),
    ("/intercept_p/0", [1.803334329e-06, 5.218213674e-08, 5.027672793e-08]),
    ("/sigma2/0", [5.191390547e+04, 5.191345897e+04, 5.178266922e+04]),
    ("/adj_r2/0", [7.544027755e-01, 7.163268301e-01, 7.170431765e-01]),
    ("/f/0", [3.074027983e+02, 3.074054422e+02, 3.081818696e+02]),
    ("/f_p/0", [7.627687821e-120, 5.636332986e-120, 9.247914589e-102]),
    ("/bic/0", [4.361871130e+03, 4.356339326e+03, 6.752925145e+03]),
    ("/mse/0", [2.381095084e+07, 2.774029179e+06, 2.773622329e+06]),
    ("/press/0", [2.103178071e+07, 2.093114555e+07, 2.093114555e+07]),
    ("/gcv/0", [5.257104351e+04, 5.240685346e+04, 1.303580592e+02]),
];

const RULES: [(&str, f64); 8] = [
    ("hkb", 5.7946096e-03),
    ("lw", 3.2530608e-03),
    ("kibria-mean", 3.4088429e-02),
    ("kibria-geometric", 1.6270106e-02),
    ("kibria-median", 2.1264769e-02),
    ("gcv", 1.9657642e-02),
    ("loo", 2.2784990e-02),
    ("mse", 1.8281249e-02),
];

fn line(command: &str, flags: &str) -> String {
    format!("{command} {CREDIT} --features Limit,Rating,Cards,Age {flags}")
}

fn text(command: &str, flags: &str) -> String {
    run::text(&line(command, flags))
}

fn json(command: &str, flags: &str) -> Value {
    run::json(&line(command, flags))
}

#[track_caller]
fn assert_at(json: &Value, pointer: &str, expected: f64, tolerance: f64) {
    let actual = json.pointer(pointer).and_then(Value::as_f64).unwrap();
    assert!((actual - expected).abs() <= tolerance * expected.abs(), "{pointer} is {actual}, not {expected}");
}

#[test]
fn figures_follow_each_convention() {
    for (at, flags) in ["--k 0", "--k 0.05,0", "--k 0.05 --convention lmridge"].into_iter().enumerate() {
        let json = json("ridge", flags);
        FIGURES.iter().for_each(|(pointer, expected)| assert_at(&json, pointer, expected[at], 1e-8));
    }
}

#[test]
fn each_rule_gives_its_k() {
    for (rule, k) in RULES {
        let json = json("ridge", &format!("--rule {rule}"));
        assert_at(&json, "/k/0", k, 1e-4);
        assert_eq!(json["choice"]["rule"], rule);
        if rule != "loo" {
            assert_at(&json, &format!("/rules/{rule}/k"), k, 1e-4);
        }
    }
    assert_eq!(json("ridge", "")["choice"]["rule"], "gcv");
    assert_at(&json("ridge", "--df 2.5"), "/df/0", 2.5, 1e-12);
    assert_eq!(json("ridge", "--rule cv --folds 5 --k 9,0.01,3")["k"], serde_json::json!([0.01]));
}

#[test]
fn lambda_is_taken_on_either_scale() {
    let deviation = 4.591838191563e+02;
    assert_at(&json("ridge", "--lambda 20"), "/k/0", 20.0 / deviation, 1e-11);
    let textbook = json("ridge", "--lambda 20 --lambda-scale textbook");
    assert_at(&textbook, "/k/0", 20.0 / 400.0, 1e-12);
    assert_at(&textbook, "/lambda/0", 0.05 * deviation, 1e-11);
}

#[test]
fn tables_show_tests_and_what_was_asked_for() {
    let tables = text("ridge", "--k 0.05 --covariance --spectrum --no-press");
    let limit = tables.lines().find(|line| line.trim_start().starts_with("Limit")).unwrap();
    assert!(limit.contains("***"), "{limit}");
    for part in ["glmnet lambda 22.959", "approximate", "covariance, k", "eigenvalue", "Lawless-Wang"] {
        assert!(tables.contains(part), "{part} is not in {tables}");
    }
    assert!(!tables.contains("PRESS"));
}

#[test]
fn absent_figures_come_with_the_reason() {
    scratch("saturated.csv", "a,b,y\n1,2,3\n2,1,5\n4,4,4\n");
    let line = "ridge @saturated.csv --target y --k 0";
    let json = run::json(line);
    assert!(json["sigma2"][0].is_null());
    assert_eq!(json["absent"][0]["sigma2"], "there are no residual degrees of freedom");
    assert!(run::text(line).contains("there are no residual degrees of freedom"));
}

#[test]
fn pcr_fits_given_counts_or_chooses_one() {
    let given = json("pcr", "--components 2,4");
    assert_at(&given, "/coefficients/0/1", 1.263556270e+00, 1e-8);
    assert_at(&given, "/intercept/1", -2.703786381e+02, 1e-8);
    assert!(given.get("best").is_none());

    let chosen = json("pcr", "--folds 5");
    let errors: Vec<f64> = serde_json::from_value(chosen["mean"].clone()).unwrap();
    let best = (0..5).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap();
    assert_eq!(chosen["best"]["coefficients"], chosen["coefficients"][best]);
    assert!(text("pcr", "--folds 5").contains(&format!("best, {best} component")));
}

#[test]
fn bad_flags_are_refused() {
    for (command, flags, words) in [
        ("ridge", "--k -1", "k is -1"),
        ("ridge", "--k 0:1:5", "range of k"),
        ("ridge", "--k 1 --lambda 1", "cannot be used with"),
        ("ridge", "--df 9", "at most 4"),
        ("ridge", "--folds 5", "--rule cv"),
        ("pcr", "--components 5", "at most 4"),
        ("pcr", "--components 2 --folds 5", "--cv"),
    ] {
        assert_refused(&line(command, flags), &[words]);
    }
}
