//! Cross-validation equals plain refits on copies of each fold's rows.

use proptest::prelude::*;
use shrink::prelude::*;
use shrink::{CrossValidation, Edge, Model};

use crate::oracle::{mse, residuals, weighted_mean};
use crate::problems::{Case, assert_close, config, seeds};

/// The training and held-out rows of each fold of each repeat.
pub fn splits(case: &Case, folds: &Folds, forward: bool) -> Vec<(Case, Vec<usize>)> {
    let mut splits = Vec::new();
    for labels in folds.assign(&case.problem()).unwrap() {
        for fold in (0..=labels.iter().flatten().copied().max().unwrap()).map(Some) {
            let rows = |keep: &dyn Fn(Option<usize>) -> bool| {
                case.present().into_iter().filter(|&row| keep(labels[row])).collect::<Vec<_>>()
            };
            splits.push((
                case.rows(&rows(&|label| if forward { label < fold } else { label != fold })),
                rows(&|label| label == fold),
            ));
        }
    }
    splits
}

fn score(case: &Case, model: &Model, measure: Measure) -> f64 {
    match measure {
        Measure::Mae => weighted_mean(residuals(case, model).iter().map(|r| r.abs()), &case.weights),
        Measure::Rmse => mse(case, model).sqrt(),
        _ => mse(case, model),
    }
}

/// Checks every curve against `refit`, which takes a fold's training rows, γ and λ.
#[track_caller]
pub fn assert_equals_refits(
    case: &Case,
    cv: &CrossValidation,
    splits: &[(Case, Vec<usize>)],
    folds_per_repeat: usize,
    refit: impl Fn(&Case, f64, f64) -> Model,
) {
    let weights: Vec<f64> =
        splits.iter().map(|(_, held)| held.iter().map(|&row| case.weights[row]).sum()).collect();
    for curve in cv.curves() {
        for (at, &lambda) in curve.lambdas.iter().enumerate() {
            let score = |(training, held): &(Case, Vec<usize>)| {
                score(&case.rows(held), &refit(training, curve.gamma, lambda), cv.measure())
            };
            let scores: Vec<f64> = splits.iter().map(score).collect();
            let mean = weighted_mean(scores.iter().copied(), &weights);
            assert_close(&[curve.mean[at]], &[mean], 1e-6);
            if folds_per_repeat > 1 {
                let variance = weighted_mean(scores.iter().map(|score| (score - mean).powi(2)), &weights);
                assert_close(
                    &[curve.se.as_ref().unwrap()[at], mean],
                    &[(variance / (folds_per_repeat - 1) as f64).sqrt(), mean],
                    1e-6,
                );
            }
        }
    }
}

fn plain_refit(training: &Case, _gamma: f64, lambda: f64) -> Model {
    training.net().fit_at(&training.problem(), lambda).unwrap()
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn cross_validation_equals_refits(seed in seeds(), k in 2..6usize, columns in prop::sample::select(vec![15, 400])) {
        let mut case = Case::varied(seed, 70, columns);
        case.alpha = case.alpha.min(0.9);
        let (folds, measure) = (Folds::shuffled(k).seed(seed), [Measure::Mse, Measure::Rmse, Measure::Mae][seed as usize % 3]);
        let cv = case.net().n_lambda(4).cross_validate(&case.problem(), Validation::new(folds.clone()).measure(measure)).unwrap();
        assert_equals_refits(&case, &cv, &splits(&case, &folds, false), k, plain_refit);
    }
}

#[test]
fn every_scheme_equals_refits() {
    for p in [7, 300] {
        let mut case = Case { alpha: 0.6, ..Case::plain(1, 67, p, 0.5) };
        (case.weights[3], case.weights[8]) = (0.0, 2.5);
        let labels: Vec<usize> = (0..67).map(|row| row * row % 11 * 1000).collect();
        for (folds, count, forward) in [
            (Folds::shuffled(3).repeats(3), 3, false),
            (Folds::shuffled(2), 2, false),
            (Folds::stratified(4), 4, false),
            (Folds::stratified_by(4, labels.clone()), 4, false),
            (Folds::grouped(3, labels.clone()), 3, false),
            (Folds::given(labels), 6, false),
            (Folds::holdout(0.3), 1, true),
            (Folds::time_ordered(4), 4, true),
            (Folds::time_ordered(25), 25, true),
            (Folds::leave_one_out(), 66, false),
        ] {
            let cv = case.net().lambdas([0.8, 0.1]).cross_validate(&case.problem(), folds.clone()).unwrap();
            assert_equals_refits(&case, &cv, &splits(&case, &folds, forward), count, plain_refit);
            assert_eq!(cv.curves()[0].se.is_some(), count > 1);
        }
    }
}

