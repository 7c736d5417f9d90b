//! Counts of points on a grid of fixed size, which coarsens as points arrive that lie outside it.
//!
//! Cells are as wide as a power of two and start at its multiples, so coarsening joins whole cells. The counts are
//! then exact, and the same however the points were split into chunks.

use std::ops::RangeInclusive;

/// The most cells along each axis. At least half of them are in use.
const CELLS: i64 = 128;

/// One side of the grid. Cell i holds i · 2^`exponent` and up, and is stored at i modulo [`CELLS`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub range: [f64; 2],
    exponent: i32,
}

impl Axis {
    /// The finest that holds the range.
    fn new(range: [f64; 2]) -> Self {
        // Cells finer than the numbers themselves would have indices that overflow.
        let size = range[0].abs().max(range[1].abs()).max(1e-280);
        let mut axis = Self { range, exponent: size.log2().floor() as i32 - 50 };
        while axis.cells().end() - axis.cells().start() >= CELLS {
            axis.exponent += 1;
        }
        axis
    }

    /// The function from a value to its cell.
    fn locator(self) -> impl Fn(f64) -> i64 {
        let inverse = 2f64.powi(-self.exponent);
        // This is `floor`, which is a call on the x86 baseline. The sign also covers a product that underflows.
        move |value| {
            let scaled = value * inverse;
            scaled as i64 - i64::from((scaled < scaled as i64 as f64) | ((value < 0.0) & (scaled == 0.0)))
        }
    }

    pub fn cells(self) -> RangeInclusive<i64> {
        let cell = self.locator();
        cell(self.range[0])..=cell(self.range[1])
    }

    /// The lower edge of a cell.
    pub fn edge(self, cell: i64) -> f64 {
        cell as f64 * 2f64.powi(self.exponent)
    }

    /// The cell that holds one of a `finer` axis.
    fn holding(self, finer: Self, cell: i64) -> i64 {
        cell >> (self.exponent - finer.exponent).min(63)
    }
}

/// The points in one column of cells.
#[derive(Clone, Debug)]
pub struct Strip {
    counts: [u64; CELLS as usize],
    /// Of x and of y.
    pub sums: [f64; 2],
}

impl Strip {
    pub fn count(&self, cell: i64) -> u64 {
        self.counts[slot(cell)]
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }
}

#[derive(Clone, Debug)]
pub struct Density {
    pub x: Axis,
    pub y: Axis,
    strips: Vec<Strip>,
}

fn slot(cell: i64) -> usize {
    cell.rem_euclid(CELLS) as usize
}

impl Density {
    /// An empty grid over the ranges of x and y.
    pub fn new([x, y]: [[f64; 2]; 2]) -> Self {
        let empty = Strip { counts: [0; CELLS as usize], sums: [0.0; 2] };
        Self { x: Axis::new(x), y: Axis::new(y), strips: vec![empty; CELLS as usize] }
    }

    pub fn strip(&self, cell: i64) -> &Strip {
        &self.strips[slot(cell)]
    }

    /// Makes room for these ranges too.
    pub fn widen(&mut self, [x, y]: [[f64; 2]; 2]) {
        let join = |axis: Axis, [low, high]: [f64; 2]| [axis.range[0].min(low), axis.range[1].max(high)];
        let ranges = [join(self.x, x), join(self.y, y)];
        let [x, y] = ranges.map(Axis::new);
        if (x.exponent, y.exponent) == (self.x.exponent, self.y.exponent) {
            return (self.x, self.y) = (x, y);
        }
        let old = std::mem::replace(self, Self::new(ranges));
        for column in old.x.cells() {
            let (from, to) = (old.strip(column), &mut self.strips[slot(x.holding(old.x, column))]);
            to.sums = [to.sums[0] + from.sums[0], to.sums[1] + from.sums[1]];
            old.y.cells().for_each(|row| to.counts[slot(y.holding(old.y, row))] += from.count(row));
        }
    }

    /// Counts points, which must lie within the ranges.
    pub fn add(&mut self, xs: &[f64], ys: &[f64]) {
        let (column, row) = (self.x.locator(), self.y.locator());
        for (&x, &y) in xs.iter().zip(ys) {
            let strip = &mut self.strips[slot(column(x))];
            strip.counts[slot(row(y))] += 1;
            strip.sums = [strip.sums[0] + x, strip.sums[1] + y];
        }
    }
}
