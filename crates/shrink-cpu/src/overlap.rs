//! Shares products between two samples that weight many of the same rows, as bootstrap replicates do.
//!
//! The rows on which the second sample's weights are a fixed multiple of the first's are multiplied once, for both.
//! For two replicates that spares a quarter of the work.

use nalgebra::DMatrix;
use shrink_core::backend::Sample;

/// The multiples that are common when weights are counts of draws.
const RATIOS: [f64; 3] = [1.0, 2.0, 0.5];

/// The products of both samples, given a way to take those of any samples. `None` if nothing can be shared.
pub fn shared_grams(
    [a, b]: [Sample; 2],
    grams: impl FnOnce(&[Sample]) -> Vec<DMatrix<f64>>,
) -> Option<Vec<DMatrix<f64>>> {
    let (roots_a, roots_b) = (a.roots?, b.roots?);
    if a.frame != b.frame || !std::ptr::eq(a.response, b.response) {
        return None;
    }
    // Lists 0 and 1 hold the rows that are left to each sample, and the others those shared at each ratio.
    let mut lists: [Vec<usize>; 2 + RATIOS.len()] = std::array::from_fn(|_| Vec::with_capacity(a.rows.len()));
    let mut left_to_b = vec![false; roots_b.len()];
    b.rows.iter().for_each(|&row| left_to_b[row] = true);
    for &row in a.rows {
        let (first, second) = (roots_a[row].powi(2), roots_b[row].powi(2));
        let fits =
            |ratio: f64| left_to_b[row] & ((second - ratio * first).abs() <= 4.0 * f64::EPSILON * second);
        // A sum rather than a search, since the outcome is a coin toss that no branch predicts.
        let list: usize = RATIOS
            .iter()
            .zip(2..)
            .map(|(&ratio, list)| list * usize::from(fits(ratio) & (second > 0.0)))
            .sum();
        lists[list].push(row);
        left_to_b[row] &= list == 0;
    }
    lists[1].resize(b.rows.len(), 0);
    let mut kept = 0;
    for &row in b.rows {
        lists[1][kept] = row;
        kept += usize::from(left_to_b[row]);
    }
    lists[1].truncate(kept);

    let parts: Vec<Sample> =
        (0..lists.len()).map(|list| Sample { rows: &lists[list], ..if list == 1 { b } else { a } }).collect();
    let mut grams = grams(&parts);
    for (shared, ratio) in grams.split_off(2).iter().zip(RATIOS) {
        for (gram, ratio) in grams.iter_mut().zip([1.0, ratio]) {
            gram.as_mut_slice()
                .iter_mut()
                .zip(shared.as_slice())
                .for_each(|(cell, shared)| *cell += ratio * shared);
        }
    }
    Some(grams)
}
