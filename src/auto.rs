//! The choice between CPU and GPU.

use std::sync::OnceLock;

use nalgebra::DMatrix;
use shrink_core::backend::{Descent, Design, Work};
use shrink_core::{Backend, Device, Error, Matrix, Result};
use shrink_cpu::Cpu;
use shrink_gpu::{Gpu, Options};

/// The CPU, which hands large work to a GPU and takes it back if that fails.
pub(crate) struct Auto {
    options: Options,
    gpu: OnceLock<Option<Gpu>>,
}

impl Auto {
    pub fn new(options: Options) -> Self {
        Self { options: Options { software: false, ..options }, gpu: OnceLock::new() }
    }
}

impl Backend for Auto {
    fn device(&self) -> Device {
        Cpu.device()
    }

    fn load<'a>(&'a self, x: &'a Matrix<'a>) -> Result<Box<dyn Design + 'a>> {
        Cpu.load(x)
    }

    fn descend(&self, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>> {
        Cpu.descend(problems)
    }

    fn delegate(&self, work: &Work) -> Option<&dyn Backend> {
        let flops = (work.grams * work.rows) as f64 * (work.predictors as f64).powi(2);
        if work.sparse || flops < 1e12 {
            return None;
        }
        self.gpu.get_or_init(|| Gpu::open(&self.options).ok()).as_ref().map(|gpu| gpu as &dyn Backend)
    }

    fn fallback(&self, failure: &Error) -> Option<&dyn Backend> {
        matches!(failure, Error::Device(_) | Error::Stalled).then_some(&Cpu)
    }
}
