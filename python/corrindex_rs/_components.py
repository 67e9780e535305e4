"""A matrix, a batch or a CP model as bare numbers, in the form that the binding takes."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ._arrays import Array, check_axes


class Model(NamedTuple):
    """A CP model."""

    factors: list[Array]
    weights: Array | None
    skipped: list[int]


Components: TypeAlias = Array | Model


def compared_matrices(components: Components) -> list[Array]:
    """Return the matrices whose correlations are multiplied together."""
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


def count(components: Components) -> int:
    """Return the number of components, dead ones included."""
    return int((components.factors[0] if isinstance(components, Model) else components).shape[-1])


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
