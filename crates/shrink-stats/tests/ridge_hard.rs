//! Ridge on data that costs digits, leaves figures undefined, or must be refused.

use nalgebra::DMatrix;
use shrink_core::{Error, Matrix, Problem};
use shrink_cv::Folds;
use shrink_stats::ridge::{Absent, Fit, Rule};

type Ridge = shrink_stats::ridge::Ridge<shrink_cpu::Cpu>;

fn fit(x: &DMatrix<f64>, y: &[f64], k: f64) -> Fit {
    Ridge::new().ks([k]).covariance(true).analyse(&Problem::new(x, y).unwrap()).unwrap().fits.remove(0)
}

/// Whole numbers with no pattern.
fn integers(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| {
        (40.0 * (((i + 1) * (i + 3) * (j + 1) + j * j) as f64).sin()).round()
    })
}

fn response(rows: usize) -> Vec<f64> {
    (0..rows).map(|i| ((i * i) % 17) as f64).collect()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance * expected.abs(), "{actual} is not {expected}");
}

#[test]
fn polynomial_columns_keep_their_digits() {
    // The tenth difference of any polynomial of degree 9 is zero, so these residuals are exactly orthogonal.
    let difference = [1.0, -10.0, 45.0, -120.0, 210.0, -252.0, 210.0, -120.0, 45.0, -10.0, 1.0];
    let x = DMatrix::from_fn(33, 9, |i, j| (i as f64 / 32.0 + 0.25).powi(j as i32 + 1));
    let y: Vec<f64> = (0..33).map(|i| 1.0 + x.row(i).sum() + difference[i % 11] / 4096.0).collect();
    let analysis = Ridge::new().ks([0.0]).analyse(&Problem::new(&x, &y).unwrap()).unwrap();
    assert!(analysis.condition_number.unwrap() > 1e14);
    let fit = &analysis.fits[0];
    fit.model.coefficients().iter().for_each(|&slope| assert_near(slope, 1.0, 1e-4));
    assert_near(fit.rss.unwrap(), 3.0 * 184_756.0 / 4096f64.powi(2), 1e-9);
}

#[test]
fn wide_data_with_nearly_equal_rows_is_still_interpolated() {
    let (mut x, y) = (integers(12, 30), response(12));
    for j in 0..30 {
        x[(1, j)] = x[(0, j)] + 1e-7 * (j as f64).cos();
    }
    let fitted = fit(&x, &y, 0.0).model.predict(&x).unwrap();
    fitted.iter().zip(&y).for_each(|(fitted, y)| assert!((fitted - y).abs() < 1e-5, "{fitted} is not {y}"));
    // A penalty hides the weak direction, so the rows may as well be equal.
    let penalised = fit(&x, &y, 0.1).model.coefficients();
    x.set_row(1, &x.row(0).into_owned());
    let equal = fit(&x, &y, 0.1).model.coefficients();
    penalised.iter().zip(equal).for_each(|(near, equal)| assert!((near - equal).abs() < 1e-8));
}

#[test]
fn a_near_perfect_fit_keeps_its_residuals() {
    let x = DMatrix::from_fn(3000, 2, |i, j| [(i / 2) as f64, ((i / 2) % 7) as f64][j]);
    let noise = 0.5f64.powi(17);
    let y = |noise: f64| {
        (0..3000).map(|i| 3.0 * x[(i, 0)] - x[(i, 1)] + [noise, -noise][i % 2]).collect::<Vec<_>>()
    };
    let close = fit(&x, &y(noise), 0.0);
    assert_near(close.rss.unwrap(), 3000.0 * noise * noise, 1e-6);
    assert_near(close.press.unwrap(), close.gcv.unwrap() * 3000.0, 1e-5);

    let exact = fit(&x, &y(0.0), 0.0);
    assert_eq!((exact.rss, exact.scaled[0].se), (Ok(0.0), Ok(0.0)));
    assert_eq!([exact.scaled[0].t, exact.f, exact.aic], [Err(Absent::ExactFit); 3]);
}

#[test]
fn shifts_and_scales_change_no_test() {
    let (x, y) = (integers(30, 3), response(30));
    let moved = DMatrix::from_fn(30, 3, |i, j| [x[(i, j)] + 1e15, x[(i, j)] * 1e-180, x[(i, j)] * 1e120][j]);
    let (plain, shifted) = (fit(&x, &y, 0.1), fit(&moved, &y, 0.1));
    assert_near(shifted.press.unwrap(), plain.press.unwrap(), 1e-11);
    let huge = fit(&x, &y.iter().map(|y| y * 1e200).collect::<Vec<_>>(), 0.1);
    assert_eq!((huge.rss, huge.covariance), (Err(Absent::OutOfRange), Err(Absent::OutOfRange)));
    for j in 0..3 {
        assert_near(shifted.scaled[j].t.unwrap(), plain.scaled[j].t.unwrap(), 1e-11);
        assert_near(huge.scaled[j].t.unwrap(), plain.scaled[j].t.unwrap(), 1e-11);
    }
}

