//! Splits a piece of delimited text into cells, converting plain numbers on the way.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use memchr::memchr_iter;

use super::digits::{Ends, decimal};
use super::{Cells, Mode, Slots};
use crate::names::decode;
use crate::number::{may_be_thousands, plain};
use crate::{Error, Result};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// How the rows are laid out.
pub(super) struct Shape {
    pub delimiter: u8,
    /// The lines up to the end of the header.
    pub header_lines: u64,
    /// The lengths of the header and of a usual row, which may both end in empty cells. `None` allows any.
    pub padded: Option<[usize; 2]>,
}

/// A column of the text.
#[derive(Clone, Copy)]
struct Field {
    mode: Mode,
    slot: usize,
    /// The first number that only its decimal mark explains, and the first that may be thousands, are evidence.
    /// These say whether each has been handed over as text.
    has_decimal: bool,
    has_doubt: bool,
}

struct Splitter<'a> {
    shape: &'a Shape,
    /// The piece, with its padding.
    text: &'a [u8],
    fields: Vec<Field>,
    cells: &'a mut Cells,
    /// The reader of quoted cells, and the last of them.
    quotes: Option<csv_core::Reader>,
    unquoted: Vec<u8>,
    line: u64,
    /// The fields for which this row has evidence, and whether that is doubtful.
    evidence: Vec<(usize, bool)>,
    /// The row's blank cells, and whether a cell past the last name is filled.
    blanks: usize,
    overflows: bool,
}

pub(super) fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The first `length` bytes of `text` as a number, unless it may be the column's first evidence of its decimal mark.
#[inline(always)]
fn number(text: &[u8], length: usize, mark: u8, has_decimal: bool) -> Option<f64> {
    match decimal(text, length, mark) {
        Some((value, is_marked)) => (has_decimal | !is_marked).then_some(value),
        None if has_decimal => plain(&text[..length], mark),
        None => None,
    }
}

pub(super) fn split(shape: &Shape, slots: &Slots, cells: &mut Cells) -> Result<()> {
    let piece = std::mem::take(&mut cells.piece);
    // A row takes at least a byte a cell, and an empty one is written over by the next.
    cells.start(piece.lines.min(piece.end / slots.len().max(1) + 1));
    let field = |slot: &Option<u32>| Field {
        mode: slot.map_or(Mode::Skip, |slot| cells.modes[slot as usize]),
        slot: slot.unwrap_or(0) as usize,
        has_decimal: false,
        has_doubt: false,
    };
    let fields = slots.iter().map(field).collect();
    let above = ((shape.header_lines + 1).saturating_sub(piece.line) as usize).min(piece.lines);
    let start = memchr_iter(b'\n', piece.text()).take(above).last().map_or(0, |end| end + 1);
    let (quotes, unquoted, evidence, blanks, overflows) = Default::default();
    let (text, line) = (&piece.bytes[..], piece.line + above as u64);
    let mut splitter =
        Splitter { shape, text, fields, cells, quotes, unquoted, line, evidence, blanks, overflows };
    let outcome = splitter.rows(start, piece.end);
    cells.piece = piece;
    outcome
}

