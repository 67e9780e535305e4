"""How well a factorization ``W @ H`` fits the data, and the true factors."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _corrindex_rs as _rust
from ._align import align
from ._arrays import Array, as_finite_matrix, as_matrix, as_numbers, check_choice, widened
from ._foreign import column_labels, labels_of
from ._inputs import in_label_order
from ._match import Match, match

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
) -> float:
    """Measure ``X - W @ H``.

    Parameters
    ----------
    X : array_like of shape (M, P)
    W : array_like of shape (M, N)
    H : array_like of shape (N, P)
    measure : str or float, default "fro"
        The norm ``"fro"``, ``"l1"`` (entry-wise), ``"spectral"`` or ``"nuclear"``; the divergence
        ``"kl"`` (generalised) or ``"itakura_saito"``; or the beta of a beta-divergence.
    weights : array_like, optional
        Broadcast to the shape of `X`, they multiply the residual or a divergence's terms. A zero
        weight hides a missing entry, even a NaN.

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
    data, model = widened(as_matrix(X, "X")), _product(*_factors((W, H), ("W", "H"), (X, X)))
    if data.shape != model.shape:
        raise ValueError(f"X has shape {data.shape}, but W @ H has shape {model.shape}")
    factors = None if weights is None else _as_weights(weights, X, data.shape)
    if measure not in ("spectral", "nuclear"):
        return _size(data, model, factors, _BETAS.get(str(measure), measure))
    if _size(data, model, factors, "fro") == np.inf:
        return np.inf
    residual = (
        data - model if factors is None else np.where(factors != 0, data - model, 0) * factors
    )
    return float(np.linalg.norm(residual, 2 if measure == "spectral" else "nuc"))


def factorization_errors(
    X: ArrayLike, W: ArrayLike, H: ArrayLike, W0: ArrayLike, H0: ArrayLike
) -> FactorizationErrors:
    """Measure a factorization against the data and against the true factors.

    Parameters
    ----------
    X, W, H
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
    residual = residual_error(X, W, H)
    # Without labels on X, the estimate's own order is the common one.
    leaders = [own if _labels(X, axis) is None else X for axis, own in enumerate((W, H))]
    w, h = _factors((W, H), ("W", "H"), (X, X))
    w0, h0 = _factors((W0, H0), ("W0", "H0"), leaders)
    model, clean = _product(w, h), _product(w0, h0)
    if clean.shape != model.shape:
        raise ValueError(f"W0 @ H0 has shape {clean.shape}, but W @ H has shape {model.shape}")
    truth, estimate = [w0, h0.T], [w, h.T]
    w_error, h_error = (
        _size(np.pad(true, ((0, 0), (0, own.shape[1] - true.shape[1]))), own)
        for true, own in zip(truth, align(truth, estimate), strict=True)
    )
    return FactorizationErrors(
        residual, _size(clean, model), w_error, h_error, match(truth, estimate)
    )


def _labels(table: object, axis: int) -> Any:
    return column_labels(table) if axis else labels_of(table).rows


def _joined(array: Array, table: object, leader: object, axis: int, name: str) -> Array:
    """Put the labelled rows or columns of `array` in the order of those of `leader`."""
    return in_label_order(array, axis, _labels(leader, axis), _labels(table, axis), ("X", name))


def _factors(
    given: Sequence[object], names: Sequence[str], leaders: Sequence[object]
) -> tuple[Array, Array]:
    """Return checked factors that can be multiplied, in the row and column order of `leaders`."""
    left, right = (
        _joined(as_finite_matrix(given[axis], name), given[axis], leaders[axis], axis, name)
        for axis, name in enumerate(names)
    )
    if left.shape[1] != len(right):
        hint = f"; did you mean {names[1]}.T?" if left.shape[1] == right.shape[1] else ""
        raise ValueError(f"{names[0]} {left.shape} cannot multiply {names[1]} {right.shape}{hint}")
    return left, right


def _product(left: Array, right: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(left @ right)


def _as_weights(weights: ArrayLike, data: object, shape: tuple[int, ...]) -> Array:
    factors = widened(as_numbers(weights, "weights"))
    for axis in (0, 1) if factors.ndim == 2 else ():
        factors = _joined(factors, weights, data, axis, "weights")
    if factors.dtype.kind == "c":
        raise TypeError("weights must be real")
    try:
        return np.broadcast_to(factors, shape)
    except ValueError:
        raise ValueError(f"weights of shape {factors.shape} do not fit X, {shape}") from None


def _size(
    data: Array, model: Array, weights: Array | None = None, measure: str | float = "fro"
) -> float:
    dtype = np.result_type(data, model)
    return _rust.residual_error(
        data.astype(dtype, copy=False), model.astype(dtype, copy=False), weights, measure
    )
