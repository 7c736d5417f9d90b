//! Matches the columns that are wanted to those of each table, and learns what they hold.

use crate::format::{LABEL, Style, Table, feature_index};
use crate::names::Names;
use crate::number::is_missing;
use crate::roles::{Holds, Role, Used};
use crate::typing::{Kind, Learnt, Plan, Survey};
use crate::{Encoding, Error, Input, Missing, Notice, Result, Roles};

/// Tables, and what is wanted of them.
pub(crate) struct Reader<'a> {
    pub input: &'a Input<'a>,
    /// Each table, with the slot of each of its columns.
    pub tables: Vec<(Table<'a>, Vec<Option<u32>>)>,
    pub plan: Plan,
    /// Those that the headers give.
    pub notices: Vec<Notice>,
}

impl<'a> Reader<'a> {
    pub fn for_fit(input: &'a Input<'a>, roles: &Roles) -> Result<Self> {
        let tables = input.tables(roles.targets.first().map_or("", String::as_str))?;
        let style = tables[0].header.style;
        let roles = match style {
            _ if !roles.targets.is_empty() => roles,
            Style::Sparse => &Roles { targets: vec![LABEL.into()], ..roles.clone() },
            Style::Memory => roles,
            _ => return Err(Error::NoTarget),
        };
        let mut notices = Vec::new();
        let columns = roles.columns(&shared_names(&tables, roles)?, &mut notices)?;
        Self::new(input, tables, Plan { columns, missing: roles.missing, ..Plan::default() }, notices)
    }

    /// Reads the predictors of `encoding`, an offset, and a column to carry along.
    pub fn for_prediction(
        input: &'a Input<'a>,
        encoding: &Encoding,
        missing: Missing,
        offset: Option<&str>,
        id: Option<&str>,
    ) -> Result<Self> {
        if missing == Missing::Mean && encoding.missing() != Missing::Mean {
            return Err(Error::NoMeans);
        }
        let tables = input.tables(&encoding.predictors()[0].name)?;
        let used = |name: &str, role, holds| Used { name: name.into(), role, holds };
        let holds = |levels: &Option<_>| if levels.is_some() { Holds::Categories } else { Holds::Numbers };
        let predictors =
            encoding.predictors().iter().map(|each| used(&each.name, Role::Feature, holds(&each.levels)));
        let mut columns: Vec<_> =
            predictors.chain(offset.map(|name| used(name, Role::Offset, Holds::Numbers))).collect();
        let mut plan = Plan { missing, is_prediction: true, ..Plan::default() };
        for (slot, predictor) in encoding.predictors().iter().enumerate() {
            let levels = predictor.levels.iter().flatten().filter(|level| is_missing(level));
            plan.levels_like_gaps.extend(levels.map(|level| (slot, level.clone())));
        }
        if let Some(id) = id {
            let names = Names::new(&tables[0].header.names)?;
            let position = names.find(id, "column")?;
            plan.id = columns
                .iter()
                .position(|column| matches!(names.get(&column.name), Ok(Some(at)) if at == position));
            if plan.id.is_none() {
                plan.id = Some(columns.len());
                columns.push(used(&tables[0].header.names[position], Role::Dropped, Holds::Categories));
            }
        }
        Self::new(input, tables, Plan { columns, ..plan }, Vec::new())
    }

    fn new(
        input: &'a Input<'a>,
        tables: Vec<Table<'a>>,
        mut plan: Plan,
        of_roles: Vec<Notice>,
    ) -> Result<Self> {
        let refuse =
            |table: &Table<'_>, why: &str| Err(Error::Format { file: table.file.into(), why: why.into() });
        let is_sparse = |table: &Table<'_>| table.header.style == Style::Sparse;
        if let Some(table) = tables.iter().find(|table| is_sparse(table) != is_sparse(&tables[0])) {
            return refuse(table, "svmlight files cannot be read together with files of another format");
        }
        if is_sparse(&tables[0]) {
            let features: Vec<_>;
            let id = plan.id.map(|slot| plan.columns[slot].name.clone());
            (features, plan.columns) =
                plan.columns.into_iter().partition(|column| column.role == Role::Feature);
            plan.id = id.as_ref().and_then(|id| plan.columns.iter().position(|column| column.name == *id));
            let is_dense = |column: &Used| column.holds == Holds::Categories || column.name == LABEL;
            if features.iter().any(is_dense) || id.is_some() != plan.id.is_some() {
                return refuse(
                    &tables[0],
                    "a svmlight file's predictors are its features, and plain numbers only",
                );
            }
            plan.sparse =
                Some(Encoding::of_sparse(features.into_iter().map(|column| column.name), plan.missing)?);
        }
        plan.weights = plan.columns.iter().position(|column| column.role == Role::Weights);
        plan.is_in_memory = tables.iter().all(|table| table.header.style == Style::Memory);
        plan.has_semicolons = tables.iter().any(|table| table.header.style == Style::Semicolons);
        let mut notices = Vec::new();
        for notice in tables.iter().flat_map(|table| &table.header.notices) {
            if !notices.contains(notice) {
                notices.push(notice.clone());
            }
        }
        notices.extend(of_roles);
        let tables = tables.into_iter().map(|table| slots(&table, &plan).map(|slots| (table, slots)));
        Ok(Self { input, tables: tables.collect::<Result<_>>()?, plan, notices })
    }

