//! What the cells of each column mean.
//!
//! A pass reads each column as some [`Kind`], and gathers evidence that does not depend on that guess being right.
//! If the evidence of all the rows settles on other kinds, the table is read again.

mod block;
mod conclude;
mod levels;
mod seen;
mod survey;
mod tally;

pub(crate) use block::Block;
pub(crate) use conclude::Learnt;
pub(crate) use levels::Lookup;
pub(crate) use seen::Sign;
pub(crate) use survey::Survey;

use crate::number::is_missing;
use crate::roles::{Holds, Used};
use crate::{Encoding, Missing};

/// How a column's cells are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Numbers {
        decimal_comma: bool,
    },
    Text,
    /// Text that differs in every row, and is left out.
    Labels,
}

/// What is wanted of a table.
#[derive(Default)]
pub(crate) struct Plan {
    /// The columns in use. A column's place here is its slot.
    pub columns: Vec<Used>,
    /// The predictors of a sparse table, which need no typing.
    pub sparse: Option<Encoding>,
    pub missing: Missing,
    pub weights: Option<usize>,
    /// The slot whose text is carried along as it is.
    pub id: Option<usize>,
    pub is_prediction: bool,
    pub has_semicolons: bool,
    /// Columns in memory mark their gaps, so `NA` is a level there; in a file it is one only where a model says so.
    pub is_in_memory: bool,
    pub levels_like_gaps: Vec<(usize, String)>,
}

impl Plan {
    /// Whether `text` is a missing value in a text column.
    pub fn is_gap(&self, slot: usize, text: &str) -> bool {
        let is_level = || {
            self.is_in_memory
                || self.levels_like_gaps.iter().any(|(at, level)| (*at, &**level) == (slot, text))
        };
        text.is_empty() || is_missing(text) && !is_level()
    }

    /// The guess before any cell is seen.
    pub fn first_kinds(&self) -> Vec<Kind> {
        let kind = |column: &Used| match column.holds {
            Holds::Either | Holds::Numbers => Kind::Numbers { decimal_comma: false },
            Holds::Levels | Holds::Categories => Kind::Text,
        };
        self.columns.iter().map(kind).collect()
    }
}
