//! CorrIndex, the correlation matrix and nearest partners.

use corrindex::ndarray::{Ix2, IxDyn};
use corrindex::{Metric, Nearest, Pairwise, PairwiseOptions, Partner, Sides, Sign};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Array, Named, collected, vector, with_output};
use crate::call::{run, run_with_progress};
use crate::matching::Options;
use crate::operand::{Operand, Runs};
use crate::output::NumberType;

pub fn sign(signed: bool) -> Sign {
    if signed { Sign::Kept } else { Sign::Ignored }
}

#[pyfunction]
pub fn corr_index(
    py: Python,
    a: Operand,
    b: Operand,
    metric: Named,
    progress: Option<Py<PyAny>>,
) -> PyResult<f64> {
    let (left, right) = (a.components(metric)?, b.components(metric)?);
    run_with_progress(py, a.size() + b.size(), progress, |context| context.corr_index(left, right))
}

#[pyfunction]
pub fn corr_index_batch<'py>(
    py: Python<'py>,
    a: Array<IxDyn>,
    b: Array<IxDyn>,
    metric: Named,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let (left, right) = (a.view(), b.view());
    Ok(run_with_progress(py, a.size() + b.size(), progress, |context| {
        context.corr_index_batch(left, right, metric.0)
    })?
    .into_pyarray(py))
}

#[pyfunction]
pub fn corr_index_from_correlation(
    py: Python,
    correlation: Array<Ix2>,
    dead_rows: Vec<usize>,
    dead_columns: Vec<usize>,
) -> PyResult<f64> {
    let view = correlation.view();
    run(py, correlation.size(), |context| {
        context.corr_index_without_dead(view, Sides { a: &dead_rows, b: &dead_columns })
    })
}

/// The correlations, and whether a component may be dead. They are in double precision if an input
/// is, or if `needs_double`.
#[pyfunction]
pub fn correlation<'py>(
    py: Python<'py>,
    a: Operand,
    b: Operand,
    metric: Named,
    needs_double: bool,
) -> PyResult<(Bound<'py, PyAny>, bool)> {
    let (left, right) = (a.components(metric)?, b.components(metric)?);
    // Weights give only their phases, so they can make the result complex, but not more precise.
    let least =
        NumberType { is_complex: a.is_complex() || b.is_complex(), is_double: needs_double };
    let number_type = least.with(a.compared_type()).with(b.compared_type());
    let width = right.count();
    let out = number_type.blank(py, &[left.count(), width])?;
    let may_have_dead = with_output!(out, |out| {
        let mut out = out.try_readwrite()?;
        let out = out.as_slice_mut()?;
        run(py, a.size() + b.size(), |context| context.correlation_into(left, right, &mut *out))?;
        has_zero_at_edge(out, width)
    });
    Ok((out, may_have_dead))
}

/// Whether the first row or column of a matrix has a zero, as any dead component leaves there.
fn has_zero_at_edge<T: Default + PartialEq>(values: &[T], width: usize) -> bool {
    let mut edge = values[..width].iter().chain(values.iter().step_by(width));
    edge.any(|value| *value == T::default())
}

/// Like [`correlation`], for two stacks of the same shape.
#[pyfunction]
pub fn correlation_batch<'py>(
    py: Python<'py>,
    a: Array<IxDyn>,
    b: Array<IxDyn>,
    metric: Named,
    needs_double: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (left, right) = (a.view(), b.view());
    let ([stack @ .., _, n], [.., k]) = (left.shape(), right.shape()) else {
        return Err(PyValueError::new_err("a batch must hold matrices"));
    };
    let least = NumberType { is_complex: false, is_double: needs_double };
    let number_type = least.with(NumberType::of(&a)).with(NumberType::of(&b));
    let out = number_type.blank(py, &[stack, &[*n, *k]].concat())?;
    with_output!(out, |out| {
        let mut out = out.try_readwrite()?;
        let out = out.as_slice_mut()?;
        run(py, a.size() + b.size(), |context| {
            context.correlation_batch_into(left, right, metric.0, out)
        })
    })?;
    Ok(out)
}

#[pyfunction]
pub fn degeneracy(py: Python, model: Operand) -> PyResult<f64> {
    let components = model.components(Named(Metric::Cosine))?;
    run(py, model.size(), |context| context.degeneracy(components))
}

pub type Partners<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    a: Operand,
    b: Operand,
    metric: Named,
    signed: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<(Partners<'py>, Partners<'py>)> {
    let (left, right) = (a.components(metric)?, b.components(metric)?);
    let found = run_with_progress(py, a.size() + b.size(), progress, |context| {
        context.nearest(left, right, sign(signed))
    })?;
    partners(py, &found)
}

/// The indices and the similarities of the first set's partners, and of the second's.
pub fn partners<'py>(py: Python<'py>, found: &Nearest) -> PyResult<(Partners<'py>, Partners<'py>)> {
    let arrays = |partners: &[Option<Partner>]| -> PyResult<_> {
        let indices = partners.iter().map(|best| best.map_or(-1, |partner| partner.index as i64));
        let similarities =
            partners.iter().map(|best| best.map_or(0.0, |partner| partner.similarity));
        Ok((vector(py, indices)?, vector(py, similarities)?))
    };
    Ok((arrays(&found.a_to_b)?, arrays(&found.b_to_a)?))
}

/// The index or the `score` of each of `pairs`.
#[pyfunction]
pub fn pairwise<'py>(
    py: Python<'py>,
    runs: Runs,
    pairs: PyReadonlyArray2<usize>,
    options: Options,
    score: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let measure = if score { Pairwise::Score } else { Pairwise::CorrIndex };
    let pairs = collected(pairs.as_array().outer_iter().map(|pair| (pair[0], pair[1])))?;
    let (runs, size) = runs.components(options.metric)?;
    let values = options.with(|&matching| {
        let options = PairwiseOptions::default().with_measure(measure).with_matching(matching);
        run_with_progress(py, size, progress, |context| {
            context.measure_pairs(&runs, &pairs, &options)
        })
    });
    Ok(values?.into_pyarray(py))
}
