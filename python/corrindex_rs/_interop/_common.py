"""What the modules for the single libraries share."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np


class Axis(NamedTuple):
    """What a table says of one axis: a label for each position, and the dimension's name."""

    labels: Any = None
    name: Hashable = None
    # Whether the library made the labels up, as pandas does with 0, 1, 2.
    is_default: bool = False
    # After a join, where in the table's values each label is, or -1; None if nothing has moved.
    order: Any = None
    # If a join has left some positions out, the axis that has those too, after the others.
    whole: Any = None
    # In place of labels, xarray may have coordinates without an index. A join chooses among them.
    coordinates: Mapping[Hashable, Any] | None = None
    # The names of the coordinates that a join has made into the labels.
    labelled_by: tuple[Hashable, ...] = ()


NO_LABELS = Axis()
# Makes a table of the caller's type from an array and its axes.
Form: TypeAlias = Callable[[Any, Sequence[Axis]], Any]


class Unwrapped(NamedTuple):
    """An array or a table, taken apart."""

    # A Dask array, or something that NumPy reads.
    values: Any
    axes: list[Axis]
    form: Form | None = None


class Entries(NamedTuple):
    """A sparse array, taken apart."""

    shape: tuple[int, ...]
    # For each axis, where on it each value lies.
    coordinates: list[Any]
    values: Any

    def taken(self, axis: int, places: Any) -> "Entries":
        """Return the slices at these distinct `places` of an `axis`, where -1 gives zeros."""
        targets = np.full(self.shape[axis], -1)
        targets[places[places >= 0]] = np.flatnonzero(places >= 0)
        shape, coordinates = list(self.shape), list(self.coordinates)
        shape[axis], coordinates[axis] = len(places), targets.take(coordinates[axis])
        if targets.min(initial=0) == 0:
            return Entries(tuple(shape), coordinates, self.values.copy())
        kept = coordinates[axis] >= 0
        return Entries(tuple(shape), [index[kept] for index in coordinates], self.values[kept])


class CpParts(NamedTuple):
    """A CP model, taken apart."""

    # None if the model has none.
    weights: Any
    factors: Sequence[Any]
    # Makes a model of the caller's type from weights and factors.
    form: Callable[[Any, list[Any]], Any]


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """Return whether `value` is of one of a module's `classes`, without importing the module."""
    library = sys.modules.get(module)
    if library is None:
        return False
    # A call on small tables asks this dozens of times, and a generator would double its cost.
    for name in classes:  # noqa: SIM110
        # The class is not there yet if another thread is still importing the module.
        if isinstance(value, getattr(library, name, ())):
            return True
    return False


def stacked(columns: list[Any], rows: int) -> Any:
    """Return the columns as one matrix, of Python numbers if no other type holds them all."""
    kind = np.result_type(bool, *{column.dtype for column in columns})
    integers = (column for column in columns if column.dtype.kind in "iu")
    if kind.kind in "fc" and any((abs(column / 2**53) >= 1).any() for column in integers):
        kind = np.dtype(object)
    return np.array(columns, kind).reshape(len(columns), rows).T


def fitting_blocks(block_shape: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of a sparse matrix's blocks, with 1 for a side that does not fit `shape`."""
    sides = zip(block_shape, shape, strict=True)
    return tuple(1 if length % side else side for side, length in sides)


def refuse_text(columns: list[Any], name: str) -> None:
    """Raise if any `columns` are listed, which are those of a table that hold no numbers."""
    if columns:
        raise TypeError(f"{name} must hold numbers, but its column {columns[0]!r} does not")
