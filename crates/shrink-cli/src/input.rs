//! From flags to the library's types.

use anyhow::{Result, anyhow};
use shrink::prelude::*;
use shrink::{Error, Gpu, GpuOptions, LambdaScale, Precision};
use shrink_io::{Dataset, Roles, Source, printable};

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
    Ok(match run.backend {
        arguments::Backend::Auto => Backend::auto_with(options),
        arguments::Backend::Cpu => Backend::cpu(),
        arguments::Backend::Gpu => Gpu::open(&options)?.into(),
    })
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
    if let Some(megabytes) = run.memory_budget {
        net = net.memory_budget(megabytes.saturating_mul(1_000_000));
    }
    Ok(net)
}

impl arguments::Validation {
    /// The column of folds, groups or strata, if any.
    pub fn label(&self) -> Option<&String> {
        self.fold_column.as_ref().or(self.group_column.as_ref()).or(self.strata_column.as_ref())
    }

    pub fn folds(&self, data: &Dataset) -> Folds {
        let folds = match (data.labels.clone(), self.holdout) {
            (Some(labels), _) if self.group_column.is_some() => Folds::grouped(self.folds, labels),
            (Some(labels), _) if self.strata_column.is_some() => Folds::stratified_by(self.folds, labels),
            (Some(labels), _) => Folds::given(labels),
            (_, Some(share)) => Folds::holdout(share),
            _ if self.stratify => Folds::stratified(self.folds),
            _ if self.time_ordered => Folds::time_ordered(self.folds),
            _ if self.leave_one_out => Folds::leave_one_out(),
            _ => Folds::shuffled(self.folds),
        };
        folds.seed(self.seed).repeats(self.repeats)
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
fn per_column(assignments: &[Assignment], default: f64, data: &Dataset) -> Result<Vec<f64>> {
    let shared = assignments.iter().rfind(|assignment| assignment.name.is_none());
    let mut values = vec![shared.map_or(default, |assignment| assignment.value); data.features.len()];
    for Assignment { name, value } in assignments {
        if let Some(name) = name {
            values[data.feature_indices(name)?].fill(*value);
        }
    }
    Ok(values)
}

/// The library numbers its columns, and the user knows them by name.
pub fn named(error: Error, data: &Dataset) -> anyhow::Error {
    match error {
        Error::PenaltyFactor { column, .. } | Error::CrossedBounds { column, .. } => {
            let name = format!("'{}'", printable(&data.features[column]));
            anyhow!(error.to_string().replacen(&format!("column {column}"), &name, 1))
        }
        _ => error.into(),
    }
}
