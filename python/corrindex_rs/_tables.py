"""An array with the labels of its axes, and the one rule by which axes are joined."""

import contextlib
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._arrays import Array, as_array, as_numbers, require_finite, widened
from ._foreign import (
    NO_LABELS,
    Axis,
    Form,
    is_dask,
    labels_like,
    unwrap,
    with_levels_of,
)
from ._wording import listed

Join: TypeAlias = Literal["exact", "inner", "outer"]

JOIN_ADVICE = 'pass join="inner" for the shared ones, or join="outer" for all'


class Table(NamedTuple):
    """A matrix or a batch. A join only notes the new order, which `numbers` then applies."""

    name: str
    # As they were given: a NumPy or Dask array of any type, or a sparse matrix.
    values: Any
    axes: list[Axis]
    form: Form | None = None

    def numbers(self, metric: str | None = None) -> Array:
        """Return the values in joined order. `metric` is as in `as_numbers`."""
        moves = [(at, axis.order) for at, axis in enumerate(self.axes) if axis.order is not None]
        if not moves:
            return as_numbers(self.values, self.name, metric)
        # A column that is to gain zeros, or to lose its outliers, must not be shifted before.
        is_resized = any(len(o) != self.values.shape[at] or o.min() < 0 for at, o in moves)
        array = as_numbers(self.values, self.name, metric and "cosine" if is_resized else metric)
        # Checked first, so that an error names the cell as the caller numbers it.
        require_finite(array, self.name)
        return self.joined(array)

    def joined(self, array: Array) -> Array:
        """Return an `array` like the values in joined order, with zeros for absent labels."""
        for at, order in enumerate(axis.order for axis in self.axes):
            if order is not None:
                array = array.take(order, at)
                np.moveaxis(array, at, 0)[order < 0] = 0
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the `numbers`."""
        sizes = zip(self.values.shape, self.axes, strict=False)
        return tuple(size if axis.order is None else len(axis.order) for size, axis in sizes)

    def whole(self) -> "Table":
        """Return the table with the rows that a join has left out, after the others."""
        return self._replace(axes=[axis.whole or axis for axis in self.axes])

    def finite_matrix(self, metric: str | None = None) -> Array:
        """Return the values as one checked matrix in double precision, for NumPy to work on."""
        matrix = widened(self.numbers(metric))
        if matrix.ndim != 2 or not matrix.size:
            raise ValueError(
                f"{self.name} must be one matrix with rows and columns, not {matrix.shape}"
            )
        require_finite(matrix, self.name)
        return matrix

    def like(self, values: Array, names: list[Any] | None) -> Any:
        """Return `values`, whose columns have these `names`, as this kind of table."""
        if self.form is None or values.ndim > len(self.axes):
            return values
        *others, columns = self.axes[-values.ndim :]
        labels = None if names is None else labels_like(columns.labels, names)
        return self.form(values, [*others, columns._replace(labels=labels)])


def read_table(value: object, name: str, *, vector_is_row: bool = False) -> Table:
    """Read one array or table. A vector is one column, unless `vector_is_row`."""
    values, axes, form = (value, [], None) if type(value) is np.ndarray else unwrap(value, name)
    if not is_dask(values):
        values = as_array(values, name)
    elif np.isnan(values.size):
        # Finding the sizes changes an array in place.
        values = values.copy().compute_chunk_sizes()  # type: ignore[union-attr]
    axes = [*axes, *[NO_LABELS] * (max(values.ndim, 2) - len(axes))]
    if values.ndim < 2 and vector_is_row:
        return Table(name, values[(None,) * (2 - values.ndim)], [Axis(), axes[0]], form)
    if values.ndim == 0:
        as_numbers(values[None, None], name)  # raises if it is not even a number
        raise ValueError(f"{name} must be a matrix, not a single number")
    if values.ndim == 1:
        values = values[:, None]
    return Table(name, values, axes, form)


def best_labels(axes: Sequence[Axis]) -> Any:
    """Return the first labels that someone chose, or else the first default ones, or None."""
    return min(axes, key=lambda axis: (axis.labels is None, axis.is_default)).labels


def join_axes(places: Sequence[tuple[Table, int]], what: str, how: Join | None = None) -> None:
    """Put one axis of each table in a common order: that of the first that has labels.

    Wherever two tables have labels, the labels decide. Default labels, such as pandas' row
    numbers, count only if another table has the same set. A table without labels goes by position,
    unless that could mean two orders. `what` is the word for the axis in an error. `how` is the
    caller's ``join=``, if it has that option.
    """
    _refuse_swapped_dimensions(places, what)
    labelled = [(table, at) for table, at in places if table.axes[at].labels is not None]
    chosen = [table.axes[at].labels for table, at in labelled if not table.axes[at].is_default]
    counted = [
        (table, at)
        for table, at in labelled
        if not table.axes[at].is_default or any(_is_shuffle(table.axes[at], c) for c in chosen)
    ]
    common = None
    if how in ("inner", "outer"):
        # Row numbers are labels too, where a table has been filtered or cut short.
        if all(_are_numbers(labels) for labels in chosen):
            counted = labelled
        common = _common_labels([table.axes[at].labels for table, at in counted], how, what)
    for table, at in counted[common is None :]:
        leader, axis = counted[0][0], table.axes[at]
        wanted = leader.axes[counted[0][1]].labels if common is None else common
        order = _order(wanted, axis.labels, (leader.name, table.name), what, how)
        if order is None:
            continue
        if loose := [t for t, _ in places if not any(t is other for other, _ in counted)]:
            fault = "are in different orders: label all, or put them in one order"
            raise ValueError(
                f"{loose[0].name} has no {what} labels, and those of {leader.name} and "
                f"{counted[-1][0].name if table is leader else table.name} "
                + (fault if common is None else "differ: label all")
            )
        whole = None
        if len(rest := np.setdiff1d(np.arange(len(axis.labels)), order)):
            labels = labels_like(wanted, [*wanted, *_listed(axis.labels, wanted, rest)])
            whole = axis._replace(labels=labels, order=np.concatenate([order, rest]))
        order = order if axis.order is None else np.where(order < 0, -1, axis.order[order])
        table.axes[at] = axis._replace(labels=wanted, order=order, whole=whole, is_default=False)


def _are_numbers(labels: Any) -> bool:
    return all(isinstance(label, numbers.Real) and label % 1 == 0 for label in labels)


def _comparable(label: Any) -> Any:
    """Return a label with each missing value as one NaN, as two are equal only if they are one."""
    if type(label) is tuple:
        return tuple(map(_comparable, label))
    return np.nan if label is None or (isinstance(label, float) and label != label) else label


def _listed(labels: Any, like: Any, positions: Any = None) -> list[Any]:
    """Return `labels`, or those at some `positions`, in a form that can be compared with `like`."""
    own = list(map(_comparable, with_levels_of(like, labels)))
    return own if positions is None else [own[at] for at in positions]


def _common_labels(every: list[Any], how: Join | None, what: str) -> Any:
    """Return the labels that all have or that any has, or None if those are the same."""
    lists = [_listed(labels, every[0]) for labels in every]
    union = dict.fromkeys(label for own in lists for label in own)
    shared = set(union).intersection(*lists)
    if len(shared) == len(union):
        return None
    if how == "inner" and not shared:
        firsts = " and ".join(repr(own[0]) for own in lists[:2] if own)
        raise ValueError(f"no {what} label is in every table; the first are {firsts}")
    if len(levels := {getattr(labels, "nlevels", 1) for labels in every}) > 1:
        raise ValueError(
            f"the {what} labels have {listed(sorted(levels))} levels: give all the same"
        )
    kept = [label for label in union if how == "outer" or label in shared]
    if all(getattr(labels, "is_monotonic_increasing", False) for labels in every):
        # Years stay in order, as in pandas. Labels of two types have none.
        with contextlib.suppress(TypeError):
            kept = sorted(kept)
    return labels_like(every[0], kept)


def _refuse_swapped_dimensions(places: Sequence[tuple[Table, int]], what: str) -> None:
    named = {table.axes[at].name: table for table, at in places if table.axes[at].name is not None}
    for table, at in places if named else ():
        for name in named.keys() & {axis.name for axis in table.axes} - {table.axes[at].name}:
            raise ValueError(
                f"{name!r} is the {what} dimension of {named[name].name}, but another "
                f"dimension of {table.name}: transpose one of them"
            )


def _is_shuffle(default: Axis, labels: Any) -> bool:
    own = default.labels
    # Looking at the ends first saves reading a million dates.
    may_be = len(own) == len(labels) > 0 and labels[0] in own and labels[-1] in own
    return may_be and set(own) == set(labels)


def _order(
    wanted: Any, own: Any, names: tuple[str, str], what: str, how: Join | None
) -> Array | None:
    """Return the positions in `own` of the `wanted` labels, or None if none needs to move."""
    if hasattr(wanted, "equals") and wanted.equals(with_levels_of(wanted, own)):
        return None
    wanted, own = _listed(wanted, wanted), _listed(own, wanted)
    if wanted == own:
        return None
    uses = Counter(wanted), Counter(own)
    differences = [
        f"only {name} has {listed(extra, 3)}"
        for name, one, other in zip(names, uses, uses[::-1], strict=True)
        if (extra := [repr(label) for label in one if label not in other])
    ]
    if differences and how in (None, "exact"):
        advice = [JOIN_ADVICE] if how else []
        raise ValueError(f"the {what} labels differ: {'; '.join(differences + advice)}")
    for name, one in zip(names, uses, strict=True):
        if repeated := [repr(label) for label, count in one.items() if count > 1]:
            message = f"{what}s cannot be joined by label, as {name} repeats {listed(repeated, 3)}"
            raise ValueError(message)
    positions = {label: at for at, label in enumerate(own)}
    return np.array([positions.get(label, -1) for label in wanted])
