//! UᵀU for several samples, a chunk of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::Result;
use shrink_core::backend::Sample;
use shrink_core::linalg::{ranges, zeros};

use crate::blocks::Source;
use crate::memory::Lease;
use crate::product::{Block, Shape, Sums, Totals, stride};
use crate::share;

/// The most columns in a panel, rows in a chunk and samples in a batch. They keep each dispatch short.
const PANEL: usize = 4096;
const HEIGHT: usize = 1 << 18;
const BATCH: usize = 256;

/// Some rows on the device: a block for each panel of columns, and the lines or picks of each sample.
struct Chunk {
    blocks: Vec<Arc<Block>>,
    picks: Option<Lease>,
    spans: Vec<Range<usize>>,
}

pub(crate) fn grams(source: &Source, samples: &[Sample]) -> Result<Vec<DMatrix<f64>>> {
    let (gpu, n, size) = (source.gpu, source.x.rows(), source.x.columns() + 2);
    let mut grams: Vec<_> = samples.par_iter().map(|_| zeros(size, size)).collect();
    let chunk = source.chunk_cells(n * size);
    let width = size.min(PANEL).min(gpu.batch_cells().isqrt().min(chunk / 2) / 16 * 16);
    let panels: Vec<_> = ranges(0..size, width).collect();
    let height = (chunk / stride(width)).min(HEIGHT);
    let batch = (gpu.batch_cells() / (width * stride(width))).min(gpu.batch_cells() / 8).min(BATCH);

    if let Some(first) = samples.first().filter(|_| overlap(samples, n)) {
        let all = Vec::from_iter(0..n);
        let base = Sample { rows: &all, roots: None, ..*first };
        let resident = source.resident(base);
        let batch = batch.min(gpu.batch_cells() / (2 * height.min(n)));
        for (samples, grams) in samples.chunks(batch).zip(grams.chunks_mut(batch)) {
            let chunks = ranges(0..n, height).map(|rows| {
                let block = |panel: &Range<usize>| {
                    source.block(base, resident.as_deref(), [rows.clone(), panel.clone()])
                };
                pick(source, samples, rows.clone(), panels.iter().map(block).collect::<Result<_>>()?)
            });
            accumulate(source, &panels, height.min(n), chunks, grams)?;
        }
        return Ok(grams);
    }

    let batch = batch.min(height / 2);
    for (samples, grams) in samples.chunks(batch).zip(grams.chunks_mut(batch)) {
        // Each sample's share of a step may round up by a row.
        let rows: usize = samples.iter().map(|sample| sample.rows.len()).sum();
        let steps = rows.div_ceil(height - samples.len());
        let chunks = (0..steps).map(|step| {
            let slices: Vec<_> =
                samples.iter().map(|sample| sample.slice(share(sample.rows.len(), step, steps))).collect();
            let stack = |panel: &Range<usize>| source.stack(&slices, panel.clone()).map(Arc::new);
            let blocks = panels.iter().map(stack).collect::<Result<_>>()?;
            Ok(Chunk { blocks, picks: None, spans: spans(&slices) })
        });
        accumulate(source, &panels, height.min(rows) / samples.len(), chunks, grams)?;
    }
    Ok(grams)
}

/// Whether the samples reweight the same rows, so that one copy of X on the device serves them all.
fn overlap(samples: &[Sample], n: usize) -> bool {
    let alike = |sample: &Sample| {
        let (frame, response) = (samples[0].frame, samples[0].response);
        sample.frame == frame && (std::ptr::eq(sample.response, response) || sample.response == response)
    };
    samples.iter().map(|sample| sample.rows.len()).sum::<usize>() > n && samples.iter().all(alike)
}

/// Where each sample lies when they are stacked.
fn spans(samples: &[Sample]) -> Vec<Range<usize>> {
    let next =
        |end: &mut usize, sample: &Sample| Some(std::mem::replace(end, *end + sample.rows.len())..*end);
    samples.iter().scan(0, next).collect()
}

