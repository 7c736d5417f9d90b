//! The kernels' own output against plain loops, on the best adapter of the machine.

mod descent;
mod failures;
mod products;
mod shaders;

use std::sync::OnceLock;

use nalgebra::DMatrix;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};
use shrink_core::backend::{Frame, Sample};
use shrink_core::{Backend, Error, Precision};
use shrink_gpu::{Gpu, Options, Tuning};

/// A device of the caller's own. Without one the test is skipped, or in CI fails.
fn open(precision: Precision) -> Option<Gpu> {
    match Gpu::open(&Options { precision: Some(precision), software: true, adapter: None }) {
        Err(Error::NoAdapter(reason)) if std::env::var_os("CI").is_none() => {
            // The test harness swallows `eprintln!`, but not this.
            let line = format!("skipped a GPU test in {precision:?}: {reason}\n");
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
            None
        }
        result => Some(result.unwrap()),
    }
}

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

fn normal(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| StandardNormal.sample(&mut generator))
}

/// Predictors far from zero, which `f32` could not multiply unshifted, with a response and weights.
struct Data {
    x: DMatrix<f64>,
    response: Vec<f64>,
    roots: Vec<f64>,
    all: Vec<usize>,
    frame: Frame,
}

impl Data {
    fn new(n: usize, p: usize) -> Self {
        Self {
            x: normal(n, p, 1).add_scalar(1000.0),
            response: normal(n, 1, 2).add_scalar(1000.0).data.into(),
            roots: normal(n, 1, 3).abs().data.into(),
            all: (0..n).collect(),
            frame: frame(p, 0),
        }
    }

    fn sample(&self) -> Sample<'_> {
        Sample { rows: &self.all, roots: Some(&self.roots), response: &self.response, frame: &self.frame }
    }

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

fn frame(p: usize, variant: usize) -> Frame {
    Frame {
        shift: (0..=p).map(|j| 999.7 + 0.1 * ((j + variant) % 7) as f64).collect(),
        scale: (0..=p).map(|j| [0.5, 1.0, 4.0][(j + variant) % 3]).collect(),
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
