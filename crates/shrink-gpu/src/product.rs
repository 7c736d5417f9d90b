//! The one product kernel, which adds AᵀB to sums that stay on the device.

use std::ops::Range;

use shrink_core::{Precision, Result};
use shrink_shaders::{Kernel, Tile};

use crate::memory::{Fetched, Lease};
use crate::tuning::SMALL_TILE;
use crate::{Gpu, share};

/// Rows are not split into parts shorter than this.
const SHORTEST_PART: usize = 128;

/// How often a sum in `f32` is added to before it moves to the host, where the sums are in `f64`.
const ADDITIONS: usize = 64;

/// A matrix on the device, line after line. Lines are padded with anything.
#[derive(Debug)]
pub(crate) struct Block {
    pub cells: Lease,
    pub width: usize,
}

/// The cells from one line to the next: whole vectors, and for long lines whole cache lines.
pub(crate) fn stride(width: usize) -> usize {
    width.next_multiple_of(if width < 64 { 4 } else { 16 })
}

/// A block from a column onwards, which is a multiple of 4.
pub(crate) type Operand<'a> = (&'a Block, usize);

/// The size of a batch of products.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub count: usize,
    /// Of each result: the columns taken from A, and from B.
    pub rows: usize,
    pub columns: usize,
    /// The lines that one call will add to each result, roughly.
    pub depth: usize,
    /// Whether only the lower triangle is wanted.
    pub triangle: bool,
}

/// Results in the making. Few tiles make too few workgroups, so each result is split over lines into parts.
pub(crate) struct Sums<'a> {
    gpu: &'a Gpu,
    shape: Shape,
    tile: Tile,
    tiles: usize,
    parts: usize,
    cells: Lease,
    additions: usize,
}

impl<'a> Sums<'a> {
    pub fn new(gpu: &'a Gpu, shape: Shape) -> Result<Self> {
        let tile = if shape.rows.min(shape.columns) <= 64 { SMALL_TILE } else { gpu.tuning.tile };
        let (down, across) = (shape.rows.div_ceil(tile.side()), shape.columns.div_ceil(tile.side()));
        let tiles = if shape.triangle { down * (down + 1) / 2 } else { down * across };
        let cells = shape.count * shape.columns * stride(shape.rows);
        let parts = (gpu.tuning.workgroups / (tiles * shape.count))
            .min(shape.depth / SHORTEST_PART)
            .min(gpu.batch_cells() / cells)
            .max(1);
        let cells = gpu.allocate(parts * cells * gpu.bytes())?;
        Ok(Self { gpu, shape, tile, tiles, parts, cells, additions: 0 })
    }

    /// Adds to each result the products over its span of lines, or of `picks`: pairs of a line and its factor.
    pub fn add(
        &mut self,
        a: Operand,
        b: Operand,
        picks: Option<&Lease>,
        spans: &[Range<usize>],
    ) -> Result<()> {
        let Self { gpu, shape, tile, parts, .. } = *self;
        let packs = |cells: usize| cells.div_ceil(16 / gpu.bytes());
        let mut plan = vec![shape.triangle.into(), shape.rows.div_ceil(tile.side())];
        plan.extend([shape.columns, packs(stride(shape.rows))]);
        for (block, first) in [a, b] {
            plan.extend([first, block.width, stride(block.width)].map(packs));
        }
        let (header, longest) = (plan.len(), spans.iter().map(Range::len).max().unwrap_or(0));
        let rounds = longest.div_ceil(parts).div_ceil(gpu.tuning.depth);
        let kernel = Kernel::Product { tile, picked: picks.is_some() };
        let buffers = [&a.0.cells, &b.0.cells, picks.unwrap_or(&a.0.cells), &self.cells];
        for round in 0..rounds {
            if self.additions == 0 {
                gpu.clear(&self.cells)?;
            }
            plan.truncate(header);
            for span in spans {
                for part in 0..parts {
                    let lines = share(span.len(), round * parts + part, rounds * parts);
                    plan.extend([span.start + lines.start, span.start + lines.end]);
                }
            }
            gpu.dispatch(kernel, &plan, &buffers, [self.tiles, spans.len() * parts])?;
            self.additions += 1;
        }
        Ok(())
    }

    /// Whether more additions would lose too many digits.
    pub fn is_full(&self) -> bool {
        self.gpu.precision == Precision::F32 && self.additions >= ADDITIONS
    }

    /// Shows `visit` the sums, unless they are empty, and starts again from zero.
    pub fn drain(&mut self, visit: impl FnOnce(Totals)) -> Result<()> {
        let Self { gpu, shape, parts, .. } = *self;
        if std::mem::take(&mut self.additions) == 0 {
            return Ok(());
        }
        let bytes = shape.count * parts * shape.columns * stride(shape.rows) * gpu.bytes();
        gpu.read(&self.cells, 0..bytes, |cells| visit(Totals { cells, shape, parts }))
    }
}

/// Sums that have come back to the host.
#[derive(Clone, Copy)]
pub(crate) struct Totals<'a> {
    cells: Fetched<'a>,
    shape: Shape,
    parts: usize,
}

impl Totals<'_> {
    /// Adds a column of one result, from a row downwards, to `out`. Its parts are taken in order.
    pub fn add_to(&self, result: usize, (row, column): (usize, usize), out: &mut [f64]) {
        for part in result * self.parts..(result + 1) * self.parts {
            self.cells.add_to((part * self.shape.columns + column) * stride(self.shape.rows) + row, out);
        }
    }
}
