//! Each component's several most similar partners.

use corrindex::{Direction, Neighbor, NeighborOptions};
use pyo3::prelude::*;

use crate::arrays::{Named, real_or_complex, vector};
use crate::call::run_with_progress;
use crate::index::sign;
use crate::operand::Operand;

/// `k`, `threshold`, `mutual` and `signed`.
#[derive(Clone, Copy, FromPyObject)]
pub struct Wanted(Option<usize>, Option<f64>, bool, bool);

impl Wanted {
    pub fn options(self) -> NeighborOptions {
        let Self(k, threshold, mutual, signed) = self;
        NeighborOptions::default()
            .with_k(k)
            .with_threshold(threshold)
            .with_direction(if mutual { Direction::Mutual } else { Direction::OneWay })
            .with_sign(sign(signed))
    }
}

/// The arrays `a`, `b`, `similarity` and `correlation`.
#[pyfunction]
pub fn neighbors<'py>(
    py: Python<'py>,
    a: Operand,
    b: Option<Operand>,
    metric: Named,
    wanted: Wanted,
    progress: Option<Py<PyAny>>,
) -> PyResult<[Bound<'py, PyAny>; 4]> {
    let searched = b.as_ref().unwrap_or(&a);
    let (left, right) =
        (a.components(metric)?, b.as_ref().map(|b| b.components(metric)).transpose()?);
    let pairs =
        run_with_progress(py, a.size() + searched.size(), progress, |context| match right {
            Some(right) => context.neighbors(left, right, &wanted.options()),
            None => context.neighbors_within(left, &wanted.options()),
        })?;
    pair_arrays(py, &pairs, a.is_complex() || searched.is_complex())
}

pub fn pair_arrays<'py>(
    py: Python<'py>,
    pairs: &[Neighbor],
    is_complex: bool,
) -> PyResult<[Bound<'py, PyAny>; 4]> {
    Ok([
        vector(py, pairs.iter().map(|pair| pair.a as i64))?.into_any(),
        vector(py, pairs.iter().map(|pair| pair.b as i64))?.into_any(),
        vector(py, pairs.iter().map(|pair| pair.similarity))?.into_any(),
        real_or_complex(py, pairs.iter().map(|pair| pair.correlation), is_complex)?,
    ])
}
