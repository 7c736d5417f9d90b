//! Types the cells of one piece, and keeps the rows that count. Threads do this side by side.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use super::seen::{At, Seen, Sign};
use super::{Kind, Plan};
use crate::format::{Cells, Mode};
use crate::names::{decode, tidy};
use crate::number::Number;
use crate::roles::{Holds, Role};
use crate::{Error, MAX_CELL_BYTES, Missing, Result};

/// A typed piece. In a text column, a value is the place of its spelling. NaN is a missing value.
#[derive(Default)]
pub(crate) struct Block {
    /// Once typed, it holds only the rows that are kept.
    pub cells: Cells,
    pub columns: Vec<Part>,
    /// The rows of weight other than 0.
    pub present: usize,
    /// Whether each row of the piece was kept.
    pub keep: Vec<bool>,
    /// Each row's text in the column that is carried along.
    pub ids: Vec<String>,
    /// The line of the last row.
    pub last_line: Option<u64>,
    /// The spellings of the piece before, which the next is likely to need room for.
    spellings: usize,
}

/// What a piece shows of one column.
#[derive(Default)]
pub(crate) struct Part {
    pub seen: Seen,
    pub spellings: Vec<Spelling>,
    /// The kept rows without a value.
    pub gaps: usize,
}

pub(crate) struct Spelling {
    pub text: String,
    /// Where it first occurs, and in how many rows that are present.
    pub line: u64,
    pub rows: usize,
    /// Whether any of those is kept.
    pub is_kept: bool,
}

impl Block {
    pub fn rows(&self) -> usize {
        self.cells.lines.len()
    }

    pub fn column(&self, slot: usize) -> &[f64] {
        &self.cells.values[slot * self.cells.stride..][..self.rows()]
    }

    pub fn type_cells(&mut self, plan: &Plan, kinds: &[Kind]) -> Result<()> {
        self.spellings = self.columns.iter().map(|part| part.spellings.len()).sum();
        self.columns.clear();
        self.columns.resize_with(kinds.len(), Part::default);
        self.keep.clear();
        self.keep.resize(self.rows(), true);
        self.ids.clear();
        self.last_line = self.cells.lines.last().copied();
        // The weight is read first, since the rest of a row of weight 0 is not read at all.
        if let Some(slot) = plan.weights {
            self.examine(plan, kinds, true)?;
            if let Some(row) = self.column(slot).iter().position(|&weight| weight < 0.0) {
                let (name, text) = (&plan.columns[slot].name, self.column(slot)[row].to_string());
                return Err(Error::NegativeWeight(self.cells.place.cell(self.cells.lines[row], name, &text)));
            }
            self.keep = self.column(slot).iter().map(|&weight| weight != 0.0).collect();
        }
        self.examine(plan, kinds, false)?;
        self.present = self.keep.iter().filter(|&&keep| keep).count();
        self.leave_out_rows(plan, kinds);
        (0..kinds.len()).for_each(|slot| self.summarize(plan, slot, kinds[slot]));
        Ok(())
    }

    /// Gives a value to the cells that came as text: those of the weights, or all the others.
    fn examine(&mut self, plan: &Plan, kinds: &[Kind], of_weights: bool) -> Result<()> {
        let Cells { texts, values, stride, lines, place, modes, .. } = &mut self.cells;
        let mut known: HashMap<_, Option<usize>> = HashMap::with_capacity(self.spellings);
        for (slot, row, bytes) in texts.iter() {
            if (plan.weights == Some(slot)) != of_weights || !self.keep[row] || modes[slot] == Mode::Skip {
                continue;
            }
            let (part, column, line) = (&mut self.columns[slot], &plan.columns[slot], lines[row]);
            if bytes.len() > MAX_CELL_BYTES {
                return Err(Error::LongCell(place.cell(line, &column.name, &decode(bytes))));
            }
            let read = |seen: &mut Seen| {
                let text = decode(bytes);
                if let Cow::Owned(text) = &text {
                    seen.note(Sign::Windows1252, At { place, line, text });
                }
                text
            };
            if plan.id == Some(slot) {
                self.ids.push(tidy(&read(&mut part.seen)).into());
                if column.role == Role::Dropped {
                    continue;
                }
            }
            values[slot * *stride + row] = if let Kind::Numbers { decimal_comma } = kinds[slot] {
                let text = read(&mut part.seen);
                part.seen.number(At { place, line, text: tidy(&text) }, decimal_comma)
            } else {
                let spelling = *known.entry((slot, bytes)).or_insert_with(|| {
                    let text = read(&mut part.seen);
                    let text = tidy(&text);
                    if plan.is_gap(slot, text) {
                        part.seen.note(Sign::Missing, At { place, line, text });
                        return None;
                    }
                    part.spellings.push(Spelling { text: text.into(), line, rows: 0, is_kept: false });
                    Some(part.spellings.len() - 1)
                });
                *spelling.map_or(&mut part.seen.missing, |at| &mut part.spellings[at].rows) += 1;
                spelling.map_or(f64::NAN, |at| at as f64)
            };
        }
        Ok(())
    }

    fn leave_out_rows(&mut self, plan: &Plan, kinds: &[Kind]) {
        let Self { cells, keep, columns, .. } = self;
        for (slot, part) in columns.iter().enumerate() {
            let is_filled = plan.missing == Missing::Mean && plan.columns[slot].role == Role::Feature;
            if part.seen.missing > 0 && !is_filled && kinds[slot] != Kind::Labels {
                let values = &cells.values[slot * cells.stride..];
                keep.iter_mut().zip(values).for_each(|(keep, value)| *keep &= !value.is_nan());
            }
        }
        if !keep.contains(&false) {
            return;
        }
        let kept: Vec<_> = (0..keep.len()).filter(|&row| keep[row]).collect();
        for column in cells.values.chunks_mut(cells.stride).take(kinds.len()) {
            kept.iter().enumerate().for_each(|(to, &from)| column[to] = column[from]);
        }
        cells.lines = kept.iter().map(|&row| cells.lines[row]).collect();
        cells.entries.retain_mut(|entry| {
            kept.binary_search(&(entry.row as usize)).map(|to| entry.row = to as u32).is_ok()
        });
    }

    fn summarize(&mut self, plan: &Plan, slot: usize, kind: Kind) {
        let mut part = std::mem::take(&mut self.columns[slot]);
        let (column, values) = (&plan.columns[slot], self.column(slot));
        if column.holds == Holds::Either {
            for Spelling { text, line, rows, .. } in &part.spellings {
                if Number::parse(text).is_none() {
                    part.seen.word(At { place: &self.cells.place, line: *line, text }, *rows);
                }
            }
        }
        if !part.spellings.is_empty() {
            values
                .iter()
                .filter(|at| !at.is_nan())
                .for_each(|&at| part.spellings[at as usize].is_kept = true);
        }
        if kind != Kind::Labels && (part.seen.missing + part.seen.words > 0 || part.seen.has(Sign::Infinite))
        {
            part.gaps = values.iter().filter(|value| value.is_nan()).count();
        }
        self.columns[slot] = part;
    }
}
