"""Putting each item of another batch in the order that its match has found."""

from typing import Any

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arrays import Array, Indices, as_array
from .._input.tables import Table, join_axes
from .._interop import NO_LABELS, axis_of, unwrap
from .apply import (
    Layout,
    component_axis,
    flipped_type,
    places_in,
    suits_core,
    with_phases,
    with_slice_of_zeros,
)


def applied_to_batch(
    layout: Layout, batch_labels: list[Any], batch_names: list[Any], X: Any, axis: int
) -> Any:
    """See `Matches.apply`. The arrays of the `layout` start with the axes of the batch."""
    given, axes, form = (X, [], None) if type(X) is np.ndarray else unwrap(X, "X")
    values = as_array(given, "X")
    stack = layout.sources.shape[:-1]
    fits = all(length in (1, wanted) for length, wanted in zip(values.shape, stack, strict=False))
    if values.ndim <= len(stack) or not fits:
        raise ValueError(
            f"X has shape {values.shape}, but it must start with the batch's shape, {stack}, "
            "and then have an axis for the components"
        )
    item_shape = values.shape[len(stack) :]
    axis = len(stack) + component_axis(axis, item_shape, layout.count_b, "each item of X")
    table = Table("X", values, [*axes, *[NO_LABELS] * values.ndim][: values.ndim])
    places = layout.sources
    if axes:
        values = _in_order_of_batch(table, stack, batch_labels, batch_names)
        places = places_in(table, axis, layout)
    moved = values.swapaxes(axis, -1)
    if layout.phases is not None and suits_core(values) and places.size:
        result = _written_by_core(moved, places, layout.phases).swapaxes(axis, -1)
    else:
        result = _gathered(moved, places, layout.phases).swapaxes(axis, -1)
    if form is None:
        return result
    # Each item has its own order, so the components get no names.
    table.axes[axis] = NO_LABELS._replace(name=table.axes[axis].name)
    return form(result, table.axes)


def _written_by_core(values: Array, places: Indices, phases: Array) -> Array:
    """Return each item's slices at its `places` of the last axis, times its `phases`."""
    *stack, width = places.shape
    given_stack, item_shape = values.shape[: len(stack)], values.shape[len(stack) :]
    matrices = values.reshape((*given_stack, -1, item_shape[-1]))
    if given_stack != tuple(stack):
        matrices = np.broadcast_to(matrices, (*stack, *matrices.shape[-2:]))
    out = np.empty((*matrices.shape[:-1], width), flipped_type(values, phases))
    _rust.apply_layout(matrices, places.ravel(), phases.ravel(), out)
    return out.reshape((*stack, *item_shape[:-1], width))


def _gathered(values: Array, places: Indices, phases: Array | None) -> Any:
    """Like `_written_by_core`, for values of any type."""
    # The axes of an item that do not count components all take the same places.
    spread = (*places.shape[:-1], *[1] * (values.ndim - places.ndim), places.shape[-1])
    padded = with_slice_of_zeros(values, values.ndim - 1, places)
    result = np.take_along_axis(padded, places.reshape(spread), -1)
    return result if phases is None else with_phases(result, phases.reshape(spread))


def _in_order_of_batch(
    table: Table, stack: tuple[int, ...], batch_labels: list[Any], batch_names: list[Any]
) -> Array:
    """Return the values of a `table`, with its items joined by label to those that were matched."""
    values: Array = table.values
    for at, (labels, name) in enumerate(zip(batch_labels, batch_names, strict=True)):
        if name is not None and table.axes[at].name not in (None, name):
            raise ValueError(
                f"axis {at} of X is {table.axes[at].name!r}, but that of the batch is {name!r}: "
                "put the batch's dimensions first, in its order"
            )
        if values.shape[at] != stack[at]:
            table.axes[at] = NO_LABELS._replace(name=table.axes[at].name, labels=labels)
            continue
        join_axes([(Table("the matches", None, [axis_of(labels)]), 0), (table, at)], "batch")
        if table.axes[at].order is not None:
            values = values.take(table.axes[at].order, at)
    return values
