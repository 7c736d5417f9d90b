//! Which rows a training set or a fold has.

use std::sync::OnceLock;

use super::Data;
use crate::pass::Pick;

/// Some rows. Most work on moments never needs them, so they are listed on demand.
#[derive(Clone, Default)]
pub struct RowList<'a> {
    known: Option<&'a [usize]>,
    groups: [&'a [Vec<usize>]; 2],
    listed: OnceLock<Vec<usize>>,
    /// Rows that are not in memory are never listed.
    pub(super) elsewhere: Option<(Data<'a>, Pick)>,
}

impl<'a> RowList<'a> {
    /// These rows, which must ascend.
    pub fn known(rows: &'a [usize]) -> Self {
        Self { known: Some(rows), ..Self::default() }
    }

    /// The rows of two runs of disjoint groups.
    pub fn union(before: &'a [Vec<usize>], after: &'a [Vec<usize>]) -> Self {
        Self { groups: [before, after], ..Self::default() }
    }

    /// Some rows of a stream or a cluster.
    pub fn picked(data: Data<'a>, pick: Pick) -> Self {
        Self { elsewhere: Some((data, pick)), ..Self::default() }
    }

    /// The list, ascending.
    pub fn get(&self) -> &[usize] {
        self.known.unwrap_or_else(|| {
            self.listed.get_or_init(|| {
                let mut rows: Vec<usize> = self.groups.into_iter().flatten().flatten().copied().collect();
                rows.sort();
                rows
            })
        })
    }
}
