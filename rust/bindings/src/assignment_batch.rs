//! Assignment on many matrices at once.

use std::ops::Range;

use corrindex::ndarray::{Axis, Ix2, Ix3};
use corrindex::{Context, CostView, Error, Goal};
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::arrays::{collected, with_room};
use crate::assignment::{Costs, goal, size, unzip, with_costs};
use crate::call::run;

/// The matrices of a stack of floats that are solved before their results become arrays. So few
/// results fit in the memory that each call checks to be free.
const STACKED_AT_ONCE: usize = 1 << 14;
/// Likewise for any others. rust-numpy compares each array that it lends with all those of the same
/// base that are on loan, so a long list of views would take its length squared.
const LISTED_AT_ONCE: usize = 256;

/// About what a tuple of two short arrays takes.
const BYTES_PER_RESULT: usize = 300;

impl Costs<'_, Ix3> {
    fn count(&self) -> usize {
        with_costs!(self, |array| array.shape()[0])
    }

    fn views(&self, items: Range<usize>) -> PyResult<Vec<CostView<'_>>> {
        with_costs!(self, |array| {
            let stack = array.as_array().slice_axis_move(Axis(0), items.into());
            collected(stack.into_outer_iter().map(Into::into))
        })
    }
}

/// `None` unless `matrices` is a list of matrices that `linear_sum_assignment` takes, or a stack
/// of them.
#[pyfunction]
pub fn linear_sum_assignment_batch<'py>(
    matrices: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
    limit: Option<f64>,
) -> PyResult<Option<Bound<'py, PyList>>> {
    let (goal, results) = (goal(maximize)?, PyList::empty(matrices.py()));
    if let Some(stack) = Costs::<Ix3>::of(matrices)? {
        // A broadcast stack can have more items than their results have room for.
        std::hint::black_box(with_room::<[u8; BYTES_PER_RESULT]>(stack.count())?);
        let is_plain = limit.is_none() && matches!(stack, Costs::F32(_) | Costs::F64(_));
        let at_once = if is_plain { STACKED_AT_ONCE } else { LISTED_AT_ONCE };
        for first in (0..stack.count()).step_by(at_once) {
            let items = first..stack.count().min(first + at_once);
            match (&stack, limit) {
                (Costs::F32(floats), None) => {
                    let part = floats.as_array().slice_axis_move(Axis(0), items.into());
                    append_stack(&results, part.dim(), |context| {
                        context.stacked_assignment(part, goal)
                    })
                }
                (Costs::F64(floats), None) => {
                    let part = floats.as_array().slice_axis_move(Axis(0), items.into());
                    append_stack(&results, part.dim(), |context| {
                        context.stacked_assignment(part, goal)
                    })
                }
                _ => append_each(&results, &stack.views(items)?, goal, limit),
            }?;
        }
        return Ok(Some(results));
    }
    let Ok(list) = matrices.cast_exact::<PyList>() else { return Ok(None) };
    for first in (0..list.len()).step_by(LISTED_AT_ONCE) {
        let items = list.get_slice(first, first + LISTED_AT_ONCE);
        let items = items.iter().map(|item| Costs::<Ix2>::of(&item));
        let Some(items) = items.collect::<PyResult<Option<Vec<_>>>>()? else { return Ok(None) };
        append_each(&results, &collected(items.iter().map(Costs::view))?, goal, limit)?;
    }
    Ok(Some(results))
}

/// Solves the next `matrices` of a batch, which has these `results` so far.
fn append_each(
    results: &Bound<PyList>,
    matrices: &[CostView],
    goal: Goal,
    limit: Option<f64>,
) -> PyResult<()> {
    let (py, done) = (results.py(), results.len());
    let size = matrices.iter().map(size).fold(0, usize::saturating_add);
    let solutions = run(py, size, |context| {
        let solutions = context.listed_assignment(matrices, goal, limit);
        solutions.map_err(|error| renumbered(error, done))
    })?;
    for pairs in solutions {
        results.append(unzip(py, &pairs)?)?;
    }
    py.check_signals()
}

/// Like [`append_each`], for a stack of this `shape` whose pairs `solve` finds.
fn append_stack(
    results: &Bound<PyList>,
    (count, rows, columns): (usize, usize, usize),
    solve: impl FnOnce(Context) -> corrindex::Result<Vec<(usize, usize)>> + Send,
) -> PyResult<()> {
    let (py, done) = (results.py(), results.len());
    let pairs = run(py, count * rows * columns, |context| {
        solve(context).map_err(|error| renumbered(error, done))
    })?;
    // A row of a shared array takes half as long to make and to free as an array of its own.
    let ((all_rows, all_columns), shape) = (unzip(py, &pairs)?, [count, rows.min(columns)]);
    let (all_rows, all_columns) = (all_rows.reshape(shape)?, all_columns.reshape(shape)?);
    for (rows, columns) in all_rows.try_iter()?.zip(all_columns.try_iter()?).take(count) {
        results.append((rows?, columns?))?;
    }
    py.check_signals()
}

/// Names an item by its place in the whole batch, of which this many were `done` before its part.
fn renumbered(error: Error, done: usize) -> Error {
    match error {
        Error::InBatch { index, source } => Error::InBatch { index: vec![done + index[0]], source },
        other => other,
    }
}
