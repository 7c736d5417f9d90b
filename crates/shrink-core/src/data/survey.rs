//! Finds a frame in which the products of some rows lose no digits, without a pass of its own.
//!
//! A few rows give a first guess. The sums taken in that frame show the rare columns for which it was poor, and
//! those that are constant or not finite. Only these are scanned, and the sums are taken again if a guess changed.

use rayon::prelude::*;

use super::matrix::Storage;
use super::reader::ColumnReader;
use super::sample::{Frame, Sample};
use crate::linalg::ranges;
use crate::simd::dot;
use crate::{Error, Matrix, Problem, Result, vectorized};

/// Mean squares in this range are safe even in 32 bits.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-18..1e18;

/// How much larger than the variance a mean square may be. Centring loses that factor of precision.
const CANCELLATION: f64 = 256.0;

/// The columns of one task.
const PANEL: usize = 96;

/// The sums that describe each column of U alone and with the response, which is the last of them.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    pub weight: f64,
    /// Σ w u, Σ w u² and Σ w u · u_y.
    pub columns: Vec<[f64; 3]>,
}

impl Sums {
    /// Takes the sums on the host, in `f64`.
    pub fn of(x: &Matrix, sample: Sample) -> Self {
        let (p, height) = (x.columns(), sample.rows.len());
        let mut trailing = vec![0.0; 2 * height];
        sample.gather(x, &[p, p + 1], 1, &mut trailing);
        let (y, roots) = trailing.split_at(height);
        let reader = ColumnReader::new(x, sample);
        let mut columns = vec![[0.0; 3]; p + 1];
        let panels = columns.par_chunks_mut(PANEL).enumerate().with_min_len(1 + (1 << 16) / (PANEL * height));
        panels.for_each_init(Vec::new, |cells, (panel, sums)| {
            let which: Vec<usize> = (panel * PANEL..).take(sums.len()).collect();
            match x.dense() {
                Some(dense) if dense.row_step == 1 => {
                    return add_by_column(x, sample, &which, [y, roots], sums, cells);
                }
                Some(_) => return add_by_row(x, sample, &which, [y, roots], sums, cells),
                None => {}
            }
            for (sums, column) in sums.iter_mut().zip(which) {
                reader.visit(column, |k, u| {
                    *sums = [sums[0] + u * roots[k], sums[1] + u * u, sums[2] + u * y[k]];
                });
            }
        });
        Self { weight: roots.iter().map(|root| root * root).sum(), columns }
    }
}

fn add_by_column(
    x: &Matrix,
    sample: Sample,
    which: &[usize],
    [y, roots]: [&[f64]; 2],
    sums: &mut [[f64; 3]],
    cells: &mut Vec<f64>,
) {
    const FEW: usize = 12;
    let height = y.len().div_ceil(y.len().div_ceil(1024));
    cells.resize(FEW * height, 0.0);
    for (which, sums) in which.chunks(FEW).zip(sums.chunks_mut(FEW)) {
        for rows in ranges(0..y.len(), height) {
            sample.slice(rows.clone()).gather(x, which, 1, cells);
            let (cells, sums, y, roots) = (&cells[..], &mut *sums, &y[rows.clone()], &roots[rows]);
            vectorized!(|simd,
                         cells: &'a [f64],
                         sums: &'a mut [[f64; 3]],
                         y: &'a [f64],
                         roots: &'a [f64]|
             -> () {
                for (sums, u) in sums.iter_mut().zip(cells.chunks(y.len())) {
                    *sums =
                        [sums[0] + dot(simd, u, roots), sums[1] + dot(simd, u, u), sums[2] + dot(simd, u, y)];
                }
            });
        }
    }
}

fn add_by_row(
    x: &Matrix,
    sample: Sample,
    which: &[usize],
    [y, roots]: [&[f64]; 2],
    sums: &mut [[f64; 3]],
    cells: &mut Vec<f64>,
) {
    const HEIGHT: usize = 32;
    cells.resize(PANEL * HEIGHT, 0.0);
    let mut lanes = [[0.0; PANEL]; 3];
    for rows in ranges(0..y.len(), HEIGHT) {
        sample.slice(rows.clone()).gather(x, which, PANEL, cells);
        crate::simd::widest(
            #[inline(always)]
            || {
                for (row, k) in cells.as_chunks::<PANEL>().0.iter().zip(rows) {
                    let (y, root) = (y[k], roots[k]);
                    for (c, u) in row.iter().enumerate() {
                        lanes[0][c] += u * root;
                        lanes[1][c] += u * u;
                        lanes[2][c] += u * y;
                    }
                }
            },
        );
    }
    sums.iter_mut().enumerate().for_each(|(c, sums)| *sums = lanes.map(|lane| lane[c]));
}

/// Some rows of a problem: ascending, and at least one.
pub(crate) type Group<'a> = (&'a Problem<'a>, &'a [usize]);

