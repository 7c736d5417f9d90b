//! The memory that a job may use.

use std::sync::OnceLock;

use sysinfo::{MemoryRefreshKind, System};

use crate::{Error, Result};

/// Any machine has this much, so small jobs need not ask.
const SURE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget(Option<u64>);

impl Budget {
    pub fn new(bytes: Option<u64>) -> Self {
        Self(bytes)
    }

    pub fn fits(self, bytes: u64) -> bool {
        (self.0.is_none() && bytes <= SURE) || bytes <= self.bytes()
    }

    pub fn reserve(self, what: &'static str, needed: u64) -> Result<()> {
        if self.fits(needed) { Ok(()) } else { Err(Error::Memory { what, needed, budget: self.bytes() }) }
    }

    fn bytes(self) -> u64 {
        self.0.unwrap_or_else(default_memory_budget)
    }
}

/// The bytes that a job may use beside its data unless it is told otherwise: two thirds of the machine's memory.
///
/// It rests on total memory rather than free, so that the same job takes the same route each time.
pub fn default_memory_budget() -> u64 {
    static MACHINE: OnceLock<u64> = OnceLock::new();
    *MACHINE.get_or_init(|| {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        (total.min(address_space()) / 3 * 2).max(SURE)
    })
}

/// What `ulimit -v` allows, which is the largest number if it sets no limit.
#[cfg(target_os = "linux")]
fn address_space() -> u64 {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the call only writes to `limit`, and leaves it alone if it fails.
    unsafe { libc::getrlimit64(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}

#[cfg(not(target_os = "linux"))]
fn address_space() -> u64 {
    u64::MAX
}
