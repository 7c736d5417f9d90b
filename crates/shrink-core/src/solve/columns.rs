//! The standardized columns of a working set, for problems whose Gram matrix would cost more than it saves.

use super::newton::inner;
use crate::simd::{Aligned, Simd, add_each, add_scaled, dot, dot_each, dots};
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
#[derive(Clone, Debug, Default)]
pub struct Residual {
    values: Vec<f64>,
    centre: f64,
}

impl Residual {
    /// The zero vector for these columns.
    pub fn zero(columns: &Columns) -> Self {
        Self { values: vec![0.0; columns.ones.len()], centre: 0.0 }
    }

    pub(crate) fn clear(&mut self, columns: &Columns) {
        self.values.clear();
        self.values.resize(columns.ones.len(), 0.0);
        self.centre = 0.0;
    }

    /// The vector itself.
    pub(crate) fn into_values(mut self, columns: &Columns) -> Vec<f64> {
        self.values.iter_mut().zip(&columns.ones).for_each(|(value, one)| *value -= self.centre * one);
        self.values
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

    /// Zβ.
    pub(crate) fn combine(&self, beta: &[f64]) -> Vec<f64> {
        let negated: Vec<f64> = beta.iter().map(|beta| -beta).collect();
        self.subtract(&vec![0.0; self.ones.len()], &negated).into_values(self)
    }

    /// Appends Zᵀ · vector and then e · vector to `out`, for a vector that need not be centred.
    pub(crate) fn extend_with_products(&self, vector: &[f64], out: &mut Vec<f64>) {
        let residual = Residual { values: vector.to_vec(), centre: inner(vector, &self.ones) };
        out.extend(self.correlate(std::slice::from_ref(&residual)).concat());
        out.push(residual.centre);
    }

    /// out[i] = z_{which[i]} · residual.
    #[inline(always)]
    pub(crate) fn dot_each<S: Simd>(&self, simd: S, which: &[usize], residual: &Residual, out: &mut [f64]) {
        if !self.sparse {
            return dot_each(simd, |i| &self.columns[which[i]].values, &residual.values, out);
        }
        for (out, &j) in out.iter_mut().zip(which) {
            *out = self.dot(simd, j, residual);
        }
    }

    /// residual += Σ factors[i] · z_{which[i]}.
    #[inline(always)]
    pub(crate) fn add_each<S: Simd>(
        &self,
        simd: S,
        which: &[usize],
        factors: &[f64],
        residual: &mut Residual,
    ) {
        if !self.sparse {
            return add_each(simd, |i| &self.columns[which[i]].values, factors, &mut residual.values);
        }
        for (&factor, &j) in factors.iter().zip(which) {
            self.add(simd, j, factor, residual);
        }
    }

    /// y − Zβ, for a y that is centred if the columns are.
    pub(crate) fn subtract(&self, y: &[f64], beta: &[f64]) -> Residual {
        let columns = self;
        vectorized!(|simd, columns: &'a Columns, y: &'a [f64], beta: &'a [f64]| -> Residual {
            let (support, factors): (Vec<usize>, Vec<f64>) =
                beta.iter().enumerate().filter(|(_, beta)| **beta != 0.0).map(|(j, beta)| (j, -beta)).unzip();
            let mut residual = Residual { values: y.to_vec(), centre: 0.0 };
            columns.add_each(simd, &support, &factors, &mut residual);
            residual
        })
    }

    /// Zᵀ · residual for each residual.
    pub(crate) fn correlate(&self, residuals: &[Residual]) -> Vec<Vec<f64>> {
        let columns = self;
        vectorized!(|simd, columns: &'a Columns, residuals: &'a [Residual]| -> Vec<Vec<f64>> {
            let all: Vec<usize> = (0..columns.columns.len()).collect();
            let mut out = vec![vec![0.0; all.len()]; residuals.len()];
            if columns.sparse || residuals.len() == 1 {
                for (out, residual) in out.iter_mut().zip(residuals) {
                    columns.dot_each(simd, &all, residual, out);
                }
            } else {
                columns.dense_block(simd, &all, |c| &residuals[c].values, &mut out);
            }
            out
        })
    }

    /// out[c][i] = z_{which[i]} · vector(c) for dense columns, as far as out[c] is long.
    ///
    /// Four columns meet two vectors at a time, so that each value loaded serves several products.
    #[inline(always)]
    pub(crate) fn dense_block<'a, S: Simd>(
        &self,
        simd: S,
        which: &[usize],
        vector: impl Fn(usize) -> &'a [f64],
        out: &mut [Vec<f64>],
    ) {
        // A tile that overhangs the end repeats the last column, and its extra results are dropped.
        let column = |at: usize| &*self.columns[which[at.min(which.len() - 1)]].values;
        let count = out.len();
        let vector = |c: usize| vector(c.min(count - 1));
        for i in (0..which.len()).step_by(4) {
            let columns = [column(i), column(i + 1), column(i + 2), column(i + 3)];
            for (out, c) in out.chunks_mut(2).zip((0..).step_by(2)) {
                let products = dots(simd, [vector(c), vector(c + 1)], columns, self.ones.len());
                for (out, products) in out.iter_mut().zip(products) {
                    out.iter_mut().skip(i).zip(products).for_each(|(out, product)| *out = product);
                }
            }
        }
    }

    /// The number of values stored in the columns `which`.
    pub(crate) fn stored(&self, which: &[usize]) -> usize {
        which.iter().map(|&j| self.columns[j].values.len()).sum()
    }
}
