//! Cuts text into pieces of whole rows, in which every line ends in `\n`.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::Cells;
use super::bytes::Bytes;
use crate::{Error, MAX_ROW_BYTES, Place, Result};

/// The usual size of a piece, which stays in a core's cache along with its numbers.
pub(super) const PIECE_BYTES: usize = 1 << 18;
/// Zeros after a piece, so that it can be read a word or a vector at a time.
pub(super) const PADDING: usize = 128;
const SAMPLE_LINES: usize = 100;

pub(super) struct Lines<'a> {
    bytes: &'a Bytes<'a>,
    place: &'a Place,
    text: Box<dyn Read + Send + 'a>,
    taken: Arc<AtomicU64>,
    /// With a delimiter, a cell that starts with a quote may hold line ends.
    delimiter: Option<u8>,
    /// The start of a row that the last piece left unfinished.
    rest: Vec<u8>,
    line: u64,
    after_return: bool,
    ended: bool,
}

impl<'a> Lines<'a> {
    pub fn new(bytes: &'a Bytes<'a>, place: &'a Place, delimiter: Option<u8>) -> Result<Self> {
        let taken = Arc::default();
        let text = Box::new(bytes.text(Arc::clone(&taken))?);
        let (rest, after_return, ended) = Default::default();
        Ok(Self { bytes, place, text, taken, delimiter, rest, line: 1, after_return, ended })
    }

    /// Puts about `size` bytes of whole rows in `cells.piece`, and gives the share of the source that is read.
    pub fn next(&mut self, size: usize, cells: &mut Cells) -> Result<Option<f64>> {
        let piece = &mut cells.piece;
        let (buffer, mut filled) = (&mut piece.bytes, self.rest.len());
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.rest);
        let end = loop {
            let wanted = size.max(2 * filled).min(MAX_ROW_BYTES + 1);
            buffer.resize(buffer.len().max(wanted + PADDING + 1), 0);
            filled =
                self.fill(&mut buffer[..wanted], filled).map_err(|cause| self.bytes.unreadable(cause))?;
            if self.ended && buffer[..filled].last().is_some_and(|&last| last != b'\n') {
                buffer[filled] = b'\n';
                filled += 1;
            }
            match last_row_end(&buffer[..filled], self.delimiter) {
                (Some(end), _) => break end,
                _ if filled == 0 => return Ok(None),
                _ if !self.ended && filled <= MAX_ROW_BYTES => {}
                (None, true) => return Err(Error::OpenQuote(self.place.at(self.line))),
                (None, false) => return Err(Error::LongRow(self.place.at(self.line))),
            }
        };
        self.rest.clear();
        self.rest.extend_from_slice(&buffer[end..filled]);
        buffer[end..end + PADDING].fill(0);
        (piece.end, piece.line, piece.lines) = (end, self.line, memchr_iter(b'\n', &buffer[..end]).count());
        self.line += piece.lines as u64;
        Ok(Some(self.taken.load(Relaxed) as f64 / self.bytes.size as f64))
    }

    /// Reads until `buffer` is full or the text ends, turning CRLF and CR into LF.
    fn fill(&mut self, buffer: &mut [u8], mut filled: usize) -> io::Result<usize> {
        while filled < buffer.len() && !self.ended {
            let end = filled + self.text.read(&mut buffer[filled..])?;
            self.ended = end == filled;
            let mut from = filled;
            while from < end {
                from += usize::from(std::mem::take(&mut self.after_return) && buffer[from] == b'\n');
                let stop = memchr(b'\r', &buffer[from..end]).map_or(end, |at| {
                    (buffer[from + at], self.after_return) = (b'\n', true);
                    from + at + 1
                });
                if from > filled {
                    buffer.copy_within(from..stop, filled);
                }
                (filled, from) = (filled + stop - from, stop);
            }
        }
        Ok(filled)
    }
}

/// The end of the last whole row, and whether the text stops inside quotes.
fn last_row_end(text: &[u8], delimiter: Option<u8>) -> (Option<usize>, bool) {
    // A lone quote within a cell either closes it or is an ordinary mark, so what follows is outside quotes. Starting
    // from a late one spares a fully quoted file the search for all the others.
    let is_outside = |&at: &usize| {
        let is_within = |before: u8| !matches!(before, b'"' | b'\n') && Some(before) != delimiter;
        at > 0 && is_within(text[at - 1]) && text[at + 1] != b'"'
    };
    let lines = delimiter.and_then(|_| memrchr(b'\n', text)).map_or(&[][..], |end| &text[..end]);
    let late = memrchr_iter(b'"', lines).find(is_outside);
    match late.map(|at| row_end_after(text, at + 1, delimiter)) {
        Some(found @ (Some(_), _)) => found,
        _ => row_end_after(text, 0, delimiter),
    }
}

/// Likewise, for the text from `start`, which is outside quotes.
fn row_end_after(text: &[u8], start: usize, delimiter: Option<u8>) -> (Option<usize>, bool) {
    let (mut end, mut from) = (None, start);
    let mut quotes =
        memchr_iter(b'"', if delimiter.is_some() { &text[start..] } else { &[] }).map(|at| start + at);
    loop {
        let opening = quotes.find(|&at| at == 0 || text[at - 1] == b'\n' || Some(text[at - 1]) == delimiter);
        end = memrchr(b'\n', &text[from..opening.unwrap_or(text.len())]).map(|at| from + at + 1).or(end);
        if opening.is_none() {
            return (end, false);
        }
        from = loop {
            match quotes.next() {
                None => return (end, true),
                Some(at) if text.get(at + 1) == Some(&b'"') => _ = quotes.next(),
                Some(at) => break at,
            }
        };
    }
}

/// The first lines: 100 of them, or as few as 5 that are very long.
pub(super) fn sample(bytes: &Bytes<'_>, place: &Place) -> Result<Vec<u8>> {
    let (mut lines, mut cells) = (Lines::new(bytes, place, None)?, Cells::default());
    let (mut sample, mut count) = (Vec::new(), 0);
    while (count < 5 || count < SAMPLE_LINES && sample.len() < 1 << 20)
        && lines.next(1 << 14, &mut cells)?.is_some()
    {
        for line in cells.piece.text().split_inclusive(|&byte| byte == b'\n').take(SAMPLE_LINES - count) {
            sample.extend_from_slice(line);
            count += usize::from(line.len() > 1 || sample.len() > 1 << 20);
        }
        if sample.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0) {
            return Err(bytes.refuse(
                "it is not a table in a known format, or is UTF-16 without a byte-order mark; save it as \
                 \"CSV UTF-8\"",
            ));
        }
    }
    Ok(sample)
}
