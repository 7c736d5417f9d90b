//! The rows under one schema, which each pass checks.

use std::sync::Mutex;

use shrink_core::{Chunk, Stream};

use crate::encoder::{Encoder, Sheet};
use crate::reader::Reader;
use crate::typing::{Block, Learnt, Survey};
use crate::{Dataset, Error, Result};

pub(super) struct Attempt<'a> {
    reader: &'a Reader<'a>,
    pub learnt: &'a Learnt,
    /// Whether the schema is that of all the rows, and not a guess.
    pub is_known: bool,
    encoder: Encoder<'a>,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    /// The survey of the last whole pass.
    survey: Option<Survey>,
    /// Whether a pass met rows that the schema does not describe.
    has_strayed: bool,
    /// Whether a pass was cut short on purpose.
    was_stopped: bool,
    failure: Option<Error>,
}

impl<'a> Attempt<'a> {
    pub fn new(reader: &'a Reader<'a>, learnt: &'a Learnt, is_known: bool) -> Self {
        Self {
            reader,
            learnt,
            is_known,
            encoder: Encoder::for_fit(&reader.plan, learnt),
            findings: Mutex::default(),
        }
    }

    /// The survey of a whole pass if one was made, and whether any rows strayed from the schema.
    pub fn findings(self) -> Result<(Option<Survey>, bool)> {
        let Findings { survey, has_strayed, failure, .. } = self.findings.into_inner().unwrap();
        failure.map_or(Ok((survey, has_strayed)), Err)
    }

    /// Ends the attempt if the job stopped its last pass, and says whether it did.
    pub fn give_up_if_stopped(&self) -> bool {
        let mut findings = self.findings.lock().unwrap();
        let is_jobs_doing = findings.was_stopped && findings.failure.is_none();
        findings.failure = findings.failure.take().or(is_jobs_doing.then_some(Error::Cancelled));
        is_jobs_doing
    }

    /// All the rows as one chunk, if they are no more than `capacity`.
    pub fn read(&self, capacity: usize) -> Result<Dataset> {
        Ok(self.pass(capacity, |_| Ok(false))?)
    }

    /// Gives `visit` each chunk of `capacity` rows but the last, which it returns. `visit` says whether to go on.
    ///
    /// The reader's own errors are kept among the findings, since a job can only pass on their text.
    fn pass(
        &self,
        capacity: usize,
        visit: impl FnMut(&Dataset) -> Result<bool> + Send,
    ) -> shrink_core::Result<Dataset> {
        self.chunks(capacity, visit).map_err(|error| {
            let mut findings = self.findings.lock().unwrap();
            let passed = match &error {
                Error::Library(error) => error.clone(),
                Error::Cancelled => shrink_core::Error::Cancelled,
                _ => shrink_core::Error::Source(error.to_string()),
            };
            findings.was_stopped = passed == shrink_core::Error::Cancelled;
            if !matches!(error, Error::Library(_) | Error::Changed) {
                findings.failure.get_or_insert(error);
            }
            passed
        })
    }

    fn chunks(
        &self,
        capacity: usize,
        mut visit: impl FnMut(&Dataset) -> Result<bool> + Send,
    ) -> Result<Dataset> {
        let (mut sheet, mut filled, mut fits) = (Sheet::new(&self.encoder, capacity)?, 0, true);
        let take = |_: &Survey, block: &Block, ()| {
            let mut row = 0;
            while fits && row < block.rows() {
                if filled == capacity {
                    (filled, fits) = (0, visit(sheet.full()?)?);
                }
                let count = (block.rows() - row).min(capacity - filled);
                fits = fits && sheet.put(filled, block, row..row + count).is_ok();
                (row, filled) = (row + count, filled + count);
            }
            Ok(())
        };
        let survey = self.reader.pass(&self.learnt.kinds, None, |_| (), take)?;
        fits &= self.reader.conclude(&survey).is_some_and(|learnt| match self.is_known {
            true => learnt.schema == self.learnt.schema,
            false => learnt.confirms(self.learnt),
        });
        let mut findings = self.findings.lock().unwrap();
        findings.was_stopped = false;
        fits &= findings.survey.as_ref().is_none_or(|before| before.kept == survey.kept);
        (findings.survey, findings.has_strayed) = (Some(survey), findings.has_strayed || !fits);
        if fits { sheet.finish(filled) } else { Err(Error::Changed) }
    }
}

impl Stream for Attempt<'_> {
    fn predictors(&self) -> usize {
        self.encoder.features
    }

    fn replay(
        &self,
        visit: &mut (dyn FnMut(Chunk) -> shrink_core::Result<()> + Send),
    ) -> shrink_core::Result<()> {
        // About 8 MB, or up to 64 MB to give ten rows for each predictor.
        let width = if self.encoder.is_sparse { 1 } else { self.predictors() };
        let capacity = ((1 << 20) / width).max((10 * width).min((1 << 23) / width)).clamp(64, 1 << 16);
        let mut visit =
            |data: &Dataset| visit(Chunk { problem: &data.problem()?, labels: data.labels.as_deref() });
        let last = self.pass(capacity, |data| Ok(visit(data).map(|()| true)?))?;
        visit(&last)
    }
}
