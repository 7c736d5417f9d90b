//! Merges the pieces' evidence in order, and says what kinds it settles on.

use std::sync::Arc;

use super::seen::{Seen, Sign};
use super::tally::Tally;
use super::{Block, Kind, Plan};
use crate::number::is_missing;
use crate::roles::{Holds, Role, Used};
use crate::{Cell, Error, MAX_LEVELS, Missing, Notice, Place, Result};

/// What the rows so far have shown, in memory that does not grow with them.
#[derive(Default)]
pub(crate) struct Survey {
    /// How the columns were read.
    pub kinds: Vec<Kind>,
    pub columns: Vec<Tally>,
    /// The rows of any weight, those of weight other than 0, and those that were kept.
    pub rows: usize,
    pub present: usize,
    pub kept: usize,
    /// The cells of a sparse table.
    pub entries: usize,
    /// The share of the input that was read, and whether that is all.
    pub share: f64,
    pub is_complete: bool,
    first_missing: Option<Cell>,
    /// The last row if it starts like a row of totals, and whether it holds the sum of the rows above it.
    total_row: Option<(Place, bool)>,
    /// The file being read, and the sum of its first column of numbers.
    sum: (Option<Arc<str>>, f64),
}

impl Survey {
    pub fn new(kinds: &[Kind]) -> Self {
        Self { kinds: kinds.into(), columns: vec![Tally::default(); kinds.len()], ..Self::default() }
    }

    /// How many of a column's cells were read: those of the rows that are present, but every weight.
    fn cells(&self) -> impl Fn(&Used) -> usize + use<> {
        let (rows, present) = (self.rows, self.present);
        move |column| if column.role == Role::Weights { rows } else { present }
    }

    /// Adds the next piece. What no later row can put right is refused at once.
    pub fn absorb(&mut self, plan: &Plan, block: &Block) -> Result<()> {
        self.rows += block.keep.len();
        self.present += block.present;
        self.kept += block.rows();
        self.entries += block.cells.entries.len();
        self.follow_total(plan, block)?;
        let cells = self.cells();
        for (slot, (tally, column)) in self.columns.iter_mut().zip(&plan.columns).enumerate() {
            if tally.is_retired {
                continue;
            }
            tally.add(plan, block, slot, self.kinds[slot]);
            if column.holds == Holds::Numbers && tally.seen.words > tally.seen.truths {
                is_text(column, &tally.seen, cells(column))?;
            }
            if tally.spellings.len() > MAX_LEVELS && column.role != Role::Label {
                is_text(column, &tally.seen, cells(column))?;
                if column.holds != Holds::Either || !tally.is_labels(self.present) {
                    return Err(Error::TooManyLevels { column: column.name.clone() });
                }
                tally.retire();
            }
        }
        if self.first_missing.is_some() {
            return Ok(());
        }
        let slots = (0..self.kinds.len()).filter(|&slot| self.kinds[slot] != Kind::Labels);
        let cells = slots.filter_map(|at| {
            Some((at, block.columns[at].seen.first(Sign::Missing, &plan.columns[at].name)?))
        });
        let Some((slot, cell)) = cells.min_by_key(|(_, cell)| cell.place.line) else { return Ok(()) };
        let is_sure = is_missing(&cell.text) && self.columns[slot].seen.missing < self.present;
        self.first_missing = Some(cell);
        match self.settle(plan) {
            (kinds, None) if is_sure && kinds == self.kinds => self.check_missing(plan),
            _ => Ok(()),
        }
    }

    fn follow_total(&mut self, plan: &Plan, block: &Block) -> Result<()> {
        let (place, Some(line)) = (&block.cells.place, block.last_line) else { return Ok(()) };
        if self.sum.0 != place.file {
            self.check_total()?;
            self.sum = (place.file.clone(), 0.0);
        }
        let slot = self.kinds.iter().position(|kind| matches!(kind, Kind::Numbers { .. }));
        let values = slot.filter(|_| !plan.is_prediction).map_or(&[][..], |slot| block.column(slot));
        self.sum.1 += values.iter().filter(|value| !value.is_nan()).sum::<f64>();
        // A total is often rounded for show.
        let is_sum = |last: &f64| (self.sum.1 - 2.0 * last).abs() < 1e-3 * last.abs();
        let is_sum = block.cells.lines.last() == Some(&line) && values.last().is_some_and(is_sum);
        self.total_row = block.cells.ends_in_total.then(|| (place.at(line), is_sum));
        Ok(())
    }

    /// Refuses a last row that is sure to be one of totals, since it would outweigh all the others in a fit.
    pub fn check_total(&self) -> Result<()> {
        match &self.total_row {
            Some((place, true)) => Err(Error::TotalRow(place.clone())),
            _ => Ok(()),
        }
    }

