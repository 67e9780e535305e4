//! Assignment on a given matrix.

use corrindex::ndarray::{Ix2, IxDyn};
use corrindex::{Absent, Goal, Method, Sparse};
use numpy::{Element, PyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{borrow, collected, vector};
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

fn goal(maximize: &Bound<PyAny>) -> PyResult<Goal> {
    Ok(if maximize.is_truthy()? { Goal::Maximize } else { Goal::Minimize })
}

/// `None` unless `cost` is a plain matrix of `float64`, `int64` or `uint64`.
#[pyfunction]
pub fn linear_sum_assignment<'py>(
    cost: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
    limit: Option<f64>,
) -> PyResult<Option<(Indices<'py>, Indices<'py>)>> {
    let goal = goal(maximize)?;
    let pairs = if let Ok(cost) = cost.cast_exact::<PyArray2<f64>>() {
        let cost = borrow(cost)?;
        let view = cost.as_array();
        run(cost.py(), view.len(), |context| match limit {
            Some(limit) => context.limited_assignment(view, goal, limit),
            None => context.linear_sum_assignment(view, goal),
        })
    } else if let Ok(cost) = cost.cast_exact() {
        integer_assignment::<i64>(cost, goal, limit)
    } else if let Ok(cost) = cost.cast_exact() {
        integer_assignment::<u64>(cost, goal, limit)
    } else {
        return Ok(None);
    };
    unzip(cost.py(), &pairs?).map(Some)
}

fn integer_assignment<T: Element + Copy + Into<i128>>(
    cost: &Bound<PyArray2<T>>,
    goal: Goal,
    limit: Option<f64>,
) -> PyResult<Vec<(usize, usize)>> {
    let cost = borrow(cost)?;
    let view = cost.as_array();
    run(cost.py(), view.len(), |context| match limit {
        Some(limit) => context.limited_integer_assignment(view, goal, limit),
        None => context.integer_assignment(view, goal),
    })
}

/// `values` are `float64`, `int64` or `uint64`, one for each of `rows` and `columns`.
#[pyfunction]
pub fn sparse_assignment<'py>(
    shape: (usize, usize),
    rows: Indices<'py>,
    columns: Indices<'py>,
    values: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
    forbids_absent: bool,
) -> PyResult<(Indices<'py>, Indices<'py>)> {
    let (py, goal) = (values.py(), goal(maximize)?);
    let absent = if forbids_absent { Absent::Forbidden } else { Absent::Zero };
    macro_rules! solve {
        ($type:ty, $method:ident) => {{
            let entries = &entries::<$type>(&rows, &columns, values.cast()?)?;
            let size = entries.len().saturating_add(shape.0.max(shape.1));
            run(py, size, |context| context.$method(Sparse { shape, entries, absent }, goal))
        }};
    }
    let pairs = if values.is_instance_of::<PyArray1<i64>>() {
        solve!(i64, sparse_integer_assignment)
    } else if values.is_instance_of::<PyArray1<u64>>() {
        solve!(u64, sparse_integer_assignment)
    } else {
        solve!(f64, sparse_assignment)
    };
    unzip(py, &pairs?)
}

fn entries<T: Element + Copy>(
    rows: &Indices,
    columns: &Indices,
    values: &Bound<PyArray1<T>>,
) -> PyResult<Vec<(usize, usize, T)>> {
    let (rows, columns, values) = (borrow(rows)?, borrow(columns)?, borrow(values)?);
    let places = rows.as_array().into_iter().zip(columns.as_array());
    let entries = places.zip(values.as_array());
    collected(entries.map(|((&row, &column), &value)| (row as usize, column as usize, value)))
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
