"""Other libraries' functions, with their signatures, defaults and numbers.

Changing an import is the whole migration. They differ where the originals overflow, wrap around,
forget the complex conjugate, or ignore a mask, labels or a mode. The manual lists each case.
"""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from . import _corrindex_rs as _rust
from ._api.assign import linear_sum_assignment, sparse_assignment
from ._api.index import corr_index, correlation
from ._api.inverse import are_bare
from ._api.match import match
from ._api.solving import of_product
from ._input.arguments import Argument, join_rows, model_parts, read_model
from ._input.arrays import Array, Indices, phases, product, unit_columns
from ._input.tables import join_axes, read_table
from ._interop import is_sparse, sparse_entries

__all__ = [
    "NO_COLUMN",
    "amari_distance",
    "congruence_coefficient",
    "correlation_index",
    "factor_match_score",
    "min_weight_full_bipartite_matching",
]

NO_COLUMN = slice(0, 0, 1)
"""In TLViz's permutations, the place of a component that has no partner."""

_SUMMARIES = {"stacked": max, "max_score": max, "min_score": min, "avg_score": np.mean}


def correlation_index(
    factors_1: Any, factors_2: Any, tol: float = 5e-16, method: str = "stacked"
) -> float:
    """Replace `tensorly.metrics.correlation_index`.

    Parameters
    ----------
    factors_1, factors_2 : list of array_like
        Factor matrices of the same shapes.
    tol : float
        An index under this is 0.
    method : {"stacked", "max_score", "min_score", "avg_score"}
        One index for the matrices stacked, which depends on each mode's sign and scale; or the
        largest, least or mean of one index for each mode.

    Examples
    --------
    >>> eye = np.eye(2)
    >>> round(correlation_index([eye, eye, eye], [-eye, -eye, eye]), 3)
    0.667
    """
    if method not in _SUMMARIES:
        raise ValueError(f"method must be one of {list(_SUMMARIES)}, not {method!r}")
    left, right = _matrices(_models((None, factors_1), (None, factors_2)), method == "stacked")
    if any(len({matrix.shape[1] for matrix in side}) != 1 for side in (left, right)):
        raise ValueError("the factor matrices of a model must have the same rank")
    if method == "stacked":
        left, right = [np.concatenate(left)], [np.concatenate(right)]
    _require_alike(left, right)
    indices = [corr_index(a, b) for a, b in zip(left, right, strict=True)]
    summarise: Any = _SUMMARIES[method]
    return float(summarise([0.0 if index < tol else index for index in indices]))


def congruence_coefficient(
    matrix1: Any, matrix2: Any, absolute_value: bool = True
) -> tuple[float, list[int]]:
    """Replace `tensorly.metrics.congruence_coefficient`.

    Parameters
    ----------
    matrix1, matrix2 : array_like or list of array_like
        Matrices, or the factor matrices of CP models, of the same shapes.
    absolute_value : bool

    Returns
    -------
    score : float
        The mean congruence of the optimal matching.
    permutation : list of int
        For each column of `matrix1`, its partner in `matrix2`.

    Examples
    --------
    >>> congruence_coefficient(np.eye(3), np.eye(3)[:, [1, 2, 0]])
    (1.0, [2, 0, 1])
    """
    given = (matrix if model_parts(matrix) else (None, [matrix]) for matrix in (matrix1, matrix2))
    left, right = _matrices(_models(*given))
    _require_alike(left, right)
    found = match(left, right, signed=not absolute_value)
    return found.score, found.b.tolist()


def factor_match_score(
    cp_tensor1: Any,
    cp_tensor2: Any,
    consider_weights: bool = True,
    skip_mode: int | None = None,
    return_permutation: bool = False,
    absolute_value: bool = True,
    allow_smaller_rank: bool = False,
) -> Any:
    """Replace `tlviz.factor_tools.factor_match_score`.

    Unlike the score of `match`, this is a mean over the smaller rank, and dead components count.

    Parameters
    ----------
    cp_tensor1, cp_tensor2 : CP model
    consider_weights : bool
        Whether to penalise unequal magnitudes. It is turned off, with a warning, by `skip_mode`.
    skip_mode : int, optional
    return_permutation : bool
    absolute_value : bool
    allow_smaller_rank : bool
        Whether the permutation may hold `NO_COLUMN`, if `cp_tensor2` has fewer components.

    Returns
    -------
    score : float
    permutation : list
        If asked for: each partner in `cp_tensor2`, and then its other components.

    Examples
    --------
    >>> eye = np.eye(2)
    >>> factor_match_score(([1, 1], [eye, eye]), ([1, 2], [eye, eye]))
    0.75
    """
    if skip_mode is not None and consider_weights:
        warnings.warn(
            "Cannot consider weights when a mode is skipped; pass consider_weights=False",
            stacklevel=2,
        )
        consider_weights = False
    models = _models(cp_tensor1, cp_tensor2, skip_mode=skip_mode)
    left, right = _matrices(models)
    if all(not np.all([m.any(0) for m in side], 0).any() for side in (left, right)):
        congruence = np.zeros((left[0].shape[1], right[0].shape[1]))
    else:
        congruence = np.asarray(correlation(left, right))
    if consider_weights:
        congruence *= _weight_penalty(*map(_magnitudes, models, (left, right)))
    congruence = np.abs(congruence) if absolute_value else congruence.real
    rows, columns = linear_sum_assignment(congruence, maximize=True)
    score = float(congruence[rows, columns].mean())
    if not return_permutation:
        return score
    n, k = congruence.shape
    if n > k and not allow_smaller_rank:
        raise ValueError(f"Cannot permute {k} components against {n} without allow_smaller_rank")
    partners = dict(zip(rows.tolist(), columns.tolist(), strict=True))
    spare = np.setdiff1d(np.arange(k), columns).tolist()
    return score, [partners.get(row, NO_COLUMN) for row in range(n)] + spare


