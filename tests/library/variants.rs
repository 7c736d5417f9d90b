//! The relaxed and adaptive lasso, and information criteria, against explicit refits.

use shrink::Model;
use shrink::nalgebra::{DMatrix, DVector};
use shrink::prelude::*;

use crate::oracle::{Oracle, mse};
use crate::problems::{Case, assert_close};
use crate::validation::{assert_equals_refits, splits};

#[test]
fn a_relaxed_model_blends_the_lasso_with_least_squares_on_its_support() {
    for p in [15, 400] {
        let case = Case::plain(1, 60, p, 0.5);
        let [lasso, relaxed] = [1.0, 0.25].map(|gamma| {
            case.net().n_lambda(20).lambda_min_ratio(0.05).relaxed([gamma]).fit(&case.problem()).unwrap()
        });
        for (lasso, relaxed) in lasso.models().iter().zip(relaxed.models()).skip(1) {
            let support: Vec<usize> = lasso.support().map(|(j, _)| j).collect();
            let selected = Case {
                x: case.x.select_columns(&support),
                factors: vec![1.0; support.len()],
                ..case.clone()
            };
            let mut expected = lasso.coefficients();
            support
                .iter()
                .zip(Oracle::new(&selected).ridge(0.0))
                .for_each(|(&j, b)| expected[j] = 0.25 * expected[j] + 0.75 * b);
            assert_close(&relaxed.coefficients(), &expected, 1e-8);
            assert_close(
                &[1.0 - relaxed.deviance_ratio()],
                &[mse(&case, relaxed) / Oracle::new(&case).s_y.powi(2)],
                1e-8,
            );
        }
    }
}

#[test]
fn gamma_is_chosen_by_cross_validation() {
    let (case, folds) = (Case::plain(2, 80, 40, 0.2), Folds::shuffled(4));
    let cv = case
        .net()
        .n_lambda(12)
        .lambda_min_ratio(0.01)
        .relaxed([0.0, 0.5, 1.0])
        .cross_validate(&case.problem(), folds.clone())
        .unwrap();
    let refit = |case: &Case, gamma: f64, lambda: f64| {
        case.net().relaxed([gamma]).fit_at(&case.problem(), lambda).unwrap()
    };
    assert_eq!(cv.curves().len(), 3);
    assert_equals_refits(&case, &cv, &splits(&case, &folds, false), 4, refit);
    for model in [cv.best(), cv.one_se()] {
        assert_close(
            &model.coefficients(),
            &refit(&case, model.gamma(), model.lambda()).coefficients(),
            1e-8,
        );
    }
}

/// The adaptive lasso by hand: a closed-form ridge fit, then a lasso with its weights as penalty factors.
fn adaptive_by_hand(case: &Case, _gamma: f64, lambda: f64) -> Model {
    let (oracle, (n, p)) = (Oracle::new(case), case.x.shape());
    let first = oracle.ridge(oracle.s_y * p as f64 / n as f64);
    let factors: Vec<f64> = (0..p).map(|j| oracle.s_y / (first[j] * oracle.scales[j]).abs()).collect();
    let mean = factors.iter().sum::<f64>() / p as f64;
    case.net().penalty_factors(factors).fit_at(&case.problem(), lambda * mean).unwrap()
}

#[test]
fn the_adaptive_lasso_takes_its_weights_inside_each_fold() {
    for p in [12, 300] {
        let (case, folds) = (Case::plain(3, 60, p, 0.5), Folds::shuffled(3));
        let cv = case.net().adaptive(1.0).n_lambda(6).cross_validate(&case.problem(), folds.clone()).unwrap();
        assert_equals_refits(&case, &cv, &splits(&case, &folds, false), 3, adaptive_by_hand);
        assert_close(
            &cv.best().coefficients(),
            &adaptive_by_hand(&case, 1.0, cv.best().lambda()).coefficients(),
            1e-7,
        );
    }
}

#[test]
fn criteria_follow_from_the_trace_of_the_hat_matrix() {
    for (p, alpha) in [(10, 1.0), (10, 0.4), (300, 0.0), (300, 0.5)] {
        let mut case = Case { alpha, ..Case::plain(4, 50, p, 0.5) };
        case.factors[..2].copy_from_slice(&[0.0, 3.0]);
        let (criteria, oracle) =
            (case.net().n_lambda(6).criteria(&case.problem()).unwrap(), Oracle::new(&case));
        for (at, model) in criteria.path.models().iter().enumerate() {
            let support: Vec<usize> = model.support().map(|(j, _)| j).collect();
            let gram = oracle.gram().select_rows(&support).select_columns(&support);
            let penalty = DVector::from_fn(support.len(), |i, _| {
                model.lambda() * (1.0 - alpha) * oracle.factors[support[i]] / oracle.s_y
            });
            let df = (&gram + DMatrix::from_diagonal(&penalty)).lu().solve(&gram).unwrap().trace();
            let fit = 50.0 * mse(&case, model).ln();
            assert_close(&[criteria.df[at]], &[df], 1e-8);
            assert_close(
                &[criteria.aic[at], criteria.bic[at]],
                &[fit + 2.0 * df, fit + df * 50f64.ln()],
                1e-8,
            );
        }
        assert!(criteria.best_by_bic().lambda() >= criteria.best_by_aic().lambda());
    }
}
