//! Least squares along directions too weak for the Gram matrix, whose rounding hides all below 1e-8 of a column.
//!
//! The triangle of [Z y] = Q · [T t] sees down to 1e-11. With T = U · diag(s) · Vᵀ on the coefficients that are not
//! at a bound, and no l1, the answer is the least-squares solution of
//!
//! ```text
//! diag(s) · Vᵀ β = Uᵀt,      √(l2 · ridge) · β = 0
//! ```

use nalgebra::DMatrix;

use super::Training;
use crate::Result;
use crate::backend::Term;
use crate::linalg::{product, view};
use crate::pass::triangle::svd;

/// A direction of Z that is this much shorter than the longest cannot be told from a dependence among columns.
const NEGLIGIBLE: f64 = 1e-11;

/// The Gram matrix copes with directions longer than this.
const WEAK: f64 = 1e-4;

impl Training<'_> {
    /// How many of the descending singular values of some columns of Z stand out from rounding.
    pub fn rank(&self, lengths: &[f64]) -> usize {
        // A column that lies far from 0 was rounded coarsely, for its spread, when it was stored.
        let distance = |j: usize| self.centre_of(j).abs() / self.scale_of(j);
        let stored =
            (4.0 * f64::EPSILON * self.varying().into_iter().map(distance).fold(0.0, f64::max)).min(1e-9);
        let floor = stored.max(NEGLIGIBLE * lengths[0]);
        lengths
            .partition_point(|&length| length > floor)
            .min(self.count - usize::from(self.engine.settings.intercept))
    }
}

/// The columns of the triangle whose coefficients are free, decomposed.
pub(super) struct Weak {
    /// Predictors.
    free: Vec<usize>,
    /// U, diag(s) · Vᵀ and the rest of V. `None` if no direction is weak.
    parts: Option<[DMatrix<f64>; 3]>,
}

impl Weak {
    /// The exact coefficients near `beta`, unless the Gram matrix was enough or they would cross a bound.
    ///
    /// `known` carries the decomposition from one call to the next.
    pub fn solve(
        training: &Training,
        (terms, l2): (&[Term], f64),
        beta: &[f64],
        known: &mut Option<Self>,
    ) -> Result<Option<Vec<f64>>> {
        let (varying, triangle) = (training.varying(), training.triangle()?);
        let is_free = |j: usize| terms[j].lower < beta[j] && beta[j] < terms[j].upper;
        let free: Vec<usize> = varying.iter().copied().filter(|&j| is_free(j)).collect();
        if known.as_ref().is_none_or(|known| known.free != free) {
            *known = Some(Self::new(training, free)?);
        }
        let Some(Self { free, parts: Some([left, scaled, null]) }) = known else {
            return Ok(None);
        };
        let held = |at: usize, _| varying.get(at).map_or(1.0, |&j| if is_free(j) { 0.0 } else { -beta[j] });
        let rest = triangle * DMatrix::from_fn(varying.len() + 1, 1, held);
        let (rank, roots) = (scaled.nrows(), free.iter().map(|&j| terms[j].ridge.sqrt()).collect::<Vec<_>>());

        let mut stacked = scaled.clone().resize_vertically(rank + free.len(), 0.0);
        roots.iter().enumerate().for_each(|(at, root)| stacked[(rank + at, at)] = l2.sqrt() * root);
        let along = left.tr_mul(&rest).resize_vertically(rank + free.len(), 0.0);
        let mut solved = least_squares(&stacked, &along)?;
        // Among the fits with these fitted values, the one of least penalty.
        let weighted = |matrix: &DMatrix<f64>| {
            DMatrix::from_fn(free.len(), matrix.ncols(), |at, i| roots[at] * matrix[(at, i)])
        };
        if !null.is_empty() {
            solved -= &*null * least_squares(&weighted(null), &weighted(&solved))?;
        }
        let mut beta = beta.to_vec();
        free.iter().zip(solved.iter()).for_each(|(&j, &solved)| beta[j] = solved);
        Ok(free.iter().all(|&j| (terms[j].lower..=terms[j].upper).contains(&beta[j])).then_some(beta))
    }

    fn new(training: &Training, free: Vec<usize>) -> Result<Self> {
        if free.is_empty() {
            return Ok(Self { free, parts: None });
        }
        let varying = training.varying();
        let places: Vec<usize> = free.iter().map(|j| varying.partition_point(|other| other < j)).collect();
        let (left, lengths, right) = svd(view(&training.triangle()?.select_columns(&places)))?;
        let rank = training.rank(&lengths);
        if rank == varying.len() {
            _ = training.independent.set(());
        }
        let parts = lengths[..rank].last().filter(|&&least| least < WEAK).map(|_| {
            let scaled = DMatrix::from_fn(rank, free.len(), |i, at| lengths[i] * right[(at, i)]);
            [left.columns(0, rank).into_owned(), scaled, right.remove_columns(0, rank)]
        });
        Ok(Self { free, parts })
    }
}

/// The shortest x that minimises ‖matrix · x − right‖, for a matrix that is not wide.
fn least_squares(matrix: &DMatrix<f64>, right: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    // Columns of length 1, so that a heavy penalty on one does not drown the others.
    let sizes: Vec<f64> = matrix.column_iter().map(|column| column.norm().max(1.0)).collect();
    let evened = DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)] / sizes[j]);
    let (left, lengths, vectors) = svd(view(&evened))?;
    let mut along = product(view(&left).transpose(), view(right));
    for (along, &length) in along.iter_mut().zip(&lengths) {
        *along = if length > 1e-2 * NEGLIGIBLE * lengths[0] { *along / length } else { 0.0 };
    }
    let mut solved = vectors * along;
    solved.iter_mut().zip(&sizes).for_each(|(solved, size)| *solved /= size);
    Ok(solved)
}
