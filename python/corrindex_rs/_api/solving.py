"""The ICA indices by LAPACK's solver, for a matrix or a whole batch at once.

Each function gives NaN for an item that it cannot vouch for: one that is close to singular, or is
bad input. `gains` then decides that item by an SVD, which takes many times as long.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .._input.arrays import Array, product, widened
from .gains import (
    Norms,
    at_strengths,
    column_norms,
    component_norms,
    multiplied,
    normal_equations,
    rounding_noise,
)

# A product whose entries are all under this may have lost some of them to underflow.
_LEAST_PEAK = 1e-150


class _Solution(NamedTuple):
    """``pinv(a) @ b``, for a matrix or a batch."""

    gains: Array
    # For each item, a bound on the gains' errors. It is infinite if `a` may be singular.
    noise: Any
    # The square matrix that was solved for, which has the singular values of `a`.
    square: Array
    # The number of rows of `a`.
    length: int


def _solve(a: Array, b: Array, scale: str = "unit") -> _Solution:
    """Solve for the columns of `b`. Raise `LinAlgError` if any `a` is wide or exactly singular."""
    left, right = _rust.probed_system(a, b, scale)
    length = left.shape[-2]
    if length > left.shape[-1]:
        basis, left = np.linalg.qr(left)
        right = basis.conj().swapaxes(-1, -2) @ right
    solution = np.linalg.solve(left, right)
    noise = _rust.solution_noise(left, right, solution, length)
    return _Solution(solution[..., : b.shape[-1]], noise, left, length)


def of_estimate(name: str, a: Array, b: Array) -> Any:
    """Return the index of two matrices, or of two batches of one shape."""
    if a.shape[-2] != b.shape[-2] or not (a.size and b.size):
        return _in_doubt(a)
    try:
        forward = _solve(a, b)
        if name != "minimum_distance":
            return _rust.mixing_index_above(forward.gains, name, forward.noise)
        backward = _solve(b, a)
        # An item that is not finite is in doubt already.
        with np.errstate(invalid="ignore", over="ignore"):
            return _minimum_distance(forward, backward, column_norms(a))
    except np.linalg.LinAlgError:
        return _in_doubt(a)


def of_models(name: str, a: Argument, b: Argument) -> Any:
    """Return the index of two CP models."""
    try:
        forward = _solve(*normal_equations(a, b), "as given")
        if name != "minimum_distance":
            return _rust.mixing_index_above(forward.gains, name, forward.noise)
        backward = _solve(*normal_equations(b, a), "as given")
        return _minimum_distance(forward, backward, component_norms(a))
    except np.linalg.LinAlgError:
        return math.nan


def of_unmixing(name: str, a: Array, w: Array) -> Any:
    """Return the index of ``w @ a``, for two matrices or two batches of one shape."""
    if w.shape[-1] != a.shape[-2] or not (a.size and w.size):
        return _in_doubt(a)
    try:
        # Only the rank of `a` is in question, so there are no columns to solve for.
        has_full_rank = np.isfinite(_solve(a, a[..., :0]).noise)
    except np.linalg.LinAlgError:
        return _in_doubt(a)
    gains = multiplied(widened(w), widened(a))
    return _index_where(has_full_rank & gains.has_signal(), gains.values, name)


def of_product(w: Array, a: Array) -> float:
    """Return Moreau and Macchi's index of the product of two matrices, whatever their ranks."""
    if w.shape[1] != len(a) or not (w.size and a.size):
        return math.nan
    s = product(widened(w), widened(a))
    index: float = _rust.mixing_index_above(s, "moreau_macchi", _LEAST_PEAK)
    return index


def _minimum_distance(forward: _Solution, backward: _Solution, strengths: Norms) -> Any:
    """Return the index of ``pinv(B) @ A``, which is the `backward` solution at unit strengths."""
    # Both sides must have full rank, and each solution a signal, as for any other index.
    is_sure = np.isfinite(_rust.mixing_index_above(forward.gains, "amari", forward.noise))
    is_sure &= np.isfinite(_rust.mixing_index_above(backward.gains, "amari", backward.noise))

    # Entries within the noise count as zero, so the probes' loose bound on it will not do. The
    # Frobenius norm is from 1 to sqrt(N) times the spectral one, which sets the noise.
    inverse = np.linalg.inv(backward.square)
    with np.errstate(invalid="ignore", over="ignore"):
        most = rounding_noise(backward.length, np.linalg.norm(inverse, None, (-2, -1), True))
        least = most / math.sqrt(inverse.shape[-1])
        sizes = np.abs(backward.gains)
        is_sure &= ~((least < sizes) & (sizes <= most)).any((-2, -1))
        return _index_where(is_sure, at_strengths(sizes, least, strengths), "minimum_distance")


def _index_where(is_sure: Any, s: Array, name: str) -> Any:
    """Return the index of each item of `s` that `is_sure`."""
    noise = np.where(is_sure, 0.0, np.inf)
    return _rust.mixing_index_above(s, name, noise if noise.ndim else float(noise))


def _in_doubt(array: Array) -> Any:
    return np.full(array.shape[:-2], np.nan) if array.ndim > 2 else math.nan
