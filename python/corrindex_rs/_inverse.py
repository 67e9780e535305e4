"""The indices built on the inverse of the reference."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _corrindex_rs as _rust
from ._arrays import Array, product, require_finite, unit_columns
from ._index import correlation_of
from ._inputs import Argument, ComponentsLike, SkipMode, read_all, read_pair
from ._tables import Join, Table, join_axes, read_table

_EPSILON = np.finfo(np.float64).eps
_ADVICE = "so this index means nothing; use corr_index, which needs no inverse"


def amari_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    normalize: bool = False,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float:
    """Compute Amari's index: over the rows and the columns of P, ``sum(P) / max(P) - 1``.

    ``P = abs(S)``, where ``S = pinv(A) @ B`` for unit columns, or else ``S = unmixing @ A``.

    Parameters
    ----------
    A : array_like or CP model
        The reference, of full column rank.
    B : array_like or CP model, optional
        The estimate.
    unmixing : array_like, optional
        In place of `B`, an estimate of the inverse of `A`.
    normalize : bool, default False
        Whether to divide by the largest possible value, which is ``2 N (N - 1)`` for a square S.
    skip_mode : int or sequence of int, optional
        Modes of a CP model to leave out.
    join : {"exact", "inner", "outer"}, default "exact"
        As in `corr_index`.

    Returns
    -------
    float
        Zero if S is a scaled permutation.

    Raises
    ------
    ValueError
        If `A` lacks full column rank, or S has a zero row or column.

    Examples
    --------
    >>> amari_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    1.0
    """
    return _index("amari", A, B, unmixing, skip_mode, join, normalize)


def moreau_macchi_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    normalize: bool = False,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float:
    """Compute Moreau and Macchi's index, which is `amari_index` on the squares of P.

    Parameters
    ----------
    A, B, unmixing, normalize, skip_mode, join
        As in `amari_index`.

    Examples
    --------
    >>> moreau_macchi_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    0.5
    """
    return _index("moreau_macchi", A, B, unmixing, skip_mode, join, normalize)


def comon_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float:
    """Compute Comon's index: over rows and columns, ``(sum(P) - 1)**2 + abs(sum(P**2) - 1)``.

    Parameters
    ----------
    A, B, unmixing, skip_mode, join
        As in `amari_index`. The scale of `unmixing` counts here.

    Examples
    --------
    >>> comon_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    1.0
    """
    return _index("comon", A, B, unmixing, skip_mode, join)


def minimum_distance_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float:
    """Compute the minimum distance index, ``sqrt((N - total) / (N - 1))``, from 0 to 1.

    ``total`` is that of the best assignment in ``P**2``, once its rows are scaled to sum to 1.

    Parameters
    ----------
    A, B, unmixing, skip_mode, join
        As in `amari_index`. S must be square.

    Examples
    --------
    >>> round(minimum_distance_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]]), 6)
    0.447214
    """
    return _index("minimum_distance", A, B, unmixing, skip_mode, join)


def _index(
    name: str,
    A: object,
    B: object,
    unmixing: object,
    skip_mode: SkipMode,
    join: Join,
    normalize: bool = False,
) -> float:
    if (B is None) == (unmixing is None):
        raise TypeError(f"{name}_index needs either B or unmixing=, and not both")
    refusal = f"{name}_index", "corr_index"
    if unmixing is None:
        s, noise = _solve(*read_pair(A, B, skip_mode, *refusal, join=join))
    else:
        s, noise = _unmix(
            read_all({"A": A}, skip_mode, *refusal, join=join)[0],
            read_table(unmixing, "unmixing"),
            join,
        )
    is_signal = np.abs(s) > noise
    if not (is_signal.any(axis=0).all() and is_signal.any(axis=1).all()):
        raise ValueError(f"S has a zero row or column, {_ADVICE}")
    n, k = s.shape
    return _rust.mixing_index(s, name) / (max(2 * n * k - n - k, 1) if normalize else 1)


def _solve(a: Argument, b: Argument) -> tuple[Array, Array]:
    """Return ``pinv(A) @ B`` for unit columns, and the size of its rounding errors."""
    if a.form or b.form:
        # The normal equations, as the rank-one terms are too long to write out.
        own = a.components("cosine")
        left, right = correlation_of(own, own), correlation_of(own, b.components("cosine"))
    else:
        left, right = (unit_columns(side.modes[0].finite_matrix("cosine"))[0] for side in (a, b))
        if len(left) != len(right):
            correlation_of(left, right)  # raises the usual error
    s, _, rank, singular_values = np.linalg.lstsq(left, right, rcond=None)
    _require_full_rank(int(rank), left)
    return s, np.asarray(4 * np.sqrt(len(left)) * _EPSILON / singular_values[-1])


def _unmix(reference: Argument, unmixing: Table, join: Join) -> tuple[Array, Array]:
    """Return ``unmixing @ A``, and the size of its rounding errors."""
    if reference.form:
        raise ValueError("unmixing= needs A to be a matrix, not a CP model")
    join_axes([(reference.modes[0], 0), (unmixing, -1)], "row", join)
    w, a = unmixing.finite_matrix(), reference.modes[0].finite_matrix()
    _require_full_rank(np.linalg.matrix_rank(unit_columns(a)[0]), a)
    if w.shape[1] != len(a):
        hint = "; did you mean unmixing.T?" if len(w) == len(a) else ""
        raise ValueError(f"unmixing has shape {w.shape}, so it cannot multiply A {a.shape}{hint}")
    require_finite(s := product(w, a), "unmixing @ A")
    return s, product(len(a) * _EPSILON * np.abs(w), np.abs(a))


def _require_full_rank(rank: int, matrix: Array) -> None:
    if rank < matrix.shape[1]:
        raise ValueError(f"A has {matrix.shape[1]} components but rank {rank}, {_ADVICE}")