#[test]
fn sparse_data_without_a_gram_matrix_equals_dense() {
    let (n, p) = (400, 260);
    let rows: Vec<u32> = (0..p).flat_map(|j| [j, p + j % (n - p)]).collect();
    let values: Vec<f64> = (0..2 * p).map(|at| 2.0 + f64::from(at).sin()).collect();
    let starts: Vec<u32> = (0..=p).map(|j| 2 * j).collect();
    let (mut dense, y) = (DMatrix::zeros(n as usize, p as usize), response(n as usize));
    rows.iter()
        .zip(&values)
        .enumerate()
        .for_each(|(at, (&row, &value))| dense[(row as usize, at / 2)] = value);
    let x = Matrix::csc((n as usize, p as usize), &starts, &rows, &values).unwrap();
    let sparse = Ridge::new().ks([0.1]).analyse(&Problem::new(x, &y).unwrap()).unwrap().fits.remove(0);
    let dense = fit(&dense, &y, 0.1);
    assert_near(sparse.press.unwrap(), dense.press.unwrap(), 1e-10);
    assert_near(sparse.scaled[7].t.unwrap(), dense.scaled[7].t.unwrap(), 1e-10);
}

#[test]
fn duplicate_columns_share_their_coefficient() {
    let (x, y) = (integers(2500, 3), response(2500));
    let (single, double) = (fit(&x, &y, 0.0), fit(&x.select_columns(&[0, 0, 1, 2]), &y, 0.0));
    assert!(single.unique && !double.unique);
    assert_near(double.model.coefficients()[1], single.model.coefficients()[0] / 2.0, 1e-10);
    assert_near(double.press.unwrap(), single.press.unwrap(), 1e-10);
    assert_near(double.adj_r2.unwrap(), single.adj_r2.unwrap(), 1e-9);
    assert_eq!(
        [double.scaled[0].se, double.vif[0], double.bias2, double.mse, double.f],
        [Err(Absent::NotUnique); 5]
    );
}

#[test]
fn a_constant_column_is_left_out() {
    let (x, y) = (integers(20, 2), response(20));
    let (plain, padded) = (fit(&x, &y, 0.05), fit(&x.clone().insert_column(1, 7.0), &y, 0.05));
    assert_eq!((padded.model.coefficients()[1], padded.scaled[1].se), (0.0, Err(Absent::ConstantPredictor)));
    assert_near(padded.f.unwrap(), plain.f.unwrap(), 1e-12);
    assert_near(padded.covariance.unwrap()[(3, 0)], plain.covariance.unwrap()[(2, 0)], 1e-12);
}

#[test]
fn a_lone_indicator_has_no_press_without_a_penalty() {
    let (mut x, y) = (integers(20, 2).insert_column(2, 0.0), response(20));
    x[(4, 2)] = 1.0;
    assert_eq!(fit(&x, &y, 0.0).press, Err(Absent::FullLeverage));
    assert!(fit(&x, &y, 1e-4).press.is_ok());
}

#[test]
fn interpolation_leaves_no_degrees_of_freedom() {
    for p in [5, 40] {
        let (x, y) = (integers(6, p), response(6));
        let exact = fit(&x, &y, 0.0);
        assert_eq!((exact.rss, exact.residual_df, exact.unique), (Ok(0.0), 0.0, p == 5));
        assert_eq!(
            [exact.sigma2, exact.adj_r2, exact.press, exact.gcv, exact.aic],
            [Err(Absent::NoResidualDf); 5]
        );
        assert_near(fit(&x, &y, 1e-30).press.unwrap(), fit(&x, &y, 1e-12).press.unwrap(), 1e-7);
    }
}

#[test]
fn no_shape_or_rule_gives_nan() {
    let rules = [
        Rule::Gcv,
        Rule::LeaveOneOut,
        Rule::LeastMse,
        Rule::KibriaMean,
        Rule::DegreesOfFreedom(0.5),
        Rule::CrossValidation(Folds::leave_one_out().into()),
    ];
    for (n, p) in [(1, 1), (1, 300), (2, 1), (2, 3), (3, 2), (9, 2), (4, 300)] {
        for x in [integers(n, p), DMatrix::from_element(n, p, 3.0)] {
            for y in [response(n), vec![2.5; n]] {
                let problem = Problem::new(&x, &y).unwrap();
                let listed =
                    Ridge::new().ks([0.0, 1e-300, 1.0, 1e300]).covariance(true).analyse(&problem).unwrap();
                if y[0] == 2.5 {
                    let Fit { model, r2, .. } = &listed.fits[2];
                    assert_eq!(
                        (model.intercept(), model.nonzero(), *r2),
                        (2.5, 0, Err(Absent::ConstantResponse))
                    );
                }
                let chosen = rules.clone().map(|rule| Ridge::new().rule(rule).analyse(&problem).ok());
                let text = format!("{listed:?} {chosen:?}");
                assert!(!text.contains("NaN") && !text.contains("inf"), "{n} by {p}: {text}");
            }
        }
    }
}

#[test]
fn bad_options_are_refused() {
    let (x, y) = (integers(8, 12), response(8));
    let refusal = |ridge: Ridge| ridge.analyse(&Problem::new(&x, &y).unwrap()).unwrap_err();
    assert!(matches!(refusal(Ridge::new().ks([-1.0])), Error::Setting { name: "k", .. }));
    assert!(matches!(refusal(Ridge::new().ks([])), Error::Setting { .. }));
    assert!(matches!(refusal(Ridge::new().lambdas([f64::NAN])), Error::Lambda(_)));
    assert!(matches!(refusal(Ridge::new().memory_budget(100)), Error::Memory { .. }));
    assert!(refusal(Ridge::new().rule(Rule::LawlessWang)).to_string().contains("not unique"));
    assert!(refusal(Ridge::new().rule(Rule::DegreesOfFreedom(7.5))).to_string().contains("at most 7"));
    assert!(refusal(Ridge::new().ks([1.0]).rule(Rule::KibriaMean)).to_string().contains("leave them out"));
}
