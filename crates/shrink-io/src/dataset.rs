//! Chooses the rows to keep and lays the columns out as a matrix.

use std::ops::Range;

use crate::column::{Column, Kind};
use crate::levels::{look_like_quantities, sort_levels};
use crate::names::{find, refuse_duplicates};
use crate::roles::Role;
use crate::{Cell, Error, Missing, Notice};

/// The most levels that a predictor may have.
pub const MAX_LEVELS: usize = 10_000;
/// The most cells (1 GiB) that indicators may fill, once there are more than 100 indicators.
pub const MAX_INDICATOR_CELLS: usize = 1 << 27;
const FEW_INDICATORS: usize = 100;
/// Up to this many levels, a text column is an ordinary category.
const FEW_LEVELS: usize = 20;

/// The numbers for a fit. Every value is finite, and there is at least one row and one feature.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    /// The name of each column of `x`; an indicator's is `Column=level`.
    pub features: Vec<String>,
    /// The predictors, column by column: row `i` of feature `j` is `x[j * rows + i]`.
    pub x: Vec<f64>,
    /// The number of rows that were kept.
    pub rows: usize,
    /// The response.
    pub y: Vec<f64>,
    /// The weights, all positive, as the file gives them.
    pub weights: Option<Vec<f64>>,
    /// The offset.
    pub offset: Option<Vec<f64>>,
    /// Each row's label, numbered from 0 in the sorted order of the labels that occur.
    pub labels: Option<Vec<usize>>,
    /// What the user should know about how the file was read.
    pub notices: Vec<Notice>,
    /// Each text column, with its indicators.
    categories: Vec<(String, Range<usize>)>,
}

impl Dataset {
    /// The features that `name` stands for: one feature, or all the indicators of a text column.
    ///
    /// # Errors
    ///
    /// No feature has that name, or several have it in other letter cases.
    pub fn feature_indices(&self, name: &str) -> Result<Range<usize>, Error> {
        let names: Vec<_> =
            self.features.iter().chain(self.categories.iter().map(|(name, _)| name)).collect();
        let at = find(&names, name, "predictor")?;
        Ok(at.checked_sub(self.features.len()).map_or(at..at + 1, |at| self.categories[at].1.clone()))
    }

    pub(crate) fn encode(
        mut columns: Vec<Column>,
        missing: Missing,
        notices: Vec<Notice>,
    ) -> Result<Self, Error> {
        let mut data = Self { notices, ..Self::default() };
        columns.retain(|column| {
            let filled = || column.values.iter().filter(|value| !value.is_nan()).count();
            let guessed = column.role == Role::Feature && column.kind == Kind::Text && !column.categorical;
            let is_labels = guessed && column.spellings.len() > 1 && column.spellings.len() == filled();
            data.notices.extend(column.seen.word.clone().filter(|_| is_labels).map(Notice::RowLabels));
            !is_labels
        });
        data.keep_rows(&mut columns, missing)?;

        let mut predictors = Vec::new();
        for mut column in columns {
            let levels = (column.kind == Kind::Text).then(|| sort_levels(&mut column)).transpose()?;
            match column.role {
                Role::Target => data.y = column.values,
                Role::Weights => data.weights = Some(column.values),
                Role::Offset => data.offset = Some(column.values),
                Role::Label => data.labels = Some(column.values.iter().map(|&id| id as usize).collect()),
                Role::Feature | Role::Dropped => {
                    match &levels {
                        Some(levels) => data.name_indicators(&column, levels)?,
                        None => data.features.push(column.name.clone()),
                    }
                    predictors.push((column, levels.map(|levels| levels.len())));
                }
            }
        }
        if data.features.is_empty() {
            return Err(Error::NoFeatures);
        }
        refuse_duplicates(&data.features)?;

        // Each column is freed as it is copied, so the numbers are never held twice.
        data.x.reserve_exact(data.rows * data.features.len());
        for (column, levels) in predictors {
            let values = column.values.iter().copied();
            match levels {
                None => data.append(values),
                Some(levels) => (1..levels).for_each(|level| {
                    data.append(
                        values.clone().map(|id| if id.is_nan() { id } else { (id == level as f64).into() }),
                    );
                }),
            }
        }
        Ok(data)
    }

