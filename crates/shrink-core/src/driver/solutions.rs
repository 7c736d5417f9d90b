//! Standardized coefficients, and what the data makes of them: models in its units, residuals and errors.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::Training;
use crate::backend::{Frame, Sample};
use crate::linalg::column;
use crate::pass::Projection;
use crate::{Error, Family, Linear, Moments, Precision, Result, linalg};

/// Several vectors of coefficients for a training set's standardized columns and response.
#[derive(Clone, Debug)]
pub struct Solutions {
    /// The predictors that any of them uses, ascending.
    pub(super) columns: Vec<usize>,
    /// A row for each of `columns`, and a column for each output of each solution.
    pub(super) beta: DMatrix<f64>,
    /// One for each column of `beta`. Least squares on one response has none, since it is centred.
    pub(super) intercepts: Vec<f64>,
    pub(super) outputs: usize,
}

impl Solutions {
    /// Takes a column of `beta` for each solution, whose row i belongs to `predictor(i)`.
    ///
    /// A constant predictor must have no coefficient.
    pub fn new(beta: &DMatrix<f64>, predictor: impl Fn(usize) -> usize) -> Self {
        let mut used = vec![false; beta.nrows()];
        for column in beta.as_slice().chunks(beta.nrows().max(1)) {
            used.iter_mut().zip(column).for_each(|(used, &beta)| *used |= beta != 0.0);
        }
        let mut rows: Vec<usize> = (0..beta.nrows()).filter(|&row| used[row]).collect();
        rows.sort_by_key(|&row| predictor(row));
        let mut kept = Vec::with_capacity(rows.len() * beta.ncols());
        (0..beta.ncols())
            .map(|i| column(beta, i))
            .for_each(|beta| kept.extend(rows.iter().map(|&row| beta[row])));
        Self {
            columns: rows.iter().map(|&row| predictor(row)).collect(),
            beta: DMatrix::from_vec(rows.len(), beta.ncols(), kept),
            intercepts: Vec::new(),
            outputs: 1,
        }
    }

    /// The number of solutions.
    pub fn count(&self) -> usize {
        self.beta.ncols() / self.outputs
    }

    /// The number of coefficients that are stored.
    pub fn cells(&self) -> usize {
        self.beta.len()
    }

    /// The predictors that column i of `beta` uses, with their coefficients.
    pub(super) fn support(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        self.columns
            .iter()
            .copied()
            .zip(column(&self.beta, i).iter().copied())
            .filter(|&(_, beta)| beta != 0.0)
    }
}

