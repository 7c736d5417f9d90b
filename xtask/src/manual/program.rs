//! The data of the manual's examples, which `cargo xtask manual` puts into this program.

#![allow(unused, non_local_definitions)]

use shrink::nalgebra::DMatrix;
use shrink::prelude::*;

struct Files {
    columns: usize,
    files: [usize; 2],
}

/// A response between 0 and 1 suits every family.
fn load(file: &usize) -> shrink::Result<(DMatrix<f64>, Vec<f64>)> {
    let x = DMatrix::from_fn(100, 4, |i, j| (((i + file) * (j + 3)) as f64).sin());
    let y = (0..100).map(|i| 0.5 + 0.3 * x[(i, 0)] + 0.1 * ((i * i) as f64).cos()).collect();
    Ok((x, y))
}

fn example(page: &str, code: impl FnOnce() -> Result<(), Box<dyn std::error::Error>>) {
    match code() {
        Err(error) if !matches!(error.downcast_ref(), Some(shrink::Error::NoAdapter(_))) => {
            panic!("{page}: {error}")
        }
        _ => {}
    }
}

fn main() -> shrink::Result<()> {
    let ((x, y), (x_new, y_new)) = (load(&0)?, load(&100)?);
    let (problem, y_matrix) = (Problem::new(&x, &y)?, DMatrix::from_vec(100, 2, [&y[..], &y_new].concat()));
    let (names, deviations, files) = (["a", "b", "c", "d"], [1.0; 4], Files { columns: 4, files: [0, 100] });
    // The examples go here.
    Ok(())
}
