//! The one decomposition Z = U · diag(√e) · Vᵀ that ridge and principal components share.
//!
//! Z and y are a [`Training`] set's: centred, weighted, and of length 1. Only the shorter of U and V is kept, and
//! the other is made from the rows a block at a time.

mod blocks;
mod job;
mod stretch;

use nalgebra::DMatrix;
use shrink_core::driver::{Kernel, Solutions, Training};
use shrink_core::linalg::{Spectrum, product, view};
use shrink_core::pass::triangle;
use shrink_core::{Linear, Result};

use self::blocks::HEIGHT;
pub(crate) use self::blocks::sum_of;
pub(crate) use self::job::{Job, one_se};
pub(crate) use self::stretch::Stretch;

/// Products of columns lose as many digits as their condition number has. Beyond this, the rows are factored.
const WELL_CONDITIONED: f64 = 1e6;

/// The singular vectors that are kept.
enum Basis {
    /// V, with a row for each predictor that varies.
    Right(DMatrix<f64>),
    /// U, for data with no more rows than predictors.
    Left(DMatrix<f64>),
}

/// The principal components of a training set, and the response's part in each.
pub(crate) struct Components {
    /// The number of rows.
    pub rows: usize,
    /// The rank that Z could have: one less than the rows, if they are centred.
    room: usize,
    /// The predictors that are not constant.
    pub varying: Vec<usize>,
    /// The eigenvalues e of ZᵀZ that are not zero, descending.
    pub values: Vec<f64>,
    /// Uᵀy.
    pub along: Vec<f64>,
    /// ‖y − UUᵀy‖², which least squares leaves.
    pub rest: f64,
    /// About how far UᵀU is from the identity.
    pub noise: f64,
    basis: Basis,
}

impl Components {
    /// Decomposes a training set.
    pub fn of(training: &Training) -> Result<Self> {
        Self::within(training, training.count() - 1, &|_| 1.0)
    }

    fn within(training: &Training, room: usize, stretch: Stretch) -> Result<Self> {
        let rows = training.count();
        let varying = training.varying();
        let basis = Basis::Right(DMatrix::zeros(0, 0));
        let rest = f64::from(training.response_varies());
        let mut components =
            Self { rows, room, varying, values: vec![], along: vec![], rest, noise: 0.0, basis };
        training.engine().advance(0)?;
        if components.varying.len() >= rows && training.problem().is_ok() {
            components.decompose_wide(training, stretch)?;
        } else if !components.varying.is_empty() && !components.decompose_gram(training)? {
            components.decompose_rows(training)?;
        }
        training.engine().advance(0)?;
        // What rounding alone leaves of an exact fit is no residual.
        let exact =
            components.rest <= (16.0 * f64::EPSILON).powi(2) * (1.0 + components.least_squares_length2());
        if exact || components.spare() == 0 {
            components.rest = 0.0;
        }
        Ok(components)
    }

    /// Decomposes ZᵀZ, and tells whether that was accurate enough.
    fn decompose_gram(&mut self, training: &Training) -> Result<bool> {
        let Some(gram) = training.gram() else {
            return Ok(false);
        };
        let p = self.varying.len();
        let spectrum =
            Spectrum::of(&DMatrix::from_fn(p, p, |i, j| gram[(self.varying[i], self.varying[j])]))?;
        let Some(vectors) = self.take_largest(spectrum, p) else {
            return Ok(false);
        };
        let linear = DMatrix::from_fn(p, 1, |j, _| training.linear()[self.varying[j]]);
        let rotated = product(view(&vectors).transpose(), view(&linear));
        self.along = rotated.iter().zip(&self.values).map(|(rotated, e)| rotated / e.sqrt()).collect();
        self.rest -= squares(&self.along);
        self.basis = Basis::Right(vectors);
        // A close fit cancels in that difference.
        Ok(!training.response_varies()
            || self.rest >= 1e9 * f64::EPSILON * (1.0 + self.least_squares_length2()))
    }

    /// With [Z y] = Q · [T t], Z has the singular values and the V of T, and Uᵀy comes from t.
    fn decompose_rows(&mut self, training: &Training) -> Result<()> {
        let (p, triangle) = (self.varying.len(), training.triangle()?);
        let (left, lengths, right) = triangle::svd(view(triangle).submatrix(0, 0, p, p))?;
        let rank = self.take_lengths(training, &lengths);
        let along = product(view(&left).transpose(), view(triangle).submatrix(0, p, p, 1));
        let (along, beyond) = along.as_slice().split_at(rank);
        (self.along, self.rest) = (along.to_vec(), triangle[(p, p)].powi(2) + squares(beyond));
        self.basis = Basis::Right(right.columns(0, rank).into_owned());
        Ok(())
    }

