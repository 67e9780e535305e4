"""The correlation matrix of rows that come in chunks."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, read_pair
from .._input.arrays import Array, as_array, as_numbers, check_choice, is_wide_integer
from .._input.axis import AxisLike
from .._input.components import Operand
from .._input.operands import as_csc
from .._input.orientation import Sizes, warn_if_any_sets_would_match
from .._input.plain import is_plain_matrix
from .._input.tables import Join, Table, join_axes
from .._interop import is_sparse
from .._progress import Progress, counter
from .marked import marked

Metric: TypeAlias = Literal["cosine", "pearson"]


def correlation_from_chunks(
    chunks: Iterable[tuple[Any, Any]],
    *,
    metric: Metric = "cosine",
    axis: AxisLike = None,
    join: Join = "exact",
    progress: Progress = None,
) -> Array:
    """Compute the correlation matrix of two matrices whose rows come a chunk at a time.

    Memory is the result and one chunk, and a large mean costs no accuracy. Pass the result to
    `corr_index_from_correlation`, or its absolute value to `assign`. Each chunk can add a rounding
    error of about 1e-16, so chunks should have many rows.

    Parameters
    ----------
    chunks : iterable of (rows of A, rows of B)
        It is read once. Each of a pair is a dense or sparse matrix, a table or a torch tensor, and
        both have the same number of rows. Named columns are joined with those of earlier chunks.
    metric : {"cosine", "pearson"}, default "cosine"
        As in `corr_index`.
    axis : int or dimension name, optional
        As in `corr_index`, for each chunk. It has some of the entries of every component.
    join : {"exact", "inner", "outer"}, default "exact"
        As in `corr_index`, for the rows of each chunk.
    progress : True or callable, optional
        True shows a tqdm bar. A callable gets ``(done, total)`` after each chunk, in chunks. If
        `chunks` has no length, `total` is one more than `done` until the end.

    Returns
    -------
    ndarray of shape (N, K)
        What `correlation` gives for all the rows together, in float64 or complex128. It
        remembers any dead columns, so `corr_index_from_correlation` gives what `corr_index` would.

    Raises
    ------
    ValueError
        If a chunk has the wrong shape, or a NaN. The message gives its number, counting from 0.

    Examples
    --------
    >>> chunks = [([[1], [2]], [[2], [1]]), ([[3], [4]], [[4], [3]])]
    >>> correlation_from_chunks(chunks, metric="pearson")
    array([[0.6]])
    """
    check_choice("metric", metric, get_args(Metric))
    a, b = _Side(metric), _Side(metric)
    with counter(progress, operator.length_hint(chunks)) as count:
        matrix, dead = _rust.correlation_from_chunks(
            _read(chunks, (a, b), axis, join, count), metric
        )
    # One chunk may well have few rows, so only all of them together can be too few.
    rows_before_join = max(a.rows_before_join, b.rows_before_join)
    sizes = Sizes([a.rows], [rows_before_join], matrix.shape, np.iscomplexobj(matrix))
    warn_if_any_sets_would_match(sizes, metric)
    return marked(matrix, *dead)


def _read(
    chunks: Iterable[Any],
    sides: tuple[_Side, _Side],
    axis: AxisLike,
    join: Join,
    count: Callable[[], None],
) -> Iterator[Any]:
    for at, chunk in enumerate(chunks):
        with _naming(at):
            if not isinstance(chunk, tuple | list) or len(chunk) != 2:
                raise TypeError("each chunk must be a pair: (rows of A, rows of B)")
            pair = _numbers_of(chunk[0], chunk[1], sides, axis, join)
        yield pair
        # The next chunk may need their memory.
        del chunk, pair
        count()


def _numbers_of(
    A: Any, B: Any, sides: tuple[_Side, _Side], axis: AxisLike, join: Join
) -> tuple[Operand, Operand]:
    left, right = sides
    if axis is None and join == "exact" and left.takes_as_it_is(A) and right.takes_as_it_is(B):
        left.count_rows(len(A), len(A))
        right.count_rows(len(B), len(B))
        return A, B
    a, b = read_pair(A, B, None, join=join, axis=axis)
    return left.numbers(a), right.numbers(b)


@contextlib.contextmanager
def _naming(chunk: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in chunk {chunk}: {error}") from None


class _Side:
    """What the chunks of one matrix must agree on."""

    def __init__(self, metric: str) -> None:
        self.centres = metric == "pearson"
        self.rows = 0
        self.rows_before_join = 0
        # The first chunk that has names for its columns.
        self.named: Table | None = None
        # Taken off every row, where integers are too large for float64 to tell apart.
        self.origin: Array | None = None

    def takes_as_it_is(self, chunk: object) -> bool:
        """Return whether a `chunk` has nothing to convert, to join or to shift."""
        return is_plain_matrix(chunk) and self.origin is None

    def count_rows(self, joined: int, before_join: int) -> None:
        """Note the rows of one more chunk."""
        self.rows += joined
        self.rows_before_join += before_join

    def numbers(self, side: Argument) -> Operand:
        """Return the next chunk, with its columns in the order of the earlier ones."""
        if side.form or side.modes[0].values.ndim > 2:
            raise ValueError(
                f"{side.name} must be one matrix: reshape it to (rows, components), or pass axis="
            )
        table = side.modes[0]
        is_first = self.rows == 0 and table.shape[0] > 0
        self.count_rows(table.shape[0], table.values.shape[0])
        if self.named is not None:
            join_axes([(self.named, 1), (table, 1)], "column")
        if table.axes[1].labels is not None and (not self.named or self.named.axes[1].is_default):
            columns = table.axes[1]._replace(order=None)
            self.named = Table(f"an earlier chunk of {side.name}", None, [columns] * 2)
        if is_sparse(table.values) and self.origin is None and (sparse := as_csc(table)):
            return sparse
        values = as_array(table.values, table.name)
        if is_first and self.centres and is_wide_integer(values) and abs(values / 2**53).max() >= 1:
            self.origin = table.joined(values)[:1].astype(object)
        if self.origin is None or self.origin.size != values.shape[1]:
            return table._replace(values=values).numbers()
        return as_numbers(np.subtract(table.joined(values), self.origin, dtype=object), table.name)
