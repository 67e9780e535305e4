"""Anything array-like, as an array of a type that the Rust core reads."""

import numbers
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._interop import as_dense, is_dask

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

NATIVE = frozenset(map(np.dtype, (np.float32, np.float64, np.complex64, np.complex128)))
# The most axes that the binding can view.
MOST_AXES = 32
# Ctrl-C cannot stop NumPy within a product. One of this many multiplications is soon over.
_MOST_AT_ONCE = 2**31
# What NumPy reads in a list without help, and without losing a mask.
_PLAIN_ITEMS = (numbers.Number, np.generic, str, bytes)


def as_array(value: Any, name: str, first_column: int = 0, first_row: int = 0) -> Array:
    """Return `value` as a plain array of its own type, refusing masked cells."""
    if type(value) is np.ndarray:
        return value
    try:
        array = _with_mask(value)
    except _RaggedError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if np.ma.is_masked(array):
        mask = np.ma.getmaskarray(array)
        _refuse_cells(mask, f"{name} has a masked value", first_column, first_row)
    return np.asarray(array)


class _RaggedError(ValueError):
    """The items of a list have different shapes."""


def _with_mask(value: Any, depth: int = 0) -> Array:
    """Return anything array-like as an array, which is a masked one if any part has a mask."""
    value = as_dense(value.compute() if is_dask(value) else value)
    if not isinstance(value, list | tuple):
        # Unlike `asarray`, this keeps the mask of what only yields a masked array when it is
        # asked, as a netCDF variable does.
        converted: Array = np.asanyarray(value)
        return converted
    if _is_plain(value, depth):
        return _from_list(value)
    items = [_with_mask(item, depth + 1) for item in value]
    # Indexing with () makes a single number of an array with no axes, and leaves the others.
    array = _from_list([np.asarray(item)[()] for item in items])
    if any(map(np.ma.is_masked, items)):
        return np.ma.array(array, mask=[np.ma.getmaskarray(item) for item in items])
    return array


def _is_plain(items: list[Any] | tuple[Any, ...], depth: int) -> bool:
    """Return whether nested lists hold only numbers and bare arrays."""
    if depth > 2 * MOST_AXES:
        raise _RaggedError("its lists are nested too deeply")
    kinds = set(map(type, items))
    if kinds <= {float, int, np.ndarray}:
        return True
    if kinds <= {list, tuple}:
        return all(_is_plain(item, depth + 1) for item in items)
    return all(issubclass(kind, _PLAIN_ITEMS) for kind in kinds)


def _from_list(items: list[Any] | tuple[Any, ...]) -> Array:
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise _RaggedError(error) from None
    if array.dtype == float:
        # NumPy rounds a list's large integers, unless one integer type holds the whole list.
        sizes = abs(array)
        if np.any((sizes >= 2.0**53) & (sizes <= 2.0**64)):
            return np.array(items, object)
    return array


def as_numbers(value: object, name: str, metric: str | None = None) -> Array:
    """Return a matrix or a batch as real or complex, in single precision if that is exact.

    A call whose result depends only on correlations gives its `metric`. A column may then be
    rescaled or shifted, where it would otherwise not survive the conversion.
    """
    array = as_array(value, name)
    if array.dtype in NATIVE:
        return array
    dtype = _native_type(array, name)
    # A broadcast axis stays broadcast, so that a small array does not turn into a huge one.
    stored = array[(..., *(slice(None, None if stride else 1) for stride in array.strides))]
    may_shift = metric in ("pearson", "spearman") and stored.size
    if may_shift and stored.dtype == object:
        refuse_rounded_integers(stored, name)
    if not np.can_cast(stored.dtype, dtype):
        stored = _in_range(stored, name, may_rescale=metric is not None)
    if may_shift and stored.dtype == object:
        # A table with both 64-bit integers and floats has been read as Python numbers.
        is_whole = np.vectorize(_fits_64_bits)(stored).all(-2, keepdims=True)
        stored = stored - np.where(is_whole, stored[..., :1, :], 0)
    elif may_shift and is_wide_integer(stored):
        stored = (stored - stored.min(-2, keepdims=True)).astype(np.uint64)
    return np.broadcast_to(stored.astype(dtype), array.shape)


def is_wide_integer(array: Array) -> bool:
    """Return whether `array` is of 64-bit integers, which can be equal as floats."""
    return array.dtype.kind in "iu" and array.dtype.itemsize == 8


def _fits_64_bits(value: object) -> bool:
    return isinstance(value, int) and -(2**63) <= value < 2**64


