"""`linear_sum_assignment` on large costs, beside SciPy, `lap`, POT, `lapcpp` and `laprust`."""

import corrindex_rs as ci
import lap
import numpy as np
import ot
import scipy.optimize
from lap_peers import peer_calls
from timing import duration, print_table, race, ratio, require
from workloads import COSTS

NAMES = list(COSTS)
# `lap` would make the table too slow to run on these.
WITHOUT_LAP = {"plane", "gpt2", "shifted", "far_apart"}


def by_transport(cost: np.ndarray) -> tuple[slice, np.ndarray]:
    """Move one unit from each row to each column. The plan is then a permutation matrix."""
    ones = np.ones(len(cost))
    return slice(None), ot.emd(ones, ones, cost, numItermax=10**9)


def row(name: str, rounds: int) -> list[str]:
    cost = COSTS[name](np.random.default_rng(0))
    calls = {
        "ours": lambda: ci.linear_sum_assignment(cost),
        "scipy": lambda: scipy.optimize.linear_sum_assignment(cost),
        **peer_calls(cost),
    }
    if cost.shape[0] == cost.shape[1]:
        if name not in WITHOUT_LAP:
            calls["lap"] = lambda: (slice(None), lap.lapjv(cost, return_cost=False)[0])
        # POT takes costs that are not negative.
        lifted = cost - min(cost.min(), 0)
        calls["pot"] = lambda: by_transport(lifted)
    timings = race(calls, rounds)
    for peer, timing in timings.items():
        columns = timing.answer[1].argmax(1) if peer == "pot" else timing.answer[1]
        total = cost[np.arange(len(cost)), columns].sum()
        ours = cost[timings["ours"].answer].sum()
        # POT stops within its own tolerance of the optimum.
        agrees = np.isclose(total, ours, rtol=1e-9 if peer == "pot" else 1e-12, atol=0)
        require(agrees, f"{name}, {peer}", ours, total)
    times = [
        duration(timings[p].seconds) if p in timings else "-"
        for p in ("ours", "scipy", "lap", "pot", "lapcpp", "laprust")
    ]
    ours, *peers = timings.values()
    fastest = min(peers, key=lambda peer: peer.seconds)
    return [name, " x ".join(map(str, cost.shape)), *times, ratio(fastest, ours)]


def report(names: list[str], rounds: int) -> None:
    peers = ["SciPy", "`lap`", "POT", "`lapcpp`", "`laprust`"]
    header = ["workload", "shape", "ours", *peers, "speed-up"]
    print_table(header, (row(name, rounds) for name in names))
