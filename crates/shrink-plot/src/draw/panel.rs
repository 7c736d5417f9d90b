//! A frame with two axes. Its top left corner is the origin of its canvas.

use super::Point;
use super::canvas::{Anchor, Canvas, Label};
use super::colour::{GREY, INK, Pen, WHITE};
use super::outline::Outline;
use super::scale::{Scale, Tick};
use super::text::{SMALL, width};

/// The frame of a figure that has one panel.
pub const WHOLE: [f64; 2] = [460.0, 300.0];
/// The frame of a panel among several.
pub const PART: [f64; 2] = [290.0, 250.0];
/// The most that a column's name may take.
pub const NAME_WIDTH: f64 = 170.0;

pub const AXIS: Pen = Pen::new(INK, 0.8);
pub const TICK: f64 = 4.5;

pub struct Panel {
    pub canvas: Canvas,
    pub x: Scale,
    pub y: Scale,
}

impl Panel {
    pub fn new(x: Scale, y: Scale) -> Self {
        let mut canvas = Canvas::default();
        canvas.cover([x.length(), y.length()]);
        Self { canvas, x, y }
    }

    pub fn at(&self, x: f64, y: f64) -> Point {
        [self.x.at(x), self.y.at(y)]
    }

    pub fn points(&self, xs: &[f64], ys: &[f64]) -> Vec<Point> {
        xs.iter().zip(ys).map(|(&x, &y)| self.at(x, y)).collect()
    }

    pub fn vertical(&mut self, class: &str, x: f64, pen: Pen) {
        let x = self.x.at(x);
        self.canvas.line(class, &[[x, 0.0], [x, self.y.length()]], pen);
    }

    pub fn horizontal(&mut self, class: &str, y: f64, pen: Pen) {
        let y = self.y.at(y);
        self.canvas.line(class, &[[0.0, y], [self.x.length(), y]], pen);
    }

    /// Says why the panel is empty, clear of the lines that mark its ends or its middle.
    pub fn note(&mut self, text: &str) {
        self.canvas.text("note", [24.0, 20.0], Label::new(text, Anchor::Start).colour(GREY));
    }

    /// Adds a line above all that is there.
    pub fn heading(&mut self, text: &str) {
        let place = [self.x.length() / 2.0, self.canvas.extent().top - 12.0];
        self.canvas.text("heading", place, Label::title(text).within(self.x.length()));
    }

    /// Shows along the top the counts at some of the places `xs`: both ends, and as many between as have room.
    /// Counts that never change, as those of ridge, are left out.
    pub fn counts(&mut self, title: &str, xs: &[f64], counts: &[usize]) {
        if counts.len() > 1 && counts.iter().all(|&count| count == counts[0]) {
            return;
        }
        let mut places: Vec<(f64, usize)> =
            xs.iter().map(|&x| self.x.at(x)).zip(counts.iter().copied()).collect();
        places.sort_by(|a, b| a.0.total_cmp(&b.0));
        let room = (width(&counts.iter().max().unwrap_or(&0).to_string(), SMALL) + 16.0).max(36.0);
        let (mut marks, mut free) = (Outline::default(), f64::NEG_INFINITY);
        for (index, &(x, count)) in places.iter().enumerate() {
            if index == places.len() - 1 || (free..=places[places.len() - 1].0 - room).contains(&x) {
                marks.line(&[[x, 0.0], [x, -TICK]]);
                self.canvas.text("count", [x, -TICK - 8.0], Label::new(&count.to_string(), Anchor::Middle));
                free = x + room;
            }
        }
        self.canvas.stroke("axis", &marks, AXIS);
        self.canvas.text("count-title", [self.x.length() / 2.0, -30.0], Label::new(title, Anchor::Middle));
    }

    /// Draws the frame and the axes over the data. With no title, the y axis is that of the panel to the left.
    pub fn finish(self, x_title: &str, y_title: Option<&str>) -> Canvas {
        let Self { mut canvas, x, y } = self;
        let (right, bottom) = (x.length(), y.length());
        let mut lines = Outline::of_rectangle([0.0, 0.0], [right, bottom]);
        x.minor_ticks().into_iter().for_each(|at| lines.line(&[[at, bottom], [at, bottom + TICK / 2.0]]));
        y.minor_ticks().into_iter().for_each(|at| lines.line(&[[0.0, at], [-TICK / 2.0, at]]));
        for Tick { at, label } in y.ticks() {
            lines.line(&[[0.0, at], [-TICK, at]]);
            if y_title.is_some() {
                canvas.text("y-tick", [-TICK - 3.5, at], Label::new(&label, Anchor::End).within(NAME_WIDTH));
            }
        }
        if let Some(title) = y_title.filter(|title| !title.is_empty()) {
            canvas.text(
                "y-title",
                [canvas.extent().left - 15.0, bottom / 2.0],
                Label::upright(title).within(bottom),
            );
        }
        for Tick { at, label } in x.ticks() {
            lines.line(&[[at, bottom], [at, bottom + TICK]]);
            canvas.text("x-tick", [at, bottom + TICK + 12.0], Label::new(&label, Anchor::Middle));
        }
        canvas.text("x-title", [right / 2.0, bottom + 37.0], Label::title(x_title));
        canvas.stroke("axis", &lines, AXIS);
        if let Some(at) = x.gap() {
            let slash = |at: f64| [[at - 2.0, bottom + 4.0], [at + 2.0, bottom - 4.0]];
            canvas.line("break", &slash(at), Pen::new(WHITE, 3.5));
            canvas.line("break", &slash(at - 2.0), AXIS);
            canvas.line("break", &slash(at + 2.0), AXIS);
        }
        canvas
    }
}
