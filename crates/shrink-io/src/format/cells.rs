//! A piece of a table, as every format hands it over: plain numbers in place, and other cells as text.

use std::fmt::Display;
use std::io::Write;

use crate::Place;

/// How a column's cells are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Skip,
    /// As numbers where they are plain ones with this decimal mark.
    Numbers(u8),
    Text,
}

/// A cell of a sparse matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub row: u32,
    pub column: u32,
    pub value: f64,
}

/// Whole rows of text, not yet split.
#[derive(Default)]
pub(crate) struct Piece {
    /// The rows, and then padding.
    pub bytes: Vec<u8>,
    pub end: usize,
    /// The number of the first line.
    pub line: u64,
    pub lines: usize,
}

impl Piece {
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.end]
    }
}

/// The cells that need a closer look, each column's in the order of the rows.
#[derive(Default)]
pub(crate) struct Texts {
    bytes: Vec<u8>,
    /// The slot, the row and the end in `bytes`.
    cells: Vec<(u32, u32, usize)>,
}

impl Texts {
    pub fn push(&mut self, slot: usize, row: usize, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.cells.push((slot as u32, row as u32, self.bytes.len()));
    }

    pub fn write(&mut self, slot: usize, row: usize, text: impl Display) {
        write!(self.bytes, "{text}").expect("a vector takes any write");
        self.push(slot, row, &[]);
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn truncate(&mut self, count: usize) {
        self.cells.truncate(count);
        self.bytes.truncate(self.cells.last().map_or(0, |cell| cell.2));
    }

    /// Each cell's slot, row and text.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, &[u8])> {
        self.cells.iter().scan(0, |start, &(slot, row, end)| {
            Some((slot as usize, row as usize, &self.bytes[std::mem::replace(start, end)..end]))
        })
    }
}

#[derive(Default)]
pub(crate) struct Cells {
    /// One for each slot. Entries have the slots after these.
    pub modes: Vec<Mode>,
    pub weights: Option<usize>,
    pub place: Place,
    pub piece: Piece,
    /// A piece of Parquet that is not yet decoded: its row group, and its first row there.
    #[cfg(feature = "formats")]
    pub group: Option<(std::sync::Arc<super::parquet::Group>, usize)>,
    /// Row `i` of slot `j` is at `j * stride + i`.
    pub values: Vec<f64>,
    pub stride: usize,
    /// Each row's line or number.
    pub lines: Vec<u64>,
    pub texts: Texts,
    /// In the order of the rows, and with columns counted from 0.
    pub entries: Vec<Entry>,
    /// Whether the last row starts like a row of totals.
    pub ends_in_total: bool,
}

impl Cells {
    /// Forgets the last piece, and makes room for so many rows.
    pub fn start(&mut self, rows: usize) {
        // An odd number of cache lines, or the cells of a row would evict each other.
        self.stride = if rows < 32 { rows } else { rows.next_multiple_of(8) | 8 };
        self.values.resize(self.values.len().max(self.stride * self.modes.len()), 0.0);
        self.lines.clear();
        self.texts.truncate(0);
        self.entries.clear();
        self.ends_in_total = false;
    }

    /// A cell that the source holds as a number. NaN is a missing value, and `shown` is the number as a level.
    #[inline]
    pub fn number(&mut self, slot: usize, row: usize, value: f64, shown: impl Display) {
        match self.modes[slot] {
            Mode::Numbers(_) if value.is_finite() => self.values[slot * self.stride + row] = value,
            _ if value.is_nan() => self.texts.push(slot, row, &[]),
            _ => self.texts.write(slot, row, shown),
        }
    }

    /// How many rows of a format that is stored by column make a piece.
    pub fn rows_in_piece(&self) -> usize {
        ((1 << 17) / self.modes.len().max(1)).clamp(64, 1 << 14)
    }
}
