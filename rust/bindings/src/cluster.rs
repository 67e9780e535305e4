//! Sets that lie in blocks on the workers of a cluster.

use corrindex::distributed::{self, Arithmetic, BlockOptions, Layout, Task, Workers};
use corrindex::plumbing::{self, Alignment};
use corrindex::{Context, Criterion, Sides};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::arrays::Named;
use crate::assignment::Indices;
use crate::call::{call_back, raise, run, run_with_progress};
use crate::index::{Partners, partners, sign};
use crate::matching::{Options, sources};
use crate::neighbors::{Wanted, pair_arrays};
use crate::operand::Operand;
use crate::results::CoreMatch;

/// Fails unless these two can be compared, and returns whether that takes complex numbers. No value
/// is read.
#[pyfunction]
pub fn check_shapes(a: Operand, b: Operand, metric: Named) -> PyResult<bool> {
    plumbing::check_shapes(&a.components(metric)?, &b.components(metric)?).map_err(raise)?;
    Ok(a.is_complex() || b.is_complex())
}

/// Prepared components, which can be pickled.
#[pyclass(frozen, module = "corrindex_rs._corrindex_rs")]
pub struct Block(distributed::Block);

#[pymethods]
impl Block {
    /// `is_second` says which set errors should name.
    #[staticmethod]
    fn prepare(
        py: Python,
        model: Operand,
        metric: Named,
        is_second: bool,
        complex: bool,
        as_points: bool,
    ) -> PyResult<Self> {
        let (components, name) = (model.components(metric)?, if is_second { "B" } else { "A" });
        let options = BlockOptions::default()
            .with_arithmetic(if complex { Arithmetic::Complex } else { Arithmetic::Real })
            .with_criterion(if as_points { Criterion::Distance } else { Criterion::Similarity });
        run(py, model.size(), |context| {
            distributed::Block::new(context, components, name, &options)
        })
        .map(Self)
    }

    /// Unpickles.
    #[new]
    fn read(py: Python, bytes: PyReadonlyArray1<u8>) -> PyResult<Self> {
        let bytes = bytes.as_slice()?;
        py.detach(|| distributed::Block::read(bytes)).map(Self).map_err(raise)
    }

    /// As an array, which pickle hands to the transport without copying it.
    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyArray1<u8>>,)> {
        let array = py.import("numpy")?.call_method1("empty", (self.0.size(), "u1"))?;
        let array = array.cast_into::<PyArray1<u8>>()?;
        let mut bytes = array.readwrite();
        let out = bytes.as_slice_mut()?;
        py.detach(|| self.0.write(out)).map_err(raise)?;
        Ok((array.clone(),))
    }

    /// Dask places and spills its data by this.
    fn __sizeof__(&self) -> usize {
        self.0.size()
    }

    fn answer<'py>(
        &self,
        py: Python<'py>,
        b: &Self,
        request: &[u8],
    ) -> PyResult<Bound<'py, PyBytes>> {
        let reply = run(py, usize::MAX, |context| self.0.answer(context, &b.0, request))?;
        Ok(PyBytes::new(py, &reply))
    }
}

/// Two sets on some workers.
#[pyclass(frozen)]
pub struct Cluster {
    /// Takes a list of `(block of A, block of B, request)`, and returns the replies.
    run: Py<PyAny>,
    layouts: Sides<Layout>,
    slots: usize,
    is_complex: bool,
}

#[pymethods]
impl Cluster {
    /// Each layout is the edges of a set's blocks, and the blocks in a strip.
    #[new]
    fn new(
        run: Py<PyAny>,
        layouts: [(Vec<usize>, usize); 2],
        slots: usize,
        is_complex: bool,
    ) -> Self {
        let [a, b] = layouts.map(|(edges, strip)| Layout { edges, strip });
        Self { run, layouts: Sides { a, b }, slots, is_complex }
    }

    fn corr_index(&self, py: Python, progress: Option<Py<PyAny>>) -> PyResult<f64> {
        self.call(py, progress, |cluster, context| cluster.corr_index(context))
    }

    fn nearest<'py>(
        &self,
        py: Python<'py>,
        signed: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Partners<'py>, Partners<'py>)> {
        partners(
            py,
            &self.call(py, progress, |cluster, context| cluster.nearest(context, sign(signed)))?,
        )
    }

    fn neighbors<'py>(
        &self,
        py: Python<'py>,
        wanted: Wanted,
        is_one_set: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<[Bound<'py, PyAny>; 4]> {
        let pairs = self.call(py, progress, |cluster, context| {
            if is_one_set {
                cluster.neighbors_within(context, &wanted.options())
            } else {
                cluster.neighbors(context, &wanted.options())
            }
        })?;
        pair_arrays(py, &pairs, self.is_complex)
    }

    fn match_components(
        &self,
        py: Python,
        options: Options,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<CoreMatch> {
        let found = options.with(|options| {
            self.call(py, progress, |cluster, context| cluster.match_components(context, options))
        })?;
        Ok(CoreMatch { found, is_complex: self.is_complex })
    }

    /// With a `kept_count`, that many components of the second set are all kept, dead ones too.
    fn aligned_sources<'py>(
        &self,
        py: Python<'py>,
        options: Options,
        kept_count: Option<usize>,
    ) -> PyResult<Indices<'py>> {
        let found = options.with(|options| {
            self.call(py, None, |cluster, context| cluster.aligned_sources(context, options))
        })?;
        let Some(count) = kept_count else { return sources(py, &found) };
        let order = Alignment::of_layout(found.iter().map(|&source| (source, 1.0.into())));
        sources(py, order.and_then(|order| order.keeping_all(count)).map_err(raise)?.sources())
    }
}

impl Cluster {
    fn call<T: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&distributed::Cluster, Context) -> corrindex::Result<T> + Send,
    ) -> PyResult<T> {
        run_with_progress(py, usize::MAX, progress, |context| {
            job(&distributed::Cluster::new(self, self.layouts.clone(), self.slots)?, context)
        })
    }
}

impl Workers for Cluster {
    fn run(&self, tasks: Vec<Task>) -> corrindex::Result<Vec<Vec<u8>>> {
        call_back(|py| {
            let tasks = Vec::from_iter(
                tasks.into_iter().map(|task| (task.a, task.b, PyBytes::new(py, &task.request))),
            );
            let replies: Vec<PyBackedBytes> = self.run.call1(py, (tasks,))?.extract(py)?;
            Ok(replies.into_iter().map(|reply| reply.to_vec()).collect())
        })
    }
}
