//! `cargo xtask stress`: seeded awkward problems, against checks that share no code with the library.

#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/library/likelihood.rs"]
mod likelihood;
mod net;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/library/oracle.rs"]
mod oracle;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/library/problems.rs"]
mod problems;
mod stats;
mod trial;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, ensure};
use shrink::Error;

use self::trial::{Job, Trial};

/// A trial is slow if it takes this long twice. Most take a millisecond.
const SLOW: Duration = Duration::from_secs(2);

/// The seconds without news from any thread, after which their trials count as hung.
const PATIENCE: usize = 300;

#[derive(clap::Args)]
pub struct Options {
    /// The number of problems
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Run and describe these problems alone
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["count", "first"])]
    seeds: Vec<u64>,
    /// Describe every find as it is made
    #[arg(long)]
    verbose: bool,
}

/// How a trial can end other than with a right answer, worst first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Panic,
    Hang,
    NotFinite,
    /// A model says that it is within the tolerance, and is not.
    FalseCertificate,
    /// Another figure is wrong, or a problem with an answer was refused.
    Wrong,
    Slow,
    /// A model says that it misses the tolerance.
    Miss,
    /// Likewise, by no more than the rounding of its coefficients and of the gradient.
    MissWithinRounding,
    /// An error, by the name of its variant or its first words.
    Refused(String),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Panic => "panic",
            Self::Hang => "hang",
            Self::NotFinite => "NaN or infinity",
            Self::FalseCertificate => "false certificate",
            Self::Wrong => "wrong figure or refusal",
            Self::Slow => "slow",
            Self::Miss => "flagged miss",
            Self::MissWithinRounding => "flagged miss, within rounding",
            Self::Refused(why) => return write!(f, "refused: {why}"),
        })
    }
}

#[derive(Debug)]
struct Find {
    kind: Kind,
    detail: String,
}

impl From<Error> for Find {
    fn from(error: Error) -> Self {
        let why = match &error {
            Error::Unsupported(why) => Vec::from_iter(why.split(' ').take(6)).join(" "),
            _ => format!("{error:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        Self { kind: Kind::Refused(why), detail: error.to_string() }
    }
}

type Check = Result<(), Find>;

fn require(holds: bool, kind: Kind, detail: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(Find { kind, detail: detail() }) }
}

fn check(trial: &Trial) -> Check {
    let drawn = &trial.drawn;
    trial.with_problem(|problem| {
        Ok(match trial.job {
            Job::Path(length) => net::path(drawn, problem, length),
            Job::Lambdas(shares) => net::lambdas(drawn, problem, shares),
            Job::CrossValidation(folds, length) => net::cross_validation(drawn, problem, folds, length),
            Job::Bootstrap => net::bootstrap(drawn, problem),
            Job::Ridge => stats::ridge(drawn, problem),
            Job::Pcr => stats::pcr(drawn, problem),
            Job::Subsets => stats::subsets(drawn, problem),
            Job::Comparison => stats::comparison(problem),
        })
    })?
}

thread_local! {
    /// The place and message of this thread's last panic.
    static PANIC: Cell<String> = const { Cell::new(String::new()) };
}

fn attempt(trial: &Trial) -> Check {
    let timed = || {
        let start = Instant::now();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(trial)));
        (outcome.unwrap_or_else(|_| Err(Find { kind: Kind::Panic, detail: PANIC.take() })), start.elapsed())
    };
    let (outcome, mut time) = timed();
    if time > SLOW && !outcome.as_ref().is_err_and(|find| find.kind < Kind::Slow) {
        time = time.min(timed().1);
        require(time <= SLOW, Kind::Slow, || format!("{time:.1?}"))?;
    }
    outcome
}

/// Takes seeds until none is left, and tells as each trial starts and ends.
fn work(seeds: &Mutex<impl Iterator<Item = u64>>, news: &Sender<(u64, Option<Check>)>) -> Option<()> {
    loop {
        let seed = seeds.lock().ok()?.next()?;
        news.send((seed, None)).ok()?;
        news.send((seed, Some(attempt(&Trial::new(seed))))).ok()?;
    }
}

