//! Ridge on any number of responses from one decomposition: their fits, and their leave-one-out residuals.
//!
//! The objective is RSS + λ‖b‖², with λ above 0. Of an estimator's options, only its λ, `intercept` and
//! `standardize` count. `responses` come one after another, and the first is that of the problem.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::driver::{Data, Settings, Training};
use shrink_core::linalg::{add_product, view};
use shrink_core::pass::LeaveOneOut;
use shrink_core::{Error, Estimator, Problem, Result};
use shrink_cv::candidates::weight_of;

use crate::spectrum::{Components, Job, Stretch, sum_of};

/// The rows that one task takes.
const HEIGHT: usize = 512;

/// How well each row is predicted by the fit to all the others.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldOut {
    /// Σ w·residual², with the weights as they were given: a row for each response, and a column for each λ.
    pub errors: DMatrix<f64>,
    /// If asked for, a row for each row of x, and a column for each of `errors`, in their order in memory.
    /// An absent row has zeros.
    pub residuals: Option<DMatrix<f64>>,
}

/// Leaves out each row in turn, at each λ of `ridge` in their given order. The columns' scales are held fixed.
pub fn held_out(ridge: &impl Estimator, problem: &Problem, responses: &[f64], keep: bool) -> Result<HeldOut> {
    let columns = ridge.parts().0.path_length() * responses.len() / problem.x().rows();
    let rows = if keep { 2 * problem.x().rows() } else { problem.x().rows().div_ceil(HEIGHT) };
    decompose(ridge, problem, responses, rows * columns, |decomposed| decomposed.leave_out(keep))
}

/// Fits each response at a λ of its own. Its column holds its coefficients, and then its intercept.
pub fn fit_each(ridge: &impl Estimator, problem: &Problem, responses: &[f64]) -> Result<DMatrix<f64>> {
    let (expected, actual) = (responses.len() / problem.x().rows(), ridge.parts().0.path_length());
    if actual != expected {
        return Err(Error::Length { what: "the list of lambdas", expected, actual });
    }
    decompose(ridge, problem, responses, 3 * problem.x().columns() * expected, |decomposed| decomposed.fit())
}

/// The components, and the responses in their units.
struct Decomposed<'a> {
    whole: &'a Training<'a>,
    components: Components,
    stretch: Stretch<'a>,
    intercept: bool,
    ks: Vec<f64>,
    /// Each training row's share of the weight, and its root.
    shares: Vec<f64>,
    roots: Vec<f64>,
    /// What is taken from each response, and √share times what is left.
    centres: Vec<f64>,
    centred: DMatrix<f64>,
}

/// Runs `work`, which holds about so many `cells`, on the decomposition.
fn decompose<T>(
    ridge: &impl Estimator,
    problem: &Problem,
    responses: &[f64],
    cells: usize,
    work: impl Fn(&Decomposed) -> Result<T>,
) -> Result<T> {
    let (settings, backend) = ridge.parts();
    let (job, intercept) = (Job { data: Data::Rows(problem), settings, backend }, settings.intercept);
    // Columns are standardized by their centred deviations, even where they are not centred.
    let scales = |whole: &Training| Ok((0..problem.x().columns()).map(|j| whole.scale_of(j)).collect());
    let deviations: Vec<f64> = match settings.standardize && !intercept {
        true => {
            Job { settings: &Settings { intercept: true, ..settings.clone() }, ..job }.training(0, scales)?.0
        }
        false => Vec::new(),
    };
    let on_whole = |whole: &Training| {
        let stretch = &|j: usize| match deviations.get(j) {
            _ if !settings.standardize => whole.scale_of(j),
            Some(&deviation) if deviation > 0.0 => whole.scale_of(j) / deviation,
            _ => 1.0,
        };
        let (rows, total) = (problem.rows(), weight_of(problem, problem.rows()));
        let shares: Vec<f64> = rows.iter().map(|&row| problem.weight(row) / total).collect();
        let roots: Vec<f64> = shares.iter().map(|share| share.sqrt()).collect();
        let (mut centres, mut centred) = (Vec::new(), Vec::new());
        for y in responses.chunks(problem.x().rows()) {
            let mean = |origin| rows.iter().zip(&shares).map(|(&row, share)| (y[row] - origin) * share).sum();
            let (origin, mean): (f64, f64) =
                if intercept { (y[rows[0]], mean(y[rows[0]])) } else { (0.0, 0.0) };
            centred.extend(rows.iter().zip(&roots).map(|(&row, root)| (y[row] - origin - mean) * root));
            centres.push(origin + mean);
        }
        work(&Decomposed {
            whole,
            components: Components::stretched(whole, intercept, stretch)?,
            stretch,
            intercept,
            ks: settings.lambdas.iter().flatten().map(|lambda| lambda / whole.total_weight()).collect(),
            centred: DMatrix::from_vec(rows.len(), centres.len(), centred),
            shares,
            roots,
            centres,
        })
    };
    Ok(job.training(8 * cells as u64, on_whole)?.0)
}

