//! Colours and pens.

use std::fmt;

/// Red, green and blue, as 0xRRGGBB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(u32);

pub const INK: Colour = Colour(0x1a1a1a);
pub const GREY: Colour = Colour(0x808080);
pub const SILVER: Colour = Colour(0xadadad);
pub const FAINT: Colour = Colour(0xbfbfbf);
pub const WASH: Colour = Colour(0xdedede);
pub const WHITE: Colour = Colour(0xffffff);
pub const BLUE: Colour = Colour(0x0068a8);
pub const RED: Colour = Colour(0xc8401a);

/// The line at 0.
pub const ZERO: Pen = Pen::new(GREY, 0.6);

/// Hues that are dark enough for text. Names stand at their lines, so nothing rests on telling them apart.
const SERIES: [u32; 10] =
    [BLUE.0, RED.0, 0x00855f, 0x8e44ad, 0xa87400, 0x1b8fa8, 0xc2387f, 0x333333, 0x6b8000, 0x7a4528];

impl Colour {
    /// From dark at 0 to light at 1, evenly to the eye and in grey print.
    pub fn graded(share: f64) -> Self {
        let (red, green, blue) = colorous::VIRIDIS.eval_continuous(share).as_tuple();
        Self(u32::from_be_bytes([0, red, green, blue]))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "#{:06x}", self.0)
    }
}

/// How a line is drawn.
#[derive(Clone, Copy, Debug)]
pub struct Pen {
    pub colour: Colour,
    width: f64,
    dashes: Option<&'static str>,
}

impl Pen {
    pub const fn new(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashes: None }
    }

    pub const fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    pub const fn dashed(self) -> Self {
        Self { dashes: Some("6 3"), ..self }
    }

    pub const fn dotted(self) -> Self {
        Self { dashes: Some("1.5 2.5"), ..self }
    }

    /// The pen of one line among several. Dashes change when the hues run out.
    pub fn series(index: usize) -> Self {
        let pen = Self::new(Colour(SERIES[index % SERIES.len()]), 1.5);
        [pen, pen.dashed(), pen.dotted()][index / SERIES.len() % 3]
    }
}

/// As the attributes of an SVG element.
impl fmt::Display for Pen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, r#"stroke="{}" stroke-width="{}""#, self.colour, self.width)?;
        self.dashes.map_or(Ok(()), |dashes| write!(out, r#" stroke-dasharray="{dashes}""#))
    }
}
