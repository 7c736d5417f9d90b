//! Every call that the benchmark makes to the library.

use std::time::Instant;

use anyhow::Result;
use shrink::prelude::*;
use shrink::{CrossValidation, Gpu, Model, Path};

use super::Case;
use super::options::Device;
use super::workloads::Job;
use crate::data::Entries;
use crate::optimality::Solution;

/// One of our backends, already open.
pub struct Contender {
    pub name: &'static str,
    pub device: Device,
    /// Whether the GPU is only emulated.
    pub software: bool,
    backend: Backend,
}

/// A result as the library returns it, so that making it dense is neither timed nor counted.
pub enum Fitted {
    Path(Path),
    Cv(Box<CrossValidation>),
}

/// Opens the `wanted` backends, the CPU first. If none is named, those are the CPU and any hardware GPU.
pub fn open(wanted: &[Device]) -> Result<Vec<Contender>> {
    let mut contenders = Vec::new();
    if wanted.is_empty() || wanted.contains(&Device::Cpu) {
        contenders.push(Contender {
            name: "shrink, CPU",
            device: Device::Cpu,
            software: false,
            backend: Backend::cpu(),
        });
    }
    if wanted == [Device::Cpu] {
        return Ok(contenders);
    }
    if wanted.is_empty() && shrink::adapters().iter().all(|adapter| adapter.software) {
        println!("No hardware GPU; `--backend gpu` accepts a software adapter");
        return Ok(contenders);
    }
    let start = Instant::now();
    let gpu = Gpu::new()?;
    println!("Opened {} in {:.2} s", gpu.adapter().name, start.elapsed().as_secs_f64());
    let software = gpu.adapter().software;
    let name = if software { "shrink, software adapter" } else { "shrink, GPU" };
    contenders.push(Contender { name, device: Device::Gpu, software, backend: gpu.into() });
    Ok(contenders)
}

impl Contender {
    /// Does the whole job from the caller's arrays, input checks and any upload included.
    pub fn fit(&self, case: &Case, tolerance: Option<f64>) -> Result<Fitted> {
        let Case { workload, data, .. } = case;
        let (n, p) = (data.rows, data.columns);
        let x = match (&case.row_major, &data.x) {
            (Some(values), _) => Matrix::row_major(values, n, p)?,
            (None, Entries::ColumnMajor(values)) => Matrix::column_major(values, n, p)?,
            (None, Entries::Csc { starts, rows, values }) => Matrix::csc((n, p), starts, rows, values)?,
        };
        let problem = Problem::new(&x, &data.y)?;
        let mut net = ElasticNet::with_alphas(workload.alphas.clone())
            .n_lambda(workload.n_lambda)
            .lambda_min_ratio(workload.lambda_min_ratio)
            .backend(self.backend.clone());
        if let Some(tolerance) = tolerance {
            net = net.tolerance(tolerance);
        }
        Ok(match workload.job {
            Job::Path => Fitted::Path(net.fit(&problem)?),
            Job::Cv => Fitted::Cv(Box::new(net.cross_validate(&problem, Folds::given(case.folds.clone()))?)),
        })
    }
}

impl Fitted {
    /// The models to check.
    pub fn solutions(self) -> Vec<Solution> {
        let solution = |model: &Model| Solution {
            alpha: model.alpha(),
            lambda: model.lambda(),
            intercept: model.intercept(),
            coefficients: model.coefficients(),
        };
        match self {
            Self::Path(path) => path.models().iter().map(solution).collect(),
            Self::Cv(cv) => vec![solution(cv.best())],
        }
    }
}
