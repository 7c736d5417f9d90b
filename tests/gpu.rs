//! Whole jobs on the best adapter of the machine: refinement from `f32`, failures, and the choices of `auto`.

#![cfg(feature = "gpu")]

#[path = "../crates/shrink-gpu/tests/gpu/device.rs"]
mod device;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "library/problems.rs"]
mod problems;

use shrink::prelude::*;
use shrink::{CrossValidation, Device, Error, GpuOptions, Path, Precision};
use shrink_core::Backend as _;
use shrink_core::backend::Work;
use shrink_gpu::Fault;

use crate::device::open;
use crate::problems::{Case, assert_close, compressed, with_threads};

fn fit(case: &Case, backend: impl Into<Backend>) -> shrink::Result<Path> {
    case.net().n_lambda(20).backend(backend.into()).fit(&case.problem())
}

fn search(case: &Case, measure: Measure, backend: impl Into<Backend>) -> shrink::Result<CrossValidation> {
    let validation = Validation::new(Folds::shuffled(4)).measure(measure);
    case.net_with(&[0.2, 1.0])
        .n_lambda(15)
        .backend(backend.into())
        .cross_validate(&case.problem(), validation)
}

/// Checks the certificate, and that the models are the CPU's by far more digits than `f32` has.
#[track_caller]
fn assert_same_path(found: &Path, expected: &Path) {
    assert!(found.converged() && found.kkt() <= 1e-7, "the violation is {:e}", found.kkt());
    assert_eq!(found.models().len(), expected.models().len());
    let numbers = |path: &Path| {
        let model =
            |model: &shrink::Model| [model.coefficients(), vec![model.intercept(), model.lambda()]].concat();
        Vec::from_iter(path.models().iter().flat_map(model))
    };
    assert_close(&numbers(found), &numbers(expected), 1e-8);
}

#[track_caller]
fn assert_same_search(found: &CrossValidation, expected: &CrossValidation) {
    assert!(found.converged() && found.kkt() <= 1e-7, "the violation is {:e}", found.kkt());
    assert_same_path(found.path(), expected.path());
    assert_eq!(found.curves().len(), expected.curves().len());
    for (found, expected) in found.curves().iter().zip(expected.curves()) {
        assert_close(&found.mean, &expected.mean, 1e-8);
        assert_close(found.se.as_ref().unwrap(), expected.se.as_ref().unwrap(), 1e-8);
    }
}

fn on_cpu(after: Option<Error>) -> Device {
    Device { name: "cpu".to_owned(), precision: Precision::F64, after }
}

#[test]
fn well_conditioned_problems_are_refined_from_f32_with_no_redo() {
    let Some(gpu) = open(Precision::F32) else { return };
    let in_f32 = Device { name: gpu.adapter().name.clone(), precision: Precision::F32, after: None };
    let mut bounded = Case::plain(3, 900, 21, 0.3);
    bounded.weights = (0..900).map(|i| f64::from(i % 4) / 3.0).collect();
    (bounded.alpha, bounded.lower, bounded.upper) = (0.5, vec![-0.1; 21], vec![0.3; 21]);
    let mut distant = Case::plain(4, 1500, 9, 0.5);
    distant.x.add_scalar_mut(1e4);

    for case in [Case::plain(1, 2500, 37, 0.5), Case::plain(2, 301, 70, 0.0), bounded, distant] {
        let path = fit(&case, gpu.clone()).unwrap();
        assert_eq!(*path.device(), in_f32);
        assert_same_path(&path, &fit(&case, Backend::cpu()).unwrap());
        for measure in [Measure::Mse, Measure::Mae] {
            let cv = search(&case, measure, gpu.clone()).unwrap();
            assert_eq!(*cv.device(), in_f32);
            assert_same_search(&cv, &search(&case, measure, Backend::cpu()).unwrap());
        }
    }
}

#[test]
fn an_ill_conditioned_problem_is_redone_on_the_cpu_and_says_so() {
    let Some(gpu) = open(Precision::F32) else { return };
    // XᵀX has a condition number of about 1e10, and so little penalty does not hide that.
    let case = Case::plain(5, 2000, 12, 1.0 - 1e-9);
    let fit = |backend| case.net_with(&[0.0]).lambdas([1e-10]).backend(backend).fit(&case.problem()).unwrap();
    let expected = fit(Backend::cpu());
    for backend in [gpu.clone().into(), Backend::auto_on(gpu)] {
        let path = fit(backend);
        assert_eq!(*path.device(), on_cpu(Some(Error::Stalled)));
        assert!(path.converged());
        assert_eq!(path.models(), expected.models());
    }
}

