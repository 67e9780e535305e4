//! One side of a comparison, in any form that the Python package passes.

use std::ops::Range;

use corrindex::ndarray::{Ix1, Ix2};
use corrindex::{Components, FactorMatrix, RowSource};
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::arrays::{Array, Named, try_collected};
use crate::call::call_back;
use crate::output::NumberType;
use crate::sparse::Csc;

/// What counts as the size of a matrix whose numbers say little of the work that it takes.
const UNKNOWN_SIZE: usize = 1 << 20;

pub enum Operand<'py> {
    Matrix(Array<'py, Ix2>),
    /// The factors, any weights and the skipped modes.
    Cp(Vec<Mode<'py>>, Option<Array<'py, Ix1>>, Vec<usize>),
    Sparse(Csc<'py>),
    Streamed(Stream),
}

/// One mode of a CP model.
pub enum Mode<'py> {
    Dense(Array<'py, Ix2>),
    Sparse(Csc<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Mode<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            object.extract().map(Self::Dense)
        } else {
            object.extract().map(Self::Sparse)
        }
    }
}

impl Mode<'_> {
    fn view(&self) -> PyResult<FactorMatrix<'_>> {
        match self {
            Self::Dense(matrix) => Ok(matrix.view().into()),
            Self::Sparse(matrix) => matrix.view().map(Into::into),
        }
    }

    fn number_type(&self) -> NumberType {
        match self {
            Self::Dense(matrix) => NumberType::of(matrix),
            Self::Sparse(matrix) => matrix.number_type(),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.size(),
            Self::Sparse(_) => UNKNOWN_SIZE,
        }
    }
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

impl Operand<'_> {
    pub fn components(&self, Named(metric): Named) -> PyResult<Components<'_>> {
        let components: Components = match self {
            Self::Matrix(matrix) => matrix.view().into(),
            Self::Cp(factors, weights, skipped) => {
                let model =
                    Components::cp(factors.iter().map(Mode::view).collect::<PyResult<Vec<_>>>()?);
                let model =
                    weights.iter().fold(model, |model, weights| model.weighted(weights.view()));
                skipped.iter().fold(model, |model, &mode| model.skipping(mode))
            }
            Self::Sparse(matrix) => matrix.view()?.into(),
            Self::Streamed(stream) => Components::streamed(stream),
        };
        Ok(components.with_metric(metric))
    }

    /// The least type that holds the modes that are compared.
    pub fn compared_type(&self) -> NumberType {
        match self {
            Self::Matrix(matrix) => NumberType::of(matrix),
            Self::Cp(factors, _, skipped) => {
                let compared = (0..factors.len()).filter(|at| !skipped.contains(at));
                compared
                    .map(|at| factors[at].number_type())
                    .fold(Default::default(), NumberType::with)
            }
            Self::Sparse(matrix) => matrix.number_type(),
            Self::Streamed(stream) => NumberType { is_complex: stream.is_complex, is_double: true },
        }
    }

    /// The least type that holds every mode and any weights.
    fn number_type(&self) -> NumberType {
        let Self::Cp(factors, weights, _) = self else { return self.compared_type() };
        let parts = factors.iter().map(Mode::number_type).chain(weights.iter().map(NumberType::of));
        parts.fold(Default::default(), NumberType::with)
    }

    /// Whether its correlations are complex: a mode that is compared is, or the weights are.
    pub fn is_complex(&self) -> bool {
        self.compared_type().is_complex
            || matches!(self, Self::Cp(_, Some(weights), _) if weights.is_complex())
    }

    /// About how many numbers it holds, which tells whether a call is worth releasing the GIL for.
    pub fn size(&self) -> usize {
        match self {
            Self::Matrix(matrix) => matrix.size(),
            Self::Cp(factors, ..) => factors.iter().map(Mode::size).sum(),
            Self::Sparse(_) | Self::Streamed(_) => UNKNOWN_SIZE,
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Operand<'py> {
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

/// A list of operands, which may be long.
pub struct Runs<'py>(Vec<Operand<'py>>);

impl Runs<'_> {
    /// Their components, and about how many numbers those hold.
    pub fn components(&self, metric: Named) -> PyResult<(Vec<Components<'_>>, usize)> {
        let all = try_collected(self.0.iter().map(|run| run.components(metric)))?;
        Ok((all, self.0.iter().map(Operand::size).sum()))
    }

    /// The number of rows in the first, if all are dense matrices.
    pub fn rows_if_dense_matrices(&self) -> Option<usize> {
        let Operand::Matrix(first) = self.0.first()? else { return None };
        self.0.iter().all(|run| matches!(run, Operand::Matrix(_))).then(|| first.view().shape()[0])
    }

    /// The least type that holds all their numbers.
    pub fn number_type(&self) -> NumberType {
        self.0.iter().map(Operand::number_type).fold(Default::default(), NumberType::with)
    }
}

impl<'py> FromPyObject<'_, 'py> for Runs<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        try_collected(object.cast::<PyList>()?.iter().map(|run| run.extract())).map(Self)
    }
}