impl Training<'_> {
    /// The solutions in the data's units.
    pub fn in_units(&self, solutions: &Solutions) -> Result<Vec<Linear>> {
        let (settings, p) = (self.engine.settings, self.linear.len());
        let columns: Arc<[usize]> = solutions.columns[..].into();
        let facts: Vec<_> =
            columns.iter().map(|&j| (self.term(j), self.gain(j), self.centre_of(j))).collect();
        let linear = |i: usize| {
            let mut values = Vec::with_capacity((columns.len() + 1) * solutions.outputs);
            for (output, c) in (i * solutions.outputs..(i + 1) * solutions.outputs).enumerate() {
                let mut intercept = match solutions.intercepts.get(c) {
                    Some(intercept) => intercept + self.baseline.centres.get(output).unwrap_or(&0.0),
                    None => self.centre_of(p),
                };
                for ((&beta, &j), (term, gain, centre)) in
                    column(&solutions.beta, c).iter().zip(&*columns).zip(&facts)
                {
                    // A coefficient at its bound is given as that bound, not as its round trip through the scales.
                    let (lower, upper) = (settings.lower.get(j), settings.upper.get(j));
                    let value = match beta {
                        0.0 => 0.0,
                        beta if beta <= term.lower => lower,
                        beta if beta >= term.upper => upper,
                        beta => (beta * gain).clamp(lower, upper),
                    };
                    intercept -= value * centre;
                    values.push(value);
                }
                values.push(intercept);
                if !intercept.is_finite() {
                    return Err(Error::Overflow { what: "a coefficient" });
                }
            }
            let mut linear = Linear { predictors: p, columns: columns.clone(), values };
            if settings.family == Family::Multinomial {
                let mean = linear.intercepts().iter().sum::<f64>() / solutions.outputs as f64;
                linear.values.chunks_mut(columns.len() + 1).for_each(|values| values[columns.len()] -= mean);
            }
            Ok(linear)
        };
        (0..solutions.count()).map(linear).collect()
    }

    /// Each solution's weighted mean squared error on the rows of `moments`, over the response's scale squared.
    ///
    /// With v the factors that turn a row into its residual, it is vᵀ · covariance · v + (mean residual)².
    /// Gives `None` where that sum cancels, and the residuals themselves must be taken.
    pub fn squared_errors(&self, solutions: &Solutions, moments: &Moments) -> Option<Vec<f64>> {
        if self.engine.precision != Precision::F64 || !self.engine.is_least_squares() {
            return None;
        }
        let (ratio, mean) = moments.seen_in(&self.frame);
        let columns: Vec<usize> = solutions.columns.iter().copied().chain([self.linear.len()]).collect();
        let k = solutions.columns.len();
        let gains: Vec<f64> = columns.iter().map(|&j| ratio[j] / self.norm[j]).collect();
        let offsets: Vec<f64> = columns.iter().map(|&j| (mean[j] - self.centre[j]) / self.norm[j]).collect();
        let spreads: Vec<f64> = columns.iter().map(|&j| moments.covariance[(j, j)].max(0.0).sqrt()).collect();
        let signed = solutions.beta.clone().insert_row(k, -1.0);
        let mut factors = signed.clone();
        for factors in factors.as_mut_slice().chunks_mut(k + 1) {
            factors.iter_mut().zip(&gains).for_each(|(factor, gain)| *factor *= gain);
        }
        let products = linalg::product_of_columns(&moments.covariance, &columns, &factors);
        let each = factors.as_slice().chunks(k + 1).zip(signed.as_slice().chunks(k + 1));
        let error = |((factors, signed), products): ((&[f64], &[f64]), &[f64])| {
            let (mut variance, mut mean, mut size) = (0.0, 0.0, 0.0);
            for (at, &j) in columns.iter().enumerate() {
                variance += factors[at] * products[j];
                mean += signed[at] * offsets[at];
                size += factors[at].abs() * spreads[at];
            }
            let error = variance + mean * mean;
            (error * 1e-8 >= f64::EPSILON * size * size).then_some(error)
        };
        each.zip(products.as_slice().chunks(products.nrows())).map(error).collect()
    }

    /// Passes y − prediction, over the response's scale, to `visit` for one block of `rows` after another.
    ///
    /// A block has a column for each solution.
    pub fn residuals(
        &self,
        solutions: &Solutions,
        rows: &[usize],
        mut visit: impl FnMut(&[usize], &DMatrix<f64>),
    ) -> Result<()> {
        let sample = Sample { roots: None, ..self.problem()?.sample(rows, &self.frame) };
        self.projection(solutions, -1.0).each_block(self.engine.rows()?.1, sample, |block, residuals| {
            visit(block.rows, &residuals);
            Ok(())
        })
    }

    /// Like [`residuals`](Self::residuals) on this set's own rows, for models that were fitted to any rows.
    ///
    /// For any loss but least squares, a residual is the root of the row's deviance.
    pub fn residuals_of(
        &self,
        models: &[&Linear],
        mut visit: impl FnMut(&[usize], &DMatrix<f64>),
    ) -> Result<()> {
        if !self.engine.is_least_squares() {
            for rows in self.rows.get().chunks(((1 << 20) / (models.len() * self.engine.outputs)).max(256)) {
                visit(rows, &self.deviance_residuals(models, rows)?);
            }
            return Ok(());
        }
        let (Projection { columns, mut factors }, y) = (self.projection_of(models), self.linear.len());
        let last = columns.len() - 1;
        factors.row_mut(last).add_scalar_mut(-self.frame.shift[y]);
        factors /= -self.response_scale();
        factors.row_mut(last - 1).fill(self.norm[y].recip());
        let sample = Sample { roots: None, ..self.sample()? };
        Projection { columns, factors }.each_block(self.engine.rows()?.1, sample, |block, residuals| {
            visit(block.rows, &residuals);
            Ok(())
        })
    }

    /// The predictions of every output of `models`, in the data's units.
    pub(super) fn projection_of(&self, models: &[&Linear]) -> Projection {
        let mut columns: Vec<usize> =
            models.iter().flat_map(|model| model.support().map(|(j, _)| j)).collect();
        columns.sort_unstable();
        columns.dedup();
        let (Frame { shift, scale }, y, k) = (&self.frame, self.linear.len(), columns.len());
        let mut factors = DMatrix::zeros(k + 2, models.len() * self.engine.outputs);
        let outputs = models.iter().flat_map(|model| model.each_output());
        for (mut factors, (intercept, support)) in factors.column_iter_mut().zip(outputs) {
            factors[k + 1] = intercept;
            for (j, coefficient) in support {
                factors[columns.partition_point(|&other| other < j)] = coefficient / scale[j];
                factors[k + 1] += coefficient * shift[j];
            }
        }
        columns.extend([y, y + 1]);
        Projection { columns, factors }
    }
}
