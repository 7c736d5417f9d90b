//! The few vectors that nearly span the residuals of neighbouring λ.

use std::borrow::Cow;

use nalgebra::DMatrix;

use crate::simd::{inner, largest, length};

/// residuals = vectors · factors + rests.
pub(super) struct Span<'a> {
    pub vectors: Cow<'a, DMatrix<f64>>,
    /// `None` where the vectors are the residuals themselves.
    pub factors: Option<DMatrix<f64>>,
    /// The most that the rests can add to the gradient at each target.
    pub rests: Vec<f64>,
}

impl<'a> Span<'a> {
    /// Gram–Schmidt, each time on the residual whose rest is largest beside what its target `allows`.
    pub fn of(residuals: &'a DMatrix<f64>, allows: &[f64], grouped: bool) -> Self {
        let ((n, count), outputs) = (residuals.shape(), residuals.ncols() / allows.len());
        let (mut left, mut vectors, mut factors) = (residuals.as_slice().to_vec(), Vec::new(), Vec::new());
        for rank in 0..=(count * 2 / 3).max(count.min(8)) {
            let lengths: Vec<f64> = left.chunks(n).map(|rest| inner(rest, rest).sqrt()).collect();
            let size =
                |lengths: &[f64]| if grouped { length(lengths.iter().copied()) } else { largest(lengths) };
            let rests: Vec<f64> = lengths.chunks(outputs).map(size).collect();
            if rank > 0 && rests.iter().zip(allows).all(|(rest, allowed)| rest <= allowed) {
                let (vectors, factors) =
                    (DMatrix::from_vec(n, rank, vectors), DMatrix::from_vec(count, rank, factors));
                return Self { vectors: Cow::Owned(vectors), factors: Some(factors), rests };
            }
            let excess = |c: &usize| lengths[*c] / allows[c / outputs];
            let Some(pivot) =
                (0..count).filter(|&c| lengths[c] > 0.0).max_by(|a, b| excess(a).total_cmp(&excess(b)))
            else {
                break;
            };
            vectors.extend(left[pivot * n..][..n].iter().map(|value| value / lengths[pivot]));
            for rest in left.chunks_mut(n) {
                let (vector, factor) = (&vectors[rank * n..], inner(&vectors[rank * n..], rest));
                rest.iter_mut().zip(vector).for_each(|(rest, value)| *rest -= factor * value);
                factors.push(factor);
            }
        }
        Self::whole(residuals, allows.len())
    }

    pub fn whole(residuals: &'a DMatrix<f64>, targets: usize) -> Self {
        Self { vectors: Cow::Borrowed(residuals), factors: None, rests: vec![0.0; targets] }
    }
}
