//! The ridge trace, and the trade of variance for bias.

use shrink_core::log_spaced;
use shrink_stats::ridge::{Absent, Analysis, Fit};

use super::choices::RULES;
use crate::draw::Point;
use crate::draw::canvas::{Canvas, Dot};
use crate::draw::colour::{BLUE, INK, Pen, RED, WHITE};
use crate::draw::key::{Symbol, key};
use crate::draw::lines::{FEW_POINTS, Line, Lines};
use crate::draw::numbers::brief;
use crate::draw::panel::{PART, Panel, WHOLE};
use crate::draw::scale::{Run, Scale, range};
use crate::error::check_not_negative;
use crate::{Columns, Figure, Result};

const K_TITLE: &str = "k (log scale)";
const CHOSEN: Pen = RULES[0].1;
const LEAST: Dot = Dot::new(WHITE, 3.5).rimmed(INK);

/// Values of k that show the whole of a ridge trace: 0, and then from one that shrinks no component by more than
/// a thousandth to one that leaves a hundredth of the strongest.
pub fn trace_ks(eigenvalues: &[f64]) -> Vec<f64> {
    let positive = range(eigenvalues.iter().copied().filter(|&value| value > 0.0));
    let grid = positive.map(|[least, most]| log_spaced(1e-3 * least, 1e2 * most, 99));
    [0.0].into_iter().chain(grid.into_iter().flatten()).collect()
}

impl Figure {
    /// The scaled coefficients of each fit in the analysis, against k and against the effective degrees of freedom.
    ///
    /// Analyse a grid such as [`trace_ks`]. `chosen` is a k to mark, which need not be on it.
    pub fn ridge_trace(analysis: &Analysis, columns: &Columns, chosen: Option<f64>) -> Result<Self> {
        let fits = descending(analysis, chosen)?;
        columns.check(&fits[0].model)?;
        let line =
            |column| Line { column, values: fits.iter().map(|fit| fit.scaled[column].value).collect() };
        let lines = Lines::new((0..columns.names.len()).map(line).collect(), WHOLE[1], &mut Vec::new());
        let (ks, dfs): (Vec<f64>, Vec<f64>) = fits.iter().map(|fit| (fit.k, fit.df)).unzip();
        let chosen_df = chosen.map(|k| analysis.shrinkage(k).iter().sum::<f64>());

        let panel = |x: Scale, xs: &[f64], mark: Option<f64>| {
            let mut panel = Panel::new(x, Scale::linear(lines.range, Run::Up(WHOLE[1])));
            lines.draw(&mut panel, xs);
            mark.inspect(|&x| panel.vertical("chosen", x, CHOSEN));
            panel
        };
        let left = panel(Scale::log(ks.iter().copied().chain(chosen), Run::Right(PART[0])), &ks, chosen);
        let mut right =
            panel(Scale::linear(dfs.iter().copied().chain(chosen_df), Run::Right(PART[0])), &dfs, chosen_df);
        lines.name(&mut right, dfs[dfs.len() - 1], &columns.names);
        let panels = [
            left.finish(K_TITLE, Some("Scaled coefficient")),
            right.finish("Effective degrees of freedom", None),
        ];

        let mut canvas = Canvas::grid(&panels, 2);
        if let Some((k, df)) = chosen.zip(chosen_df) {
            let text = format!("chosen: k = {}, df = {}", brief(k), brief(df));
            key(&mut canvas, 2.0 * PART[0] + 24.0, &[(Symbol::Line(CHOSEN), text)]);
        }
        let caption = "The ridge trace: the coefficients of the predictors scaled to length 1, against k and against \
                       the effective degrees of freedom.";
        Ok(Self::new(
            canvas,
            caption.to_owned() + &if lines.crowded() { Lines::crowd_remark() } else { String::new() },
        ))
    }

