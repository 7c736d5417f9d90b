use shrink_core::{Backend, Error, Matrix, Precision};
use shrink_gpu::{Fault, Gpu, Options, Tile, Tuning, adapters};

use crate::{Case, Data, cramped, gpus, normal, open};

#[test]
fn every_fault_is_an_error_from_every_operation() {
    let (data, case) = (Data::new(2000, 3), Case::new(5, 0.5, 2));
    let x = Matrix::from(&data.x);
    let faults = [
        (Fault::Lost, "lost", 0),
        (Fault::Lost, "lost", 2),
        (Fault::OutOfMemory, "memory", 2),
        (Fault::PollPanic, "wait", 2),
        (Fault::Shader, "pars", 0),
        (Fault::LoopBudget, "loops", 2),
    ];
    for (fault, word, kernels) in faults {
        let Some(gpu) = open(Precision::F64).as_ref().map(cramped) else { return };
        gpu.inject(fault, kernels);
        let design = gpu.load(&x).unwrap();
        let errors = [
            design.gram(&[data.sample()]).unwrap_err(),
            design.correlate(data.sample(), 0..3, &normal(2000, 1, 4)).unwrap_err(),
            design.combine(data.sample(), &[0], &normal(1, 1, 4)).unwrap_err(),
            gpu.descend(&[case.problem()]).unwrap_err(),
        ];
        for error in errors {
            assert!(matches!(&error, Error::Device(reason) if reason.contains(word)), "{fault:?}: {error}");
            assert!(gpu.fallback(&error).is_none());
        }
    }
}

#[test]
fn x_is_streamed_once_the_card_is_full() {
    let Some(gpu) = open(Precision::F64) else { return };
    let (data, residuals) = (Data::new(300, 40), normal(300, 2, 4));
    let x = Matrix::from(&data.x);
    let design = gpu.load(&x).unwrap();
    let pass = || (design.correlate(data.sample(), 0..42, &residuals).unwrap(), gpu.timings().uploaded);
    let first = pass();
    gpu.inject(Fault::ShortOfMemory, 0);
    let (second, third) = (pass(), pass());
    assert_eq!(first.0, second.0);
    assert_eq!(third.1 - second.1, first.1);
}

#[test]
fn a_driver_that_cuts_loops_short_never_gives_a_wrong_number() {
    let Some(gpu) = open(Precision::F64) else { return };
    let gpu = gpu.tuned(Tuning { passes: usize::MAX, ..gpu.tuning() }).unwrap();
    let case = Case::slow(6);
    match gpu.descend(&[case.problem()]) {
        Ok(paths) => assert_eq!(paths, gpus()[0].descend(&[case.problem()]).unwrap()),
        Err(error) => assert!(gpu.adapter().software && error.to_string().contains("loops"), "{error}"),
    }
}

#[test]
fn refusals_say_why() {
    let missing =
        Gpu::open(&Options { adapter: Some("no such card".into()), software: true, precision: None });
    assert!(matches!(missing, Err(Error::NoAdapter(_))));
    let found = adapters();
    assert_eq!(Gpu::open(&Options::default()).is_ok(), found.iter().any(|adapter| !adapter.software));
    for gpu in gpus() {
        assert!(found.contains(gpu.adapter()));
        let sparse = Matrix::csc((2, 1), &[0usize, 1], &[1], &[1.0]).unwrap();
        assert!(matches!(gpu.load(&sparse), Err(Error::Unsupported(text)) if text.contains("sparse")));
        let tile = Tile { threads: 3, cells: 4, slab: 8 };
        assert!(matches!(gpu.tuned(Tuning { tile, ..gpu.tuning() }), Err(Error::Unsupported(_))));
        assert_eq!(gpu.fallback(&Error::Stalled).unwrap().device().name, "cpu");
        assert!(!(gpu.adapter().software && gpu.descends_first(1000, 500)));
    }
}

#[test]
fn an_adapter_is_found_by_part_of_its_name() {
    let Some(gpu) = gpus().first() else { return };
    let adapter = Some(gpu.adapter().name[1..].to_uppercase());
    let named = Gpu::open(&Options { adapter, software: true, precision: None }).unwrap();
    assert_eq!(named.adapter(), gpu.adapter());
}
