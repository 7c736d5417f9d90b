//! The folds of rows that are not in memory.

use std::collections::BTreeMap;

use rayon::prelude::*;
use shrink_core::driver::{Data, Engine, RowList, Training};
use shrink_core::pass::Pick;
use shrink_core::{Chunk, Error, Moments, Result, Stream};

use crate::folds::{Folds, Scheme};
use crate::partition::checked;
use crate::waves::{Fold, Visit};

/// A stream whose rows are labelled with their shuffled folds.
pub(crate) struct Dealt<'a> {
    stream: &'a dyn Stream,
    folds: &'a Folds,
    count: usize,
    repeat: usize,
}

impl<'a> Dealt<'a> {
    /// `None` where the chunks carry their own labels.
    pub fn new(data: Data<'a>, folds: &'a Folds, repeat: usize) -> Result<Option<Self>> {
        match (data, &folds.scheme) {
            (_, Scheme::Labelled) => Ok(None),
            (Data::Stream(stream), _) => {
                Ok(Some(Self { stream, folds, count: folds.streamed_count()?, repeat }))
            }
            _ => Err(Error::Malformed(
                "a cluster's folds must be labelled by its workers; see Folds::labels_at",
            )),
        }
    }
}

impl Stream for Dealt<'_> {
    fn predictors(&self) -> usize {
        self.stream.predictors()
    }

    fn replay(&self, visit: &mut (dyn FnMut(Chunk) -> Result<()> + Send)) -> Result<()> {
        let (mut dealt, mut labels) = (self.folds.dealt(self.count, self.repeat, 0), Vec::new());
        self.stream.replay(&mut |Chunk { problem, .. }| {
            labels.resize(problem.x().rows(), 0);
            problem.rows().iter().zip(&mut dealt).for_each(|(&row, fold)| labels[row] = fold);
            visit(Chunk { problem, labels: Some(&labels) })
        })
    }
}

/// The folds of one repeat.
pub(crate) struct Streamed<'a> {
    engine: &'a Engine<'a>,
    data: Data<'a>,
    pub moments: BTreeMap<usize, Moments>,
}

impl<'a> Streamed<'a> {
    /// Reads the rows, which `dealt` labels if they need it.
    pub fn new(engine: &'a Engine<'a>, data: Data<'a>, dealt: Option<&'a Dealt<'a>>) -> Result<Self> {
        let data = dealt.map_or(data, |dealt| Data::Stream(dealt));
        let moments = engine.streamed_moments(data, true)?;
        checked(dealt.map_or(moments.len(), |dealt| dealt.count), 2, moments.len(), "rows")?;
        Ok(Self { engine, data, moments })
    }

    pub fn whole(&self) -> Result<Training<'a>> {
        self.training(Pick::All)
    }

    pub fn each_wave(&self, visit: &mut Visit) -> Result<()> {
        let fold = |&(&label, moments): &(&usize, _)| {
            let (training, rows) =
                (self.training(Pick::AllBut(label))?, RowList::picked(self.data, Pick::Only(label)));
            Ok(Fold { training, rows, weight: Moments::weight(moments), moments: Some(moments) })
        };
        let groups: Vec<_> = self.moments.iter().collect();
        (groups.chunks(self.engine.trainings_at_once()))
            .try_for_each(|groups| visit(&groups.par_iter().map(fold).collect::<Result<Vec<_>>>()?))
    }

    fn training(&self, pick: Pick) -> Result<Training<'a>> {
        let parts: Vec<_> =
            self.moments.iter().filter(|(label, _)| pick.takes(**label)).map(|part| part.1).collect();
        self.engine.training(RowList::picked(self.data, pick), Some(Moments::merged(&parts)))
    }
}
