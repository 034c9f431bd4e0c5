//! Lets the thread that started a call stop it, as Ctrl-C does.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Returns an error to stop the running call.
pub type Poll = fn() -> Result<()>;

/// A poll may have to wait for a lock, so short calls never make one.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);

thread_local! {
    static WATCH: Cell<Option<(Poll, Instant)>> = const { Cell::new(None) };
    /// Shared by the threads that are at work on one call.
    static STOP: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// What the other threads of an interrupted call fail with.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
struct Stopped;

/// Runs `work`, calling `poll` on this thread from time to time.
pub fn watch<T>(poll: Poll, work: impl FnOnce() -> T) -> T {
    let outer = WATCH.replace(Some((poll, Instant::now())));
    let result = work();
    WATCH.set(outer);
    result
}

/// Runs `work` as one of several threads: when a poll fails on one, [`check`] fails on all.
pub(crate) fn together<T>(stop: &Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    let outer = STOP.replace(Some(stop.clone()));
    let result = work();
    STOP.set(outer);
    result
}

/// Whether an error only echoes the interrupt of another thread.
pub(crate) fn is_echo(error: &Error) -> bool {
    matches!(error, Error::External(error) if error.is::<Stopped>())
}

/// [`check`], for one in some thousands of a loop's items.
pub fn check_at(item: usize) -> Result<()> {
    if (item + 1).is_multiple_of(1 << 12) { check() } else { Ok(()) }
}

/// Fails if the call should stop. Cheap enough for once in every few thousand rows.
pub fn check() -> Result<()> {
    if STOP.with_borrow(|stop| stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))) {
        return Err(Error::External(Box::new(Stopped)));
    }
    match WATCH.get() {
        Some((poll, last)) if last.elapsed() >= POLL_INTERVAL => {
            WATCH.set(Some((poll, Instant::now())));
            let stop_all = |stop: &Option<Arc<AtomicBool>>| {
                stop.iter().for_each(|stop| stop.store(true, Ordering::Relaxed))
            };
            poll().inspect_err(|_| STOP.with_borrow(stop_all))
        }
        _ => Ok(()),
    }
}
