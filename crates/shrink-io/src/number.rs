//! What a cell can mean as a number, and the spellings of a missing value.

const MISSING: [&str; 9] = ["", "NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "null", r"\N"];
/// Missing among numbers, but a level like any other among words.
const PLACEHOLDERS: [&str; 11] = ["-", "--", "–", "—", ".", "..", "?", "none", "nil", "missing", "n.a."];
const UNITS: [char; 6] = ['%', '$', '€', '£', '¥', '₹'];
const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub(crate) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

pub(crate) fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// A cell's value under each decimal mark. `1,234` has two values, `1,5` one.
pub(crate) struct Number {
    pub point: Option<f64>,
    pub comma: Option<f64>,
    /// A percent or currency sign before or after the digits.
    pub unit: Option<char>,
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, text) = split_sign(text);
        let unit = UNITS.into_iter().find(|&unit| text.starts_with(unit) || text.ends_with(unit));
        let bare = unit.and_then(|unit| text.strip_prefix(unit).or(text.strip_suffix(unit)));
        let (inner_sign, digits) = bare.map_or((1.0, text), |bare| split_sign(bare.trim()));
        let [point, comma] =
            ['.', ','].map(|mark| magnitude(digits, mark).map(|value| sign * inner_sign * value));
        point.or(comma).map(|_| Self { point, comma, unit })
    }
}

fn split_sign(text: &str) -> (f64, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Reads unsigned digits with `mark` as the decimal mark and any other between groups of three.
fn magnitude(text: &str, mark: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let grouped = whole.contains(GROUP_MARKS);
    let (mut plain, mut length) = ([0; 128], 0);
    let mut append = |part: &str| {
        plain.get_mut(length..length + part.len())?.copy_from_slice(part.as_bytes());
        length += part.len();
        Some(())
    };
    for (at, group) in whole.split(GROUP_MARKS).enumerate() {
        let sized = if at == 0 {
            (1..=3).contains(&group.len()) && !group.starts_with('0')
        } else {
            group.len() == 3
        };
        if group.starts_with(['-', '+']) || grouped && !(sized && group.bytes().all(|b| b.is_ascii_digit())) {
            return None;
        }
        append(group)?;
    }
    if !fraction.is_empty() {
        append(".")?;
        append(fraction)?;
    }
    fast_float2::parse(&plain[..length]).ok()
}
