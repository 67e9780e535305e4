"""Putting other arrays in the order that a match has found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._input.arrays import Indices, as_array, phases
from .._input.tables import Table, best_labels, join_axes
from .._interop import (
    NO_LABELS,
    as_polars,
    axes_of_columns,
    axis_of,
    entries_of,
    is_dask,
    labels_like,
    sparse_like,
    taken,
    unwrap,
    unwrap_sparse,
    with_notes_of,
)
from .._wording import counted

if TYPE_CHECKING:
    from .match import Match


def _counts(found: Match) -> tuple[int, int]:
    if found.method == "column_max":
        raise ValueError('this needs one-to-one pairs, which method="column_max" does not give')
    n = len(found.a) + len(found.unmatched_a) + len(found.dead_a)
    return n, len(found.b) + len(found.unmatched_b) + len(found.dead_b)


def _partners(found: Match, count: int) -> Indices:
    partners = np.full(count, -1, np.int64)
    partners[found.a] = found.b
    return partners


def permutation_of(found: Match) -> Indices:
    """See `Match.permutation`."""
    n, k = _counts(found)
    if n != k:
        raise ValueError(
            f"a permutation needs equal counts, but A has {n} components and B has {k}"
        )
    partners = _partners(found, n)
    partners[partners < 0] = np.union1d(found.unmatched_b, found.dead_b)
    return partners


def applied(found: Match, X: Any, axis: int, flip: bool) -> Any:
    """See `Match.apply`."""
    n, k = _counts(found)
    sparse = unwrap_sparse(X)
    # With no signs to change, a table's columns can keep their own types, and hold anything.
    by_column = [] if flip or sparse else axes_of_columns(X)
    values, axes, form = (X, by_column, None) if by_column else sparse or unwrap(X, "X")
    values = values if by_column or sparse or is_dask(values) else as_array(values, "X")
    shape = tuple(values.shape)
    if not isinstance(axis, int | np.integer):
        raise TypeError(f"axis must be a position, such as 0 or -1, not {axis!r}")
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"axis={axis} is out of range: X has shape {shape}")
    axis %= len(shape)
    if shape[axis] != k:
        raise ValueError(
            f"X has shape {shape}, but B has {counted(k, 'component')}: "
            "axis= says where X has one slice for each"
        )
    table = Table("X", values, [*axes, *[NO_LABELS] * len(shape)][: len(shape)])
    own = Table("the match", None, [axis_of(found.names_b)])
    join_axes([(own, 0), (table, axis)], "component")

    extras = np.array(found._constant_b, np.int64)
    sources = np.concatenate([_partners(found, n), found.unmatched_b, extras])
    order = table.axes[axis].order
    places = sources if order is None else np.where(sources < 0, -1, order[sources])
    names = best_labels([table.axes[axis], own.axes[0]]) if axes else None
    if names is not None:
        faced = range(n) if found.names_a is None else found.names_a
        names = [names[source] if source >= 0 else faced[at] for at, source in enumerate(sources)]
        names = labels_like(table.axes[axis].labels, names)
    table.axes[axis] = table.axes[axis]._replace(labels=names)
    if by_column:
        return taken(X, axis, places, table.axes)

    rearranged = _rearranged_sparse if sparse else _rearranged
    result = rearranged(values, axis, places, found if flip else None)
    if form is None:
        return as_polars(X, result, table.axes, places < 0 if axis else [])
    return with_notes_of(X, form(result, table.axes), axis, places)


def _rearranged(values: Any, axis: int, places: Indices, signs_from: Match | None) -> Any:
    """Return the slices at these `places`, where -1 gives zeros, with the signs of any match."""
    result = np.moveaxis(values, axis, -1)
    if (places < 0).any():
        result = np.concatenate([result, np.zeros((*result.shape[:-1], 1), result.dtype)], -1)
    result = result[..., places]
    if signs_from is not None:
        result = _flipped(result, signs_from, len(places), np.arange(len(places)))
    return np.moveaxis(result, -1, axis)


def _rearranged_sparse(values: Any, axis: int, places: Indices, signs_from: Match | None) -> Any:
    """Like `_rearranged`, for a sparse array."""
    entries = entries_of(values).taken(axis, places)
    if signs_from is not None:
        flipped = _flipped(entries.values, signs_from, len(places), entries.coordinates[axis])
        entries = entries._replace(values=flipped)
    return sparse_like(values, entries)


def _flipped(values: Any, found: Match, width: int, components: Indices) -> Any:
    """Give `values` their signs. Their last axis has these of the `width` aligned `components`."""
    if values.dtype.kind in "SUTMm":
        raise TypeError(f"X holds {values.dtype}, which has no sign: pass flip=False")
    is_complex = np.iscomplexobj(found.correlation)
    # The narrowest type that holds them, so that the values keep theirs where they can.
    signs = np.ones(width, np.result_type(values.dtype, np.complex64) if is_complex else np.int8)
    signs[found.a] = phases(found.correlation + 0).conj()
    if values.dtype.kind in "biu" and not is_complex and (signs == 1).all():
        return values
    if values.dtype.kind == "i" and not is_complex and values.dtype.itemsize < 8:
        # The lowest integer has no negative in its own type.
        signs = signs.astype(np.int64)
    return values * signs[components]
