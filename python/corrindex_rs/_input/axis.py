"""``axis=``: components along any axis of an array, as the columns of a matrix and back.

A table first gets its components last. Its other axes are then joined with those of the other
tables, one by one, and flattened into rows. Each step wraps the table's `form` in its inverse, so
a result comes back in the shape that was given.
"""

import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._interop import NO_LABELS, Axis, axes_by_name, is_dask, transposed
from .._wording import listed
from .arrays import NATIVE, Indices, require_finite
from .tables import Join, Table, join_axes

AxisLike: TypeAlias = int | Hashable | None


def with_components_last(table: Table, axis: AxisLike, given: object, ndim: int) -> Table:
    """Move the components' `axis` last. `table` was read from a `given` value with `ndim` axes."""
    named = axes_by_name(given)
    axes = list(named.values()) if named else table.axes[:ndim]
    position = position_of(axis, given, axes, table.name)
    if ndim == 1:
        return _vector_as_row(table._replace(axes=axes))
    if position == ndim - 1 == 1:
        return table
    _require_finite_as_given(table)
    order = [at for at in range(ndim) if at != position] + [position]
    return _transposed(table._replace(axes=axes), order)


def of_known_components(table: Table, axis: AxisLike) -> Table:
    """Return an estimator's columns, such that a result has them in rows if `axis` says so."""
    if not (isinstance(axis, int | np.integer) and axis in (0, -2)):
        return table
    return table._replace(form=lambda values, _: transposed(values, [1, 0]))


def position_of(axis: AxisLike, given: object, axes: Sequence[Axis], name: str) -> int:
    """Return the position that `axis` means among these `axes` of a `given` array or table."""
    if type(axis) is int and -len(axes) <= axis < len(axes):
        return axis % len(axes)
    if isinstance(axis, bool | np.bool_ | float | tuple) or not isinstance(axis, Hashable):
        raise TypeError(f"axis must be one position or one dimension's name, not {axis!r}")
    if isinstance(axis, int | np.integer):
        if not -len(axes) <= axis < len(axes):
            raise ValueError(f"axis={axis} is out of range: {name} is {len(axes)}-dimensional")
        return operator.index(axis) % len(axes)
    names = dimension_names(given, axes)
    known = [repr(dimension) for dimension in names if dimension is not None]
    if not known:
        raise TypeError(
            f"axis must be a position, such as 0 or -1, not {axis!r}: "
            f"the dimensions of {name} have no names"
        )
    if names.count(axis) != 1:
        raise ValueError(
            f"axis={axis!r} does not name one dimension of {name}: "
            f"its dimensions are {listed(known)}"
        )
    return names.index(axis)


def dimension_names(given: object, axes: Sequence[Axis]) -> list[Hashable]:
    """Return the name of each of the `axes` of a `given` array or table, or None."""
    return list(axes_by_name(given)) or [axis.name for axis in axes]


def _require_finite_as_given(table: Table) -> None:
    """Name any bad cell by its place in the caller's array, which the core does not see."""
    values = table.values
    if not isinstance(values, np.ndarray) or values.dtype not in NATIVE:
        return
    # A sum finds out without a copy. It can also overflow, so only the cells can say for sure.
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    if values.ndim == 2:
        require_finite(values, table.name)
    elif not (is_finite := np.isfinite(values)).all():
        cell = [int(at) for at in np.unravel_index(is_finite.argmin(), values.shape)]
        raise ValueError(f"{table.name} has a NaN or infinite value at index {cell}")


def _vector_as_row(table: Table) -> Table:
    """Return a vector, which was read as a column, as components of one entry each."""

    def restore(values: Any, axes: Sequence[Axis]) -> Any:
        return table.form(values[0], axes[1:]) if table.form else values[0]

    return Table(table.name, transposed(table.values, [1, 0]), [NO_LABELS, *table.axes], restore)


def _transposed(table: Table, order: list[int]) -> Table:
    """Return the table with its axes in this `order`."""
    back = [order.index(at) for at in range(len(order))]

    def restore(values: Any, axes: Sequence[Axis]) -> Any:
        values = transposed(values, back)
        return table.form(values, [axes[at] for at in back]) if table.form else values

    axes = [table.axes[at] for at in order]
    return Table(table.name, transposed(table.values, order), axes, restore)


