//! Least squares, ridge, the lasso, the elastic net, principal components and subset selection on the same folds.
//!
//! Each method is tuned by cross-validation inside every outer fold, so the rows that score it had no part in its
//! tuning.
//!
//! ```
//! use shrink_core::Problem;
//! use shrink_cv::Folds;
//! use shrink_stats::compare::Method;
//! # type Comparison = shrink_stats::compare::Comparison<shrink_cpu::Cpu>;
//!
//! let x = nalgebra::DMatrix::from_fn(40, 30, |i, j| ((i * i * (j + 3) + j) as f64).sin());
//! let y: Vec<f64> = (0..40).map(|i| 3.0 * x[(i, 0)] + 0.1 * (i as f64).cos()).collect();
//! let compared = Comparison::new().run(&Problem::new(&x, &y)?, Folds::shuffled(5))?;
//! let difference = compared.difference(Method::Lasso, Method::Ridge).unwrap();
//! assert!(difference.mean < 0.0);
//! # Ok::<(), shrink_core::Error>(())
//! ```

use std::fmt;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Settings, one_response};
use shrink_core::{Backend, Device, Error, Estimator, Linear, Problem, Progress, Result};
use shrink_cv::candidates::{Assessed, Assessor};
use shrink_cv::{CrossValidate, Folds, Measure, Validation};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::pcr;
use crate::spectrum::Job;
use crate::subset::{self, Criterion, Search};

/// The effort of one best-subset search. A comparison makes about a hundred.
const EFFORT: f64 = 0.02;

/// A way to fit, with its tuning. Each takes the candidate of least inner error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// All predictors, unpenalised.
    LeastSquares,
    /// α = 0, tuned over λ.
    Ridge,
    /// α = 1, tuned over λ.
    Lasso,
    /// Tuned over α and λ.
    ElasticNet,
    /// Principal components, tuned over their number.
    Pcr,
    /// The best subset of each size, tuned over the size.
    BestSubset,
    /// Forward selection, likewise. It runs only where the best subsets cannot be found.
    Forward,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::LeastSquares => "least squares",
            Self::Ridge => "ridge",
            Self::Lasso => "lasso",
            Self::ElasticNet => "elastic net",
            Self::Pcr => "principal components",
            Self::BestSubset => "best subset",
            Self::Forward => "forward selection",
        })
    }
}

/// How one method did on the outer folds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Performance {
    /// The mean of `scores`, weighted by the folds' weights.
    pub mean: f64,
    /// The standard error of `mean`. A single hold-out has none.
    pub se: Option<f64>,
    /// The error on each fold.
    pub scores: Vec<f64>,
    /// The mean number of predictors in the folds' models or, for [`Method::Pcr`], of components.
    pub size: f64,
    /// Whether every penalised model is within the tolerance.
    pub converged: bool,
    /// Where the last fold was fitted.
    pub device: Device,
}

/// One method's error less another's, fold by fold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// Below 0 if the first did better.
    pub mean: f64,
    /// The standard error of `mean`, from the paired differences. A single hold-out has none.
    pub se: Option<f64>,
    /// Half the width of a 95% t interval around `mean`. Folds share training rows, so it tends to be too narrow.
    pub margin: Option<f64>,
}

impl Difference {
    /// Whether `mean` is further from 0 than its margin.
    pub fn is_clear(&self) -> bool {
        self.margin.is_some_and(|margin| self.mean.abs() > margin)
    }
}

/// The result of a comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    methods: Vec<(Method, Result<Performance>)>,
    /// Each outer fold's share of the weight.
    shares: Vec<f64>,
    /// The degrees of freedom of a standard error.
    freedom: usize,
}

impl Compared {
    /// Each method with its performance, or the reason why it could not run. At least one ran.
    pub fn methods(&self) -> &[(Method, Result<Performance>)] {
        &self.methods
    }

    /// The performance of `method`, if it ran.
    pub fn get(&self, method: Method) -> Option<&Performance> {
        self.methods.iter().find(|(each, _)| *each == method)?.1.as_ref().ok()
    }

