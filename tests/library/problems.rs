//! Seeded random problems, many of them awkward. `cargo xtask stress` builds on them.

#[cfg(test)]
use proptest::{prelude::*, test_runner::RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;

/// A fixed seed, and `cases` cases unless PROPTEST_CASES asks for another number.
#[cfg(test)]
pub fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

#[cfg(test)]
pub fn seeds() -> impl Strategy<Value = u64> {
    0..u64::from(u32::MAX)
}

/// Data and options, in plain form.
#[derive(Clone, Debug)]
pub struct Case {
    pub x: DMatrix<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
    pub alpha: f64,
    pub standardize: bool,
    pub intercept: bool,
    pub factors: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn normal(random: &mut Xoshiro256PlusPlus) -> f64 {
    random.sample(StandardNormal)
}

impl Case {
    /// A lasso on uncentred columns whose correlations are all `rho`.
    pub fn plain(seed: u64, n: usize, p: usize, rho: f64) -> Self {
        let random = &mut random(seed);
        let shared: Vec<f64> = (0..n).map(|_| normal(random)).collect();
        let cell = |i: usize, j: usize| {
            (rho.sqrt() * shared[i] + (1.0 - rho).sqrt() * normal(random)) * (1 + j % 3) as f64
                + (j % 5) as f64
        };
        let x = DMatrix::from_fn(n, p, cell);
        let truth: Vec<f64> = (0..p).map(|j| if j < 6 { normal(random) } else { 0.0 }).collect();
        let y = (0..n)
            .map(|i| 3.0 + x.row(i).iter().zip(&truth).map(|(x, b)| x * b).sum::<f64>() + normal(random))
            .collect();
        let (lower, upper) = (vec![f64::NEG_INFINITY; p], vec![f64::INFINITY; p]);
        let (weights, offset, factors) = (vec![1.0; n], vec![0.0; n], vec![1.0; p]);
        Self { x, y, weights, offset, alpha: 1.0, standardize: true, intercept: true, factors, lower, upper }
    }

    /// Any shape up to `rows` × `columns`, with any options.
    pub fn varied(seed: u64, rows: usize, columns: usize) -> Self {
        let random = &mut random(!seed);
        let (n, p) = (random.random_range(12..=rows), random.random_range(1..=columns));
        let mut case = Self::plain(seed, n, p, [0.0, 0.5, 0.95][random.random_range(0..3)]);
        case.alpha = [0.0, 0.05, 0.5, 0.9, 1.0, 1.0][random.random_range(0..6)];
        (case.standardize, case.intercept) = (random.random_bool(0.8), random.random_bool(0.8));
        if random.random_bool(0.4) {
            case.weights
                .iter_mut()
                .skip(6)
                .for_each(|weight| *weight = f64::from(random.random_range(0..4u8)));
        }
        if random.random_bool(0.3) {
            case.offset.iter_mut().for_each(|offset| *offset = normal(random));
        }
        if random.random_bool(0.3) {
            case.factors.iter_mut().for_each(|factor| *factor = random.random_range(0.2..3.0));
            case.factors[0] = if p > 1 { 0.0 } else { 1.0 };
        }
        if random.random_bool(0.3) {
            for j in 0..p {
                case.lower[j] = [f64::NEG_INFINITY, 0.0, -0.1][random.random_range(0..3)];
                case.upper[j] = [f64::INFINITY, 0.2][random.random_range(0..2)];
            }
        }
        case
    }

    /// A varied case with copies, sums, constants, indicators, wild scales or bounds that exclude zero.
    pub fn awkward(seed: u64, rows: usize, columns: usize) -> Self {
        let (mut case, random) = (Self::varied(seed, rows, columns), &mut random(seed.rotate_left(32)));
        let (n, p) = case.x.shape();
        for _ in 0..random.random_range(1..=1 + p / 3) {
            let [j, a, b] = [(); 3].map(|()| random.random_range(0..p));
            let column: Vec<f64> = match random.random_range(0..7) {
                0 => case.x.column(a).iter().map(|x| -2.0 * x).collect(),
                1 if case.standardize => (case.x.column(a) / case.x.column(a).amax().max(1e-99)
                    + case.x.column(b) / case.x.column(b).amax().max(1e-99))
                .data
                .into(),
                2 => vec![0.7; n],
                3 => (0..n).map(|_| f64::from(random.random_bool(0.1))).collect(),
                4 if case.standardize => {
                    (case.x.column(j) * 10f64.powi(random.random_range(-9..9))).data.into()
                }
                5 if case.factors[j] > 0.0 => {
                    (case.lower[j], case.upper[j]) = (0.01 / case.x.column(j).amax().max(1.0), f64::INFINITY);
                    continue;
                }
                _ => case.x.column(j).iter().map(|x| x.round()).collect(),
            };
            case.x.column_mut(j).copy_from_slice(&column);
            case.lower[j] = case.lower[j].min(0.0);
        }
        case
    }

    pub fn problem(&self) -> Problem<'_> {
        self.problem_on((&self.x).into())
    }

    pub fn problem_on<'a>(&'a self, x: Matrix<'a>) -> Problem<'a> {
        let problem = Problem::new(x, &self.y).unwrap().offset(&self.offset).unwrap();
        if self.weights.iter().all(|&weight| weight == 1.0) {
            problem
        } else {
            problem.weights(&self.weights).unwrap()
        }
    }

    pub fn net(&self) -> ElasticNet {
        self.net_with(&[self.alpha])
    }

    pub fn net_with(&self, alphas: &[f64]) -> ElasticNet {
        (ElasticNet::with_alphas(alphas.to_vec()).backend(Backend::cpu()))
            .standardize(self.standardize)
            .intercept(self.intercept)
            .penalty_factors(&self.factors[..])
            .lower(&self.lower[..])
            .upper(&self.upper[..])
    }

    /// A copy of these rows, in this order.
    pub fn rows(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        let (y, weights, offset) = (pick(&self.y), pick(&self.weights), pick(&self.offset));
        Self { x: self.x.select_rows(rows), y, weights, offset, ..self.clone() }
    }

    pub fn present(&self) -> Vec<usize> {
        (0..self.y.len()).filter(|&row| self.weights[row] > 0.0).collect()
    }
}

/// The nonzero cells of `x`, column by column: starts, rows and values.
pub fn compressed(x: &DMatrix<f64>) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
    let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
    for column in x.column_iter() {
        for (row, &value) in column.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            rows.push(row);
            values.push(value);
        }
        starts.push(rows.len());
    }
    (starts, rows, values)
}

pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Asserts that the lists agree within `tolerance` times the largest magnitude in `expected`.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let size = expected.iter().fold(0f64, |size, value| size.max(value.abs()));
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= tolerance * size,
            "at {at}: {actual} is not {expected} (size {size})"
        );
    }
}
