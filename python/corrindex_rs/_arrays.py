"""Anything array-like, as an array of a type that the Rust core reads."""

import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._foreign import unwrap

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

_NATIVE = frozenset(map(np.dtype, (np.float32, np.float64, np.complex64, np.complex128)))


def as_array(value: object, name: str) -> Array:
    """Return `value` as a plain array of its own type, refusing masked cells."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value)):
        value = np.ma.array(value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        mask = np.ma.getmaskarray(value)
        raise ValueError(f"{name} has a masked value at {first_position(mask)}")
    value = unwrap(value, name)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def as_numbers(value: object, name: str) -> Array:
    """Return `value` as a real or complex array, in single precision if that holds it exactly."""
    array = as_array(value, name)
    return array if array.dtype in _NATIVE else _convert(array, _native_type(array, name))


def as_matrix(value: object, name: str) -> Array:
    """Like `as_numbers`, with at least two axes: a vector is one column."""
    array = as_numbers(value, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a matrix, not a single number")
    return array[:, None] if array.ndim == 1 else array


def as_finite_matrix(value: object, name: str) -> Array:
    """Return `value` as one checked matrix in double precision, for NumPy to work on."""
    matrix = widened(as_matrix(value, name))
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} must be one matrix with rows and columns, not {matrix.shape}")
    require_finite(matrix, name)
    return matrix


def require_finite(array: Array, name: str) -> None:
    """Raise, naming the cell, unless every value is finite."""
    if not (finite := np.isfinite(array)).all():
        raise ValueError(f"{name} has a NaN or infinite value at {first_position(~finite)}")


def widened(array: Array) -> Array:
    """Return `array` in double precision."""
    return array.astype(np.result_type(np.float64, array), copy=False)


def unit_columns(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the unit columns, and their norms as fractions and powers of two. Zeros stay zero."""
    # Shifting exponents first keeps the squares in range, and is exact.
    parts = np.stack([matrix.real, matrix.imag] if matrix.dtype.kind == "c" else [matrix])
    exponents = np.frexp(np.abs(parts).max(axis=(0, 1)))[1]
    parts = np.ldexp(parts, -exponents)
    norms = np.sqrt(np.square(parts).sum(axis=(0, 1)))
    parts /= np.where(norms > 0, norms, 1)
    return parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0], norms, exponents


def times_power_of_two(values: Array, exponents: Array) -> Array:
    """Like `numpy.ldexp`, for complex values too."""
    if values.dtype.kind != "c":
        return np.asarray(np.ldexp(values, exponents))
    return np.asarray(np.ldexp(values.real, exponents) + 1j * np.ldexp(values.imag, exponents))


def phases(values: Array) -> Array:
    """Return the sign or phase of each value, and 1 for zero."""
    return np.asarray(
        np.exp(1j * np.angle(values))
        if values.dtype.kind == "c"
        else np.where(values < 0, -1.0, 1.0)
    )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def first_position(mask: Array) -> str:
    """Say in words where the first true cell of `mask` is."""
    *item, row, column = (
        int(at) for at in np.unravel_index(mask.argmax(), (*mask.shape, 1, 1)[: max(mask.ndim, 2)])
    )
    return f"row {row}, column {column}" + (f" of batch item {item}" if item else "")


def _native_type(array: Array, name: str) -> type[np.inexact[Any]]:
    if array.dtype == object:
        kinds = set(map(type, array.flat))
        for kind in kinds:
            if not issubclass(kind, numbers.Number | np.bool_):
                raise TypeError(f"{name} must hold numbers, but it holds {kind.__name__}")
        is_complex = any(issubclass(kind, complex | np.complexfloating) for kind in kinds)
        return np.complex128 if is_complex else np.float64
    for native in (np.float32, np.complex64):
        if np.can_cast(array.dtype, native):
            return native
    if array.dtype.kind not in "iufc":
        what = "text" if array.dtype.kind in "SUT" else array.dtype
        raise TypeError(f"{name} must hold numbers, but it holds {what}")
    return np.complex128 if array.dtype.kind == "c" else np.float64


def _convert(array: Array, dtype: type[np.inexact[Any]]) -> Array:
    # A broadcast axis stays broadcast, so that a small array does not turn into a huge one.
    stored = array[(..., *(slice(None, None if stride else 1) for stride in array.strides))]
    return np.broadcast_to(stored.astype(dtype), array.shape)
