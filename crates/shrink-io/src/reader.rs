//! Matches the columns that are wanted to those of each table, and learns what they hold.

use std::collections::BTreeSet;

use crate::format::svmlight::{self, LABEL};
use crate::format::{Header, Style, Table};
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
        let mut plan = Plan { missing: roles.missing, ..Plan::default() };
        if style == Style::Sparse {
            // A file need not have all the features.
            let ranges = tables.iter().map(|table| table.header.indices.clone());
            let all = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
            let names = svmlight::some_names(all.clone(), roles.names());
            plan.columns = roles.columns(&names, &mut notices)?;
            let mut features = take_features(&mut plan, &tables[0])?;
            if roles.features.is_empty() {
                let named: BTreeSet<u64> = names.iter().filter_map(|name| svmlight::index_of(name)).collect();
                features.extend(all.filter(|index| !named.contains(index)));
                features.sort();
            }
            plan.sparse = Some(Encoding::of_indices(features, plan.missing)?);
        } else {
            check_same_columns(&tables, roles)?;
            let Header { names, notices: told, .. } = &tables[0].header;
            plan.columns = roles.columns(names, &mut notices).map_err(|error| match (&error, &told[..]) {
                // The table may be on a later sheet.
                (Error::UnknownName { .. }, [sheet @ Notice::Sheet { .. }, ..]) => {
                    tables[0].refuse(format_args!("{error} ({sheet})"))
                }
                _ => error,
            })?;
        }
        Self::new(input, tables, plan, notices)
    }

    /// Reads the predictors of `encoding`, any offsets, and a column to carry along.
    pub fn for_prediction(
        input: &'a Input<'a>,
        encoding: &Encoding,
        missing: Missing,
        offsets: &[String],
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
            predictors.chain(offsets.iter().map(|name| used(name, Role::Offset, Holds::Numbers))).collect();
        let mut plan = Plan { missing, is_prediction: true, ..Plan::default() };
        for (slot, predictor) in encoding.predictors().iter().enumerate() {
            let levels = predictor.levels.iter().flatten().filter(|level| is_missing(level));
            plan.levels_like_gaps.extend(levels.map(|level| (slot, level.clone())));
        }
        let header = &tables[0].header;
        if let Some(id) = id {
            let list = match header.style {
                Style::Sparse => &svmlight::some_names(header.indices.clone(), [id]),
                _ => &header.names,
            };
            let names = Names::new(list)?;
            let position = names.find(id, "column")?;
            plan.id = columns
                .iter()
                .position(|column| matches!(names.get(&column.name), Ok(Some(at)) if at == position));
            if plan.id.is_none() {
                plan.id = Some(columns.len());
                columns.push(used(&list[position], Role::Dropped, Holds::Categories));
            }
        }
        plan.columns = columns;
        if header.style == Style::Sparse {
            plan.sparse = Some(Encoding::of_indices(take_features(&mut plan, &tables[0])?, missing)?);
        }
        Self::new(input, tables, plan, Vec::new())
    }

    fn new(
        input: &'a Input<'a>,
        tables: Vec<Table<'a>>,
        mut plan: Plan,
        of_roles: Vec<Notice>,
    ) -> Result<Self> {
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

/// Takes a sparse table's predictors out of the plan's columns, and gives their indices.
fn take_features(plan: &mut Plan, table: &Table<'_>) -> Result<Vec<u64>> {
    let mut features = Vec::new();
    for (slot, column) in std::mem::take(&mut plan.columns).into_iter().enumerate() {
        let is_id = plan.id == Some(slot);
        if column.role != Role::Feature {
            plan.id = if is_id { Some(plan.columns.len()) } else { plan.id };
            plan.columns.push(column);
        } else if is_id || column.holds == Holds::Categories || column.name == LABEL {
            return Err(table.refuse("a svmlight file's predictors are its features, and plain numbers only"));
        } else {
            let Some(index) = svmlight::index_of(&column.name) else {
                let names = svmlight::some_names(table.header.indices.clone(), []);
                return Err(Names::new(&names)?.unknown(&column.name, "column"));
            };
            features.push(index);
        }
    }
    Ok(features)
}

/// Every table needs the columns of the first, and no others, apart from those that are not used.
fn check_same_columns(tables: &[Table<'_>], roles: &Roles) -> Result<()> {
    let dropped = Names::new(&roles.drop).ok();
    let is_used = |name: &&String| {
        !name.is_empty() && !dropped.as_ref().is_some_and(|dropped| matches!(dropped.get(name), Ok(Some(_))))
    };
    for table in tables[1..].iter().filter(|_| roles.features.is_empty()) {
        for (present, absent) in [(&tables[0], table), (table, &tables[0])] {
            let known = Names::new(&absent.header.names)?;
            let is_absent = |name: &&String| !matches!(known.get(name), Ok(Some(_)));
            if let Some(column) = present.header.names.iter().filter(is_used).find(is_absent) {
                let (present, absent) = (present.file.into(), absent.file.into());
                return Err(Error::OtherColumns { column: column.clone(), present, absent });
            }
        }
    }
    Ok(())
}

fn slots(table: &Table<'_>, plan: &Plan) -> Result<Vec<Option<u32>>> {
    let Header { names, indices, .. } = &table.header;
    let (known, mut slots) = (Names::new(names)?, vec![None; names.len() + indices.clone().count()]);
    // A sparse table's features are found by their index, and need not all be there.
    let numbered =
        |index: u64| indices.contains(&index).then(|| names.len() + (index - indices.start) as usize);
    let mut put = |position: usize, slot: usize| slots[position].replace(slot as u32).is_none();
    for (slot, Used { name, .. }) in plan.columns.iter().enumerate() {
        let is_found = match svmlight::index_of(name).filter(|_| plan.sparse.is_some()) {
            Some(index) => numbered(index).is_none_or(|position| put(position, slot)),
            None => known.get(name)?.is_some_and(|position| put(position, slot)),
        };
        if !is_found {
            let unknown = known.unknown(name, "column");
            return Err(if table.place.file.is_some() { table.refuse(unknown) } else { unknown });
        }
    }
    for (slot, &index) in (plan.columns.len()..).zip(plan.sparse.iter().flat_map(Encoding::indices)) {
        if numbered(index).is_some_and(|position| !put(position, slot)) {
            return Err(Error::DuplicateName { name: svmlight::name(index) });
        }
    }
    Ok(slots)
}