#[test]
fn each_scheme_divides_the_rows_as_it_says() {
    let case = Case::plain(2, 60, 2, 0.0);
    let assign = |folds: Folds| folds.assign(&case.problem()).unwrap().remove(0);
    let is_permutation = |mut run: Vec<Option<usize>>| {
        run.sort();
        run == (0..run.len()).map(Some).collect::<Vec<_>>()
    };
    let shuffled = assign(Folds::shuffled(5));
    assert!(shuffled.chunks(5).all(|run| is_permutation(run.to_vec())));
    assert_ne!(shuffled, assign(Folds::shuffled(5).seed(1)));
    assert_eq!(Folds::shuffled(5).assign(&case.rows(&[9; 23]).problem()).unwrap()[0], shuffled[..23]);

    let (stratified, mut by_response) = (assign(Folds::stratified(4)), (0..60).collect::<Vec<usize>>());
    by_response.sort_by(|&a, &b| case.y[a].total_cmp(&case.y[b]));
    assert!(
        by_response.chunks(4).all(|rows| is_permutation(rows.iter().map(|&row| stratified[row]).collect()))
    );

    let rare =
        assign(Folds::stratified_by(3, (0..60).map(|row| usize::from(row % 20 == 7)).collect::<Vec<_>>()));
    assert!(is_permutation(vec![rare[7], rare[27], rare[47]]));

    let grouped = assign(Folds::grouped(3, (0..60).map(|row| row % 12).collect::<Vec<_>>()));
    assert!((0..60).all(|row| grouped[row] == grouped[row % 12]));
    assert_eq!(grouped.iter().filter(|&&fold| fold == Some(1)).count(), 20);

    assert_eq!(assign(Folds::holdout(0.25)).iter().flatten().count(), 15);
    assert_eq!(assign(Folds::time_ordered(2)), [[None; 20], [Some(0); 20], [Some(1); 20]].concat());
}

#[test]
fn best_and_one_se_follow_their_rules() {
    let case = Case::plain(3, 60, 25, 0.5);
    let cv = case.net_with(&[0.1, 0.6, 1.0]).cross_validate(&case.problem(), Folds::shuffled(5)).unwrap();
    let least = cv.curves().iter().flat_map(|curve| curve.mean.clone()).fold(f64::INFINITY, f64::min);
    let (mean, se) = cv.error_of(cv.best()).unwrap();
    assert_eq!(mean, least);
    let curve = cv.curves().iter().find(|curve| curve.alpha == cv.best().alpha()).unwrap();
    let first = curve.mean.iter().position(|&error| error <= mean + se.unwrap()).unwrap();
    assert_eq!((cv.one_se().alpha(), cv.one_se().lambda()), (curve.alpha, curve.lambdas[first]));
    assert!(cv.one_se().lambda() > cv.best().lambda());

    let empty =
        case.net().lambdas([1e3, 1e5, 1e4]).cross_validate(&case.problem(), Folds::shuffled(5)).unwrap();
    assert_eq!(empty.best().lambda(), 1e5);
}

#[test]
fn an_automatic_grid_carries_on_past_its_edge() {
    let case = Case { alpha: 0.0, ..Case::plain(4, 300, 8, 0.5) };
    let fixed = case.net().n_lambda(100).cross_validate(&case.problem(), Folds::shuffled(5)).unwrap();
    assert_eq!((fixed.edge(), fixed.curves()[0].lambdas.len()), (Some(Edge::Smallest), 100));

    let open = case.net().cross_validate(&case.problem(), Folds::shuffled(5)).unwrap();
    let lambdas = &open.curves()[0].lambdas;
    assert!(open.best().lambda() < fixed.best().lambda() && (101..=199).contains(&lambdas.len()));
    assert!(lambdas.windows(2).all(|pair| (pair[1] / pair[0] - 1e-4f64.powf(1.0 / 99.0)).abs() < 1e-12));
    assert_equals_refits(&case, &open, &splits(&case, &Folds::shuffled(5), false), 5, plain_refit);
}

#[test]
fn out_of_fold_predictions_equal_refits() {
    let mut case = Case { alpha: 0.7, ..Case::plain(5, 50, 12, 0.5) };
    case.offset = (0..50).map(|row| f64::from(row).sin()).collect();
    case.weights[4] = 0.0;
    let folds = Folds::shuffled(4).repeats(2);
    let cv =
        case.net().cross_validate(&case.problem(), Validation::new(folds.clone()).out_of_fold(true)).unwrap();
    let predictions = cv.out_of_fold().unwrap();
    for (model, predictions) in [(cv.best(), &predictions.best), (cv.one_se(), &predictions.one_se)] {
        let mut expected = vec![0.0; 50];
        for (training, held) in splits(&case, &folds, false) {
            let residuals = residuals(&case, &plain_refit(&training, 1.0, model.lambda()));
            held.iter().for_each(|&row| expected[row] += (case.y[row] - residuals[row]) / 2.0);
        }
        assert_eq!(predictions[4], None);
        assert_close(
            &predictions.iter().map(|prediction| prediction.unwrap_or(0.0)).collect::<Vec<_>>(),
            &expected,
            1e-8,
        );
    }
}

#[test]
fn nested_cross_validation_equals_a_loop_of_searches() {
    let mut case = Case::plain(6, 70, 15, 0.5);
    case.weights[..3].copy_from_slice(&[0.0, 2.0, 0.5]);
    let (net, outer, inner) =
        (case.net_with(&[0.3, 1.0]).n_lambda(15), Folds::shuffled(4), Folds::shuffled(3).seed(9));
    let nested = net.nested(&case.problem(), outer.clone(), inner.clone()).unwrap();
    let (mut scores, mut weights) = (Vec::new(), Vec::new());
    for (training, held) in splits(&case, &outer, false) {
        scores.push(mse(
            &case.rows(&held),
            net.cross_validate(&training.problem(), inner.clone()).unwrap().best(),
        ));
        weights.push(held.iter().map(|&row| case.weights[row]).sum());
    }
    assert_close(&nested.scores, &scores, 1e-8);
    assert_close(&[nested.mean], &[weighted_mean(scores, &weights)], 1e-8);
}
