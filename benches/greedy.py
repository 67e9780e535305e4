"""The greedy methods of `assign`, beside the optimum that they approximate."""

import corrindex_rs as ci
import numpy as np
from timing import duration, print_table, race, ratio, require
from workloads import COSTS

NAMES = ["unrelated", "non_negative", "plane", "shifted", "product", "gated", "medium"]
METHODS = ["greedy", "greedy_global"]


def row(name: str, rounds: int) -> list[str]:
    similarity = 1 - COSTS[name](np.random.default_rng(0))
    calls = {m: lambda m=m: ci.assign(similarity, m) for m in ["optimal", *METHODS]}
    optimal, *greedy = race(calls, rounds).values()
    best, *totals = (similarity[timing.answer].sum() for timing in (optimal, *greedy))
    require(max(totals) <= best + 1e-12 * abs(best), name, totals, best)
    cells = [
        cell for timing in greedy for cell in (duration(timing.seconds), ratio(optimal, timing))
    ]
    return [name, duration(optimal.seconds), *cells]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "optimal", *(cell for m in METHODS for cell in (f"`{m}`", "speed-up"))]
    print_table(header, (row(name, rounds) for name in names))
