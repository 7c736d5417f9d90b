//! All the methods, scored on the same folds.

use shrink::compare::{Compared, Difference, Method, Performance};
use shrink::{Comparison, Device, Problem};

use super::{Described, Kept};
use crate::estimator::with;
use crate::outcome::About;
use crate::page::Page;
use crate::remarks::Remarks;
use crate::table::{number, text};
use crate::value::{Fields, fields};
use crate::{Cell, Error, Job, Labels, Result, Style, Table, Value};

pub(super) fn run(job: &Job, problem: &Problem, labels: Labels, remarks: &mut Remarks) -> Result<Compared> {
    let options = &job.options;
    let outer = options.outer_folds(labels);
    // Once the outer folds are known to be sound, any trouble with folds is that of the inner ones.
    outer.clone().repeats(1).assign(problem)?;
    let inner = options.tuning_folds(options.inner_folds.or(options.leave_one_out.then_some(10)), labels);
    let mut comparison = Comparison::new().backend(job.opened()?);
    comparison = comparison.inner(inner.repeats(1)).measure(options.measured().into());
    comparison = with(comparison, options.alpha.clone(), Comparison::alphas);
    comparison = with(comparison, options.budget(), Comparison::memory_budget);
    comparison = with(comparison, job.watcher(), Comparison::monitor);
    let compared = comparison.run(problem, outer).map_err(|error| Error::inside(error, &job.spelling))?;

    if let Some(moved) = ran(&compared).find(|each| each.device.after.is_some()) {
        remarks.on_device(&moved.device);
    }
    if !ran(&compared).all(|each| each.converged) {
        remarks.warn("not every penalised model reached the tolerance");
    }
    Ok(compared)
}

fn ran(compared: &Compared) -> impl Iterator<Item = &Performance> {
    compared.methods().iter().filter_map(|(_, outcome)| outcome.as_ref().ok())
}

/// `lead` stands where the best method's distance from the best would.
fn methods<'a>(compared: &'a Compared, about: &About, lead: Cell) -> Table<'a> {
    let best = compared.best();
    let row = move |&(method, _): &(Method, _)| {
        let (own, above) = (compared.get(method), compared.difference(method, best));
        let (gap, se) = match method == best {
            true => (lead.clone(), Cell::Blank),
            false => (number(above.map(|above| above.mean)), number(above.and_then(|above| above.se))),
        };
        let (mean, size) = (number(own.map(|own| own.mean)), Style::Fixed(1).of(own.map(|own| own.size)));
        vec![text(method), mean, number(own.and_then(|own| own.se)), size, gap, se]
    };
    let header = ["method", about.options.measured().word(), "se", "size", "above best", "paired se"];
    Table::new(header, 1, compared.methods().iter().map(row))
}

/// Names a winner only if the paired folds bear it out.
fn verdict(ridge_minus_lasso: Option<Difference>, about: &About) -> String {
    let Some(difference) = ridge_minus_lasso else {
        return "They did not both run.".to_owned();
    };
    let (leader, winner) =
        if difference.mean > 0.0 { ("the lasso", "The lasso") } else { ("ridge", "Ridge") };
    let (measure, gap) = (about.options.measured(), number(difference.mean.abs()));
    let lead = format!("the {measure} of {leader} is lower by {gap}");
    match difference.margin.map(number) {
        _ if difference.mean == 0.0 => "Either: their errors are equal.".to_owned(),
        None => {
            let repeats = about.spelling.name("repeats");
            format!("Here {lead}, but one hold-out cannot tell that from chance; use folds or {repeats}.")
        }
        Some(margin) if difference.is_clear() => {
            format!("{winner}: its {measure} is lower by {gap}, beyond the 95% margin of {margin}.")
        }
        Some(margin) => format!("These folds cannot tell: {lead}, within the 95% margin of {margin}."),
    }
}

impl Described for Compared {
    fn device(&self) -> Option<&Device> {
        ran(self).next().map(|each| &each.device)
    }

    fn fields<'a>(&'a self, about: &'a About) -> Fields<'a> {
        let methods = || self.methods().iter();
        let each = || methods().map(|(_, outcome)| outcome.as_ref().ok());
        let difference = |first, second| {
            let found = self.difference(first, second)?;
            Some(fields! { mean: found.mean, se: found.se, margin: found.margin, clear: found.is_clear() })
        };
        fields! {
            measure: about.options.measured().word(),
            method: Value::list(methods().map(|(method, _)| method.to_string())),
            mean: Value::numbers(each().map(|each| Some(each?.mean))),
            se: Value::numbers(each().map(|each| each?.se)),
            size: Value::numbers(each().map(|each| Some(each?.size))),
            scores: Value::list(each().map(|each| Some(&each?.scores))),
            above_best: Value::list(methods().map(|&(method, _)| difference(method, self.best()))),
            absent: Value::list(methods().map(|(_, outcome)| outcome.as_ref().err().map(ToString::to_string))),
            best: self.best().to_string(),
            ridge_minus_lasso: difference(Method::Ridge, Method::Lasso),
            converged: ran(self).all(|each| each.converged),
        }
    }

    fn page<'a>(&'a self, about: &'a About, page: &mut Page<'a>) {
        page.line("Each method is scored on the same folds, and tuned inside them").gap();
        page.table(methods(self, about, text("best")));
        page.line("The size is the mean number of predictors, or of components.");
        for (method, outcome) in self.methods() {
            if let Err(why) = outcome {
                page.line(format!("A dash for {method}: {why}."));
            }
        }
        let verdict = verdict(self.difference(Method::Ridge, Method::Lasso), about);
        page.gap().line(format!("Ridge or lasso? {verdict}"));
    }

    fn table<'a>(&'a self, about: &'a About, _: &str) -> Table<'a> {
        methods(self, about, number(0.0))
    }

    fn kept(&self) -> Kept<'_> {
        Kept::default()
    }
}
