//! The comparison of methods, against explicit loops over copied rows.

mod data;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use data::{Data, assert_close, normal};
use nalgebra::DVector;
use shrink_core::{Error, Linear, Problem, Progress};
use shrink_cpu::Cpu;
use shrink_cv::{CrossValidate, Folds, Measure};
use shrink_stats::compare::{Comparison, Method};
use shrink_stats::pcr::Pcr;
use shrink_stats::ridge::{Ridge, Rule};
use shrink_stats::subset::{Criterion, Selection};

type ElasticNet = shrink_core::ElasticNet<Cpu>;

/// The 97.5% point of Student's t on 3 degrees of freedom.
const T3: f64 = 3.182446305284263;

/// The model that `method` makes of `data` by 5 folds, and its size.
fn tuned(method: Method, data: &Data) -> (Linear, usize) {
    let (problem, folds) = (&data.problem(), Folds::shuffled(5));
    let net = |net: ElasticNet| Linear::clone(net.cross_validate(problem, folds.clone()).unwrap().best());
    let model = match method {
        Method::Ridge => net(ElasticNet::ridge()),
        Method::Lasso => net(ElasticNet::lasso()),
        Method::ElasticNet => net(ElasticNet::with_alphas([0.3, 0.6])),
        Method::Pcr => {
            let best = Pcr::<Cpu>::new().cross_validate(problem, folds).unwrap().best().clone();
            return (best.model, best.components);
        }
        _ => {
            let subsets = Selection::<Cpu>::best().cross_validate(problem, folds).unwrap();
            subsets.pick(Criterion::Cv).unwrap().model.clone()
        }
    };
    let size = model.nonzero();
    (model, size)
}

/// The weighted mean of some fold scores, and its standard error.
fn mean_and_se(scores: &[f64], weights: &[f64]) -> [f64; 2] {
    let weights = DVector::from_column_slice(weights) / weights.iter().sum::<f64>();
    let scores = DVector::from_column_slice(scores);
    let mean = weights.dot(&scores);
    [mean, (weights.dot(&scores.map(|score| (score - mean).powi(2))) / (scores.len() - 1) as f64).sqrt()]
}

#[test]
fn each_method_equals_tuning_on_copied_rows() {
    let data = Data::new(3, 62, 6);
    let comparison = Comparison::<Cpu>::new().alphas([0.3, 0.6]).inner(Folds::shuffled(5));
    let labels: Vec<usize> = (0..62).map(|row| row % 4).collect();
    let compared = comparison.run(&data.problem(), Folds::given(labels)).unwrap();
    assert_eq!(compared.methods().len(), 6);

    let least_squares =
        data.held_out_error(4, |s| (s.z.tr_mul(&s.z)).try_inverse().unwrap() * s.z.tr_mul(&s.y));
    assert_close(&[compared.get(Method::LeastSquares).unwrap().mean], &[least_squares], 1e-9);

    let split = |fold: usize| {
        let (held, kept): (Vec<usize>, Vec<usize>) = (0..62).partition(|row| row % 4 == fold);
        (data.select(&held), data.select(&kept))
    };
    let splits: Vec<(Data, Data)> = (0..4).map(split).collect();
    let weights: Vec<f64> = splits.iter().map(|(held, _)| held.weights.iter().sum()).collect();
    let methods = [Method::Ridge, Method::Lasso, Method::ElasticNet, Method::Pcr, Method::BestSubset];
    let scores = methods.map(|method| {
        let (mut scores, mut size) = (Vec::new(), 0.0);
        for ((held, kept), weight) in splits.iter().zip(&weights) {
            let (model, used) = tuned(method, kept);
            let fitted = model.predict(&held.x).unwrap();
            let loss = |i: usize| held.weights[i] * (held.y[i] - held.offset[i] - fitted[i]).powi(2);
            scores.push((0..fitted.len()).map(loss).sum::<f64>() / weight);
            size += used as f64 / 4.0;
        }
        let actual = compared.get(method).unwrap();
        assert_close(&actual.scores, &scores, 1e-8);
        assert_close(&[actual.mean, actual.se.unwrap()], &mean_and_se(&scores, &weights), 1e-8);
        assert_eq!(actual.size, size, "{method}");
        assert!(compared.get(compared.best()).unwrap().mean <= actual.mean);
        scores
    });

    let gaps: Vec<f64> = scores[0].iter().zip(&scores[1]).map(|(ridge, lasso)| ridge - lasso).collect();
    let [mean, se] = mean_and_se(&gaps, &weights);
    let actual = compared.difference(Method::Ridge, Method::Lasso).unwrap();
    assert_close(&[actual.mean, actual.se.unwrap(), actual.margin.unwrap()], &[mean, se, T3 * se], 1e-6);
}

