//! Checks of the ridge analysis, principal components, subsets and their comparison.

use nalgebra::{DMatrix, DVector};
use shrink::Linear;
use shrink::prelude::*;
use shrink::ridge::Rule;
use shrink::subset::Subsets;

use super::likelihood::Drawn;
use super::net::{Judge, TOLERANCE};
use super::oracle::{Oracle, length};
use super::{Check, Kind, require};

/// The share of the response's length by which two lengths of a residual may differ.
const GAP: f64 = 1e-6;

/// The library drops directions below 1e-11 of the longest, which is under 10 here. Each term of a fit blurs by as much.
const DEPENDENT: f64 = 1e-10;

/// The least singular value of unit columns that the checks here can resolve.
const RESOLVED: f64 = 1e-5;

pub fn ridge(drawn: &Drawn, problem: &Problem) -> Check {
    let (judge, ridge) = (Judge::new(drawn), Ridge::new().backend(Backend::cpu()));
    let analysis = ridge.clone().ks([0.0, 1e-8, 1e-3, 1.0, 1e6]).covariance(true).analyse(problem)?;
    require(is_finite(&analysis), Kind::NotFinite, || "a figure of the analysis".into())?;
    for fit in &analysis.fits {
        is_ridge(&judge, &fit.model, fit.lambda)?;
        fit.rss.map_or(Ok(()), |rss| has_rss(&judge, &fit.model, rss))?;
    }
    let folds = Rule::CrossValidation(Folds::shuffled(3).into());
    for rule in [Rule::Gcv, folds, Rule::LeaveOneOut, Rule::LeastMse, Rule::LawlessWang, Rule::KibriaMedian] {
        let choice = match ridge.clone().rule(rule).fit(problem) {
            // Some rules need least squares to be unique, or residuals to be left.
            Err(shrink::Error::Unsupported(_)) => continue,
            choice => choice?,
        };
        require(is_finite(&choice), Kind::NotFinite, || "a figure of the choice".into())?;
        is_ridge(&judge, &choice.model, choice.lambda)?;
    }
    Ok(())
}

pub fn pcr(drawn: &Drawn, problem: &Problem) -> Check {
    let (judge, pcr) = (Judge::new(drawn), Pcr::new().backend(Backend::cpu()));
    let (fits, oracle) = (pcr.fit(problem)?, &judge.conditions.oracle);
    require(is_finite(&fits), Kind::NotFinite, || "a figure of the fits".into())?;
    for fit in &fits.fits {
        let Some(rss) = fit.rss else { continue };
        has_rss(&judge, &fit.model, rss)?;
    }
    let (values, left) = unexplained(oracle, &Vec::from_iter(0..oracle.z.ncols()));
    for (count, fit) in fits.fits.iter().enumerate().skip(1) {
        let is_apart =
            values.get(count - 1).is_some_and(|last| last - values.get(count).unwrap_or(&0.0) > 1e-3);
        if let Some(rss) = fit.rss.filter(|_| is_apart) {
            agree(oracle, &format!("{count} components"), rss, left[count])?;
        }
    }
    let validated = pcr.cross_validate(problem, Folds::shuffled(3))?;
    require(is_finite(&validated), Kind::NotFinite, || "a held-out error".into())
}

pub fn subsets(drawn: &Drawn, problem: &Problem) -> Check {
    let judge = Judge::new(drawn);
    let oracle = &judge.conditions.oracle;
    let select = |selection: Selection| -> Result<Subsets, super::Find> {
        let subsets = selection.backend(Backend::cpu()).fit(problem)?;
        require(is_finite(&subsets), Kind::NotFinite, || "a figure of a subset".into())?;
        for subset in &subsets.sizes[1..] {
            has_rss(&judge, &subset.model, subset.rss)?;
            if let Some(least) = least_squares(oracle, &subset.selected) {
                agree(oracle, &format!("the subset {:?}", subset.selected), subset.rss, least)?;
            }
        }
        Ok(subsets)
    };
    let (best, forward, p) = (select(Selection::best())?, select(Selection::forward())?, oracle.z.ncols());
    let mut rivals: Vec<Vec<usize>> =
        forward.sizes.into_iter().skip(1).map(|subset| subset.selected).collect();
    if p <= 7 {
        rivals.extend((1..1 << p).map(|bits: usize| (0..p).filter(|j| bits >> j & 1 == 1).collect()));
    }
    for rival in rivals {
        if let (Some(subset), Some(least)) = (best.sizes.get(rival.len()), least_squares(oracle, &rival))
            && residual_length(oracle, subset.rss) > least
        {
            agree(oracle, &format!("the best subset, beside {rival:?},"), subset.rss, least)?;
        }
    }
    if oracle.z.nrows() > p {
        select(Selection::backward())?;
    }
    let validated = Selection::best().backend(Backend::cpu()).cross_validate(problem, Folds::shuffled(3))?;
    require(is_finite(&validated), Kind::NotFinite, || "a held-out error".into())
}

