//! Products and descent as the shaders leave them, before an exact finish could hide a fault.

use anyhow::Result;
use nalgebra::DMatrix;
use shrink::{Matrix, Precision};
use shrink_core::Backend;
use shrink_core::backend::{Design, Sample};

use super::{Suite, difference};
use crate::fixtures::{Case, Data, normal};

/// The difference allowed in a product.
pub fn product_tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::F64 => 1e-13,
        Precision::F32 => 3e-6,
    }
}

/// The difference allowed after descent.
pub fn descent_tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::F64 => 1e-10,
        Precision::F32 => 1e-4,
    }
}

pub(super) fn compare(suite: &mut Suite) -> Result<()> {
    for (by_rows, n, p) in [
        (false, suite.size(3000, 400), suite.size(140, 33)),
        (true, suite.size(130, 40), suite.size(530, 70)),
    ] {
        let data = Data::seeded(n, p, suite.seed());
        let flipped = data.x.transpose();
        let x = if by_rows { Matrix::row_major(flipped.as_slice(), n, p)? } else { Matrix::from(&data.x) };
        let shape = format!("{n} × {p}{}", if by_rows { " by rows" } else { "" });
        gram(suite, &format!("{shape}, 5 folds"), &x, &data.samples(&data.folds(5)))?;
        gram(suite, &format!("{shape}, 4 reweightings"), &x, &data.samples(&data.draws(4)))?;
        let models = suite.size(67, 5);
        residuals(suite, &shape, &x, data.sample(), models)?;
    }
    let small = [suite.size(1, 1), suite.size(17, 9), suite.size(130, 33), suite.size(520, 65)];
    let cases = small.map(|p| Case::seeded(p, 0.5, 4, suite.seed()));
    descend(suite, &format!("p = {small:?}, with bounds"), &cases)?;
    let slow = Case::slow(suite.seed());
    descend(suite, "beyond lavapipe's loop budget", &[slow])?;
    if suite.quick {
        return Ok(());
    }

    // The first outgrows a binding of 128 MiB even in f32, and the second's Gram matrix does in f64.
    for (n, p) in [(1_200_001, 29), (37, 4_099)] {
        let data = Data::seeded(n, p, suite.seed());
        let (x, shape) = (Matrix::from(&data.x), format!("{n} × {p}"));
        gram(suite, &shape, &x, &[data.sample()])?;
        residuals(suite, &shape, &x, data.plain(), 3)?;
    }
    let large = Case::seeded(4_099, 0.1, 1, suite.seed());
    descend(suite, "p = 4099", &[large])
}

fn gram(suite: &mut Suite, shape: &str, x: &Matrix, samples: &[Sample]) -> Result<()> {
    let allowed = |precision| Some(product_tolerance(precision));
    check(suite, &format!("gram, {shape}"), allowed, |backend| backend.load(x)?.gram(samples))
}

fn residuals(suite: &mut Suite, shape: &str, x: &Matrix, sample: Sample, models: usize) -> Result<()> {
    let columns: Vec<_> = (0..sample.columns()).filter(|j| j % 5 != 3).collect();
    let coefficients = normal(columns.len(), models, suite.seed());
    let residuals = normal(sample.rows.len(), models, suite.seed());
    let mut product = |name: &str, work: &dyn Fn(&dyn Design) -> shrink::Result<DMatrix<f64>>| {
        let allowed = |precision| (precision == Precision::F64).then(|| product_tolerance(precision));
        let name = format!("{name}, {shape}, {models} models");
        check(suite, &name, allowed, |backend| Ok(vec![work(&*backend.load(x)?)?]))
    };
    product("combine", &|design| design.combine(sample, &columns, &coefficients))?;
    product("correlate", &|design| design.correlate(sample, 1..sample.columns(), &residuals))
}

/// Compares Gβ, which fixes β and, unlike it, is as accurate on a hard problem as on an easy one.
fn descend(suite: &mut Suite, about: &str, cases: &[Case]) -> Result<()> {
    let problems: Vec<_> = cases.iter().map(Case::problem).collect();
    let allowed = |precision| Some(descent_tolerance(precision));
    check(suite, &format!("descend, {about}"), allowed, |backend| {
        Ok(cases.iter().zip(backend.descend(&problems)?).map(|(case, path)| &case.gram * path).collect())
    })
}

fn check(
    suite: &mut Suite,
    name: &str,
    allowed: impl Fn(Precision) -> Option<f64>,
    work: impl Fn(&dyn Backend) -> shrink::Result<Vec<DMatrix<f64>>>,
) -> Result<()> {
    let expected = work(&shrink::Backend::cpu())?;
    suite.row(name, allowed, |gpu| Ok(difference(&work(gpu)?, &expected)));
    Ok(())
}