def integers_beyond_64_bits(objects: Array) -> set[int]:
    """Return those Python integers of an array that no type of NumPy holds."""
    return {value for value in objects.flat if isinstance(value, int) and not _fits_64_bits(value)}


def refuse_rounded_integers(objects: Array, name: str) -> None:
    """Raise if floats would change the differences between integers beyond 64 bits.

    One such integer alone, as a placeholder for a forbidden pair, may be rounded.
    """
    huge = integers_beyond_64_bits(objects)
    # A float keeps an integer's leading bits, so it is exact if all the others are zero.
    kept_bits = sys.float_info.mant_dig
    if len(huge) > 1 and any(value % 2 ** (value.bit_length() - kept_bits) for value in huge):
        raise ValueError(
            f"{name} has integers beyond 64 bits, whose differences floats would not keep: "
            "subtract what they have in common, or convert them to floats to accept the rounding"
        )


def check_axes(count: int) -> None:
    """Raise if an array with this many axes cannot be passed to Rust."""
    if count > MOST_AXES:
        raise ValueError(f"a batch can have at most {MOST_AXES} axes, not {count}")


def product(left: Array, right: Array) -> Array:
    """Return ``left @ right``, computed a band of rows at a time."""
    if len(left) * right.size <= _MOST_AT_ONCE:
        with np.errstate(over="ignore", invalid="ignore"):
            return left @ right
    out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    height, right = max(_MOST_AT_ONCE // right.size, 8), right.astype(out.dtype, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        for top in range(0, len(left), height):
            np.matmul(left[top : top + height], right, out=out[top : top + height])
    return out


def require_finite(array: Array, name: str, first_column: int = 0) -> None:
    """Raise, naming the cell, unless every value is finite."""
    if np.count_nonzero(finite := np.isfinite(array)) < array.size:
        _refuse_cells(~finite, f"{name} has a NaN or infinite value", first_column)


def taken_slices(array: Array, places: Indices, axis: int) -> Array:
    """Return a copy of the slices at these `places` of an `axis`, where -1 gives zeros."""
    flags = array.flags
    if flags.f_contiguous and not flags.c_contiguous:
        # A DataFrame lies column by column, and NumPy would first copy all of it into rows.
        return taken_slices(array.T, places, array.ndim - 1 - axis).T
    result = array.take(places, axis)
    if len(places) and places[places.argmin()] < 0:
        np.moveaxis(result, axis, 0)[places < 0] = np.zeros((), array.dtype)
    return result


def widened(array: Array) -> Array:
    """Return `array` in double precision."""
    return array.astype(np.result_type(np.float64, array), copy=False)


def unit_columns(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the unit columns, and their norms as fractions and powers of two. Zeros stay zero."""
    # Shifting exponents first keeps the squares in range, and is exact.
    parts = np.stack([matrix.real, matrix.imag] if matrix.dtype.kind == "c" else [matrix])
    exponents = np.frexp(np.abs(parts).max(axis=(0, -2)))[1]
    parts = np.ldexp(parts, -exponents[..., None, :])
    norms = np.sqrt(np.square(parts).sum(axis=(0, -2)))
    parts /= np.where(norms > 0, norms, 1)[..., None, :]
    return parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0], norms, exponents


def phases(values: Array) -> Array:
    """Return the sign or phase of each value, and 1 for zero."""
    if values.dtype.kind == "c":
        return np.asarray(np.exp(1j * np.angle(values)))
    return np.where(values < 0, -1.0, 1.0)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _refuse_cells(mask: Array, fault: str, first_column: int, first_row: int = 0) -> None:
    """Raise, naming the first true cell of `mask`, which starts at this row and column."""
    shape = (*mask.shape, 1, 1)[: max(mask.ndim, 2)]
    *item, row, column = map(int, np.unravel_index(mask.argmax(), shape))
    place = f"row {first_row + row}, column {first_column + column}"
    place += f" of batch item {item}" * bool(item)
    raise ValueError(f"{fault} at {place}")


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


def _in_range(array: Array, name: str, may_rescale: bool) -> Array:
    """Deal with columns of long doubles or Python numbers that float64 would make 0 or infinite."""
    sizes = np.abs(np.where(array == array, array, 0)).max(-2, keepdims=True, initial=0)
    is_lost = (sizes < sys.float_info.min) | (sizes > sys.float_info.max)
    is_lost &= (sizes != 0) & (sizes != np.inf)
    if is_lost.any() and not may_rescale:
        column = np.argwhere(is_lost)[0, -1]
        raise ValueError(f"column {column} of {name} is outside the range of float64: rescale it")
    return array / np.where(is_lost, sizes, 1) if is_lost.any() else array
