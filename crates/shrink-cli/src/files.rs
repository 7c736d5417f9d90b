//! The files that a command writes: checked before the work, and put in place only once all are whole.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};
use shrink_io::{AtomicFile, printable};
use signal_hook::consts::SIGINT;

/// The name of standard input, and of standard output.
pub const STANDARD: &str = "-";

/// What Ctrl-C does once there are drafts: the first is put off, so that they can be removed.
#[derive(Default)]
struct Interrupt {
    is_pending: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

static INTERRUPT: OnceLock<Interrupt> = OnceLock::new();

/// Refuses an output that cannot be written, or that is also an input or another output. Each has its flag.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = (&'a str, &'a Path)>,
) -> Result<()> {
    let mut outputs = outputs.into_iter().peekable();
    if outputs.peek().is_none() {
        return Ok(());
    }
    let input =
        |path: &PathBuf| if path.as_os_str() == STANDARD { "/dev/stdin".into() } else { path.clone() };
    let mut taken: Vec<_> = inputs.into_iter().map(|path| (input(path), "an input".to_owned())).collect();
    for (flag, path) in outputs {
        if path.as_os_str() == STANDARD {
            bail!("{flag} needs the name of a file; only --csv can write to standard output");
        }
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            bail!("{flag} needs the name of a file, but {} is that of a folder", shown(path));
        }
        // A device or a pipe is written through, and opening a pipe would end its reader's input.
        if path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir()) {
            continue;
        }
        if let Some((_, role)) = taken.iter().find(|(other, _)| is_same(other, path)) {
            bail!("{flag} would overwrite {}, which is also {role}; choose another name", shown(path));
        }
        // What is printed would go to the file that this one replaces.
        if !path.starts_with("/dev") && is_same(Path::new("/dev/stdout"), path) {
            bail!(
                "{flag} would overwrite {}, which is also standard output; choose another name",
                shown(path)
            );
        }
        // Dropped unfinished, it leaves no trace.
        AtomicFile::create(path).map_err(|error| anyhow!("{error} (see {flag})"))?;
        taken.push((path.into(), format!("the file of {flag}")));
    }
    Ok(())
}

/// Whether two paths lead to one file, which need not be there yet. A pipe is never opened to find out.
fn is_same(first: &Path, second: &Path) -> bool {
    match first.is_file() && second.is_file() {
        true => same_file::is_same_file(first, second).unwrap_or(false),
        false => {
            matches!([first, second].map(AtomicFile::destination), [Ok(first), Ok(second)] if first == second)
        }
    }
}

fn shown(path: &Path) -> String {
    path.iter().map(|part| printable(&part.to_string_lossy())).collect::<PathBuf>().display().to_string()
}

pub fn unwritten(path: &Path, cause: &io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {cause}; no file was changed", shown(path))
}

/// Files that are written, but not yet in place. Dropped, they vanish.
#[derive(Default)]
pub struct Drafts(Vec<AtomicFile>);

impl Drafts {
    pub fn write(&mut self, path: &Path, emit: impl FnOnce(&mut AtomicFile) -> io::Result<()>) -> Result<()> {
        let mut file = create(path)?;
        emit(&mut file).and_then(|()| file.sync()).map_err(|cause| unwritten(path, &cause))?;
        self.0.push(file);
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        if is_interrupted() {
            bail!("interrupted");
        }
        self.0.into_iter().try_for_each(AtomicFile::commit)?;
        INTERRUPT.get().inspect(|interrupt| interrupt.is_fatal.store(true, Ordering::Relaxed));
        Ok(())
    }
}

/// Starts a draft.
pub fn create(path: &Path) -> Result<AtomicFile> {
    if INTERRUPT.get().is_none() {
        let Interrupt { is_pending, is_fatal } = INTERRUPT.get_or_init(Interrupt::default);
        signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(is_fatal))?;
        signal_hook::flag::register(SIGINT, Arc::clone(is_fatal))?;
        signal_hook::flag::register(SIGINT, Arc::clone(is_pending))?;
    }
    Ok(AtomicFile::create(path)?)
}

pub fn is_interrupted() -> bool {
    INTERRUPT.get().is_some_and(|interrupt| interrupt.is_pending.load(Ordering::Relaxed))
}

/// Makes a write past the limit on the size of files fail, as on a full disk, rather than end the program.
pub fn survive_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}

/// Ends the program by the signal, as a shell expects, if Ctrl-C was put off.
pub fn obey_interrupt() {
    if is_interrupted() {
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    }
}
