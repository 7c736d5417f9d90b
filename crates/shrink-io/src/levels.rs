//! Turns the spellings of a text column into sorted levels.

use foldhash::HashMap;

use crate::column::Column;
use crate::names::{fold, normal};
use crate::number::Number;
use crate::{Cell, Error};

/// Returns the sorted levels that occur in `column`, each as its first cell, and replaces the
/// column's values by their positions in that list.
pub(crate) fn sort_levels(column: &mut Column) -> Result<Vec<Cell>, Error> {
    let mut occurs = vec![false; column.spellings.len()];
    column.values.iter().filter(|id| !id.is_nan()).for_each(|&id| occurs[id as usize] = true);
    let spellings = column.spellings.drain().filter(|(_, (id, _))| occurs[*id]);
    let mut spellings: Vec<_> = spellings.map(|(text, (id, line))| (0.0, normal(&text), line, id)).collect();

    let value = |text: &str| Number::parse(text).and_then(|number| number.point.or(number.comma));
    if spellings.iter().all(|(_, text, ..)| value(text).is_some()) {
        for (key, text, ..) in &mut spellings {
            *key = value(text).unwrap_or_default();
            // 2.0 is the level 2, but codes such as 02 and 2.10 keep their spelling.
            if let Some(whole) =
                text.strip_suffix(".00").or(text.strip_suffix(".0")).filter(|whole| !whole.is_empty())
            {
                text.truncate(whole.len());
            }
        }
    }
    spellings.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| (&a.1, a.2).cmp(&(&b.1, b.2))));

    let (mut levels, mut rank) = (Vec::<Cell>::new(), vec![0; occurs.len()]);
    for (_, text, line, id) in spellings {
        if levels.last().is_none_or(|last| last.text != text) {
            levels.push(Cell { column: column.name.clone(), line, text });
        }
        rank[id] = levels.len() - 1;
    }
    column.values.iter_mut().filter(|id| !id.is_nan()).for_each(|id| *id = rank[*id as usize] as f64);

    // "Male" beside "male" is a slip, but "AA" beside "Aa" is not, and only the user can tell.
    let mut folded = HashMap::default();
    for level in levels.iter().filter(|_| !column.categorical) {
        if let Some(other) = folded.insert(fold(&level.text), level) {
            return Err(Error::SimilarLevels { first: other.clone().into(), second: level.clone().into() });
        }
    }
    Ok(levels)
}

/// Whether most levels look like dates, times or amounts: `2024-03-01`, `Mar 1, 2024`, `12 kg`.
pub(crate) fn look_like_quantities(levels: &[Cell]) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_year =
        |word: &str| word.len() == 4 && word.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    let is_quantity = |text: &str| {
        text.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(is_digit)
            || text.split([' ', '-', '/']).any(is_year)
    };
    2 * levels.iter().filter(|level| is_quantity(&level.text)).count() > levels.len()
}
