//! The font, and users' text made safe and short.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

use super::numbers::RAISED;

pub static FONT: &[u8] = include_bytes!("../../font/Arimo.ttf");

/// Arimo has the widths of Arial and Helvetica, so the layout holds in programs that ignore an embedded font.
pub const FAMILIES: &str = "Arimo, Arial, Helvetica, 'Liberation Sans', sans-serif";

/// The size of tick labels, names and keys.
pub const SMALL: f64 = 12.0;
/// The size of titles.
pub const LARGE: f64 = 13.5;

/// How much exponents are enlarged. The font's own are too small to read on a screen.
const EXPONENT: f64 = 1.3;

/// The CSS rule that embeds the font.
pub fn font_face() -> &'static str {
    static RULE: LazyLock<String> = LazyLock::new(|| {
        let data = BASE64_STANDARD.encode(include_bytes!("../../font/Arimo.woff2"));
        format!("@font-face {{ font-family: Arimo; src: url(data:font/woff2;base64,{data}); }}")
    });
    &RULE
}

/// How wide text is. A letter that the font lacks is taken to be square, as Chinese and Japanese ones are.
pub fn width(text: &str, size: f64) -> f64 {
    let font = FontRef::new(FONT).expect("the bundled font is valid");
    let (glyphs, metrics) = (font.charmap(), font.glyph_metrics(Size::new(1.0), LocationRef::default()));
    let advances = text.chars().map(|letter| {
        let advance = f64::from(metrics.advance_width(glyphs.map(letter)?)?);
        Some(if RAISED.contains(&letter) { EXPONENT * advance } else { advance })
    });
    // One such letter may bring all of the text into another font, and a wider one.
    let allowance = if advances.clone().any(|advance| advance.is_none()) { 1.15 } else { 1.0 };
    allowance * size * advances.map(|advance| advance.unwrap_or(1.0)).sum::<f64>()
}

/// Shows � for what XML forbids, and for the marks that would reorder the text around them.
fn printable(letter: char) -> char {
    match letter {
        '\t' | '\n' | '\r' => letter,
        '\u{fffe}' | '\u{ffff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if letter.is_control() => '\u{fffd}',
        _ => letter,
    }
}

/// Any text, as the content of an element in SVG or HTML.
pub fn escape(text: &str) -> String {
    quick_xml::escape::partial_escape(text.chars().map(printable).collect::<String>()).into_owned()
}

/// The content of a `text` element: escaped, with the exponents of powers of ten enlarged.
pub fn markup(text: &str, size: f64) -> String {
    let mut markup = String::new();
    for (index, piece) in escape(text).split_inclusive("10").enumerate() {
        let (exponent, rest) =
            piece.split_at(if index == 0 { 0 } else { piece.len() - piece.trim_start_matches(RAISED).len() });
        if !exponent.is_empty() {
            markup += &format!(r#"<tspan font-size="{:.1}">{exponent}</tspan>"#, EXPONENT * size);
        }
        markup += rest;
    }
    markup
}

/// A name on one line, no wider than `room`. A long one loses its middle, since `Column=level` differs at its end.
pub fn shorten(name: &str, size: f64, room: f64) -> String {
    // Marks and joiners have no width, so their number needs a limit of its own.
    const MOST_LETTERS: usize = 100;
    let line = name.split_whitespace().collect::<Vec<_>>().join(" ");
    let letters: Vec<char> = line.chars().map(printable).collect();
    let keeping = |kept: usize| -> String {
        let gap = (kept < letters.len()).then_some(&'…');
        letters[..kept.div_ceil(2)].iter().chain(gap).chain(&letters[letters.len() - kept / 2..]).collect()
    };
    let candidates = (0..=letters.len().min(MOST_LETTERS)).rev();
    candidates.map(keeping).find(|text| width(text, size) <= room).unwrap_or_default()
}
