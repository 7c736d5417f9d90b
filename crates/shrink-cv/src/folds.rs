//! The ways to divide rows into folds.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use shrink_core::{Error, Problem, Result};

const MAX_REPEATS: usize = 10_000;

#[derive(Clone, Debug)]
enum Scheme {
    Shuffled(usize),
    Stratified(usize, Option<Vec<usize>>),
    Grouped(usize, Vec<usize>),
    Given(Vec<usize>),
    Holdout(f64),
    TimeOrdered(usize),
    LeaveOneOut,
}

/// A way to divide rows into folds. Rows of weight 0 are absent, and belong to none.
#[derive(Clone, Debug)]
#[must_use]
pub struct Folds {
    scheme: Scheme,
    seed: u64,
    repeats: usize,
}

/// One division of the rows.
pub(crate) struct Partition {
    /// Disjoint lists of ascending rows, none empty.
    pub groups: Vec<Vec<usize>>,
    /// Whether a group is predicted from the groups before it alone, so that the first is never held out.
    pub forward: bool,
}

impl Partition {
    /// The groups that are held out in turn.
    pub fn tested(&self) -> std::ops::Range<usize> {
        usize::from(self.forward)..self.groups.len()
    }

    /// The groups that predict group `g`.
    pub fn training(&self, g: usize) -> (&[Vec<usize>], &[Vec<usize>]) {
        (&self.groups[..g], if self.forward { &[] } else { &self.groups[g + 1..] })
    }
}

impl Folds {
    fn new(scheme: Scheme) -> Self {
        Self { scheme, seed: 0, repeats: 1 }
    }

    /// `k` random folds. Each run of k rows is dealt out in a random order, so a row's fold depends only on the
    /// seed and its position. Two folds are a hold-out with its halves swapped.
    pub fn shuffled(k: usize) -> Self {
        Self::new(Scheme::Shuffled(k))
    }

    /// `k` random folds that each span the range of the response.
    pub fn stratified(k: usize) -> Self {
        Self::new(Scheme::Stratified(k, None))
    }

    /// `k` random folds that each have their share of every stratum. `strata` holds a label for each row.
    pub fn stratified_by(k: usize, strata: impl Into<Vec<usize>>) -> Self {
        Self::new(Scheme::Stratified(k, Some(strata.into())))
    }

    /// `k` random folds of similar size that never split a group. `groups` holds a label for each row.
    pub fn grouped(k: usize, groups: impl Into<Vec<usize>>) -> Self {
        Self::new(Scheme::Grouped(k, groups.into()))
    }

    /// A fold for each distinct label. `labels` holds one for each row.
    pub fn given(labels: impl Into<Vec<usize>>) -> Self {
        Self::new(Scheme::Given(labels.into()))
    }

    /// One random `share` of the rows, held out once.
    pub fn holdout(share: f64) -> Self {
        Self::new(Scheme::Holdout(share))
    }

    /// Cuts the rows, in their order, into `k` + 1 blocks, and predicts each of the last k from those before it.
    pub fn time_ordered(k: usize) -> Self {
        Self::new(Scheme::TimeOrdered(k))
    }

    /// A fold for each row.
    pub fn leave_one_out() -> Self {
        Self::new(Scheme::LeaveOneOut)
    }

    /// Another random division. The default seed is 0, so a run repeats.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Draws random folds so many times, and averages over all of them.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// For each repeat, the fold in which each row is held out, if any.
    pub fn assign(&self, problem: &Problem) -> Result<Vec<Vec<Option<usize>>>> {
        let assign = |repeat: usize| {
            let (partition, mut folds) = (self.partition(problem, repeat)?, vec![None; problem.x().rows()]);
            for (fold, g) in partition.tested().enumerate() {
                partition.groups[g].iter().for_each(|&row| folds[row] = Some(fold));
            }
            Ok(folds)
        };
        (0..self.count()?).map(assign).collect()
    }

    /// The number of repeats.
    pub(crate) fn count(&self) -> Result<usize> {
        let fixed = matches!(self.scheme, Scheme::Given(_) | Scheme::TimeOrdered(_) | Scheme::LeaveOneOut);
        let allowed = match self.repeats {
            2.. if fixed => "1 for folds that are not random",
            1..=MAX_REPEATS => return Ok(self.repeats),
            _ => "from 1 to 10000",
        };
        Err(Error::Setting { name: "the number of repeats", value: self.repeats as f64, allowed })
    }

