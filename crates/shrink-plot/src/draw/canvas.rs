//! SVG elements on a sheet that grows to hold its text, so that no label is ever cut off.

use std::fmt::Write;

use super::Point;
use super::colour::{Colour, INK, Pen};
use super::outline::{Outline, Short};
use super::text::{self, LARGE, SMALL};

/// The edges of what has been drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

/// Which part of a text lies at its place. In height it is always the middle.
#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// One line of text, and how it is set.
#[derive(Clone, Copy, Debug)]
pub struct Label<'a> {
    text: &'a str,
    anchor: Anchor,
    size: f64,
    colour: Colour,
    upright: bool,
    room: f64,
}

impl<'a> Label<'a> {
    pub fn new(text: &'a str, anchor: Anchor) -> Self {
        Self { text, anchor, size: SMALL, colour: INK, upright: false, room: f64::INFINITY }
    }

    pub fn title(text: &'a str) -> Self {
        Self { size: LARGE, ..Self::new(text, Anchor::Middle) }
    }

    /// A title that reads upwards.
    pub fn upright(text: &'a str) -> Self {
        Self { upright: true, ..Self::title(text) }
    }

    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// Shortens the text to this width. The whole of it is then a tooltip.
    pub fn within(self, room: f64) -> Self {
        Self { room, ..self }
    }
}

/// A drawing. Every element has a class that says what it shows, for those who restyle a figure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Canvas {
    body: String,
    extent: Extent,
}

impl Canvas {
    pub fn body(&self) -> &str {
        &self.body
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// Makes room for a point. Text makes its own.
    pub fn cover(&mut self, [x, y]: Point) {
        let Extent { left, top, right, bottom } = self.extent;
        self.extent =
            Extent { left: left.min(x), top: top.min(y), right: right.max(x), bottom: bottom.max(y) };
    }

    pub fn stroke(&mut self, class: &str, outline: &Outline, pen: Pen) {
        self.path(class, outline, &format!(r#"fill="none" {pen}"#));
    }

    pub fn line(&mut self, class: &str, points: &[Point], pen: Pen) {
        self.stroke(class, &Outline::of_line(points), pen);
    }

    pub fn fill(&mut self, class: &str, outline: &Outline, colour: Colour) {
        self.path(class, outline, &format!(r#"fill="{colour}""#));
    }

    /// Fills rectangles that meet others, between which smoothing would leave seams.
    pub fn tiles(&mut self, class: &str, outline: &Outline, colour: Colour) {
        self.path(class, outline, &format!(r#"fill="{colour}" shape-rendering="crispEdges""#));
    }

    fn path(&mut self, class: &str, outline: &Outline, paint: &str) {
        if !outline.data().is_empty() {
            _ = writeln!(self.body, r#"<path class="{class}" {paint} d="{}"/>"#, outline.data());
        }
    }

    pub fn dots(&mut self, class: &str, points: &[Point], dot: Dot) {
        let Dot { radius, fill, opacity, rim } = dot;
        let rim = rim.map_or_else(String::new, |pen| format!(" {pen}"));
        _ = write!(self.body, r#"<g class="{class}" fill="{fill}" fill-opacity="{opacity}"{rim}>"#);
        for &[x, y] in points {
            _ = write!(self.body, r#"<circle cx="{}" cy="{}" r="{radius}"/>"#, Short(x), Short(y));
        }
        self.body += "</g>\n";
    }

    pub fn text(&mut self, class: &str, [x, y]: Point, label: Label) {
        const TOOLTIP_LETTERS: usize = 500;
        let Label { size, colour, .. } = label;
        let shown = text::shorten(label.text, size, label.room);
        let length = text::width(&shown, size);
        let (anchor, before) = match label.anchor {
            Anchor::Start => ("start", 0.0),
            Anchor::Middle => ("middle", length / 2.0),
            Anchor::End => ("end", length),
        };
        for (along, across) in [(-before, -0.6 * size), (length - before, 0.6 * size)] {
            self.cover(if label.upright { [x + across, y - along] } else { [x + along, y + across] });
        }
        let (x, y) = (Short(x), Short(y));
        let turn = if label.upright { format!(r#" transform="rotate(-90 {x} {y})""#) } else { String::new() };
        let element = format!(
            "<text class=\"{class}\" x=\"{x}\" y=\"{y}\" dy=\".35em\" font-size=\"{size}\" \
             text-anchor=\"{anchor}\" fill=\"{colour}\"{turn}>{}</text>",
            text::markup(&shown, size)
        );
        if shown == label.text {
            _ = writeln!(self.body, "{element}");
        } else {
            let whole: String = label.text.chars().take(TOOLTIP_LETTERS).collect();
            _ = writeln!(self.body, "<g><title>{}</title>{element}</g>", text::escape(&whole));
        }
    }

    /// Sets panels in rows of `columns`, with their origins in line.
    pub fn grid(panels: &[Canvas], columns: usize) -> Self {
        const GAP: f64 = 18.0;
        let mut sheet = Self::default();
        for (row, in_row) in panels.chunks(columns).enumerate() {
            let above = in_row.iter().map(|panel| -panel.extent.top).fold(0.0, f64::max);
            let (mut x, y) = (0.0, if row == 0 { 0.0 } else { (sheet.extent.bottom + GAP + above).ceil() });
            for (column, panel) in in_row.iter().enumerate() {
                let reach = |column: usize, side: fn(Extent) -> f64| {
                    panels[column..]
                        .iter()
                        .step_by(columns)
                        .map(|panel| side(panel.extent))
                        .fold(0.0, f64::max)
                };
                if column > 0 {
                    x += (reach(column - 1, |edges| edges.right) + GAP + reach(column, |edges| -edges.left))
                        .ceil();
                }
                _ = writeln!(
                    sheet.body,
                    "<g class=\"panel\" transform=\"translate({x} {y})\">\n{}</g>",
                    panel.body
                );
                sheet.cover([x + panel.extent.left, y + panel.extent.top]);
                sheet.cover([x + panel.extent.right, y + panel.extent.bottom]);
            }
        }
        sheet
    }
}

/// How a point is drawn.
#[derive(Clone, Copy, Debug)]
pub struct Dot {
    pub radius: f64,
    pub fill: Colour,
    pub opacity: f64,
    pub rim: Option<Pen>,
}

impl Dot {
    pub const fn new(fill: Colour, radius: f64) -> Self {
        Self { radius, fill, opacity: 1.0, rim: None }
    }

    pub const fn rimmed(self, colour: Colour) -> Self {
        Self { rim: Some(Pen::new(colour, 1.3)), ..self }
    }
}
