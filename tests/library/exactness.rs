//! A path's models are the optimum, and say truly how close they are.

use proptest::prelude::*;
use shrink::nalgebra::{DMatrix, DVector};
use shrink::prelude::*;
use shrink::{LambdaScale, Path};

use crate::oracle::{Oracle, mse, residuals, weighted_mean};
use crate::problems::{Case, assert_close, config, seeds};

#[track_caller]
pub fn assert_optimal(case: &Case, path: &Path) {
    let oracle = Oracle::new(case);
    for model in path.models() {
        let kkt = oracle.kkt(model);
        assert!(
            model.converged() && kkt <= 1e-7,
            "at λ = {}: kkt {kkt}, reported as {}",
            model.lambda(),
            model.kkt()
        );
        // With unpenalised columns the reported figure has a smaller denominator, and so may be larger.
        assert!(
            kkt <= model.kkt() + 2e-9,
            "at λ = {}: kkt {kkt}, reported as {}",
            model.lambda(),
            model.kkt()
        );
        let mean = weighted_mean(residuals(case, model), &case.weights);
        assert!(if case.intercept { mean.abs() < 1e-8 * oracle.s_y } else { model.intercept() == 0.0 });
        assert!((model.deviance_ratio() - (1.0 - mse(case, model) / oracle.s_y.powi(2))).abs() < 1e-8);
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn tall_paths_meet_the_optimality_conditions(seed in seeds()) {
        let case = Case::varied(seed, 150, 70);
        assert_optimal(&case, &case.net().n_lambda(25).fit(&case.problem()).unwrap());
    }

    #[test]
    fn awkward_paths_meet_the_optimality_conditions(seed in seeds()) {
        let case = Case::awkward(seed, 60, 40);
        assert_optimal(&case, &case.net().n_lambda(12).lambda_min_ratio(1e-5).fit(&case.problem()).unwrap());
        assert_optimal(&case, &case.net().lambdas([0.03, 0.0]).fit(&case.problem()).unwrap());
    }

    #[test]
    fn wide_paths_meet_the_optimality_conditions(seed in seeds()) {
        let case = if seed % 2 == 0 { Case::varied(seed, 60, 900) } else { Case::awkward(seed, 60, 900) };
        assert_optimal(&case, &case.net().n_lambda(15).fit(&case.problem()).unwrap());
        assert_optimal(&case, &case.net().lambdas([0.02]).fit(&case.problem()).unwrap());
    }

    #[test]
    fn a_loose_tolerance_is_reported_truly(seed in seeds()) {
        let case = Case { alpha: 0.5, ..Case::plain(seed, 200, 90, 0.5) };
        let (path, oracle) = (case.net().tolerance(1e-2).n_lambda(30).fit(&case.problem()).unwrap(), Oracle::new(&case));
        prop_assert!(path.kkt() > 1e-8 && path.converged());
        for model in path.models() {
            prop_assert!((oracle.kkt(model) - model.kkt()).abs() < 1e-10);
        }
    }

    #[test]
    fn ridge_equals_its_closed_form(seed in seeds(), columns in prop::sample::select(vec![30, 400])) {
        let case = Case::varied(seed, 60, columns);
        let (lower, upper) = (vec![f64::NEG_INFINITY; case.x.ncols()], vec![f64::INFINITY; case.x.ncols()]);
        let case = Case { alpha: 0.0, lower, upper, ..case };
        for model in case.net().lambdas([50.0, 0.1]).fit(&case.problem()).unwrap().models() {
            assert_close(&model.coefficients(), &Oracle::new(&case).ridge(model.lambda()), 1e-8);
        }
    }

    #[test]
    fn integer_weights_equal_repeated_rows(seed in seeds()) {
        let mut case = Case { alpha: 0.7, ..Case::varied(seed, 80, 10) };
        case.weights = (0..case.y.len()).map(|row| ((row as u64 + seed) % 4) as f64).collect();
        let rows: Vec<usize> = (0..case.y.len()).flat_map(|row| vec![row; case.weights[row] as usize]).collect();
        let repeated = Case { weights: vec![1.0; rows.len()], ..case.rows(&rows) };
        let [weighted, repeated] = [&case, &repeated].map(|case| case.net().n_lambda(8).lambda_min_ratio(1e-3).fit(&case.problem()).unwrap());
        for (weighted, repeated) in weighted.models().iter().zip(repeated.models()) {
            assert_close(&[weighted.lambda()], &[repeated.lambda()], 1e-10);
            assert_close(&weighted.coefficients(), &repeated.coefficients(), 1e-7);
        }
    }
}

#[test]
fn the_grid_starts_where_the_first_coefficient_enters() {
    let case = Case { alpha: 0.4, ..Case::plain(1, 80, 9, 0.5) };
    let (net, problem) = (case.net(), case.problem());
    let path = net.fit(&problem).unwrap();
    let (first, last) = (&path.models()[0], &path.models()[99]);
    assert_eq!(
        (first.nonzero(), net.fit_at(&problem, first.lambda() * (1.0 - 1e-9)).unwrap().nonzero()),
        (0, 1)
    );
    assert_close(&[last.lambda()], &[first.lambda() * 1e-4], 1e-14);
}

#[test]
fn a_lambda_off_the_grid_is_solved() {
    let case = Case::plain(2, 80, 20, 0.9);
    let model = case.net().fit_at(&case.problem(), 0.0371).unwrap();
    assert_eq!(model.lambda(), 0.0371);
    assert!(Oracle::new(&case).kkt(&model) < 1e-10);
    let expected: Vec<f64> =
        residuals(&case, &model).iter().zip(&case.y).map(|(residual, y)| y - residual).collect();
    assert_close(&model.predict(&case.x).unwrap(), &expected, 1e-13);
}

#[test]
fn the_textbook_scale_solves_the_textbook_objective() {
    let case = Case { alpha: 0.3, standardize: false, ..Case::plain(3, 50, 6, 0.5) };
    let model = case.net().lambda_scale(LambdaScale::Textbook).fit_at(&case.problem(), 40.0).unwrap();
    let gradient = case.x.tr_mul(&DVector::from_vec(residuals(&case, &model))) * 2.0;
    assert!(model.nonzero() > 2);
    for (j, b) in model.support() {
        assert_close(&[gradient[j]], &[0.3 * 40.0 * b.signum() + 2.0 * 0.7 * 40.0 * b], 1e-9);
    }
}

/// The Gram matrix of these columns has a condition number near 1e12, which alone would leave four digits.
#[test]
fn powers_of_one_variable_are_refined_against_the_rows() {
    let x = DMatrix::from_fn(41, 9, |i, j| (i as f64 / 32.0).powi(j as i32 + 1));
    let y: Vec<f64> = x.row_iter().map(|row| 1.0 + row.sum()).collect();
    for lambdas in [&[0.0][..], &[0.1, 0.001, 0.0]] {
        let path = ElasticNet::lasso().lambdas(lambdas.to_vec()).fit(&Problem::new(&x, &y).unwrap()).unwrap();
        assert_close(&path.models()[lambdas.len() - 1].coefficients(), &[1.0; 9], 1e-8);
    }
}

#[test]
fn unpenalised_ridge_on_dependent_columns_has_the_least_norm() {
    for (n, p) in [(40, 8), (15, 60), (15, 400)] {
        let mut case = Case { alpha: 0.0, ..Case::plain(4, n, p, 0.3) };
        case.x.set_column(2, &(case.x.column(0) * 3.0 - case.x.column(1)));
        let (model, oracle) = (case.net().fit_at(&case.problem(), 0.0).unwrap(), Oracle::new(&case));
        // Adding vvᵀ for the one null vector v makes each matrix regular, and leaves its pseudo-inverse's answer.
        let z = &oracle.z;
        let b = if n > p {
            let null =
                DVector::from_fn(p, |j, _| [3.0, -1.0, -1.0].get(j).unwrap_or(&0.0) * oracle.scales[j]);
            (z.tr_mul(z) + &null * null.transpose()).lu().solve(&z.tr_mul(&oracle.y)).unwrap()
        } else {
            z.tr_mul(&(z * z.transpose()).add_scalar(1.0).lu().solve(&oracle.y).unwrap())
        };
        let expected: Vec<f64> = b.iter().zip(&oracle.scales).map(|(b, scale)| b / scale).collect();
        assert_close(&model.coefficients(), &expected, 1e-8);
        assert!(!model.is_unique());
    }
    // A fit through every row does not depend on their weights.
    let case = Case { alpha: 0.0, standardize: false, ..Case::plain(4, 8, 20, 0.3) };
    let weighted = Case { weights: (0..8).map(|row| 10f64.powi(row - 4)).collect(), ..case.clone() };
    let [plain, weighted] = [case, weighted].map(|case| case.net().fit_at(&case.problem(), 0.0).unwrap());
    assert_close(&weighted.coefficients(), &plain.coefficients(), 1e-7);

    let case = Case::plain(4, 40, 8, 0.3);
    assert!(case.net().fit_at(&case.problem(), 0.0).unwrap().is_unique());
}

#[test]
fn copies_of_a_column_share_it_equally_however_faint_the_ridge_penalty() {
    for p in [6, 300] {
        let mut case = Case::plain(8, 30, p, 0.3);
        case.y.iter_mut().zip(case.x.column(0).iter()).for_each(|(y, x)| *y += 9.0 * x);
        case.x.set_column(4, &case.x.column(0).into_owned());
        let mut large = Case { standardize: false, ..case.clone() };
        [0, 4].into_iter().for_each(|j| large.x.column_mut(j).scale_mut(1e7));
        let bounded = Case { lower: vec![-50.0; p], ..case.clone() };
        let unpenalised = Case { factors: vec![0.0; p], ..case.clone() };
        for (case, alpha, lambda) in [
            (&case, 0.0, 1e-20),
            (&large, 0.0, 1.0),
            (&large, 0.5, 1.0),
            (&large, 0.0, 0.0),
            (&bounded, 0.0, 0.0),
            (&unpenalised, 0.0, 0.0),
        ] {
            let model = case.net_with(&[alpha]).fit_at(&case.problem(), lambda).unwrap();
            let coefficients = model.coefficients();
            assert!(
                coefficients[0] > 0.0 && model.converged(),
                "p {p}, α {alpha}, λ {lambda}: {coefficients:?}"
            );
            assert_close(&[coefficients[4]], &[coefficients[0]], 1e-6);
        }
    }
}

#[test]
fn no_penalty_at_all_gives_least_squares_at_the_single_lambda_zero() {
    let case = Case { factors: vec![0.0; 5], ..Case::plain(5, 30, 5, 0.5) };
    let path = case.net().fit(&case.problem()).unwrap();
    assert_eq!((path.models().len(), path.models()[0].lambda(), path.converged()), (1, 0.0, true));
    assert_close(&path.models()[0].coefficients(), &Oracle::new(&case).ridge(0.0), 1e-10);
}

#[test]
fn the_units_of_the_data_do_not_matter() {
    for p in [6, 300] {
        let case = Case { alpha: 0.5, ..Case::plain(6, 40, p, 0.5) };
        let expected = case.net().fit_at(&case.problem(), 0.1).unwrap().coefficients();
        for (x_unit, y_unit, w_unit) in
            [(1e200, 1e200, 1e300), (1e-200, 1e-250, 1e-300), (1e-100, 1e100, 3.0)]
        {
            let y = case.y.iter().map(|y| y * y_unit).collect();
            let scaled = Case { x: &case.x * x_unit, y, weights: vec![w_unit; 40], ..case.clone() };
            let model = scaled.net().fit_at(&scaled.problem(), 0.1 * y_unit).unwrap();
            let actual: Vec<f64> = model.coefficients().iter().map(|b| b * (x_unit / y_unit)).collect();
            assert_close(&actual, &expected, 1e-9);
        }
    }
}

#[test]
fn a_tolerance_beyond_rounding_is_reported_as_missed() {
    let case = Case::plain(7, 100, 30, 0.9);
    let path = case.net().tolerance(1e-30).fit(&case.problem()).unwrap();
    assert!(!path.converged() && path.kkt() < 1e-9);
}

/// The Gram matrix of these columns has a condition number near 1e19.
#[test]
fn least_squares_on_raw_powers_of_the_year_finds_the_polynomial() {
    let mut case = Case::plain(0, 61, 4, 0.0);
    case.x = DMatrix::from_fn(61, 4, |i, j| (1960.0 + i as f64).powi(j as i32 + 1));
    // (t − 1990)⁴ + 3t, expanded by hand. Every cell is a whole number that an f64 holds exactly.
    case.y = (0..61).map(|i| (f64::from(i) - 30.0).powi(4) + 3.0 * f64::from(1960 + i)).collect();
    let expected = [3.0 - 4.0 * 1990f64.powi(3), 6.0 * 1990f64.powi(2), -4.0 * 1990.0, 1.0];
    for alpha in [0.0, 1.0] {
        let model = case.net_with(&[alpha]).fit_at(&case.problem(), 0.0).unwrap();
        model
            .coefficients()
            .iter()
            .zip(expected)
            .for_each(|(&ours, right)| assert_close(&[ours], &[right], 1e-6));
        assert!(model.is_unique());
    }
    // A copy of a column then takes half of its coefficient.
    let mut case = Case { x: case.x.clone().insert_column(4, 0.0), y: case.y, ..Case::plain(0, 61, 5, 0.0) };
    case.x.set_column(4, &case.x.column(3).into_owned());
    let model = case.net_with(&[0.0]).fit_at(&case.problem(), 0.0).unwrap();
    assert_close(&model.coefficients()[3..], &[0.5, 0.5], 1e-5);
    assert!(!model.is_unique());
}
