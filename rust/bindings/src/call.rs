//! Running a call of the core crate: without the GIL, stopped by signals, failing in Python's way.

use std::cell::Cell;
use std::ops::ControlFlow;

use corrindex::{Context, Error, Monitor};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

/// A call on fewer numbers than this is over before another thread could use the GIL.
const LEAST_SIZE_TO_DETACH: usize = 1024;

thread_local! {
    /// The exception that has interrupted this thread's call.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

pub fn raise(error: Error) -> PyErr {
    RAISED.take().unwrap_or_else(|| match error {
        Error::OutOfMemory { .. } | Error::TooManyPairs { .. } => {
            PyMemoryError::new_err(error.to_string())
        }
        _ => PyValueError::new_err(error.to_string()),
    })
}

/// Calls back into Python, on the thread that made the call. An exception ends that call, and is
/// then raised in place of its result.
pub fn call_back<T>(job: impl FnOnce(Python) -> PyResult<T>) -> corrindex::Result<T> {
    // An interpreter that is shutting down cannot be called, and wants no result.
    Python::try_attach(job).ok_or(Error::Interrupted)?.map_err(|exception| {
        RAISED.set(Some(exception));
        Error::Interrupted
    })
}

/// Runs `job` on inputs that hold `size` numbers.
pub fn run<T: Send>(
    py: Python,
    size: usize,
    job: impl FnOnce(Context) -> corrindex::Result<T> + Send,
) -> PyResult<T> {
    run_with_progress(py, size, None, job)
}

/// Like [`run`], and calls `progress` now and then with the fraction of the work done.
pub fn run_with_progress<T: Send>(
    py: Python,
    size: usize,
    progress: Option<Py<PyAny>>,
    job: impl FnOnce(Context) -> corrindex::Result<T> + Send,
) -> PyResult<T> {
    let context = Context::new().map_err(raise)?;
    context.check_memory().map_err(raise)?;
    if size < LEAST_SIZE_TO_DETACH {
        return job(context).map_err(raise);
    }
    let tell = |py: Python, fraction: f32| {
        py.check_signals()?;
        progress.iter().try_for_each(|progress| progress.call1(py, (fraction,)).map(drop))
    };
    let poll = |fraction| match call_back(|py| tell(py, fraction)) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let result = py.detach(|| job(context.with_monitor(&Monitor::new(&poll))));
    // The job may have finished just as it was told to stop.
    RAISED.take().map_or_else(|| result.map_err(raise), Err)
}
