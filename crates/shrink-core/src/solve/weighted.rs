//! The curvature of a likelihood on a working set, as products with its columns.

use super::columns::{Column, Columns, Residual, add_columns, dot_columns};
use super::curvature::Factored;
use crate::simd::{Simd, widest};
use crate::vectorized;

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
    fn apply(&self, vector: &mut [f64]) {
        if self.means.is_empty() {
            return vector.iter_mut().zip(&self.variances).for_each(|(value, variance)| *value *= variance);
        }
        let mut room: Vec<f64> = self.likeliest.iter().map(|&cell| vector[cell]).collect();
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

    /// The vector of no coefficients.
    pub fn zero(&self) -> Vec<f64> {
        vec![0.0; self.height()]
    }

    /// A coefficient's column and output.
    #[inline(always)]
    fn part(&self, c: usize) -> (&Column, usize) {
        let size = self.columns.columns.len() + 1;
        let output = if c < size { 0 } else { c / size };
        (self.columns.columns.get(c - output * size).unwrap_or(&self.ones), output)
    }

    /// The entry c of Gβ, given the `vector` that [`add`](Self::add) has built from β.
    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, c: usize, vector: &[f64]) -> f64 {
        let (column, output) = self.part(c);
        column.dot(simd, &vector[output * self.curvatures.rows..]) * self.inverse[c]
    }

    /// Follows a `change` in the coefficient c, in time proportional to its column's entries.
    #[inline(always)]
    pub fn add(&self, c: usize, change: f64, vector: &mut [f64]) {
        let ((column, output), Curvatures { rows, variances, means, .. }) = (self.part(c), &self.curvatures);
        let (factor, own) = (change * self.inverse[c], output * rows..(output + 1) * rows);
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

    /// For each output, the places in `which` of its coefficients, with their columns.
    fn by_output(&self, which: &[usize]) -> Vec<Vec<(usize, &Column)>> {
        let mut places = vec![Vec::with_capacity(which.len()); self.height() / self.curvatures.rows];
        for (at, &c) in which.iter().enumerate() {
            let (column, output) = self.part(c);
            places[output].push((at, column));
        }
        places
    }
}

impl Factored for Weighted<'_> {
    fn height(&self) -> usize {
        self.curvatures.variances.len()
    }

    fn stored(&self, which: &[usize]) -> (usize, usize) {
        let (count, sparse) = (|&c: &usize| self.part(c).0.values.len(), self.columns.sparse);
        (
            if sparse { which.iter().map(count).sum() } else { which.len() * self.curvatures.rows },
            self.columns.cost(),
        )
    }

    fn combine(&self, which: &[usize], values: &[&[f64]]) -> Vec<Residual> {
        let (outputs, sparse) = (self.by_output(which), self.columns.sparse);
        let combine = |values: &&[f64]| {
            let mut sum = Residual::zeros(self.height());
            for (places, out) in outputs.iter().zip(sum.values.chunks_mut(self.curvatures.rows)) {
                let factors: &Vec<f64> =
                    &places.iter().map(|&(at, _)| values[at] * self.inverse[which[at]]).collect();
                vectorized!(|simd,
                             sparse: bool,
                             places: &'a [(usize, &'a Column)],
                             factors: &'a [f64],
                             out: &'a mut [f64]|
                 -> () {
                    add_columns(simd, sparse, |i| places[i].1, factors, out)
                });
            }
            sum
        };
        values.iter().map(combine).collect()
    }

    fn weigh(&self, vector: &mut Residual) {
        widest(
            #[inline(always)]
            || self.curvatures.apply(&mut vector.values),
        );
    }

    fn correlate(&self, which: &[usize], vectors: &[Residual]) -> Vec<Vec<f64>> {
        let (rows, sparse, mut out) =
            (self.curvatures.rows, self.columns.sparse, vec![vec![0.0; which.len()]; vectors.len()]);
        for (output, places) in self.by_output(which).iter().enumerate() {
            let parts: &Vec<&[f64]> =
                &vectors.iter().map(|vector| &vector.values[output * rows..][..rows]).collect();
            let products = vectorized!(|simd,
                                        sparse: bool,
                                        places: &'a [(usize, &'a Column)],
                                        parts: &'a [&'a [f64]]|
             -> Vec<Vec<f64>> {
                dot_columns(simd, sparse, (places.len(), |i| places[i].1), (parts.len(), |v| parts[v]))
            });
            for (out, products) in out.iter_mut().zip(products) {
                places
                    .iter()
                    .zip(products)
                    .for_each(|(&(at, _), product)| out[at] = product * self.inverse[which[at]]);
            }
        }
        out
    }
}
