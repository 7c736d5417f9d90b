//! An open device: running kernels on it, and turning its failures into errors.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use shrink_core::{Error, Result};
use shrink_shaders::Kernel;
use wgpu::{BufferUsages, SubmissionIndex};

use crate::memory::{Lease, Pool};
use crate::{Adapter, Fault, Gpu, Timings, lock};

/// How long the device may stay silent before it counts as hung.
pub(crate) const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(crate) struct Context {
    pub adapter: Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Set by a kernel whose loops were cut short, and fetched with every result.
    pub alarm: wgpu::Buffer,
    pub pool: Pool,
    pub timings: Mutex<Timings>,
    /// An injected fault, and the kernels left before it strikes.
    pub fault: Mutex<Option<(Fault, usize)>>,
    /// By kernel, size of a number, and whether it is checked.
    pipelines: Mutex<HashMap<(Kernel, usize, bool), wgpu::ComputePipeline>>,
    /// The first failure. Nothing that the device says after it is trusted.
    failure: Arc<OnceLock<String>>,
    /// Why the device was lost, which explains any other failure.
    loss: Arc<OnceLock<String>>,
}

/// Runs `work`, giving the text of any panic: wgpu panics when a driver fails during a wait.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        one_line(text.unwrap_or("its driver gave no reason"))
    })
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Context {
    pub fn new(adapter: Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let (failure, loss) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
        let (on_error, on_loss) = (failure.clone(), loss.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(one_line(&error.to_string()))));
        device.set_device_lost_callback(move |_, reason| {
            _ = on_loss.set(one_line(&format!("the device was lost {reason}")));
        });
        let alarm = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        let (pool, timings, fault, pipelines) = Default::default();
        Self { adapter, device, queue, alarm, pool, timings, fault, pipelines, failure, loss }
    }

    /// Runs `work`, and gives its result only if the device was sound from start to end.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let result = catch(work).map_err(|reason| self.fail(reason))?;
        if result.is_err() {
            // A loss is announced only by a poll.
            _ = catch(|| self.wait(None));
        }
        self.check().and(result)
    }

    pub fn check(&self) -> Result<()> {
        self.loss.get().or(self.failure.get()).map_or(Ok(()), |reason| Err(Error::Device(reason.clone())))
    }

    /// Gives the device up for good.
    pub fn fail(&self, reason: impl ToString) -> Error {
        Error::Device(self.failure.get_or_init(|| reason.to_string()).clone())
    }

    pub fn suffers(&self, fault: Fault) -> bool {
        lock(&self.fault).take_if(|now| fault == Fault::ShortOfMemory && *now == (fault, 0)).is_some()
            || *lock(&self.fault) == Some((fault, 0))
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<SubmissionIndex> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        let commands = encoder.finish();
        self.check()?;
        self.queue.submit([commands]).ok_or_else(|| self.fail("its queue refused work"))
    }

    /// Waits for one submission, or for all so far.
    pub fn wait(&self, submission_index: Option<SubmissionIndex>) -> Result<()> {
        if self.suffers(Fault::PollPanic) {
            resume_unwind(Box::new("the driver failed during a wait"));
        }
        let wait = wgpu::PollType::Wait { submission_index, timeout: Some(PATIENCE) };
        self.device.poll(wait).map_err(|error| self.fail(error))?;
        self.check()
    }

    pub fn is_done(&self, submission: &SubmissionIndex) -> bool {
        let submission_index = Some(submission.clone());
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: Some(Duration::ZERO) }).is_ok()
    }

    pub fn timed<T>(&self, stage: fn(&mut Timings) -> &mut Duration, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        *stage(&mut lock(&self.timings)) += start.elapsed();
        result
    }
}

impl Gpu {
    /// Starts a kernel on `[x, z]` workgroups, binding the alarm, then the plan, then `buffers`.
    pub(crate) fn dispatch(
        &self,
        kernel: Kernel,
        plan: &[usize],
        buffers: &[&Lease],
        [x, z]: [usize; 2],
    ) -> Result<SubmissionIndex> {
        let context = &*self.context;
        if context.suffers(Fault::Lost) {
            context.device.destroy();
        }
        let pipeline = self.pipeline(kernel)?;
        let two = if context.suffers(Fault::LoopBudget) { 1 } else { 2 };
        let words: Vec<u32> = [two].into_iter().chain(plan.iter().map(|&word| word as u32)).collect();
        let plan = self.allocate(4 * words.len())?;
        if let Some((_, kernels)) = &mut *lock(&context.fault) {
            *kernels = kernels.saturating_sub(1);
        }
        let bound =
            [&context.alarm, &plan.buffer].into_iter().chain(buffers.iter().map(|lease| &lease.buffer));
        let entry = |(buffer, binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::Buffer::as_entire_binding(buffer),
        };
        let entries: Vec<_> = bound.zip(0..).map(entry).collect();
        let run = || {
            context.queue.write_buffer(&plan.buffer, 0, bytemuck::cast_slice(&words));
            let layout = &pipeline.get_bind_group_layout(0);
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            let bindings = context.device.create_bind_group(&descriptor);
            let submission = context.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &bindings, &[]);
                pass.dispatch_workgroups(x as u32, 1, z as u32);
            })?;
            self.pace(submission)
        };
        context.timed(|timings| &mut timings.kernel, run)
    }

    /// Waits for a submission if stages are not to overlap.
    pub(crate) fn pace(&self, submission: SubmissionIndex) -> Result<SubmissionIndex> {
        if !self.tuning.overlap {
            self.context.wait(Some(submission.clone()))?;
        }
        Ok(submission)
    }

    fn pipeline(&self, kernel: Kernel) -> Result<wgpu::ComputePipeline> {
        let (context, key) = (&*self.context, (kernel, self.bytes(), self.tuning.checked));
        if context.suffers(Fault::Shader) {
            return self.compile("no shader".to_owned());
        }
        // The lock makes threads that want the same kernel build it once.
        let mut pipelines = lock(&context.pipelines);
        if let Some(pipeline) = pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        let compile = || self.compile(kernel.source(self.bytes()));
        let pipeline = context.timed(|timings| &mut timings.compile, compile)?;
        pipelines.insert(key, pipeline.clone());
        Ok(pipeline)
    }

    fn compile(&self, source: String) -> Result<wgpu::ComputePipeline> {
        let device = &self.context.device;
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        let checks = wgpu::ShaderRuntimeChecks::all(self.tuning.checked);
        // SAFETY: every loop of the kernels has a bound from the plan, no divisor is zero, and the plan keeps
        // each index within its buffer. None of these depends on a value of the data. The one index that is read from
        // a buffer is a picked row, which `gram::pick` checks against its block.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.context.check().map(|()| pipeline)
    }
}
