//! Running a call of the core crate: without the GIL, stopped by signals, failing in Python's way.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use corrindex::{Context, Error, Monitor};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

/// A call on fewer numbers than this is over before another thread could use the GIL.
const LEAST_SIZE_TO_DETACH: usize = 1024;

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory { .. } | Error::TooManyPairs { .. } => {
            PyMemoryError::new_err(error.to_string())
        }
        _ => PyValueError::new_err(error.to_string()),
    }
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
    let raised = OnceLock::new();
    let tell = |py: Python, fraction: f32| {
        py.check_signals()?;
        progress.iter().try_for_each(|progress| progress.call1(py, (fraction,)).map(drop))
    };
    let poll = |fraction| match Python::try_attach(|py| tell(py, fraction)) {
        Some(Err(exception)) => {
            raised.get_or_init(|| exception);
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    let result = py.detach(|| job(context.with_monitor(&Monitor::new(&poll))));
    raised.into_inner().map_or_else(|| result.map_err(raise), Err)
}
