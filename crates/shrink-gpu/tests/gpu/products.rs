use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::backend::Sample;
use shrink_core::{Backend, Matrix};
use shrink_gpu::{Gpu, Tile, Tuning};

use crate::{Data, assert_product, cramped, frame, gpus, is_double, normal};

const DOUBLE: f64 = 1e-13;

#[track_caller]
fn check_grams(gpu: &Gpu, data: &Data, x: &Matrix, samples: &[Sample]) -> Vec<DMatrix<f64>> {
    let grams = gpu.load(x).unwrap().gram(samples).unwrap();
    assert_eq!(grams.len(), samples.len());
    for (gram, &sample) in grams.iter().zip(samples) {
        let u = data.u(sample);
        assert_product(gram, &u, &u, if is_double(gpu) { DOUBLE } else { 3e-6 });
        assert_eq!(*gram, gram.transpose());
    }
    grams
}

/// Interleaved folds, each in a frame of its own, and an empty one.
fn check_folds(gpu: &Gpu, data: &Data, x: &Matrix, count: usize) -> Vec<DMatrix<f64>> {
    let fold = |fold| data.all.iter().copied().filter(|row| row * 7 % count == fold).collect();
    let folds: Vec<(Vec<usize>, _)> = (0..=count).map(|k| (fold(k), frame(x.columns(), k))).collect();
    let samples: Vec<_> = folds.iter().map(|(rows, frame)| Sample { rows, frame, ..data.sample() }).collect();
    check_grams(gpu, data, x, &samples)
}

/// Samples that each reweight most of the rows.
fn check_reweighted(gpu: &Gpu, data: &Data, count: usize) -> Vec<DMatrix<f64>> {
    let draws = data.draws(count);
    let mut samples = data.samples(&draws);
    samples.push(Sample { rows: &data.all[..1], roots: None, ..data.sample() });
    check_grams(gpu, data, &(&data.x).into(), &samples)
}

#[test]
fn gram_at_odd_sizes_in_every_layout() {
    for (n, p) in [(1, 1), (7, 2), (301, 29), (1237, 63), (130, 131)] {
        let mut data = Data::new(n, p);
        let narrow = data.x.map(|value| value as f32);
        data.x = narrow.map(f64::from);
        let (flipped, narrow_flipped) = (data.x.transpose(), narrow.transpose());
        let layouts = [
            Matrix::from(&data.x),
            Matrix::from(&narrow),
            Matrix::row_major(flipped.as_slice(), n, p).unwrap(),
            Matrix::row_major(narrow_flipped.as_slice(), n, p).unwrap(),
        ];
        for gpu in gpus() {
            for x in &layouts {
                check_grams(gpu, &data, x, &[data.plain()]);
                check_folds(gpu, &data, x, 3);
            }
            check_reweighted(gpu, &data, 4);
        }
    }
}

#[test]
fn gram_with_the_tiles_of_large_cards() {
    let data = Data::new(75, 271);
    for gpu in gpus() {
        for tile in [Tile { threads: 16, cells: 8, slab: 8 }, Tile { threads: 8, cells: 8, slab: 4 }] {
            let gpu = gpu.tuned(Tuning { tile, ..gpu.tuning() }).unwrap();
            check_folds(&gpu, &data, &(&data.x).into(), 2);
        }
    }
}

#[test]
fn data_and_gram_above_a_binding() {
    for (n, p) in [(3001, 5), (333, 150)] {
        let data = Data::new(n, p);
        for gpu in gpus().iter().map(cramped) {
            check_folds(&gpu, &data, &(&data.x).into(), 3);
            check_reweighted(&gpu, &data, 3);
        }
    }
}

#[test]
fn more_rows_than_one_dispatch_may_loop_over() {
    let data = Data::new(600_000, 1);
    for gpu in gpus() {
        let gpu = gpu.tuned(Tuning { workgroups: 1, ..gpu.tuning() }).unwrap();
        check_grams(&gpu, &data, &(&data.x).into(), &[data.sample()]);
    }
}

