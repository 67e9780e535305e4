"""Assignment on a given matrix."""

from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _corrindex_rs as _rust
from ._arrays import Array, Indices, as_array, as_matrix, check_choice
from ._inputs import check_axes
from ._linprog import cheapest_pairs

Method: TypeAlias = Literal[
    "optimal", "greedy", "greedy_reverse", "greedy_global", "column_max", "auction", "linprog"
]
METHODS: tuple[Method, ...] = get_args(Method)


def linear_sum_assignment(
    cost_matrix: ArrayLike, maximize: bool = False
) -> tuple[Indices, Indices]:
    """Solve the linear sum assignment problem, as `scipy.optimize.linear_sum_assignment` does.

    Beyond SciPy, costs near 1e308 do not overflow, and large integers that lie close together
    are solved exactly.

    Parameters
    ----------
    cost_matrix : array_like of shape (N, K)
        ``+inf``, or ``-inf`` when maximising, forbids a pair.
    maximize : bool, default False
        Whether to seek the greatest total.

    Returns
    -------
    row_ind, col_ind : ndarray of int64
        ``min(N, K)`` pairs, with the rows in ascending order.

    Raises
    ------
    ValueError
        If the input is not a matrix, holds a NaN, or allows no complete assignment.
    TypeError
        If it does not hold real numbers.

    Examples
    --------
    >>> linear_sum_assignment([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    (array([0, 1, 2]), array([1, 0, 2]))
    """
    # Rust looks first, as checking the type here would take as long as solving a small problem.
    return _rust.linear_sum_assignment(cost_matrix, maximize) or linear_sum_assignment(
        _as_costs(cost_matrix), maximize
    )


def _as_costs(value: ArrayLike) -> Array:
    """Return `value` as a matrix of float64 or of 64-bit integers, by SciPy's casting rules."""
    cost = as_array(value, "cost_matrix")
    if cost.ndim != 2:
        raise ValueError(f"expected a matrix (2-D array), got a {cost.ndim} array")
    if cost.dtype.kind in "iu" and cost.dtype.itemsize == 8:
        return cost.astype(cost.dtype.newbyteorder("="), copy=False)
    if cost.dtype == object and not isinstance(value, np.ndarray):
        cost = as_matrix(cost, "cost_matrix")
    return cost.astype(np.float64, casting="safe", copy=False)


def assign(S: ArrayLike, method: Method = "optimal") -> tuple[Indices, Indices]:
    """Pair the rows of a similarity matrix with its columns, for a large total.

    Parameters
    ----------
    S : array_like of shape (..., N, K)
        Finite, real similarities; or a batch of such matrices.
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
    given = as_array(S, "S")
    if given.dtype.kind in "iu" and given.dtype.itemsize == 8 and given.ndim >= 2 and given.size:
        # Large integers that lie close together would be equal as floats.
        given = (given - given.min((-2, -1), keepdims=True)).astype(np.uint64)
    matrix = as_matrix(given, "S")
    if matrix.dtype.kind == "c":
        raise TypeError("S is complex, so its entries have no order: pass abs(S) or S.real")
    check_axes(matrix.ndim)
    matrix = matrix.astype(np.float64, copy=False)
    stack, (n, k) = matrix.shape[:-2], matrix.shape[-2:]
    # For the linear program, the cheapest method checks the input and shapes the result.
    pairs = _rust.assign(matrix, "greedy" if method == "linprog" else method)
    shape = (*stack, k if method == "column_max" else min(n, k))
    rows, columns = (side.reshape(shape) for side in pairs)
    if method == "linprog":
        for item in np.ndindex(stack):
            rows[item], columns[item] = np.transpose(cheapest_pairs(-matrix[item]))
    return rows, columns
