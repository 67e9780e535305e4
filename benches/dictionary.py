"""`match` at 131,072 components, beside the time that NumPy needs just for the product."""

import time

import corrindex_rs as ci
import numpy as np
from memory import with_peak
from timing import duration, print_table, require
from workloads import PAIRS, unit

NAMES = ["dictionary"]
BLOCK = 4096


def check_certificate(a: np.ndarray, b: np.ndarray, found: ci.Match) -> tuple[float, float]:
    """Return the worst violation of the duals, and the time that the products took.

    The float32 product finds the pairs within 1e-4 of a violation, far more than its error, and
    those are recomputed in float64.
    """
    u, v = found.duals
    a_unit, b_unit, v_single = unit(a), unit(b), v.astype(np.float32)
    block, seconds, worst = np.empty((BLOCK, BLOCK), np.float32), 0.0, 0.0
    for i in range(0, a.shape[1], BLOCK):
        for j in range(0, b.shape[1], BLOCK):
            started = time.perf_counter()
            np.matmul(a_unit[:, i : i + BLOCK].T, b_unit[:, j : j + BLOCK], out=block)
            seconds += time.perf_counter() - started
            np.subtract(np.abs(block, out=block), v_single[j : j + BLOCK], out=block)
            bars = (u[i : i + BLOCK, None] - 1e-4).astype(np.float32)
            rows, columns = np.divmod(np.flatnonzero(block >= bars), BLOCK)
            excess = similarities(a, b, i + rows, j + columns) - u[i + rows] - v[j + columns]
            worst = max(worst, excess.max(initial=0))
    return worst, seconds


def similarities(a: np.ndarray, b: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.abs((unit(a[:, rows].astype(float)) * unit(b[:, columns].astype(float))).sum(0))


def row(name: str) -> list[str]:
    a, b = PAIRS[name](np.random.default_rng(0))
    started = time.perf_counter()
    found, megabytes = with_peak(lambda: ci.match(a, b))
    seconds = time.perf_counter() - started
    worst, product = check_certificate(a, b, found)
    total = similarities(a, b, found.a, found.b).sum()
    bound = sum(duals.sum() for duals in found.duals)
    is_complete = len(set(found.a)) == len(set(found.b)) == a.shape[1]
    require(is_complete and worst < 1e-9 and abs(bound - total) < 1e-7, name, total, bound)
    times = [duration(seconds), duration(product), f"{seconds / product:.2f}"]
    return [name, *times, f"{megabytes:.0f} MB", f"{worst:.0e}"]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "`match`", "product", "ratio", "extra memory", "worst dual violation"]
    print_table(header, map(row, names))
