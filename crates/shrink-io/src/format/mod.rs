//! The formats of tables. Each gives its names, and its rows as pieces of [`Cells`].

mod bytes;
mod cells;
mod delimited;
mod digits;
mod frame;
mod lines;
#[cfg(feature = "formats")]
mod parquet;
mod split;
mod svmlight;
#[cfg(feature = "formats")]
mod xlsx;

use self::bytes::Bytes;
pub(crate) use self::cells::{Cells, Entry, Mode};
pub(crate) use self::svmlight::{LABEL, feature_index};
use crate::{Column, Error, MAX_COLUMNS, Notice, Place, Result, Source};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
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

pub(crate) struct Header {
    pub names: Vec<String>,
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
            Content::Columns(columns) => (frame::open(columns)?, 1),
        };
        if header.style != Style::Sparse && header.names.len() > MAX_COLUMNS {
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
                xlsx::as_text(&bytes, sheet).map(|(text, notice)| Self::Sheet(text, notice))?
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