/// Takes a `measure` of each group in a frame that suits it, trying `start` first if there is one.
pub(crate) fn survey<T: Send + Sync>(
    groups: &[Group],
    start: Option<&Frame>,
    measure: impl Fn(&[Sample]) -> Result<Vec<T>>,
    sums: impl Fn(&T) -> Sums + Sync,
) -> Result<Vec<(Frame, T)>> {
    let measure = |frames: &[Frame], which: &[usize]| {
        measure(&which.iter().map(|&g| groups[g].0.sample(groups[g].1, &frames[g])).collect::<Vec<_>>())
    };
    let mut frames: Vec<Frame> = groups
        .iter()
        .map(|&(problem, rows)| start.cloned().unwrap_or_else(|| guess(problem, rows)))
        .collect();
    let mut which: Vec<usize> = (0..groups.len()).collect();
    let mut measures = measure(&frames, &which)?;
    which.clear();
    for (g, frame) in frames.iter_mut().enumerate() {
        if mend(groups[g].0, groups[g].1, frame, &sums(&measures[g]))? {
            which.push(g);
        }
    }
    if !which.is_empty() {
        which.iter().zip(measure(&frames, &which)?).for_each(|(&g, again)| measures[g] = again);
    }
    Ok(frames.into_iter().zip(measures).collect())
}

/// The shift is the median of five cells. Being a value of the data, it keeps counts and indicators exact.
fn guess(problem: &Problem, rows: &[usize]) -> Frame {
    let x = problem.x();
    let probes = [1, 3, 5, 7, 9].map(|tenth| rows[rows.len() * tenth / 10]);
    let guess_column = |column: usize| {
        if let Storage::Sparse(sparse) = &x.storage
            && column < x.columns()
            && sparse.stored_in(column) <= x.rows() / 2
        {
            return (0.0, 1.0);
        }
        let cells @ [a, b, c, d, e] = probes.map(|row| problem.cell(row, column));
        let (low, high) = (a.min(b).max(c.min(d)), a.max(b).min(c.max(d)));
        let median = low.min(high).max(low.max(high).min(e));
        let spread = cells.iter().fold(0f64, |spread, cell| spread.max((cell - median).abs()));
        let size = [spread, median.abs()].into_iter().find(|&size| size > 0.0).unwrap_or(1.0);
        (median, inverse_power_of_two(size))
    };
    let (shift, scale) = (0..x.columns() + 1).into_par_iter().with_min_len(2048).map(guess_column).unzip();
    Frame { shift, scale }
}

/// Corrects the columns whose sums look wrong, and says whether the sums must be taken again.
fn mend(problem: &Problem, rows: &[usize], frame: &mut Frame, sums: &Sums) -> Result<bool> {
    let is_doubtful = |&column: &usize| {
        let [mean, square, _] = sums.columns[column].map(|sum| sum / sums.weight);
        !(SAFE_SQUARES.contains(&square) && (square - mean * mean) * CANCELLATION >= square)
    };
    let doubtful: Vec<usize> = (0..frame.shift.len()).filter(is_doubtful).collect();
    if doubtful.is_empty() {
        return Ok(false);
    }
    let reader = ColumnReader::new(problem.x(), problem.sample(rows, frame));
    let scans = doubtful
        .par_iter()
        .with_min_len(1 + 4096 / rows.len())
        .map(|&column| scan(problem, &reader, rows, column));
    let mut again = false;
    for (&column, scan) in doubtful.iter().zip(scans.collect::<Vec<_>>()) {
        let (shift, scale, constant) = scan?;
        again |= !constant || shift != frame.shift[column];
        (frame.shift[column], frame.scale[column]) = (shift, scale);
    }
    Ok(again)
}

/// The right shift and scale of one column, and whether its least and greatest values are equal.
fn scan(problem: &Problem, reader: &ColumnReader, rows: &[usize], column: usize) -> Result<(f64, f64, bool)> {
    let each = |zeros: bool, visit: &mut dyn FnMut(usize, f64)| match column < problem.x().columns() {
        true => reader.visit_raw(column, zeros, |_, row, value| visit(row, value)),
        false => rows.iter().for_each(|&row| visit(row, problem.cell(row, column))),
    };
    let (mut least, mut greatest, mut stored, mut fault) = (f64::INFINITY, f64::NEG_INFINITY, 0, None);
    each(false, &mut |row, value| {
        (least, greatest, stored) = (least.min(value), greatest.max(value), stored + 1);
        if !value.is_finite() {
            fault.get_or_insert(Error::NonFiniteCell { row, column, value });
        }
    });
    if let Some(fault) = fault {
        return Err(fault);
    }
    if stored < rows.len() {
        (least, greatest) = (least.min(0.0), greatest.max(0.0));
    }
    if least == greatest {
        return Ok((least, inverse_power_of_two(least.abs()), true));
    }
    let scale = inverse_power_of_two(greatest - least);
    if stored <= rows.len() / 2 && !problem.is_weighted() {
        return Ok((0.0, scale, false));
    }
    // The running mean, which never leaves the range of the values.
    let (mut mean, mut total) = (0.0, 0.0);
    each(true, &mut |row, value| {
        total += problem.weight(row);
        if total > 0.0 {
            mean += (value * scale - mean) * (problem.weight(row) / total);
        }
    });
    Ok((mean / scale, scale, false))
}

/// The power of two that takes `size` into [1, 2), or as near as leaves room to multiply.
pub(crate) fn inverse_power_of_two(size: f64) -> f64 {
    let exponent = ((size.to_bits() >> 52) & 0x7ff).clamp(2, 2044);
    f64::from_bits((2046 - exponent) << 52)
}
