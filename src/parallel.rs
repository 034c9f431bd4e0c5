//! The thread pool. Work is cut by the data, never by the thread count, so results repeat.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Result, interrupt};

/// Below this many rows or cells, waking another thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 15;

/// So many rows make a task of a long, even job.
pub const PIECE: usize = 1 << 16;

thread_local! {
    static INSIDE_MAP: Cell<bool> = const { Cell::new(false) };
}

/// The threads that help the calling one.
struct Helpers {
    process: u32,
    pool: Option<ThreadPool>,
}

impl Helpers {
    fn start() -> Self {
        let asked = std::env::var("PIVOTRY_MAX_THREADS").ok().and_then(|n| n.trim().parse().ok());
        let threads =
            asked.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let builder = ThreadPoolBuilder::new().thread_name(|i| format!("pivotry-{i}"));
        let pool = (threads > 1).then(|| builder.num_threads(threads - 1).build().ok()).flatten();
        Self { process: std::process::id(), pool }
    }

    /// Threads do not survive `fork`, and a lock might stay held across it. So this takes no lock,
    /// and a child process starts helpers of its own.
    fn of_this_process() -> &'static Self {
        static CURRENT: AtomicPtr<Helpers> = AtomicPtr::new(std::ptr::null_mut());
        // SAFETY: the pointer is null or comes from `Box::leak`, and is never freed or written to.
        match unsafe { CURRENT.load(Ordering::Acquire).as_ref() } {
            Some(helpers) if helpers.process == std::process::id() => helpers,
            _ => {
                let helpers: &'static Self = Box::leak(Box::new(Self::start()));
                CURRENT.store(std::ptr::from_ref(helpers).cast_mut(), Ordering::Release);
                helpers
            }
        }
    }
}

/// Whether so many rows or cells are worth sharing among threads.
pub fn pays(work: usize) -> bool {
    work >= PARALLEL_WORK
}

/// Applies `task` to each item and returns the results in order, or the first item's error.
///
/// `work` is about how many rows or cells all the items cover. Small work, and a `map` inside a
/// parallel one, stays on the calling thread. Interrupts are answered between items.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: usize,
    task: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let items: Vec<I> = items.into_iter().collect();
    let count = items.len();
    // Looking at the clock, or taking a lock, would take longer than a tiny item does.
    let at_once = if count > 256 && work < 256 * count { 64 } else { 1 };
    let run = |(at, item): (usize, I)| {
        if at.is_multiple_of(at_once) {
            interrupt::check()?;
        }
        task(item)
    };
    let worthwhile = count > 1 && pays(work) && !INSIDE_MAP.get();
    let Some(pool) = worthwhile.then(|| Helpers::of_this_process().pool.as_ref()).flatten() else {
        return items.into_iter().enumerate().map(run).collect();
    };

    let mut results: Vec<Option<Result<T>>> = (0..count).map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().enumerate().zip(&mut results));
    let failed = AtomicBool::new(false);
    share(pool, count, &|| {
        let mut taken = Vec::with_capacity(at_once);
        while !failed.load(Ordering::Relaxed) {
            taken.extend(
                queue.lock().unwrap_or_else(PoisonError::into_inner).by_ref().take(at_once),
            );
            if taken.is_empty() {
                break;
            }
            if taken.drain(..).any(|(item, result)| result.insert(run(item)).is_err()) {
                failed.store(true, Ordering::Relaxed);
            }
        }
    })?;
    // Items are taken in order, so every item before a failed one has its result.
    results
        .into_iter()
        .flatten()
        .filter(|result| !result.as_ref().is_err_and(interrupt::is_echo))
        .collect()
}

/// Runs two tasks as [`map`] would.
pub fn both(
    work: usize,
    mut first: impl FnMut() -> Result<()> + Send,
    mut second: impl FnMut() -> Result<()> + Send,
) -> Result<()> {
    let tasks: [&mut (dyn FnMut() -> Result<()> + Send); 2] = [&mut first, &mut second];
    map(tasks, work, |task| task()).map(drop)
}

/// Memory that has no values yet.
pub type Room<'a, T> = &'a mut [MaybeUninit<T>];

/// A vector of consecutive parts. Each has a length and an item, from which `write` fills its room
/// and gives that back. Zeroing it all first would be a long pass on one thread.
pub fn fill<I: Send, T: Copy + Send>(
    parts: impl IntoIterator<Item = (usize, I)>,
    write: impl Fn(I, Room<T>) -> Result<&mut [T]> + Sync,
) -> Result<Vec<T>> {
    let parts: Vec<_> = parts.into_iter().collect();
    let len = parts.iter().map(|part| part.0).sum();
    let mut all = Vec::with_capacity(len);
    let mut rest = &mut all.spare_capacity_mut()[..len];
    let parts =
        parts.into_iter().filter_map(|(len, item)| Some((item, rest.split_off_mut(..len)?)));
    map(parts, len / 2, |(item, room)| {
        let place = (room.as_ptr().addr(), room.len());
        let written = write(item, room)?;
        assert_eq!((written.as_ptr().addr(), written.len()), place);
        Ok(())
    })?;
    // SAFETY: the parts cover this length, and each has been seen as a slice of values.
    unsafe { all.set_len(len) };
    Ok(all)
}

/// Fills `room` with zeros, which also brings it into cache.
pub fn zeroed<T: Copy + Default>(room: Room<'_, T>) -> &mut [T] {
    room.fill(MaybeUninit::new(T::default()));
    // SAFETY: all of it has just been written.
    unsafe { room.assume_init_mut() }
}

/// Runs `drain` on the calling thread and on as many helpers as `items` can keep busy.
fn share(pool: &ThreadPool, items: usize, drain: &(dyn Fn() + Sync)) -> Result<()> {
    let stop = &Arc::new(AtomicBool::new(false));
    let drain_inside = || {
        INSIDE_MAP.set(true);
        interrupt::together(stop, drain);
        INSIDE_MAP.set(false);
    };
    let (at_work, all_done) = mpsc::channel::<()>();
    pool.in_place_scope(|scope| {
        for at_work in std::iter::repeat_n(at_work, pool.current_num_threads().min(items - 1)) {
            scope.spawn(|_| {
                drain_inside();
                drop(at_work);
            });
        }
        drain_inside();
        // Only this thread can see an interrupt, so it keeps looking while the others finish.
        while !stop.load(Ordering::Relaxed)
            && all_done.recv_timeout(interrupt::POLL_INTERVAL) == Err(RecvTimeoutError::Timeout)
        {
            interrupt::together(stop, interrupt::check)?;
        }
        Ok(())
    })
}

/// Cuts `range` into consecutive ranges of `step`; the last may be shorter.
pub fn ranges(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = range.end;
    range.step_by(step).map(move |start| start..end.min(start.saturating_add(step)))
}
