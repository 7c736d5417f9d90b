//! Parquet, read column by column without Arrow.
//!
//! A column must be decoded in order, and most of the work comes at the start of a page. So the threads that split
//! neighbouring pieces share out the columns: each takes whichever is free, and decodes it as far as its own piece.

mod values;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard};

use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use self::values::{Batch, Target};
use super::bytes::{Bytes, FileAt};
use super::{Cells, Format, HEAD_PIECES, Header, Pieces, Slots, guard};
use crate::names::{escaped, normal, quoted, tidy};
use crate::{Error, Result};

struct Parquet<'a> {
    bytes: &'a Bytes<'a>,
    file: SerializedFileReader<Shared>,
    /// The first row group, until a pass goes beyond its head. Reading the head takes a whole page of each column,
    /// which is often most of the file, so the next pass carries on from there.
    head: Mutex<Option<Arc<Group>>>,
}

/// The columns in use of a row group.
#[derive(Default)]
pub(crate) struct Group {
    rows: usize,
    rows_in_piece: usize,
    /// The rows whose batches stay for another pass.
    kept_rows: usize,
    /// Each with its slot.
    columns: Vec<(usize, ColumnDescPtr, Mutex<Decoder>)>,
}

struct Decoder {
    /// Or why it failed.
    reader: Result<ColumnReader, String>,
    next_row: usize,
    /// By their first rows.
    batches: BTreeMap<usize, Batch>,
}

pub(super) fn open<'a>(bytes: &'a Bytes<'a>) -> Result<(Header, Box<dyn Format + 'a>)> {
    let file = Shared { file: Arc::new(Mutex::new(bytes.file()?)), size: bytes.size };
    let file = guarded(|| SerializedFileReader::new(file)).map_err(|cause| refuse(bytes, &cause))?;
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
    let rows = usize::try_from(file.metadata().file_metadata().num_rows()).ok();
    Ok((
        Header { names, rows, ..Header::default() },
        Box::new(Parquet { bytes, file, head: Mutex::default() }),
    ))
}

/// Calls the library, and gives the cause of any failure.
fn guarded<T>(call: impl FnOnce() -> ParquetResult<T>) -> Result<T, String> {
    guard::contain(call).ok_or("it is damaged")?.map_err(|cause| escaped(&cause.to_string()))
}

fn refuse(bytes: &Bytes<'_>, cause: &str) -> Error {
    bytes.refuse(format!("{cause}; write it again, with Snappy, Zstandard, LZ4, gzip or no compression"))
}

impl Parquet<'_> {
    fn group(&self, number: usize, slots: &Slots, rows_in_piece: usize) -> ParquetResult<Group> {
        let (group, mut columns) = (self.file.get_row_group(number)?, Vec::new());
        for (position, slot) in slots.iter().enumerate() {
            let Some(slot) = slot else { continue };
            let reader = Ok(group.get_column_reader(position)?);
            let decoder = Mutex::new(Decoder { reader, next_row: 0, batches: BTreeMap::new() });
            columns.push((*slot as usize, group.metadata().column(position).column_descr_ptr(), decoder));
        }
        // A pass over the head cuts one piece more than it reads.
        let kept_rows = if number == 0 { (HEAD_PIECES + 1) * rows_in_piece } else { 0 };
        Ok(Group { rows: usize::try_from(group.metadata().num_rows())?, rows_in_piece, kept_rows, columns })
    }
}

impl Format for Parquet<'_> {
    fn pieces<'a>(&'a self, slots: &'a Slots) -> Result<Pieces<'a>> {
        let about = self.file.metadata().file_metadata();
        let mut columns = about.schema_descr().columns().iter().zip(slots);
        if let Some((column, _)) = columns.find(|(column, slot)| slot.is_some() && column.max_rep_level() > 0)
        {
            let name = quoted(&column.path().parts()[0]);
            return Err(self.bytes.refuse(format!("column {name} holds lists; name it in --drop")));
        }
        let mut group = Arc::new(Group::default());
        let (mut numbers, mut first, mut done) = (0..self.file.num_row_groups(), 0, 0);
        Ok(Box::new(move |cells| {
            while first == group.rows {
                if group.kept_rows > 0 {
                    *self.head.lock().unwrap() = None;
                }
                let Some(number) = numbers.next() else { return Ok(None) };
                let kept = self.head.lock().unwrap().clone().filter(|_| number == 0);
                let new = || guarded(|| self.group(number, slots, cells.rows_in_piece()).map(Arc::new));
                (group, first) = (kept.map_or_else(new, Ok).map_err(|cause| refuse(self.bytes, &cause))?, 0);
            }
            if group.kept_rows > 0 {
                *self.head.lock().unwrap() = (first < group.kept_rows).then(|| Arc::clone(&group));
            }
            let rows = group.rows_in_piece.min(group.rows - first);
            cells.start(rows);
            cells.lines.extend(done + 1..=done + rows as u64);
            cells.group = Some((Arc::clone(&group), first));
            (first, done) = (first + rows, done + rows as u64);
            Ok(Some(done as f64 / about.num_rows() as f64))
        }))
    }

    fn split(&self, _: &Slots, cells: &mut Cells) -> Result<()> {
        let (group, first) = cells.group.take().expect("a piece has its group");
        let mut put = |slot, column: &ColumnDescPtr, mut decoder: MutexGuard<Decoder>| {
            let batch = decoder.take(&group, first).map_err(|cause| refuse(self.bytes, &cause))?;
            drop(decoder);
            batch(Target::new(cells, slot, column));
            Ok(())
        };
        let mut busy = Vec::new();
        for (slot, column, decoder) in &group.columns {
            match decoder.try_lock() {
                Ok(decoder) => put(*slot, column, decoder)?,
                Err(_) => busy.push((*slot, column, decoder)),
            }
        }
        busy.into_iter().try_for_each(|(slot, column, decoder)| put(slot, column, decoder.lock().unwrap()))
    }
}

impl Decoder {
    /// The piece that starts at row `first`. Any before it are decoded too, and kept for their threads.
    fn take(&mut self, group: &Group, first: usize) -> Result<Batch, String> {
        loop {
            if let Some(batch) = self.batches.remove(&first) {
                if first < group.kept_rows {
                    self.batches.insert(first, Arc::clone(&batch));
                }
                return Ok(batch);
            }
            let reader = self.reader.as_mut().map_err(|cause| cause.clone())?;
            let rows = group.rows_in_piece.min(group.rows - self.next_row);
            match guarded(|| values::decode(reader, rows)) {
                Ok(batch) => _ = self.batches.insert(self.next_row, batch),
                Err(cause) => self.reader = Err(cause),
            }
            self.next_row += rows;
        }
    }
}

/// A file that threads can read at once. The library's own readers of a `File` share one position.
struct Shared {
    file: Arc<Mutex<File>>,
    size: u64,
}

impl Length for Shared {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Shared {
    type T = BufReader<FileAt>;

    fn get_read(&self, position: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(FileAt { file: Arc::clone(&self.file), position }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> ParquetResult<::bytes::Bytes> {
        if length as u64 > self.size.saturating_sub(position) {
            return Err(ParquetError::EOF("it is cut short".into()));
        }
        let mut bytes = vec![0; length];
        FileAt { file: Arc::clone(&self.file), position }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
