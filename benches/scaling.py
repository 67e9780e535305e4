"""How `corr_index` grows with the columns and shrinks with the threads. Draws docs/scaling.png."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
from memory import with_peak
from tensorly.metrics import correlation_index
from timing import Timing, duration, print_table, race, ratio
from workloads import PAIRS, planted, unrelated

NAMES = ["threads", "columns", "chart"]
DEPTH = 768
CHART = Path(__file__).parent.parent / "docs" / "scaling.png"


def threads_row(name: str, rounds: int) -> list[str]:
    pair, twin = (PAIRS[name](np.random.default_rng(0)) for _ in range(2))
    most = ci.get_num_threads()

    def on_threads(count: int) -> None:
        ci.set_num_threads(count)
        ci.corr_index(*pair)

    def side_by_side() -> None:
        """Two calls that share nothing, which shows what this machine's second core can add."""
        ci.set_num_threads(1)
        other = executor.submit(ci.corr_index, *twin)
        ci.corr_index(*pair)
        other.result()

    calls = {"one": lambda: on_threads(1), "two": lambda: on_threads(2), "both": side_by_side}
    with ThreadPoolExecutor(1) as executor:
        one, two, both = (timing.seconds for timing in race(calls, 4 * rounds).values())
    ci.set_num_threads(most)
    return [name, duration(one), duration(two), f"{one / two:.2f}x", f"{2 * one / both:.2f}x"]


def first_call_megabytes(n: int) -> float:
    a, b = unrelated(np.random.default_rng(0), DEPTH, n)
    return with_peak(lambda: ci.corr_index(a, b))[1]


def measure(n: int, rounds: int) -> tuple[Timing, float]:
    # In a new process, as memory that earlier calls have left would go uncounted.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        megabytes = pool.apply(first_call_megabytes, [n])
    a, b = unrelated(np.random.default_rng(0), DEPTH, n)
    return race({"ours": lambda: ci.corr_index(a, b)}, rounds)["ours"], megabytes


def columns_rows(rounds: int) -> list[list[str]]:
    (few, small), (many, large) = measure(4000, rounds), measure(40_000, rounds)
    return [
        ["time", duration(few.seconds), duration(many.seconds), ratio(many, few)],
        ["extra memory", f"{small:.0f} MB", f"{large:.0f} MB", f"{large / small:.1f}x"],
    ]


def chart_point(n: int, rounds: int) -> dict[str, Timing]:
    rng = np.random.default_rng(0)
    (a, b), (c, d) = unrelated(rng, DEPTH, n), planted(rng, DEPTH, n)
    calls = {
        "tensorly": lambda: correlation_index([a], [b]),
        "bare A.T @ B": lambda: (a.T @ b).shape,
        "corr_index, unrelated columns": lambda: ci.corr_index(a, b),
        "corr_index, noisy copy": lambda: ci.corr_index(c, d),
    }
    return race(calls, min(rounds, 2))


def draw_chart(rounds: int) -> None:
    sizes = [2**power for power in range(3, 15)]
    points = [chart_point(n, rounds) for n in sizes]
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name in points[0]:
        axes.loglog(sizes, [point[name].seconds for point in points], "o-", label=name, ms=4)
    axes.set(xlabel=f"columns N, of {DEPTH} float64 rows", ylabel="seconds")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(CHART, dpi=110)
    print(f"\nwrote {CHART.name}")


def report(names: list[str], rounds: int) -> None:
    if "threads" in names:
        rows = (threads_row(name, rounds) for name in ("large", "unrelated"))
        print_table(
            ["workload", "one thread", "two threads", "speed-up", "two calls at once"], rows
        )
    if "columns" in names:
        print_table(
            ["unrelated", "4,000 columns", "40,000 columns", "growth"], columns_rows(rounds)
        )
    if "chart" in names:
        draw_chart(rounds)
