//! Parquet, read column by column without Arrow.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::{DateTime, NaiveTime};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::bytes::Bytes;
use super::{Cells, Format, Header, Pieces, Slots, Style};
use crate::Result;
use crate::names::{escaped, normal, quoted, tidy};

const DAY: i128 = 86_400_000_000_000;

struct Parquet<'a> {
    bytes: &'a Bytes<'a>,
    file: SerializedFileReader<File>,
}

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// With this many decimal places.
    Decimal(i32),
    /// Since 1970, or since midnight, in units of so many nanoseconds.
    Instant(i128),
    Time(i128),
    Half,
    /// Bytes that identify a row.
    Opaque,
}

pub(super) fn open<'a>(bytes: &'a Bytes<'a>) -> Result<(Header, Box<dyn Format + 'a>)> {
    let file = bytes.file()?;
    let file = guarded(bytes, || SerializedFileReader::new(file))?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    // A list is known by its outermost name, and the fields of a structure by their paths.
    let name = |column: &ColumnDescriptor| match column.max_rep_level() {
        0 => normal(tidy(&column.path().string())),
        _ => match columns.iter().filter(|other| other.path().parts()[0] == column.path().parts()[0]).count()
        {
            1 => column.path().parts()[0].clone(),
            _ => column.path().string(),
        },
    };
    let names = columns.iter().map(|column| name(column)).collect();
    Ok((Header { names, style: Style::Usual, notices: Vec::new() }, Box::new(Parquet { bytes, file })))
}

/// Calls the library, which panics on a few kinds of damage.
fn guarded<T>(bytes: &Bytes<'_>, call: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => escaped(&cause.to_string()),
        Err(_) => "it is damaged".into(),
    };
    Err(bytes.refuse(format!("{cause}; write it again, with Snappy, Zstandard, LZ4, gzip or no compression")))
}

impl Format for Parquet<'_> {
    fn pieces<'a>(&'a self, slots: &'a Slots) -> Result<Pieces<'a>> {
        let about = self.file.metadata().file_metadata();
        let mut used = Vec::new();
        for (position, (column, slot)) in about.schema_descr().columns().iter().zip(slots).enumerate() {
            if slot.is_some() && column.max_rep_level() > 0 {
                let name = quoted(&column.path().parts()[0]);
                return Err(self.bytes.refuse(format!("column {name} holds lists; name it in --drop")));
            }
            used.extend(slot.map(|slot| (position, slot as usize, &**column)));
        }
        let (mut group, mut left, mut done, mut readers) = (0, 0, 0, Vec::new());
        let mut next = move |cells: &mut Cells| {
            while left == 0 {
                if group == self.file.num_row_groups() {
                    return Ok(None);
                }
                let rows = self.file.get_row_group(group)?;
                readers.clear();
                for &(position, ..) in &used {
                    readers.push(rows.get_column_reader(position)?);
                }
                (group, left) = (group + 1, usize::try_from(rows.metadata().num_rows())?);
            }
            let rows = left.min(cells.rows_in_piece());
            cells.start(rows);
            cells.lines.extend(done + 1..=done + rows as u64);
            for (reader, &(_, slot, column)) in readers.iter_mut().zip(&used) {
                Target { cells, slot, column, meaning: meaning(column) }.take(reader)?;
            }
            (left, done) = (left - rows, done + rows as u64);
            Ok(Some(done as f64 / about.num_rows() as f64))
        };
        Ok(Box::new(move |cells| guarded(self.bytes, || next(cells))))
    }
}

fn meaning(column: &ColumnDescriptor) -> Meaning {
    let nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1_000,
        TimeUnit::NANOS => 1,
    };
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) => Meaning::Instant(nanoseconds(&stamp.unit)),
        (Some(LogicalType::Time(time)), _) => Meaning::Time(nanoseconds(&time.unit)),
        (Some(LogicalType::Float16), _) => Meaning::Half,
        (Some(LogicalType::Uuid), _) | (_, ConvertedType::INTERVAL) => Meaning::Opaque,
        (_, ConvertedType::DECIMAL) => Meaning::Decimal(column.type_scale()),
        (_, ConvertedType::DATE) => Meaning::Instant(DAY),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Instant(1_000_000),
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Instant(1_000),
        (_, ConvertedType::TIME_MILLIS) => Meaning::Time(1_000_000),
        (_, ConvertedType::TIME_MICROS) => Meaning::Time(1_000),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        _ => Meaning::Plain,
    }
}

/// Where one column's cells go.
struct Target<'a> {
    cells: &'a mut Cells,
    slot: usize,
    column: &'a ColumnDescriptor,
    meaning: Meaning,
}

