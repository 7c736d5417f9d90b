//! The elastic net, as users set it up.

use std::ops::ControlFlow;

use crate::driver::{Data, Engine};
use crate::settings::Settings;
use crate::{Backend, Error, Family, LambdaScale, Model, Path, PerColumn, Progress, Result, Source};

/// A penalised regression that is ready to be fitted. Cross-validation and resampling build on this trait.
pub trait Estimator {
    /// Its options and its backend.
    #[doc(hidden)]
    fn parts(&self) -> (&Settings, &dyn Backend);

    /// Solves the model at every λ of the path.
    fn fit(&self, source: &(impl Source + ?Sized)) -> Result<Path> {
        let (settings, backend) = self.parts();
        fit(source.data(), settings, backend)
    }

    /// Solves the model at one λ, on the grid or off it. Nothing is interpolated.
    fn fit_at(&self, source: &(impl Source + ?Sized), lambda: f64) -> Result<Model> {
        let (settings, backend) = self.parts();
        let path =
            fit(source.data(), &Settings { lambdas: Some(vec![lambda]), ..settings.clone() }, backend)?;
        Ok(path.models()[0].clone())
    }
}

fn fit(data: Data, settings: &Settings, backend: &dyn Backend) -> Result<Path> {
    let (models, device) = Engine::run(data, settings, backend, 1, |engine| {
        let alpha = settings.only_alpha()?;
        let whole = engine.whole_for(alpha)?;
        let lambdas = whole.grid(alpha)?;
        engine.expect(lambdas.len());
        engine.models(&whole, alpha, settings.gammas[0], &lambdas)
    })?;
    Ok(Path::new(models, device))
}

impl Settings {
    /// The α of a single path.
    pub fn only_alpha(&self) -> Result<f64> {
        for (name, values) in [("the number of alphas", &self.alphas), ("the number of gammas", &self.gammas)]
        {
            if values.len() != 1 {
                let allowed = "1 for a single path; cross-validation chooses among several";
                return Err(Error::Setting { name, value: values.len() as f64, allowed });
            }
        }
        Ok(self.alphas[0])
    }
}

/// Ridge, the lasso and everything between, on the backend `B`.
///
/// With weights w that sum to 1, standardized columns z and penalty factors v, a model minimises
///
/// ```text
/// ½ Σ w_i (y_i − b0 − z_i·b)²  +  λ Σ v_j ( α |b_j| + (1 − α) b_j² / (2 s_y) )
/// ```
///
/// where s_y is the standard deviation of the response. A λ from glmnet gives the same model here.
/// Options are checked when the model is fitted.
#[derive(Clone, Debug)]
#[must_use]
pub struct ElasticNet<B> {
    settings: Settings,
    backend: B,
}

impl<B: Backend + Default> ElasticNet<B> {
    /// The lasso: α = 1.
    pub fn lasso() -> Self {
        Self::with_alpha(1.0)
    }

    /// Ridge regression: α = 0.
    pub fn ridge() -> Self {
        Self::with_alpha(0.0)
    }

    /// The elastic net with one mix α, from 0 to 1.
    pub fn with_alpha(alpha: f64) -> Self {
        Self::with_alphas([alpha])
    }

    /// The elastic net with several α, for cross-validation to choose among.
    pub fn with_alphas(alphas: impl IntoIterator<Item = f64>) -> Self {
        Self {
            settings: Settings { alphas: alphas.into_iter().collect(), ..Settings::default() },
            backend: B::default(),
        }
    }
}

impl<B: Backend> ElasticNet<B> {
    /// Runs on another backend.
    pub fn backend<C: Backend>(self, backend: C) -> ElasticNet<C> {
        ElasticNet { settings: self.settings, backend }
    }

    /// The distribution of the response, gaussian by default. The others need the rows in memory.
    ///
    /// Their objective has the weighted mean negative log-likelihood in place of the squares, and s_y = 1.
    pub fn family(mut self, family: Family) -> Self {
        self.settings.family = family;
        self
    }

