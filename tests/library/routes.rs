//! However the data is held and whichever route is taken, the answer is the same.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use rand::RngExt;
use shrink::prelude::*;
use shrink::{Error, Moments, Path};

use crate::exactness::assert_optimal;
use crate::problems::{Case, assert_close, compressed, config, random, seeds, with_threads};

/// Too little for a Gram matrix of 250 columns, and enough for a working set of them.
const TIGHT: u64 = 1_500_000;

#[track_caller]
fn assert_same(actual: &Path, expected: &Path) {
    assert_eq!(actual.models().len(), expected.models().len());
    for (actual, expected) in actual.models().iter().zip(expected.models()) {
        assert_close(&[actual.lambda()], &[expected.lambda()], 1e-10);
        assert_close(&actual.coefficients(), &expected.coefficients(), 1e-6);
    }
}

/// A case with a unique answer, most of whose cells are zero, and all of which fit in an `f32`.
fn thinned(seed: u64, rows: usize, columns: usize) -> Case {
    let (mut case, random) = (Case::varied(seed, rows, columns), &mut random(seed));
    case.alpha = case.alpha.min(0.9);
    for (j, mut column) in case.x.column_iter_mut().enumerate() {
        column.apply(|x| *x = if j % 7 == 1 || random.random_bool(0.3) { f64::from(*x as f32) } else { 0.0 });
    }
    case
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn every_layout_gives_the_same_path(seed in seeds(), columns in prop::sample::select(vec![20, 600])) {
        let case = thinned(seed, 70, columns);
        let (before, (n, p), net) = (case.clone(), case.x.shape(), case.net().n_lambda(10));
        let expected = net.fit(&case.problem()).unwrap();
        let (by_rows, narrow) = (case.x.transpose(), case.x.map(|x| x as f32));
        let (narrow_by_rows, csc, csr) = (narrow.transpose(), compressed(&case.x), compressed(&by_rows));
        let small = |indices: &[usize]| indices.iter().map(|&index| index as u32).collect::<Vec<_>>();
        let narrow_csc = (small(&csc.0), small(&csc.1), csc.2.iter().map(|&x| x as f32).collect::<Vec<_>>());
        for x in [
            Matrix::row_major(by_rows.as_slice(), n, p).unwrap(),
            Matrix::from(&narrow),
            Matrix::row_major(narrow_by_rows.as_slice(), n, p).unwrap(),
            Matrix::csc((n, p), &csc.0, &csc.1, &csc.2).unwrap(),
            Matrix::csc((n, p), &narrow_csc.0, &narrow_csc.1, &narrow_csc.2).unwrap(),
            Matrix::csr((n, p), &csr.0, &csr.1, &csr.2).unwrap(),
        ] {
            let path = net.fit(&case.problem_on(x.clone())).unwrap();
            assert_same(&path, &expected);
            let last = path.models().last().unwrap();
            assert_close(&last.predict(&x).unwrap(), &last.predict(&case.x).unwrap(), 1e-12);
        }
        prop_assert!((&before.x, &before.y, &before.weights) == (&case.x, &case.y, &case.weights));
    }

    #[test]
    fn tall_and_wide_routes_agree(seed in seeds()) {
        let case = Case { alpha: [0.0, 0.3, 0.9][seed as usize % 3], ..Case::plain(seed, 30 + seed as usize % 60, 250, 0.5) };
        let (tall, problem) = (case.net().n_lambda(12), case.problem());
        let [tall, wide] = [tall.clone(), tall.memory_budget(TIGHT)].map(|net| net.cross_validate(&problem, Folds::shuffled(3)).unwrap());
        assert_same(wide.path(), tall.path());
        assert_close(&wide.curves()[0].mean, &tall.curves()[0].mean, 1e-7);
    }

    #[test]
    fn sparse_and_dense_cross_validation_agree(seed in seeds(), columns in prop::sample::select(vec![20, 600])) {
        let case = thinned(seed, 70, columns);
        let (csc, net) = (compressed(&case.x), case.net().n_lambda(6));
        let sparse = case.problem_on(Matrix::csc(case.x.shape(), &csc.0, &csc.1, &csc.2).unwrap());
        let [sparse, dense] = [sparse, case.problem()].map(|problem| net.cross_validate(&problem, Folds::shuffled(3)).unwrap());
        assert_close(&sparse.curves()[0].mean, &dense.curves()[0].mean, 1e-6);
    }

    #[test]
    fn a_list_of_alphas_equals_separate_runs(seed in seeds(), columns in prop::sample::select(vec![20, 400])) {
        let (case, alphas) = (Case::varied(seed, 60, columns), [0.9, 0.0, 0.4]);
        let search = |alphas: &[f64]| case.net_with(alphas).n_lambda(6).cross_validate(&case.problem(), Folds::shuffled(3)).unwrap();
        for (curve, alpha) in search(&alphas).curves().iter().zip(alphas) {
            let alone = search(&[alpha]);
            prop_assert_eq!(&curve.lambdas, &alone.curves()[0].lambdas);
            assert_close(&curve.mean, &alone.curves()[0].mean, 1e-8);
        }
    }

    #[test]
    fn moments_of_chunks_fit_like_the_rows(seed in seeds(), chunk in 1..40usize) {
        let mut case = Case { alpha: 0.5, intercept: true, ..Case::varied(seed, 100, 8) };
        case.x.add_scalar_mut(1e6);
        let mut moments = Moments::new(case.x.ncols());
        for rows in case.present().chunks(chunk) {
            moments.add(&case.rows(rows).problem(), &Backend::cpu()).unwrap();
        }
        let net = case.net().n_lambda(6);
        assert_same(&net.fit(&moments).unwrap(), &net.fit(&case.problem()).unwrap());
    }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn results_have_the_same_bits_at_any_thread_count(seed in seeds()) {
        for (n, p) in [(9000 + seed as usize % 100, 21), (700, 130), (50, 1500)] {
            let case = Case::plain(seed, n, p, 0.5);
            let (net, problem) = (case.net_with(&[0.0, 0.5, 1.0]).n_lambda(20), case.problem());
            let validation = Validation::new(Folds::shuffled(4)).measure(if seed % 2 == 0 { Measure::Mse } else { Measure::Mae });
            let run = |threads| with_threads(threads, || net.cross_validate(&problem, validation.clone().out_of_fold(true)).unwrap());
            prop_assert!(run(1) == run(5));
        }
    }
}

