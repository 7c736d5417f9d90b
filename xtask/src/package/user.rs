//! A user's program, which `cargo xtask package` builds once for each way to depend on shrink.

#[cfg(feature = "root")]
use shrink::{CrossValidate, Folds, Matrix, Problem};
#[cfg(feature = "crates")]
use {
    shrink_core::{Matrix, Problem},
    shrink_cv::{CrossValidate, Folds},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x: Vec<f64> = (0..600).map(|cell| f64::from(cell * cell).sin()).collect();
    let y: Vec<f64> = x.chunks(3).map(|row| 3.0 * row[0] + 0.01 * (50.0 * row[2]).cos()).collect();
    let problem = Problem::new(Matrix::row_major(&x, 200, 3)?, &y)?;

    #[cfg(any(feature = "crates", feature = "root-bare"))]
    let net = shrink_core::ElasticNet::<shrink_cpu::Cpu>::lasso();
    #[cfg(all(feature = "root", not(feature = "root-bare")))]
    let net = shrink::ElasticNet::lasso();
    #[cfg(feature = "crates-gpu")]
    let gpu = shrink_gpu::Gpu::new();
    #[cfg(feature = "root-gpu")]
    let gpu = shrink::Backend::gpu();
    #[cfg(any(feature = "crates-gpu", feature = "root-gpu"))]
    let net = match gpu {
        Ok(gpu) => net.backend(gpu),
        Err(error @ shrink_core::Error::NoAdapter(_)) => return Ok(println!("Built, but not run: {error}")),
        Err(error) => return Err(error.into()),
    };

    let cv = net.cross_validate(&problem, Folds::shuffled(5))?;
    assert!(cv.converged() && (cv.best().coefficients()[0] - 3.0).abs() < 0.01);
    #[cfg(feature = "root-plot")]
    {
        use shrink::plot::{Along, Columns, Figure};
        assert!(
            Figure::paths(cv.path(), &Columns::new(&["dose", "b", "c"]), Along::Lambda)?
                .svg()
                .contains("dose")
        );
    }
    Ok(println!("Cross-validated on {}.", cv.device().name))
}
