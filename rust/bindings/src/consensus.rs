//! What many runs agree on.

use corrindex::ndarray::Array2;
use corrindex::{ConsensusOptions, Reference, Scale};
use numpy::Complex64;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{collected, try_collected};
use crate::call::run_with_progress;
use crate::matching::{Options, sources};
use crate::model::{Model, Runs};

/// The options of a match, whether to scale, and a reference by its position or as a model.
#[derive(FromPyObject)]
pub struct Wanted<'py>(Options, bool, Option<usize>, Option<Model<'py>>);

/// The medoid, the mean's parts, each run's aligned parts and their sources, each run's
/// similarities to the others, and the stability.
#[pyfunction]
pub fn consensus<'py>(
    py: Python<'py>,
    runs: Runs,
    wanted: Wanted,
    is_complex: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let typed = if is_complex { typed_consensus::<Complex64> } else { typed_consensus::<f64> };
    typed(py, &runs, &wanted, progress)
}

fn typed_consensus<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    runs: &Runs,
    Wanted(options, scale, position, model): &Wanted,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (runs, size) = runs.components(options.metric)?;
    let model = model.as_ref().map(|own| own.components(options.metric)).transpose()?;
    let reference = position.map(Reference::Run).or(model.map(Reference::Model));
    let found = options.with(|&matching| {
        let scale = if *scale { Scale::Shared } else { Scale::Kept };
        let options = ConsensusOptions { matching, scale, reference };
        run_with_progress(py, size, progress, |context| {
            context.consensus_with::<T>(&runs, &options)
        })
    })?;
    let arrays =
        |parts: Vec<Array2<T>>| collected(parts.into_iter().map(|part| part.into_pyarray(py)));
    let aligned = try_collected(found.aligned.into_iter().map(arrays))?;
    let sources = try_collected(found.alignments.iter().map(|own| sources(py, own.sources())))?;
    let (similarities, stability) =
        (found.similarities.into_pyarray(py), found.stability.into_pyarray(py));
    (found.medoid, arrays(found.mean)?, aligned, sources, similarities, stability).into_pyobject(py)
}
