//! Classes, counts and several responses.

use proptest::prelude::*;
use rand::RngExt;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;
use shrink::{Error, Path};

use crate::likelihood::{Drawn, KINDS};
use crate::oracle::{Oracle, weighted_mean};
use crate::problems::{Case, assert_close, compressed, config, normal, random, seeds, with_threads};

#[track_caller]
pub fn assert_optimal(drawn: &Drawn, path: &Path) {
    let first = &path.models()[0];
    for model in path.models() {
        let scale = model.lambda().max(1e-4 * first.lambda() * first.alpha().max(0.001)).max(1e-6);
        assert!(model.converged(), "{} at {}: {}", drawn.family, model.lambda(), model.kkt());
        assert!(
            drawn.violation(model) <= 2e-7 * scale,
            "{} at {}: {}",
            drawn.family,
            model.lambda(),
            drawn.violation(model) / scale
        );
    }
}

fn check_path(case: Case, seed: u64) {
    let drawn = Drawn::new(case, KINDS[seed as usize % 4], seed);
    match drawn.net().n_lambda([4, 25][seed as usize / 16 % 2]).fit(&drawn.problem()) {
        Err(Error::Separated { .. }) => assert!(drawn.case.factors.contains(&0.0)),
        path => assert_optimal(&drawn, &path.unwrap()),
    }
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn tall_paths_are_optimal(seed in seeds()) {
        check_path(Case::varied(seed, 200, 12), seed);
    }

    #[test]
    fn wide_paths_are_optimal(seed in seeds()) {
        check_path(Case::varied(seed, 50, 150), seed);
    }

    #[test]
    fn awkward_paths_are_optimal(seed in seeds()) {
        check_path(Case::awkward(seed, 80, 50), seed);
    }
}

#[test]
fn large_paths_are_optimal_and_have_the_same_bits_on_any_threads() {
    for (seed, family) in (4..).zip(KINDS) {
        let drawn = Drawn::new(Case::plain(seed, 4500, 30, 0.5), family, seed);
        let [one, three] =
            [1, 3].map(|threads| with_threads(threads, || drawn.net().fit(&drawn.problem()).unwrap()));
        assert_optimal(&drawn, &one);
        assert_eq!(one, three);
        assert!(one.models()[0].nonzero() == 0 && one.models()[1].nonzero() > 0);
        let (null, last) = (&one.models()[0], &one.models()[99]);
        assert_close(&[last.deviance_ratio()], &[1.0 - drawn.deviance(last) / drawn.deviance(null)], 1e-10);
    }
}

/// Wide enough for screening to use the span of the residuals and the coarse copy.
#[test]
fn very_wide_paths_are_optimal() {
    for (seed, family) in (0..).zip(KINDS) {
        let mut case =
            Case { alpha: [1.0, 0.7, 1.0, 0.0][seed as usize], ..Case::plain(seed, 70, 15_100, 0.2) };
        case.weights.iter_mut().enumerate().for_each(|(row, weight)| *weight = ((row + 1) % 9) as f64);
        let drawn = Drawn::new(case, family, seed);
        let path = drawn.net().n_lambda(32).fit(&drawn.problem()).unwrap();
        assert_optimal(&drawn, &path);
        let (case, oracle) = (&drawn.case, Oracle::new(&drawn.case));
        let transposed = case.x.transpose();
        let problem = case.problem_on(Matrix::row_major(transposed.as_slice(), 70, 15_100).unwrap());
        assert!(
            case.net()
                .n_lambda(32)
                .fit(&problem)
                .unwrap()
                .models()
                .iter()
                .all(|model| oracle.kkt(model) <= 1e-7)
        );
    }
}

#[test]
fn several_responses_reach_a_small_lambda_in_one_leap() {
    for (seed, n, p, mean) in [(7, 50, 200, 0.0), (3, 12, 20, 0.0), (11, 40, 60, 1000.0)] {
        let mut drawn = Drawn::new(Case::plain(seed, n, p, 0.0), Family::Gaussian, seed);
        drawn.case.x.add_scalar_mut(mean);
        drawn.case.intercept = mean == 0.0;
        assert_optimal(
            &drawn,
            &drawn.net().lambdas([1e5 * mean + 1.0, 1e-2, 1e-4]).fit(&drawn.problem()).unwrap(),
        );
    }
}

#[test]
fn unpenalised_responses_interpolate_wide_data() {
    for seed in 0..12 {
        let drawn = Drawn::new(Case::plain(seed, 10 + seed as usize, 41, 0.3), Family::Gaussian, seed);
        let path = drawn.net().lambdas([0.5, 0.0]).fit(&drawn.problem()).unwrap();
        assert_optimal(&drawn, &path);
        assert!(drawn.deviance(&path.models()[1]) < 1e-18);
    }
}

