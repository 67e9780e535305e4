//! How a call runs: its back end, its threads, and who may watch or stop it.

mod explain;
mod monitor;
mod parallel;
mod pool;
mod stage;
mod threads;

pub use monitor::Monitor;
pub(crate) use parallel::{lock, spans};
pub(crate) use stage::Stage;
pub use threads::{num_threads, set_num_threads};

use std::fmt;

use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::memory::check_before_call;

/// The settings of a call. Every job of this crate is also a method here. The plain functions, and
/// the methods of results, run with [`Context::new`].
///
/// No setting changes a result by more than rounding, and the thread count changes no bit.
///
/// ```
/// use corrindex::{Backend, Context};
///
/// let a = ndarray::Array2::<f64>::eye(3);
/// let context = Context::new()?.with_threads(1).with_backend(Backend::named("portable")?);
/// assert_eq!(context.corr_index(&a, &a)?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) backend: Backend,
    threads: usize,
    monitor: Option<&'a Monitor<'a>>,
    /// The stretch of the whole call's progress, from 0 to 1, that this context's work covers.
    progress: (f32, f32),
    explains: bool,
    #[cfg(test)]
    pub(crate) probe: Option<&'a crate::testing::Probe>,
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("backend", &self.backend.name())
            .field("threads", &self.threads)
            .field("monitor", &self.monitor)
            .finish_non_exhaustive()
    }
}

impl<'a> Context<'a> {
    /// The [selected](Backend::selected) back end, with [`num_threads`] threads.
    ///
    /// # Errors
    /// Those of [`Backend::selected`].
    pub fn new() -> Result<Self> {
        Ok(Self {
            backend: Backend::selected()?,
            threads: num_threads(),
            monitor: None,
            progress: (0.0, 1.0),
            explains: explain::start(),
            #[cfg(test)]
            probe: None,
        })
    }

    /// Uses this back end.
    #[must_use]
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Uses at most this many threads, the calling one included.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Reports to `monitor`, which may stop the call.
    #[must_use]
    pub fn with_monitor(self, monitor: &'a Monitor<'a>) -> Self {
        Self { monitor: Some(monitor), ..self }
    }

    /// Fails if the process is so near a limit on its memory that a call could abort it. A long
    /// call checks this by itself as it goes; a host that must not abort calls it beforehand too.
    ///
    /// ```
    /// corrindex::Context::new()?.check_memory()?;
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if less than 8 MB is left.
    #[doc(hidden)]
    pub fn check_memory(&self) -> Result<()> {
        check_before_call()
    }

    /// The context for work that takes this one's progress from `start` to `end`.
    pub(crate) fn phase(self, start: f32, end: f32) -> Self {
        Self { progress: (self.overall(start), self.overall(end)), ..self }
    }

    /// The context for work whose progress is not worth reporting.
    pub(crate) fn without_progress(self) -> Self {
        self.phase(0.0, 0.0)
    }

    fn overall(&self, fraction: f32) -> f32 {
        self.progress.0 + fraction * (self.progress.1 - self.progress.0)
    }

    /// Records that `done` of `total` steps are over, and fails if the call is to stop.
    pub(crate) fn report(&self, done: usize, total: usize) -> Result<()> {
        let fraction = done as f32 / total.max(1) as f32;
        self.monitor.map_or(Ok(()), |monitor| monitor.poll(self.overall(fraction)))
    }

    /// Records that this `share` more of the work is done, and fails if the call is to stop. Only
    /// the few loops that take most of a call's time say so.
    pub(crate) fn advance(&self, share: f64) -> Result<()> {
        let (start, end) = self.progress;
        self.monitor
            .map_or(Ok(()), |monitor| monitor.advance(share as f32 * (end - start), self.progress))
    }

    /// Fails if the call is to stop. A long job calls this every few milliseconds.
    pub(crate) fn check(&self) -> Result<()> {
        self.report(0, 1)
    }

    /// Lets a test, or a user who has asked, see that `stage` ran.
    #[inline]
    pub(crate) fn note(&self, stage: Stage) {
        #[cfg(test)]
        self.probe.inspect(|probe| probe.note(stage));
        if self.explains {
            explain::stage(stage);
        }
    }

    /// Tells a user who has asked the figures behind a choice.
    #[inline]
    pub(crate) fn explain(&self, detail: fmt::Arguments) {
        if self.explains {
            explain::detail(detail);
        }
    }

    /// The context for one of many like items, which says nothing of its progress or its plan.
    pub(crate) fn for_item(self, is_first: bool) -> Self {
        Self { explains: self.explains && is_first, ..self.without_progress() }
    }

    /// Whether to run `stage`: as `by_default` says, unless a test forces the choice.
    #[inline]
    pub(crate) fn choose(&self, _stage: Stage, by_default: bool) -> bool {
        #[cfg(test)]
        if let Some(forced) = self.probe.and_then(|probe| probe.forced(_stage)) {
            return forced;
        }
        by_default
    }
}
