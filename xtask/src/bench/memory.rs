//! Peak heap use, and the bound that it should stay under.
//!
//! The counting allocators on crates.io always count, which makes threads contend for one cache line. This one
//! only reads a flag during timed runs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use super::workload::{FOLDS, Job, Task};
use crate::data::{Data, Entries};
use crate::optimality::Solution;

static COUNTING: AtomicBool = AtomicBool::new(false);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    if COUNTING.load(Relaxed) {
        PEAK.fetch_max(LIVE.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: every call goes to `System` unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as in `alloc`, and `pointer` came from `System`.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Runs `work`, and returns the most heap bytes that it added at any moment. Device memory is not seen.
pub fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    LIVE.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    let result = work();
    COUNTING.store(false, Relaxed);
    (result, PEAK.load(Relaxed) as usize)
}

/// 64 MB + X/4 + moments + factors + result, and X/2 more for a screening copy of dense wide data.
///
/// Moments are a Gram for each fold and for all rows, over every column of tall data and otherwise over the support.
/// There is a factor of the support for each path that can be in progress at once. The other jobs are allowed
/// four matrices on the shorter side of X, for a decomposition and its scratch space.
pub fn bound(task: &Task, data: &Data, solutions: &[Solution]) -> usize {
    let (n, p) = (data.rows, data.columns);
    let supports = solutions.iter().map(|model| model.coefficients.iter().filter(|&&b| b != 0.0).count());
    let (grams, support, scores) = match task.job {
        Job::Path | Job::Single => (1, supports.clone().max().unwrap_or(0), 0),
        Job::Cv => (FOLDS + 1, n.min(p), task.alphas.len() * task.n_lambda),
        Job::Predict => (0, 0, 0),
        _ => (4, n.min(p), 0),
    };
    let moments = grams * if n > p { p * p } else { support * support };
    let factors = rayon::current_num_threads().min(grams * task.alphas.len()) * support * support;
    // An index and a value per coefficient; λ, mean and standard error per score.
    let result = 2 * supports.sum::<usize>() + 3 * scores;
    let screening = if p > n && matches!(data.x, Entries::ColumnMajor(_)) { data.bytes() / 2 } else { 0 };
    64_000_000 + data.bytes() / 4 + screening + size_of::<f64>() * (moments + factors + result)
}
