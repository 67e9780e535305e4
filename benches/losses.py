"""A search for costs on which `linear_sum_assignment` loses to SciPy's."""

import time
import timeit
from collections.abc import Callable

import corrindex_rs as ci
import numpy as np
import scipy.optimize
from families import FAMILIES
from timing import SHORTEST_TIMING, print_table, require

NAMES = list(FAMILIES)
# Square, nearly square and rectangular.
SHAPES = [(n, k) for n in (30, 300, 3000) for k in (n, n + n // 30, n + n // 2)]


def measure(solve: Callable, cost: np.ndarray, rounds: int) -> tuple[float, float]:
    """Return the best time and the total. Neither solver calls BLAS, so no pause is needed."""
    started = time.perf_counter()
    pairs = solve(cost)
    seconds = time.perf_counter() - started
    number = int(SHORTEST_TIMING / 25 / seconds) + 1
    repeats = timeit.repeat(lambda: solve(cost), number=number, repeat=rounds * (seconds < 0.5))
    return min([seconds, *(taken / number for taken in repeats)]), cost[pairs].sum()


def speed_up(name: str, shape: tuple[int, int], rounds: int) -> float:
    cost = np.ascontiguousarray(FAMILIES[name](np.random.default_rng(0), *shape))
    ours, total = measure(ci.linear_sum_assignment, cost, rounds)
    theirs, expected = measure(scipy.optimize.linear_sum_assignment, cost, rounds)
    require(np.isclose(total, expected, rtol=1e-12, atol=0), f"{name} {shape}", total, expected)
    return theirs / ours


def report(names: list[str], rounds: int) -> None:
    rows = ([name, *(f"{speed_up(name, s, rounds):.2f}" for s in SHAPES)] for name in names)
    print_table(["speed-up over SciPy", *(f"{n} x {k}" for n, k in SHAPES)], rows)
