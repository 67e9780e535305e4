"""How two sides reach the core without being made dense or copied whole."""

import bisect
import itertools
import math
from typing import Any

import numpy as np

from .._interop import compressed_columns, is_dask, is_sparse
from .arguments import Argument
from .arrays import NATIVE, Array, as_array, as_numbers, is_wide_integer
from .components import Components, Csc, Matrix, Operand, Stream
from .tables import Table

# A matrix with this many numbers is not converted to another type all at once.
LARGE = 2**26
# Their correlations take 1 GB.
_MANY_PAIRS = 2**27


def operand(side: Argument, metric: str | None) -> Components:
    """Return the numbers of a side in memory. `metric` is as in `as_numbers`."""
    if not any(is_sparse(mode.values) for mode in side.modes):
        return side.components(metric)
    return side.assembled(stored_parts(side, metric))


def stored_parts(side: Argument, metric: str | None = None) -> list[Matrix]:
    """Like `Argument.arrays`, but a sparse part stays sparse."""
    parts: list[Matrix] = []
    for at, part in enumerate(side.parts):
        # Of the parts that are not compared, a metric asks only which columns are zero.
        read_for = metric and "cosine" if at >= len(side.modes) or at in side.skipped else metric
        sparse = as_csc(part, rounds_integers=metric is None) if is_sparse(part.values) else None
        parts.append(sparse or part.numbers(read_for))
    return parts


def as_csc(table: Table, *, rounds_integers: bool = False) -> Csc | None:
    """Return a sparse matrix, unless its values need the care that only whole columns get.

    A caller that needs magnitudes `rounds_integers`, as it may not shift their columns first.
    """
    rows, count = table.values.shape
    if max(rows, count) >= 2**32 - 1:
        raise ValueError(
            f"{table.name} is sparse, so it must have under 2**32 - 1 rows and columns"
        )
    starts, indices, values = compressed_columns(table.values)
    if not np.can_cast(values.dtype, complex) or (is_wide_integer(values) and not rounds_integers):
        with np.errstate(all="ignore"):
            sizes = abs(values[values != 0].astype(complex))
        least, most = (1, 2**53) if is_wide_integer(values) else (np.finfo(float).tiny, np.inf)
        if not ((least <= sizes) & (sizes < most)).all():
            return None
    if indices.size and not 0 <= indices.min() <= indices.max() < rows:
        raise ValueError(f"{table.name} has an entry outside its {rows} rows")
    indices = np.require(indices, requirements=["C", "A"])
    indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    numbers = as_numbers(values[None], table.name)[0]
    matrix = Csc((rows, count), starts.astype(np.uintp), indices, numbers)
    return matrix if all(axis.order is None for axis in table.axes) else _joined(matrix, table)


def _joined(matrix: Csc, table: Table) -> Csc:
    """Return the `matrix` of a `table` in joined order, with zeros for absent labels."""
    entries = matrix.entries()
    # Checked first, so that an error names the cell as the caller numbers it.
    if not (is_finite := np.isfinite(entries.values)).all():
        row, column = (index[is_finite.argmin()] for index in entries.coordinates)
        raise ValueError(f"{table.name} has a NaN or infinite value at row {row}, column {column}")
    for at, axis in enumerate(table.axes):
        if axis.order is not None:
            entries = entries.taken(at, axis.order)
    (height, width), (rows, columns), values = entries
    order = np.lexsort((rows, columns))
    starts = np.searchsorted(columns[order], np.arange(width + 1)).astype(np.uintp)
    return Csc((height, width), starts, rows[order].astype(np.uint32), values[order])


def operands(
    a: Argument, b: Argument, metric: str, *, needs_sizes: bool = False
) -> tuple[Operand, Operand]:
    """Return two sides for a call in this process.

    `metric` may be a distance. `needs_sizes` forbids rescaling or shifting a column.
    """

    def of(side: Argument) -> Operand:
        if can_stream(side, (a.rank, b.rank), metric):
            return _stream(side.modes[0])
        return operand(side, None if needs_sizes else metric)

    if not (a.form or b.form):
        # On small matrices, the checks for sparse and streamed ones would take much of the call.
        first, second = a.modes[0].values, b.modes[0].values
        if type(first) is type(second) is np.ndarray and first.size + second.size < LARGE:
            read_for = None if needs_sizes else metric
            return a.modes[0].numbers(read_for), b.modes[0].numbers(read_for)
    left = of(a)
    return left, left if b is a else of(b)


def is_batch(a: Argument, b: Argument) -> bool:
    """Return whether either side is a batch of matrices."""
    # The modes of a CP model are all matrices.
    return bool(a.modes[0].values.ndim > 2 or b.modes[0].values.ndim > 2)


def can_stream(side: Argument, ranks: tuple[int, int], metric: str) -> bool:
    """Return whether a side is better read in bands of rows, when the sets have these `ranks`."""
    if side.form or metric not in ("cosine", "pearson"):
        return False
    values, axes = side.modes[0].values, side.modes[0].axes
    if is_dask(values):
        pays = values.numblocks[0] > 1
    else:
        pays = (
            isinstance(values, np.ndarray) and values.size >= LARGE and values.dtype not in NATIVE
        )
    # The correlations are then stored here, so many of them must be far smaller than the input.
    least_rows = max(ranks) * (1 if math.prod(ranks) <= _MANY_PAIRS else 16)
    if not pays or values.ndim != 2 or values.shape[0] < least_rows or not values.size:
        return False
    is_exact = np.can_cast(values.dtype, complex) and not is_wide_integer(values)
    return is_exact and all(axis.order is None for axis in axes)


def _stream(table: Table) -> Stream:
    """Each chunk of a Dask array is computed once for every pass from top to bottom."""
    values = table.values
    kind = complex if values.dtype.kind == "c" else float
    ends = list(itertools.accumulate(values.chunks[0])) if is_dask(values) else None
    # The rows that have been computed, and the number of the first.
    held: Any = np.empty((0, values.shape[1]), values.dtype)
    first = 0

    def read(start: int, stop: int) -> Array:
        nonlocal held, first
        if not first <= start <= first + len(held):
            held, first = held[:0], start
        if stop > (top := first + len(held)):
            end = ends[bisect.bisect_left(ends, stop)] if ends else stop
            new = as_array(values[top:end], table.name, first_row=top)
            if new.shape != (end - top, values.shape[1]) or not np.can_cast(new.dtype, kind):
                raise ValueError(
                    f"rows {top} to {end} of {table.name} are {new.dtype} of shape {new.shape}, "
                    f"but it says that it is {values.dtype} of shape {values.shape}"
                )
            held, first = (
                np.concatenate([held[start - first :], new]) if start < top else new,
                start,
            )
        # What comes from a worker may not be aligned.
        return np.require(held[start - first : stop - first], kind, ["C", "A"]).view(float).ravel()

    return Stream(values.shape, kind is complex, read)
