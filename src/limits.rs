//! How large a call may grow before it is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Output columns of one pivot.
    pub columns: usize,
    /// What one pivot holds, state and result. `None` is the memory that is free.
    pub bytes: Option<usize>,
    /// Input rows that a dynamic pivot may read.
    pub rows: Option<u64>,
    /// Dynamic pivots along one nesting path of a query.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { columns: 100_000, bytes: None, rows: None, depth: 8 }
    }
}

impl Limits {
    /// Refuses a pivot that has at least `columns` output columns, if that is too many.
    pub fn check_columns(&self, columns: usize) -> Result<()> {
        if columns <= self.columns {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "the pivot would have at least {columns} columns, over the limit of {}. List the \
             columns that you need, keep the commonest with pv.top, or raise the limit with \
             limits=pv.Limits(columns=...)",
            self.columns
        )))
    }
}

/// Counts the bytes that a call holds against its limit. Clones share one count.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    limit: Option<usize>,
    /// Without a limit, how much may be held before the system is asked again.
    granted: AtomicUsize,
    held: AtomicUsize,
}

/// Asking the system takes longer than a small call does, so this much is granted unasked.
const ALWAYS_FREE: usize = 32 << 20;

impl Budget {
    /// `None` is the memory that this machine or container has free.
    pub fn new(limit: Option<usize>) -> Self {
        let granted = AtomicUsize::new(ALWAYS_FREE);
        Self(Arc::new(Account { limit, granted, held: AtomicUsize::new(0) }))
    }

    /// Sets `bytes` aside, before they are allocated, until the claim is dropped.
    pub fn claim(&self, bytes: usize, purpose: impl FnOnce() -> String) -> Result<Claim> {
        let mut claim = self.empty_claim();
        claim.resize(bytes, purpose)?;
        Ok(claim)
    }

    /// Whether a claim of `bytes` would be granted now.
    pub fn has_room(&self, bytes: usize) -> bool {
        self.claim(bytes, String::new).is_ok()
    }

    pub fn held(&self) -> usize {
        self.0.held.load(Ordering::Relaxed)
    }

    pub fn empty_claim(&self) -> Claim {
        Claim { budget: self.clone(), bytes: 0 }
    }
}

#[derive(Debug)]
pub struct Claim {
    budget: Budget,
    bytes: usize,
}

impl Claim {
    /// `purpose` starts the error message: "a result of 9 rows and 9 columns".
    pub fn resize(&mut self, bytes: usize, purpose: impl FnOnce() -> String) -> Result<()> {
        let account = &self.budget.0;
        if bytes <= self.bytes {
            account.held.fetch_sub(self.bytes - bytes, Ordering::Relaxed);
            self.bytes = bytes;
            return Ok(());
        }
        let more = bytes - self.bytes;
        let held = account.held.load(Ordering::Relaxed);
        let total = held.saturating_add(more);
        let (limit, source) = match account.limit {
            Some(limit) => (limit, "the limit"),
            None if total <= account.granted.load(Ordering::Relaxed) => (total, ""),
            None => {
                // Others use memory too, so the question comes again when half of it is claimed.
                let free = free_memory();
                account.granted.store(held.saturating_add(free / 2), Ordering::Relaxed);
                (held.saturating_add(free), "the free memory")
            }
        };
        if total > limit {
            return Err(Error::Limit(format!(
                "{} needs {total} bytes in all, over {source} of {limit} bytes. Ask for fewer rows \
                 or columns, or raise the limit with limits=pv.Limits(bytes=...)",
                purpose()
            )));
        }
        account.held.fetch_add(more, Ordering::Relaxed);
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.budget.0.held.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// What this process can still take, less a tenth for what goes unclaimed. Unlimited on a platform
/// that cannot tell.
fn free_memory() -> usize {
    let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) else {
        return usize::MAX;
    };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let memory = ProcessRefreshKind::nothing().with_memory();
    let _ = system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    let process = system.process(pid);
    // A container's own figure for free memory leaves out file cache, which it would give up.
    let in_container = (process.and_then(Process::cgroup_limits))
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    // The allocator reserves addresses well ahead of their use.
    let in_address_space = address_space()
        .saturating_sub(process.map_or(0, Process::virtual_memory) + (256 << 20))
        / 2;
    let free = system.available_memory().min(in_container).min(in_address_space);
    usize::try_from(free - free / 10).unwrap_or(usize::MAX)
}

/// The cap that `ulimit -v` sets.
fn address_space() -> u64 {
    #[cfg(unix)]
    if let Ok(cap) = rlimit::Resource::AS.get_soft() {
        return cap;
    }
    u64::MAX
}
