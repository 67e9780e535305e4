"""Other libraries' functions, with their signatures, defaults and numbers.

Changing an import is the whole migration. They differ where the originals overflow, wrap around,
forget the complex conjugate, or ignore a mask, labels or a mode. The manual lists
:doc:`each case </migrating>`.
"""

from __future__ import annotations

import math
import statistics
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _corrindex_rs as _rust
from ._api.assign import sparse_assignment
from ._api.options import as_options
from ._api.solving import of_product
from ._input.arguments import Argument, join_rows, model_parts, read_model
from ._input.arrays import Array, Indices, product, require_finite
from ._input.components import Model, count
from ._input.orientation import COLUMNS_PER_ROW, Sizes, warn_if_any_sets_would_match
from ._input.plain import is_plain_matrix, plain_pair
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

_SUMMARIES = {"stacked": max, "max_score": max, "min_score": min, "avg_score": statistics.fmean}
_NAMES = "the first model", "the second model"
_ZERO_COLUMN = "Column norms must be non-zero; corr_index and match allow zero ones"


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
    is_stacked = method == "stacked"
    models = _models((None, factors_1), (None, factors_2), are_stacked=is_stacked)
    left, right = models[0].factors, models[1].factors
    try:
        for factors in (left, right):
            if len({matrix.shape[1] for matrix in factors}) != 1:
                raise ValueError("the factor matrices of a model must have the same rank")
        if is_stacked:
            indices = [_index(np.concatenate(left), np.concatenate(right), tol)]
        else:
            indices = [_index(a, b, tol) for a, b in zip(left, right, strict=True)]
    except ValueError:
        # The core has seen one matrix at a time, and cannot say which mode a bad value is in.
        _require_finite(models)
        raise
    summarise: Any = _SUMMARIES[method]
    return float(summarise(indices))


def _index(a: Array, b: Array, tol: float) -> float:
    _require_alike([a], [b])
    index = _rust.corr_index_if_all_live(a, b)
    _warn_if_too_short([a], [b])
    if index is None:
        raise ValueError(_ZERO_COLUMN)
    return 0.0 if index < tol else index


def congruence_coefficient(
    matrix1: Any, matrix2: Any, absolute_value: bool = True
) -> tuple[float, list[int]]:
    """Replace `tensorly.metrics.congruence_coefficient`.

    Parameters
    ----------
    matrix1, matrix2 : array_like or list of array_like
        Matrices, or the factor matrices of CP models, of the same shapes.
    absolute_value : bool, default True
        Whether to ignore signs.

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
    first, second = _models(_as_model(matrix1), _as_model(matrix2))
    _require_alike(first.factors, second.factors)
    options = as_options("optimal", "cosine", not absolute_value, None, False)
    unweighted = Model(first.factors, None, []), Model(second.factors, None, [])
    found = _rust.match_components(*unweighted, options, None)
    _warn_if_too_short(first.factors, second.factors)
    partners = found.b.tolist()
    # Both have the same rank, so only a dead component leaves one without a partner.
    if len(partners) < found.counts[0]:
        raise ValueError(_ZERO_COLUMN)
    return found.score, partners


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
        The two models.
    consider_weights : bool
        Whether to penalise unequal magnitudes. It is turned off, with a warning, by `skip_mode`.
    skip_mode : int, optional
        A mode to leave out.
    return_permutation : bool, default False
        Whether to return the permutation too.
    absolute_value : bool, default True
        Whether to ignore signs.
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
    score, pairs = _rust.factor_match(*models, not absolute_value, bool(consider_weights))
    _warn_if_too_short(models[0].factors, models[1].factors)
    if not return_permutation:
        return score
    n, k = map(count, models)
    if n > k and not allow_smaller_rank:
        raise ValueError(f"Cannot permute {k} components against {n} without allow_smaller_rank")
    partners = dict(pairs)
    spare = sorted(set(range(k)) - set(partners.values()))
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
    if is_plain_matrix(W) and is_plain_matrix(A) and not math.isnan(index := of_product(W, A)):
        return index / (2 * len(W))
    tables = read_table(W, "W"), read_table(A, "A")
    join_axes([(tables[1], 0), (tables[0], -1)], "row")
    w, a = (table.finite_matrix() for table in tables)
    s = product(w, a)
    if not 1e-150 < np.abs(s).max() < np.inf:
        s = product(w / (np.abs(w).max() or 1), a / (np.abs(a).max() or 1))
    return _rust.mixing_index(s, "moreau_macchi") / (2 * len(s))


def _as_model(value: Any) -> Any:
    """Return a CP model as it is, and a matrix as a model with one mode."""
    if type(value) is np.ndarray:
        return None, [value]
    # Asking `model_parts` would take a tenth of a small call.
    if type(value) is list and value and type(value[0]) is np.ndarray and value[0].ndim == 2:
        return value
    return value if model_parts(value) else (None, [value])


def _models(
    first: Any, second: Any, *, skip_mode: int | None = None, are_stacked: bool = False
) -> tuple[Any, Any]:
    """Return two models for the binding, with their rows joined, and without any skipped mode.

    As in TLViz, a skipped mode is never looked at, and need not exist.
    """
    plain = plain_pair(first, second)
    if plain is not None:
        a, b = plain
        if isinstance(a, Model) and isinstance(b, Model) and len(a.factors) == len(b.factors):
            return plain if skip_mode is None else (_without(a, skip_mode), _without(b, skip_mode))
    given = zip((first, second), _NAMES, strict=True)
    arguments = [_read(model, name, skip_mode) for model, name in given]
    counts = [len(argument.modes) for argument in arguments]
    if counts[0] == counts[1]:
        join_rows(arguments)
    elif not are_stacked or any(mode.form for argument in arguments for mode in argument.modes):
        raise ValueError(f"the models have {counts[0]} and {counts[1]} factor matrices to compare")
    return _numbers(arguments[0]), _numbers(arguments[1])


def _without(model: Model, skip_mode: int) -> Model:
    kept = [mode for at, mode in enumerate(model.factors) if at != skip_mode]
    return Model(kept, model.weights, [])


def _read(model: Any, name: str, skip_mode: int | None) -> Argument:
    weights, factors, *_ = model_parts(model) or model
    argument = read_model(weights, factors, name)
    return argument._replace(modes=[m for at, m in enumerate(argument.modes) if at != skip_mode])


def _numbers(argument: Argument) -> Model:
    weights = argument.weights.numbers()[0] if argument.weights else None
    return Model([mode.finite_matrix() for mode in argument.modes], weights, [])


def _require_finite(models: Sequence[Any]) -> None:
    for model, name in zip(models, _NAMES, strict=True):
        for at, matrix in enumerate(model.factors):
            require_finite(matrix, f"mode {at} of {name}")


def _require_alike(left: Sequence[Array], right: Sequence[Array]) -> None:
    for a, b in zip(left, right, strict=True):
        if a.shape != b.shape:
            raise ValueError(f"the matrices must have the same shapes, not {a.shape} and {b.shape}")


def _warn_if_too_short(left: Sequence[Array], right: Sequence[Array]) -> None:
    """Warn if the components of two models, whose shapes fit, seem to have been passed as rows."""
    rows, rank = left[0].shape
    if rank >= COLUMNS_PER_ROW * rows:
        lengths = [len(matrix) for matrix in left]
        is_complex = any(np.iscomplexobj(matrix) for matrix in (*left, *right))
        sizes = Sizes(lengths, lengths, [rank, right[0].shape[1]], is_complex)
        warn_if_any_sets_would_match(sizes, "cosine")
