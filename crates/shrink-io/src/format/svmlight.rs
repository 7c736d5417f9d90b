//! svmlight (LIBSVM) text: `label [qid:group] index:value … [# comment]`, with ascending indices.

use std::collections::BTreeSet;
use std::ops::Range;

use super::bytes::Bytes;
use super::digits::decimal;
use super::lines::{Lines, PIECE_BYTES};
use super::{Cells, Entry, Format, Header, Pieces, Slots, Style};
use crate::error::SHOWN_NAMES;
use crate::names::decode;
use crate::number::plain;
use crate::{Error, MAX_FEATURES, Place, Result};

/// The name of the first column.
pub(crate) const LABEL: &str = "label";

struct Svmlight<'a> {
    bytes: &'a Bytes<'a>,
    place: &'a Place,
    /// The index of the first feature, 0 or 1.
    base: u64,
}

/// The name of a feature.
pub(crate) fn name(index: u64) -> String {
    format!("x{index}")
}

/// The index of the feature that has this name.
pub(crate) fn index_of(name: &str) -> Option<u64> {
    let digits = name.trim().strip_prefix(['x', 'X']);
    digits
        .filter(|digits| *digits == "0" || !digits.starts_with('0'))
        .and_then(|digits| index(digits.as_bytes()))
}

/// Enough names to find the `wanted` among, and to list in a message: the label, and some features in order.
pub(crate) fn some_names<'a>(indices: Range<u64>, wanted: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let wanted = wanted.into_iter().filter_map(index_of).filter(|index| indices.contains(index));
    let some: BTreeSet<u64> = wanted.chain(indices.clone().take(SHOWN_NAMES)).collect();
    [LABEL.into()].into_iter().chain(some.into_iter().map(name)).collect()
}

/// Whether the lines start with a number, and the first that goes on does so with `index:value`.
pub(super) fn looks_like(sample: &[u8]) -> bool {
    let mut rows = rows(sample).map(|(_, row)| (tokens(row).next(), features(row).next()));
    rows.by_ref()
        .take_while(|(label, _)| label.is_some_and(|label| plain(label, b'.').is_some()))
        .find_map(|(_, first)| first)
        .and_then(pair)
        .is_some_and(|(_, value)| plain(value, b'.').is_some())
}

/// Finds the range of the indices, which takes a pass over the ends of the lines.
pub(super) fn open<'a>(bytes: &'a Bytes<'a>, place: &'a Place) -> Result<(Header, Box<dyn Format + 'a>)> {
    let (mut lines, mut cells) = (Lines::new(bytes, place, None)?, Cells::default());
    let (mut base, mut last) = (1, 0);
    while lines.next(PIECE_BYTES, &mut cells)?.is_some() {
        for (_, row) in rows(cells.piece.text()) {
            for (index, _) in
                [features(row).next(), tokens(row).next_back()].into_iter().flatten().flat_map(pair)
            {
                (base, last) = (base.min(index), last.max(index));
            }
        }
        if last > MAX_FEATURES as u64 {
            return Err(Error::TooWide { what: "svmlight features", count: last, limit: MAX_FEATURES });
        }
    }
    let header = Header {
        names: vec![LABEL.into()],
        indices: base..last + 1,
        style: Style::Sparse,
        ..Header::default()
    };
    Ok((header, Box::new(Svmlight { bytes, place, base })))
}

impl Format for Svmlight<'_> {
    fn pieces<'a>(&'a self, _: &'a Slots) -> Result<Pieces<'a>> {
        let mut lines = Lines::new(self.bytes, self.place, None)?;
        Ok(Box::new(move |cells| lines.next(PIECE_BYTES, cells)))
    }

    fn split(&self, slots: &Slots, cells: &mut Cells) -> Result<()> {
        let piece = std::mem::take(&mut cells.piece);
        cells.start(piece.lines);
        // Columns with a role other than predictor are dense, and 0 where a row does not give them.
        let mut dense = vec![0.0; cells.modes.len()];
        let label = slots[0].map(|slot| slot as usize);
        for (offset, text) in rows(piece.text()) {
            let (row, line) = (cells.lines.len(), piece.line + offset as u64);
            let refuse =
                |token, why| Error::Svmlight { place: self.place.at(line), token: decode(token).into(), why };
            let mut least = 0;
            for token in features(text) {
                let (index, digits) =
                    pair(token).ok_or_else(|| refuse(token, "is not of the form index:value"))?;
                let padded = &piece.bytes[digits.as_ptr().addr() - piece.bytes.as_ptr().addr()..];
                let value = decimal(padded, digits.len(), b'.').map(|(value, _)| value);
                let value = value.or_else(|| plain(digits, b'.'));
                let value = value.ok_or_else(|| refuse(token, "needs a finite number after the colon"))?;
                let position = index.checked_sub(self.base).filter(|_| index >= least);
                let slot =
                    position.and_then(|position| slots.get(usize::try_from(position).ok()?.checked_add(1)?));
                let slot =
                    slot.ok_or_else(|| refuse(token, "is out of order; a row's indices must ascend"))?;
                least = index + 1;
                match slot.map(|slot| (slot, slot.checked_sub(dense.len() as u32))) {
                    Some((_, Some(column))) => cells.entries.push(Entry { row: row as u32, column, value }),
                    Some((slot, None)) => dense[slot as usize] = value,
                    None => {}
                }
            }
            for (slot, value) in dense.iter_mut().map(std::mem::take).enumerate() {
                match tokens(text).next().filter(|_| Some(slot) == label) {
                    Some(token) if token.iter().any(|byte| b",:".contains(byte)) => {
                        return Err(refuse(token, "is not a label; each row starts with one number"));
                    }
                    Some(token) => cells.texts.push(slot, row, token),
                    None => cells.number(slot, row, value, value),
                }
            }
            cells.lines.push(line);
        }
        cells.piece = piece;
        Ok(())
    }
}

/// The lines that hold more than a comment, without it, and their offsets.
fn rows(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = memchr::memchr_iter(b'\n', text).scan(0, |start, end| {
        let line = &text[std::mem::replace(start, end + 1)..end];
        Some(line[..memchr::memchr(b'#', line).unwrap_or(line.len())].trim_ascii())
    });
    lines.enumerate().filter(|(_, line)| !line.is_empty())
}

fn tokens(row: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    row.split(|&byte| byte == b' ' || byte == b'\t').filter(|token| !token.is_empty())
}

fn features(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(row).skip(1).skip_while(|token| token.starts_with(b"qid:"))
}

fn pair(token: &[u8]) -> Option<(u64, &[u8])> {
    let colon = token.iter().position(|&byte| byte == b':')?;
    Some((index(&token[..colon])?, &token[colon + 1..]))
}

fn index(digits: &[u8]) -> Option<u64> {
    let add = |index: u64, byte: &u8| byte.is_ascii_digit().then(|| 10 * index + u64::from(byte - b'0'));
    (1..19).contains(&digits.len()).then(|| digits.iter().try_fold(0, add))?
}
