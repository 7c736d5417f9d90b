//! The routes that only large problems take.

use rand::RngExt;
use shrink::prelude::*;
use shrink::{Moments, Path};

use crate::likelihood::{Drawn, KINDS};
use crate::oracle::Oracle;
use crate::problems::{Case, assert_close, compressed, normal, random, with_threads};
use crate::{exactness, families};

/// The path from the whole Gram matrix, which uses neither a working set nor iterations.
fn from_moments(case: &Case, net: &ElasticNet) -> Path {
    let mut moments = Moments::new(case.x.ncols());
    moments.add(&case.problem(), &Backend::cpu()).unwrap();
    net.fit(&moments).unwrap()
}

fn assert_same(actual: &Path, expected: &Path, tolerance: f64) {
    for (actual, expected) in actual.models().iter().zip(expected.models()) {
        assert_close(&actual.coefficients(), &expected.coefficients(), tolerance);
    }
}

/// Wide, weighted and bounded, with a small α that brings in more columns than there are rows.
fn crowded(seed: u64, share: f64) -> Case {
    let (mut case, random) = (Case { alpha: 0.02, ..Case::plain(seed, 200, 700, 0.1) }, &mut random(seed));
    case.x.apply(|x| *x = if random.random_bool(share) { *x } else { 0.0 });
    case.weights.fill_with(|| random.random_range(0.2..2.0));
    (0..700).step_by(9).for_each(|j| (case.lower[j], case.upper[j]) = (-0.002, 0.004));
    case.factors[11] = 0.0;
    case
}

#[test]
fn a_crowded_support_has_the_coefficients_of_the_whole_gram_matrix() {
    for case in [crowded(1, 1.0), Case { alpha: 0.002, ..Case::plain(1, 200, 700, 0.9) }] {
        let net = case.net().n_lambda(40);
        let path = net.fit(&case.problem()).unwrap();
        assert!(path.models()[39].nonzero() > 300);
        exactness::assert_optimal(&case, &path);
        assert_same(&path, &from_moments(&case, &net), 1e-8);
    }
}

#[test]
fn near_copies_in_a_crowded_support_share_as_they_should() {
    for (seed, gap) in [(1, 1e-2), (2, 1e-3), (3, 1e-4), (4, 1e-6)] {
        let mut case = Case { alpha: 0.9999, ..Case::plain(seed, 900, 1500, 0.0) };
        let random = &mut random(seed);
        case.x.apply(|x| *x = if random.random_bool(0.01) { *x } else { 0.0 });
        for j in (0..1500).step_by(10) {
            let copy = case.x.column(j).map(|x| x * (1.0 + gap * normal(random)));
            case.x.set_column(j + 1, &copy);
        }
        let (net, (starts, rows, values)) = (case.net().n_lambda(30), compressed(&case.x));
        let path =
            net.fit(&case.problem_on(Matrix::csc((900, 1500), &starts, &rows, &values).unwrap())).unwrap();
        assert!(path.models()[29].nonzero() > 600);
        assert_same(&path, &from_moments(&case, &net), 1e-7);
    }
}

#[test]
fn tasks_that_share_a_large_gram_matrix_do_not_wait_for_each_other() {
    let drawn = Drawn::new(Case::plain(8, 420, 380, 0.2), Family::Gaussian, 0);
    let net = drawn.case.net_with(&[0.5, 0.6, 0.7, 0.8, 0.9, 1.0]).n_lambda(2).lambda_min_ratio(0.5);
    let run = || net.cross_validate(&drawn.problem(), Folds::shuffled(3)).unwrap();
    assert_eq!(with_threads(12, run).best(), with_threads(1, run).best());
}

#[test]
fn copies_of_an_unpenalised_column_are_noticed_on_every_route() {
    for (rows, columns) in [(2100, 520), (50, 600)] {
        let mut case = Case::plain(9, rows, columns, 0.0);
        case.factors[..2].fill(0.0);
        assert!(case.net().fit_at(&case.problem(), 1.0).unwrap().is_unique());
        case.x.set_column(1, &(2.0 * case.x.column(0)));
        assert!(!case.net().fit_at(&case.problem(), 1.0).unwrap().is_unique());
    }
}

#[test]
fn crowded_supports_of_every_family_are_optimal_on_any_threads() {
    for (family, share) in KINDS.into_iter().flat_map(|family| [(family, 1.0), (family, 0.1)]) {
        let drawn = Drawn::new(crowded(5, share), family, 5);
        let (starts, rows, values) = compressed(&drawn.case.x);
        let sparse = Matrix::csc(drawn.case.x.shape(), &starts, &rows, &values).unwrap();
        let problem = if share < 1.0 { drawn.problem_on(sparse) } else { drawn.problem() };
        let [one, three] =
            [1, 3].map(|threads| with_threads(threads, || drawn.net().n_lambda(40).fit(&problem).unwrap()));
        assert!(one.models()[39].nonzero() > 200);
        families::assert_optimal(&drawn, &one);
        assert_eq!(one.models(), three.models());
    }
}

#[test]
fn a_sparse_model_of_many_tall_columns_needs_no_gram_matrix() {
    let case = Case { alpha: 0.9, ..Case::plain(2, 2100, 520, 0.0) };
    let top = case.net().n_lambda(1).fit(&case.problem()).unwrap().models()[0].lambda();
    let net = case.net().lambdas([0.5 * top, 0.2 * top, 0.1 * top]);
    let path = net.fit(&case.problem()).unwrap();
    assert!((3..100).contains(&path.models()[2].nonzero()));
    exactness::assert_optimal(&case, &path);
    assert_same(&path, &from_moments(&case, &net), 1e-8);
}

#[test]
fn a_factor_of_hundreds_of_columns_is_right_on_any_threads() {
    let case = Case::plain(3, 700, 600, 0.3);
    let fit = || case.net().n_lambda(20).fit(&case.problem()).unwrap();
    let [one, three] = [1, 3].map(|threads| with_threads(threads, fit));
    assert!(one.models()[19].nonzero() > 500);
    exactness::assert_optimal(&case, &one);
    assert_eq!(one.models(), three.models());
}

#[test]
fn many_outputs_predict_the_same_bits_from_either_layout() {
    let (x, slopes) = (Case::plain(6, 700, 13, 0.5).x, Case::plain(7, 13, 9, 0.0).x);
    let output = |k: usize| (k as f64, slopes.column(k).iter().copied().enumerate().collect());
    let (model, by_rows) = (shrink::Linear::new(13, (0..9).map(output)).unwrap(), x.transpose());
    let predictions = model.predict(&x).unwrap();
    assert_eq!(predictions, model.predict(Matrix::row_major(by_rows.as_slice(), 700, 13).unwrap()).unwrap());
    let expected = (&x * slopes).map_with_location(|_, k, link| link + k as f64).transpose();
    assert_close(&predictions, expected.as_slice(), 1e-14);
}

#[test]
fn wide_ridge_at_one_lambda_solves_the_normal_equations() {
    let case = Case { alpha: 0.0, ..Case::plain(4, 40, 400, 0.5) };
    for lambda in [10.0, 1e-3] {
        let model = case.net().fit_at(&case.problem(), lambda).unwrap();
        assert_close(&model.coefficients(), &Oracle::new(&case).ridge(lambda), 1e-8);
    }
}
