//! Scores held-out rows from a model's links, for any family.

use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::{Error, Family, Problem, Result};

use crate::Measure;
use crate::measure::weight_of;

/// The score of each model, from a column of `links` for each output of each.
pub(crate) fn scores(
    (family, measure): (Family, Measure),
    problem: &Problem,
    rows: &[usize],
    (links, outputs): (DMatrix<f64>, usize),
) -> Result<Vec<f64>> {
    let (n, total, y) = (rows.len(), weight_of(problem, rows), problem.y_of(rows));
    let shares: Vec<f64> = rows.iter().map(|&row| problem.weight(row) / total).collect();
    if measure == Measure::Deviance {
        let deviances = family.deviances(problem, rows, links, outputs);
        return Ok(deviances
            .as_slice()
            .chunks(n)
            .map(|deviances| mean(deviances.iter().copied(), &shares))
            .collect());
    }
    // The response as each output sees it.
    let observed = |row: usize, output: usize| match family {
        Family::Multinomial => f64::from(y[row] == output as f64),
        _ => y[output * n + row],
    };
    let score = |links: &[f64]| match measure {
        Measure::Auc => auc(links, &y, &shares),
        Measure::Class => {
            let classes = family.classes(&side_by_side(links, outputs), outputs);
            let wrong = |(row, class): (usize, usize)| match family {
                Family::Binomial => (y[row] - class as f64).abs(),
                _ => 1.0 - observed(row, class),
            };
            Ok(mean(classes.into_iter().enumerate().map(wrong), &shares))
        }
        _ => {
            let loss = |(row, means): (usize, &[f64])| {
                let losses =
                    means.iter().enumerate().map(|(output, mean)| measure.loss(observed(row, output) - mean));
                losses.sum::<f64>().min(if family == Family::Poisson { 1e140 } else { f64::INFINITY })
            };
            Ok(measure
                .score(mean(means(family, links, outputs).chunks(outputs).enumerate().map(loss), &shares)))
        }
    };
    links.as_slice().par_chunks(n * outputs).with_min_len(1 + (1 << 12) / n).map(score).collect()
}

fn mean(losses: impl Iterator<Item = f64>, shares: &[f64]) -> f64 {
    losses.zip(shares).map(|(loss, share)| loss * share).sum()
}

/// The means of one model, with a row's outputs side by side.
pub(crate) fn means(family: Family, links: &[f64], outputs: usize) -> Vec<f64> {
    let mut means = side_by_side(links, outputs);
    family.to_mean(&mut means, outputs);
    means
}

fn side_by_side(links: &[f64], outputs: usize) -> Vec<f64> {
    DMatrix::from_column_slice(links.len() / outputs, outputs, links).transpose().data.into()
}

/// The weighted share of pairs of an event and another row in which the event has the larger link.
fn auc(links: &[f64], y: &[f64], shares: &[f64]) -> Result<f64> {
    let mut rows: Vec<(f64, usize)> = links.iter().copied().zip(0..).collect();
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut area, mut events, mut others) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let weight = |of: fn(f64) -> f64| tied.iter().map(|&(_, row)| shares[row] * of(y[row])).sum::<f64>();
        let (event, other) = (weight(|y| y), weight(|y| 1.0 - y));
        area += event * (others + other / 2.0);
        (events, others) = (events + event, others + other);
    }
    let why = "a fold holds only one class, so its area under the curve has no value; use fewer folds, or the deviance";
    if events > 0.0 && others > 0.0 {
        Ok(area / (events * others))
    } else {
        Err(Error::Unsupported(why.to_owned()))
    }
}
