//! Whole jobs through the public API.

use anyhow::{Context, Result, bail, ensure};
use nalgebra::DMatrix;
use shrink::prelude::*;
use shrink::{Bootstrap, CrossValidation, Device, Gpu, Model, Path};
use shrink_gpu::Tuning;

use super::{Suite, difference};
use crate::data::{Entries, Recipe, Structure};
use crate::fixtures::normal;

/// The certificate that every model must have, and the difference that two such models may show.
const KKT: f64 = 1e-7;
const ALLOWED: f64 = 1e-6;

pub(super) fn compare(suite: &mut Suite) -> Result<()> {
    let (tall, wide) = (Data::draw(suite, (4000, 300), (90, 17)), Data::draw(suite, (70, 25), (2500, 300)));
    let lambdas = if suite.quick { 10 } else { 40 };
    let net = |alphas: &[f64]| ElasticNet::with_alphas(alphas.to_vec()).n_lambda(lambdas);
    let folds = Folds::shuffled(5).seed(suite.seed());

    for data in [&tall, &wide] {
        let (n, p) = data.x.shape();
        let problem = Problem::new(&data.x, &data.y)?;
        let weights: Vec<f64> = normal(n, 1, suite.seed()).map(|z| (z + 1.5).max(0.0)).data.into();
        let weighted = Problem::new(&data.x, &data.y)?.weights(&weights)?;
        let bounded = net(&[0.7]).lower(-0.1).upper(0.3);
        for (name, net, problem) in [
            ("lasso path", net(&[1.0]), &problem),
            ("ridge path", net(&[0.0]), &problem),
            ("path with weights and bounds", bounded.clone(), &weighted),
        ] {
            check(suite, &format!("{name}, {n} × {p}"), None, &net, |net| net.fit(problem))?;
        }
        let alphas = net(&[0.0, 0.3, 0.6, 1.0]);
        let searches = [
            ("CV by mse", net(&[1.0]), &problem, Measure::Mse, None),
            ("CV by mae", net(&[0.5]), &problem, Measure::Mae, None),
            ("CV of 4 α, stepping", alphas.clone(), &problem, Measure::Mse, Some(false)),
            ("CV of 4 α, descending first", alphas, &problem, Measure::Mse, Some(true)),
            ("CV with weights and bounds, descending first", bounded, &weighted, Measure::Mse, Some(true)),
        ];
        // Only paths on a Gram matrix can descend first.
        for (name, net, problem, measure, first) in
            searches.into_iter().filter(|search| n > p || search.4 != Some(true))
        {
            let validation = Validation::new(folds.clone()).measure(measure);
            let search = |net: ElasticNet| net.cross_validate(problem, validation.clone());
            check(suite, &format!("{name}, {n} × {p}"), first, &net, search)?;
        }
        let replicates = if suite.quick { 5 } else { 20 };
        // Wide data needs a large λ to be left with residuals to draw.
        let (net, cpu) = (net(&[0.9]), Backend::cpu());
        let lambda =
            net.clone().backend(cpu).fit(&problem)?.models()[0].lambda() / if n > p { 50.0 } else { 3.0 };
        for (name, resampling) in
            [("row", Resampling::rows(replicates)), ("residual", Resampling::residuals(replicates))]
        {
            let bootstrap = |net: ElasticNet| net.bootstrap(&problem, lambda, resampling);
            check(suite, &format!("{name} bootstrap, {n} × {p}"), None, &net, bootstrap)?;
        }
    }
    // Enough cells that a likelihood reads X on the device, rather than a copy of its own.
    let large = Data::draw(suite, (4000, 2400), (90, 28));
    families(suite, &large)?;
    families(suite, &wide)
}

