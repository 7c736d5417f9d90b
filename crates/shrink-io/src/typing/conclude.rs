//! From a survey to the schema.

use super::levels::{Level, look_like_quantities, sort_levels};
use super::tally::Tally;
use super::{Kind, Plan, Survey};
use crate::roles::{Holds, Role, Used};
use crate::{Encoding, Error, MAX_FILLED_CELLS, Missing, Notice, Predictor, Response, Result, Schema};

/// Up to this many levels, a text column is an ordinary category.
const FEW_LEVELS: usize = 20;

/// All that is needed to lay rows out as numbers.
#[derive(Clone)]
pub(crate) struct Learnt {
    pub kinds: Vec<Kind>,
    /// Without the names of the features, which may be millions: see [`Learnt::named`].
    pub schema: Schema,
    /// The sorted folds or groups.
    pub labels: Vec<String>,
    /// Whether any cell is filled with a mean.
    pub has_gaps: bool,
}

impl Learnt {
    pub fn named(&self) -> Schema {
        Schema { features: self.schema.encoding.features(), ..self.schema.clone() }
    }

    /// Whether rows that were laid out under `guess` came out as they do under this.
    pub fn confirms(&self, guess: &Self) -> bool {
        let [ours, theirs] = [self, guess]
            .map(|learnt| learnt.schema.encoding.named().iter().map(|each| (&each.name, &each.levels)));
        !self.has_gaps
            && (&self.kinds, &self.labels, &self.schema.response)
                == (&guess.kinds, &guess.labels, &guess.schema.response)
            && ours.eq(theirs)
    }
}

impl Survey {
    /// The schema of the rows surveyed, whose kinds must be settled. `notices` are those of the header.
    pub fn conclude(&self, plan: &Plan, mut notices: Vec<Notice>) -> Result<Learnt> {
        self.check_numbers(plan)?;
        self.check_total()?;
        let columns = || {
            let all = plan.columns.iter().zip(&self.columns).zip(&self.kinds);
            all.filter(|(_, kind)| **kind != Kind::Labels)
                .map(|((column, tally), kind)| (column, tally, *kind))
        };
        let refuse_empty =
            |rows: usize, gaps: fn(&Tally) -> usize| match columns().find(|it| gaps(it.1) == rows) {
                _ if rows == 0 => Err(Error::NoRows),
                Some((column, ..)) => Err(Error::NoValues { column: column.name.clone() }),
                None => Ok(()),
            };
        refuse_empty(self.present, |tally| tally.seen.missing)?;
        self.check_missing(plan)?;
        refuse_empty(self.kept, |tally| tally.gaps)?;
        self.add_notices(plan, &mut notices);

        let mut predictors = Vec::new();
        let (mut response, mut offset_columns, mut labels) = (Response::default(), Vec::new(), Vec::new());
        for (column, tally, kind) in columns() {
            let name = column.name.clone();
            let levels = (kind == Kind::Text).then(|| sort_levels(column, tally)).transpose()?;
            match (column.role, levels, &mut response) {
                (Role::Target, None, Response::Numbers(names)) => names.push(name),
                (Role::Target, Some(mut levels), _) if levels.len() == 1 => {
                    return Err(Error::OneClass { column: name, class: levels.remove(0).0.text });
                }
                (Role::Target, Some(levels), _) => {
                    response = Response::Classes { column: name, labels: texts(levels) }
                }
                (Role::Offset, ..) => offset_columns.push(name),
                (Role::Label, Some(levels), _) => labels = texts(levels),
                (Role::Feature, None, _) => {
                    let means = (plan.missing == Missing::Mean).then(|| vec![tally.mean()]);
                    predictors.push(Predictor { name, levels: None, means });
                }
                (Role::Feature, Some(levels), _) if levels.len() == 1 => {
                    notices.push(Notice::OneLevel { column: name })
                }
                (Role::Feature, Some(levels), _) => {
                    check_category(column, tally, &levels, &mut notices)?;
                    let total: f64 = levels.iter().map(|(_, weight)| weight).sum();
                    let shares = levels[1..].iter().map(|(_, weight)| weight / total);
                    let means = (plan.missing == Missing::Mean).then(|| shares.collect());
                    predictors.push(Predictor { name, levels: Some(texts(levels)), means });
                }
                _ => {}
            }
        }
        let encoding = plan.sparse.clone().map_or_else(|| Encoding::new(predictors, plan.missing), Ok)?;
        let schema =
            Schema { features: Vec::new(), encoding, response, offset_columns, rows: self.kept, notices };
        let has_gaps = self.columns.iter().any(|tally| tally.gaps > 0);
        Ok(Learnt { kinds: self.kinds.clone(), schema, labels, has_gaps })
    }
}

fn texts(levels: Vec<Level>) -> Vec<String> {
    levels.into_iter().map(|(cell, _)| cell.text).collect()
}

fn check_category(column: &Used, tally: &Tally, levels: &[Level], notices: &mut Vec<Notice>) -> Result<()> {
    let (count, example) = (levels.len(), levels[0].0.clone());
    if count > FEW_LEVELS && count.saturating_mul(tally.gaps) > MAX_FILLED_CELLS {
        return Err(Error::TooManyGaps { column: example.column, levels: count, gaps: tally.gaps });
    }
    match (column.holds == Holds::Either).then(|| (look_like_quantities(levels), count > FEW_LEVELS)) {
        Some((true, true)) => return Err(Error::Quantities { levels: count, example }),
        Some((true, _) | (_, true)) => notices.push(Notice::Categories { levels: count, example }),
        _ => {}
    }
    Ok(())
}
