//! Decodes some rows of a column, and turns its values into cells.

use std::sync::Arc;

use chrono::{DateTime, NaiveTime};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::format::{Cells, Mode};

const DAY: i128 = 86_400_000_000_000;

/// Decoded rows, which wait to be put in the cells of their piece.
pub(super) type Batch = Arc<dyn Fn(Target<'_>) + Send + Sync>;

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

/// Decodes the next so many rows.
pub(super) fn decode(reader: &mut ColumnReader, rows: usize) -> Result<Batch> {
    use ColumnReader::*;
    match reader {
        BoolColumnReader(reader) => each(reader, rows, |to, row, &value| {
            to.cells.number(to.slot, row, value.into(), if value { "True" } else { "False" });
        }),
        Int32ColumnReader(reader) => each(reader, rows, |to, row, &value| to.word(row, value.into(), 32)),
        Int64ColumnReader(reader) => each(reader, rows, |to, row, &value| to.word(row, value, 64)),
        Int96ColumnReader(reader) => each(reader, rows, |to, row, value| {
            to.meaning = Meaning::Instant(1_000);
            to.integer(row, value.to_micros().into())
        }),
        FloatColumnReader(reader) => floats(reader, rows),
        DoubleColumnReader(reader) => floats(reader, rows),
        ByteArrayColumnReader(reader) => each(reader, rows, |to, row, value| to.bytes(row, value.data())),
        FixedLenByteArrayColumnReader(reader) => {
            each(reader, rows, |to, row, value| to.bytes(row, value.data()))
        }
    }
}

/// The values that are not null, and each row's definition level.
fn read<T: DataType>(reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<(Vec<T::T>, Vec<i16>)> {
    let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    match reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 < rows {
        true => Err(ParquetError::General("a column ends early".into())),
        false => Ok((values, levels)),
    }
}

fn each<T: DataType<T: Sync>>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    take: impl Fn(&mut Target<'_>, usize, &T::T) + Copy + Send + Sync + 'static,
) -> Result<Batch> {
    let (values, levels) = read(reader, rows)?;
    Ok(Arc::new(move |mut to| to.each(&values, &levels, take)))
}

/// Like [`each`], but the usual batch, with a finite number in every row, is copied at once.
fn floats<T: DataType<T: Copy + Sync + Into<f64>>>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
) -> Result<Batch> {
    let (values, levels) = read(reader, rows)?;
    Ok(Arc::new(move |mut to| {
        let mut is_done = values.len() == rows && matches!(to.cells.modes[to.slot], Mode::Numbers(_));
        for (cell, &value) in to.cells.values[to.slot * to.cells.stride..].iter_mut().zip(&values) {
            *cell = value.into();
            is_done &= cell.is_finite();
        }
        if !is_done {
            to.each(&values, &levels, |to, row, &value| to.cells.number(to.slot, row, value.into(), value));
        }
    }))
}

/// Where one column's cells go.
pub(super) struct Target<'a> {
    cells: &'a mut Cells,
    slot: usize,
    /// The definition level of a value that is not null.
    defined: i16,
    meaning: Meaning,
}

impl<'a> Target<'a> {
    pub fn new(cells: &'a mut Cells, slot: usize, column: &ColumnDescriptor) -> Self {
        Self { cells, slot, defined: column.max_def_level(), meaning: meaning(column) }
    }

    /// Gives `take` the rows that are not null.
    fn each<T>(&mut self, values: &[T], levels: &[i16], take: impl Fn(&mut Target<'_>, usize, &T)) {
        if values.len() == self.cells.lines.len() {
            return values.iter().enumerate().for_each(|(row, value)| take(self, row, value));
        }
        let mut values = values.iter();
        for (row, &level) in levels.iter().enumerate() {
            match (level == self.defined).then(|| values.next()).flatten() {
                Some(value) => take(self, row, value),
                None => self.cells.texts.push(self.slot, row, &[]),
            }
        }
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
