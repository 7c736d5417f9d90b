//! Products with G, in any of its forms.

use super::columns::Residual;
use crate::backend::Curvature;
use crate::simd::{Simd, add_each, dot_each};
use crate::vectorized;

/// Room that products reuse, so that the solver's loops allocate nothing.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    dense: Vec<f64>,
    residual: Residual,
    vectors: Vec<Vec<f64>>,
}

impl Curvature<'_> {
    /// out = G[rows, columns] · values.
    pub(crate) fn multiply(
        self,
        (rows, columns): (&[usize], &[usize]),
        values: &[f64],
        out: &mut Vec<f64>,
        room: &mut Workspace,
    ) {
        out.clear();
        out.resize(rows.len(), 0.0);
        if rows.is_empty() || columns.is_empty() {
            return;
        }
        let curvature = self;
        vectorized!(|simd,
                     curvature: Curvature<'a>,
                     rows: &'a [usize],
                     columns: &'a [usize],
                     values: &'a [f64],
                     out: &'a mut Vec<f64>,
                     room: &'a mut Workspace|
         -> () {
            match curvature {
                Curvature::Gram(gram) => {
                    let size = gram.nrows();
                    let column = |j: usize| &gram.as_slice()[j * size..][..size];
                    let dense = &mut room.dense;
                    dense.clear();
                    dense.resize(size, 0.0);
                    // G is symmetric, so read whichever set of its columns is smaller.
                    if rows.len() < columns.len() {
                        columns.iter().zip(values).for_each(|(&j, &value)| dense[j] = value);
                        dot_each(simd, |i| column(rows[i]), dense, out);
                    } else {
                        add_each(simd, |i| column(columns[i]), values, dense);
                        out.iter_mut().zip(rows).for_each(|(out, &i)| *out = dense[i]);
                    }
                }
                Curvature::Columns(data) => {
                    room.residual.clear(data);
                    data.add_each(simd, columns, values, &mut room.residual);
                    data.dot_each(simd, rows, &room.residual, out);
                }
                Curvature::Weighted(weighted) => {
                    room.vectors.resize(room.vectors.len().max(1), Vec::new());
                    weighted.combine(simd, columns, values, [&mut room.vectors[0], &mut room.dense]);
                    weighted.dot_each(simd, rows, &room.vectors[..1], std::slice::from_mut(out));
                }
            }
        })
    }

    /// Fills out[c] with G[rows, columns[c]], as far down as out[c] is long.
    #[inline(always)]
    pub(crate) fn block<S: Simd>(
        self,
        simd: S,
        (rows, columns): (&[usize], &[usize]),
        out: &mut [Vec<f64>],
        room: &mut Workspace,
    ) {
        match self {
            Curvature::Gram(gram) => {
                for (out, &j) in out.iter_mut().zip(columns) {
                    let column = &gram.as_slice()[j * gram.nrows()..][..gram.nrows()];
                    out.iter_mut().zip(rows).for_each(|(out, &i)| *out = column[i]);
                }
            }
            Curvature::Columns(data) if data.sparse => {
                for (out, &j) in out.iter_mut().zip(columns) {
                    room.residual.clear(data);
                    data.add(simd, j, 1.0, &mut room.residual);
                    data.dot_each(simd, rows, &room.residual, out);
                }
            }
            Curvature::Columns(data) => {
                data.dense_block(simd, rows, |c| &data.columns[columns[c]].values, out)
            }
            Curvature::Weighted(weighted) => {
                room.vectors.resize(room.vectors.len().max(columns.len()), Vec::new());
                for (vector, &c) in room.vectors.iter_mut().zip(columns) {
                    weighted.combine(simd, &[c], &[1.0], [vector, &mut room.dense]);
                }
                weighted.dot_each(simd, rows, &room.vectors[..columns.len()], out);
            }
        }
    }
}