def min_weight_full_bipartite_matching(
    biadjacency: Any, maximize: bool = False
) -> tuple[Indices, Indices]:
    """Replace `scipy.sparse.csgraph.min_weight_full_bipartite_matching`.

    Parameters
    ----------
    biadjacency : sparse matrix of shape (N, K)
        The weights of the allowed pairs. As in SciPy, a stored zero counts as absent, with a
        warning; adding one constant to all the weights avoids that, and changes no pair.
    maximize : bool, default False
        Whether to seek the greatest total.

    Returns
    -------
    row_ind, col_ind : ndarray of int64
        ``min(N, K)`` pairs, with the rows in ascending order.

    Raises
    ------
    ValueError
        If no full matching exists, or a weight is NaN.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> min_weight_full_bipartite_matching(csr_array([[1.0, 0], [2, 3]]))
    (array([0, 1]), array([0, 1]))
    """
    if not is_sparse(biadjacency):
        raise TypeError("graph must be sparse; for a dense one, call linear_sum_assignment")
    if biadjacency.ndim != 2:
        raise ValueError(f"expected a matrix (2-D array), got a {biadjacency.ndim} array")
    rows, columns, weights = sparse_entries(biadjacency)
    if weights.dtype.kind == "c":
        raise TypeError("the weights are complex, so they have no order")
    if not (kept := weights != 0).all():
        warnings.warn("explicit zero weights are removed before matching", stacklevel=2)
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    entries = rows, columns, weights
    return sparse_assignment(tuple(biadjacency.shape), entries, maximize, forbids_absent=True)


def amari_distance(W: Any, A: Any) -> float:
    """Replace `picard.amari_distance`, which is `moreau_macchi_index` of ``W @ A`` over ``2 N``.

    Parameters
    ----------
    W, A : array_like
        The unmixing and the mixing matrix.

    Examples
    --------
    >>> amari_distance([[1, 0.5], [0, 1]], np.eye(2))
    0.125
    """
    if are_bare(W, A) and not math.isnan(index := of_product(W, A)):
        return index / (2 * len(W))
    tables = read_table(W, "W"), read_table(A, "A")
    join_axes([(tables[1], 0), (tables[0], -1)], "row")
    w, a = (table.finite_matrix() for table in tables)
    s = product(w, a)
    if not 1e-150 < np.abs(s).max() < np.inf:
        s = product(w / (np.abs(w).max() or 1), a / (np.abs(a).max() or 1))
    return _rust.mixing_index(s, "moreau_macchi") / (2 * len(s))


def _models(*given: Any, skip_mode: int | None = None) -> list[Argument]:
    """Read two models. As in TLViz, a skipped mode is never looked at, and need not exist."""
    models = []
    for model, name in zip(given, ("the first model", "the second model"), strict=True):
        weights, factors, *_ = model_parts(model) or model
        argument = read_model(weights, factors, name)
        compared = [mode for at, mode in enumerate(argument.modes) if at != skip_mode]
        models.append(argument._replace(modes=compared))
    return models


def _matrices(models: list[Argument], are_stacked: bool = False) -> list[list[Array]]:
    """Return both models' checked matrices, with their rows joined."""
    first, second = (len(model.modes) for model in models)
    if first == second:
        join_rows(models)
    elif not are_stacked or any(mode.form for model in models for mode in model.modes):
        raise ValueError(f"the models have {first} and {second} factor matrices to compare")
    return [[mode.finite_matrix() for mode in model.modes] for model in models]


def _require_alike(left: list[Array], right: list[Array]) -> None:
    for a, b in zip(left, right, strict=True):
        if a.shape != b.shape:
            raise ValueError(f"the matrices must have the same shapes, not {a.shape} and {b.shape}")
        if not (a.any(0).all() and b.any(0).all()):
            raise ValueError("Column norms must be non-zero; corr_index and match allow zero ones")


def _magnitudes(model: Argument, factors: list[Array]) -> tuple[Array, Array]:
    """Return each weight times its components' norms, as a signed fraction and a power of two."""
    weights = model.weights.finite_matrix() if model.weights else np.ones_like(factors[0][:1].real)
    _, norms, exponents = zip(*map(unit_columns, [*factors, weights]), strict=True)
    signs = 1 if weights.dtype.kind == "c" else phases(weights[0])
    return np.prod(norms, 0) * signs, np.sum(exponents, 0)


def _weight_penalty(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    shift = first[1][:, None] - second[1]
    a = np.ldexp(first[0][:, None], np.minimum(shift, 0))
    b = np.ldexp(second[0], np.minimum(-shift, 0))
    larger = np.maximum(a, b)
    return np.asarray(1 - np.divide(abs(a - b), larger, np.ones_like(larger), where=larger != 0))
