//! Products with G, in any of its forms.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::columns::Residual;
use crate::backend::Curvature;
use crate::linalg::{column, ranges};
use crate::simd::{add_each, dot_block, dot_each};
use crate::vectorized;

/// Room that products with a Gram matrix reuse, so that the loops of small problems allocate nothing.
pub(crate) type Workspace = Vec<f64>;

/// G = ZᵀHZ, held as the columns of Z.
pub(crate) trait Factored: Sync {
    /// The length of a column.
    fn height(&self) -> usize;

    /// The number of values stored in some columns, and what each costs beside a dense one.
    fn stored(&self, which: &[usize]) -> (usize, usize);

    /// Z[:, which] times each list of `values`.
    fn combine(&self, which: &[usize], values: &[&[f64]]) -> Vec<Residual>;

    /// vector ← H · vector.
    fn weigh(&self, _vector: &mut Residual) {}

    /// Z[:, which]ᵀ times each vector.
    fn correlate(&self, which: &[usize], vectors: &[Residual]) -> Vec<Vec<f64>>;
}

impl dyn Factored + '_ {
    /// [`combine`](Factored::combine) on all threads.
    pub fn combine_all(&self, which: &[usize], values: &[&[f64]]) -> Vec<Residual> {
        let (stored, cost) = self.stored(which);
        let part = |range: Range<usize>| {
            self.combine(
                &which[range.clone()],
                &values.iter().map(|values| &values[range.clone()]).collect::<Vec<_>>(),
            )
        };
        // Each part has vectors of its own, which must be added up.
        let work = (stored * cost * values.len().div_ceil(3)).min((stored * cost / self.height()) << 14);
        in_parts(which.len(), work, part).into_iter().reduce(Residual::join).unwrap_or_default()
    }

    /// [`correlate`](Factored::correlate) on all threads.
    pub fn correlate_all(&self, which: &[usize], vectors: &[Residual]) -> Vec<Vec<f64>> {
        let (stored, cost) = self.stored(which);
        joined(in_parts(which.len(), stored * cost * vectors.len().div_ceil(3), |range| {
            self.correlate(&which[range], vectors)
        }))
    }

    fn multiply(&self, (rows, columns): (&[usize], &[usize]), values: &[&[f64]]) -> Vec<Vec<f64>> {
        let mut vectors = self.combine_all(columns, values);
        vectors.iter_mut().for_each(|vector| self.weigh(vector));
        self.correlate_all(rows, &vectors)
    }
}

/// The threads that so many multiplications are worth.
fn parts(work: usize) -> usize {
    1 << (work >> 18).clamp(1, 8).ilog2()
}

/// Runs `fill` on pieces of `out`, each with the place where it starts.
fn fill_in_parts(out: &mut [f64], work: usize, fill: impl Fn(usize, &mut [f64]) + Sync) {
    match out.len().div_ceil(parts(work).min(2 + out.len() / 1024)).next_multiple_of(8) {
        length if length >= out.len() => fill(0, out),
        length => out.par_chunks_mut(length).enumerate().for_each(|(part, out)| fill(part * length, out)),
    }
}

/// Runs `part` on ranges of 0..length.
fn in_parts<T: Send>(length: usize, work: usize, part: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    match parts(work).min(length) {
        0 | 1 => vec![part(0..length)],
        parts => {
            ranges(0..length, length.div_ceil(parts)).collect::<Vec<_>>().into_par_iter().map(&part).collect()
        }
    }
}

fn joined(parts: Vec<Vec<Vec<f64>>>) -> Vec<Vec<f64>> {
    let append = |mut all: Vec<Vec<f64>>, more: Vec<Vec<f64>>| {
        all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
        all
    };
    parts.into_iter().reduce(append).unwrap_or_default()
}

