//! The threads that help a calling thread.
//!
//! Each calling thread has helpers of its own, so calls never queue behind one another, and there
//! is no lock for a forked child to inherit.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::memory::has_room_for;

/// How long a thread waits awake. The next loop of a call usually comes sooner, and waking a
/// thread takes as long as a short loop does.
const PATIENCE: Duration = Duration::from_micros(500);
/// For this much of that time it keeps its core, as giving that up takes longer than many waits.
const SPIN: Duration = Duration::from_micros(10);
const TICK: Duration = Duration::from_millis(10);
/// The address space that a new thread may take: its stack, and twice the 64 MB that glibc sets
/// aside for its allocations. A thread that starts without it can abort the process.
const BYTES_PER_THREAD: usize = 132 << 20;

thread_local! {
    /// When this thread last had work that helpers could share.
    static LAST_DEMAND: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Whether such work comes often enough to keep the helpers awake. Asking counts as having some.
pub(super) fn is_in_demand() -> bool {
    let now = Instant::now();
    LAST_DEMAND.replace(Some(now)).is_some_and(|last| now - last < PATIENCE)
}

struct Pool {
    /// Only `drop` takes them.
    threads: Option<ThreadPool>,
    process: u32,
}

impl Pool {
    /// `None` if the system has no threads to give, or no room for them.
    fn new(helpers: usize) -> Option<Self> {
        has_room_for(helpers.saturating_mul(BYTES_PER_THREAD)).then_some(())?;
        let builder = ThreadPoolBuilder::new().thread_name(|_| "corrindex".into());
        let threads = builder.num_threads(helpers).build().ok()?;
        // Each thread sets itself up now, while the room is still there.
        threads.broadcast(|_| ());
        Some(Self { threads: Some(threads), process: std::process::id() })
    }

    fn threads(&self, helpers: usize) -> Option<&ThreadPool> {
        let is_own = self.process == std::process::id();
        self.threads.as_ref().filter(|threads| is_own && threads.current_num_threads() >= helpers)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A forked child has the pool without its threads, which may have held its locks.
        if self.process != std::process::id() {
            std::mem::forget(self.threads.take());
        }
    }
}

/// Runs `worker` on this thread and on up to `helpers` others. While this one waits for them, it
/// calls `watch` every few milliseconds.
pub(super) fn run(helpers: usize, worker: &(dyn Fn() + Sync), watch: &dyn Fn()) {
    thread_local!(static POOL: Cell<Option<Pool>> = const { Cell::new(None) });
    // Taken out, as a monitor may start another call on this thread.
    let kept = POOL.take().filter(|pool| pool.threads(helpers).is_some());
    let pool = kept.or_else(|| Pool::new(helpers));
    let Some(threads) = pool.as_ref().and_then(|pool| pool.threads(helpers)) else {
        return worker();
    };
    let (busy, caller) = (AtomicUsize::new(helpers), thread::current());
    threads.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                let _done = Done { busy: &busy, caller: &caller };
                worker();
                stay_awake();
            });
        }
        worker();
        let started = Instant::now();
        while busy.load(Relaxed) > 0 {
            if started.elapsed() < SPIN {
                std::hint::spin_loop();
            } else if started.elapsed() < PATIENCE {
                thread::yield_now();
            } else {
                thread::park_timeout(TICK);
                watch();
            }
        }
    });
    POOL.set(pool);
    LAST_DEMAND.set(Some(Instant::now()));
}

/// Counts a helper out, even if it panics.
struct Done<'a> {
    busy: &'a AtomicUsize,
    caller: &'a Thread,
}

impl Drop for Done<'_> {
    fn drop(&mut self) {
        self.busy.fetch_sub(1, Relaxed);
        self.caller.unpark();
    }
}

/// Has this helper look for work for a while after its present job, instead of sleeping.
fn stay_awake() {
    thread_local!(static UNTIL: Cell<Option<Instant>> = const { Cell::new(None) });
    rayon_core::spawn(|| {
        // If it is looking already, this job runs within that loop, and only extends it.
        if UNTIL.replace(Some(Instant::now() + PATIENCE)).is_none() {
            while let Some(left) =
                UNTIL.get().and_then(|until| until.checked_duration_since(Instant::now()))
            {
                rayon_core::yield_now();
                if left > PATIENCE - SPIN { std::hint::spin_loop() } else { thread::yield_now() }
            }
            UNTIL.set(None);
        }
    });
}
