//! Where the bytes come from, and how they become UTF-8 with `\n` at the end of every line.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;

/// A delimited text file, in UTF-8 or, with a byte-order mark, in UTF-16.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A file or a named pipe.
    Path(&'a Path),
    /// A file's content.
    Bytes {
        /// What messages call it.
        name: &'a str,
        /// The content.
        bytes: &'a [u8],
    },
}

impl<'a> Source<'a> {
    pub(crate) fn name(self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Bytes { name, .. } => name.to_owned(),
        }
    }

    pub(crate) fn unreadable(self, cause: impl Into<io::Error>) -> Error {
        Error::Unreadable { file: self.name(), cause: cause.into() }
    }

    /// The content of a pipe, which cannot be opened a second time.
    pub(crate) fn spool(self) -> Result<Option<Vec<u8>>, Error> {
        match self {
            Self::Path(path) if !path.is_file() => fs::read(path).map(Some).map_err(|e| self.unreadable(e)),
            _ => Ok(None),
        }
    }

    pub(crate) fn open(self) -> Result<Text<'a>, Error> {
        let bytes: Box<dyn Read + Send> = match self {
            Self::Path(path) => Box::new(File::open(path).map_err(|e| self.unreadable(e))?),
            Self::Bytes { bytes, .. } => Box::new(bytes),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Text { inner: Box::new(text.chain(&b"\n\n"[..])), after_return: false, ended: false })
    }
}

/// Text whose lines all end in `\n`, the only line end that the CSV parser counts.
pub(crate) struct Text<'a> {
    inner: Box<dyn Read + Send + 'a>,
    after_return: bool,
    /// Line ends are appended to the text, so only a row with an open quote reads this far.
    pub ended: bool,
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.inner.read(buffer)?;
            self.ended = count == 0;
            if self.ended || !self.after_return && memchr::memchr(b'\r', &buffer[..count]).is_none() {
                return Ok(count);
            }
            let mut kept = 0;
            for at in 0..count {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
