//! Held-out error against λ, or against the number of principal components.

use shrink_cv::{CrossValidation, Curve, Measure};
use shrink_stats::pcr::Validated;

use super::choices::{self, LAMBDA_TITLE, NONZERO_TITLE, RULES, Varied, measure_title};
use crate::draw::Point;
use crate::draw::canvas::{Canvas, Dot};
use crate::draw::colour::{Colour, Pen, RED, SILVER, WASH};
use crate::draw::key::{Symbol, colour_bar, key};
use crate::draw::lines::FEW_POINTS;

use crate::draw::numbers::counted;
use crate::draw::outline::Outline;
use crate::draw::panel::{Panel, WHOLE};
use crate::draw::scale::{Run, Scale, range};
use crate::{Figure, Result};

/// The most curves that a key names. More are told apart by a colour bar.
const MOST_IN_KEY: usize = 7;
/// Beyond this many points, bars would merge, so a band is drawn. An automatic grid has no more.
const MOST_BARS: usize = 200;
/// Errors that differ by more than this factor get a log axis, on which the least can still be seen.
const WIDE_RANGE: f64 = 100.0;
const MEAN_LINE: Pen = Pen::new(RED, 2.2);

impl Figure {
    /// The held-out score against λ, with `best` and `one_se` marked.
    ///
    /// The curve of the best α has bars of one standard error, and each other α is a line.
    pub fn cv_curve(cv: &CrossValidation) -> Result<Self> {
        let (curves, varied) = (cv.curves(), Varied::among(cv.curves()));
        let best = curves.iter().position(|curve| choices::is_on(cv.best(), curve)).unwrap_or(0);
        let errors =
            Errors { xs: &curves[best].lambdas, mean: &curves[best].mean, se: curves[best].se.as_deref() };
        let x = Scale::log(curves.iter().flat_map(|curve| &curve.lambdas).copied(), Run::Left(WHOLE[0]));
        let (y, y_title) = errors.axis(curves.iter().flat_map(|curve| &curve.mean).copied(), cv.measure());
        let mut panel = Panel::new(x, y);

        let shades = Shades::new(curves, varied);
        let name = |curve: &Curve| varied.terms(curve.alpha, curve.gamma).collect::<Vec<_>>().join(", ");
        let mut entries = Vec::new();
        errors.draw_bars(&mut panel);
        for (index, curve) in curves.iter().enumerate() {
            if index == best {
                entries.push((errors.symbol(), name(curve)));
                continue;
            }
            // The second pen of a series is red, as the best curve is.
            let other = index - usize::from(index > best);
            let pen = shades.as_ref().map_or(Pen::series(other + other.min(1)), |shades| shades.pen(curve));
            let points = panel.points(&curve.lambdas, &curve.mean);
            panel.canvas.line("curve", &points, pen);
            if points.len() <= FEW_POINTS {
                panel.canvas.dots("points", &points, Dot::new(pen.colour, 2.0));
            }
            entries.extend(shades.is_none().then(|| (Symbol::Line(pen), name(curve))));
        }
        errors.draw_means(&mut panel);
        choices::chosen(cv)
            .iter()
            .zip(RULES)
            .for_each(|(model, (rule, pen))| panel.vertical(rule, model.lambda(), pen));

        let models = cv.path().models();
        let (lambdas, counts): (Vec<f64>, Vec<usize>) =
            models.iter().map(|model| (model.lambda(), model.nonzero())).unzip();
        let at_best = if curves.len() > 1 { format!(" at {}", name(&curves[best])) } else { String::new() };
        let counted = if cv.best().outputs() == 1 { NONZERO_TITLE } else { "Predictors in use" };
        panel.counts(&format!("{counted}{at_best}"), &lambdas, &counts);
        let mut canvas = Canvas::grid(&[panel.finish(LAMBDA_TITLE, Some(&y_title))], 1);
        if let Some(shades) = shades {
            shades.draw_bar(&mut canvas);
        }
        if curves.len() > 1 {
            key(&mut canvas, WHOLE[0], &entries);
        }
        key(&mut canvas, WHOLE[0], &choices::entries(cv, choices::rule_lines()));
        Ok(Self::new(canvas, errors.caption(cv.measure(), "λ", &at_best)))
    }

    /// The held-out error against the number of principal components.
    pub fn pcr_curve(validated: &Validated) -> Result<Self> {
        let (fits, measure) = (&validated.whole.fits, validated.measure);
        let mut order: Vec<usize> = (0..fits.len()).collect();
        order.sort_by_key(|&index| fits[index].components);
        let sorted = |values: &[f64]| -> Vec<f64> { order.iter().map(|&index| values[index]).collect() };
        let xs: Vec<f64> = order.iter().map(|&index| fits[index].components as f64).collect();
        let (mean, se) = (sorted(&validated.mean), validated.se.as_deref().map(sorted));
        let errors = Errors { xs: &xs, mean: &mean, se: se.as_deref() };

        let (y, y_title) = errors.axis(mean.iter().copied(), measure);
        let mut panel = Panel::new(Scale::whole(xs.iter().copied(), Run::Right(WHOLE[0])), y);
        errors.draw_bars(&mut panel);
        errors.draw_means(&mut panel);
        let mut entries = Vec::new();
        for (fit, (rule, pen)) in [validated.best(), validated.one_se()].into_iter().zip(RULES) {
            panel.vertical(rule, fit.components as f64, pen);
            entries.push((Symbol::Line(pen), format!("{rule}: {}", counted(fit.components, "component"))));
        }
        let mut canvas = Canvas::grid(&[panel.finish("Principal components", Some(&y_title))], 1);
        key(&mut canvas, WHOLE[0], &entries);
        Ok(Self::new(canvas, errors.caption(measure, "the number of principal components", "")))
    }
}

