//! Exact leave-one-out residuals of ridge in any convention, for any number of responses.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::driver::{Data, Settings, Training};
use shrink_core::linalg::{add_product, view};
use shrink_core::pass::LeaveOneOut;
use shrink_core::{Error, Estimator, Problem, Result};
use shrink_cv::candidates::weight_of;

use crate::spectrum::{Components, Job};

/// The rows that one task takes.
const HEIGHT: usize = 512;

/// The partial sums of UᵀY.
const PARTS: usize = 16;

/// How well each row is predicted by the fit to all the others.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldOut {
    /// Σ w·residual², with the weights as they were given: a row for each response, and a column for each λ.
    pub errors: DMatrix<f64>,
    /// If asked for, a row for each row of x, and a column for each of `errors`, in their order in memory.
    /// An absent row has zeros.
    pub residuals: Option<DMatrix<f64>>,
}

/// Leaves out each row in turn from RSS + λ‖b‖², at the λ of `ridge` in their given order, which must be above 0.
///
/// Of its other options, only `intercept` and `standardize` count, and the columns' scales are held fixed.
/// `responses` come one after another, and the first is that of `problem`.
pub fn held_out(ridge: &impl Estimator, problem: &Problem, responses: &[f64], keep: bool) -> Result<HeldOut> {
    let (settings, backend) = ridge.parts();
    let lambdas = settings.lambdas.as_deref().unwrap_or_default();
    let columns = lambdas.len() * responses.len() / problem.x().rows();
    let rows = if keep { 2 * problem.x().rows() } else { problem.x().rows().div_ceil(HEIGHT) };
    let job = Job { data: Data::Rows(problem), settings, backend };
    // Columns are standardized by their centred deviations, even where they are not centred.
    let centred = Settings { intercept: true, ..settings.clone() };
    let scales = |whole: &Training| Ok((0..problem.x().columns()).map(|j| whole.scale_of(j)).collect());
    let deviations: Vec<f64> = match settings.standardize && !settings.intercept {
        true => Job { settings: &centred, ..job }.training(0, scales)?.0,
        false => Vec::new(),
    };
    let work = |whole: &Training| {
        let stretch = |j: usize| match deviations.get(j) {
            _ if !settings.standardize => whole.scale_of(j),
            Some(&deviation) if deviation > 0.0 => whole.scale_of(j) / deviation,
            _ => 1.0,
        };
        let components = Components::stretched(whole, settings.intercept, &stretch)?;
        let ks = lambdas.iter().map(|lambda| lambda / whole.total_weight()).collect();
        leave_out(whole, &components, (responses, settings.intercept), ks, keep)
    };
    Ok(job.training(8 * rows as u64 * columns as u64, work)?.0)
}

fn leave_out(
    whole: &Training,
    components: &Components,
    (responses, intercept): (&[f64], bool),
    ks: Vec<f64>,
    keep: bool,
) -> Result<HeldOut> {
    let (problem, rows, rank) = (whole.problem()?, whole.rows().get(), components.rank());
    let (count, total) = (responses.len() / problem.x().rows(), weight_of(problem, rows));
    let shares: Vec<f64> = rows.iter().map(|&row| problem.weight(row) / total).collect();
    let roots: Vec<f64> = shares.iter().map(|share| share.sqrt()).collect();
    let mut centred =
        DMatrix::from_fn(rows.len(), count, |i, response| responses[response * problem.x().rows() + rows[i]]);
    for y in centred.as_mut_slice().chunks_mut(rows.len()) {
        let mean =
            |y: &[f64]| y.iter().zip(&shares).map(|(value, share)| (value - y[0]) * share).sum::<f64>();
        let (origin, mean) = if intercept { (y[0], mean(y)) } else { (0.0, 0.0) };
        y.iter_mut().zip(&roots).for_each(|(value, root)| *value = (*value - origin - mean) * root);
    }
    let scores = components.scores(whole, count);
    let block = |first: usize| {
        let height = HEIGHT.min(rows.len() - first);
        let mut block = scores(first, &roots[first..][..height])?;
        block.columns_mut(rank, count).copy_from(&centred.rows(first, height));
        Ok(block)
    };
    let firsts: Vec<usize> = (0..rows.len()).step_by(HEIGHT).collect();

    let along = match count {
        1 => components.along.iter().map(|along| along * whole.response_scale()).collect(),
        _ => along(&firsts, (rank, count), &block)?,
    };
    let (saturated, values) = (components.spare() == 0, components.values.clone());
    let formula = LeaveOneOut { ks, values, along, exact: saturated, saturated, floor: 0.0 };
    let each = |&first: &usize| {
        let block = block(first)?;
        // Without an intercept, a row's share adds nothing to its leverage.
        let shares =
            shares[first..][..block.nrows()].iter().map(|&share| if intercept { share } else { 0.0 });
        Ok(formula.map_block(block, &shares.collect::<Vec<_>>(), |errors| {
            (
                errors.iter().map(|error| error * error).sum::<f64>(),
                if keep { errors.to_vec() } else { Vec::new() },
            )
        }))
    };
    let blocks: Vec<_> = firsts.par_iter().map(each).collect::<Result<_>>()?;

    let mut errors = DMatrix::zeros(count, formula.ks.len());
    let mut residuals = keep.then(|| DMatrix::zeros(problem.x().rows(), errors.len()));
    for (block, &first) in blocks.iter().zip(&firsts) {
        for (column, (sum, scaled)) in block.iter().enumerate() {
            errors[column] += sum * whole.total_weight();
            if let Some(residuals) = &mut residuals {
                (first..).zip(scaled).for_each(|(i, error)| residuals[(rows[i], column)] = error / roots[i]);
            }
        }
    }
    match errors.iter().any(|error: &f64| error.is_infinite()) {
        true => Err(Error::Overflow { what: "a held-out error" }),
        false => Ok(HeldOut { errors, residuals }),
    }
}

/// UᵀY, from the blocks of [U Y] that start at `firsts`.
fn along(
    firsts: &[usize],
    (rank, count): (usize, usize),
    block: &(impl Fn(usize) -> Result<DMatrix<f64>> + Sync),
) -> Result<Vec<f64>> {
    let part = |firsts: &[usize]| {
        firsts.iter().try_fold(DMatrix::zeros(rank, count), |mut sum, &first| {
            let block = block(first)?;
            add_product(
                &mut sum,
                view(&block).subcols(0, rank).transpose(),
                view(&block).subcols(rank, count),
            );
            Ok(sum)
        })
    };
    let parts: Vec<_> = firsts.par_chunks(firsts.len().div_ceil(PARTS)).map(part).collect::<Result<_>>()?;
    Ok(parts.into_iter().fold(DMatrix::zeros(rank, count), |sum, part| sum + part).data.into())
}
