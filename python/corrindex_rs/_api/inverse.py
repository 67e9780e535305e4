"""The indices built on the inverse of the reference."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, read_all, read_pair
from .._input.arrays import Array, product, require_finite, unit_columns, widened
from .._input.tables import Join, Table, join_axes, read_table
from .._interop import estimator_unmixing
from .index import correlation_of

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
    unmixing : array_like or fitted ICA, optional
        In place of `B`, an estimate of the inverse of `A`. An ICA stands for its ``components_``.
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
    ``P = abs(unmixing @ A)``, and an estimate `B` stands for ``unmixing=pinv(B)``. So the scales of
    the columns of `A` count, as the strengths of the sources, and those of `B` do not.

    Parameters
    ----------
    A, B, unmixing, skip_mode, join
        As in `amari_index`. `B` must have full column rank, and as many columns as `A`.

    Examples
    --------
    >>> round(minimum_distance_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]]), 6)
    0.447214
    >>> round(minimum_distance_index([[1, 0], [0, 1]], [[1, -0.5], [0, 1]]), 6)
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
    if unmixing is not None:
        (reference,) = read_all({"A": A}, skip_mode, *refusal, join=join)
        s = _unmix(reference, _read_unmixing(unmixing), join).checked()
    elif name == "minimum_distance":
        s = _unmix_by_inverse(*read_pair(A, B, skip_mode, *refusal, join=join))
    else:
        s = _solve(*read_pair(A, B, skip_mode, *refusal, join=join)).checked()
    n, k = s.shape
    return _rust.mixing_index(s, name) / (max(2 * n * k - n - k, 1) if normalize else 1)


class _Gains(NamedTuple):
    """The matrix S, which says how much of each component is in each of the other set."""

    values: Array
    # The size of their rounding errors.
    noise: Array

    def checked(self) -> Array:
        """Return the values, unless a row or a column holds nothing but rounding errors."""
        is_signal = np.abs(self.values) > self.noise
        if not (is_signal.any(axis=0).all() and is_signal.any(axis=1).all()):
            raise ValueError(f"S has a zero row or column, {_ADVICE}")
        return self.values


def _solve(a: Argument, b: Argument) -> _Gains:
    """Return ``pinv(a) @ b`` for unit columns."""
    if a.form or b.form:
        # The normal equations, as the rank-one terms are too long to write out.
        inverted = a.components("cosine")
        left = correlation_of(inverted, inverted)
        right = correlation_of(inverted, b.components("cosine"))
    else:
        left, right = (unit_columns(side.modes[0].finite_matrix("cosine"))[0] for side in (a, b))
        if len(left) != len(right):
            correlation_of(left, right)  # raises the usual error
    s, _, rank, singular_values = np.linalg.lstsq(left, right, rcond=None)
    _require_full_rank(int(rank), left, a.name)
    return _Gains(s, np.asarray(4 * np.sqrt(len(left)) * _EPSILON / singular_values[-1]))


def _unmix_by_inverse(a: Argument, b: Argument) -> Array:
    """Return ``abs(pinv(B) @ A)``, up to the scale of each row."""
    # This checks both sides under their own names, and the rank of A, as the other indices do.
    _solve(a, b).checked()
    gains = _solve(b, a)
    sizes = np.abs(gains.checked())
    # The rounding errors of a strong source must not drown a weak one.
    sizes[sizes <= gains.noise] = 0
    # The norms may span more than float64 does, so their powers of two are kept apart.
    fractions, exponents = _component_norms(a)
    fractions, shifts = np.frexp(sizes * fractions)
    exponents = exponents + shifts
    largest = np.where(sizes > 0, exponents, exponents.min()).max(axis=1, keepdims=True)
    with np.errstate(under="ignore"):
        return np.asarray(np.ldexp(fractions, exponents - largest))


def _component_norms(side: Argument) -> tuple[Array, Array]:
    """Return the norms of a matrix's columns or a model's terms, as fractions and powers of two."""
    parts = [part for at, part in enumerate(side.parts) if at not in side.skipped]
    fractions, exponents = np.ones(side.rank), np.zeros(side.rank, np.intc)
    for part in parts:
        _, part_fractions, part_exponents = unit_columns(widened(part.numbers()))
        fractions, exponents = fractions * part_fractions, exponents + part_exponents
    return fractions, exponents


def _read_unmixing(unmixing: object) -> Table:
    if estimator := estimator_unmixing(unmixing, "unmixing"):
        return Table("unmixing", estimator.values, estimator.axes)
    return read_table(unmixing, "unmixing")


def _unmix(reference: Argument, unmixing: Table, join: Join) -> _Gains:
    """Return ``unmixing @ A``."""
    if reference.form:
        raise ValueError("unmixing= needs A to be a matrix, not a CP model")
    join_axes([(reference.modes[0], 0), (unmixing, -1)], "row", join)
    w, a = unmixing.finite_matrix(), reference.modes[0].finite_matrix()
    _require_full_rank(np.linalg.matrix_rank(unit_columns(a)[0]), a, "A")
    if w.shape[1] != len(a):
        hint = "; did you mean unmixing.T?" if len(w) == len(a) else ""
        raise ValueError(f"unmixing has shape {w.shape}, so it cannot multiply A {a.shape}{hint}")
    require_finite(s := product(w, a), "unmixing @ A")
    return _Gains(s, product(len(a) * _EPSILON * np.abs(w), np.abs(a)))


def _require_full_rank(rank: int, matrix: Array, name: str) -> None:
    rows, count = matrix.shape
    if rank < count:
        hint = f". If its components are the rows, pass {name}.T" if rows < count else ""
        raise ValueError(f"{name} has {count} components but rank {rank}, {_ADVICE}{hint}")