#[test]
fn responses_that_are_fitted_all_but_exactly_are_certified() {
    for seed in 0..12 {
        let mut drawn = Drawn::new(Case::plain(seed, 45, 8, 0.3), Family::Gaussian, seed);
        drawn.y = &drawn.case.x * drawn.y.rows(0, 8) + 1e-6 * &drawn.y;
        assert_optimal(&drawn, &drawn.net().lambda_min_ratio(1e-9).fit(&drawn.problem()).unwrap());
    }
}

#[test]
fn an_exact_start_heeds_the_bounds_of_every_class() {
    let case = Case { lower: vec![0.0; 5], ..Case::plain(6, 90, 5, 0.0) };
    let drawn = Drawn::new(case, Family::Multinomial, 6);
    let path =
        drawn.net().exact_start(true).n_lambda(2).lambda_min_ratio(0.999).fit(&drawn.problem()).unwrap();
    assert_optimal(&drawn, &path);
    assert_eq!([0, 1].map(|at| path.models()[at].nonzero()), [0, 1]);
}

#[test]
fn sparse_and_row_major_data_give_the_same_paths() {
    for (seed, (n, p)) in (0..8).zip([(300, 10), (60, 400)].into_iter().flat_map(|shape| [shape; 4])) {
        let mut case = Case { alpha: 0.8, ..Case::plain(seed, n, p, 0.0) };
        case.x.apply(|x| *x = if (*x * 100.0).fract().abs() < 0.2 { *x } else { 0.0 });
        let drawn = Drawn::new(case, KINDS[seed as usize % 4], seed);
        let (net, (starts, rows, values)) = (drawn.net().n_lambda(15), compressed(&drawn.case.x));
        let (expected, transposed) = (net.fit(&drawn.problem()).unwrap(), drawn.case.x.transpose());
        for x in
            [Matrix::csc((n, p), &starts, &rows, &values), Matrix::row_major(transposed.as_slice(), n, p)]
        {
            let path = net.fit(&drawn.problem_on(x.unwrap())).unwrap();
            assert_optimal(&drawn, &path);
            assert_close(&path.models()[14].coefficients(), &expected.models()[14].coefficients(), 1e-7);
        }
    }
}

/// Four entries a column make many columns copies of each other, and the support too large for a factor.
#[test]
fn a_large_sparse_support_is_certified() {
    let (n, p, random) = (1000, 2500, &mut random(8));
    let mut case = Case::plain(8, n, p, 0.0);
    case.x.apply(|x| *x = if random.random_bool(0.004) { normal(random) } else { 0.0 });
    let (drawn, (starts, rows, values)) =
        (Drawn::new(case.clone(), Family::Binomial, 8), compressed(&case.x));
    let problem = drawn.problem_on(Matrix::csc((n, p), &starts, &rows, &values).unwrap());
    let path = drawn.net().n_lambda(20).fit(&problem).unwrap();
    assert!(path.models()[19].nonzero() > 600);
    assert_optimal(&drawn, &path);
}

fn small(family: Family, x: &[f64], y: &[f64]) -> shrink::Result<shrink::Model> {
    let problem = Problem::new(Matrix::column_major(x, y.len(), x.len() / y.len())?, y)?;
    ElasticNet::ridge().family(family).fit_at(&problem, 0.0)
}

/// From R: `glm(counts ~ outcome + treatment, poisson)` on Dobson's trial, and `glm(y ~ dose, binomial)`.
#[test]
fn unpenalised_fits_are_those_of_r() {
    let indicators = |of: fn(usize) -> usize| {
        [1, 2].into_iter().flat_map(move |level| (0..9).map(move |i| f64::from(of(i) == level)))
    };
    let x: Vec<f64> = indicators(|i| i % 3).chain(indicators(|i| i / 3)).collect();
    let model = small(Family::Poisson, &x, &[18.0, 17.0, 15.0, 20.0, 10.0, 20.0, 25.0, 13.0, 12.0]).unwrap();
    assert_close(
        &[model.intercepts(), model.coefficients()].concat(),
        &[3.044522437723, -0.454255272278, -0.292987124681, 0.0, 0.0],
        1e-9,
    );

    let (dose, y) = (
        [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0],
        [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0],
    );
    let expected = [-2.441287950638, 0.887741072959];
    let model = small(Family::Binomial, &dose, &y).unwrap();
    assert_close(&[model.intercept(), model.coefficients()[0]], &expected, 1e-9);
    // Two classes share those out evenly, and so does a copy of the column.
    let model = small(Family::Multinomial, &dose, &y).unwrap();
    assert_close(
        &[model.intercepts(), model.coefficients()].concat(),
        &expected.map(|b| [-b / 2.0, b / 2.0]).concat(),
        1e-9,
    );
    let model = small(Family::Binomial, &[dose, dose].concat(), &y).unwrap();
    assert_close(&model.coefficients(), &[expected[1] / 2.0; 2], 1e-8);
    assert!(!model.is_unique());
}

