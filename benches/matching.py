"""`match`, from the factor matrices, beside tensorly's `congruence_coefficient`."""

import corrindex_rs as ci
import numpy as np
from tensorly.metrics import congruence_coefficient
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS

NAMES = ["paper", "large_f32", "half_shared", "gpt2"]


def row(name: str, rounds: int) -> list[str]:
    a, b = PAIRS[name](np.random.default_rng(0))
    calls = {"ours": lambda: ci.match(a, b).score, "peer": lambda: congruence_coefficient(a, b)[0]}
    # tensorly checks for zero norms with a product that can overflow.
    with np.errstate(over="ignore"):
        ours, peer = race(calls, rounds).values()
    require(abs(ours.answer - peer.answer) < 1e-5, name, ours.answer, peer.answer)
    shape = f"{a.shape[0]} x {a.shape[1]} {a.dtype}"
    return [name, shape, duration(ours.seconds), duration(peer.seconds), ratio(peer, ours)]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "shape", "`match`", "tensorly", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))
