//! Coordinate descent on batches of problems, resumed until all are done.

use std::ops::Range;
use std::time::{Duration, Instant};

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{Curvature, Descent, Strength};
use shrink_core::linalg::{ranges, zeros};
use shrink_core::{Backend, Precision, Result};
use shrink_cpu::Cpu;
use shrink_shaders::{BLOCK, Kernel};

use crate::Gpu;
use crate::memory::Lease;

/// The most problems in a dispatch.
const BATCH: usize = 4096;

/// The words in which the kernel keeps its place. The first is the number of strengths done.
const PROGRESS: usize = 4;

/// Dispatches grow until they take this long, far below any driver's watchdog.
const SLICE: Duration = Duration::from_millis(20);

/// Problems of one size that run together, each with its place among the answers and the index of its matrix.
struct Batch<'a> {
    problems: Vec<(usize, &'a Descent<'a>, usize)>,
    grams: Vec<&'a DMatrix<f64>>,
    size: usize,
    /// The length of the longest path.
    strengths: usize,
}

/// The cells of input that a problem has, as the kernel lays them out.
fn input_cells(size: usize, strengths: usize) -> usize {
    1 + 6 * size.next_multiple_of(BLOCK) + 3 * strengths
}

/// Whether the inputs and the answers of so many problems each fit in a buffer.
fn fit(gpu: &Gpu, count: usize, size: usize, strengths: usize) -> bool {
    count <= BATCH.min(gpu.batch_cells() / 16)
        && count * input_cells(size, strengths).max(size * strengths) * gpu.bytes() <= gpu.tuning.binding
}