    /// The summed variance, squared bias and mean squared error of the scaled coefficients, against k.
    ///
    /// Analyse a grid such as [`trace_ks`]. Where least squares has no single solution the bias cannot be estimated,
    /// and only the variance is drawn.
    pub fn bias_variance(analysis: &Analysis, chosen: Option<f64>) -> Result<Self> {
        let fits = descending(analysis, chosen)?;
        let series = |of: fn(&Fit) -> std::result::Result<f64, Absent>| -> Vec<Point> {
            fits.iter().filter_map(|fit| Some([fit.k, of(fit).ok()?])).collect()
        };
        let all = [
            ("variance", "Variance", Pen::new(BLUE, 1.6), series(|fit| fit.variance)),
            ("bias", "Squared bias", Pen::new(RED, 1.6), series(|fit| fit.bias2)),
            ("mse", "MSE", Pen::new(INK, 2.0), series(|fit| fit.mse)),
        ];
        let least = all[2].3.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]));
        let values = all.iter().flat_map(|(.., points)| points).map(|point| point[1]);
        let [lowest, most] = range(values).unwrap_or_default();

        // On a linear axis, the steep end of one curve would flatten the dip that the figure is there to show.
        let floor = least
            .filter(|least| least[1] > 0.0 && most > 10.0 * least[1])
            .map(|least| lowest.max(least[1] / 30.0));
        let run = Run::Up(WHOLE[1]);
        let y = floor.map_or_else(|| Scale::linear([0.0, most], run), |floor| Scale::log([floor, most], run));
        let mut panel =
            Panel::new(Scale::log(fits.iter().map(|fit| fit.k).chain(chosen), Run::Right(WHOLE[0])), y);

        let (mut curves, mut marks) = (Vec::new(), Vec::new());
        for (class, name, pen, values) in all.iter().rev().filter(|(.., values)| !values.is_empty()) {
            let points: Vec<Point> = values.iter().map(|&[k, value]| panel.at(k, value)).collect();
            // What lies below a log axis is left out.
            let below = |point: &Point| point[1] >= WHOLE[1];
            for stretch in points.split(below).filter(|stretch| !stretch.is_empty()) {
                panel.canvas.line(class, stretch, *pen);
                if points.len() <= FEW_POINTS {
                    panel.canvas.dots("points", stretch, Dot::new(pen.colour, 2.5));
                }
            }
            curves.insert(0, (Symbol::Line(*pen), (*name).to_owned()));
        }
        if let Some(k) = chosen {
            panel.vertical("chosen", k, CHOSEN);
            marks.push((Symbol::Line(CHOSEN), format!("chosen: k = {}", brief(k))));
        }
        let mut caption =
            "The variance, squared bias and mean squared error (MSE) of the scaled coefficients, summed \
                           over the predictors. "
                .to_owned();
        if let Some([k, mse]) = least {
            panel.canvas.dots("least", &[panel.at(k, mse)], LEAST);
            marks.push((Symbol::Dot(LEAST), format!("least MSE on the grid: k = {}", brief(k))));
            caption += "The bias is estimated from least squares, which overstates it on average.";
        } else if let Err(reason) = fits[0].mse {
            caption += &format!("The MSE has no estimate: {reason}.");
            panel.heading(if curves.is_empty() {
                "Neither variance nor bias can be estimated"
            } else {
                "The bias cannot be estimated"
            });
        }
        let y_title =
            if floor.is_some() { "Sum over coefficients (log scale)" } else { "Sum over coefficients" };
        let mut canvas = Canvas::grid(&[panel.finish(K_TITLE, Some(y_title))], 1);
        key(&mut canvas, WHOLE[0], &curves);
        key(&mut canvas, WHOLE[0], &marks);
        Ok(Self::new(canvas, caption))
    }
}

/// The fits, largest k first, once the arguments are known to be sound. There is at least one.
fn descending(analysis: &Analysis, chosen: Option<f64>) -> Result<Vec<&Fit>> {
    check_not_negative("k", chosen)?;
    if analysis.fits.is_empty() {
        return Err(shrink_core::Error::Empty { what: "values of k" }.into());
    }
    let mut fits: Vec<&Fit> = analysis.fits.iter().collect();
    fits.sort_by(|a, b| b.k.total_cmp(&a.k));
    Ok(fits)
}
