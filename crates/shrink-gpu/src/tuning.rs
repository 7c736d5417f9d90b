//! What benchmarks and tests can set and see.

use std::time::Duration;

use shrink_core::{Error, Precision, Result};
use shrink_shaders::Tile;

use crate::{Kind, bytes_of};

/// The tile of small products, which every device can run.
pub(crate) const SMALL_TILE: Tile = Tile { threads: 8, cells: 4, slab: 8 };

/// Wall-clock time by stage, summed over the calling threads.
///
/// A kernel that runs behind an upload costs no time of its own; turn [`Tuning::overlap`] off to see all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timings {
    /// Building shaders, once for each.
    pub compile: Duration,
    /// Gathering data and sending it to the device.
    pub upload: Duration,
    /// Starting kernels and waiting for them.
    pub kernel: Duration,
    /// Fetching results and adding them up.
    pub read_back: Duration,
    /// The bytes of data sent to the device.
    pub uploaded: u64,
}

/// How work is divided: take it from [`Gpu::tuning`](crate::Gpu::tuning), change it, and give it to
/// [`Gpu::tuned`](crate::Gpu::tuned). It changes results by rounding only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The tile of large products.
    pub tile: Tile,
    /// The most rows that are summed in registers, and so in one dispatch.
    pub depth: usize,
    /// Rows are split until a product has about this many workgroups.
    pub workgroups: usize,
    /// The most bytes uploaded at a time: a power of two.
    pub chunk: usize,
    /// The most bytes of X to keep on the device.
    pub resident: usize,
    /// Whether the host goes on while the device works.
    pub overlap: bool,
    /// Whether shaders check their indices and bound their loops.
    #[doc(hidden)]
    pub checked: bool,
    /// The most bytes in a buffer: a power of two.
    #[doc(hidden)]
    pub binding: usize,
    /// The most passes through loops in a dispatch of descent.
    #[doc(hidden)]
    pub passes: usize,
    /// Overrides the answer of `Backend::descends_first`.
    #[doc(hidden)]
    pub descends_first: Option<bool>,
}

impl Tuning {
    pub(crate) fn new(kind: Kind, limits: &wgpu::Limits, precision: Precision) -> Self {
        let (software, double) = (kind == Kind::Software, precision == Precision::F64);
        let binding = 1 << largest_buffer(limits).min(1 << 30).ilog2();
        let large = Tile { threads: 16, cells: 8, slab: 8 };
        let fits = large.fits(bytes_of(precision), limits.max_compute_workgroup_storage_size as usize);
        Self {
            tile: if fits && !software { large } else { SMALL_TILE },
            depth: if double { 8192 } else { 1024 },
            workgroups: if software { 8 } else { 256 },
            chunk: binding.min(128 << 20),
            // Any other kind of adapter takes its memory from the host.
            resident: if kind == Kind::Discrete { usize::MAX } else { 512 << 20 },
            overlap: true,
            checked: software,
            binding,
            passes: if software { 60_000 } else { usize::MAX },
            descends_first: None,
        }
    }

    pub(crate) fn check(&self, limits: &wgpu::Limits, bytes: usize) -> Result<()> {
        let sized = |size: usize, most: usize| size.is_power_of_two() && (1 << 14..=most).contains(&size);
        let flaw = if !self.tile.fits(bytes, limits.max_compute_workgroup_storage_size as usize) {
            "the tile does not suit this device"
        } else if !sized(self.binding, largest_buffer(limits)) || !sized(self.chunk, self.binding) {
            "the chunk must be a power of two, from 16 KiB to the size of a binding"
        } else if self.depth == 0 || self.workgroups > 4096 {
            "the depth must be 1 or more, and the workgroups 4096 or fewer"
        } else {
            return Ok(());
        };
        Err(Error::Unsupported(format!("{flaw}: {self:?}")))
    }
}

fn largest_buffer(limits: &wgpu::Limits) -> usize {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into()) as usize
}

/// A failure for tests to inject.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The device is destroyed.
    Lost,
    /// Every allocation fails.
    OutOfMemory,
    /// One allocation fails.
    ShortOfMemory,
    /// Waiting for the device panics.
    PollPanic,
    /// Shaders do not compile.
    Shader,
    /// Kernels find their loops cut short.
    LoopBudget,
}
