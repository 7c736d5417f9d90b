//! Buffers: reusing them, filling them and reading them.
//!
//! Every call takes the buffers that it needs for itself, so calls from several threads never wait on a lock.

use std::ops::Range;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use shrink_core::linalg::ranges;
use shrink_core::{Error, Precision, Result};
use wgpu::{Buffer, BufferAsyncError, BufferUsages, MapMode, SubmissionIndex, WriteOnly};

use crate::context::{Context, PATIENCE};
use crate::{Fault, Gpu, bytes_of, lock};

/// Staging buffers of one size in flight before the oldest is waited for.
const RING: usize = 3;

/// The most bytes that idle buffers may hold.
const IDLE: u64 = 1 << 30;

const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
const UPLOAD: BufferUsages = BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);
const READ_BACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// Buffers that are not in use, oldest first. Sizes are powers of two, so that they often fit again.
#[derive(Debug, Default)]
pub(crate) struct Pool {
    idle: Mutex<Vec<Buffer>>,
    ring: Mutex<Vec<(Buffer, Mapping)>>,
}

/// A buffer that goes back to the pool. The queue runs in order, so it may do so once its work is submitted.
#[derive(Debug)]
pub(crate) struct Lease {
    pub buffer: Buffer,
    context: Arc<Context>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut idle = lock(&self.context.pool.idle);
        idle.push(self.buffer.clone());
        while idle.iter().map(Buffer::size).sum::<u64>() > IDLE {
            idle.remove(0);
        }
    }
}

/// A request to map a buffer once a submission is done.
#[derive(Debug)]
struct Mapping(SubmissionIndex, Receiver<std::result::Result<(), BufferAsyncError>>);

impl Mapping {
    fn request(buffer: &Buffer, mode: MapMode, after: SubmissionIndex) -> Self {
        let (sender, receiver) = channel();
        buffer.map_async(mode, .., move |result| _ = sender.send(result));
        Self(after, receiver)
    }

    /// Another thread's poll may be the one that runs the callback, so it is the channel that is believed.
    fn finish(self, context: &Context) -> Result<()> {
        context.wait(Some(self.0))?;
        let mapped = self.1.recv_timeout(PATIENCE).is_ok_and(|result| result.is_ok());
        if mapped { Ok(()) } else { Err(context.fail("a buffer could not be mapped")) }
    }
}

/// Mapped memory that takes `f64` and stores it in the device's precision.
pub(crate) struct Cells<'a>(WriteOnly<'a, [u8]>, Precision);

impl Cells<'_> {
    /// Splits off the first `count` cells, for another thread to fill.
    pub fn take(&mut self, count: usize) -> Self {
        let (front, rest) = std::mem::take(&mut self.0).split_at(count * bytes_of(self.1));
        self.0 = rest;
        Self(front, self.1)
    }

    pub fn write(&mut self, at: usize, values: &[f64]) {
        if self.1 == Precision::F64 {
            return self
                .0
                .slice(8 * at..8 * (at + values.len()))
                .copy_from_slice(bytemuck::cast_slice(values));
        }
        let cells = self.0.slice(4 * at..4 * (at + values.len())).into_chunks::<4>().0;
        cells.write_iter(values.iter().map(|&value| (value as f32).to_ne_bytes()));
    }
}

/// Numbers that came back from the device.
#[derive(Clone, Copy)]
pub(crate) struct Fetched<'a>(pub &'a [u8], Precision);

impl Fetched<'_> {
    /// Adds the numbers from `at` onwards to `out`.
    pub fn add_to(self, at: usize, out: &mut [f64]) {
        fn add<T: bytemuck::Pod + Into<f64>>(bytes: &[u8], at: usize, out: &mut [f64]) {
            let values = &bytemuck::cast_slice::<u8, T>(bytes)[at..at + out.len()];
            out.iter_mut().zip(values).for_each(|(out, &value)| *out += value.into());
        }
        match self.1 {
            Precision::F64 => add::<f64>(self.0, at, out),
            Precision::F32 => add::<f32>(self.0, at, out),
        }
    }
}

fn size_class(bytes: usize) -> u64 {
    bytes.max(1 << 12).next_power_of_two() as u64
}

