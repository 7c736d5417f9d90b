//! Delimited text: finds the delimiter and the header from the first lines.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::bytes::Bytes;
use super::lines::{Lines, PIECE_BYTES};
use super::split::{Shape, is_blank, split};
use super::{Cells, Format, HEAD_PIECES, Header, Mode, Pieces, Slots, Style};
use crate::names::{decode, fold, normal, tidy};
use crate::{Error, MAX_COLUMNS, Notice, Place, Result};

/// The comma comes first because the last of equals wins, and commas also occur in numbers.
const DELIMITERS: &[u8] = b",|;\t";

struct Delimited<'a> {
    bytes: &'a Bytes<'a>,
    place: &'a Place,
    shape: Shape,
}

/// A row of the sample, and the offset at which the next one starts.
type Row = (ByteRecord, usize);

pub(super) fn open<'a>(
    bytes: &'a Bytes<'a>,
    place: &'a Place,
    sample: &[u8],
    known: &str,
    is_sheet: bool,
) -> Result<(Header, Box<dyn Format + 'a>)> {
    check_width(sample)?;
    // The delimiter is the one that splits most rows into the same number of cells.
    let (delimiter, rows, width) = DELIMITERS
        .iter()
        .filter(|&&delimiter| delimiter == b',' || !is_sheet && sample.contains(&delimiter))
        .map(|&delimiter| {
            let rows = filled_rows(sample, delimiter);
            let width = median(rows.iter().map(|(row, _)| row.len()));
            (delimiter, rows, width)
        })
        .max_by_key(|(_, rows, width)| {
            (*width > 1, rows.iter().filter(|(row, _)| row.len() == *width).count())
        })
        .filter(|(_, rows, _)| !rows.is_empty())
        .ok_or_else(|| Error::Empty { file: bytes.name.clone() })?;

    let at = find_header(&rows, known);
    let (header, end) = &rows[at];
    let lines = memchr::memchr_iter(b'\n', &sample[..*end]).count() as u64;
    let mut names: Vec<_> = header.iter().map(|cell| normal(tidy(&decode(cell)))).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    if width == header.len() + 1 && has_row_names(sample, &rows[at..]) {
        names.insert(0, String::new());
    }

    let mut notices = Vec::new();
    if header.iter().any(|cell| matches!(decode(cell), Cow::Owned(_))) {
        notices.push(Notice::Windows1252(place.at(lines)));
    }
    if at > 0 {
        notices.push(Notice::TitleRows { rows: at });
    }
    let padded = (!is_sheet).then_some([header.len(), width]);
    let shape = Shape { delimiter, header_lines: lines, padded };
    let style = if delimiter == b';' { Style::Semicolons } else { Style::Usual };
    Ok((Header { names, style, notices, ..Header::default() }, Box::new(Delimited { bytes, place, shape })))
}

/// Refuses a line that is far too wide under any delimiter, before its cells take gigabytes to hold.
fn check_width(sample: &[u8]) -> Result<()> {
    const FAR: usize = 4 * MAX_COLUMNS;
    let mut lines = sample.split(|&byte| byte == b'\n').filter(|line| line.len() > FAR);
    lines.try_for_each(|line| {
        let unquoted = line.split(|&byte| byte == b'"').step_by(2).flatten();
        match unquoted.filter(|byte| DELIMITERS.contains(byte)).count() + 1 {
            ..=FAR => Ok(()),
            count => Err(Error::TooWide { what: "columns", count: count as u64, limit: MAX_COLUMNS }),
        }
    })
}

fn filled_rows(sample: &[u8], delimiter: u8) -> Vec<Row> {
    let mut parser = ReaderBuilder::new()
        .delimiter(delimiter)
        .terminator(Terminator::Any(b'\n'))
        .has_headers(false)
        .flexible(true)
        .from_reader(sample);
    let (mut rows, mut row) = (Vec::new(), ByteRecord::new());
    while parser.read_byte_record(&mut row).unwrap_or(false) {
        if !row.iter().all(is_blank) {
            rows.push((row.clone(), parser.position().byte() as usize));
        }
    }
    rows
}

/// Titles fill few cells. The header is the first other row, or a fuller one that has the `known` name.
fn find_header(rows: &[Row], known: &str) -> usize {
    let filled: Vec<_> =
        rows.iter().map(|(row, _)| row.iter().filter(|cell| !is_blank(cell)).count()).collect();
    let (usual, known) = (median(filled.iter().copied()), fold(known));
    let mut full = (0..rows.len()).filter(|&at| 2 * filled[at] > usual);
    let first = full.clone().next().unwrap_or(0);
    let has_name =
        |at: usize| !known.is_empty() && rows[at].0.iter().any(|cell| fold(tidy(&decode(cell))) == known);
    full.find(|&at| (at == first || filled[at] > filled[first]) && has_name(at)).unwrap_or(first)
}

/// R's `write.table` starts each row with its quoted number, for which the header has no cell.
fn has_row_names(sample: &[u8], rows: &[Row]) -> bool {
    rows.windows(2).all(|pair| {
        let (start, row) = (pair[0].1, &pair[1].0);
        let is_padded = row.iter().next_back().is_some_and(is_blank);
        sample[start] == b'"' && row[0].iter().all(u8::is_ascii_digit) && !is_padded && row[0] != pair[0].0[0]
    })
}

fn median(counts: impl Iterator<Item = usize>) -> usize {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.get(counts.len() / 2).copied().unwrap_or(0)
}

impl Format for Delimited<'_> {
    fn pieces<'a>(&'a self, slots: &'a Slots) -> Result<Pieces<'a>> {
        let mut lines = Lines::new(self.bytes, self.place, Some(self.shape.delimiter))?;
        // Each column costs something in each piece, so a wide table's pieces hold more.
        let size = (slots.len() << 11).clamp(PIECE_BYTES, 1 << 24);
        let mut count = 0;
        Ok(Box::new(move |cells| {
            // So does each level of a category. The head is read several times, and stays small.
            let has_text = cells.modes.iter().any(|mode| !matches!(mode, Mode::Numbers(_)));
            count += 1;
            lines.next(
                if has_text && count > HEAD_PIECES + 1 { size.max(4 * PIECE_BYTES) } else { size },
                cells,
            )
        }))
    }

    fn split(&self, slots: &Slots, cells: &mut Cells) -> Result<()> {
        split(&self.shape, slots, cells)
    }
}
