//! What many runs agree on.

use corrindex::Metric;
use corrindex::ndarray::Array2;
use numpy::prelude::*;
use numpy::{Complex64, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Named, collected};
use crate::call::{run, run_with_progress};
use crate::matching::sources;
use crate::model::{Model, all_components};

/// The medoid, the mean's parts, each run's aligned parts and their sources, and the stability.
#[pyfunction]
pub fn consensus<'py>(
    py: Python<'py>,
    runs: Vec<Model>,
    is_complex: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let typed = if is_complex { typed_consensus::<Complex64> } else { typed_consensus::<f64> };
    typed(py, &runs, progress)
}

fn typed_consensus<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    runs: &[Model],
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (runs, size) = all_components(runs, Named(Metric::Cosine))?;
    let found = run_with_progress(py, size, progress, |context| context.consensus::<T>(&runs))?;
    let arrays =
        |parts: Vec<Array2<T>>| collected(parts.into_iter().map(|part| part.into_pyarray(py)));
    let aligned = found.aligned.into_iter().map(arrays).collect::<PyResult<Vec<_>>>()?;
    let sources = found
        .alignments
        .iter()
        .map(|own| sources(py, own.sources()))
        .collect::<PyResult<Vec<_>>>()?;
    (found.medoid, arrays(found.mean)?, aligned, sources, found.stability.into_pyarray(py))
        .into_pyobject(py)
}

#[pyfunction]
pub fn similarity_to_others<'py>(
    py: Python<'py>,
    aligned: Vec<Model>,
    mean: Model,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let ((aligned, size), mean) =
        (all_components(&aligned, Named(Metric::Cosine))?, mean.components(Named(Metric::Cosine))?);
    Ok(run(py, size, |context| context.similarity_to_others(&aligned, &mean))?.into_pyarray(py))
}
