//! The small triangular systems of the best-subset search.
//!
//! Rows are padded with zeros to whole blocks, so that every loop is over full vectors. What is marked
//! `inline(always)` takes on the instruction set of the search that calls it.

use nalgebra::DMatrix;

use super::basis::DEPENDENT;

const LANES: usize = 4;

/// A matrix of rows.
pub(super) struct Rows {
    cells: Vec<f64>,
    width: usize,
}

impl Rows {
    #[inline(always)]
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let width = columns.next_multiple_of(LANES);
        Self { cells: vec![0.0; rows * width], width }
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.cells[i * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.cells[i * self.width..][..self.width]
    }

    /// out = Σ factors[i] · row (top + i), from the block that holds column `from`.
    #[inline(always)]
    pub fn combine(&self, top: usize, factors: &[f64], from: usize, out: &mut [f64]) {
        let (blocks, step) = (self.cells[top * self.width..].as_chunks::<LANES>().0, self.width / LANES);
        for (at, out) in
            out[..self.width].as_chunks_mut::<LANES>().0.iter_mut().enumerate().skip(from / LANES)
        {
            let mut sum = [0.0; LANES];
            for (i, &factor) in factors.iter().enumerate() {
                sum = add_scaled(sum, factor, blocks[i * step + at]);
            }
            *out = sum;
        }
    }

    /// row i += factor · source, from the block that holds column `from`.
    #[inline(always)]
    fn add_to(&mut self, i: usize, factor: f64, source: &[f64], from: usize) {
        let start = from / LANES * LANES;
        let blocks = self.row_mut(i)[start..].as_chunks_mut::<LANES>().0;
        for (out, &source) in blocks.iter_mut().zip(source[start..].as_chunks::<LANES>().0) {
            *out = add_scaled(*out, factor, source);
        }
    }
}

#[inline(always)]
fn add_scaled(sum: [f64; LANES], factor: f64, source: [f64; LANES]) -> [f64; LANES] {
    std::array::from_fn(|lane| sum[lane] + factor * source[lane])
}

/// [R | Qᵀy] of some predictors, after any that are fixed in the model have been projected out.
pub(super) struct Triangle {
    pub rows: Rows,
    /// The number of predictors.
    pub size: usize,
    /// What all of them leave of y. Where they depend on each other it may be less, which still bounds it.
    pub rss: f64,
}

impl Triangle {
    /// The triangle of `columns`, of which the response is the last.
    pub fn of(columns: DMatrix<f64>) -> Self {
        let (size, factor) = (columns.ncols() - 1, columns.qr().unpack_r());
        let mut rows = Rows::zeros(size, size + 1);
        for i in 0..size.min(factor.nrows()) {
            (i..=size).for_each(|j| rows.row_mut(i)[j] = factor[(i, j)]);
        }
        Self { rows, size, rss: factor.get((size, size)).map_or(0.0, |length| length * length) }
    }

    /// What predictor i adds to the fit of those before it, as a signed length.
    #[inline(always)]
    pub fn explained(&self, i: usize) -> f64 {
        self.rows.row(i)[self.size]
    }

    /// The number of leading predictors of which none depends on those before it.
    #[inline(always)]
    pub fn independent(&self) -> usize {
        (0..self.size).find(|&i| self.rows.row(i)[i].abs() <= DEPENDENT).unwrap_or(self.size)
    }

    /// The coefficients of the first `count` predictors in the fit of `column`.
    #[inline(always)]
    pub fn solve(&self, count: usize, column: usize) -> Vec<f64> {
        let mut beta = vec![0.0; count];
        for i in (0..count).rev() {
            let row = self.rows.row(i);
            let known: f64 = row[i + 1..count].iter().zip(&beta[i + 1..]).rev().map(|(r, b)| r * b).sum();
            beta[i] = (row[column] - known) * row[i].recip();
        }
        beta
    }

    /// The triangle of the predictors in `order`, with the first `fixed` projected out and any others dropped.
    #[inline(always)]
    pub fn arranged(&self, fixed: usize, order: &[usize]) -> Self {
        let (size, height) = (order.len(), self.size - fixed);
        let mut rows = Rows::zeros(height, size + 1);
        for i in 0..height {
            let (out, row) = (rows.row_mut(i), self.rows.row(fixed + i));
            out.iter_mut().zip(order).for_each(|(out, &j)| *out = row[j]);
            out[size] = row[self.size];
        }
        // A reflection clears each column. It need only reach as far down as the columns so far did.
        let (mut scratch, mut reach) = (vec![0.0; height + rows.width], 0);
        let (normal, products) = scratch.split_at_mut(height);
        for (j, &source) in order.iter().enumerate() {
            reach = reach.max(source - fixed);
            if reach == j {
                continue;
            }
            let (normal, mut square) = (&mut normal[j..=reach], 0.0);
            for (i, cell) in (j..).zip(&mut *normal) {
                *cell = rows.row(i)[j];
                square += *cell * *cell;
            }
            let length = square.sqrt().copysign(normal[0]);
            if square > f64::MIN_POSITIVE.sqrt() {
                normal[0] += length;
                let scale = -(length * normal[0]).recip();
                rows.combine(j, normal, j, products);
                for (i, cell) in (j..).zip(&*normal) {
                    rows.add_to(i, scale * cell, products, j);
                }
            }
            rows.row_mut(j)[j] = -length;
            (j + 1..=reach).for_each(|i| rows.row_mut(i)[j] = 0.0);
        }
        let rss = self.rss + (size..height).map(|i| rows.row(i)[size].powi(2)).sum::<f64>();
        Self { rows, size, rss }
    }

    /// What each predictor leaves of y on its own, if it is independent of the fixed ones.
    #[inline(always)]
    pub fn alone(&self) -> Vec<Option<f64>> {
        // The residuals are summed, since taking the gain from the total would cancel in a close fit.
        let (mut squares, mut products) = (vec![0.0; self.size], vec![0.0; self.size]);
        for i in 0..self.size {
            let (row, y) = (&self.rows.row(i)[i..], self.explained(i));
            for ((square, product), cell) in squares[i..].iter_mut().zip(&mut products[i..]).zip(row) {
                *square += cell * cell;
                *product += cell * y;
            }
        }
        products.iter_mut().zip(&squares).for_each(|(product, square)| *product /= square);
        let mut left = vec![self.rss; self.size];
        for i in 0..self.size {
            let y = self.explained(i);
            for ((left, slope), cell) in left.iter_mut().zip(&products).zip(self.rows.row(i)) {
                *left += (y - slope * cell).powi(2);
            }
        }
        left.iter()
            .zip(squares)
            .map(|(&left, square)| (square > DEPENDENT * DEPENDENT).then_some(left))
            .collect()
    }
}
