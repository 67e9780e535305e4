//! Matching and aligning two sets.

use corrindex::ndarray::{ArrayView2, Ix2, IxDyn};
use corrindex::{Alignment, ChanceOptions, Context, Criterion, Match, MatchOptions, Null};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, Named, collected, real_or_complex, try_collected, vector, with_output};
use crate::assignment::{Indices, indices, method_named};
use crate::call::{call_back, raise, run, run_with_progress};
use crate::index::sign;
use crate::model::Model;

/// The fields of the Python package's `Options`.
#[derive(FromPyObject)]
pub struct Options {
    method: String,
    pub metric: Named,
    signed: bool,
    criterion: String,
    threshold: Option<f64>,
    weight_penalty: bool,
    /// Takes a matrix of costs, and returns a list of pairs.
    solver: Option<Py<PyAny>>,
}

impl Options {
    /// Runs `job` with these options.
    pub fn with<T>(&self, job: impl FnOnce(&MatchOptions) -> PyResult<T>) -> PyResult<T> {
        let solver = self.solver.as_ref().map(|solver| {
            |costs: ArrayView2<f64>| {
                call_back(|py| {
                    let copy = collected(costs.iter().copied())?.into_pyarray(py);
                    solver.call1(py, (copy.reshape(costs.dim())?,))?.extract(py)
                })
            }
        });
        job(&MatchOptions {
            method: method_named(&self.method)?,
            sign: sign(self.signed),
            criterion: criterion_named(&self.criterion)?,
            threshold: self.threshold,
            weight_penalty: self.weight_penalty,
            solver: solver.as_ref().map(|solver| solver as _),
        })
    }
}

fn criterion_named(name: &str) -> PyResult<Criterion> {
    match name {
        "similarity" => Ok(Criterion::Similarity),
        "euclidean" => Ok(Criterion::Distance),
        "sqeuclidean" => Ok(Criterion::SquaredDistance),
        _ => Err(PyValueError::new_err(format!("unknown criterion {name:?}"))),
    }
}

/// The fields of the Python package's `Match`.
#[pyfunction]
pub fn match_components<'py>(
    py: Python<'py>,
    a: Model,
    b: Model,
    options: Options,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let found = options.with(|options| {
        run_with_progress(py, a.size() + b.size(), progress, |context| {
            context.match_components(left, right, options)
        })
    })?;
    match_fields(py, found, a.is_complex() || b.is_complex())
}

/// The fields of the Python package's `Shuffles`.
#[derive(FromPyObject)]
pub struct Shuffles {
    null: String,
    draws: usize,
    seed: u64,
}

fn null_named(name: &str) -> PyResult<Null> {
    match name {
        "both" => Ok(Null::Both),
        "rows" => Ok(Null::Rows),
        "similarities" => Ok(Null::Similarities),
        _ => Err(PyValueError::new_err(format!("unknown null {name:?}"))),
    }
}

/// The fields of the Python package's `Chance`. Its match is given as the fields of a `Match`.
#[pyfunction]
pub fn chance<'py>(
    py: Python<'py>,
    a: Model,
    b: Model,
    options: Options,
    shuffles: Shuffles,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let Shuffles { null, draws, seed } = shuffles;
    let found = options.with(|&matching| {
        let options = ChanceOptions { matching, null: null_named(&null)?, draws, seed };
        run_with_progress(py, usize::MAX, progress, |context| context.chance(left, right, &options))
    })?;
    let fields = PyDict::new(py);
    fields
        .set_item("match", match_fields(py, found.observed, a.is_complex() || b.is_complex())?)?;
    fields.set_item("expected", found.expected)?;
    fields.set_item("adjusted", found.adjusted)?;
    fields.set_item("p_value", found.p_value)?;
    fields.set_item("pair_p_values", found.pair_p_values.into_pyarray(py))?;
    fields.set_item("least_p_value", found.least_p_value)?;
    Ok(fields)
}

