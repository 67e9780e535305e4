//! The process-wide thread limit.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Zero until first use.
static LIMIT: AtomicUsize = AtomicUsize::new(0);

/// The most threads that a call uses.
///
/// Until [`set_num_threads`] is called, this is the first positive number among
/// `CORRINDEX_NUM_THREADS` and `OMP_NUM_THREADS`, or else the count of usable cores.
///
/// ```
/// assert!(corrindex::num_threads() >= 1);
/// ```
pub fn num_threads() -> usize {
    if LIMIT.load(Relaxed) == 0 {
        // Losing this race means that another thread has set the limit.
        let _ = LIMIT.compare_exchange(0, default_limit(), Relaxed, Relaxed);
    }
    LIMIT.load(Relaxed)
}

/// Sets the most threads that later calls use.
///
/// ```
/// corrindex::set_num_threads(std::num::NonZeroUsize::MIN);
/// assert_eq!(corrindex::num_threads(), 1);
/// ```
pub fn set_num_threads(limit: NonZeroUsize) {
    LIMIT.store(limit.get(), Relaxed);
}

fn default_limit() -> usize {
    // OpenMP allows a list, one count per level of nesting.
    let read = |name| std::env::var(name).ok()?.split(',').next()?.trim().parse().ok();
    read("CORRINDEX_NUM_THREADS")
        .or_else(|| read("OMP_NUM_THREADS"))
        .or_else(|| std::thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
}
