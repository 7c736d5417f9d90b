//! The formats of tables. Each gives its names, and its rows as pieces of [`Cells`].

mod bytes;
mod cells;
mod delimited;
mod digits;
mod frame;
#[cfg(feature = "formats")]
mod guard;
mod lines;
#[cfg(feature = "formats")]
mod parquet;
mod split;
pub(crate) mod svmlight;
#[cfg(feature = "formats")]
mod xlsx;

use std::ops::Range;

use self::bytes::Bytes;
pub(crate) use self::cells::{Cells, Entry, Mode};
use crate::{Column, Error, MAX_COLUMNS, Notice, Place, Result, Source};

/// The pieces from which a table's schema is guessed.
pub(crate) const HEAD_PIECES: usize = 8;

/// For each column of a table, its place among the columns in use.
pub(crate) type Slots = [Option<u32>];

/// Cuts the next piece into the cells, and gives the share of the table that has been read, or `None` at its end.
pub(crate) type Pieces<'a> = Box<dyn FnMut(&mut Cells) -> Result<Option<f64>> + Send + 'a>;

pub(crate) trait Format: Sync {
    /// Starts at the first row. Boundaries between pieces depend on the content alone.
    fn pieces<'a>(&'a self, slots: &'a Slots) -> Result<Pieces<'a>>;

    /// The part of the work on a piece that threads can do side by side.
    fn split(&self, _slots: &Slots, _cells: &mut Cells) -> Result<()> {
        Ok(())
    }
}

/// What must be known of a format outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    #[default]
    Usual,
    /// Delimited as spreadsheets do where 1.234 is a thousand and more.
    Semicolons,
    /// Predictors are numbers, given as entries; those that are not given are 0.
    Sparse,
    Memory,
}

/// A source whose header has been read.
pub(crate) struct Table<'a> {
    /// What messages call the source.
    pub file: &'a str,
    pub place: &'a Place,
    /// Its share of a pass, in bytes.
    pub size: u64,
    pub header: Header,
    pub format: Box<dyn Format + 'a>,
}

impl Table<'_> {
    pub fn refuse(&self, why: impl ToString) -> Error {
        Error::Format { file: self.file.into(), why: why.to_string() }
    }
}

#[derive(Default)]
pub(crate) struct Header {
    pub names: Vec<String>,
    /// The indices of a sparse table's features, which follow the named columns. They may be too many to name.
    pub indices: Range<u64>,
    /// The number of rows, if the format tells it.
    pub rows: Option<usize>,
    pub style: Style,
    pub notices: Vec<Notice>,
}

/// A source whose format is known.
pub(crate) struct Opened<'a> {
    file: String,
    place: Place,
    content: Content<'a>,
}

enum Content<'a> {
    Text(Bytes<'a>),
    /// A sheet of a workbook, written out as text.
    #[cfg(feature = "formats")]
    Sheet(Bytes<'a>, Option<Notice>),
    #[cfg(feature = "formats")]
    Parquet(Bytes<'a>),
    Columns(&'a [(String, Column<'a>)]),
}

impl<'a> Opened<'a> {
    pub fn new(source: Source<'a>, sheet: Option<&str>, is_one_of_several: bool) -> Result<Self> {
        let (file, content) = match source {
            Source::Path(path) => Content::of(Bytes::path(path)?, sheet)?,
            Source::Stdin => Content::of(Bytes::spool("standard input", std::io::stdin().lock())?, sheet)?,
            Source::Bytes { name, bytes } => Content::of(Bytes::slice(name, bytes), sheet)?,
            Source::Columns(columns) => ("the table".into(), Content::Columns(columns)),
        };
        let is_row = !matches!(content, Content::Text(_));
        let place = Place { file: is_one_of_several.then(|| file.as_str().into()), line: 0, is_row };
        Ok(Self { file, place, content })
    }

    /// `known` is the name of a column, which helps to tell the header from titles.
    pub fn table(&self, known: &str) -> Result<Table<'_>> {
        let ((header, format), size) = match &self.content {
            Content::Text(bytes) => {
                let sample = lines::sample(bytes, &self.place)?;
                match svmlight::looks_like(&sample) {
                    true => (svmlight::open(bytes, &self.place)?, bytes.size),
                    false => (delimited::open(bytes, &self.place, &sample, known, false)?, bytes.size),
                }
            }
            #[cfg(feature = "formats")]
            Content::Sheet(bytes, notice) => {
                let sample = lines::sample(bytes, &self.place)?;
                let (mut header, format) = delimited::open(bytes, &self.place, &sample, known, true)?;
                header.notices.splice(..0, notice.clone());
                ((header, format), bytes.size)
            }
            #[cfg(feature = "formats")]
            Content::Parquet(bytes) => (parquet::open(bytes)?, bytes.size),
            Content::Columns(columns) => {
                let cells: usize = columns.iter().map(|(_, column)| column.rows()).sum();
                (frame::open(columns)?, 8 * cells.max(1) as u64)
            }
        };
        if header.names.len() > MAX_COLUMNS {
            return Err(Error::TooWide {
                what: "columns",
                count: header.names.len() as u64,
                limit: MAX_COLUMNS,
            });
        }
        Ok(Table { file: &self.file, place: &self.place, size, header, format })
    }
}

impl<'a> Content<'a> {
    fn of(bytes: Bytes<'a>, sheet: Option<&str>) -> Result<(String, Self)> {
        let file = bytes.name.clone();
        let content = match (&bytes.magic, sheet) {
            #[cfg(feature = "formats")]
            (b"PK\x03\x04", _) => {
                let text = guard::contain(|| xlsx::as_text(&bytes, sheet));
                let (text, notice) = text.ok_or_else(|| bytes.refuse("it is damaged; save it again"))??;
                Self::Sheet(text, notice)
            }
            (b"\xd0\xcf\x11\xe0", _) => {
                return Err(bytes.refuse("it is an old or encrypted workbook; save it as plain xlsx or CSV"));
            }
            (_, Some(_)) => return Err(bytes.refuse("it is not an xlsx workbook, so --sheet has no use")),
            #[cfg(feature = "formats")]
            (b"PAR1", _) => Self::Parquet(bytes),
            _ => Self::Text(bytes),
        };
        Ok((file, content))
    }
}
