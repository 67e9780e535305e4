"""An array with the labels of its axes, and the one rule by which axes are joined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._interop import (
    NO_LABELS,
    Axis,
    Form,
    as_graph_array,
    as_index,
    is_dask,
    labels_like,
    shared_stretch,
    shuffled_order,
    sparse_like,
    unwrap,
    unwrap_plain_frame,
    unwrap_sparse,
)
from .._wording import counted, listed
from . import labels as _labels
from .arrays import Array, as_array, as_numbers, require_finite, taken_slices, widened
from .components import Csc, Matrix
from .labels import JOIN_ADVICE as JOIN_ADVICE
from .labels import JOINS as JOINS
from .labels import Join as Join
from .labels import Joined, Labels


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
        if metric in ("pearson", "spearman") and any(
            len(order) != self.values.shape[at] or order.min() < 0 for at, order in moves
        ):
            metric = "cosine"
        array = as_numbers(self.values, self.name, metric)
        # Checked first, so that an error names the cell as the caller numbers it.
        require_finite(array, self.name)
        return self.joined(array)

    def joined(self, array: Array) -> Array:
        """Return an `array` like the values in joined order, with zeros for absent labels.

        The result may be a view of the `array`.
        """
        for at, axis in enumerate(self.axes):
            if (order := axis.order) is None:
                continue
            if _is_one_run(order):
                array = array[(slice(None),) * at + (slice(order[0], order[-1] + 1),)]
            else:
                array = taken_slices(array, order, at)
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

    def like(self, matrix: Matrix, names: list[Any] | None) -> Any:
        """Return a `matrix`, whose columns have these `names`, as this kind of table."""
        values = sparse_like(self.values, matrix.entries()) if isinstance(matrix, Csc) else matrix
        if self.form is None or values.ndim > len(self.axes):
            return values
        *others, columns = self.axes[-values.ndim :]
        labels = None if names is None else labels_like(columns.labels, names)
        return self.form(values, [*others, columns._replace(labels=labels)])


def _is_one_run(order: Array) -> bool:
    """Return whether the distinct positions of an `order` follow one another without a gap."""
    if not len(order) or order.item(-1) - order.item(0) != len(order) - 1:
        return False
    return bool(order[0] >= 0 and (order[1:] > order[:-1]).all())


def read_table(value: object, name: str, *, vector_is_row: bool = False) -> Table:
    """Read one array or table. A vector is one column, unless `vector_is_row`."""
    if type(value) is np.ndarray and value.ndim >= 2:
        return Table(name, value, [NO_LABELS] * value.ndim)
    values, axes, form = (value, [], None) if type(value) is np.ndarray else unwrap(value, name)
    values = _with_known_chunks(values) if is_dask(values) else as_array(values, name)
    axes = [*axes, *[NO_LABELS] * (max(values.ndim, 2) - len(axes))]
    if values.ndim < 2 and vector_is_row:
        return Table(name, values[(None,) * (2 - values.ndim)], [Axis(), axes[0]], form)
    if values.ndim == 0:
        as_numbers(values[None, None], name)  # raises if it is not even a number
        raise ValueError(f"{name} must be a matrix, not a single number")
    if values.ndim == 1:
        values = values[:, None]
    return Table(name, values, axes, form)


def read_matrix(value: object, name: str) -> Table:
    """Like `read_table`, but a sparse matrix stays sparse."""
    if type(value) is np.ndarray:
        return read_table(value, name)
    if frame := unwrap_plain_frame(value):
        return Table(name, frame.values, frame.axes, frame.form)
    sparse = unwrap_sparse(value)
    if sparse is None or len(sparse.axes) != 2:
        return read_table(value, name)
    return Table(name, sparse.values, sparse.axes, sparse.form)


def _with_known_chunks(lazy: Any) -> Any:
    array = as_graph_array(lazy)
    # Finding the sizes changes an array in place.
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def best_labels(axes: Sequence[Axis]) -> Any:
    """Return the first labels that someone chose, or else the first default ones, or None."""
    return min(axes, key=lambda axis: (axis.labels is None, axis.is_default)).labels


class _Place(NamedTuple):
    """One axis of one table."""

    table: Table
    at: int

    @property
    def axis(self) -> Axis:
        return self.table.axes[self.at]


def join_axes(
    axes: Sequence[tuple[Table, int]],
    what: str,
    how: Join | None = None,
    metric: str | None = None,
) -> None:
    """Put one axis of each table in a common order: that of the first that has labels.

    Wherever two tables have labels, the labels decide. Default labels, such as pandas' row
    numbers, count only if another table has some of them. A table without labels goes by position,
    unless that could mean two orders. `what` is the word for the axis in an error. `how` is the
    caller's ``join=``, if it has that option. A caller that will compare components along this
    axis gives its `metric`, and the join must then leave enough of the axis for that.
    """
    given = [table.axes[at] for table, at in axes]
    if all(axis is NO_LABELS for axis in given):
        return
    places = [_Place(table, at) for table, at in axes]
    _refuse_swapped_dimensions(places, what)
    if all(axis.labels is not None and not axis.is_default for axis in given):
        labelled = places
    else:
        _label_by_coordinates(places, what)
        labelled = _whose_labels_count(places, how)
    indexes = [place.axis.labels for place in labelled]
    are_identical = all(_labels.are_identical(indexes[0], index) for index in indexes[1:])
    is_joined = are_identical or (
        len(labelled) == len(places)
        and ((how == "inner" and _keep_shared_stretch(places)) or _undo_shuffles(places))
    )
    if not is_joined:
        every = _labels.numbered([place.table.name for place in labelled], indexes)
        wanted = _joined_labels(labelled, every, what, how)
        if len(labelled) < len(places):
            _refuse_unlabelled(places, labelled, every, what)
        for labels in every:
            _labels.refuse_repeats(labels, what)
        for place, labels in zip(labelled, every, strict=True):
            if not np.array_equal(labels.numbers, wanted.numbers):
                place.table.axes[place.at] = _reordered(place.axis, labels, wanted)
    if metric is not None:
        _require_enough_left(places, what, metric)


def _undo_shuffles(places: Sequence[_Place]) -> bool:
    """Give all the order of the first if that is all they differ in, and return whether it is.

    This is the usual join, and no rule can object to it.
    """
    wanted = places[0].axis.labels
    orders = [shuffled_order(wanted, place.axis.labels) for place in places[1:]]
    if any(order is None for order in orders):
        return False
    for place, order in zip(places[1:], orders, strict=True):
        # With only two tables, the caller has seen that their orders differ.
        if len(places) == 2 or not _labels.are_identical(wanted, place.axis.labels):
            place.table.axes[place.at] = _moved(place.axis, wanted, order)
    return True


def _keep_shared_stretch(places: Sequence[_Place]) -> bool:
    """Cut two stretches of one series to what they share, and return whether that is what they are.

    No rule can object to this inner join either, and it needs no look-up.
    """
    stretches = len(places) == 2 and shared_stretch(places[0].axis.labels, places[1].axis.labels)
    if not stretches:
        return False
    wanted = places[0].axis.labels[stretches[0]]
    for place, stretch in zip(places, stretches, strict=True):
        length = len(place.axis.labels)
        if len(wanted) < length:
            left_out = np.concatenate([np.arange(stretch.start), np.arange(stretch.stop, length)])
            order = np.arange(stretch.start, stretch.stop)
            whole = _with_left_out(place.axis, place.axis.labels, wanted, order, left_out)
            place.table.axes[place.at] = _moved(place.axis, wanted, order, whole)
    return True


def _label_by_coordinates(places: Sequence[_Place], what: str) -> None:
    """Make labels of xarray's coordinates that have no index.

    Where there are several, those that all the tables have count together, so that two which
    disagree are refused.
    """
    waiting = [place for place in places if place.axis.coordinates and place.axis.labels is None]
    if not waiting:
        return
    offers = [set(place.axis.coordinates or ()) for place in waiting]
    for place in places:
        if place.axis.labels is not None and not place.axis.is_default:
            offers.append(set(getattr(place.axis.labels, "names", ())))
    shared = set.intersection(*offers) if len(offers) > 1 else set()
    if what == "component" and not shared:
        # Along components, such a coordinate is mostly a statistic, such as a variance.
        return
    for place in waiting:
        coordinates = place.axis.coordinates or {}
        chosen = {name: values for name, values in coordinates.items() if name in shared}
        if not chosen and len(coordinates) > 1 and len(offers) > 1:
            raise ValueError(
                f"the {what}s of {place.table.name} have the coordinates "
                f"{listed([repr(name) for name in coordinates])} and no index: say which one "
                "labels them with set_xindex"
            )
        chosen = chosen or dict(coordinates)
        labelled = place.axis._replace(labels=as_index(chosen), labelled_by=tuple(chosen))
        place.table.axes[place.at] = labelled


def _whose_labels_count(places: Sequence[_Place], how: Join | None) -> list[_Place]:
    """Return the places that are joined by label. The others go by position."""
    labelled = [place for place in places if place.axis.labels is not None]
    chosen = [place.axis.labels for place in labelled if not place.axis.is_default]
    if len(chosen) == len(labelled):
        return labelled
    if how in ("inner", "outer") and all(map(_labels.are_whole_numbers, chosen)):
        # The caller expects the rows to differ, so even a table that was cut short is joined.
        return labelled
    return [
        place
        for place in labelled
        if not place.axis.is_default
        or any(_labels.overlap(place.axis.labels, labels) for labels in chosen)
    ]


def _joined_labels(
    labelled: Sequence[_Place], every: Sequence[Labels], what: str, how: Join | None
) -> Joined:
    """Return the labels that every table is to have, or raise if there are no such."""
    first = every[0]
    differing = [labels for labels in every[1:] if not _labels.are_same_set(first, labels)]
    if not differing:
        return Joined(first.given, first.numbers)
    # No kind of join mends these faults, so they come before any advice to choose one.
    _labels.refuse_other_spellings(every, what)
    _labels.require_same_levels([labels.given for labels in every], what)
    _labels.refuse_unconnected(every, what)
    if how == "inner":
        return _labels.shared_labels(every, what)
    if how == "outer":
        return _labels.all_labels(every)
    advice = [JOIN_ADVICE] if how else []
    if numbered := [place.table.name for place in labelled if place.axis.is_default]:
        advice.append(
            f"if the default labels of {numbered[0]} mean nothing, pass its .to_numpy() to go "
            "by position"
        )
    raise _labels.different_sets(first, differing[0], what, advice)


def _reordered(axis: Axis, labels: Labels, wanted: Joined) -> Axis:
    """Return the `axis`, which has these `labels`, with the `wanted` ones in their place."""
    order = labels.positions[wanted.numbers]
    whole = None
    if len(order) < len(labels.numbers):
        # Only an inner join leaves labels out, so the order has no -1.
        is_left_out = np.ones(len(labels.numbers), bool)
        is_left_out[order] = False
        left_out = np.flatnonzero(is_left_out)
        whole = _with_left_out(axis, labels.given, wanted.labels, order, left_out)
    return _moved(axis, wanted.labels, order, whole)


def _with_left_out(axis: Axis, labels: Any, wanted: Any, order: Array, left_out: Array) -> Axis:
    """Return the axis that has the `wanted` labels, and then those of `labels` that are not."""
    return axis._replace(
        labels=_labels.followed_by(wanted, labels, left_out),
        order=np.concatenate([order, left_out]),
    )


def _moved(axis: Axis, labels: Any, order: Any, whole: Axis | None = None) -> Axis:
    """Return the axis whose `labels` are at these positions of `axis`."""
    if axis.order is not None:
        order = np.where(order < 0, -1, axis.order[order])
    return axis._replace(labels=labels, order=order, whole=whole, is_default=False)


def _refuse_unlabelled(
    places: Sequence[_Place], labelled: Sequence[_Place], every: Sequence[Labels], what: str
) -> None:
    """Raise for a table that goes by position, beside others whose positions do not agree."""
    loose = next(p for p in places if not any(p is other for other in labelled))
    first = every[0]
    other = next(labels for labels in every if not np.array_equal(labels.numbers, first.numbers))
    if _labels.are_same_set(first, other):
        fault = "are in different orders: label all, or put them in one order"
    else:
        fault = "differ: label all"
    raise ValueError(
        f"{loose.table.name} has no {what} labels, and those of {first.table} and "
        f"{other.table} {fault}"
    )


def _require_enough_left(places: Sequence[_Place], what: str, metric: str) -> None:
    """Raise if a join has cut an axis so short that all components have a similarity of 1."""
    if metric == "cosine":
        fewest = 2
    elif metric in ("pearson", "spearman"):
        # Centring takes away one dimension.
        fewest = 3
    else:
        # A distance tells points apart even on a line.
        return
    for place in places:
        if place.axis.whole is not None and len(place.axis.order) < fewest:
            raise ValueError(
                f"the join leaves {counted(len(place.axis.order), what)} of the "
                f"{len(place.axis.whole.order):,} in {place.table.name}, too few to tell "
                f"components apart: the {metric} metric needs at least {fewest} shared labels"
            )


def _refuse_swapped_dimensions(places: Sequence[_Place], what: str) -> None:
    named = {place.axis.name: place.table for place in places if place.axis.name is not None}
    if not named:
        return
    for place in places:
        other_names = {axis.name for axis in place.table.axes} - {place.axis.name}
        for name in named.keys() & other_names:
            raise ValueError(
                f"{name!r} is the {what} dimension of {named[name].name}, but another "
                f"dimension of {place.table.name}: transpose one of them"
            )
