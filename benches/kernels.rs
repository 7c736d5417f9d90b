//! The kernels of each backend, from host memory to host memory: `cargo bench --features gpu -- FILTER`.

#[path = "../crates/shrink-gpu/tests/gpu/fixtures.rs"]
mod fixtures;

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use shrink::Matrix;
use shrink_core::Backend;
use shrink_core::backend::{Frame, Sample};

use crate::fixtures::{Case, Data, normal};

/// The CPU and then, with the `gpu` feature, the best adapter in each precision that it has.
fn backends() -> Vec<(String, shrink::Backend)> {
    let cpu = [("cpu".to_owned(), shrink::Backend::cpu())].into_iter();
    #[cfg(feature = "gpu")]
    let cpu =
        cpu.chain([shrink::Precision::F64, shrink::Precision::F32].into_iter().filter_map(|precision| {
            let options = shrink::GpuOptions { adapter: None, precision: Some(precision), software: true };
            let gpu = shrink::Gpu::open(&options).ok()?;
            // A software adapter's times say nothing about a GPU.
            let kind = if gpu.adapter().software { "software" } else { "gpu" };
            Some((format!("{kind}-{precision:?}").to_lowercase(), gpu.into()))
        }));
    cpu.collect()
}

/// Times `work` on each backend. Where `flops` are given, criterion reports them as elements.
fn measure<T>(
    criterion: &mut Criterion,
    backends: &[(String, shrink::Backend)],
    name: &str,
    flops: Option<usize>,
    work: impl Fn(&dyn Backend) -> shrink::Result<T>,
) {
    let mut group = criterion.benchmark_group(name);
    if let Some(flops) = flops {
        group.throughput(Throughput::Elements(flops as u64));
    }
    for (label, backend) in backends {
        group.bench_function(label, |bencher| bencher.iter(|| work(backend).unwrap()));
    }
    group.finish();
}

fn dense(criterion: &mut Criterion) {
    let all = backends();
    for (shape, n, p) in [("thin", 200_000, 50), ("tall", 5_000, 500)] {
        let data = Data::new(n, p);
        let x = Matrix::from(&data.x);
        for (name, count) in [("whole", 1), ("folds", 10)] {
            let folds = data.folds(count);
            let samples = data.samples(&folds);
            let gram = |backend: &dyn Backend| backend.load(&x)?.gram(&samples);
            measure(criterion, &all, &format!("gram/{shape}/{name}"), Some(n * p * p), gram);
        }
    }

    // A device in f32 leaves these two products to the CPU.
    let mut double = all.clone();
    double.retain(|(_, backend)| backend.device().precision == shrink::Precision::F64);
    let (tall, wide) = (Data::new(20_000, 200), Data::new(500, 10_000));
    for models in [1, 11, 110] {
        let (x, coefficients) = (Matrix::from(&tall.x), normal(200, models, 4));
        let flops = Some(2 * tall.x.len() * models);
        measure(criterion, &double, &format!("combine/{models}"), flops, |backend| {
            backend.load(&x)?.combine(tall.plain(), &tall.all[..200], &coefficients)
        });
        let (x, residuals) = (Matrix::from(&wide.x), normal(500, models, 5));
        let flops = Some(2 * wide.x.len() * models);
        measure(criterion, &double, &format!("correlate/{models}"), flops, |backend| {
            backend.load(&x)?.correlate(wide.plain(), 0..10_000, &residuals)
        });
    }

    for (p, paths) in [(50, 40), (300, 4)] {
        let cases: Vec<_> = (0..paths).map(|seed| Case::seeded(p, 0.5, 10, seed)).collect();
        let problems: Vec<_> = cases.iter().map(Case::problem).collect();
        measure(criterion, &all, &format!("descend/{p}x{paths}"), None, |backend| backend.descend(&problems));
    }
}

/// Only the CPU takes sparse data.
fn sparse(criterion: &mut Criterion) {
    const FILLED: usize = 40;
    let (n, p, cpu) = (20_000, 2_000, [("cpu".to_owned(), shrink::Backend::cpu())]);
    // Each column has one entry in each of 40 bands of rows.
    let (values, band) = (normal(FILLED, p, 6), n / FILLED);
    let row = |(at, value): (usize, &f64)| at % FILLED * band + value.to_bits() as usize % band;
    let rows: Vec<usize> = values.iter().enumerate().map(row).collect();
    let starts: Vec<usize> = (0..=p).map(|j| j * FILLED).collect();
    let x = Matrix::csc((n, p), &starts, &rows, values.as_slice()).unwrap();

    let (all, frame, residuals) = (Vec::from_iter(0..n), Frame::identity(p), normal(n, 8, 7));
    let sample = Sample { rows: &all, roots: None, response: &residuals.as_slice()[..n], frame: &frame };
    let coefficients = normal(p, 8, 8);
    measure(criterion, &cpu, "sparse/gram", None, |backend| backend.load(&x)?.gram(&[sample]));
    measure(criterion, &cpu, "sparse/combine", None, |backend| {
        backend.load(&x)?.combine(sample, &all[..p], &coefficients)
    });
    measure(criterion, &cpu, "sparse/correlate", None, |backend| {
        backend.load(&x)?.correlate(sample, 0..p, &residuals)
    });
}

criterion_group! {
    name = kernels;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = dense, sparse
}
criterion_main!(kernels);