    /// Settles the kinds on the first `pieces` pieces, leaving refusals to the pass over all the rows.
    pub fn survey_head(&self, pieces: usize) -> Result<Survey> {
        // A table with text takes several rounds, for which one piece will do.
        let (mut kinds, mut limit) = (self.plan.first_kinds(), 1);
        loop {
            let survey = self.survey(&kinds, Some(limit))?;
            kinds = survey.settle(&self.plan).0;
            if kinds == survey.kinds
                && (survey.is_complete || std::mem::replace(&mut limit, pieces) == pieces)
            {
                return Ok(survey);
            }
        }
    }

    /// Goes on from `survey`, reading all the rows until their kinds are settled.
    pub fn learn(&self, mut survey: Survey) -> Result<Learnt> {
        loop {
            let (kinds, refusal) = survey.settle(&self.plan);
            if survey.is_complete && kinds == survey.kinds {
                return refusal.map_or_else(|| survey.conclude(&self.plan, self.notices.clone()), Err);
            }
            survey = self.survey(&kinds, None)?;
        }
    }

    fn survey(&self, kinds: &[Kind], limit: Option<usize>) -> Result<Survey> {
        self.pass(kinds, limit, |_| (), |_, _, ()| Ok(()))
    }

    /// What a survey gives as it stands, if that is a schema.
    pub fn conclude(&self, survey: &Survey) -> Option<Learnt> {
        let (kinds, refusal): (Vec<Kind>, _) = survey.settle(&self.plan);
        (kinds == survey.kinds && refusal.is_none())
            .then(|| survey.conclude(&self.plan, self.notices.clone()).ok())?
    }
}

/// The names of the first table, once every other is known to have the same, apart from columns that are not used.
fn shared_names(tables: &[Table<'_>], roles: &Roles) -> Result<Vec<String>> {
    let mut names = tables[0].header.names.clone();
    for table in &tables[1..] {
        let others = &table.header.names;
        if tables.iter().any(|table| table.header.style == Style::Sparse) {
            // Features run from x0 or x1 without a gap, and a file need not have them all.
            let zero = [&names, others]
                .into_iter()
                .find_map(|names| names.get(1).filter(|name| *name == "x0"))
                .cloned();
            let longer = [&names, others]
                .into_iter()
                .max_by_key(|names| names.iter().filter(|name| *name != "x0").count());
            let rest = longer.into_iter().flatten().skip(1).filter(|name| *name != "x0").cloned();
            names = [LABEL.into()].into_iter().chain(zero).chain(rest).collect();
        } else if roles.features.is_empty() {
            let dropped = Names::new(&roles.drop).ok();
            let is_used = |name: &&String| {
                !name.is_empty()
                    && !dropped.as_ref().is_some_and(|dropped| matches!(dropped.get(name), Ok(Some(_))))
            };
            for (present, absent) in [(&tables[0], table), (table, &tables[0])] {
                let known = Names::new(&absent.header.names)?;
                let is_absent = |name: &&String| !matches!(known.get(name), Ok(Some(_)));
                if let Some(column) = present.header.names.iter().filter(is_used).find(is_absent) {
                    let (present, absent) = (present.file.into(), absent.file.into());
                    return Err(Error::OtherColumns { column: column.clone(), present, absent });
                }
            }
        }
    }
    Ok(names)
}

fn slots(table: &Table<'_>, plan: &Plan) -> Result<Vec<Option<u32>>> {
    let header = &table.header.names;
    let (mut names, mut slots) = (None, vec![None; header.len()]);
    // A sparse table's features are found by their index, and need not all be there.
    let base = (table.header.style == Style::Sparse)
        .then(|| header.get(1).and_then(|name| feature_index(name)).unwrap_or(1));
    let sparse = plan.sparse.iter().flat_map(Encoding::predictors).map(|predictor| &predictor.name);
    for (slot, name) in plan.columns.iter().map(|column| &column.name).chain(sparse).enumerate() {
        if let Some(base) = base
            && let Some(position) = feature_index(name).map(|index| (index + 1 - base) as usize)
        {
            slots
                .get_mut(position)
                .filter(|_| position > 0)
                .into_iter()
                .for_each(|at| *at = Some(slot as u32));
            continue;
        }
        if base.is_some() && name == LABEL {
            slots[0] = Some(slot as u32);
            continue;
        }
        let names = match &mut names {
            Some(names) => names,
            none => none.insert(Names::new(header)?),
        };
        if names.get(name)?.is_none_or(|position| slots[position].replace(slot as u32).is_some()) {
            let unknown = names.unknown(name, "column");
            return Err(match table.place.file {
                Some(_) => Error::Format { file: table.file.into(), why: unknown.to_string() },
                None => unknown,
            });
        }
    }
    Ok(slots)
}
