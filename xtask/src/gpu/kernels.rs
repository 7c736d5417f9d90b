//! Times the GPU's kernels beside the CPU's, and checks their results at these sizes too.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Result, ensure};
use nalgebra::DMatrix;
use shrink::{Gpu, Matrix, Precision};
use shrink_core::Backend;
use shrink_core::backend::{Descent, Strength};
use shrink_gpu::{Tile, Tuning};

use super::torch;
use crate::bench::{Failure, Stages, three_digits};
use crate::equivalence::{Options, descent_tolerance, difference, product_tolerance};
use crate::fixtures::{Case, Data, normal};

const RUNS: usize = 3;

/// Threads along a side, cells along a side for each thread, and rows in a slab.
const TILES: [(usize, usize, usize); 5] = [(16, 8, 8), (16, 8, 16), (8, 8, 8), (16, 4, 16), (8, 4, 8)];

/// The target for the ratio of PyTorch's time to ours.
const TORCH_TARGET: f64 = 2.0;

/// The target for XᵀX of resident data.
fn target_teraflops(precision: Precision) -> f64 {
    match precision {
        Precision::F64 => 20.0,
        Precision::F32 => 40.0,
    }
}

/// An adapter in each of its precisions, `f64` first.
pub struct Rig {
    gpus: Vec<Gpu>,
    quick: bool,
    seed: u64,
    /// How many results have differed from the CPU's.
    wrong: Cell<usize>,
}

impl Rig {
    /// Runs one part to its end, and then fails if any result was wrong.
    pub fn run(options: &Options, part: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let rig =
            Self { gpus: options.open()?, quick: options.quick, seed: options.seed, wrong: Cell::new(0) };
        part(&rig)?;
        ensure!(rig.wrong.get() == 0, "{} results differ from the CPU's", rig.wrong.get());
        Ok(())
    }

    /// UᵀU of resident rows, counting n·p² operations and the time from starting each kernel to its end.
    pub fn tiles(&self) -> Result<()> {
        let data = self.data(100_000, 4_000);
        let (x, (n, p)) = (Matrix::from(&data.x), data.x.shape());
        // Rows stay on the device when several samples share them.
        let samples = [data.plain(); 2];
        let expected = shrink::Backend::cpu().load(&x)?.gram(&samples[..1])?;
        println!("XᵀX of resident data, {n} × {p}; a tile is threads, cells and slab");
        for gpu in &self.gpus {
            let precision = gpu.device().precision;
            for (threads, cells, slab) in TILES {
                let tile = Tile { threads, cells, slab };
                let label = format!("  {precision:?}, tile {threads:>2} {cells} {slab:>2}");
                // Waiting for each kernel keeps its time out of the other stages.
                let Ok(apart) = gpu.tuned(Tuning { tile, overlap: false, ..gpu.tuning() }) else {
                    println!("{label}  does not suit this device");
                    continue;
                };
                let design = apart.load(&x)?;
                let verdict =
                    self.verdict(&design.gram(&samples)?[1..], &expected, product_tolerance(precision));
                let kernel = || Stages::of(&apart, |_| design.gram(&samples)).map(|stages| stages.kernel);
                let rate = (samples.len() * n * p * p) as f64 / kernel()?.min(kernel()?) / 1e12;
                let usual = if tile == gpu.tuning().tile { ", the default" } else { "" };
                let target = self.target(&format!("{} TFLOP/s", target_teraflops(precision)));
                println!("{label} {:>9} TFLOP/s{target}, {verdict}{usual}", three_digits(rate));
            }
        }
        Ok(())
    }

    /// From the caller's array to its Gram matrices on the host.
    pub fn upload(&self, with_torch: bool) -> Result<()> {
        let data = self.data(1_000_000, 1_000);
        let ((n, p), folds) = (data.x.shape(), data.folds(10));
        let by_rows = Matrix::row_major(data.x.as_slice(), n, p)?;
        let gram = |layout: &str, x: &Matrix, samples: &[_]| {
            let title = format!("Host array to Gram, {n} × {p} by {layout}");
            self.compare(&title, &self.gpus, product_tolerance, |backend| backend.load(x)?.gram(samples))
        };
        let ours = gram("rows", &by_rows, &[data.plain()])?;
        match with_torch.then(|| torch::time(n, p)) {
            Some(Ok(torch::Times { upload, kernel, read_back })) => {
                let (seconds, stages) = (upload + kernel + read_back, Stages { upload, kernel, read_back });
                println!("  {:<8} {:>8} s  {stages}", "PyTorch", three_digits(seconds));
                let (precision, ratio) = (self.gpus[0].device().precision, three_digits(seconds / ours));
                println!("  {precision:?} is {ratio}× PyTorch{}", self.target(&format!("{TORCH_TARGET}×")));
            }
            Some(Err(Failure::NotInstalled)) => {
                println!(
                    "  PyTorch  skipped: pip install torch, on a machine with CUDA, and set SHRINK_PYTHON"
                );
            }
            Some(Err(Failure::GaveUp(patience))) => println!("  PyTorch  given up after {patience:?}"),
            Some(Err(Failure::Error(cause))) => println!("  PyTorch  failed: {cause}"),
            None => {}
        }
        gram("rows, 10 folds", &by_rows, &data.samples(&folds))?;
        gram("columns, 10 folds", &Matrix::from(&data.x), &data.samples(&folds))?;
        Ok(())
    }

