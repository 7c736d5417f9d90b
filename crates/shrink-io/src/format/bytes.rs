//! Bytes that can be read from the start any number of times.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

pub(super) struct Bytes<'a> {
    pub name: String,
    pub size: u64,
    /// The first bytes, which tell the format.
    pub magic: [u8; 4],
    store: Store<'a>,
}

enum Store<'a> {
    /// Opened for each pass, so that thousands of files need one descriptor.
    Path(&'a Path),
    Slice(&'a [u8]),
    Spool(Arc<Mutex<File>>),
}

impl<'a> Bytes<'a> {
    pub fn path(path: &'a Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = |cause| Error::Unreadable { file: name.clone(), cause };
        let file = File::open(path).map_err(unreadable)?;
        match file.metadata().map_err(unreadable)? {
            about if about.is_file() => Self::new(&name, about.len(), Store::Path(path)),
            _ => Self::spool(&name, file),
        }
    }

    pub fn slice(name: &str, bytes: &'a [u8]) -> Self {
        let magic = bytes.first_chunk().copied().unwrap_or_default();
        Self { name: name.into(), size: bytes.len() as u64, magic, store: Store::Slice(bytes) }
    }

    /// Copies what can be read only once.
    pub fn spool(name: &str, mut pipe: impl Read) -> Result<Self> {
        let (mut spool, mut buffer) = (Spool::new(name)?, vec![0; 1 << 16]);
        loop {
            match pipe.read(&mut buffer) {
                Ok(0) => return spool.finish(),
                Ok(count) => spool.write(&buffer[..count])?,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::Unreadable { file: name.into(), cause }),
            }
        }
    }

    fn new(name: &str, size: u64, store: Store<'a>) -> Result<Self> {
        let (bytes, mut magic) = (Self { name: name.into(), size, magic: [0; 4], store }, [0; 4]);
        if size >= 4 {
            bytes.raw()?.read_exact(&mut magic).map_err(|cause| bytes.unreadable(cause))?;
        }
        Ok(Self { magic, ..bytes })
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::Unreadable { file: self.name.clone(), cause }
    }

    pub fn refuse(&self, why: impl Into<String>) -> Error {
        Error::Format { file: self.name.clone(), why: why.into() }
    }

    fn raw(&self) -> Result<Box<dyn Read + Send + '_>> {
        Ok(match &self.store {
            Store::Path(path) => Box::new(File::open(path).map_err(|cause| self.unreadable(cause))?),
            Store::Slice(bytes) => Box::new(*bytes),
            Store::Spool(file) => Box::new(FileAt { file: Arc::clone(file), position: 0 }),
        })
    }

    /// The content, unzipped and with any byte-order mark obeyed. `count` follows the bytes taken from the source.
    pub fn text(&self, count: Arc<AtomicU64>) -> Result<impl Read + Send + '_> {
        let raw: Box<dyn Read + Send> = Box::new(Counted { inner: self.raw()?, count });
        #[cfg(feature = "formats")]
        let raw = match self.magic {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            _ => raw,
        };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(raw))
    }

    /// The content as a file, for the libraries that seek.
    #[cfg(feature = "formats")]
    pub fn file(&self) -> Result<File> {
        match &self.store {
            Store::Path(path) => File::open(path).map_err(|cause| self.unreadable(cause)),
            Store::Slice(bytes) => Self::spool(&self.name, *bytes)?.file(),
            Store::Spool(file) => file.lock().unwrap().try_clone().map_err(|cause| self.unreadable(cause)),
        }
    }
}

/// An unnamed temporary file, which the system removes however the process ends.
pub(super) struct Spool {
    name: String,
    size: u64,
    file: File,
}

impl Spool {
    pub fn new(name: &str) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            size: 0,
            file: tempfile::tempfile().map_err(|cause| full(name, cause))?,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).map_err(|cause| full(&self.name, cause))
    }

    pub fn finish<'a>(self) -> Result<Bytes<'a>> {
        Bytes::new(&self.name, self.size, Store::Spool(Arc::new(Mutex::new(self.file))))
    }
}

fn full(name: &str, cause: io::Error) -> Error {
    let file = format!("a copy of {name} in {} (TMPDIR moves it)", std::env::temp_dir().display());
    Error::Unwritable { file, cause }
}

/// One of several readers of a file, with a position of its own.
pub(super) struct FileAt {
    pub file: Arc<Mutex<File>>,
    pub position: u64,
}

impl Read for FileAt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap();
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

struct Counted<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| _ = self.count.fetch_add(count as u64, Relaxed))
    }
}
