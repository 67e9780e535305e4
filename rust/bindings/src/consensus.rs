//! What many runs agree on.

use corrindex::ndarray::{Array3, Axis, Ix3};
use corrindex::plumbing::Parts;
use corrindex::{
    Average, Components, Consensus, ConsensusOptions, Context, OwnedMatrix, Reference, Rotation,
    View,
};
use numpy::prelude::*;
use numpy::{Complex64, PyArrayDyn, PyReadonlyArray2, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::align::scale_of;
use crate::arrays::{Array, Named, collected, try_collected};
use crate::call::{run, run_with_progress};
use crate::matching::{Options, sources};
use crate::operand::{Operand, Runs};
use crate::output::NumberType;
use crate::sparse::csc_fields;

/// The fields of the Python package's `ConsensusRequest`.
#[derive(FromPyObject)]
pub struct ConsensusRequest<'py> {
    options: Options,
    scale: bool,
    is_median: bool,
    min_support: f64,
    is_rotated: bool,
    reference_run: Option<usize>,
    reference_model: Option<Operand<'py>>,
    is_complex: bool,
    /// Whether the runs are dense matrices, which are then aligned into one array.
    is_stackable: bool,
}

/// A list of models, or one array whose first axis counts them.
pub enum GivenRuns<'py> {
    Listed(Runs<'py>),
    Stacked(Array<'py, Ix3>),
}

impl<'py> FromPyObject<'_, 'py> for GivenRuns<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            object.extract().map(Self::Stacked)
        } else {
            object.extract().map(Self::Listed)
        }
    }
}

impl GivenRuns<'_> {
    /// Their components, and about how many numbers those hold.
    fn components(&self, metric: Named) -> PyResult<(Vec<Components<'_>>, usize)> {
        let stack = match self {
            Self::Listed(runs) => return runs.components(metric),
            Self::Stacked(stack) => stack,
        };
        let view = stack.view();
        let item = |at: usize| {
            let run: Components = match view {
                View::F32(view) => view.index_axis_move(Axis(0), at).into(),
                View::F64(view) => view.index_axis_move(Axis(0), at).into(),
                View::C32(view) => view.index_axis_move(Axis(0), at).into(),
                View::C64(view) => view.index_axis_move(Axis(0), at).into(),
            };
            Ok(run.with_metric(metric.0))
        };
        Ok((try_collected((0..view.shape()[0]).map(item))?, stack.size()))
    }
}

/// The fields of the core's `Consensus` by name. A sparse part is given
/// as the fields of a `Csc`.
#[pyfunction]
pub fn consensus<'py>(
    py: Python<'py>,
    runs: GivenRuns,
    request: ConsensusRequest,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let typed =
        if request.is_complex { typed_consensus::<Complex64> } else { typed_consensus::<f64> };
    typed(py, &runs, &request, progress)
}

fn typed_consensus<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    runs: &GivenRuns,
    request: &ConsensusRequest,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let metric = request.options.metric;
    let (runs, size) = runs.components(metric)?;
    let model =
        request.reference_model.as_ref().map(|model| model.components(metric)).transpose()?;
    let ConsensusRequest {
        scale,
        is_median,
        min_support,
        is_rotated,
        reference_run,
        is_stackable,
        ..
    } = *request;
    let mut found: Consensus<Parts<T>> = request.options.with(|&matching| {
        let options = ConsensusOptions::default()
            .with_matching(matching)
            .with_scale(scale_of(scale))
            .with_reference(reference_run.map(Reference::Run).or(model.map(Reference::Model)))
            .with_average(if is_median { Average::Median } else { Average::Mean })
            .with_min_support(min_support)
            .with_rotation(is_rotated.then_some(Rotation::Orthogonal));
        run_with_progress(py, size, progress, |context| match is_stackable {
            true => context.consensus_unaligned(&runs, &options),
            false => context.consensus_in_parts(&runs, &options),
        })
    })?;

    let fields = PyDict::new(py);
    let (rows, width) = found.mean[0].shape();
    if is_stackable {
        let number_type = NumberType { is_complex: request.is_complex, is_double: true };
        let stack =
            number_type.blank(py, &[runs.len(), rows, width])?.cast_into::<PyArrayDyn<T>>()?;
        let mut writable = stack.try_readwrite()?;
        let out = writable.as_slice_mut()?;
        run(py, size, |context| found.write_aligned(context, &runs, out))?;
        fields.set_item("aligned", &stack)?;
    } else {
        let aligned = std::mem::take(&mut found.aligned).into_iter();
        fields.set_item("aligned", try_collected(aligned.map(|parts| arrays(py, parts)))?)?;
    }
    let partners = found.partners.iter().map(|at| at.map_or(-1, |at| at as i64));
    fields.set_item(
        "partners",
        collected(partners)?.into_pyarray(py).reshape([runs.len(), width])?,
    )?;
    if let Some(first) = found.rotations.first() {
        let (count, size) = (first.nrows(), first.len());
        let entry = |at: usize| found.rotations[at / size][(at % size / count, at % count)];
        let entries = collected((0..runs.len() * size).map(entry))?;
        let rotations = Array3::from_shape_vec((runs.len(), count, count), entries);
        fields.set_item("rotations", rotations.expect("the sizes agree").into_pyarray(py))?;
    }
    fields.set_item("in_reference", sources(py, &found.in_reference)?)?;
    fields.set_item("medoid", found.medoid)?;
    fields.set_item("mean", arrays(py, found.mean)?)?;
    fields.set_item("phases", found.phases.into_pyarray(py))?;
    fields.set_item("similarities", found.similarities.into_pyarray(py))?;
    fields.set_item("stability", found.stability.into_pyarray(py))?;
    fields.set_item("silhouette", found.silhouette.into_pyarray(py))?;
    fields.set_item("support", found.support.into_pyarray(py))?;
    let groups = collected(found.groups.iter().map(|&group| group as i64))?;
    fields.set_item("groups", groups.into_pyarray(py))?;
    fields.set_item("has_converged", found.has_converged)?;
    Ok(fields)
}

/// The parts of one quantile of `aligned` runs, over those in which a component `is_present`.
#[pyfunction]
pub fn aligned_quantile<'py>(
    py: Python<'py>,
    aligned: GivenRuns,
    mean: Operand,
    is_present: PyReadonlyArray2<bool>,
    share: f64,
    is_complex: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let metric = Named(Default::default());
    let ((runs, size), mean) = (aligned.components(metric)?, mean.components(metric)?);
    let is_present = is_present.as_array();
    if is_complex {
        let job = |context: Context| context.aligned_quantile(&runs, &mean, is_present, share);
        arrays::<Complex64>(py, run(py, size, job)?)
    } else {
        let job = |context: Context| context.aligned_quantile(&runs, &mean, is_present, share);
        arrays::<f64>(py, run(py, size, job)?)
    }
}

pub fn arrays<T: corrindex::Element + numpy::Element>(
    py: Python<'_>,
    parts: Parts<T>,
) -> PyResult<Vec<Bound<'_, PyAny>>> {
    try_collected(parts.into_iter().map(|part| match part {
        OwnedMatrix::Dense(array) => Ok(array.into_pyarray(py).into_any()),
        OwnedMatrix::Sparse(matrix) => csc_fields(py, &matrix).map(Bound::into_any),
    }))
}
