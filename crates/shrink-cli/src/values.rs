//! The flag values that are more than a number.

use shrink::{MAX_LAMBDAS, log_spaced};

/// A list of numbers, given one by one or as a range.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid(pub Vec<f64>);

/// A value for one predictor or, without a name, for all.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub name: Option<String>,
    pub value: f64,
}

fn number(text: &str) -> Result<f64, String> {
    text.trim().parse().map_err(|_| format!("'{}' is not a number", shrink_io::printable(text)))
}

/// One number, where `shrink cv` would take several.
pub fn single(text: &str) -> Result<f64, String> {
    match text.contains([',', ':']) {
        true => Err("this command takes one value; `shrink cv` chooses among several".to_owned()),
        false => number(text),
    }
}

fn grid(text: &str, range: impl Fn(f64, f64, usize) -> Result<Vec<f64>, String>) -> Result<Grid, String> {
    match text.split(':').collect::<Vec<_>>()[..] {
        [list] => list.split(',').map(number).collect::<Result<_, _>>().map(Grid),
        [from, to, count] => match count.trim().parse() {
            Ok(count @ 1..=MAX_LAMBDAS) => range(number(from)?, number(to)?, count).map(Grid),
            _ => Err(format!("the COUNT of FROM:TO:COUNT must be a whole number from 1 to {MAX_LAMBDAS}")),
        },
        _ => Err("give a list a,b,... or a range FROM:TO:COUNT".to_owned()),
    }
}

/// A list, or a log-spaced range.
pub fn lambdas(text: &str) -> Result<Grid, String> {
    grid(text, |from, to, count| match [from, to].iter().all(|end| *end > 0.0 && end.is_finite()) {
        true => Ok(log_spaced(from, to, count)),
        false => Err("a range of lambda is log-spaced, so both ends must be finite and above 0".to_owned()),
    })
}

/// Likewise, for the k of ridge.
pub fn ks(text: &str) -> Result<Grid, String> {
    lambdas(text).map_err(|message| message.replace("of lambda", "of k"))
}

/// A list, or an evenly spaced range.
pub fn steps(text: &str) -> Result<Grid, String> {
    grid(text, |from, to, count| {
        let step = |i: usize| {
            if i > 0 && i + 1 == count {
                to
            } else {
                from + (to - from) * i as f64 / (count.max(2) - 1) as f64
            }
        };
        let steps: Vec<f64> = (0..count).map(step).collect();
        match steps.iter().all(|step| step.is_finite()) {
            true => Ok(steps),
            false => Err("both ends of a range must be finite".to_owned()),
        }
    })
}

/// `value` or `name=value`. The name of an indicator holds an equals sign of its own.
pub fn assignment(text: &str) -> Result<Assignment, String> {
    let (name, value) =
        text.rsplit_once('=').map_or((None, text), |(name, value)| (Some(name.trim().to_owned()), value));
    Ok(Assignment { name, value: number(value).map_err(|cause| format!("{cause}; write NAME=NUMBER"))? })
}