#[test]
fn on_wide_data_the_rest_go_on_and_the_lasso_finds_a_sparse_truth() {
    let (x, noise) = (normal(5, 40, 120), normal(6, 40, 1));
    let y: Vec<f64> = (0..40).map(|i| 4.0 * x[(i, 7)] + 0.3 * noise[i]).collect();
    let comparison = Comparison::<Cpu>::new().alphas([0.5]).inner(Folds::shuffled(3)).measure(Measure::Mae);
    let compared = comparison.run(&Problem::new(&x, &y).unwrap(), Folds::shuffled(5)).unwrap();
    let absent =
        compared.methods().iter().filter_map(|(method, outcome)| Some((*method, outcome.as_ref().err()?)));
    let absent: Vec<_> = absent.collect();
    assert!(matches!(absent[..], [(Method::LeastSquares, _), (Method::BestSubset, _)]), "{absent:?}");
    assert!(absent[0].1.to_string().contains("not unique"));
    assert!(compared.get(Method::Forward).unwrap().mean < 0.5);
    assert_eq!(compared.difference(Method::Ridge, Method::LeastSquares), None);
    let difference = compared.difference(Method::Ridge, Method::Lasso).unwrap();
    assert!(difference.mean > 0.0 && difference.is_clear(), "{difference:?}");
}

#[test]
fn one_hold_out_settles_nothing_and_bad_options_stop_the_run() {
    let data = Data::new(4, 40, 3);
    let (problem, comparison) = (data.problem(), Comparison::<Cpu>::new());
    let once = comparison.run(&problem, Folds::holdout(0.25)).unwrap();
    let difference = once.difference(Method::Ridge, Method::Lasso).unwrap();
    assert!(difference.se.is_none() && !difference.is_clear());

    let refused = |comparison: Comparison<Cpu>| comparison.run(&problem, Folds::shuffled(4)).unwrap_err();
    assert_eq!(refused(comparison.clone().alphas([2.0])), Error::Alpha(2.0));
    assert!(matches!(refused(comparison.clone().inner(Folds::shuffled(35))), Error::TooManyFolds { .. }));
    assert!(matches!(refused(comparison.memory_budget(1)), Error::Memory { .. }));
}

#[test]
fn the_tuning_respects_groups_and_time_unless_told_otherwise() {
    let (data, groups) = (Data::new(7, 48, 3), Vec::from_iter((0..48).map(|row| row / 4)));
    let (problem, comparison) = (data.problem(), Comparison::<Cpu>::new().alphas([0.5]));
    let run = |comparison: Comparison<Cpu>, outer: &Folds| comparison.run(&problem, outer.clone()).unwrap();
    for (outer, inner) in [
        (Folds::grouped(4, groups.clone()), Folds::grouped(3, groups)),
        (Folds::time_ordered(2), Folds::time_ordered(2)),
    ] {
        let default = run(comparison.clone(), &outer);
        assert_eq!(default, run(comparison.clone().inner(inner), &outer));
        assert_ne!(default, run(comparison.clone().inner(Folds::shuffled(10)), &outer));
    }
}

#[test]
fn a_monitor_follows_and_cancels_every_method() {
    let (data, folds) = (Data::new(8, 40, 4), || Folds::shuffled(3));
    let (problem, seen) = (&data.problem(), Arc::new(Mutex::new(Vec::new())));
    let record = seen.clone();
    let comparison = Comparison::<Cpu>::new().alphas([0.5]).monitor(move |progress| {
        record.lock().unwrap().push((progress.done, progress.total));
        ControlFlow::Continue(())
    });
    comparison.run(problem, folds()).unwrap();
    assert_eq!(seen.lock().unwrap().iter().max(), Some(&(18, 18)));

    let stop = |progress: Progress| match progress.done {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let errors = [
        Ridge::<Cpu>::new().monitor(|_| ControlFlow::Break(())).analyse(problem).err(),
        Ridge::<Cpu>::new().rule(Rule::CrossValidation(folds().into())).monitor(stop).fit(problem).err(),
        Pcr::<Cpu>::new().monitor(stop).cross_validate(problem, folds()).err(),
        Selection::<Cpu>::backward().monitor(stop).cross_validate(problem, folds()).err(),
        Comparison::<Cpu>::new().monitor(stop).run(problem, folds()).err(),
        ElasticNet::lasso().monitor(stop).nested(problem, folds(), folds()).err(),
    ];
    assert_eq!(errors, [const { Some(Error::Cancelled) }; 6]);

    // These subsets tie so closely that the search would outlast its budget.
    let (x, noise, calls) = (normal(9, 300, 50), normal(10, 300, 1), AtomicUsize::new(0));
    let y: Vec<f64> = (x.column_sum() + noise).data.into();
    let endless = Selection::<Cpu>::best().effort(0.05).monitor(move |_| match calls.fetch_add(1, Relaxed) {
        ..100 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    assert_eq!(endless.fit(&Problem::new(&x, &y).unwrap()).err(), Some(Error::Cancelled));
}
