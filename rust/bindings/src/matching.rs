//! Matching and aligning two sets.

use corrindex::ndarray::{ArrayView2, Ix2, IxDyn};
use corrindex::plumbing::Alignment;
use corrindex::{
    ChanceOptions, Context, Criterion, MatchOptions, Method, Null, Sign, WeightPenalty,
};
use numpy::PyArrayDyn;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::align::scale_of;
use crate::arrays::{Array, Named, collected, try_collected, vector, with_output};
use crate::assignment::{Indices, method_named};
use crate::call::{call_back, raise, run, run_with_progress};
use crate::index::sign;
use crate::operand::Operand;
use crate::results::{CoreMatch, CoreMatches};
use crate::sparse::{Csc, csc_fields};

/// The Python package's `Options`.
pub struct Options {
    pub metric: Named,
    method: Method,
    sign: Sign,
    criterion: Criterion,
    threshold: Option<f64>,
    weight_penalty: WeightPenalty,
    /// Takes a matrix of costs, and returns a list of pairs.
    solver: Option<Py<PyAny>>,
}

impl FromPyObject<'_, '_> for Options {
    type Error = PyErr;

    /// The fields are read by position, as looking up their names would slow a tiny call.
    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let fields = object.cast::<PyTuple>()?;
        let field = |at| fields.get_borrowed_item(at);
        Ok(Self {
            method: method_named(field(0)?.extract()?)?,
            metric: field(1)?.extract()?,
            sign: sign(field(2)?.extract()?),
            criterion: criterion_named(field(3)?.extract()?)?,
            threshold: field(4)?.extract()?,
            weight_penalty: penalty_of(field(5)?.extract()?),
            solver: field(6)?.extract()?,
        })
    }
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
        let options = MatchOptions::default()
            .with_method(self.method)
            .with_sign(self.sign)
            .with_criterion(self.criterion)
            .with_threshold(self.threshold)
            .with_weight_penalty(self.weight_penalty);
        job(&solver.as_ref().map_or(options, |solver| options.with_solver(solver)))
    }
}

pub fn penalty_of(weight_penalty: bool) -> WeightPenalty {
    if weight_penalty { WeightPenalty::Ratio } else { WeightPenalty::None }
}

fn criterion_named(name: &str) -> PyResult<Criterion> {
    match name {
        "similarity" => Ok(Criterion::Similarity),
        "euclidean" => Ok(Criterion::Distance),
        "sqeuclidean" => Ok(Criterion::SquaredDistance),
        _ => Err(PyValueError::new_err(format!("unknown criterion {name:?}"))),
    }
}

#[pyfunction]
pub fn match_components(
    py: Python,
    a: Operand,
    b: Operand,
    options: Options,
    progress: Option<Py<PyAny>>,
) -> PyResult<CoreMatch> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let found = options.with(|options| {
        run_with_progress(py, a.size() + b.size(), progress, |context| {
            context.match_components(left, right, options)
        })
    })?;
    Ok(CoreMatch { found, is_complex: a.is_complex() || b.is_complex() })
}

/// With `keeps_all`, the dead components of `b` are among those left over.
#[pyfunction]
pub fn match_batch(
    py: Python,
    a: Array<IxDyn>,
    b: Array<IxDyn>,
    options: Options,
    keeps_all: bool,
    progress: Option<Py<PyAny>>,
) -> PyResult<CoreMatches> {
    let (left, right, metric) = (a.view(), b.view(), options.metric.0);
    let found = options.with(|options| {
        run_with_progress(py, a.size() + b.size(), progress, |context| {
            let found = for_batch(context, options).match_batch(left, right, metric, options)?;
            if keeps_all { found.keeping_all() } else { Ok(found) }
        })
    })?;
    CoreMatches::new(py, &found, a.is_complex() || b.is_complex())
}

/// A Python solver needs the GIL, which a small call keeps. So no other thread may call it.
fn for_batch<'a>(context: Context<'a>, options: &MatchOptions) -> Context<'a> {
    if options.solver.is_some() { context.with_threads(1) } else { context }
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

/// The fields of the Python package's `Chance`.
#[pyfunction]
pub fn chance<'py>(
    py: Python<'py>,
    a: Operand,
    b: Operand,
    options: Options,
    shuffles: Shuffles,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
    let Shuffles { null, draws, seed } = shuffles;
    let found = options.with(|&matching| {
        let options = ChanceOptions::default()
            .with_matching(matching)
            .with_null(null_named(&null)?)
            .with_draws(draws)
            .with_seed(seed);
        run_with_progress(py, usize::MAX, progress, |context| context.chance(left, right, &options))
    })?;
    let fields = PyDict::new(py);
    let is_complex = a.is_complex() || b.is_complex();
    fields.set_item("match", CoreMatch { found: found.observed, is_complex })?;
    fields.set_item("expected", found.expected)?;
    fields.set_item("adjusted", found.adjusted)?;
    fields.set_item("p_value", found.p_value)?;
    fields.set_item("pair_p_values", found.pair_p_values.into_pyarray(py))?;
    fields.set_item("least_p_value", found.least_p_value)?;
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
    fn of_pair(
        py: Python,
        a: Operand,
        b: Operand,
        options: Options,
        scale: bool,
    ) -> PyResult<Self> {
        let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
        let one = options.with(|options| {
            run(py, a.size() + b.size(), |context| {
                context.alignment(left, right, options, scale_of(scale))
            })
        });
        Ok(Self(vec![one?]))
    }

    /// For blocks whose components face their partners, and are numbered from `first`.
    #[staticmethod]
    fn in_order(
        py: Python,
        a: Operand,
        b: Operand,
        options: Options,
        scale: bool,
        first: usize,
    ) -> PyResult<Self> {
        let (left, right) = (a.components(options.metric)?, b.components(options.metric)?);
        let one = options.with(|options| {
            run(py, a.size() + b.size(), |context| {
                context.alignment_in_order(left, right, options, scale_of(scale), first)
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
            for_batch(context, options).alignment_batch(
                left,
                right,
                metric,
                options,
                scale_of(scale),
            )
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

    /// The aligned `source`, which is this part of a set, as the fields of a `Csc`. Its values have
    /// the type of the array `like`.
    fn apply_sparse<'py>(
        &self,
        part: usize,
        source: Csc,
        like: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyDict>> {
        with_output!(like, |like| self.sparse_like(part, &source, like))
    }
}

impl Alignments {
    fn sparse_like<'py, T: corrindex::Element + numpy::Element>(
        &self,
        part: usize,
        source: &Csc,
        like: &Bound<'py, PyArrayDyn<T>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, view) = (like.py(), source.view()?);
        let aligned =
            run(py, source.size(), |context| self.0[0].apply_sparse::<T>(context, part, view))?;
        csc_fields(py, &aligned)
    }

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
