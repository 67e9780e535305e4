"""`pairwise` beside a loop over tensorly's `correlation_index`."""

import itertools

import corrindex_rs as ci
import numpy as np
from tensorly.metrics import correlation_index
from timing import duration, print_table, race, ratio, require
from workloads import gaussian, noisy_copy

NAMES = ["100_runs"]


def row(name: str, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    truth = gaussian(rng, 150, 20)
    runs = [noisy_copy(rng, truth, 0.3) for _ in range(100)]
    calls = {
        "ours": lambda: ci.pairwise(runs),
        "peer": lambda: [correlation_index([a], [b]) for a, b in itertools.combinations(runs, 2)],
    }
    ours, peer = race(calls, rounds).values()
    upper = ours.answer[np.triu_indices(len(runs), 1)]
    require(np.allclose(upper, peer.answer, rtol=0, atol=1e-12), name, upper, peer.answer)
    return [
        "100 runs of 150 x 20",
        duration(ours.seconds),
        duration(peer.seconds),
        ratio(peer, ours),
    ]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "`pairwise`", "tensorly, each pair once", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))
