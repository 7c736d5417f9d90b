//! The best subset of each size, by branch and bound.
//!
//! A node stands for the subsets that hold all its fixed predictors and any of its free ones. Its triangle gives the
//! fit of each leading run of free predictors. Branch j fixes the first j of them and drops the next, so every other
//! subset lies in exactly one branch. The free predictors are sorted with the dearest to drop first, which gives the
//! largest branches the highest bounds.

use std::sync::Arc;

use faer::traits::pulp;
use nalgebra::DMatrix;
use rayon::prelude::*;
use shrink_core::{Error, Result, vectorized};

use super::basis::{DEPENDENT, EXACT, Fit, TIE};
use super::bounds::Bounds;
use super::columns::Columns;
use super::stepwise;
use super::triangle::Triangle;

/// The work that an effort of 1 allows, roughly in multiplications.
const BUDGET: f64 = 1e11;

/// The search is split this many ways whatever the number of threads, so that it always takes the same course.
const WORKERS: usize = 16;

/// The work that each does before all compare their records.
const ROUND: usize = 1 << 19;

/// Above this many predictors, bounds are not expected to save a search that could not visit every subset.
const HOPEFUL: usize = 150;

/// Above this many, the triangles alone are too large.
const WIDEST: usize = 1000;

/// Refuses a search that its size alone rules out.
pub(super) fn check_size(predictors: usize, largest: usize, effort: f64) -> Result<()> {
    let subsets: f64 =
        (0..largest.min(predictors / 2)).map(|k| (predictors - k) as f64 / (k + 1) as f64).product();
    if predictors > WIDEST || (predictors > HOPEFUL && subsets * predictors as f64 > BUDGET * effort) {
        return Err(too_large(predictors, largest, "is too large to finish", "or fewer predictors"));
    }
    Ok(())
}

fn too_large(predictors: usize, largest: usize, what: &str, remedy: &str) -> Error {
    Error::Unsupported(format!(
        "the search for the best subsets of up to {largest} of {predictors} predictors {what}; \
         use forward selection, a smaller largest size, {remedy}"
    ))
}

/// The fits of sizes 0 to `largest`, or to the rank.
pub(super) fn search(columns: &Columns, largest: usize, effort: f64) -> Result<Vec<Fit>> {
    // Forward selection finds the rank, the first order and the first records.
    let greedy = stepwise::forward(columns, largest)?;
    if greedy.len() <= 2 {
        return Ok(greedy);
    }
    let records = greedy.iter().map(|fit| Record { rss: fit.rss, columns: fit.columns.clone() }).collect();
    let mut first = Worker { records, pending: Vec::new(), work: 0 };
    let (predictors, triangle) = root(columns, &greedy[greedy.len() - 1].columns)?;
    first.visit(Node { predictors, fixed: 0, triangle, largest: greedy.len() - 1, bounds: None });

    let idle = Worker { pending: Vec::new(), ..first.clone() };
    let (mut workers, mut work) = (vec![idle; WORKERS], 0.0);
    workers[0] = first;
    while workers.iter().any(|worker| !worker.pending.is_empty()) {
        columns.go_on()?;
        if work > BUDGET * effort {
            return Err(too_large(
                columns.count(),
                largest,
                "did not finish within its budget",
                "or more effort",
            ));
        }
        workers.par_iter_mut().with_max_len(1).for_each(Worker::round);
        work += workers.iter().map(|worker| worker.work as f64).sum::<f64>();
        share(&mut workers);
    }
    workers[0].records.iter().map(|record| Ok(columns.basis(record.columns.iter().copied())?.fit())).collect()
}

/// The predictors with `leading` first, and their triangle. Copies would only multiply the search, and are left out.
fn root(columns: &Columns, leading: &[usize]) -> Result<(Vec<usize>, Triangle)> {
    let (mut predictors, mut vectors) = (Vec::new(), Vec::<nalgebra::DVector<f64>>::new());
    for j in leading.iter().copied().chain((0..columns.count()).filter(|j| !leading.contains(j))) {
        let vector = columns.get(j)?;
        let is_copy = vectors.iter().any(|other| {
            let along = vector.dot(other);
            along.abs() > 0.999 && (&vector - other * along).norm() <= DEPENDENT
        });
        if leading.contains(&j) || !is_copy {
            predictors.push(j);
            vectors.push(vector);
        }
    }
    vectors.push(columns.get(columns.count())?);
    Ok((predictors, Triangle::of(DMatrix::from_columns(&vectors))))
}

/// Gives every worker the best records of all, and each idle one half the branches of the busiest.
fn share(workers: &mut [Worker]) {
    for size in 0..workers[0].records.len() {
        let records = workers.iter().map(|worker| &worker.records[size]);
        let best = records.reduce(|best, next| if next.rss < best.rss { next } else { best }).cloned();
        for (worker, best) in workers.iter_mut().zip(best.iter().cycle()) {
            if worker.records[size].columns != best.columns {
                worker.records[size].columns.clone_from(&best.columns);
            }
            worker.records[size].rss = best.rss;
        }
    }
    for idle in 0..workers.len() {
        if workers[idle].pending.is_empty() {
            let busiest = (0..workers.len()).max_by_key(|&at| workers[at].pending.len()).unwrap_or(idle);
            let mut taken = true;
            let every_other = workers[busiest].pending.extract_if(.., |_| {
                taken = !taken;
                taken
            });
            workers[idle].pending = every_other.collect();
        }
    }
}

/// The best subset of one size so far.
#[derive(Clone)]
struct Record {
    rss: f64,
    columns: Vec<usize>,
}

