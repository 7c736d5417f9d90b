//! Checks of the elastic net, its cross-validation and its bootstrap.

use shrink::prelude::*;
use shrink::{Linear, Model};

use super::likelihood::{Conditions, Drawn};
use super::oracle::{length, weighted_mean};
use super::{Check, Find, Kind, require};

/// The default tolerance, and as much again for the check's own arithmetic.
pub const TOLERANCE: f64 = 2e-7;

/// The rounding errors of each term that a check puts down to floating point.
pub const ROUNDINGS: f64 = 32.0;

/// Judges models of one problem.
pub struct Judge {
    pub conditions: Conditions,
    /// 1e-4 of the largest gradient that a column could have at the empty model.
    floor: f64,
}

impl Judge {
    pub fn new(drawn: &Drawn) -> Self {
        let conditions = Conditions::new(drawn);
        let (w, (p, outputs)) = (&conditions.oracle.w, (drawn.case.x.ncols(), drawn.offsets.ncols()));
        let empty = Linear::new(p, vec![(0.0, Vec::new()); outputs]).expect("zero is finite");
        let [residuals, _] = conditions.residuals(&empty);
        let spreads = residuals.column_iter().map(|column| {
            let centre =
                if drawn.case.intercept && drawn.family == Family::Gaussian { w.dot(&column) } else { 0.0 };
            length(column.iter().zip(w).map(|(r, w)| (r - centre) * w.sqrt()))
        });
        let sizes = (conditions.oracle.z.column_iter())
            .map(|column| length(column.iter().zip(w).map(|(z, w)| z * w.sqrt())));
        Self { floor: 1e-4 * length(spreads) * sizes.fold(0.0, f64::max), conditions }
    }

    /// The violation at (α, λ) that so many `roundings` cannot account for, relative to λ.
    pub fn excess(&self, model: &Linear, penalty: (f64, f64), roundings: f64) -> f64 {
        self.conditions.violation(model, penalty, roundings) / penalty.1.max(self.floor).max(1e-300)
    }

    /// Checks every model, and tells of the worst.
    fn models(&self, models: &[Model]) -> Check {
        let finds = models.iter().enumerate().filter_map(|(at, model)| {
            let (kkt, lambda, coefficients) = (model.kkt(), model.lambda(), model.coefficients());
            let figures = [kkt, lambda, model.deviance_ratio()];
            let excess = self.excess(model, (model.alpha(), lambda), ROUNDINGS);
            let kind = match (model.converged(), excess <= TOLERANCE) {
                _ if !figures
                    .iter()
                    .chain(&coefficients)
                    .chain(&model.intercepts())
                    .all(|x| x.is_finite()) =>
                {
                    Kind::NotFinite
                }
                (true, true) => return None,
                (true, false) => Kind::FalseCertificate,
                (false, true) => Kind::MissWithinRounding,
                (false, false) => Kind::Miss,
            };
            Some(Find {
                kind,
                detail: format!("model {at}, λ = {lambda:.1e}: kkt {kkt:.1e}, found {excess:.1e}"),
            })
        });
        finds.min_by(|a, b| a.kind.cmp(&b.kind)).map_or(Ok(()), Err)
    }
}

pub fn path(drawn: &Drawn, problem: &Problem, length: usize) -> Check {
    let path = drawn.net().n_lambda(length).fit(problem).map_err(|error| refusal(drawn, error))?;
    let models = path.models();
    require(models.len() == length || models[0].lambda() == 0.0, Kind::Wrong, || {
        "the path was cut short".into()
    })?;
    Judge::new(drawn).models(models)
}

pub fn lambdas(drawn: &Drawn, problem: &Problem, shares: &[f64]) -> Check {
    let largest = largest_lambda(drawn, problem)?;
    let path = drawn.net().lambdas(shares.iter().map(|share| share * largest)).fit(problem);
    let path =
        path.map_err(|error| if shares.contains(&0.0) { error.into() } else { refusal(drawn, error) })?;
    Judge::new(drawn).models(path.models())
}

