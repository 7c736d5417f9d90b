//! The curvature of a likelihood on a working set, as products with its columns.

use super::columns::{Column, Columns};
use crate::simd::{Simd, dots};

/// G = D⁻¹ (I ⊗ [Z e])ᵀ H (I ⊗ [Z e]) D⁻¹, where H holds each row's curvature, and D makes the diagonal 1.
///
/// The coefficients are those of every column and then the intercept, for one output after another. The intercept
/// takes up the columns' centres, so sparse columns stay sparse. Vectors have a value for each output and row.
#[derive(Debug)]
pub struct Weighted<'a> {
    columns: &'a Columns,
    ones: Column,
    curvatures: Curvatures,
    /// D⁻¹.
    pub(crate) inverse: Vec<f64>,
}

/// Each row's curvature: its variance or, for classes with probabilities μ, diag(μ) − μμᵀ.
#[derive(Debug)]
pub(crate) struct Curvatures {
    rows: usize,
    /// The diagonal, for one output after another.
    pub variances: Vec<f64>,
    /// μ likewise, and each row's likeliest class. Both are empty for one output.
    pub means: Vec<f64>,
    likeliest: Vec<usize>,
}

impl Curvatures {
    /// Takes variances for one output, and probabilities for several.
    pub fn new(rows: usize, spreads: Vec<f64>) -> Self {
        if spreads.len() == rows {
            return Self { rows, variances: spreads, means: Vec::new(), likeliest: Vec::new() };
        }
        let mut variances: Vec<f64> = spreads.iter().map(|mean| mean * (1.0 - mean)).collect();
        let find_likeliest = |row: usize| {
            let cells = || (row..spreads.len()).step_by(rows);
            let top = cells().fold(row, |top, cell| if spreads[cell] > spreads[top] { cell } else { top });
            // 1 − μ has lost its digits where μ is near 1.
            variances[top] =
                spreads[top] * cells().filter(|&cell| cell != top).map(|cell| spreads[cell]).sum::<f64>();
            top
        };
        let likeliest = (0..rows).map(find_likeliest).collect();
        Self { rows, variances, means: spreads, likeliest }
    }

    /// vector ← H · vector. H ignores a shift of all of a row's classes, so the likeliest is taken as 0.
    #[inline(always)]
    fn apply(&self, vector: &mut [f64], room: &mut Vec<f64>) {
        if self.means.is_empty() {
            return vector.iter_mut().zip(&self.variances).for_each(|(value, variance)| *value *= variance);
        }
        room.clear();
        room.extend(self.likeliest.iter().map(|&cell| vector[cell]));
        room.resize(2 * self.rows, 0.0);
        let (tops, centres) = room.split_at_mut(self.rows);
        for (values, means) in vector.chunks_mut(self.rows).zip(self.means.chunks(self.rows)) {
            for (((value, mean), top), centre) in values.iter_mut().zip(means).zip(&*tops).zip(&mut *centres)
            {
                *value -= top;
                *centre += mean * *value;
            }
        }
        for (values, means) in vector.chunks_mut(self.rows).zip(self.means.chunks(self.rows)) {
            values
                .iter_mut()
                .zip(means)
                .zip(&*centres)
                .for_each(|((value, mean), centre)| *value = mean * (*value - centre));
        }
    }
}

impl<'a> Weighted<'a> {
    pub(crate) fn new(columns: &'a Columns, curvatures: Curvatures) -> Self {
        let ones = Column { positions: None, values: columns.ones[..].into(), centre: 0.0 };
        let (mut inverse, room) = (Vec::new(), &mut Vec::new());
        for variances in curvatures.variances.chunks(curvatures.rows) {
            let each = columns.columns.iter().chain([&ones]);
            inverse.extend(
                each.map(|column| column.weighted_square(variances, room).max(1e-200).sqrt().recip()),
            );
        }
        Self { columns, ones, curvatures, inverse }
    }

    /// The length of a vector.
    pub fn height(&self) -> usize {
        self.curvatures.variances.len()
    }

