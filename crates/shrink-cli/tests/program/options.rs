//! The flags of `fit` and `cv` reach the library: the program gives the very bits that the library does.

use serde_json::{Value, json};
use shrink::prelude::*;
use shrink::{CrossValidation, LambdaScale, Model};

use crate::run::{CREDIT, ROLES, assert_has, assert_refused, credit, json, notices, problem, scratch, text};

const GRID: &str = "--lambda 30,3,0.3";

fn lasso() -> ElasticNet {
    ElasticNet::lasso().lambdas([30.0, 3.0, 0.3])
}

/// The data for `flags`, with a column of labels only if they name it.
fn data_for(flags: &str) -> &'static str {
    if flags.contains("-column") { ROLES } else { CREDIT }
}

#[track_caller]
fn assert_same(actual: &Value, cv: &CrossValidation, flags: &str) {
    let (mean, se): (Vec<_>, Vec<_>) = cv.curves().iter().map(|curve| (&curve.mean, &curve.se)).unzip();
    assert_eq!((&actual["mean"], &actual["se"]), (&json!(mean), &json!(se)), "{flags}");
    assert_eq!(actual["best"]["coefficients"], json!(cv.best().coefficients()), "{flags}");
    assert_eq!(actual["one_se"]["coefficients"], json!(cv.one_se().coefficients()), "{flags}");
}

#[test]
fn each_validation_scheme_gives_its_folds() {
    let data = credit();
    let labels = || data.labels.clone().unwrap();
    let measured = |measure| Validation::new(Folds::shuffled(10)).measure(measure);
    let schemes: [(&str, Validation); 12] = [
        ("", Folds::shuffled(10).into()),
        ("--folds 4 --seed 7 --repeats 3", Folds::shuffled(4).seed(7).repeats(3).into()),
        ("--fold-column fold", Folds::given(labels()).into()),
        ("--group-column fold --folds 3", Folds::grouped(3, labels()).into()),
        ("--strata-column fold --folds 6", Folds::stratified_by(6, labels()).into()),
        ("--stratify", Folds::stratified(10).into()),
        ("--time-ordered --folds 4", Folds::time_ordered(4).into()),
        ("--holdout 0.3", Folds::holdout(0.3).into()),
        ("--holdout 0.3 --repeats 4", Folds::holdout(0.3).repeats(4).into()),
        ("--leave-one-out", Folds::leave_one_out().into()),
        ("--measure mae", measured(Measure::Mae)),
        ("--measure rmse", measured(Measure::Rmse)),
    ];
    for (flags, validation) in schemes {
        let expected = lasso().cross_validate(&problem(&data), validation).unwrap();
        assert_same(&json(&format!("cv {} {GRID} {flags}", data_for(flags))), &expected, flags);
    }
}

#[test]
fn each_variant_of_the_lasso_is_cross_validated() {
    let data = credit();
    for (flags, net) in [
        ("--relax", lasso().relaxed([0.0, 0.25, 0.5, 0.75, 1.0])),
        ("--gamma 0,0.4", lasso().relaxed([0.0, 0.4])),
        ("--adaptive", lasso().adaptive(1.0)),
        ("--adaptive=2", lasso().adaptive(2.0)),
        ("--lambda-scale textbook", lasso().lambda_scale(LambdaScale::Textbook)),
    ] {
        let expected = net.cross_validate(&problem(&data), Folds::shuffled(10)).unwrap();
        assert_same(&json(&format!("cv {CREDIT} {GRID} {flags}")), &expected, flags);
    }
}

#[test]
fn a_path_is_relaxed_adapted_rescaled_and_scored() {
    let data = credit();
    for (flags, net) in [
        ("--gamma 0.5", lasso().relaxed([0.5])),
        ("--adaptive", lasso().adaptive(1.0)),
        ("--lambda-scale textbook", lasso().lambda_scale(LambdaScale::Textbook)),
    ] {
        let path = net.fit(&problem(&data)).unwrap();
        let expected: Vec<_> = path.models().iter().map(|model| model.coefficients()).collect();
        assert_eq!(json(&format!("fit {CREDIT} {GRID} {flags}"))["coefficients"], json!(expected), "{flags}");
    }
    let (actual, expected) =
        (json(&format!("fit {CREDIT} {GRID} --criteria")), lasso().criteria(&problem(&data)).unwrap());
    assert_eq!(
        json!([actual["df"], actual["aic"], actual["bic"]]),
        json!([expected.df, expected.aic, expected.bic])
    );
    let lambdas: Vec<f64> = expected.path.models().iter().map(Model::lambda).collect();
    assert_eq!(actual["lambda"], json!(lambdas));
    assert_has(&text(&format!("fit {CREDIT} --criteria")), &["least AIC", "least BIC"]);
}

#[test]
fn nested_validation_tunes_by_the_same_scheme_or_by_inner_folds() {
    let data = credit();
    let given = || Folds::given(data.labels.clone().unwrap());
    for (flags, outer, inner) in [
        ("--folds 4 --seed 2", Folds::shuffled(4).seed(2), Folds::shuffled(4).seed(2)),
        ("--fold-column fold", given(), given()),
        ("--fold-column fold --inner-folds 3", given(), Folds::shuffled(3)),
        ("--time-ordered --folds 3 --inner-folds 2", Folds::time_ordered(3), Folds::time_ordered(2)),
    ] {
        let line = format!("cv {} --n-lambda 30 --nested {flags}", data_for(flags));
        let nested = ElasticNet::lasso().n_lambda(30).nested(&problem(&data), outer, inner).unwrap();
        let expected = json!({"mean": nested.mean, "se": nested.se, "scores": nested.scores});
        assert_eq!(json(&line)["nested"], expected, "{flags}");
    }
    let halves = "cv example:credit --target Balance --fold-column Married --nested";
    assert_refused(halves, &["inside a fold", "--inner-folds"]);
    assert_has(&text(&format!("{halves} --inner-folds 5")), &["tuning repeated inside each fold"]);
}

#[test]
fn out_of_fold_predictions_follow_the_kept_rows() {
    let data = credit();
    let validation = Validation::new(Folds::holdout(0.25)).out_of_fold(true);
    let cv = lasso().cross_validate(&problem(&data), validation).unwrap();
    let actual = json(&format!("cv {CREDIT} {GRID} --holdout 0.25 --out-of-fold"));
    assert_eq!(actual["best"]["out_of_fold"], json!(cv.out_of_fold().unwrap().best));
    assert_eq!(actual["one_se"]["out_of_fold"], json!(cv.out_of_fold().unwrap().one_se));

    scratch("gaps.csv", "x,y\n1,3\nNA,9\n2,5\n4,9\n3,7\n");
    let line = "cv @gaps.csv --target y --missing drop --leave-one-out --lambda 0 --out-of-fold";
    let actual = json(line);
    assert_eq!(actual["y"], json!([3.0, 5.0, 9.0, 7.0]));
    for (row, y) in [3.0, 5.0, 9.0, 7.0].into_iter().enumerate() {
        assert!((actual["best"]["out_of_fold"][row].as_f64().unwrap() - y).abs() < 1e-9);
    }
    assert_has(&notices(&format!("{line} --json")), &["only the rows that were kept"]);
}
