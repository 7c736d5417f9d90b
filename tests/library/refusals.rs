//! Bad input gets a typed error that names the value.

use shrink::prelude::*;
use shrink::{Error, Moments};

use crate::problems::{Case, compressed};

#[test]
fn bad_data_is_refused() {
    let x = Matrix::row_major(&[1.0, 2.0, 3.0, 5.0, 4.0, 9.0], 3, 2).unwrap();
    let problem = || Problem::new(&x, &[1.0, 2.0, 4.0]).unwrap();
    let length = |what, expected, actual| Error::Length { what, expected, actual };
    assert_eq!(Matrix::row_major(&[1.0; 5], 3, 2).unwrap_err(), length("x", 6, 5));
    assert_eq!(Problem::new(&x, &[1.0, 2.0]).unwrap_err(), length("y", 3, 2));
    assert_eq!(problem().weights(&[1.0]).unwrap_err(), length("weight", 3, 1));
    assert_eq!(
        problem().weights(&[1.0, -0.5, 1.0]).unwrap_err(),
        Error::NegativeWeight { row: 1, value: -0.5 }
    );
    assert!(matches!(problem().weights(&[0.0; 3]), Err(Error::Empty { .. })));
    assert!(matches!(
        Problem::new(&x, &[1.0, f64::NAN, 2.0]),
        Err(Error::NonFinite { what: "y", row: 1, .. })
    ));
    assert!(matches!(
        problem().offset(&[0.0, 0.0, f64::INFINITY]),
        Err(Error::NonFinite { what: "offset", row: 2, .. })
    ));
    assert!(matches!(Matrix::csc((3, 1), &[0usize, 1], &[3], &[1.0]), Err(Error::MalformedSparse(_))));
    assert!(matches!(Matrix::csr((2, 2), &[0u32, 2, 1], &[0], &[1.0]), Err(Error::MalformedSparse(_))));
    assert!(matches!(ElasticNet::lasso().fit(&Moments::new(2)), Err(Error::Empty { .. })));
    let model = ElasticNet::ridge().fit_at(&problem(), 1.0).unwrap();
    assert_eq!(
        model.predict(Matrix::row_major(&[1.0; 3], 1, 3).unwrap()).unwrap_err(),
        length("a row of x", 2, 3)
    );
    let infinite = Matrix::row_major(&[1.0, f64::INFINITY], 1, 2).unwrap();
    assert!(matches!(model.predict(infinite), Err(Error::NonFiniteCell { row: 0, column: 1, .. })));
}

#[test]
fn a_cell_that_is_not_finite_is_found_on_every_route_unless_its_row_is_absent() {
    for (p, value) in [(5, f64::NAN), (5, f64::NEG_INFINITY), (400, f64::NAN), (400, f64::INFINITY)] {
        for row in [4, 17] {
            let mut case = Case::plain(1, 40, p, 0.0);
            case.x[(row, 3)] = value;
            let csc = compressed(&case.x);
            let sparse = Matrix::csc((40, p), &csc.0, &csc.1, &csc.2).unwrap();
            for problem in [case.problem(), case.problem_on(sparse)] {
                let errors = [
                    case.net().fit(&problem).err(),
                    case.net().cross_validate(&problem, Folds::shuffled(3)).err(),
                ];
                assert!(errors.iter().all(|error| matches!(error, Some(Error::NonFiniteCell { row: at, column: 3, .. }) if *at == row)));
            }
            case.weights[row] = 0.0;
            assert!(
                case.net()
                    .n_lambda(5)
                    .cross_validate(&case.problem(), Folds::shuffled(3))
                    .unwrap()
                    .converged()
            );
        }
    }
}

