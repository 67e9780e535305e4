//! Parallel loops.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Context, pool};
use crate::error::{Error, Result};
use crate::runtime::memory::reserve;

/// Long enough to hide the cost of handing work to a thread that is awake.
const NANOSECONDS_PER_THREAD: f64 = 12_000.0;

/// About twice what it takes to wake one.
const NANOSECONDS_TO_WAKE_FOR: f64 = 120_000.0;

/// Long enough to hide the cost of taking a job.
const NANOSECONDS_PER_JOB: f64 = 8_000.0;

/// Cuts `0..count` into ranges of `step`; the last may be shorter.
pub(crate) fn spans(
    count: usize,
    step: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + Send {
    (0..count.div_ceil(step)).map(move |at| at * step..count.min((at + 1) * step))
}

/// A poisoned lock means that a worker panicked, which its loop passes on anyway.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context<'_> {
    /// Uses no more threads than pay off for work that takes one core about this long.
    pub(crate) fn for_work(self, nanoseconds: f64) -> Self {
        let threads = self.threads.min((nanoseconds / NANOSECONDS_PER_THREAD) as usize);
        let pays = threads > 1 && (nanoseconds >= NANOSECONDS_TO_WAKE_FOR || pool::is_in_demand());
        self.with_threads(if pays { threads } else { 1 })
    }

    /// Each thread's share of this many items.
    pub(crate) fn share_of(&self, items: usize) -> usize {
        items.div_ceil(self.threads)
    }

    /// Whether `jobs` equal jobs keep all the threads busy.
    pub(crate) fn is_filled_by(&self, jobs: usize) -> bool {
        jobs >= 4 * self.threads
    }

    /// Into how many pieces each of `jobs` equal jobs must be cut to keep all the threads busy.
    pub(crate) fn pieces_to_fill(&self, jobs: usize) -> usize {
        (2 * self.threads).div_ceil(jobs).min(self.threads)
    }

    /// Runs `work` on every job, giving each thread a scratch value of its own. If jobs fail,
    /// the error is that of the earliest, whatever the thread count.
    // The Python binding reads text on these threads, but this is no part of the crate's API.
    #[doc(hidden)]
    pub fn for_each<Job, Scratch: Default>(
        &self,
        jobs: impl ExactSizeIterator<Item = Job> + Send,
        work: impl Fn(&mut Scratch, Job) -> Result<()> + Sync,
    ) -> Result<()> {
        let total = jobs.len();
        let queue = Mutex::new((jobs.enumerate(), None::<(usize, Error)>));
        let next_job = || {
            let (jobs, failure) = &mut *lock(&queue);
            if failure.is_none() { jobs.next() } else { None }
        };
        self.on_threads(self.threads.min(total), &|| {
            let mut scratch = Scratch::default();
            while let Some((at, job)) = next_job() {
                if let Err(error) = self.check().and_then(|()| work(&mut scratch, job)) {
                    let failure = &mut lock(&queue).1;
                    if failure.as_ref().is_none_or(|(earliest, _)| at < *earliest) {
                        *failure = Some((at, error));
                    }
                }
            }
        });
        let failure = lock(&queue).1.take();
        failure.map_or_else(|| self.check(), |(_, error)| Err(error))
    }

    /// Like [`for_each`](Self::for_each), and hands the results to `fold` in the order of the
    /// jobs, so that rounding and ties do not depend on the threads.
    pub(crate) fn fold_in_order<Job, Scratch: Default, Part: Send>(
        &self,
        jobs: impl ExactSizeIterator<Item = Job> + Send,
        work: impl Fn(&mut Scratch, Job) -> Result<Part> + Sync,
        fold: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let state = Mutex::new((0, BTreeMap::new(), fold));
        self.for_each(jobs.enumerate(), |scratch, (at, job)| {
            let part = work(scratch, job)?;
            let (next, waiting, fold) = &mut *lock(&state);
            waiting.insert(at, part);
            while let Some(part) = waiting.remove(next) {
                fold(part);
                *next += 1;
            }
            Ok(())
        })
    }

    /// The results of `work` on `items`, which take one core about this long each.
    pub(crate) fn map<Item: Sync, Scratch: Default, Output: Send>(
        &self,
        items: &[Item],
        nanoseconds: f64,
        work: impl Fn(&mut Scratch, &Item) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        let run = |scratch: &mut Scratch, items: &[Item]| {
            let mut outputs = Vec::new();
            reserve(&mut outputs, items.len())?;
            for item in items {
                outputs.push(work(scratch, item)?);
            }
            Ok(outputs)
        };
        let size = (NANOSECONDS_PER_JOB / nanoseconds).ceil() as usize;
        if items.len() <= size {
            return self.check().and_then(|()| run(&mut Scratch::default(), items));
        }
        let mut outputs = Vec::new();
        reserve(&mut outputs, items.len())?;
        let context = self.for_work(nanoseconds * items.len() as f64);
        context.fold_in_order(items.chunks(size), run, |part| outputs.extend(part))?;
        Ok(outputs)
    }

    fn on_threads(&self, count: usize, worker: &(dyn Fn() + Sync)) {
        if count <= 1 {
            return worker();
        }
        // Only the calling thread polls the monitor, so it must go on doing so while it waits. A
        // stop is seen by the helpers, and by `for_each` afterwards.
        pool::run(count - 1, worker, &|| drop(self.check()));
    }
}
