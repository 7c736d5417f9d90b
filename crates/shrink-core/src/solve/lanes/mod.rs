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

/// The coefficients that each model reaches, and the iterations taken, which are at `most` so many.
///
/// If the outputs are `grouped`, a column's coefficients are penalised by their length.
pub(crate) fn minimise(
    set: &Columns,
    models: &[Model],
    grouped: bool,
    most: usize,
) -> (Vec<Vec<f64>>, usize) {
    if models.len() <= 4 {
        run::<[f32; 4]>(set, models, grouped, most)
    } else {
        run::<Line>(set, models, grouped, most)
    }
}

fn run<C: Cells>(set: &Columns, models: &[Model], grouped: bool, most: usize) -> (Vec<Vec<f64>>, usize) {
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
    let iterations =
        team.iterate(Lanes::each(|l| models.get(l).map_or(1.0, |model| model.share as f32)), most);
    let reached = |(lane, model): (usize, &Model)| {
        let mut beta = model.beta.to_vec();
        team.parts.iter().for_each(|(part, _)| part.write((lane, model), stride, &mut beta));
        beta
    };
    (models.par_iter().enumerate().map(reached).collect(), iterations)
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
        let parts = parts
            .into_iter()
            .map(|part| (vector(part.outputs.len()), part))
            .map(|(own, part)| (part, own))
            .collect();
        Self { parts, links: vector(outputs), image: vector(outputs), rows }
    }

    /// Polak and Ribière's conjugate gradients, until each lane's largest pull is within its `goal`.
    fn iterate(&mut self, goal: Lanes<C>, most: usize) -> usize {
        let ratio =
            |top: f32, bottom: f32| if top > 0.0 && bottom > 0.0 { (top / bottom).min(1e12) } else { 0.0 };
        let [mut length, mut share, mut last_energy] = [Lanes::<C>::default(); 3];
        for iteration in 0.. {
            let (image, height) = (&self.image, self.rows.height());
            let sums = each(&mut self.parts, |(part, _)| {
                if iteration > 0 {
                    part.correlate(&image[part.outputs.start * height..part.outputs.end * height]);
                }
                part.advance(length, share)
            });
            let ([energy, overlap, _], largest) =
                (total(&sums), sums.iter().fold(Lanes::<C>::default(), |most, sum| most.max(sum[2])));
            let is_within =
                |l: usize, factor: f32| largest[l].is_nan() || largest[l].sqrt() <= factor * goal[l];
            if iteration == most || (0..C::WIDTH).all(|l| is_within(l, 1.0)) {
                return iteration;
            }
            // A lane that is ahead goes on for nothing, as long as that can be of use.
            let fresh = Lanes::each(|l| f32::from(!is_within(l, 0.01)));
            let carried = Lanes::<C>::each(|l| ratio(energy[l] - overlap[l], last_energy[l]));
            let carried = Lanes::each(|l| if share[l] == 1.0 { fresh[l] * carried[l] } else { 0.0 });
            last_energy = energy;

            let [gain, own] = total(&each(&mut self.parts, |(part, links)| {
                let sums = part.turn(fresh, carried);
                part.combine(links);
                sums
            }));
            let curvature = own + self.gather(Lanes::default(), true);
            length = Lanes::each(|l| ratio(gain[l], curvature[l]));

            let [gain, own] = total(&each(&mut self.parts, |(part, _)| part.clip(length)));
            let is_many =
                self.parts.iter().map(|(part, _)| part.used.len()).sum::<usize>() > 64 + height / 32;
            if is_many {
                each(&mut self.parts, |(part, links)| part.combine(links));
            }
            // Stopping at the box may turn a step uphill, and then it goes only as far as its lowest point.
            let curvature = own + self.gather(length, is_many);
            share =
                Lanes::each(
                    |l| if gain[l] > 0.5 * curvature[l] { 1.0 } else { ratio(gain[l], curvature[l]) },
                );
        }
        most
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

fn each<P: Send, T: Send>(parts: &mut [P], work: impl Fn(&mut P) -> T + Sync) -> Vec<T> {
    parts.par_iter_mut().map(&work).collect()
}

fn total<C: Cells, const N: usize>(sums: &[[Lanes<C>; N]]) -> [Lanes<C>; N] {
    std::array::from_fn(|i| sums.iter().fold(Lanes::default(), |total, sums| total + sums[i]))
}