/// Prints the seeds of each kind of find, and fails on any that is worse than slow.
pub fn run(options: &Options) -> Result<()> {
    let (start, listed) = (Instant::now(), !options.seeds.is_empty());
    let range = options.first..options.first.saturating_add(if listed { 0 } else { options.count });
    let seeds = Arc::new(Mutex::new(options.seeds.clone().into_iter().chain(range)));
    panic::set_hook(Box::new(|panic| PANIC.set(panic.to_string().replace('\n', " "))));
    let (sender, news) = mpsc::channel();
    for (seeds, sender) in vec![(seeds, sender); rayon::current_num_threads()] {
        // A pool of one keeps a trial's panics and its time to itself.
        thread::spawn(move || problems::with_threads(1, || work(&seeds, &sender)));
    }

    let mut finds: BTreeMap<(Kind, String), BTreeSet<u64>> = BTreeMap::new();
    let mut record = |seed: u64, Find { kind, detail }| {
        let trial = Trial::new(seed);
        if listed || options.verbose {
            println!("{seed}: {kind}: {detail} ({trial})");
        }
        let subject = if matches!(kind, Kind::Refused(_)) { String::new() } else { trial.subject() };
        finds.entry((kind, subject)).or_default().insert(seed);
    };
    let (mut running, mut count, mut silence) = (BTreeSet::new(), 0, 0);
    while silence < PATIENCE {
        match news.recv_timeout(Duration::from_secs(1)) {
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => silence += 1,
            Ok((seed, None)) => (_, count, silence) = (running.insert(seed), count + 1, 0),
            Ok((seed, Some(outcome))) => {
                running.remove(&seed);
                match outcome {
                    Err(find) => record(seed, find),
                    Ok(()) if listed => println!("{seed}: right ({})", Trial::new(seed)),
                    Ok(()) => {}
                }
            }
        }
    }
    running.into_iter().for_each(|seed| record(seed, Find { kind: Kind::Hang, detail: "no answer".into() }));
    drop(panic::take_hook());

    let right = count - finds.values().map(BTreeSet::len).sum::<usize>();
    println!("{count} problems in {:.0} s, {right} answered rightly.", start.elapsed().as_secs_f64());
    for ((kind, subject), seeds) in &finds {
        let first = Vec::from_iter(seeds.iter().take(8).map(u64::to_string)).join(",");
        println!("{:>7}  {:<52}  {first}", seeds.len(), format!("{kind}  {subject}"));
    }
    ensure!(finds.keys().all(|(kind, _)| *kind >= Kind::Slow), "there are faults; --seeds describes them");
    Ok(())
}

#[cfg(test)]
mod tests {
    use shrink::prelude::*;

    use super::*;

    /// Seeds that once found a fault.
    const MENDED: [u64; 14] =
        [50, 439, 1059, 1795, 1993, 2616, 4846, 5051, 5458, 7114, 33553, 44333, 61660, 67885];

    #[test]
    fn the_first_problems_and_the_mended_ones_have_no_fault() {
        for seed in (0..300).chain(MENDED) {
            let outcome = check(&Trial::new(seed));
            let least = if MENDED.contains(&seed) { Kind::MissWithinRounding } else { Kind::Miss };
            assert!(!outcome.as_ref().is_err_and(|find| find.kind < least), "{seed}: {outcome:?}");
        }
    }

    #[test]
    fn a_model_for_a_slightly_different_lambda_is_caught() {
        for family in likelihood::KINDS {
            let drawn = likelihood::Drawn::new(problems::Case::plain(1, 60, 8, 0.5), family, 1);
            let model = drawn.net().fit_at(&drawn.problem(), 0.02).unwrap();
            let excess = |lambda| net::Judge::new(&drawn).excess(&model, (1.0, lambda), net::ROUNDINGS);
            assert!(
                excess(0.02) <= net::TOLERANCE && excess(0.02 * (1.0 + 1e-6)) > net::TOLERANCE,
                "{family}"
            );
        }
    }
}