#[test]
fn a_fault_is_an_error_from_the_gpu_and_a_redo_under_auto() {
    let (tall, wide) = (Case::plain(6, 400, 9, 0.5), Case::plain(7, 30, 400, 0.5));
    let faults = [Fault::Lost, Fault::OutOfMemory, Fault::PollPanic, Fault::Shader, Fault::LoopBudget];
    // The fault strikes at once, or when the job is under way.
    for (case, kernels) in [(&tall, 0), (&wide, 1)] {
        let expected = search(case, Measure::Mse, Backend::cpu()).unwrap();
        for fault in faults {
            let faulty = || open(Precision::F64).inspect(|gpu| gpu.inject(fault, kernels));
            let (Some(first), Some(second)) = (faulty(), faulty()) else { return };
            let refused = search(case, Measure::Mse, first).map(|cv| cv.device().clone());
            assert!(matches!(refused, Err(Error::Device(_))), "{fault:?} after {kernels}: {refused:?}");

            let auto = Backend::auto_on(second);
            for _ in 0..2 {
                let cv = search(case, Measure::Mse, auto.clone()).unwrap();
                let Device { name, after, .. } = cv.device();
                assert!(
                    name == "cpu" && matches!(after, Some(Error::Device(_))),
                    "{fault:?}: {name}, {after:?}"
                );
                assert_eq!((cv.curves(), cv.path().models()), (expected.curves(), expected.path().models()));
            }
        }
    }
}

#[test]
fn one_refused_allocation_never_gives_a_wrong_answer() {
    let case = Case::plain(7, 30, 400, 0.5);
    let expected = fit(&case, Backend::cpu()).unwrap();
    let Some(gpu) = open(Precision::F64) else { return };
    gpu.inject(Fault::ShortOfMemory, 0);
    assert_same_path(&fit(&case, Backend::auto_on(gpu.clone())).unwrap(), &expected);

    let later = fit(&case, Backend::auto_on(gpu.clone())).unwrap();
    assert_eq!(*later.device(), gpu.device());
    assert_same_path(&later, &expected);
}

#[test]
fn sparse_data_goes_to_the_cpu_under_auto_and_is_refused_by_the_gpu() {
    let Some(gpu) = open(Precision::F32) else { return };
    let mut case = Case::plain(8, 200, 12, 0.0);
    case.x.apply(|x| *x = if *x > 3.0 { *x } else { 0.0 });
    case.x.row_mut(0).fill(1.0);
    let (starts, rows, values) = compressed(&case.x);
    let problem = case.problem_on(Matrix::csc((200, 12), &starts, &rows, &values).unwrap());
    let sparse = |backend: Backend| case.net().n_lambda(20).backend(backend).fit(&problem);

    let path = sparse(Backend::auto_on(gpu.clone())).unwrap();
    assert_eq!(*path.device(), on_cpu(None));
    assert_same_path(&path, &fit(&case, Backend::cpu()).unwrap());
    let error = sparse(gpu.into()).unwrap_err();
    let says = |word| error.to_string().contains(word);
    assert!(matches!(error, Error::Unsupported(_)) && says("sparse") && says("CPU backend"), "{error}");
}

#[test]
fn auto_takes_no_gpu_for_small_work_and_no_software_adapter_for_any() {
    let Some(gpu) = open(Precision::F32) else { return };
    assert_eq!(*fit(&Case::plain(9, 400, 11, 0.5), Backend::auto()).unwrap().device(), on_cpu(None));

    let huge = Work {
        rows: 1 << 24,
        predictors: 1 << 14,
        sparse: false,
        iterates: false,
        grams: 1000,
        paths: 1,
        lambdas: 1,
    };
    assert_eq!(Backend::auto().delegate(&huge).is_some(), !gpu.adapter().software);
    for adapter in shrink::adapters().into_iter().filter(|adapter| adapter.software) {
        let named = GpuOptions { adapter: Some(adapter.name), precision: None, software: true };
        assert!(Backend::auto_with(named).delegate(&huge).is_none());
    }
}

#[test]
fn the_same_bits_at_any_thread_count() {
    let (tall, wide) = (Case::plain(10, 5000, 23, 0.5), Case::plain(11, 31, 500, 0.5));
    for gpu in [Precision::F64, Precision::F32].into_iter().filter_map(open) {
        let jobs = || {
            let net = tall.net().backend(Backend::from(gpu.clone()));
            let bootstrap = net.bootstrap(&tall.problem(), 0.05, Resampling::rows(7)).unwrap();
            ([&tall, &wide].map(|case| search(case, Measure::Mae, gpu.clone()).unwrap()), bootstrap)
        };
        assert!(with_threads(1, jobs) == with_threads(5, jobs), "{:?}", gpu.device());
    }
}
