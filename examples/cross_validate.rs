//! Cross-validates an elastic net: `cargo run --release --example cross_validate`, and `--features gpu` for the GPU.

use shrink::nalgebra::DMatrix;
use shrink::prelude::*;

fn main() -> shrink::Result<()> {
    let x = DMatrix::from_fn(500, 20, |i, j| ((i * (j + 3)) as f64).sin());
    let y: Vec<f64> = (0..500).map(|i| 3.0 * x[(i, 0)] - x[(i, 1)] + 0.5 * ((i * i) as f64).cos()).collect();

    let net = ElasticNet::with_alphas([0.2, 0.5, 1.0]);
    #[cfg(feature = "gpu")]
    let net = net.backend(Backend::gpu()?);
    let cv = net.cross_validate(&Problem::new(&x, &y)?, Folds::shuffled(10))?;

    let model = cv.one_se();
    println!("alpha {}, lambda {:.4}, on {}", model.alpha(), model.lambda(), cv.device().name);
    model.support().for_each(|(column, coefficient)| println!("x{column}: {coefficient:.3}"));
    Ok(())
}
