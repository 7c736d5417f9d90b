//! The ways to divide rows into folds.

use std::collections::BTreeSet;
use std::sync::Arc;

use shrink_core::pass::MAX_STREAMED_FOLDS;
use shrink_core::{Error, Problem, Result};

const MAX_REPEATS: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) enum Scheme {
    Shuffled(usize),
    Stratified(usize, Option<Vec<usize>>),
    Grouped(usize, Vec<usize>),
    Given(Vec<usize>),
    Labelled,
    /// Training and held-out rows. Each pair is a repeat.
    Listed(Arc<[[Vec<usize>; 2]]>),
    Holdout(f64),
    TimeOrdered(usize),
    LeaveOneOut,
}

/// A way to divide rows into folds. Rows of weight 0 are absent, and belong to none.
#[derive(Clone, Debug)]
#[must_use]
pub struct Folds {
    pub(crate) scheme: Scheme,
    pub(crate) seed: u64,
    repeats: usize,
}

impl Folds {
    fn new(scheme: Scheme) -> Self {
        Self { scheme, seed: 0, repeats: 1 }
    }

    /// `k` random folds. Each run of k rows is dealt out in a random order, so a row's fold depends only on the
    /// seed and its position. Two folds are a hold-out with its halves swapped.
    ///
    /// For a family with classes they are instead those of [`stratified_by`](Self::stratified_by) the class.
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

    /// A fold for each distinct label that the chunks of a stream or a cluster carry.
    pub fn labelled() -> Self {
        Self::new(Scheme::Labelled)
    }

    /// Any splits, each as its training rows and its held-out rows. Standard errors are those of repeated hold-outs.
    ///
    /// Each split reads the data afresh, so prefer [`given`](Self::given) where every row is held out once.
    pub fn listed(splits: impl IntoIterator<Item = (Vec<usize>, Vec<usize>)>) -> Self {
        Self::new(Scheme::Listed(splits.into_iter().map(Into::into).collect()))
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

    /// Whether these folds can divide rows that are not in memory: up to 100 that are shuffled or labelled.
    pub fn streams(&self) -> bool {
        matches!(self.scheme, Scheme::Shuffled(..=MAX_STREAMED_FOLDS) | Scheme::Labelled)
    }

    /// The [shuffled](Self::shuffled) folds of `count` rows, with `first` rows before them. Workers of a cluster
    /// label their chunks so. Rows of weight 0 do not count.
    pub fn labels_at(&self, first: usize, count: usize) -> Result<Vec<usize>> {
        Ok(self.dealt(self.streamed_count()?, 0, first).take(count).collect())
    }

    /// Folds for tuning within the training rows of one of these, which respect the same groups, strata or order.
    #[doc(hidden)]
    pub fn for_tuning(&self) -> Self {
        Self::new(match &self.scheme {
            Scheme::Stratified(_, strata) => Scheme::Stratified(10, strata.clone()),
            // Training rows may hold only k − 1 groups.
            Scheme::Grouped(k, groups) => Scheme::Grouped((*k).clamp(3, 11) - 1, groups.clone()),
            Scheme::Given(labels) if BTreeSet::from_iter(labels).len() > 2 => self.scheme.clone(),
            Scheme::TimeOrdered(k) => Scheme::TimeOrdered(*k),
            _ => Scheme::Shuffled(10),
        })
    }

    /// The number of shuffled folds, if they can be streamed.
    pub(crate) fn streamed_count(&self) -> Result<usize> {
        match self.scheme {
            Scheme::Shuffled(k) if self.streams() => crate::partition::checked(k, 2, k, "rows"),
            _ => Err(shrink_core::driver::needs_memory("any folds but up to 100 shuffled or labelled ones")),
        }
    }

    /// The folds to use where the response is a class.
    pub(crate) fn for_classes(&self, problem: &Problem) -> Self {
        let (Scheme::Shuffled(k) | Scheme::Stratified(k, None)) = self.scheme else {
            return self.clone();
        };
        let classes = problem.y().iter().map(|class| class.round() as usize).collect();
        Self { scheme: Scheme::Stratified(k, Some(classes)), ..*self }
    }

    /// The number of repeats.
    pub(crate) fn count(&self) -> Result<usize> {
        let random = matches!(
            self.scheme,
            Scheme::Shuffled(_) | Scheme::Stratified(..) | Scheme::Grouped(..) | Scheme::Holdout(_)
        );
        let allowed = match (self.repeats, &self.scheme) {
            (2.., _) if !random => "1 for folds that are not random",
            (1, Scheme::Listed(splits)) if splits.is_empty() => return Err(Error::Empty { what: "splits" }),
            (1, Scheme::Listed(splits)) => return Ok(splits.len()),
            (1..=MAX_REPEATS, _) => return Ok(self.repeats),
            _ => "from 1 to 10000",
        };
        Err(Error::Setting { name: "the number of repeats", value: self.repeats as f64, allowed })
    }
}