def as_matrices(tables: Sequence[Table], how: Join) -> list[Table]:
    """Join the entries of tables whose components come last, and flatten them into rows."""
    maps = {at: table for at, table in enumerate(tables) if len(table.axes) > 2}
    if maps:
        maps = dict(zip(maps, _joined_maps(list(maps.values()), how), strict=True))
    for table in tables:
        if maps and len(table.axes) == 2:
            _require_one_order(table, list(maps.values()))
    return [_flattened(maps[at]) if at in maps else table for at, table in enumerate(tables)]


def require_same_entries(tables: Sequence[Table]) -> None:
    """Raise unless the components of all the joined tables have the same shape."""
    first = tables[0]
    for table in tables[1:]:
        if table.shape[:-1] != first.shape[:-1]:
            raise ValueError(
                f"a component of {first.name} has shape {first.shape[:-1]} and one of "
                f"{table.name} has {table.shape[:-1]}, but they must agree: axis= says which "
                "axis counts the components"
            )


def _joined_maps(maps: list[Table], how: Join) -> list[Table]:
    """Give tables with several axes of entries the same ones, in one order."""
    if len({len(table.axes) for table in maps}) > 1:
        require_same_entries(maps)
    names = [[axis.name for axis in table.axes[:-1]] for table in maps]
    # If a table has no names, nothing says how it lies against two that differ.
    if all(None not in dims and {*dims} == {*names[0]} for dims in names):
        maps = [
            _transposed(table, [*map(dims.index, names[0]), len(dims)])
            for table, dims in zip(maps, names, strict=True)
        ]
    for at in range(len(names[0])):
        join_axes([(table, at) for table in maps], "entry", how)
    require_same_entries(maps)
    return maps


def _require_one_order(flat: Table, maps: Sequence[Table]) -> None:
    """Raise unless a matrix, which can only go by position, has one way to line up with `maps`."""
    rows = flat.axes[0]
    map_axes = [axis for table in maps for axis in table.axes[:-1]]
    has_labels = rows.labels is not None and not rows.is_default
    if has_labels and any(axis.labels is not None for axis in map_axes):
        raise ValueError(
            f"the entries of {flat.name} are labelled along one axis, and those of {maps[0].name} "
            "along several: stack or unstack one of them"
        )
    if any(axis.order is not None for axis in map_axes):
        raise ValueError(
            f"{flat.name} has its entries along one axis, so it goes by position, but the labels "
            "of the others differ: give all the same dimensions"
        )


def _flattened(table: Table) -> Table:
    """Return a table whose components come last as a matrix, without a copy if that can be."""
    *entries, components = table.axes
    *sizes, count = table.values.shape
    whole_entries = [axis.whole or axis for axis in entries]
    rows = Axis(order=_flat_order(entries, sizes))
    if any(axis.whole for axis in entries):
        rows = rows._replace(whole=Axis(order=_flat_order(whole_entries, sizes)))
    joined_shape, whole_shape = table.shape[:-1], table.whole().shape[:-1]

    def restore(values: Any, axes: Sequence[Axis]) -> Any:
        # `align` returns the entries that a join has left out, and `consensus` does not.
        is_whole = values.shape[0] > math.prod(joined_shape)
        values = values.reshape((*(whole_shape if is_whole else joined_shape), values.shape[1]))
        restored_axes = [*(whole_entries if is_whole else entries), axes[-1]]
        return table.form(values, restored_axes) if table.form else values

    values = table.values
    if is_dask(values):
        # Dask merges axes without moving data if only the first of them is cut into chunks.
        values = values.rechunk(dict.fromkeys(range(1, len(sizes)), -1))
    return Table(table.name, values.reshape((math.prod(sizes), count)), [rows, components], restore)


def _flat_order(axes: Sequence[Axis], sizes: Sequence[int]) -> Indices | None:
    """Return the `order` of the flattened `axes`, which had these `sizes` before their joins."""
    if all(axis.order is None for axis in axes):
        return None
    flat = np.zeros(1, np.int64)
    for axis, size in zip(axes, sizes, strict=True):
        order = np.arange(size) if axis.order is None else axis.order
        outer = flat[:, None]
        flat = np.where((outer < 0) | (order < 0), -1, outer * size + order).ravel()
    return flat
