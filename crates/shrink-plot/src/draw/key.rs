//! Keys and colour bars. They stand outside the frame, where they can hide nothing.

use super::canvas::{Anchor, Canvas, Dot, Label};
use super::colour::{Colour, Pen};
use super::outline::Outline;
use super::panel::{AXIS, TICK};
use super::text::{SMALL, width};

/// What stands before an entry's text.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    Line(Pen),
    Dot(Dot),
}

/// Adds entries below all that is there, in rows centred under the frames, which reach from 0 to `room`.
pub fn key(canvas: &mut Canvas, room: f64, entries: &[(Symbol, String)]) {
    const SYMBOL: f64 = 22.0;
    const GAP: f64 = 20.0;
    let length = |(symbol, text): &(Symbol, String)| match symbol {
        Symbol::Line(_) => SYMBOL + 6.0 + width(text, SMALL),
        Symbol::Dot(_) => 15.0 + width(text, SMALL),
    };
    let total = |row: &[(Symbol, String)]| row.iter().map(|entry| length(entry) + GAP).sum::<f64>() - GAP;
    let fits = |&each: &usize| entries.chunks(each).all(|row| total(row) <= room + 40.0);
    let each = (1..=entries.len()).map(|rows| entries.len().div_ceil(rows)).find(fits).unwrap_or(1);
    for row in entries.chunks(each) {
        let (mut x, y) = ((room - total(row)) / 2.0, canvas.extent().bottom + 13.0);
        for entry in row {
            match entry.0 {
                Symbol::Line(pen) => canvas.line("symbol", &[[x, y], [x + SYMBOL, y]], pen),
                Symbol::Dot(dot) => canvas.dots("symbol", &[[x + 4.0, y]], dot),
            }
            canvas.cover([x, y]);
            x += length(entry);
            canvas.text("key", [x - width(&entry.1, SMALL), y], Label::new(&entry.1, Anchor::Start));
            x += GAP;
        }
    }
}

/// Adds a bar to the right of a frame. Colours go upwards, and each tick has its share of the bar's height.
pub fn colour_bar(
    canvas: &mut Canvas,
    frame: [f64; 2],
    colours: &[Colour],
    ticks: &[(f64, String)],
    title: &str,
) {
    let (left, right, height) = (frame[0] + 14.0, frame[0] + 26.0, frame[1]);
    let y = |share: f64| height * (1.0 - share);
    for (index, &colour) in colours.iter().enumerate() {
        let [low, high] = [index, index + 1].map(|edge| y(edge as f64 / colours.len() as f64));
        canvas.tiles("bar", &Outline::of_rectangle([left, low], [right, high]), colour);
    }
    let mut lines = Outline::of_rectangle([left, 0.0], [right, height]);
    for (share, label) in ticks {
        lines.line(&[[right, y(*share)], [right + TICK, y(*share)]]);
        canvas.text("bar-tick", [right + TICK + 3.5, y(*share)], Label::new(label, Anchor::Start));
    }
    canvas.stroke("axis", &lines, AXIS);
    canvas.text("bar-title", [canvas.extent().right + 15.0, height / 2.0], Label::upright(title));
}
