//! Products with a dense matrix.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{Design, Sample};
use shrink_core::linalg::{ranges, zeros};
use shrink_core::{Backend, Matrix, Precision, Result};
use shrink_cpu::Cpu;

use crate::blocks::Source;
use crate::product::{Block, Shape, Sums, stride};
use crate::{Gpu, gram};

/// The longest side of a block, which keeps the tiles of a product within one dispatch.
const SIDE: usize = 1 << 16;

pub(crate) struct GpuDesign<'a>(Source<'a>);

impl Design for GpuDesign<'_> {
    fn gram(&self, samples: &[Sample]) -> Result<Vec<DMatrix<f64>>> {
        self.0.run(|| gram::grams(&self.0, samples))
    }

    fn combine(
        &self,
        sample: Sample,
        columns: &[usize],
        coefficients: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        match self.0.gpu.precision {
            Precision::F64 => self.0.run(|| self.combine_blocks(sample, columns, coefficients)),
            Precision::F32 => Cpu.load(self.0.x)?.combine(sample, columns, coefficients),
        }
    }

    fn correlate(
        &self,
        sample: Sample,
        columns: Range<usize>,
        residuals: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        match self.0.gpu.precision {
            Precision::F64 => self.0.run(|| self.correlate_blocks(sample, columns.clone(), residuals)),
            Precision::F32 => Cpu.load(self.0.x)?.correlate(sample, columns, residuals),
        }
    }
}

impl<'a> GpuDesign<'a> {
    pub fn new(gpu: &'a Gpu, x: &'a Matrix<'a>) -> Self {
        Self(Source::new(gpu, x))
    }

    /// For a matrix whose `lines` are summed over: the lines and the width of a block, and the models to a product.
    fn divide(&self, lines: usize, width: usize) -> (usize, usize, usize) {
        let (gpu, whole) = (self.0.gpu, |count: usize| count.min(SIDE) / 16 * 16);
        let chunk = gpu.tuning.chunk / gpu.bytes();
        let lines = (chunk / stride(width.max(1))).max(1024).min(whole(chunk / 16)).min(lines.max(1));
        let width = whole((chunk / lines).min(chunk / 16));
        (lines, width, whole(chunk / lines.max(width)))
    }

    /// Uploads `matrix[lines, models]` line after line.
    fn factors(&self, matrix: &DMatrix<f64>, lines: Range<usize>, models: Range<usize>) -> Result<Block> {
        let (gpu, stride) = (self.0.gpu, stride(models.len()));
        let cells = gpu.allocate(lines.len() * stride * gpu.bytes())?;
        gpu.upload_lines(&cells, (lines.len(), stride), |some, out| {
            for (at, model) in models.clone().enumerate() {
                let values = &matrix.as_slice()[model * matrix.nrows() + lines.start..][some.clone()];
                out[at..].iter_mut().step_by(stride).zip(values).for_each(|(out, value)| *out = *value);
            }
        })?;
        Ok(Block { cells, width: models.len() })
    }

    /// U[:, columns] · B = (Uᵀ)ᵀB, so the lines of a block are columns of U.
    fn combine_blocks(
        &self,
        sample: Sample,
        columns: &[usize],
        factors: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let (Source { gpu, x, .. }, n) = (&self.0, sample.rows.len());
        let mut product = zeros(n, factors.ncols());
        let (depth, height, batch) = self.divide(columns.len(), n);
        for models in ranges(0..factors.ncols(), batch) {
            for rows in ranges(0..n, height) {
                let (slice, width) = (sample.slice(rows.clone()), rows.len());
                let shape = Shape { count: 1, rows: width, columns: models.len(), depth, triangle: false };
                let mut sums = Sums::new(gpu, shape)?;
                for lines in ranges(0..columns.len(), depth) {
                    let (columns, stride) = (&columns[lines.clone()], stride(width));
                    let cells = gpu.allocate(columns.len() * stride * gpu.bytes())?;
                    gpu.upload_lines(&cells, (columns.len(), stride), |some, out| {
                        // A few rows at a time, so that a row-major X stays in the cache from column to column.
                        for rows in ranges(0..width, 256) {
                            for (column, out) in columns[some.clone()].chunks(1).zip(out.chunks_mut(stride)) {
                                slice.slice(rows.clone()).gather(x, column, 1, &mut out[rows.start..]);
                            }
                        }
                    })?;
                    let factors = self.factors(factors, lines, models.clone())?;
                    sums.add(
                        (&Block { cells, width }, 0),
                        (&factors, 0),
                        None,
                        &[Range { start: 0, end: columns.len() }],
                    )?;
                }
                let out =
                    product.as_mut_slice()[models.start * n..models.end * n].par_chunks_mut(n).enumerate();
                sums.drain(|totals| {
                    out.for_each(|(j, out)| totals.add_to(0, (0, j), &mut out[rows.clone()]))
                })?;
            }
        }
        Ok(product)
    }

    /// RᵀU[:, columns]. Blocks that stay on the device lie on a fixed grid, so any range of columns finds them.
    fn correlate_blocks(
        &self,
        sample: Sample,
        columns: Range<usize>,
        residuals: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let (n, count) = residuals.shape();
        let mut product = zeros(count, columns.len());
        let resident = self.0.resident(sample);
        let span = if resident.is_some() { 0..sample.columns() } else { columns.clone() };
        let (depth, width, batch) = self.divide(n, sample.columns());
        for panel in ranges(0..sample.columns(), width) {
            let wanted = panel.start.max(columns.start)..panel.end.min(columns.end);
            if wanted.is_empty() {
                continue;
            }
            let first = wanted.start / 4 * 4;
            let panel = panel.start.max(span.start / 4 * 4)..panel.end.min(span.end);
            for models in ranges(0..count, batch) {
                let shape = Shape {
                    count: 1,
                    rows: models.len(),
                    columns: wanted.end - first,
                    depth,
                    triangle: false,
                };
                let mut sums = Sums::new(self.0.gpu, shape)?;
                for rows in ranges(0..n, depth) {
                    let block = self.0.block(sample, resident.as_deref(), [rows.clone(), panel.clone()])?;
                    let factors = self.factors(residuals, rows.clone(), models.clone())?;
                    sums.add(
                        (&factors, 0),
                        (&block, first - panel.start),
                        None,
                        &[Range { start: 0, end: rows.len() }],
                    )?;
                }
                let out =
                    product.as_mut_slice()[(wanted.start - columns.start) * count..].par_chunks_mut(count);
                let out = out.zip(wanted.clone()).with_min_len((1usize << 14).div_ceil(count));
                sums.drain(|totals| {
                    out.for_each(|(out, j)| totals.add_to(0, (0, j - first), &mut out[models.clone()]))
                })?;
            }
        }
        Ok(product)
    }
}
