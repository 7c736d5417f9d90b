//! Rows that are not in memory give the answers of those that are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shrink::prelude::*;
use shrink::ridge::Rule;
use shrink::{Chunk, CrossValidation, Error, Moments, Remote, Reply, Request, Result, Stream};

use crate::problems::{Case, assert_close, with_threads};

/// A case in pieces of uneven lengths.
struct Pieces {
    pieces: Vec<Case>,
    replays: AtomicUsize,
}

impl Pieces {
    fn of(case: &Case) -> Self {
        let rows: Vec<usize> = (0..case.y.len()).collect();
        let ends = [0, 1, 8, rows.len() / 3, rows.len() - 2, rows.len()];
        let pieces = ends.windows(2).map(|ends| case.rows(&rows[ends[0]..ends[1]]));
        Self { pieces: pieces.filter(|piece| !piece.present().is_empty()).collect(), replays: 0.into() }
    }

    /// Workers that label their rows, with everything sent as text.
    fn remote(&self, folds: Folds) -> Remote<'_> {
        Remote::new(self.predictors(), move |request: &Request| {
            let (mut reply, mut first) = (Reply::default(), 0);
            for piece in &self.pieces {
                let (present, mut labels) = (piece.present(), vec![0; piece.y.len()]);
                present
                    .iter()
                    .zip(folds.labels_at(first, present.len())?)
                    .for_each(|(&row, fold)| labels[row] = fold);
                first += present.len();
                let chunk = Chunk { problem: &piece.problem(), labels: Some(&labels) };
                reply.merge(sent(&sent(request).answer(chunk, &Backend::cpu())?))?;
            }
            Ok(reply)
        })
    }
}

impl Stream for Pieces {
    fn predictors(&self) -> usize {
        self.pieces[0].x.ncols()
    }

    fn replay(&self, visit: &mut (dyn FnMut(Chunk) -> Result<()> + Send)) -> Result<()> {
        self.replays.fetch_add(1, Relaxed);
        self.pieces.iter().try_for_each(|piece| visit(Chunk { problem: &piece.problem(), labels: None }))
    }
}

fn sent<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[track_caller]
fn assert_same(actual: &CrossValidation, expected: &CrossValidation, tolerance: f64) {
    let [ours, theirs] = [actual, expected].map(|cv| &cv.curves()[0]);
    assert_close(&ours.lambdas, &theirs.lambdas, 1e-10);
    assert_close(&ours.mean, &theirs.mean, tolerance);
    assert_close(ours.se.as_ref().unwrap(), theirs.se.as_ref().unwrap(), 10.0 * tolerance);
    assert_close(&actual.best().coefficients(), &expected.best().coefficients(), tolerance);
    assert!(actual.converged());
}

#[test]
fn streams_and_clusters_cross_validate_as_memory_does() {
    for seed in 0..24 {
        let case = Case::varied(seed, 300, 8);
        if case.present().len() < 40 {
            continue;
        }
        let (pieces, net) = (Pieces::of(&case), case.net().n_lambda(12));
        let measure = [Measure::Mse, Measure::Mae, Measure::Rmse][seed as usize % 3];
        let folds = Folds::shuffled(4).seed(seed).repeats(1 + seed as usize % 2);
        let validation = |folds: &Folds| Validation::new(folds.clone()).measure(measure);
        let expected = net.cross_validate(&case.problem(), validation(&folds)).unwrap();
        assert_same(&net.cross_validate(&pieces, validation(&folds)).unwrap(), &expected, 1e-9);
        let passes = (1 + seed as usize % 2) * if measure == Measure::Mae { 2 } else { 1 };
        assert_eq!(pieces.replays.load(Relaxed), passes);
        if seed % 2 == 0 {
            let remote = net.cross_validate(&pieces.remote(folds), validation(&Folds::labelled()));
            assert_same(&remote.unwrap(), &expected, 1e-9);
        }
    }
}

