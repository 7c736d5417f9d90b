//! The standardized predictors and response, in the shortest form that keeps their digits.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use nalgebra::{DMatrix, DVector};
use shrink_core::Result;
use shrink_core::driver::{Solutions, Training};

use super::basis::Basis;

/// The Gram matrix serves while no column, the response included, has a larger variance inflation factor.
const MOST_INFLATION: f64 = 1e6;

/// Vectors with the same inner products as the predictors that vary and the response, which have length 1.
pub(super) struct Columns<'a> {
    training: &'a Training<'a>,
    /// The predictors that vary. The searches number them by their places in this list.
    pub varying: &'a [usize],
    /// An upper triangle with the response last. Without one, the vectors are read from the rows when needed.
    factor: Option<DMatrix<f64>>,
    /// Whether it is known that no column depends on the others.
    independent: bool,
}

impl<'a> Columns<'a> {
    /// The rows as they lie, which takes no memory however wide they are.
    pub fn in_place(training: &'a Training<'a>, varying: &'a [usize]) -> Self {
        Self { training, varying, factor: None, independent: false }
    }

    /// A triangular factor: of the Gram matrix if that is `precise` and well conditioned, and else of the rows.
    pub fn factored(training: &'a Training<'a>, varying: &'a [usize], precise: bool) -> Result<Self> {
        let factor = precise.then(|| factor_of_gram(training, varying)).flatten();
        let independent = factor.is_some();
        let factor = factor.map_or_else(|| training.triangle().cloned(), Ok)?;
        Ok(Self { training, varying, factor: Some(factor), independent })
    }

    pub fn count(&self) -> usize {
        self.varying.len()
    }

    /// Lets the monitor cancel.
    pub fn go_on(&self) -> Result<()> {
        self.training.engine().advance(0)
    }

    /// Predictor `j` or, last, the response.
    pub fn get(&self, j: usize) -> Result<DVector<f64>> {
        let column = self.varying.get(j).copied().unwrap_or(self.training.linear().len());
        Ok(match &self.factor {
            Some(factor) => factor.column(j).into_owned(),
            None => self.training.dense_columns(&[column])?.column(0).into_owned(),
        })
    }

    /// The basis of these predictors, without any that depends on those before it.
    pub fn basis(&self, predictors: impl IntoIterator<Item = usize>) -> Result<Basis> {
        let mut basis = Basis::new(self.get(self.count())?);
        for j in predictors {
            self.go_on()?;
            basis.push(j, self.get(j)?);
        }
        Ok(basis)
    }

    /// Each predictor's product with the response.
    pub fn with_response(&self) -> Vec<f64> {
        match &self.factor {
            Some(factor) => factor.tr_mul(&factor.column(self.count())).as_slice()[..self.count()].to_vec(),
            None => self.varying.iter().map(|&j| self.training.linear()[j]).collect(),
        }
    }

    /// Each predictor's product with the newest direction of `basis`.
    pub fn with_newest(&self, basis: &Basis) -> Result<Vec<f64>> {
        let last = basis.columns.len() - 1;
        if let Some(factor) = &self.factor {
            return Ok(factor.columns(0, self.count()).tr_mul(&basis.directions[last]).data.into());
        }
        // The direction is Zβ with β = R⁻¹e, and ZᵀZβ = Zᵀy − Zᵀ(y − Zβ).
        let beta = basis.solve((0..=last).map(|at| f64::from(at == last)).collect());
        let solution =
            Solutions::new(&DMatrix::from_vec(last + 1, 1, beta), |at| self.varying[basis.columns[at]]);
        let gradient = self.training.gradient_from_rows(&solution)?;
        Ok(self.varying.iter().map(|&j| self.training.linear()[j] - gradient[j]).collect())
    }

    /// The rank of all predictors and the share of the total sum of squares that they leave, given a factor.
    pub fn full_fit(&self) -> Result<Option<(usize, f64)>> {
        let p = self.count();
        Ok(match &self.factor {
            Some(factor) if self.independent => Some((p, factor[(p, p)].powi(2))),
            Some(_) => Some(self.basis(0..p)?).map(|all| (all.columns.len(), all.residual.norm_squared())),
            None => None,
        })
    }
}

fn factor_of_gram(training: &Training, varying: &[usize]) -> Option<DMatrix<f64>> {
    let (gram, size) = (training.gram()?, varying.len() + 1);
    let mut lower = Mat::from_fn(size, size, |i, j| match (varying.get(i), varying.get(j)) {
        (Some(&i), Some(&j)) => gram[(i, j)],
        (Some(&j), None) | (None, Some(&j)) => training.linear()[j],
        (None, None) => 1.0,
    });
    let mut room = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut room);
    cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
    let mut inverse = Mat::zeros(size, size);
    invert_lower_triangular(inverse.as_mut(), lower.as_ref(), Par::Seq);
    let is_sound = inverse.col_iter().all(|column| column.squared_norm_l2() <= MOST_INFLATION);
    is_sound.then(|| DMatrix::from_fn(size, size, |i, j| if i <= j { lower[(j, i)] } else { 0.0 }))
}
