"""`pairwise` beside a loop over tensorly's `correlation_index`; `consensus` and `chance`."""

import itertools

import corrindex_rs as ci
import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from tensorly.metrics import correlation_index
from timing import duration, print_table, race, ratio, require
from unrelated import FAMILIES, Family, error_rates
from workloads import gaussian, noisy_copy

NAMES = ["100_runs", "consensus", "consensus_growth", "consensus_sparse", "chance", "chance_errors"]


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


def numpy_align(target: np.ndarray, run: np.ndarray) -> np.ndarray:
    norms, units = np.linalg.norm(target, axis=0), run / np.linalg.norm(run, axis=0)
    cosines = (target / norms).T @ units
    rows, columns = linear_sum_assignment(np.abs(cosines), maximize=True)
    return units[:, columns] * (np.sign(cosines[rows, columns]) * norms)


def numpy_consensus(runs: list[np.ndarray]) -> np.ndarray:
    """Three rounds of aligning every run to the mean."""
    mean = runs[0]
    for _ in range(3):
        mean = np.mean([numpy_align(mean, run) for run in runs], 0)
    return mean


def require_same_mean(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Stop unless the means agree. A few runs of very short columns may be paired otherwise."""
    error = ci.match(ours, theirs).error
    require(error < (1e-20 if len(ours) > 10 else 1e-4), name, error, 0)


def consensus_row(count: int, rows: int, rank: int, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    truth = rng.random((rows, rank)) ** 4
    runs = [truth[:, rng.permutation(rank)] + 0.1 * rng.random(truth.shape) for _ in range(count)]
    calls = {"ours": lambda: ci.consensus(runs).mean, "peer": lambda: numpy_consensus(runs)}
    ours, peer = race(calls, rounds).values()
    name = f"{count:,} of {rows:,} x {rank}"
    require_same_mean(name, ours.answer, peer.answer)
    return [name, duration(ours.seconds), duration(peer.seconds), ratio(peer, ours)]


def growth_row(noise: float, reference: int | None, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    truth = gaussian(rng, 50, 10)
    runs = [noisy_copy(rng, truth, noise) for _ in range(1000)]
    calls = {n: lambda n=n: ci.consensus(runs[:n], reference=reference) for n in (100, 1000)}
    few, many = race(calls, rounds).values()
    name, found = f"noise {noise}, `reference={reference}`", many.answer
    target = found.mean if reference is None else runs[reference]
    partners = ci.match(target, np.array(runs)).partners
    require(np.array_equal(found.partners, partners), name, found.partners, partners)
    return [name, duration(few.seconds), duration(many.seconds), ratio(many, few)]


def sparse_row(density: float, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    truth = rng.random((20_000, 20)) * (rng.random((20_000, 20)) < density)
    noisy = (truth * (1 + 0.3 * rng.random(truth.shape)) for _ in range(20))
    runs = [sparse.csc_array(run[:, rng.permutation(20)]) for run in noisy]
    calls = {
        "ours": lambda: ci.consensus(runs).mean,
        "peer": lambda: numpy_consensus([run.toarray() for run in runs]),
    }
    ours, peer = race(calls, rounds).values()
    name = f"{density:.0%} full"
    require_same_mean(name, ours.answer.toarray(), peer.answer)
    return [name, duration(ours.seconds), duration(peer.seconds), ratio(peer, ours)]


def chance_row(shape: tuple[int, int], rounds: int) -> list[str]:
    a, b = np.random.default_rng(0).random((2, *shape))
    calls = {"ours": lambda: ci.chance(a, b), "loop": lambda: [ci.match(a, b) for _ in range(99)]}
    ours, loop = race(calls, rounds).values()
    return [
        f"{shape[0]} x {shape[1]}",
        duration(ours.seconds),
        duration(loop.seconds),
        ratio(loop, ours),
    ]


def errors_row(family: Family) -> list[str]:
    by_rows = error_rates(family, 6, trials=1000, null="rows")
    rates = [error_rates(family, count, trials=1000) for count in (6, 10)]
    cells = [" / ".join(f"{share:.0%}" for share in shares) for shares in zip(*rates, strict=True)]
    return [family.__name__.replace("_", " "), *cells, f"{by_rows.false_matches:.0%}"]


def report(names: list[str], rounds: int) -> None:
    if "100_runs" in names:
        header = ["workload", "`pairwise`", "tensorly, each pair once", "speed-up"]
        print_table(header, [row("100_runs", rounds)])
    if "consensus" in names:
        sizes = [(20, 96, 8), (100, 2000, 15), (30, 20_000, 50), (4000, 4, 3)]
        header = ["runs", "`consensus`", "three rounds in NumPy", "speed-up"]
        print_table(header, (consensus_row(*size, rounds) for size in sizes))
    if "consensus_sparse" in names:
        header = ["20 sparse runs of 20,000 x 20", "`consensus`", "NumPy, made dense", "speed-up"]
        print_table(header, (sparse_row(density, rounds) for density in (0.01, 0.4)))
    if "consensus_growth" in names:
        cases = itertools.product([0.3, 3], [None, 0])
        header = ["`consensus` of 50 x 10", "100 runs", "1,000 runs", "growth"]
        print_table(header, (growth_row(*case, rounds) for case in cases))
    if "chance" in names:
        shapes = [(96, 10), (20_000, 10), (150, 100), (768, 1000)]
        header = ["unrelated, positive", "`chance`", "99 calls of `match`", "speed-up"]
        print_table(header, (chance_row(shape, rounds) for shape in shapes))
    if "chance_errors" in names:
        header = ["sets of", "unrelated: match", "unrelated: any pair", "noisy copy"]
        print_table([*header, 'unrelated, `null="rows"`'], map(errors_row, FAMILIES))
