"""A matrix, a batch or a CP model as bare numbers, in the form that the binding takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ._arrays import Array, check_axes


class Model(NamedTuple):
    """A CP model."""

    factors: list[Array]
    weights: Array | None
    skipped: list[int]


@dataclass(frozen=True)
class Csc:
    """A sparse matrix, by columns."""

    shape: tuple[int, int]
    starts: Array
    indices: Array
    values: Array


@dataclass(frozen=True)
class Stream:
    """A matrix that the core reads in bands of rows."""

    shape: tuple[int, int]
    is_complex: bool
    # Gives the rows from one number up to another, as a flat run of float64.
    read: Callable[[int, int], Array]


Components: TypeAlias = Array | Model
# What the calls that need no dense matrix also take.
Operand: TypeAlias = Components | Csc | Stream


def compared_matrices(components: Operand) -> list[Array]:
    """Return the matrices whose correlations are multiplied, or else values of their type."""
    if isinstance(components, Csc):
        return [components.values]
    if isinstance(components, Stream):
        return [np.empty(0, complex if components.is_complex else float)]
    if isinstance(components, Model):
        return [m for mode, m in enumerate(components.factors) if mode not in components.skipped]
    return [components]


def parts_of(components: Components) -> list[Array]:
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


def selected(components: Components | Csc, chosen: Array) -> Components | Csc:
    """Return a copy that has only the components with these indices."""
    if isinstance(components, Model):
        weights = None if components.weights is None else components.weights[chosen]
        return Model([mode[:, chosen] for mode in components.factors], weights, components.skipped)
    if isinstance(components, Csc):
        spans = [range(components.starts[at], components.starts[at + 1]) for at in chosen]
        entries = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        starts = np.cumsum([0, *map(len, spans)], dtype=np.uintp)
        shape = components.shape[0], len(chosen)
        return Csc(shape, starts, components.indices[entries], components.values[entries])
    return components[:, chosen]


def broadcast(a: Components, b: Components) -> tuple[Components, Components, tuple[int, ...]]:
    """Return both sides and the shape of their batch, to which they have been broadcast."""
    if all(isinstance(side, Model) or side.ndim == 2 for side in (a, b)):
        return a, b, ()
    if isinstance(a, Model) or isinstance(b, Model):
        raise ValueError("a CP model cannot be compared with a batch of matrices")
    try:
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except (ValueError, RuntimeError):
        message = f"the batches A {a.shape} and B {b.shape} cannot be broadcast together"
        raise ValueError(message) from None
    check_axes(len(stack) + 2)
    return np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:]), stack
