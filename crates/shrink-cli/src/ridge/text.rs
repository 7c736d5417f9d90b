//! The ridge analysis as tables. A figure with no value is a dash, and the reasons come last.

use clap::ValueEnum;
use shrink::ridge::{Absent, Analysis, Estimate, Figure, Fit};
use shrink_io::{Dataset, printable};

use super::{Convention, Model, absences, figures, suggestions};
use crate::output::{self, COLUMNS, MOST_ROWS, ROWS, number};

/// The most predictors whose covariance is shown.
const SQUARE: usize = 12;

pub(super) fn text(target: &str, data: &Dataset, analysis: &Analysis, model: &Model) -> String {
    let fits = &analysis.fits;
    let mut parts =
        vec![format!("{}\n{}\n", output::heading(target, data, &analysis.device), title(analysis, model))];
    let shown: Vec<&Fit> = output::spread(fits.len(), COLUMNS).map(|at| &fits[at]).collect();
    if fits.len() > COLUMNS {
        parts.push(overview(fits));
        parts.push(output::coefficients(
            data,
            &shown.iter().map(|fit| (name(fit), &fit.model)).collect::<Vec<_>>(),
        ));
        let count = fits.len();
        parts.push(format!("These are some of the {count} fits; --json gives them all, and up to {COLUMNS} get full tables.\n"));
    } else {
        parts.extend(fits.iter().map(|fit| coefficient_table(&data.features, fit)));
        let mut legend = "Marks: *** p < 0.001, ** p < 0.01, * p < 0.05, . p < 0.1. \
            A predictor's se is that of its scaled estimate.\n"
            .to_owned();
        if fits.iter().any(|fit| fit.k > 0.0) {
            legend += "Above k = 0, p-values are approximate: they ignore the bias and the choice of k.\n";
        }
        parts.extend([legend, summary(fits)]);
    }
    if model.covariance {
        parts.extend(shown.iter().filter_map(|fit| covariance(&data.features, fit)));
    }
    if model.spectrum {
        parts.push(spectrum(analysis, &shown));
    }
    parts.push(rules(analysis));
    parts.push(
        format!("Condition number of the correlation matrix: {}\n", cell(analysis.condition_number))
            + &reasons(analysis),
    );
    parts.join("\n")
}

fn cell(figure: Figure) -> String {
    output::optional(figure.ok())
}

fn name(fit: &Fit) -> String {
    format!("k {}", number(fit.k))
}

fn row(label: impl ToString, figures: impl IntoIterator<Item = Figure>) -> Vec<String> {
    [label.to_string()].into_iter().chain(figures.into_iter().map(cell)).collect()
}

fn title(analysis: &Analysis, model: &Model) -> String {
    let mut title = "Ridge regression".to_owned();
    if model.convention == Convention::Lmridge {
        title += ", by the definitions of lmridge";
    }
    if let Some(choice) = &analysis.choice {
        title += &match model.rule().to_possible_value() {
            Some(rule) => format!(", with k chosen by --rule {}", rule.get_name()),
            None => format!(", with k chosen for {} degrees of freedom", number(choice.df)),
        };
        if let Some(k) = choice.curve.as_ref().and_then(|curve| curve.one_se) {
            let (k, lambda) = (number(k), number(k * analysis.suggestions.lambda_per_k));
            title += &format!(
                "\nThe largest k within one standard error of the best is {k} (glmnet lambda {lambda})"
            );
        }
    }
    title
}

