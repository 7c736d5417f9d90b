//! The ridge figures and rules against explicit matrices, refits and a simulation.

mod data;

use data::{Data, Scaled, assert_close, normal};
use nalgebra::{DMatrix, DVector};
use shrink_core::{ElasticNet, Estimator, LambdaScale, Problem};
use shrink_cpu::Cpu;
use shrink_cv::{Edge, Folds};
use shrink_stats::ridge::{Figure, Fit, Rule};

type Ridge = shrink_stats::ridge::Ridge<Cpu>;

/// Tall, wide beside a Gram matrix, and wide without one.
const SHAPES: [(usize, usize); 3] = [(40, 6), (12, 20), (15, 300)];

fn inverse(scaled: &Scaled, k: f64) -> DMatrix<f64> {
    let p = scaled.z.ncols();
    (scaled.z.tr_mul(&scaled.z) + DMatrix::identity(p, p) * k).cholesky().unwrap().inverse()
}

fn values(figures: impl IntoIterator<Item = Figure>) -> Vec<f64> {
    figures.into_iter().map(Result::unwrap).collect()
}

/// The data with a repeated row and column, which no product of columns resolves.
fn dependent(mut data: Data) -> Data {
    let (row, column) = (data.x.row(0).into_owned(), 2);
    data.x.set_row(5, &row);
    data.x.set_column(4, &(data.x.column(column) * 3.0));
    data
}

#[test]
fn figures_equal_their_definitions() {
    let plain = SHAPES.map(|(n, p)| Data::new(1, n, p));
    for data in plain.clone().into_iter().chain(plain.map(dependent)) {
        let (scaled, n) = (data.scaled(), data.y.len() as f64);
        for fit in Ridge::new().ks([0.7, 0.02]).covariance(true).analyse(&data.problem()).unwrap().fits {
            let solver = inverse(&scaled, fit.k) * scaled.z.transpose();
            let (b, hat, sandwich) = (&solver * &scaled.y, &scaled.z * &solver, &solver * solver.transpose());
            let rss = (&scaled.y - &scaled.z * &b).norm_squared();
            let sigma2 = rss / (n - 1.0 - 2.0 * hat.trace() + hat.norm_squared());
            let (intercept, slopes) = scaled.in_units(&b);
            assert_close(&fit.model.coefficients(), slopes.as_slice(), 1e-9);
            assert_close(&values(fit.vif), sandwich.diagonal().as_slice(), 1e-9);
            let t = b.zip_map(&sandwich.diagonal(), |b, vif| b / (sigma2 * vif).sqrt());
            assert_close(&values(fit.scaled.iter().map(|row| row.t)), t.as_slice(), 1e-8);

            let to_units = DMatrix::from_fn(b.len() + 1, b.len(), |i, j| match i {
                0 => -scaled.means[j] / scaled.lengths[j],
                _ => f64::from(i == j + 1) / scaled.lengths[j],
            });
            let mut covariance = &to_units * &sandwich * to_units.transpose() * sigma2;
            covariance[(0, 0)] += sigma2 / n;
            assert_close(fit.covariance.unwrap().as_slice(), covariance.as_slice(), 1e-8);
            for (actual, expected) in [
                (Ok(fit.intercept.value), intercept),
                (fit.intercept.se, covariance[(0, 0)].sqrt()),
                (Ok(fit.df), hat.trace()),
                (fit.rss, rss),
                (fit.sigma2, sigma2),
                (fit.r2, (&scaled.z * &b).norm_squared() / scaled.y.norm_squared()),
                (fit.explained, 1.0 - rss / scaled.y.norm_squared()),
                (fit.variance, sigma2 * sandwich.trace()),
                (fit.aic, n * (rss / n).ln() + 2.0 * hat.trace()),
                (fit.gcv, n * rss / (n - 1.0 - hat.trace()).powi(2)),
            ] {
                assert_close(&[actual.unwrap()], &[expected], 1e-6);
            }
        }
    }
}

#[test]
fn press_equals_explicit_refits() {
    let plain = [(40, 6), (12, 20), (1100, 5)].map(|(n, p)| Data::new(2, n, p));
    for data in plain.clone().into_iter().chain(plain.map(dependent)) {
        let (scaled, (n, p)) = (data.scaled(), data.x.shape());
        let mean = data.weights.iter().sum::<f64>() / n as f64;
        let roots = DVector::from_fn(n, |i, _| (data.weights[i] / mean).sqrt());
        let mut design = scaled.z.clone().insert_column(p, 0.0);
        design.set_column(p, &roots);
        for fit in Ridge::new().ks([1e-3, 0.4]).analyse(&data.problem()).unwrap().fits {
            let penalty = DMatrix::from_diagonal(&DVector::from_element(p, fit.k).push(0.0));
            let error = |i: usize| {
                let (x, y) = (design.clone().remove_row(i), scaled.y.clone().remove_row(i));
                let b = (x.tr_mul(&x) + &penalty).cholesky().unwrap().solve(&x.tr_mul(&y));
                (scaled.y[i] - (design.row(i) * b)[0]).powi(2)
            };
            assert_close(&[fit.press.unwrap()], &[(0..n).map(error).sum()], 1e-8);
        }
    }
}

