//! What the user is told. All text from the file is made safe for a terminal when displayed.

use std::{fmt, io};

use crate::names::{escaped, printable};
use crate::{MAX_INDICATOR_CELLS, MAX_LEVELS};

/// A cell that a message is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The column's name.
    pub column: String,
    /// The line of the file on which its row starts, counted from 1.
    pub line: u64,
    /// What it holds.
    pub text: String,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if self.text.is_empty() { "the empty cell".into() } else { quoted(&self.text) };
        write!(f, "line {}, column {}: {text}", self.line, quoted(&self.column))
    }
}

/// Why a file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be opened or read.
    #[error("cannot read {}: {cause}", escaped(.file))]
    Unreadable {
        /// The path or display name.
        file: String,
        /// What the system reported.
        cause: io::Error,
    },
    /// The file has no rows of data.
    #[error("{} is empty: it needs a line of column names and rows of data below it", escaped(.file))]
    Empty {
        /// The path or display name.
        file: String,
    },
    /// The bytes are in another encoding, or are not text.
    #[error("{} is not UTF-8 text; save the file as \"CSV UTF-8\"", .line.map_or("the header".into(), |line| format!("line {line}")))]
    NotText {
        /// The line, or `None` for the header.
        line: Option<u64>,
    },
    /// A quote runs to the end of the file.
    #[error("a quote in the row on line {line} is never closed; close it or remove it")]
    OpenQuote {
        /// The line, counted from 1.
        line: u64,
    },
    /// A row has too few or too many cells.
    #[error("line {line}, starting {}, has {found} cell(s) but the header names {expected}; give every column \
         a name, quote cells that hold the delimiter, and remove notes around the table", quoted(.start))]
    Ragged {
        /// The line, counted from 1.
        line: u64,
        /// The cells in the row.
        found: usize,
        /// The names in the header.
        expected: usize,
        /// The row's first cell.
        start: String,
    },
    /// Two columns or features share a name.
    #[error("two columns are named {}; rename one", quoted(.name))]
    DuplicateName {
        /// The name in question.
        name: String,
    },
    /// No column or feature has the name.
    #[error("there is no {what} {}; {}", quoted(.name), hint(.suggestion.as_deref(), .known))]
    UnknownName {
        /// "column" or "predictor".
        what: &'static str,
        /// The name in question.
        name: String,
        /// A name that is spelt much the same.
        suggestion: Option<String>,
        /// All the names.
        known: Vec<String>,
    },
    /// Several names match, none of them exactly.
    #[error("{} could mean {} or {}; spell it exactly", quoted(.name), quoted(.first), quoted(.second))]
    AmbiguousName {
        /// The name in question.
        name: String,
        /// One match.
        first: String,
        /// Another.
        second: String,
    },
    /// A column was given two roles.
    #[error("column {} cannot be both {first} and {second}", quoted(.column))]
    TwoRoles {
        /// The column's name.
        column: String,
        /// One role.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A cell is missing, and missing cells are refused.
    #[error(
        "{0} is a missing value; use --missing drop to leave out such rows, or --missing mean to fill in \
         predictors"
    )]
    MissingValue(Cell),
    /// A column that is mostly numbers holds a word.
    #[error(
        "{0} is not a number, though most of the column is; correct the cell, or name the column in \
         --categorical or --drop"
    )]
    StrayWord(Cell),
    /// The target, weights or offset are text.
    #[error("{cell} is text, but {role} must be numbers")]
    NotNumeric {
        /// The column's role.
        role: &'static str,
        /// Its first word.
        cell: Cell,
    },
    /// A number is infinite, or too large for `f64`.
    #[error("{0} is not a finite number; correct it, or empty the cell and use --missing")]
    Infinite(Cell),
    /// A weight is below zero.
    #[error("{0} is a negative weight; weights must be 0 or more")]
    NegativeWeight(Cell),
    /// Nothing in the file tells whether `1,234` is about one or about a thousand.
    #[error(
        "{0} is ambiguous: the column may have decimal marks or thousands separators; save its numbers \
         without thousands separators, and any decimals to more than three places"
    )]
    AmbiguousNumber(Cell),
    /// A column uses both decimal marks.
    #[error("{point} needs a decimal point, but {} on line {} needs a decimal comma; use one of them \
         throughout", quoted(&.comma.text), .comma.line)]
    MixedDecimals {
        /// A number with a decimal point.
        point: Box<Cell>,
        /// A number with a decimal comma.
        comma: Box<Cell>,
    },
    /// A column mixes currencies, or percentages and bare numbers.
    #[error("{0} has a unit that other numbers in the column do not share; write them all in one unit")]
    MixedUnits(Cell),
    /// Two levels differ only in letter case, letter width or a closing full stop.
    #[error("{first} and {} on line {} differ only in letter case or form; spell them alike, or name the \
         column in --categorical to keep them apart", quoted(&.second.text), .second.line)]
    SimilarLevels {
        /// One spelling.
        first: Box<Cell>,
        /// The other.
        second: Box<Cell>,
    },
    /// A text column with many levels seems to hold dates or amounts.
    #[error(
        "{example} looks like a date or a number with a unit, and the column would become {levels} \
         categories; convert it to plain numbers, or name it in --drop or --categorical"
    )]
    Quantities {
        /// How many levels it has.
        levels: usize,
        /// One of its cells.
        example: Cell,
    },
    /// A text column passes [`MAX_LEVELS`] or [`MAX_INDICATOR_CELLS`].
    #[error("column {} has {levels} levels in {rows} rows, past the limit of {} levels a column or {} \
         indicator cells in all; merge its rare levels, or name it in --drop", quoted(.column), MAX_LEVELS, MAX_INDICATOR_CELLS)]
    TooManyLevels {
        /// The column's name.
        column: String,
        /// How many levels it has.
        levels: usize,
        /// The rows that were kept.
        rows: usize,
    },
    /// Every cell of a column is missing.
    #[error("column {} has only missing values; fill it in or leave it out (--drop)", quoted(.column))]
    NoValues {
        /// The column's name.
        column: String,
    },
    /// No row is left.
    #[error(
        "no rows are left: each has weight 0 or a missing value; check the weights, or --drop the columns \
         with most gaps"
    )]
    NoRows,
    /// No predictor is left.
    #[error(
        "no predictors are left; the file needs a column besides the target and row labels, with commas, \
         semicolons, tabs or | between cells"
    )]
    NoFeatures,
}

