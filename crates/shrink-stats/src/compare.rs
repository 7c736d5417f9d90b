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

use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Settings, one_response};
use shrink_core::{Backend, Device, Error, Estimator, Family, Linear, Problem, Result};
use shrink_cv::candidates::{Assessed, assess};
use shrink_cv::{CrossValidate, Folds, Measure, Validation};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::pcr::Pcr;
use crate::subset::{Criterion, Selection};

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
    /// Its α are those of the elastic net.
    settings: Settings,
    inner: Folds,
    measure: Measure,
    pcr: Pcr<B>,
    subsets: [Selection<B>; 2],
    backend: B,
}

impl<B: Backend + Default> Comparison<B> {
    /// The mean squared error, with tuning by 10 random folds.
    pub fn new() -> Self {
        Self {
            settings: Settings { alphas: vec![0.1, 0.3, 0.5, 0.7, 0.9], ..Settings::default() },
            inner: Folds::shuffled(10),
            measure: Measure::Mse,
            pcr: Pcr::new(),
            subsets: [Selection::best().effort(EFFORT), Selection::forward()],
            backend: B::default(),
        }
    }
}

impl<B: Backend + Default> Default for Comparison<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend> Comparison<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend + Clone>(self, backend: C) -> Comparison<C> {
        let Self { settings, inner, measure, pcr, subsets, .. } = self;
        let subsets = subsets.map(|selection| selection.backend(backend.clone()));
        Comparison { settings, inner, measure, pcr: pcr.backend(backend.clone()), subsets, backend }
    }

    /// The α that the elastic net chooses among: by default 0.1, 0.3, 0.5, 0.7 and 0.9.
    pub fn alphas(mut self, alphas: impl IntoIterator<Item = f64>) -> Self {
        self.settings.alphas = alphas.into_iter().collect();
        self
    }

    /// The folds that tune a method within the training rows of an outer fold.
    pub fn inner(self, inner: Folds) -> Self {
        Self { inner, ..self }
    }

    /// The error by which methods are both tuned and scored.
    pub fn measure(self, measure: Measure) -> Self {
        Self { measure, ..self }
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    pub fn memory_budget(self, bytes: u64) -> Self {
        Self {
            settings: Settings { memory_budget: Some(bytes), ..self.settings },
            pcr: self.pcr.memory_budget(bytes),
            subsets: self.subsets.map(|selection| selection.memory_budget(bytes)),
            ..self
        }
    }

    /// Scores each method on the `outer` folds. One that does not suit the data is left out, and the rest go on.
    pub fn run(&self, problem: &Problem, outer: Folds) -> Result<Compared> {
        use Method::*;
        one_response(Data::Rows(problem))?;
        self.settings.check(problem.x().columns())?;
        let mut methods: Vec<(Method, Result<Performance>)> = Vec::new();
        for method in [LeastSquares, Ridge, Lasso, ElasticNet, Pcr, BestSubset, Forward] {
            if matches!(methods.last(), Some((BestSubset, Ok(_)))) {
                break;
            }
            let none_ran = method == Forward && methods.iter().all(|(_, outcome)| outcome.is_err());
            let outcome = match self.assess(method, problem, &outer) {
                Err(Error::Unsupported(_)) if method == BestSubset => {
                    Err(Error::Unsupported("there are too many subsets to search in every fold".to_owned()))
                }
                Err(why @ (Error::Unsupported(_) | Error::Memory { .. })) if !none_ran => Err(why),
                outcome => Ok(outcome?),
            };
            methods.push((method, outcome));
        }
        let repeats = outer.assign(problem)?;
        let weights: Vec<f64> = repeats.iter().flat_map(|folds| fold_weights(problem, folds)).collect();
        let (total, folds) = (weights.iter().sum::<f64>(), weights.len() / repeats.len());
        let freedom = if folds > 1 { folds - 1 } else { repeats.len() - 1 };
        Ok(Compared { methods, shares: weights.iter().map(|weight| weight / total).collect(), freedom })
    }

    fn assess(&self, method: Method, problem: &Problem, outer: &Folds) -> Result<Performance> {
        let (mut sizes, mut converged, mut device) = (0, true, self.backend.device());
        let Assessed { mean, se, scores } =
            assess(problem, outer, (Family::Gaussian, self.measure), |training| {
                let tuned = self.tune(method, training)?;
                sizes += tuned.components.unwrap_or_else(|| tuned.model.nonzero());
                converged &= tuned.converged;
                device = tuned.device;
                Ok(tuned.model)
            })?;
        Ok(Performance { mean, se, size: sizes as f64 / scores.len() as f64, scores, converged, device })
    }

    fn tune(&self, method: Method, training: &Problem) -> Result<Tuned> {
        let inner = Validation::new(self.inner.clone()).measure(self.measure);
        let net = |alphas: &[f64]| {
            Net(Settings { alphas: alphas.to_vec(), ..self.settings.clone() }, &self.backend)
        };
        let tuned = |model: &Linear, converged: bool, device: &Device| Tuned {
            model: model.clone(),
            components: None,
            converged,
            device: device.clone(),
        };
        let penalised = |alphas: &[f64]| {
            let cv = net(alphas).cross_validate(training, inner.clone())?;
            Ok(tuned(cv.best(), cv.converged(), cv.device()))
        };
        match method {
            Method::LeastSquares => {
                let Net(settings, backend) = net(&[0.0]);
                let path = Net(Settings { lambdas: Some(vec![0.0]), ..settings }, backend).fit(training)?;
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
            Method::ElasticNet => penalised(&self.settings.alphas),
            Method::Pcr => {
                let validated = self.pcr.cross_validate(training, inner)?;
                let best = validated.best();
                Ok(Tuned {
                    components: Some(best.components),
                    ..tuned(&best.model, true, &validated.whole.device)
                })
            }
            Method::BestSubset | Method::Forward => {
                let subsets =
                    self.subsets[usize::from(method == Method::Forward)].cross_validate(training, inner)?;
                let best = subsets.pick(Criterion::Cv).unwrap_or(&subsets.sizes[0]);
                Ok(tuned(&best.model, true, &subsets.device))
            }
        }
    }
}

/// The model that a method makes of one fold's training rows.
struct Tuned {
    model: Linear,
    components: Option<usize>,
    converged: bool,
    device: Device,
}

/// An elastic net on a borrowed backend.
struct Net<'a>(Settings, &'a dyn Backend);

impl Estimator for Net<'_> {
    fn parts(&self) -> (&Settings, &dyn Backend) {
        (&self.0, self.1)
    }
}

/// The weight of each fold, given the fold of each row.
fn fold_weights(problem: &Problem, folds: &[Option<usize>]) -> Vec<f64> {
    let mut weights = vec![0.0; folds.iter().flatten().max().map_or(0, |last| last + 1)];
    for (row, fold) in folds.iter().enumerate() {
        fold.iter().for_each(|&fold| weights[fold] += problem.weight(row));
    }
    weights
}
