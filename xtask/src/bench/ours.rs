//! Every call that the benchmark makes to the library.

use std::time::Instant;

use anyhow::Result;
use shrink::pcr::Fits;
use shrink::prelude::*;
use shrink::ridge::{Choice, Ridge, Rule};
use shrink::subset::{Selection, Subsets};
use shrink::{Bootstrap, CrossValidation, Gpu, GpuOptions, Linear, Model, Path};
use shrink_core::Backend as _;
use shrink_core::backend::Work;
use shrink_io::{Features, Roles, Source};

use super::options::Device;
use super::workload::{COMPONENTS, Job};
use super::{Case, Repeat, Stages};
use crate::data::{self, Data, Entries};
use crate::optimality::{Solution, Variant};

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
    Pcr(Fits),
    Predictions(Vec<f64>),
    Read(Features),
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
        let Case { task, data, .. } = case;
        let x = matrix(case)?;
        let problem = || problem(&x, data);
        let backend = || self.backend.clone();
        let net = || self.net(case, tolerance);
        let bootstrap = |resampling| -> Result<_> {
            Ok(Fitted::Bootstrap(Box::new(net().bootstrap(&problem()?, case.grids[0][0], resampling)?)))
        };
        Ok(match task.job {
            Job::Path | Job::Single => Fitted::Path(net().fit(&problem()?)?),
            Job::Cv => {
                Fitted::Cv(Box::new(net().cross_validate(&problem()?, Folds::given(case.folds.clone()))?))
            }
            Job::Subset => Fitted::Subsets(Selection::<Backend>::best().backend(backend()).fit(&problem()?)?),
            Job::Forward => {
                Fitted::Subsets(Selection::<Backend>::forward().backend(backend()).fit(&problem()?)?)
            }
            Job::Bootstrap => bootstrap(Resampling::rows(task.replicates))?,
            Job::ResidualBootstrap => bootstrap(Resampling::residuals(task.replicates))?,
            Job::RidgeLoo => {
                let ridge = Ridge::<Backend>::new().backend(backend()).rule(Rule::LeaveOneOut);
                Fitted::Ridge(Box::new(ridge.lambdas(case.grids[0].clone()).fit(&problem()?)?))
            }
            Job::Pcr => Fitted::Pcr(Pcr::new().backend(backend()).components([COMPONENTS]).fit(&problem()?)?),
            Job::Predict => Fitted::Predictions(truth(data)?.predict(&x)?),
            Job::Read => {
                Fitted::Read(shrink_io::read(Source::Path(&case.files().data), &Roles::new(task.target()))?.x)
            }
            Job::Plot => unreachable!("figures are timed through Python"),
        })
    }

    /// It finds its own grid, as it would for a user.
    fn net(&self, case: &Case, tolerance: Option<f64>) -> ElasticNet {
        let task = case.task;
        let family = match task.response.family {
            data::Family::Gaussian | data::Family::Responses(_) => Family::Gaussian,
            data::Family::Binomial => Family::Binomial,
            data::Family::Poisson => Family::Poisson,
            data::Family::Multinomial(_) => Family::Multinomial,
        };
        let net = ElasticNet::with_alphas(task.alphas.clone()).family(family).backend(self.backend.clone());
        let net = match task.job {
            Job::Single => net.lambdas(case.grids[0].clone()),
            _ => net.n_lambda(task.n_lambda).lambda_min_ratio(task.lambda_min_ratio()),
        };
        let net = match task.variant {
            Variant::Plain => net,
            Variant::Nonnegative => net.lower(0.0),
            Variant::Relaxed => net.relaxed([0.0]),
            Variant::Adaptive => net.adaptive(1.0),
            Variant::Factors => net.penalty_factors(case.objective.factors.clone()),
        };
        match tolerance {
            Some(tolerance) => net.tolerance(tolerance),
            None => net,
        }
    }
}

fn truth(data: &Data) -> shrink::Result<Linear> {
    Linear::new(data.columns, [(0.0, data.true_slopes().collect())])
}

fn matrix<'a>(case: &'a Case) -> shrink::Result<Matrix<'a>> {
    let (n, p) = (case.data.rows, case.data.columns);
    match (&case.narrow, &case.row_major, &case.data.x) {
        (Some(values), ..) if case.task.row_major => Matrix::row_major(values, n, p),
        (Some(values), ..) => Matrix::column_major(values, n, p),
        (_, Some(values), _) => Matrix::row_major(values, n, p),
        (.., Entries::ColumnMajor(values)) => Matrix::column_major(values, n, p),
        (.., Entries::Csc { starts, rows, values }) => Matrix::csc((n, p), starts, rows, values),
    }
}

fn problem<'a>(x: &Matrix<'a>, data: &'a Data) -> shrink::Result<Problem<'a>> {
    let problem = match data.family {
        data::Family::Responses(count) => {
            Problem::with_responses(x, Matrix::column_major(&data.y, data.rows, count)?)?
        }
        _ => Problem::new(x, &data.y)?,
    };
    let problem = match &data.offset {
        Some(offset) => problem.offset(offset)?,
        None => problem,
    };
    match &data.weights {
        Some(weights) => problem.weights(weights),
        None => Ok(problem),
    }
}

impl Fitted {
    /// Where the job ran, for the jobs that have GPU workloads.
    pub fn device(&self) -> Option<&shrink::Device> {
        match self {
            Self::Path(path) => Some(path.device()),
            Self::Cv(cv) => Some(cv.device()),
            Self::Bootstrap(bootstrap) => Some(&bootstrap.device),
            _ => None,
        }
    }

    /// The models to check, as a peer would give them.
    pub fn solutions(self, data: &Data) -> Result<Vec<Solution>> {
        let linear = |alpha: f64, lambda: f64, model: &Linear| Solution {
            alpha,
            lambda,
            intercepts: model.intercepts(),
            coefficients: model.coefficients(),
        };
        let solution = |model: &Model| linear(model.alpha(), model.lambda(), model);
        let predictions = |coefficients| vec![Solution { coefficients, ..Solution::default() }];
        Ok(match self {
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
            Self::Pcr(pcr) => pcr.fits.iter().map(|fit| linear(0.0, 0.0, &fit.model)).collect(),
            Self::Predictions(values) => predictions(values),
            Self::Read(x) => predictions(truth(data)?.predict(x.matrix())?),
        })
    }
}
