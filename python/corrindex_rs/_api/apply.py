"""Putting other arrays in the order that a match has found."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._input.arrays import Array, Indices, as_array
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


def applied(layout: Layout, X: Any, axis: int) -> Any:
    """See `Match.apply`."""
    sparse = unwrap_sparse(X)
    # With no signs to change, a table's columns can keep their own types, and hold anything.
    by_column = [] if layout.phases is not None or sparse else axes_of_columns(X)
    values, axes, form = (X, by_column, None) if by_column else sparse or unwrap(X, "X")
    values = values if by_column or sparse or is_dask(values) else as_array(values, "X")
    shape = tuple(values.shape)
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
    if not isinstance(axis, int | np.integer):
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
    result = np.moveaxis(values, axis, -1)
    if (places < 0).any():
        result = np.concatenate([result, np.zeros((*result.shape[:-1], 1), result.dtype)], -1)
    result = result[..., places]
    if phases is not None:
        result = with_phases(result, phases)
    return np.moveaxis(result, -1, axis)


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
        factors = phases.astype(np.result_type(values.dtype, np.complex64))
    elif values.dtype.kind in "biu" and (phases == 1).all():
        return values
    else:
        # The lowest integer has no negative in its own type.
        factors = phases.astype(np.int64 if values.dtype.kind == "i" else np.int8)
    return values * (factors if components is None else factors[components])
