//! The indices built on the inverse. NumPy solves the systems, between two of these calls.

use corrindex::MixingIndex;
use corrindex::ndarray::{ArrayD, Ix2, IxDyn, LinalgScalar};
use corrindex::plumbing::ColumnScale;
use numpy::prelude::*;
use numpy::{Complex64, PyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::arrays::{Array, borrow, collected};
use crate::call::run;

fn index_named(name: &str) -> PyResult<MixingIndex> {
    match name {
        "amari" => Ok(MixingIndex::Amari),
        "moreau_macchi" => Ok(MixingIndex::MoreauMacchi),
        "comon" => Ok(MixingIndex::Comon),
        "minimum_distance" => Ok(MixingIndex::MinimumDistance),
        _ => Err(PyValueError::new_err(format!("unknown index {name:?}"))),
    }
}

#[pyfunction]
pub fn mixing_index(py: Python, s: Array<Ix2>, name: &str) -> PyResult<f64> {
    let (view, index) = (s.view(), index_named(name)?);
    run(py, s.size(), |context| context.mixing_index(view, index))
}

/// `noise` and the result are floats for one matrix, and arrays for a batch. NaN stands for `None`.
#[pyfunction]
pub fn mixing_index_above<'py>(
    s: Array<IxDyn>,
    name: &str,
    noise: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, view, index) = (noise.py(), s.view(), index_named(name)?);
    let noise = match noise.cast::<PyFloat>() {
        Ok(noise) => vec![noise.value()],
        Err(_) => collected(borrow::<f64, IxDyn>(noise.cast()?)?.as_array().iter().copied())?,
    };
    let indices =
        run(py, s.size(), |context| context.mixing_index_above(view.clone(), index, &noise))?;
    let indices = collected(indices.into_iter().map(|index| index.unwrap_or(f64::NAN)))?;
    Ok(for_each_item(py, indices, view.shape()))
}

type Sides<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// The left and the right side, in double precision. `scale` is `"unit"` or `"as given"`.
#[pyfunction]
pub fn probed_system<'py>(
    py: Python<'py>,
    a: Array<IxDyn>,
    b: Array<IxDyn>,
    scale: &str,
) -> PyResult<Sides<'py>> {
    let scale = match scale {
        "unit" => ColumnScale::Unit,
        "as given" => ColumnScale::AsGiven,
        _ => return Err(PyValueError::new_err(format!("unknown scale {scale:?}"))),
    };
    if a.is_complex() || b.is_complex() {
        sides::<Complex64>(py, &a, &b, scale)
    } else {
        sides::<f64>(py, &a, &b, scale)
    }
}

fn sides<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    a: &Array<IxDyn>,
    b: &Array<IxDyn>,
    scale: ColumnScale,
) -> PyResult<Sides<'py>> {
    let (size, a, b) = (a.size() + b.size(), a.view(), b.view());
    let system = run(py, size, |context| context.probed_system::<T>(a, b, scale))?;
    Ok((system.left.into_pyarray(py).into_any(), system.right.into_pyarray(py).into_any()))
}

/// The arrays are all of `float64` or all of `complex128`.
#[pyfunction]
pub fn solution_noise<'py>(
    left: &Bound<'py, PyAny>,
    right: &Bound<'py, PyAny>,
    solution: &Bound<'py, PyAny>,
    length: usize,
) -> PyResult<Bound<'py, PyAny>> {
    match left.cast() {
        Ok(left) => noise::<f64>(left, right.cast()?, solution.cast()?, length),
        Err(_) => noise::<Complex64>(left.cast()?, right.cast()?, solution.cast()?, length),
    }
}

fn noise<'py, T: corrindex::Element + numpy::Element + LinalgScalar>(
    left: &Bound<'py, PyArrayDyn<T>>,
    right: &Bound<'py, PyArrayDyn<T>>,
    solution: &Bound<'py, PyArrayDyn<T>>,
    length: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, shape) = (left.py(), left.shape());
    let (left, right, solution) = (borrow(left)?, borrow(right)?, borrow(solution)?);
    let (left, right, solution) = (left.as_array(), right.as_array(), solution.as_array());
    let noise =
        run(py, left.len(), |context| context.solution_noise(left, right, solution, length))?;
    Ok(for_each_item(py, noise, shape))
}

/// One value for each matrix of an array of this `shape`: a float, or an array for a batch.
fn for_each_item<'py>(py: Python<'py>, values: Vec<f64>, shape: &[usize]) -> Bound<'py, PyAny> {
    match &shape[..shape.len() - 2] {
        [] => PyFloat::new(py, values[0]).into_any(),
        stack => {
            let values = ArrayD::from_shape_vec(stack, values).expect("one value for each item");
            values.into_pyarray(py).into_any()
        }
    }
}
