//! The keys of the ridge analysis. A figure with no value is null, and `absent` gives the reason.

use std::collections::BTreeMap;

use shrink::Linear;
use shrink::ridge::{Analysis, Choice, Estimate, Figure, Fit};

use super::{absences, figures, suggestions};
use crate::value::{Fields, fields};
use crate::{Options, Rule, Value};

fn values<'a>(figures: impl IntoIterator<Item = Figure>) -> Value<'a> {
    Value::numbers(figures.into_iter().map(Result::ok))
}

pub(super) fn all<'a>(analysis: &'a Analysis, options: &Options) -> Fields<'a> {
    let fits = || analysis.fits.iter();
    let column =
        |get: fn(&Estimate) -> Figure| Value::list(fits().map(|fit| values(fit.scaled.iter().map(get))));
    let mut all = fields! {
        convention: options.convention.word(),
        k: Value::numbers(fits().map(|fit| fit.k)),
        lambda: Value::numbers(fits().map(|fit| fit.lambda)),
        unique: Value::Bools(fits().map(|fit| fit.unique).collect()),
        intercept: Value::numbers(fits().map(|fit| fit.intercept.value)),
        intercept_se: values(fits().map(|fit| fit.intercept.se)),
        intercept_t: values(fits().map(|fit| fit.intercept.t)),
        intercept_p: values(fits().map(|fit| fit.intercept.p)),
        coefficients: Value::Models(fits().map(|fit| &fit.model).collect::<Vec<&Linear>>()),
        scaled: column(|row| Ok(row.value)),
        se: column(|row| row.se),
        t: column(|row| row.t),
        p: column(|row| row.p),
        vif: Value::list(fits().map(|fit| values(fit.vif.iter().copied()))),
    };
    let singles: Vec<_> = fits().map(figures).collect();
    let keys = singles[0].iter().enumerate();
    all.extend(keys.map(|(at, (key, ..))| (*key, values(singles.iter().map(|fit| fit[at].2)))));
    if options.covariance {
        all.extend(fields! { covariance: Value::list(fits().map(covariance)) });
    }
    let suggestion = |(name, _, k): (_, _, Figure)| {
        let mut own = fields! { k: k.ok(), lambda: k.ok().map(|k| k * analysis.suggestions.lambda_per_k) };
        own.extend(k.err().map(|why| ("absent", why.to_string().into())));
        (name, own.into())
    };
    all.extend(fields! {
        absent: Value::list(fits().map(reasons)),
        eigenvalues: &analysis.eigenvalues,
        condition_number: analysis.condition_number.ok(),
        shrinkage: Value::list(fits().map(|fit| analysis.shrinkage(fit.k))),
        rules: Vec::from(suggestions(analysis).map(suggestion)),
    });
    all.extend(analysis.choice.as_ref().map(|found| ("choice", choice(found, options).into())));
    all
}

fn choice<'a>(Choice { k, lambda, curve, .. }: &'a Choice, options: &Options) -> Fields<'a> {
    fields! {
        rule: if options.df.is_some() { "df" } else { options.rule.unwrap_or(Rule::Gcv).word() },
        k: *k,
        lambda: *lambda,
        curve: curve.as_ref().map(|curve| fields! {
            k: &curve.ks,
            score: values(curve.scores.iter().copied()),
            se: curve.se.as_ref(),
            one_se: curve.one_se,
        }),
    }
}

fn covariance(fit: &Fit) -> Option<Value<'_>> {
    let matrix = fit.covariance.as_ref().ok()?;
    Some(Value::list(matrix.as_slice().chunks(matrix.nrows()).map(|row| Value::Numbers(row.into()))))
}

fn reasons<'a>(fit: &Fit) -> Fields<'a> {
    let mut reasons = BTreeMap::new();
    for (key, why) in absences(fit) {
        reasons.entry(key).and_modify(|text| *text = format!("{text}; {why}")).or_insert(why.to_string());
    }
    reasons.into_iter().map(|(key, text)| (key, text.into())).collect()
}
