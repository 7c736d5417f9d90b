//! Gathers one column's cells, with the evidence for how they should be read.

use foldhash::HashMap;

use crate::names::tidy;
use crate::number::{Number, is_missing, is_placeholder, may_be_thousands};
use crate::roles::Role;
use crate::{Cell, Error, Notice};

/// How cells are being read. The first cell gives a guess, which all the rows then confirm or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unknown,
    Numbers { decimal_comma: bool },
    Text,
}

pub(crate) struct Column {
    pub name: String,
    /// Its place in a row.
    pub position: usize,
    pub role: Role,
    pub categorical: bool,
    pub kind: Kind,
    /// A number for each row, or its spelling's id. NaN is a missing value.
    pub values: Vec<f64>,
    /// The id of each distinct text, and the line where it first occurs.
    pub spellings: HashMap<String, (usize, u64)>,
    pub seen: Seen,
}

/// Counts of the kinds of cell, and the first cell of each kind.
#[derive(Default)]
pub(crate) struct Seen {
    numbers: usize,
    words: usize,
    with_unit: usize,
    unit: Option<char>,
    pub missing: Option<Cell>,
    /// Numbers that only a decimal point explains, only a decimal comma, or either.
    pub point: Option<Cell>,
    pub comma: Option<Cell>,
    pub either: Option<Cell>,
    /// Whether one of `either` has a comma, and so is not what a program would write.
    pub either_has_comma: bool,
    pub word: Option<Cell>,
    infinite: Option<Cell>,
    first_unit: Option<Cell>,
    other_unit: Option<Cell>,
}

impl Column {
    pub fn new(name: String, position: usize, role: Role) -> Self {
        let (values, spellings, seen) = Default::default();
        Self { name, position, role, categorical: false, kind: Kind::Unknown, values, spellings, seen }
    }

    #[inline]
    pub fn push(&mut self, cell: &[u8], line: u64) -> Result<(), Error> {
        // A plain number that says nothing new about the decimal mark needs no closer look.
        let value = if self.kind == (Kind::Numbers { decimal_comma: false })
            && let Ok(value) = fast_float2::parse::<f64, _>(cell.trim_ascii())
            && value.is_finite()
            && (self.seen.point.is_some()
                || self.seen.either.is_some() && may_be_thousands(cell)
                || !cell.contains(&b'.'))
        {
            self.seen.numbers += 1;
            value
        } else {
            let text = str::from_utf8(cell).map_err(|_| Error::NotText { line: Some(line) })?;
            self.examine(tidy(text), line)
        };
        self.values.push(value);
        Ok(())
    }

    fn examine(&mut self, text: &str, line: u64) -> f64 {
        if let Some(&(id, _)) = self.spellings.get(text) {
            return id as f64;
        }
        let note = |first: &mut Option<Cell>| {
            first.get_or_insert_with(|| Cell { column: self.name.clone(), line, text: text.to_owned() });
        };
        let seen = &mut self.seen;
        if is_missing(text) || self.kind != Kind::Text && is_placeholder(text) {
            note(&mut seen.missing);
            if self.kind == Kind::Unknown && !is_missing(text) {
                self.kind = Kind::Numbers { decimal_comma: false };
            }
            return f64::NAN;
        }
        let number = Number::parse(text);
        if number.is_none() {
            note(&mut seen.word);
        }
        if self.kind == Kind::Unknown {
            self.kind = if number.is_some() { Kind::Numbers { decimal_comma: false } } else { Kind::Text };
        }
        let Kind::Numbers { decimal_comma } = self.kind else {
            let id = self.spellings.len();
            self.spellings.insert(text.to_owned(), (id, line));
            return id as f64;
        };
        let Some(Number { point, comma, unit }) = number else {
            seen.words += 1;
            return f64::NAN;
        };
        seen.numbers += 1;
        match (point, comma) {
            (Some(_), None) => note(&mut seen.point),
            (None, Some(_)) => note(&mut seen.comma),
            _ if point == comma => {}
            _ => {
                seen.either_has_comma |= text.contains(',');
                note(&mut seen.either);
            }
        }
        if let Some(unit) = unit {
            seen.with_unit += 1;
            note(if *seen.unit.get_or_insert(unit) == unit {
                &mut seen.first_unit
            } else {
                &mut seen.other_unit
            });
        }
        let value = if decimal_comma { comma.or(point) } else { point.or(comma) }.unwrap_or(f64::NAN);
        if !value.is_finite() {
            note(&mut seen.infinite);
        }
        value
    }

    /// Whether all the rows make this a column of text. One that is mostly numbers may hold no word.
    pub fn is_text(&self) -> Result<bool, Error> {
        if self.categorical || self.role == Role::Label {
            return Ok(true);
        }
        let Some(word) = &self.seen.word else { return Ok(false) };
        let (mut numbers, mut words) = (self.seen.numbers, self.seen.words);
        if self.kind == Kind::Text {
            let is_number = self.by_id(|text| Number::parse(text).is_some());
            for id in self.values.iter().filter(|id| !id.is_nan()) {
                *if is_number[*id as usize] { &mut numbers } else { &mut words } += 1;
            }
        }
        if numbers >= words { Err(Error::StrayWord(word.clone())) } else { Ok(true) }
    }

    /// Turns true and false into 1 and 0, and refuses what no fit can use.
    pub fn finish(&mut self, notices: &mut Vec<Notice>) -> Result<(), Error> {
        let truth = |text: &str| ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
        let guessed_text = self.kind == Kind::Text && !self.categorical && self.role != Role::Label;
        if guessed_text && self.spellings.keys().all(|text| truth(text).is_some()) {
            let is_true = self.by_id(|text| truth(text) == Some(1));
            self.values
                .iter_mut()
                .filter(|id| !id.is_nan())
                .for_each(|id| *id = is_true[*id as usize].into());
            self.kind = Kind::Numbers { decimal_comma: false };
        } else if guessed_text
            && self.role != Role::Feature
            && let Some(cell) = self.seen.word.take()
        {
            return Err(Error::NotNumeric { role: self.role.describe(), cell });
        }
        let seen = &mut self.seen;
        if let Some(cell) = seen.infinite.take() {
            return Err(Error::Infinite(cell));
        }
        if let (Some(point), Some(comma)) = (seen.point.take(), seen.comma.take()) {
            return Err(Error::MixedDecimals { point: point.into(), comma: comma.into() });
        }
        if let (Some(unit), Some(first)) = (seen.unit, seen.first_unit.take()) {
            // Beside 5%, a bare 0.5 may be 0.5% or 50%.
            if seen.other_unit.is_some() || unit == '%' && seen.with_unit < seen.numbers {
                return Err(Error::MixedUnits(seen.other_unit.take().unwrap_or(first)));
            }
            notices.push(Notice::UnitDropped { column: self.name.clone(), unit });
        }
        Ok(())
    }

    fn by_id(&self, test: impl Fn(&str) -> bool) -> Vec<bool> {
        let mut passed = vec![false; self.spellings.len()];
        self.spellings.iter().for_each(|(text, &(id, _))| passed[id] = test(text));
        passed
    }
}
