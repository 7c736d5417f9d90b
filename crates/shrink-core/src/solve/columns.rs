//! The standardized columns of a working set, for problems whose Gram matrix would cost more than it saves.

use std::ops::Range;

use super::curvature::Factored;
use crate::linalg::{accumulate, ranges};
use crate::simd::{Aligned, Simd, add_each, add_scaled, dot, dot_block, inner};
use crate::vectorized;

/// One standardized column z = values − centre · e, where e is the unit vector along √w.
///
/// Keeping the centre apart leaves a sparse column sparse. It is either 0 or e · values.
#[derive(Debug)]
pub(crate) struct Column {
    /// The rows of `values`, or `None` where the column is dense.
    pub positions: Option<Box<[u32]>>,
    pub values: Aligned,
    pub centre: f64,
}

/// A matrix Z of standardized columns, each dense or sparse.
#[derive(Debug, Default)]
pub struct Columns {
    pub(crate) columns: Vec<Column>,
    /// The unit vector e.
    pub(crate) ones: Vec<f64>,
    pub(crate) sparse: bool,
}

/// A combination of [`Columns`], standing for the vector `values` − `centre` · e.
#[derive(Debug)]
pub struct Residual {
    pub(super) values: Aligned,
    centre: f64,
}

impl Residual {
    /// The zero vector for these columns.
    pub fn zero(columns: &Columns) -> Self {
        Self::zeros(columns.ones.len())
    }

    pub(super) fn zeros(length: usize) -> Self {
        Self { values: Aligned::zeros(length), centre: 0.0 }
    }

    /// Adds two lists, one residual to another.
    pub(super) fn join(mut sums: Vec<Self>, more: Vec<Self>) -> Vec<Self> {
        for (sum, more) in sums.iter_mut().zip(more) {
            sum.values.iter_mut().zip(&*more.values).for_each(|(sum, more)| *sum += more);
            sum.centre += more.centre;
        }
        sums
    }
}

impl Column {
    /// values · vector.
    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, vector: &[f64]) -> f64 {
        let Some(positions) = &self.positions else {
            return dot(simd, &self.values, vector);
        };
        let ((at, last_at), (values, last)) = (positions.as_chunks::<4>(), self.values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (at, values) in at.iter().zip(values) {
            for lane in 0..4 {
                sums[lane] += values[lane] * vector[at[lane] as usize];
            }
        }
        for (&at, value) in last_at.iter().zip(last) {
            sums[0] += value * vector[at as usize];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// vector += factor · values.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, factor: f64, vector: &mut [f64]) {
        match self.positions {
            None => add_scaled(simd, vector, [factor], [&self.values]),
            Some(_) => self.each(|row, value| vector[row] += factor * value),
        }
    }

    /// Visits (row, value).
    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize, f64)) {
        match &self.positions {
            None => self.values.iter().enumerate().for_each(|(row, &value)| visit(row, value)),
            Some(positions) => {
                positions.iter().zip(&*self.values).for_each(|(&row, &value)| visit(row as usize, value))
            }
        }
    }

    /// Σ weights · values², with `room` to work in.
    pub fn weighted_square(&self, weights: &[f64], room: &mut Vec<f64>) -> f64 {
        room.clear();
        match &self.positions {
            None => room.extend(self.values.iter().zip(weights).map(|(value, weight)| value * weight)),
            Some(_) => self.each(|row, value| room.push(value * weights[row])),
        }
        inner(&self.values, room)
    }
}

impl Columns {
    /// z_j · residual.
    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, j: usize, residual: &Residual) -> f64 {
        self.columns[j].dot(simd, &residual.values) - self.columns[j].centre * residual.centre
    }

    /// residual += factor · z_j.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, j: usize, factor: f64, residual: &mut Residual) {
        self.columns[j].add(simd, factor, &mut residual.values);
        residual.centre += factor * self.columns[j].centre;
    }

    /// Zβ for each of `betas`, one after another.
    pub(crate) fn times(&self, betas: &[&[f64]]) -> Vec<f64> {
        let used: Vec<usize> =
            (0..self.columns.len()).filter(|&j| betas.iter().any(|beta| beta[j] != 0.0)).collect();
        let values: Vec<Vec<f64>> =
            betas.iter().map(|beta| used.iter().map(|&j| beta[j]).collect()).collect();
        let mut out = Vec::with_capacity(betas.len() * self.ones.len());
        for sum in
            (self as &dyn Factored).combine_all(&used, &values.iter().map(Vec::as_slice).collect::<Vec<_>>())
        {
            out.extend(sum.values.iter().zip(&self.ones).map(|(value, one)| value - sum.centre * one));
        }
        out
    }

    /// Z[:, which]ᵀ · vector and then e · vector, for each of some vectors that need not be centred.
    pub(crate) fn products_with(&self, which: &[usize], vectors: &[f64]) -> Vec<f64> {
        let residual = |vector: &[f64]| Residual { values: vector.into(), centre: inner(vector, &self.ones) };
        let residuals: Vec<Residual> = vectors.chunks(self.ones.len()).map(residual).collect();
        let mut products = (self as &dyn Factored).correlate_all(which, &residuals);
        products.iter_mut().zip(&residuals).for_each(|(products, residual)| products.push(residual.centre));
        products.concat()
    }

    /// What a stored value costs, beside a dense one.
    pub(super) fn cost(&self) -> usize {
        if self.sparse { 6 } else { 1 }
    }
}