#[test]
fn a_simulation_confirms_variance_bias_and_mse() {
    const DRAWS: usize = 20_000;
    let (n, p, k, sigma) = (30, 4, 0.1, 1.5);
    let data = Data { weights: vec![1.0; n], ..Data::new(3, n, p) };
    let (scaled, beta) = (data.scaled(), DVector::from_vec(vec![9.0, -6.0, 3.0, 0.0]));
    let ridge = Ridge::new().ks([k]).press(false);
    let fit = |y: &[f64]| ridge.analyse(&Problem::new(&data.x, y).unwrap()).unwrap().fits.remove(0);
    let estimate = |fit: &Fit| DVector::from_iterator(p, fit.scaled.iter().map(|row| row.value));
    let signal = &scaled.z * &beta;

    // The formulas take b⁰ and their own σ² for the truth. Without noise, b⁰ is β.
    let truth = fit(signal.as_slice());
    let bias2 = truth.bias2.unwrap();
    let variance = truth.variance.unwrap() / truth.sigma2.unwrap() * sigma * sigma;

    let fits: Vec<Fit> =
        normal(4, n, DRAWS).column_iter().map(|noise| fit((&signal + noise * sigma).as_slice())).collect();
    let mean = |figure: &dyn Fn(&Fit) -> f64| fits.iter().map(figure).sum::<f64>() / DRAWS as f64;
    let centre = fits.iter().map(estimate).sum::<DVector<f64>>() / DRAWS as f64;
    assert_close(&[mean(&|fit| (estimate(fit) - &centre).norm_squared())], &[variance], 0.025);
    assert_close(&[(&centre - &beta).norm_squared()], &[bias2], 0.025);
    assert_close(&[mean(&|fit| (estimate(fit) - &beta).norm_squared())], &[variance + bias2], 0.025);

    // On noisy data, σ² takes in the squared bias of the fit, and `bias2` the variance of b⁰.
    let expected = sigma * sigma + truth.sigma2.unwrap();
    assert_close(&[mean(&|fit| fit.sigma2.unwrap())], &[expected], 0.01);
    let shrink = inverse(&scaled, k) * k;
    let excess = (&shrink * inverse(&scaled, 0.0) * &shrink).trace() * sigma * sigma;
    assert_close(&[mean(&|fit| fit.bias2.unwrap())], &[bias2 + excess], 0.025);
    assert_close(
        &[mean(&|fit| fit.mse.unwrap())],
        &[mean(&|fit| fit.variance.unwrap()) + bias2 + excess],
        0.025,
    );
}

#[test]
fn the_formulas_for_k_equal_explicit_least_squares() {
    for p in [5, 6] {
        let data = Data::new(5, 40, p);
        let scaled = data.scaled();
        let b = inverse(&scaled, 0.0) * scaled.z.tr_mul(&scaled.y);
        let sigma2 = (&scaled.y - &scaled.z * &b).norm_squared() / (39 - p) as f64;
        let eigen = scaled.z.tr_mul(&scaled.z).symmetric_eigen();
        let a2 = eigen.eigenvectors.tr_mul(&b).map(|a| a * a);
        let mut ratios: Vec<f64> = a2.iter().map(|a2| sigma2 / a2).collect();
        ratios.sort_by(f64::total_cmp);
        let count = p as f64;
        for (rule, expected) in [
            (Rule::HoerlKennardBaldwin, count * sigma2 / b.norm_squared()),
            (Rule::LawlessWang, count * sigma2 / a2.dot(&eigen.eigenvalues)),
            (Rule::KibriaMean, ratios.iter().sum::<f64>() / count),
            (Rule::KibriaGeometricMean, ratios.iter().product::<f64>().powf(count.recip())),
            (Rule::KibriaMedian, if p == 5 { ratios[2] } else { (ratios[2] + ratios[3]) / 2.0 }),
        ] {
            assert_close(&[Ridge::new().rule(rule).fit(&data.problem()).unwrap().k], &[expected], 1e-8);
        }
    }
}