#[test]
fn large_supports_are_solved_without_a_factor() {
    let mut sparse = Case::plain(1, 1500, 2500, 0.0);
    let random = &mut random(2);
    sparse.x.apply(|x| *x = if random.random_bool(0.004) { *x } else { 0.0 });
    sparse.x.set_column(9, &sparse.x.column(8).into_owned());
    let csc = compressed(&sparse.x);
    let problem = sparse.problem_on(Matrix::csc((1500, 2500), &csc.0, &csc.1, &csc.2).unwrap());
    let path = sparse.net().n_lambda(12).lambda_min_ratio(0.05).fit(&problem).unwrap();
    assert!(path.models()[11].nonzero() > 800);
    assert_optimal(&sparse, &path);

    let dense = Case { alpha: 0.01, ..Case::plain(3, 40, 2500, 0.9) };
    let path = dense.net().n_lambda(12).fit(&dense.problem()).unwrap();
    assert!(path.models().iter().any(|model| model.nonzero() > 600));
    assert_optimal(&dense, &path);
}

#[test]
fn wide_folds_do_not_feel_the_rows_that_they_leave_out() {
    let mut case = Case { alpha: 0.8, ..Case::plain(4, 60, 250, 0.2) };
    for row in 0..60 {
        case.x[(row, 0)] += if row < 20 { 0.0 } else { 1e13 };
    }
    let folds = Folds::given((0..60).map(|row| 2 - row / 20).collect::<Vec<_>>());
    let tall = case.net().lambdas([0.5, 0.3]);
    let [tall, wide] = [tall.clone(), tall.memory_budget(TIGHT)]
        .map(|net| net.cross_validate(&case.problem(), folds.clone()).unwrap());
    assert_close(&wide.curves()[0].mean, &tall.curves()[0].mean, 1e-6);
}

#[test]
fn sparse_entries_may_be_unordered_or_repeated() {
    let x = Matrix::csc((3, 2), &[0u32, 3, 4], &[2, 0, 2, 1], &[1.0, 5.0, 2.0, 7.0]).unwrap();
    let (dense, y) = (Matrix::column_major(&[5.0, 0.0, 3.0, 0.0, 7.0, 0.0], 3, 2).unwrap(), [1.0, 4.0, 2.0]);
    let [sparse, dense] = [x, dense].map(|x| ElasticNet::ridge().fit(&Problem::new(x, &y).unwrap()).unwrap());
    assert_same(&sparse, &dense);
}

#[test]
fn a_sparse_matrix_may_have_more_than_four_billion_cells() {
    let (n, p) = (70_000, 70_000);
    let starts: Vec<usize> = (0..=p).map(|j| 2 * j).collect();
    let rows: Vec<usize> = (0..p).flat_map(|j| [j / 2, n / 2 + j / 2]).collect();
    let values: Vec<f64> = (0..2 * p).map(|at| if at % 4 == 3 { -1.0 } else { 1.0 }).collect();
    let mut y = vec![0.0; n];
    (y[n / 2 - 1], y[n - 1]) = (3.0, -3.0);
    let problem = Problem::new(Matrix::csc((n, p), &starts, &rows, &values).unwrap(), &y).unwrap();
    let path = ElasticNet::lasso().n_lambda(2).lambda_min_ratio(0.5).fit(&problem).unwrap();
    let support: Vec<(usize, f64)> = path.models()[1].support().collect();
    assert_eq!((support.len(), support[0].0), (1, p - 1));
    assert_close(&[support[0].1], &[1.5], 1e-12);
}

#[test]
fn progress_reaches_its_total_and_can_cancel() {
    let (case, seen) = (Case::plain(5, 80, 10, 0.5), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    let net = case.net().n_lambda(150).monitor(move |progress| {
        log.lock().unwrap().push((progress.done, progress.total));
        ControlFlow::Continue(())
    });
    net.cross_validate(&case.problem(), Folds::shuffled(4)).unwrap();
    assert_eq!(seen.lock().unwrap().iter().max(), Some(&(750, 750)));

    let net =
        net.monitor(
            |progress| if progress.done > 100 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
        );
    assert_eq!(net.cross_validate(&case.problem(), Folds::shuffled(4)), Err(Error::Cancelled));
}
