//! Where tables come from.

use std::path::Path;

use crate::format::{Opened, Style, Table};
use crate::reader::Reader;
use crate::{Dataset, Error, Result, Roles, Streamed};

/// A table: delimited text, svmlight, Parquet or xlsx, as its content shows, or columns in memory.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A file or a named pipe.
    Path(&'a Path),
    /// Standard input.
    Stdin,
    /// A file's content.
    Bytes {
        /// What messages call it.
        name: &'a str,
        /// The content.
        bytes: &'a [u8],
    },
    /// Named columns of equal length.
    Columns(&'a [(String, Column<'a>)]),
}

/// A column in memory.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// Numbers, with NaN for a missing value.
    Numbers(&'a [f64]),
    /// Text, which is read as it would be in a file, except that a level such as `NA` is not a missing value.
    Text {
        /// The distinct texts, in any order.
        levels: &'a [String],
        /// Each row's place in `levels`, or a negative number for a missing value.
        codes: &'a [i32],
    },
}

impl Column<'_> {
    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text { codes, .. } => codes.len(),
        }
    }
}

/// One or more tables with the same columns, which are one data set and can be read any number of times.
pub struct Input<'a> {
    sources: Vec<Opened<'a>>,
    pub(crate) watch: Box<dyn Fn(u64, u64) -> bool + Send + Sync + 'a>,
}

impl<'a> Input<'a> {
    /// Finds each source's format. Pipes are copied to an unnamed temporary file.
    ///
    /// `sheet` names the sheet of a workbook; by default it is the first visible one with cells.
    pub fn open(sources: &[Source<'a>], sheet: Option<&str>) -> Result<Self> {
        if sources.is_empty() {
            return Err(Error::Empty { file: "the list of files".into() });
        }
        let open = |&source| Opened::new(source, sheet, sources.len() > 1);
        Ok(Self { sources: sources.iter().map(open).collect::<Result<_>>()?, watch: Box::new(|_, _| true) })
    }

    /// Tells `watch` the bytes read so far in each pass, and their total. It returns false to cancel.
    pub fn watch(self, watch: impl Fn(u64, u64) -> bool + Send + Sync + 'a) -> Self {
        Self { watch: Box::new(watch), ..self }
    }

    /// Reads all the rows into memory, and encodes their columns as `roles` says.
    pub fn read(&self, roles: &Roles) -> Result<Dataset> {
        self.stream(roles)?.read()
    }

    /// Reads the first rows, ready to stream or read them all.
    pub fn stream(&self, roles: &Roles) -> Result<Streamed<'_>> {
        Streamed::new(Reader::for_fit(self, roles)?)
    }

    /// Reads each source's header. `known` is the name of a column that it should have.
    pub(crate) fn tables(&self, known: &str) -> Result<Vec<Table<'_>>> {
        let tables: Vec<_> = self.sources.iter().map(|source| source.table(known)).collect::<Result<_>>()?;
        let is_sparse = |table: &Table<'_>| table.header.style == Style::Sparse;
        match tables.iter().find(|table| is_sparse(table) != is_sparse(&tables[0])) {
            Some(table) => {
                Err(table.refuse("svmlight files cannot be read together with files of another format"))
            }
            None => Ok(tables),
        }
    }
}

/// Reads one source into memory: short for [`Input::open`] and [`Input::read`].
pub fn read(source: Source<'_>, roles: &Roles) -> Result<Dataset> {
    Input::open(&[source], None)?.read(roles)
}
