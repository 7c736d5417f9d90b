//! The loss of some coefficients on a training set's rows, with its gradient and curvature.
//!
//! Coefficients are those of every column and then the intercept, for one output after another.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::super::Training;
use super::penalty::Penalty;
use crate::backend::{Columns, Sample};
use crate::family::{Loss, Rows};
use crate::linalg::{self, column};
use crate::pass::Projection;
use crate::simd::inner;
use crate::solve::weighted::Curvatures;
use crate::{Error, Family, Result};

/// Coefficients, and what the rows say of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Point {
    pub beta: Vec<f64>,
    /// Zᵀ(y − μ), which points downhill.
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// The mean of the rows' variances.
    pub variance: f64,
    /// √w · (y − μ), on a working set.
    pub residuals: Vec<f64>,
    /// Each row's variance or probabilities, on a working set and unless the loss is squares.
    pub spreads: Vec<f64>,
    /// Whether the gradient of some coefficients at zero is that of an earlier point.
    pub is_partial: bool,
}

/// What some rows bring besides their predictors.
struct Observed {
    y: Vec<f64>,
    offsets: Vec<f64>,
    shares: Vec<f64>,
}

/// A training set's loss, on all its predictors or on a working set.
pub(super) struct Objective<'a> {
    pub training: &'a Training<'a>,
    pub columns: Option<&'a Columns>,
    loss: &'a dyn Loss,
    /// A copy of all the columns of small data, which is quicker to multiply than X.
    pub copy: Option<&'a Columns>,
    /// All the rows, for a working set or a copy.
    observed: Option<Observed>,
    /// For squares, the point 0, from which the Gram matrix gives any other.
    origin: Option<Point>,
}

impl<'a> Objective<'a> {
    pub fn new(
        training: &'a Training<'a>,
        columns: Option<&'a Columns>,
        copy: Option<&'a Columns>,
    ) -> Result<Self> {
        let loss = training.engine.settings.family.loss();
        let mut objective = Self { training, columns, copy, loss, observed: None, origin: None };
        if columns.or(copy).is_some() {
            objective.observed = Some(objective.observe(training.rows.get())?);
        }
        Ok(objective)
    }

    /// Takes squares from the Gram matrix from now on.
    pub fn use_gram(&mut self) -> Result<()> {
        self.origin = self.evaluate(vec![vec![0.0; self.stride() * self.training.engine.outputs]])?.pop();
        Ok(())
    }

    /// The coefficients of one output.
    pub fn stride(&self) -> usize {
        1 + self.columns.map_or(self.training.linear.len(), |columns| columns.columns.len())
    }

