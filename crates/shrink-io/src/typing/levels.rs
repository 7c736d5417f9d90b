//! Turns the spellings of a text column into sorted levels, and finds a spelling's level.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::tally::{Tally, Use};
use crate::names::{fold, normal, tidy};
use crate::number::Number;
use crate::roles::{Holds, Used};
use crate::{Cell, Error, Result};

/// A level, as its first cell, and the weight of its rows.
pub(super) type Level = (Cell, f64);

/// The levels that occur in kept rows, in order.
pub(super) fn sort_levels(column: &Used, tally: &Tally) -> Result<Vec<Level>> {
    let kept =
        tally.spellings.iter().map(|(text, &at)| (text, &tally.uses[at])).filter(|(_, first)| first.is_kept);
    let mut spellings: Vec<_> = kept.map(|(text, first)| (0.0, normal(text), text, first)).collect();
    if spellings.iter().all(|(_, text, ..)| Number::value(text).is_some()) {
        for (key, text, ..) in &mut spellings {
            *key = Number::value(text).unwrap_or_default();
            text.truncate(whole(text).len());
        }
    }
    spellings.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| (&a.1, a.2).cmp(&(&b.1, b.2))));

    let mut levels = Vec::<Level>::new();
    for (_, text, _, Use { place, weight, .. }) in spellings {
        match levels.last_mut() {
            Some((last, total)) if last.text == text => *total += weight,
            _ => levels.push((Cell { column: column.name.clone(), place: place.clone(), text }, *weight)),
        }
    }
    // "Male" beside "male" is a slip, but "AA" beside "Aa" is not, and only the user can tell.
    let mut similar = HashMap::default();
    for (level, _) in levels.iter().filter(|_| column.holds != Holds::Categories) {
        if let Some(other) = similar.insert(loose(&level.text), level) {
            return Err(Error::SimilarLevels { first: other.clone().into(), second: level.clone().into() });
        }
    }
    Ok(levels)
}

/// 2.0 is the level 2, but codes such as 02 and 2.10 keep their spelling.
fn whole(number: &str) -> &str {
    number
        .strip_suffix(".00")
        .or(number.strip_suffix(".0"))
        .filter(|whole| !whole.is_empty())
        .unwrap_or(number)
}

/// Equal for spellings that may well mean the same: in another letter case, or another form of a number.
fn loose(text: &str) -> String {
    // Long codes differ by less than a double can tell.
    let number = Number::parse(text).filter(|number| number.unit.is_none() && text.len() <= 15);
    number
        .and_then(|number| number.point.or(number.comma))
        .map_or_else(|| fold(text), |value| format!("{value:e}"))
}

/// Whether most levels look like dates, times or amounts: `2024-03-01`, `Mar 1, 2024`, `12 kg`.
pub(super) fn look_like_quantities(levels: &[Level]) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_year =
        |word: &str| word.len() == 4 && word.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let is_quantity = |text: &str| {
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(is_digit)
            || text.split([' ', '-', '/']).any(is_year)
    };
    2 * levels.iter().filter(|(level, _)| is_quantity(&level.text)).count() > levels.len()
}

/// Finds the places of spellings in a list of levels.
pub(crate) struct Lookup<'a> {
    pub levels: &'a [String],
    exact: HashMap<String, usize>,
    are_numbers: bool,
    /// `None` where two levels are alike.
    similar: OnceLock<HashMap<String, Option<usize>>>,
}

impl<'a> Lookup<'a> {
    pub fn new(levels: &'a [String]) -> Self {
        let exact = levels.iter().enumerate().map(|(at, level)| (normal(tidy(level)), at)).collect();
        let are_numbers = levels.iter().all(|level| Number::value(level).is_some());
        Self { levels, exact, are_numbers, similar: OnceLock::new() }
    }

    pub fn has_duplicates(&self) -> bool {
        self.exact.len() < self.levels.len()
    }

    /// The level that `text` would have been part of.
    pub fn exact(&self, text: &str) -> Option<usize> {
        let other = || if self.are_numbers { whole(text).into() } else { normal(text) };
        self.exact.get(text).or_else(|| self.exact.get(&other())).copied()
    }

    /// The only level that is much like `text`.
    pub fn similar(&self, text: &str) -> Option<usize> {
        let similar = self.similar.get_or_init(|| {
            let mut similar = HashMap::default();
            for (at, level) in self.levels.iter().enumerate() {
                similar.entry(loose(level)).and_modify(|only| *only = None).or_insert(Some(at));
            }
            similar
        });
        *similar.get(&loose(text))?
    }
}
