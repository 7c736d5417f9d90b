//! Files that appear whole or not at all, and CSV in which text stays text.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::number::plain;
use crate::{Error, Result};

/// A file that replaces any older one when it is committed, and leaves nothing behind if it is dropped.
///
/// On Linux it has no name until then, so nothing is left even if the process is killed.
pub struct AtomicFile {
    name: String,
    sink: Sink,
}

enum Sink {
    New(BufWriter<AtomicWriteFile>),
    /// A pipe or a device, which must not be replaced.
    Special(BufWriter<File>),
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        // These name files that are already open, such as the one that a shell is appending to.
        let is_open =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
        // Renaming would replace even a write-protected file, so the older one is opened too.
        match File::options().append(true).open(path) {
            Ok(file) if is_open || !file.metadata()?.is_file() => Ok(Self::Special(BufWriter::new(file))),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Ok(Self::New(BufWriter::new(AtomicWriteFile::open(AtomicFile::destination(path)?)?))),
        }
    }
}

impl AtomicFile {
    /// Starts a file. It fails at once if the folder is missing or closed, or if an older file may not be written.
    /// A symbolic link is followed.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        match Sink::open(path.as_ref()) {
            Ok(sink) => Ok(Self { name, sink }),
            Err(cause) => Err(Error::Unwritable { file: name, cause }),
        }
    }

    /// The one name of the file that `path` leads to, whether or not it is there yet.
    pub fn destination(path: &Path) -> io::Result<PathBuf> {
        match (fs::canonicalize(path), path.file_name()) {
            (Err(cause), Some(name)) if cause.kind() == io::ErrorKind::NotFound => {
                let path = std::path::absolute(path)?;
                let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
                match fs::read_link(&path) {
                    Ok(target) => Self::destination(&folder.join(target)),
                    Err(_) => Ok(folder.join(name)),
                }
            }
            (found, _) => found,
        }
    }

    /// Puts the content on disk. This is the last step that a full disk can fail.
    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        match &self.sink {
            Sink::New(file) => file.get_ref().as_file().sync_data(),
            Sink::Special(_) => Ok(()),
        }
    }

    /// Puts the content on disk, and then under its name.
    pub fn commit(mut self) -> Result<()> {
        // The library would give the draft a hidden name first, which a kill during the wait would leave behind.
        let outcome = self.sync().and_then(|()| match self.sink {
            Sink::New(file) => file.into_inner()?.commit(),
            Sink::Special(_) => Ok(()),
        });
        outcome.map_err(|cause| Error::Unwritable { file: self.name, cause })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::New(file) => file,
            Sink::Special(file) => file,
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// Writes a whole [`AtomicFile`].
pub fn write_atomic(path: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(content).map_err(|cause| Error::Unwritable { file: file.name.clone(), cause })?;
    file.commit()
}

/// Writes comma-separated rows, cell by cell.
pub struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    row: csv::ByteRecord,
}

impl<W: Write> CsvWriter<W> {
    /// A writer with a buffer of its own.
    pub fn new(out: W) -> Self {
        Self { out: csv::WriterBuilder::new().flexible(true).from_writer(out), row: csv::ByteRecord::new() }
    }

    /// Adds text. What a spreadsheet would run as a formula gets an apostrophe before it; a number does not.
    pub fn text(&mut self, text: &str) {
        let is_formula =
            text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
        if is_formula && plain(text.as_bytes(), b'.').is_none() {
            self.row.push_field(format!("'{text}").as_bytes());
        } else {
            self.row.push_field(text.as_bytes());
        }
    }

    /// Adds a number, in the fewest digits that read back the same. NaN is an empty cell.
    pub fn number(&mut self, value: f64) {
        let mut buffer = zmij::Buffer::new();
        let digits = if value.is_nan() { "" } else { buffer.format(value) };
        self.row.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        let outcome = self.out.write_byte_record(&self.row);
        self.row.clear();
        // The cause is passed on as it is, so that a closed pipe is known as one.
        outcome.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    /// Writes what is buffered, and gives the destination back.
    pub fn finish(self) -> io::Result<W> {
        self.out.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