/// With one indicator, the fit is the log of each group's own shares or mean.
#[test]
fn saturated_fits_have_their_closed_forms() {
    let x = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0];
    let model = small(Family::Multinomial, &x, &[0.0, 1.0, 2.0, 2.0, 0.0, 0.0, 0.0, 1.0, 2.0]).unwrap();
    let new = Matrix::column_major(&[0.0, 1.0], 2, 1).unwrap();
    assert_close(&model.predict_mean(&new).unwrap(), &[0.25, 0.25, 0.5, 0.6, 0.2, 0.2], 1e-9);
    assert_eq!(model.predict_class(&new).unwrap(), [2, 0]);
    for huge in [1e4, 1e8] {
        let model =
            small(Family::Poisson, &x, &[1.0, 0.0, 2.0, 5.0, huge, huge, 2.0 * huge, 0.0, huge]).unwrap();
        assert_close(&[model.intercept(), model.coefficients()[0]], &[2f64.ln(), (huge / 2.0).ln()], 1e-6);
    }
}

#[test]
fn a_fit_that_does_not_exist_is_refused_with_its_cause() {
    let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let separated =
        |result: shrink::Result<_>| matches!(result, Err(Error::Separated { place: "the data", .. }));
    assert!(separated(small(Family::Binomial, &x, &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0])));
    assert!(separated(small(
        Family::Binomial,
        &[1.0, 2.0, 3.0, 3.0, 5.0, 6.0],
        &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]
    )));
    assert!(separated(small(Family::Multinomial, &x, &[0.0, 1.0, 0.0, 1.0, 2.0, 2.0])));
    assert!(separated(small(
        Family::Poisson,
        &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0],
        &[3.0, 1.0, 0.0, 2.0, 0.0, 0.0]
    )));
    assert_eq!(small(Family::Binomial, &x, &[1.0; 6]), Err(Error::OneClass));
    assert_eq!(small(Family::Multinomial, &x, &[2.0; 6]), Err(Error::OneClass));
    assert!(matches!(small(Family::Poisson, &x, &[0.0; 6]), Err(Error::NoCounts { .. })));
    assert!(matches!(
        small(Family::Poisson, &x, &[1.0, -1.0, 0.0, 2.0, 0.0, 0.0]),
        Err(Error::Response { row: 1, .. })
    ));
    assert!(matches!(
        small(Family::Multinomial, &x, &[0.0, 2.0, 0.0, 2.0, 2.0, 0.0]),
        Err(Error::AbsentClass { class: 1, .. })
    ));

    for seed in [6, 10] {
        let wide = Drawn::new(Case::plain(seed, 40, 60, 0.5), Family::Multinomial, seed);
        assert!(matches!(wide.net().lambdas([0.1, 0.0]).fit(&wide.problem()), Err(Error::Separated { .. })));
    }

    let lonely =
        Problem::new(Matrix::column_major(&x, 6, 1).unwrap(), &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]).unwrap();
    let error =
        ElasticNet::lasso().family(Family::Binomial).cross_validate(&lonely, Folds::shuffled(3)).unwrap_err();
    assert!(error.to_string().starts_with("class 1 has no rows in the training rows of a fold"));
}

#[test]
fn separable_classes_and_rare_events_have_certified_penalised_paths() {
    let mut drawn = Drawn::new(Case::plain(1, 6000, 25, 0.3), Family::Binomial, 1);
    for cut in [0.0, 3.2] {
        drawn.y = DMatrix::from_fn(6000, 1, |i, _| f64::from(drawn.case.x[(i, 0)] > cut));
        assert!(cut == 0.0 || (2.0..12.0).contains(&drawn.y.sum()));
        assert_optimal(&drawn, &drawn.net().lambda_min_ratio(1e-6).fit(&drawn.problem()).unwrap());
    }
    let bootstrap = drawn.net().bootstrap(&drawn.problem(), 1e-4, Resampling::rows(20)).unwrap();
    assert!(bootstrap.converged && bootstrap.lower[0] > 0.0);
}

