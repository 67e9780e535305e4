//! Assignment on a given matrix.

use corrindex::ndarray::{Ix2, IxDyn};
use corrindex::{Goal, Method};
use numpy::{PyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{borrow, vector};
use crate::call::run;

pub type Indices<'py> = Bound<'py, PyArray1<i64>>;

pub fn indices(
    py: Python<'_>,
    values: impl ExactSizeIterator<Item = usize>,
) -> PyResult<Indices<'_>> {
    vector(py, values.map(|at| at as i64))
}

fn unzip<'py>(py: Python<'py>, pairs: &[(usize, usize)]) -> PyResult<(Indices<'py>, Indices<'py>)> {
    Ok((
        indices(py, pairs.iter().map(|pair| pair.0))?,
        indices(py, pairs.iter().map(|pair| pair.1))?,
    ))
}

pub fn method_named(name: &str) -> PyResult<Method> {
    match name {
        "optimal" => Ok(Method::Optimal),
        "greedy" => Ok(Method::Greedy),
        "greedy_reverse" => Ok(Method::GreedyReverse),
        "greedy_global" => Ok(Method::GreedyGlobal),
        "column_max" => Ok(Method::ColumnMax),
        "auction" => Ok(Method::Auction),
        _ => Err(PyValueError::new_err(format!("unknown method {name:?}"))),
    }
}

/// `None` unless `cost` is a plain matrix of `float64`, `int64` or `uint64`.
#[pyfunction]
pub fn linear_sum_assignment<'py>(
    cost: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
) -> PyResult<Option<(Indices<'py>, Indices<'py>)>> {
    let goal = if maximize.is_truthy()? { Goal::Maximize } else { Goal::Minimize };
    let pairs = if let Ok(cost) = cost.cast_exact::<PyArray2<f64>>() {
        let cost = borrow(cost)?;
        let view = cost.as_array();
        run(cost.py(), view.len(), |context| context.linear_sum_assignment(view, goal))
    } else if let Ok(cost) = cost.cast_exact() {
        integer_assignment::<i64>(cost, goal)
    } else if let Ok(cost) = cost.cast_exact() {
        integer_assignment::<u64>(cost, goal)
    } else {
        return Ok(None);
    };
    unzip(cost.py(), &pairs?).map(Some)
}

fn integer_assignment<T: numpy::Element + Copy + Into<i128>>(
    cost: &Bound<PyArray2<T>>,
    goal: Goal,
) -> PyResult<Vec<(usize, usize)>> {
    let cost = borrow(cost)?;
    let view = cost.as_array();
    run(cost.py(), view.len(), |context| context.integer_assignment(view, goal))
}

/// The pairs of every matrix in `similarity`, one after the other.
#[pyfunction]
pub fn assign<'py>(
    similarity: &Bound<'py, PyArray<f64, IxDyn>>,
    method: &str,
) -> PyResult<(Indices<'py>, Indices<'py>)> {
    let (method, similarity) = (method_named(method)?, borrow(similarity)?);
    let view = similarity.as_array();
    let pairs = run(similarity.py(), view.len(), |context| {
        match view.view().into_dimensionality::<Ix2>() {
            Ok(matrix) => context.assign(matrix, method),
            Err(_) => context.assign_batch(view.view(), method),
        }
    })?;
    unzip(similarity.py(), &pairs)
}
