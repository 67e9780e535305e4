"""The indices built on the inverse of the reference."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument, ComponentsLike, SkipMode, joined_batches, read, read_pair
from .._input.arrays import Array, check_choice
from .._input.axis import AxisLike, as_matrices, dimension_names, with_components_last
from .._input.components import broadcast_stacks
from .._input.plain import is_plain_matrix
from .._input.tables import JOINS, Join, Table, join_axes, read_table
from .._interop import NO_LABELS, estimator_unmixing
from . import gains, solving

# Items with this many numbers are solved one at a time, which saves memory and lets Ctrl-C in.
_LARGE_ITEM = 2**16


def amari_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    normalize: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float | Any:
    """Compute Amari's index: over the rows and the columns of P, ``sum(P) / max(P) - 1``.

    ``P = abs(S)``, where ``S = pinv(A) @ B`` for unit columns, or else ``S = unmixing @ A``.
    The manual compares :doc:`the indices of ICA </measures>`.

    Parameters
    ----------
    A : array_like or CP model
        The reference, of full column rank. Arrays with more than two axes are batches, broadcast
        as in `numpy.matmul`; so are those of `B` and `unmixing`.
    B : array_like or CP model, optional
        The estimate.
    unmixing : array_like or fitted ICA, optional
        In place of `B`, an estimate of the inverse of `A`. An ICA stands for its ``components_``.
    normalize : bool, default False
        Whether to divide by the largest possible value, which is ``2 N (N - 1)`` for a square S.
    axis : int or dimension name, optional
        As in `corr_index`. `unmixing` still has its components first, unless it has a dimension
        of this name.
    skip_mode : int or sequence of int, optional
        Modes of a CP model to leave out.
    join : {"exact", "inner", "outer"}, default "exact"
        As in `corr_index`.

    Returns
    -------
    float, or ndarray for a batch
        Zero if S is a scaled permutation.

    Raises
    ------
    ValueError
        If `A` lacks full column rank, or S has a zero row or column. In a batch, the message
        names the item.

    Examples
    --------
    >>> amari_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    1.0
    >>> import numpy as np
    >>> amari_index(np.eye(2), unmixing=np.array([[[1, 0.5], [0, 1]], [[0, 2], [3, 0]]]))
    array([1., 0.])
    """
    return _index("amari", A, B, unmixing, axis, skip_mode, join, normalize)


def moreau_macchi_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    normalize: bool = False,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float | Any:
    """Compute Moreau and Macchi's index, which is `amari_index` on the squares of P.

    Parameters
    ----------
    A, B, unmixing, normalize, axis, skip_mode, join
        As in `amari_index`.

    Examples
    --------
    >>> moreau_macchi_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    0.5
    """
    return _index("moreau_macchi", A, B, unmixing, axis, skip_mode, join, normalize)


def comon_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float | Any:
    """Compute Comon's index: over rows and columns, ``(sum(P) - 1)**2 + abs(sum(P**2) - 1)``.

    Parameters
    ----------
    A, B, unmixing, axis, skip_mode, join
        As in `amari_index`. The scale of `unmixing` counts here.

    Examples
    --------
    >>> comon_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]])
    1.0
    """
    return _index("comon", A, B, unmixing, axis, skip_mode, join)


def minimum_distance_index(
    A: ComponentsLike,
    B: ComponentsLike | None = None,
    *,
    unmixing: ArrayLike | None = None,
    axis: AxisLike = None,
    skip_mode: SkipMode = None,
    join: Join = "exact",
) -> float | Any:
    """Compute the minimum distance index, ``sqrt((N - total) / (N - 1))``, from 0 to 1.

    ``total`` is that of the best assignment in ``P**2``, once its rows are scaled to sum to 1.
    ``P = abs(unmixing @ A)``, and an estimate `B` stands for ``unmixing=pinv(B)``. So the scales of
    the columns of `A` count, as the strengths of the sources, and those of `B` do not.

    Parameters
    ----------
    A, B, unmixing, axis, skip_mode, join
        As in `amari_index`. `B` must have full column rank, and as many columns as `A`.

    Examples
    --------
    >>> round(minimum_distance_index([[1, 0], [0, 1]], unmixing=[[1, 0.5], [0, 1]]), 6)
    0.447214
    >>> round(minimum_distance_index([[1, 0], [0, 1]], [[1, -0.5], [0, 1]]), 6)
    0.447214
    """
    return _index("minimum_distance", A, B, unmixing, axis, skip_mode, join)


def _index(
    name: str,
    A: Any,
    B: Any,
    unmixing: Any,
    axis: AxisLike,
    skip_mode: SkipMode,
    join: Join,
    normalize: bool = False,
) -> Any:
    if (B is None) == (unmixing is None):
        raise TypeError(f"{name}_index needs either B or unmixing=, and not both")
    # On tiny matrices, a full reading would take as long as the index.
    if axis is None and skip_mode is None and join == "exact" and is_plain_matrix(A):
        if is_plain_matrix(B) and not math.isnan(index := solving.of_estimate(name, A, B)):
            return index / _largest(A.shape[1], B.shape[1]) if normalize else index
        if is_plain_matrix(unmixing):
            index = solving.of_unmixing(name, A, unmixing)
            if not math.isnan(index):
                return index / _largest(len(unmixing), A.shape[1]) if normalize else index
    if unmixing is None:
        a, b = read_pair(A, B, skip_mode, join=join, axis=axis)
        index, counts = _of_estimate(name, a, b), (a.rank, b.rank)
    else:
        reference, filters = _read_with_unmixing(A, unmixing, axis, skip_mode, join)
        index, counts = (
            _of_unmixing(name, reference, filters),
            (filters.shape[-2], reference.shape[-1]),
        )
    return index / _largest(*counts) if normalize else index


def _largest(rows: int, columns: int) -> int:
    """Return what Amari's index is for an S of equal entries, or else 1."""
    return max(2 * rows * columns - rows - columns, 1)