/// The two kinds of [`Curvature`].
pub(crate) enum Form<'a> {
    Gram(&'a DMatrix<f64>),
    Factored(&'a dyn Factored),
}

impl<'a> Curvature<'a> {
    pub(crate) fn form(self) -> Form<'a> {
        match self {
            Self::Gram(gram) => Form::Gram(gram),
            Self::Columns(columns) => Form::Factored(columns),
            Self::Weighted(weighted) => Form::Factored(weighted),
        }
    }

    /// out = G[rows, columns] · values.
    pub(crate) fn multiply(
        self,
        (rows, columns): (&[usize], &[usize]),
        values: &[f64],
        out: &mut Vec<f64>,
        dense: &mut Workspace,
    ) {
        out.clear();
        out.resize(rows.len(), 0.0);
        let gram = match self.form() {
            _ if rows.is_empty() || columns.is_empty() => return,
            Form::Factored(factored) => {
                return out.copy_from_slice(&factored.multiply((rows, columns), &[values])[0]);
            }
            Form::Gram(gram) => gram,
        };
        dense.clear();
        dense.resize(gram.nrows(), 0.0);
        // G is symmetric, so read whichever set of its columns is smaller.
        let work = gram.nrows() * rows.len().min(columns.len());
        if rows.len() < columns.len() {
            columns.iter().zip(values).for_each(|(&j, &value)| dense[j] = value);
            let dense = &dense[..];
            return fill_in_parts(out, work, |first, out| {
                let rows = &rows[first..];
                vectorized!(|simd,
                             gram: &'a DMatrix<f64>,
                             rows: &'a [usize],
                             dense: &'a [f64],
                             out: &'a mut [f64]|
                 -> () { dot_each(simd, |i| column(gram, rows[i]), dense, out) })
            });
        }
        fill_in_parts(dense, work, |first, out| {
            vectorized!(|simd,
                         gram: &'a DMatrix<f64>,
                         columns: &'a [usize],
                         values: &'a [f64],
                         first: usize,
                         out: &'a mut [f64]|
             -> () {
                add_each(simd, |i| &column(gram, columns[i])[first..], values, out)
            })
        });
        out.iter_mut().zip(rows).for_each(|(out, &i)| *out = dense[i]);
    }

    /// G[rows, columns] · values, for several columns of values.
    pub(crate) fn multiply_many(
        self,
        (rows, columns): (&[usize], &[usize]),
        values: &DMatrix<f64>,
    ) -> DMatrix<f64> {
        let count = values.ncols();
        let products = match self.form() {
            Form::Factored(factored) => {
                factored.multiply((rows, columns), &(0..count).map(|c| column(values, c)).collect::<Vec<_>>())
            }
            Form::Gram(gram) => {
                // G is symmetric, so a row's products are those of its column with the values spread out.
                let mut spread = DMatrix::zeros(gram.nrows(), count);
                columns.iter().enumerate().for_each(|(at, &j)| spread.set_row(j, &values.row(at)));
                joined(in_parts(rows.len(), rows.len() * spread.len() / 2, |range| {
                    let (rows, spread) = (&rows[range], &spread);
                    vectorized!(|simd,
                                 gram: &'a DMatrix<f64>,
                                 rows: &'a [usize],
                                 spread: &'a DMatrix<f64>|
                     -> Vec<Vec<f64>> {
                        dot_block(
                            simd,
                            (rows.len(), |i| column(gram, rows[i])),
                            (spread.ncols(), |c| column(spread, c)),
                        )
                    })
                }))
            }
        };
        DMatrix::from_vec(rows.len(), count, products.concat())
    }

    /// G[rows, rows].
    pub(crate) fn square(self, rows: &[usize]) -> DMatrix<f64> {
        let mut columns = vec![vec![0.0; rows.len()]; rows.len()];
        rows.chunks(16).zip(columns.chunks_mut(16)).for_each(|(some, out)| self.block((rows, some), out));
        DMatrix::from_vec(rows.len(), rows.len(), columns.concat())
    }

    /// Fills out[c] with G[rows, columns[c]], as far down as out[c] is long.
    pub(crate) fn block(self, (rows, columns): (&[usize], &[usize]), out: &mut [Vec<f64>]) {
        match self.form() {
            Form::Gram(gram) => {
                for (out, &j) in out.iter_mut().zip(columns) {
                    let column = column(gram, j);
                    out.iter_mut().zip(rows).for_each(|(out, &i)| *out = column[i]);
                }
            }
            Form::Factored(factored) => {
                let mut vectors: Vec<Residual> =
                    columns.iter().flat_map(|&j| factored.combine(&[j], &[&[1.0]])).collect();
                vectors.iter_mut().for_each(|vector| factored.weigh(vector));
                for (out, products) in out.iter_mut().zip(factored.correlate_all(rows, &vectors)) {
                    out.iter_mut().zip(products).for_each(|(out, product)| *out = product);
                }
            }
        }
    }
}
