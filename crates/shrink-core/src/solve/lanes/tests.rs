//! The driver would mend a poor answer with a factor, so these tests call the iterations alone.

use nalgebra::{DMatrix, DVector};

use super::{Model, minimise};
use crate::backend::{Columns, Strength, Term};
use crate::solve::columns::Column;

const ROWS: usize = 60;
const COLUMNS: usize = 150;

fn noise(i: usize) -> f64 {
    ((i * i) as f64 * 0.754_877_666).fract() - 0.5
}

/// Some columns, and the matrix [Z e] that they stand for.
fn columns(sparse: bool) -> (Columns, DMatrix<f64>) {
    let ones = DVector::from_fn(ROWS, |i, _| 1.0 + noise(i)).normalize();
    let (mut z, mut columns) = (DMatrix::from_fn(ROWS, COLUMNS + 1, |i, _| ones[i]), Vec::new());
    for j in 0..COLUMNS {
        let is_stored = |i: usize| !sparse || (i * 7 + j) % 5 < 2;
        let raw = DVector::from_fn(ROWS, |i, _| if is_stored(i) { 0.2 + noise(i + ROWS * j) } else { 0.0 });
        let centred = &raw - &ones * raw.dot(&ones);
        z.set_column(j, &centred.normalize());
        let rows = || (0..ROWS).filter(|&i| is_stored(i));
        let values: Vec<f64> =
            rows().map(|i| if sparse { raw[i] } else { centred[i] } / centred.norm()).collect();
        let centre = if sparse { raw.dot(&ones) / centred.norm() } else { 0.0 };
        columns.push(Column {
            positions: sparse.then(|| rows().map(|i| i as u32).collect()),
            values: values[..].into(),
            centre,
        });
    }
    (Columns { columns, ones: ones.data.into(), sparse }, z)
}

/// Zᵀ(y − H Z β), where H is the identity, diag(spreads), or diag(μ) − μμᵀ on each row.
fn gradient(z: &DMatrix<f64>, spreads: &[f64], beta: &[f64]) -> Vec<f64> {
    let links = z * DMatrix::from_column_slice(COLUMNS + 1, beta.len() / (COLUMNS + 1), beta);
    let mut y = DMatrix::from_fn(ROWS, links.ncols(), |i, k| 0.3 * noise(1000 + i + ROWS * k));
    let mut image = links.clone();
    if !spreads.is_empty() {
        image.component_mul_assign(&DMatrix::from_column_slice(ROWS, links.ncols(), spreads));
    }
    if spreads.len() > ROWS {
        let (centres, means) = (image.column_sum(), y.column_mean());
        image = image.map_with_location(|i, k, cell| cell - spreads[i + ROWS * k] * centres[i]);
        y = y.map_with_location(|i, _, cell| cell - means[i]);
    }
    z.tr_mul(&(y - image)).data.into()
}

/// The largest violation over all lanes after a few calls, each from the true gradient.
fn violation_after(sparse: bool, lanes: usize, outputs: usize, spreads: &[f64]) -> f64 {
    let ((set, z), grouped) = (columns(sparse), outputs > 1 && spreads.is_empty());
    let term = &|c: usize| match c % (COLUMNS + 1) {
        COLUMNS if spreads.is_empty() || (outputs > 1 && c == COLUMNS) => Term::PLAIN.pinned(),
        COLUMNS => Term { lasso: 0.0, ridge: 0.0, ..Term::PLAIN },
        j if j % 4 == 0 && !grouped => Term { lower: -0.01, upper: 0.02, ..Term::PLAIN },
        j => Term { lasso: 1.0 + noise(j), ..Term::PLAIN },
    };
    let strength = |lane: usize| Strength { l1: 0.04 * 0.95f64.powi(lane as i32), l2: 0.05 };
    let violation = |lane: usize, beta: &[f64], gradient: &[f64]| {
        let across = |values: &[f64], j: usize| {
            values[j..].iter().copied().step_by(COLUMNS + 1).collect::<Vec<_>>().into_iter()
        };
        let pull = |c: usize| match grouped {
            true => term(c).block_pull(across(beta, c), across(gradient, c), strength(lane)),
            false => term(c).pull(beta[c], gradient[c], strength(lane)).abs(),
        };
        (0..if grouped { COLUMNS } else { beta.len() }).map(pull).fold(1e-300, f64::max)
    };
    let (mut betas, mut worst) = (vec![vec![0.0; outputs * (COLUMNS + 1)]; lanes], f64::INFINITY);
    for _ in 0..if grouped { 20 } else { 7 } {
        let gradients: Vec<Vec<f64>> = betas.iter().map(|beta| gradient(&z, spreads, beta)).collect();
        let model = |lane: usize| {
            let (beta, gradient) = (&betas[lane][..], &gradients[lane][..]);
            Model {
                beta,
                gradient,
                spreads,
                term,
                strength: strength(lane),
                violation: violation(lane, beta, gradient),
                share: 1e-3,
            }
        };
        let models: Vec<Model> = (0..lanes).map(model).collect();
        worst = models.iter().fold(0.0, |most, model| model.violation.max(most));
        let mut iterations = 0..100;
        betas = minimise(&set, &models, grouped, &mut || iterations.next().is_some()).betas;
    }
    assert!(betas.iter().all(|beta| beta.iter().filter(|&&beta| beta != 0.0).count() > 30));
    worst
}

#[test]
fn repeated_calls_reach_the_minimum_under_every_curvature() {
    let variances: Vec<f64> = (0..ROWS).map(|i| 0.55 + noise(i + 7)).collect();
    let odds = DMatrix::from_fn(ROWS, 3, |i, k| (3.0 * noise(500 + 3 * i + k)).exp());
    let classes = odds.map_with_location(|i, _, cell| cell / odds.row(i).sum());
    for (outputs, spreads) in [(1, &[][..]), (1, &variances), (3, classes.as_slice()), (3, &[])] {
        for (sparse, lanes) in [(false, 16), (true, 7), (false, 1), (true, 4)] {
            let violation = violation_after(sparse, lanes, outputs, spreads);
            assert!(
                violation < 1e-11,
                "{outputs} outputs, {} spreads, {lanes} lanes: {violation}",
                spreads.len()
            );
        }
    }
}
