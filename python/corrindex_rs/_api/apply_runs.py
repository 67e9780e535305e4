"""Putting what travels with each run's components in the order of their consensus."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._input.arrays import Array, Floats, Indices, as_array
from .._input.axis import position_of
from .._interop import as_dense, axes_by_name, is_sparse, unwrap
from .._wording import counted, listed
from .apply import Layout, applied
from .apply_batch import applied_to_batch


class RunsLayout(NamedTuple):
    """Where a consensus has put each run's components. The arrays start with the runs' axes."""

    partners: Indices
    # The sign or phase that each takes, or None if nothing is flipped.
    phases: Array | None
    rotations: Floats | None
    # For each run, the number of its components and their names. A result of an earlier release
    # does not know either.
    ranks: Sequence[int] | None
    names: Sequence[Any] | None
    common_names: Sequence[Any] | None
    # The aligned runs, which have the keys or labels of the given ones.
    aligned: Any


def applied_to_runs(layout: RunsLayout, X: Any, axis: int | Hashable) -> Any:
    """See `Consensus.apply`."""
    shape = layout.partners.shape[:-1]
    if isinstance(X, Mapping):
        keys = _keys_of(layout, X)
        return {key: _of_run(layout, at, X[key], axis) for at, key in enumerate(keys)}
    is_array = hasattr(X, "ndim") and not is_sparse(X)
    if len(shape) > 1 or (is_array and _have_one_layout(layout, X)):
        return _of_stack(layout, X, axis)
    items = list(X)
    if len(items) != shape[0]:
        raise ValueError(
            f"X has {counted(len(items), 'item')}, but it needs one for each of "
            f"{counted(shape[0], 'run')}"
        )
    return [_of_run(layout, at, item, axis) for at, item in enumerate(items)]


def _keys_of(layout: RunsLayout, X: Mapping[Any, Any]) -> list[Any]:
    """Return the names of the runs, which must be the keys of `X`."""
    if not isinstance(layout.aligned, Mapping):
        raise TypeError("the runs have no names, so X must be a list or an array, not a mapping")
    keys = list(layout.aligned)
    if unshared := [key for key in [*keys, *X] if key not in X or key not in layout.aligned]:
        raise ValueError(
            f"the keys of X must be those of the runs, but only one of them has "
            f"{listed([repr(key) for key in unshared])}"
        )
    return keys


def _have_one_layout(layout: RunsLayout, X: Any) -> bool:
    """Return whether the components of all the runs lie alike in a stacked `X`."""
    if layout.ranks is None or len(set(layout.ranks)) > 1:
        return False
    if layout.names is None or not axes_by_name(X):
        return True
    first = layout.names[0]
    return all(names is first or np.array_equal(names, first) for names in layout.names)


def _of_run(layout: RunsLayout, at: int, X: Any, axis: int | Hashable) -> Any:
    of_run = Layout(
        sources=layout.partners[at],
        phases=None if layout.phases is None else layout.phases[at],
        count_b=np.shape(X)[axis] if layout.ranks is None else layout.ranks[at],
        names_a=layout.common_names,
        names_b=None if layout.names is None else layout.names[at],
    )
    try:
        result = applied(of_run, X, axis)
    except ValueError as error:
        raise ValueError(f"with run {at} as B: {error}") from None
    return result if layout.rotations is None else _rotated(result, layout.rotations[at], axis)


def _of_stack(layout: RunsLayout, X: Any, axis: int | Hashable) -> Any:
    assert layout.ranks is not None
    count = layout.partners.ndim - 1
    if not isinstance(axis, int | np.integer):
        axis = position_of(axis, X, list(axes_by_name(X).values()), "X") - count
        if axis < 0:
            raise ValueError("X must have the dimensions of the runs first, and axis= a later one")
    names = None if layout.names is None else layout.names[0]
    stacked = Layout(layout.partners, layout.phases, layout.ranks[0], None, names)
    run_axes = list(axes_by_name(layout.aligned).values())[:count]
    labels = [run_axis.labels for run_axis in run_axes] or [None] * count
    dimensions = [run_axis.name for run_axis in run_axes] or [None] * count
    result = applied_to_batch(stacked, labels, dimensions, X, int(axis))
    if layout.rotations is None:
        return result
    return _rotated(result, layout.rotations, axis if axis < 0 else count + axis)


def _rotated(X: Any, rotations: Floats, axis: int | Hashable) -> Any:
    """Return `X` times the `rotations` along an `axis`. Any other axes of theirs are its first."""
    given, axes, form = unwrap(as_dense(X) if is_sparse(X) else X, "X")
    position = int(axis) if isinstance(axis, int | np.integer) else position_of(axis, X, axes, "X")
    values = np.moveaxis(as_array(given, "X"), position, -1)
    rows = values.reshape(*values.shape[: rotations.ndim - 2], -1, values.shape[-1])
    result = np.moveaxis((rows @ rotations).reshape(values.shape), -1, position)
    return result if form is None else form(result, axes)
