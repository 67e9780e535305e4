"""Putting each item of another batch in the order that its match has found."""

from typing import Any

import numpy as np

from .._input.arrays import Array, as_array
from .._input.tables import Table, join_axes
from .._interop import NO_LABELS, axis_of, unwrap
from .apply import Layout, component_axis, places_in, with_phases


def applied_to_batch(
    layout: Layout, batch_labels: list[Any], batch_names: list[Any], X: Any, axis: int
) -> Any:
    """See `Matches.apply`. The arrays of the `layout` start with the axes of the batch."""
    given, axes, form = unwrap(X, "X")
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
    values = _in_order_of_batch(table, stack, batch_labels, batch_names)
    places = places_in(table, axis, layout)

    # The axes of an item that do not count components all take the same places.
    spread = (*stack, *[1] * (len(item_shape) - 1), places.shape[-1])
    result = np.moveaxis(values, axis, -1)
    if (places < 0).any():
        result = np.concatenate([result, np.zeros((*result.shape[:-1], 1), result.dtype)], -1)
    result = np.take_along_axis(result, places.reshape(spread), -1)
    if layout.phases is not None:
        result = with_phases(result, layout.phases.reshape(spread))
    result = np.moveaxis(result, -1, axis)
    if form is None:
        return result
    # Each item has its own order, so the components get no names.
    table.axes[axis] = NO_LABELS._replace(name=table.axes[axis].name)
    return form(result, table.axes)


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
