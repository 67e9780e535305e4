//! The core's results of matching, as Python sees them.

use corrindex::ndarray::{ArrayD, Ix1};
use corrindex::{Criterion, Match, Matches, Pair, Sides};
use numpy::{Complex64, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Array, collected, real_or_complex, vector};
use crate::assignment::{Indices, indices};
use crate::call::raise;
use crate::matching::sources;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// The core's [`Match`]. Each getter makes a new array, which the Python package's `Match` keeps.
#[pyclass(frozen, name = "Match")]
pub struct CoreMatch {
    pub found: Match,
    /// Whether its correlations are given as complex numbers.
    pub is_complex: bool,
}

#[pymethods]
impl CoreMatch {
    /// Restores a match from the fields that were pickled.
    #[new]
    fn new(fields: StoredFields) -> PyResult<Self> {
        let is_complex = fields.correlation.is_complex();
        let found = fields.into_match()?;
        Ok(Self { found, is_complex })
    }

    #[getter]
    fn a<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.pairs.iter().map(|pair| pair.a))
    }

    #[getter]
    fn b<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.pairs.iter().map(|pair| pair.b))
    }

    #[getter]
    fn similarity<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        vector(py, self.found.pairs.iter().map(|pair| pair.similarity))
    }

    #[getter]
    fn correlation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        real_or_complex(py, self.found.pairs.iter().map(|pair| pair.correlation), self.is_complex)
    }

    #[getter]
    fn distance<'py>(&self, py: Python<'py>) -> PyResult<Option<Floats<'py>>> {
        if self.found.criterion == Criterion::Similarity {
            return Ok(None);
        }
        let distance = |pair: &Pair| pair.distance.expect("the pairs were chosen by distance");
        vector(py, self.found.pairs.iter().map(distance)).map(Some)
    }

    #[getter]
    fn score(&self) -> f64 {
        self.found.score
    }

    #[getter]
    fn error(&self) -> f64 {
        self.found.error
    }

    #[getter]
    fn precision(&self) -> f64 {
        self.found.precision()
    }

    #[getter]
    fn recall(&self) -> f64 {
        self.found.recall()
    }

    #[getter]
    fn unmatched_a<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.unmatched.a.iter().copied())
    }

    #[getter]
    fn unmatched_b<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.unmatched.b.iter().copied())
    }

    #[getter]
    fn dead_a<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.dead.a.iter().copied())
    }

    #[getter]
    fn dead_b<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.dead.b.iter().copied())
    }

    #[getter]
    fn constant_b<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.constant.iter().copied())
    }

    #[getter]
    fn duals<'py>(&self, py: Python<'py>) -> PyResult<Option<(Floats<'py>, Floats<'py>)>> {
        self.found
            .duals
            .as_ref()
            .map(|Sides { a, b }| Ok((floats(py, a)?, floats(py, b)?)))
            .transpose()
    }

    #[getter]
    fn counts(&self) -> [usize; 2] {
        let Sides { a, b } = self.found.counts();
        [a, b]
    }

    fn permutation<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        indices(py, self.found.permutation().map_err(raise)?.into_iter())
    }

    fn sources<'py>(&self, py: Python<'py>) -> PyResult<Indices<'py>> {
        sources(py, &self.found.sources().map_err(raise)?)
    }

    fn phases<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        real_or_complex(py, self.found.phases().map_err(raise)?.into_iter(), self.is_complex)
    }

    fn keeping_all(&self) -> PyResult<Self> {
        Ok(Self { found: self.found.clone().keeping_all().map_err(raise)?, ..*self })
    }
}

fn floats<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Floats<'py>> {
    vector(py, values.iter().copied())
}

