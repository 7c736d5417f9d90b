//! Principal-component regression against explicit refits.

mod data;

use data::{Data, Scaled, assert_close};
use nalgebra::{DMatrix, DVector};
use shrink_core::Problem;
use shrink_cv::Folds;

type Pcr = shrink_stats::pcr::Pcr<shrink_cpu::Cpu>;

const SHAPES: [(usize, usize); 3] = [(60, 7), (16, 25), (20, 300)];

/// Least squares on the scores of the leading components.
fn regress(scaled: &Scaled, count: usize) -> DVector<f64> {
    if count == 0 {
        return DVector::zeros(scaled.z.ncols());
    }
    let eigen = (&scaled.z * scaled.z.transpose()).symmetric_eigen();
    let mut order: Vec<usize> = (0..scaled.y.len()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let loadings = scaled.z.tr_mul(&eigen.eigenvectors.select_columns(&order[..count]));
    let scores = &scaled.z * &loadings;
    loadings * scores.tr_mul(&scores).cholesky().unwrap().solve(&scores.tr_mul(&scaled.y))
}

#[test]
fn fits_equal_least_squares_on_the_scores() {
    for (n, p) in SHAPES {
        let data = Data::new(1, n, p);
        let (scaled, counts) = (data.scaled(), [4, 0, 1, 7]);
        let lengths = scaled.z.singular_values();
        for (fit, count) in
            Pcr::new().components(counts).fit(&data.problem()).unwrap().fits.iter().zip(counts)
        {
            let b = regress(&scaled, count);
            let (intercept, slopes) = scaled.in_units(&b);
            assert_close(&fit.model.coefficients(), slopes.as_slice(), 1e-8);
            assert_close(&[fit.model.intercept()], &[intercept], 1e-8);
            assert_close(&[fit.rss.unwrap()], &[(&scaled.y - &scaled.z * b).norm_squared()], 1e-8);
            assert_close(&[fit.variance_share], &[lengths.rows(0, count).norm_squared() / p as f64], 1e-10);
        }
    }
}

#[test]
fn cross_validation_equals_explicit_refits() {
    for (n, p) in SHAPES {
        let data = Data::new(2, n, p);
        let folds = Folds::given((0..n).map(|i| i % 4).collect::<Vec<_>>());
        let validated = Pcr::new().cross_validate(&data.problem(), folds).unwrap();
        let fold_rank = p.min(n - n / 4 - 1);
        let error = |count: usize| data.held_out_error(4, |fold| regress(fold, count.min(fold_rank)));
        let errors: Vec<f64> = (0..=p.min(n - 1)).map(error).collect();
        assert_close(&validated.mean, &errors, 1e-8);

        let best = (0..errors.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap();
        let limit = errors[best] + validated.se.as_ref().unwrap()[best];
        assert_eq!(validated.best().components, best);
        assert_eq!(Some(validated.one_se().components), errors.iter().position(|&error| error <= limit));
    }
}

#[test]
fn more_components_than_the_rank_are_refused() {
    let mut data = Data::new(3, 30, 4);
    data.x.set_column(3, &(data.x.column(0) + data.x.column(1)));
    assert_eq!(Pcr::new().fit(&data.problem()).unwrap().eigenvalues.len(), 3);
    assert!(Pcr::new().components([4]).fit(&data.problem()).unwrap_err().to_string().contains("at most 3"));
}

#[test]
fn tied_components_are_flagged() {
    let x = DMatrix::from_fn(8, 3, |i, j| ((i >> j) & 1) as f64);
    let y = [1.0, 4.0, 2.0, 8.0, 5.0, 7.0, 3.0, 6.0];
    let fits = Pcr::new().fit(&Problem::new(&x, &y).unwrap()).unwrap().fits;
    assert_eq!(fits.iter().map(|fit| fit.unique).collect::<Vec<_>>(), [true, false, false, true]);
}