/// A choice made in reading a file, which the user should hear of.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Notice {
    /// Rows above the header were skipped.
    #[error("skipped {rows} title row(s) above the column names")]
    TitleRows {
        /// How many, not counting empty ones.
        rows: usize,
    },
    /// The first column has no name, and was left out.
    #[error("left out the unnamed first column as row labels")]
    IndexColumn,
    /// Another column has no name, and was left out.
    #[error("left out column {position}, which has no name")]
    UnnamedColumn {
        /// Its place, counted from 1.
        position: usize,
    },
    /// A column's text differs in every row, so it was left out. Holds its first cell.
    #[error("left out column {} as row labels: its text, such as {}, differs in every row", quoted(&.0.column), quoted(&.0.text))]
    RowLabels(Cell),
    /// A text column has one level, and so no indicator.
    #[error("left out column {}, which holds the same text in every row", quoted(.column))]
    OneLevel {
        /// The column's name.
        column: String,
    },
    /// A column with many levels, or with levels like dates or amounts, became indicators.
    #[error("read column {} as {levels} categories, such as {}; --categorical confirms this, and --drop \
         leaves it out", quoted(&.example.column), quoted(&.example.text))]
    Categories {
        /// How many levels it has.
        levels: usize,
        /// One of its cells.
        example: Cell,
    },
    /// A percent or currency sign was ignored: `12%` is 12.
    #[error("read column {} as the numbers shown, without the {unit} sign", quoted(.column))]
    UnitDropped {
        /// The column's name.
        column: String,
        /// The sign.
        unit: char,
    },
    /// The last row may be a sum of the others.
    #[error("line {line} looks like a row of totals, but is read as data; delete it if it is one")]
    TotalRow {
        /// The line, counted from 1.
        line: u64,
    },
    /// Rows with missing cells were left out.
    #[error("left out {dropped} row(s) with missing values, keeping {kept}")]
    DroppedRows {
        /// The rows left out.
        dropped: usize,
        /// The rows that remain.
        kept: usize,
    },
    /// Missing cells were given the mean.
    #[error("filled {cells} missing cell(s) of column {} with its mean", quoted(.column))]
    Filled {
        /// The column's name.
        column: String,
        /// How many.
        cells: usize,
    },
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text))
}

fn hint(suggestion: Option<&str>, known: &[String]) -> String {
    const SHOWN: usize = 12;
    if let Some(name) = suggestion {
        return format!("did you mean {}?", quoted(name));
    }
    let shown: Vec<_> = known.iter().take(SHOWN).map(|name| quoted(name)).collect();
    format!("there are {}{}", shown.join(", "), if known.len() > SHOWN { ", …" } else { "" })
}
