//! Reads every row into the columns, and reads them again if the first guess at a column was wrong.

use csv::ByteRecord;

use crate::column::{Column, Kind, Seen};
use crate::layout::{Layout, Rows};
use crate::roles::Role;
use crate::{Cell, Error, Notice, Source};

const BATCH_CELLS: usize = 1 << 15;

pub(crate) fn scan(
    source: Source<'_>,
    layout: &Layout,
    mut columns: Vec<Column>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Column>, Error> {
    // The weight is read first, since the rest of a row of weight 0 is not read at all.
    columns.sort_by_key(|column| column.role != Role::Weights);
    let total = pass(source, layout, &mut columns)?;
    notices.extend(total.map(|line| Notice::TotalRow { line }));

    let kinds = settle(&columns, layout.delimiter)?;
    if columns.iter().zip(&kinds).any(|(column, kind)| column.kind != *kind) {
        for (column, kind) in columns.iter_mut().zip(kinds) {
            column.values.clear();
            column.spellings.clear();
            (column.kind, column.seen) = (kind, Seen::default());
        }
        pass(source, layout, &mut columns)?;
    }
    columns.iter_mut().try_for_each(|column| column.finish(notices))?;
    Ok(columns)
}

/// Decides each column's kind. `1,234` is settled by the column's other numbers, or else the file's.
fn settle(columns: &[Column], delimiter: u8) -> Result<Vec<Kind>, Error> {
    let is_text = columns.iter().map(Column::is_text).collect::<Result<Vec<_>, _>>()?;
    let marks = |column: &Column| (column.seen.point.is_some(), column.seen.comma.is_some());
    let numeric = columns.iter().zip(&is_text).filter(|(_, is_text)| !**is_text);
    let file = numeric.map(|(column, _)| marks(column)).fold((false, false), |a, b| (a.0 | b.0, a.1 | b.1));
    let kind = |(column, is_text): (&Column, bool)| {
        if is_text {
            return Ok(Kind::Text);
        }
        let Some(cell) = &column.seen.either else { return Ok(column.kind) };
        let decimal_comma = match (marks(column), file) {
            ((true, _), _) | (_, (true, false)) => false,
            ((_, true), _) | (_, (false, true)) => true,
            // Semicolons are what spreadsheets write where 1.234 is a thousand and more.
            _ if delimiter != b';' && !column.seen.either_has_comma => false,
            _ => return Err(Error::AmbiguousNumber(cell.clone())),
        };
        Ok(Kind::Numbers { decimal_comma })
    };
    columns.iter().zip(is_text).map(kind).collect()
}

/// Reads all the rows, and returns the last one's line if it looks like a row of totals.
fn pass(source: Source<'_>, layout: &Layout, columns: &mut [Column]) -> Result<Option<u64>, Error> {
    let mut rows = layout.rows(source)?;
    let size = BATCH_CELLS.div_ceil(layout.names.len());
    let (mut batch, mut next) = (Vec::new(), Vec::new());
    fill(&mut batch, size, &mut rows)?;
    if batch.is_empty() {
        return Err(Error::Empty { file: source.name() });
    }
    // One thread splits rows while another converts cells. A small file starts no thread.
    while batch.len() == size {
        let (taken, filled) = rayon::join(|| take(&batch, columns), || fill(&mut next, size, &mut rows));
        taken.and(filled)?;
        std::mem::swap(&mut batch, &mut next);
    }
    take(&batch, columns)?;
    let is_total = |cell: &[u8]| {
        ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|word| word.as_bytes().eq_ignore_ascii_case(cell.trim_ascii()))
    };
    Ok(batch.last().or(next.last()).filter(|(row, _)| is_total(&row[0])).map(|(_, line)| *line))
}

fn fill(batch: &mut Vec<(ByteRecord, u64)>, size: usize, rows: &mut Rows<'_>) -> Result<(), Error> {
    for at in 0..size {
        if at == batch.len() {
            batch.push(batch.last().cloned().unwrap_or_default());
        }
        let Some(line) = rows.next(&mut batch[at].0)? else {
            batch.truncate(at);
            break;
        };
        batch[at].1 = line;
    }
    Ok(())
}

fn take(batch: &[(ByteRecord, u64)], columns: &mut [Column]) -> Result<(), Error> {
    for (row, line) in batch {
        for column in columns.iter_mut() {
            let cell = &row[column.position];
            column.push(cell, *line)?;
            if column.role != Role::Weights {
                continue;
            }
            let is_false = || cell.trim_ascii().eq_ignore_ascii_case(b"false");
            let is_absent =
                |weight: &mut f64| if column.kind == Kind::Text { is_false() } else { *weight == 0.0 };
            if column.values.pop_if(is_absent).is_some() {
                break;
            }
            if column.values.last().is_some_and(|weight| *weight < 0.0) {
                let text = String::from_utf8_lossy(cell).into_owned();
                return Err(Error::NegativeWeight(Cell { column: column.name.clone(), line: *line, text }));
            }
        }
    }
    Ok(())
}
