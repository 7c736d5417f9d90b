//! `cargo xtask equivalence`: the GPU backend against the CPU backend, on seeded random problems.

mod jobs;
mod kernels;

use std::time::Instant;

use anyhow::{Result, ensure};
use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use shrink::{Gpu, GpuOptions, Precision};
use shrink_core::Backend;

use crate::optimality::worse;
pub use kernels::{descent_tolerance, product_tolerance};

#[derive(clap::Args)]
pub struct Options {
    /// Part of the adapter's name [default: the best adapter, even a software one]
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// Keep to small problems, which take seconds on a software adapter
    #[arg(long)]
    pub quick: bool,
    /// The seed of the shapes and the data
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Options {
    /// Opens the adapter once for each precision that it has, `f64` first.
    pub fn open(&self) -> Result<Vec<Gpu>> {
        let open = |precision| {
            Gpu::open(&GpuOptions {
                adapter: self.device.clone(),
                precision: Some(precision),
                software: true,
            })
        };
        let single = open(Precision::F32)?;
        let double = single.adapter().has_f64.then(|| open(Precision::F64)).transpose()?;
        Ok(double.into_iter().chain([single]).collect())
    }
}

/// Prints a line for each comparison, and fails if any finds a difference.
pub fn run(options: &Options) -> Result<()> {
    let (start, gpus) = (Instant::now(), options.open()?);
    let adapter = gpus[0].adapter().clone();
    println!("{} ({}, {}) against the CPU, seed {}", adapter.name, adapter.api, adapter.kind, options.seed);
    let random = Xoshiro256PlusPlus::seed_from_u64(options.seed);
    let mut suite = Suite { gpus, quick: options.quick, random, checks: 0, failures: Vec::new() };
    suite.heading("The shaders' own output");
    kernels::compare(&mut suite)?;
    suite.heading("Whole jobs");
    jobs::compare(&mut suite)?;

    let Suite { checks, failures, .. } = suite;
    ensure!(
        failures.is_empty(),
        "with seed {}, the backends differ:\n  {}",
        options.seed,
        failures.join("\n  ")
    );
    println!("\nAll {checks} comparisons agree ({:.0} s).", start.elapsed().as_secs_f64());
    Ok(())
}

/// The devices under test, and what has been found so far.
struct Suite {
    gpus: Vec<Gpu>,
    quick: bool,
    random: Xoshiro256PlusPlus,
    checks: usize,
    failures: Vec<String>,
}

impl Suite {
    /// An odd size near `full` or `quick`, which is then no multiple of any tile.
    fn size(&mut self, full: usize, quick: usize) -> usize {
        let least = if self.quick { quick } else { full };
        self.random.random_range(least..=least + least / 4) | 1
    }

    fn seed(&mut self) -> u64 {
        self.random.random()
    }

    fn heading(&self, title: &str) {
        let columns: String =
            self.gpus.iter().map(|gpu| format!(" {:>16}", format!("{:?}", gpu.device().precision))).collect();
        println!("\n{title:<64}{columns}");
    }

    /// Prints each device's difference from the CPU beside what its precision is `allowed`. A device that
    /// leaves this work to the CPU is allowed `None`, and passed over.
    fn row(
        &mut self,
        name: &str,
        allowed: impl Fn(Precision) -> Option<f64>,
        difference: impl Fn(&Gpu) -> Result<f64>,
    ) {
        let (start, mut cells) = (Instant::now(), String::new());
        for gpu in &self.gpus {
            let precision = gpu.device().precision;
            let Some(allowed) = allowed(precision) else {
                cells += &format!(" {:>16}", "on the CPU");
                continue;
            };
            let outcome = difference(gpu).and_then(|found| {
                ensure!(found <= allowed, "off by {found:.1e}, and {allowed:e} is allowed");
                Ok(format!("{found:.0e} ≤ {allowed:e}"))
            });
            let cell = outcome.unwrap_or_else(|error| {
                self.failures.push(format!("{name}, in {precision:?}: {error}"));
                "FAILED".to_owned()
            });
            cells += &format!(" {cell:>16}");
            self.checks += 1;
        }
        println!("  {name:<62}{cells} {:5.1} s", start.elapsed().as_secs_f64());
    }
}

/// The largest difference of any cell, over the largest cell of its expected matrix. It is infinite if shapes
/// differ or a cell is NaN.
pub fn difference(found: &[DMatrix<f64>], expected: &[DMatrix<f64>]) -> f64 {
    let one = |(found, expected): (&DMatrix<f64>, &DMatrix<f64>)| {
        if found.shape() != expected.shape() {
            return f64::INFINITY;
        }
        let gap = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, worse);
        if gap == 0.0 { 0.0 } else { gap / expected.amax() }
    };
    if found.len() != expected.len() {
        return f64::INFINITY;
    }
    found.par_iter().zip(expected).map(one).reduce(|| 0.0, worse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kind_of_difference_goes_unseen() {
        let row = |values: &[f64]| DMatrix::from_row_slice(1, values.len(), values);
        let expected = [row(&[0.0]), row(&[1.0, -4.0])];
        assert_eq!(difference(&expected, &expected), 0.0);
        assert_eq!(difference(&[row(&[0.0]), row(&[2.0, -4.0])], &expected), 0.25);
        for found in [
            &[row(&[1e-30]), row(&[1.0, -4.0])][..],
            &[row(&[0.0]), row(&[f64::NAN, -4.0])],
            &[row(&[0.0]), row(&[1.0])],
            &[row(&[0.0])],
        ] {
            assert_eq!(difference(found, &expected), f64::INFINITY);
        }
    }
}
