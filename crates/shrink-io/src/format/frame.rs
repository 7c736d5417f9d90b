//! Columns in memory.

use super::{Format, Header, Pieces, Slots, Style};
use crate::{Column, Error, Result};

struct Frame<'a> {
    columns: &'a [(String, Column<'a>)],
    rows: usize,
}

pub(super) fn open<'a>(columns: &'a [(String, Column<'a>)]) -> Result<(Header, Box<dyn Format + 'a>)> {
    let rows = columns.first().map_or(0, |(_, column)| column.rows());
    for (name, column) in columns {
        let why = match column {
            _ if column.rows() != rows => "differs in length from the first",
            Column::Text { levels, codes }
                if codes.iter().any(|&code| code as i64 >= levels.len() as i64) =>
            {
                "has a code without a level"
            }
            _ => continue,
        };
        let why = format!("column {} {why}", crate::names::quoted(name));
        return Err(Error::Format { file: "the table".into(), why });
    }
    let names = columns.iter().map(|(name, _)| name.clone()).collect();
    Ok((
        Header { names, rows: Some(rows), style: Style::Memory, ..Header::default() },
        Box::new(Frame { columns, rows }),
    ))
}

impl Format for Frame<'_> {
    fn pieces<'a>(&'a self, _: &'a Slots) -> Result<Pieces<'a>> {
        let mut done = 0;
        Ok(Box::new(move |cells| {
            let rows = cells.rows_in_piece().min(self.rows - done);
            cells.start(rows);
            cells.lines.extend(done as u64..(done + rows) as u64);
            done += rows;
            Ok((rows > 0).then(|| done as f64 / self.rows as f64))
        }))
    }

    fn split(&self, slots: &Slots, cells: &mut super::Cells) -> Result<()> {
        let rows = cells.lines[0] as usize..cells.lines[0] as usize + cells.lines.len();
        for ((_, column), slot) in self.columns.iter().zip(slots) {
            let Some(slot) = slot.map(|slot| slot as usize) else { continue };
            match column {
                Column::Numbers(values) => {
                    for (row, &value) in values[rows.clone()].iter().enumerate() {
                        cells.number(slot, row, value, value);
                    }
                }
                Column::Text { levels, codes } => {
                    for (row, &code) in codes[rows.clone()].iter().enumerate() {
                        let text = usize::try_from(code).map_or("", |code| &levels[code]);
                        cells.texts.push(slot, row, text.as_bytes());
                    }
                }
            }
        }
        Ok(())
    }
}
