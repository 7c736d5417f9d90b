//! Times the GPU's kernels beside the CPU's, and prints how far their results differ.
//!
//! `kernels [tiles] [upload] [bootstrap] [wide] [descent]` runs the named parts, or all of them. It needs a
//! large card and 32 GB of memory.

use std::time::Instant;

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use shrink_core::backend::{Curvature, Descent, Frame, Sample, Strength, Term};
use shrink_core::{Backend, Matrix, Precision, Result};
use shrink_cpu::Cpu;
use shrink_gpu::{Gpu, Options, Tile, Tuning};

type Results = Vec<DMatrix<f64>>;

fn main() -> Result<()> {
    let start = Instant::now();
    let gpu = Gpu::new()?;
    println!("{:?} opened in {:.2?}, choosing {:?}", gpu.adapter(), start.elapsed(), gpu.device().precision);
    let mut gpus = vec![gpu];
    if gpus[0].device().precision == Precision::F64 {
        gpus.push(Gpu::open(&Options { precision: Some(Precision::F32), software: true, adapter: None })?);
    }
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let parts = [tiles, upload, bootstrap, wide, descent];
    for (name, part) in ["tiles", "upload", "bootstrap", "wide", "descent"].into_iter().zip(parts) {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            part(&gpus)?;
        }
    }
    Ok(())
}

fn normal(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut values = vec![0.0; rows * columns];
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(index, values)| {
        let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed << 32 | index as u64);
        values.fill_with(|| generator.sample(StandardNormal));
    });
    DMatrix::from_vec(rows, columns, values)
}

struct Data {
    x: DMatrix<f64>,
    response: DMatrix<f64>,
    all: Vec<usize>,
    frame: Frame,
}

impl Data {
    fn new(n: usize, p: usize) -> Self {
        Self {
            x: normal(n, p, 1),
            response: normal(n, 1, 2),
            all: (0..n).collect(),
            frame: Frame::identity(p),
        }
    }

    fn sample(&self) -> Sample<'_> {
        Sample { rows: &self.all, roots: None, response: self.response.as_slice(), frame: &self.frame }
    }
}

/// Prints the time of one run on the CPU, and of the first and the best of three on each GPU, by stage.
fn compare(title: &str, gpus: &[Gpu], work: impl Fn(&dyn Backend) -> Result<Results>) -> Result<()> {
    let start = Instant::now();
    let expected = work(&Cpu)?;
    println!("{title}: cpu {:.1?}", start.elapsed());
    for gpu in gpus {
        let mut runs = Vec::new();
        for _ in 0..3 {
            let (before, start) = (gpu.timings(), Instant::now());
            let results = work(gpu)?;
            let (time, after) = (start.elapsed(), gpu.timings());
            let errors = results.par_iter().zip(&expected).map(|(a, b)| (a - b).norm() / b.norm());
            let stages = [
                after.upload - before.upload,
                after.kernel - before.kernel,
                after.read_back - before.read_back,
            ];
            runs.push((time, stages, errors.max_by(f64::total_cmp).unwrap_or(0.0)));
        }
        let first = runs[0].0;
        runs.sort_by_key(|run| run.0);
        let (precision, (time, [upload, kernel, read_back], error)) = (gpu.device().precision, runs[0]);
        println!(
            "  {precision:?} {time:.1?} (first {first:.0?}): up {upload:.1?}, kernel {kernel:.1?}, back {read_back:.1?}, off {error:.0e}"
        );
    }
    Ok(())
}

/// UᵀU of resident rows, counting n·p² operations and all the time until the result is ready on the device.
fn tiles(gpus: &[Gpu]) -> Result<()> {
    let data = Data::new(100_000, 4000);
    let x = Matrix::from(&data.x);
    for gpu in gpus {
        for (threads, cells, slab) in [(16, 8, 8), (16, 8, 16), (8, 8, 8), (16, 4, 16)] {
            let tile = Tile { threads, cells, slab };
            let Ok(gpu) = gpu.tuned(Tuning { tile, ..gpu.tuning() }) else { continue };
            let design = gpu.load(&x)?;
            let rate = || -> Result<f64> {
                let before = gpu.timings();
                design.gram(&[data.sample(); 2])?;
                let after = gpu.timings();
                Ok(2.0 * 1.6 / (after.kernel + after.upload - before.kernel - before.upload).as_secs_f64())
            };
            let best = rate()?.max(rate()?).max(rate()?);
            println!("{:?} {tile:?}: {best:.1} TFLOP/s", gpu.device().precision);
        }
    }
    Ok(())
}

