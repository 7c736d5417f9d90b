//! Cyclic coordinate descent.

use nalgebra::DMatrix;
use shrink_core::backend::{Columns, Curvature, Descent, Residual, Strength, Weighted};
use shrink_core::simd::{Simd, add_scaled};
use shrink_core::vectorized;

/// Keeps Gβ at hand while β changes one coefficient at a time.
enum Product<'a> {
    /// Covariance updates: Gβ itself, so looking at a coefficient is free.
    Gram(&'a DMatrix<f64>, Vec<f64>),
    /// Residual updates: Zβ, so a step costs one column of data.
    Columns(&'a Columns, Residual),
    /// Likewise, with each row's curvature applied.
    Weighted(&'a Weighted<'a>, Vec<f64>),
}

impl Product<'_> {
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, j: usize) -> f64 {
        match self {
            Self::Gram(_, product) => product[j],
            Self::Columns(columns, fitted) => columns.dot(simd, j, fitted),
            Self::Weighted(columns, fitted) => columns.dot(simd, j, fitted),
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, j: usize, change: f64) {
        match self {
            Self::Gram(gram, product) => {
                add_scaled(simd, product, [change], [&gram.as_slice()[j * gram.nrows()..]])
            }
            Self::Columns(columns, fitted) => columns.add(simd, j, change, fitted),
            Self::Weighted(columns, fitted) => columns.add(j, change, fitted),
        }
    }
}

/// Solves one problem at each of its strengths, giving a column of coefficients for each.
pub fn descend(problem: &Descent) -> DMatrix<f64> {
    vectorized!(|simd, problem: &'a Descent<'a>| -> DMatrix<f64> {
        let mut beta = problem.start.to_vec();
        let mut product = match problem.curvature {
            Curvature::Gram(gram) => Product::Gram(gram, vec![0.0; beta.len()]),
            Curvature::Columns(columns) => Product::Columns(columns, Residual::zero(columns)),
            Curvature::Weighted(columns) => Product::Weighted(columns, columns.zero()),
        };
        for (j, &start) in beta.iter().enumerate().filter(|(_, start)| **start != 0.0) {
            product.add(simd, j, start);
        }
        let mut path = Vec::with_capacity(beta.len() * problem.strengths.len());
        for &strength in problem.strengths {
            // Most sweeps visit only the nonzero coefficients; one over all of them has the last word.
            for count in 0..problem.max_sweeps {
                let all = count % 4 == 0;
                if sweep(simd, problem, strength, all, &mut beta, &mut product) <= problem.tolerance && all {
                    break;
                }
            }
            path.extend(&beta);
        }
        DMatrix::from_vec(beta.len(), problem.strengths.len(), path)
    })
}

/// Minimises over each coefficient in turn, and gives the largest change.
#[inline(always)]
fn sweep<S: Simd>(
    simd: S,
    problem: &Descent,
    strength: Strength,
    all: bool,
    beta: &mut [f64],
    product: &mut Product,
) -> f64 {
    let mut largest = 0f64;
    for (j, beta) in beta.iter_mut().enumerate() {
        if all || *beta != 0.0 {
            let next = problem.terms[j].minimise(*beta, problem.linear[j] - product.get(simd, j), strength);
            if next != *beta {
                product.add(simd, j, next - *beta);
                largest = largest.max((next - *beta).abs());
                *beta = next;
            }
        }
    }
    largest
}