impl Target<'_> {
    fn take(&mut self, reader: &mut ColumnReader) -> ParquetResult<()> {
        use ColumnReader::*;
        match reader {
            BoolColumnReader(reader) => self.each(reader, |to, row, &value| {
                to.cells.number(to.slot, row, value.into(), if value { "True" } else { "False" });
            }),
            Int32ColumnReader(reader) => self.each(reader, |to, row, &value| to.word(row, value.into(), 32)),
            Int64ColumnReader(reader) => self.each(reader, |to, row, &value| to.word(row, value, 64)),
            Int96ColumnReader(reader) => {
                self.meaning = Meaning::Instant(1_000);
                self.each(reader, |to, row, value| to.integer(row, value.to_micros().into()))
            }
            FloatColumnReader(reader) => {
                self.each(reader, |to, row, &value| to.cells.number(to.slot, row, value.into(), value))
            }
            DoubleColumnReader(reader) => {
                self.each(reader, |to, row, &value| to.cells.number(to.slot, row, value, value))
            }
            ByteArrayColumnReader(reader) => self.each(reader, |to, row, value| to.bytes(row, value.data())),
            FixedLenByteArrayColumnReader(reader) => {
                self.each(reader, |to, row, value| to.bytes(row, value.data()))
            }
        }
    }

    /// Reads the piece's rows, and gives `take` those that are not null.
    fn each<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        take: impl Fn(&mut Self, usize, &T::T),
    ) -> ParquetResult<()> {
        let rows = self.cells.lines.len();
        let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 < rows {
            return Err(ParquetError::General(format!("column {} ends early", self.column.path())));
        }
        if values.len() == rows {
            values.iter().enumerate().for_each(|(row, value)| take(self, row, value));
            return Ok(());
        }
        let mut values = values.iter();
        for (row, &level) in levels.iter().enumerate() {
            match (level == self.column.max_def_level()).then(|| values.next()).flatten() {
                Some(value) => take(self, row, value),
                None => self.cells.texts.push(self.slot, row, &[]),
            }
        }
        Ok(())
    }

    #[inline]
    fn word(&mut self, row: usize, value: i64, bits: u32) {
        match self.meaning {
            Meaning::Plain => self.cells.number(self.slot, row, value as f64, value),
            Meaning::Unsigned => self.integer(row, i128::from(value) & ((1 << bits) - 1)),
            _ => self.integer(row, value.into()),
        }
    }

    /// Dates and times become ISO 8601 text, as they are in a CSV file.
    fn integer(&mut self, row: usize, value: i128) {
        let (cells, slot) = (&mut *self.cells, self.slot);
        match self.meaning {
            Meaning::Decimal(places @ 1..=80) => {
                let digits = format!("{:01$}", value.unsigned_abs(), places as usize + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places as usize);
                let text = format!("{}{whole}.{fraction}", if value < 0 { "-" } else { "" });
                cells.number(slot, row, text.parse().unwrap_or(f64::NAN), &text);
            }
            Meaning::Instant(unit) | Meaning::Time(unit) => {
                let (seconds, rest) =
                    ((value * unit).div_euclid(1_000_000_000), (value * unit).rem_euclid(1_000_000_000));
                let time =
                    i64::try_from(seconds).ok().and_then(|at| DateTime::from_timestamp(at, rest as u32));
                match time.map(|time| time.naive_utc()) {
                    Some(time) if matches!(self.meaning, Meaning::Time(_)) => {
                        cells.texts.write(slot, row, time.time())
                    }
                    Some(time) if time.time() == NaiveTime::MIN => cells.texts.write(slot, row, time.date()),
                    Some(time) => cells.texts.write(slot, row, time),
                    None => cells.texts.write(slot, row, format_args!("{seconds} s after 1970")),
                }
            }
            _ => cells.number(slot, row, value as f64, value),
        }
    }

    fn bytes(&mut self, row: usize, bytes: &[u8]) {
        match (self.meaning, bytes) {
            (Meaning::Decimal(_), &[first, ..]) => {
                // Two's complement, with the high byte first.
                let add =
                    |value: i128, &byte: &u8| value.checked_mul(256).map(|value| value | i128::from(byte));
                match bytes.iter().try_fold(-i128::from(first >> 7), add) {
                    Some(value) => self.integer(row, value),
                    None => self.cells.texts.push(self.slot, row, b"a decimal of more than 38 digits"),
                }
            }
            (Meaning::Half, &[low, high]) => {
                let value = half::f16::from_le_bytes([low, high]).to_f64();
                self.cells.number(self.slot, row, value, value);
            }
            (Meaning::Opaque, _) => {
                let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                self.cells.texts.write(self.slot, row, format_args!("0x{digits}"));
            }
            _ => self.cells.texts.push(self.slot, row, bytes),
        }
    }
}
