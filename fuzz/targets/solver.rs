//! Any problem and any settings give an error, or a result without NaN.

#![no_main]

use std::fmt::Debug;

use arbitrary::{Result, Unstructured};
use shrink::prelude::*;
use shrink::ridge::{Convention, Rule};
use shrink::subset::Method;
use shrink::{Chunk, LambdaScale, Moments};
use shrink_fuzz::{Twice, count, family, has_no_nan, number, numbers, seldom};

const BUDGET: u64 = 1 << 28;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = run(&mut Unstructured::new(bytes));
});

/// With `SHOW` set, a replay prints what it is about to run.
fn show(what: &str, value: &impl Debug) {
    if std::env::var_os("SHOW").is_some() {
        eprintln!("{what}: {value:?}");
    }
}

fn check(result: shrink::Result<impl Debug>) {
    result.iter().for_each(has_no_nan);
}

fn run(u: &mut Unstructured) -> Result<()> {
    let (job, layout, family) = (u.int_in_range(0..=12)?, u.int_in_range(0..=4)?, family(u)?);
    let (n, p) = (u.int_in_range(0..=14)?, if seldom(u)? { 70 } else { u.int_in_range(0..=7)? });
    let (net, validation, inner) = (net(u, family, p)?, validation(u, n)?, folds(u, n)?);
    let responses = if seldom(u)? { u.int_in_range(0..=3)? } else { 1 };
    let mut y = numbers(u, n * responses)?;
    if family.has_classes() && !seldom(u)? {
        y.iter_mut().for_each(|y| *y = (*y * 4.0).abs() % if family == Family::Binomial { 2.0 } else { 3.0 });
    }
    let weights = seldom(u)?.then(|| numbers(u, n)).transpose()?;
    let offset = seldom(u)?.then(|| u.int_in_range(0..=3).and_then(|k| numbers(u, k * n))).transpose()?;
    let mut rest = Unstructured::new(u.bytes(u.len().min(12))?);
    let mut cells = Vec::new();
    for _ in 0..p {
        let (scale, shift) = if seldom(u)? { (number(u)?, number(u)?) } else { (1.0, 0.0) };
        let copies = !cells.is_empty() && seldom(u)?;
        let column = if copies { cells[cells.len() - n..].to_vec() } else { numbers(u, n)? };
        cells.extend(column.iter().map(|cell| cell * scale + shift));
    }
    let u = &mut rest;

    let narrow: Vec<f32> = cells.iter().map(|&cell| cell as f32).collect();
    let (lines, length) = if layout == 3 { (p, n) } else { (n, p) };
    let stored = |end: usize| (0..end).filter(|&at| cells[at] != 0.0);
    let mut starts: Vec<usize> = (0..=lines).map(|line| stored(line * length).count()).collect();
    let (mut indices, values): (Vec<_>, Vec<_>) = stored(n * p).map(|at| (at % length, cells[at])).unzip();
    for list in [&mut starts, &mut indices] {
        if seldom(u)? {
            let at = u.choose_index(list.len())?;
            list[at] = count(u, 20)?;
        }
    }
    let x = match layout {
        0 => Matrix::column_major(&cells, n, p),
        1 => Matrix::row_major(&cells, n, p),
        2 => Matrix::column_major(&narrow, n, p),
        3 => Matrix::csc((n, p), &starts, &indices, &values),
        _ => Matrix::csr((n, p), &starts, &indices, &values),
    };
    let problem = || {
        let mut problem = match responses {
            1 => Problem::new(x?, &y)?,
            _ => Problem::with_responses(x?, Matrix::column_major(&y, n, responses)?)?,
        };
        problem = weights.iter().try_fold(problem, |problem, weights| problem.weights(weights))?;
        offset.iter().try_fold(problem, |problem, offset| problem.offset(offset))
    };
    let Ok(problem) = &problem() else { return Ok(()) };
    show("job, layout, n, p", &(job, layout, n, p));
    show("x, y, weights, offset", &(&cells, &y, &weights, &offset));
    show("settings", &(&net, &validation, &inner));

    let stream = Twice(Chunk { problem, labels: None });
    match job {
        0 | 1 => {
            for model in net.fit(problem).iter().flat_map(|path| path.models()) {
                has_no_nan(model);
                assert!(
                    model.coefficients().iter().chain(&model.intercepts()).all(|value| value.is_finite())
                );
                check(model.predict_mean(problem.x()));
            }
        }
        2 | 3 => check(net.cross_validate(problem, validation)),
        4 => check(net.nested(problem, inner, validation)),
        5 => check(net.criteria(problem)),
        6 => {
            let replicates = count(u, 6)?;
            let draw = if u.arbitrary()? { Resampling::rows } else { Resampling::residuals };
            let level = if seldom(u)? { number(u)? } else { 0.9 };
            let (lambda, resampling) = (number(u)?, draw(replicates).level(level));
            show("bootstrap", &(lambda, &resampling));
            check(net.bootstrap(problem, lambda, resampling));
        }
        7 => check(net.cross_validate(&stream, validation)),
        8 => {
            let mut moments = Moments::new(p);
            let added = (0..2).try_for_each(|_| moments.add(problem, &Backend::cpu()));
            check(added.and_then(|()| net.fit(&moments)));
        }
        9 => {
            let ridge = ridge(u, validation)?;
            show("ridge", &ridge);
            check(if u.arbitrary()? { ridge.analyse(&stream) } else { ridge.analyse(problem) });
            check(ridge.fit(problem));
        }
        10 => {
            let mut pcr = Pcr::new().memory_budget(BUDGET);
            if u.arbitrary()? {
                pcr = pcr.components([count(u, 8)?, count(u, 8)?]);
            }
            show("pcr", &pcr);
            check(pcr.fit(problem));
            check(pcr.cross_validate(problem, validation));
        }
        11 => {
            let method = *u.choose(&[Method::Best, Method::Forward, Method::Backward])?;
            let selection = Selection::new(method).max_size(count(u, 4)?).effort(1e-4).memory_budget(BUDGET);
            show("selection", &selection);
            check(selection.fit(problem));
            check(selection.cross_validate(problem, validation));
        }
        _ if p <= 3 && n <= 8 => {
            check(Comparison::new().alphas([0.5]).memory_budget(BUDGET).run(problem, inner))
        }
        _ => {}
    }
    Ok(())
}

