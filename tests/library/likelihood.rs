//! Problems of every family, and their objective written straight from its definition.

use rand::RngExt;
use rand_distr::Poisson;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;
use shrink::{Linear, Model};

use crate::oracle::Oracle;
use crate::problems::{Case, normal, random};

pub const KINDS: [Family; 4] = [Family::Binomial, Family::Poisson, Family::Multinomial, Family::Gaussian];

/// A case with another response. The gaussian family has several here.
#[derive(Clone, Debug)]
pub struct Drawn {
    pub case: Case,
    pub family: Family,
    /// A column for each response.
    pub y: DMatrix<f64>,
    /// A column for each output.
    pub offsets: DMatrix<f64>,
}

impl Drawn {
    /// Draws the response from links that lean on the first few columns. Every class is present.
    pub fn new(mut case: Case, family: Family, seed: u64) -> Self {
        let (random, (n, p)) = (&mut random(seed ^ 0x5eed), case.x.shape());
        let outputs =
            if matches!(family, Family::Binomial | Family::Poisson) { 1 } else { 2 + seed as usize / 4 % 3 };
        let size = if case.offset.iter().any(|&offset| offset != 0.0) { 0.5 } else { 0.0 };
        let offsets = DMatrix::from_fn(n, outputs, |_, _| size * normal(random));
        let mut links = offsets.clone();
        for column in case.x.column_iter().take(5).filter(|column| column.variance() > 0.0) {
            let z = column.add_scalar(-column.mean()) / column.variance().sqrt();
            links.column_iter_mut().for_each(|mut links| links.axpy(0.6 * normal(random), &z, 1.0));
        }
        let mut draw = |i: usize, k: usize| match family {
            Family::Gaussian => 5.0 + 3.0 * links[(i, k)] + normal(random),
            Family::Poisson => {
                f64::from(i == 0) + random.sample::<f64, _>(Poisson::new(links[i].min(8.0).exp()).unwrap())
            }
            _ if i < outputs.max(2) => i as f64,
            Family::Binomial => f64::from(random.random::<f64>() < 1.0 / (1.0 + (-links[i]).exp())),
            Family::Multinomial => {
                let noisy: Vec<f64> =
                    links.row(i).iter().map(|link| link - (-random.random::<f64>().ln()).ln()).collect();
                (0..outputs).max_by(|&a, &b| noisy[a].total_cmp(&noisy[b])).unwrap() as f64
            }
        };
        let y = DMatrix::from_fn(n, if family == Family::Gaussian { outputs } else { 1 }, &mut draw);
        if family == Family::Gaussian {
            (case.lower, case.upper) = (vec![f64::NEG_INFINITY; p], vec![f64::INFINITY; p]);
        }
        Self { case, family, y, offsets }
    }

    pub fn problem(&self) -> Problem<'_> {
        self.problem_on((&self.case.x).into())
    }

    pub fn problem_on<'a>(&'a self, x: Matrix<'a>) -> Problem<'a> {
        let problem = Problem::with_responses(x, &self.y).unwrap();
        problem.offset(self.offsets.as_slice()).unwrap().weights(&self.case.weights).unwrap()
    }

    pub fn net(&self) -> ElasticNet {
        self.case.net().family(self.family)
    }

    pub fn rows(&self, rows: &[usize]) -> Self {
        let (y, offsets) = (self.y.select_rows(rows), self.offsets.select_rows(rows));
        Self { case: self.case.rows(rows), family: self.family, y, offsets }
    }

    /// The response as each output sees it, and its mean under `model`.
    pub fn observed_and_means(&self, model: &Linear) -> [DMatrix<f64>; 2] {
        let (n, outputs) = self.offsets.shape();
        let slopes = DMatrix::from_vec(self.case.x.ncols(), outputs, model.coefficients());
        let mut means = (&self.case.x * slopes + &self.offsets)
            .map_with_location(|_, k, link| link + model.intercepts()[k]);
        match self.family {
            Family::Gaussian => {}
            Family::Binomial => means.apply(|link| *link = 1.0 / (1.0 + (-*link).exp())),
            Family::Poisson => means.apply(|link| *link = link.exp()),
            Family::Multinomial => {
                for mut row in means.row_iter_mut() {
                    let powers = row.add_scalar(-row.max()).map(f64::exp);
                    row.copy_from(&(&powers / powers.sum()));
                }
                return [DMatrix::from_fn(n, outputs, |i, k| f64::from(self.y[i] == k as f64)), means];
            }
        }
        [self.y.clone(), means]
    }

    /// The weighted mean deviance.
    pub fn deviance(&self, model: &Linear) -> f64 {
        let [observed, means] = self.observed_and_means(model);
        let part = |y: f64, mean: f64| if y > 0.0 { 2.0 * y * (y / mean).ln() } else { 0.0 };
        let deviances = observed.zip_map(&means, |y, mean| match self.family {
            Family::Gaussian => (y - mean).powi(2),
            Family::Binomial => part(y, mean) + part(1.0 - y, 1.0 - mean),
            Family::Poisson => part(y, mean) - 2.0 * (y - mean),
            Family::Multinomial => part(y, mean),
        });
        crate::oracle::weighted_mean(deviances.column_sum().iter().copied(), &self.case.weights)
    }

    /// The largest violation of the optimality conditions, the intercepts' included.
    pub fn violation(&self, model: &Model) -> f64 {
        let (present, oracle) = (self.rows(&self.case.present()), Oracle::new(&self.case));
        let [observed, means] = present.observed_and_means(model);
        let weighted = (observed - means).map_with_location(|i, _, residual| oracle.w[i] * residual);
        let (gradient, p) = (oracle.z.tr_mul(&weighted), self.case.x.ncols());
        let slopes = DMatrix::from_vec(p, model.outputs(), model.coefficients());
        let of_column = |j: usize| {
            let (b, strength) = (slopes.row(j) * oracle.scales[j], model.lambda() * oracle.factors[j]);
            let (smooth, threshold) =
                (gradient.row(j) - &b * strength * (1.0 - model.alpha()), strength * model.alpha());
            match self.family {
                _ if oracle.z.column(j).amax() == 0.0 => b.amax(),
                Family::Gaussian if b.norm() == 0.0 => smooth.norm() - threshold,
                Family::Gaussian => (smooth - b.normalize() * threshold).norm(),
                _ => (0..b.len())
                    .map(|k| oracle.outside(j, slopes[(j, k)], smooth[k], threshold))
                    .fold(0.0, f64::max),
            }
        };
        let of_intercepts = if self.case.intercept { weighted.row_sum().amax() } else { 0.0 };
        (0..p)
            .map(of_column)
            .fold(of_intercepts, |most, next| if next.is_nan() { f64::INFINITY } else { most.max(next) })
    }
}
