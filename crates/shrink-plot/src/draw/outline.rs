//! Lines and shapes as SVG path data, with no more points than can be seen.

use std::fmt::{self, Write};

use super::Point;

/// How far a drawn line may stray from its points: half a dot at 300 to the inch.
const TOLERANCE: f64 = 0.15;

/// A coordinate, to a tenth of a pixel.
pub struct Short(pub f64);

impl fmt::Display for Short {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tenths = (self.0 * 10.0).round() as i64;
        let (sign, whole, tenth) = (if tenths < 0 { "-" } else { "" }, tenths.abs() / 10, tenths.abs() % 10);
        if tenth == 0 { write!(out, "{sign}{whole}") } else { write!(out, "{sign}{whole}.{tenth}") }
    }
}

/// Any number of lines or shapes that will be drawn alike.
#[derive(Clone, Debug, Default)]
pub struct Outline(String);

impl Outline {
    pub fn of_line(points: &[Point]) -> Self {
        let mut outline = Self::default();
        outline.line(points);
        outline
    }

    pub fn of_rectangle(corner: Point, opposite: Point) -> Self {
        let mut outline = Self::default();
        outline.rectangle(corner, opposite);
        outline
    }

    /// The area between two lines, given as pairs of points.
    pub fn of_band(pairs: &[[Point; 2]]) -> Self {
        let around = pairs.iter().map(|pair| pair[0]).chain(pairs.iter().rev().map(|pair| pair[1]));
        Self::of_line(&around.collect::<Vec<_>>())
    }

    pub fn line(&mut self, points: &[Point]) {
        for (index, [x, y]) in simplify(points).into_iter().enumerate() {
            _ = write!(self.0, "{}{} {}", if index == 0 { 'M' } else { ' ' }, Short(x), Short(y));
        }
    }

    pub fn rectangle(&mut self, corner: Point, opposite: Point) {
        let ([left, top], [right, bottom]) = (corner.map(Short), opposite.map(Short));
        _ = write!(self.0, "M{left} {top}H{right}V{bottom}H{left}z");
    }

    pub fn data(&self) -> &str {
        &self.0
    }
}

/// Douglas and Peucker's method: keep the point that is farthest from the chord, until none is far.
fn simplify(points: &[Point]) -> Vec<Point> {
    let Some(&first) = points.first() else { return Vec::new() };
    let (mut kept, mut start, mut ends) = (vec![first], 0, vec![points.len() - 1]);
    while let Some(&end) = ends.last() {
        let distances =
            (start + 1..end).map(|at| (squared_distance(points[at], points[start], points[end]), at));
        match distances.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((squared, farthest)) if squared > TOLERANCE * TOLERANCE => ends.push(farthest),
            _ => {
                kept.push(points[end]);
                start = end;
                ends.pop();
            }
        }
    }
    kept
}

/// From a point to a segment, not to its line: a path against the L1 norm can turn back.
fn squared_distance(point: Point, start: Point, end: Point) -> f64 {
    let ([x, y], [dx, dy]) =
        ([point[0] - start[0], point[1] - start[1]], [end[0] - start[0], end[1] - start[1]]);
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (x - along * dx).powi(2) + (y - along * dy).powi(2)
}
