"""How well a factorization ``W @ H`` fits the data, and the true factors."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arguments import read
from .._input.arrays import Array, check_choice, product, widened
from .._input.components import Csc
from .._input.operands import as_csc
from .._input.plain import is_plain_matrix
from .._input.tables import JOINS, Join, Table, join_axes, read_matrix, read_table
from .._interop import NO_LABELS, is_complex, is_compressed_by_rows, is_sparse
from .display import errors_html
from .match import Match, as_match
from .options import as_options

Measure: TypeAlias = Literal["fro", "l1", "spectral", "nuclear", "kl", "itakura_saito"]

_MEASURES = get_args(Measure)
_BETAS = {"itakura_saito": 0.0, "kl": 1.0}


class Factors(NamedTuple):
    """``W`` and ``H``, as the binding takes them."""

    w: Array
    h: Array


class Csr(NamedTuple):
    """A sparse matrix by rows, as the binding takes it."""

    transpose: Csc


Data: TypeAlias = Array | Csc | Csr


class FactorizationErrors(NamedTuple):
    """What `factorization_errors` finds. The first four are Frobenius norms.

    Attributes
    ----------
    residual : float
        Of ``X - W @ H``.
    clean_residual : float
        Of ``W0 @ H0 - W @ H``.
    w_error, h_error : float
        Of ``W0 - W`` and ``H0 - H``, after `align`.
    match : Match
        The pairs that were aligned.
    """

    residual: float
    clean_residual: float
    w_error: float
    h_error: float
    match: Match

    def _repr_html_(self) -> str:
        return errors_html(self)


def residual_error(
    X: ArrayLike,
    W: ArrayLike,
    H: ArrayLike,
    *,
    measure: Measure | float = "fro",
    weights: ArrayLike | None = None,
    join: Join = "exact",
) -> float:
    """Measure ``X - W @ H``.

    The product is not stored, except for the spectral and nuclear norms.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (M, P)
        The data. A sparse matrix :doc:`stays sparse </activations>`.
    W, H : array_like of shapes (M, N) and (N, P)
        The factors. Tables are joined by label along M, N and P, and so are the `weights`.
    measure : str or float, default "fro"
        The norm ``"fro"``, ``"l1"`` (entry-wise), ``"spectral"`` or ``"nuclear"``; the divergence
        ``"kl"`` (generalised) or ``"itakura_saito"``; or the beta of a beta-divergence.
    weights : array_like or sparse matrix, optional
        Broadcast to the shape of `X`, they multiply the residual or a divergence's terms. A zero
        weight hides a missing entry, even a NaN. Sparse weights can save time as well as memory.
    join : {"exact", "inner", "outer"}, default "exact"
        As in `corr_index`, for the rows and for the columns of `X`.

    Returns
    -------
    float
        Infinite where a divergence is, such as ``"kl"`` if ``W @ H`` is zero where `X` is not.

    Examples
    --------
    >>> residual_error([[4, 5]], [[1]], [[1, 1]])
    5.0
    >>> residual_error([[4, float("nan")]], [[1]], [[1, 1]], measure="l1", weights=[[2, 0]])
    6.0
    >>> import numpy as np
    >>> from scipy.sparse import identity
    >>> ones = np.ones((10**6, 1))
    >>> residual_error(identity(10**6), ones, ones.T, measure="l1")
    999999000000.0
    """
    if isinstance(measure, str) or not isinstance(measure, numbers.Real):
        check_choice("measure", measure, _MEASURES)
    summed = None if measure in ("spectral", "nuclear") else _BETAS.get(str(measure), measure)
    if summed is not None and join == "exact" and (plain := _plain_fit(X, W, H, weights)):
        return _rust.residual_error(*plain, summed)
    weighting = None if weights is None else _read_weights(weights)
    x, w, h = _read_fit(X, W, H, weighting, join)
    data, factors = _as_data(x), _as_factors(w, h)
    multipliers = None if weighting is None else _as_weights(weighting, x.shape)
    if summed is not None:
        return _rust.residual_error(data, factors, multipliers, summed)
    # This also checks the input, which LAPACK would not.
    if _rust.residual_error(data, factors, multipliers, "fro") == np.inf:
        return np.inf
    residual = _dense(x) - product(widened(factors.w), widened(factors.h))
    if weighting is not None:
        dense_weights = _dense(weighting)
        residual = np.where(dense_weights, residual, 0) * dense_weights
    return float(np.linalg.norm(residual, 2 if measure == "spectral" else "nuc"))


def factorization_errors(
    X: ArrayLike, W: ArrayLike, H: ArrayLike, W0: ArrayLike, H0: ArrayLike, *, join: Join = "exact"
) -> FactorizationErrors:
    """Measure a factorization against the data and against the true factors.

    Parameters
    ----------
    X, W, H, join
        As in `residual_error`.
    W0, H0 : array_like
        The true factors. If their rank differs, the components left over count in full.

    Returns
    -------
    FactorizationErrors

    Examples
    --------
    >>> import numpy as np
    >>> W0, H0 = np.eye(2), np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> factorization_errors(W0 @ H0, 2 * W0[:, ::-1], H0[::-1] / 2, W0, H0)[:4]
    (0.0, 0.0, 0.0, 0.0)
    """
    true = read_table(W0, "W0"), read_table(H0, "H0")
    x, *found = _read_fit(X, W, H, None, join, true)
    for axis, what in enumerate(("row", "column")):
        # Without labels on X, the estimate's order is the common one.
        for leader in (x, found[axis]):
            join_axes([(leader, axis), (true[axis], axis)], what, "exact")
    data, estimate, truth = _as_data(x), _as_factors(*found), _as_factors(*true)
    fields = _rust.factorization_errors(data, estimate, truth)
    options = as_options("optimal", "cosine", signed=False, threshold=None, weight_penalty=False)
    sides = read(truth.w, "W0"), read(estimate.w, "W")
    fields["match"] = as_match(fields["match"], *sides, options, "exact", axis=None)
    return FactorizationErrors(**fields)


def _plain_fit(X: Any, W: Any, H: Any, weights: Any) -> tuple[Array, Factors, Array | None] | None:
    """Return a fit for the binding, if it has no labels to join and nothing to convert."""
    if not (is_plain_matrix(X) and is_plain_matrix(W) and is_plain_matrix(H)):
        return None
    if weights is not None and not (
        is_plain_matrix(weights) and weights.shape == X.shape and weights.dtype.kind == "f"
    ):
        return None
    return X, Factors(W, H), weights


def _read_fit(
    X: object, W: object, H: object, weights: Table | None, join: Join, true: Sequence[Table] = ()
) -> list[Table]:
    """Return the tables of X, W and H, with their rows and columns joined by label.

    Any `true` factors have their say in which labels are kept.
    """
    check_choice("join", join, JOINS)
    x, factors = read_matrix(X, "X"), [read_table(W, "W"), read_table(H, "H")]
    if weights is None and all(axis is NO_LABELS for table in (x, *factors) for axis in table.axes):
        return [x, *factors]
    for axis, what in enumerate(("row", "column")):
        # What has no labels follows X. Weights that are the same along an axis fit any order.
        others = [factors[axis], *([weights] if weights and weights.values.shape[axis] > 1 else [])]
        if join != "exact":
            join_axes([(table, axis) for table in (x, *others, *true[axis : axis + 1])], what, join)
        for group in (others[:1], others[1:], others):
            join_axes([(table, axis) for table in (x, *group)], what, "exact")
    return [x, *factors]


def _read_weights(weights: object) -> Table:
    """Read weights, of which a vector is one row."""
    if len(getattr(weights, "shape", ())) == 2:
        return read_matrix(weights, "weights")
    return read_table(weights, "weights", vector_is_row=True)


def _as_factors(w: Table, h: Table) -> Factors:
    """Return two factors, joined by component name."""
    join_axes([(w, 1), (h, 0)], "component")
    return Factors(_as_one_matrix(w), _as_one_matrix(h))


def _as_one_matrix(table: Table) -> Array:
    matrix = table.numbers()
    if matrix.ndim != 2:
        raise ValueError(f"{table.name} must be one matrix, but it has shape {matrix.shape}")
    return matrix


def _dense(table: Table) -> Array:
    return widened(table.numbers())


def _as_data(table: Table) -> Data:
    """Return the numbers of a table. A sparse one stays sparse, and CSR is not even rearranged."""
    if not is_sparse(table.values):
        return _as_one_matrix(table)
    # A join rearranges it anyway, and its errors must name the rows as rows.
    if is_compressed_by_rows(table.values) and all(axis.order is None for axis in table.axes):
        turned = Table(table.name, table.values.T, table.axes[::-1])
        if transpose := as_csc(turned, rounds_integers=True):
            return Csr(transpose)
    return as_csc(table, rounds_integers=True) or table.numbers()


def _as_weights(weights: Table, shape: tuple[int, ...]) -> Data:
    if is_complex(weights.values):
        raise TypeError("weights must be real")
    if weights.shape == shape:
        return _as_data(weights)
    multipliers = weights.numbers()
    try:
        return np.broadcast_to(multipliers, shape)
    except ValueError:
        raise ValueError(f"weights of shape {multipliers.shape} do not fit X, {shape}") from None
