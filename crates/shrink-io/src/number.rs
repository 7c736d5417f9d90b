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

/// 0 for `false` and 1 for `true`, in any letter case.
pub(crate) fn truth(text: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|value| value as f64)
}

/// A finite number as programs write it, with `mark` as its decimal mark.
#[inline]
pub(crate) fn plain(cell: &[u8], mark: u8) -> Option<f64> {
    let value: f64 = if mark == b'.' {
        fast_float2::parse(cell).ok()?
    } else {
        let mut buffer = [0; 32];
        let pointed = buffer.get_mut(..cell.len()).filter(|_| !cell.contains(&b'.'))?;
        pointed.iter_mut().zip(cell).for_each(|(to, &byte)| *to = if byte == mark { b'.' } else { byte });
        fast_float2::parse(pointed).ok()?
    };
    value.is_finite().then_some(value)
}

/// Whether a [`plain`] number, such as `12.345`, would also parse as thousands.
pub(crate) fn may_be_thousands(cell: &[u8]) -> bool {
    let ([b'-' | b'+', digits @ ..] | digits) = cell;
    match digits {
        [b'1'..=b'9', whole @ .., b'.' | b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] => whole.len() < 3,
        _ => false,
    }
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
        // Of all words, only `inf` and `infinity` need a closer look.
        if text.starts_with(|c: char| c.is_ascii_alphabetic() && !c.eq_ignore_ascii_case(&'i')) {
            return None;
        }
        // East Asian keyboards type digits and signs in a wide form, which Unicode places at a fixed distance.
        let narrow = |c| matches!(c, '！'..='～').then(|| char::from_u32(c as u32 - 0xfee0)).flatten();
        if !text.is_ascii() && text.chars().any(|c| narrow(c).is_some()) {
            return Self::parse(&text.chars().map(|c| narrow(c).unwrap_or(c)).collect::<String>());
        }
        let (sign, text) = split_sign(text);
        let unit = [text.chars().next()?, text.chars().next_back()?].into_iter().find(|c| UNITS.contains(c));
        let bare = unit.and_then(|unit| text.strip_prefix(unit).or(text.strip_suffix(unit)));
        let (inner_sign, digits) = bare.map_or((1.0, text), |bare| split_sign(bare.trim()));
        let [point, comma] =
            ['.', ','].map(|mark| magnitude(digits, mark).map(|value| sign * inner_sign * value));
        point.or(comma).map(|_| Self { point, comma, unit })
    }

    /// The value of `text`, with a decimal point where either mark would do.
    pub fn value(text: &str) -> Option<f64> {
        Self::parse(text).and_then(|number| number.point.or(number.comma))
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
    let mut plain = Vec::with_capacity(text.len());
    let (mut group, mut grouped, mut in_whole) = (0, false, true);
    for c in text.chars() {
        if in_whole && c.is_ascii_digit() {
            group += 1;
        } else if in_whole {
            if grouped && (group != 3 || c.is_alphabetic()) || matches!(c, '-' | '+') {
                return None;
            }
            in_whole = c != mark && GROUP_MARKS.contains(&c);
            if in_whole {
                if !(1..=3).contains(&group) || plain.first() == Some(&b'0') {
                    return None;
                }
                (group, grouped) = (0, true);
                continue;
            }
        }
        plain.push(if c == mark { b'.' } else { u8::try_from(c).ok()? });
    }
    if grouped && group != 3 {
        return None;
    }
    fast_float2::parse(plain).ok()
}
