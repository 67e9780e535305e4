//! Sparse matrices, on their way in and out.

use corrindex::ndarray::Ix1;
use corrindex::{CscMatrix, OwnedCsc};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, vector};
use crate::call::raise;
use crate::output::NumberType;

/// The fields of the Python package's `Csc`.
#[derive(FromPyObject)]
pub struct Csc<'py> {
    shape: (usize, usize),
    starts: PyReadonlyArray1<'py, usize>,
    indices: PyReadonlyArray1<'py, u32>,
    values: Array<'py, Ix1>,
}

impl Csc<'_> {
    pub fn view(&self) -> PyResult<CscMatrix<'_>> {
        let (starts, indices) = (self.starts.as_slice()?, self.indices.as_slice()?);
        CscMatrix::new(self.shape.0, starts, indices, self.values.view()).map_err(raise)
    }

    pub fn number_type(&self) -> NumberType {
        NumberType::of(&self.values)
    }

    /// The number of stored values and of columns, which is about the work of copying it.
    pub fn size(&self) -> usize {
        self.values.size() + self.shape.1
    }
}

/// The fields of the Python package's `Csc`.
pub fn csc_fields<'py, T: corrindex::Element + numpy::Element>(
    py: Python<'py>,
    matrix: &OwnedCsc<T>,
) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("shape", matrix.shape())?;
    fields.set_item("starts", vector(py, matrix.starts().iter().copied())?)?;
    fields.set_item("indices", vector(py, matrix.indices().iter().copied())?)?;
    fields.set_item("values", vector(py, matrix.values().iter().copied())?)?;
    Ok(fields)
}