impl Splitter<'_> {
    fn rows(&mut self, mut at: usize, stop: usize) -> Result<()> {
        let (text, stride) = (self.text, self.cells.stride);
        let mut ends = Ends::new(text, self.shape.delimiter, at);
        let mut last_start = None;
        while at < stop {
            let (start, line, texts) = (at, self.line, self.cells.texts.len());
            let (row, mut position) = (self.cells.lines.len(), 0);
            loop {
                let mut end = ends.next();
                if let Some(&Field { mode: Mode::Numbers(mark), slot, has_decimal, .. }) =
                    self.fields.get(position)
                    && let Some(value) = match text[at] {
                        b'"' if end > at + 1 && text[end - 1] == b'"' => {
                            number(&text[at + 1..], end - at - 2, mark, has_decimal)
                        }
                        _ => number(&text[at..], end - at, mark, has_decimal),
                    }
                {
                    self.cells.values[slot * stride + row] = value;
                } else if text[at] != b'"' {
                    self.cell(position, &text[at..], end - at);
                } else if let [b'"', inside @ .., b'"'] = &text[at..end]
                    && !inside.contains(&b'"')
                {
                    self.cell(position, &text[at + 1..], inside.len());
                } else {
                    end = self.quoted_cell(position, at, stop);
                    ends = Ends::new(text, self.shape.delimiter, end + 1);
                }
                (at, position) = (end + 1, position + 1);
                if text[end] == b'\n' {
                    break;
                }
            }
            self.line += 1;
            if std::mem::take(&mut self.blanks) == position {
                self.cells.texts.truncate(texts);
                continue;
            }
            self.end_row(position, start, line)?;
            last_start = Some(start);
        }
        let is_total = |first: &[u8]| TOTALS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(first));
        self.cells.ends_in_total = last_start.is_some_and(|start| is_total(self.first_cell(start)));
        Ok(())
    }

    /// Takes any cell that starts with a quote at `at`, and gives the position of the delimiter or line end after it.
    #[inline(never)]
    fn quoted_cell(&mut self, position: usize, mut at: usize, stop: usize) -> usize {
        let quotes = self.quotes.get_or_insert_with(|| {
            ReaderBuilder::new().delimiter(self.shape.delimiter).terminator(Terminator::Any(b'\n')).build()
        });
        let (mut cell, mut length, line) = (std::mem::take(&mut self.unquoted), 0, quotes.line());
        loop {
            let (result, read, written) = quotes.read_field(&self.text[at..stop], &mut cell[length..]);
            (at, length) = (at + read, length + written);
            match result {
                ReadFieldResult::OutputFull => cell.resize(2 * cell.len() + 64, 0),
                _ => break,
            }
        }
        self.line += quotes.line() - line - u64::from(self.text[at - 1] == b'\n');
        self.cell(position, &cell[..length], length);
        self.unquoted = cell;
        at - 1
    }

    /// Takes any cell: the first `length` bytes of `text`.
    #[inline(never)]
    fn cell(&mut self, position: usize, text: &[u8], length: usize) {
        let (cell, trimmed) = (&text[..length], text[..length].trim_ascii());
        self.blanks += usize::from(trimmed.is_empty());
        let Some(&Field { mode, slot, has_decimal, has_doubt }) = self.fields.get(position) else {
            self.overflows |= !trimmed.is_empty();
            return;
        };
        let row = self.cells.lines.len();
        match mode {
            Mode::Skip => return,
            Mode::Text => {}
            Mode::Numbers(mark) => {
                let indent = length - cell.trim_ascii_start().len();
                let value = decimal(&text[indent..], trimmed.len(), mark).map(|(value, _)| value);
                let value = value.or_else(|| plain(trimmed, mark));
                self.cells.values[slot * self.cells.stride + row] = value.unwrap_or(f64::NAN);
                if value.is_some() {
                    let is_doubtful = may_be_thousands(trimmed);
                    if has_decimal || has_doubt && is_doubtful || !trimmed.contains(&mark) {
                        return;
                    }
                    self.evidence.push((position, is_doubtful));
                }
            }
        }
        self.cells.texts.push(slot, row, cell);
    }

    fn end_row(&mut self, found: usize, start: usize, line: u64) -> Result<()> {
        let (cells, expected) = (&mut *self.cells, self.fields.len());
        let is_padded =
            || !self.overflows && self.shape.padded.is_none_or(|lengths| lengths.contains(&found));
        if found < expected || found > expected && !is_padded() {
            let (place, start) = (cells.place.at(line), decode(self.first_cell(start)).into());
            return Err(Error::Ragged { place, found, expected, start });
        }
        // A row of weight 0 is not looked at, so its evidence does not count.
        let is_present = |slot: usize| cells.values[slot * cells.stride + cells.lines.len()] > 0.0;
        if !self.evidence.is_empty() && cells.weights.is_none_or(is_present) {
            for &(position, is_doubtful) in &self.evidence {
                let field = &mut self.fields[position];
                *if is_doubtful { &mut field.has_doubt } else { &mut field.has_decimal } = true;
            }
        }
        self.evidence.clear();
        cells.lines.push(line);
        Ok(())
    }

    fn first_cell(&self, start: usize) -> &[u8] {
        let cell = self.text[start..Ends::new(self.text, self.shape.delimiter, start).next()].trim_ascii();
        cell.strip_prefix(b"\"").and_then(|cell| cell.strip_suffix(b"\"")).unwrap_or(cell)
    }
}
