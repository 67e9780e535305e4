//! Aligning dense sets in one call. `Alignments` serves those that need more than one step.

use corrindex::ndarray::{Axis, Ix2};
use corrindex::{Alignment, Matrix};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{Array, with_output};
use crate::call::run;
use crate::matching::Options;
use crate::model::{Mode, Model};
use crate::output::NumberType;

/// The aligned modes of `b`, and then any weights as one row.
#[pyfunction]
pub fn align<'py>(
    py: Python<'py>,
    a: Model,
    b: Model,
    options: Options,
    scale: bool,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let alignment = options.with(|options| {
        run(py, a.size() + b.size(), |context| context.alignment(left, right, options, scale))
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

/// A mode, or the weights as one row.
struct Part<'a> {
    values: Matrix<'a>,
    number_type: NumberType,
}

fn dense_parts<'a>(model: &'a Model) -> PyResult<Vec<Part<'a>>> {
    let not_dense = || PyTypeError::new_err("only dense sets are aligned in one call");
    let part =
        |mode: &'a Array<Ix2>| Part { values: mode.view(), number_type: NumberType::of(mode) };
    let (modes, weights) = match model {
        Model::Matrix(matrix) => return Ok(vec![part(matrix)]),
        Model::Cp(modes, weights, _) => (modes, weights),
        Model::Sparse(_) | Model::Streamed(_) => return Err(not_dense()),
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
