//! Following components along a sequence.

use corrindex::{Components, Member, TrackColumns, Tracks};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{try_collected, vector, with_output, with_room};
use crate::call::{run, run_with_progress};
use crate::consensus::arrays;
use crate::matching::{Options, sources};
use crate::operand::Runs;

/// The steps get their columns of zeros at once if that makes the widest at most this many times as
/// wide. Many short tracks would take memory that grows with the square of the number of steps.
const MOST_GROWTH_FROM_ZEROS: usize = 4;

/// Those arguments of the Python package's `Tracks` that the core knows, with the fields of
/// `Members` for the members.
///
/// The aligned `parts` are one array if the steps are dense matrices. Otherwise each step has a list,
/// in which a sparse part is the fields of a `Csc`. They have a column for every track, or else only
/// for the step's members. In one array, those are followed by columns that hold no meaning.
#[pyfunction]
pub fn track<'py>(
    py: Python<'py>,
    steps: Runs,
    options: Options,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (models, size) = steps.components(options.metric)?;
    let tracks = options.with(|options| {
        run_with_progress(py, size, progress, |context| context.track_listed(&models, options))
    })?;

    let widest = tracks.members.iter().map(Vec::len).max().unwrap_or(0);
    let (columns, width) = if tracks.count() <= MOST_GROWTH_FROM_ZEROS * widest {
        (TrackColumns::All, tracks.count())
    } else {
        (TrackColumns::Present, widest)
    };
    let aligning = Aligning { tracks: &tracks, steps: &models, size, columns };
    let parts = if let Some(rows) = steps.rows_if_dense_matrices() {
        let stack = steps.number_type().blank(py, &[models.len(), rows, width])?;
        with_output!(stack, |stack| aligning.fill(stack))?;
        stack
    } else {
        let like = steps.number_type().blank(py, &[0])?;
        with_output!(like, |like| aligning.parts_like(like))?
    };

    let fields = PyDict::new(py);
    fields.set_item("parts", parts)?;
    fields.set_item("members", member_fields(py, &tracks)?)?;
    fields.set_item("parents", sources(py, &tracks.parents)?)?;
    fields.set_item("parent_similarities", tracks.parent_similarities.into_pyarray(py))?;
    Ok(fields)
}

/// What it takes to write the aligned steps.
struct Aligning<'a> {
    tracks: &'a Tracks,
    steps: &'a [Components<'a>],
    /// About how many numbers the steps hold.
    size: usize,
    columns: TrackColumns,
}

impl Aligning<'_> {
    fn fill<T: corrindex::Element + numpy::Element>(
        &self,
        stack: &Bound<PyArrayDyn<T>>,
    ) -> PyResult<()> {
        let mut writable = stack.try_readwrite()?;
        let out = writable.as_array_mut().into_dimensionality().expect("it has three axes");
        run(stack.py(), self.size, |context| {
            self.tracks.write_aligned(context, self.steps, self.columns, out)
        })
    }

    /// Each step's parts, with the number type of the array `like`.
    fn parts_like<'py, T: corrindex::Element + numpy::Element>(
        &self,
        like: &Bound<'py, PyArrayDyn<T>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = like.py();
        let aligned = run(py, self.size, |context| {
            self.tracks.aligned_parts::<T>(context, self.steps, self.columns)
        })?;
        try_collected(aligned.into_iter().map(|parts| arrays(py, parts)))?.into_pyobject(py)
    }
}

/// One vector for each field of the members of all the steps.
fn member_fields<'py>(py: Python<'py>, tracks: &Tracks) -> PyResult<Bound<'py, PyDict>> {
    let mut members: Vec<(usize, &Member)> = with_room(tracks.members.iter().map(Vec::len).sum())?;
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