    /// The kernels behind thin and square data, bootstraps, wide paths and grids of α.
    pub fn others(&self) -> Result<()> {
        for (n, p, draws) in [(1_000_000, 50, 0), (10_000, 5_000, 0), (100_000, 500, self.size(50, 2))] {
            let data = self.data(n, p);
            let (x, (n, p)) = (Matrix::from(&data.x), data.x.shape());
            let (groups, about) = match draws {
                0 => (data.folds(1), String::new()),
                _ => (data.draws(draws), format!(", {draws} reweightings")),
            };
            let samples = data.samples(&groups);
            let work = |backend: &dyn Backend| backend.load(&x)?.gram(&samples);
            self.compare(&format!("gram, {n} × {p}{about}"), &self.gpus, product_tolerance, work)?;
        }
        // A device in f32 leaves these two products to the CPU.
        if self.gpus[0].adapter().has_f64 {
            self.residuals(&self.gpus[..1])?;
        }
        [(50, 1_000), (200, 1_000), (500, 10), (500, 250), (1_000, 200)]
            .into_iter()
            .try_for_each(|(p, paths)| self.descent(self.size(p, p / 25), self.size(paths, 2)))
    }

    fn residuals(&self, gpus: &[Gpu]) -> Result<()> {
        let data = self.data(200_000, 500);
        let (x, (n, p)) = (Matrix::from(&data.x), data.x.shape());
        let coefficients = normal(p, 100, self.seed);
        self.compare(&format!("combine, {n} × {p}, 100 models"), gpus, product_tolerance, |backend| {
            Ok(vec![backend.load(&x)?.combine(data.plain(), &data.all[..p], &coefficients)?])
        })?;

        let data = self.data(500, 50_000);
        let (x, (n, p)) = (Matrix::from(&data.x), data.x.shape());
        for models in [8, 80, 200] {
            let residuals = normal(n, models, self.seed);
            let title = format!("correlate, {n} × {p}, {models} models, 20 passes");
            self.compare(&title, gpus, product_tolerance, |backend| {
                let design = backend.load(&x)?;
                (0..20).try_fold(Vec::new(), |_, _| {
                    Ok(vec![design.correlate(data.plain(), 0..p, &residuals)?])
                })
            })?;
        }
        Ok(())
    }

    /// Paths as in a cross-validated grid: each mix of the penalties on each of ten Gram matrices.
    fn descent(&self, p: usize, paths: usize) -> Result<()> {
        let length = self.size(20, 5);
        let cases = Vec::from_iter((0..10).map(|fold| Case::seeded(p, 0.5, length as i32, self.seed ^ fold)));
        let grid = |index: usize| {
            let mixed = |strength: &Strength| Strength { l2: strength.l2 * index as f64, ..*strength };
            Vec::from_iter(cases[0].strengths.iter().map(mixed))
        };
        let grids: Vec<_> = (0..paths.div_ceil(10)).map(grid).collect();
        let problem = |index: usize| Descent { strengths: &grids[index / 10], ..cases[index % 10].problem() };
        let problems: Vec<_> = (0..paths).map(problem).collect();
        let title = format!("descend, p = {p}, {paths} paths of {length} strengths");
        self.compare(&title, &self.gpus, descent_tolerance, |backend| backend.descend(&problems))?;
        Ok(())
    }

    /// Prints the time of `work` on the CPU and on each of `gpus`, and returns the best time of the first of those.
    fn compare(
        &self,
        title: &str,
        gpus: &[Gpu],
        allowed: fn(Precision) -> f64,
        work: impl Fn(&dyn Backend) -> shrink::Result<Vec<DMatrix<f64>>>,
    ) -> Result<f64> {
        let timed = |backend: &dyn Backend| {
            let start = Instant::now();
            work(backend).map(|results| (start.elapsed().as_secs_f64(), results))
        };
        let (cold, expected) = timed(&shrink::Backend::cpu())?;
        let cpu = if cold < 1.0 { cold.min(timed(&shrink::Backend::cpu())?.0) } else { cold };
        println!("{title}\n  {:<8} {:>8} s", "CPU", three_digits(cpu));
        let mut bests = Vec::new();
        for gpu in gpus {
            let precision = gpu.device().precision;
            let (first, results) = timed(gpu)?;
            let verdict = self.verdict(&results, &expected, allowed(precision));
            let best =
                (1..RUNS).try_fold(first, |best, _| timed(gpu).map(|(seconds, _)| seconds.min(best)))?;
            let stages = Stages::of(gpu, |gpu| work(gpu))?;
            println!(
                "  {:<8} {:>8} s  (first {} s, {verdict}); one at a time: {stages}",
                format!("{precision:?}"),
                three_digits(best),
                three_digits(first)
            );
            bests.push(best);
        }
        Ok(bests[0])
    }

    /// Says how far a result is from the CPU's, and counts it if that is too far.
    fn verdict(&self, found: &[DMatrix<f64>], expected: &[DMatrix<f64>], allowed: f64) -> String {
        let off = difference(found, expected);
        if off <= allowed {
            return format!("off by {off:.0e}");
        }
        self.wrong.update(|wrong| wrong + 1);
        format!("WRONG by {off:.1e}, where {allowed:e} is allowed")
    }

    fn size(&self, full: usize, quick: usize) -> usize {
        if self.quick { quick } else { full }
    }

    fn data(&self, n: usize, p: usize) -> Data {
        Data::seeded(self.size(n, (n / 200).max(25)), self.size(p, p / 25), self.seed)
    }

    /// A target, where it applies.
    fn target(&self, target: &str) -> String {
        let applies = !self.quick && !self.gpus[0].adapter().software;
        if applies { format!(" (target {target})") } else { String::new() }
    }
}
