//! Forward selection and backward elimination. Ties favour the earlier predictor.

use nalgebra::DVector;
use shrink_core::Result;

use super::basis::{DEPENDENT, EXACT, Fit, TIE};
use super::columns::Columns;

/// A squared length that subtraction has brought below this has lost too many digits, and is measured afresh.
const WORN: f64 = 1e-4;

/// Whether a change of `a` in the sum of squares is really larger than one of `b`. Their roots are what is rounded.
fn exceeds(a: f64, b: f64) -> bool {
    a.sqrt() > b.sqrt() * (1.0 + TIE) + 0.1 * EXACT.sqrt()
}

/// The fits of sizes 0 to `largest`, or to the rank.
pub(super) fn forward(columns: &Columns, largest: usize) -> Result<Vec<Fit>> {
    let mut basis = columns.basis([])?;
    let mut fits = vec![basis.fit()];
    // With u_j what the basis leaves of predictor j, adding it gains (u_j·y)² / ‖u_j‖².
    let (mut products, mut squares) = (columns.with_response(), vec![1.0; columns.count()]);
    let mut open: Vec<usize> = (0..columns.count()).collect();
    while fits.len() <= largest {
        columns.go_on()?;
        for &j in &open {
            if squares[j] < WORN {
                let mut column = columns.get(j)?;
                basis.reduce(&mut column);
                (products[j], squares[j]) = (column.dot(&basis.residual), column.norm_squared());
            }
        }
        open.retain(|&j| squares[j] > DEPENDENT * DEPENDENT);
        let gains = open.iter().map(|&j| products[j].powi(2) / squares[j]).enumerate();
        let Some((at, _)) = gains.reduce(|best, next| if exceeds(next.1, best.1) { next } else { best })
        else {
            break;
        };
        let chosen = open.remove(at);
        if basis.push(chosen, columns.get(chosen)?) {
            let explained = basis.explained[fits.len() - 1];
            for (j, along) in columns.with_newest(&basis)?.into_iter().enumerate() {
                products[j] -= along * explained;
                squares[j] -= along * along;
            }
            fits.push(basis.fit());
        }
    }
    Ok(fits)
}

/// The fits of sizes 0 to `largest`, or to the rank. Predictors that depend on earlier ones go first, at no cost.
pub(super) fn backward(columns: &Columns, largest: usize) -> Result<Vec<Fit>> {
    let all = columns.basis(0..columns.count())?;
    let rank = all.columns.len();
    // Row j of R⁻¹ is the direction w_j that only predictor j supplies, so dropping j costs (w_j·Qᵀy)² / ‖w_j‖².
    // The other rows then lose their parts along w_j.
    let mut duals: Vec<_> = all.columns.iter().map(|&j| (j, DVector::zeros(rank))).collect();
    for last in 0..rank {
        let column = all.solve((0..=last).map(|at| f64::from(at == last)).collect());
        duals.iter_mut().zip(column).for_each(|((_, dual), cell)| dual[last] = cell);
    }
    let (mut explained, mut dropped) = (DVector::from_vec(all.explained), Vec::new());
    loop {
        columns.go_on()?;
        let costs = duals.iter().map(|(_, dual)| dual.dot(&explained).powi(2) / dual.norm_squared());
        let cheaper =
            |least: (usize, f64), next: (usize, f64)| if exceeds(next.1, least.1) { least } else { next };
        let Some((at, _)) = costs.enumerate().reduce(cheaper) else { break };
        let (j, direction) = duals.remove(at);
        let direction = direction.normalize();
        for vector in duals.iter_mut().map(|(_, dual)| dual).chain([&mut explained]) {
            vector.axpy(-direction.dot(vector), &direction, 1.0);
        }
        dropped.push(j);
    }

    let mut basis = columns.basis([])?;
    let mut fits = vec![basis.fit()];
    for &j in dropped.iter().rev().take(largest) {
        if basis.push(j, columns.get(j)?) {
            fits.push(basis.fit());
        }
    }
    Ok(fits)
}
