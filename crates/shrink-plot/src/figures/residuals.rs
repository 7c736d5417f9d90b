//! Residuals against fitted values.

use shrink_core::Error;

use super::density::Density;
use crate::draw::Point;
use crate::draw::canvas::{Canvas, Dot};
use crate::draw::colour::{BLUE, Colour, INK, Pen, RED};
use crate::draw::key::{Symbol, colour_bar, key};
use crate::draw::numbers::{count, counted};
use crate::draw::outline::Outline;
use crate::draw::panel::{Panel, WHOLE};
use crate::draw::scale::{Run, Scale};
use crate::error::check_length;
use crate::{Figure, Result};

/// The most rows that are drawn as points.
const MOST_POINTS: usize = 5000;
const TREND: Pen = Pen::new(RED, 1.8);

/// Gathers residuals a chunk at a time, in under 300 kB however many there are.
///
/// Up to 5,000 rows are drawn as points. More are counted in small cells, so that every outlier still shows.
#[derive(Clone, Debug)]
pub struct Residuals {
    title: String,
    rows: usize,
    /// The first rows.
    points: Vec<Point>,
    density: Option<Density>,
}

impl Default for Residuals {
    fn default() -> Self {
        Self::new()
    }
}

impl Figure {
    /// Residuals against fitted values, with their local mean. [`Residuals`] takes them in chunks.
    pub fn residuals(fitted: &[f64], residuals: &[f64]) -> Result<Self> {
        let mut all = Residuals::new();
        all.add(fitted, residuals)?;
        all.figure()
    }
}

impl Residuals {
    /// No rows yet.
    pub fn new() -> Self {
        Self { title: "Residual".to_owned(), rows: 0, points: Vec::new(), density: None }
    }

    /// Gives the y axis another title than "Residual".
    #[must_use]
    pub fn named(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Takes more rows, or none of them if any value is not finite.
    pub fn add(&mut self, fitted: &[f64], residuals: &[f64]) -> Result<()> {
        check_length("the list of residuals", fitted.len(), residuals.len())?;
        if fitted.is_empty() {
            return Ok(());
        }
        let ranges = [self.range_of("the fitted value", fitted)?, self.range_of("the residual", residuals)?];
        let density = self.density.get_or_insert_with(|| Density::new(ranges));
        density.widen(ranges);
        density.add(fitted, residuals);
        let room = MOST_POINTS - self.points.len();
        self.points.extend(fitted.iter().zip(residuals).take(room).map(|(&x, &y)| [x, y]));
        self.rows += fitted.len();
        Ok(())
    }

    fn range_of(&self, what: &'static str, values: &[f64]) -> Result<[f64; 2]> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (row, &value) in values.iter().enumerate() {
            // New extremes are rare, so this branch is cheaper than a chain of minima.
            if !(low..=high).contains(&value) {
                if !value.is_finite() {
                    return Err(Error::NonFinite { what, row: self.rows + row, value }.into());
                }
                (low, high) = (low.min(value), high.max(value));
            }
        }
        Ok([low, high])
    }

    /// The figure of the rows so far.
    pub fn figure(&self) -> Result<Figure> {
        let density = self.density.as_ref().ok_or(Error::Empty { what: "rows" })?;
        let reach = density.y.range[0].abs().max(density.y.range[1].abs());
        let x = Scale::linear(density.x.range, Run::Right(WHOLE[0]));
        let y =
            Scale::linear(density.y.range.into_iter().chain([-0.1 * reach, 0.1 * reach]), Run::Up(WHOLE[1]));
        let mut panel = Panel::new(x, y);
        let mut caption = format!("{} against fitted value, for {}.", self.title, counted(self.rows, "row"));
        if self.rows > MOST_POINTS {
            draw_cells(&mut panel, density);
            caption += " Each cell is coloured by the number of rows in it.";
        } else {
            let points: Vec<Point> = self.points.iter().map(|&[x, y]| panel.at(x, y)).collect();
            let (radius, opacity) = if self.rows > 1000 { (1.6, 0.35) } else { (2.4, 0.55) };
            panel.canvas.dots("points", &points, Dot { opacity, ..Dot::new(BLUE, radius) });
        }
        panel.horizontal("zero", 0.0, Pen::new(INK, 0.7).dashed());
        let trend = trend(&panel, density);
        panel.canvas.line("trend", &trend, TREND);
        let mut canvas = Canvas::grid(&[panel.finish("Fitted value", Some(&self.title))], 1);
        if !trend.is_empty() {
            key(&mut canvas, WHOLE[0], &[(Symbol::Line(TREND), "Local mean".to_owned())]);
        }
        Ok(Figure::new(canvas, caption))
    }
}