fn upload(gpus: &[Gpu]) -> Result<()> {
    for (n, p) in [(1_000_000, 1000), (1_000_000, 50), (20_000, 500)] {
        let data = Data::new(n, p);
        let folds: Vec<Vec<usize>> = (0..10).map(|fold| (fold..n).step_by(10).collect()).collect();
        let folds: Vec<_> = folds.iter().map(|rows| Sample { rows, ..data.sample() }).collect();
        for (layout, x) in
            [("rows", Matrix::row_major(data.x.as_slice(), n, p)?), ("columns", (&data.x).into())]
        {
            for samples in [&[data.sample()][..], &folds] {
                let title = format!("gram {n} x {p} by {layout}, {} samples", samples.len());
                compare(&title, gpus, |backend| backend.load(&x)?.gram(samples))?;
            }
        }
    }
    let data = Data::new(10_000, 5000);
    let x = Matrix::from(&data.x);
    compare("gram 10000 x 5000", gpus, |backend| backend.load(&x)?.gram(&[data.sample()]))?;
    let (data, coefficients) = (Data::new(200_000, 500), normal(500, 100, 3));
    let x = Matrix::row_major(data.x.as_slice(), 200_000, 500)?;
    compare("200000 x 500 by rows, times 100 models", &gpus[..1], |backend| {
        Ok(vec![backend.load(&x)?.combine(data.sample(), &data.all[..500], &coefficients)?])
    })
}

fn bootstrap(gpus: &[Gpu]) -> Result<()> {
    let (n, data) = (100_000, Data::new(100_000, 500));
    let draw = |seed| {
        let (mut generator, mut counts) = (Xoshiro256PlusPlus::seed_from_u64(seed), vec![0f64; n]);
        (0..n).for_each(|_| counts[generator.random_range(0..n)] += 1.0);
        ((0..n).filter(|&row| counts[row] > 0.0).collect(), counts.into_iter().map(f64::sqrt).collect())
    };
    let draws: Vec<(Vec<usize>, Vec<f64>)> = (0..1000).into_par_iter().map(draw).collect();
    let samples: Vec<_> =
        draws.iter().map(|(rows, roots)| Sample { rows, roots: Some(roots), ..data.sample() }).collect();
    let x = Matrix::from(&data.x);
    compare("1,000 reweighted grams of 100000 x 500, 50 a call", gpus, |backend| {
        let design = backend.load(&x)?;
        samples.chunks(50).map(|batch| Ok(design.gram(batch)?.swap_remove(0))).collect()
    })
}

fn wide(gpus: &[Gpu]) -> Result<()> {
    let data = Data::new(500, 50_000);
    let x = Matrix::from(&data.x);
    for count in [8, 80, 200] {
        let residuals = normal(500, count, 3);
        compare(&format!("20 passes over 500 x 50000 with {count} residuals"), &gpus[..1], |backend| {
            let design = backend.load(&x)?;
            (0..20).try_fold(Vec::new(), |_, _| {
                Ok(vec![design.correlate(data.sample(), 0..50_000, &residuals)?])
            })
        })?;
    }
    Ok(())
}

/// Paths on the sample correlations of AR(1) columns with ρ = 0.5, over 10 data sets.
fn descent(gpus: &[Gpu]) -> Result<()> {
    for (p, paths) in [(500, 1000), (500, 250), (500, 10), (200, 1000), (50, 1000), (1000, 200)] {
        let fold = |seed: u64| -> Result<(DMatrix<f64>, Vec<f64>)> {
            let mut data = Data::new(20_000, p);
            data.x = normal(20_000, p, 10 + seed);
            for j in 1..p {
                let (left, mut right) = data.x.columns_range_pair_mut(j - 1, j);
                right.axpy(0.5, &left, 0.75f64.sqrt());
            }
            let signal = (0..p).step_by(5.max(p / 50));
            data.response *= (signal.len() as f64).sqrt() / 2.0;
            signal.for_each(|j| data.response += data.x.column(j));
            let gram = Cpu.load(&(&data.x).into())?.gram(&[data.sample()])?.remove(0);
            let correlation = |i, j| gram[(i, j)] / (gram[(i, i)] * gram[(j, j)]).sqrt();
            Ok((DMatrix::from_fn(p, p, correlation), (0..p).map(|j| correlation(j, p)).collect()))
        };
        let folds: Vec<_> = (0..10).into_par_iter().map(fold).collect::<Result<_>>()?;
        let top = folds[0].1.iter().fold(0f64, |top, linear| top.max(linear.abs()));
        let grid = |index: usize| {
            let alpha = (index + 1) as f64 / (paths / 10) as f64;
            let lambdas = (0..100).map(|s| top / alpha * 1e-4f64.powf(f64::from(s) / 99.0));
            lambdas.map(|lambda| Strength { l1: lambda * alpha, l2: lambda * (1.0 - alpha) }).collect()
        };
        let grids: Vec<Vec<Strength>> = (0..paths / 10).map(grid).collect();
        let (terms, start) = (&vec![Term::PLAIN; p], &vec![0.0; p]);
        let problem = |index: usize| {
            let ((gram, linear), strengths) = (&folds[index % 10], &grids[index / 10]);
            Descent {
                curvature: Curvature::Gram(gram),
                linear,
                terms,
                strengths,
                start,
                tolerance: 1e-12,
                max_sweeps: 1000,
            }
        };
        let problems: Vec<_> = (0..paths).map(problem).collect();
        compare(&format!("descent, {paths} paths of 100 strengths, p = {p}"), gpus, |backend| {
            backend.descend(&problems)
        })?;
    }
    Ok(())
}
