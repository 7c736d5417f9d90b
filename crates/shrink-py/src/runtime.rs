//! Where jobs run: away from the interpreter, so that other Python threads go on and Ctrl-C is heard.
//!
//! Nothing may use rayon's global pool, whose threads a forked child would wait for in vain. So every call into the
//! library goes through [`run`].

use std::cell::OnceCell;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{env, mem, process};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shrink::Progress;
use shrink_core::driver;

use crate::error::{Failure, Result};

/// How often a waiting caller looks for signals.
const PULSE: Duration = Duration::from_millis(50);

/// Work on up to so many cells is over sooner than another thread can be woken for it.
const SMALL: usize = 1 << 15;

/// The most pools to keep for later jobs.
const IDLE_POOLS: usize = 8;

/// The most Python threads that may run small work themselves, since rayon never frees what that takes.
const INLINE_THREADS: usize = 256;

const MAX_THREADS: usize = 1024;

/// What a job needs of the machine.
#[derive(Clone, Copy)]
pub struct Need {
    /// By default, all that the environment allows.
    pub threads: Option<usize>,
    /// About how many cells it reads.
    pub cells: usize,
}

impl Need {
    pub const LARGE: Self = Self { threads: None, cells: usize::MAX };

    /// That of a path over so many cells. Each λ starts from the one before, and costs a small part of the first.
    pub fn path(threads: Option<usize>, cells: usize, lambdas: usize) -> Self {
        Self { threads, cells: cells.saturating_mul(lambdas.div_ceil(8)) }
    }
}

type Errand = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

/// A job's line to the Python thread that waits for it.
pub struct Caller {
    gone: Arc<AtomicBool>,
    /// `None` on the line means that the job is over.
    line: Option<Sender<Option<Errand>>>,
}

impl Caller {
    /// A monitor that cancels the job once nobody waits for it.
    pub fn monitor(&self) -> impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static {
        let gone = Arc::clone(&self.gone);
        move |_| if gone.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Has the waiting thread run `errand`. An exception is raised there as it is, and cancels the job.
    ///
    /// Only a job that [needs](Need::LARGE) a pool has such a thread.
    pub fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> shrink::Result<T> {
        let (answer, answered) = mpsc::channel();
        let errand: Errand = Box::new(move |py| errand(py).map(|value| drop(answer.send(value))));
        let sent = self.line.as_ref().and_then(|line| line.send(Some(errand)).ok());
        sent.and_then(|()| answered.recv().ok()).ok_or(shrink::Error::Cancelled)
    }
}

/// Runs `job` without the interpreter's lock.
///
/// On Ctrl-C this returns at once, and the job winds down by itself. That is why it must own all that it reads.
pub fn run<T: Send + 'static>(
    py: Python,
    need: Need,
    job: impl Fn(&Caller) -> Result<T> + Send + Sync + 'static,
) -> PyResult<T> {
    if let Some(threads) = need.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
        return Err(
            Failure::value(format!("threads is {threads}, but must be from 1 to {MAX_THREADS}")).into()
        );
    }
    let gone = Arc::new(AtomicBool::new(false));
    if need.cells <= SMALL && is_own_pool() {
        return Ok(py.detach(|| job(&Caller { gone, line: None }))?);
    }
    let (pool, (line, mut calls), (finish, finished)) =
        (Pools::take(py, need.threads)?, mpsc::channel(), mpsc::channel());
    let caller = Caller { gone: Arc::clone(&gone), line: Some(line.clone()) };
    pool.spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| job(&caller)));
        // The job goes back too, since releasing its arrays here would wait for the interpreter's lock.
        drop(finish.send((result, job)));
        drop(line.send(None));
    });
    loop {
        let calls = &mut calls;
        let heard = match py.detach(move || calls.recv_timeout(PULSE)) {
            Ok(Some(errand)) => errand(py),
            Err(RecvTimeoutError::Timeout) => py.check_signals(),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
        };
        heard.inspect_err(|_| gone.store(true, Relaxed))?;
    }
    Pools::keep(py, pool);
    let (result, _job) = finished.recv().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(result.unwrap_or_else(|panic| resume_unwind(panic))?)
}

/// Makes this thread a pool of one, so that parallel code stays on it.
fn is_own_pool() -> bool {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static OWN: OnceCell<bool> = const { OnceCell::new() });
    let become_pool = || {
        THREADS.fetch_add(1, Relaxed) < INLINE_THREADS
            && ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().map(mem::forget).is_ok()
    };
    OWN.with(|own| *own.get_or_init(become_pool))
}

/// The idle pools. A job has a pool to itself, so it never waits for one that is long, or that waits for it.
struct Pools {
    process: u32,
    default_threads: usize,
    idle: Vec<ThreadPool>,
}

impl Pools {
    /// A fork needs the interpreter's lock too, so it never finds this one held.
    fn lock(_: Python) -> MutexGuard<'static, Self> {
        static POOLS: Mutex<Pools> = Mutex::new(Pools { process: 0, default_threads: 0, idle: Vec::new() });
        let mut pools = driver::lock(&POOLS);
        if pools.process != process::id() {
            let fresh = Self { process: process::id(), default_threads: default_threads(), idle: Vec::new() };
            // The parent's threads do not exist here, and may have held their pools' locks.
            mem::forget(mem::replace(&mut *pools, fresh));
        }
        pools
    }

    fn take(py: Python, threads: Option<usize>) -> PyResult<ThreadPool> {
        let mut pools = Self::lock(py);
        let threads = threads.unwrap_or(pools.default_threads);
        match pools.idle.iter().rposition(|pool| pool.current_num_threads() == threads) {
            Some(at) => Ok(pools.idle.remove(at)),
            None => (ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "shrink".into()).build())
                .map_err(|error| PyRuntimeError::new_err(format!("threads would not start: {error}"))),
        }
    }

    fn keep(py: Python, pool: ThreadPool) {
        let mut pools = Self::lock(py);
        if pools.idle.len() == IDLE_POOLS {
            pools.idle.remove(0);
        }
        pools.idle.push(pool);
    }
}

/// joblib and Dask share the cores among their workers through `OMP_NUM_THREADS`.
fn default_threads() -> usize {
    let given = |name| env::var(name).ok()?.parse::<NonZeroUsize>().ok();
    let threads = given("RAYON_NUM_THREADS").or_else(|| given("OMP_NUM_THREADS"));
    threads
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
        .min(MAX_THREADS)
}
