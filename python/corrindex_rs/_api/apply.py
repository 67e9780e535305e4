"""Putting other arrays in the order that a match has found.

The core says where each slice goes and which sign it takes, and writes arrays of its own types.
What it cannot hold, such as text, integers and Dask arrays, is gathered by the array's library.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arrays import NATIVE, Array, Indices, as_array, taken_slices
from .._input.axis import position_of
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


class Layout(NamedTuple):
    """Where the core has put the components of B, and what the components are called."""

    # For each aligned component, its index in B, or -1 for zeros.
    sources: Indices
    # The sign or phase that each takes, or None if nothing is flipped.
    phases: Array | None
    # The number of components in B.
    count_b: int
    names_a: Sequence[Any] | None
    names_b: Sequence[Any] | None


def applied(layout: Layout, X: Any, axis: int | Hashable) -> Any:
    """See `Match.apply`."""
    if type(X) is np.ndarray and type(axis) is int:
        axis = component_axis(axis, X.shape, layout.count_b, "X")
        return _rearranged(X, axis, layout.sources, layout.phases)
    sparse = unwrap_sparse(X)
    # With no signs to change, a table's columns can keep their own types, and hold anything.
    by_column = [] if layout.phases is not None or sparse else axes_of_columns(X)
    values, axes, form = (X, by_column, None) if by_column else sparse or unwrap(X, "X")
    values = values if by_column or sparse or is_dask(values) else as_array(values, "X")
    shape = tuple(values.shape)
    axis = int(axis) if isinstance(axis, int | np.integer) else position_of(axis, X, axes, "X")
    axis = component_axis(axis, shape, layout.count_b, "X")
    table = Table("X", values, [*axes, *[NO_LABELS] * len(shape)][: len(shape)])
    places = places_in(table, axis, layout)
    names = best_labels([table.axes[axis], axis_of(layout.names_b)]) if axes else None
    if names is not None:
        faced = range(len(places)) if layout.names_a is None else layout.names_a
        sources = enumerate(layout.sources)
        names = [names[source] if source >= 0 else faced[at] for at, source in sources]
        names = labels_like(table.axes[axis].labels, names)
    table.axes[axis] = table.axes[axis]._replace(labels=names)
    if by_column:
        return taken(X, axis, places, table.axes)

    rearranged = _rearranged_sparse if sparse else _rearranged
    result = rearranged(values, axis, places, layout.phases)
    if form is None:
        return as_polars(X, result, table.axes, places < 0 if axis else [])
    return with_notes_of(X, form(result, table.axes), axis, places)


def component_axis(axis: int, shape: tuple[int, ...], count: int, name: str) -> int:
    """Check that this `axis` of a `shape` has `count` slices, and return it counted from 0."""
    if type(axis) is not int and not isinstance(axis, int | np.integer):
        raise TypeError(f"axis must be a position, such as 0 or -1, not {axis!r}")
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"axis={axis} is out of range: {name} has shape {shape}")
    if shape[axis] != count:
        raise ValueError(
            f"{name} has shape {shape}, but B has {counted(count, 'component')}: "
            f"axis= says where {name} has one slice for each"
        )
    return axis % len(shape)


def places_in(table: Table, axis: int, layout: Layout) -> Indices:
    """Join an `axis` of a `table` with the components of B, and return where each source lies."""
    matched = Table("the match", None, [axis_of(layout.names_b)])
    join_axes([(matched, 0), (table, axis)], "component")
    order = table.axes[axis].order
    if order is None:
        return layout.sources
    return np.where(layout.sources < 0, -1, order[layout.sources])


def _rearranged(values: Any, axis: int, places: Indices, phases: Array | None) -> Any:
    """Return the slices at these `places`, where -1 gives zeros, each times any phase."""
    if phases is not None and suits_core(values):
        moved = values.swapaxes(axis, -1)
        matrix = moved.reshape(-1, moved.shape[-1])
        dtype = flipped_type(values, phases)
        # With the same order in memory, the core reads and writes each cache line once.
        out = np.empty_like(matrix, dtype, shape=(len(matrix), len(places)))
        _rust.apply_layout(matrix, places, phases, out)
        return out.reshape((*moved.shape[:-1], -1)).swapaxes(axis, -1)
    if type(values) is np.ndarray:
        result = taken_slices(values, places, axis)
    else:
        result = with_slice_of_zeros(values, axis, places)[(slice(None),) * axis + (places,)]
    if phases is None:
        return result
    return np.moveaxis(with_phases(np.moveaxis(result, axis, -1), phases), -1, axis)


def suits_core(values: Any) -> bool:
    """Return whether the core can write the slices of an array."""
    return type(values) is np.ndarray and values.dtype in NATIVE and values.size > 0


def flipped_type(values: Any, phases: Array) -> Any:
    """Return the narrowest type that holds floating-point `values` times `phases`."""
    return np.result_type(values.dtype, np.complex64) if phases.dtype.kind == "c" else values.dtype


def with_slice_of_zeros(values: Any, axis: int, places: Indices) -> Any:
    """Return the `values`, with zeros at the end of an `axis` if any of the `places` is -1."""
    if not (places < 0).any():
        return values
    shape = (*values.shape[:axis], 1, *values.shape[axis + 1 :])
    return np.concatenate([values, np.zeros(shape, values.dtype)], axis)


def _rearranged_sparse(values: Any, axis: int, places: Indices, phases: Array | None) -> Any:
    """Like `_rearranged`, for a sparse array."""
    entries = entries_of(values).taken(axis, places)
    if phases is not None:
        flipped = with_phases(entries.values, phases, entries.coordinates[axis])
        entries = entries._replace(values=flipped)
    return sparse_like(values, entries)


def with_phases(values: Any, phases: Array, components: Indices | None = None) -> Any:
    """Multiply `values` by `phases`, or by those of their `components`.

    The result has the narrowest type that holds it, so the values keep theirs where they can.
    """
    if values.dtype.kind in "SUTMm":
        raise TypeError(f"X holds {values.dtype}, which has no sign: pass flip=False")
    if phases.dtype.kind == "c":
        factors = phases.astype(flipped_type(values, phases))
    elif values.dtype.kind in "biu" and (phases == 1).all():
        return values
    else:
        # The lowest integer has no negative in its own type.
        factors = phases.astype(np.int64 if values.dtype.kind == "i" else np.int8)
    return values * (factors if components is None else factors[components])