pub fn comparison(problem: &Problem) -> Check {
    let comparison = Comparison::new().backend(Backend::cpu()).alphas([0.5]).inner(Folds::shuffled(3));
    let compared = comparison.run(problem, Folds::shuffled(3))?;
    let best = compared.best();
    let differences =
        Vec::from_iter(compared.methods().iter().map(|(method, _)| compared.difference(*method, best)));
    require(is_finite(&(compared, differences)), Kind::NotFinite, || "a figure of the comparison".into())
}

fn is_ridge(judge: &Judge, model: &Linear, lambda: f64) -> Check {
    let excess = judge.excess(model, (0.0, lambda), DEPENDENT / f64::EPSILON);
    require(excess <= TOLERANCE, Kind::Wrong, || {
        format!("the fit at λ = {lambda:.1e} is off by {excess:.1e}")
    })
}

/// Whether a result holds no NaN and no infinity, in any field.
fn is_finite(result: &impl std::fmt::Debug) -> bool {
    !format!("{result:?}").split(|c: char| !c.is_alphabetic()).any(|word| word == "NaN" || word == "inf")
}

/// The singular values of some weighted columns, and the length of the residual after each number of their vectors.
fn unexplained(oracle: &Oracle, columns: &[usize]) -> (Vec<f64>, Vec<f64>) {
    let roots = oracle.w.map(f64::sqrt);
    let z = DMatrix::from_fn(roots.len(), columns.len(), |i, j| roots[i] * oracle.z[(i, columns[j])]);
    // nalgebra's own singular vectors lose digits where columns depend on each other.
    let eigen = z.tr_mul(&z).symmetric_eigen();
    let mut pairs = Vec::from_iter(eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()));
    pairs.sort_by(|a, b| b.0.total_cmp(a.0));
    let (mut residual, mut lengths, mut basis) =
        (oracle.y.component_mul(&roots), vec![oracle.s_y], Vec::new());
    for (_, loadings) in &pairs {
        let remove = |vector: DVector<f64>, unit: &DVector<f64>| &vector - unit * unit.dot(&vector);
        let unit = basis.iter().chain(&basis).fold(&z * loadings, remove).normalize();
        residual = remove(residual, &unit);
        lengths.push(length(residual.iter().copied()));
        basis.push(unit);
    }
    (pairs.iter().map(|(value, _)| value.max(0.0).sqrt()).collect(), lengths)
}

/// The length of the least residual on these columns, unless they are close to dependent.
fn least_squares(oracle: &Oracle, columns: &[usize]) -> Option<f64> {
    let (values, lengths) = unexplained(oracle, columns);
    values.get(columns.len() - 1).filter(|&&least| least > RESOLVED).map(|_| lengths[columns.len()])
}

/// A residual sum of squares has weights that average 1, where the oracle's add up to 1.
fn residual_length(oracle: &Oracle, rss: f64) -> f64 {
    (rss / oracle.w.len() as f64).sqrt()
}

fn agree(oracle: &Oracle, what: &str, rss: f64, found: f64) -> Check {
    let (given, s_y) = (residual_length(oracle, rss), oracle.s_y);
    require((given - found).abs() <= GAP * s_y, Kind::Wrong, || {
        format!("{what} leaves {:e} of the response, found {:e}", given / s_y, found / s_y)
    })
}

/// Checks that `model` has the residuals that its result claims, but for the rounding of its coefficients.
fn has_rss(judge: &Judge, model: &Linear, rss: f64) -> Check {
    let ([residuals, doubts], oracle) = (judge.conditions.residuals(model), &judge.conditions.oracle);
    let weighted =
        |values: DMatrix<f64>| length(values.iter().zip(&oracle.w).map(|(value, w)| value * w.sqrt()));
    let found = weighted(residuals.add_scalar(-oracle.w.dot(&residuals.column(0))));
    match (found - residual_length(oracle, rss)).abs() <= DEPENDENT * weighted(doubts) {
        true => Ok(()),
        false => agree(oracle, &format!("a model of {} predictors", model.nonzero()), rss, found),
    }
}
