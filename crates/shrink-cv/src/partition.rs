//! Divides rows as a scheme of folds says.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use shrink_core::{Error, Problem, Result};

use crate::folds::{Folds, Scheme};

/// About the fewest rows that are worth a task.
const TASK: usize = 1 << 15;

/// One division of the rows.
pub(crate) struct Partition {
    /// Lists of ascending rows, none empty.
    pub groups: Vec<Vec<usize>>,
    /// Whether a group is predicted from the groups before it alone, so that the first is never held out.
    pub forward: bool,
    /// Whether every row is in exactly one group.
    pub complete: bool,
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
            Scheme::Labelled => {
                return Err(Error::Malformed(
                    "only chunks carry labels; give rows in memory theirs with Folds::given",
                ));
            }
            Scheme::Listed(splits) => {
                splits[repeat].iter().map(|list| listed(problem, list)).collect::<Result<_>>()?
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
        let each = (TASK * groups.len()).div_ceil(n);
        groups.par_iter_mut().with_min_len(each).for_each(|group| group.sort_unstable());
        let listed = matches!(self.scheme, Scheme::Listed(_));
        let forward = listed || matches!(self.scheme, Scheme::Holdout(_) | Scheme::TimeOrdered(_));
        Ok(Partition { groups, forward, complete: !listed })
    }

    fn deal(&self, rows: &[usize], k: usize, repeat: usize) -> Vec<Vec<usize>> {
        // Every whole run gives each fold one row, so tasks know where theirs go.
        let (whole, runs) = (rows.len() / k, TASK.div_ceil(k).max(64));
        let mut folds: Vec<Vec<usize>> = (0..k).map(|_| vec![0; whole + 1]).collect();
        let mut tasks: Vec<Vec<&mut [usize]>> = (0..whole.div_ceil(runs)).map(|_| Vec::new()).collect();
        for fold in &mut folds {
            fold.pop();
            tasks.iter_mut().zip(fold.chunks_mut(runs)).for_each(|(task, part)| task.push(part));
        }
        tasks.into_par_iter().zip(rows[..whole * k].par_chunks(runs * k)).enumerate().for_each(
            |(task, (mut parts, rows))| {
                let mut dealt = self.dealt(k, repeat, task * runs * k);
                for (run, rows) in rows.chunks(k).enumerate() {
                    rows.iter().zip(&mut dealt).for_each(|(&row, fold)| parts[fold][run] = row);
                }
            },
        );
        let rest = rows[whole * k..].iter().zip(self.dealt(k, repeat, whole * k));
        rest.for_each(|(&row, fold)| folds[fold].push(row));
        folds
    }

    /// The fold at each position from `first` on. Each run of k goes to the k folds, in a random order.
    pub(crate) fn dealt(&self, k: usize, repeat: usize, first: usize) -> impl Iterator<Item = usize> {
        let (mut order, mut run, mut at) = (Vec::new(), first / k, 0);
        let next = move || {
            if at == order.len() {
                order.clear();
                order.extend(0..k);
                order.shuffle(&mut generator(self.seed, repeat, run));
                (run, at) = (run + 1, 0);
            }
            at += 1;
            order[at - 1]
        };
        std::iter::repeat_with(next).skip(first % k)
    }
}

/// The rows of `list` that are present, ascending.
fn listed(problem: &Problem, list: &[usize]) -> Result<Vec<usize>> {
    let mut rows = list.to_vec();
    rows.sort_unstable();
    if !rows.is_sorted_by(|a, b| a < b) || rows.last().is_some_and(|&last| last >= problem.x().rows()) {
        return Err(Error::Malformed(
            "a split must list rows of x, and none twice; weights can repeat a row",
        ));
    }
    rows.retain(|row| problem.rows().binary_search(row).is_ok());
    if rows.is_empty() { Err(Error::Empty { what: "rows on one side of a split" }) } else { Ok(rows) }
}

/// A generator for one piece of one repeat, so that any piece can be drawn without the others.
pub(crate) fn generator(seed: u64, repeat: usize, piece: usize) -> Xoshiro256PlusPlus {
    const ODD: [u64; 2] = [0xd1b5_4a32_d192_ed03, 0xaef1_7502_108e_f2d9];
    let stream = seed.wrapping_mul(ODD[0]).wrapping_add((repeat as u64).wrapping_mul(ODD[1]));
    Xoshiro256PlusPlus::seed_from_u64(stream.wrapping_add(piece as u64))
}

pub(crate) fn checked(folds: usize, least: usize, available: usize, what: &'static str) -> Result<usize> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_deal_rows_as_one_pass_does() {
        for (n, k) in [(7, 7), (23, 5), (100_003, 10), (70_000, 1000)] {
            let (folds, mut expected) = (Folds::shuffled(k).seed(3), vec![Vec::new(); k]);
            (0..n).zip(folds.dealt(k, 1, 0)).for_each(|(row, fold)| expected[fold].push(row));
            assert_eq!(folds.deal(&Vec::from_iter(0..n), k, 1), expected);
        }
    }
}
