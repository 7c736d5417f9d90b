//! A sound value is serialised and damaged. What then deserialises must be safe to use.

#![no_main]

use std::sync::{LazyLock, Mutex};

use arbitrary::{Result, Unstructured};
use rmpv::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shrink::prelude::*;
use shrink::{Chunk, Error, Linear, Model, Moments, Path, Remote, Reply, Request};
use shrink_fuzz::{count, has_no_nan, number};

/// The second column is nearly the first, so that fits go back to the rows.
static X: [f64; 18] =
    [1.0, 2.0, 4.0, 3.0, 0.0, 7.0, 1.0, 2.0, 4.0000001, 3.0, 0.0, 7.0, 5.0, 1.0, 1.0, 0.0, 2.0, 3.0];
static Y: [f64; 6] = [0.0, 1.0, 2.0, 1.0, 0.0, 2.0];

static PATHS: LazyLock<[Path; 2]> = LazyLock::new(|| {
    [Family::Gaussian, Family::Multinomial]
        .map(|family| ElasticNet::ridge().family(family).lambdas([1.0, 0.1]).fit(&problem()).unwrap())
});

fn problem() -> Problem<'static> {
    Problem::new(Matrix::column_major(&X, 6, 3).unwrap(), &Y).unwrap()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = run(Unstructured::new(bytes));
});

fn run(mut u: Unstructured) -> Result<()> {
    let (problem, net) = (problem(), ElasticNet::with_alpha(*u.choose(&[0.0, 1.0])?));
    let net = if u.arbitrary()? { net.n_lambda(3) } else { net.lambdas([0.0]) };
    let path = u.choose(&*PATHS)?;
    match u.int_in_range(0..=5)? {
        0 => damaged::<Linear>(&path.models()[0], &mut u)?.iter().for_each(use_linear),
        1 => damaged(&path.models()[0], &mut u)?.iter().for_each(use_model),
        2 => {
            let Some(path) = damaged(path, &mut u)? else { return Ok(()) };
            has_no_nan(&(path.kkt(), path.converged(), &path.models()[0]));
            path.models().iter().for_each(use_model);
        }
        3 => {
            let mut sound = Moments::new(3);
            sound.add(&problem, &Backend::cpu()).unwrap();
            let Some(mut moments) = damaged(&sound, &mut u)? else { return Ok(()) };
            if u.arbitrary()? {
                let _ = moments.merge(&sound);
            }
            net.fit(&moments).iter().for_each(has_no_nan);
            Ridge::new().press(false).analyse(&moments).iter().for_each(has_no_nan);
        }
        _ => {
            let (job, spared) = (u.int_in_range(0..=2)?, u.int_in_range(0..=8)?);
            let state = Mutex::new((u, 0));
            let remote = Remote::new(3, |request| {
                let (u, sent) = &mut *state.lock().unwrap();
                let chunk = Chunk { problem: &problem, labels: Some(&[0, 1, 0, 1, 0, 1]) };
                let mut reply = request.answer(chunk, &Backend::cpu())?;
                *sent += 2;
                let more = match *sent - 2 {
                    at if at == spared => damaged::<Request>(request, u)
                        .ok()
                        .flatten()
                        .map(|request| request.answer(chunk, &Backend::cpu()))
                        .transpose()?,
                    at if at + 1 == spared => damaged::<Reply>(&reply, u).ok().flatten(),
                    _ => return Ok(reply),
                };
                let more = more.ok_or(Error::Cancelled)?;
                if u.arbitrary().unwrap_or(false) { reply.merge(more).map(|()| reply) } else { Ok(more) }
            });
            let validation = Validation::new(Folds::labelled()).measure(Measure::Mae);
            match job {
                0 => net.fit(&remote).iter().for_each(has_no_nan),
                1 => net.cross_validate(&remote, validation).iter().for_each(has_no_nan),
                _ => Ridge::new().ks([0.0, 0.1]).analyse(&remote).iter().for_each(has_no_nan),
            }
        }
    }
    Ok(())
}

fn use_linear(linear: &Linear) {
    has_no_nan(&(linear.intercept(), linear.nonzero(), linear.output(linear.outputs() - 1)));
    // A dense list of 2³² coefficients is the caller's own wish.
    if !(1 << 20..=1 << 32).contains(&linear.predictors()) {
        has_no_nan(&linear.coefficients());
    }
    linear.predict(problem().x()).iter().for_each(has_no_nan);
}

fn use_model(model: &Model) {
    has_no_nan(model);
    use_linear(model);
    model.predict_mean(problem().x()).iter().for_each(has_no_nan);
    if let Ok(classes) = model.predict_class(problem().x()) {
        assert!(classes.len() == Y.len() && classes.iter().all(|&class| class < model.outputs().max(2)));
    }
}

/// `sound` after a few edits to the tree of its MessagePack, unless that is refused.
fn damaged<T: Serialize + DeserializeOwned>(sound: &T, u: &mut Unstructured) -> Result<Option<T>> {
    let mut tree = rmpv::decode::read_value(&mut &rmp_serde::to_vec(sound).unwrap()[..]).unwrap();
    for _ in 0..u.int_in_range(1..=4)? {
        edit(&mut tree, u)?;
    }
    if std::env::var_os("SHOW").is_some() {
        eprintln!("{}: {tree}", std::any::type_name::<T>());
    }
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &tree).unwrap();
    Ok(rmp_serde::from_slice(&bytes).ok())
}

fn edit(value: &mut Value, u: &mut Unstructured) -> Result<()> {
    match value {
        Value::Array(items) => {
            let at = u.choose_index(items.len())?;
            match u.int_in_range(0..=15)? {
                15 => items.clear(),
                14 => _ = items.remove(at),
                13 => items.push(items[at].clone()),
                _ => edit(&mut items[at], u)?,
            }
        }
        Value::Map(pairs) => {
            let at = u.choose_index(pairs.len())?;
            match u.int_in_range(0..=15)? {
                15 => _ = pairs.remove(at),
                14 => edit(&mut pairs[at].0, u)?,
                _ => edit(&mut pairs[at].1, u)?,
            }
        }
        Value::Boolean(flag) => *flag = !*flag,
        Value::Integer(_) => *value = count(u, 30)?.into(),
        Value::String(_) => {
            let words =
                ["binomial", "poisson", "multinomial", "Products", "Losses", "Triangle", "All", "AllBut"];
            *value = (*u.choose(&words)?).into();
        }
        _ => *value = number(u)?.into(),
    }
    Ok(())
}
