//! Keeping some address space free, under a limit such as `ulimit -v`.
//!
//! Not every allocation can report failure: the standard library's small ones abort, and so does
//! the C library when it cannot set up a new thread. So the allocations that can report it fail
//! early, while there is still room for those that cannot.

use std::cell::Cell;
use std::time::{Duration, Instant};

use memmap2::MmapOptions;

use crate::error::{Error, Result};

const HEADROOM: usize = 8 << 20;
/// How much a thread may allocate between two checks. A check takes a few microseconds.
const INTERVAL: usize = 1 << 20;
/// Near the limit, the C library may give even the smallest allocation a page of its own.
const PAGE: usize = 4 << 10;

/// Whether this much more could be allocated. The memory is never touched.
pub(crate) fn has_room_for(bytes: usize) -> bool {
    MmapOptions::new().len(bytes).no_reserve_swap().map_anon().is_ok()
}

/// Fails unless there is room for the allocations that cannot report failure.
fn check_headroom() -> Result<()> {
    has_room_for(HEADROOM).then_some(()).ok_or(Error::OutOfMemory { bytes: HEADROOM as u128 })
}

/// The check at the start of a call. Tiny calls in a tight loop would spend most of their time on
/// it, and reuse one another's memory, so it is made at most once a millisecond.
pub(crate) fn check_before_call() -> Result<()> {
    thread_local!(static LAST: Cell<Option<Instant>> = const { Cell::new(None) });
    let now = Instant::now();
    if LAST.get().is_none_or(|last| now - last > Duration::from_millis(1)) {
        check_headroom()?;
        LAST.set(Some(now));
    }
    Ok(())
}

/// Counts an allocation that this thread has just made, and checks the headroom when that is due.
pub(super) fn record(bytes: usize) -> Result<()> {
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(0) });
    UNCHECKED.set(UNCHECKED.get().saturating_add(bytes.max(PAGE)));
    if UNCHECKED.get() >= INTERVAL {
        check_headroom()?;
        UNCHECKED.set(0);
    }
    Ok(())
}
