//! Assignment on a given matrix.

use corrindex::ndarray::{Dimension, Ix2, IxDyn};
use corrindex::{Absent, AssignmentOptions, CostView, Goal, Method, Sparse};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray1, PyReadonlyArray, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{borrow, collected, vector};
use crate::call::run;

pub type Indices<'py> = Bound<'py, PyArray1<i64>>;

/// Allocating room for so few pairs would take a tenth of their call.
const MOST_PAIRS_ON_STACK: usize = 32;
pub fn indices(
    py: Python<'_>,
    values: impl ExactSizeIterator<Item = usize>,
) -> PyResult<Indices<'_>> {
    vector(py, values.map(|at| at as i64))
}

pub fn unzip<'py>(
    py: Python<'py>,
    pairs: &[(usize, usize)],
) -> PyResult<(Indices<'py>, Indices<'py>)> {
    if pairs.len() <= MOST_PAIRS_ON_STACK {
        let (mut rows, mut columns) = ([0; MOST_PAIRS_ON_STACK], [0; MOST_PAIRS_ON_STACK]);
        for (at, &(row, column)) in pairs.iter().enumerate() {
            (rows[at], columns[at]) = (row as i64, column as i64);
        }
        let array = |side: &[i64]| PyArray1::from_slice(py, &side[..pairs.len()]);
        return Ok((array(&rows), array(&columns)));
    }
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

pub fn goal(maximize: &Bound<PyAny>) -> PyResult<Goal> {
    Ok(if maximize.is_truthy()? { Goal::Maximize } else { Goal::Minimize })
}

/// A matrix or a stack of one of the types that the solver reads.
pub enum Costs<'py, D: Dimension> {
    F32(PyReadonlyArray<'py, f32, D>),
    F64(PyReadonlyArray<'py, f64, D>),
    I64(PyReadonlyArray<'py, i64, D>),
    U64(PyReadonlyArray<'py, u64, D>),
}

/// Evaluates `$body` with `$array` bound to the typed array.
macro_rules! with_costs {
    ($costs:expr, |$array:ident| $body:expr) => {
        match $costs {
            Costs::F32($array) => $body,
            Costs::F64($array) => $body,
            Costs::I64($array) => $body,
            Costs::U64($array) => $body,
        }
    };
}
pub(crate) use with_costs;

impl<'py, D: Dimension> Costs<'py, D> {
    /// `None` unless `object` is a plain array of such a type, with these axes.
    pub fn of(object: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        fn typed<'py, T: Element, D: Dimension>(
            object: &Bound<'py, PyAny>,
        ) -> PyResult<Option<PyReadonlyArray<'py, T, D>>> {
            object.cast_exact().ok().map(borrow).transpose()
        }
        let Ok(array) = object.cast_exact::<PyUntypedArray>() else { return Ok(None) };
        // Trying each type in turn would take as long as solving a small matrix.
        let dtype = array.dtype();
        Ok(match (dtype.kind(), dtype.itemsize()) {
            (b'f', 4) => typed(object)?.map(Self::F32),
            (b'f', 8) => typed(object)?.map(Self::F64),
            (b'i', 8) => typed(object)?.map(Self::I64),
            (b'u', 8) => typed(object)?.map(Self::U64),
            _ => None,
        })
    }
}

impl Costs<'_, Ix2> {
    pub fn view(&self) -> CostView<'_> {
        with_costs!(self, |array| array.as_array().into())
    }
}

pub fn size(matrix: &CostView) -> usize {
    let (rows, columns) = matrix.dim();
    rows * columns
}

/// `None` unless `cost` is a plain matrix of `float32`, `float64`, `int64` or `uint64`.
#[pyfunction]
pub fn linear_sum_assignment<'py>(
    cost: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
    limit: Option<f64>,
) -> PyResult<Option<(Indices<'py>, Indices<'py>)>> {
    let goal = goal(maximize)?;
    let Some(matrix) = Costs::<Ix2>::of(cost)? else { return Ok(None) };
    let view = matrix.view();
    let options = AssignmentOptions::from(goal).with_limit(limit);
    let pairs =
        run(cost.py(), size(&view), |context| context.linear_sum_assignment(view, options))?;
    unzip(cost.py(), &pairs).map(Some)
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
        ($type:ty) => {{
            let entries = &entries::<$type>(&rows, &columns, values.cast()?)?;
            let size = entries.len().saturating_add(shape.0.max(shape.1));
            run(py, size, |context| {
                context.sparse_assignment(Sparse { shape, entries, absent }, goal)
            })
        }};
    }
    let pairs = if values.is_instance_of::<PyArray1<i64>>() {
        solve!(i64)
    } else if values.is_instance_of::<PyArray1<u64>>() {
        solve!(u64)
    } else {
        solve!(f64)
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
