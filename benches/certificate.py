"""Proving a matching optimal from its duals, in NumPy alone."""

import time

import corrindex_rs as ci
import numpy as np
from timing import require
from workloads import Matrix, unit

BLOCK = 4096


def certify(name: str, a: Matrix, b: Matrix, found: ci.Match) -> tuple[float, float]:
    """Stop unless `found` is optimal. Return the worst violation, and the time of the products."""
    u, v = found.duals
    worst, seconds = worst_violation(a, b, u, v)
    total, bound = similarities(a, b, found.a, found.b).sum(), u.sum() + v.sum()
    is_complete = len(set(found.a)) == len(set(found.b)) == min(len(u), len(v))
    # The longer side need not be matched in full, which is what this stands for in the dual.
    is_signed = len(u) == len(v) or max(u, v, key=len).min() >= 0
    is_tight = worst < 1e-12 and abs(bound - total) < 1e-12 * len(found.a)
    require(is_complete and is_signed and is_tight, name, (total, worst), bound)
    return worst, seconds


def worst_violation(a: Matrix, b: Matrix, u: Matrix, v: Matrix) -> tuple[float, float]:
    """The most by which a similarity exceeds its duals, and the time that the products took.

    The float32 product finds the rows within 1e-4 of a violation, far more than its error, and
    their pairs are recomputed in float64.
    """
    a_unit, b_unit = (unit(side).astype(np.float32, copy=False) for side in (a, b))
    memory, seconds, worst = np.empty(BLOCK**2, np.float32), 0.0, 0.0
    for i in range(0, len(u), BLOCK):
        for j in range(0, len(v), BLOCK):
            rows, columns = slice(i, i + BLOCK), slice(j, j + BLOCK)
            shape = len(u[rows]), len(v[columns])
            block = memory[: shape[0] * shape[1]].reshape(shape)
            started = time.perf_counter()
            np.matmul(a_unit[:, rows].T, b_unit[:, columns], out=block)
            seconds += time.perf_counter() - started
            np.subtract(np.abs(block, out=block), v[columns].astype(np.float32), out=block)
            is_close = block >= (u[rows, None] - 1e-4).astype(np.float32)
            close, other = i + np.flatnonzero(is_close.any(1)), j + np.flatnonzero(is_close.any(0))
            exact = np.abs(unit(a[:, close].astype(float)).T @ unit(b[:, other].astype(float)))
            worst = max(worst, (exact - u[close, None] - v[other]).max(initial=0))
    return worst, seconds


def similarities(a: Matrix, b: Matrix, rows: Matrix, columns: Matrix) -> Matrix:
    return np.abs((unit(a[:, rows].astype(float)) * unit(b[:, columns].astype(float))).sum(0))