#[test]
fn a_value_that_is_not_finite_shows_on_the_diagonal_of_its_sample_only() {
    let mut data = Data::new(45, 6);
    (data.x[(44, 2)], data.x[(0, 5)]) = (f64::NAN, f64::INFINITY);
    let (x, all) = (Matrix::from(&data.x), data.sample());
    for gpu in gpus() {
        for samples in [[all.slice(1..44), all], [all.slice(1..44), Sample { rows: &[0, 44], ..all }]] {
            let grams = gpu.load(&x).unwrap().gram(&samples).unwrap();
            assert!(grams[0].iter().all(|value| value.is_finite()));
            assert_eq!(Vec::from_iter((0..8).filter(|&j| !grams[1][(j, j)].is_finite())), [2, 5]);
        }
    }
}

#[test]
fn combine_and_correlate_in_f64_from_several_threads() {
    for (n, p, models) in [(1, 1, 1), (9, 3, 0), (53, 301, 7), (701, 9, 3), (90, 70, 67)] {
        let data = Data::new(n, p);
        let flipped = data.x.transpose();
        let layouts = [Matrix::from(&data.x), Matrix::row_major(flipped.as_slice(), n, p).unwrap()];
        let odd: Vec<usize> = (1..n).step_by(2).collect();
        let samples = [data.sample(), Sample { rows: &odd, ..data.sample() }, data.plain()];
        for gpu in gpus() {
            for (gpu, x) in [gpu.clone(), cramped(gpu)].iter().zip(&layouts) {
                let design = gpu.load(x).unwrap();
                samples.par_iter().for_each(|&sample| {
                    let (u, residuals) = (data.u(sample), normal(sample.rows.len(), models, 4));
                    for columns in [0..p + 2, p / 2 + 1..p, 1..1] {
                        let product = design.correlate(sample, columns.clone(), &residuals).unwrap();
                        assert_product(&product, &residuals, &u.columns_range(columns).into(), DOUBLE);
                    }
                    for columns in [Vec::from_iter((0..p + 2).filter(|j| j % 5 != 3)), Vec::new()] {
                        let coefficients = normal(columns.len(), models, 5);
                        let product = design.combine(sample, &columns, &coefficients).unwrap();
                        assert_product(
                            &product,
                            &u.select_columns(&columns).transpose(),
                            &coefficients,
                            DOUBLE,
                        );
                    }
                });
            }
        }
    }
}

#[test]
fn x_is_uploaded_once_if_it_fits_and_streamed_to_the_same_bits_if_not() {
    let Some(gpu) = crate::open(shrink_core::Precision::F64) else { return };
    let (data, residuals) = (Data::new(100, 200), normal(100, 2, 4));
    let (x, bytes) = (Matrix::from(&data.x), 8 * data.x.len() as u64);
    let sample = data.plain();
    let second_pass = |resident| {
        let gpu = cramped(&gpu.tuned(Tuning { resident, ..gpu.tuning() }).unwrap());
        let design = gpu.load(&x).unwrap();
        let pass = || {
            let product = design.correlate(sample, 0..200, &residuals).unwrap();
            ((product, design.gram(&[sample; 2]).unwrap()), gpu.timings().uploaded)
        };
        let ((first, before), (second, after)) = (pass(), pass());
        assert_eq!(first, second);
        (second, after - before)
    };
    let (kept, streamed) = (second_pass(usize::MAX), second_pass(0));
    assert_eq!(kept.0, streamed.0);
    assert!(kept.1 < bytes && streamed.1 > 2 * bytes, "{} and {} for {bytes}", kept.1, streamed.1);
}

#[test]
fn the_same_bits_at_any_thread_count() {
    let data = Data::new(9001, 30);
    for gpu in gpus() {
        let run = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| (check_folds(gpu, &data, &(&data.x).into(), 2), check_reweighted(gpu, &data, 2)))
        };
        assert_eq!(run(1), run(5));
    }
}
