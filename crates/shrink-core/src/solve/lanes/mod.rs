//! Approaches the minima of up to 16 quadratic models on the same columns, one in each lane of a vector.
//!
//! A product with one vector waits for memory, and with 16 it is hardly slower. So where a support is too large for a
//! factor, neighbouring λ run projected conjugate gradients side by side. They work in 32 bits, on the distance from a
//! point whose gradient the caller has taken in 64. A call gains up to four digits, and the caller repeats it.

mod frame;
mod narrow;
mod part;
mod rows;
#[cfg(test)]
mod tests;
mod vector;

use std::ops::Range;

use rayon::prelude::*;

pub(crate) use self::frame::Model;
use self::part::Part;
use self::rows::Rows;
pub(crate) use self::vector::WIDTH;
use self::vector::{Cells, Lanes, Line};
use super::columns::Columns;
use super::curvature::Factored;
use crate::simd::widest;

/// How far some models have got.
pub(crate) struct Reached {
    pub betas: Vec<Vec<f64>>,
    /// For each, the least curvature along any direction that it took.
    pub flatness: Vec<f64>,
}

/// Iterates until every model has reached its share, or `proceed` says no. That is asked before each iteration.
///
/// If the outputs are `grouped`, a column's coefficients are penalised by their length.
pub(crate) fn minimise(
    set: &Columns,
    models: &[Model],
    grouped: bool,
    proceed: &mut dyn FnMut() -> bool,
) -> Reached {
    match models.len() {
        ..=4 => run::<[f32; 4]>(set, models, grouped, proceed),
        _ => run::<Line>(set, models, grouped, proceed),
    }
}

fn run<C: Cells>(
    set: &Columns,
    models: &[Model],
    grouped: bool,
    proceed: &mut dyn FnMut() -> bool,
) -> Reached {
    let (stride, rows) = (set.columns.len() + 1, Rows::<C>::new(&set.ones, models));
    let outputs = models[0].beta.len() / stride;
    let near = |outputs: Range<usize>| {
        let is_near = |&j: &usize| {
            let block = outputs.clone().map(|output| output * stride + j);
            models.iter().rev().any(|model| model.is_near(block.clone(), outputs.start * stride + j))
        };
        ((0..stride).into_par_iter().with_min_len(512).filter(is_near).collect::<Vec<_>>(), outputs)
    };
    let lists: Vec<_> =
        crate::linalg::ranges(0..outputs, if grouped { outputs } else { 1 }).map(near).collect();
    let pieces = lists.iter().flat_map(|(which, outputs)| {
        let size = which.len().div_ceil(parts(set, which, outputs.len())).max(1);
        which.chunks(size).map(|which| (which, outputs.clone()))
    });
    let parts = pieces.collect::<Vec<_>>().into_par_iter().map(|piece| Part::new(set, piece, models, &rows));
    let mut team = Team::new(parts.collect(), rows, outputs);
    let compliance =
        team.iterate(Lanes::each(|l| models.get(l).map_or(1.0, |model| model.share as f32)), proceed);
    let reached = |(lane, model): (usize, &Model)| {
        let mut beta = model.beta.to_vec();
        team.parts.iter().for_each(|(part, _)| part.write((lane, model), stride, &mut beta));
        beta
    };
    let flatness = (0..models.len()).map(|lane| f64::from(compliance[lane]).recip()).collect();
    Reached { betas: models.par_iter().enumerate().map(reached).collect(), flatness }
}

/// How many threads some columns are worth. Each has vectors of its own, which must be added up.
fn parts(set: &Columns, which: &[usize], outputs: usize) -> usize {
    let (stored, cost) = set.stored(&which[..which.partition_point(|&j| j < set.columns.len())]);
    1 << ((stored * cost * outputs) >> 16).min(stored * cost / (64 * set.ones.len())).clamp(1, 16).ilog2()
}

struct Team<'a, C> {
    /// Each with room for its share of the links.
    parts: Vec<(Part<'a, C>, Vec<Lanes<C>>)>,
    rows: Rows<C>,
    /// Z times a step, and H times that.
    links: Vec<Lanes<C>>,
    image: Vec<Lanes<C>>,
}

