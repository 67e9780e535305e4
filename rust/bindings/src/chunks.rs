//! The correlation matrix of rows that come in chunks.

use corrindex::{ChunkedCorrelation, Correlations};
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::arrays::Named;
use crate::call::{raise, run};
use crate::operand::Operand;

/// `chunks` yields pairs of matrices. Returns the correlations, and each side's dead columns.
#[pyfunction]
pub fn correlation_from_chunks<'py>(
    chunks: &Bound<'py, PyAny>,
    metric: Named,
) -> PyResult<(Bound<'py, PyAny>, [Vec<usize>; 2])> {
    let (py, mut sums) = (chunks.py(), ChunkedCorrelation::new(metric.0).map_err(raise)?);
    for chunk in chunks.try_iter()? {
        let (a, b): (Operand, Operand) = chunk?.extract()?;
        let (left, right) = (a.components(metric)?, b.components(metric)?);
        run(py, a.size().saturating_mul(b.size()), |context| sums.add(context, left, right))?;
    }
    let dead = sums.dead().map_err(raise)?;
    let matrix = match py.detach(|| sums.finish()).map_err(raise)? {
        Correlations::Real(matrix) => matrix.into_pyarray(py).into_any(),
        Correlations::Complex(matrix) => matrix.into_pyarray(py).into_any(),
    };
    Ok((matrix, [dead.a, dead.b]))
}
