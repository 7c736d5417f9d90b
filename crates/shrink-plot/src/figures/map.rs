//! The held-out score over α and λ.

use shrink_cv::{CrossValidation, Curve};

use super::choices::{self, LAMBDA_TITLE, RULES, Varied, measure_title};
use crate::draw::canvas::{Canvas, Dot};
use crate::draw::colour::{Colour, INK, RED, WHITE};
use crate::draw::key::{Symbol, colour_bar, key};
use crate::draw::numbers::{alike, brief};
use crate::draw::outline::Outline;
use crate::draw::panel::{Panel, WHOLE};
use crate::draw::scale::{Run, Scale, range};
use crate::{Figure, Result};

/// The number of colours. Neighbours of one colour are one rectangle, which keeps a large grid small.
const SHADES: usize = 48;
/// The most rows that are labelled.
const MOST_LABELS: usize = 16;
const MARKS: [Dot; 2] = [Dot::new(RED, 5.5).rimmed(INK), Dot::new(WHITE, 2.7).rimmed(INK)];

impl Figure {
    /// A heat map of the held-out score, with a row for each α and with `best` and `one_se` marked.
    ///
    /// Each row covers the λ of its own path. Colours change fastest near the best score.
    pub fn cv_map(cv: &CrossValidation) -> Result<Self> {
        let mut rows: Vec<&Curve> = cv.curves().iter().collect();
        rows.sort_by(|a, b| a.alpha.total_cmp(&b.alpha).then(a.gamma.total_cmp(&b.gamma)));
        let (labels, y_title) = row_labels(&rows, Varied::among(cv.curves()));
        let frame = [WHOLE[0], (50.0 * rows.len() as f64).clamp(170.0, WHOLE[1])];
        let x = Scale::log(rows.iter().flat_map(|curve| &curve.lambdas).copied(), Run::Left(frame[0]));
        let mut panel = Panel::new(x, Scale::rows(labels, Run::Up(frame[1])));

        let shading = Shading::new(cv);
        let mut tiles = vec![Outline::default(); SHADES];
        for (row, curve) in rows.iter().enumerate() {
            let edges = edges(&curve.lambdas, &panel.x);
            let [bottom, top] = [-0.5, 0.5].map(|side| panel.y.at(row as f64 + side));
            let shades: Vec<usize> = curve.mean.iter().map(|&mean| shading.shade(mean)).collect();
            let mut start = 0;
            for run in shades.chunk_by(|a, b| a == b) {
                tiles[run[0]].rectangle([edges[start], top], [edges[start + run.len()], bottom]);
                start += run.len();
            }
        }
        let colours: Vec<Colour> =
            (0..SHADES).map(|shade| Colour::graded(1.0 - shade as f64 / (SHADES - 1) as f64)).collect();
        tiles.iter().zip(&colours).for_each(|(tiles, &colour)| panel.canvas.tiles("cells", tiles, colour));
        for ((model, (rule, _)), dot) in choices::chosen(cv).into_iter().zip(RULES).zip(MARKS) {
            let row = rows.iter().position(|curve| choices::is_on(model, curve)).unwrap_or(0);
            panel.canvas.dots(rule, &[panel.at(model.lambda(), row as f64)], dot);
        }

        let title = measure_title(cv.measure());
        let mut canvas = Canvas::grid(&[panel.finish(LAMBDA_TITLE, Some(y_title))], 1);
        colour_bar(&mut canvas, frame, &colours, &shading.ticks(), title);
        key(&mut canvas, frame[0], &choices::entries(cv, MARKS.map(Symbol::Dot)));
        let caption = format!(
            "{title} on held-out rows, over {y_title} and λ. Lighter is better, and colours change fastest near \
             the best score. Each row covers the λ of its own path."
        );
        Ok(Self::new(canvas, caption))
    }
}