    fn keep_rows(&mut self, columns: &mut [Column], missing: Missing) -> Result<(), Error> {
        let count_missing = |column: &Column| match column.seen.missing {
            Some(_) => column.values.iter().filter(|value| value.is_nan()).count(),
            None => 0,
        };
        let refuse_empty = |columns: &[Column], rows| match columns.iter().find(|c| count_missing(c) == rows)
        {
            Some(_) if rows == 0 => Err(Error::NoRows),
            Some(column) => Err(Error::NoValues { column: column.name.clone() }),
            None => Ok(()),
        };
        let mut keep = vec![true; columns[0].values.len()];
        refuse_empty(columns, keep.len())?;
        let first =
            columns.iter().filter_map(|column| column.seen.missing.as_ref()).min_by_key(|cell| cell.line);
        if let (Missing::Refuse, Some(cell)) = (missing, first) {
            return Err(Error::MissingValue(cell.clone()));
        }
        for column in columns.iter().filter(|column| column.seen.missing.is_some()) {
            if missing == Missing::Drop || column.role != Role::Feature {
                keep.iter_mut().zip(&column.values).for_each(|(keep, value)| *keep &= !value.is_nan());
            }
        }
        self.rows = keep.iter().filter(|keep| **keep).count();
        if self.rows < keep.len() {
            self.notices.push(Notice::DroppedRows { dropped: keep.len() - self.rows, kept: self.rows });
            for column in columns.iter_mut() {
                let mut keep = keep.iter();
                column.values.retain(|_| keep.next() == Some(&true));
            }
            refuse_empty(columns, self.rows)?;
        }
        let gaps =
            columns.iter().map(|column| (column, count_missing(column))).filter(|(_, cells)| *cells > 0);
        self.notices
            .extend(gaps.map(|(column, cells)| Notice::Filled { column: column.name.clone(), cells }));
        Ok(())
    }

    fn name_indicators(&mut self, column: &Column, levels: &[Cell]) -> Result<(), Error> {
        let (name, count) = (column.name.clone(), levels.len());
        let is_quantity = !column.categorical && look_like_quantities(levels);
        if is_quantity && count > FEW_LEVELS {
            return Err(Error::Quantities { levels: count, example: levels[0].clone() });
        }
        let indicators = count - 1 + self.categories.iter().map(|(_, range)| range.len()).sum::<usize>();
        if count > MAX_LEVELS
            || indicators > FEW_INDICATORS && indicators.saturating_mul(self.rows) > MAX_INDICATOR_CELLS
        {
            return Err(Error::TooManyLevels { column: name, levels: count, rows: self.rows });
        }
        if count == 1 {
            self.notices.push(Notice::OneLevel { column: name });
            return Ok(());
        }
        if is_quantity || count > FEW_LEVELS && !column.categorical {
            self.notices.push(Notice::Categories { levels: count, example: levels[0].clone() });
        }
        let start = self.features.len();
        self.features.extend(levels[1..].iter().map(|level| format!("{name}={}", level.text)));
        self.categories.push((name, start..self.features.len()));
        Ok(())
    }

    /// Adds a column to `x`, with Σ w x / Σ w over the known values in place of the others.
    fn append(&mut self, values: impl Iterator<Item = f64>) {
        let start = self.x.len();
        self.x.extend(values);
        let column = &mut self.x[start..];
        if !column.iter().any(|value| value.is_nan()) {
            return;
        }
        // A running mean leaves a constant column exactly constant.
        let (mut mean, mut total) = (0.0, 0.0);
        for (row, value) in column.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row]);
            total += weight;
            mean += (value - mean) * (weight / total);
        }
        column.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = mean);
    }
}