impl<'a, C: Cells> Team<'a, C> {
    fn new(parts: Vec<Part<'a, C>>, rows: Rows<C>, outputs: usize) -> Self {
        let vector = |outputs: usize| vec![Lanes::default(); outputs * rows.height()];
        let own: Vec<_> = parts.iter().map(|part| vector(part.outputs.len())).collect();
        Self {
            parts: parts.into_iter().zip(own).collect(),
            links: vector(outputs),
            image: vector(outputs),
            rows,
        }
    }

    /// Polak and Ribière's conjugate gradients, until each lane's largest pull is within its `goal`.
    ///
    /// Gives the largest dᵀd / dᵀAd over their directions d.
    fn iterate(&mut self, goal: Lanes<C>, proceed: &mut dyn FnMut() -> bool) -> Lanes<C> {
        let ratio =
            |top: f32, bottom: f32| if top > 0.0 && bottom > 0.0 { (top / bottom).min(1e12) } else { 0.0 };
        let [mut length, mut share, mut last_energy, mut compliance] = [Lanes::<C>::default(); 4];
        for iteration in 0.. {
            let (image, height) = (&self.image, self.rows.height());
            let sums = on_threads(&mut self.parts, |(part, _)| {
                if iteration > 0 {
                    part.correlate(&image[part.outputs.start * height..part.outputs.end * height]);
                }
                part.advance(length, share)
            });
            let largest = sums.iter().fold(Lanes::<C>::default(), |most, [.., largest]| most.max(*largest));
            let [energy, overlap, _] = total(sums);
            let is_within =
                |l: usize, factor: f32| largest[l].is_nan() || largest[l].sqrt() <= factor * goal[l];
            if (0..C::WIDTH).all(|l| is_within(l, 1.0)) || !proceed() {
                break;
            }
            // A lane that is ahead goes on for nothing, as long as that can be of use.
            let fresh = Lanes::each(|l| f32::from(!is_within(l, 0.01)));
            let carried = Lanes::<C>::each(|l| ratio(energy[l] - overlap[l], last_energy[l]));
            let carried = Lanes::each(|l| if share[l] == 1.0 { fresh[l] * carried[l] } else { 0.0 });
            last_energy = energy;

            let [gain, own, square] = total(on_threads(&mut self.parts, |(part, links)| {
                let sums = part.turn(fresh, carried);
                part.combine(links);
                sums
            }));
            let curvature = own + self.gather(Lanes::default(), true);
            length = Lanes::each(|l| ratio(gain[l], curvature[l]));
            compliance = compliance.max(Lanes::each(|l| ratio(square[l], curvature[l])));

            let [gain, own] = total(on_threads(&mut self.parts, |(part, _)| part.clip(length)));
            let is_many =
                self.parts.iter().map(|(part, _)| part.used.len()).sum::<usize>() > 64 + height / 32;
            if is_many {
                on_threads(&mut self.parts, |(part, links)| part.combine(links));
            }
            // Stopping at the box may turn a step uphill, and then it goes only as far as its lowest point.
            let curvature = own + self.gather(length, is_many);
            let falls = |l: usize| gain[l] > 0.5 * curvature[l];
            share = Lanes::each(|l| if falls(l) { 1.0 } else { ratio(gain[l], curvature[l]) });
        }
        compliance
    }

    /// Sets links ← kept · links + Z · factors, which the parts may have `combined` already, and gives linksᵀ · H · links.
    fn gather(&mut self, kept: Lanes<C>, combined: bool) -> Lanes<C> {
        let height = self.rows.height();
        widest(
            #[inline(always)]
            || {
                for link in &mut self.links {
                    *link = *link * kept;
                }
                for (part, own) in &mut self.parts {
                    let links = &mut self.links[part.outputs.start * height..part.outputs.end * height];
                    if !combined {
                        part.combine(links);
                        continue;
                    }
                    for (link, own) in links.iter_mut().zip(own) {
                        *link += std::mem::take(own);
                    }
                }
            },
        );
        self.rows.weigh(&mut self.links, &mut self.image)
    }
}

fn on_threads<P: Send, T: Send>(parts: &mut [P], work: impl Fn(&mut P) -> T + Sync) -> Vec<T> {
    parts.par_iter_mut().map(&work).collect()
}

fn total<C: Cells, const N: usize>(sums: impl IntoIterator<Item = [Lanes<C>; N]>) -> [Lanes<C>; N] {
    sums.into_iter().fold([Lanes::default(); N], |total, sums| std::array::from_fn(|i| total[i] + sums[i]))
}
