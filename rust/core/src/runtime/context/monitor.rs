//! Progress and cancellation.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::Instant;

use crate::error::{Error, Result};

const INTERVAL_MS: u64 = 50;

/// Calls a function about every 50 ms of a long call, with the fraction of the work done.
///
/// The function runs only on the thread that made the monitor, which should be the one that
/// makes the call. If it breaks, the call ends with [`Error::Interrupted`].
///
/// ```
/// use std::ops::ControlFlow;
/// use corrindex::{Context, Monitor};
///
/// let show = |fraction: f32| {
///     println!("{:.0}%", 100.0 * fraction);
///     ControlFlow::Continue(())
/// };
/// let monitor = Monitor::new(&show);
/// let a = ndarray::Array2::<f64>::eye(3);
/// Context::new()?.with_monitor(&monitor).corr_index(&a, &a)?;
/// # Ok::<(), corrindex::Error>(())
/// ```
pub struct Monitor<'a> {
    callback: &'a (dyn Fn(f32) -> ControlFlow<()> + Sync),
    owner: ThreadId,
    started: Instant,
    next_call_ms: AtomicU64,
    /// The bits of a non-negative `f32`, which order as the numbers do.
    fraction: AtomicU32,
    stopped: AtomicBool,
}

impl fmt::Debug for Monitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor")
            .field("fraction", &f32::from_bits(self.fraction.load(Relaxed)))
            .field("stopped", &self.stopped)
            .finish_non_exhaustive()
    }
}

impl<'a> Monitor<'a> {
    /// A monitor for one call.
    pub fn new(callback: &'a (dyn Fn(f32) -> ControlFlow<()> + Sync)) -> Self {
        Self {
            callback,
            owner: thread::current().id(),
            started: Instant::now(),
            next_call_ms: INTERVAL_MS.into(),
            fraction: 0.into(),
            stopped: false.into(),
        }
    }

    fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// Adds `step` to the fraction, within a stretch of it, and polls.
    pub(super) fn advance(&self, step: f32, (start, end): (f32, f32)) -> Result<()> {
        let add =
            |bits: u32| Some(bits.max((f32::from_bits(bits).max(start) + step).min(end).to_bits()));
        let _ = self.fraction.fetch_update(Relaxed, Relaxed, add);
        self.poll(start)
    }

    pub(super) fn poll(&self, fraction: f32) -> Result<()> {
        if fraction.to_bits() > self.fraction.load(Relaxed) {
            self.fraction.fetch_max(fraction.to_bits(), Relaxed);
        }
        if self.stopped.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        if thread::current().id() == self.owner
            && self.elapsed_ms() >= self.next_call_ms.load(Relaxed)
        {
            let verdict = (self.callback)(f32::from_bits(self.fraction.load(Relaxed)));
            self.next_call_ms.store(self.elapsed_ms() + INTERVAL_MS, Relaxed);
            if verdict.is_break() {
                self.stopped.store(true, Relaxed);
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    }
}
