"""`pairwise` beside a loop over tensorly's `correlation_index`; `consensus` and `chance`."""

import itertools

import corrindex_rs as ci
import numpy as np
from tensorly.metrics import correlation_index
from timing import duration, print_table, race, ratio, require
from unrelated import FAMILIES, Family, error_rates
from workloads import gaussian, noisy_copy

NAMES = ["100_runs", "consensus", "chance", "chance_errors"]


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


def consensus_row(noise: float, reference: int | None, rounds: int) -> list[str]:
    rng = np.random.default_rng(0)
    truth = gaussian(rng, 50, 10)
    runs = [noisy_copy(rng, truth, noise) for _ in range(1000)]
    calls = {n: lambda n=n: ci.consensus(runs[:n], reference=reference) for n in (100, 1000)}
    few, many = race(calls, rounds).values()
    times = [duration(few.seconds), duration(many.seconds), ratio(many, few)]
    return [f"noise {noise}, `reference={reference}`", *times]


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
        cases = itertools.product([0.3, 3], [None, 0])
        header = ["`consensus` of 50 x 10", "100 runs", "1,000 runs", "growth"]
        print_table(header, (consensus_row(*case, rounds) for case in cases))
    if "chance" in names:
        shapes = [(96, 10), (20_000, 10), (150, 100), (768, 1000)]
        header = ["unrelated, positive", "`chance`", "99 calls of `match`", "speed-up"]
        print_table(header, (chance_row(shape, rounds) for shape in shapes))
    if "chance_errors" in names:
        header = ["sets of", "unrelated: match", "unrelated: any pair", "noisy copy"]
        print_table([*header, 'unrelated, `null="rows"`'], map(errors_row, FAMILIES))
