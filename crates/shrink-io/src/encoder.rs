//! Lays typed rows out as the numbers of a fit or a prediction.

use std::ops::Range;

use rayon::prelude::*;
use shrink_core::linalg::zeros;

use crate::format::Entry;
use crate::names::suggest;
use crate::roles::Role;
use crate::typing::{Block, Learnt, Lookup, Plan};
use crate::{Dataset, Encoding, Error, Features, Response, Result};

/// Where each column in use goes.
pub(crate) struct Encoder<'a> {
    plan: &'a Plan,
    routes: Vec<Route<'a>>,
    pub features: usize,
    targets: usize,
    offsets: usize,
    pub is_sparse: bool,
}

struct Route<'a> {
    slot: usize,
    role: Role,
    /// Its first feature, or its place among the targets or the offsets.
    at: usize,
    levels: Option<Lookup<'a>>,
    means: Option<&'a [f64]>,
}

impl<'a> Encoder<'a> {
    pub fn for_fit(plan: &'a Plan, learnt: &'a Learnt) -> Self {
        let mut encoder = Self::for_prediction(plan, &learnt.schema.encoding);
        for (slot, column) in plan.columns.iter().enumerate() {
            let levels = match (column.role, &learnt.schema.response) {
                (Role::Target, Response::Classes { labels, .. }) => Some(Lookup::new(labels)),
                (Role::Label, _) => Some(Lookup::new(&learnt.labels)),
                (Role::Target | Role::Weights, _) => None,
                _ => continue,
            };
            encoder.routes.push(Route { slot, role: column.role, at: encoder.targets, levels, means: None });
            encoder.targets += usize::from(column.role == Role::Target);
        }
        // A guess has no gaps, and its means are not yet those of all the rows.
        if !learnt.has_gaps {
            encoder.routes.iter_mut().for_each(|route| route.means = None);
        }
        encoder
    }

    pub fn for_prediction(plan: &'a Plan, encoding: &'a Encoding) -> Self {
        let predictors = if plan.sparse.is_some() { &[] } else { encoding.predictors() };
        let (mut predictors, mut routes, mut at, mut offsets) =
            (predictors.iter().peekable(), Vec::new(), 0, 0);
        for (slot, column) in plan.columns.iter().enumerate() {
            if column.role == Role::Offset {
                routes.push(Route { slot, role: column.role, at: offsets, levels: None, means: None });
                offsets += 1;
            } else if let Some(predictor) = predictors.next_if(|predictor| predictor.name == column.name) {
                let levels = predictor.levels.as_deref().map(Lookup::new);
                routes.push(Route { slot, role: column.role, at, levels, means: predictor.means.as_deref() });
                at += predictor.width();
            }
        }
        let is_sparse = plan.sparse.is_some() || encoding.is_sparse();
        Self { plan, routes, features: encoding.width(), targets: 0, offsets, is_sparse }
    }

    /// Each text column's slot and levels.
    pub fn categories(&self) -> impl Iterator<Item = (usize, &Lookup<'a>)> {
        self.routes.iter().filter_map(|route| Some((route.slot, route.levels.as_ref()?)))
    }

    /// The level of each spelling in a block's kept rows.
    fn levels(&self, slot: usize, lookup: &Lookup<'_>, block: &Block) -> Result<Vec<usize>> {
        let level = |text: &str| {
            lookup.exact(text).or_else(|| self.plan.is_prediction.then(|| lookup.similar(text)).flatten())
        };
        let levels = block.columns[slot].spellings.iter().map(|spelling| match level(&spelling.text) {
            Some(level) => Ok(level),
            None if !spelling.is_kept => Ok(0),
            None => Err(Error::UnseenLevel {
                cell: block
                    .cells
                    .place
                    .cell(spelling.line, &self.plan.columns[slot].name, &spelling.text)
                    .into(),
                suggestion: suggest(lookup.levels, &spelling.text),
                known: lookup.levels.into(),
            }),
        });
        levels.collect()
    }
}

