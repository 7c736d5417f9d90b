//! Products with a few rows of Z at a time.

use nalgebra::DMatrix;
use shrink_core::driver::{Solutions, Training};
use shrink_core::{Problem, Result};

/// The rows of a tall matrix that one task takes. The driver gives the residuals of so many in one piece.
pub(crate) const HEIGHT: usize = 1024;

/// The columns of a wide matrix that one task takes.
pub(super) const PANEL: usize = 192;

/// Some `rows` of [Z · factors, y], where the last of `factors` is zero and all rows weigh `total`.
pub(super) fn project(
    problem: &Problem,
    training: &Training,
    factors: &Solutions,
    rows: &[usize],
    total: f64,
) -> Result<DMatrix<f64>> {
    let mut cells = Vec::with_capacity(rows.len() * factors.count());
    let roots: Vec<f64> = rows.iter().map(|&row| (problem.weight(row) / total).sqrt()).collect();
    // The residual of the zero vector is y, and Z · f = y − (the residual of f).
    training.residuals(factors, rows, |_, residuals| {
        let (residuals, response) = residuals.as_slice().split_at(residuals.len() - rows.len());
        for residuals in residuals.chunks(rows.len()) {
            cells.extend(residuals.iter().zip(response).zip(&roots).map(|((r, y), root)| (y - r) * root));
        }
        cells.extend(response.iter().zip(&roots).map(|(y, root)| y * root));
    })?;
    Ok(DMatrix::from_vec(rows.len(), factors.count(), cells))
}
