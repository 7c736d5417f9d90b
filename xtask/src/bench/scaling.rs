//! How time and memory grow with the rows and the columns, beside what the arithmetic says, and what threads gain.

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::options::Device;
use super::ours::Contender;
use super::workload::{Job, Task, Workload};
use super::{Case, Options, Repeat, memory, three_digits};
use crate::data::{Family, Structure};

const REPEAT: Repeat = Repeat { most_runs: 5, seconds: 0.5 };

/// Growth up to so many times the predicted is put down to caches and noise.
const SLACK: f64 = 1.5;

/// A cost up to a constant factor: its formula, and that as a function of n and p.
type Law = (&'static str, fn(f64, f64) -> f64);

/// A Gram matrix, and factors of it.
const TALL_TIME: Law = ("np² + p³", |n, p| n * p * p + p.powi(3));
const TALL_MEMORY: Law = ("n + p²", |n, p| n + p * p);
/// A pass for each λ, and a factor of a support that is about as large as n.
const WIDE_TIME: Law = ("100np + n³", |n, p| 100.0 * n * p + n.powi(3));
const WIDE_MEMORY: Law = ("np/8 + n²", |n, p| n * p / 8.0 + n * n);

/// A workload at its base size, with the laws of its time and of its memory.
#[rustfmt::skip]
pub fn workloads() -> Vec<(Workload, [Law; 2])> {
    use Job::*;
    let new = Workload::new;
    let (tall, wide) = ([TALL_TIME, TALL_MEMORY], [WIDE_TIME, WIDE_MEMORY]);
    // Passes over the 2% of the cells that are stored, and 50 products with such a support for each λ.
    let sparse: [Law; 2] =
        [("2np + 100n²", |n, p| 2.0 * n * p + 100.0 * n * n), ("np/50 + n²", |n, p| n * p / 50.0 + n * n)];
    // The link of each row is held for several λ at once.
    let logistic: [Law; 2] = [TALL_TIME, ("10n + p²", |n, p| 10.0 * n + p * p)];
    vec![
        (new("tall-path", Path,      20_000,    100), tall),
        (new("tall-cv",   Cv,        20_000,     70), tall),
        (new("wide-path", Path,         100, 10_000), wide),
        (new("sparse",    Path,         300, 10_000).structure(Structure::Sparse(0.02)), sparse),
        (new("logistic",  Path,      10_000,     30).family(Family::Binomial), logistic),
        (new("ridge-loo", RidgeLoo,  10_000,     60), tall),
        (new("bootstrap", Bootstrap,  5_000,     20).replicates(200), tall),
    ]
}

/// Prints three lines for each of the `chosen` workloads.
pub fn run(chosen: impl Fn(&str) -> bool, options: &Options) -> Result<()> {
    let threads = rayon::current_num_threads();
    // It outlives the counts of memory, which would otherwise see what its thread frees on ending.
    let one_thread = ThreadPoolBuilder::new().num_threads(1).build()?;
    println!("Growth is over the first size, and marked ! where it is above {SLACK} times the predicted.");
    println!("The gain is the time on one thread over that on {threads}. Memory is the peak beside X.");
    for (workload, laws) in workloads().into_iter().filter(|(workload, _)| chosen(workload.name)) {
        let base = options.reshape(&workload)?.task;
        let [time_law, memory_law] = laws.map(|(formula, _)| formula);
        println!("\n{}: {}; time as {time_law}, memory as {memory_law}", workload.name, base.about_job());
        line(["n × p", "time", "growth ", "predicted", "memory", "growth ", "predicted", "gain"]);
        let mut first = None;
        for (rows, columns) in [(1, 1), (10, 1), (1, 10)] {
            let mut task = base.clone();
            task.recipe.rows *= rows;
            task.recipe.columns *= columns;
            let Cost { seconds, alone, bytes } = Cost::of(&task, &one_thread)?;
            let (n, p) = (task.recipe.rows, task.recipe.columns);
            let predicted = laws.map(|(_, law)| law(n as f64, p as f64));
            let (measured, was) = ([seconds, bytes], *first.get_or_insert(([seconds, bytes], predicted)));
            let [time, memory] = [0, 1].map(|at| {
                let (growth, predicted) = (measured[at] / was.0[at], predicted[at] / was.1[at]);
                let mark = if growth > SLACK * predicted { '!' } else { ' ' };
                [format!("{}×{mark}", three_digits(growth)), format!("{}×", three_digits(predicted))]
            });
            line([
                &format!("{n} × {p}"),
                &format!("{} s", three_digits(seconds)),
                &time[0],
                &time[1],
                &format!("{} MB", three_digits(bytes / 1e6)),
                &memory[0],
                &memory[1],
                &format!("{:.2}", alone / seconds),
            ]);
        }
    }
    Ok(())
}

fn line(cells: [&str; 8]) {
    let [shape, figures @ ..] = cells;
    println!("  {shape:<16}{}", figures.map(|figure| format!("{figure:>11}")).concat());
}

struct Cost {
    seconds: f64,
    /// The seconds on one thread.
    alone: f64,
    bytes: f64,
}

impl Cost {
    fn of(task: &Task, one_thread: &ThreadPool) -> Result<Self> {
        let data = Case::data(task);
        let (case, cpu) = (Case::new(task, &data), Contender::open(Device::Cpu, None)?);
        let seconds = || cpu.time(&case, None, REPEAT).map(|run| run.seconds);
        let (seconds, alone) = (seconds()?, one_thread.install(seconds)?);
        let (fitted, bytes) = memory::peak(|| cpu.fit(&case, None));
        fitted?;
        Ok(Self { seconds, alone, bytes: bytes as f64 })
    }
}
