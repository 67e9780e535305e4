//! Following components along a sequence.

use corrindex::{Components, Context, Member, OwnedMatrix, TrackColumns, Tracks};
use numpy::prelude::*;
use numpy::{Complex32, Complex64};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{try_collected, vector, with_room};
use crate::call::run_with_progress;
use crate::matching::{Options, sources};
use crate::model::Runs;
use crate::output::NumberType;
use crate::sparse::csc_fields;

/// The steps get their columns of zeros at once if that makes them at most this many times as large.
/// Ranks from 1 upwards double, but many short tracks would grow with the square of the steps.
const MOST_GROWTH_FROM_ZEROS: usize = 4;

/// Those arguments of the Python package's `Tracks` that the core knows. A step's aligned `parts`
/// have a column for every track, or else only for its members. A sparse part is given as the fields
/// of a `Csc`, and the members as those of `Members`.
#[pyfunction]
pub fn track<'py>(
    py: Python<'py>,
    steps: Runs,
    options: Options,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let typed = match steps.number_type() {
        NumberType { is_complex: false, is_double: false } => typed_track::<f32>,
        NumberType { is_complex: false, is_double: true } => typed_track::<f64>,
        NumberType { is_complex: true, is_double: false } => typed_track::<Complex32>,
        NumberType { is_complex: true, is_double: true } => typed_track::<Complex64>,
    };
    typed(py, &steps, &options, progress)
}

fn typed_track<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    steps: &Runs,
    options: &Options,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (steps, size) = steps.components(options.metric)?;
    let (tracks, aligned) = options.with(|options| {
        run_with_progress(py, size, progress, |context| {
            let tracks = context.track(&steps, options)?;
            let aligned = aligned_steps::<T>(context, &tracks, &steps)?;
            Ok((tracks, aligned))
        })
    })?;

    let array = |part: OwnedMatrix<T>| match part {
        OwnedMatrix::Dense(array) => Ok(array.into_pyarray(py).into_any()),
        OwnedMatrix::Sparse(matrix) => csc_fields(py, &matrix).map(Bound::into_any),
    };
    let arrays = |parts: Vec<OwnedMatrix<T>>| try_collected(parts.into_iter().map(array));
    let fields = PyDict::new(py);
    fields.set_item("members", member_fields(py, &tracks)?)?;
    fields.set_item("parents", sources(py, &tracks.parents)?)?;
    fields.set_item("parent_similarities", tracks.parent_similarities.into_pyarray(py))?;
    fields.set_item("parts", try_collected(aligned.into_iter().map(arrays))?)?;
    Ok(fields)
}

fn aligned_steps<T: corrindex::Element>(
    context: Context,
    tracks: &Tracks,
    steps: &[Components],
) -> corrindex::Result<Vec<Vec<OwnedMatrix<T>>>> {
    let is_mostly_zeros =
        steps.len().saturating_mul(tracks.count()) > MOST_GROWTH_FROM_ZEROS * member_count(tracks);
    let columns = if is_mostly_zeros { TrackColumns::Present } else { TrackColumns::All };
    tracks.aligned(context, steps, columns)
}

fn member_count(tracks: &Tracks) -> usize {
    tracks.members.iter().map(Vec::len).sum()
}

/// One vector for each field of the members of all the steps.
fn member_fields<'py>(py: Python<'py>, tracks: &Tracks) -> PyResult<Bound<'py, PyDict>> {
    let mut members: Vec<(usize, &Member)> = with_room(member_count(tracks))?;
    for (step, of_step) in tracks.members.iter().enumerate() {
        members.extend(of_step.iter().map(|member| (step, member)));
    }
    let each = || members.iter().map(|&(_, member)| member);
    let fields = PyDict::new(py);
    fields.set_item("step", vector(py, members.iter().map(|&(step, _)| step as i64))?)?;
    fields.set_item("track", vector(py, each().map(|member| member.track as i64))?)?;
    fields.set_item("component", vector(py, each().map(|member| member.component as i64))?)?;
    fields.set_item("similarity", vector(py, each().map(|member| member.similarity))?)?;
    Ok(fields)
}
