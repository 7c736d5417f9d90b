//! One pass over the rows: pieces are cut in order, typed side by side, and taken in order.
//!
//! A fixed number of blocks go round, each as a task, so memory is bounded and no thread ever waits for room. Whichever
//! thread finishes the block that is due takes it, and any that are ready after it, and sends them round again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::Scope;

use crate::format::{Mode, Pieces};
use crate::reader::Reader;
use crate::typing::{Block, Kind, Survey};
use crate::{Error, Result};

/// The pieces of all blocks together hold about this much text at most.
const TEXT_IN_FLIGHT: usize = 1 << 25;

type Take<'a, T> = dyn FnMut(&Survey, &Block, T) -> Result<()> + Send + 'a;

struct Pass<'a, T> {
    reader: &'a Reader<'a>,
    kinds: &'a [Kind],
    limit: Option<usize>,
    prepare: &'a (dyn Fn(&Block) -> T + Sync),
    /// The columns that the survey no longer reads.
    retired: Vec<AtomicBool>,
    has_failed: AtomicBool,
    cutter: Mutex<Cutter<'a>>,
    queue: Mutex<Queue<T>>,
    taker: Mutex<(Survey, &'a mut Take<'a, T>, Result<()>)>,
}

#[derive(Default)]
struct Cutter<'a> {
    table: usize,
    pieces: Option<Pieces<'a>>,
    count: usize,
}

/// The table that a piece is from, and the bytes of all tables up to its end.
type Origin = (usize, u64);
/// A block, with the bytes up to its end and what was prepared from it.
type Done<T> = (Block, Result<(u64, T)>);

struct Queue<T> {
    ready: BTreeMap<usize, Done<T>>,
    due: usize,
    is_being_taken: bool,
}

impl Reader<'_> {
    /// Reads the first `limit` pieces, or all. `prepare` runs on any thread, and `take` sees the blocks in order,
    /// each just after the survey has.
    pub fn pass<T: Send>(
        &self,
        kinds: &[Kind],
        limit: Option<usize>,
        prepare: impl Fn(&Block) -> T + Sync,
        mut take: impl FnMut(&Survey, &Block, T) -> Result<()> + Send,
    ) -> Result<Survey> {
        let pass = Pass {
            reader: self,
            kinds,
            limit,
            prepare: &prepare,
            retired: kinds.iter().map(|_| AtomicBool::new(false)).collect(),
            has_failed: AtomicBool::new(false),
            cutter: Mutex::default(),
            queue: Mutex::new(Queue { ready: BTreeMap::new(), due: 0, is_being_taken: false }),
            taker: Mutex::new((Survey::new(kinds), &mut take, Ok(()))),
        };
        // A table of one piece starts no thread.
        let (mut block, mut size) = (Some(Block::default()), 1);
        for _ in 0..2 {
            if let Some((number, done)) = block.take().and_then(|block| pass.work(block)) {
                size = size.max(done.0.cells.piece.end).max(8 * done.0.cells.values.len());
                pass.deliver(number, done, |free| block = Some(free));
            }
        }
        if let Some(block) = block {
            let count = (TEXT_IN_FLIGHT / size).clamp(2, 2 * rayon::current_num_threads() + 4);
            let blocks = [block].into_iter().chain(std::iter::repeat_with(Block::default)).take(count);
            rayon::scope(|scope| blocks.for_each(|block| pass.spawn(scope, block)));
        }
        let is_complete = pass.cutter.into_inner().unwrap().table == self.tables.len();
        let (mut survey, _, outcome) = pass.taker.into_inner().unwrap();
        outcome?;
        if is_complete && survey.rows == 0 {
            return Err(Error::Empty { file: self.tables[0].0.file.into() });
        }
        survey.is_complete = is_complete;
        Ok(survey)
    }
}

