//! Compares two tools' answers, for the jobs that optimality conditions alone do not check.

use nalgebra::DVector;

use super::workload::{Job, Task};
use crate::optimality::Solution;

/// How far our answer is from another.
pub struct Gap {
    pub what: &'static str,
    /// The largest ‖ours − theirs‖/‖theirs‖ of any model.
    pub size: f64,
    pub allowed: f64,
}

/// Paths have no gap, since the peers stop far short of the solution.
pub fn gap(task: &Task, ours: &[Solution], theirs: &[Solution]) -> Option<Gap> {
    let (what, skipped, allowed) = match task.job {
        Job::Path | Job::Single | Job::Cv | Job::Plot => return None,
        Job::Subset | Job::Forward | Job::RidgeLoo | Job::Pcr => ("coefficients", 0, 1e-6),
        Job::Predict | Job::Read => ("predictions", 0, 1e-12),
        // Each tool draws its own rows, which leaves normal replicates a gap of about 1/√B.
        Job::Bootstrap | Job::ResidualBootstrap => {
            ("standard errors", 1, 3.0 / (task.replicates as f64).sqrt())
        }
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
    use crate::bench::workload::Workload;

    #[test]
    fn the_worst_model_sets_the_gap() {
        let task = Workload::new("", Job::Subset, 3, 2).task;
        let models = |rows: &[[f64; 2]]| -> Vec<_> {
            let model = |row: &[f64; 2]| Solution { coefficients: row.to_vec(), ..Solution::default() };
            rows.iter().map(model).collect()
        };
        let size = |ours| gap(&task, &models(ours), &models(&[[1.0, 0.0], [3.0, 4.0]])).unwrap().size;
        assert_eq!(size(&[[1.0, 0.0], [3.0, 4.0]]), 0.0);
        assert_eq!(size(&[[1.0, 0.1], [3.0, 5.0]]), 0.2);
        assert_eq!(size(&[[1.0, 0.0]]), f64::INFINITY);
        assert!(size(&[[f64::NAN, 0.0], [3.0, 5.0]]).is_nan());
    }
}
