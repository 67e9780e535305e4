"""`linear_sum_assignment` beside SciPy's and `lap.lapjv`."""

import corrindex_rs as ci
import lap
import numpy as np
import scipy.optimize
from timing import duration, print_table, race, ratio, require
from workloads import COSTS

NAMES = list(COSTS)
# `lap` can take minutes over these.
WITHOUT_LAP = {"plane", "gpt2", "rectangle"}


def row(name: str, rounds: int) -> list[str]:
    cost = COSTS[name](np.random.default_rng(0))
    calls = {
        "ours": lambda: ci.linear_sum_assignment(cost),
        "scipy": lambda: scipy.optimize.linear_sum_assignment(cost),
    }
    if name not in WITHOUT_LAP:
        calls["lap"] = lambda: (slice(None), lap.lapjv(cost, return_cost=False)[0])
    ours, *peers = race(calls, rounds).values()
    total, *totals = (cost[np.arange(len(cost)), t.answer[1]].sum() for t in (ours, *peers))
    require(np.allclose(total, totals, rtol=1e-12, atol=0), name, total, totals)
    times = [duration(t.seconds) for t in (ours, *peers)] + ["-"] * (name in WITHOUT_LAP)
    fastest = min(peers, key=lambda peer: peer.seconds)
    return [name, " x ".join(map(str, cost.shape)), *times, ratio(fastest, ours)]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "shape", "`linear_sum_assignment`", "SciPy", "`lap`", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))