/// Also fits each fold by itself at the best λ, and scores it from the rows.
pub fn cross_validation(drawn: &Drawn, problem: &Problem, folds: usize, length: Option<usize>) -> Check {
    let (case, net) = (&drawn.case, length.map_or(drawn.net(), |length| drawn.net().n_lambda(length)));
    let labels: Vec<usize> = (0..case.y.len()).map(|row| row % folds).collect();
    let cv = net.cross_validate(problem, Folds::given(labels)).map_err(|error| refusal(drawn, error))?;
    let (curve, best) = (&cv.curves()[0], cv.best());
    let mut figures = curve.mean.iter().chain(curve.se.iter().flatten());
    require(figures.all(|x| x.is_finite()), Kind::NotFinite, || "a held-out error".into())?;
    Judge::new(drawn).models(cv.path().models())?;

    let (mut scores, mut weights) = (Vec::new(), Vec::new());
    for fold in 0..folds {
        let (held, rest): (Vec<usize>, Vec<usize>) =
            case.present().iter().partition(|&row| row % folds == fold);
        if held.is_empty() {
            continue;
        }
        let (held, rest) = (drawn.rows(&held), drawn.rows(&rest));
        if drawn.family == Family::Multinomial && rest.y.max() < drawn.y.max() {
            // Without an intercept a fold may lack the last class, and would by itself be another problem.
            return Ok(());
        }
        let path = rest.net().lambdas(curve.lambdas.clone()).fit(&rest.problem())?;
        Judge::new(&rest).models(path.models())?;
        scores.push(held.deviance(&path.models()[curve.least()]));
        weights.push(held.case.weights.iter().sum());
    }
    require(cv.converged(), Kind::Miss, || format!("a fold has kkt {:.1e}, and none by itself", cv.kkt()))?;
    // Only a ridge term pins the predictions for new rows.
    let is_pinned = case.alpha <= 0.9 && best.lambda() > 0.0 && !case.factors.contains(&0.0);
    let (found, given) = (weighted_mean(scores, &weights), curve.mean[curve.least()]);
    // A residual is as coarse as the response that it is taken from.
    let grain = 1e-12 * drawn.y.amax().max(drawn.offsets.amax());
    let agrees = (found.sqrt() - given.sqrt()).abs() <= 1e-4 * given.sqrt() + grain;
    let is_capped = !found.is_finite() || (drawn.family == Family::Poisson && given > 1e130);
    require(agrees || !is_pinned || is_capped, Kind::Wrong, || {
        format!("the held-out error at λ = {:.1e} is {given:e}, found {found:e}", best.lambda())
    })
}

pub fn bootstrap(drawn: &Drawn, problem: &Problem) -> Check {
    let swaps = drawn.family == Family::Gaussian && drawn.y.ncols() == 1 && drawn.y.len().is_multiple_of(2);
    let resampling = if swaps { Resampling::residuals(6) } else { Resampling::rows(6) };
    let result = drawn.net().bootstrap(problem, 0.05 * largest_lambda(drawn, problem)?, resampling);
    let result = result.map_err(|error| refusal(drawn, error))?;
    let errors = [result.error.apparent, result.error.corrected, result.error.out_of_bag.unwrap_or(0.0)];
    let mut figures =
        [&result.bias[..], &result.se, &result.lower, &result.upper, &errors].into_iter().flatten();
    require(figures.all(|x| x.is_finite()), Kind::NotFinite, || "a figure of the bootstrap".into())?;
    Judge::new(drawn).models(std::slice::from_ref(&result.model))?;
    if !result.converged && !swaps {
        for replicate in 0..6 {
            let drawn = drawn.rows(&Vec::from_iter(resampling.draws(problem, replicate)));
            Judge::new(&drawn).models(&[drawn.net().fit_at(&drawn.problem(), result.model.lambda())?])?;
        }
    }
    require(result.converged, Kind::Miss, || format!("a replicate has kkt {:.1e}", result.kkt))
}

fn largest_lambda(drawn: &Drawn, problem: &Problem) -> Result<f64, Find> {
    let path = drawn.net().n_lambda(1).fit(problem).map_err(|error| refusal(drawn, error))?;
    Ok(path.models()[0].lambda())
}

/// With every column penalised, a finite fit exists. The exception is a grid of λ = 0 alone, where nothing varies.
fn refusal(drawn: &Drawn, error: shrink::Error) -> Find {
    match error {
        shrink::Error::Separated { .. } if !drawn.case.factors.contains(&0.0) => {
            Find { kind: Kind::Wrong, detail: format!("refused with every column penalised: {error}") }
        }
        _ => error.into(),
    }
}