    /// The method of least error. Ties go to the earlier.
    pub fn best(&self) -> Method {
        let errors = self.methods.iter().filter_map(|&(method, _)| Some((method, self.get(method)?.mean)));
        errors.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Method::Ridge, |(method, _)| method)
    }

    /// The error of `first` less that of `second`, if both ran.
    pub fn difference(&self, first: Method, second: Method) -> Option<Difference> {
        let (a, b) = (self.get(first)?, self.get(second)?);
        let deviation = |score: &dyn Fn(usize) -> f64, mean: f64| {
            let terms = self.shares.iter().enumerate();
            terms.map(|(fold, share)| share.sqrt() * (score(fold) - mean)).fold(0.0, f64::hypot)
        };
        let mean = a.mean - b.mean;
        let paired = deviation(&|fold| a.scores[fold] - b.scores[fold], mean);
        let apart = deviation(&|fold| a.scores[fold], a.mean) + deviation(&|fold| b.scores[fold], b.mean);
        // A standard error is the deviation of the scores times a factor that depends on the folds alone.
        let se = a.se.zip(b.se).map(|(a, b)| if apart > 0.0 { (a + b) / apart * paired } else { 0.0 });
        let quantile = StudentsT::new(0.0, 1.0, self.freedom as f64).ok().map(|t| t.inverse_cdf(0.975));
        Some(Difference { mean, se, margin: se.zip(quantile).map(|(se, quantile)| se * quantile) })
    }
}

/// The comparison of methods, on the backend `B`. All have an intercept, and standardize the predictors.
#[derive(Clone, Debug)]
#[must_use]
pub struct Comparison<B> {
    options: Options,
    backend: B,
}

#[derive(Clone, Debug)]
struct Options {
    /// Its α are those of the elastic net.
    settings: Settings,
    inner: Option<Folds>,
    measure: Measure,
}

impl<B: Backend + Default> Comparison<B> {
    /// The comparison by mean squared error.
    pub fn new() -> Self {
        let settings = Settings { alphas: vec![0.1, 0.3, 0.5, 0.7, 0.9], ..Settings::default() };
        Self { options: Options { settings, inner: None, measure: Measure::Mse }, backend: B::default() }
    }
}

impl<B: Backend + Default> Default for Comparison<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend> Comparison<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend>(self, backend: C) -> Comparison<C> {
        Comparison { options: self.options, backend }
    }

    /// The α that the elastic net chooses among: by default 0.1, 0.3, 0.5, 0.7 and 0.9.
    pub fn alphas(mut self, alphas: impl IntoIterator<Item = f64>) -> Self {
        self.options.settings.alphas = alphas.into_iter().collect();
        self
    }

    /// The folds that tune a method within the training rows of an outer fold.
    ///
    /// By default they respect any groups, given labels, strata or order in time that the outer folds do, and are
    /// otherwise 10 random ones.
    pub fn inner(mut self, inner: Folds) -> Self {
        self.options.inner = Some(inner);
        self
    }

    /// The error by which methods are both tuned and scored.
    pub fn measure(mut self, measure: Measure) -> Self {
        self.options.measure = measure;
        self
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.options.settings.memory_budget = Some(bytes);
        self
    }

    /// Calls `monitor` from any thread as the work goes on; progress counts the outer folds of every method.
    ///
    /// `Break` ends the job with [`Error::Cancelled`].
    pub fn monitor(mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.options.settings.set_monitor(monitor);
        self
    }

    /// Scores each method on the `outer` folds. One that does not suit the data is left out, and the rest go on.
    pub fn run(&self, problem: &Problem, outer: Folds) -> Result<Compared> {
        self.options.run(problem, &outer, &self.backend)
    }
}