fn families(suite: &mut Suite, data: &Data) -> Result<()> {
    let (n, p) = data.x.shape();
    let spread = DMatrix::from_column_slice(n, 1, &data.y).variance().sqrt();
    let made = |of: fn(f64, f64) -> f64| {
        DMatrix::from_fn(n, 1, |i, _| of(data.y[i] / spread, (7.0 * i as f64).sin()))
    };
    for (name, family, y) in [
        ("binomial", Family::Binomial, made(|y, noise| f64::from(y + noise > 0.0))),
        ("Poisson", Family::Poisson, made(|y, noise| ((y + noise) / 2.0).exp().round())),
        ("multinomial", Family::Multinomial, made(|y, noise| (y + noise + 1.0).round().clamp(0.0, 2.0))),
        (
            "two-response",
            Family::Gaussian,
            DMatrix::from_fn(n, 2, |i, k| data.y[i] + k as f64 * data.x[(i, 0)]),
        ),
    ] {
        let problem = Problem::with_responses(&data.x, &y)?;
        let net = ElasticNet::with_alpha(0.8)
            .family(family)
            .n_lambda(if suite.quick { 4 } else { 20 })
            .lambda_min_ratio(0.05);
        check(suite, &format!("{name} path, {n} × {p}"), None, &net, |net| net.fit(&problem))?;
    }
    Ok(())
}

/// Correlated columns with means and deviations of their own.
struct Data {
    x: DMatrix<f64>,
    y: Vec<f64>,
}

impl Data {
    /// Each side is given as its full and its quick size.
    fn draw(suite: &mut Suite, rows: (usize, usize), columns: (usize, usize)) -> Self {
        let (rows, columns) = (suite.size(rows.0, rows.1), suite.size(columns.0, columns.1));
        let data = Recipe { rows, columns, structure: Structure::Autoregressive(0.5), seed: suite.seed() }
            .generate();
        let Entries::ColumnMajor(values) = &data.x else { unreachable!("the structure is dense") };
        let cell = |i, j| values[j * rows + i] * (1 + j % 3) as f64 + 10.0 * (j % 5) as f64;
        Self { x: DMatrix::from_fn(rows, columns, cell), y: data.y }
    }
}

fn check<T: Into<Answer>>(
    suite: &mut Suite,
    name: &str,
    descends_first: Option<bool>,
    net: &ElasticNet,
    job: impl Fn(ElasticNet) -> shrink::Result<T>,
) -> Result<()> {
    let solve = |backend: Backend| {
        let Answer { figures, kkt, device } = job(net.clone().backend(backend))?.into();
        ensure!(kkt <= KKT, "the KKT violation is {kkt:.1e}");
        match device.after {
            Some(failure) => bail!("it was redone on the CPU: {failure}"),
            None => Ok(figures),
        }
    };
    let expected = solve(Backend::cpu()).with_context(|| format!("{name}, on the CPU"))?;
    let on_gpu = |gpu: &Gpu| {
        let figures = solve(gpu.tuned(Tuning { descends_first, ..gpu.tuning() })?.into())?;
        Ok(difference(&figures, &expected))
    };
    suite.row(name, |_| Some(ALLOWED), on_gpu);
    Ok(())
}

/// A result, with each kind of figure in a matrix of its own.
struct Answer {
    figures: Vec<DMatrix<f64>>,
    kkt: f64,
    device: Device,
}

fn column(values: impl IntoIterator<Item = f64>) -> DMatrix<f64> {
    let values = Vec::from_iter(values);
    DMatrix::from_vec(values.len(), 1, values)
}

fn figures(models: &[Model]) -> Vec<DMatrix<f64>> {
    vec![
        column(models.iter().map(Model::lambda)),
        column(models.iter().map(|model| model.intercept())),
        column(models.iter().flat_map(|model| model.coefficients())),
    ]
}

impl From<Path> for Answer {
    fn from(path: Path) -> Self {
        Self { figures: figures(path.models()), kkt: path.kkt(), device: path.device().clone() }
    }
}

impl From<CrossValidation> for Answer {
    fn from(cv: CrossValidation) -> Self {
        let mut all = figures(cv.path().models());
        all.extend(figures(&[cv.best().clone(), cv.one_se().clone()]));
        for curve in cv.curves() {
            all.extend([column(curve.mean.clone()), column(curve.se.iter().flatten().copied())]);
        }
        Self { figures: all, kkt: cv.kkt(), device: cv.device().clone() }
    }
}

impl From<Bootstrap> for Answer {
    fn from(bootstrap: Bootstrap) -> Self {
        let Bootstrap { model, bias, se, lower, upper, selected_share, error, kkt, device, .. } = bootstrap;
        let mut all = figures(&[model]);
        // The bias is a difference of coefficients, so its error is on their scale and not its own.
        all.extend([[bias, lower, upper].concat(), se, selected_share].map(column));
        all.push(column([error.apparent, error.corrected].into_iter().chain(error.out_of_bag)));
        Self { figures: all, kkt, device }
    }
}
