//! Aligning matrices by a rotation.

use corrindex::ndarray::{Ix2, IxDyn};
use corrindex::{Batch, Matrix, Scale};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::align::scale_of;
use crate::arrays::{Array, with_output};
use crate::call::run;
use crate::output::NumberType;

/// `b` rotated onto `a`. Any further rows of `b` are not compared.
#[pyfunction]
pub fn rotate<'py>(
    py: Python<'py>,
    a: Array<Ix2>,
    b: Array<Ix2>,
    scale: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let out = NumberType::of(&a).with(NumberType::of(&b)).blank(py, b.view().shape())?;
    with_output!(out, |out| fill(a.view(), b.view(), scale_of(scale), out))?;
    Ok(out)
}

/// The same, for each pair of matrices in two stacks.
#[pyfunction]
pub fn rotate_batch<'py>(
    py: Python<'py>,
    a: Array<IxDyn>,
    b: Array<IxDyn>,
    scale: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let out = NumberType::of(&a).with(NumberType::of(&b)).blank(py, b.view().shape())?;
    with_output!(out, |out| fill_batch(a.view(), b.view(), scale_of(scale), out))?;
    Ok(out)
}

fn fill<'a, T: corrindex::Element + numpy::Element>(
    a: Matrix<'a>,
    b: Matrix<'a>,
    scale: Scale,
    out: &Bound<PyArrayDyn<T>>,
) -> PyResult<()> {
    let (py, mut out) = (out.py(), out.try_readwrite()?);
    let out = out.as_array_mut().into_dimensionality().expect("it was made with two axes");
    run(py, out.len(), |context| context.rotate(a, b, scale, out))
}

fn fill_batch<'a, T: corrindex::Element + numpy::Element>(
    a: Batch<'a>,
    b: Batch<'a>,
    scale: Scale,
    out: &Bound<PyArrayDyn<T>>,
) -> PyResult<()> {
    let (py, mut out) = (out.py(), out.try_readwrite()?);
    let out = out.as_slice_mut()?;
    run(py, out.len(), |context| context.rotate_batch(a, b, scale, out))
}
