//! The model without predictors, and the start of the path.

use nalgebra::DMatrix;

use super::super::space::Target;
use super::super::working_set::WorkingSet;
use super::super::{Data, Training};
use super::objective::{Objective, Point};
use super::penalty::Penalty;
use super::{penalty, solutions, walk};
use crate::Result;
use crate::backend::{Strength, Term};
use crate::simd::{largest, length};

/// With more unpenalised columns than this, tall data does not copy them.
const FEW: usize = 32;

/// The precision of the fits that λmax rests on.
const EXACT: f64 = 1e-12;

/// What a training set's response is like. Losses are weighted means.
#[derive(Clone, Debug, Default)]
pub(in super::super) struct Baseline {
    /// What is taken from each of several responses.
    pub centres: Vec<f64>,
    /// The loss of the intercept and the offset alone, and that of a perfect fit.
    pub loss: f64,
    pub least: f64,
    /// The size of the terms that a loss adds up.
    pub size: f64,
    /// A fall in the loss far below what any one row can bring.
    pub negligible: f64,
}

impl Baseline {
    /// The share of the null deviance that is left at this loss.
    pub fn unexplained(&self, loss: f64) -> f64 {
        (loss - self.least) / (self.loss - self.least)
    }
}

impl Training<'_> {
    /// These rows, for a message.
    pub(super) fn place(&self) -> &'static str {
        let is_whole = |all| self.problem.is_some_and(|own| std::ptr::eq(own, all));
        match self.engine.data {
            Data::Rows(all) if is_whole(all) && self.count == all.rows().len() => "the data",
            _ => "the training rows of a fold or resample",
        }
    }

    /// The weighted mean of something that each row has.
    fn mean(&self, of_row: impl Fn(usize) -> f64) -> Result<f64> {
        let problem = self.problem()?;
        Ok(self.rows.get().iter().map(|&row| problem.weight(row) / self.weight * of_row(row)).sum())
    }

    /// Centres several responses and gives them one scale, or gives a single one the scale 1.
    fn scale_responses(&mut self) -> Result<()> {
        let (problem, rows, outputs) = (self.problem()?, self.rows.get(), self.engine.outputs);
        let mut scale = 0.0;
        if self.engine.is_grouped() {
            let mut y = problem.y_of(rows);
            y.iter_mut().zip(problem.offsets_of(rows, outputs)).for_each(|(y, offset)| *y -= offset);
            let shares = || rows.iter().map(|&row| problem.weight(row) / self.weight);
            let centre = |y: &mut [f64]| {
                let mean =
                    y[0] + y.iter().zip(shares()).map(|(value, share)| share * (value - y[0])).sum::<f64>();
                let centre = if self.engine.settings.intercept { mean } else { 0.0 };
                y.iter_mut().zip(shares()).for_each(|(y, share)| *y = (*y - centre) * share.sqrt());
                centre
            };
            self.baseline.centres = y.chunks_mut(rows.len()).map(centre).collect();
            let most = largest(&y);
            scale = most * length(y.iter().map(|y| y / most));
        }
        let y = self.linear.len();
        self.norm[y] = if scale > 0.0 { scale } else { 1.0 } * self.frame.scale[y];
        Ok(())
    }

    /// Fits the intercept, and then with it the columns that are always in the model.
    ///
    /// Gives the gradient of every predictor after each, with one value standing for all outputs.
    pub(in super::super) fn fit_baseline(&mut self) -> Result<[Vec<f64>; 2]> {
        self.scale_responses()?;
        let (engine, problem, p) = (self.engine, self.problem()?, self.linear.len());
        let loss = engine.loss.ok_or_else(super::super::no_rows)?;
        let (y, rows) = (problem.y(), self.rows.get());
        let offsets = problem.offsets_of(rows, engine.outputs);
        let start = |output: usize| match engine.settings.intercept && !engine.is_grouped() {
            true => Ok(loss.start(&|of| self.mean(|row| of(y[row])).unwrap_or(0.0), output, self.place())?
                - typical(offsets.chunks(rows.len()).nth(output).unwrap_or(&[0.0]))),
            false => Ok(0.0),
        };
        let intercepts = (0..engine.outputs).map(start).collect::<Result<Vec<f64>>>()?;
        let least = self.mean(|row| loss.least(y[row]))?;
        let lightest =
            rows.iter().map(|&row| problem.weight(row)).fold(f64::INFINITY, f64::min) / self.weight;
        let smallest = rows.iter().map(|&row| y[row]).filter(|&y| y > 0.0).fold(1.0, f64::min);
        (self.baseline.least, self.baseline.size) = (least, least.abs());

        let (null, mut start) = self.fit_alone(&[], &intercepts)?;
        let spread = if engine.is_grouped() { null.loss } else { null.variance.abs() };
        (self.baseline.loss, self.baseline.size) = (null.loss, least.abs() + spread);
        self.baseline.negligible = (1e-7 * lightest * smallest).max(1e-13 * null.variance);
        self.total = f64::from(null.loss - least > 1e-14 * self.baseline.size);
        let plain = self.steepest_outputs(&start)?;
        let forced: Vec<usize> = (0..p).filter(|&j| self.is_forced(j) && !self.term(j).is_absent()).collect();
        let mut left = plain.clone();
        if !forced.is_empty() {
            start = self.fit_alone(&forced, &null.beta)?.1;
            left = self.steepest_outputs(&start)?;
        }
        self.start = Some(solutions(&start, p + 1, engine.outputs, |j| j));
        Ok([plain, left])
    }

    /// The unpenalised fit on some predictors, and its coefficients among those of all.
    fn fit_alone(&self, predictors: &[usize], intercepts: &[f64]) -> Result<(Point, Vec<f64>)> {
        let (p, mut set) = (self.linear.len(), WorkingSet::empty(self)?);
        let copies = self.gram.is_none() || predictors.len() <= FEW;
        let all: Vec<usize> = if copies { predictors.to_vec() } else { (0..p).collect() };
        set.extend(self, if copies { predictors } else { &[] }, 1)?;
        let objective = Objective::new(self, copies.then_some(&set.columns), None)?;
        let term =
            |&j: &usize| Some(self.term(j)).filter(|term| term.lasso == 0.0).unwrap_or(self.term(j).pinned());
        let terms: Vec<Term> = all.iter().map(term).collect();
        // The steps decide here, since `kkt` has no scale yet.
        let target =
            Target { strength: Strength::default(), kkt_scale: f64::INFINITY, shared: false, allowed: None };
        let start =
            intercepts.iter().flat_map(|&intercept| all.iter().map(|_| 0.0).chain([intercept])).collect();
        let (point, _) = walk(
            &objective,
            vec![Penalty { precision: EXACT, ..penalty(&objective, &terms, &[], &target) }],
            start,
        )?
        .remove(0);
        let mut spread = vec![0.0; (p + 1) * intercepts.len()];
        for (spread, beta) in spread.chunks_mut(p + 1).zip(point.beta.chunks(all.len() + 1)) {
            all.iter().chain([&p]).zip(beta).for_each(|(&j, &beta)| spread[j] = beta);
        }
        Ok((point, spread))
    }

    /// For each predictor, the gradient that decides when it enters. One that is mere rounding is 0.
    fn steepest_outputs(&self, beta: &[f64]) -> Result<Vec<f64>> {
        let (p, point) =
            (self.linear.len(), Objective::new(self, None, None)?.evaluate(vec![beta.to_vec()])?.remove(0));
        let gradients = DMatrix::from_vec(p + 1, self.engine.outputs, point.gradient);
        let noise =
            EXACT * self.baseline.size.max(f64::from(self.engine.is_grouped())) * (1.0 + largest(beta));
        let steepest = |j: usize| match self.engine.is_grouped() {
            true => gradients.row(j).norm(),
            false => gradients.row(j).iter().fold(gradients[(j, 0)], |most, &g| {
                if self.entering(j, g) > self.entering(j, most) { g } else { most }
            }),
        };
        Ok((0..p).map(steepest).map(|gradient| if gradient.abs() > noise { gradient } else { 0.0 }).collect())
    }
}

/// ln of the mean of e^offset, which is right for counts, and near enough for classes.
fn typical(offsets: &[f64]) -> f64 {
    let top = offsets.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    top + (offsets.iter().map(|offset| (offset - top).exp()).sum::<f64>() / offsets.len() as f64).ln()
}