/// Mean scores with their standard errors, in order along x.
struct Errors<'a> {
    xs: &'a [f64],
    mean: &'a [f64],
    se: Option<&'a [f64]>,
}

impl Errors<'_> {
    /// Each mean less and plus its standard error.
    fn intervals(&self) -> impl Iterator<Item = [f64; 2]> {
        self.mean.iter().zip(self.se.unwrap_or_default()).map(|(mean, se)| [mean - se, mean + se])
    }

    /// An axis that holds these errors and all `means`, and its title.
    fn axis(&self, means: impl Iterator<Item = f64>, measure: Measure) -> (Scale, String) {
        let [least, most] = range(means).unwrap_or_default();
        let (values, run) = (self.intervals().flatten().chain([least, most]), Run::Up(WHOLE[1]));
        if least > 0.0 && most > WIDE_RANGE * least {
            let scale = Scale::log(values.filter(|&value| value > least / 10.0), run);
            return (scale, format!("{} (log scale)", measure_title(measure)));
        }
        (Scale::linear(values, run), measure_title(measure).to_owned())
    }

    fn draw_bars(&self, panel: &mut Panel) {
        let ends = self.xs.iter().zip(self.intervals()).map(|(&x, ends)| ends.map(|y| panel.at(x, y)));
        let ends: Vec<[Point; 2]> = ends.collect();
        if ends.len() > MOST_BARS {
            return panel.canvas.fill("band", &Outline::of_band(&ends), WASH);
        }
        let cap = (0.35 * WHOLE[0] / ends.len() as f64).min(3.5);
        let (mut bars, mut caps) = (Outline::default(), Outline::default());
        for ends in &ends {
            bars.line(ends);
            ends.iter().for_each(|&[x, y]| caps.line(&[[x - cap, y], [x + cap, y]]));
        }
        let pen = Pen::new(SILVER, if ends.len() > 100 { 0.6 } else { 0.9 });
        panel.canvas.stroke("error", &bars, pen);
        panel.canvas.stroke("caps", &caps, pen);
    }

    fn symbol(&self) -> Symbol {
        match self.xs.len() {
            count if count > MOST_BARS => Symbol::Line(MEAN_LINE),
            count => Symbol::Dot(Dot::new(RED, if count > 40 { 1.8 } else { 3.0 })),
        }
    }

    fn draw_means(&self, panel: &mut Panel) {
        let points = panel.points(self.xs, self.mean);
        match self.symbol() {
            Symbol::Line(pen) => panel.canvas.line("mean", &points, pen),
            Symbol::Dot(dot) => {
                panel.canvas.line("join", &points, MEAN_LINE.width(0.6));
                panel.canvas.dots("mean", &points, dot);
            }
        }
    }

    fn caption(&self, measure: Measure, against: &str, at: &str) -> String {
        let start = format!("{} on held-out rows, against {against}.", measure_title(measure));
        if self.se.is_none() {
            return start;
        }
        let shape = if self.xs.len() > MOST_BARS { "The band spans" } else { "Bars span" };
        format!(
            "{start} {shape} one standard error either side of the mean{at}. \
             one_se is the simplest model within one standard error of the best."
        )
    }
}

/// Colours for curves that are too many to name: by α, or by γ if there is one α.
struct Shades {
    by_alpha: bool,
    range: [f64; 2],
}

impl Shades {
    fn new(curves: &[Curve], varied: Varied) -> Option<Self> {
        let range = range(curves.iter().map(|curve| if varied.alpha { curve.alpha } else { curve.gamma }))?;
        (curves.len() > MOST_IN_KEY && range[0] < range[1]).then_some(Self { by_alpha: varied.alpha, range })
    }

    /// The lightest colours would be lost on white.
    fn colour(share: f64) -> Colour {
        Colour::graded(0.9 * share)
    }

    fn pen(&self, curve: &Curve) -> Pen {
        let ([low, high], value) = (self.range, if self.by_alpha { curve.alpha } else { curve.gamma });
        Pen::new(Self::colour((value - low) / (high - low)), 0.8)
    }

    fn draw_bar(&self, canvas: &mut Canvas) {
        let colours: Vec<Colour> = (0..32).map(|step| Self::colour(f64::from(step) / 31.0)).collect();
        let ticks = Scale::filled(self.range, Run::Up(WHOLE[1])).ticks().into_iter();
        let ticks: Vec<(f64, String)> = ticks.map(|tick| (1.0 - tick.at / WHOLE[1], tick.label)).collect();
        colour_bar(canvas, WHOLE, &colours, &ticks, if self.by_alpha { "α" } else { "γ" });
    }
}
