//! Tables of coefficients. With several classes or responses, coefficients are numbered output after output.

use std::collections::BTreeMap;

use shrink::Linear;

use crate::outcome::About;
use crate::page::{self, MOST_ROWS, Page};
use crate::table::text;
use crate::{Cell, Style, Table};

/// Models that stand side by side, each with its heading.
pub type Headed<'a> = Vec<(String, &'a Linear)>;

/// The coefficients that are not zero, by number.
pub fn flat(model: &Linear) -> Vec<(usize, f64)> {
    if model.outputs() == 1 {
        return model.support().collect();
    }
    let mut all = Vec::new();
    for k in 0..model.outputs() {
        all.extend(model.output(k).support().map(|(column, value)| (k * model.predictors() + column, value)));
    }
    all
}

/// A row of a table of coefficients.
#[derive(Clone, Copy)]
pub enum Term {
    /// That of this output.
    Intercept(usize),
    Coefficient(usize),
}

/// A table with a row for each output's intercept, and for each of the ascending coefficients in `listed`.
pub fn by_term<'a>(
    about: &'a About,
    outputs: usize,
    header: impl IntoIterator<Item = String>,
    listed: impl IntoIterator<Item = usize, IntoIter: 'a>,
    cells: impl Fn(Term) -> Vec<Cell> + 'a,
) -> Table<'a> {
    let kind = (outputs > 1).then_some(if about.options.family.has_classes() { "class" } else { "response" });
    let labels: Vec<String> = kind.into_iter().chain(["coefficient"]).map(str::to_owned).collect();
    let (mut listed, mut begun, p) = (listed.into_iter().peekable(), 0, about.predictors);
    let rows = std::iter::from_fn(move || {
        let (name, term) = match listed.next_if(|&at| at / p < begun) {
            Some(at) => (about.names.feature(at % p), Term::Coefficient(at)),
            None if begun < outputs => {
                begun += 1;
                ("(intercept)".into(), Term::Intercept(begun - 1))
            }
            None => return None,
        };
        let output = kind.map(|_| text(about.output(begun - 1)));
        Some(output.into_iter().chain([text(name)]).chain(cells(term)).collect())
    });
    let count = labels.len();
    Table::new(labels.into_iter().chain(header), count, rows)
}

fn side_by_side<'a>(
    about: &'a About,
    models: Headed<'a>,
    listed: impl IntoIterator<Item = usize, IntoIter: 'a>,
) -> Table<'a> {
    let outputs = models.first().map_or(1, |(_, model)| model.outputs());
    let (header, models): (Vec<String>, Vec<&Linear>) = models.into_iter().unzip();
    let values: Vec<_> = models.iter().map(|model| flat(model)).collect();
    by_term(about, outputs, header, listed, move |term| {
        let value = |(model, values): (&&Linear, &Vec<(usize, f64)>)| match term {
            Term::Intercept(output) => model.intercepts()[output],
            Term::Coefficient(at) => {
                values.binary_search_by_key(&at, |each| each.0).map_or(0.0, |i| values[i].1)
            }
        };
        models.iter().zip(&values).map(|each| Style::Coefficient.of(value(each))).collect()
    })
}

/// Every coefficient of the models.
pub fn whole<'a>(about: &'a About, models: Headed<'a>) -> Table<'a> {
    let outputs = models.first().map_or(1, |(_, model)| model.outputs());
    side_by_side(about, models, 0..outputs * about.predictors)
}

/// Adds the models' coefficients to a page. Of too many, it lists the most used and then the strongest.
pub fn show<'a>(about: &'a About, models: Headed<'a>, page: &mut Page<'a>) {
    let outputs = models[0].1.outputs();
    let (count, noun) = (outputs * about.predictors, if outputs == 1 { "predictor" } else { "coefficient" });
    if count <= MOST_ROWS {
        page.table(whole(about, models));
        return;
    }
    let mut ranks: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
    for (at, value) in models.iter().flat_map(|(_, model)| flat(model)) {
        let [uses, size] = ranks.entry(at).or_default();
        *uses += 1.0;
        *size += value.abs() * about.units.get(&(at % about.predictors)).unwrap_or(&1.0);
    }
    page.table(side_by_side(about, models, page::foremost(ranks.keys().copied(), |at| ranks[&at])));
    page.line(match ranks.len() {
        used @ ..=MOST_ROWS => format!("Not listed, since always 0: {}.", page::counted(count - used, noun)),
        used => about.part(format_args!("the strongest of {used} {noun}s in use")),
    });
}