fn net(u: &mut Unstructured, family: Family, p: usize) -> Result<ElasticNet> {
    let mut alphas = vec![*u.choose(&[1.0, 0.0, 0.5, 1e-9])?];
    alphas.extend(seldom(u)?.then(|| number(u)).transpose()?);
    let mut net = ElasticNet::with_alphas(alphas).family(family).memory_budget(BUDGET).n_lambda(4);
    for _ in 0..u.int_in_range(0..=5)? {
        net = match u.int_in_range(0..=15)? {
            0 => net.lambdas(u.int_in_range(0..=3).and_then(|count| numbers(u, count))?),
            1 => net.n_lambda(count(u, 12)?),
            2 => net.lambda_min_ratio(number(u)?),
            3 => net.exact_start(true),
            4 => net.lambda_scale(LambdaScale::Textbook),
            5 => net.tolerance(number(u)?),
            6 => net.standardize(false),
            7 => net.intercept(false),
            8 => net.scale_response(false),
            9 => net.penalty_factors(numbers(u, p)?),
            10 => net.lower(numbers(u, p)?),
            11 => net.upper(number(u)?),
            12 => net.lower(-number(u)?),
            13 => net.relaxed([number(u)?]),
            14 => net.adaptive(number(u)?),
            _ => net.memory_budget(1 << u.int_in_range(0..=20)?),
        };
    }
    Ok(net)
}

fn folds(u: &mut Unstructured, n: usize) -> Result<Folds> {
    let k = count(u, 4)?;
    let labels = |u: &mut Unstructured| (0..n).map(|_| count(u, n)).collect::<Result<Vec<_>>>();
    let folds = match u.int_in_range(0..=9)? {
        0 | 1 => Folds::shuffled(k),
        2 => Folds::stratified(k),
        3 => Folds::stratified_by(k, labels(u)?),
        4 => Folds::grouped(k, labels(u)?),
        5 => Folds::given(labels(u)?),
        6 => Folds::listed([(labels(u)?, labels(u)?.split_off(n / 2))]),
        7 => Folds::holdout(number(u)?),
        8 => Folds::time_ordered(k),
        _ => Folds::leave_one_out(),
    };
    Ok(if seldom(u)? { folds.repeats(count(u, 2)?) } else { folds })
}

fn validation(u: &mut Unstructured, n: usize) -> Result<Validation> {
    use Measure::*;
    let validation = Validation::new(folds(u, n)?).out_of_fold(seldom(u)?).fold_scores(seldom(u)?);
    let measure = [Mse, Rmse, Mae, Deviance, Class, Auc].get(u.int_in_range(0..=11)?);
    Ok(measure.into_iter().fold(validation, |validation, &measure| validation.measure(measure)))
}

fn ridge(u: &mut Unstructured, validation: Validation) -> Result<Ridge> {
    use Rule::*;
    let mut ridge = Ridge::new().memory_budget(BUDGET).covariance(u.arbitrary()?);
    let rules = [Gcv, LeaveOneOut, CrossValidation(validation), LeastMse, HoerlKennardBaldwin, LawlessWang];
    for _ in 0..3 {
        ridge = match u.int_in_range(0..=5)? {
            0 => ridge.ks(numbers(u, 2)?),
            1 => ridge.lambdas([number(u)?]),
            2 => ridge.rule(u.choose(&rules)?.clone()),
            3 => ridge.rule(u.choose(&[KibriaMean, KibriaGeometricMean, KibriaMedian])?.clone()),
            4 => ridge.convention(Convention::Lmridge),
            _ => ridge,
        };
    }
    Ok(ridge)
}
