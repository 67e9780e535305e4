//! How well a factorization fits.

use corrindex::ndarray::Ix2;
use corrindex::{DataMatrix, Factorization, Residual, ResidualOptions};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::Array;
use crate::call::run;
use crate::results::CoreMatch;
use crate::sparse::Csc;

/// An array, or the Python package's `Csc` or `Csr`.
pub enum Data<'py> {
    Dense(Array<'py, Ix2>),
    ByColumns(Csc<'py>),
    ByRows(Csc<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Data<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            object.extract().map(Self::Dense)
        } else if let Some(transpose) = object.getattr_opt("transpose")? {
            transpose.extract().map(Self::ByRows)
        } else {
            object.extract().map(Self::ByColumns)
        }
    }
}

impl Data<'_> {
    fn view(&self) -> PyResult<DataMatrix<'_>> {
        Ok(match self {
            Self::Dense(matrix) => DataMatrix::Dense(matrix.view()),
            Self::ByColumns(matrix) => DataMatrix::ByColumns(matrix.view()?),
            Self::ByRows(transpose) => DataMatrix::ByRows(transpose.view()?),
        })
    }
}

/// The fields of the Python package's `Factors`.
#[derive(FromPyObject)]
pub struct Factors<'py> {
    w: Array<'py, Ix2>,
    h: Array<'py, Ix2>,
}

impl Factors<'_> {
    fn view(&self) -> Factorization<'_> {
        Factorization::new(self.w.view(), self.h.view())
    }

    fn is_complex(&self) -> bool {
        self.w.is_complex() || self.h.is_complex()
    }

    /// The multiplications in the product, which tell whether a call is worth releasing the GIL for.
    fn work(&self) -> usize {
        self.w.size().saturating_mul(self.view().dim().1)
    }
}

/// `measure` is `"fro"`, `"l1"` or a beta.
#[pyfunction]
pub fn residual_error(
    py: Python,
    data: Data,
    factors: Factors,
    weights: Option<Data>,
    measure: &Bound<PyAny>,
) -> PyResult<f64> {
    let measure = match measure.extract() {
        Ok("fro") => Residual::Frobenius,
        Ok("l1") => Residual::L1,
        _ => Residual::Beta(measure.extract()?),
    };
    let (data, model) = (data.view()?, factors.view());
    let mut options = ResidualOptions::default().with_measure(measure);
    options.weights = weights.as_ref().map(Data::view).transpose()?;
    run(py, factors.work(), |context| context.residual_error(data, model, &options))
}

/// The fields of the Python package's `FactorizationErrors`, with its match as the core found it.
#[pyfunction]
pub fn factorization_errors<'py>(
    py: Python<'py>,
    data: Data,
    estimate: Factors,
    truth: Factors,
) -> PyResult<Bound<'py, PyDict>> {
    let (data, found, wanted) = (data.view()?, estimate.view(), truth.view());
    let work = estimate.work().max(truth.work());
    let errors = run(py, work, |context| context.factorization_errors(data, found, wanted))?;
    let fields = PyDict::new(py);
    fields.set_item("residual", errors.residual)?;
    fields.set_item("clean_residual", errors.clean_residual)?;
    fields.set_item("w_error", errors.w_error)?;
    fields.set_item("h_error", errors.h_error)?;
    let is_complex = estimate.is_complex() || truth.is_complex();
    fields.set_item("match", CoreMatch { found: errors.matching, is_complex })?;
    Ok(fields)
}
