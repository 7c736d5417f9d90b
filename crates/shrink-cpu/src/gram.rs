//! UᵀU for several samples of a dense matrix, in one pass over it.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::Matrix;
use shrink_core::backend::Sample;
use shrink_core::linalg::zeros;

use shrink_core::simd::Aligned;
use shrink_core::tile::{self, Strips};

use crate::overlap::shared_grams;

/// Samples read side by side. Folds interleave, so a piece of X that is fetched for one serves the others.
const SIDE_BY_SIDE: usize = 16;

/// The columns that stay in the second-level cache while others pass by.
const PANEL: usize = 48;

/// The values that all partial sums together may hold, or a sixteenth of X if that is more.
const PARTIAL_SUMS: usize = 1 << 20;

/// The most parts that rows are split into.
const PARTS: usize = 64;

pub fn grams(x: &Matrix, samples: &[Sample]) -> Vec<DMatrix<f64>> {
    // Samples that overlap, as the bootstrap's do, gain less from each other than they lose in the cache.
    let rows: usize = samples.iter().map(|sample| sample.rows.len()).sum();
    let sets = samples.par_chunks((3 * x.rows() * samples.len() / (2 * rows + 1)).clamp(2, SIDE_BY_SIDE));
    // Many columns keep the threads busy by themselves, and their scratch space is large.
    let (grain_of_sets, at_once) = if x.columns() <= 4 * PANEL { (1, sets.len()) } else { (usize::MAX, 1) };
    let lower = |scratch: &mut Aligned, set: &[Sample]| {
        let mut plain = |set: &[Sample]| lower_grams(x, set, at_once, scratch);
        let pair = <[Sample; 2]>::try_from(set).ok().filter(|[a, b]| a.rows.len() + b.rows.len() > x.rows());
        pair.and_then(|pair| shared_grams(pair, &mut plain)).unwrap_or_else(|| plain(set))
    };
    let mut grams: Vec<_> =
        sets.with_min_len(grain_of_sets).map_init(Aligned::default, lower).flatten_iter().collect();
    grams.par_iter_mut().with_min_len(grain(x.columns() + 2)).for_each(mirror);
    grams
}

/// How the rows of some samples are split.
struct Plan {
    /// The blocks that are multiplied one at a time.
    steps: usize,
    /// The runs of steps that have sums of their own, which are added in order. A few columns make too few tasks
    /// without them.
    parts: usize,
    /// Whether the parts leave no thread for the tasks within a step. This changes no sum.
    threads_busy: bool,
}

impl Plan {
    /// So many sets of samples are multiplied `at_once`.
    fn new(x: &Matrix, samples: &[Sample], at_once: usize) -> Self {
        let (size, most) = (x.columns() + 2, (PARTS / at_once.pow(2)).max(1));
        // More rows at a time mean fewer passes over the result, but many small samples should stay in the cache.
        let height = if size <= 4 * PANEL && samples.len() > 5 { 192 } else { 384 };
        let steps = samples.iter().map(|sample| sample.rows.len().div_ceil(height)).max().unwrap_or(0);
        let affordable = PARTIAL_SUMS.max(x.stored() / 16) / (samples.len() * size * size);
        // Many columns make enough tasks by themselves, and each part's sums are dear.
        let is_enough = size >= 8 * PANEL && x.stored() < 1 << 23;
        let parts = if is_enough { 1 } else { 1 << affordable.min(steps / 4).clamp(1, most).ilog2() };
        Self { steps, parts, threads_busy: parts * (PARTS / most) >= 4 * rayon::current_num_threads() }
    }
}

/// How many matrices of this side make a task worth a thread.
fn grain(side: usize) -> usize {
    1 + (1 << 16) / (side * side)
}

