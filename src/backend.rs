//! One type for every backend, so that the choice can be made at run time.

use std::sync::Arc;

use nalgebra::DMatrix;
use shrink_core::backend::{Descent, Design, Work};
use shrink_core::{Device, Error, Matrix, Result};
use shrink_cpu::Cpu;

/// Where the work runs. The answer is certified in the same way everywhere. Clones share an open device.
#[derive(Clone)]
pub struct Backend(Arc<dyn shrink_core::Backend>);

impl Backend {
    /// The CPU or, with the `gpu` feature, a hardware GPU for work large enough to gain from it. This is the default.
    ///
    /// If the GPU fails, the job is redone on the CPU, and its [`Device`] says so.
    pub fn auto() -> Self {
        #[cfg(feature = "gpu")]
        return Self::auto_with(crate::GpuOptions::default());
        #[cfg(not(feature = "gpu"))]
        Self::cpu()
    }

    /// The CPU.
    pub fn cpu() -> Self {
        Self(Arc::new(Cpu))
    }
}

#[cfg(feature = "gpu")]
impl Backend {
    /// The best graphics adapter, even if that is a software one.
    pub fn gpu() -> Result<Self> {
        crate::Gpu::new().map(Self::from)
    }

    /// Like [`auto`](Self::auto), with a choice of adapter and precision. A software adapter is never used.
    pub fn auto_with(options: crate::GpuOptions) -> Self {
        Self(Arc::new(crate::auto::Auto::new(options)))
    }

    /// An [`auto`](Self::auto) that sends all dense work to `gpu`, however small, so that tests can reach it.
    #[doc(hidden)]
    pub fn auto_on(gpu: crate::Gpu) -> Self {
        Self(Arc::new(crate::auto::Auto::eager(gpu)))
    }
}

#[cfg(feature = "gpu")]
impl From<crate::Gpu> for Backend {
    fn from(gpu: crate::Gpu) -> Self {
        Self(Arc::new(gpu))
    }
}

impl Default for Backend {
    fn default() -> Self {
        Self::auto()
    }
}

impl std::fmt::Debug for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Backend").field(&self.0.device().name).finish()
    }
}

impl shrink_core::Backend for Backend {
    fn device(&self) -> Device {
        self.0.device()
    }

    fn load<'a>(&'a self, x: &'a Matrix<'a>) -> Result<Box<dyn Design + 'a>> {
        self.0.load(x)
    }

    fn descend(&self, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>> {
        self.0.descend(problems)
    }

    fn descends_first(&self, paths: usize, predictors: usize) -> bool {
        self.0.descends_first(paths, predictors)
    }

    fn delegate(&self, work: &Work) -> Option<&dyn shrink_core::Backend> {
        self.0.delegate(work)
    }

    fn fallback(&self, failure: &Error) -> Option<&dyn shrink_core::Backend> {
        self.0.fallback(failure)
    }
}