#[test]
fn bad_options_are_refused() {
    let case = Case::plain(2, 20, 3, 0.0);
    let (problem, lasso) = (case.problem(), ElasticNet::lasso);
    let refusal = |net: ElasticNet| net.fit(&problem).unwrap_err();
    assert_eq!(refusal(ElasticNet::with_alpha(1.5)), Error::Alpha(1.5));
    assert_eq!(refusal(lasso().lambdas([1.0, -2.0])), Error::Lambda(-2.0));
    assert_eq!(
        refusal(lasso().penalty_factors([1.0, -1.0, 1.0])),
        Error::PenaltyFactor { column: 1, value: -1.0 }
    );
    assert_eq!(
        refusal(lasso().lower(1.0).upper([2.0, 2.0, 0.5])),
        Error::CrossedBounds { column: 2, lower: 1.0, upper: 0.5 }
    );
    assert!(matches!(refusal(lasso().lower([0.0; 2])), Error::Length { expected: 3, actual: 2, .. }));
    assert!(matches!(refusal(ElasticNet::with_alpha(f64::NAN)), Error::Alpha(_)));
    for net in [
        lasso().n_lambda(0),
        lasso().n_lambda(usize::MAX),
        lasso().lambda_min_ratio(1.0),
        lasso().tolerance(0.0),
        lasso().relaxed([2.0]),
        lasso().adaptive(-1.0),
        ElasticNet::with_alphas([]),
        ElasticNet::with_alphas([0.5, 1.0]),
    ] {
        assert!(matches!(refusal(net), Error::Setting { .. }));
    }

    let refusal = |folds: Folds| lasso().cross_validate(&problem, folds).unwrap_err();
    assert_eq!(refusal(Folds::shuffled(21)), Error::TooManyFolds { folds: 21, available: 20, what: "rows" });
    assert_eq!(
        refusal(Folds::grouped(2, [7; 20])),
        Error::TooManyFolds { folds: 2, available: 1, what: "groups" }
    );
    assert!(matches!(refusal(Folds::given([0, 1])), Error::Length { expected: 20, actual: 2, .. }));
    for folds in
        [Folds::shuffled(1), Folds::given([3; 20]), Folds::holdout(0.999), Folds::leave_one_out().repeats(2)]
    {
        assert!(matches!(refusal(folds), Error::Setting { .. }));
    }
    for resampling in [Resampling::rows(1), Resampling::rows(10).level(95.0)] {
        assert!(matches!(lasso().bootstrap(&problem, 0.1, resampling), Err(Error::Setting { .. })));
    }
}

#[test]
fn work_past_the_memory_budget_is_refused_with_its_size() {
    let case = Case::plain(3, 100, 2000, 0.0);
    let refusal = ElasticNet::ridge().lower(0.0).memory_budget(1_000_000).fit(&case.problem()).unwrap_err();
    assert!(matches!(refusal, Error::Memory { needed: 1_600_000, budget: 1_000_000, .. }), "{refusal}");
}

#[test]
fn damaged_results_and_moments_are_not_deserialised() {
    use serde::Deserialize;
    use serde_json::json;

    let case = Case::plain(4, 20, 3, 0.0);
    let path =
        serde_json::to_value(ElasticNet::ridge().lambdas([1.0, 0.1]).fit(&case.problem()).unwrap()).unwrap();
    assert!(shrink::Path::deserialize(&path).is_ok());
    for (place, value) in [
        ("/models", json!([])),
        ("/models/0/alpha", json!(2.0)),
        ("/models/0/lambda", json!(-1.0)),
        ("/models/0/family", json!("multinomial")),
        ("/models/1/family", json!("poisson")),
        ("/models/1/linear/predictors", json!(4)),
    ] {
        let mut damaged = path.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        assert!(shrink::Path::deserialize(&damaged).is_err(), "{place}");
    }
    assert!(matches!(shrink::Linear::new(usize::MAX, [(0.0, vec![])]), Err(Error::Malformed(_))));
    let apart = (0..1 << 20).map(|output| (0.0, vec![(output, 1.0)]));
    assert!(matches!(shrink::Linear::new(1 << 20, apart), Err(Error::Memory { .. })));

    let mut moments = serde_json::to_value(Moments::new(2)).unwrap();
    assert!(Moments::deserialize(&moments).is_ok());
    moments["mean"] = json!([]);
    assert!(Moments::deserialize(&moments).is_err());
}

#[test]
fn a_chunk_takes_one_offset() {
    let problem = Problem::new(Matrix::row_major(&[1.0, 2.0], 2, 1).unwrap(), &[1.0, 3.0]).unwrap();
    let refusal = Moments::new(1).add(&problem.offset(&[0.5; 4]).unwrap(), &Backend::cpu()).unwrap_err();
    assert_eq!(refusal, Error::Length { what: "offset", expected: 2, actual: 4 });
}
