"""Calls on matrices of the sizes that fits have, beside the same few lines of NumPy and SciPy."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

import corrindex_rs as ci
import numpy as np
from memory import with_peak
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from timing import duration, print_table, race, ratio, require
from workloads import Matrix, Pair, gaussian, single

SHAPES = [(2000, 20), (20_000, 50), (250_000, 32), (1_000_000, 8), (300, 300), (768, 1024)]
TALL = (250_000, 32)
NAMES = ["sizes", "pearson", "distance", "neighbors", "identical", "outlier", "memory"]


class Job(NamedTuple):
    """One of our calls, its peer, and a test of whether their answers agree."""

    name: str
    ours: Callable[[Matrix, Matrix], Any]
    peer: Callable[[Matrix, Matrix], Any]
    agree: Callable[[Any, Any, Pair], bool]


def noisy_pair(rows: int, count: int) -> Pair:
    rng = np.random.default_rng(0)
    a = gaussian(rng, rows, count)
    return a, a[:, rng.permutation(count)] + gaussian(rng, rows, count)


def unit(x: Matrix) -> Matrix:
    return x / np.linalg.norm(x, axis=0)


def numpy_correlation(a: Matrix, b: Matrix) -> Matrix:
    return unit(a).T @ unit(b)


def numpy_match(a: Matrix, b: Matrix) -> Pair:
    return linear_sum_assignment(np.abs(numpy_correlation(a, b)), maximize=True)


def numpy_align(a: Matrix, b: Matrix) -> Matrix:
    b = unit(b)
    cosines = unit(a).T @ b
    rows, columns = linear_sum_assignment(np.abs(cosines), maximize=True)
    return b[:, columns] * (np.sign(cosines[rows, columns]) * np.linalg.norm(a, axis=0))


def same_values(ours: Matrix, theirs: Matrix, _: Pair) -> bool:
    return np.allclose(ours, theirs, rtol=0, atol=1e-10)


def same_pairs(ours: ci.Match, theirs: Pair, _: Pair) -> bool:
    return np.array_equal([ours.a, ours.b], theirs)


def no_farther(power: int) -> Callable[[ci.Match, Pair, Pair], bool]:
    """Tied pairs may differ, so a matching under a distance is checked by its total."""

    def agree(ours: ci.Match, theirs: Pair, inputs: Pair) -> bool:
        def total(rows: Matrix, columns: Matrix) -> float:
            differences = inputs[0][:, rows] - inputs[1][:, columns]
            return (np.linalg.norm(differences, axis=0) ** power).sum()

        is_complete = len(set(ours.b)) == len(theirs[1])
        return is_complete and total(ours.a, ours.b) <= total(*theirs) * (1 + 1e-12)

    return agree


MATCH = Job("`match`", ci.match, numpy_match, same_pairs)
ALIGN = Job("`align`", ci.align, numpy_align, same_values)
CORRELATION = Job("`correlation`", ci.correlation, numpy_correlation, same_values)
PEARSON = Job(
    "`match`, pearson",
    lambda a, b: ci.match(a, b, metric="pearson"),
    lambda a, b: numpy_match(a - a.mean(0), b - b.mean(0)),
    same_pairs,
)
# The largest sum of dot products has the least sum of squared distances.
SQUARED_DISTANCE = Job(
    "`match`, sqeuclidean",
    lambda a, b: ci.match(a, b, metric="sqeuclidean"),
    lambda a, b: linear_sum_assignment(a.T @ b, maximize=True),
    no_farther(2),
)
DISTANCE = Job(
    "`match`, euclidean",
    lambda a, b: ci.match(a, b, metric="euclidean"),
    lambda a, b: linear_sum_assignment(cdist(a.T, b.T)),
    no_farther(1),
)
NEIGHBORS = Job(
    "`neighbors`, k=3",
    lambda a, b: ci.neighbors(a, b, k=3),
    lambda a, b: np.argsort(-np.abs(numpy_correlation(a, b)))[:, :3],
    lambda ours, theirs, _: np.array_equal(ours.b, theirs.ravel()),
)


def with_dead_units() -> Pair:
    a, b = noisy_pair(9000, 1100)
    a[:, :330] = b[:, :330] = 0
    return a, b


def with_an_outlier(points: int) -> Pair:
    a, b = np.random.default_rng(0).standard_normal((2, 16, points))
    a[:, 0] *= 1e7
    return a, b


def cases(names: list[str]) -> Iterator[tuple[Job, Pair]]:
    if "sizes" in names:
        for shape in SHAPES:
            pair = noisy_pair(*shape)
            yield MATCH, pair
            yield MATCH, single(pair)
            yield ALIGN, pair
            yield CORRELATION, pair
    for name, job in {
        "pearson": PEARSON,
        "distance": SQUARED_DISTANCE,
        "neighbors": NEIGHBORS,
    }.items():
        if name in names:
            yield job, noisy_pair(*TALL)
    if "identical" in names:
        yield SQUARED_DISTANCE._replace(name="the same, 330 dead units"), with_dead_units()
    if "outlier" in names:
        yield DISTANCE._replace(name="`match`, euclidean, one far point"), with_an_outlier(4000)


def shape_of(matrix: Matrix) -> str:
    return f"{matrix.shape[0]} x {matrix.shape[1]} {matrix.dtype}"


def timed_rows(names: list[str], rounds: int, speed_ups: list[float]) -> Iterator[list[str]]:
    for job, pair in cases(names):
        calls = {
            "ours": lambda job=job, pair=pair: job.ours(*pair),
            "peer": lambda job=job, pair=pair: job.peer(*pair),
        }
        ours, peer = race(calls, rounds).values()
        require(job.agree(ours.answer, peer.answer, pair), job.name, ours.answer, peer.answer)
        speed_ups.append(peer.seconds / ours.seconds)
        times = [duration(ours.seconds), duration(peer.seconds), ratio(peer, ours)]
        yield [job.name, shape_of(pair[0]), *times]


def memory_row(job: Job, pair: Pair) -> list[str]:
    _, extra = with_peak(lambda: job.ours(*pair))
    return [job.name, shape_of(pair[0]), f"{extra:.1f} MB", f"{pair[0].nbytes / 1e6:.0f} MB"]


def report(names: list[str], rounds: int) -> None:
    # Memory comes first, as a later call would reuse the buffers of the earlier ones.
    if "memory" in names:
        tall = [
            (job, noisy_pair(*shape)) for job, shape in [(MATCH, (1_000_000, 8)), (PEARSON, TALL)]
        ]
        far = DISTANCE._replace(name="`match`, euclidean, one far point"), with_an_outlier(40_000)
        header = ["call", "shape", "extra memory", "one input"]
        print_table(header, (memory_row(*case) for case in [*tall, far]))
    if names != ["memory"]:
        speed_ups: list[float] = []
        header = ["call", "shape", "ours", "NumPy and SciPy", "speed-up"]
        print_table(header, timed_rows(names, rounds, speed_ups))
        print(f"\nThe geometric mean is {geometric_mean(speed_ups):.1f}x.")
