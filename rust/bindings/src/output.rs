//! New arrays for results, in the least type that holds their inputs.

use corrindex::ndarray::Dimension;
use numpy::{Complex32, Complex64, Element, PyArrayDyn};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::Array;

/// rust-numpy makes an array sooner than a call of NumPy does, but panics if there is no room.
const MOST_VALUES_WITHOUT_A_CALL: usize = 4096;

/// One of the four types that the core reads and writes. The default is `float32`, the least.
#[derive(Clone, Copy, Default)]
pub struct NumberType {
    pub is_complex: bool,
    pub is_double: bool,
}

impl NumberType {
    pub fn of<D: Dimension>(array: &Array<D>) -> Self {
        let is_double = matches!(array, Array::F64(_) | Array::C64(_));
        Self { is_complex: array.is_complex(), is_double }
    }

    /// The least type that holds both.
    pub fn with(self, other: Self) -> Self {
        Self {
            is_complex: self.is_complex || other.is_complex,
            is_double: self.is_double || other.is_double,
        }
    }

    /// An array of this type, whose values are all to be overwritten.
    pub fn blank<'py>(self, py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self { is_complex: false, is_double: false } => blank::<f32>(py, shape),
            Self { is_complex: false, is_double: true } => blank::<f64>(py, shape),
            Self { is_complex: true, is_double: false } => blank::<Complex32>(py, shape),
            Self { is_complex: true, is_double: true } => blank::<Complex64>(py, shape),
        }
    }
}

fn blank<'py, T: Element>(py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    // NumPy refuses an array with huge axes, even if another axis leaves it empty.
    let size = shape.iter().fold(1usize, |size, &length| size.saturating_mul(length.max(1)));
    if size <= MOST_VALUES_WITHOUT_A_CALL {
        return Ok(PyArrayDyn::<T>::zeros(py, shape, false).into_any());
    }
    py.import("numpy")?.call_method1("empty", (PyTuple::new(py, shape)?, T::get_dtype(py)))
}
