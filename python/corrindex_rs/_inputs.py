"""What a caller means by ``A`` and ``B``: a matrix, a batch of matrices or a CP model."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_matrix, as_numbers, require_finite
from ._foreign import cp_object_parts, labels_of, row_order

ComponentsLike: TypeAlias = (
    ArrayLike | Sequence[ArrayLike] | tuple[ArrayLike | None, Sequence[ArrayLike]]
)
SkipMode: TypeAlias = int | Iterable[int] | None

# The most axes that the binding can view.
_MOST_AXES = 32


class Model(NamedTuple):
    """A CP model, in the form that the binding takes."""

    factors: list[Array]
    weights: Array | None
    skipped: list[int]


Components: TypeAlias = Array | Model


def as_components(value: object, name: str, skip_mode: SkipMode = None) -> Components:
    """Return a matrix or a batch as an array, and a CP model as a `Model`."""
    parts = None if type(value) is np.ndarray else cp_parts(value)
    if parts is None:
        if skip_mode is not None:
            raise ValueError(f"skip_mode is for CP models, but {name} is a single array")
        return as_matrix(value, name)
    weights, factors = parts
    matrices = [as_matrix(factor, f"mode {mode} of {name}") for mode, factor in enumerate(factors)]
    for mode, matrix in enumerate(matrices):
        if matrix.ndim != 2:
            raise ValueError(f"mode {mode} of {name} must be a matrix, not of shape {matrix.shape}")
    if weights is not None:
        weights = as_numbers(weights, f"the weight vector of {name}")
        if weights.ndim != 1:
            raise ValueError(
                f"the weights of {name} must be a vector, not of shape {weights.shape}"
            )
    return Model(matrices, weights, _skipped_modes(skip_mode, len(matrices), name))


def cp_parts(value: object) -> tuple[Any, Sequence[Any]] | None:
    """Return ``(weights or None, factors)`` if `value` is a CP model."""
    if not isinstance(value, list | tuple) or not value:
        return cp_object_parts(value)
    ends_in_factors = isinstance(value[-1], list | tuple) and _depth(value[-1]) == 3
    if len(value) == 2 and ends_in_factors and (value[0] is None or _depth(value[0]) == 1):
        return value[0], value[1]
    return (None, value) if _depth(value[0]) >= 2 else None


def tables_of(value: object) -> Sequence[Any]:
    """Return the factor matrices as they were given, or else the matrix itself."""
    parts = cp_parts(value)
    return [value] if parts is None else parts[1]


def leading_tables(runs: Sequence[object]) -> list[Any]:
    """Return, for each mode, the first table with row labels. All runs' rows are joined to it."""
    modes = zip(*map(tables_of, runs), strict=False)
    return [
        next((t for t in tables if labels_of(t).rows is not None), tables[0]) for tables in modes
    ]


def in_label_order(array: Array, axis: int, wanted: Any, own: Any, names: tuple[str, str]) -> Array:
    """Return `array`, whose `axis` has the labels `own`, in the `wanted` order."""
    order = row_order(wanted, own, names)
    return array if order is None else array.take(order, axis)


def _joined(
    components: Components, given: object, leaders: Sequence[Any], names: tuple[str, str]
) -> Components:
    """Put labelled rows in the order of those of `leaders`, mode by mode."""
    model = components if isinstance(components, Model) else Model([components], None, [])
    for mode, (leader, table) in enumerate(zip(leaders, tables_of(given), strict=False)):
        wanted, own = labels_of(leader).rows, labels_of(table).rows
        if wanted is not None and own is not None and mode not in model.skipped:
            places = (f"mode {mode} of {n}" for n in names) if model is components else names
            first, second = places
            # Checked first, so that an error names the row as the caller numbers it.
            require_finite(model.factors[mode], second)
            model.factors[mode] = in_label_order(
                model.factors[mode], -2, wanted, own, (first, second)
            )
    return model if model is components else model.factors[0]


def _as_sides(a: object, b: object, skip_mode: SkipMode) -> tuple[Components, Components]:
    left, right = as_components(a, "A", skip_mode), as_components(b, "B", skip_mode)
    return left, right if type(b) is np.ndarray else _joined(right, b, tables_of(a), ("A", "B"))