impl Record {
    #[inline(always)]
    fn falls_to(&self, rss: f64) -> bool {
        rss + EXACT < self.rss * (1.0 - TIE)
    }
}

struct Node {
    /// The fixed predictors, and then the free ones in the triangle's order.
    predictors: Vec<usize>,
    fixed: usize,
    triangle: Triangle,
    /// No larger subset of this node can set a record.
    largest: usize,
    /// Their costs are in the triangle's order.
    bounds: Option<Bounds>,
}

impl Node {
    /// The places of the free predictors with a set that depends on each other first, if there is one. Only the
    /// branches that drop one of the set then remain, and those may have bounds again.
    #[inline(always)]
    fn dependent_first(&self) -> Option<Vec<usize>> {
        let (first, size) = (self.triangle.independent(), self.triangle.size);
        let beta = (first < size).then(|| self.triangle.solve(first, first))?;
        let mut order: Vec<usize> = (0..size).collect();
        order[..=first].sort_by_key(|&j| j < first && beta[j].abs() <= DEPENDENT);
        Some(order)
    }

    #[inline(always)]
    fn rearrange(&mut self, order: &[usize]) {
        if !order.is_sorted() {
            let free = self.predictors.split_off(self.fixed);
            self.predictors.extend(order.iter().map(|&place| free[place]));
            self.triangle = self.triangle.arranged(0, order);
        }
    }
}

/// A depth-first search of some branches.
#[derive(Clone)]
struct Worker {
    /// One for each size, from 0.
    records: Vec<Record>,
    /// Nodes, each with the place of the predictor to drop.
    pending: Vec<(Arc<Node>, usize)>,
    /// In this round.
    work: usize,
}

impl Worker {
    fn round(&mut self) {
        let worker = self;
        vectorized!(|_simd, worker: &'a mut Worker| -> () {
            worker.work = 0;
            while worker.work < ROUND
                && let Some((parent, dropped)) = worker.pending.pop()
            {
                worker.branch(&parent, dropped);
            }
        })
    }

    /// The largest size above `fixed`, and up to `largest`, whose record its `bound` does not rule out.
    #[inline(always)]
    fn hope(&self, fixed: usize, largest: usize, bound: impl Fn(usize) -> f64) -> Option<usize> {
        (fixed + 1..largest + 1).rfind(|&size| self.records[size].falls_to(bound(size)))
    }

    #[inline(always)]
    fn hope_of_branch(&self, node: &Node, dropped: usize) -> Option<usize> {
        let all = node.predictors.len();
        self.hope(node.fixed + dropped, node.largest.min(all - 1), |size| {
            node.triangle.rss + node.bounds.as_ref().map_or(0.0, |bounds| bounds.with(dropped, all - size))
        })
    }

    #[inline(always)]
    fn branch(&mut self, parent: &Node, dropped: usize) {
        let Some(largest) = self.hope_of_branch(parent, dropped) else { return };
        let order: Vec<usize> = (dropped + 1..parent.triangle.size).collect();
        let (triangle, fixed) = (parent.triangle.arranged(dropped, &order), parent.fixed + dropped);
        self.work += 6 * (order.len() + 10).pow(2);
        if let Some(largest) = self.hope(fixed, largest, |_| triangle.rss) {
            let predictors = [&parent.predictors[..fixed], &parent.predictors[fixed + 1..]].concat();
            self.visit(Node { predictors, fixed, triangle, largest, bounds: None });
        }
    }

    #[inline(always)]
    fn visit(&mut self, mut node: Node) {
        let (fixed, free) = (node.fixed, node.triangle.size);
        if node.largest == fixed + 1 {
            for (rss, &j) in node.triangle.alone().into_iter().zip(&node.predictors[fixed..]) {
                self.offer(rss.unwrap_or(f64::INFINITY), &node.predictors[..fixed], j);
            }
            return;
        }
        self.offer_leading(&node);
        // Sorting costs free³. With room for only two more predictors, so does trying every pair.
        if node.largest > fixed + 2 {
            self.work += (free + 10).pow(3) / 2;
            if let Some(order) = node.dependent_first() {
                node.rearrange(&order);
            } else {
                let (bounds, all) = (Bounds::of(&node.triangle), fixed + free);
                let bound = |size: usize| node.triangle.rss + bounds.of_any(all - size);
                let Some(largest) = self.hope(fixed, node.largest.min(all - 1), bound) else { return };
                node.rearrange(&bounds.costs.iter().map(|cost| cost.place).collect::<Vec<_>>());
                (node.largest, node.bounds) = (largest, Some(bounds));
            }
            self.offer_leading(&node);
        }
        let (branches, node) = (free.min(node.triangle.independent() + 1), Arc::new(node));
        for dropped in 0..branches {
            if self.hope_of_branch(&node, dropped).is_some() {
                self.pending.push((node.clone(), dropped));
            }
        }
    }

    #[inline(always)]
    fn offer_leading(&mut self, node: &Node) {
        let (mut rss, independent) = (node.triangle.rss, node.triangle.independent());
        for place in (0..node.triangle.size).rev() {
            let last = node.fixed + place;
            if place < independent && last < node.largest {
                self.offer(rss, &node.predictors[..last], node.predictors[last]);
            }
            rss += node.triangle.explained(place).powi(2);
        }
    }

    #[inline(always)]
    fn offer(&mut self, rss: f64, others: &[usize], last: usize) {
        let record = &mut self.records[others.len() + 1];
        if record.falls_to(rss) {
            *record = Record { rss, columns: [others, &[last]].concat() };
        }
    }
}
