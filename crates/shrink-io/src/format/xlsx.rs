//! A sheet of a workbook, written out as comma-separated text so that the same rules read it.

use std::fs::File;
use std::io::{BufReader, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::bytes::{Bytes, Spool};
use crate::names::{Names, escaped};
use crate::number::may_be_thousands;
use crate::{Notice, Result};

/// The size of a sheet in the format's specification.
const SHEET: (u32, u32) = (1 << 20, 1 << 14);
/// The header lies within this many filled rows.
const TOP_ROWS: usize = 100;

pub(super) fn as_text<'a>(bytes: &Bytes<'_>, sheet: Option<&str>) -> Result<(Bytes<'a>, Option<Notice>)> {
    let mut book = Xlsx::new(BufReader::new(bytes.file()?)).map_err(|cause| damaged(bytes, cause))?;
    let sheets = book.sheets_metadata().iter().filter(|each| each.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|each| sheet.is_some() || each.visible == SheetVisible::Visible);
    let names: Vec<_> = sheets.map(|each| each.name.clone()).collect();
    if let Some(sheet) = sheet {
        let name = &names[Names::new(&names)?.find(sheet, "sheet")?];
        return Ok((write_sheet(bytes, &mut book, name)?, None));
    }
    for (at, name) in names.iter().enumerate() {
        let text = write_sheet(bytes, &mut book, name)?;
        if text.size > 1 {
            let notice = Notice::Sheet { name: name.clone(), sheets: names.len() - at };
            return Ok((text, (at + 1 < names.len()).then_some(notice)));
        }
    }
    Err(bytes.refuse("no visible sheet has any cells"))
}

fn damaged(bytes: &Bytes<'_>, cause: XlsxError) -> crate::Error {
    let cause = escaped(&cause.to_string());
    bytes.refuse(format!("it is not a sound xlsx workbook ({cause}); unpack it, or save it as xlsx or CSV"))
}

/// Row n of the sheet becomes line n. Cells are taken one by one, so a stray one far away costs no memory.
fn write_sheet<'a>(bytes: &Bytes<'_>, book: &mut Xlsx<BufReader<File>>, name: &str) -> Result<Bytes<'a>> {
    let mut cells = book.worksheet_cells_reader(name).map_err(|cause| damaged(bytes, cause))?;
    let (mut spool, mut text) = (Spool::new(&bytes.name)?, Vec::new());
    let (mut last, mut width, mut rows) = (None, 0, 0);
    let repeat = |text: &mut Vec<u8>, byte, count: u32| text.resize(text.len() + count as usize, byte);
    while let Some(cell) = cells.next_cell().map_err(|cause| damaged(bytes, cause))? {
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        if last >= Some((row, column)) || row >= SHEET.0 || column >= SHEET.1 {
            return Err(bytes.refuse("its cells are out of order or past the edge of a sheet; save it again"));
        }
        match last {
            Some((same, before)) if same == row => repeat(&mut text, b',', column - before),
            _ => {
                repeat(&mut text, b',', last.map_or(0, |(_, before)| u32::saturating_sub(width, before)));
                repeat(&mut text, b'\n', row - last.map_or(0, |(above, _)| above));
                repeat(&mut text, b',', column);
                rows += 1;
            }
        }
        if rows <= TOP_ROWS {
            width = width.max(column);
        }
        last = Some((row, column));
        write_cell(&mut text, cell.get_value()).expect("a vector takes any write");
        if text.len() > 1 << 16 {
            spool.write(&std::mem::take(&mut text))?;
        }
    }
    repeat(&mut text, b',', last.map_or(0, |(_, before)| width.saturating_sub(before)));
    text.push(b'\n');
    spool.write(&text)?;
    spool.finish()
}

fn write_cell(out: &mut Vec<u8>, cell: &DataRef<'_>) -> std::io::Result<()> {
    let quote = |out: &mut Vec<u8>, text: &str| {
        write!(out, "\"{}\"", text.replace("\r\n", " ").replace(['\r', '\n'], " ").replace('"', "\"\""))
    };
    match cell {
        DataRef::Empty => Ok(()),
        DataRef::Int(value) => write!(out, "{value}"),
        DataRef::Bool(value) => write!(out, "{}", if *value { "TRUE" } else { "FALSE" }),
        DataRef::Float(value) => {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format(*value);
            // A fourth place says that the point is no thousands separator.
            let more = if may_be_thousands(digits.as_bytes()) { "0" } else { "" };
            write!(out, "{}{more}", digits.strip_suffix(".0").unwrap_or(digits))
        }
        DataRef::DateTime(time) if time.is_duration() => write_cell(out, &DataRef::Float(time.as_f64())),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (.., hour, minute, second, _) if time.as_f64() < 1.0 => {
                write!(out, "{hour:02}:{minute:02}:{second:02}")
            }
            (year, month, day, 0, 0, 0, 0) => write!(out, "{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                write!(out, "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")?;
                if milli > 0 { write!(out, ".{milli:03}") } else { Ok(()) }
            }
        },
        DataRef::SharedString(text) => quote(out, text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quote(out, text),
        DataRef::Error(error) => quote(out, &error.to_string()),
    }
}
