//! The components of Z·D, where D stretches each column until its coefficient bears the plain ridge penalty.
//!
//! D is the identity for standardized predictors with an intercept.

use nalgebra::DMatrix;
use shrink_core::Result;
use shrink_core::driver::Training;
use shrink_core::linalg::{product, view};
use shrink_core::pass::triangle;

use super::{Basis, Components, WELL_CONDITIONED};

/// The entry of D for each predictor.
pub(crate) type Stretch<'a> = &'a (dyn Fn(usize) -> f64 + Sync);

/// D times a `matrix` that has a row for each of these `predictors`.
pub(super) fn rows(stretch: Stretch, predictors: &[usize], mut matrix: DMatrix<f64>) -> DMatrix<f64> {
    matrix.row_iter_mut().zip(predictors).for_each(|(mut row, &j)| row *= stretch(j));
    matrix
}

impl Components {
    /// Decomposes Z·D, with or without an `intercept`. For tall data, D·P then stands in for V.
    pub fn stretched(training: &Training, intercept: bool, stretch: Stretch) -> Result<Self> {
        let mut components = Self::within(training, training.count() - usize::from(intercept), stretch)?;
        // Wide data is stretched on the way, and tall data afterwards, so that scales cannot affect its rank.
        let (Basis::Right(right), 1..) = (&components.basis, components.rank()) else {
            return Ok(components);
        };
        let (varying, rank) = (&components.varying, components.rank());
        // With the largest rows first, small singular values keep their digits.
        let mut order: Vec<usize> = (0..varying.len()).collect();
        order.sort_by(|&a, &b| stretch(varying[b]).total_cmp(&stretch(varying[a])));
        let predictors: Vec<usize> = order.iter().map(|&at| varying[at]).collect();
        let loadings =
            DMatrix::from_fn(order.len(), rank, |j, i| right[(order[j], i)] * components.values[i].sqrt());
        // D·V·diag(√e) = P·diag(s)·Rᵀ, so Z·D = (U·R)·diag(s)·Pᵀ.
        let (sorted, lengths, turn) = triangle::svd(view(&rows(stretch, &predictors, loadings)))?;
        let (sorted, mut factors) = (rows(stretch, &predictors, sorted), DMatrix::zeros(order.len(), rank));
        order.iter().zip(sorted.row_iter()).for_each(|(&at, row)| factors.set_row(at, &row));

        let along = DMatrix::from_column_slice(rank, 1, &components.along);
        components.along = product(view(&turn).transpose(), view(&along)).data.into();
        components.values = lengths.iter().map(|length| (length * length).clamp(1e-300, 1e300)).collect();
        components.basis = Basis::Right(factors);
        Ok(components)
    }

    /// D·P · factors, for Z·D = U·diag(√e)·Pᵀ: coefficients of Z, with a row for each predictor that varies.
    ///
    /// Each of the `factors` keeps that of the `shares` of least squares along its component.
    pub fn kept(
        &self,
        training: &Training,
        stretch: Stretch,
        shares: &DMatrix<f64>,
        factors: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let loadings = |factors: &DMatrix<f64>| self.map_loadings(training, Some(factors), |panel| panel);
        if matches!(self.basis, Basis::Right(_)) {
            return loadings(factors);
        }
        // P = D·Zᵀ·U·diag(1/√e), whose weak columns lean on the strong ones by enough to spoil the fitted values.
        // Each round takes back all but `noise` of that, and leaves alone the components that a fit does not keep.
        let stretched = |factors: &DMatrix<f64>| {
            loadings(factors).map(|loadings| rows(&|j| stretch(j).powi(2), &self.varying, loadings))
        };
        let mut coefficients = stretched(factors)?;
        let is_weak = self.values.last().is_some_and(|least| least * WELL_CONDITIONED < self.values[0]);
        for _ in 0..if is_weak { 3 } else { 0 } {
            coefficients +=
                stretched(&(factors - self.rotate(training, &coefficients)?).component_mul(shares))?;
        }
        Ok(coefficients)
    }

    /// A function that gives the rows of U at some positions among the training rows, which have these √shares of
    /// the weight. So many columns of zeros are left `beside` them.
    pub fn scores<'a>(
        &'a self,
        training: &'a Training,
        beside: usize,
    ) -> impl Fn(usize, &[f64]) -> Result<DMatrix<f64>> + Sync + 'a {
        let rank = self.rank();
        // The residual of the zero vector is y, and Z·f = y − (the residual of f).
        let factors = match &self.basis {
            Basis::Right(right) if rank > 0 => {
                Some(self.solutions(&self.over_lengths(right).insert_column(rank, 0.0)))
            }
            _ => None,
        };
        move |first, roots| {
            let (height, mut top) = (roots.len(), 0);
            let mut block = DMatrix::zeros(height, rank + beside);
            if let Basis::Left(left) = &self.basis {
                block.columns_mut(0, rank).copy_from(&left.rows(first, height));
            }
            let Some(factors) = &factors else { return Ok(block) };
            training.residuals(factors, &training.rows().get()[first..][..height], |rows, residuals| {
                let (residuals, response) = residuals.as_slice().split_at(rank * rows.len());
                for (out, residuals) in
                    block.as_mut_slice().chunks_mut(height).zip(residuals.chunks(rows.len()))
                {
                    let each = out[top..].iter_mut().zip(residuals).zip(response.iter().zip(&roots[top..]));
                    each.for_each(|((out, residual), (y, root))| *out = (y - residual) * root);
                }
                top += rows.len();
            })?;
            Ok(block)
        }
    }
}