impl Decomposed<'_> {
    /// Where the blocks of rows start.
    fn firsts(&self) -> Vec<usize> {
        (0..self.roots.len()).step_by(HEIGHT).collect()
    }

    /// A function that gives the block of [U Y] that starts at some row.
    fn blocks(&self) -> impl Fn(usize) -> Result<DMatrix<f64>> + Sync {
        let (rank, count) = (self.components.rank(), self.centres.len());
        let scores = self.components.scores(self.whole, count);
        move |first| {
            let height = HEIGHT.min(self.roots.len() - first);
            let mut block = scores(first, &self.roots[first..][..height])?;
            block.columns_mut(rank, count).copy_from(&self.centred.rows(first, height));
            Ok(block)
        }
    }

    /// UᵀY.
    fn along(&self) -> Result<DMatrix<f64>> {
        let (rank, count) = (self.components.rank(), self.centres.len());
        if count == 1 {
            return Ok(
                DMatrix::from_column_slice(rank, 1, &self.components.along) * self.whole.response_scale()
            );
        }
        let block = self.blocks();
        sum_of(&self.firsts(), (rank, count), |sum, &first| {
            let block = block(first)?;
            add_product(sum, view(&block).subcols(0, rank).transpose(), view(&block).subcols(rank, count));
            Ok(())
        })
    }

    /// b = D·P·diag(√e/(e + k))·UᵀY.
    fn fit(&self) -> Result<DMatrix<f64>> {
        let (whole, Components { varying, values, .. }) = (self.whole, &self.components);
        let (along, last) = (self.along()?, whole.linear().len());
        let factors =
            along.map_with_location(|j, i, along| along * values[j].sqrt() / (values[j] + self.ks[i]));
        let shares = along.map_with_location(|j, i, _| values[j] / (values[j] + self.ks[i]));
        let slopes = self.components.kept(whole, self.stretch, &shares, &factors)?;
        let mut fits = DMatrix::zeros(last + 1, self.centres.len());
        for ((mut fit, slopes), &centre) in
            fits.column_iter_mut().zip(slopes.column_iter()).zip(&self.centres)
        {
            fit[last] = centre;
            for (&j, slope) in varying.iter().zip(slopes) {
                fit[j] = slope / whole.scale_of(j);
                fit[last] -= fit[j] * whole.centre_of(j);
            }
        }
        if fits.iter().all(|value| value.is_finite()) {
            Ok(fits)
        } else {
            Err(Error::Overflow { what: "a coefficient" })
        }
    }

    fn leave_out(&self, keep: bool) -> Result<HeldOut> {
        let (problem, saturated) = (self.whole.problem()?, self.components.spare() == 0);
        let (ks, values, along) =
            (self.ks.clone(), self.components.values.clone(), self.along()?.data.into());
        let formula = LeaveOneOut { ks, values, along, exact: saturated, saturated, floor: 0.0 };
        // Without an intercept, a row's share adds nothing to its leverage.
        let shares = if self.intercept { &self.shares } else { &vec![0.0; self.shares.len()] };
        let summarise = |errors: &[f64]| {
            let kept = if keep { errors.to_vec() } else { Vec::new() };
            (errors.iter().map(|error| error * error).sum::<f64>(), kept)
        };
        let (firsts, block) = (self.firsts(), self.blocks());
        let each = |&first: &usize| {
            let block = block(first)?;
            let shares = &shares[first..][..block.nrows()];
            Ok(formula.map_block(block, shares, summarise))
        };
        let blocks: Vec<_> = firsts.par_iter().map(each).collect::<Result<_>>()?;

        let mut errors = DMatrix::<f64>::zeros(self.centres.len(), self.ks.len());
        let mut residuals = keep.then(|| DMatrix::zeros(problem.x().rows(), errors.len()));
        for (block, &first) in blocks.iter().zip(&firsts) {
            for (column, (sum, scaled)) in block.iter().enumerate() {
                errors[column] += sum * self.whole.total_weight();
                let Some(residuals) = &mut residuals else { continue };
                for (at, error) in (first..).zip(scaled) {
                    residuals[(problem.rows()[at], column)] = error / self.roots[at];
                }
            }
        }
        match errors.iter().any(|error| error.is_infinite()) {
            true => Err(Error::Overflow { what: "a held-out error" }),
            false => Ok(HeldOut { errors, residuals }),
        }
    }
}