#[test]
fn a_stream_is_read_again_where_its_moments_are_too_coarse() {
    let mut case = Case::plain(3, 400, 6, 1.0 - 1e-10);
    case.y = case.x.row_iter().zip(&case.y).map(|(x, y)| x[0] - x[3] + 1e-9 * y).collect();
    let (pieces, net) = (Pieces::of(&case), case.net().lambdas([1e-3, 1e-9, 0.0]));
    let expected = net.cross_validate(&case.problem(), Folds::shuffled(3)).unwrap();
    for threads in [1, 4] {
        let streamed = with_threads(threads, || net.cross_validate(&pieces, Folds::shuffled(3))).unwrap();
        assert_close(&streamed.best().coefficients(), &expected.best().coefficients(), 1e-8);
        assert_close(&streamed.curves()[0].mean[2..], &expected.curves()[0].mean[2..], 1e-4);
    }
}

#[test]
fn the_ridge_analysis_of_a_stream_is_that_of_memory() {
    for rho in [0.5, 1.0 - 1e-9] {
        let mut case = Case::plain(5, 3000, 5, rho);
        case.weights.iter_mut().enumerate().for_each(|(row, weight)| *weight = 1.0 + (row % 7 * row) as f64);
        let (pieces, ridge) = (Pieces::of(&case), Ridge::new().ks([0.0, 0.01]));
        let expected = ridge.analyse(&case.problem()).unwrap();
        for actual in [ridge.analyse(&pieces), ridge.analyse(&pieces.remote(Folds::shuffled(2)))] {
            for (ours, theirs) in actual.unwrap().fits.iter().zip(&expected.fits) {
                assert_close(&ours.model.coefficients(), &theirs.model.coefficients(), 1e-8);
                assert_close(
                    &[ours.press.unwrap(), ours.rss.unwrap()],
                    &[theirs.press.unwrap(), theirs.rss.unwrap()],
                    1e-9,
                );
            }
        }
        let ridge = Ridge::new().rule(Rule::CrossValidation(Folds::shuffled(5).into()));
        assert_close(&[ridge.fit(&pieces).unwrap().k], &[ridge.fit(&case.problem()).unwrap().k], 1e-6);
    }
}

#[test]
fn a_stream_names_the_row_of_a_bad_cell_and_refuses_folds_that_need_all_rows() {
    let mut case = Case::plain(1, 60, 3, 0.0);
    let refusal = case.net().cross_validate(&Pieces::of(&case), Folds::leave_one_out()).unwrap_err();
    assert!(refusal.to_string().contains("must be in memory"));
    case.x[(41, 2)] = f64::INFINITY;
    let error = case.net().fit(&Pieces::of(&case)).unwrap_err();
    assert_eq!(error, Error::NonFiniteCell { row: 41, column: 2, value: f64::INFINITY });
}

#[test]
fn moments_and_results_survive_serialising_and_damage_is_refused() {
    let case = Case::plain(2, 50, 4, 0.5);
    let mut moments = Moments::new(4);
    moments.add(&case.problem(), &Backend::cpu()).unwrap();
    assert_eq!(case.net().fit(&sent(&moments)), case.net().fit(&moments));
    let cv = case.net().cross_validate(&case.problem(), Folds::shuffled(3)).unwrap();
    assert_eq!(sent(&cv), cv);
    let analysis = Ridge::new().covariance(true).analyse(&case.problem()).unwrap();
    assert_eq!(sent(&analysis), analysis);

    let mut damaged = serde_json::to_value(&moments).unwrap();
    damaged["mean"].as_array_mut().unwrap().pop();
    assert!(serde_json::from_value::<Moments>(damaged).is_err());
}

#[test]
fn listed_splits_are_scored_as_separate_fits_would_be() {
    let case = Case::plain(4, 80, 5, 0.5);
    let splits =
        [((0..40).collect(), (50..60).collect()), ((20..70).rev().collect::<Vec<_>>(), vec![3, 75, 21])];
    let (net, folds) = (case.net().lambdas([0.1]), Folds::listed(splits.clone()));
    let cv = net.cross_validate(&case.problem(), Validation::new(folds).fold_scores(true)).unwrap();
    for ((training, test), scores) in splits.iter().zip(cv.curves()[0].scores.as_ref().unwrap()) {
        let model = net.fit_at(&case.rows(training).problem(), 0.1).unwrap();
        assert_close(scores, &[crate::oracle::mse(&case.rows(test), &model)], 1e-10);
    }
    assert_close(&cv.best().coefficients(), &net.fit_at(&case.problem(), 0.1).unwrap().coefficients(), 1e-10);
}
