//! From flags to the library's types.

use anyhow::{Result, bail};
use shrink::prelude::*;
use shrink::{Gpu, GpuOptions, LambdaScale, PerColumn, Precision};
use shrink_io::{Dataset, Roles, Source};

use crate::arguments::{self, Data, GpuPrecision, Model, Run};
use crate::output::say;
use crate::values::Assignment;

const CREDIT: &str = "example:credit";

/// Starts the threads, and reads the data. `label` names a column of folds, groups or strata.
pub fn read(data: &Data, run: &Run, label: Option<&String>) -> Result<Dataset> {
    if let Some(threads) = run.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    let roles = Roles {
        target: data.target.clone(),
        features: data.features.clone(),
        drop: data.drop.clone(),
        categorical: data.categorical.clone(),
        missing: match data.missing {
            arguments::Missing::Refuse => shrink_io::Missing::Refuse,
            arguments::Missing::Drop => shrink_io::Missing::Drop,
            arguments::Missing::Mean => shrink_io::Missing::Mean,
        },
        weights: data.weights.clone(),
        offset: data.offset.clone(),
        label: label.cloned(),
    };
    let source = match data.path.as_os_str() == CREDIT {
        true => Source::Bytes { name: CREDIT, bytes: include_bytes!("../data/credit.csv") },
        false => Source::Path(&data.path),
    };
    let dataset = shrink_io::read(source, &roles)?;
    dataset.notices.iter().for_each(|notice| say("note", notice));
    Ok(dataset)
}

pub fn problem(data: &Dataset) -> Result<Problem<'_>> {
    let mut problem = Problem::new(Matrix::column_major(&data.x, data.rows, data.features.len())?, &data.y)?;
    if let Some(weights) = &data.weights {
        problem = problem.weights(weights)?;
    }
    if let Some(offset) = &data.offset {
        problem = problem.offset(offset)?;
    }
    Ok(problem)
}

pub fn backend(run: &Run) -> Result<Backend> {
    let precision = match run.gpu_precision {
        GpuPrecision::Auto => None,
        GpuPrecision::F64 => Some(Precision::F64),
        GpuPrecision::F32 => Some(Precision::F32),
    };
    let options = GpuOptions { adapter: run.device.clone(), precision, software: true };
    Ok(match (run.backend, &run.device) {
        (arguments::Backend::Auto, None) => Backend::auto_with(options),
        (arguments::Backend::Cpu, None) => Backend::cpu(),
        (arguments::Backend::Cpu, Some(_)) => {
            bail!("--device names a GPU, so it has no use with --backend cpu")
        }
        _ => Gpu::open(&options)?.into(),
    })
}

impl Run {
    /// The memory budget in bytes.
    pub fn budget(&self) -> Option<u64> {
        self.memory_budget.map(|megabytes| megabytes.saturating_mul(1_000_000))
    }
}

pub fn estimator(alphas: &[f64], model: &Model, run: &Run, data: &Dataset) -> Result<ElasticNet> {
    let mut net = ElasticNet::with_alphas(alphas.iter().copied())
        .backend(backend(run)?)
        .lambda_scale(match model.lambda_scale {
            arguments::LambdaScale::Glmnet => LambdaScale::Glmnet,
            arguments::LambdaScale::Textbook => LambdaScale::Textbook,
        })
        .standardize(!model.no_standardize)
        .intercept(!model.no_intercept)
        .scale_response(!model.no_scale_response)
        .penalty_factors(per_column(&model.penalty_factor, 1.0, data)?)
        .lower(per_column(&model.lower, f64::NEG_INFINITY, data)?)
        .upper(per_column(&model.upper, f64::INFINITY, data)?);
    if let Some(lambdas) = &model.lambda {
        net = net.lambdas(lambdas.0.iter().copied());
    }
    if let Some(count) = model.n_lambda {
        net = net.n_lambda(count);
    }
    if let Some(ratio) = model.lambda_min_ratio {
        net = net.lambda_min_ratio(ratio);
    }
    if let Some(tolerance) = model.tolerance {
        net = net.tolerance(tolerance);
    }
    if let Some(power) = model.adaptive {
        net = net.adaptive(power);
    }
    if let Some(bytes) = run.budget() {
        net = net.memory_budget(bytes);
    }
    Ok(net)
}

impl arguments::Validation {
    /// The column of folds, groups or strata, if any.
    pub fn label(&self) -> Option<&String> {
        self.fold_column.as_ref().or(self.group_column.as_ref()).or(self.strata_column.as_ref())
    }

    /// Whether any flag but the seed differs from its default.
    pub fn is_set(&self) -> bool {
        let has_scheme = self.stratify || self.time_ordered || self.leave_one_out || self.holdout.is_some();
        has_scheme
            || self.label().is_some()
            || (self.folds, self.repeats, self.measure()) != (10, 1, Measure::Mse)
    }

    pub fn validation(&self, data: &Dataset) -> Validation {
        Validation::new(self.folds(data)).measure(self.measure())
    }

    pub fn folds(&self, data: &Dataset) -> Folds {
        let folds = match (&data.labels, self.holdout) {
            (Some(labels), _) if self.fold_column.is_some() => Folds::given(labels.clone()),
            (_, Some(share)) => Folds::holdout(share),
            _ if self.leave_one_out => Folds::leave_one_out(),
            _ => self.counted(self.folds, data),
        };
        folds.seed(self.seed).repeats(self.repeats)
    }

    /// The folds that tune a model inside each of [`folds`](Self::folds): `count` of them, or the same scheme.
    pub fn inner(&self, count: Option<usize>, data: &Dataset) -> Folds {
        count.map_or_else(|| self.folds(data), |count| self.counted(count, data).seed(self.seed))
    }

    /// `k` folds that respect any groups, strata or order in time.
    fn counted(&self, k: usize, data: &Dataset) -> Folds {
        match data.labels.clone() {
            Some(labels) if self.group_column.is_some() => Folds::grouped(k, labels),
            Some(labels) if self.strata_column.is_some() => Folds::stratified_by(k, labels),
            _ if self.stratify => Folds::stratified(k),
            _ if self.time_ordered => Folds::time_ordered(k),
            _ => Folds::shuffled(k),
        }
    }

    pub fn measure(&self) -> Measure {
        match self.measure {
            arguments::Measure::Mse => Measure::Mse,
            arguments::Measure::Rmse => Measure::Rmse,
            arguments::Measure::Mae => Measure::Mae,
        }
    }
}

/// A value with a name outranks one without, wherever it stands.
fn per_column(assignments: &[Assignment], default: f64, data: &Dataset) -> Result<PerColumn> {
    let shared = assignments.iter().rfind(|assignment| assignment.name.is_none());
    let shared = shared.map_or(default, |assignment| assignment.value);
    let mut values = Vec::new();
    for Assignment { name, value } in assignments {
        if let Some(name) = name {
            values.resize(data.features.len(), shared);
            values[data.feature_indices(name)?].fill(*value);
        }
    }
    Ok(if values.is_empty() { shared.into() } else { values.into() })
}
