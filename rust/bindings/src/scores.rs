//! The measures that need a product from NumPy first.

use corrindex::Residual;
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::arrays::borrow;
use crate::call::run;

/// `data` and `model` are both of `float64` or both of `complex128`. `measure` is `"fro"`, `"l1"`
/// or a beta.
#[pyfunction]
pub fn residual_error(
    data: &Bound<PyAny>,
    model: &Bound<PyAny>,
    weights: Option<&Bound<PyArray2<f64>>>,
    measure: &Bound<PyAny>,
) -> PyResult<f64> {
    let measure = match measure.extract() {
        Ok("fro") => Residual::Frobenius,
        Ok("l1") => Residual::L1,
        _ => Residual::Beta(measure.extract()?),
    };
    match data.cast() {
        Ok(data) => residual::<f64>(data, model.cast()?, weights, measure),
        Err(_) => residual::<numpy::Complex64>(data.cast()?, model.cast()?, weights, measure),
    }
}

fn residual<T: corrindex::Element + numpy::Element>(
    data: &Bound<PyArray2<T>>,
    model: &Bound<PyArray2<T>>,
    weights: Option<&Bound<PyArray2<f64>>>,
    measure: Residual,
) -> PyResult<f64> {
    let (data, model, weights) = (borrow(data)?, borrow(model)?, weights.map(borrow).transpose()?);
    let (x, y, w) =
        (data.as_array(), model.as_array(), weights.as_ref().map(|weights| weights.as_array()));
    run(data.py(), x.len(), |context| context.residual_error(x, y, w, measure))
}
