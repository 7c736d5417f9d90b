//! The tables of the ridge analysis.

use shrink::ridge::{Absent, Analysis, Estimate, Figure, Fit};

use super::{figures, suggestions};
use crate::coefficients::{Term, by_term};
use crate::outcome::About;
use crate::page::spread;
use crate::table::{number, text};
use crate::{Cell, Table};

/// The heading of a fit's column.
pub fn name(fit: &Fit) -> String {
    format!("k {}", number(fit.k))
}

fn row(label: Cell, figures: impl IntoIterator<Item = Figure>) -> Vec<Cell> {
    [label].into_iter().chain(figures.into_iter().map(|figure| number(figure.ok()))).collect()
}

pub fn whole<'a>(analysis: &'a Analysis, about: &'a About, name: &str) -> Table<'a> {
    let fits = &analysis.fits;
    match name {
        "models" => {
            let line = |fit: &Fit| {
                row(number(fit.k), [Ok(fit.lambda)].into_iter().chain(figures(fit).map(|each| each.2)))
            };
            let header = ["k", "lambda"].into_iter().chain(figures(&fits[0]).map(|(key, ..)| key));
            Table::new(header, 0, fits.iter().map(line))
        }
        "rules" => rules(analysis),
        "spectrum" => spectrum(analysis, fits.iter().collect(), usize::MAX),
        "covariance" => stacked(fits, move |fit| covariance(about, fit, "coefficient".to_owned())),
        _ => stacked(fits, move |fit| tests(about, fit, (0..about.predictors).collect(), false)),
    }
}

/// Each fit's table below the last, with a first column for k.
fn stacked<'a>(fits: &'a [Fit], table: impl Fn(&'a Fit) -> Table<'a> + 'a) -> Table<'a> {
    let Table { header, labels, .. } = table(&fits[0]);
    let rows =
        fits.iter().flat_map(move |fit| table(fit).rows.map(|row| [vec![number(fit.k)], row].concat()));
    Table::new(["k".to_owned()].into_iter().chain(header), labels + 1, rows)
}

/// The `listed` coefficients of a fit with their tests and, if asked, the marks of their p-values.
pub fn tests<'a>(about: &'a About, fit: &'a Fit, listed: Vec<usize>, marked: bool) -> Table<'a> {
    let header =
        ["estimate", "scaled", "se", "t", "p"].into_iter().chain(marked.then_some("")).chain(["VIF"]);
    let values = fit.model.coefficients();
    let line = move |value: f64, scaled: Cell, test: &Estimate, vif: Cell| {
        let marks = marked.then(|| text(format_args!("{:<3}", test.marks())));
        let figures = [test.se, test.t, test.p].map(|figure| number(figure.ok()));
        [number(value), scaled].into_iter().chain(figures).chain(marks).chain([vif]).collect()
    };
    by_term(about, 1, header.map(str::to_owned), listed, move |term| match term {
        Term::Intercept(_) => line(fit.intercept.value, Cell::Blank, &fit.intercept, Cell::Blank),
        Term::Coefficient(j) => {
            line(values[j], number(fit.scaled[j].value), &fit.scaled[j], number(fit.vif[j].ok()))
        }
    })
}

/// The single figures of a few fits, side by side.
pub fn summary(fits: &[Fit]) -> Table<'static> {
    let columns: Vec<_> = fits.iter().map(figures).collect();
    let asked = columns[0].iter().enumerate().filter(|(_, (.., figure))| *figure != Err(Absent::NotAsked));
    let rows = asked.map(|(at, (_, label, _))| row(text(label), columns.iter().map(|column| column[at].2)));
    Table::new(["figure".to_owned()].into_iter().chain(fits.iter().map(name)), 1, rows.collect::<Vec<_>>())
}

/// The main figures of some of many fits.
pub fn overview(fits: &[Fit], most: usize) -> Table<'_> {
    let line = |at: usize| {
        let Fit { k, lambda, df, explained, variance, bias2, mse, press, gcv, .. } = fits[at];
        row(number(k), [Ok(lambda), Ok(df), explained, variance, bias2, mse, press, gcv])
    };
    let header = ["k", "glmnet lambda", "df", "explained", "variance", "squared bias", "MSE", "PRESS", "GCV"];
    Table::new(header, 0, spread(fits.len(), most).map(line))
}

/// It has no rows if the fit has no covariance.
pub fn covariance<'a>(about: &'a About, fit: &'a Fit, corner: String) -> Table<'a> {
    let features = move || (0..about.predictors).map(move |j| about.names.feature(j).into_owned());
    let labels = move || ["(intercept)".to_owned()].into_iter().chain(features());
    let columns = fit.covariance.iter().flat_map(|matrix| matrix.as_slice().chunks(matrix.nrows()));
    let rows = labels().zip(columns).map(|(label, column)| row(text(label), column.iter().copied().map(Ok)));
    Table::new([corner].into_iter().chain(labels()), 1, rows)
}

pub fn spectrum<'a>(analysis: &'a Analysis, fits: Vec<&Fit>, most: usize) -> Table<'a> {
    let factors: Vec<Vec<f64>> = fits.iter().map(|fit| analysis.shrinkage(fit.k)).collect();
    let header = ["direction", "eigenvalue"].map(str::to_owned).into_iter();
    let line = move |(j, &e): (usize, &f64)| {
        row(Cell::Count(j + 1), [e].into_iter().chain(factors.iter().map(|each| each[j])).map(Ok))
    };
    let header = header.chain(fits.iter().map(|fit| format!("factor, {}", name(fit))));
    Table::new(header, 0, analysis.eigenvalues.iter().enumerate().take(most).map(line))
}

pub fn rules(analysis: &Analysis) -> Table<'static> {
    let per_k = analysis.suggestions.lambda_per_k;
    let line = |(_, label, k): (_, _, Figure)| row(text(label), [k, k.map(|k| k * per_k)]);
    Table::new(["rule", "k", "glmnet lambda"], 1, suggestions(analysis).map(line))
}
