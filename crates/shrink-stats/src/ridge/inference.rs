//! The coefficient table and the tests at each k.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::linalg::{add_lower_outer, product, view};
use shrink_core::{Error, Linear, Result};
use statrs::function::beta::checked_beta_reg;

use super::choose::{coefficients, lambda_of};
use super::figures::{Summary, Sums, finite, require};
use super::press::press;
use super::{Absent, Convention, Estimate, Figure, Fit, Options};

/// Every figure at each k. What grows with the number of predictors is one matrix product for all k.
pub(super) fn fits(summary: &Summary, ks: &[f64], options: &Options) -> Result<Vec<Fit>> {
    let Summary { whole, components, n, .. } = *summary;
    let (rank, p) = (components.rank(), components.varying.len());
    let beta = coefficients(whole, components, ks)?;
    let presses =
        if options.skips_press { vec![Err(Absent::NotAsked); ks.len()] } else { press(summary, ks)? };

    // WRW = V · diag(e/(e + k)²) · Vᵀ
    let spread = DMatrix::from_fn(rank, ks.len(), |j, i| {
        components.values[j] / (components.values[j] + ks[i]) / (components.values[j] + ks[i])
    });
    let inflation = components
        .map_loadings(whole, None, |loadings| product(view(&loadings.map(|v| v * v)), view(&spread)))?;
    // The intercept's variance is σ² (1/n + uᵀWRWu), with u_j = (the mean of x_j)/(its length).
    let means: Vec<f64> =
        components.varying.iter().map(|&j| whole.centre_of(j) / whole.scale_of(j) / n.sqrt()).collect();
    let rotated = components.rotate(whole, &DMatrix::from_vec(p, 1, means))?;
    let loadings =
        options.covariance.then(|| components.map_loadings(whole, None, |panel| panel)).transpose()?;

    let fit = |(i, model): (usize, Linear)| {
        let (sums, spread) = (summary.at(ks[i]), &spread.as_slice()[i * rank..][..rank]);
        let table = Table { summary, sums: &sums, convention: options.convention };
        let factor = n.recip() + rotated.iter().zip(spread).map(|(u, spread)| u * u * spread).sum::<f64>();
        let constant = Err(Absent::ConstantPredictor);
        let mut vif = vec![constant; whole.linear().len()];
        let mut scaled = vec![table.estimate(0.0, constant)?; vif.len()];
        for (row, &j) in components.varying.iter().enumerate() {
            vif[j] = sums.determined().map(|()| inflation[(row, i)]);
            scaled[j] = table.estimate(beta[(row, i)] * summary.length, vif[j])?;
        }
        let covariance = loadings.as_ref().ok_or(Absent::NotAsked);
        let covariance =
            covariance.and_then(|loadings| table.covariance(loadings, rotated.as_slice(), spread));
        let intercept = table.estimate(model.intercept(), sums.determined().map(|()| factor))?;
        let (convention, (f, f_p)) = (options.convention, table.f_test());
        let r2 = summary.varies().map(|()| sums.fitted);
        let bic = table.criterion(n.ln()).map(|bic| bic + convention.uncharged() * n * n.ln());
        Ok(Fit {
            k: sums.k,
            lambda: lambda_of(whole, sums.k)?,
            model,
            unique: sums.determined().is_ok(),
            intercept,
            scaled,
            vif,
            covariance,
            rss: summary.squared(Ok(sums.rss)),
            df: sums.df,
            residual_df: sums.residual_df + convention.uncharged(),
            sigma2: summary.squared(sums.sigma2(convention)),
            r2,
            adj_r2: r2.and_then(|r2| table.adjusted(r2)),
            explained: summary.varies().map(|()| 1.0 - sums.rss),
            f,
            f_p,
            aic: table.criterion(2.0),
            bic,
            variance: summary.squared(sums.variance(convention)),
            bias2: summary.squared(sums.bias2()),
            mse: summary.squared(sums.mse(convention)),
            press: summary.squared(presses[i]),
            gcv: summary.squared(sums.gcv(convention)),
        })
    };
    components.models(whole, &beta)?.into_par_iter().enumerate().map(fit).collect()
}

