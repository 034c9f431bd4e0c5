//! Lets the thread that started a call stop it, as Ctrl-C does.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Result;

/// Returns an error to stop the running call.
pub type Poll = fn() -> Result<()>;

/// A poll may have to wait for a lock, so short calls never make one.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

thread_local! {
    static WATCH: Cell<Option<(Poll, Instant)>> = const { Cell::new(None) };
}

/// Runs `work`, calling `poll` on this thread from time to time.
pub fn watch<T>(poll: Poll, work: impl FnOnce() -> T) -> T {
    let outer = WATCH.replace(Some((poll, Instant::now())));
    let result = work();
    WATCH.set(outer);
    result
}

/// Fails if the call should stop. Cheap enough for once in every few thousand rows.
pub fn check() -> Result<()> {
    match WATCH.get() {
        Some((poll, last)) if last.elapsed() >= POLL_INTERVAL => {
            WATCH.set(Some((poll, Instant::now())));
            poll()
        }
        _ => Ok(()),
    }
}
