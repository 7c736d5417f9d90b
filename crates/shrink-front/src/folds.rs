//! From options and labels to folds.

use shrink::{Folds, Validation};

use crate::{Family, Labels, Measure, Options};

impl Options {
    /// The measure in use. A gaussian deviance is the mean squared error, and goes by that name.
    pub(crate) fn measured(&self) -> Measure {
        match (self.family, self.measure) {
            (Family::Gaussian, None | Some(Measure::Deviance)) => Measure::Mse,
            (_, measure) => measure.unwrap_or(Measure::Deviance),
        }
    }

    /// The keywords of the schemes of folds that are asked for. More than one is a mistake.
    pub(crate) fn schemes(&self, labels: Labels) -> Vec<&'static str> {
        let asked = [
            ("stratify", self.stratify),
            ("time_ordered", self.time_ordered),
            ("holdout", self.holdout.is_some()),
            ("leave_one_out", self.leave_one_out),
        ];
        let asked = asked.into_iter().filter_map(|(keyword, asked)| asked.then_some(keyword));
        labels.keyword().into_iter().chain(asked).collect()
    }

    /// Whether anything about validation but the seed differs from its default.
    pub(crate) fn validates(&self, labels: Labels) -> bool {
        let plain = Self { family: self.family, ..Self::default() };
        !self.schemes(labels).is_empty()
            || (self.folds, self.repeats, self.measured()) != (plain.folds, plain.repeats, plain.measured())
    }

    pub(crate) fn validation(&self, folds: Folds) -> Validation {
        Validation::new(folds).measure(self.measured().into())
    }

    /// The folds that these options and labels describe.
    pub fn outer_folds(&self, labels: Labels) -> Folds {
        let folds = match (labels, self.holdout) {
            (Labels::Folds(labels), _) => Folds::given(labels),
            (Labels::Splits(splits), _) => Folds::listed(splits.to_vec()),
            // The labels were dealt by whoever holds the rows.
            (Labels::Streamed, _) => Folds::labelled(),
            (_, Some(share)) => Folds::holdout(share),
            _ if self.leave_one_out => Folds::leave_one_out(),
            _ => self.counted(self.folds, labels),
        };
        folds.seed(self.seed).repeats(self.repeats)
    }

    /// The folds that tune a model inside each outer fold: `count` of them, or the same scheme.
    pub(crate) fn tuning_folds(&self, count: Option<usize>, labels: Labels) -> Folds {
        count.map_or_else(|| self.outer_folds(labels), |count| self.counted(count, labels).seed(self.seed))
    }

    /// `k` folds that respect any groups, strata or order in time.
    fn counted(&self, k: usize, labels: Labels) -> Folds {
        match labels {
            Labels::Groups(labels) => Folds::grouped(k, labels),
            Labels::Strata(labels) => Folds::stratified_by(k, labels),
            _ if self.stratify => Folds::stratified(k),
            _ if self.time_ordered => Folds::time_ordered(k),
            _ => Folds::shuffled(k),
        }
    }
}