    /// Decomposes ZZᵀ or, if that is not accurate enough, the triangle T of Zᵀ = QT, whose V is the U of Z.
    fn decompose_wide(&mut self, training: &Training, stretch: Stretch) -> Result<()> {
        let spectrum = Spectrum::of(&Kernel::new(training, &self.varying, &[])?.matrix)?;
        let vectors = match self.take_largest(spectrum, self.room) {
            Some(vectors) => vectors,
            None => {
                let panels: Vec<&[usize]> = self.varying.chunks(HEIGHT).collect();
                let triangle = triangle::of_blocks(self.rows, panels.len(), |panel| {
                    training.engine().advance(0)?;
                    let columns = training.dense_columns(panels[panel])?;
                    Ok(stretch::rows(stretch, panels[panel], columns.transpose()))
                })?;
                let (_, lengths, right) = triangle::svd(view(&triangle))?;
                right.columns(0, self.take_lengths(training, &lengths)).into_owned()
            }
        };
        let response = training.dense_columns(&[training.linear().len()])?;
        let along = product(view(&vectors).transpose(), view(&response));
        self.rest = (response - product(view(&vectors), view(&along))).norm_squared();
        (self.along, self.basis) = (along.data.into(), Basis::Left(vectors));
        Ok(())
    }

    /// Keeps the `rank` largest eigenvalues and gives their vectors, if all of them are accurate.
    fn take_largest(
        &mut self,
        Spectrum { values, vectors, .. }: Spectrum,
        rank: usize,
    ) -> Option<DMatrix<f64>> {
        let condition = values.last()? / values[values.len().checked_sub(rank)?];
        (condition <= WELL_CONDITIONED).then(|| {
            self.values = values.iter().rev().take(rank).copied().collect();
            self.noise = f64::EPSILON * condition;
            DMatrix::from_fn(vectors.nrows(), rank, |i, j| vectors[(i, values.len() - 1 - j)])
        })
    }

    /// Keeps the descending singular values that stand out from rounding, and counts them.
    fn take_lengths(&mut self, training: &Training, lengths: &[f64]) -> usize {
        let rank = training.rank(lengths);
        self.values = lengths[..rank].iter().map(|length| length * length).collect();
        self.noise = f64::EPSILON * lengths[0] / lengths[rank - 1];
        rank
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.values.len()
    }

    /// The residual degrees of freedom of least squares.
    pub fn spare(&self) -> usize {
        self.room - self.rank()
    }

    /// Whether least squares has one solution only.
    pub fn is_unique(&self) -> bool {
        self.rank() == self.varying.len()
    }

    /// Vᵀb⁰: least squares in the coordinates of the components.
    pub fn least_squares(&self) -> impl Iterator<Item = f64> {
        self.along.iter().zip(&self.values).map(|(along, e)| along / e.sqrt())
    }

    /// ‖b⁰‖².
    pub fn least_squares_length2(&self) -> f64 {
        self.least_squares().map(|a| a * a).sum()
    }

    /// The coefficients of `count` fits, with a row for each predictor that varies. Fit i keeps the share
    /// `share(i, j)` of least squares along component j.
    pub fn coefficients(
        &self,
        training: &Training,
        count: usize,
        share: impl Fn(usize, usize) -> f64,
    ) -> Result<DMatrix<f64>> {
        let rotated: Vec<f64> = self.least_squares().collect();
        let shares = DMatrix::from_fn(self.rank(), count, |j, i| share(i, j));
        self.kept(training, &|_| 1.0, &shares, &shares.map_with_location(|j, _, share| share * rotated[j]))
    }

    /// Such coefficients as the driver takes them.
    pub fn solutions(&self, coefficients: &DMatrix<f64>) -> Solutions {
        Solutions::new(coefficients, |row| self.varying[row])
    }

    /// Such coefficients in the data's units.
    pub fn models(&self, training: &Training, coefficients: &DMatrix<f64>) -> Result<Vec<Linear>> {
        training.in_units(&self.solutions(coefficients))
    }
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

/// √TSS in the data's units, with the weights rescaled to average 1.
pub(crate) fn response_length(training: &Training) -> f64 {
    training.response_scale() * (training.count() as f64).sqrt()
}
