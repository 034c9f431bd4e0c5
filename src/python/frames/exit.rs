//! Stops other threads at a safe place when the interpreter exits. `pivotry._exit` says why.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};

use pyo3::prelude::*;

static EXITING: OnceLock<ThreadId> = OnceLock::new();
static HALTED: AtomicUsize = AtomicUsize::new(0);

/// Has every other thread halt at its next [`checkpoint`], and says how many have so far.
#[pyfunction]
pub fn halt_other_threads() -> usize {
    EXITING.get_or_init(|| thread::current().id());
    HALTED.load(Ordering::Relaxed)
}

/// For a thread without the GIL. Never returns if another thread is ending the interpreter.
pub fn checkpoint() {
    if EXITING.get().is_some_and(|&exiting| exiting != thread::current().id()) {
        HALTED.fetch_add(1, Ordering::Relaxed);
        loop {
            thread::park();
        }
    }
}
