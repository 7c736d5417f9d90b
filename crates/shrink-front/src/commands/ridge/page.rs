//! The ridge analysis as people read it. A figure with no value is a dash, and the reasons come last.

use shrink::ridge::{Absent, Analysis, Fit};

use super::{absences, suggestions, tables};
use crate::commands::Described;
use crate::outcome::About;
use crate::page::{COLUMNS, MOST_ROWS, Page, ROWS, foremost, spread};
use crate::table::number;
use crate::{Convention, Rule, coefficients};

/// The most predictors whose covariance is shown.
const SQUARE: usize = 12;

pub fn write<'a>(analysis: &'a Analysis, about: &'a About, page: &mut Page<'a>) {
    let (fits, whole) = (&analysis.fits, about.spelling.whole);
    title(analysis, about, page);
    if fits.len() > COLUMNS {
        page.gap().table(tables::overview(fits, ROWS)).gap();
        coefficients::show(about, analysis.shown(), page);
        let count = fits.len();
        page.gap().line(format!(
            "These are some of the {count} fits; {whole} gives them all, and up to {COLUMNS} get full tables."
        ));
    } else {
        in_full(fits, about, page);
    }
    let shown: Vec<&Fit> = spread(fits.len(), COLUMNS).map(|at| &fits[at]).collect();
    for fit in shown.iter().filter(|fit| fit.covariance.is_ok()) {
        let name = tables::name(fit);
        match about.predictors {
            ..=SQUARE => page.gap().table(tables::covariance(about, fit, format!("covariance, {name}"))),
            _ => page
                .gap()
                .line(format!("The covariance at {name} is too large for a table; {whole} gives it.")),
        };
    }
    if about.options.spectrum {
        page.gap().table(tables::spectrum(analysis, shown, MOST_ROWS));
        more(analysis.eigenvalues.len(), "directions", about, page);
    }
    page.gap().table(tables::rules(analysis)).gap();
    page.line(format!(
        "Condition number of the correlation matrix: {}",
        number(analysis.condition_number.ok())
    ));
    reasons(analysis, page);
}

fn title(analysis: &Analysis, About { options, spelling, .. }: &About, page: &mut Page) {
    let mut title = "Ridge regression".to_owned();
    if options.convention == Convention::Lmridge {
        title += ", by the definitions of lmridge";
    }
    title += &match (&analysis.choice, options.df) {
        (None, _) => String::new(),
        (Some(choice), Some(_)) => format!(", with k chosen for {} degrees of freedom", number(choice.df)),
        _ => format!(", with k chosen by {}", spelling.set("rule", options.rule.unwrap_or(Rule::Gcv))),
    };
    page.line(title);
    if let Some(k) = analysis.choice.as_ref().and_then(|choice| choice.curve.as_ref()?.one_se) {
        let (k, lambda) = (number(k), number(k * analysis.suggestions.lambda_per_k));
        page.line(format!(
            "The largest k within one standard error of the best is {k} (glmnet lambda {lambda})"
        ));
    }
}

fn in_full<'a>(fits: &'a [Fit], about: &'a About, page: &mut Page<'a>) {
    for fit in fits {
        let listed = foremost(0..about.predictors, |j| [fit.scaled[j].value.abs(), 0.0]);
        page.gap().line(format!("k = {} (glmnet lambda {})", number(fit.k), number(fit.lambda)));
        page.table(tables::tests(about, fit, listed, true));
        more(about.predictors, "predictors", about, page);
    }
    page.gap().line(
        "Marks: *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1. A predictor's se is that of its scaled estimate.",
    );
    if fits.iter().any(|fit| fit.k > 0.0) {
        page.line("Above k = 0, p-values are approximate: they ignore the bias and the choice of k.");
    }
    page.gap().table(tables::summary(fits));
}

fn more(count: usize, what: &str, about: &About, page: &mut Page) {
    if count > MOST_ROWS {
        page.line(about.part(format_args!("the strongest of {count} {what}")));
    }
}

/// A line for each reason why something is missing, naming all that it applies to.
fn reasons(analysis: &Analysis, page: &mut Page) {
    let rules = suggestions(analysis).into_iter().filter_map(|(_, _, k)| Some(("a rule's k", k.err()?)));
    let condition = analysis.condition_number.err().map(|why| ("the condition number", why));
    let mut groups: Vec<(Absent, Vec<&str>)> = Vec::new();
    for (key, why) in analysis.fits.iter().flat_map(absences).chain(rules).chain(condition) {
        match groups.iter_mut().find(|(reason, _)| *reason == why) {
            Some((_, keys)) if keys.contains(&key) => {}
            Some((_, keys)) => keys.push(key),
            None => groups.push((why, vec![key])),
        }
    }
    for (why, keys) in groups {
        page.line(format!("A dash for {}: {why}.", keys.join(", ")));
    }
}
