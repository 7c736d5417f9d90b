//! The evidence that a column's cells give about how they should be read.

use crate::number::{Number, is_missing, is_placeholder, truth};
use crate::{Cell, Place};

/// Something that a cell shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Missing,
    Word,
    /// A number that only a decimal point explains, only a decimal comma, or either.
    Point,
    Comma,
    Either,
    /// One of `Either` that has a comma, and so is not what a program would write.
    EitherWithComma,
    Infinite,
    Unit(char),
    Windows1252,
}

/// Counts of the kinds of cell, and the first cell to show each sign. The cells not counted are numbers.
#[derive(Clone, Default)]
pub(crate) struct Seen {
    pub missing: usize,
    pub words: usize,
    /// The words that are `true` or `false`.
    pub truths: usize,
    pub with_unit: usize,
    firsts: Vec<(Sign, Place, String)>,
}

/// A cell that is being looked at.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    pub place: &'a Place,
    pub line: u64,
    pub text: &'a str,
}

impl Seen {
    pub fn has(&self, sign: Sign) -> bool {
        self.firsts.iter().any(|first| first.0 == sign)
    }

    pub fn first(&self, sign: Sign, column: &str) -> Option<Cell> {
        let (_, place, text) = self.firsts.iter().find(|first| first.0 == sign)?;
        Some(place.cell(place.line, column, text))
    }

    pub fn units(&self) -> impl Iterator<Item = char> {
        self.firsts.iter().filter_map(|first| if let Sign::Unit(unit) = first.0 { Some(unit) } else { None })
    }

    pub(super) fn note(&mut self, sign: Sign, at: At<'_>) {
        if !self.has(sign) {
            self.firsts.push((sign, at.place.at(at.line), at.text.into()));
        }
    }

    /// Adds the evidence of later rows.
    pub fn merge(&mut self, later: &Self) {
        self.missing += later.missing;
        self.words += later.words;
        self.truths += later.truths;
        self.with_unit += later.with_unit;
        for (sign, place, text) in &later.firsts {
            self.note(*sign, At { place, line: place.line, text });
        }
    }

    /// Counts `rows` cells that hold a word, and gives its value if it has one.
    pub(super) fn word(&mut self, at: At<'_>, rows: usize) -> Option<f64> {
        self.note(Sign::Word, at);
        self.words += rows;
        truth(at.text).inspect(|_| self.truths += rows)
    }

    /// The value of a cell in a column of numbers, or NaN.
    pub(super) fn number(&mut self, at: At<'_>, decimal_comma: bool) -> f64 {
        if is_missing(at.text) || is_placeholder(at.text) {
            self.missing += 1;
            self.note(Sign::Missing, at);
            return f64::NAN;
        }
        let number = if truth(at.text).is_some() { None } else { Number::parse(at.text) };
        let Some(Number { point, comma, unit }) = number else { return self.word(at, 1).unwrap_or(f64::NAN) };
        match (point, comma) {
            (Some(_), None) => self.note(Sign::Point, at),
            (None, Some(_)) => self.note(Sign::Comma, at),
            _ if point == comma => {}
            _ if at.text.contains(',') => {
                [Sign::Either, Sign::EitherWithComma].into_iter().for_each(|sign| self.note(sign, at))
            }
            _ => self.note(Sign::Either, at),
        }
        if let Some(unit) = unit {
            self.with_unit += 1;
            self.note(Sign::Unit(unit), at);
        }
        let value = if decimal_comma { comma.or(point) } else { point.or(comma) };
        value.filter(|value| value.is_finite()).unwrap_or_else(|| {
            self.note(Sign::Infinite, at);
            f64::NAN
        })
    }
}
