//! What many runs agree on.

use corrindex::{ConsensusOptions, OwnedMatrix, Reference, Scale};
use numpy::Complex64;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::try_collected;
use crate::call::run_with_progress;
use crate::matching::{Options, sources};
use crate::operand::{Operand, Runs};
use crate::sparse::csc_fields;

/// The options of a match, whether to scale, and a reference by its position or as a model.
#[derive(FromPyObject)]
pub struct Wanted<'py>(Options, bool, Option<usize>, Option<Operand<'py>>);

/// The medoid, the mean's parts, each run's aligned parts and their sources, each run's
/// similarities to the others, and the stability. A sparse part is given as the fields of a `Csc`.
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
    let model = model.as_ref().map(|model| model.components(options.metric)).transpose()?;
    let reference = position.map(Reference::Run).or(model.map(Reference::Model));
    let found = options.with(|&matching| {
        let scale = if *scale { Scale::Shared } else { Scale::Kept };
        let options = ConsensusOptions { matching, scale, reference };
        run_with_progress(py, size, progress, |context| {
            context.consensus_with::<T>(&runs, &options)
        })
    })?;
    let array = |part: OwnedMatrix<T>| match part {
        OwnedMatrix::Dense(array) => Ok(array.into_pyarray(py).into_any()),
        OwnedMatrix::Sparse(matrix) => csc_fields(py, &matrix).map(Bound::into_any),
    };
    let arrays = |parts: Vec<OwnedMatrix<T>>| try_collected(parts.into_iter().map(array));
    let aligned = try_collected(found.aligned.into_iter().map(arrays))?;
    let sources =
        try_collected(found.alignments.iter().map(|alignment| sources(py, alignment.sources())))?;
    let (similarities, stability) =
        (found.similarities.into_pyarray(py), found.stability.into_pyarray(py));
    (found.medoid, arrays(found.mean)?, aligned, sources, similarities, stability).into_pyobject(py)
}
