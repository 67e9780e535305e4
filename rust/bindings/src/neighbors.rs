//! Each component's several most similar partners.

use corrindex::{Direction, Neighbor, NeighborOptions};
use numpy::prelude::*;
use numpy::{Complex64, Element};
use pyo3::prelude::*;

use crate::arrays::{Named, collected, empty_vector};
use crate::call::{run, run_with_progress};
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
    let lists = run_with_progress(py, a.size() + searched.size(), progress, |context| {
        context.neighbor_lists(left, right, wanted.options())
    })?;
    arrays_of_stretches(py, collected(lists.stretches())?, a.is_complex() || searched.is_complex())
}

pub fn pair_arrays<'py>(
    py: Python<'py>,
    pairs: &[Neighbor],
    is_complex: bool,
) -> PyResult<[Bound<'py, PyAny>; 4]> {
    arrays_of_stretches(py, vec![(pairs.len(), pairs.iter().copied())], is_complex)
}

/// The arrays of some `stretches` of pairs, each of which comes with its length.
fn arrays_of_stretches(
    py: Python<'_>,
    stretches: Vec<(usize, impl Iterator<Item = Neighbor> + Send)>,
    is_complex: bool,
) -> PyResult<[Bound<'_, PyAny>; 4]> {
    if is_complex {
        write_arrays(py, stretches, |correlation| correlation)
    } else {
        write_arrays(py, stretches, |correlation| correlation.re)
    }
}

/// The threads share the `stretches`, as a result can be far larger than the input.
fn write_arrays<T: Element + Send>(
    py: Python<'_>,
    stretches: Vec<(usize, impl Iterator<Item = Neighbor> + Send)>,
    narrow: impl Fn(Complex64) -> T + Sync,
) -> PyResult<[Bound<'_, PyAny>; 4]> {
    let total = stretches.iter().map(|(length, _)| length).sum();
    let (a, b) = (empty_vector::<i64>(py, total)?, empty_vector::<i64>(py, total)?);
    let (similarity, correlation) =
        (empty_vector::<f64>(py, total)?, empty_vector::<T>(py, total)?);
    {
        let mut borrowed =
            (a.readwrite(), b.readwrite(), similarity.readwrite(), correlation.readwrite());
        let (mut a, mut b) = (borrowed.0.as_slice_mut()?, borrowed.1.as_slice_mut()?);
        let (mut similarity, mut correlation) =
            (borrowed.2.as_slice_mut()?, borrowed.3.as_slice_mut()?);
        let jobs = stretches.into_iter().map(|(length, pairs)| Job {
            pairs,
            a: split_off(&mut a, length),
            b: split_off(&mut b, length),
            similarity: split_off(&mut similarity, length),
            correlation: split_off(&mut correlation, length),
        });
        run(py, total, |context| {
            context.for_each(jobs, |(): &mut (), job| {
                job.pairs.enumerate().for_each(|(at, pair)| {
                    (job.a[at], job.b[at]) = (pair.a as i64, pair.b as i64);
                    job.similarity[at] = pair.similarity;
                    job.correlation[at] = narrow(pair.correlation);
                });
                Ok(())
            })
        })?;
    }
    Ok([a.into_any(), b.into_any(), similarity.into_any(), correlation.into_any()])
}

/// Some pairs, and their places in the arrays.
struct Job<'a, Pairs, T> {
    pairs: Pairs,
    a: &'a mut [i64],
    b: &'a mut [i64],
    similarity: &'a mut [f64],
    correlation: &'a mut [T],
}

fn split_off<'a, T>(rest: &mut &'a mut [T], length: usize) -> &'a mut [T] {
    rest.split_off_mut(..length).expect("the lengths add up")
}
