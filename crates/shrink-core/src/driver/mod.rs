//! The one path driver. Only crates that build on shrink-core, such as cross-validation, need this module.
//!
//! An [`Engine`] binds data to a backend. It standardizes some rows into a [`Training`] set, walks paths on any
//! number of those, and hands out certified solutions a [`Batch`] at a time.

mod batch;
mod certify;
mod conventions;
mod likelihood;
mod passes;
mod prepare;
mod resample;
mod ridge;
mod route;
mod row_list;
mod rows;
mod screen;
mod solutions;
mod space;
mod span;
mod ties;
mod training;
mod walker;
mod weak;
mod working_set;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;

pub use self::batch::{Batch, Freedom};
pub use self::passes::Scored;
pub use self::ridge::Kernel;
pub(crate) use self::route::no_rows;
use self::route::{loss_of, prefers_moments};
pub use self::route::{needs_memory, one_response};
pub use self::row_list::RowList;
pub use self::solutions::Solutions;
pub use self::training::Training;
use crate::backend::{self, Design, Frame, Sketch, Work};
pub use crate::data::source::Data;
use crate::family::Loss;
use crate::memory::Budget;
pub use crate::memory::default_memory_budget;
use crate::pass::Pick;
pub use crate::settings::Settings;
use crate::{Backend, Device, Error, Family, Model, Moments, PerColumn, Precision, Problem, Result};

/// One path to solve.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The standardized rows.
    pub training: &'a Training<'a>,
    /// The mix of the penalty.
    pub alpha: f64,
    /// The blends with an unpenalised refit to give for each λ. `[1.0]` is the plain path.
    pub gammas: &'a [f64],
    /// Descending.
    pub lambdas: &'a [f64],
}

/// Receives each batch with the index of its job. A job's batches come in order, from any thread.
pub type Visit<'a> = dyn Fn(usize, Batch) -> Result<()> + Sync + 'a;

