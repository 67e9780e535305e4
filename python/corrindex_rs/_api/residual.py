"""How well a factorization ``W @ H`` fits the data, and the true factors."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arrays import Array, check_choice, product, widened
from .._input.tables import Join, Table, join_axes, read_table
from .align import align
from .match import Match, match

Measure: TypeAlias = Literal["fro", "l1", "spectral", "nuclear", "kl", "itakura_saito"]

_BETAS = {"itakura_saito": 0.0, "kl": 1.0}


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

    Parameters
    ----------
    X : array_like of shape (M, P)
    W : array_like of shape (M, N)
    H : array_like of shape (N, P)
        Tables are joined by label along all three of M, N and P, and so are the `weights`.
    measure : str or float, default "fro"
        The norm ``"fro"``, ``"l1"`` (entry-wise), ``"spectral"`` or ``"nuclear"``; the divergence
        ``"kl"`` (generalised) or ``"itakura_saito"``; or the beta of a beta-divergence.
    weights : array_like, optional
        Broadcast to the shape of `X`, they multiply the residual or a divergence's terms. A zero
        weight hides a missing entry, even a NaN.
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
    """
    if not isinstance(measure, numbers.Real):
        check_choice("measure", measure, get_args(Measure))
    table = None if weights is None else read_table(weights, "weights", vector_is_row=True)
    data, model, _ = _fit(X, W, H, table, join)
    factors = None if table is None else _as_weights(table, data.shape)
    if measure not in ("spectral", "nuclear"):
        return _size(data, model, factors, _BETAS.get(str(measure), measure))
    if _size(data, model, factors, "fro") == np.inf:
        return np.inf
    residual = data - model if factors is None else np.where(factors, data - model, 0) * factors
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
    data, model, (x, *found) = _fit(X, W, H, None, join, true)
    for axis, what in enumerate(("row", "column")):
        # Without labels on X, the estimate's own order is the common one.
        for leader in (x, found[axis]):
            join_axes([(leader, axis), (true[axis], axis)], what, "exact")
    (w, h), (w0, h0) = _factors(*found), _factors(*true)
    clean = product(w0, h0)
    if clean.shape != model.shape:
        raise ValueError(f"W0 @ H0 has shape {clean.shape}, but W @ H has shape {model.shape}")
    truth, estimate = [w0, h0.T], [w, h.T]
    w_error, h_error = (
        _size(np.pad(factor, ((0, 0), (0, aligned.shape[1] - factor.shape[1]))), aligned)
        for factor, aligned in zip(truth, align(truth, estimate), strict=True)
    )
    pairs = match(truth, estimate)
    return FactorizationErrors(_size(data, model), _size(clean, model), w_error, h_error, pairs)


def _fit(
    X: object, W: object, H: object, weights: Table | None, join: Join, true: Sequence[Table] = ()
) -> tuple[Array, Array, list[Table]]:
    """Return X and ``W @ H``, joined by label, and the tables of X, W and H.

    Any `true` factors have their say in which labels are kept.
    """
    check_choice("join", join, get_args(Join))
    x, *factors = map(read_table, (X, W, H), "XWH")
    for axis, what in enumerate(("row", "column")):
        # What has no labels follows X. Weights that are the same along an axis fit any order.
        others = [factors[axis], *([weights] if weights and weights.values.shape[axis] > 1 else [])]
        if join != "exact":
            join_axes([(table, axis) for table in (x, *others, *true[axis : axis + 1])], what, join)
        for group in (others[:1], others[1:], others):
            join_axes([(table, axis) for table in (x, *group)], what, "exact")
    data, model = widened(x.numbers()), product(*_factors(*factors))
    if data.shape != model.shape:
        raise ValueError(f"X has shape {data.shape}, but W @ H has shape {model.shape}")
    return data, model, [x, *factors]


def _factors(w: Table, h: Table) -> tuple[Array, Array]:
    """Return checked factors that can be multiplied, joined by component name."""
    join_axes([(w, 1), (h, 0)], "component")
    left, right = w.finite_matrix(), h.finite_matrix()
    if left.shape[1] != len(right):
        hint = f"; did you mean {h.name}.T?" if left.shape[1] == right.shape[1] else ""
        raise ValueError(f"{w.name} {left.shape} cannot multiply {h.name} {right.shape}{hint}")
    return left, right


def _as_weights(weights: Table, shape: tuple[int, ...]) -> Array:
    factors = widened(weights.numbers())
    if factors.dtype.kind == "c":
        raise TypeError("weights must be real")
    try:
        return np.broadcast_to(factors, shape)
    except ValueError:
        raise ValueError(f"weights of shape {factors.shape} do not fit X, {shape}") from None


def _size(
    data: Array, model: Array, weights: Array | None = None, measure: str | float = "fro"
) -> float:
    x, y = (side.astype(np.result_type(data, model), copy=False) for side in (data, model))
    return _rust.residual_error(x, y, weights, measure)
