//! Compares two tools' answers, for the jobs that optimality conditions alone do not check.

use nalgebra::DVector;

use super::workloads::{Job, Workload};
use crate::optimality::Solution;

/// How far our answer is from another.
pub struct Gap {
    pub what: &'static str,
    /// The largest ‖ours − theirs‖/‖theirs‖ of any model.
    pub size: f64,
    pub allowed: f64,
}

/// Paths have no gap, since the peers stop far short of the solution.
pub fn gap(workload: &Workload, ours: &[Solution], theirs: &[Solution]) -> Option<Gap> {
    let (what, skipped, allowed) = match workload.job {
        Job::Path | Job::Cv => return None,
        Job::Subset | Job::RidgeLoo => ("coefficients", 0, 1e-6),
        // Each tool draws its own rows, which leaves normal replicates a gap of about 1/√B.
        Job::Bootstrap => ("standard errors", 1, 3.0 / (workload.replicates as f64).sqrt()),
    };
    let distance = |(ours, theirs): (&Solution, &Solution)| {
        let [ours, theirs] = [ours, theirs].map(|model| DVector::from_column_slice(&model.coefficients));
        ((ours - &theirs).norm() / theirs.norm()).abs()
    };
    // In the total order a NaN is the largest, and so fails.
    let size = ours.iter().zip(theirs).skip(skipped).map(distance).max_by(f64::total_cmp);
    Some(Gap { what, size: size.filter(|_| ours.len() == theirs.len()).unwrap_or(f64::INFINITY), allowed })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::workloads;

    #[test]
    fn the_worst_model_sets_the_gap() {
        let workload = workloads::all().into_iter().find(|workload| workload.job == Job::Subset).unwrap();
        let models = |rows: &[[f64; 2]]| -> Vec<_> {
            let model = |row: &[f64; 2]| Solution {
                alpha: 0.0,
                lambda: 0.0,
                intercept: 0.0,
                coefficients: row.to_vec(),
            };
            rows.iter().map(model).collect()
        };
        let size = |ours| gap(&workload, &models(ours), &models(&[[1.0, 0.0], [3.0, 4.0]])).unwrap().size;
        assert_eq!(size(&[[1.0, 0.0], [3.0, 4.0]]), 0.0);
        assert_eq!(size(&[[1.0, 0.1], [3.0, 5.0]]), 0.2);
        assert_eq!(size(&[[1.0, 0.0]]), f64::INFINITY);
        assert!(size(&[[f64::NAN, 0.0], [3.0, 5.0]]).is_nan());
    }
}