pub fn match_fields(py: Python<'_>, found: Match, is_complex: bool) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("a", indices(py, found.pairs.iter().map(|pair| pair.a))?)?;
    fields.set_item("b", indices(py, found.pairs.iter().map(|pair| pair.b))?)?;
    fields.set_item("similarity", vector(py, found.pairs.iter().map(|pair| pair.similarity()))?)?;
    fields.set_item(
        "correlation",
        real_or_complex(py, found.correlations.iter().copied(), is_complex)?,
    )?;
    fields.set_item("distance", found.distances.map(|distances| distances.into_pyarray(py)))?;
    if !found.constant.is_empty() {
        fields.set_item("_constant_b", found.constant)?;
    }
    fields.set_item("score", found.score)?;
    fields.set_item("error", found.error)?;
    let lists = found.unmatched.into_iter().chain(found.dead);
    for (name, list) in ["unmatched_a", "unmatched_b", "dead_a", "dead_b"].into_iter().zip(lists) {
        fields.set_item(name, indices(py, list.into_iter())?)?;
    }
    fields.set_item("duals", found.duals.map(|[u, v]| (u.into_pyarray(py), v.into_pyarray(py))))?;
    Ok(fields)
}

/// For each aligned component, its index in the second set, or -1.
pub fn sources<'py>(py: Python<'py>, sources: &[Option<usize>]) -> PyResult<Indices<'py>> {
    vector(py, sources.iter().map(|at| at.map_or(-1, |at| at as i64)))
}

/// The alignment of one pair of sets, or of each pair of a batch.
#[pyclass(frozen)]
pub struct Alignments(Vec<Alignment>);

#[pymethods]
impl Alignments {
    #[staticmethod]
    fn of_pair(py: Python, a: Model, b: Model, options: Options, scale: bool) -> PyResult<Self> {
        let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
        let one = options.with(|options| {
            run(py, a.size() + b.size(), |context| context.alignment(left, right, options, scale))
        });
        Ok(Self(vec![one?]))
    }

    /// For blocks whose components face their partners, and are numbered from `first`.
    #[staticmethod]
    fn in_order(
        py: Python,
        a: Model,
        b: Model,
        options: Options,
        scale: bool,
        first: usize,
    ) -> PyResult<Self> {
        let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
        let one = options.with(|options| {
            run(py, a.size() + b.size(), |context| {
                context.alignment_in_order(left, right, options, scale, first)
            })
        });
        Ok(Self(vec![one?]))
    }

    #[staticmethod]
    fn of_batch(
        py: Python,
        a: Array<IxDyn>,
        b: Array<IxDyn>,
        options: Options,
        scale: bool,
    ) -> PyResult<Self> {
        let (left, right, metric) = (a.view(), b.view(), options.metric.0);
        let job = |context: Context, options: &MatchOptions| {
            // A Python solver needs the GIL, which a small call keeps.
            let context = if options.solver.is_some() { context.with_threads(1) } else { context };
            context.alignment_batch(left, right, metric, options, scale)
        };
        options
            .with(|options| run(py, a.size() + b.size(), |context| job(context, options)))
            .map(Self)
    }

    fn keeping_all(&self, count: usize) -> PyResult<Self> {
        try_collected(self.0.iter().map(|alignment| alignment.keeping_all(count).map_err(raise)))
            .map(Self)
    }

    /// The [`sources`] of the first alignment.
    #[getter]
    fn sources<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        sources(py, self.0.first().map_or(&[], Alignment::sources))
    }

    /// The most components that any has.
    #[getter]
    fn width(&self) -> usize {
        self.0.iter().map(Alignment::width).max().unwrap_or(0)
    }

    /// Fills `out`, a new array of zeros, with the aligned `source`: a batch, or this part of a
    /// set.
    fn apply(&self, part: usize, source: &Bound<PyAny>, out: &Bound<PyAny>) -> PyResult<()> {
        with_output!(out, |out| self.fill(part, source, out))
    }
}

impl Alignments {
    fn fill<T: corrindex::Element + numpy::Element>(
        &self,
        part: usize,
        source: &Bound<PyAny>,
        out: &Bound<PyArrayDyn<T>>,
    ) -> PyResult<()> {
        let (py, mut out) = (out.py(), out.try_readwrite()?);
        if let Ok(out) = out.as_array_mut().into_dimensionality::<Ix2>() {
            let source: Array<Ix2> = source.extract()?;
            let view = source.view();
            run(py, source.size(), |context| self.0[0].apply(context, part, view, out))
        } else {
            let source: Array<IxDyn> = source.extract()?;
            let (view, out) = (source.view(), out.as_slice_mut()?);
            run(py, source.size(), |context| context.apply_batch(&self.0, view, out))
        }
    }
}
