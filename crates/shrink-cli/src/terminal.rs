//! Standard output and standard error, and how messages speak of flags.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use anyhow::{Result, bail};
use shrink_front::Spelling;

/// The program's words. Rows count from 1.
pub const FLAGS: Spelling = Spelling {
    option: flag,
    options: "flags",
    command: |command| format!("`shrink {command}`"),
    whole: "--json",
    first_row: 1,
};

fn flag(keyword: &str, value: Option<&str>) -> String {
    let name = match keyword {
        "lambdas" => "lambda",
        "fold_ids" => "fold-column",
        "groups" => "group-column",
        "strata" => "strata-column",
        _ => &keyword.replace('_', "-"),
    };
    value.map_or_else(|| format!("--{name}"), |value| format!("--{name} {value}"))
}

/// The message for an error of any command.
pub fn message(error: &anyhow::Error) -> String {
    match error.downcast_ref().and_then(shrink_front::Error::library) {
        Some(shrink::Error::NoAdapter(_) | shrink::Error::Device(_)) => {
            format!("{error}; `shrink devices` lists the adapters")
        }
        Some(shrink::Error::Response { .. } | shrink::Error::NonFinite { .. })
            if error.to_string().contains(" in row ") =>
        {
            format!("{error} (rows that were left out are not counted)")
        }
        _ => error.to_string(),
    }
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(|out| out.write_all(text.as_ref()))
}

/// Writes to standard output. A reader that stops early, as `head` does, is no failure.
pub fn write(emit: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match emit(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("the result could not be written: {error}")
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that is closed, there is nobody to tell.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}