pub(crate) fn descend(gpu: &Gpu, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>> {
    let mut answers = vec![zeros(0, 0); problems.len()];
    let (mut batches, mut others) = (Vec::<Batch>::new(), Vec::new());
    for (index, problem) in problems.iter().enumerate() {
        let (size, strengths) = (problem.start.len(), problem.strengths.len());
        let narrow = size.next_multiple_of(BLOCK) * BLOCK <= gpu.batch_cells();
        match problem.curvature {
            Curvature::Gram(gram) if size * strengths > 0 && narrow && fit(gpu, 1, size, strengths) => {
                if !batches.last_mut().is_some_and(|batch| batch.admit(gpu, index, problem, gram)) {
                    batches.push(Batch {
                        problems: vec![(index, problem, 0)],
                        grams: vec![gram],
                        size,
                        strengths,
                    });
                }
            }
            _ => others.push(index),
        }
    }
    for batch in batches {
        batch.problems.iter().zip(batch.solve(gpu)?).for_each(|(&(index, ..), path)| answers[index] = path);
    }
    let paths = Cpu.descend(&others.iter().map(|&index| problems[index]).collect::<Vec<_>>())?;
    others.into_iter().zip(paths).for_each(|(index, path)| answers[index] = path);
    Ok(answers)
}

impl<'a> Batch<'a> {
    /// Adds a problem if there is room for it.
    fn admit(&mut self, gpu: &Gpu, index: usize, problem: &'a Descent<'a>, gram: &'a DMatrix<f64>) -> bool {
        let strengths = self.strengths.max(problem.strengths.len());
        let known = self.grams.iter().position(|&other| std::ptr::eq(other, gram));
        let grams = self.grams.len() + usize::from(known.is_none());
        let room = problem.start.len() == self.size
            && fit(gpu, self.problems.len() + 1, self.size, strengths)
            && (grams == 1 || grams * self.size * self.stride() <= gpu.batch_cells());
        if room {
            self.problems.push((index, problem, known.unwrap_or(self.grams.len())));
            self.grams.extend(known.is_none().then_some(gram));
            self.strengths = strengths;
        }
        room
    }

    fn stride(&self) -> usize {
        self.size.next_multiple_of(BLOCK)
    }

    /// Uploads these columns of every matrix.
    fn upload_grams(&self, gpu: &Gpu, columns: Range<usize>) -> Result<Lease> {
        let (lines, stride) = (self.grams.len() * columns.len(), self.stride());
        let buffer = gpu.allocate(lines * stride * gpu.bytes())?;
        gpu.upload_lines(&buffer, (lines, stride), |lines, out| {
            for (line, out) in lines.zip(out.chunks_mut(stride)) {
                let column = self.grams[line / columns.len()].column(columns.start + line % columns.len());
                out[..self.size].copy_from_slice(column.as_slice());
            }
        })?;
        Ok(buffer)
    }

    fn solve(&self, gpu: &Gpu) -> Result<Vec<DMatrix<f64>>> {
        let (count, size, stride, bytes) = (self.problems.len(), self.size, self.stride(), gpu.bytes());
        let (input, path, vectors) = (input_cells(size, self.strengths), size * self.strengths, stride / 4);
        let panels = ranges(0..size, gpu.tuning.binding / bytes / stride / BLOCK * BLOCK);
        let grams: Vec<_> =
            panels.clone().map(|panel| self.upload_grams(gpu, panel)).collect::<Result<_>>()?;
        let inputs = gpu.allocate(count * input * bytes)?;
        gpu.upload_lines(&inputs, (count, input), |some, out| {
            let problems = self.problems[some].iter().zip(out.chunks_mut(input));
            problems.for_each(|((_, problem, _), out)| write_inputs(problem, gpu.precision, out));
        })?;
        let (gradients, paths) = (gpu.allocate(count * stride * bytes)?, gpu.allocate(count * path * bytes)?);
        let progress = gpu.allocate(count * 4 * PROGRESS)?;
        gpu.clear(&progress)?;

        let mut plan = vec![0; 3];
        for (at, (_, problem, gram)) in self.problems.iter().enumerate() {
            plan.extend([size, vectors, problem.strengths.len(), problem.max_sweeps.min(u32::MAX as usize)]);
            plan.extend([gram * size * vectors, at * input, at * vectors, at * path]);
        }
        // Where a dispatch stops changes no bit, so its length can follow the clock.
        let most =
            (gpu.tuning.passes / (40 + size.div_ceil(128) + 8 * vectors.div_ceil(128))).clamp(1, 1 << 16);
        let mut steps = ((1 << 26) / (count.max(64) * stride)).clamp(1, most);
        loop {
            let start = Instant::now();
            for (panel, grams) in panels.clone().zip(&grams) {
                plan[..3].copy_from_slice(&[steps, panel.start, panel.end]);
                gpu.dispatch(
                    Kernel::Descent,
                    &plan,
                    &[grams, &inputs, &gradients, &paths, &progress],
                    [count, 1],
                )?;
            }
            let done = gpu.read(&progress, 0..count * 4 * PROGRESS, |fetched| {
                let mut states =
                    bytemuck::cast_slice::<u8, [u32; PROGRESS]>(fetched.0).iter().zip(&self.problems);
                states.all(|(state, (_, problem, _))| state[0] as usize == problem.strengths.len())
            })?;
            if done {
                break;
            }
            steps = if start.elapsed() < SLICE { most.min(2 * steps) } else { steps.div_ceil(2) };
        }
        self.fetch_answers(gpu, &paths)
    }

    /// A few at a time, since a large buffer for reading takes longer to make than to use.
    fn fetch_answers(&self, gpu: &Gpu, paths: &Lease) -> Result<Vec<DMatrix<f64>>> {
        let (cells, mut answers) = (self.size * self.strengths, Vec::new());
        let bytes = cells * gpu.bytes();
        for some in ranges(0..self.problems.len(), ((32 << 20) / bytes).max(1)) {
            gpu.read(paths, some.start * bytes..some.end * bytes, |fetched| {
                answers.par_extend(self.problems[some.clone()].par_iter().enumerate().map(
                    |(at, (_, problem, _))| {
                        let mut answer = zeros(self.size, problem.strengths.len());
                        fetched.add_to(at * cells, answer.as_mut_slice());
                        if gpu.precision == Precision::F32 {
                            restore_bounds(problem, &mut answer);
                        }
                        answer
                    },
                ));
            })?;
        }
        Ok(answers)
    }
}

/// Puts a coefficient that stopped at a narrowed bound on the true one.
fn restore_bounds(problem: &Descent, answer: &mut DMatrix<f64>) {
    for (beta, term) in answer.iter_mut().zip(problem.terms.iter().cycle()) {
        *beta =
            [term.lower, term.upper].into_iter().find(|&bound| bound as f32 == *beta as f32).unwrap_or(*beta);
    }
}

fn write_inputs(problem: &Descent, precision: Precision, out: &mut [f64]) {
    // A shader need not honour infinities.
    let (epsilon, huge) =
        if precision == Precision::F64 { (f64::EPSILON, 1e300) } else { (f32::EPSILON.into(), 1e30) };
    let stride = problem.start.len().next_multiple_of(BLOCK);
    out[0] = problem
        .linear
        .iter()
        .fold(problem.tolerance.min(huge), |floor, linear| floor.max(epsilon * linear.abs()));
    for (j, term) in problem.terms.iter().enumerate() {
        let cells = [problem.linear[j], problem.start[j], term.lasso, term.ridge, term.lower, term.upper];
        out[1 + j..]
            .iter_mut()
            .step_by(stride)
            .zip(cells)
            .for_each(|(out, cell)| *out = cell.clamp(-huge, huge));
    }
    for (index, (out, strength)) in out[1 + 6 * stride..].chunks_mut(3).zip(problem.strengths).enumerate() {
        out.copy_from_slice(&[
            strength.l1.min(huge),
            strength.l2.min(huge),
            reach(&problem.strengths[..=index]),
        ]);
    }
}

/// How far the last strength lies beyond the one before, in units of the step that led there.
fn reach(strengths: &[Strength]) -> f64 {
    let [.., first, second, third] = strengths else { return 0.0 };
    let reach = (third.l1 - second.l1 + third.l2 - second.l2) / (second.l1 - first.l1 + second.l2 - first.l2);
    if (0.0..=2.0).contains(&reach) { reach } else { 0.0 }
}
