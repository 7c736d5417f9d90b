//! Many shapes on the CPU, the GPU and `auto`, to check the cost model behind `auto`.

use anyhow::{Context, Result};

use super::options::Device;
use super::ours::Contender;
use super::workload::{Job, Workload};
use super::workloads::{self, AUTO_TARGET};
use super::{Case, Repeat, three_digits};

const FIRST: Repeat = Repeat { most_runs: 1, seconds: 0.0 };
const WARM: Repeat = Repeat { most_runs: 4, seconds: 1.0 };

/// Prints a line for each shape, on the adapter with `adapter` in its name.
pub fn survey(adapter: Option<&str>, quick: bool, seed: u64) -> Result<()> {
    println!(
        "Seconds. A first call opens a device and compiles shaders, in a process that has the driver loaded."
    );
    println!("Warm times are the best of up to {}, with the device open.", WARM.most_runs);
    println!(
        "`over` is the time of auto over that of the better backend, marked ! above the target of {AUTO_TARGET}.\n"
    );
    println!("{:<40} | {:^42} | {:^42}", "", "first call", "warm");
    let half = cells(["CPU", "GPU", "auto"], "over ", "on");
    println!("{:<40} | {half} | {half}", "");
    for mut workload in workloads::crossover() {
        if quick {
            // Twice, since each shape is run many times.
            workload.task.shrink();
            workload.task.shrink();
        }
        workload.task.recipe.seed = seed;
        line(&workload, adapter).with_context(|| format!("in {}", workload.name))?;
    }
    Ok(())
}

fn line(workload: &Workload, adapter: Option<&str>) -> Result<()> {
    let task = &workload.task;
    let data = &Case::data(task);
    let case = &Case::new(task, data);
    let first_and_warm = |device| -> Result<_> {
        let contender = Contender::open(device, adapter)?;
        let mut first = contender.time(case, None, FIRST)?;
        first.seconds += contender.opening;
        contender.wake();
        Ok([first, contender.time(case, None, WARM)?])
    };
    let runs = [first_and_warm(Device::Cpu)?, first_and_warm(Device::Gpu)?, first_and_warm(Device::Auto)?];

    let [first, warm] = [0, 1].map(|at| {
        let seconds @ [cpu, gpu, auto] = runs.each_ref().map(|runs| runs[at].seconds);
        let over = auto / cpu.min(gpu);
        let over = format!("{over:.2}{}", if over > AUTO_TARGET { '!' } else { ' ' });
        let on_gpu = runs[2][at].fitted.device().is_some_and(|device| device.name != "cpu");
        cells(
            seconds.map(three_digits).each_ref().map(String::as_str),
            &over,
            if on_gpu { "GPU" } else { "CPU" },
        )
    });
    let more = match task.job {
        Job::Bootstrap => format!(", B = {}", task.replicates),
        _ if task.alphas.len() > 1 => format!(", {} α", task.alphas.len()),
        _ => String::new(),
    };
    let about = format!("{}, {} × {}{more}", workload.name, data.rows, data.columns);
    let redone = runs[1][1].fitted.device().and_then(|device| device.after.as_ref());
    let redone = redone.map_or(String::new(), |failure| format!("  GPU redone on the CPU: {failure}"));
    println!("{about:<40} | {first} | {warm}{redone}");
    Ok(())
}

fn cells([cpu, gpu, auto]: [&str; 3], over: &str, place: &str) -> String {
    format!("{cpu:>9} {gpu:>9} {auto:>9} {over:>8} {place:>3}")
}
