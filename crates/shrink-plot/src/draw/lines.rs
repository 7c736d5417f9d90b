//! A line for each predictor: the largest in colour and named, the others in grey behind them.

use super::canvas::{Anchor, Dot, Label};
use super::colour::{Pen, ZERO};
use super::panel::{NAME_WIDTH, Panel};
use super::{Point, crowd};

/// The height of a name.
const PITCH: f64 = 13.5;
/// How many lines are named when there is no room for all.
const NAMED_IN_CROWD: usize = 10;
/// Up to this many, the points of a line are shown, since what lies between them is not known.
pub const FEW_POINTS: usize = 10;

pub struct Line {
    pub column: usize,
    pub values: Vec<f64>,
}

pub struct Lines {
    /// Largest first. None is zero throughout.
    lines: Vec<Line>,
    /// One for each line that is named.
    pens: Vec<Pen>,
    /// The least and greatest value, 0 included.
    pub range: [f64; 2],
}

impl Lines {
    /// `named` holds the columns that have a pen already, so that each keeps its own from panel to panel.
    pub fn new(lines: Vec<Line>, height: f64, named: &mut Vec<usize>) -> Self {
        let widen = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        let mut range = [0.0; 2];
        let sized = lines.into_iter().map(|line| {
            let [low, high] = line.values.iter().fold([0.0; 2], widen);
            range = [low, high].iter().fold(range, widen);
            (high.max(-low), line)
        });
        let mut sized: Vec<(f64, Line)> = sized.filter(|&(size, _)| size > 0.0).collect();
        sized.sort_by(|a, b| b.0.total_cmp(&a.0));
        let lines: Vec<Line> = sized.into_iter().map(|(_, line)| line).collect();
        let count = if lines.len() as f64 * PITCH <= height - PITCH { lines.len() } else { NAMED_IN_CROWD };
        let pen = |line: &Line| {
            Pen::series(named.iter().position(|&column| column == line.column).unwrap_or_else(|| {
                named.push(line.column);
                named.len() - 1
            }))
        };
        Self { pens: lines[..count].iter().map(pen).collect(), lines, range }
    }

    /// Whether some lines have no name.
    pub fn crowded(&self) -> bool {
        self.pens.len() < self.lines.len()
    }

    /// What a caption says of crowded lines.
    pub fn crowd_remark() -> String {
        format!(" The {NAMED_IN_CROWD} that grow largest are named, and the others are grey.")
    }

    pub fn draw(&self, panel: &mut Panel, xs: &[f64]) {
        panel.horizontal("zero", 0.0, ZERO);
        if self.lines.is_empty() {
            panel.note("Every coefficient is 0");
        }
        let others: Vec<&[f64]> = self.lines[self.pens.len()..].iter().map(|line| &line.values[..]).collect();
        crowd::draw(panel, xs, &others);
        for (line, &pen) in self.lines.iter().zip(&self.pens).rev() {
            let points = panel.points(xs, &line.values);
            panel.canvas.line("path", &points, pen);
            if xs.len() <= FEW_POINTS || xs.iter().all(|&x| x == xs[0]) {
                panel.canvas.dots("points", &points[..xs.len().min(FEW_POINTS)], Dot::new(pen.colour, 2.5));
            }
        }
    }

    /// Writes each name to the right of the frame, as near to the height of its line's last point as there is room.
    pub fn name(&self, panel: &mut Panel, last_x: f64, names: &[&str]) {
        let last = |line: &Line| panel.at(last_x, line.values[line.values.len() - 1]);
        let mut ends: Vec<(Point, &str, Pen)> = self
            .lines
            .iter()
            .zip(&self.pens)
            .map(|(line, &pen)| (last(line), names[line.column], pen))
            .collect();
        ends.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
        let heights = spread(ends.iter().map(|(end, ..)| end[1]), panel.y.length());
        let right = panel.x.length();
        for (([x, y], name, pen), height) in ends.into_iter().zip(heights) {
            let leader = [[x + 3.0, y], [right + 3.0, y], [right + 24.0, height], [right + 30.0, height]];
            panel.canvas.line("leader", &leader, pen.width(0.5));
            let label = Label::new(name, Anchor::Start).colour(pen.colour).within(NAME_WIDTH);
            panel.canvas.text("name", [right + 33.0, height], label);
        }
    }
}

/// The heights nearest to those `wanted`, which ascend, that are a pitch apart and lie between 0 and `room`.
///
/// With i pitches taken from the i-th, that is isotonic regression, which pools neighbours that are out of order.
fn spread(wanted: impl ExactSizeIterator<Item = f64>, room: f64) -> Vec<f64> {
    let highest = room - (wanted.len() as f64 - 1.0) * PITCH;
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for (index, height) in wanted.enumerate() {
        let (mut mean, mut count) = (height - index as f64 * PITCH, 1);
        while let Some((before, more)) = pools.pop_if(|pool| pool.0 > mean) {
            count += more;
            mean += (before - mean) * more as f64 / count as f64;
        }
        pools.push((mean, count));
    }
    let pooled =
        pools.into_iter().flat_map(|(mean, count)| std::iter::repeat_n(mean.clamp(0.0, highest), count));
    pooled.enumerate().map(|(index, height)| height + index as f64 * PITCH).collect()
}
