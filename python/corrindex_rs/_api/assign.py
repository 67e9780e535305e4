"""Assignment on a given matrix."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arrays import (
    Array,
    Indices,
    as_array,
    as_numbers,
    check_axes,
    check_choice,
    integers_beyond_64_bits,
    is_wide_integer,
    refuse_rounded_integers,
)
from .._input.tables import read_table
from .._interop import is_sparse, sparse_entries, unwrap, without_categories
from .linprog import cheapest_pairs

Method: TypeAlias = Literal[
    "optimal", "greedy", "greedy_reverse", "greedy_global", "column_max", "auction", "linprog"
]
METHODS: tuple[Method, ...] = get_args(Method)
_Result = TypeVar("_Result")


def linear_sum_assignment(
    cost_matrix: ArrayLike, maximize: bool = False, *, cost_limit: float | None = None
) -> tuple[Indices, Indices]:
    """Solve the linear sum assignment problem, as `scipy.optimize.linear_sum_assignment` does.

    Beyond SciPy, costs near 1e308 do not overflow, 64-bit integers are solved exactly, and a huge
    placeholder for NaN does not disturb the other pairs.

    Parameters
    ----------
    cost_matrix : array_like of shape (N, K)
        ``+inf``, or ``-inf`` when maximising, forbids a pair. float32 is read where it lies, and
        has the optimum of its float64 copy.
    maximize : bool, default False
        Whether to seek the greatest total.
    cost_limit : float, optional
        Makes a pair only if it is strictly better than this, and seeks the best total of
        ``cost - cost_limit``, as `lap.lapjv` does. Rows may then stay unmatched, so nothing is
        infeasible. An infinite limit gives as many pairs as the forbidden ones allow.

    Returns
    -------
    row_ind, col_ind : ndarray of int64
        ``min(N, K)`` pairs, or fewer under a limit, with the rows in ascending order.

    Raises
    ------
    ValueError
        If the input is not a dense matrix, holds a NaN, or allows no complete assignment. Also if
        it has several integers beyond 64 bits, and floats would round any of them.
    TypeError
        If it does not hold real numbers.

    Examples
    --------
    >>> linear_sum_assignment([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    (array([0, 1, 2]), array([1, 0, 2]))
    >>> linear_sum_assignment([[1, 2], [3, 9]], cost_limit=3.5)
    (array([0]), array([0]))
    """
    if cost_limit is not None and type(cost_limit) is not float:
        cost_limit = _as_limit(cost_limit)
        if type(cost_limit) is int:
            return _solve(*_as_costs(cost_matrix), maximize, cost_limit)
    # Rust looks first, as checking the type here would take as long as solving a small problem.
    pairs = _rust.linear_sum_assignment(cost_matrix, maximize, cost_limit)
    if pairs is None:
        return _solve(*_as_costs(cost_matrix), maximize, cost_limit)
    return pairs


def linear_sum_assignment_batch(
    matrices: Iterable[ArrayLike], maximize: bool = False, *, cost_limit: float | None = None
) -> list[tuple[Indices, Indices]]:
    """Solve many assignment problems, on all threads.

    The result equals ``[linear_sum_assignment(c, maximize, cost_limit=cost_limit) for c in
    matrices]``, ties included.

    Parameters
    ----------
    matrices : array_like of shape (B, N, K), or sequence of array_like
        The costs. Their shapes and types may differ, and they may be empty.
    maximize : bool, default False
        Whether to seek the greatest totals.
    cost_limit : float, optional
        As in `linear_sum_assignment`, for every matrix.

    Returns
    -------
    list of (row_ind, col_ind)
        The pairs of each matrix. The arrays may be separate parts of a larger one.

    Raises
    ------
    ValueError, TypeError
        As `linear_sum_assignment` does. The message names the item.

    Examples
    --------
    >>> linear_sum_assignment_batch([[[2, 1], [1, 2]], [[5, 3, 4]]])
    [(array([0, 1]), array([1, 0])), (array([0]), array([1]))]
    """
    limit = None if cost_limit is None else _as_limit(cost_limit)
    if type(limit) is not int:
        all_pairs = _rust.linear_sum_assignment_batch(matrices, maximize, limit)
        if all_pairs is not None:
            return all_pairs
    if isinstance(matrices, Mapping):
        raise TypeError("expected a sequence of matrices, got a mapping; pass its values()")
    axes = getattr(matrices, "ndim", 3)
    if axes != 3 and not (axes == 1 and getattr(matrices, "dtype", None) == np.dtype(object)):
        raise ValueError(
            f"expected a 3-D array or a sequence of matrices, got a {axes}-D array; "
            "for one matrix, call linear_sum_assignment"
        )
    items = _for_each_item(_as_costs, matrices)
    has_offsets = any(offset for _, offset in items)
    if type(limit) is int or (limit is not None and has_offsets):
        # No one float is the limit of every item.
        return _for_each_item(lambda item: _solve(item[0], item[1], maximize, limit), items)
    all_pairs = _rust.linear_sum_assignment_batch([cost for cost, _ in items], maximize, limit)
    return cast(list[tuple[Indices, Indices]], all_pairs)


def _for_each_item(job: Callable[[Any], _Result], items: Iterable[Any]) -> list[_Result]:
    """Return what `job` gives for each item of a batch. An error names its item."""
    results = []
    for index, item in enumerate(items):
        try:
            results.append(job(item))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"in batch item [{index}]: {error}") from None
    return results


def _as_limit(limit: Any) -> float | int:
    """Return a float, unless `limit` is an integer so large that a float might round it."""
    # The concrete types come first, as the abstract ones take as long to check as a small solve.
    if isinstance(limit, (float, np.floating)):
        return float(limit)
    if isinstance(limit, bool) or not isinstance(limit, (int, Real)):
        raise TypeError(f"cost_limit must be a real number, not {type(limit).__name__}")
    if isinstance(limit, (int, Integral)) and abs(int(limit)) > 2**53:
        return int(limit)
    return float(limit)


def _solve(
    cost: Array, offset: int, maximize: bool, limit: float | int | None
) -> tuple[Indices, Indices]:
    """Solve what `_as_costs` has returned, under a `limit` in the terms of the caller's costs."""
    if limit is None:
        return cast(tuple[Indices, Indices], _rust.linear_sum_assignment(cost, maximize, None))
    exact: Any = limit
    exact = Fraction(exact) - offset if offset and abs(exact) < np.inf else exact
    span = np.iinfo(cost.dtype) if is_wide_integer(cost) else None
    if span and span.min <= exact <= span.max and float(exact) != exact:
        # No float is this limit. A pair at the limit adds nothing, so capping there has its effect.
        cap = cost.dtype.type(round(exact))
        capped = np.maximum(cost, cap) if maximize else np.minimum(cost, cap)
        rows, columns = linear_sum_assignment(capped, maximize)
        is_better = capped[rows, columns] != cap
        return rows[is_better], columns[is_better]
    if span and exact < span.min:
        # Rounding must not take it up to the lowest integer.
        exact = min(exact, np.nextafter(float(span.min), -np.inf).item())
    if abs(exact) > sys.float_info.max:
        exact = np.inf if exact > 0 else -np.inf
    return cast(tuple[Indices, Indices], _rust.linear_sum_assignment(cost, maximize, float(exact)))


def sparse_assignment(
    shape: tuple[int, int],
    entries: tuple[Indices, Indices, Array],
    maximize: bool,
    *,
    forbids_absent: bool,
) -> tuple[Indices, Indices]:
    """Solve a sparse matrix of real `entries`, whose absent pairs are forbidden or else 0."""
    rows, columns, values = entries
    kind = values.dtype.newbyteorder("=") if is_wide_integer(values) else np.float64
    values = np.ascontiguousarray(values, kind)
    return _rust.sparse_assignment(shape, rows, columns, values, maximize, forbids_absent)


def _as_costs(value: ArrayLike) -> tuple[Array, int]:
    """Return `value` as floats or 64-bit integers, by SciPy's rules, and any offset taken off."""
    if is_sparse(value):
        raise ValueError(
            "expected a matrix (2-D array), got a sparse one, whose absent entries could be 0 or "
            "forbidden: for forbidden, call corrindex_rs.compat.min_weight_full_bipartite_matching;"
            " for similarities of 0, call corrindex_rs.assign"
        )
    cost = as_array(unwrap(without_categories(value), "cost_matrix")[0], "cost_matrix")
    if cost.ndim != 2:
        raise ValueError(f"expected a matrix (2-D array), got a {cost.ndim} array")
    offset = 0
    if cost.dtype == object and not isinstance(value, np.ndarray):
        cost, offset = _as_integers(cost, "cost_matrix")
        cost = as_numbers(cost, "cost_matrix") if cost.dtype == object else cost
    if is_wide_integer(cost) or cost.dtype == np.float32:
        return cost.astype(cost.dtype.newbyteorder("="), copy=False), offset
    return cost.astype(np.float64, casting="safe", copy=False), offset


def _as_integers(array: Array, name: str) -> tuple[Array, int]:
    """Return Python numbers, less an offset that keeps 64-bit integers apart, and that offset."""
    if integers_beyond_64_bits(array):
        refuse_rounded_integers(array, name)
        return array, 0
    with contextlib.suppress(ArithmeticError, TypeError, ValueError):
        values = [int(x) if abs(x) < np.inf and x == int(x) else x for x in array.flat]
        if all(type(x) is int for x in values) and max(values) - (least := min(values)) < 2**64:
            return np.array([x - least for x in values], np.uint64).reshape(array.shape), least
        # Beside infinities or fractions they must be floats, so their common part is taken off.
        least = min((int(x) for x in array.flat if isinstance(x, Integral)), key=abs)
        if abs(least) >= 2**53:
            return np.array([x - least for x in values], object).reshape(array.shape), least
    return array, 0


def assign(S: ArrayLike, method: Method = "optimal") -> tuple[Indices, Indices]:
    """Pair the rows of a similarity matrix with its columns, for a large total.

    The manual gives each method's :doc:`cost and guarantee </measures>`.

    Parameters
    ----------
    S : array_like of shape (..., N, K)
        Finite, real similarities; or a batch of such matrices. In a sparse matrix, absent
        entries are 0, and the optimal method takes memory only for the others.
    method : str, default "optimal"
        - ``"optimal"``: the greatest total, by Jonker and Volgenant's method.
        - ``"greedy"``: columns from left to right, each taking its best free row.
        - ``"greedy_reverse"``: the same, from right to left.
        - ``"greedy_global"``: the largest remaining entry first.
        - ``"column_max"``: each column takes its best row, so rows may repeat.
        - ``"auction"``: within ``1e-6 * n * (max - min)`` of the greatest total.
        - ``"linprog"``: the linear program, for small matrices. Needs SciPy.

    Returns
    -------
    rows, cols : ndarray of shape (..., pairs)
        The rows ascend.

    Examples
    --------
    >>> assign([[0.7, 0.6], [0.6, 0.1]])
    (array([0, 1]), array([1, 0]))
    >>> assign([[0.7, 0.6], [0.6, 0.1]], method="greedy_global")
    (array([0, 1]), array([0, 1]))
    """
    check_choice("method", method, METHODS)
    if method == "optimal" and is_sparse(S) and len(shape := tuple(cast(Any, S).shape)) == 2:
        entries = sparse_entries(S)
        _refuse_complex(entries[2])
        return sparse_assignment(shape, entries, True, forbids_absent=False)
    given = as_array(read_table(without_categories(S), "S").values, "S")
    given = _as_integers(given, "S")[0] if given.dtype == object else given
    if is_wide_integer(given) and given.size:
        # Large integers that lie close together would be equal as floats.
        given = (given - given.min((-2, -1), keepdims=True)).astype(np.uint64)
    is_inexact = given.dtype == np.uint64 and given.max(initial=0) > 2**53
    if is_inexact and method.startswith(("greedy", "column")):
        # These methods ask only which of two entries is the larger.
        given = np.unique(given, return_inverse=True)[1].reshape(given.shape)
    matrix = as_numbers(given, "S")
    _refuse_complex(matrix)
    check_axes(matrix.ndim)
    matrix = matrix.astype(np.float64, copy=False)
    stack, (n, k) = matrix.shape[:-2], matrix.shape[-2:]
    is_solved_apart = method == "linprog" or (is_inexact and method == "optimal")
    # For those, the cheapest method checks the input and shapes the result.
    pairs = _rust.assign(matrix, "greedy" if is_solved_apart else method)
    shape = (*stack, k if method == "column_max" and n else min(n, k))
    rows, columns = (side.reshape(shape) for side in pairs)
    for item in np.ndindex(stack) if is_solved_apart and n and k else ():
        rows[item], columns[item] = (
            np.transpose(cheapest_pairs(-matrix[item]))
            if method == "linprog"
            else linear_sum_assignment(given[item], maximize=True)
        )
    return rows, columns


def _refuse_complex(values: Array) -> None:
    if values.dtype.kind == "c":
        raise TypeError("S is complex, so its entries have no order: pass abs(S) or S.real")
