//! Backends stay open between jobs. A forked child keeps off the GPU, since drivers do not survive a fork.

use std::process;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use shrink_core::driver::lock;
use shrink_front::{Backend as Choice, GpuPrecision, Options};

use crate::error::{Failure, Result};

/// The process that imported the module.
static IMPORTER: AtomicU32 = AtomicU32::new(0);

/// Whether that process may have opened a GPU, as `auto` does without telling.
static MAY_HAVE_GPU: AtomicBool = AtomicBool::new(false);

type Key = (Choice, Option<String>, GpuPrecision);
static OPEN: Mutex<Vec<(Key, shrink::Backend)>> = Mutex::new(Vec::new());

pub fn note_process() {
    IMPORTER.store(process::id(), Relaxed);
}

/// The backend that `options` ask for.
pub fn open(options: &Options) -> Result<shrink::Backend> {
    let forked = IMPORTER.load(Relaxed) != process::id();
    match (options.backend, &options.device) {
        (Choice::Cpu, _) => return Ok(shrink::Backend::cpu()),
        (Choice::Auto, None) if forked => return Ok(shrink::Backend::cpu()),
        _ if forked && MAY_HAVE_GPU.load(Relaxed) => {
            return Err(Failure::value(
                "a GPU cannot be used after a fork; start processes with multiprocessing's \"spawn\" method",
            ));
        }
        _ if forked => return Ok(options.open_backend()?),
        _ => MAY_HAVE_GPU.store(true, Relaxed),
    }
    let key = (options.backend, options.device.clone(), options.gpu_precision);
    let mut open = lock(&OPEN);
    if let Some((_, backend)) = open.iter().find(|(each, _)| *each == key) {
        return Ok(backend.clone());
    }
    let backend = options.open_backend()?;
    open.push((key, backend.clone()));
    Ok(backend)
}