    pub(crate) fn partition(&self, problem: &Problem, repeat: usize) -> Result<Partition> {
        let (rows, n) = (problem.rows(), problem.rows().len());
        let shuffled = || {
            let mut rows = rows.to_vec();
            rows.shuffle(&mut generator(self.seed, repeat, usize::MAX));
            rows
        };
        let mut groups = match &self.scheme {
            Scheme::Shuffled(k) => self.deal(rows, checked(*k, 2, n, "rows")?, repeat),
            Scheme::Stratified(k, None) => {
                let mut rows = shuffled();
                rows.sort_by(|&a, &b| problem.y()[a].total_cmp(&problem.y()[b]));
                self.deal(&rows, checked(*k, 2, n, "rows")?, repeat)
            }
            Scheme::Stratified(k, Some(strata)) => {
                let rows = by_label(problem, &shuffled(), strata)?.concat();
                (0..checked(*k, 2, n, "rows")?)
                    .map(|fold| rows[fold..].iter().copied().step_by(*k).collect())
                    .collect()
            }
            Scheme::Grouped(k, labels) => {
                let mut members = by_label(problem, rows, labels)?;
                let mut folds = vec![Vec::new(); checked(*k, 2, members.len(), "groups")?];
                members.shuffle(&mut generator(self.seed, repeat, usize::MAX));
                // Large groups go first, so that small ones even the folds out. Similar sizes stay shuffled.
                members.sort_by_key(|group| std::cmp::Reverse(group.len().ilog2()));
                for group in members {
                    folds
                        .iter_mut()
                        .min_by_key(|fold| fold.len())
                        .into_iter()
                        .for_each(|fold| fold.extend(&group));
                }
                folds
            }
            Scheme::Given(labels) => {
                let groups = by_label(problem, rows, labels)?;
                checked(groups.len(), 2, n, "rows")?;
                groups
            }
            Scheme::Holdout(share) => {
                let held = (share * n as f64).round();
                if !(1.0..n as f64).contains(&held) {
                    let allowed = "between 0 and 1, and leave a row on each side";
                    return Err(Error::Setting { name: "the share to hold out", value: *share, allowed });
                }
                let mut training = shuffled();
                let held = training.split_off(n - held as usize);
                vec![training, held]
            }
            Scheme::TimeOrdered(k) => {
                let blocks = checked(*k, 1, n - 1, "rows after the first")? + 1;
                (0..blocks).map(|block| rows[block * n / blocks..(block + 1) * n / blocks].to_vec()).collect()
            }
            Scheme::LeaveOneOut => {
                checked(n.max(2), 2, n, "rows")?;
                rows.iter().map(|&row| vec![row]).collect()
            }
        };
        groups.iter_mut().for_each(|group| group.sort_unstable());
        Ok(Partition { groups, forward: matches!(self.scheme, Scheme::Holdout(_) | Scheme::TimeOrdered(_)) })
    }

    /// Gives each run of k rows to the k folds, in a random order.
    fn deal(&self, rows: &[usize], k: usize, repeat: usize) -> Vec<Vec<usize>> {
        let mut folds: Vec<Vec<usize>> = (0..k).map(|_| Vec::with_capacity(rows.len().div_ceil(k))).collect();
        let mut order = Vec::new();
        for (piece, run) in rows.chunks(k).enumerate() {
            order.clear();
            order.extend(0..k);
            order.shuffle(&mut generator(self.seed, repeat, piece));
            run.iter().zip(&order).for_each(|(&row, &fold)| folds[fold].push(row));
        }
        folds
    }
}

/// A generator for one piece of one repeat, so that any piece can be drawn without the others.
pub(crate) fn generator(seed: u64, repeat: usize, piece: usize) -> Xoshiro256PlusPlus {
    const ODD: [u64; 2] = [0xd1b5_4a32_d192_ed03, 0xaef1_7502_108e_f2d9];
    let stream = seed.wrapping_mul(ODD[0]).wrapping_add((repeat as u64).wrapping_mul(ODD[1]));
    Xoshiro256PlusPlus::seed_from_u64(stream.wrapping_add(piece as u64))
}

fn checked(folds: usize, least: usize, available: usize, what: &'static str) -> Result<usize> {
    if folds < least {
        let allowed = if least == 1 { "at least 1" } else { "at least 2" };
        return Err(Error::Setting { name: "the number of folds", value: folds as f64, allowed });
    }
    if folds > available { Err(Error::TooManyFolds { folds, available, what }) } else { Ok(folds) }
}

/// The rows that bear each label, by ascending label and otherwise in their given order.
fn by_label(problem: &Problem, rows: &[usize], labels: &[usize]) -> Result<Vec<Vec<usize>>> {
    if labels.len() != problem.x().rows() {
        return Err(Error::Length {
            what: "the list of labels",
            expected: problem.x().rows(),
            actual: labels.len(),
        });
    }
    let largest = labels.iter().copied().max().unwrap_or(0);
    if largest > labels.len() {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|&row| labels[row]);
        return Ok(rows.chunk_by(|&a, &b| labels[a] == labels[b]).map(<[usize]>::to_vec).collect());
    }
    // Labels are nearly always small numbers, which need no sort.
    let mut groups = vec![Vec::new(); largest + 1];
    rows.iter().for_each(|&row| groups[labels[row]].push(row));
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}
