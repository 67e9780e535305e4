"""Two DataFrames that differ at most in the order of their rows, as plain matrices.

That is the usual join, and no rule can object to it. As in `plain`, anything in doubt is left to
the full reading, whose steps would take longer on a small table than pandas takes to reorder it.
"""

from typing import Any, NamedTuple

import numpy as np

from .._interop import shuffled_order, unwrap_plain_frame
from .arrays import Array, taken_slices
from .labels import are_identical
from .plain import plain_pair


class PlainFrames(NamedTuple):
    """The values of two tables, with their rows in the order of the first, and their columns."""

    a: Array
    b: Array
    names_a: Any
    names_b: Any


def plain_frames(
    A: object, B: object, skip_mode: object, join: object, axis: object
) -> PlainFrames | None:
    """Return both sides for the binding, if the options change nothing."""
    if skip_mode is not None or join != "exact" or axis is not None:
        return None
    if not ((a := unwrap_plain_frame(A)) and (b := unwrap_plain_frame(B))):
        return None
    (rows_a, columns_a), (rows_b, columns_b) = a.axes, b.axes
    may_be_transposed = ({rows_a.name, rows_b.name} & {columns_a.name, columns_b.name}) - {None}
    if may_be_transposed or not plain_pair(a.values, b.values):
        return None
    values = b.values
    if not are_identical(rows_a.labels, rows_b.labels):
        order = shuffled_order(rows_a.labels, rows_b.labels)
        # The core would name a bad cell by its row in the new order.
        if order is None or np.count_nonzero(np.isfinite(values)) < values.size:
            return None
        values = taken_slices(values, order, 0)
    return PlainFrames(a.values, values, columns_a.labels, columns_b.labels)
