"""A search for costs on which `linear_sum_assignment` loses to SciPy, `lapcpp` or `laprust`."""

import time
import timeit
from collections.abc import Callable

import corrindex_rs as ci
import numpy as np
import scipy.optimize
from families import FAMILIES
from lap_peers import Pairs, peer_calls
from timing import SHORTEST_TIMING, print_table, require

NAMES = list(FAMILIES)
# Square, nearly square and rectangular.
SHAPES = [(n, k) for n in (30, 300, 3000) for k in (n, n + n // 30, n + n // 2)]


def measure(solve: Callable[[], Pairs], cost: np.ndarray, rounds: int) -> tuple[float, float]:
    """Return the best time and the total. No solver calls BLAS, so no pause is needed."""
    started = time.perf_counter()
    pairs = solve()
    seconds = time.perf_counter() - started
    number = int(SHORTEST_TIMING / 25 / seconds) + 1
    repeats = timeit.repeat(solve, number=number, repeat=rounds * (seconds < 0.5))
    return min([seconds, *(taken / number for taken in repeats)]), cost[pairs].sum()


def speed_ups(name: str, shape: tuple[int, int], rounds: int) -> dict[str, float]:
    """Return how many times faster ours is than each peer that finds the optimum."""
    cost = np.ascontiguousarray(FAMILIES[name](np.random.default_rng(0), *shape))
    ours, total = measure(lambda: ci.linear_sum_assignment(cost), cost, rounds)
    theirs, expected = measure(lambda: scipy.optimize.linear_sum_assignment(cost), cost, rounds)
    require(np.isclose(total, expected, rtol=1e-12, atol=0), f"{name} {shape}", total, expected)
    found = {"SciPy": theirs / ours}
    for peer, call in peer_calls(cost).items():
        theirs, their_total = measure(call, cost, rounds)
        if np.isclose(their_total, expected, rtol=1e-12, atol=0):
            found[peer] = theirs / ours
    return found


def cell(name: str, shape: tuple[int, int], rounds: int) -> str:
    found = speed_ups(name, shape, rounds)
    fastest = min(found, key=found.__getitem__)
    return f"{found[fastest]:.2f} {fastest}"


def report(names: list[str], rounds: int) -> None:
    rows = ([name, *(cell(name, shape, rounds) for shape in SHAPES)] for name in names)
    print_table(["speed-up over the fastest peer", *(f"{n} x {k}" for n, k in SHAPES)], rows)
