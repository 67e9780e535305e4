"""The matrix S of the ICA indices by an SVD, for an item that a solve has left in doubt.

This decides whether such an item has an index, and words the error if it has none.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._input.arguments import Argument
from .._input.arrays import Array, product, require_finite, unit_columns, widened
from .._input.tables import Table
from .index import correlation_of

EPSILON = np.finfo(np.float64).eps
_ADVICE = "so this index means nothing; use corr_index, which needs no inverse"


class Gains(NamedTuple):
    """The matrix S, which says how much of each component is in each of the other set."""

    values: Array
    # The size of their rounding errors.
    noise: Array

    def has_signal(self) -> Array:
        """Return, for each item, whether every row and column holds more than rounding errors."""
        is_signal = np.abs(self.values) > self.noise
        return np.asarray(is_signal.any(-2).all(-1) & is_signal.any(-1).all(-1))

    def checked(self) -> Array:
        """Return the values, unless a row or a column holds nothing but rounding errors."""
        if not self.has_signal():
            raise ValueError(f"S has a zero row or column, {_ADVICE}")
        return self.values


class Norms(NamedTuple):
    """Norms that may span more than float64 does, and so have their powers of two kept apart."""

    fractions: Array
    exponents: Array


def normal_equations(a: Argument, b: Argument) -> tuple[Array, Array]:
    """Return both sides of the system for CP models, whose terms are too long to write out."""
    inverted = a.components("cosine")
    return correlation_of(inverted, inverted), correlation_of(inverted, b.components("cosine"))


def rounding_noise(length: int, inverse_norm: Array) -> Array:
    """Return the error of a solution, for columns of this `length` and an inverse of this norm."""
    return np.asarray(4 * np.sqrt(length) * EPSILON * inverse_norm)


def least_squares(a: Argument, b: Argument) -> Gains:
    """Return ``pinv(a) @ b`` for unit columns."""
    if a.form or b.form:
        left, right = normal_equations(a, b)
    else:
        left, right = (unit_columns(side.modes[0].finite_matrix("cosine"))[0] for side in (a, b))
        if len(left) != len(right):
            correlation_of(left, right)  # raises the usual error
    s, _, rank, singular_values = np.linalg.lstsq(left, right, rcond=None)
    _require_full_rank(int(rank), left, a.name)
    return Gains(s, rounding_noise(len(left), 1 / singular_values[-1]))


def unmixed_by_inverse(a: Argument, b: Argument) -> Array:
    """Return ``abs(pinv(B) @ A)``, up to the scale of each row."""
    # This checks both sides under their names, and the rank of A, as the other indices do.
    least_squares(a, b).checked()
    gains = least_squares(b, a)
    return at_strengths(np.abs(gains.checked()), gains.noise, component_norms(a))


def at_strengths(sizes: Array, noise: Array, strengths: Norms) -> Array:
    """Multiply the columns of `sizes` by the sources' `strengths`, up to the scale of each row."""
    # The rounding errors of a strong source must not drown a weak one.
    sizes = np.where(sizes > noise, sizes, 0)
    fractions, shifts = np.frexp(sizes * strengths.fractions[..., None, :])
    exponents = strengths.exponents[..., None, :] + shifts
    largest = np.where(sizes > 0, exponents, exponents.min(initial=0)).max(-1, keepdims=True)
    with np.errstate(under="ignore"):
        return np.asarray(np.ldexp(fractions, exponents - largest))


def column_norms(array: Array) -> Norms:
    """Return the norms of the columns of a matrix or a batch."""
    # NumPy adds in an order that depends on the layout, and an item must equal the single call.
    _, fractions, exponents = unit_columns(np.ascontiguousarray(widened(array)))
    return Norms(fractions, exponents)


def component_norms(side: Argument) -> Norms:
    """Return the norms of a matrix's columns or a model's terms."""
    total = Norms(np.ones(side.rank), np.zeros(side.rank, np.intc))
    for at, part in enumerate(side.parts):
        if at not in side.skipped:
            norms = column_norms(part.numbers())
            total = Norms(total.fractions * norms.fractions, total.exponents + norms.exponents)
    return total


def unmixed(reference: Table, unmixing: Table) -> Array:
    """Return ``unmixing @ A``."""
    w, a = unmixing.finite_matrix(), reference.finite_matrix()
    _require_full_rank(np.linalg.matrix_rank(unit_columns(a)[0]), a, "A")
    if w.shape[1] != len(a):
        hint = "; did you mean unmixing.T?" if len(w) == len(a) else ""
        raise ValueError(f"unmixing has shape {w.shape}, so it cannot multiply A {a.shape}{hint}")
    gains = multiplied(w, a)
    require_finite(gains.values, "unmixing @ A")
    return gains.checked()


def multiplied(w: Array, a: Array) -> Gains:
    """Return ``w @ a``, for two matrices or two batches."""
    multiply = product if w.ndim == a.ndim == 2 else np.matmul
    with np.errstate(over="ignore", invalid="ignore"):
        return Gains(multiply(w, a), multiply(a.shape[-2] * EPSILON * np.abs(w), np.abs(a)))


def _require_full_rank(rank: int, matrix: Array, name: str) -> None:
    rows, count = matrix.shape
    if rank < count:
        advice = f". If its components are the rows, pass {name}.T or axis=0" * (rows < count)
        raise ValueError(f"{name} has {count} components but rank {rank}, {_ADVICE}{advice}")
