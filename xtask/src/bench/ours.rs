//! Every call that the benchmark makes to the library.

use std::time::Instant;

use anyhow::Result;
use shrink::prelude::*;
use shrink::ridge::{Choice, Ridge, Rule};
use shrink::subset::{Selection, Subsets};
use shrink::{Bootstrap, CrossValidation, Gpu, Linear, Model, Path};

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
    Subsets(Subsets),
    Bootstrap(Box<Bootstrap>),
    Ridge(Box<Choice>),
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
            Job::Subset => {
                Fitted::Subsets(Selection::<Backend>::best().backend(self.backend.clone()).fit(&problem)?)
            }
            Job::Bootstrap => {
                let lambda = case.grid(1.0)[workload.n_lambda - 1];
                Fitted::Bootstrap(Box::new(net.bootstrap(
                    &problem,
                    lambda,
                    Resampling::rows(workload.replicates),
                )?))
            }
            Job::RidgeLoo => {
                let ridge = Ridge::<Backend>::new().backend(self.backend.clone()).rule(Rule::LeaveOneOut);
                Fitted::Ridge(Box::new(ridge.lambdas(case.grid(0.0)).fit(&problem)?))
            }
        })
    }
}

impl Fitted {
    /// The models to check, as a peer would give them.
    pub fn solutions(self) -> Vec<Solution> {
        let linear = |alpha: f64, lambda: f64, model: &Linear| Solution {
            alpha,
            lambda,
            intercept: model.intercept(),
            coefficients: model.coefficients(),
        };
        let solution = |model: &Model| linear(model.alpha(), model.lambda(), model);
        match self {
            Self::Path(path) => path.models().iter().map(solution).collect(),
            Self::Cv(cv) => vec![solution(cv.best())],
            Self::Subsets(subsets) => {
                subsets.sizes[1..].iter().map(|subset| linear(0.0, 0.0, &subset.model)).collect()
            }
            Self::Bootstrap(bootstrap) => {
                let model = || solution(&bootstrap.model);
                vec![model(), Solution { coefficients: bootstrap.se.clone(), ..model() }]
            }
            Self::Ridge(choice) => vec![linear(0.0, choice.lambda, &choice.model)],
        }
    }
}