/// Runs of rows, over which so many vectors stay in the cache while the columns pass by.
fn runs(height: usize, vectors: usize) -> impl Iterator<Item = Range<usize>> {
    ranges(0..height, if vectors > 1 && height > 1024 { 512 } else { height.max(1) })
}

/// out += Σ factors[i] · column(i).values.
#[inline(always)]
pub(super) fn add_columns<'a, S: Simd>(
    simd: S,
    sparse: bool,
    column: impl Fn(usize) -> &'a Column,
    factors: &[f64],
    out: &mut [f64],
) {
    if !sparse {
        return add_each(simd, |i| &column(i).values, factors, out);
    }
    for (i, &factor) in factors.iter().enumerate() {
        column(i).add(simd, factor, out);
    }
}

/// column(i).values · vector(c) as a list for each c, given how many there are of each.
#[inline(always)]
pub(super) fn dot_columns<'a, S: Simd>(
    simd: S,
    sparse: bool,
    (count, column): (usize, impl Fn(usize) -> &'a Column),
    (vectors, vector): (usize, impl Fn(usize) -> &'a [f64]),
) -> Vec<Vec<f64>> {
    if !sparse {
        let height = if count == 0 { 0 } else { column(0).values.len() };
        let mut sums: Vec<Vec<f64>> = Vec::new();
        for rows in runs(height, vectors) {
            let products = dot_block(
                simd,
                (count, |i| &column(i).values[rows.clone()]),
                (vectors, |c| &vector(c)[rows.clone()]),
            );
            match sums.is_empty() {
                true => sums = products,
                false => {
                    sums.iter_mut().zip(products).for_each(|(sums, products)| accumulate(sums, &products))
                }
            }
        }
        sums.resize(vectors, Vec::new());
        return sums;
    }
    let mut out = vec![vec![0.0; count]; vectors];
    for (c, out) in out.iter_mut().enumerate() {
        for (i, out) in out.iter_mut().enumerate() {
            *out = column(i).dot(simd, vector(c));
        }
    }
    out
}

impl Factored for Columns {
    fn height(&self) -> usize {
        self.ones.len()
    }

    fn stored(&self, which: &[usize]) -> (usize, usize) {
        let count = |&j: &usize| self.columns[j].values.len();
        (if self.sparse { which.iter().map(count).sum() } else { which.len() * self.height() }, self.cost())
    }

    fn combine(&self, which: &[usize], values: &[&[f64]]) -> Vec<Residual> {
        let set = self;
        vectorized!(|simd, set: &'a Columns, which: &'a [usize], values: &'a [&'a [f64]]| -> Vec<Residual> {
            let mut sums: Vec<Residual> = values.iter().map(|_| Residual::zero(set)).collect();
            let column = |i: usize| &set.columns[which[i]];
            if set.sparse {
                for (sum, values) in sums.iter_mut().zip(values) {
                    for (&j, &value) in which.iter().zip(*values).filter(|(_, value)| **value != 0.0) {
                        set.add(simd, j, value, sum);
                    }
                }
                return sums;
            }
            // A few columns at a time, which stay in the cache from one sum to the next.
            for rows in runs(set.height(), values.len()) {
                for few in ranges(0..which.len(), 8) {
                    for (sum, values) in sums.iter_mut().zip(values) {
                        let run = |i: usize| &column(few.start + i).values[rows.clone()];
                        add_each(simd, run, &values[few.clone()], &mut sum.values[rows.clone()]);
                    }
                }
            }
            sums
        })
    }

    fn correlate(&self, which: &[usize], vectors: &[Residual]) -> Vec<Vec<f64>> {
        let set = self;
        let mut products = vectorized!(|simd,
                                        set: &'a Columns,
                                        which: &'a [usize],
                                        vectors: &'a [Residual]|
         -> Vec<Vec<f64>> {
            dot_columns(
                simd,
                set.sparse,
                (which.len(), |i| &set.columns[which[i]]),
                (vectors.len(), |c| &vectors[c].values),
            )
        });
        for (products, vector) in products.iter_mut().zip(vectors).filter(|_| self.sparse) {
            products
                .iter_mut()
                .zip(which)
                .for_each(|(product, &j)| *product -= self.columns[j].centre * vector.centre);
        }
        products
    }
}
