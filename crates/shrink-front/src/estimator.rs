//! From options to the library's backends and estimators.

use shrink::{ElasticNet, Gpu, GpuOptions, PerColumn, Precision};

use crate::{Backend, ByColumn, GpuPrecision, Names, Options, Result};

const RELAXED: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

impl Options {
    /// Opens the backend. A GPU takes a while to open, so keep it for [`Job::backend`](crate::Job::backend).
    pub fn open_backend(&self) -> Result<shrink::Backend> {
        let precision = match self.gpu_precision {
            GpuPrecision::Auto => None,
            GpuPrecision::F64 => Some(Precision::F64),
            GpuPrecision::F32 => Some(Precision::F32),
        };
        let options = GpuOptions { adapter: self.device.clone(), precision, software: true };
        Ok(match (self.backend, &self.device) {
            (Backend::Auto, None) => shrink::Backend::auto_with(options),
            (Backend::Cpu, _) => shrink::Backend::cpu(),
            _ => Gpu::open(&options)?.into(),
        })
    }

    /// The elastic net for data with so many `predictors`. It is on the default backend, not [this one](Self::open_backend).
    pub fn estimator(&self, names: &Names, predictors: usize) -> Result<ElasticNet> {
        let per_column = |values: &Option<ByColumn>, default: f64| match values {
            Some(values) => values.resolve(default, names, predictors),
            None => Ok(PerColumn::All(default)),
        };
        let mut net = ElasticNet::with_alphas(self.alphas().iter().copied())
            .family(self.family.into())
            .relaxed(self.gammas().iter().copied())
            .lambda_scale(self.lambda_scale.into())
            .standardize(self.standardize)
            .intercept(self.intercept)
            .scale_response(self.scale_response)
            .penalty_factors(per_column(&self.penalty_factor, 1.0)?)
            .lower(per_column(&self.lower, f64::NEG_INFINITY)?)
            .upper(per_column(&self.upper, f64::INFINITY)?);
        net = with(net, self.lambdas.clone(), ElasticNet::lambdas);
        net = with(net, self.n_lambda, ElasticNet::n_lambda);
        net = with(net, self.lambda_min_ratio, ElasticNet::lambda_min_ratio);
        net = with(net, self.tolerance, ElasticNet::tolerance);
        net = with(net, self.adaptive, ElasticNet::adaptive);
        Ok(with(net, self.budget(), ElasticNet::memory_budget))
    }

    /// The memory budget in bytes, if one is given.
    pub fn budget(&self) -> Option<u64> {
        self.memory_budget.map(|megabytes| megabytes.saturating_mul(1_000_000))
    }

    pub(crate) fn alphas(&self) -> &[f64] {
        self.alpha.as_deref().unwrap_or(&[1.0])
    }

    pub(crate) fn gammas(&self) -> &[f64] {
        self.gamma.as_deref().unwrap_or(if self.relax { &RELAXED } else { &[1.0] })
    }
}

/// Calls a builder's method if there is a value for it.
pub(crate) fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

impl ByColumn {
    fn resolve(&self, default: f64, names: &Names, predictors: usize) -> Result<PerColumn> {
        let named = match self {
            Self::All(value) => return Ok(PerColumn::All(*value)),
            Self::Each(values) => return Ok(values.clone().into()),
            Self::Named(named) => named,
        };
        let own = || named.iter().filter(|(name, _)| !name.is_empty());
        let columns = names.find(own().map(|(name, _)| name), predictors)?;
        let mut found: Vec<_> = columns.into_iter().zip(own().map(|(_, value)| *value)).collect();
        // An indicator outranks its category.
        found.sort_by_key(|(columns, _)| std::cmp::Reverse(columns.len()));
        let mut values = vec![named.get("").copied().unwrap_or(default); predictors];
        found.into_iter().for_each(|(columns, value)| values[columns].fill(value));
        Ok(values.into())
    }
}