    /// A coefficient's column, and its output's place in a vector.
    #[inline(always)]
    fn part(&self, c: usize) -> (&Column, std::ops::Range<usize>) {
        let (size, rows) = (self.columns.columns.len() + 1, self.curvatures.rows);
        let output = if c < size { 0 } else { c / size };
        (
            self.columns.columns.get(c - output * size).unwrap_or(&self.ones),
            output * rows..(output + 1) * rows,
        )
    }

    /// The entry c of Gβ, given the `vector` that [`add`](Self::add) has built from β.
    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, c: usize, vector: &[f64]) -> f64 {
        let (column, place) = self.part(c);
        column.dot(simd, &vector[place]) * self.inverse[c]
    }

    /// Follows a `change` in the coefficient c, in time proportional to its column's entries.
    #[inline(always)]
    pub fn add(&self, c: usize, change: f64, vector: &mut [f64]) {
        let ((column, own), Curvatures { rows, variances, means, .. }) = (self.part(c), &self.curvatures);
        let factor = change * self.inverse[c];
        for (out, first) in vector.chunks_mut(*rows).zip((0..).step_by(*rows)) {
            if first == own.start {
                let variances = &variances[own.clone()];
                column.each(|row, value| out[row] += factor * value * variances[row]);
            } else {
                let (mine, theirs) = (&means[own.clone()], &means[first..][..*rows]);
                column.each(|row, value| out[row] -= factor * value * mine[row] * theirs[row]);
            }
        }
    }

    /// The vector of Σ values[i] · (unit coefficient which[i]).
    #[inline(always)]
    pub(super) fn combine<S: Simd>(
        &self,
        simd: S,
        which: &[usize],
        values: &[f64],
        [vector, room]: [&mut Vec<f64>; 2],
    ) {
        vector.clear();
        vector.resize(self.height(), 0.0);
        for (&c, value) in which.iter().zip(values) {
            let (column, place) = self.part(c);
            column.add(simd, value * self.inverse[c], &mut vector[place]);
        }
        self.curvatures.apply(vector, room);
    }

    /// out[v][i] = [`dot`](Self::dot) of which[i] with vectors[v], as far as out[v] is long.
    #[inline(always)]
    pub(super) fn dot_each<S: Simd>(
        &self,
        simd: S,
        which: &[usize],
        vectors: &[Vec<f64>],
        out: &mut [Vec<f64>],
    ) {
        if self.columns.sparse || vectors.len() == 1 {
            for (out, vector) in out.iter_mut().zip(vectors) {
                for (out, &c) in out.iter_mut().zip(which) {
                    *out = self.dot(simd, c, vector);
                }
            }
            return;
        }
        // Three columns meet four vectors at a time, so that each value loaded serves several products.
        let mut order: Vec<usize> = (0..which.len()).collect();
        let output = |at: &usize| self.part(which[*at]).1;
        if !self.curvatures.means.is_empty() {
            order.sort_by_cached_key(|at| output(at).start);
        }
        for places in order.chunk_by(|a, b| output(a) == output(b)).flat_map(|same| same.chunks(3)) {
            let column = |i: usize| &*self.part(which[places[i.min(places.len() - 1)]]).0.values;
            let (columns, rows) = ([column(0), column(1), column(2)], output(&places[0]));
            for (out, vectors) in out.chunks_mut(4).zip(vectors.chunks(4)) {
                let vector = |v: usize| &vectors[v.min(vectors.len() - 1)][rows.clone()];
                let products = dots(simd, [vector(0), vector(1), vector(2), vector(3)], columns, rows.len());
                for (out, products) in out.iter_mut().zip(products) {
                    for (&at, product) in places.iter().zip(products) {
                        if let Some(out) = out.get_mut(at) {
                            *out = product * self.inverse[which[at]];
                        }
                    }
                }
            }
        }
    }

    /// The number of values stored in the columns of these coefficients.
    pub(super) fn stored(&self, which: &[usize]) -> usize {
        which.iter().map(|&c| self.part(c).0.values.len()).sum()
    }
}