/// Data, options and a backend, ready to solve.
pub struct Engine<'a> {
    data: Data<'a>,
    design: Option<Box<dyn Design + 'a>>,
    settings: &'a Settings,
    backend: &'a dyn Backend,
    precision: Precision,
    /// What is minimised, unless it is one response's squares.
    loss: Option<&'static dyn Loss>,
    outputs: usize,
    factors: PerColumn,
    budget: Budget,
    uses_moments: bool,
    /// The threads of further passes over rows that are not in memory.
    readers: Mutex<Option<rayon::ThreadPool>>,
    /// A coarse copy of wide data, and its frame.
    sketch: OnceLock<Option<(Frame, Box<dyn Sketch>)>>,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Engine<'_> {
    /// Checks the options and runs `job` on an engine, twice if a device fails and has a fallback.
    ///
    /// `trainings` is about how many training sets the job will use, which helps to choose the device.
    pub fn run<T>(
        data: Data,
        settings: &Settings,
        backend: &dyn Backend,
        trainings: usize,
        job: impl Fn(&Engine) -> Result<T>,
    ) -> Result<(T, Device)> {
        Self::run_passes(data, settings, backend, (trainings, 1), job)
    }

    /// Like [`run`](Self::run), for a job that takes the moments of all rows in so many passes.
    pub fn run_passes<T>(
        data: Data,
        settings: &Settings,
        backend: &dyn Backend,
        (trainings, passes): (usize, usize),
        job: impl Fn(&Engine) -> Result<T>,
    ) -> Result<(T, Device)> {
        let (rows, predictors) = (data.rows(), data.predictors());
        let problem = if let Data::Rows(problem) = data { Some(problem) } else { None };
        if rows == Some(0) || predictors == 0 {
            return Err(Error::Empty { what: if predictors == 0 { "predictors" } else { "rows" } });
        }
        settings.check(predictors)?;
        let (loss, outputs) = loss_of(problem, settings)?;
        let budget = Budget::new(settings.memory_budget);
        Budget::new(None).reserve("the scales of the predictors", 128 * predictors as u64)?;
        let uses_moments = problem.is_none_or(|problem| prefers_moments(problem, settings, outputs, budget));
        let work = Work {
            rows: rows.unwrap_or(0),
            predictors,
            sparse: problem.is_some_and(|problem| problem.x().dense().is_none()),
            iterates: settings.family != Family::Gaussian,
            grams: if uses_moments && problem.is_some() { passes } else { 0 },
            paths: trainings * settings.alphas.len(),
            lambdas: settings.path_length(),
        };
        backend::run(backend, &work, |backend| {
            // Products in 32 bits would have to be refined, with further passes.
            if rows.is_none() && backend.device().precision != Precision::F64 {
                return Err(Error::Stalled);
            }
            job(&Engine {
                data,
                design: problem.map(|problem| backend.load(problem.x())).transpose()?,
                settings,
                backend,
                precision: if work.grams > 0 { backend.device().precision } else { Precision::F64 },
                loss,
                outputs,
                factors: settings.rescaled_factors(),
                budget,
                uses_moments,
                readers: Mutex::new(None),
                sketch: OnceLock::new(),
                done: AtomicUsize::new(0),
                total: AtomicUsize::new(0),
            })
        })
    }

    /// Whether training sets are to be made from moments. If not, each keeps a working set of columns.
    pub fn uses_moments(&self) -> bool {
        self.uses_moments
    }

    /// Whether this is least squares on one response, which moments can score.
    pub fn is_least_squares(&self) -> bool {
        self.loss.is_none()
    }

    /// The number of responses or classes that have coefficients of their own.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Whether the outputs are several responses, which share one support.
    fn is_grouped(&self) -> bool {
        self.outputs > 1 && self.settings.family == Family::Gaussian
    }

    /// How many training sets may be alive at once, each with the moments of its held-out rows.
    pub fn trainings_at_once(&self) -> usize {
        let p = self.predictors() as u64;
        let each = if self.uses_moments { 20 * (p + 2) * (p + 2) } else { 64 * p };
        (1..=20).rev().find(|&count| self.budget.fits(2 * each * count as u64)).unwrap_or(1)
    }

    /// The moments of each group of rows, from one pass. Groups must ascend, and none may be empty.
    pub fn moments(&self, groups: &[&[usize]]) -> Result<Vec<Moments>> {
        let (problem, design) = self.rows()?;
        let groups: Vec<_> = groups.iter().map(|&rows| (problem, rows)).collect();
        self.on_pool(|| Moments::of_groups(design, self.precision, &groups, None))
    }

    /// The training set of all the data.
    pub fn whole(&self) -> Result<Training<'_>> {
        match self.data {
            Data::Moments(moments) => self.training(RowList::default(), Some(moments.clone())),
            Data::Stream(_) | Data::Remote(_) => {
                let moments = self.streamed_moments(self.data, false)?.into_values().next();
                self.training(RowList::picked(self.data, Pick::All), moments)
            }
            Data::Rows(problem) => {
                let moments = if self.uses_moments { self.moments(&[problem.rows()])?.pop() } else { None };
                self.training(RowList::known(problem.rows()), moments)
            }
        }
    }

    /// Solves the jobs side by side, and passes every certified batch to `visit`.
    pub fn walk(&self, jobs: &[Job], visit: &Visit) -> Result<()> {
        let visit = |index: usize, batch: Batch| {
            let finished = if batch.gamma == 0 { batch.len() } else { 0 };
            visit(index, batch)?;
            self.advance(finished)
        };
        self.advance(0)?;
        let (dual, primal): (Vec<_>, Vec<_>) =
            jobs.iter().copied().enumerate().partition(|(_, job)| ridge::suits(job));
        dual.par_iter()
            .with_max_len(1)
            .try_for_each(|&(index, job)| ridge::walk(job, &|batch| visit(index, batch)))?;
        self.on_pool(|| walker::walk(self, &primal, &visit))
    }

    /// Solves one path, and gives its models in the data's units.
    pub fn models(&self, training: &Training, alpha: f64, gamma: f64, lambdas: &[f64]) -> Result<Vec<Model>> {
        let job = Job { training, alpha, gammas: &[gamma], lambdas };
        self.collect(job, |batch| batch.models(job))
    }

    /// Solves one path, and joins what `each` makes of its batches.
    pub fn collect<T: Send>(
        &self,
        job: Job,
        each: impl Fn(Batch) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let all = Mutex::new(Vec::new());
        self.walk(&[job], &|_, batch| {
            let made = each(batch)?;
            lock(&all).extend(made);
            Ok(())
        })?;
        Ok(std::mem::take(&mut *lock(&all)))
    }

    /// Adds to the number of models that progress is measured against.
    pub fn expect(&self, models: usize) {
        self.total.fetch_add(models, Relaxed);
    }

    /// Refuses work that would need more `bytes` than the budget.
    pub fn reserve(&self, what: &'static str, bytes: u64) -> Result<()> {
        self.budget.reserve(what, bytes)
    }

    /// Counts so many more models as finished, which may be none, and lets the monitor cancel.
    pub fn advance(&self, models: usize) -> Result<()> {
        if self.settings.monitor.is_none() {
            return Ok(());
        }
        self.settings.report(self.done.fetch_add(models, Relaxed) + models, self.total.load(Relaxed))
    }

    /// Outside the pool, each parallel step puts the caller to sleep, which takes longer than a small step does.
    fn on_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let is_large = self.rows().is_ok_and(|(problem, _)| problem.x().stored() >= 1 << 15);
        if is_large { rayon::scope(|_| work()) } else { work() }
    }

    fn predictors(&self) -> usize {
        self.data.predictors()
    }

    fn rows(&self) -> Result<(&Problem<'_>, &dyn Design)> {
        match (self.data, &self.design) {
            (Data::Rows(problem), Some(design)) => Ok((problem, &**design)),
            _ => Err(no_rows()),
        }
    }
}

/// The value in `cell`, which is made if need be. `get_or_init` would deadlock if `make` waited in rayon, and its
/// thread meanwhile took up a task that needs the same cell.
fn cached<T: Copy>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> T {
    let value = cell.get().copied().unwrap_or_else(make);
    *cell.get_or_init(|| value)
}

/// A panic elsewhere is passed on by rayon, and none leaves what a lock guards torn, so poison needs no handling.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
