"""What a caller means by ``A`` and ``B``: a matrix, a batch of matrices or a CP model."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_matrix, as_numbers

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
    return Model(matrices, weights, _skipped_modes(skip_mode, len(matrices), name))


def cp_parts(value: object) -> tuple[Any, Sequence[Any]] | None:
    """Return ``(weights or None, factors)`` if `value` is a CP model."""
    if not isinstance(value, list | tuple) or not value:
        return None
    ends_in_factors = isinstance(value[-1], list | tuple) and _depth(value[-1]) == 3
    if len(value) == 2 and ends_in_factors and (value[0] is None or _depth(value[0]) == 1):
        return value[0], value[1]
    return (None, value) if _depth(value[0]) >= 2 else None


def like_model(original: object, weights: Array | None, factors: list[Array]) -> object:
    """Return a CP model in the form of `original`."""
    parts = cp_parts(original)
    if parts is None or parts[1] is original:
        return tuple(factors) if isinstance(original, tuple) else factors
    pair = [weights, like_model(parts[1], None, factors)]
    return tuple(pair) if isinstance(original, tuple) else pair


def as_pair(
    a: object, b: object, skip_mode: SkipMode = None
) -> tuple[Components, Components, tuple[int, ...]]:
    """Return both sides and the shape of their batch, to which they have been broadcast."""
    left, right = as_components(a, "A", skip_mode), as_components(b, "B", skip_mode)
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
    left, right = as_components(a, "A", skip_mode), as_components(b, "B", skip_mode)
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
