//! The kernels' own output against plain loops, on the best adapter of the machine.

mod descent;
mod device;
mod failures;
mod fixtures;
mod products;
mod shaders;

use std::sync::OnceLock;

use nalgebra::DMatrix;
use shrink_core::backend::Sample;
use shrink_core::{Backend, Precision};
use shrink_gpu::{Gpu, Tuning};

use crate::device::open;
use crate::fixtures::{Case, Data, frame, normal};

/// A shared device for each precision.
fn gpus() -> &'static [Gpu] {
    static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();
    GPUS.get_or_init(|| [Precision::F64, Precision::F32].into_iter().filter_map(open).collect())
}

/// The device with buffers of 32 KiB, so that small data outgrows them.
fn cramped(gpu: &Gpu) -> Gpu {
    gpu.tuned(Tuning { binding: 1 << 15, chunk: 1 << 15, ..gpu.tuning() }).unwrap()
}

fn is_double(gpu: &Gpu) -> bool {
    gpu.device().precision == Precision::F64
}

impl Data {
    /// U, cell by cell from its definition.
    fn u(&self, sample: Sample) -> DMatrix<f64> {
        let p = self.x.ncols();
        DMatrix::from_fn(sample.rows.len(), p + 2, |k, j| {
            let i = sample.rows[k];
            let framed = |value: f64| (value - sample.frame.shift[j]) * sample.frame.scale[j];
            let cell = match j.checked_sub(p) {
                None => framed(self.x[(i, j)]),
                Some(0) => framed(sample.response[i]),
                Some(_) => 1.0,
            };
            cell * sample.roots.map_or(1.0, |roots| roots[i])
        })
    }
}

/// Checks each cell of `actual` against aᵀb, relative to the lengths of its two columns.
#[track_caller]
fn assert_product(actual: &DMatrix<f64>, a: &DMatrix<f64>, b: &DMatrix<f64>, tolerance: f64) {
    assert_eq!(actual.shape(), (a.ncols(), b.ncols()));
    let lengths: Vec<f64> = a.column_iter().map(|column| column.norm()).collect();
    for (j, right) in b.column_iter().enumerate() {
        let length = right.norm();
        for (i, left) in a.column_iter().enumerate() {
            let expected: f64 = left.as_slice().iter().zip(right.as_slice()).map(|(a, b)| a * b).sum();
            let found = actual[(i, j)];
            assert!(
                (found - expected).abs() <= tolerance * lengths[i] * length,
                "({i}, {j}): {found}, not {expected}"
            );
        }
    }
}
