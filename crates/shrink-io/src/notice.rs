//! What the user should hear about how a table was read.

use crate::names::quoted;
use crate::{Cell, Place};

/// A choice made in reading a table. Its text is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Notice {
    #[error("read sheet {}, the first of {sheets}; --sheet chooses another", quoted(.name))]
    Sheet { name: String, sheets: usize },

    #[error(
        "{0} is not UTF-8, so such text was read as Windows-1252; if it looks wrong, save as \"CSV UTF-8\""
    )]
    Windows1252(Place),

    #[error("skipped {rows} title row(s) above the column names")]
    TitleRows { rows: usize },

    #[error("left out the unnamed first column as row labels")]
    IndexColumn,

    #[error("left out column {position}, which has no name")]
    UnnamedColumn { position: usize },

    #[error("left out column {} as row labels: its text, such as {}, differs in every row",
        quoted(&.0.column), quoted(&.0.text))]
    RowLabels(Cell),

    #[error("left out column {}, which holds the same text in every row", quoted(.column))]
    OneLevel { column: String },

    #[error("read column {} as {levels} categories, such as {}; --categorical confirms this, and --drop \
         leaves it out", quoted(&.example.column), quoted(&.example.text))]
    Categories { levels: usize, example: Cell },

    #[error("{cell} was read as the model's level {}", quoted(.level))]
    OtherSpelling { cell: Cell, level: String },

    #[error("read column {} as the numbers shown, without the {unit} sign", quoted(.column))]
    UnitDropped { column: String, unit: char },

    #[error("{0} looks like a row of totals, but is read as data; delete it if it is one")]
    TotalRow(Place),

    #[error("left out {dropped} row(s) with missing values, keeping {kept}")]
    DroppedRows { dropped: usize, kept: usize },

    #[error("{rows} row(s) with missing values have an empty prediction")]
    Unpredicted { rows: usize },

    #[error("filled {cells} missing cell(s) of column {} with its mean", quoted(.column))]
    Filled { column: String, cells: usize },
}