    /// Solves at these λ, given in any order, instead of on an automatic grid.
    pub fn lambdas(mut self, lambdas: impl IntoIterator<Item = f64>) -> Self {
        self.settings.lambdas = Some(lambdas.into_iter().collect());
        self
    }

    /// The length of the automatic grid, 100 by default. It starts where every coefficient is zero.
    pub fn n_lambda(mut self, count: usize) -> Self {
        self.settings.n_lambda = Some(count);
        self
    }

    /// The automatic grid's last λ over its first: by default 1e-4, or 0.01 with fewer rows than predictors.
    pub fn lambda_min_ratio(mut self, ratio: f64) -> Self {
        self.settings.lambda_min_ratio = Some(ratio);
        self
    }

    /// Whether the automatic grid starts exactly where the first coefficient leaves zero, as scikit-learn's does.
    ///
    /// By default it starts where glmnet's does, which ignores the bounds and takes α to be at least 0.001.
    pub fn exact_start(mut self, exact: bool) -> Self {
        self.settings.exact_start = exact;
        self
    }

    /// What λ means, both as given and as reported. Standardizing is a choice of its own.
    pub fn lambda_scale(mut self, scale: LambdaScale) -> Self {
        self.settings.lambda_scale = scale;
        self
    }

    /// The largest [`Model::kkt`] that counts as converged, 1e-7 by default.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Whether the penalty treats predictors as if each had a standard deviation of 1, as it does by default.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.settings.standardize = standardize;
        self
    }

    /// Whether models have an intercept, as they do by default. It is never penalised.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.settings.intercept = intercept;
        self
    }

    /// Whether the ridge term is divided by s_y, as it is by default. scikit-learn does not divide it.
    pub fn scale_response(mut self, scale_response: bool) -> Self {
        self.settings.scale_response = scale_response;
        self
    }

    /// How strongly each predictor is penalised, 0 for not at all. They are rescaled to average 1.
    pub fn penalty_factors(mut self, factors: impl Into<PerColumn>) -> Self {
        self.settings.penalty_factors = factors.into();
        self
    }

    /// The least value of the coefficients, in the data's units. A constant predictor still gets 0.
    pub fn lower(mut self, bounds: impl Into<PerColumn>) -> Self {
        self.settings.lower = bounds.into();
        self
    }

    /// The greatest value of the coefficients, in the data's units. A constant predictor still gets 0.
    pub fn upper(mut self, bounds: impl Into<PerColumn>) -> Self {
        self.settings.upper = bounds.into();
        self
    }

    /// Relaxes each model to γ · (the penalised fit) + (1 − γ) · (least squares on the predictors it selected).
    ///
    /// A path takes one γ. Cross-validation chooses among several, usually 0, 0.25, 0.5, 0.75 and 1.
    pub fn relaxed(mut self, gammas: impl IntoIterator<Item = f64>) -> Self {
        self.settings.gammas = gammas.into_iter().collect();
        self
    }

    /// The adaptive lasso: each penalty factor is divided by |b_j / s_y| to this power, usually 1.
    ///
    /// b comes from a first ridge fit on standardized predictors at λ = s_y · p / n, made inside each training set.
    /// The new factors are not rescaled, so that a λ means the same in every fold.
    pub fn adaptive(mut self, power: f64) -> Self {
        self.settings.adaptive = Some(power);
        self
    }

    /// The bytes that a job may use beside the data: by default, two thirds of the machine's memory.
    ///
    /// A smaller budget leads to a slower method where there is one, and otherwise to [`Error::Memory`].
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.settings.memory_budget = Some(bytes);
        self
    }

    /// Calls `monitor` as models are finished, from any thread. `Break` ends the job with [`Error::Cancelled`].
    pub fn monitor(mut self, monitor: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.settings.set_monitor(monitor);
        self
    }
}

impl<B: Backend> Estimator for ElasticNet<B> {
    fn parts(&self) -> (&Settings, &dyn Backend) {
        (&self.settings, &self.backend)
    }
}
