//! The GPU backend of shrink: WGSL kernels through wgpu.
//!
//! [`Gpu`] runs products and coordinate descent on Vulkan, Metal or DirectX 12. Work is split by the shape of the
//! data and the kind of adapter alone, so results have the same bits at any number of threads. Whatever goes
//! wrong with an open device comes back as [`Error::Device`].
//!
//! ```
//! use shrink_core::{ElasticNet, Estimator, Matrix, Problem};
//!
//! let problem = Problem::new(Matrix::column_major(&[1.0, 2.0, 3.0], 3, 1)?, &[2.0, 4.0, 6.0])?;
//! if let Ok(gpu) = shrink_gpu::Gpu::new() {
//!     let model = ElasticNet::<shrink_cpu::Cpu>::lasso().backend(gpu).fit_at(&problem, 0.0)?;
//!     assert!((model.coefficients()[0] - 2.0).abs() < 1e-9);
//! }
//! # Ok::<(), shrink_core::Error>(())
//! ```

mod adapter;
mod blocks;
mod context;
mod descent;
mod design;
mod gram;
mod memory;
mod product;
mod tuning;

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;
use shrink_core::backend::{Descent, Design};
use shrink_core::driver::lock;
use shrink_core::{Backend, Device, Error, Matrix, Precision, Result};
use shrink_cpu::Cpu;

pub use adapter::{Adapter, Kind, Options, adapters};
pub use shrink_shaders::Tile;
pub use tuning::{Fault, Timings, Tuning};

/// The GPU backend. Clones share one open device.
#[derive(Clone, Debug)]
pub struct Gpu {
    context: Arc<context::Context>,
    precision: Precision,
    tuning: Tuning,
}

impl Gpu {
    /// Opens the best adapter, even if that is a software one.
    pub fn new() -> Result<Self> {
        Self::open(&Options { software: true, ..Options::default() })
    }

    /// Opens the best adapter that suits `options`, or gives [`Error::NoAdapter`].
    ///
    /// This can take a second, so open a device once and clone it.
    pub fn open(options: &Options) -> Result<Self> {
        adapter::open(options)
    }

    /// The adapter in use.
    pub fn adapter(&self) -> &Adapter {
        &self.context.adapter
    }

    /// The time that this device has spent on each stage since it was opened.
    pub fn timings(&self) -> Timings {
        *lock(&self.context.timings)
    }

    /// How work is divided on this device.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    /// The same device with work divided differently, or [`Error::Unsupported`] if it cannot be.
    pub fn tuned(&self, tuning: Tuning) -> Result<Self> {
        tuning.check(&self.context.device.limits(), self.bytes())?;
        Ok(Self { tuning, ..self.clone() })
    }

    /// Makes the device fail once it has run so many more kernels.
    #[doc(hidden)]
    pub fn inject(&self, fault: Fault, kernels: usize) {
        *lock(&self.context.fault) = Some((fault, kernels));
    }

    /// The size of a number on the device.
    fn bytes(&self) -> usize {
        bytes_of(self.precision)
    }

    /// The most numbers that one result should hold.
    fn batch_cells(&self) -> usize {
        self.tuning.binding.min(256 << 20) / self.bytes()
    }
}

impl Backend for Gpu {
    fn device(&self) -> Device {
        Device { name: self.adapter().name.clone(), precision: self.precision, after: None }
    }

    fn load<'a>(&'a self, x: &'a Matrix<'a>) -> Result<Box<dyn Design + 'a>> {
        match x.dense() {
            Some(_) => Ok(Box::new(design::GpuDesign::new(self, x))),
            None => Err(Error::Unsupported(
                "the GPU backend takes dense data only, and x is sparse; use the CPU backend".to_owned(),
            )),
        }
    }

    fn descend(&self, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>> {
        self.context.guard(|| descent::descend(self, problems))
    }

    fn descends_first(&self, paths: usize, predictors: usize) -> bool {
        // Only answers in f64 can pass without a finish.
        let pays = self.adapter().kind == Kind::Discrete
            && self.precision == Precision::F64
            && fills_a_card(paths, predictors);
        self.tuning.descends_first.unwrap_or(pays)
    }

    fn fallback(&self, failure: &Error) -> Option<&dyn Backend> {
        matches!(failure, Error::Stalled).then_some(&Cpu)
    }
}

/// Whether descent along so many paths keeps a large card busy enough to beat the CPU.
#[doc(hidden)]
pub fn fills_a_card(paths: usize, predictors: usize) -> bool {
    (200..=2000).contains(&predictors) && paths.saturating_mul(predictors) >= 200_000
}

fn bytes_of(precision: Precision) -> usize {
    match precision {
        Precision::F64 => 8,
        Precision::F32 => 4,
    }
}

/// One of `count` nearly equal parts of `0..length`.
fn share(length: usize, index: usize, count: usize) -> Range<usize> {
    length * index / count..length * (index + 1) / count
}