/// Room for a number of rows, which is filled in order.
pub(crate) struct Sheet<'a> {
    encoder: &'a Encoder<'a>,
    capacity: usize,
    entries: Vec<Entry>,
    data: Dataset,
}

impl<'a> Sheet<'a> {
    pub fn new(encoder: &'a Encoder<'a>, rows: usize) -> Result<Self> {
        if encoder.is_sparse {
            check_index("rows", rows)?;
        }
        let has = |role| encoder.routes.iter().any(|route| route.role == role);
        let values = zeros(rows, if encoder.is_sparse { 0 } else { encoder.features }).data.into();
        let data = Dataset {
            x: Features::Dense { rows, columns: encoder.features, values },
            y: vec![0.0; rows * encoder.targets],
            weights: has(Role::Weights).then(|| vec![0.0; rows]),
            offset: has(Role::Offset).then(|| vec![0.0; rows * encoder.offsets]),
            labels: has(Role::Label).then(|| vec![0; rows]),
            ..Dataset::default()
        };
        Ok(Self { encoder, capacity: rows, entries: Vec::new(), data })
    }

    /// Puts some of a block's rows at row `start`. It fails on an unknown level, or a gap without a mean.
    pub fn put(&mut self, start: usize, block: &Block, rows: Range<usize>) -> Result<()> {
        let (encoder, capacity) = (self.encoder, self.capacity);
        let span = |column: usize| column * capacity + start..column * capacity + start + rows.len();
        let Dataset { x, y, weights, offset, labels, .. } = &mut self.data;
        let (Features::Dense { values, .. } | Features::Sparse { values, .. }) = x;
        // Each dense predictor's whole columns, which threads then fill side by side.
        let (mut unclaimed, mut dense) = (&mut values[..], Vec::new());
        for route in &encoder.routes {
            let cells = &block.column(route.slot)[rows.clone()];
            let has_gaps = block.columns[route.slot].gaps > 0;
            if has_gaps
                && route.means.is_none()
                && let Some(row) = cells.iter().position(|cell| cell.is_nan())
            {
                let (line, name) =
                    (block.cells.lines[rows.start + row], &encoder.plan.columns[route.slot].name);
                return Err(Error::MissingInput(block.cells.place.cell(line, name, "")));
            }
            let levels =
                route.levels.as_ref().map(|lookup| encoder.levels(route.slot, lookup, block)).transpose()?;
            let out = match (route.role, &mut *weights, &mut *offset) {
                (Role::Target, ..) => &mut y[span(route.at)],
                (Role::Offset, _, Some(out)) => &mut out[span(route.at)],
                (Role::Weights, Some(out), _) => &mut out[span(0)],
                (Role::Label, ..) => {
                    let out = labels.iter_mut().flat_map(|labels| &mut labels[span(0)]);
                    out.zip(cells)
                        .for_each(|(out, &cell)| *out = levels.as_ref().map_or(0, |all| all[cell as usize]));
                    continue;
                }
                _ if encoder.is_sparse => {
                    route.visit(cells, levels.as_deref(), |row, column, value| {
                        self.entries.push(Entry { row: (start + row) as u32, column: column as u32, value });
                    });
                    continue;
                }
                _ => {
                    let width = route.levels.as_ref().map_or(1, |lookup| lookup.levels.len() - 1);
                    let columns =
                        unclaimed.split_off_mut(..width * capacity).expect("there is room for each");
                    dense.push((route, cells, levels, has_gaps, columns));
                    continue;
                }
            };
            match levels {
                Some(levels) => {
                    out.iter_mut().zip(cells).for_each(|(out, &cell)| *out = levels[cell as usize] as f64)
                }
                None => out.copy_from_slice(cells),
            }
        }
        let fill = |(route, cells, levels, has_gaps, columns): (
            &Route,
            &[f64],
            Option<Vec<usize>>,
            bool,
            &mut [f64],
        )| {
            if levels.is_none() && !has_gaps {
                return columns[span(0)].copy_from_slice(cells);
            }
            columns.chunks_mut(capacity.max(1)).for_each(|column| column[span(0)].fill(0.0));
            route.visit(cells, levels.as_deref(), |row, column, value| {
                columns[span(column - route.at).start + row] = value
            });
        };
        // Small tables start no thread.
        match capacity * encoder.features < 1 << 20 {
            true => dense.into_iter().for_each(fill),
            false => dense.into_par_iter().with_min_len(1 + 4096 / rows.len().max(1)).for_each(fill),
        }
        let entries = &block.cells.entries;
        let [from, to] =
            [rows.start, rows.end].map(|row| entries.partition_point(|entry| (entry.row as usize) < row));
        let moved = |entry: &Entry| Entry { row: (entry.row as usize - rows.start + start) as u32, ..*entry };
        self.entries.extend(entries[from..to].iter().filter(|entry| entry.value != 0.0).map(moved));
        Ok(())
    }

