//! CorrIndex, the correlation matrix and nearest partners.

use corrindex::ndarray::{Ix2, IxDyn};
use corrindex::{Nearest, Pairwise, Partner, Sign};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Array, Named, collected, vector, with_output};
use crate::call::{run, run_with_progress};
use crate::matching::Options;
use crate::model::{Model, Runs};

pub fn sign(signed: bool) -> Sign {
    if signed { Sign::Kept } else { Sign::Ignored }
}

#[pyfunction]
pub fn corr_index(
    py: Python,
    a: Model,
    b: Model,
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
        context.corr_index_without_dead(view, [&dead_rows, &dead_columns])
    })
}

/// Fills `out`, a new array. If that has more than two axes, `a` and `b` are batches.
#[pyfunction]
pub fn correlation(
    a: &Bound<PyAny>,
    b: &Bound<PyAny>,
    metric: Named,
    out: &Bound<PyAny>,
) -> PyResult<()> {
    with_output!(out, |out| fill_correlation(a, b, metric, out))
}

fn fill_correlation<T: corrindex::Element + numpy::Element>(
    a: &Bound<PyAny>,
    b: &Bound<PyAny>,
    metric: Named,
    out: &Bound<PyArrayDyn<T>>,
) -> PyResult<()> {
    let (py, is_batch) = (out.py(), out.ndim() > 2);
    let mut out = out.try_readwrite()?;
    let out = out.as_slice_mut()?;
    if is_batch {
        let (a, b): (Array<IxDyn>, Array<IxDyn>) = (a.extract()?, b.extract()?);
        let (left, right) = (a.view(), b.view());
        run(py, a.size() + b.size(), |context| {
            context.correlation_batch_into(left, right, metric.0, out)
        })
    } else {
        let (a, b): (Model, Model) = (a.extract()?, b.extract()?);
        let (left, right) = (a.components(metric)?, b.components(metric)?);
        run(py, a.size() + b.size(), |context| context.correlation_into(left, right, out))
    }
}

pub type Partners<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    a: Model,
    b: Model,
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
    let values = options.with(|options| {
        run_with_progress(py, size, progress, |context| {
            context.pairwise_with(&runs, &pairs, measure, options)
        })
    });
    Ok(values?.into_pyarray(py))
}
