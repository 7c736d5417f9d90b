//! The figures that the eigenvalues alone give, in O(p) for each k.
//!
//! They are in units where the response has length 1, until [`Summary::squared`] turns them into the data's.

use shrink_core::driver::Training;

use super::{Absent, Convention, Figure};
use crate::spectrum::{Components, response_length};

/// All rows of a problem, decomposed.
pub(super) struct Summary<'a> {
    pub whole: &'a Training<'a>,
    pub components: &'a Components,
    /// The number of rows.
    pub n: f64,
    /// √TSS.
    pub length: f64,
}

/// Sums over the components at one k, with s = e/(e + k), t = k/(e + k) and c = Uᵀy.
///
/// Differences such as n − 1 − df are summed from t, so that they keep their digits as k falls to 0.
pub(super) struct Sums<'a> {
    summary: &'a Summary<'a>,
    pub k: f64,
    /// Σ s.
    pub df: f64,
    /// n − 1 − Σ s.
    pub error_df: f64,
    /// n − 1 − Σ (2s − s²).
    pub residual_df: f64,
    /// What least squares leaves, and Σ (tc)².
    pub rss: f64,
    /// ‖Zb‖² = Σ (sc)².
    pub fitted: f64,
    /// The trace of WRW: Σ s²/e.
    inflation: f64,
    /// k²‖Wb⁰‖² = Σ (tc)²/e.
    bias2: f64,
}

pub(super) fn finite(value: f64) -> Figure {
    if value.is_finite() { Ok(value) } else { Err(Absent::OutOfRange) }
}

pub(super) fn require(condition: bool, otherwise: Absent) -> Result<(), Absent> {
    if condition { Ok(()) } else { Err(otherwise) }
}

impl<'a> Summary<'a> {
    pub fn new(whole: &'a Training<'a>, components: &'a Components) -> Self {
        Self { whole, components, n: components.rows as f64, length: response_length(whole) }
    }

    pub fn at(&self, k: f64) -> Sums<'_> {
        let (spare, rss) = (self.components.spare() as f64, self.components.rest);
        let (df, fitted, inflation, bias2) = (0.0, 0.0, 0.0, 0.0);
        let mut sums =
            Sums { summary: self, k, df, error_df: spare, residual_df: spare, rss, fitted, inflation, bias2 };
        for (e, c) in self.components.values.iter().zip(&self.components.along) {
            let (s, t) = (e / (e + k), k / (e + k));
            sums.df += s;
            sums.error_df += t;
            sums.residual_df += t * t;
            sums.rss += (t * c).powi(2);
            sums.fitted += (s * c).powi(2);
            sums.inflation += s * s / e;
            sums.bias2 += (t * c).powi(2) / e;
        }
        sums
    }

    /// A sum of squares in the data's units.
    pub fn squared(&self, figure: Figure) -> Figure {
        let (value, scaled) = figure.map(|value| (value, value * self.length * self.length))?;
        require(value == 0.0 || scaled.is_normal(), Absent::OutOfRange).map(|()| scaled)
    }

    /// Whether least squares has one solution, of at least one coefficient.
    pub fn unique(&self) -> Result<(), Absent> {
        require(self.components.rank() > 0, Absent::ConstantPredictor)?;
        require(self.components.is_unique(), Absent::NotUnique)
    }

    pub fn varies(&self) -> Result<(), Absent> {
        require(self.whole.response_varies(), Absent::ConstantResponse)
    }

    pub fn condition_number(&self) -> Figure {
        let values = &self.components.values;
        self.unique().map(|()| values[0] / values[values.len() - 1])
    }
}

impl Convention {
    /// The degree of freedom that is not charged for the intercept.
    pub(super) fn uncharged(self) -> f64 {
        f64::from(self == Self::Lmridge)
    }
}

impl Sums<'_> {
    /// Whether anything is left to divide by the residual variance.
    pub fn inexact(&self) -> Result<(), Absent> {
        self.summary.varies()?;
        require(self.residual_df > 0.0, Absent::NoResidualDf)?;
        require(self.rss > 0.0, Absent::ExactFit)
    }

    pub fn sigma2(&self, convention: Convention) -> Figure {
        require(self.residual_df.is_normal(), Absent::NoResidualDf)?;
        Ok(self.rss / (self.residual_df + convention.uncharged()))
    }

    /// Whether the coefficients at this k are the only ones.
    pub fn determined(&self) -> Result<(), Absent> {
        require(self.k > 0.0 || self.summary.components.is_unique(), Absent::NotUnique)
    }

    pub fn variance(&self, convention: Convention) -> Figure {
        self.determined()?;
        Ok(self.sigma2(convention)? * self.inflation)
    }

    pub fn bias2(&self) -> Figure {
        self.summary.unique().map(|()| self.bias2)
    }

    pub fn mse(&self, convention: Convention) -> Figure {
        Ok(self.bias2()? + self.variance(convention)?)
    }

    pub fn gcv(&self, convention: Convention) -> Figure {
        require(self.residual_df.is_normal(), Absent::NoResidualDf)?;
        Ok(match convention {
            Convention::Standard => self.summary.n * self.rss / self.error_df.powi(2),
            Convention::Lmridge => self.rss / (self.error_df + 1.0).powi(2),
        })
    }
}
