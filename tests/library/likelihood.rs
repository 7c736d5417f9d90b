//! Problems of every family, and their objective written straight from its definition.

use rand::RngExt;
use rand_distr::Poisson;
use shrink::nalgebra::DMatrix;
use shrink::prelude::*;
use shrink::{Linear, Model};

use super::oracle::{Oracle, length, weighted_mean};
use super::problems::{Case, normal, random};

pub const KINDS: [Family; 4] = [Family::Binomial, Family::Poisson, Family::Multinomial, Family::Gaussian];

/// A case with another response. [`Drawn::new`] gives the gaussian family several.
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
        let slopes = DMatrix::from_vec(self.case.x.ncols(), model.outputs(), model.coefficients());
        let (links, intercepts) = (&self.case.x * slopes + &self.offsets, model.intercepts());
        self.observed_and_means_at(links.map_with_location(|_, k, link| link + intercepts[k]))
    }

    fn observed_and_means_at(&self, links: DMatrix<f64>) -> [DMatrix<f64>; 2] {
        let ((n, outputs), mut means) = (links.shape(), links);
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
        weighted_mean(deviances.column_sum().iter().copied(), &self.case.weights)
    }

    /// The largest violation of the optimality conditions, the intercepts' included.
    pub fn violation(&self, model: &Model) -> f64 {
        Conditions::new(self).violation(model, (model.alpha(), model.lambda()), 0.0)
    }
}

/// The optimality conditions of a problem.
pub struct Conditions {
    /// The rows that are present.
    pub drawn: Drawn,
    pub oracle: Oracle,
}

impl Conditions {
    pub fn new(drawn: &Drawn) -> Self {
        Self { drawn: drawn.rows(&drawn.case.present()), oracle: Oracle::new(&drawn.case) }
    }

    /// The largest violation, less what so many `roundings` of each term could account for.
    pub fn violation(&self, model: &Linear, (alpha, lambda): (f64, f64), roundings: f64) -> f64 {
        let (Self { drawn, oracle }, p) = (self, model.predictors());
        let slopes = DMatrix::from_vec(p, model.outputs(), model.coefficients());
        let b = slopes.map_with_location(|j, _, slope| slope * oracle.scales[j]);
        let [residuals, doubts] =
            self.residuals(model).map(|of_rows| of_rows.map_with_location(|i, _, value| oracle.w[i] * value));
        let (gradient, rounding) = (oracle.z.tr_mul(&residuals), roundings * f64::EPSILON);
        let slack = oracle.z.abs().tr_mul(&doubts).column_sum() * rounding;
        let (is_gaussian, is_single) = (drawn.family == Family::Gaussian, model.outputs() == 1);
        let s_y = if is_gaussian && is_single && oracle.s_y > 0.0 { oracle.s_y } else { 1.0 };
        let of_column = |j: usize| {
            let (b, strength) = (b.row(j), lambda * oracle.factors[j]);
            let (smooth, threshold) =
                (gradient.row(j) - b / s_y * strength * (1.0 - alpha), strength * alpha);
            let size = length(b.iter().copied());
            let violation = if oracle.z.column(j).amax() == 0.0 {
                if size == 0.0 { 0.0 } else { f64::INFINITY }
            } else if !is_gaussian || is_single {
                let each = (0..b.len()).map(|k| oracle.outside(j, slopes[(j, k)], smooth[k], threshold));
                each.fold(0.0, f64::max)
            } else if size == 0.0 {
                length(smooth.iter().copied()) - threshold
            } else {
                length((smooth - b / size * threshold).iter().copied())
            };
            violation - slack[j]
        };
        let of_intercepts = match drawn.case.intercept {
            true => residuals.row_sum().amax() - (doubts.sum() + self.constants(model).1) * rounding,
            false => 0.0,
        };
        (0..p)
            .map(of_column)
            .chain([of_intercepts])
            .fold(0.0, |most, next| if next.is_nan() { f64::INFINITY } else { most.max(next) })
    }

    /// y − μ for each row and output, and the size of the terms whose rounding it inherits.
    pub fn residuals(&self, model: &Linear) -> [DMatrix<f64>; 2] {
        let Self { drawn, oracle } = self;
        let b = DMatrix::from_vec(model.predictors(), model.outputs(), model.coefficients())
            .map_with_location(|j, _, slope| slope * oracle.scales[j]);
        let (links, sizes, (constants, size)) =
            (&oracle.z * &b, oracle.z.abs() * b.abs(), self.constants(model));
        if drawn.family == Family::Gaussian {
            // An error in the constant is the same in every row, so centred columns do not see it.
            let centred = (&drawn.y - &drawn.offsets).map_with_location(|_, k, y| y - constants[k]);
            return [&centred - links, centred.abs() + sizes];
        }
        let links = (links + &drawn.offsets).map_with_location(|_, k, link| link + constants[k]);
        let [observed, means] = drawn.observed_and_means_at(links);
        let sizes = (sizes + drawn.offsets.abs()).column_sum().add_scalar(1.0 + size);
        [&observed - &means, observed + means.map_with_location(|i, _, mean| mean * sizes[i])]
    }

    /// Each output's intercept on the centred columns, and the size of the terms that were summed for them.
    fn constants(&self, model: &Linear) -> (Vec<f64>, f64) {
        let (mut constants, p) = (model.intercepts(), model.predictors());
        let mut size = constants.iter().map(|constant| constant.abs()).sum();
        for (at, slope) in model.coefficients().into_iter().enumerate() {
            let term = slope * self.oracle.centres[at % p];
            constants[at / p] += term;
            size += term.abs();
        }
        (constants, size)
    }
}
