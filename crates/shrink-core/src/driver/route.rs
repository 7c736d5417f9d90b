//! Which loss a job has, what it refuses, and whether it goes through the whole Gram matrix.

use super::{Data, Engine, RowList, Settings, Training};
use crate::family::Loss;
use crate::memory::Budget;
use crate::simd::largest;
use crate::{Error, Family, PerColumn, Precision, Problem, Result};

/// The refusal of something that streams, clusters and moments cannot do.
pub fn needs_memory(what: &str) -> Error {
    Error::Unsupported(format!("the rows must be in memory for {what}; load them, or take a sample of them"))
}

pub(crate) fn no_rows() -> Error {
    Error::Unsupported("this needs the rows, and only their moments were given".to_owned())
}

/// Refuses several responses, for the methods that take one.
pub fn one_response(data: Data) -> Result<()> {
    match data {
        Data::Rows(problem) if problem.responses() > 1 => {
            Err(Error::Unsupported("this method takes one response; run it for each in turn".to_owned()))
        }
        _ => Ok(()),
    }
}

/// The loss, unless it is one response's squares, and the number of outputs. Refuses what does not suit them.
pub(super) fn loss_of(
    problem: Option<&Problem>,
    settings: &Settings,
) -> Result<(Option<&'static dyn Loss>, usize)> {
    let (family, refuse) = (settings.family, |why: String| Err(Error::Unsupported(why)));
    let Some(problem) = problem else {
        return if family == Family::Gaussian {
            Ok((None, 1))
        } else {
            Err(needs_memory(&format!("the {family} family")))
        };
    };
    if problem.responses() > 1 && family != Family::Gaussian {
        return refuse(format!("the {family} family takes one response; only the gaussian takes several"));
    }
    let (outputs, offsets) = (family.loss().outputs(problem)?, problem.offsets().len() / problem.x().rows());
    if family == Family::Multinomial && offsets == 1 {
        return refuse(
            "an offset that all classes share changes nothing; give one for each class, or none".to_owned(),
        );
    }
    if offsets > 1 {
        crate::error::check_length("offset", outputs * problem.x().rows(), problem.offsets().len())?;
    }
    let is_finite = |bounds: &PerColumn| (0..problem.x().columns()).any(|j| bounds.get(j).is_finite());
    match family {
        Family::Gaussian if outputs == 1 => Ok((None, 1)),
        _ if settings.gammas != [1.0] || settings.adaptive.is_some() => refuse(
            "relaxed and adaptive fits need a single gaussian response; leave that option out".to_owned(),
        ),
        Family::Gaussian if is_finite(&settings.lower) || is_finite(&settings.upper) => refuse(
            "several responses take no bounds; fit each response alone, or leave the bounds out".to_owned(),
        ),
        _ => Ok((Some(family.loss()), outputs)),
    }
}

/// The whole Gram matrix pays when it is small, or not much larger than the data that it replaces.
pub(super) fn prefers_moments(
    problem: &Problem,
    settings: &Settings,
    outputs: usize,
    budget: Budget,
) -> bool {
    let (n, p) = (problem.rows().len() as u64, problem.x().columns() as u64);
    let stored = (problem.x().stored() as u64).min(n * p);
    // Least squares uses every column, and only the whole matrix tells whether its answer is unique.
    let unpenalised = settings.lambdas.iter().flatten().any(|&lambda| lambda == 0.0) && p <= n.min(5000);
    let (pays, side) = match settings.family {
        Family::Gaussian => {
            (p <= 256 || p * p <= if problem.x().dense().is_some() { 2 } else { 8 } * stored, p)
        }
        // A likelihood takes its matrix many times, and for all pairs of classes.
        _ => ((p <= 32 || p * p <= stored / 8) && p * outputs as u64 <= 4096, (p + 1) * outputs as u64),
    };
    (pays || unpenalised) && budget.fits(side.saturating_mul(side).saturating_mul(40))
}

/// With fewer predictors, a pass to count the likely ones costs too much beside their Gram matrix.
const MANY: usize = 512;

/// A path that comes down to this share of its first λ uses most predictors.
const DEEP: f64 = 0.01;

impl Engine<'_> {
    /// The training set of all the data, for one path. That does without the Gram matrix if three quarters of many
    /// predictors stay well below its last l1, which one pass tells.
    pub(crate) fn whole_for(&self, alpha: f64) -> Result<Training<'_>> {
        let (settings, p) = (self.settings, self.predictors());
        let stops_early = match &settings.lambdas {
            Some(lambdas) => lambdas.iter().all(|&lambda| lambda > DEEP * largest(lambdas)),
            None => settings.lambda_min_ratio.is_some_and(|ratio| ratio > DEEP),
        };
        // Unpenalised fits need the whole matrix to be exact on nearly dependent columns.
        let is_penalised = || settings.gammas == [1.0] && (0..p).all(|j| self.factors.get(j) > 0.0);
        let is_plain =
            self.is_least_squares() && settings.adaptive.is_none() && self.precision == Precision::F64;
        if let Data::Rows(problem) = self.data
            && (self.uses_moments && is_plain && stops_early)
            && (alpha > 0.0 && p >= MANY && problem.x().dense().is_some() && is_penalised())
        {
            let light = self.training(RowList::known(problem.rows()), None)?;
            let l1 = light.grid(alpha)?.last().map_or(0.0, |&lambda| light.strength(alpha, lambda).l1);
            if 4 * (0..p).filter(|&j| light.linear[j].abs() >= 0.8 * l1 * light.term(j).lasso).count() < p {
                return Ok(light);
            }
        }
        self.whole()
    }
}
