"""The costs that most callers bring, and batches of them, beside SciPy, `lapcpp` and `laprust`."""

from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple

import corrindex_rs as ci
import numpy as np
import scipy.optimize
from families import detector, noisy_copies, tracker
from lap_peers import MODULES, Pairs, total
from numpy.random import Generator
from timing import duration, print_table, race, ratio, require


class Loop(NamedTuple):
    """Many different matrices, so that no solver gains from branches that it has seen before."""

    count: int
    build: Callable[[Generator], np.ndarray]
    limit: float = np.inf


LOOPS = {
    "uniform_10": Loop(300, lambda rng: rng.random((10, 10))),
    "cosine_10": Loop(300, lambda rng: noisy_copies(rng, 10)),
    "cosine_50": Loop(100, lambda rng: noisy_copies(rng, 50)),
    "cosine_4000": Loop(1, lambda rng: noisy_copies(rng, 4000)),
    "detector_100x7": Loop(200, lambda rng: detector(rng, 100, 7)),
    "detector_900x30": Loop(20, lambda rng: detector(rng, 900, 30)),
    "tracker_22": Loop(200, lambda rng: tracker(rng, 22), limit=0.8),
    "tracker_105": Loop(50, lambda rng: tracker(rng, 105), limit=0.8),
    "tracker_1050": Loop(2, lambda rng: tracker(rng, 1050), limit=0.8),
}
BATCHES: dict[str, Callable[[Generator], Any]] = {
    "8x8": lambda rng: rng.random((10_000, 8, 8), np.float32),
    "100x20": lambda rng: rng.random((256, 100, 20), np.float32),
    "ragged": lambda rng: [detector(rng, 900, k).astype("f4") for k in rng.integers(1, 60, 96)],
}
NAMES = [*LOOPS, *BATCHES]


def check(
    name: str, solver: str, matrices: Sequence[np.ndarray], answers: Sequence[Pairs], limit: float
) -> None:
    """Compare with SciPy on costs that are capped at the limit, which have the same optimum."""
    # The peers may compute in float32.
    tolerance = 1e-12 if solver == "ours" else 1e-5
    for cost, pairs in zip(matrices, answers, strict=True):
        capped = np.minimum(cost.astype(np.float64), limit)
        expected = total(capped, scipy.optimize.linear_sum_assignment(capped), limit)
        found = total(cost, pairs, limit)
        is_matching = len(set(pairs[0])) == len(set(pairs[1])) == len(pairs[0])
        agrees = is_matching and np.isclose(found, expected, rtol=tolerance, atol=tolerance)
        require(agrees, f"{name}, {solver}", found, expected)


def peer_loops(matrices: Sequence[np.ndarray], limit: float) -> dict[str, Callable[[], Any]]:
    loops = {
        name: lambda peer=peer: [peer.lapjv(c, True, limit, False) for c in matrices]
        for name, peer in MODULES.items()
    }
    if limit == np.inf:
        loops["scipy"] = lambda: [scipy.optimize.linear_sum_assignment(c) for c in matrices]
    return loops


def loop_row(name: str, dtype: str, rounds: int, speed_ups: list[float]) -> list[str]:
    count, build, limit = LOOPS[name]
    rng = np.random.default_rng(0)
    matrices = [build(rng).astype(dtype) for _ in range(count)]
    cost_limit = None if limit == np.inf else limit
    calls = {"ours": lambda: [ci.linear_sum_assignment(c, cost_limit=cost_limit) for c in matrices]}
    timings = race(calls | peer_loops(matrices, limit), rounds)
    for solver, timing in timings.items():
        check(name, solver, matrices, timing.answer, limit)
    ours, *peers = timings.values()
    fastest = min(peers, key=lambda peer: peer.seconds)
    speed_ups.append(fastest.seconds / ours.seconds)
    times = [
        duration(timings[solver].seconds / count) if solver in timings else "-"
        for solver in ("ours", "scipy", *MODULES)
    ]
    return [name, dtype, *times, ratio(fastest, ours)]


def batch_row(name: str, rounds: int) -> list[str]:
    matrices = BATCHES[name](np.random.default_rng(0))
    is_stacked, threads = isinstance(matrices, np.ndarray), ci.get_num_threads()
    calls = {"ours": lambda: ci.linear_sum_assignment_batch(matrices)}
    for solver, peer in MODULES.items():
        # The peers' batches take only one shape.
        calls[solver] = (
            (lambda peer=peer: peer.lapjv_batch(matrices, True, np.inf, False, threads))
            if is_stacked
            else peer_loops(matrices, np.inf)[solver]
        )
    timings = race(calls, rounds)
    for solver, timing in timings.items():
        has_two_lists = is_stacked and solver != "ours"
        answers = list(zip(*timing.answer, strict=True)) if has_two_lists else timing.answer
        check(name, solver, matrices, answers, np.inf)
    ours, *peers = timings.values()
    fastest = min(peers, key=lambda peer: peer.seconds)
    times = [duration(timing.seconds) for timing in timings.values()]
    return [name, str(len(matrices)), *times, ratio(fastest, ours)]


def loop_rows(names: list[str], rounds: int, speed_ups: list[float]) -> Iterator[list[str]]:
    for name in names:
        for dtype in ("float32", "float64"):
            yield loop_row(name, dtype, rounds, speed_ups)


def report(names: list[str], rounds: int) -> None:
    peers = [f"`{name}`" for name in MODULES]
    if loops := [name for name in names if name in LOOPS]:
        speed_ups: list[float] = []
        header = ["workload", "type", "ours", "SciPy", *peers, "speed-up"]
        print_table(header, loop_rows(loops, rounds, speed_ups))
        print(f"\nThe geometric mean is {geometric_mean(speed_ups):.1f}x.")
    if batches := [name for name in names if name in BATCHES]:
        header = ["batch", "matrices", "ours", *peers, "speed-up"]
        print_table(header, (batch_row(name, rounds) for name in batches))
