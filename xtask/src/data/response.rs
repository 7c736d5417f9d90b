//! Responses and weights for a design, drawn from the family that will be fitted.

use nalgebra::DMatrix;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::index;
use rand_distr::{Poisson, StandardNormal};

use super::{Data, mean_and_deviation, normals};

/// The distribution of y. Its signal is X times the true coefficients, which are standard normal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Family {
    /// The signal, plus noise of half its deviation: R² is 0.8.
    #[default]
    Gaussian,
    /// Balanced classes, whose log odds have deviation 2. The true model misclassifies about 22% of the rows.
    Binomial,
    /// Counts whose log mean has mean ½ and deviation ¾, so that they average about 2.2.
    Poisson,
    /// So many classes, each with its own true coefficients and a link of deviation 1½.
    Multinomial(usize),
    /// So many gaussian responses, whose true coefficients share one support.
    Responses(usize),
}

/// How everything but X is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Response {
    pub family: Family,
    /// Whether every column has a true coefficient. Otherwise p/5 do, at least 3 and at most 50.
    pub dense_truth: bool,
    /// Whether rows have weights, spread evenly over a tenfold range.
    pub weighted: bool,
    /// Whether counts have exposures from ½ to 2, whose logs are an offset.
    pub exposed: bool,
}

impl Family {
    /// The number of intercepts in a model.
    pub fn outputs(self) -> usize {
        match self {
            Self::Multinomial(outputs) | Self::Responses(outputs) => outputs,
            _ => 1,
        }
    }

    /// glmnet's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Binomial => "binomial",
            Self::Poisson => "poisson",
            Self::Multinomial(_) => "multinomial",
            Self::Responses(_) => "mgaussian",
        }
    }

    /// Means or probabilities from links, with a column for each output.
    pub fn means(self, links: DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Gaussian | Self::Responses(_) => links,
            Self::Binomial => links.map(|link| 1.0 / (1.0 + (-link).exp())),
            Self::Poisson => links.map(f64::exp),
            Self::Multinomial(_) => DMatrix::from_fn(links.nrows(), links.ncols(), |i, k| {
                1.0 / links.row(i).iter().map(|other| (other - links[(i, k)]).exp()).sum::<f64>()
            }),
        }
    }
}

impl Response {
    /// Fills in everything of `data` but its design.
    pub(super) fn draw(self, data: &mut Data, rng: &mut Xoshiro256PlusPlus) {
        data.family = self.family;
        data.truth = self.truth(data.columns, rng);
        if self.exposed && self.family == Family::Poisson {
            data.offset = Some((0..data.rows).map(|_| rng.random_range(0.5..2.0f64).ln()).collect());
        }
        data.y = self.observe(data.times(&data.truth), data.offset.as_deref(), rng);
        if self.weighted {
            data.weights = Some((0..data.rows).map(|_| rng.random_range(1.0..10.0)).collect());
        }
    }

    fn truth(self, columns: usize, rng: &mut Xoshiro256PlusPlus) -> DMatrix<f64> {
        let count = if self.dense_truth { columns } else { (columns / 5).clamp(3, 50).min(columns) };
        let mut truth = DMatrix::zeros(columns, self.family.outputs());
        let mut support = index::sample(rng, columns, count);
        for (k, mut output) in truth.column_iter_mut().enumerate() {
            if k > 0 && matches!(self.family, Family::Multinomial(_)) {
                support = index::sample(rng, columns, count);
            }
            support.iter().for_each(|j| output[j] = rng.sample(StandardNormal));
        }
        truth
    }

    fn observe(
        self,
        mut signal: DMatrix<f64>,
        offset: Option<&[f64]>,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Vec<f64> {
        let rows = signal.nrows();
        let outputs = signal.as_mut_slice().chunks_mut(rows);
        let (centre, spread) = match self.family {
            Family::Binomial => (0.0, 2.0),
            Family::Poisson => (0.5, 0.75),
            Family::Multinomial(_) => (0.0, 1.5),
            Family::Gaussian | Family::Responses(_) => {
                for output in outputs {
                    let noise = 0.5 * mean_and_deviation(output, rows).1;
                    output.iter_mut().zip(normals(rng, rows)).for_each(|(value, e)| *value += noise * e);
                }
                return signal.data.into();
            }
        };
        for output in outputs {
            let (mean, deviation) = mean_and_deviation(output, rows);
            output.iter_mut().for_each(|value| *value = centre + spread * (*value - mean) / deviation);
        }
        signal.iter_mut().zip(offset.unwrap_or_default()).for_each(|(link, offset)| *link += offset);
        let means = self.family.means(signal);
        let draw = |i| match self.family {
            Family::Binomial => f64::from(rng.random_bool(means[i])),
            Family::Poisson => rng.sample(Poisson::new(means[i]).expect("the mean is positive")),
            _ => rng.sample(WeightedIndex::<f64>::new(&means.row(i)).expect("they sum to 1")) as f64,
        };
        (0..rows).map(draw).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Recipe, Structure};

    #[test]
    fn signals_have_the_stated_strength() {
        let recipe = Recipe { rows: 40_000, columns: 5, structure: Structure::Autoregressive(0.5), seed: 1 };
        let data = |family| recipe.generate_with(Response { family, ..Response::default() });

        // The mean of a lognormal is exp(μ + σ²/2).
        let counts = mean_and_deviation(&data(Family::Poisson).y, recipe.rows).0;
        assert!((counts - (0.5f64 + 0.75 * 0.75 / 2.0).exp()).abs() < 0.05, "{counts}");

        let classes = data(Family::Binomial);
        let signal = classes.times(&classes.truth);
        let wrong = signal.iter().zip(&classes.y).filter(|&(&link, &y)| (link > 0.0) != (y == 1.0)).count();
        assert!((wrong as f64 / 40_000.0 - 0.22).abs() < 0.01, "{wrong}");
    }
}
