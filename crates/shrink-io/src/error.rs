//! Why input is refused. All text from a file is made safe for a terminal when displayed.

use std::sync::Arc;
use std::{fmt, io};

use crate::limits::*;
use crate::names::{escaped, quoted};

/// The result of anything that reads or writes.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The most names that a message lists.
pub(crate) const SHOWN_NAMES: usize = 12;

/// Where a row is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file, when there are several.
    pub file: Option<Arc<str>>,
    /// The line on which the row starts or the row's number: from 1 in a file, and from 0 in memory.
    pub line: u64,
    /// Whether the source has rows, not lines of text.
    pub is_row: bool,
}

impl Place {
    pub(crate) fn at(&self, line: u64) -> Self {
        Self { line, ..self.clone() }
    }

    pub(crate) fn cell(&self, line: u64, column: &str, text: &str) -> Cell {
        Cell { column: column.into(), place: self.at(line), text: text.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_row { "row" } else { "line" }, self.line)?;
        self.file.as_ref().map_or(Ok(()), |file| write!(f, " of {}", escaped(file)))
    }
}

/// A cell that a message is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The column's name.
    pub column: String,
    /// Its row.
    pub place: Place,
    /// What it holds.
    pub text: String,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if self.text.is_empty() { "the empty cell".into() } else { quoted(&self.text) };
        write!(f, "{}, column {}: {text}", self.place, quoted(&self.column))
    }
}

