//! Runs another program under a time limit, leaving none of its workers behind.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// The exit status with which a peer script says that its package is missing.
const NOT_INSTALLED: i32 = 3;

/// Why a program gave no result.
#[derive(Debug)]
pub enum Failure {
    NotInstalled,
    GaveUp(Duration),
    Error(String),
}

impl Failure {
    /// What it means that a tool's own file would not open.
    pub fn of_opening(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::NotInstalled } else { error.into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotInstalled => write!(formatter, "it is not installed"),
            Self::GaveUp(patience) => write!(formatter, "it was given up after {patience:?}"),
            Self::Error(cause) => write!(formatter, "{cause}"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Error(error.to_string())
    }
}

/// Runs `command` with `feed` writing its input, and returns its lifetime in seconds.
/// It gets `patience` to read the input, and as much again to finish.
pub fn run(
    command: &mut Command,
    patience: Duration,
    feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
) -> Result<f64, Failure> {
    run_into(command, Stdio::null(), patience, feed)
}

/// [`run`], with standard output going to `output`.
pub fn run_into(
    command: &mut Command,
    output: impl Into<Stdio>,
    patience: Duration,
    feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
) -> Result<f64, Failure> {
    let mut log = tempfile::tempfile()?;
    let group = Group::around(command)?;
    command.stdin(Stdio::piped()).stdout(output).stderr(log.try_clone()?);
    let start = Instant::now();
    let mut child = command.spawn().map_err(Failure::of_opening)?;

    let (fed, has_been_fed) = mpsc::channel();
    let (ended, has_ended) = mpsc::channel();
    let ending = thread::scope(|scope| {
        scope.spawn(move || {
            // A program that stops reading explains itself through its exit status.
            let _ = fed.send(child.stdin.take().map(|mut input| feed(&mut input)));
            let _ = ended.send((child.wait(), start.elapsed()));
        });
        let ending = has_been_fed.recv_timeout(patience).and_then(|_| has_ended.recv_timeout(patience));
        drop(group);
        ending
    });

    let (status, lifetime) = ending.map_err(|_| Failure::GaveUp(patience))?;
    match status? {
        status if status.success() => Ok(lifetime.as_secs_f64()),
        status if status.code() == Some(NOT_INSTALLED) => Err(Failure::NotInstalled),
        status => {
            let mut bytes = Vec::new();
            log.rewind()?;
            log.read_to_end(&mut bytes)?;
            let text = String::from_utf8_lossy(&bytes);
            // R signs off with a line that says nothing.
            let cause = text.lines().map(str::trim).rfind(|line| !["", "Execution halted"].contains(line));
            Err(Failure::Error(cause.map_or_else(|| status.to_string(), str::to_owned)))
        }
    }
}

/// A new process group, led by a shell that kills the group once its input closes.
/// That happens on drop, and also when this program is interrupted, which the group would otherwise outlive.
struct Group(Child);

impl Group {
    #[cfg(unix)]
    fn around(member: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let leader = Command::new("sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        member.process_group(leader.id() as i32);
        Ok(Self(leader))
    }

    #[cfg(not(unix))]
    fn around(_: &mut Command) -> io::Result<Self> {
        Err(io::Error::other("timing other programs needs Unix process groups; pass --no-peers"))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // `wait` closes the input first.
        let _ = self.0.wait();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, patience: Duration) -> Result<f64, Failure> {
        run(Command::new("sh").args(["-c", script]), patience, |input| input.write_all(b"fed\n"))
    }

    #[test]
    fn endings_are_told_apart() {
        let minute = Duration::from_secs(60);
        assert!(shell("read -r word; test $word = fed", minute).is_ok());
        assert!(matches!(shell("exit 3", minute), Err(Failure::NotInstalled)));
        assert!(
            matches!(shell("echo why >&2; exit 1", minute), Err(Failure::Error(cause)) if cause == "why")
        );
        assert!(matches!(shell("sleep 600 & wait", Duration::from_millis(50)), Err(Failure::GaveUp(_))));
    }
}
