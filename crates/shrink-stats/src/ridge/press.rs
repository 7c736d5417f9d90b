//! Exact leave-one-out errors for many k, from one pass over the rows.

use shrink_core::Result;
use shrink_core::pass::LeaveOneOut;

use super::figures::{Summary, finite};
use super::{Absent, Figure};

/// PRESS at each k, for a response of length 1.
pub(super) fn press(summary: &Summary, ks: &[f64]) -> Result<Vec<Figure>> {
    summary.whole.engine().advance(0)?;
    let components = summary.components;
    let saturated = components.spare() == 0;
    let sums = LeaveOneOut {
        ks: ks.to_vec(),
        values: components.values.clone(),
        along: components.along.clone(),
        exact: components.rest == 0.0,
        saturated,
        // Where least squares interpolates, its parts are exactly 0, and nothing cancels however small k is.
        floor: if saturated { f64::MIN_POSITIVE } else { (1e5 * components.noise).clamp(1e-10, 1e-3) },
    };
    let figure = |sum: f64| match sum.is_nan() {
        true => Err(if saturated { Absent::NoResidualDf } else { Absent::FullLeverage }),
        false => finite(sum),
    };
    Ok(components.leave_one_out(summary.whole, sums)?.into_iter().map(figure).collect())
}