#[test]
fn searches_find_the_least_score() {
    let data = Data::new(6, 40, 6);
    let figure = |rule: &Rule, fit: &Fit| match rule {
        Rule::Gcv => fit.gcv.unwrap(),
        Rule::LeaveOneOut => fit.press.unwrap(),
        _ => fit.mse.unwrap(),
    };
    for rule in [Rule::Gcv, Rule::LeaveOneOut, Rule::LeastMse] {
        let chosen = Ridge::new().rule(rule.clone()).analyse(&data.problem()).unwrap().fits.remove(0);
        let others =
            shrink_core::log_spaced(1e-5, 1e3, 300).into_iter().chain([0.999 * chosen.k, 1.001 * chosen.k]);
        let others = Ridge::new().ks(others).analyse(&data.problem()).unwrap().fits;
        assert!(others.iter().all(|other| figure(&rule, other) > figure(&rule, &chosen)), "{rule:?}");

        let among = Ridge::new().ks([50.0, 5.0, 20.0]).rule(rule).fit(&data.problem()).unwrap();
        assert_eq!((among.k, among.curve.unwrap().edge), (5.0, Some(Edge::Smallest)));
    }
}

#[test]
fn wanted_degrees_of_freedom_are_met() {
    for (n, p) in SHAPES {
        let data = Data::new(7, n, p);
        let k = Ridge::new().rule(Rule::DegreesOfFreedom(3.5)).fit(&data.problem()).unwrap().k;
        assert_close(&[p as f64 - k * inverse(&data.scaled(), k).trace()], &[3.5], 1e-9);
    }
    assert_eq!(
        Ridge::new().rule(Rule::DegreesOfFreedom(6.0)).fit(&Data::new(7, 40, 6).problem()).unwrap().k,
        0.0
    );
}

#[test]
fn cross_validation_equals_explicit_refits() {
    for (n, p) in SHAPES {
        let (data, ks) = (Data::new(8, n, p), [0.3, 0.01, 4.0]);
        let folds = Folds::given((0..n).map(|i| i % 3).collect::<Vec<_>>());
        let analysis =
            Ridge::new().ks(ks).rule(Rule::CrossValidation(folds.into())).analyse(&data.problem()).unwrap();
        let errors = ks.map(|k| data.held_out_error(3, |fold| inverse(fold, k) * fold.z.tr_mul(&fold.y)));
        let choice = analysis.choice.unwrap();
        assert_close(&values(choice.curve.unwrap().scores), &errors, 1e-8);
        assert_eq!(choice.k, ks[(0..3).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap()]);
        assert_close(&choice.model.coefficients(), &analysis.fits[0].model.coefficients(), 1e-10);
    }
}

#[test]
fn lambdas_give_the_elastic_nets_models() {
    let data = Data::new(9, 40, 6);
    for (scale, lambda) in [(LambdaScale::Glmnet, 0.8), (LambdaScale::Textbook, 250.0)] {
        let fit = Ridge::new()
            .lambdas([lambda])
            .lambda_scale(scale)
            .analyse(&data.problem())
            .unwrap()
            .fits
            .remove(0);
        let given = ElasticNet::<Cpu>::ridge().lambda_scale(scale).fit_at(&data.problem(), lambda).unwrap();
        let reported = ElasticNet::<Cpu>::ridge().fit_at(&data.problem(), fit.lambda).unwrap();
        assert_close(&fit.model.coefficients(), &given.coefficients(), 1e-8);
        assert_close(&fit.model.coefficients(), &reported.coefficients(), 1e-8);
    }
}

#[test]
fn some_rows_of_a_problem_are_a_problem() {
    for (n, p) in SHAPES {
        let (data, rows) = (Data::new(10, n, p), (0..n).filter(|i| i % 4 != 1).collect::<Vec<_>>());
        let ridge = Ridge::new().ks([0.2]);
        let copied = ridge.analyse(&data.select(&rows).problem()).unwrap().fits.remove(0);
        let viewed = ridge.analyse(&data.problem().restricted(rows)).unwrap().fits.remove(0);
        assert_close(&values([viewed.press, viewed.sigma2]), &values([copied.press, copied.sigma2]), 1e-10);
    }
}

#[test]
fn results_have_the_same_bits_at_any_thread_count() {
    let plain = [Data::new(11, 5000, 12), Data::new(11, 30, 2500)];
    for data in plain.clone().into_iter().chain(plain.map(dependent)) {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Ridge::new().rule(Rule::LeaveOneOut).analyse(&data.problem()).unwrap())
        });
        assert!(one == three);
    }
}