/// Why a table or a model file was refused, or could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot read {}: {}", escaped(.file), escaped(&.cause.to_string()))]
    Unreadable { file: String, cause: io::Error },

    #[error("cannot write {}: {cause}", escaped(.file))]
    Unwritable { file: String, cause: io::Error },

    #[error("cannot write the predictions: {0}")]
    Output(io::Error),

    #[error("cannot read {}: {why}", escaped(.file))]
    Format { file: String, why: String },

    #[error("{} is empty: it needs a line of column names and rows of data below it", escaped(.file))]
    Empty { file: String },

    #[error("the data changed while it was being read; try again when it is complete")]
    Changed,

    #[error("the reading was cancelled")]
    Cancelled,

    #[error("a quote in the row on {0} is never closed; close it or remove it")]
    OpenQuote(Place),

    #[error("{place}, starting {}, has {found} cell(s) but the header names {expected}; give every column a \
         name, quote cells that hold the delimiter, and remove notes around the table", quoted(.start))]
    Ragged { place: Place, found: usize, expected: usize, start: String },

    #[error("{0} holds the totals of the rows above it, and is not data; delete it")]
    TotalRow(Place),

    #[error("{place}: {} {why}", quoted(.token))]
    Svmlight { place: Place, token: String, why: &'static str },

    #[error("{0} is longer than the limit of {MAX_ROW_BYTES} bytes; check that the file is a table")]
    LongRow(Place),

    #[error("{0} is longer than the limit of {MAX_CELL_BYTES} bytes; name the column in --drop")]
    LongCell(Cell),

    #[error(
        "there are {count} {what}, past the limit of {limit}; leave some out, or number them more densely"
    )]
    TooWide { what: &'static str, count: u64, limit: usize },

    #[error("the rows would take about {} MB, but at most {} MB may be held in memory; use fewer rows or columns, or \
         a gaussian fit, cv or ridge, which read a tall file as a stream", .needed / 1_000_000, .budget / 1_000_000)]
    TooLarge { needed: u64, budget: u64 },

    #[error("two columns are named {}; rename one", quoted(.name))]
    DuplicateName { name: String },

    #[error("there is no {what} {}; {}", quoted(.name), hint(.suggestion.as_deref(), .known))]
    UnknownName { what: &'static str, name: String, suggestion: Option<String>, known: Vec<String> },

    #[error("{} could mean {} or {}; spell it exactly", quoted(.name), quoted(.first), quoted(.second))]
    AmbiguousName { name: String, first: String, second: String },

    #[error("column {} is in {} but not in {}; files that are read together need the same columns",
        quoted(.column), escaped(.present), escaped(.absent))]
    OtherColumns { column: String, present: String, absent: String },

    #[error("no column is named as the target; give one with --target")]
    NoTarget,

    #[error("classes come from one column, but --target names {0}")]
    SeveralTargets(usize),

    #[error("column {} cannot be both {first} and {second}", quoted(.column))]
    TwoRoles { column: String, first: &'static str, second: &'static str },

    #[error(
        "{0} is a missing value; use --missing drop to leave out such rows, or --missing mean to fill in \
         predictors"
    )]
    MissingValue(Cell),

    #[error(
        "{0} is a missing value; use --missing drop to give such rows an empty prediction, or fit with \
         --missing mean to fill in predictors"
    )]
    MissingInput(Cell),

    #[error(
        "the model holds no means to fill in, since it was not fitted with --missing mean; fit it so, or use \
         --missing drop to give incomplete rows an empty prediction"
    )]
    NoMeans,

    #[error(
        "{0} is not a number, though most of the column is; correct the cell, or name the column in \
         --categorical or --drop"
    )]
    StrayWord(Cell),

    #[error("{cell} is text, but {role} must be numbers; {remedy}")]
    NotNumeric { role: &'static str, remedy: &'static str, cell: Cell },

    #[error("{0} is not a finite number; correct it, or empty the cell and use --missing")]
    Infinite(Cell),

    #[error("{0} is a negative weight; weights must be 0 or more")]
    NegativeWeight(Cell),

    #[error(
        "{0} is ambiguous: the column may have decimal marks or thousands separators; save its numbers \
         without thousands separators, and any decimals to more than three places"
    )]
    AmbiguousNumber(Cell),

    #[error("{point} needs a decimal point, but {} on {} needs a decimal comma; use one of them throughout",
        quoted(&.comma.text), .comma.place)]
    MixedDecimals { point: Box<Cell>, comma: Box<Cell> },

    #[error("{0} has a unit that other numbers in the column do not share; write them all in one unit")]
    MixedUnits(Cell),

    #[error("{first} and {} on {} differ only in letter case or form; spell them alike, or name the column \
         in --categorical to keep them apart", quoted(&.second.text), .second.place)]
    SimilarLevels { first: Box<Cell>, second: Box<Cell> },

    #[error("{first} and {} on {} differ only in letter case or form, and the model knows one such level; spell \
         them as it does", quoted(&.second.text), .second.place)]
    TwoSpellings { first: Box<Cell>, second: Box<Cell> },

    #[error("{cell} is not a level that the model has seen; {}", hint(.suggestion.as_deref(), .known))]
    UnseenLevel { cell: Box<Cell>, suggestion: Option<String>, known: Vec<String> },

    #[error(
        "{example} looks like a date or a number with a unit, and the column would become {levels} \
         categories; convert it to plain numbers, or name it in --drop or --categorical"
    )]
    Quantities { levels: usize, example: Cell },

    #[error("column {} has more levels than the limit of {MAX_LEVELS}; merge its rare levels, or name it in \
         --drop", quoted(.column))]
    TooManyLevels { column: String },

    #[error("column {} has {levels} levels and {gaps} missing cells, whose means would pass the limit of \
         {MAX_FILLED_CELLS} filled cells; give those cells a level of their own, or use --missing drop",
        quoted(.column))]
    TooManyGaps { column: String, levels: usize, gaps: usize },

    #[error("column {} has only missing values; fill it in or leave it out (--drop)", quoted(.column))]
    NoValues { column: String },

    #[error("the target {} has the single class {}; a classification needs two or more",
        quoted(.column), quoted(.class))]
    OneClass { column: String, class: String },

    #[error(
        "no rows are left: each has weight 0 or a missing value; check the weights, or --drop the columns \
         with most gaps"
    )]
    NoRows,

    #[error(
        "no predictors are left; the file needs a column besides the target and row labels, with commas, \
         semicolons, tabs or | between cells"
    )]
    NoFeatures,

    #[error("the encoding is inconsistent: {0}")]
    Encoding(String),

    #[error("the model cannot be saved: {0}")]
    Inconsistent(String),

    #[error("{} is not a sound model file: {}; save the model again with --save", escaped(.file), escaped(.why))]
    Damaged { file: String, why: String },

    #[error("{} is a model file of version {version}, and this shrink reads up to version {known}; use a \
         newer shrink", escaped(.file))]
    Newer { file: String, version: u64, known: u64 },

    #[error("{0}")]
    NoSuchModel(String),

    #[error("only binomial and multinomial models predict a class")]
    NoClasses,

    #[error("the prediction for {0} is too large for a 64-bit number; check that row's values")]
    Overflow(Place),

    #[error(transparent)]
    Library(#[from] shrink_core::Error),
}

fn hint(suggestion: Option<&str>, known: &[String]) -> String {
    if let Some(name) = suggestion {
        return format!("did you mean {}?", quoted(name));
    }
    let shown: Vec<_> = known.iter().take(SHOWN_NAMES).map(|name| quoted(name)).collect();
    format!("there are {}{}", shown.join(", "), if known.len() > SHOWN_NAMES { ", …" } else { "" })
}
