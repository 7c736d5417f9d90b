//! Cleans, compares and shows the text that users write.

use std::borrow::Cow;
use std::sync::OnceLock;

use encoding_rs::WINDOWS_1252;
use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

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

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text))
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
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// Equal for spellings that differ only in letter case, letter width or a closing full stop.
pub(crate) fn fold(text: &str) -> String {
    text.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// The text of a cell. Bytes that are not UTF-8 are Windows-1252, and only those give an owned string.
pub(crate) fn decode(cell: &[u8]) -> Cow<'_, str> {
    str::from_utf8(cell).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(cell).0, Cow::from)
}

/// The one of `known` that `wanted` is most likely a misspelling of.
pub(crate) fn suggest(known: &[impl AsRef<str>], wanted: &str) -> Option<String> {
    let start = |text: &str| fold(text).chars().take(SHOWN_CHARACTERS).collect::<String>();
    let wanted = start(wanted);
    let scored = known.iter().map(|other| (strsim::jaro_winkler(&start(other.as_ref()), &wanted), other));
    let nearest = scored.filter(|(score, _)| *score > 0.8).min_by(|a, b| b.0.total_cmp(&a.0));
    nearest.map(|(_, other)| other.as_ref().into())
}

/// Finds names in a list: spelt exactly, or else the only one that folds to the same.
pub struct Names<'a> {
    list: Vec<&'a str>,
    exact: HashMap<&'a str, usize>,
    /// The first name with each folded spelling, and any second.
    folded: OnceLock<HashMap<String, (usize, Option<usize>)>>,
}

impl<'a> Names<'a> {
    /// Refuses duplicates. An empty name is no name.
    pub fn new(names: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let list: Vec<_> = names.into_iter().map(String::as_str).collect();
        let mut exact = HashMap::with_capacity(list.len());
        for (at, &name) in list.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if exact.insert(name, at).is_some() {
                return Err(Error::DuplicateName { name: name.into() });
            }
        }
        Ok(Self { list, exact, folded: OnceLock::new() })
    }

    /// The place of `wanted`, if it is there.
    pub(crate) fn get(&self, wanted: &str) -> Result<Option<usize>> {
        if let Some(&at) = self.exact.get(wanted).or_else(|| self.exact.get(&*normal(wanted.trim()))) {
            return Ok(Some(at));
        }
        let folded = self.folded.get_or_init(|| {
            let mut folded = HashMap::<_, (usize, Option<usize>)>::new();
            for (at, name) in self.list.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
                folded.entry(fold(name)).and_modify(|both| both.1 = Some(at)).or_insert((at, None));
            }
            folded
        });
        match folded.get(&fold(wanted)) {
            Some(&(first, Some(second))) => Err(Error::AmbiguousName {
                name: wanted.into(),
                first: self.list[first].into(),
                second: self.list[second].into(),
            }),
            found => Ok(found.map(|&(at, _)| at)),
        }
    }

    /// The place of `wanted`, or an error with a suggestion. `what` says what the names are, for the message.
    pub fn find(&self, wanted: &str, what: &'static str) -> Result<usize> {
        self.get(wanted)?.ok_or_else(|| self.unknown(wanted, what))
    }

    pub(crate) fn unknown(&self, wanted: &str, what: &'static str) -> Error {
        let known: Vec<_> =
            self.list.iter().filter(|name| !name.is_empty()).map(|&name| name.into()).collect();
        Error::UnknownName { what, name: wanted.into(), suggestion: suggest(&known, wanted), known }
    }
}
