"""polars' tables, which have names for their columns and no labels for their rows."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._common import NO_LABELS, Axis, Unwrapped, is_instance, refuse_text, stacked


def is_table(value: Any) -> bool:
    """Return whether `value` is a DataFrame or a Series."""
    return is_instance(value, "polars", "DataFrame", "Series")


def _is_series(value: Any) -> bool:
    return is_instance(value, "polars", "Series")


def axis_of(names: Any) -> Axis:
    """Return the axis that has this list of names, or None."""
    are_made_up = all(name == f"column_{at}" for at, name in enumerate(names or ()))
    return Axis(names, is_default=are_made_up)


def axes_of(table: Any) -> list[Axis]:
    """Return the axes of a DataFrame or a Series."""
    return [NO_LABELS] if _is_series(table) else [NO_LABELS, axis_of(table.columns)]


def unwrap(table: Any, name: str) -> Unwrapped:
    """Take a DataFrame or a Series apart."""
    if _is_series(table):
        return Unwrapped(_column_values(table), [])
    dtypes = table.schema.items()
    refuse_text([label for label, dtype in dtypes if not _holds_numbers(dtype)], name)
    values = stacked([_column_values(column) for column in table], table.height)
    return Unwrapped(values, axes_of(table))


def _holds_numbers(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == sys.modules["polars"].Boolean)


def _column_values(column: Any) -> Any:
    # NumPy has no type for these. A missing value must become a NaN, for its cell to be named.
    if column.dtype.is_decimal() or str(column.dtype) in ("Int128", "UInt128"):
        return np.array([np.nan if value is None else value for value in column], object)
    return column.to_numpy()


def taken(table: Any, axis: int, places: Any, axes: Sequence[Axis]) -> Any:
    """Return a table's rows or columns at these `places`, with their types and these `axes`."""
    polars = sys.modules["polars"]
    if _is_series(table):
        return _gathered(table, places)
    columns = table.get_columns()
    if not axis:
        return polars.DataFrame([_gathered(column, places) for column in columns])
    zeros = polars.zeros(table.height, eager=True)
    columns = [columns[at] if at >= 0 else zeros for at in places]
    return polars.DataFrame(dict(zip(_unique(axes[1], places < 0), columns, strict=True)))


def _gathered(column: Any, places: Any) -> Any:
    fill: Any = 0 if column.dtype.is_numeric() else None
    if column.dtype == sys.modules["polars"].Boolean:
        fill = False
    # Place -1 then finds the value that has been added.
    return column.extend_constant(fill, 1).gather(places)


def as_polars(given: Any, values: Any, axes: Sequence[Axis], is_new: Any) -> Any:
    """Return `values` as a polars table if the `given` one is that, and else as they are."""
    if not is_table(given):
        return values
    polars = sys.modules["polars"]
    # polars would not look for the numbers in an array of objects.
    data = values.tolist() if values.dtype == object else values
    if _is_series(given):
        return polars.Series(given.name, data, strict=False)
    names = _unique(axes[1], is_new)
    return polars.DataFrame(data, names, orient="row", strict=False, infer_schema_length=None)


def _unique(columns: Axis, is_new: Any) -> list[str]:
    """Return the names for polars, where they must differ. Those of new columns may gain a mark."""
    names = list(map(str, columns.labels))
    for at in np.flatnonzero(is_new):
        while names.count(names[at]) > 1:
            names[at] += "_"
    return names