    /// The rows of a full sheet, which can then be filled again.
    pub fn full(&mut self) -> Result<&Dataset> {
        if self.encoder.is_sparse {
            self.data.x = compress(&self.entries, self.capacity, self.encoder.features)?;
            self.entries.clear();
        }
        Ok(&self.data)
    }

    /// The first `rows` rows.
    pub fn finish(mut self, rows: usize) -> Result<Dataset> {
        let capacity = std::mem::replace(&mut self.capacity, rows);
        let Dataset { x, y, weights, offset, labels, .. } = &mut self.data;
        let mut vectors: Vec<_> = [y].into_iter().chain(weights).chain(offset).collect();
        if let Features::Dense { rows: height, values, .. } = x {
            *height = rows;
            vectors.push(values);
        }
        for values in vectors.into_iter().filter(|_| rows < capacity) {
            let columns = values.len() / capacity;
            (1..columns).for_each(|at| values.copy_within(at * capacity..at * capacity + rows, at * rows));
            values.truncate(columns * rows);
            values.shrink_to_fit();
        }
        labels.iter_mut().for_each(|labels| labels.truncate(rows));
        self.full()?;
        Ok(self.data)
    }
}

impl Route<'_> {
    /// Gives `put` the row, the feature and the value of each of a predictor's cells that is not 0.
    fn visit(&self, cells: &[f64], levels: Option<&[usize]>, mut put: impl FnMut(usize, usize, f64)) {
        for (row, &cell) in cells.iter().enumerate() {
            match (levels, self.means) {
                (_, Some(means)) if cell.is_nan() => {
                    (self.at..).zip(means).for_each(|(at, &mean)| put(row, at, mean))
                }
                (Some(levels), _) if levels[cell as usize] > 0 => {
                    put(row, self.at + levels[cell as usize] - 1, 1.0)
                }
                (None, _) if cell != 0.0 => put(row, self.at, cell),
                _ => {}
            }
        }
    }
}

fn check_index(what: &'static str, count: usize) -> Result<()> {
    let limit = u32::MAX as usize - 1;
    if count > limit { Err(Error::TooWide { what, count: count as u64, limit }) } else { Ok(()) }
}

/// Sorts entries by column. Each column's come in the order of the rows, and stay so.
fn compress(entries: &[Entry], rows: usize, columns: usize) -> Result<Features> {
    check_index("cells that are not 0", entries.len())?;
    let mut starts = vec![0u32; columns + 1];
    entries.iter().for_each(|entry| starts[entry.column as usize + 1] += 1);
    (0..columns).for_each(|column| starts[column + 1] += starts[column]);
    let (mut ends, mut indices, mut values) =
        (starts.clone(), vec![0; entries.len()], vec![0.0; entries.len()]);
    for entry in entries {
        let end = &mut ends[entry.column as usize];
        (indices[*end as usize], values[*end as usize]) = (entry.row, entry.value);
        *end += 1;
    }
    Ok(Features::Sparse { rows, starts, indices, values })
}
