//! Getting blocks of U onto the device, and keeping them there.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use shrink_core::backend::{Frame, Sample};
use shrink_core::linalg::ranges;
use shrink_core::{Matrix, Result};

use crate::memory::{Cells, out_of_memory};
use crate::product::{Block, stride};
use crate::{Gpu, lock, share};

/// A matrix X and the device that it goes to.
pub(crate) struct Source<'a> {
    pub gpu: &'a Gpu,
    pub x: &'a Matrix<'a>,
    resident: Mutex<Option<Arc<Resident>>>,
    /// Whether the device has turned out too small to keep X.
    crowded: AtomicBool,
}

/// The blocks of one sample of all rows that stay on the device, by their rows and columns.
pub(crate) struct Resident {
    frame: Frame,
    response: Vec<f64>,
    roots: Option<Vec<f64>>,
    blocks: Mutex<HashMap<[Range<usize>; 2], Arc<Block>>>,
}

impl<'a> Source<'a> {
    pub fn new(gpu: &'a Gpu, x: &'a Matrix<'a>) -> Self {
        Self { gpu, x, resident: Mutex::default(), crowded: AtomicBool::new(false) }
    }

    /// The most cells to upload at a time, out of `total`: few enough that the upload overlaps the kernels.
    pub fn chunk_cells(&self, total: usize) -> usize {
        (total / 16).next_power_of_two().max(1 << 21).min(self.gpu.tuning.chunk / self.gpu.bytes())
    }

    /// Runs `work`, and if the device has no room for it beside X, again with X streamed. The bits are the same.
    pub fn run<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        self.gpu.context.guard(|| {
            let roomy = !self.crowded.load(Ordering::Relaxed);
            match work() {
                Err(error) if roomy && error == out_of_memory() => {
                    self.crowded.store(true, Ordering::Relaxed);
                    *lock(&self.resident) = None;
                    self.gpu.release()?;
                    work()
                }
                result => result,
            }
        })
    }

    /// Where the blocks of `sample` stay, if it has all rows. They replace those of any other sample.
    pub fn resident(&self, sample: Sample) -> Option<Arc<Resident>> {
        if sample.rows.len() < self.x.rows() || self.crowded.load(Ordering::Relaxed) {
            return None;
        }
        let mut resident = lock(&self.resident);
        resident.take_if(|kept| {
            (&kept.frame, &*kept.response, kept.roots.as_deref())
                != (sample.frame, sample.response, sample.roots)
        });
        let new = || Resident {
            frame: sample.frame.clone(),
            response: sample.response.to_vec(),
            roots: sample.roots.map(<[f64]>::to_vec),
            blocks: Mutex::default(),
        };
        Some(resident.get_or_insert_with(|| Arc::new(new())).clone())
    }

    /// U[rows, columns], uploaded unless it is resident.
    pub fn block(
        &self,
        sample: Sample,
        resident: Option<&Resident>,
        place: [Range<usize>; 2],
    ) -> Result<Arc<Block>> {
        if let Some(block) = resident.and_then(|resident| lock(&resident.blocks).get(&place).cloned()) {
            return Ok(block);
        }
        let block = Arc::new(self.stack(&[sample.slice(place[0].clone())], place[1].clone())?);
        if let Some(mut blocks) = resident.map(|resident| lock(&resident.blocks)) {
            let bytes: u64 = blocks.values().chain([&block]).map(|block| block.cells.buffer.size()).sum();
            if bytes <= self.gpu.tuning.resident as u64 {
                blocks.insert(place, block.clone());
            }
        }
        Ok(block)
    }

    /// Uploads these columns of each sample's U, one sample below another.
    ///
    /// Each task takes its share of every sample: folds interleave, so what is fetched for one serves the others.
    pub fn stack(&self, samples: &[Sample], columns: Range<usize>) -> Result<Block> {
        let (width, columns) = (columns.len(), Vec::from_iter(columns));
        let rows: usize = samples.iter().map(|sample| sample.rows.len()).sum();
        let count = rows * stride(width);
        let cells = self.gpu.allocate(count * self.gpu.bytes())?;
        self.gpu.upload(&cells, 0..count, |mut cells| {
            let count = (count >> 15).min(rows / 16).clamp(1, 2 * rayon::current_num_threads());
            let mut tasks: Vec<_> = (0..count).map(|_| Vec::new()).collect();
            for sample in samples {
                for (index, task) in tasks.iter_mut().enumerate() {
                    let slice = sample.slice(share(sample.rows.len(), index, count));
                    task.push((slice, cells.take(slice.rows.len() * stride(width))));
                }
            }
            tasks.into_par_iter().with_max_len(1).for_each(|task| self.gather(task, &columns));
        })?;
        Ok(Block { cells, width })
    }

    /// Gathers through a scratch that stays in the cache, reading X in long runs whichever way it lies.
    fn gather(&self, mut task: Vec<(Sample, Cells)>, columns: &[usize]) {
        let stride = stride(columns.len());
        let (height, strip) = match self.x.dense().is_some_and(|dense| dense.row_step == 1) {
            true => (1024, stride.min(16)),
            false => ((1usize << 12).div_ceil(stride), stride),
        };
        let steps = task.iter().map(|(sample, _)| sample.rows.len()).sum::<usize>().div_ceil(height);
        let mut scratch = Vec::new();
        for step in 0..steps {
            for range in ranges(0..columns.len(), strip) {
                for (sample, cells) in &mut task {
                    let rows = share(sample.rows.len(), step, steps);
                    if rows.is_empty() {
                        continue;
                    }
                    scratch.resize(rows.len() * strip, 0.0);
                    sample.slice(rows.clone()).gather(self.x, &columns[range.clone()], strip, &mut scratch);
                    for (row, line) in rows.zip(scratch.chunks(strip)) {
                        cells.write(row * stride + range.start, &line[..strip.min(stride - range.start)]);
                    }
                }
            }
        }
    }
}
