//! One side of a comparison, in any form that the Python package passes.

use std::ops::Range;

use corrindex::ndarray::{Ix1, Ix2};
use corrindex::{Components, CscMatrix, RowSource};
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::arrays::{Array, Named, try_collected};
use crate::call::{call_back, raise};

pub enum Model<'py> {
    Matrix(Array<'py, Ix2>),
    /// The factors, any weights and the skipped modes.
    Cp(Vec<Array<'py, Ix2>>, Option<Array<'py, Ix1>>, Vec<usize>),
    Sparse(Csc<'py>),
    Streamed(Stream),
}

/// The fields of the Python package's `Csc`.
#[derive(FromPyObject)]
pub struct Csc<'py> {
    shape: (usize, usize),
    starts: PyReadonlyArray1<'py, usize>,
    indices: PyReadonlyArray1<'py, u32>,
    values: Array<'py, Ix1>,
}

/// The fields of the Python package's `Stream`.
#[derive(Debug, FromPyObject)]
pub struct Stream {
    shape: (usize, usize),
    is_complex: bool,
    read: Py<PyAny>,
}

impl RowSource for Stream {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn is_complex(&self) -> bool {
        self.is_complex
    }

    fn read(&self, rows: Range<usize>, out: &mut [f64]) -> corrindex::Result<()> {
        call_back(|py| {
            let values: PyReadonlyArray1<f64> =
                self.read.bind(py).call1((rows.start, rows.end))?.extract()?;
            out.copy_from_slice(values.as_slice()?);
            Ok(())
        })
    }
}

impl Model<'_> {
    pub fn components(&self, Named(metric): Named) -> PyResult<Components<'_>> {
        let components: Components = match self {
            Self::Matrix(matrix) => matrix.view().into(),
            Self::Cp(factors, weights, skipped) => {
                let model = Components::cp(factors.iter().map(Array::view));
                let model =
                    weights.iter().fold(model, |model, weights| model.weighted(weights.view()));
                skipped.iter().fold(model, |model, &mode| model.skipping(mode))
            }
            Self::Sparse(Csc { shape, starts, indices, values }) => {
                CscMatrix::new(shape.0, starts.as_slice()?, indices.as_slice()?, values.view())
                    .map_err(raise)?
                    .into()
            }
            Self::Streamed(stream) => Components::streamed(stream),
        };
        Ok(components.with_metric(metric))
    }

    /// Whether its correlations are complex: a mode that is compared is, or the weights are.
    pub fn is_complex(&self) -> bool {
        match self {
            Self::Matrix(matrix) => matrix.is_complex(),
            Self::Cp(factors, weights, skipped) => {
                (0..factors.len()).any(|at| !skipped.contains(&at) && factors[at].is_complex())
                    || weights.as_ref().is_some_and(Array::is_complex)
            }
            Self::Sparse(matrix) => matrix.values.is_complex(),
            Self::Streamed(stream) => stream.is_complex,
        }
    }

    /// About how many numbers it holds, which tells whether a call is worth releasing the GIL for.
    pub fn size(&self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.size(),
            Self::Cp(factors, ..) => factors.iter().map(Array::size).sum(),
            Self::Sparse(_) | Self::Streamed(_) => 1 << 20,
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Model<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            object.extract().map(Self::Matrix)
        } else if object.is_instance_of::<PyTuple>() {
            object.extract().map(|(factors, weights, skipped)| Self::Cp(factors, weights, skipped))
        } else if object.hasattr("starts")? {
            object.extract().map(Self::Sparse)
        } else {
            object.extract().map(Self::Streamed)
        }
    }
}

/// A list of models, which may be long.
pub struct Runs<'py>(Vec<Model<'py>>);

impl Runs<'_> {
    /// Their components, and about how many numbers those hold.
    pub fn components(&self, metric: Named) -> PyResult<(Vec<Components<'_>>, usize)> {
        let all = try_collected(self.0.iter().map(|run| run.components(metric)))?;
        Ok((all, self.0.iter().map(Model::size).sum()))
    }
}

impl<'py> FromPyObject<'_, 'py> for Runs<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        try_collected(object.cast::<PyList>()?.iter().map(|run| run.extract())).map(Self)
    }
}