    pub fn escape(&self) -> &'static str {
        self.loss.escape()
    }

    fn observe(&self, rows: &[usize]) -> Result<Observed> {
        let (training, problem) = (self.training, self.training.problem()?);
        let shares = rows.iter().map(|&row| problem.weight(row) / training.weight).collect();
        let (mut y, offsets) = (problem.y_of(rows), problem.offsets_of(rows, training.engine.outputs));
        if training.engine.settings.family != Family::Gaussian {
            return Ok(Observed { y, offsets, shares });
        }
        y.iter_mut().zip(offsets).for_each(|(y, offset)| *y -= offset);
        let scale = training.response_scale().recip();
        for (output, y) in y.chunks_mut(rows.len()).enumerate() {
            let centre = training
                .baseline
                .centres
                .get(output)
                .copied()
                .unwrap_or_else(|| training.centre_of(training.linear.len()));
            y.iter_mut().for_each(|y| *y = (*y - centre) * scale);
        }
        Ok(Observed { y, offsets: Vec::new(), shares })
    }

    /// Turns one point's links into y − μ, and gives its mean loss and variance. `room` is left with its spreads.
    fn judge(
        &self,
        observed: &Observed,
        links: &mut [f64],
        [losses, spreads]: &mut [Vec<f64>; 2],
    ) -> [f64; 2] {
        let Observed { y, offsets, shares } = observed;
        links.iter_mut().zip(offsets).for_each(|(link, offset)| *link += offset);
        losses.resize(shares.len(), 0.0);
        spreads.resize(links.len(), 0.0);
        self.loss.evaluate(Rows { y, links, losses, spreads });
        let loss = inner(losses, shares);
        if links.len() == shares.len() {
            return [loss, inner(spreads, shares)];
        }
        losses.fill(0.0);
        for means in spreads.chunks(shares.len()) {
            losses.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean * (1.0 - mean));
        }
        [loss, inner(losses, shares)]
    }

    /// The allowed point nearest to `beta`, from which a walk can start.
    pub fn start(&self, penalty: &Penalty, beta: Vec<f64>) -> Result<Point> {
        let point = self.evaluate(vec![penalty.clamped(beta)])?.remove(0);
        match (point.loss + point.gradient.iter().sum::<f64>()).is_finite() {
            true => Ok(point),
            false => Err(Error::Overflow { what: "the mean that the offset and the bounds force" }),
        }
    }

    /// Evaluates several points in one pass.
    pub fn evaluate(&self, all: Vec<Vec<f64>>) -> Result<Vec<Point>> {
        self.evaluate_some(all, None)
    }

    /// Likewise, but if only some predictors are `wanted`, the gradient of the others may be wrong.
    pub fn evaluate_some(&self, all: Vec<Vec<f64>>, wanted: Option<&[usize]>) -> Result<Vec<Point>> {
        match (
            self.columns.or(self.copy).zip(self.observed.as_ref()),
            self.origin.as_ref().zip(self.training.gram.as_ref()),
        ) {
            (Some((columns, observed)), _) => Ok(self.on_set(columns, observed, all, wanted)),
            (_, Some((origin, gram))) => {
                Ok(all.into_iter().map(|beta| from_origin(origin, gram, beta)).collect())
            }
            _ => self.on_all(all, wanted),
        }
    }

    fn on_set(
        &self,
        columns: &Columns,
        observed: &Observed,
        all: Vec<Vec<f64>>,
        wanted: Option<&[usize]>,
    ) -> Vec<Point> {
        let (n, stride, outputs) = (columns.ones.len(), self.stride(), self.training.engine.outputs);
        let mut links = self.links_on(columns, &all.concat());
        let respond = |(beta, links): (Vec<f64>, &mut [f64])| {
            let mut room = Default::default();
            let [loss, variance] = self.judge(observed, links, &mut room);
            for residuals in links.chunks_mut(n) {
                residuals.iter_mut().zip(&columns.ones).for_each(|(residual, root)| *residual *= root);
            }
            let [_, spreads] = room;
            let spreads =
                if self.training.engine.settings.family == Family::Gaussian { Vec::new() } else { spreads };
            Point { beta, loss, variance, residuals: links.to_vec(), spreads, ..Point::default() }
        };
        let mut points: Vec<Point> = match links.len() < 1 << 14 {
            true => all.into_iter().zip(links.chunks_mut(n * outputs)).map(respond).collect(),
            false => all.into_par_iter().zip(links.par_chunks_mut(n * outputs)).map(respond).collect(),
        };
        let which = wanted.map_or_else(|| (0..stride - 1).collect(), <[usize]>::to_vec);
        let products = columns.products_with(&which, &links);
        for (point, products) in points.iter_mut().zip(products.chunks((which.len() + 1) * outputs)) {
            point.gradient = vec![0.0; stride * outputs];
            for (gradient, products) in
                point.gradient.chunks_mut(stride).zip(products.chunks(which.len() + 1))
            {
                which
                    .iter()
                    .chain([&(stride - 1)])
                    .zip(products)
                    .for_each(|(&j, &product)| gradient[j] = product);
            }
        }
        points
    }

    fn on_all(&self, all: Vec<Vec<f64>>, wanted: Option<&[usize]>) -> Result<Vec<Point>> {
        let (training, outputs) = (self.training, self.training.engine.outputs);
        let respond = |rows: &[usize], links: &mut [f64]| {
            let (observed, mut room, mut sums) = (self.observe(rows)?, Default::default(), Vec::new());
            for links in links.chunks_mut(outputs * rows.len()) {
                sums.extend(self.judge(&observed, links, &mut room));
                for residuals in links.chunks_mut(rows.len()) {
                    residuals
                        .iter_mut()
                        .zip(&observed.shares)
                        .for_each(|(residual, share)| *residual *= share);
                }
            }
            Ok(sums)
        };
        let (Projection { columns, factors }, sample) = (self.projection(&all.concat()), self.unweighted()?);
        let wanted = wanted.map(|wanted| [wanted, &columns[columns.len() - 2..]].concat());
        let (products, sums) =
            training.engine.rows()?.1.round_trip(sample, &columns, &factors, wanted.as_deref(), &respond)?;
        let slopes = training.standardized(&products);
        let point = |(i, (beta, sums)): (usize, (Vec<f64>, &[f64]))| {
            let of_output =
                |c: usize| column(&slopes, c).iter().copied().chain([products[(c, products.ncols() - 1)]]);
            let gradient = (i * outputs..(i + 1) * outputs).flat_map(of_output).collect();
            Point { beta, gradient, loss: sums[0], variance: sums[1], ..Point::default() }
        };
        Ok(all.into_iter().zip(sums.chunks(2)).enumerate().map(point).collect())
    }

    fn unweighted(&self) -> Result<Sample<'a>> {
        Ok(Sample { roots: None, ..self.training.sample()? })
    }

    /// The links, offsets aside, of one output after another.
    fn projection(&self, beta: &[f64]) -> Projection {
        self.training.projection(&super::solutions(beta, self.stride(), 1, |j| j), 0.0)
    }

    fn links_on(&self, columns: &Columns, beta: &[f64]) -> Vec<f64> {
        let (intercepts, slopes): (Vec<&f64>, Vec<&[f64]>) =
            beta.chunks(self.stride()).filter_map(<[f64]>::split_last).unzip();
        let mut links = columns.times(&slopes);
        for (links, intercept) in links.chunks_mut(columns.ones.len()).zip(intercepts) {
            links.iter_mut().zip(&columns.ones).for_each(|(link, root)| *link = intercept + *link / root);
        }
        links
    }

    /// Every row's links, offsets aside.
    pub fn links(&self, beta: &[f64]) -> Result<Vec<f64>> {
        if let Some(columns) = self.columns.or(self.copy) {
            return Ok(self.links_on(columns, beta));
        }
        let Projection { columns, factors } = self.projection(beta);
        Ok(self.training.engine.rows()?.1.combine(self.unweighted()?, &columns, &factors)?.data.into())
    }

    /// Every row's curvature.
    pub fn curvatures(&self, point: &Point) -> Result<Curvatures> {
        let mut room = [Vec::new(), point.spreads.clone()];
        if point.spreads.is_empty() {
            self.judge(&self.observe(self.training.rows.get())?, &mut self.links(&point.beta)?, &mut room);
        }
        let [_, spreads] = room;
        Ok(Curvatures::new(self.training.count, spreads))
    }

    /// The Hessian on all predictors.
    ///
    /// For classes, the block of k and l is −[Z 1]ᵀ diag(w μ_k μ_l) [Z 1], and a row of blocks adds up to zero.
    pub fn hessian(&self, Curvatures { variances, means, .. }: &Curvatures) -> Result<DMatrix<f64>> {
        let (n, stride, outputs) = (self.training.count, self.stride(), self.training.engine.outputs);
        if outputs == 1 {
            return self.gram(|at| variances[at]);
        }
        let mut hessian = linalg::zeros(outputs * stride, outputs * stride);
        for (k, l) in (0..outputs).flat_map(|k| (0..k).map(move |l| (k, l))) {
            let gram = self.gram(|at| means[k * n + at] * means[l * n + at])?;
            for (a, b, sign) in [(k, k, 1.0), (l, l, 1.0), (k, l, -1.0), (l, k, -1.0)] {
                let mut block = hessian.view_mut((a * stride, b * stride), (stride, stride));
                block.zip_apply(&gram, |cell, gram| *cell += sign * gram);
            }
        }
        Ok(hessian)
    }

    /// [Z 1]ᵀ diag(w · spread) [Z 1], on the backend.
    fn gram(&self, spread: impl Fn(usize) -> f64) -> Result<DMatrix<f64>> {
        let (training, (problem, sample)) =
            (self.training, (self.training.problem()?, self.training.sample()?));
        training.engine.advance(0)?;
        // Weights of at most 1 stay within the range of a device that multiplies in 32 bits.
        let top = (0..training.count).map(&spread).fold(f64::MIN_POSITIVE, f64::max);
        let p = training.linear.len();
        // Without an offset, every row starts with the same curvature.
        if let Some(gram) = training.gram.as_deref().filter(|_| training.engine.settings.intercept)
            && (0..training.count).all(|at| spread(at) == top)
        {
            return Ok(DMatrix::from_fn(p + 1, p + 1, |i, j| {
                top * gram.get((i, j)).map_or(f64::from(i == j), |cell| *cell)
            }));
        }
        let mut roots = vec![0.0; problem.x().rows()];
        for (at, &row) in sample.rows.iter().enumerate() {
            roots[row] = (problem.weight(row) * spread(at) / top).max(1e-100).sqrt();
        }
        let products = training.engine.rows()?.1.gram(&[Sample { roots: Some(&roots), ..sample }])?.remove(0);
        let scale = top / training.weight;
        // Each column of [Z 1] is gain · (u − centre · 1).
        let part = |j: usize| match training.norm[j] {
            _ if j == p => (p + 1, 1.0, 0.0),
            0.0 => (p + 1, 0.0, 0.0),
            norm => (j, norm.recip(), training.centre[j]),
        };
        let (parts, ones): (Vec<_>, _) = ((0..=p).map(part).collect(), column(&products, p + 1));
        Ok(DMatrix::from_fn(p + 1, p + 1, |a, b| {
            let ((i, gain_i, centre_i), (j, gain_j, centre_j)) = (parts[a], parts[b]);
            let centred = products[(i, j)] - (centre_i * ones[j] + centre_j * ones[i])
                + centre_i * centre_j * ones[p + 1];
            centred * (gain_i * gain_j) * scale
        }))
    }
}

/// gradient = C − GB, and loss = loss(0) − ½ B · (C + gradient).
fn from_origin(origin: &Point, gram: &DMatrix<f64>, beta: Vec<f64>) -> Point {
    let (p, mut gradient) = (gram.nrows(), origin.gradient.clone());
    let solutions = super::solutions(&beta, p + 1, 1, |j| j);
    let products = linalg::product_of_columns(gram, &solutions.columns, &solutions.beta);
    for (gradient, products) in gradient.chunks_mut(p + 1).zip(products.as_slice().chunks(p)) {
        gradient.iter_mut().zip(products).for_each(|(gradient, product)| *gradient -= product);
    }
    let loss = origin.loss - (inner(&beta, &origin.gradient) + inner(&beta, &gradient)) / 2.0;
    Point { beta, gradient, loss, variance: origin.variance, ..Point::default() }
}