fn lower_grams(x: &Matrix, samples: &[Sample], at_once: usize, scratch: &mut Aligned) -> Vec<DMatrix<f64>> {
    let (size, Plan { steps, parts, threads_busy }) = (x.columns() + 2, Plan::new(x, samples, at_once));
    let columns: Vec<usize> = (0..size).collect();
    let sum_part = |scratch: &mut Aligned, part: usize| {
        let mut grams: Vec<_> = samples.iter().map(|_| zeros(size, size)).collect();
        for step in part * steps / parts..(part + 1) * steps / parts {
            let share =
                |sample: &Sample| sample.rows.len() * step / steps..sample.rows.len() * (step + 1) / steps;
            let slices: Vec<_> = samples.iter().map(|sample| sample.slice(share(sample))).collect();
            add_step(x, &slices, &columns, scratch, &mut grams, threads_busy);
        }
        grams
    };
    if parts == 1 {
        return sum_part(scratch, 0);
    }
    let sums: Vec<_> = (0..parts).into_par_iter().map_init(Aligned::default, sum_part).collect();
    let add = |mut total: Vec<DMatrix<f64>>, part: Vec<DMatrix<f64>>| {
        total.par_iter_mut().zip(part).with_min_len(grain(size)).for_each(|(total, part)| *total += part);
        total
    };
    sums.into_iter().reduce(add).unwrap_or_default()
}

/// Adds the products of a few rows of each sample to the lower triangles.
fn add_step(
    x: &Matrix,
    samples: &[Sample],
    columns: &[usize],
    scratch: &mut Aligned,
    grams: &mut [DMatrix<f64>],
    threads_busy: bool,
) {
    let (size, width) = (columns.len(), tile::width());
    let height: usize = samples.iter().map(|sample| sample.rows.len()).sum();
    let top = |sample: usize| samples[..sample].iter().map(|sample| sample.rows.len()).sum::<usize>();
    let grain = if threads_busy || height * size * size < 1 << 20 { usize::MAX } else { 1 };

    // Each panel holds the strips of one sample after another.
    let cells = scratch.room(size.next_multiple_of(width) * height);
    let group = if x.dense().is_some_and(|dense| dense.row_step == 1) { width } else { PANEL };
    let panels = cells.par_chunks_mut(PANEL * height).zip(columns.par_chunks(PANEL));
    panels.with_min_len(grain).for_each(|(cells, columns)| {
        // A few columns are gathered for all samples at once, while their cache lines are near.
        for (index, few) in columns.chunks(group).enumerate() {
            let mut start = 0;
            for sample in samples {
                sample.gather(x, few, width, &mut cells[start + index * group * sample.rows.len()..]);
                start += columns.len().next_multiple_of(width) * sample.rows.len();
            }
        }
    });

    grams.par_iter_mut().enumerate().with_min_len(grain).for_each(|(sample, gram)| {
        let (top, rows) = (top(sample), samples[sample].rows.len());
        let panel = |first: usize| {
            let columns = PANEL.min(size - first);
            Strips { cells: &cells[first * height + top * columns.next_multiple_of(width)..], columns }
        };
        let tasks = gram.as_mut_slice().par_chunks_mut(PANEL * size).enumerate();
        tasks.with_min_len(grain).with_max_len(grain).for_each(|(task, out)| {
            let j = task * PANEL;
            for i in (j..size).step_by(PANEL) {
                tile::add_product([panel(i), panel(j)], rows, i == j, &mut out[i..], size);
            }
        });
    });
}

/// Copies the lower triangle to the upper, a few columns at a time so that each cache line read serves them all.
pub fn mirror(gram: &mut DMatrix<f64>) {
    const BLOCK: usize = 16;
    let size = gram.nrows();
    let columns = gram.as_mut_slice().chunks_mut(size).enumerate();
    let (mut uppers, lowers): (Vec<_>, Vec<_>) = columns.map(|(j, column)| column.split_at_mut(j)).unzip();
    uppers.par_chunks_mut(BLOCK).with_min_len(1 + (1 << 12) / size).for_each(|uppers| {
        for (i, lower) in lowers.iter().enumerate().take(uppers[uppers.len() - 1].len()) {
            uppers
                .iter_mut()
                .filter(|upper| upper.len() > i)
                .for_each(|upper| upper[i] = lower[upper.len() - i]);
        }
    });
}
