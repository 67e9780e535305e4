//! Aligning dense sets, or what travels with them, in one call. `Alignments` serves those that need
//! more than one step.

use corrindex::ndarray::{Axis, Ix1, Ix2, IxDyn};
use corrindex::plumbing::Alignment;
use corrindex::{Matrix, Scale};
use numpy::prelude::*;
use numpy::{Complex64, PyArrayDyn, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{Array, collected, try_collected, with_output};
use crate::call::{raise, run};
use crate::matching::Options;
use crate::operand::{Mode, Operand};
use crate::output::NumberType;

pub fn scale_of(rescales: bool) -> Scale {
    if rescales { Scale::Shared } else { Scale::Kept }
}

/// The aligned modes of `b`, and then any weights as one row.
#[pyfunction]
pub fn align<'py>(
    py: Python<'py>,
    a: Operand,
    b: Operand,
    options: Options,
    scale: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let alignment = options.with(|options| {
        run(py, a.size() + b.size(), |context| {
            context.alignment(left, right, options, scale_of(scale))
        })
    })?;
    // Every part must be able to hold the reference's norms and phases.
    let common = a.compared_type().with(b.compared_type());
    let aligned = |(at, part): (usize, Part)| {
        let shape = [part.values.shape()[0], alignment.width()];
        let out = common.with(part.number_type).blank(py, &shape)?;
        with_output!(out, |out| fill(&alignment, at, part.values, out))?;
        Ok(out)
    };
    dense_parts(&b)?.into_iter().enumerate().map(aligned).collect()
}

/// Fills `out` with the columns of `values` that `sources` name, each times its phase. `values` is
/// one matrix, or a stack, for whose items the sources and the phases follow one another.
#[pyfunction]
pub fn apply_layout(
    values: &Bound<PyUntypedArray>,
    sources: PyReadonlyArray1<i64>,
    phases: Array<Ix1>,
    out: &Bound<PyUntypedArray>,
) -> PyResult<()> {
    let (py, sources) = (out.py(), sources.as_array());
    let phases = match &phases {
        Array::F64(real) => collected(real.as_array().iter().map(Complex64::from))?,
        Array::C64(complex) => collected(complex.as_array().iter().copied())?,
        Array::F32(_) | Array::C32(_) => return Err(PyTypeError::new_err("phases must be double")),
    };
    let width = out.shape()[out.ndim() - 1];
    let alignment_of = |item: usize| {
        let columns = item * width..(item + 1) * width;
        Alignment::of_layout(columns.map(|at| (sources[at].try_into().ok(), phases[at])))
            .map_err(raise)
    };
    if values.ndim() == 2 {
        let (matrix, alignment): (Array<Ix2>, _) = (values.extract()?, alignment_of(0)?);
        return with_output!(out, |out| fill(&alignment, 0, matrix.view(), out));
    }
    let stack: Array<IxDyn> = values.extract()?;
    let alignments = try_collected((0..sources.len() / width).map(alignment_of))?;
    with_output!(out, |out| {
        let (view, mut out) = (stack.view(), out.try_readwrite()?);
        let out = out.as_slice_mut()?;
        run(py, stack.size(), |context| context.apply_batch(&alignments, view, out))
    })
}

/// A mode, or the weights as one row.
struct Part<'a> {
    values: Matrix<'a>,
    number_type: NumberType,
}

fn dense_parts<'a>(operand: &'a Operand) -> PyResult<Vec<Part<'a>>> {
    let not_dense = || PyTypeError::new_err("only dense sets are aligned in one call");
    let part =
        |mode: &'a Array<Ix2>| Part { values: mode.view(), number_type: NumberType::of(mode) };
    let (modes, weights) = match operand {
        Operand::Matrix(matrix) => return Ok(vec![part(matrix)]),
        Operand::Cp(modes, weights, _) => (modes, weights),
        Operand::Sparse(_) | Operand::Streamed(_) => return Err(not_dense()),
    };
    let mut parts = Vec::new();
    for mode in modes {
        let Mode::Dense(matrix) = mode else { return Err(not_dense()) };
        parts.push(part(matrix));
    }
    if let Some(weights) = weights {
        let values = match weights {
            Array::F32(vector) => vector.as_array().insert_axis(Axis(0)).into(),
            Array::F64(vector) => vector.as_array().insert_axis(Axis(0)).into(),
            Array::C32(vector) => vector.as_array().insert_axis(Axis(0)).into(),
            Array::C64(vector) => vector.as_array().insert_axis(Axis(0)).into(),
        };
        parts.push(Part { values, number_type: NumberType::of(weights) });
    }
    Ok(parts)
}

fn fill<T: corrindex::Element + numpy::Element>(
    alignment: &Alignment,
    part: usize,
    source: Matrix,
    out: &Bound<PyArrayDyn<T>>,
) -> PyResult<()> {
    let (py, mut out) = (out.py(), out.try_readwrite()?);
    let out = out.as_array_mut().into_dimensionality().expect("it was made with two axes");
    run(py, out.len(), |context| alignment.apply(context, part, source, out))
}
