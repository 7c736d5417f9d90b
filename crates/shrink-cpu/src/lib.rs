//! The CPU backend of shrink: products and coordinate descent on SIMD and threads.
//!
//! The instruction set is chosen at run time, and the threads are those of the current rayon pool. Work is split
//! by the shape of the data alone, so results have the same bits at any number of threads.

mod dense;
mod descent;
mod gram;
mod overlap;
mod round_trip;
mod sketch;
mod sparse;

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::{Descent, Design};
use shrink_core::{Backend, Device, Matrix, Precision, Result};

/// The CPU backend.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Backend for Cpu {
    fn device(&self) -> Device {
        Device { name: "cpu".to_owned(), precision: Precision::F64, after: None }
    }

    fn load<'a>(&'a self, x: &'a Matrix<'a>) -> Result<Box<dyn Design + 'a>> {
        Ok(match x.dense() {
            Some(_) => Box::new(dense::DenseDesign(x, Default::default())),
            None => Box::new(sparse::SparseDesign(x)),
        })
    }

    fn descend(&self, problems: &[Descent]) -> Result<Vec<DMatrix<f64>>> {
        Ok(problems.par_iter().map(descent::descend).collect())
    }
}
