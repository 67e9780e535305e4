"""The greedy methods of `assign`, beside the optimum that they approximate."""

import corrindex_rs as ci
import numpy as np
from lap_peers import MODULES, peer_calls
from timing import duration, print_table, race, ratio, require
from workloads import COSTS

NAMES = ["unrelated", "non_negative", "plane", "shifted", "product", "gated", "medium"]
METHODS = ["greedy", "greedy_global"]


def row(name: str, rounds: int) -> list[str]:
    cost = COSTS[name](np.random.default_rng(0))
    similarity = 1 - cost
    calls = {m: lambda m=m: ci.assign(similarity, m) for m in ["optimal", *METHODS]}
    optimal, *greedy = race(calls, rounds).values()
    best, *totals = (similarity[timing.answer].sum() for timing in (optimal, *greedy))
    require(max(totals) <= best + 1e-12 * abs(best), name, totals, best)
    cells = [
        cell for timing in greedy for cell in (duration(timing.seconds), ratio(optimal, timing))
    ]
    for solver, peer in race(peer_calls(cost), rounds).items():
        found = similarity[peer.answer].sum()
        require(np.isclose(found, best, rtol=1e-12, atol=0), f"{name}, {solver}", best, found)
        cells.append(duration(peer.seconds))
    return [name, duration(optimal.seconds), *cells]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "optimal", *(cell for m in METHODS for cell in (f"`{m}`", "speed-up"))]
    header += [f"optimal by `{solver}`" for solver in MODULES]
    print_table(header, (row(name, rounds) for name in names))