/// Uploads (line, √w) for each of these rows that each sample has.
fn pick(source: &Source, samples: &[Sample], rows: Range<usize>, blocks: Vec<Arc<Block>>) -> Result<Chunk> {
    let position = |sample: &Sample, row: usize| sample.rows.partition_point(|&other| other < row);
    let slices: Vec<_> = samples
        .iter()
        .map(|sample| sample.slice(position(sample, rows.start)..position(sample, rows.end)))
        .collect();
    let spans = spans(&slices);
    let count = spans.last().map_or(0, |span| span.end);
    let picks = source.gpu.allocate(2 * count * source.gpu.bytes())?;
    source.gpu.upload_lines(&picks, (count, 2), |lines, out| {
        let mut out = out.as_chunks_mut::<2>().0.iter_mut();
        for (slice, span) in slices.iter().zip(&spans) {
            let within = |line: usize| line.clamp(span.start, span.end) - span.start;
            for (&row, out) in slice.rows[within(lines.start)..within(lines.end)].iter().zip(&mut out) {
                assert!(rows.contains(&row), "a sample's rows must ascend");
                *out = [(row - rows.start) as f64, slice.roots.map_or(1.0, |roots| roots[row])];
            }
        }
    })?;
    Ok(Chunk { blocks, picks: Some(picks), spans })
}

/// Adds the products of each pair of panels, on and below the diagonal, over all chunks.
fn accumulate(
    source: &Source,
    panels: &[Range<usize>],
    depth: usize,
    chunks: impl Iterator<Item = Result<Chunk>>,
    grams: &mut [DMatrix<f64>],
) -> Result<()> {
    let mut pairs = Vec::new();
    for (i, j) in (0..panels.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let (rows, columns) = (panels[i].len(), panels[j].len());
        let shape = Shape { count: grams.len(), rows, columns, depth, triangle: i == j };
        pairs.push((i, j, Sums::new(source.gpu, shape)?));
    }
    for chunk in chunks {
        let Chunk { blocks, picks, spans } = chunk?;
        for (i, j, sums) in &mut pairs {
            sums.add((&blocks[*i], 0), (&blocks[*j], 0), picks.as_ref(), &spans)?;
            if sums.is_full() {
                sums.drain(|totals| unpack(totals, &panels[*i], &panels[*j], grams))?;
            }
        }
    }
    pairs
        .iter_mut()
        .try_for_each(|(i, j, sums)| sums.drain(|totals| unpack(totals, &panels[*i], &panels[*j], grams)))
}

/// Adds the part of a block that lies on or below the diagonal to each matrix, and its mirror image too.
fn unpack(totals: Totals, rows: &Range<usize>, columns: &Range<usize>, grams: &mut [DMatrix<f64>]) {
    const GROUP: usize = 32;
    grams.par_iter_mut().enumerate().for_each(|(result, gram)| {
        let size = gram.nrows();
        gram.as_mut_slice().par_chunks_mut(GROUP * size).enumerate().for_each(|(group, out)| {
            let (left, right) = (group * GROUP, group * GROUP + out.len() / size);
            for j in left.max(columns.start)..right.min(columns.end) {
                let top = j.max(rows.start);
                let out = &mut out[(j - left) * size..][top..rows.end];
                totals.add_to(result, (top - rows.start, j - columns.start), out);
            }
            for i in columns.clone() {
                let across = left.max(rows.start).max(i + 1)..right.min(rows.end);
                if !across.is_empty() {
                    let line = &mut [0.0; GROUP][..across.len()];
                    across.clone().zip(&mut *line).for_each(|(j, sum)| *sum = out[(j - left) * size + i]);
                    totals.add_to(result, (across.start - rows.start, i - columns.start), line);
                    across.zip(line).for_each(|(j, sum)| out[(j - left) * size + i] = *sum);
                }
            }
        });
    });
}
