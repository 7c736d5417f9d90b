//! The choice between CPU and GPU.

use std::sync::OnceLock;

use nalgebra::DMatrix;
use shrink_core::backend::{Descent, Design, Work};
use shrink_core::{Backend, Device, Error, Matrix, Precision, Result};
use shrink_cpu::Cpu;
use shrink_gpu::{Gpu, Kind, Options, fills_a_card};

/// Operations a second, of one core and of a card. All figures here are those of an H100 and its host.
const CORE_FLOPS: f64 = 4e10;
const CARD_FLOPS: f64 = 2e13;

/// The seconds that a core takes to gather a cell of X for a product.
const CORE_GATHER: f64 = 2.5e-9;

/// Bytes a second of upload: the most that one thread prepares, and the most that the card takes.
const CORE_UPLOAD: f64 = 3e9;
const CARD_UPLOAD: f64 = 2.5e10;

/// The seconds for each model and cell of the Gram matrix: those that descent spares a core, and costs the card.
const CORE_SOLVE: f64 = 6e-10;
const CARD_SOLVE: f64 = 2.2e-11;

/// The seconds that it takes to open a device and compile its kernels, and those that any job on it takes.
const OPENING: f64 = 0.2;
const LATENCY: f64 = 0.002;

/// The CPU, which hands large work to a GPU and takes it back if that fails.
pub(crate) struct Auto {
    options: Options,
    gpu: OnceLock<Option<Gpu>>,
    /// Whether the GPU gets all the work that it can do, for tests.
    eager: bool,
}

impl Auto {
    pub fn new(options: Options) -> Self {
        Self { options: Options { software: false, ..options }, gpu: OnceLock::new(), eager: false }
    }

    pub fn eager(gpu: Gpu) -> Self {
        Self { options: Options::default(), gpu: Some(gpu).into(), eager: true }
    }
}

/// The seconds that a fast card would save, which may be negative.
fn saving(work: &Work, threads: f64) -> f64 {
    let (n, p, models) = (work.rows as f64, work.predictors as f64, work.paths as f64 * work.lambdas as f64);
    let cells = work.grams as f64 * n * p;
    // X goes up once. Tall data is multiplied by itself, and wide data by each model's residual.
    let flops = if work.grams > 0 { cells * p } else { 2.0 * n * p * models };
    let upload = 8.0 * n * p / CARD_UPLOAD.min(threads * CORE_UPLOAD);
    let products = (flops / CORE_FLOPS + cells * CORE_GATHER) / threads - upload.max(flops / CARD_FLOPS);
    let descends = work.grams == 1 && fills_a_card(work.paths, work.predictors);
    let descent = if descends { models * p * p * (CORE_SOLVE / threads - CARD_SOLVE) } else { 0.0 };
    products + descent - LATENCY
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
        let opening = if self.gpu.get().is_some() { 0.0 } else { OPENING };
        // A Newton loop sends X to the card in every round, which the model of costs knows nothing of.
        let gains = !work.iterates && saving(work, rayon::current_num_threads() as f64) > opening;
        if work.sparse || !(self.eager || gains) {
            return None;
        }
        let gpu = self.gpu.get_or_init(|| Gpu::open(&self.options).ok()).as_ref()?;
        // Products in f32 are refined on the CPU, with four operations on each cell of X for every model and round.
        let refinement = 8 * work.paths * work.lambdas;
        let pays = match gpu.device().precision {
            Precision::F64 => gpu.adapter().kind == Kind::Discrete,
            Precision::F32 => work.grams * work.predictors > 2 * refinement,
        };
        (self.eager || pays).then_some(gpu as &dyn Backend)
    }

    fn fallback(&self, failure: &Error) -> Option<&dyn Backend> {
        matches!(failure, Error::Device(_) | Error::Stalled).then_some(&Cpu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_work_opens_no_device() {
        let auto = Auto::new(Options::default());
        let small = Work {
            rows: 10_000,
            predictors: 100,
            sparse: false,
            iterates: false,
            grams: 1,
            paths: 11,
            lambdas: 100,
        };
        assert!(auto.delegate(&small).is_none() && auto.gpu.get().is_none());
        assert!(saving(&Work { rows: 1_000_000, predictors: 1000, ..small }, 16.0) > OPENING);
    }
}
