//! AIC and BIC along a path.

use serde::{Deserialize, Serialize};
use shrink_core::driver::{Data, Engine, Job, Scored, Settings};
use shrink_core::{Backend, Error, Family, Model, Path, Problem, Result};

use crate::measure::weight_of;
use crate::result::first_least;

/// A path, with the information criteria of each model.
///
/// They rest on n being well above the degrees of freedom. On wide data, prefer cross-validation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Criteria {
    /// The models.
    pub path: Path,
    /// Effective degrees of freedom, the intercept not counted: for the lasso, the nonzero coefficients.
    pub df: Vec<f64>,
    /// n ln(RSS / n) + 2 df, which is −∞ for a perfect fit.
    pub aic: Vec<f64>,
    /// n ln(RSS / n) + df ln n, which is −∞ for a perfect fit.
    pub bic: Vec<f64>,
}

impl Criteria {
    /// The model of least AIC. Ties go to the larger λ.
    pub fn best_by_aic(&self) -> &Model {
        &self.path.models()[first_least(&self.aic)]
    }

    /// The model of least BIC. Ties go to the larger λ.
    pub fn best_by_bic(&self) -> &Model {
        &self.path.models()[first_least(&self.bic)]
    }
}

pub(crate) fn run(problem: &Problem, (settings, backend): (&Settings, &dyn Backend)) -> Result<Criteria> {
    if settings.gammas != [1.0] || settings.family != Family::Gaussian || problem.responses() > 1 {
        return Err(Error::Unsupported(
            "AIC and BIC are given for one gaussian response, and not for relaxed fits; cross-validate instead".to_owned(),
        ));
    }
    let n = problem.rows().len() as f64;
    let (rows, device) = Engine::run(Data::Rows(problem), settings, backend, 1, |engine| {
        let (training, alpha) = (&engine.whole()?, settings.only_alpha()?);
        let job = Job { training, alpha, gammas: &[1.0], lambdas: &training.grid(alpha)? };
        engine.expect(job.lambdas.len());
        engine.collect(job, |batch| {
            let mut errors = batch.unexplained().to_vec();
            if errors.iter().any(|&error| error < 1e-6) {
                let (rows, weight) = (training.rows(), weight_of(problem, problem.rows()));
                let losses =
                    engine.losses(&[Scored { training, solutions: &batch.solutions, rows, weight }])?;
                errors = losses[0].row(1).iter().copied().collect();
            }
            let fits =
                errors.into_iter().map(|error| n * (error.ln() + 2.0 * training.response_scale().ln()));
            Ok(batch
                .models(job)?
                .into_iter()
                .zip(
                    training
                        .degrees_of_freedom(job, &batch)?
                        .into_iter()
                        .map(|freedom| freedom.fit)
                        .zip(fits),
                )
                .collect())
        })
    })?;
    let (models, (df, fits)): (Vec<Model>, (Vec<f64>, Vec<f64>)) = rows.into_iter().unzip();
    let charged = |price: f64| fits.iter().zip(&df).map(|(fit, df)| fit + price * df).collect();
    Ok(Criteria { path: Path::new(models, device), aic: charged(2.0), bic: charged(n.ln()), df })
}
