//! Every call that the benchmark makes to the library.

use std::time::Instant;

use anyhow::Result;
use shrink::prelude::*;
use shrink::ridge::{Choice, Ridge, Rule};
use shrink::subset::{Selection, Subsets};
use shrink::{Bootstrap, CrossValidation, Gpu, GpuOptions, Linear, Model, Path};
use shrink_core::Backend as _;
use shrink_core::backend::Work;

use super::options::Device;
use super::workloads::Job;
use super::{Case, Repeat, Stages};
use crate::data::Entries;
use crate::optimality::Solution;

/// One of our backends, already open.
pub struct Contender {
    pub name: &'static str,
    pub device: Device,
    /// Whether the GPU is only emulated.
    pub software: bool,
    /// The seconds that it took to open.
    pub opening: f64,
    backend: Backend,
    gpu: Option<Gpu>,
}

/// One timed run.
pub struct Run {
    pub seconds: f64,
    pub fitted: Fitted,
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
pub fn open(wanted: &[Device], adapter: Option<&str>) -> Result<Vec<Contender>> {
    let wanted: &[Device] = if !wanted.is_empty() {
        wanted
    } else if adapter.is_none() && shrink::adapters().iter().all(|adapter| adapter.software) {
        println!("No hardware GPU; `--backend gpu` accepts a software adapter");
        &[Device::Cpu]
    } else {
        &[Device::Cpu, Device::Gpu]
    };
    let open = |device| {
        let contender = Contender::open(device, adapter)?;
        if let Some(gpu) = &contender.gpu {
            println!("Opened {} in {:.2} s", gpu.adapter().name, contender.opening);
        }
        contender.wake();
        Ok(contender)
    };
    [Device::Cpu, Device::Gpu, Device::Auto]
        .into_iter()
        .filter(|device| wanted.contains(device))
        .map(open)
        .collect()
}

impl Contender {
    /// Any GPU is the best one with `adapter` in its name.
    pub fn open(device: Device, adapter: Option<&str>) -> Result<Self> {
        let start = Instant::now();
        let options = GpuOptions { adapter: adapter.map(str::to_owned), precision: None, software: true };
        let gpu = (device == Device::Gpu).then(|| Gpu::open(&options)).transpose()?;
        let software = gpu.as_ref().is_some_and(|gpu| gpu.adapter().software);
        let (name, backend) = match gpu.clone() {
            Some(gpu) => (if software { "shrink, software adapter" } else { "shrink, GPU" }, gpu.into()),
            None if device == Device::Auto => ("shrink, auto", Backend::auto_with(options)),
            None => ("shrink, CPU", Backend::cpu()),
        };
        Ok(Self { name, device, software, opening: start.elapsed().as_secs_f64(), backend, gpu })
    }

    /// Makes `auto` open its device, by asking where it would run a very large job.
    pub fn wake(&self) {
        let work = Work {
            rows: 1 << 22,
            predictors: 1 << 14,
            sparse: false,
            iterates: false,
            grams: 1,
            paths: 1,
            lambdas: 1,
        };
        self.backend.delegate(&work);
    }

    /// The fastest of several runs.
    pub fn time(&self, case: &Case, tolerance: Option<f64>, repeat: Repeat) -> Result<Run> {
        let run = || -> Result<Run> {
            let start = Instant::now();
            let fitted = self.fit(case, tolerance)?;
            Ok(Run { seconds: start.elapsed().as_secs_f64(), fitted })
        };
        repeat.best(run, |run| run.seconds)
    }

    /// Where a GPU's time goes, from a run of its own.
    pub fn stages(&self, case: &Case, tolerance: Option<f64>) -> Result<Option<Stages>> {
        let fit = |gpu: &Gpu| Self { backend: gpu.clone().into(), gpu: None, ..*self }.fit(case, tolerance);
        self.gpu.as_ref().map(|gpu| Stages::of(gpu, fit)).transpose()
    }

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
    /// Where the job ran, for the jobs that have GPU workloads.
    pub fn device(&self) -> Option<&shrink::Device> {
        match self {
            Self::Path(path) => Some(path.device()),
            Self::Cv(cv) => Some(cv.device()),
            Self::Bootstrap(bootstrap) => Some(&bootstrap.device),
            Self::Subsets(_) | Self::Ridge(_) => None,
        }
    }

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