fn row_labels(rows: &[&Curve], varied: Varied) -> (Vec<Option<String>>, &'static str) {
    let label = |curve: &Curve| match varied {
        Varied { gamma: false, .. } => brief(curve.alpha),
        Varied { alpha: false, .. } => brief(curve.gamma),
        _ => format!("{}, {}", brief(curve.alpha), brief(curve.gamma)),
    };
    // Counted from the top, so that the lasso keeps its label.
    let stride = [1, 2, 5, 10].into_iter().find(|stride| rows.len() <= stride * MOST_LABELS);
    let stride = stride.unwrap_or(rows.len().div_ceil(10));
    let labels = rows
        .iter()
        .enumerate()
        .map(|(row, curve)| (rows.len() - 1 - row).is_multiple_of(stride).then(|| label(curve)));
    (
        labels.collect(),
        if !varied.gamma {
            "α"
        } else if varied.alpha {
            "α, γ"
        } else {
            "γ"
        },
    )
}

/// Where the cells of a row meet: midway between their λ. The outer cells reach as far out as in.
fn edges(lambdas: &[f64], x: &Scale) -> Vec<f64> {
    const LONE_REACH: f64 = 12.0;
    let places: Vec<f64> = lambdas.iter().map(|&lambda| x.at(lambda)).collect();
    let middles = places.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    // The cell of λ = 0 ends at the break in the axis.
    let inner: Vec<f64> = middles
        .zip(&lambdas[1..])
        .map(|(middle, &next)| x.gap().filter(|_| next == 0.0).unwrap_or(middle))
        .collect();
    let (first, last) = (places[0], places[places.len() - 1]);
    let start = inner.first().map_or(first - LONE_REACH, |edge| 2.0 * first - edge);
    let end = inner.last().map_or(last + LONE_REACH, |edge| 2.0 * last - edge);
    [start].into_iter().chain(inner).chain([end]).map(|edge| edge.clamp(0.0, x.length())).collect()
}

/// Colour goes with ln(1 + d/`unit`), where d is the distance from the best score: evenly over about one standard
/// error, where the choice is made, and by ratios beyond.
struct Shading {
    best: f64,
    worst: f64,
    /// Negative where larger scores are better.
    unit: f64,
}

impl Shading {
    fn new(cv: &CrossValidation) -> Self {
        let [least, most] =
            range(cv.curves().iter().flat_map(|curve| &curve.mean).copied()).unwrap_or_default();
        let (best, worst) = if cv.measure().larger_is_better() { (most, least) } else { (least, most) };
        let se = cv.error_of(cv.best()).and_then(|(_, se)| se).filter(|&se| se > 0.0);
        let unit = se.map_or((most - least) / 100.0, |se| (se / 4.0).max(1e-12 * (most - least)));
        Self { best, worst, unit: unit.copysign(worst - best) }
    }

    fn stretched(&self, score: f64) -> f64 {
        ((score - self.best) / self.unit).ln_1p()
    }

    /// From 0 at the best score to 1 at the worst.
    fn share(&self, score: f64) -> f64 {
        if self.best == self.worst { 0.0 } else { self.stretched(score) / self.stretched(self.worst) }
    }

    fn shade(&self, score: f64) -> usize {
        ((self.share(score) * SHADES as f64) as usize).min(SHADES - 1)
    }

    /// Round scores at about even steps along the bar, each at its true place.
    fn ticks(&self) -> Vec<(f64, String)> {
        if self.best == self.worst {
            return vec![(0.0, brief(self.best))];
        }
        let score = |share: f64| self.best + self.unit * (share * self.stretched(self.worst)).exp_m1();
        let tick = |share: f64| {
            // The score with the fewest digits that lies within this much of the place.
            const LEEWAY: f64 = 0.05;
            let [low, high] =
                range([score(share - LEEWAY), score(share + LEEWAY)]).filter(|[low, high]| low < high)?;
            let finest = (high - low).log10().floor() as i32;
            let steps = [(1.0, finest + 1), (5.0, finest), (1.0, finest)].into_iter();
            let rounded = steps
                .map(|(by, place)| (by * 10f64.powi(place), place))
                .map(|(step, place)| ((high / step).floor() * step, place));
            rounded.into_iter().find(|&(value, _)| value >= low)
        };
        let (values, places): (Vec<f64>, Vec<i32>) =
            [0.05, 0.275, 0.5, 0.725, 0.95].into_iter().filter_map(tick).unzip();
        let labels = alike(&values, places.into_iter().min().unwrap_or(0));
        values.iter().map(|&value| self.share(value)).zip(labels).collect()
    }
}