/// What the figures at one k share.
struct Table<'a> {
    summary: &'a Summary<'a>,
    sums: &'a Sums<'a>,
    convention: Convention,
}

impl Table<'_> {
    /// Tests a `value` in the response's units, whose variance is σ² times `factor`.
    fn estimate(&self, value: f64, factor: Figure) -> Result<Estimate> {
        let Self { summary, sums, convention } = *self;
        finite(value).map_err(|_| Error::Overflow { what: "a scaled coefficient" })?;
        let se = factor.and_then(|factor| {
            require(factor.is_normal(), Absent::OutOfRange)?;
            finite(sums.sigma2(convention)?.sqrt() * factor.sqrt() * summary.length)
        });
        let t = se.and_then(|se| sums.inexact().and(finite(value / se)));
        Ok(Estimate { value, se, t, p: t.and_then(|t| upper_tail(t * t, 1.0, sums.error_df)) })
    }

    fn adjusted(&self, r2: f64) -> Figure {
        let spare = self.summary.components.spare() as f64;
        require(spare > 0.0, Absent::NoResidualDf)?;
        Ok(1.0 - (1.0 - r2) * (self.summary.n - 1.0) / (spare + self.convention.uncharged()))
    }

    /// F = bᵀ(σ² WRW)⁻¹b/p = ‖Zb⁰‖²/(pσ²), and its p-value.
    fn f_test(&self) -> (Figure, Figure) {
        let Self { summary, sums, convention } = *self;
        let p = summary.components.rank() as f64;
        let f = summary.unique().and(sums.inexact()).and(sums.sigma2(convention));
        let f = f.and_then(|sigma2| finite(summary.at(0.0).fitted / (p * sigma2)));
        let first = if convention == Convention::Lmridge { sums.df } else { p };
        (f, f.and_then(|f| upper_tail(f, first, sums.residual_df + convention.uncharged())))
    }

    /// n ln(RSS/n) + price · df.
    fn criterion(&self, price: f64) -> Figure {
        let Summary { n, length, .. } = *self.summary;
        self.sums.inexact()?;
        finite(n * ((self.sums.rss / n).ln() + 2.0 * length.ln()) + price * self.sums.df)
    }

    /// σ² (AAᵀ + 1/n for the intercept), where A has the rows −uᵀV and V_j/(the length of x_j), times √`spread`.
    fn covariance(
        &self,
        loadings: &DMatrix<f64>,
        rotated: &[f64],
        spread: &[f64],
    ) -> std::result::Result<DMatrix<f64>, Absent> {
        let Summary { whole, components, n, length, .. } = *self.summary;
        self.sums.determined()?;
        let (sigma, size) = (self.sums.sigma2(self.convention)?.sqrt() * length, whole.linear().len() + 1);
        let mut root = DMatrix::zeros(size, spread.len());
        for (m, spread) in spread.iter().enumerate() {
            root[(0, m)] = -rotated[m] * spread.sqrt() * sigma;
            for (row, &j) in components.varying.iter().enumerate() {
                root[(j + 1, m)] =
                    loadings[(row, m)] * spread.sqrt() * (sigma / whole.scale_of(j) / n.sqrt());
            }
        }
        let mut covariance = DMatrix::zeros(size, size);
        add_lower_outer(&mut covariance, view(&root));
        covariance.fill_upper_triangle_with_lower_triangle();
        covariance[(0, 0)] += sigma * sigma / n;
        require(covariance.iter().all(|cell| cell.is_finite()), Absent::OutOfRange).map(|()| covariance)
    }
}

/// P(F > f) = I_x(second/2, first/2), at x = second/(second + first · f). Student's t² is F with `first` = 1.
fn upper_tail(f: f64, first: f64, second: f64) -> Figure {
    let tail = checked_beta_reg(second / 2.0, first / 2.0, second / (second + first * f));
    tail.map_err(|_| Absent::OutOfRange).and_then(finite).map(|tail| tail.clamp(0.0, 1.0))
}
