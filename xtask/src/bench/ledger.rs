//! The peers' times from earlier runs, so that tuning our own code need not wait for them again.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Failure;
use super::peers::Peer;
use super::report::Row;
use super::workload::Task;

/// Rows by peer, mode, thread count and task: a change to any of them makes a new entry.
pub struct Ledger<'a> {
    file: Option<&'a Path>,
    rows: BTreeMap<String, Row>,
}

impl<'a> Ledger<'a> {
    /// Reads `file` if it exists. With no file, nothing is kept.
    pub fn open(file: Option<&'a Path>) -> Result<Self> {
        let read = |file| -> Result<_> { Ok(serde_json::from_slice(&fs::read(file)?)?) };
        let rows = match file {
            Some(file) if file.exists() => {
                read(file).with_context(|| format!("cannot read peers' times from {}", file.display()))?
            }
            _ => BTreeMap::new(),
        };
        Ok(Self { file, rows })
    }

    /// The row that was saved, marked as reused, or else the outcome of `time`, which is saved if it has a time.
    pub fn recall_or_time(
        &mut self,
        task: &Task,
        peer: &Peer,
        mode: &str,
        time: impl FnOnce() -> Result<Row, Failure>,
    ) -> Result<Result<Row, Failure>> {
        let Some(file) = self.file else {
            return Ok(time());
        };
        let key = format!("{} ({mode}), {} threads, {task:?}", peer.name, rayon::current_num_threads());
        if let Some(row) = self.rows.get(&key) {
            return Ok(Ok(Row { reused: true, ..row.clone() }));
        }
        let row = match time() {
            Ok(row) => row,
            Err(Failure::GaveUp(patience)) => Row::given_up(patience),
            failure => return Ok(failure),
        };
        self.rows.insert(key, row.clone());
        shrink_io::write_atomic(file, &serde_json::to_vec_pretty(&self.rows)?)?;
        Ok(Ok(row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::peers;
    use crate::bench::workload::{Job, Workload};

    #[test]
    fn a_time_is_reused_only_for_the_same_task_and_mode() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("times.json");
        let time = |rows, mode, seconds| {
            let task = Workload::new("", Job::Path, rows, 5).task;
            let mut ledger = Ledger::open(Some(&file)).unwrap();
            let row =
                ledger.recall_or_time(&task, peers::glmnet(), mode, || Ok(Row { seconds, ..Row::default() }));
            row.unwrap().map(|row| (row.seconds, row.reused)).unwrap()
        };
        assert_eq!(time(100, "naive", 1.0), (1.0, false));
        assert_eq!(time(101, "naive", 2.0), (2.0, false));
        assert_eq!(time(100, "covariance", 3.0), (3.0, false));
        assert_eq!(time(100, "naive", 4.0), (1.0, true));
    }
}
