//! A data set of which only the head has been read, to be streamed or read into memory.
//!
//! The schema depends on every row, but the first rows usually give it. So work starts on that guess, and its first
//! pass checks it. If a later row brings a new level or a cell to fill, the pass goes on learning and the work is redone.

mod attempt;

use shrink_core::{Stream, default_memory_budget};

use self::attempt::Attempt;
use crate::format::HEAD_PIECES;
use crate::reader::Reader;
use crate::roles::Role;
use crate::typing::{Learnt, Survey};
use crate::{Dataset, Encoding, Error, Result, Schema};

/// Numbers of up to this many bytes are quick to hold in memory.
const SMALL: f64 = 32e6;

/// A data set of which only the head has been read.
pub struct Streamed<'a> {
    reader: Reader<'a>,
    head: Survey,
    guess: Option<Learnt>,
}

impl<'a> Streamed<'a> {
    pub(crate) fn new(reader: Reader<'a>) -> Result<Self> {
        let head = reader.survey_head(HEAD_PIECES)?;
        Ok(Self { guess: reader.conclude(&head), reader, head })
    }

    /// The rows that will be kept, judging by the head.
    pub fn estimated_rows(&self) -> usize {
        if self.head.is_complete {
            self.head.kept
        } else {
            (self.head.kept as f64 / self.head.share) as usize
        }
    }

    /// The number of features, judging by the head.
    pub fn predictors(&self) -> usize {
        self.guess.as_ref().map_or_else(|| self.columns(), |guess| guess.schema.encoding.width())
    }

    /// The bytes that [`read`](Self::read) would hold, judging by the head.
    fn estimated_bytes(&self) -> u64 {
        self.bytes(self.guess.as_ref(), self.estimated_rows()) as u64
    }

    /// Whether the rows would take much more memory than the cross-products of ten folds, which a stream needs.
    pub fn pays(&self) -> bool {
        self.estimated_bytes() as f64 > SMALL.max(30.0 * 8.0 * (self.predictors() as f64).powi(2))
    }

    /// Reads all the rows into memory, unless they would take more than two thirds of the machine's.
    pub fn read(&self) -> Result<Dataset> {
        let read = |attempt: &Attempt<'_>| {
            let rows = if attempt.is_known { attempt.learnt.schema.rows } else { self.room() };
            let needed = self.bytes(Some(attempt.learnt), rows);
            match needed > 8.0 * SMALL && needed > default_memory_budget() as f64 {
                true => Err(Error::TooLarge { needed: needed as u64, budget: default_memory_budget() }),
                false => attempt.read(rows),
            }
        };
        // What is far too large is refused without a pass.
        if let needed @ 1_000_000_000.. = self.estimated_bytes()
            && needed / 2 > default_memory_budget()
        {
            return Err(Error::TooLarge { needed, budget: default_memory_budget() });
        }
        let (data, schema) = self.settle(read, Result::is_ok)?;
        Ok(Dataset { schema, ..data? })
    }

    /// Runs `job` on the rows, a chunk at a time, in memory that does not grow with them. It gives the job's result and
    /// the schema, which is that of [`read`](Self::read).
    ///
    /// The job is run a second time if the schema that it was given proves wrong, so it should have no other effect.
    /// Until then, that schema's row count, means and notices are those of the head.
    pub fn run<T, E: From<Error>>(
        &self,
        mut job: impl FnMut(&dyn Stream, &Schema) -> Result<T, E>,
    ) -> Result<(T, Schema), E> {
        // A job that fails after stopping its pass has been cancelled, and is not worth finishing the pass for.
        let mut cancellation = None;
        let work = |attempt: &Attempt<'_>| match job(attempt, &attempt.learnt.named()) {
            Err(error) if attempt.give_up_if_stopped() => {
                cancellation = Some(error);
                Err(Error::Cancelled.into())
            }
            outcome => outcome,
        };
        let (outcome, schema) =
            self.settle(work, |_| true).map_err(|error| cancellation.unwrap_or(error.into()))?;
        Ok((outcome?, schema))
    }

    /// Does `work` under the guess and, unless that was right and its outcome `stands`, under the true schema.
    fn settle<T>(
        &self,
        mut work: impl FnMut(&Attempt<'_>) -> T,
        stands: impl Fn(&T) -> bool,
    ) -> Result<(T, Schema)> {
        let unread = || Survey::new(&self.head.kinds);
        let learnt = match &self.guess {
            Some(known) if self.head.is_complete => known.clone(),
            Some(guess) if !guess.has_gaps => {
                let attempt = Attempt::new(&self.reader, guess, false);
                let outcome = work(&attempt);
                let (survey, has_strayed) = attempt.findings()?;
                let learnt = self.reader.learn(survey.unwrap_or_else(unread))?;
                if learnt.confirms(guess) && !has_strayed && stands(&outcome) {
                    return Ok((outcome, learnt.named()));
                }
                learnt
            }
            _ => self.reader.learn(unread())?,
        };
        let attempt = Attempt::new(&self.reader, &learnt, true);
        let outcome = work(&attempt);
        if attempt.findings()?.1 { Err(Error::Changed) } else { Ok((outcome, learnt.named())) }
    }

    /// The rows to make room for. Too many cost a move of every column, and too few a second pass.
    fn room(&self) -> usize {
        let mut tables = self.reader.tables.iter().map(|(table, _)| table.header.rows);
        let told = tables.try_fold(0, |all: usize, rows| all.checked_add(rows?)).unwrap_or(usize::MAX);
        let estimate = self.estimated_rows();
        estimate.saturating_add(estimate / 8 + 64).min(told).max(1)
    }

    fn columns(&self) -> usize {
        let plan = &self.reader.plan;
        plan.sparse.as_ref().map_or(0, Encoding::width)
            + plan.columns.iter().filter(|column| column.role == Role::Feature).count()
    }

    fn bytes(&self, learnt: Option<&Learnt>, rows: usize) -> f64 {
        // A sparse cell takes 12 bytes, and twice as many again while the matrix is built.
        let row = match learnt.map(|learnt| &learnt.schema) {
            _ if self.reader.plan.sparse.is_some() => {
                36.0 * self.head.entries as f64 / self.head.kept.max(1) as f64
            }
            Some(schema) if schema.encoding.is_sparse() => 36.0 * self.columns() as f64,
            schema => 8.0 * schema.map_or_else(|| self.columns(), |schema| schema.encoding.width()) as f64,
        };
        row * rows as f64
    }
}
