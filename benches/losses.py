"""A search for costs on which `linear_sum_assignment` loses.

It is timed beside SciPy, `lapcpp` and `laprust`, and under limits beside its own plain solve.
"""

import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

import corrindex_rs as ci
import numpy as np
import scipy.optimize
from families import FAMILIES
from lap_peers import MODULES, Pairs
from timing import SHORTEST_TIMING, print_table, require

NAMES = list(FAMILIES)
# Square, nearly square and rectangular.
SHAPES = [(n, k) for n in (30, 300, 3000) for k in (n, n + n // 30, n + n // 2)]
# A processor learns the branches that one small matrix takes, if that is solved again and again. So
# each case has as many different matrices as hold about this many entries.
ENTRIES_PER_CASE = 40_000
LIMITED_SHAPE = (700, 700)
LIMIT_PERCENTILES = [2, 30, 70, 98]

Solver = Callable[[np.ndarray], Pairs]


def matrices_of(name: str, shape: tuple[int, int]) -> list[np.ndarray]:
    rng, count = np.random.default_rng(0), 1 + ENTRIES_PER_CASE // (shape[0] * shape[1])
    return [np.ascontiguousarray(FAMILIES[name](rng, *shape)) for _ in range(count)]


def measure(solve: Solver, matrices: list[np.ndarray], rounds: int) -> tuple[float, list[float]]:
    """Return the best time and the totals. No solver calls BLAS, so no pause is needed."""

    def solve_all() -> list[Pairs]:
        return [solve(cost) for cost in matrices]

    started = time.perf_counter()
    answers = solve_all()
    seconds = time.perf_counter() - started
    number = int(SHORTEST_TIMING / 25 / seconds) + 1
    repeats = timeit.repeat(solve_all, number=number, repeat=rounds * (seconds < 0.5))
    totals = [cost[pairs].sum() for cost, pairs in zip(matrices, answers, strict=True)]
    return min([seconds, *(taken / number for taken in repeats)]), totals


def speed_ups(name: str, shape: tuple[int, int], rounds: int) -> dict[str, float]:
    """Return how many times faster ours is than each peer that finds the optimum."""
    matrices = matrices_of(name, shape)
    # Every solver is called through a lambda, as the peers must be.
    ours, totals = measure(lambda cost: ci.linear_sum_assignment(cost), matrices, rounds)
    theirs, expected = measure(
        lambda cost: scipy.optimize.linear_sum_assignment(cost), matrices, rounds
    )
    require(np.allclose(totals, expected, rtol=1e-12, atol=0), f"{name} {shape}", totals, expected)
    found = {"SciPy": theirs / ours}
    for peer, module in MODULES.items():
        theirs, their_totals = measure(
            lambda cost, solve=module.lapjv: solve(cost, True, np.inf, False), matrices, rounds
        )
        if np.allclose(their_totals, expected, rtol=1e-12, atol=0):
            found[peer] = theirs / ours
    return found


def cell(name: str, shape: tuple[int, int], rounds: int) -> str:
    found = speed_ups(name, shape, rounds)
    fastest = min(found, key=found.__getitem__)
    return f"{found[fastest]:.2f} {fastest}"


def limit_rows(names: list[str], rounds: int, shares: list[float]) -> Iterator[list[str]]:
    """Yield the times under each limit, as shares of a plain solve's, and add them to `shares`."""
    for name in names:
        matrices = matrices_of(name, LIMITED_SHAPE)
        plain, _ = measure(ci.linear_sum_assignment, matrices, rounds)
        limits = np.percentile(matrices[0][np.isfinite(matrices[0])], LIMIT_PERCENTILES)
        solvers = [partial(ci.linear_sum_assignment, cost_limit=limit) for limit in limits]
        row = [measure(solve, matrices, rounds)[0] / plain for solve in solvers]
        shares.extend(row)
        yield [name, *(f"{share:.2f}" for share in row)]


def report(names: list[str], rounds: int) -> None:
    rows = ([name, *(cell(name, shape, rounds) for shape in SHAPES)] for name in names)
    print_table(["speed-up over the fastest peer", *(f"{n} x {k}" for n, k in SHAPES)], rows)
    shares: list[float] = []
    header = ["time under a limit, over that with none", *(f"{at}%" for at in LIMIT_PERCENTILES)]
    print_table(header, limit_rows(names, rounds, shares))
    print(f"\nThe geometric mean is {geometric_mean(shares):.2f}.")
