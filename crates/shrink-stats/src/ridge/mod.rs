//! Ridge regression with its standard errors, tests, variance and bias, and the rules for choosing its penalty.
//!
//! With Z the predictors, centred and scaled to length 1, the fit is b = (ZᵀZ + kI)⁻¹Zᵀy. So k = 0 is least
//! squares, and k is glmnet's λ over the standard deviation of y. Weights are rescaled to average 1. One
//! decomposition serves every k.
//!
//! ```
//! use shrink_core::Problem;
//! use shrink_stats::ridge::Rule;
//! # type Ridge = shrink_stats::ridge::Ridge<shrink_cpu::Cpu>;
//!
//! let x = nalgebra::DMatrix::from_fn(60, 5, |i, j| (i as f64).sin() + 0.1 * ((i * (j + 2)) as f64).cos());
//! let y: Vec<f64> = (0..60).map(|i| (i as f64).sin() + 0.1 * ((i * i) as f64).cos()).collect();
//! let problem = Problem::new(&x, &y)?;
//!
//! let choice = Ridge::new().rule(Rule::LeaveOneOut).fit(&problem)?;
//! let analysis = Ridge::new().ks([0.0, choice.k]).analyse(&problem)?;
//! assert!(analysis.fits[1].variance.unwrap() < analysis.fits[0].variance.unwrap());
//! # Ok::<(), shrink_core::Error>(())
//! ```

mod choose;
mod figures;
mod inference;
mod press;
#[doc(hidden)]
pub mod responses;
mod result;

use std::ops::ControlFlow;

use shrink_core::driver::{Settings, Training};
use shrink_core::{Backend, Error, LambdaScale, MAX_LAMBDAS, Progress, Result, Source};

use self::choose::Chosen;
pub use self::choose::{Rule, k_with_df};
use self::figures::Summary;
pub use self::result::{Absent, Analysis, Choice, Curve, Estimate, Figure, Fit, Suggestions, shrinkage};
use crate::spectrum::{Components, Job};

/// Whose definitions the figures follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    /// Those that equal R's `lm` at k = 0.
    #[default]
    Standard,
    /// Those of the R package lmridge, which charges no degree of freedom for the intercept. Rules choose the same
    /// k under both.
    Lmridge,
}

/// The ridge analysis, on the backend `B`. Options are checked when it is run.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Ridge<B> {
    options: Options,
    backend: B,
}

#[derive(Clone, Debug, Default)]
struct Options {
    penalties: Option<Vec<f64>>,
    are_lambdas: bool,
    rule: Option<Rule>,
    convention: Convention,
    skips_press: bool,
    covariance: bool,
    settings: Settings,
}

impl<B: Backend + Default> Ridge<B> {
    /// Ridge at the k that generalized cross-validation chooses.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<B: Backend> Ridge<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend>(self, backend: C) -> Ridge<C> {
        Ridge { options: self.options, backend }
    }

    /// The values of k, in any order: those to analyse or, with a [`rule`](Self::rule), those to choose among.
    pub fn ks(mut self, ks: impl IntoIterator<Item = f64>) -> Self {
        (self.options.penalties, self.options.are_lambdas) = (Some(ks.into_iter().collect()), false);
        self
    }

    /// Like [`ks`](Self::ks), with the penalties given as λ.
    pub fn lambdas(self, lambdas: impl IntoIterator<Item = f64>) -> Self {
        let mut ridge = self.ks(lambdas);
        ridge.options.are_lambdas = true;
        ridge
    }

    /// What the given λ mean, as for the elastic net on standardized predictors. Results always carry glmnet's.
    pub fn lambda_scale(mut self, scale: LambdaScale) -> Self {
        self.options.settings.lambda_scale = scale;
        self
    }

    /// How k is chosen, by [`Rule::Gcv`] unless told.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.options.rule = Some(rule);
        self
    }

    /// Whose definitions an analysis follows.
    pub fn convention(mut self, convention: Convention) -> Self {
        self.options.convention = convention;
        self
    }

    /// Whether an analysis gives PRESS, as it does by default. That takes another pass over the rows.
    pub fn press(mut self, press: bool) -> Self {
        self.options.skips_press = !press;
        self
    }

    /// Whether an analysis gives each fit's [covariance matrix](Fit::covariance), which by default it does not.
    pub fn covariance(mut self, covariance: bool) -> Self {
        self.options.covariance = covariance;
        self
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.options.settings.memory_budget = Some(bytes);
        self
    }

    /// Calls `monitor` from any thread as the work goes on; progress counts any folds.
    ///
    /// `Break` ends the job with [`Error::Cancelled`].
    pub fn monitor(mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.options.settings.set_monitor(monitor);
        self
    }

    /// Chooses k by the rule and fits that model, computing nothing that the rule does not need.
    pub fn fit(&self, source: &(impl Source + ?Sized)) -> Result<Choice> {
        self.options.fit(Job {
            data: source.data(),
            settings: &self.options.settings,
            backend: &self.backend,
        })
    }

    /// Gives every figure: at each given k if there is no rule, and otherwise at the chosen one.
    pub fn analyse(&self, source: &(impl Source + ?Sized)) -> Result<Analysis> {
        self.options.analyse(Job {
            data: source.data(),
            settings: &self.options.settings,
            backend: &self.backend,
        })
    }
}