impl Gpu {
    /// A buffer on the device, holding anything.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Lease> {
        if bytes > self.tuning.binding {
            return Err(Error::Device(format!("a buffer of {bytes} bytes is more than it can bind")));
        }
        self.lease(size_class(bytes), STORAGE)
    }

    pub(crate) fn clear(&self, lease: &Lease) -> Result<()> {
        self.context.submit(|encoder| encoder.clear_buffer(&lease.buffer, 0, None)).map(drop)
    }

    /// Gives idle buffers back to the driver.
    pub(crate) fn release(&self) -> Result<()> {
        lock(&self.context.pool.idle).clear();
        self.context.wait(None)
    }

    fn lease(&self, size: u64, usage: BufferUsages) -> Result<Lease> {
        if self.context.suffers(Fault::OutOfMemory) || self.context.suffers(Fault::ShortOfMemory) {
            return Err(out_of_memory());
        }
        let mut idle = lock(&self.context.pool.idle);
        let found = idle.iter().rposition(|buffer| (buffer.size(), buffer.usage()) == (size, usage));
        let found = found.map(|index| idle.remove(index));
        drop(idle);
        let buffer = found.map_or_else(|| self.create(size, usage), Ok)?;
        Ok(Lease { buffer, context: self.context.clone() })
    }

    fn create(&self, size: u64, usage: BufferUsages) -> Result<Buffer> {
        let device = &self.context.device;
        let scope = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: usage == UPLOAD };
        let buffer = device.create_buffer(&descriptor);
        match pollster::block_on(scope.pop()) {
            Some(_) => Err(out_of_memory()),
            None => self.context.check().map(|()| buffer),
        }
    }

    /// A mapped staging buffer: the oldest of its size if that is free or the ring is full, or else a new one.
    fn staging(&self, size: u64) -> Result<Buffer> {
        let mut ring = lock(&self.context.pool.ring);
        let fitting: Vec<usize> = (0..ring.len()).filter(|&index| ring[index].0.size() == size).collect();
        let usable = |&&index: &&usize| fitting.len() >= RING || self.context.is_done(&ring[index].1.0);
        let oldest = fitting.first().filter(usable).map(|&index| ring.remove(index));
        drop(ring);
        match oldest {
            Some((buffer, mapping)) => mapping.finish(&self.context).map(|()| buffer),
            None => self.create(size, UPLOAD),
        }
    }

    /// Sends what `fill` writes to these `cells` of a buffer, and returns without waiting for the copy.
    pub(crate) fn upload(&self, to: &Lease, cells: Range<usize>, fill: impl FnOnce(Cells)) -> Result<()> {
        let (context, bytes) = (&*self.context, cells.len() * self.bytes());
        lock(&context.timings).uploaded += bytes as u64;
        let send = || {
            let staging = self.staging(size_class(bytes))?;
            let mut view = staging.get_mapped_range_mut(..).map_err(|error| context.fail(error))?;
            fill(Cells(view.slice(..bytes), self.precision));
            drop(view);
            staging.unmap();
            let offset = (cells.start * self.bytes()) as u64;
            let submission = context.submit(|encoder| {
                encoder.copy_buffer_to_buffer(&staging, 0, &to.buffer, offset, bytes as u64);
            })?;
            let mapping = Mapping::request(&staging, MapMode::Write, self.pace(submission)?);
            lock(&context.pool.ring).push((staging, mapping));
            Ok(())
        };
        context.timed(|timings| &mut timings.upload, send)
    }

    /// Sends `count` lines of `stride` cells to a buffer. Worker threads call `fill` with a few
    /// lines at a time, and zeros to write them over.
    pub(crate) fn upload_lines(
        &self,
        to: &Lease,
        (count, stride): (usize, usize),
        fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> Result<()> {
        let per_task = (1usize << 15).div_ceil(stride).max(8);
        ranges(0..count, (self.tuning.chunk / self.bytes() / stride).max(1)).try_for_each(|lines| {
            self.upload(to, lines.start * stride..lines.end * stride, |mut cells| {
                let task = |lines: Range<usize>| (cells.take(lines.len() * stride), lines);
                let tasks: Vec<_> = ranges(lines, per_task).map(task).collect();
                tasks.into_par_iter().for_each_init(Vec::new, |scratch, (mut cells, lines)| {
                    scratch.clear();
                    scratch.resize(lines.len() * stride, 0.0);
                    fill(lines, scratch);
                    cells.write(0, scratch);
                });
            })
        })
    }

    /// Waits for the kernels, and shows `visit` these `bytes` of a buffer.
    pub(crate) fn read<T>(
        &self,
        from: &Lease,
        bytes: Range<usize>,
        visit: impl FnOnce(Fetched) -> T,
    ) -> Result<T> {
        let (context, length) = (&*self.context, bytes.len());
        let (alarm, copy) =
            (self.lease(size_class(4), READ_BACK)?, self.lease(size_class(length), READ_BACK)?);
        let fetch = |from: &Buffer, to: &Buffer, bytes: Range<usize>| {
            let (start, length) = (bytes.start as u64, bytes.len() as u64);
            let submission =
                context.submit(|encoder| encoder.copy_buffer_to_buffer(from, start, to, 0, length))?;
            Ok(Mapping::request(to, MapMode::Read, submission))
        };
        // A driver may run the waiting kernels as soon as it is given more work.
        let request =
            || Ok((fetch(&context.alarm, &alarm.buffer, 0..4)?, fetch(&from.buffer, &copy.buffer, bytes)?));
        let mappings = context.timed(|timings| &mut timings.kernel, request)?;
        let view = |mapping: Mapping, buffer: &Buffer| {
            mapping.finish(context)?;
            buffer.get_mapped_range(..).map_err(|error| context.fail(error))
        };
        if context.timed(|timings| &mut timings.kernel, || view(mappings.0, &alarm.buffer))?[..4] != [0; 4] {
            return Err(context.fail("its driver cut a kernel's loops short"));
        }
        let unpack = || Ok(visit(Fetched(&view(mappings.1, &copy.buffer)?[..length], self.precision)));
        let result = context.timed(|timings| &mut timings.read_back, unpack)?;
        alarm.buffer.unmap();
        copy.buffer.unmap();
        Ok(result)
    }
}

pub(crate) fn out_of_memory() -> Error {
    Error::Device("it is out of memory".to_owned())
}