impl<'a, T: Send> Pass<'a, T> {
    fn spawn<'s>(&'s self, scope: &Scope<'s>, block: Block) {
        scope.spawn(move |scope| {
            if let Some((number, done)) = self.work(block) {
                self.deliver(number, done, |free| self.spawn(scope, free));
            }
        });
    }

    /// Fills `block` from the next piece, and gives that piece's number.
    fn work(&self, mut block: Block) -> Option<(usize, Done<T>)> {
        let plan = &self.reader.plan;
        let mode = |(slot, kind): (usize, &Kind)| match kind {
            _ if self.retired[slot].load(Relaxed) => Mode::Skip,
            Kind::Numbers { decimal_comma } if plan.id != Some(slot) => {
                Mode::Numbers(if *decimal_comma { b',' } else { b'.' })
            }
            _ => Mode::Text,
        };
        block.cells.modes = self.kinds.iter().enumerate().map(mode).collect();
        block.cells.weights = plan.weights;

        let mut cutter = self.cutter.lock().unwrap();
        let number = cutter.count;
        if self.has_failed.load(Relaxed) || self.limit.is_some_and(|limit| number > limit) {
            return None;
        }
        let origin = self.cut(&mut cutter, &mut block).transpose()?;
        cutter.count += 1;
        // One piece past the limit is cut, to learn whether there is more.
        if self.limit == Some(number) {
            return None;
        }
        self.has_failed.fetch_or(origin.is_err(), Relaxed);
        drop(cutter);

        let outcome = origin.and_then(|(table, bytes)| {
            let (table, slots) = &self.reader.tables[table];
            block.cells.place = table.place.clone();
            table.format.split(slots, &mut block.cells)?;
            block.type_cells(plan, self.kinds)?;
            Ok((bytes, (self.prepare)(&block)))
        });
        Some((number, (block, outcome)))
    }

    fn cut(&self, cutter: &mut Cutter<'a>, block: &mut Block) -> Result<Option<Origin>> {
        while let Some((table, slots)) = self.reader.tables.get(cutter.table) {
            let pieces = match &mut cutter.pieces {
                Some(pieces) => pieces,
                none => none.insert(table.format.pieces(slots)?),
            };
            if let Some(share) = pieces(&mut block.cells)? {
                let before: u64 =
                    self.reader.tables[..cutter.table].iter().map(|(table, _)| table.size).sum();
                return Ok(Some((cutter.table, before + (share.min(1.0) * table.size as f64) as u64)));
            }
            (cutter.table, cutter.pieces) = (cutter.table + 1, None);
        }
        Ok(None)
    }

    /// Queues a block. Unless another thread is at it, takes those that are due and gives them to `free`.
    fn deliver(&self, number: usize, done: Done<T>, mut free: impl FnMut(Block)) {
        let mut queue = self.queue.lock().unwrap();
        queue.ready.insert(number, done);
        if std::mem::replace(&mut queue.is_being_taken, true) {
            return;
        }
        while let Some((block, prepared)) = {
            let due = queue.due;
            queue.ready.remove(&due)
        } {
            queue.due += 1;
            drop(queue);
            let (survey, take, outcome) = &mut *self.taker.lock().unwrap();
            if outcome.is_ok() {
                *outcome = prepared.and_then(|(bytes, prepared)| {
                    self.survey(survey, &block, bytes)?;
                    take(survey, &block, prepared)
                });
                self.has_failed.fetch_or(outcome.is_err(), Relaxed);
                free(block);
            }
            queue = self.queue.lock().unwrap();
        }
        queue.is_being_taken = false;
    }

    fn survey(&self, survey: &mut Survey, block: &Block, bytes: u64) -> Result<()> {
        let total: u64 = self.reader.tables.iter().map(|(table, _)| table.size).sum();
        if self.limit.is_none() && !(self.reader.input.watch)(bytes, total) {
            return Err(Error::Cancelled);
        }
        survey.share = bytes as f64 / total as f64;
        survey.absorb(&self.reader.plan, block)?;
        self.retired
            .iter()
            .zip(&survey.columns)
            .for_each(|(flag, tally)| flag.store(tally.is_retired, Relaxed));
        Ok(())
    }
}