    /// The kinds that the evidence gives, and the first reason to refuse. A column that gives one keeps its kind.
    pub fn settle(&self, plan: &Plan) -> (Vec<Kind>, Option<Error>) {
        let (cells, mut refusal) = (self.cells(), None);
        let mut kinds = self.kinds.clone();
        for ((kind, tally), column) in kinds.iter_mut().zip(&self.columns).zip(&plan.columns) {
            match is_text(column, &tally.seen, cells(column)) {
                _ if tally.is_retired => *kind = Kind::Labels,
                Ok(true) if column.holds == Holds::Either && tally.is_labels(self.present) => {
                    *kind = Kind::Labels
                }
                Ok(true) => *kind = Kind::Text,
                Ok(false) => {}
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }
        // `1,234` is settled by the column's other numbers, or else the file's.
        let marks = |tally: &Tally| (tally.seen.has(Sign::Point), tally.seen.has(Sign::Comma));
        let numeric =
            self.columns.iter().zip(&kinds).filter(|(_, kind)| matches!(kind, Kind::Numbers { .. }));
        let file = numeric.map(|(tally, _)| marks(tally)).fold((false, false), |a, b| (a.0 | b.0, a.1 | b.1));
        for ((kind, tally), column) in kinds.iter_mut().zip(&self.columns).zip(&plan.columns) {
            let Kind::Numbers { decimal_comma } = kind else { continue };
            match (marks(tally), file) {
                ((true, _), _) => *decimal_comma = false,
                ((_, true), _) => *decimal_comma = true,
                _ if !tally.seen.has(Sign::Either) => {}
                (_, (point, comma)) if point != comma => *decimal_comma = comma,
                // Semicolons are what spreadsheets write where 1.234 is a thousand and more.
                _ if !plan.has_semicolons && !tally.seen.has(Sign::EitherWithComma) => *decimal_comma = false,
                _ => {
                    refusal =
                        refusal.or(tally.seen.first(Sign::Either, &column.name).map(Error::AmbiguousNumber))
                }
            }
        }
        (kinds, refusal)
    }

    /// Refuses numbers that no fit can use.
    pub fn check_numbers(&self, plan: &Plan) -> Result<()> {
        for (Tally { seen, .. }, column) in self.columns.iter().zip(&plan.columns) {
            let first = |sign| seen.first(sign, &column.name);
            if let Some(cell) = first(Sign::Infinite) {
                return Err(Error::Infinite(cell));
            }
            if seen.has(Sign::Comma)
                && let (Some(point), Some(comma)) = (first(Sign::Point), first(Sign::Comma))
            {
                return Err(Error::MixedDecimals { point: point.into(), comma: comma.into() });
            }
            // Beside 5%, a bare 0.5 may be 0.5% or 50%.
            let percent = seen
                .units()
                .find(|&unit| unit == '%' && seen.with_unit < self.cells()(column) - seen.missing);
            if let Some(cell) = seen.units().nth(1).or(percent).and_then(|unit| first(Sign::Unit(unit))) {
                return Err(Error::MixedUnits(cell));
            }
        }
        Ok(())
    }

    pub fn check_missing(&self, plan: &Plan) -> Result<()> {
        let refuse = if plan.is_prediction { Error::MissingInput } else { Error::MissingValue };
        self.first_missing.clone().filter(|_| plan.missing == Missing::Refuse).map(refuse).map_or(Ok(()), Err)
    }

    /// Adds what the user should hear of the cells and the rows.
    pub fn add_notices(&self, plan: &Plan, notices: &mut Vec<Notice>) {
        let columns = || self.columns.iter().zip(plan.columns.iter().map(|column| &column.name));
        if !notices.iter().any(|notice| matches!(notice, Notice::Windows1252(_))) {
            let first = columns().find_map(|(tally, name)| tally.seen.first(Sign::Windows1252, name));
            notices.extend(first.map(|cell| Notice::Windows1252(cell.place)));
        }
        notices.extend(self.total_row.clone().map(|(place, _)| Notice::TotalRow(place)));
        for ((tally, name), kind) in columns().zip(&self.kinds) {
            notices.extend(tally.seen.units().map(|unit| Notice::UnitDropped { column: name.clone(), unit }));
            if *kind == Kind::Labels {
                notices.extend(tally.seen.first(Sign::Word, name).map(Notice::RowLabels));
            }
        }
        match self.present - self.kept {
            0 => {}
            rows if plan.is_prediction => notices.push(Notice::Unpredicted { rows }),
            dropped => notices.push(Notice::DroppedRows { dropped, kept: self.kept }),
        }
        let filled = columns().filter(|(tally, _)| tally.gaps > 0);
        notices
            .extend(filled.map(|(tally, name)| Notice::Filled { column: name.clone(), cells: tally.gaps }));
    }
}

/// Whether a column is text. One that is mostly numbers may hold no word, and `true` and `false` alone are numbers.
fn is_text(column: &Used, seen: &Seen, cells: usize) -> Result<bool> {
    if matches!(column.holds, Holds::Levels | Holds::Categories) {
        return Ok(true);
    }
    let numbers = cells - seen.missing - seen.words;
    match seen.first(Sign::Word, &column.name).filter(|_| numbers > 0 || seen.words > seen.truths) {
        None => Ok(false),
        Some(cell) if column.holds == Holds::Numbers => {
            let are_classes = column.role == Role::Target && seen.words > numbers;
            let remedy = if are_classes {
                "write them as plain numbers or, for classes, use --family binomial or multinomial"
            } else {
                "correct the cell"
            };
            Err(Error::NotNumeric { role: column.role.describe(), remedy, cell })
        }
        Some(cell) if numbers >= seen.words => Err(Error::StrayWord(cell)),
        Some(_) => Ok(true),
    }
}
