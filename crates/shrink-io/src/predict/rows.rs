//! Reads new rows under a model's encoding, handing each piece over as soon as it is known to be read rightly.

use foldhash::HashMap;

use crate::encoder::Encoder;
use crate::reader::Reader;
use crate::typing::{Block, Kind, Sign, Survey};
use crate::{Cell, Error, Notice, Result};

impl Reader<'_> {
    /// `prepare` runs on any thread, and `emit` sees each block once, in order.
    ///
    /// Only the decimal marks are in question. Where a piece leaves them in doubt, the rest of the table settles
    /// them, and a second pass takes up from that piece.
    pub fn new_rows<T: Send>(
        &self,
        encoder: &Encoder<'_>,
        prepare: impl Fn(&Block) -> Result<T> + Sync,
        mut emit: impl FnMut(&Block, T) -> Result<()> + Send,
    ) -> Result<Vec<Notice>> {
        let plan = &self.plan;
        let mut spellings = Spellings::default();
        let mut emit = |block: &Block, prepared: Result<T>| {
            spellings.check(self, encoder, block)?;
            emit(block, prepared?)
        };
        // The rows handed over, and each column's first number among them that either mark explains.
        let (mut emitted, mut doubtful, mut is_sure) = (0, vec![None; plan.columns.len()], true);
        let first = |survey: &Survey, block: &Block, prepared| {
            survey.check_numbers(plan)?;
            survey.check_missing(plan)?;
            match survey.settle(plan) {
                (kinds, None) => is_sure &= kinds == survey.kinds,
                (_, Some(Error::AmbiguousNumber(_))) => is_sure = false,
                (_, Some(error)) => return Err(error),
            }
            if !is_sure {
                return Ok(());
            }
            for ((cell, part), column) in doubtful.iter_mut().zip(&block.columns).zip(&plan.columns) {
                *cell = Option::take(cell).or_else(|| part.seen.first(Sign::Either, &column.name));
            }
            emitted = survey.rows;
            emit(block, prepared)
        };
        let survey = self.pass(&self.survey_head(1)?.kinds, None, &prepare, first)?;
        if !is_sure {
            let (kinds, refusal): (Vec<Kind>, _) = survey.settle(plan);
            let mut changed =
                doubtful.into_iter().zip(kinds.iter().zip(&survey.kinds)).filter(|(_, (a, b))| a != b);
            refusal.or(changed.find_map(|(cell, _)| cell).map(Error::AmbiguousNumber)).map_or(Ok(()), Err)?;
            let rest = |survey: &Survey, block: &Block, prepared| match survey.rows > emitted {
                true => emit(block, prepared),
                false => Ok(()),
            };
            self.pass(&kinds, None, &prepare, rest)?;
        }
        let mut notices = self.notices.clone();
        survey.add_notices(plan, &mut notices);
        notices.extend(spellings.notices);
        Ok(notices)
    }
}

/// A level may come in another spelling than the model's, but not in two, since those may really differ.
#[derive(Default)]
struct Spellings {
    /// For each slot and level, its first cell and whether that is spelt exactly.
    firsts: HashMap<(usize, usize), (Cell, bool)>,
    notices: Vec<Notice>,
}

impl Spellings {
    fn check(&mut self, reader: &Reader<'_>, encoder: &Encoder<'_>, block: &Block) -> Result<()> {
        for (slot, lookup) in encoder.categories() {
            let name = &reader.plan.columns[slot].name;
            for spelling in &block.columns[slot].spellings {
                let exact = lookup.exact(&spelling.text);
                let Some(level) = exact.or_else(|| lookup.similar(&spelling.text)) else { continue };
                let cell = || block.cells.place.cell(spelling.line, name, &spelling.text);
                let (first, is_exact) =
                    self.firsts.entry((slot, level)).or_insert_with(|| (cell(), exact.is_some()));
                if !(*is_exact && exact.is_some()) && first.text != spelling.text {
                    return Err(Error::TwoSpellings { first: first.clone().into(), second: cell().into() });
                }
                let is_told = |notice: &Notice| matches!(notice, Notice::OtherSpelling { cell, .. } if cell.column == *name);
                if exact.is_none() && !self.notices.iter().any(is_told) {
                    self.notices
                        .push(Notice::OtherSpelling { cell: cell(), level: lookup.levels[level].clone() });
                }
            }
        }
        Ok(())
    }
}
