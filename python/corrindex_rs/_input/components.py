"""A matrix, a batch or a CP model as bare numbers, in the form that the binding takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._interop import Entries
from .arrays import Array, check_axes


@dataclass(frozen=True)
class Csc:
    """A sparse matrix, by columns."""

    shape: tuple[int, int]
    starts: Array
    indices: Array
    values: Array
    ndim = 2

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values."""
        return self.values.dtype

    def entries(self) -> Entries:
        """Return each value with its row and its column."""
        counts = np.diff(self.starts).astype(np.intp)
        columns = np.repeat(np.arange(self.shape[1]), counts)
        return Entries(self.shape, [self.indices, columns], self.values)


Matrix: TypeAlias = Array | Csc


class Model(NamedTuple):
    """A CP model."""

    factors: Sequence[Matrix]
    weights: Array | None
    skipped: list[int]


@dataclass(frozen=True)
class Stream:
    """A matrix that the core reads in bands of rows."""

    shape: tuple[int, int]
    is_complex: bool
    # Gives the rows from one number up to another, as a flat run of float64.
    read: Callable[[int, int], Array]


Components: TypeAlias = Matrix | Model
# What the calls that need no whole column at once also take.
Operand: TypeAlias = Components | Stream


def compared_matrices(components: Operand) -> list[Array]:
    """Return the matrices whose correlations are multiplied, or else values of their type."""
    if isinstance(components, Csc):
        return [components.values]
    if isinstance(components, Stream):
        return [np.empty(0, complex if components.is_complex else float)]
    if isinstance(components, Model):
        modes = [m for mode, m in enumerate(components.factors) if mode not in components.skipped]
        return [mode.values if isinstance(mode, Csc) else mode for mode in modes]
    return [components]


def parts_of(components: Components) -> list[Matrix]:
    """Return a matrix, or a model's factors and then any weights as one row."""
    if not isinstance(components, Model):
        return [components]
    return [
        *components.factors,
        *([] if components.weights is None else [components.weights[None]]),
    ]


def count(components: Operand) -> int:
    """Return the number of components, dead ones included."""
    return int((components.factors[0] if isinstance(components, Model) else components).shape[-1])


def selected(components: Components, chosen: Array) -> Components:
    """Return a copy that has only the components with these indices."""
    if isinstance(components, Model):
        weights = None if components.weights is None else components.weights[chosen]
        modes = [_columns(mode, chosen) for mode in components.factors]
        return Model(modes, weights, components.skipped)
    return _columns(components, chosen)


def _columns(matrix: Matrix, chosen: Array) -> Matrix:
    if not isinstance(matrix, Csc):
        return matrix[:, chosen]
    spans = [range(matrix.starts[at], matrix.starts[at + 1]) for at in chosen]
    entries = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    starts = np.cumsum([0, *map(len, spans)], dtype=np.uintp)
    shape = matrix.shape[0], len(chosen)
    return Csc(shape, starts, matrix.indices[entries], matrix.values[entries])


def broadcast(a: Components, b: Components) -> tuple[Components, Components, tuple[int, ...]]:
    """Return both sides and the shape of their batch, to which they have been broadcast."""
    if all(isinstance(side, Model) or side.ndim == 2 for side in (a, b)):
        return a, b, ()
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        # Beside a batch, a sparse matrix has been made dense already.
        raise ValueError("a CP model cannot be compared with a batch of matrices")
    stack, (a, b) = broadcast_stacks({"A": a, "B": b})
    return a, b, stack


def broadcast_stacks(sides: dict[str, Array]) -> tuple[tuple[int, ...], list[Array]]:
    """Return the common shape of some named batches, and each of them broadcast to that."""
    stacks = {side.shape[:-2] for side in sides.values()}
    try:
        stack = stacks.pop() if len(stacks) == 1 else np.broadcast_shapes(*stacks)
    except (ValueError, RuntimeError):
        shapes = " and ".join(f"{name} {side.shape}" for name, side in sides.items())
        raise ValueError(f"the batches {shapes} cannot be broadcast together") from None
    check_axes(len(stack) + 2)
    return stack, [
        side if side.shape[:-2] == stack else np.broadcast_to(side, stack + side.shape[-2:])
        for side in sides.values()
    ]
