//! The measures that need an inverse from NumPy first.

use corrindex::MixingIndex;
use corrindex::ndarray::Ix2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::call::run;

#[pyfunction]
pub fn mixing_index(py: Python, s: Array<Ix2>, name: &str) -> PyResult<f64> {
    let index = match name {
        "amari" => MixingIndex::Amari,
        "moreau_macchi" => MixingIndex::MoreauMacchi,
        "comon" => MixingIndex::Comon,
        "minimum_distance" => MixingIndex::MinimumDistance,
        _ => return Err(PyValueError::new_err(format!("unknown index {name:?}"))),
    };
    let view = s.view();
    run(py, s.size(), |context| context.mixing_index(view, index))
}