/// A colour for each doubling of the count. Lone rows are the darkest, so that they stand out on white.
fn draw_cells(panel: &mut Panel, density: &Density) {
    // Equal values have cells of no width.
    const LEAST_SIDE: f64 = 2.0;
    let side = |scale: &Scale, edges: [f64; 2]| {
        let [start, end] = edges.map(|edge| scale.at(edge));
        if (end - start).abs() < LEAST_SIDE / 2.0 {
            [start - LEAST_SIDE, start + LEAST_SIDE]
        } else {
            [start, end]
        }
    };
    let mut tiles: Vec<Outline> = Vec::new();
    let rows: Vec<i64> = density.y.cells().collect();
    for column in density.x.cells() {
        let level = |row: i64| density.strip(column).count(row).checked_ilog2().map(|level| level as usize);
        let [left, right] = side(&panel.x, [column, column + 1].map(|cell| density.x.edge(cell)));
        for run in rows.chunk_by(|&a, &b| level(a) == level(b)) {
            let Some(level) = level(run[0]) else { continue };
            let [bottom, top] =
                side(&panel.y, [run[0], run[run.len() - 1] + 1].map(|cell| density.y.edge(cell)));
            tiles.resize(tiles.len().max(level + 1), Outline::default());
            tiles[level].rectangle([left, top], [right, bottom]);
        }
    }
    let levels = tiles.len() as f64;
    let colours: Vec<Colour> =
        (0..tiles.len()).map(|level| Colour::graded((level as f64 + 0.5) / levels)).collect();
    tiles.iter().zip(&colours).for_each(|(tiles, &colour)| panel.canvas.tiles("cells", tiles, colour));
    let powers = (0..20).map(|exponent| 10u64.pow(exponent));
    let ticks = powers
        .map(|rows| ((rows as f64).log2() / levels, rows as usize))
        .take_while(|&(share, _)| share <= 1.0);
    let ticks: Vec<(f64, String)> = ticks.map(|(share, rows)| (share, count(rows))).collect();
    colour_bar(&mut panel.canvas, WHOLE, &colours, &ticks, "Rows in a cell");
}

/// A local linear regression on the means of the strips, with a Gaussian kernel. It covers the fitted values that
/// have enough rows near them, and is empty if there are too few.
fn trend(panel: &Panel, density: &Density) -> Vec<Point> {
    let strips =
        density.x.cells().map(|cell| density.strip(cell)).map(|strip| (strip.total() as f64, strip.sums));
    let means: Vec<(f64, Point)> = strips
        .filter(|(rows, sums)| *rows > 0.0 && sums.iter().all(|sum| sum.is_finite()))
        .map(|(rows, [x, y])| (rows, panel.at(x / rows, y / rows)))
        .collect();
    let all: f64 = means.iter().map(|(rows, _)| rows).sum();
    let bandwidth = WHOLE[0] * (0.25 * all.powf(-0.2)).max(0.04);
    let least_rows = all.sqrt().clamp(8.0, 50.0);
    let fit = |&(_, [at, _]): &(f64, Point)| {
        let [mut w, mut wx, mut wxx, mut wy, mut wxy] = [0.0; 5];
        for &(rows, [x, y]) in &means {
            let x = (x - at) / bandwidth;
            let weight = rows * (-0.5 * x * x).exp();
            [w, wx, wxx, wy, wxy] =
                [w + weight, wx + weight * x, wxx + weight * x * x, wy + weight * y, wxy + weight * x * y];
        }
        // A slight penalty on the slope settles it where all the weight lies at one place.
        let slope = (wxy - wx * wy / w) / (wxx - wx * wx / w + 1e-6 * w);
        (w >= least_rows).then(|| [at, ((wy - slope * wx) / w).clamp(0.0, WHOLE[1])])
    };
    let points: Vec<Point> = means.iter().filter_map(fit).collect();
    if points.len() > 1 && points[points.len() - 1][0] - points[0][0] > 1.0 { points } else { Vec::new() }
}
