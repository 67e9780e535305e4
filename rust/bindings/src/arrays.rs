//! NumPy arrays as the core crate's views.

use corrindex::ndarray::Dimension;
use corrindex::{Context, Metric, View};
use numpy::prelude::*;
use numpy::{Complex32, Complex64, Element, PyArray, PyArray1, PyReadonlyArray};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::call::raise;

/// rust-numpy is quicker to make a short vector, but it panics if NumPy has no room.
const LONGEST_SHORT_VECTOR: usize = 256;

/// Borrows an array of this exact type, through a copy if its memory cannot be viewed.
pub fn borrow<'py, T: Element, D: Dimension>(
    array: &Bound<'py, PyArray<T, D>>,
) -> PyResult<PyReadonlyArray<'py, T, D>> {
    // rust-numpy checks neither, and would silently misread a field of a record array.
    let whole_items = array.strides().iter().all(|stride| stride % size_of::<T>() as isize == 0);
    if array.is_aligned() && whole_items {
        Ok(array.try_readonly()?)
    } else {
        Ok(array.call_method0("copy")?.cast_into::<PyArray<T, D>>()?.try_readonly()?)
    }
}

/// `items.collect()`, but a `MemoryError` where that would abort the interpreter.
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> PyResult<Vec<T>> {
    let mut all = with_room(items.len())?;
    all.extend(items);
    Ok(all)
}

/// Like [`collected`], for items that may fail, and that make small allocations of their own.
pub fn try_collected<T>(items: impl ExactSizeIterator<Item = PyResult<T>>) -> PyResult<Vec<T>> {
    let (context, mut all) = (Context::new().map_err(raise)?, with_room(items.len())?);
    context.check_memory().map_err(raise)?;
    for item in items {
        all.push(item?);
        context.check_memory().map_err(raise)?;
    }
    Ok(all)
}

/// An empty vector with room for `count` items, or a `MemoryError`.
pub fn with_room<T>(count: usize) -> PyResult<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(count).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
    Ok(all)
}

/// A new one-dimensional array that owns its memory. SciPy's sparse matrices take no other as an
/// index.
pub fn vector<T: Element>(
    py: Python<'_>,
    items: impl ExactSizeIterator<Item = T>,
) -> PyResult<Bound<'_, PyArray1<T>>> {
    if items.len() <= LONGEST_SHORT_VECTOR {
        return Ok(PyArray1::from_slice(py, &collected(items)?));
    }
    let array = empty_vector(py, items.len())?;
    array.readwrite().as_slice_mut()?.iter_mut().zip(items).for_each(|(out, item)| *out = item);
    Ok(array)
}

/// Like [`vector`], with items that are still to be written.
pub fn empty_vector<T: Element>(py: Python<'_>, count: usize) -> PyResult<Bound<'_, PyArray1<T>>> {
    if count <= LONGEST_SHORT_VECTOR {
        return Ok(PyArray1::zeros(py, count, false));
    }
    let array = py.import("numpy")?.call_method1("empty", (count, T::get_dtype(py)))?;
    Ok(array.cast_into::<PyArray1<T>>()?)
}

/// An array of one of the four types that the core crate reads.
pub enum Array<'py, D: Dimension> {
    F32(PyReadonlyArray<'py, f32, D>),
    F64(PyReadonlyArray<'py, f64, D>),
    C32(PyReadonlyArray<'py, Complex32, D>),
    C64(PyReadonlyArray<'py, Complex64, D>),
}

impl<D: Dimension> Array<'_, D> {
    pub fn view(&self) -> View<'_, D> {
        match self {
            Self::F32(array) => array.as_array().into(),
            Self::F64(array) => array.as_array().into(),
            Self::C32(array) => array.as_array().into(),
            Self::C64(array) => array.as_array().into(),
        }
    }

    pub fn is_complex(&self) -> bool {
        matches!(self, Self::C32(_) | Self::C64(_))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::F32(array) => array.len(),
            Self::F64(array) => array.len(),
            Self::C32(array) => array.len(),
            Self::C64(array) => array.len(),
        }
    }
}

impl<'py, D: Dimension> FromPyObject<'_, 'py> for Array<'py, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // A failed cast is cheap, unlike a failed extraction.
        if let Ok(array) = object.cast() {
            borrow(&array).map(Self::F64)
        } else if let Ok(array) = object.cast() {
            borrow(&array).map(Self::F32)
        } else if let Ok(array) = object.cast() {
            borrow(&array).map(Self::C64)
        } else {
            borrow(&*object.cast()?).map(Self::C32)
        }
    }
}

/// Evaluates `$body` with `$typed` bound to an array of whichever of the four types it has.
macro_rules! with_output {
    ($array:expr, |$typed:ident| $body:expr) => {
        if let Ok($typed) = $array.cast::<numpy::PyArrayDyn<f64>>() {
            $body
        } else if let Ok($typed) = $array.cast::<numpy::PyArrayDyn<f32>>() {
            $body
        } else if let Ok($typed) = $array.cast::<numpy::PyArrayDyn<numpy::Complex64>>() {
            $body
        } else {
            let $typed = $array.cast::<numpy::PyArrayDyn<numpy::Complex32>>()?;
            $body
        }
    };
}
pub(crate) use with_output;

/// A metric, by its name in Python.
#[derive(Clone, Copy)]
pub struct Named(pub Metric);

impl FromPyObject<'_, '_> for Named {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.extract::<&str>() {
            Ok("cosine") => Ok(Self(Metric::Cosine)),
            Ok("pearson") => Ok(Self(Metric::Pearson)),
            Ok("spearman") => Ok(Self(Metric::Spearman)),
            _ => Err(PyValueError::new_err(format!(
                "metric must be one of 'cosine', 'pearson', 'spearman', not {}",
                object.repr()?
            ))),
        }
    }
}

/// A vector of `values`, or of their real parts unless `is_complex`.
pub fn real_or_complex(
    py: Python<'_>,
    values: impl ExactSizeIterator<Item = Complex64>,
    is_complex: bool,
) -> PyResult<Bound<'_, PyAny>> {
    Ok(if is_complex {
        vector(py, values)?.into_any()
    } else {
        vector(py, values.map(|value| value.re))?.into_any()
    })
}
