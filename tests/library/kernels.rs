//! The CPU backend's own products and descent, before any exact finish could hide a fault in them.

use proptest::prelude::*;
use rand::RngExt;
use shrink::Matrix;
use shrink::nalgebra::DMatrix;
use shrink_core::Backend;
use shrink_core::backend::{Curvature, Descent, Frame, Sample, Strength, Term};
use shrink_cpu::Cpu;

use crate::oracle::Oracle;
use crate::problems::{Case, assert_close, compressed, config, normal, random, seeds};

/// The matrix U of a sample, cell by cell.
fn framed(x: &DMatrix<f64>, sample: Sample) -> DMatrix<f64> {
    DMatrix::from_fn(sample.rows.len(), x.ncols() + 2, |k, j| {
        let row = sample.rows[k];
        let value = |j: usize| if j < x.ncols() { x[(row, j)] } else { sample.response[row] };
        let cell =
            if j > x.ncols() { 1.0 } else { (value(j) - sample.frame.shift[j]) * sample.frame.scale[j] };
        cell * sample.roots.map_or(1.0, |roots| roots[row])
    })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn products_equal_their_definitions(seed in seeds(), n in 1..2500usize, p in 1..130usize, models in 1..60usize) {
        let (mut case, random) = (Case::plain(seed, n, p, 0.3), &mut random(seed));
        case.x.apply(|x| *x = if random.random_bool(0.5) { *x } else { 0.0 });
        let roots: Vec<f64> = (0..n).map(|_| random.random_range(0.5..2.0)).collect();
        let frame = Frame { shift: (0..=p).map(|j| (j % 3) as f64).collect(), scale: (0..=p).map(|j| 0.5f64.powi(j as i32 % 4)).collect() };
        let folds: Vec<Vec<usize>> = vec![(0..n).collect(), (0..n).step_by(3).collect(), (n / 2..n).collect()];
        let sample = |rows| Sample { rows, roots: (seed % 2 == 0).then_some(&roots[..]), response: &case.y, frame: &frame };
        let samples: Vec<Sample> = folds.iter().map(|rows| sample(&rows[..])).collect();
        let (by_rows, csc) = (case.x.transpose(), compressed(&case.x));
        let layouts = [
            Matrix::from(&case.x),
            Matrix::row_major(by_rows.as_slice(), n, p).unwrap(),
            Matrix::csc((n, p), &csc.0, &csc.1, &csc.2).unwrap(),
        ];
        for x in &layouts {
            let design = Cpu.load(x).unwrap();
            for (&sample, gram) in samples.iter().zip(design.gram(&samples).unwrap()) {
                let u = framed(&case.x, sample);
                assert_close(gram.as_slice(), (u.transpose() * &u).as_slice(), 1e-13);

                let columns: Vec<usize> = (0..p + 2).filter(|&j| j == p || random.random_bool(0.9)).collect();
                let factors = DMatrix::from_fn(columns.len(), models, |_, _| normal(random));
                let combined = design.combine(sample, &columns, &factors).unwrap();
                assert_close(combined.as_slice(), (u.select_columns(&columns) * factors).as_slice(), 1e-13);

                let correlated = design.correlate(sample, p / 3..p + 2, &combined).unwrap();
                assert_close(correlated.as_slice(), (combined.transpose() * u.columns_range(p / 3..)).as_slice(), 1e-12);
            }
        }
    }

    #[test]
    fn descent_alone_reaches_the_optimum(seed in seeds(), p in 1..40usize) {
        let oracle = Oracle::new(&Case::plain(seed, 150, p, 0.5));
        let (gram, linear) = (oracle.gram(), oracle.z.tr_mul(&oracle.y) / 150.0);
        let terms: Vec<Term> = (0..p).map(|j| Term { lasso: (j % 3) as f64, upper: 0.4, ..Term::PLAIN }).collect();
        let strengths = [Strength { l1: 0.2, l2: 0.1 }, Strength { l1: 0.02, l2: 0.0 }];
        let (curvature, start) = (Curvature::Gram(&gram), &vec![0.0; p]);
        let problem = Descent { curvature, linear: linear.as_slice(), terms: &terms, strengths: &strengths, start, tolerance: 1e-13, max_sweeps: 100_000 };
        for (beta, Strength { l1, l2 }) in Cpu.descend(&[problem]).unwrap()[0].column_iter().zip(strengths) {
            let slope = &linear - &gram * beta - beta * l2;
            for (j, term) in terms.iter().enumerate() {
                let excess = match beta[j] {
                    0.0 => slope[j].abs() - l1 * term.lasso,
                    0.4 => l1 * term.lasso - slope[j],
                    beta => (slope[j] - l1 * term.lasso * beta.signum()).abs(),
                };
                prop_assert!(excess < 1e-10 && beta[j] <= 0.4);
            }
        }
    }
}
