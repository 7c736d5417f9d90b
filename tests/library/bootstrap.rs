//! The bootstrap against explicit loops over resampled copies, and against theory.

use shrink::Model;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;

use crate::oracle::{Oracle, mse, residuals, weighted_mean};
use crate::problems::{Case, assert_close, with_threads};

fn mean_and_deviation(fits: &[Model], j: usize) -> (f64, f64) {
    let (values, count) = (fits.iter().map(|fit| fit.coefficients()[j]), fits.len() as f64);
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

#[test]
fn resampling_rows_equals_refits_on_copied_rows() {
    for (p, alpha, lambda) in [(6, 1.0, 0.0), (6, 0.0, 0.5), (12, 1.0, 0.2), (300, 0.5, 0.4)] {
        let mut case = Case { alpha, ..Case::plain(1, 45, p, 0.5) };
        case.weights[..3].copy_from_slice(&[0.0, 2.0, 0.5]);
        let (problem, resampling) = (case.problem(), Resampling::rows(41).level(0.9).seed(3));
        let bootstrap = case.net().bootstrap(&problem, lambda, resampling).unwrap();

        let draws: Vec<Vec<usize>> =
            (0..41).map(|replicate| resampling.draws(&problem, replicate).collect()).collect();
        let fits: Vec<Model> =
            draws.iter().map(|rows| case.net().fit_at(&case.rows(rows).problem(), lambda).unwrap()).collect();
        let original = case.net().fit_at(&problem, lambda).unwrap();
        for j in 0..p {
            let (mean, deviation) = mean_and_deviation(&fits, j);
            let mut sorted: Vec<f64> = fits.iter().map(|fit| fit.coefficients()[j]).collect();
            sorted.sort_by(f64::total_cmp);
            let share = sorted.iter().filter(|&&value| value != 0.0).count() as f64 / 41.0;
            let actual = [
                bootstrap.bias[j],
                bootstrap.se[j],
                bootstrap.lower[j],
                bootstrap.upper[j],
                bootstrap.selected_share[j],
                1.0,
            ];
            assert_close(
                &actual,
                &[mean - original.coefficients()[j], deviation, sorted[2], sorted[38], share, 1.0],
                1e-7,
            );
        }

        let apparent = mse(&case, &original);
        let optimism = fits
            .iter()
            .zip(&draws)
            .map(|(fit, rows)| mse(&case, fit) - mse(&case.rows(rows), fit))
            .sum::<f64>()
            / 41.0;
        let left_out = |row: usize| {
            let fits = fits.iter().zip(&draws).filter(|(_, rows)| !rows.contains(&row));
            fits.clone().map(|(fit, _)| residuals(&case, fit)[row].powi(2)).sum::<f64>() / fits.count() as f64
        };
        let out_of_bag = weighted_mean((0..45).map(left_out), &case.weights);
        let error = bootstrap.error;
        assert_close(
            &[error.apparent, error.corrected, error.out_of_bag.unwrap(), error.point_632.unwrap()],
            &[apparent, apparent + optimism, out_of_bag, 0.368 * apparent + 0.632 * out_of_bag],
            1e-7,
        );
    }
}

#[test]
fn resampling_residuals_equals_refits_on_new_responses() {
    for (p, intercept) in [(8, true), (8, false), (300, true)] {
        let case = Case { intercept, ..Case::plain(2, 40, p, 0.3) };
        let (problem, resampling) = (case.problem(), Resampling::residuals(20));
        let bootstrap = case.net().bootstrap(&problem, 0.5, resampling).unwrap();
        let residuals = residuals(&case, &bootstrap.model);
        let (mean, freedom) =
            (residuals.iter().sum::<f64>() / 40.0, 40 - usize::from(intercept) - bootstrap.model.nonzero());
        let refit = |replicate: usize| {
            let drawn = resampling
                .draws(&problem, replicate)
                .map(|row| (residuals[row] - mean) * (40.0 / freedom as f64).sqrt());
            let y = drawn.enumerate().map(|(row, noise)| case.y[row] - residuals[row] + noise).collect();
            case.net().fit_at(&Case { y, ..case.clone() }.problem(), 0.5).unwrap()
        };
        let fits: Vec<Model> = (0..20).map(refit).collect();
        assert_close(
            &bootstrap.se,
            &(0..p).map(|j| mean_and_deviation(&fits, j).1).collect::<Vec<_>>(),
            1e-7,
        );
        assert_eq!(bootstrap.error.point_632, None);
    }
}

/// For ridge with W = (G + tI)⁻¹ and S = GW, var(b) = σ² WGW / n, and the optimism is 2σ² (1 + tr S) / n.
#[test]
fn conditional_standard_errors_approach_the_analytic_ones() {
    for lambda in [0.0, 0.1] {
        let case = Case { alpha: 0.0, ..Case::plain(3, 120, 5, 0.8) };
        let bootstrap = case.net().bootstrap(&case.problem(), lambda, Resampling::residuals(20_000)).unwrap();
        let oracle = Oracle::new(&case);
        let inverse =
            (oracle.gram() + DMatrix::identity(5, 5) * (lambda / oracle.s_y)).try_inverse().unwrap();
        let hat = oracle.gram() * &inverse;
        let sigma2 = 120.0 * mse(&case, &bootstrap.model) / (119.0 - (2.0 * &hat - &hat * &hat).trace());
        for j in 0..5 {
            let expected = (sigma2 * (&inverse * &hat)[(j, j)] / 120.0).sqrt() / oracle.scales[j];
            assert_close(&[bootstrap.se[j]], &[expected], 0.03);
        }
        let optimism = bootstrap.error.corrected - bootstrap.error.apparent;
        assert_close(&[optimism], &[2.0 * sigma2 * (1.0 + hat.trace()) / 120.0], 0.03);
    }
}

#[test]
fn a_seed_gives_the_same_bits_at_any_thread_count() {
    let case = Case { alpha: 0.5, ..Case::plain(4, 3000, 20, 0.5) };
    for resampling in [Resampling::rows(50), Resampling::residuals(50)] {
        let run = |threads, seed| {
            with_threads(threads, || {
                case.net().bootstrap(&case.problem(), 0.05, resampling.seed(seed)).unwrap()
            })
        };
        assert!(run(1, 1) == run(4, 1) && run(1, 1).se != run(1, 2).se);
    }
}