/// What a pickle holds of a match.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct StoredFields<'py> {
    a: Vec<usize>,
    b: Vec<usize>,
    similarity: Vec<f64>,
    correlation: Array<'py, Ix1>,
    distance: Option<Vec<f64>>,
    score: f64,
    error: f64,
    unmatched_a: Vec<usize>,
    unmatched_b: Vec<usize>,
    dead_a: Vec<usize>,
    dead_b: Vec<usize>,
    #[pyo3(item("_constant_b"), default)]
    constant_b: Vec<usize>,
    duals: Option<(Vec<f64>, Vec<f64>)>,
}

impl StoredFields<'_> {
    fn into_match(self) -> PyResult<Match> {
        let damaged = || PyValueError::new_err("the fields of the stored match do not agree");
        let correlations = match &self.correlation {
            Array::F64(real) => collected(real.as_array().iter().map(Complex64::from))?,
            Array::C64(complex) => collected(complex.as_array().iter().copied())?,
            Array::F32(_) | Array::C32(_) => return Err(damaged()),
        };
        if [self.b.len(), self.similarity.len(), correlations.len()] != [self.a.len(); 3] {
            return Err(damaged());
        }
        if self.distance.as_ref().is_some_and(|distances| distances.len() != self.a.len()) {
            return Err(damaged());
        }
        let pair = |at: usize| {
            let mut pair = Pair::default();
            pair.a = self.a[at];
            pair.b = self.b[at];
            pair.similarity = self.similarity[at];
            pair.gap = 1.0 - pair.similarity;
            pair.correlation = correlations[at];
            pair.distance = self.distance.as_ref().map(|distances| distances[at]);
            pair
        };
        let mut found = Match::default();
        found.pairs = collected((0..self.a.len()).map(pair))?;
        // A pickle does not say whether the distances were squared, and Python never asks.
        found.criterion = self.distance.map_or(Criterion::Similarity, |_| Criterion::Distance);
        found.score = self.score;
        found.error = self.error;
        found.unmatched = Sides { a: self.unmatched_a, b: self.unmatched_b };
        found.dead = Sides { a: self.dead_a, b: self.dead_b };
        found.constant = self.constant_b;
        found.duals = self.duals.map(|(a, b)| Sides { a, b });

        let Sides { a: n, b: k } = found.counts();
        let is_in_range = found.pairs.iter().all(|pair| pair.a < n && pair.b < k);
        if is_in_range { Ok(found) } else { Err(damaged()) }
    }
}

/// The core's [`Matches`], as arrays that start with the axes of the batch.
#[pyclass(frozen, get_all, name = "Matches")]
pub struct CoreMatches {
    partners: Py<PyAny>,
    similarity: Py<PyAny>,
    correlation: Py<PyAny>,
    score: Py<PyAny>,
    sources: Py<PyAny>,
    phases: Py<PyAny>,
}

impl CoreMatches {
    pub fn new(py: Python, found: &Matches, is_complex: bool) -> PyResult<Self> {
        let indices = |array: &ArrayD<Option<usize>>| {
            shaped(sources(py, flat(array))?.into_any(), array.shape())
        };
        let reals =
            |array: &ArrayD<f64>| shaped(floats(py, flat(array))?.into_any(), array.shape());
        let numbers = |array: &ArrayD<Complex64>| {
            shaped(real_or_complex(py, flat(array).iter().copied(), is_complex)?, array.shape())
        };
        Ok(Self {
            partners: indices(&found.partners)?,
            similarity: reals(&found.similarities)?,
            correlation: numbers(&found.correlations)?,
            score: reals(&found.scores)?,
            sources: indices(&found.sources().map_err(raise)?)?,
            phases: numbers(&found.phases().map_err(raise)?)?,
        })
    }
}

fn flat<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("the core's results lie in one piece")
}

fn shaped(vector: Bound<PyAny>, shape: &[usize]) -> PyResult<Py<PyAny>> {
    let py = vector.py();
    Ok(vector.call_method1(intern!(py, "reshape"), (PyTuple::new(py, shape)?,))?.unbind())
}