#[test]
fn every_measure_is_that_of_separate_fits() {
    use Measure::{Auc, Class, Deviance, Mae, Mse};
    for (seed, (n, p)) in (0..8).zip([(90, 4), (60, 70)].into_iter().flat_map(|shape| [shape; 4])) {
        let mut case = Case { alpha: 0.7, offset: vec![1.0; n], ..Case::plain(seed, n, p, 0.3) };
        case.weights = (0..n).map(|row| 1.0 + (row % 4) as f64).collect();
        let drawn = Drawn::new(case, KINDS[seed as usize % 4], seed);
        let (net, labels) = (drawn.net().lambdas([0.05]), (0..n).map(|row| row % 3).collect::<Vec<_>>());
        let part = |fold: usize, held: bool| {
            drawn.rows(&(0..n).filter(|row| (row % 3 == fold) == held).collect::<Vec<_>>())
        };
        let models: Vec<_> =
            (0..3).map(|fold| net.fit_at(&part(fold, false).problem(), 0.05).unwrap()).collect();
        for measure in [Deviance, Mse, Mae, Class, Auc] {
            let validation = Validation::new(Folds::given(labels.clone())).measure(measure).fold_scores(true);
            let Ok(cv) = net.cross_validate(&drawn.problem(), validation.out_of_fold(true)) else {
                assert!(
                    measure == Class && !drawn.family.has_classes()
                        || measure == Auc && drawn.family != Family::Binomial
                );
                continue;
            };
            for (fold, model) in models.iter().enumerate() {
                let held = part(fold, true);
                let ([observed, means], w) = (held.observed_and_means(model), &held.case.weights);
                let mean = |losses: DMatrix<f64>| weighted_mean(losses.column_sum().iter().copied(), w);
                let wrong = |i: usize, _| match drawn.family {
                    Family::Binomial => (observed[i] - means[i].round()).abs(),
                    _ => 1.0 - observed[(i, means.row(i).transpose().argmax().0)],
                };
                let pairs = || {
                    DMatrix::from_fn(w.len(), w.len(), |a, b| w[a] * w[b] * observed[a] * (1.0 - observed[b]))
                };
                let expected = match measure {
                    Deviance => held.deviance(model),
                    Mse => mean((&observed - &means).map(|r| r * r)),
                    Mae => mean((&observed - &means).abs()),
                    Class => mean(DMatrix::from_fn(w.len(), 1, wrong)),
                    _ => {
                        pairs().map_with_location(|a, b, w| w * f64::from(means[a] > means[b])).sum()
                            / pairs().sum()
                    }
                };
                assert_close(&cv.curves()[0].scores.as_ref().unwrap()[fold], &[expected], 1e-7);
                let first = cv.out_of_fold().unwrap().best[fold * model.outputs()..][..model.outputs()]
                    .iter()
                    .flatten();
                assert_close(&first.copied().collect::<Vec<_>>(), means.row(0).transpose().as_slice(), 1e-7);
            }
        }
    }
}

#[test]
fn default_folds_keep_a_rare_class_in_every_training_set() {
    let mut drawn = Drawn::new(Case::plain(2, 40, 3, 0.0), Family::Binomial, 2);
    drawn.y = DMatrix::from_fn(40, 1, |i, _| f64::from(i == 3 || i == 30));
    for seed in 0..12 {
        let cv =
            drawn.net().n_lambda(5).cross_validate(&drawn.problem(), Folds::shuffled(2).seed(seed)).unwrap();
        assert_eq!(cv.measure(), Measure::Deviance);
    }
}

#[test]
fn the_bootstrap_is_that_of_separate_fits() {
    for (seed, (n, p)) in (0..8).zip([(120, 4), (60, 50)].into_iter().flat_map(|shape| [shape; 4])) {
        let drawn =
            Drawn::new(Case { alpha: 0.5, ..Case::plain(seed, n, p, 0.3) }, KINDS[seed as usize % 4], seed);
        let (problem, net, resampling) = (drawn.problem(), drawn.net(), Resampling::rows(4));
        let bootstrap = net.bootstrap(&problem, 0.03, resampling).unwrap();
        let (mut bias, mut optimism) =
            (bootstrap.model.coefficients().iter().map(|b| -b).collect::<Vec<_>>(), 0.0);
        for replicate in 0..4 {
            let copy = drawn.rows(&resampling.draws(&problem, replicate).collect::<Vec<_>>());
            let model = net.fit_at(&copy.problem(), 0.03).unwrap();
            bias.iter_mut().zip(model.coefficients()).for_each(|(bias, b)| *bias += b / 4.0);
            optimism += (drawn.deviance(&model) - copy.deviance(&model)) / 4.0;
        }
        assert_close(&bootstrap.bias, &bias, 1e-6);
        assert_close(&[bootstrap.error.corrected], &[drawn.deviance(&bootstrap.model) + optimism], 1e-7);
    }
}