fn coefficient_table(features: &[String], fit: &Fit) -> String {
    let line = |label: String, value: f64, scaled: String, test: &Estimate, vif: String| {
        let marks = format!("{:<3}", test.marks());
        vec![label, number(value), scaled, cell(test.se), cell(test.t), cell(test.p), marks, vif]
    };
    let intercept =
        line("(intercept)".to_owned(), fit.intercept.value, String::new(), &fit.intercept, String::new());
    let values = fit.model.coefficients();
    let predictor = |j: usize| {
        line(
            printable(&features[j]),
            values[j],
            number(fit.scaled[j].value),
            &fit.scaled[j],
            cell(fit.vif[j]),
        )
    };
    let shown = output::foremost(0..features.len(), |j| [fit.scaled[j].value.abs(), 0.0]);
    let rows = [intercept].into_iter().chain(shown.into_iter().map(predictor));
    let table = output::table(&["coefficient", "estimate", "scaled", "se", "t", "p", "", "VIF"], 1, rows);
    let (k, lambda) = (number(fit.k), number(fit.lambda));
    format!("k = {k} (glmnet lambda {lambda})\n{table}{}", more(features.len(), "predictors"))
}

fn more(count: usize, what: &str) -> String {
    if count > MOST_ROWS {
        format!("These are the strongest of {count} {what}; --json gives them all.\n")
    } else {
        String::new()
    }
}

fn summary(fits: &[Fit]) -> String {
    let columns: Vec<_> = fits.iter().map(figures).collect();
    let asked = columns[0].iter().enumerate().filter(|(_, (.., figure))| *figure != Err(Absent::NotAsked));
    let rows = asked.map(|(at, (_, label, _))| row(label, columns.iter().map(|column| column[at].2)));
    output::table(
        &["figure".to_owned()].into_iter().chain(fits.iter().map(name)).collect::<Vec<_>>(),
        1,
        rows,
    )
}

fn overview(fits: &[Fit]) -> String {
    let line = |fit: &Fit| {
        let Fit { lambda, df, explained, variance, bias2, mse, press, gcv, .. } = *fit;
        row(number(fit.k), [Ok(lambda), Ok(df), explained, variance, bias2, mse, press, gcv])
    };
    let header = ["k", "glmnet lambda", "df", "explained", "variance", "squared bias", "MSE", "PRESS", "GCV"];
    output::table(&header, 0, output::spread(fits.len(), ROWS).map(|at| line(&fits[at])))
}

fn covariance(features: &[String], fit: &Fit) -> Option<String> {
    let matrix = fit.covariance.as_ref().ok()?;
    if features.len() > SQUARE {
        return Some(format!("The covariance at {} is too large for a table; --json gives it.\n", name(fit)));
    }
    let labels =
        || ["(intercept)".to_owned()].into_iter().chain(features.iter().map(|feature| printable(feature)));
    let header: Vec<String> = [format!("covariance, {}", name(fit))].into_iter().chain(labels()).collect();
    let rows =
        labels().zip(matrix.column_iter()).map(|(label, column)| row(label, column.iter().copied().map(Ok)));
    Some(output::table(&header, 1, rows))
}

fn spectrum(analysis: &Analysis, shown: &[&Fit]) -> String {
    let factors: Vec<Vec<f64>> = shown.iter().map(|fit| analysis.shrinkage(fit.k)).collect();
    let header = ["direction", "eigenvalue"].map(str::to_owned).into_iter();
    let header: Vec<String> =
        header.chain(shown.iter().map(|fit| format!("factor, {}", name(fit)))).collect();
    let line = |(j, &e): (usize, &f64)| {
        row(j + 1, [e].into_iter().chain(factors.iter().map(|each| each[j])).map(Ok))
    };
    output::table(&header, 0, analysis.eigenvalues.iter().enumerate().take(MOST_ROWS).map(line))
        + &more(analysis.eigenvalues.len(), "directions")
}

fn rules(analysis: &Analysis) -> String {
    let line =
        |(_, label, k): (_, _, Figure)| row(label, [k, k.map(|k| k * analysis.suggestions.lambda_per_k)]);
    output::table(&["rule", "k", "glmnet lambda"], 1, suggestions(analysis).map(line))
}

/// A line for each reason why something is missing, naming all that it applies to.
fn reasons(analysis: &Analysis) -> String {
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
    groups.iter().map(|(why, keys)| format!("A dash for {}: {why}.\n", keys.join(", "))).collect()
}
