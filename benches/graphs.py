"""Sparse graphs beside SciPy's sparse solver, and `cost_limit` beside the solvers that have one."""

import contextlib
from collections.abc import Callable

import corrindex_rs as ci
import lap
import numpy as np
from corrindex_rs import compat
from families import FAMILIES
from lap_peers import peer_calls, total
from numpy.random import Generator
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree
from timing import duration, print_table, race, ratio, require


def graph(columns: np.ndarray, weights: np.ndarray, width: int) -> csr_array:
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return csr_array((weights.ravel(), (rows, columns.ravel())), (len(columns), width))


def random_graph(rng: Generator, n: int, width: int, levels: int | None = None) -> csr_array:
    """Ten entries a row, of which one is from a full matching."""
    columns = rng.integers(0, width, (n, 10))
    columns[:, 0] = rng.permutation(width)[:n]
    weights = (
        rng.integers(1, 1 + levels, columns.shape) if levels else 1 - rng.random(columns.shape)
    )
    return graph(columns, weights.astype(float), width)


def nearest_points(rng: Generator, n: int) -> csr_array:
    """Each point of a frame may go to its ten nearest in the next, or to its true successor."""
    before = rng.random((n, 2))
    after = before + rng.normal(0, n**-0.5, (n, 2))
    columns = np.column_stack([KDTree(after).query(before, 10)[1], np.arange(n)])
    columns.sort()
    distances = np.linalg.norm(before[:, None] - after[columns], axis=2)
    distances[:, 1:][np.diff(columns) == 0] = 0
    return graph(columns, distances, n)


def infeasible(rng: Generator, n: int) -> csr_array:
    """Half of the rows, and one more, share half of the columns."""
    columns = random_graph(rng, n, n).indices[: 9 * n].reshape(n, 9).copy()
    columns[: n // 2 + 1] %= n // 2
    return graph(columns, 1 - rng.random(columns.shape), n)


GRAPHS: dict[str, Callable[[Generator], csr_array]] = {
    "random": lambda rng: random_graph(rng, 30_000, 30_000),
    "few_weights": lambda rng: random_graph(rng, 30_000, 30_000, levels=5),
    "wider": lambda rng: random_graph(rng, 30_000, 30_500),
    "nearest_points": lambda rng: nearest_points(rng, 30_000),
    "infeasible": lambda rng: infeasible(rng, 30_000),
}
# A family, the number of points in each of two frames, and the limit.
LIMITED = {f"limit_{n}": ("plane", n, n**-0.5) for n in (30, 300, 3000)}
LIMITED["limit_shifted"] = ("plane_shifted", 700, 1.0)
NAMES = [*GRAPHS, *LIMITED]


def graph_row(name: str, rounds: int) -> list[str]:
    weights = GRAPHS[name](np.random.default_rng(0))

    def solve(module: object) -> tuple[np.ndarray, np.ndarray] | None:
        with contextlib.suppress(ValueError):
            return module.min_weight_full_bipartite_matching(weights)

    ours, peer = race(
        {"ours": lambda: solve(compat), "scipy": lambda: solve(csgraph)}, rounds
    ).values()
    totals = [weights[t.answer].sum() if t.answer else np.inf for t in (ours, peer)]
    require(np.isclose(*totals, rtol=1e-12, atol=0), name, *totals)
    shape = " x ".join(map(str, weights.shape))
    return [name, shape, duration(ours.seconds), duration(peer.seconds), ratio(peer, ours)]


def limited_row(name: str, rounds: int) -> list[str]:
    family, n, limit = LIMITED[name]
    cost = FAMILIES[family](np.random.default_rng(0), n, n)
    calls = {
        "ours": lambda: ci.linear_sum_assignment(cost, cost_limit=limit),
        "lap": lambda: lap.lapjv(cost, cost_limit=limit, return_cost=False)[0],
        **peer_calls(cost, limit),
    }
    timings = race(calls, rounds)
    answers = {solver: timing.answer for solver, timing in timings.items()}
    is_matched = answers["lap"] >= 0
    answers["lap"] = np.flatnonzero(is_matched), answers["lap"][is_matched]
    for solver, pairs in answers.items():
        totals = total(cost, answers["ours"], limit), total(cost, pairs, limit)
        require(np.isclose(*totals, rtol=1e-12, atol=0), f"{name}, {solver}", *totals)
    ours, *peers = timings.values()
    fastest = min(peers, key=lambda peer: peer.seconds)
    times = [duration(timing.seconds) for timing in timings.values()]
    return [name, f"{n} x {n}", *times, ratio(fastest, ours)]


def report(names: list[str], rounds: int) -> None:
    if graphs := [name for name in names if name in GRAPHS]:
        header = ["workload", "shape", "ours", "SciPy", "speed-up"]
        print_table(header, (graph_row(name, rounds) for name in graphs))
    if limited := [name for name in names if name in LIMITED]:
        header = ["workload", "shape", "ours", "`lap`", "`lapcpp`", "`laprust`", "speed-up"]
        print_table(header, (limited_row(name, rounds) for name in limited))
