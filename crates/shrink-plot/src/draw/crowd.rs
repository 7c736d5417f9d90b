//! Grey lines without names. Thousands of them look the same drawn as a filled core and the lines that leave it,
//! so the size of a file follows the ink in it and not the number of predictors.

use super::Point;
use super::colour::{FAINT, Pen, SILVER};
use super::outline::Outline;
use super::panel::Panel;

/// Up to this many lines are all drawn.
const FEW_LINES: usize = 200;
/// More are as thin as a dot of the PNG, and their ink is counted in cells of about that height.
const THIN: Pen = Pen::new(SILVER, 0.3);
const CELLS_PER_PIXEL: f64 = 3.0;
/// Solid ink ends at this many blank cells in a row.
const GAP: usize = 2;

/// Draws lines that each have a value for every one of `xs`.
pub fn draw(panel: &mut Panel, xs: &[f64], lines: &[&[f64]]) {
    // A line of one point is a short dash.
    let places: Vec<(f64, usize)> = match *xs {
        [x] => vec![(panel.x.at(x) - 6.0, 0), (panel.x.at(x) + 6.0, 0)],
        _ => xs.iter().map(|&x| panel.x.at(x)).zip(0..).collect(),
    };
    let Panel { canvas, x, y } = panel;
    let points = |line: &[f64]| -> Vec<Point> { places.iter().map(|&(x, at)| [x, y.at(line[at])]).collect() };
    let mut outline = Outline::default();
    if lines.len() <= FEW_LINES {
        lines.iter().for_each(|line| outline.line(&points(line)));
        return canvas.stroke("others", &outline, Pen::new(FAINT, 0.7));
    }

    let mut ink = Ink::new([x.length(), y.length()]);
    let seen: Vec<Vec<Point>> = lines.iter().map(|line| points(line)).filter(|line| ink.add(line)).collect();
    let solid: Vec<[f64; 2]> = places.iter().map(|&(x, _)| ink.solid_around([x, y.at(0.0)])).collect();
    // The solid ink has ragged edges, so the core is the envelope of the lines that never leave it.
    let mut core: Vec<[Point; 2]> = places.iter().map(|&(x, _)| [[x, y.at(0.0)]; 2]).collect();
    for line in seen {
        if line.iter().zip(&solid).all(|(point, &[top, bottom])| (top..=bottom).contains(&point[1])) {
            for ([top, bottom], [_, y]) in core.iter_mut().zip(line) {
                (top[1], bottom[1]) = (top[1].min(y), bottom[1].max(y));
            }
        } else {
            outline.line(&line);
        }
    }
    canvas.fill("core", &Outline::of_band(&core), SILVER);
    canvas.stroke("others", &outline, THIN);
}

/// For each pixel across a frame, which cells down it hold a point of some line.
struct Ink(Vec<Vec<bool>>);

fn cell(y: f64) -> usize {
    (y * CELLS_PER_PIXEL) as usize
}

impl Ink {
    fn new([width, height]: [f64; 2]) -> Self {
        Self(vec![vec![false; cell(height) + 1]; width as usize + 1])
    }

    /// Inks a line's points, and tells whether any was blank.
    fn add(&mut self, line: &[Point]) -> bool {
        let blank = |&&[x, y]: &&Point| !std::mem::replace(&mut self.0[x as usize][cell(y)], true);
        line.iter().filter(blank).count() > 0
    }

    /// The top and the bottom of the ink around a point.
    fn solid_around(&self, [x, y]: Point) -> [f64; 2] {
        let (above, below) = self.0[x as usize].split_at(cell(y));
        let blank = |cells: &[bool]| !cells.contains(&true);
        let top = above.windows(GAP).rposition(blank).map_or(0, |start| start + GAP);
        let bottom = above.len() + below.windows(GAP).position(blank).unwrap_or(below.len());
        [top, bottom].map(|edge| edge as f64 / CELLS_PER_PIXEL)
    }
}