def _of_estimate(name: str, a: Argument, b: Argument) -> Any:
    is_batch = any(side.modes[0].values.ndim > 2 for side in (a, b))
    if a.form or b.form:
        if is_batch:
            raise ValueError("a CP model cannot be compared with a batch of matrices")
        index = solving.of_models(name, a, b)
        return _by_svd(name, a, b) if math.isnan(index) else index

    def in_doubt(reference: Table, estimate: Table) -> float:
        return _by_svd(name, Argument("A", [reference]), Argument("B", [estimate]))

    # Only the minimum distance index depends on the norms of A, which must then be kept.
    left = a.modes[0].numbers(None if name == "minimum_distance" else "cosine")
    sides = {"A": left, "B": b.modes[0].numbers("cosine")}
    return _each_item(sides, lambda *pair: solving.of_estimate(name, *pair), in_doubt)


def _by_svd(name: str, a: Argument, b: Argument) -> float:
    if name == "minimum_distance":
        return _rust.mixing_index(gains.unmixed_by_inverse(a, b), name)
    return _rust.mixing_index(gains.least_squares(a, b).checked(), name)


def _of_unmixing(name: str, reference: Table, unmixing: Table) -> Any:
    return _each_item(
        {"A": reference.numbers(), "unmixing": unmixing.numbers()},
        lambda a, w: solving.of_unmixing(name, a, w),
        lambda a, w: _rust.mixing_index(gains.unmixed(a, w), name),
    )


def _each_item(
    sides: dict[str, Array],
    by_solve: Callable[[Array, Array], Any],
    by_svd: Callable[[Table, Table], float],
) -> Any:
    """Return the index of two named matrices, or of each item of two batches."""

    def of_item(first: Array, second: Array) -> float:
        if not math.isnan(index := by_solve(first, second)):
            return float(index)
        named = zip(sides, (first, second), strict=True)
        return by_svd(*(Table(name, matrix, [NO_LABELS] * 2) for name, matrix in named))

    if all(side.ndim == 2 for side in sides.values()):
        return of_item(*sides.values())
    _, (first, second) = broadcast_stacks(sides)
    is_large = math.prod(first.shape[-2:]) >= _LARGE_ITEM
    indices = np.full(first.shape[:-2], np.nan) if is_large else by_solve(first, second)
    for item in np.argwhere(np.isnan(indices)).tolist():
        try:
            indices[tuple(item)] = of_item(first[tuple(item)], second[tuple(item)])
        except ValueError as error:
            raise ValueError(f"in batch item {item}: {error}") from None
    return indices


def _read_with_unmixing(
    A: object, unmixing: object, axis: AxisLike, skip_mode: SkipMode, join: Join
) -> list[Table]:
    """Return the tables of `A` and `unmixing`, joined along the axis that is summed over."""
    check_choice("join", join, JOINS)
    argument = read(A, "A", skip_mode, axis)
    if argument.form:
        raise ValueError("unmixing= needs A to be a matrix, not a CP model")
    reference = argument.modes[0]
    if estimator := estimator_unmixing(unmixing, "unmixing"):
        filters = Table("unmixing", estimator.values, estimator.axes)
    else:
        filters = read_table(unmixing, "unmixing")
    if axis is not None:
        is_named = axis in dimension_names(unmixing, filters.axes)
        columns = with_components_last(
            filters, axis if is_named else 0, unmixing, filters.values.ndim
        )
        reference, columns = as_matrices([reference, columns], join)
        filters = Table("unmixing", columns.values.T, columns.axes[::-1])
    join_axes([(reference, -2), (filters, -1)], "row", join)
    if min(len(reference.axes), len(filters.axes)) > 2:
        return joined_batches(reference, filters)
    return [reference, filters]