def as_runs(runs: Sequence[object], skip_mode: SkipMode) -> list[Components]:
    """Return every run, with labelled rows in one common order."""
    if not runs:
        raise ValueError("there are no runs")
    prepared = [as_components(run, f"run {at}", skip_mode) for at, run in enumerate(runs)]
    leaders = leading_tables(runs)
    for at, run in enumerate(prepared):
        if not isinstance(run, Model):
            refuse_batch(
                run, f"run {at}", "this function", "a list of factor matrices for a CP model"
            )
        prepared[at] = _joined(run, runs[at], leaders, ("an earlier run", f"run {at}"))
    _refuse_ambiguous_rows(runs, leaders, prepared[0])
    return prepared


def _refuse_ambiguous_rows(
    runs: Sequence[object], leaders: Sequence[Any], first: Components
) -> None:
    """Raise if a run goes by position while the labelled ones are in different orders."""
    skipped = first.skipped if isinstance(first, Model) else []
    for mode, tables in enumerate(zip(*map(tables_of, runs), strict=False)):
        wanted, labels = labels_of(leaders[mode]).rows, [labels_of(table).rows for table in tables]
        unlabelled = [at for at, own in enumerate(labels) if own is None]
        if (
            unlabelled
            and mode not in skipped
            and any(own is not None and not own.equals(wanted) for own in labels)
        ):
            raise ValueError(
                f"run {unlabelled[0]} has no row labels, and the runs that do are in different "
                "orders: label all of them, or put their rows in one order"
            )


def as_pair(
    a: object, b: object, skip_mode: SkipMode = None
) -> tuple[Components, Components, tuple[int, ...]]:
    """Return both sides and the shape of their batch, to which they have been broadcast."""
    left, right = _as_sides(a, b, skip_mode)
    if not (is_batch(left) or is_batch(right)):
        return left, right, ()
    if isinstance(left, Model) or isinstance(right, Model):
        raise ValueError("a CP model cannot be compared with a batch of matrices")
    try:
        stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    except (ValueError, RuntimeError):
        message = f"the batches A {left.shape} and B {right.shape} cannot be broadcast together"
        raise ValueError(message) from None
    check_axes(len(stack) + 2)
    left, right = (np.broadcast_to(side, stack + side.shape[-2:]) for side in (left, right))
    return left, right, stack


def as_single_pair(
    a: object, b: object, skip_mode: SkipMode, caller: str, instead: str
) -> tuple[Components, Components]:
    """Like `as_pair`, for a `caller` that takes no batch; `instead` says what does."""
    left, right = _as_sides(a, b, skip_mode)
    for name, side in (("A", left), ("B", right)):
        if not isinstance(side, Model):
            refuse_batch(side, name, caller, instead)
    return left, right


def refuse_batch(array: Array, name: str, caller: str, instead: str) -> None:
    """Raise if `array` is a batch, and say what to call `instead`."""
    if array.ndim > 2:
        raise ValueError(
            f"{caller} takes no batch, but {name} has shape {array.shape}: "
            f"call it on each item, or use {instead}"
        )


def check_axes(count: int) -> None:
    """Raise if an array with this many axes cannot be passed to Rust."""
    if count > _MOST_AXES:
        raise ValueError(f"a batch can have at most {_MOST_AXES} axes, not {count}")


def is_batch(components: Components) -> bool:
    """Return whether `components` is a stack of matrices."""
    return not isinstance(components, Model) and components.ndim > 2


def compared_matrices(components: Components) -> list[Array]:
    """Return the matrices whose correlations are multiplied together."""
    if isinstance(components, Model):
        return [m for mode, m in enumerate(components.factors) if mode not in components.skipped]
    return [components]


def count(components: Components) -> int:
    """Return the number of components, dead ones included."""
    first = components.factors[0] if isinstance(components, Model) else components
    return int(first.shape[-1])


def _depth(value: object) -> int:
    """Count the axes of an array, or of nested lists along their first items."""
    for lists in range(_MOST_AXES):
        if not isinstance(value, list | tuple):
            return lists + len(getattr(value, "shape", ()))
        value = value[0] if value else None
    return _MOST_AXES


def _skipped_modes(skip_mode: SkipMode, modes: int, name: str) -> list[int]:
    if skip_mode is None:
        return []
    listed: Any = skip_mode if np.iterable(skip_mode) else [skip_mode]
    skipped = [operator.index(mode) for mode in listed]
    for mode in skipped:
        if not -modes <= mode < modes:
            raise ValueError(f"skip_mode={mode} is out of range: {name} has {modes} modes")
    return [mode % modes for mode in skipped]
