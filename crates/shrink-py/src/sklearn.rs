//! Fits in scikit-learn's conventions. They skip named results, so that a small fit takes microseconds.

use pyo3::prelude::*;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;
use shrink::ridge::responses::{HeldOut, fit_each, held_out};
use shrink::{Curve, LambdaScale, Linear, Model};
use shrink_front::Options;

use crate::arrays::{self, Array};
use crate::backend;
use crate::error::{Result, parse};
use crate::input::{self, Rows, Splits};
use crate::runtime::{self, Caller, Need};

/// `Penalty` of `sklearn/_solve.py`, which describes the fields.
#[derive(FromPyObject)]
pub struct Penalty {
    l1_ratios: Vec<f64>,
    alphas: Option<Vec<f64>>,
    length: usize,
    eps: f64,
    summed: bool,
    intercept: bool,
    standardize: bool,
    positive: bool,
    tolerance: f64,
    #[pyo3(from_py_with = parse)]
    backend: shrink_front::Backend,
    #[pyo3(from_py_with = parse)]
    family: shrink::Family,
    threads: Option<usize>,
}

impl Penalty {
    fn estimator(&self, caller: &Caller) -> Result<ElasticNet> {
        let net = ElasticNet::with_alphas(self.l1_ratios.iter().copied())
            .backend(backend::open(&Options { backend: self.backend, ..Options::default() })?)
            .family(self.family)
            .lambda_scale(if self.summed { LambdaScale::Textbook } else { LambdaScale::Glmnet })
            .scale_response(false)
            .intercept(self.intercept)
            .standardize(self.standardize)
            .lower(if self.positive { 0.0 } else { f64::NEG_INFINITY })
            .tolerance(self.tolerance)
            .monitor(caller.monitor());
        Ok(match &self.alphas {
            Some(alphas) => net.lambdas(alphas.iter().copied()),
            None => net.n_lambda(self.length).lambda_min_ratio(self.eps).exact_start(true),
        })
    }
}

type Object<'py> = Bound<'py, PyAny>;

/// The λ, coefficients, intercepts and certificates of a path, and the worst certificate of the whole job.
type Solved<'py> = ((Object<'py>, Object<'py>, Object<'py>, Object<'py>), f64);

fn solved<'py>(py: Python<'py>, models: &[Model], worst: f64) -> PyResult<Solved<'py>> {
    let each = |figure: fn(&Model) -> f64| arrays::array(py, &[models.len()], models.iter().map(figure));
    let linear: Vec<&Linear> = models.iter().map(|model| &**model).collect();
    let (coefficients, intercepts) = (arrays::coefficients(py, &linear)?, arrays::intercepts(py, &linear)?);
    Ok(((each(Model::lambda)?, coefficients, intercepts, each(Model::kkt)?), worst))
}

/// The path at one l1 ratio.
#[pyfunction]
pub fn paths(py: Python, rows: Rows, penalty: Penalty) -> PyResult<Solved> {
    let length = penalty.alphas.as_ref().map_or(penalty.length, Vec::len);
    let need = Need::path(penalty.threads, rows.x.cells(), length);
    let path = runtime::run(py, need, move |caller| Ok(penalty.estimator(caller)?.fit(&rows.problem()?)?))?;
    solved(py, path.models(), path.kkt())
}

#[derive(FromPyObject)]
pub enum Division {
    Labels(Array<usize>),
    Splits(Splits),
}

/// For each l1 ratio, its λ and their errors on each fold. Then the best ratio, and its path on all rows.
#[pyfunction]
pub fn search(
    py: Python,
    rows: Rows,
    penalty: Penalty,
    folds: Division,
) -> PyResult<(Vec<Object>, Vec<Object>, f64, Solved)> {
    let found = runtime::run(py, Need { threads: penalty.threads, ..Need::LARGE }, move |caller| {
        let folds = match &folds {
            Division::Labels(labels) => Folds::given(labels.values()),
            Division::Splits(splits) => input::partition(splits, rows.y.shape()[0])
                .map_or_else(|| Folds::listed(input::copied(splits)), Folds::given),
        };
        Ok(penalty
            .estimator(caller)?
            .cross_validate(&rows.problem()?, Validation::new(folds).fold_scores(true))?)
    })?;
    let errors = |curve: &Curve| {
        let folds = curve.scores.as_deref().unwrap_or_default();
        let by_lambda = (0..curve.lambdas.len()).flat_map(|at| folds.iter().map(move |scores| scores[at]));
        arrays::array(py, &[curve.lambdas.len(), folds.len()], by_lambda)
    };
    Ok((
        found.curves().iter().map(|curve| arrays::vector(py, &curve.lambdas)).collect::<PyResult<_>>()?,
        found.curves().iter().map(errors).collect::<PyResult<_>>()?,
        found.best().alpha(),
        solved(py, found.path().models(), found.kkt())?,
    ))
}

/// Runs `work` on the problem of the first response, and on all the responses.
fn on_responses<T: Send + 'static>(
    py: Python,
    rows: Rows,
    penalty: Penalty,
    work: impl Fn(&ElasticNet, &Problem, &[f64]) -> shrink::Result<T> + Send + Sync + 'static,
) -> PyResult<T> {
    runtime::run(py, Need { threads: penalty.threads, ..Need::LARGE }, move |caller| {
        let all = rows.problem()?;
        let first = rows.weighted(Problem::new(all.x(), &all.y()[..all.x().rows()])?)?;
        Ok(work(&penalty.estimator(caller)?, &first, all.y())?)
    })
}

/// Ridge on each response at a λ of its own: a row of its coefficients and then its intercept.
#[pyfunction]
pub fn ridge_each(py: Python, rows: Rows, penalty: Penalty) -> PyResult<Object> {
    let fits = on_responses(py, rows, penalty, fit_each)?;
    arrays::array(py, &[fits.ncols(), fits.nrows()], fits.iter().copied())
}

/// Ridge's weighted sums of squared leave-one-out residuals, by λ and response. To `keep` is to give the residuals
/// too, by λ, response and row.
#[pyfunction]
pub fn leave_one_out(
    py: Python,
    rows: Rows,
    penalty: Penalty,
    keep: bool,
) -> PyResult<(Object, Option<Object>)> {
    let HeldOut { errors, residuals } =
        on_responses(py, rows, penalty, move |ridge, first, all| held_out(ridge, first, all, keep))?;
    let (responses, lambdas) = errors.shape();
    let shaped =
        |each: DMatrix<f64>| arrays::array(py, &[lambdas, responses, each.nrows()], each.iter().copied());
    Ok((
        arrays::array(py, &[lambdas, responses], errors.iter().copied())?,
        residuals.map(shaped).transpose()?,
    ))
}

/// The weighted mean square of `y`, about its mean if `centred`.
#[pyfunction]
pub fn spread(y: Array<f64>, weights: Option<Array<f64>>, centred: bool) -> f64 {
    let weights = weights.as_ref().map_or(&[][..], Array::values).iter().chain(std::iter::repeat(&1.0));
    let pairs = y.values().iter().zip(weights);
    let (sum, total) = pairs.clone().fold((0.0, 0.0), |(sum, total), (y, w)| (sum + w * y, total + w));
    let centre = if centred { sum / total } else { 0.0 };
    pairs.map(|(y, w)| w * (y - centre).powi(2)).sum::<f64>() / total
}
