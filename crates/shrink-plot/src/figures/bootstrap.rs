//! Bootstrap intervals, a row for each coefficient.

use shrink_cv::Bootstrap;

use crate::draw::canvas::{Anchor, Canvas, Dot, Label};
use crate::draw::colour::{BLUE, Pen, WHITE, ZERO};
use crate::draw::key::{Symbol, key};
use crate::draw::numbers::{brief, count};
use crate::draw::outline::Outline;
use crate::draw::panel::Panel;
use crate::draw::scale::{Run, Scale};
use crate::error::check_length;
use crate::{Columns, Figure, Result};

/// The most rows that fit a page.
const MOST_ROWS: usize = 30;
const WIDTH: f64 = 400.0;
const INTERVAL: Pen = Pen::new(BLUE, 1.5);
const ESTIMATE: Dot = Dot::new(BLUE, 3.0).rimmed(BLUE);
const LEFT_OUT: Dot = Dot::new(WHITE, 3.0).rimmed(BLUE);

impl Figure {
    /// Each coefficient with its percentile interval, and the share of replicates that selected it if any did not.
    ///
    /// Of more than 30 coefficients, those that are most standard errors from 0 are shown.
    pub fn bootstrap(bootstrap: &Bootstrap, columns: &Columns) -> Result<Self> {
        let Bootstrap { model, lower, upper, se, level, selected_share: shares, .. } = bootstrap;
        columns.check(model)?;
        let (coefficients, predictors) = (model.coefficients(), columns.names.len());
        for list in [lower, upper, se, shares] {
            check_length("a list of the bootstrap", coefficients.len(), list.len())?;
        }
        let scaled = |values: &[f64], at: usize| columns.scaled(at % predictors, values[at]);

        // From the bottom of the figure up.
        let mut rows: Vec<usize> = (0..coefficients.len()).rev().collect();
        if rows.len() > MOST_ROWS {
            let clarity =
                |at: usize| if coefficients[at] == 0.0 { 0.0 } else { coefficients[at].abs() / se[at] };
            rows.select_nth_unstable_by(MOST_ROWS, |&a, &b| {
                clarity(b).total_cmp(&clarity(a)).then(shares[b].total_cmp(&shares[a])).then(a.cmp(&b))
            });
            rows.truncate(MOST_ROWS);
            let by_estimate = |a, b| scaled(&coefficients, a).total_cmp(&scaled(&coefficients, b));
            rows.sort_by(|&a, &b| by_estimate(a, b).then(shares[a].total_cmp(&shares[b])).then(b.cmp(&a)));
        }
        let name = |&at: &usize| match columns.names[at % predictors] {
            name if model.outputs() == 1 => Some(name.to_owned()),
            name => Some(format!("{name} ({})", columns.output(at / predictors))),
        };
        let values =
            rows.iter().flat_map(|&at| [&coefficients, lower, upper].map(|values| scaled(values, at)));
        let height = (17.0 * rows.len() as f64).max((28.0 * rows.len() as f64).clamp(60.0, 300.0));
        let y = Scale::rows(rows.iter().map(name).collect(), Run::Up(height));
        let mut panel = Panel::new(Scale::linear(values.chain([0.0]), Run::Right(WIDTH)), y);

        panel.vertical("zero", 0.0, ZERO);
        let selects = rows.iter().any(|&at| shares[at] < 1.0);
        let (mut intervals, mut estimates, mut left_out) = (Outline::default(), Vec::new(), Vec::new());
        for (row, &at) in rows.iter().enumerate() {
            let [low, high, estimate] =
                [lower, upper, &coefficients].map(|values| panel.at(scaled(values, at), row as f64));
            intervals.line(&[low, high]);
            if coefficients[at] == 0.0 { &mut left_out } else { &mut estimates }.push(estimate);
            if selects {
                panel.canvas.text(
                    "share",
                    [WIDTH + 48.0, low[1]],
                    Label::new(&percent(shares[at]), Anchor::End),
                );
            }
        }
        panel.canvas.stroke("interval", &intervals, INTERVAL);
        panel.canvas.dots("estimate", &estimates, ESTIMATE);
        panel.canvas.dots("left-out", &left_out, LEFT_OUT);
        if selects {
            panel.canvas.text("share-title", [WIDTH + 32.0, -9.0], Label::new("Selected", Anchor::Middle));
        }

        let coverage = format!("{}%", (1e8 * level).round() / 1e6);
        let mut entries = vec![(Symbol::Line(INTERVAL), format!("{coverage} percentile interval"))];
        entries.extend((!estimates.is_empty()).then(|| (Symbol::Dot(ESTIMATE), "Estimate".to_owned())));
        entries.extend((!left_out.is_empty()).then(|| (Symbol::Dot(LEFT_OUT), "Estimate of 0".to_owned())));
        let mut canvas = Canvas::grid(&[panel.finish(columns.quantity(), Some(""))], 1);
        key(&mut canvas, WIDTH, &entries);
        let mut caption = format!(
            "{}s at α = {} and λ = {}, with {coverage} bootstrap percentile intervals. These describe the shrunken \
             estimator, and are not confidence intervals for the true coefficients.",
            columns.quantity(),
            brief(model.alpha()),
            brief(model.lambda())
        );
        if selects {
            caption += " On the right is the share of replicates in which each was not 0.";
        }
        if rows.len() < coefficients.len() {
            let all = count(coefficients.len());
            caption +=
                &format!(" Of {all} coefficients, the {MOST_ROWS} most standard errors from 0 are shown.");
        }
        Ok(Self::new(canvas, caption))
    }
}

/// Only all is 100%, and only none is 0%.
fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 99.0 && share < 1.0 => ">99%".to_owned(),
        percent if percent < 1.0 && share > 0.0 => "<1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}
