use std::path::Path;

use crate::draw::canvas::Canvas;
use crate::draw::text::{FAMILIES, escape, font_face};
use crate::{Error, Result, raster};

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Vector graphics, with the font inside.
    Svg,
    /// Pixels, at 300 to the inch.
    Png,
}

impl Format {
    /// The format that a path's extension names, in any letter case.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("svg") => Ok(Self::Svg),
            Some(extension) if extension.eq_ignore_ascii_case("png") => Ok(Self::Png),
            _ => Err(Error::Format(path.to_owned())),
        }
    }
}

/// A finished drawing. It keeps nothing of the result that it shows, and the same result gives the same bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    canvas: Canvas,
    caption: String,
}

impl Figure {
    pub(crate) fn new(canvas: Canvas, caption: impl Into<String>) -> Self {
        Self { canvas, caption: caption.into() }
    }

    /// What the figure shows and what it leaves out, in a few sentences to print below it.
    pub fn caption(&self) -> &str {
        &self.caption
    }

    /// The figure as an SVG document.
    pub fn svg(&self) -> String {
        self.element(&format!("<style>{}</style>\n", font_face()))
    }

    /// The figure as a PNG file.
    pub fn png(&self) -> Vec<u8> {
        raster::png(&self.element(""))
    }

    /// The content of a file in this format.
    pub fn bytes(&self, format: Format) -> Vec<u8> {
        match format {
            Format::Svg => self.svg().into_bytes(),
            Format::Png => self.png(),
        }
    }

    /// The `svg` element. It has no ids or style rules of its own, so that any number can share a page.
    pub(crate) fn element(&self, style: &str) -> String {
        const MARGIN: f64 = 8.0;
        let extent = self.canvas.extent();
        let (x, y) = ((extent.left - MARGIN).floor(), (extent.top - MARGIN).floor());
        let (width, height) = ((extent.right + MARGIN - x).ceil(), (extent.bottom + MARGIN - y).ceil());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"{x} {y} {width} {height}\" font-family=\"{FAMILIES}\" stroke-linejoin=\"round\" \
             role=\"img\">\n<desc>{}</desc>\n{style}\
             <rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
            escape(&self.caption),
            self.canvas.body()
        )
    }
}