impl Options {
    fn fit(&self, job: Job) -> Result<Choice> {
        self.check()?;
        let (chosen, device) = match &self.rule {
            Some(Rule::CrossValidation(validation)) => choose::validate(job, validation, self)?,
            _ => job.whole(self.search_bytes(), |whole, components| {
                self.choose(&Summary::new(whole, components))
            })?,
        };
        Ok(chosen.on(device))
    }

    fn analyse(&self, job: Job) -> Result<Analysis> {
        self.check()?;
        let validated =
            matches!(self.rule, Some(Rule::CrossValidation(_))).then(|| self.fit(job)).transpose()?;
        let listed = self.penalties.as_ref().filter(|_| self.rule.is_none());
        let (p, count) = (job.data.predictors() as u64, listed.map_or(1, Vec::len) as u64);
        let matrices = if self.covariance { (8 * (count + 2)).saturating_mul(p + 1) } else { 0 };
        let bytes = (p + 2).saturating_mul(matrices.saturating_add(160 * count));
        let work = |whole: &Training, components: &Components| {
            let summary = Summary::new(whole, components);
            let (ks, chosen) = match (&validated, listed) {
                (Some(choice), _) => (vec![choice.k], None),
                (None, Some(_)) => (self.ks(whole)?.unwrap_or_default(), None),
                (None, None) => self.choose(&summary).map(|chosen| (vec![chosen.k], Some(chosen)))?,
            };
            let fits = inference::fits(&summary, &ks, self)?;
            Ok((
                fits,
                chosen,
                components.values.clone(),
                summary.condition_number(),
                choose::suggest(&summary),
            ))
        };
        let ((fits, chosen, eigenvalues, condition_number, suggestions), device) =
            job.whole(bytes.saturating_add(self.search_bytes()), work)?;
        let choice = chosen.map(|chosen| chosen.on(device.clone())).or(validated);
        Ok(Analysis { fits, choice, eigenvalues, condition_number, suggestions, device })
    }

    fn choose(&self, summary: &Summary) -> Result<Chosen> {
        choose::by_rule(summary, self.rule.as_ref().unwrap_or(&Rule::Gcv), self.ks(summary.whole)?)
    }

    /// PRESS keeps a sum for each k and each of a few blocks of rows.
    fn search_bytes(&self) -> u64 {
        8 * 64 * self.penalties.as_ref().map_or(0, Vec::len) as u64
    }

    fn check(&self) -> Result<()> {
        let Some(penalties) = &self.penalties else {
            return Ok(());
        };
        if !(1..=MAX_LAMBDAS).contains(&penalties.len()) {
            let value = penalties.len() as f64;
            return Err(Error::Setting {
                name: "the number of penalties",
                value,
                allowed: "from 1 to 1000000",
            });
        }
        match penalties.iter().find(|value| !(0.0..f64::INFINITY).contains(*value)) {
            Some(&value) if self.are_lambdas => Err(Error::Lambda(value)),
            Some(&value) => Err(Error::Setting { name: "k", value, allowed: "finite and 0 or more" }),
            None => Ok(()),
        }
    }

    /// The given penalties as values of k.
    fn ks(&self, whole: &Training) -> Result<Option<Vec<f64>>> {
        let divisor = match (self.are_lambdas, self.settings.lambda_scale) {
            (false, _) => 1.0,
            (true, LambdaScale::Glmnet) => whole.response_scale(),
            (true, LambdaScale::Textbook) => whole.total_weight(),
        };
        let k = |penalty: &f64| match penalty / divisor {
            f64::INFINITY => Err(Error::Overflow { what: "the k of that lambda" }),
            k => Ok(k.abs()),
        };
        self.penalties.as_ref().map(|penalties| penalties.iter().map(k).collect()).transpose()
    }
}
