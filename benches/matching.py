"""`match`, from the factor matrices, beside tensorly, SciPy and our own stored matrix."""

import corrindex_rs as ci
import numpy as np
import scipy.optimize
from certificate import certify
from tensorly.metrics import congruence_coefficient
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS, Matrix, bumps, gpt2_neurons, half_shared, single, unit, unrelated

MODELS = ["gpt2", "gpt2_inputs", "bert", "bert_words", "unrelated_words", "minilm"]
AGAINST_TENSORLY = ["paper", "large_f32", "half_shared", *MODELS]
AGAINST_SCIPY = ["one_hot", "bumps", "duplicates", "clustered"]
SIZES = [100, 300, 1000, 2000, 4000, 6144]
BY_SIZE = {
    "gpt2_by_size": gpt2_neurons,
    "half_shared_by_size": lambda rng, n: single(half_shared(rng, 256, n)),
    "short_by_size": lambda rng, n: unrelated(rng, 16, n),
    "positive_by_size": lambda rng, n: rng.random((2, 96, n)),
    "bumps_by_size": lambda rng, n: bumps(rng, 512, n),
}
NAMES = [*AGAINST_TENSORLY, *AGAINST_SCIPY, *BY_SIZE]


def tensorly_score(a: Matrix, b: Matrix) -> float:
    # It checks for zero norms with a product that can overflow.
    with np.errstate(over="ignore"):
        return congruence_coefficient(a, b)[0]


def scipy_score(a: Matrix, b: Matrix) -> float:
    similarity = np.abs(unit(a).T @ unit(b))
    return similarity[scipy.optimize.linear_sum_assignment(similarity, maximize=True)].mean()


def row(name: str, rounds: int) -> list[str]:
    a, b = PAIRS[name](np.random.default_rng(0))
    score = scipy_score if name in AGAINST_SCIPY else tensorly_score
    calls = {"ours": ci.match, "index": ci.corr_index, "peer": score}
    ours, index, peer = race({k: lambda f=f: f(a, b) for k, f in calls.items()}, rounds).values()
    require(abs(ours.answer.score - peer.answer) < 1e-5, name, ours.answer.score, peer.answer)
    certify(name, a, b, ours.answer)
    times = [duration(timing.seconds) for timing in (ours, index, peer)]
    return [name, f"{a.shape[0]} x {a.shape[1]} {a.dtype}", *times, ratio(peer, ours)]


def speed_up(name: str, n: int, rounds: int) -> str:
    a, b = BY_SIZE[name](np.random.default_rng(0), n)
    calls = {"ours": lambda: ci.match(a, b), "stored": lambda: ci.assign(abs(ci.correlation(a, b)))}
    ours, stored = race(calls, rounds).values()
    certify(name, a, b, ours.answer)
    return ratio(stored, ours)


def report(names: list[str], rounds: int) -> None:
    for peer, workloads in (("tensorly", AGAINST_TENSORLY), ("NumPy and SciPy", AGAINST_SCIPY)):
        if chosen := [name for name in names if name in workloads]:
            header = ["workload", "shape", "`match`", "`corr_index`", peer, "speed-up"]
            print_table(header, (row(name, rounds) for name in chosen))
    if chosen := [name for name in names if name in BY_SIZE]:
        rows = ([name, *(speed_up(name, n, rounds) for n in SIZES)] for name in chosen)
        print_table(["columns", *map(str, SIZES)], rows)
