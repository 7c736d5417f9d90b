//! Finds the delimiter and the header from the first lines, and reads the rows below.

use std::io::{BufRead, BufReader, Read};

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

use crate::names::{fold, normal, tidy};
use crate::source::Text;
use crate::{Error, Notice, Source};

/// The comma comes first because the last of equals wins, and commas also occur in numbers.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLE_LINES: usize = 100;

pub(crate) struct Layout {
    pub delimiter: u8,
    /// The header, without the unnamed columns at its end.
    pub names: Vec<String>,
    /// The count of non-empty rows up to and including the header.
    skip: usize,
    /// The lengths of the header and of a usual row, which may both end in empty cells.
    padded: [usize; 2],
}

impl Layout {
    pub fn detect(source: Source<'_>, target: &str, notices: &mut Vec<Notice>) -> Result<Self, Error> {
        let (mut text, mut sample) = (BufReader::new(source.open()?), Vec::new());
        for _ in 0..SAMPLE_LINES {
            text.read_until(b'\n', &mut sample).map_err(|e| source.unreadable(e))?;
        }
        // The delimiter is the one that splits most rows into the same number of cells.
        let (delimiter, rows, width) = DELIMITERS
            .into_iter()
            .filter(|&delimiter| delimiter == b',' || sample.contains(&delimiter))
            .map(|delimiter| {
                let rows = parser(&sample[..], delimiter).into_byte_records().map_while(Result::ok);
                let rows: Vec<_> = rows.filter(|row| !row.iter().all(is_blank)).collect();
                let width = median(rows.iter().map(ByteRecord::len));
                (delimiter, rows, width)
            })
            .max_by_key(|(_, rows, width)| (*width > 1, rows.iter().filter(|r| r.len() == *width).count()))
            .filter(|(_, rows, _)| !rows.is_empty())
            .ok_or_else(|| Error::Empty { file: source.name() })?;

        // Titles fill few cells. The header is the first other row, or a fuller one that names the target.
        let filled = |row: &ByteRecord| row.iter().filter(|cell| !is_blank(cell)).count();
        let (usual, target) = (median(rows.iter().map(filled)), fold(target));
        let mut full = (0..rows.len()).filter(|&at| 2 * filled(&rows[at]) > usual);
        let first = full.clone().next().unwrap_or(0);
        let is_target = |cell| str::from_utf8(cell).is_ok_and(|name| fold(tidy(name)) == target);
        let may_be_header = |at| at == first || filled(&rows[at]) > filled(&rows[first]);
        let at = full.find(|&at| may_be_header(at) && rows[at].iter().any(is_target)).unwrap_or(first);

        let names = rows[at].iter().map(|cell| str::from_utf8(cell).map(|name| normal(tidy(name))));
        let mut names: Vec<_> = names.collect::<Result<_, _>>().map_err(|_| Error::NotText { line: None })?;
        while names.pop_if(|name| name.is_empty()).is_some() {}
        if at > 0 {
            notices.push(Notice::TitleRows { rows: at });
        }
        Ok(Self { delimiter, names, skip: at + 1, padded: [rows[at].len(), width] })
    }

    pub fn rows<'a>(&'a self, source: Source<'a>) -> Result<Rows<'a>, Error> {
        let mut rows = Rows { layout: self, source, parser: parser(source.open()?, self.delimiter) };
        for _ in 0..self.skip {
            rows.next_filled(&mut ByteRecord::new())?;
        }
        Ok(rows)
    }
}

/// The rows below the header.
pub(crate) struct Rows<'a> {
    layout: &'a Layout,
    source: Source<'a>,
    parser: Reader<Text<'a>>,
}

impl Rows<'_> {
    /// Reads a row that has a cell for every name, and returns the line on which it starts.
    pub fn next(&mut self, row: &mut ByteRecord) -> Result<Option<u64>, Error> {
        let Some(line) = self.next_filled(row)? else { return Ok(None) };
        let (found, expected) = (row.len(), self.layout.names.len());
        let padded = || self.layout.padded.contains(&found) && row.iter().skip(expected).all(is_blank);
        if found == expected || found > expected && padded() {
            return Ok(Some(line));
        }
        Err(Error::Ragged { line, found, expected, start: String::from_utf8_lossy(&row[0]).into_owned() })
    }

    fn next_filled(&mut self, row: &mut ByteRecord) -> Result<Option<u64>, Error> {
        while self.parser.read_byte_record(row).map_err(|e| self.source.unreadable(e))? {
            // The parser's own start of a row lies before any empty lines, so count back from its end.
            let last =
                self.parser.position().line() - memchr::memchr_iter(b'\n', row.as_slice()).count() as u64;
            if self.parser.get_ref().ended {
                return Err(Error::OpenQuote { line: last });
            }
            if !row.iter().all(is_blank) {
                return Ok(Some(last - 1));
            }
        }
        Ok(None)
    }
}

fn parser<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .terminator(Terminator::Any(b'\n'))
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn median(counts: impl Iterator<Item = usize>) -> usize {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.get(counts.len() / 2).copied().unwrap_or(0)
}
