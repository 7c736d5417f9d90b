//! Cleans, compares and shows the text that users write.

use unicode_normalization::UnicodeNormalization;

use crate::Error;

const SHOWN_CHARACTERS: usize = 60;

/// Makes text safe for one line of a terminal: control characters and those that reorder text are
/// escaped, and anything past 60 characters is cut.
///
/// ```
/// assert_eq!(shrink_io::printable("a\tb\u{1b}[0m"), r"a\tb\u{1b}[0m");
/// ```
pub fn printable(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => escaped(&text[..end]) + "…",
        None => escaped(text),
    }
}

pub(crate) fn escaped(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if c.is_control()
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Drops invisible padding, and the quotes that the parser keeps when a space precedes them.
pub(crate) fn tidy(cell: &str) -> &str {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}');
    let text = cell.trim_matches(is_padding);
    let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(is_padding)).map_or(text, str::trim)
}

/// One spelling for text that Unicode calls identical, such as the two ways to store `é`.
pub(crate) fn normal(text: &str) -> String {
    text.nfc().collect()
}

/// Equal for spellings that differ only in letter case, letter width or a closing full stop.
pub(crate) fn fold(text: &str) -> String {
    text.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// The position of `wanted` in `names`: spelt exactly, or else the only one that folds to the same.
pub(crate) fn find(names: &[impl AsRef<str>], wanted: &str, what: &'static str) -> Result<usize, Error> {
    let names = || names.iter().map(AsRef::as_ref).enumerate().filter(|(_, name)| !name.is_empty());
    let (name, folded) = (normal(wanted.trim()), fold(wanted));
    if let Some((at, _)) = names().find(|(_, other)| *other == name) {
        return Ok(at);
    }
    match names().filter(|(_, other)| fold(other) == folded).collect::<Vec<_>>()[..] {
        [(at, _)] => Ok(at),
        [(_, first), (_, second), ..] => {
            Err(Error::AmbiguousName { name, first: first.into(), second: second.into() })
        }
        [] => {
            let scored = names().map(|(_, other)| (strsim::jaro_winkler(&fold(other), &folded), other));
            let nearest = scored.filter(|(score, _)| *score > 0.8).min_by(|a, b| b.0.total_cmp(&a.0));
            let known = names().map(|(_, other)| other.to_owned()).collect();
            Err(Error::UnknownName { what, name, suggestion: nearest.map(|(_, other)| other.into()), known })
        }
    }
}

pub(crate) fn refuse_duplicates(names: &[String]) -> Result<(), Error> {
    let mut seen = foldhash::HashSet::default();
    match names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(Error::DuplicateName { name: name.clone() }),
        None => Ok(()),
    }
}
