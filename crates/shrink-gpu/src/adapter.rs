//! Finding an adapter and opening it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shrink_core::{Error, Precision, Result};
use shrink_shaders::Kernel;

use crate::context::{Context, catch};
use crate::{Gpu, Tuning};

/// Which adapter to open, and how. The default is the best one that is not software.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Part of the adapter's name, in either case.
    pub adapter: Option<String>,
    /// The arithmetic of products and descent. `None` takes `f64` where the adapter has it and it is not slow.
    pub precision: Option<Precision>,
    /// Whether an adapter that is emulated on the CPU will do.
    pub software: bool,
}

/// What sort of hardware an adapter is, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A card with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual machine's GPU, or one that does not say.
    Other,
    /// An emulation on the CPU.
    Software,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Other => "other",
            Self::Software => "software",
        })
    }
}

/// A GPU as one graphics API offers it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// The name that its driver gives.
    pub name: String,
    /// `"vulkan"`, `"metal"` or `"dx12"`.
    pub api: &'static str,
    /// The sort of hardware.
    pub kind: Kind,
    /// Whether it is emulated on the CPU, and so slower than the CPU backend.
    pub software: bool,
    /// Whether it can compute in `f64`, at whatever speed.
    pub has_f64: bool,
}

/// The adapters of this machine, best first.
pub fn adapters() -> Vec<Adapter> {
    catch(ranked).unwrap_or_default().into_iter().map(|(adapter, _)| adapter).collect()
}

fn ranked() -> Vec<(Adapter, wgpu::Adapter)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    // A refused buffer can be done without, but a card that is quite full loses the device.
    descriptor.memory_budget_thresholds.for_resource_creation = Some(90);
    let found = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::all()));
    let mut ranked: Vec<_> = found.into_iter().map(|handle| (describe(&handle), handle)).collect();
    ranked.sort_by_key(|(adapter, _)| (adapter.kind, !adapter.has_f64));
    ranked
}

fn describe(handle: &wgpu::Adapter) -> Adapter {
    let info = handle.get_info();
    let kind = match info.device_type {
        wgpu::DeviceType::DiscreteGpu => Kind::Discrete,
        wgpu::DeviceType::IntegratedGpu => Kind::Integrated,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => Kind::Other,
        wgpu::DeviceType::Cpu => Kind::Software,
    };
    let has_f64 = handle.features().contains(wgpu::Features::SHADER_F64);
    Adapter { name: info.name, api: info.backend.to_str(), kind, software: kind == Kind::Software, has_f64 }
}

/// Why `options` rule this adapter out, if they do.
fn objection(adapter: &Adapter, options: &Options) -> Option<String> {
    let name = &adapter.name;
    match &options.adapter {
        Some(part) if !name.to_lowercase().contains(&part.to_lowercase()) => {
            Some(format!("{name} has no {part:?} in its name"))
        }
        _ if adapter.software && !options.software => Some(format!("{name} is a software adapter")),
        _ if !adapter.has_f64 && options.precision == Some(Precision::F64) => {
            Some(format!("{name} has no f64"))
        }
        _ => None,
    }
}

pub(crate) fn open(options: &Options) -> Result<Gpu> {
    let mut objections = Vec::new();
    for (adapter, handle) in catch(ranked).unwrap_or_default() {
        match objection(&adapter, options) {
            Some(objection) => objections.push(objection),
            None => return catch(|| connect(adapter, &handle, options.precision)).map_err(Error::Device)?,
        }
    }
    let reason = if objections.is_empty() { "no adapter was found".into() } else { objections.join("; ") };
    Err(Error::NoAdapter(reason))
}

fn connect(adapter: Adapter, handle: &wgpu::Adapter, precision: Option<Precision>) -> Result<Gpu> {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: handle.features() & wgpu::Features::SHADER_F64,
        required_limits: handle.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(handle.request_device(&descriptor))
        .map_err(|error| Error::Device(format!("{} would not open: {error}", adapter.name)))?;
    let context = Arc::new(Context::new(adapter, device, queue));
    let with = |precision| {
        let tuning = Tuning::new(context.adapter.kind, &context.device.limits(), precision);
        Gpu { context: context.clone(), precision, tuning }
    };
    let (double, single) = (with(Precision::F64), with(Precision::F32));
    // Cards for computing take twice as long in f64, and cards for graphics 16 to 64 times.
    let fast = || Ok(context.adapter.software || probe(&double)? < 6 * probe(&single)?);
    let use_double = match precision {
        Some(precision) => precision == Precision::F64,
        None => context.adapter.has_f64 && context.guard(fast)?,
    };
    Ok(if use_double { double } else { single })
}

/// The least time that two billion multiply-adds take.
fn probe(gpu: &Gpu) -> Result<Duration> {
    const GROUPS: usize = 1024;
    let results = gpu.allocate(GROUPS * 256 * 4 * gpu.bytes())?;
    let mut least = Duration::MAX;
    for _ in 0..4 {
        let start = Instant::now();
        gpu.context.wait(Some(gpu.dispatch(Kernel::Probe, &[512], &[&results], [GROUPS, 1])?))?;
        least = least.min(start.elapsed());
    }
    Ok(least)
}