impl Options {
    fn run(&self, problem: &Problem, outer: &Folds, backend: &dyn Backend) -> Result<Compared> {
        use Method::*;
        one_response(Data::Rows(problem))?;
        self.settings.check(problem.x().columns())?;
        // Forward selection only stands in for the best subsets, so six methods run.
        let assessor = Assessor::new(problem, outer, (&self.settings, self.measure), 6)?;
        let inner =
            Validation::new(self.inner.clone().unwrap_or_else(|| outer.for_tuning())).measure(self.measure);
        let assess = |method: Method| {
            let (Assessed { mean, se, scores }, mut tuned) =
                assessor.assess(|training| tune(method, training, (&assessor.settings, backend), &inner))?;
            let size = tuned.iter().map(|tuned| tuned.size as f64).sum::<f64>() / scores.len() as f64;
            let converged = tuned.iter().all(|tuned| tuned.converged);
            let device = tuned.pop().map_or_else(|| backend.device(), |last| last.device);
            Ok(Performance { mean, se, scores, size, converged, device })
        };
        let mut methods: Vec<(Method, Result<Performance>)> = Vec::new();
        for method in [LeastSquares, Ridge, Lasso, ElasticNet, Pcr, BestSubset, Forward] {
            if matches!(methods.last(), Some((BestSubset, Ok(_)))) {
                break;
            }
            let none_ran = method == Forward && methods.iter().all(|(_, outcome)| outcome.is_err());
            let outcome = match assess(method) {
                Err(Error::Unsupported(_)) if method == BestSubset => {
                    Err(Error::Unsupported("there are too many subsets to search in every fold".to_owned()))
                }
                Err(why @ (Error::Unsupported(_) | Error::Memory { .. })) if !none_ran => Err(why),
                outcome => Ok(outcome?),
            };
            methods.push((method, outcome));
        }
        let (weights, total) = (&assessor.weights, assessor.weights.iter().sum::<f64>());
        let shares = weights.iter().map(|weight| weight / total).collect();
        Ok(Compared { methods, shares, freedom: assessor.freedom })
    }
}

/// What is known of the model that a method makes of one fold's training rows.
struct Tuned {
    /// Its predictors or its components.
    size: usize,
    converged: bool,
    device: Device,
}

fn tune(
    method: Method,
    training: &Problem,
    (settings, backend): (&Settings, &dyn Backend),
    inner: &Validation,
) -> Result<(Linear, Tuned)> {
    let with = |alphas: &[f64]| Settings { alphas: alphas.to_vec(), ..settings.clone() };
    let tuned = |model: &Linear, converged: bool, device: &Device| {
        (model.clone(), Tuned { size: model.nonzero(), converged, device: device.clone() })
    };
    let penalised = |alphas: &[f64]| {
        let cv = Net(with(alphas), backend).cross_validate(training, inner.clone())?;
        Ok(tuned(cv.best(), cv.converged(), cv.device()))
    };
    let selected = |method: subset::Method| {
        let search = Search { method, max_size: None, effort: EFFORT };
        let subsets = search.cross_validate(training, (&with(&[1.0]), backend), inner)?;
        let best = subsets.pick(Criterion::Cv).unwrap_or(&subsets.sizes[0]);
        Ok(tuned(&best.model, true, &subsets.device))
    };
    match method {
        Method::LeastSquares => {
            let path = Net(Settings { lambdas: Some(vec![0.0]), ..with(&[0.0]) }, backend).fit(training)?;
            match &path.models()[0] {
                model if model.is_unique() => Ok(tuned(model, model.converged(), path.device())),
                _ => Err(Error::Unsupported(
                    "it is not unique, since the predictors depend on each other in a fold's training rows"
                        .to_owned(),
                )),
            }
        }
        Method::Ridge => penalised(&[0.0]),
        Method::Lasso => penalised(&[1.0]),
        Method::ElasticNet => penalised(&settings.alphas),
        Method::Pcr => {
            let job = Job { data: Data::Rows(training), settings: &with(&[1.0]), backend };
            let validated = pcr::cross_validate(job, None, inner)?;
            let (model, tuned) = tuned(&validated.best().model, true, &validated.whole.device);
            Ok((model, Tuned { size: validated.best().components, ..tuned }))
        }
        Method::BestSubset => selected(subset::Method::Best),
        Method::Forward => selected(subset::Method::Forward),
    }
}

/// An elastic net on a borrowed backend.
struct Net<'a>(Settings, &'a dyn Backend);

impl Estimator for Net<'_> {
    fn parts(&self) -> (&Settings, &dyn Backend) {
        (&self.0, self.1)
    }
}
