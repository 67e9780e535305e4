"""Families of costs on which a solver might lose. Each takes a Generator, and rows and columns."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Costs = NDArray[np.float64]
Family = Callable[[Generator, int, int], Costs]


def by_index(formula: Callable[[Costs, Costs], Costs]) -> Family:
    """Costs that depend on a row's and a column's position."""
    return lambda _, n, k: formula(*np.indices((n, k), float))


def by_number(formula: Callable[[Costs, Costs], Costs]) -> Family:
    """Costs that depend on one random number for each row and each column."""
    return lambda rng, n, k: formula(rng.random((n, 1)), rng.random(k))


def by_distance(formula: Callable[[Costs], Costs], axes: int = 2, shift: float = 0) -> Family:
    """Costs that depend on the distance between random points of two unit cubes."""
    return lambda rng, n, k: formula(cdist(rng.random((n, axes)), rng.random((k, axes)) + shift))


def by_chance(formula: Callable[[Costs], Costs]) -> Family:
    """Costs that are independent of each other."""
    return lambda rng, n, k: formula(rng.random((n, k)))


def shuffled(family: Family) -> Family:
    return lambda rng, n, k: rng.permutation(rng.permutation(family(rng, n, k)), axis=1)


def grid(metric: str, shift: float) -> Family:
    def points(count: int) -> Costs:
        return np.stack(np.divmod(np.arange(count), int(count**0.5)), axis=1)

    return lambda _, n, k: cdist(points(n), points(k) + shift, metric)


def within(allowed: Callable[[Costs, Costs], Costs], outside: float) -> Family:
    """Random costs where a pair's position is allowed."""
    return lambda rng, n, k: np.where(allowed(*np.indices((n, k))), rng.random((n, k)), outside)


def duplicated(rows: int, columns: int) -> Family:
    """Random costs in which each row, and each column, comes about this many times."""

    def family(rng: Generator, n: int, k: int) -> Costs:
        distinct = rng.random((-(-n // rows), -(-k // columns)))
        return distinct[rng.permutation(n) // rows][:, rng.permutation(k) // columns]

    return family


def clusters(rng: Generator, n: int, k: int) -> Costs:
    centres = rng.random((8, 2))
    left, right = (centres[rng.integers(0, 8, m)] + rng.normal(0, 0.02, (m, 2)) for m in (n, k))
    return cdist(left, right, "sqeuclidean")


def gated(rng: Generator, n: int, k: int, outside: float | None = None) -> Costs:
    """A tracker's distances, capped or replaced where a pair is out of reach."""
    distances, reach = cdist(rng.random((n, 2)), rng.random((k, 2))), n**-0.5
    return np.where(distances < reach, distances, outside or reach)


def tardiness(rng: Generator, n: int, k: int) -> Costs:
    return np.maximum(0.0, np.arange(k) - rng.integers(0, n, (n, 1))) * rng.integers(1, 10, (n, 1))


def confusion(rng: Generator, n: int, k: int) -> Costs:
    """Minus the counts of items that two clusterings share."""
    counts, first = np.zeros((n, k)), rng.integers(0, n, 20 * n)
    second = np.where(rng.random(20 * n) < 0.2, first // 2, rng.integers(0, k, 20 * n))
    np.add.at(counts, (first, second), 1)
    return -counts


def rankings(rng: Generator, n: int, k: int) -> Costs:
    """Each row's rank for each column, where the rows mostly agree."""
    return (rng.random(k) + 0.3 * rng.random((n, k))).argsort().argsort().astype(float)


def overlaps(first: Costs, second: Costs) -> Costs:
    """The intersection over union of boxes that are given by centre and size."""
    reach = (first[:, None, 2:] + second[:, 2:]) / 2 - np.abs(first[:, None, :2] - second[:, :2])
    shared = np.clip(reach, 0, np.minimum(first[:, None, 2:], second[:, 2:])).prod(2)
    return shared / (first[:, 2:].prod(1)[:, None] + second[:, 2:].prod(1) - shared)


def detector(rng: Generator, queries: int, targets: int) -> Costs:
    """What a detector's training matches by: distance, overlap and belief in the true class."""
    found, true = (
        np.c_[rng.random((n, 2)), 0.02 + 0.3 * rng.random((n, 2)) ** 2] for n in (queries, targets)
    )
    belief = rng.dirichlet(np.full(20, 0.2), queries)[:, rng.integers(20, size=targets)]
    return 5 * cdist(found, true, "cityblock") - 2 * overlaps(found, true) - belief


def tracker(rng: Generator, n: int) -> Costs:
    """One minus the overlap of boxes in two frames. One in twenty is new."""
    boxes = np.c_[rng.random((n, 2)), (0.3 + 0.4 * rng.random((n, 2))) / n**0.5]
    moved = rng.permutation(boxes) + 0.03 / n**0.5 * rng.standard_normal((n, 4))
    return 1 - overlaps(boxes[: n * 19 // 20], moved)


def noisy_copies(rng: Generator, n: int) -> Costs:
    """One minus the absolute cosine, of vectors and their shuffled, noisy copies."""
    first = rng.standard_normal((n, 64))
    second = rng.permutation(first) + rng.standard_normal((n, 64))
    return 1 - np.abs(1 - cdist(first, second, "cosine"))


FAMILIES: dict[str, Family] = {
    "uniform": by_chance(lambda x: x),
    "constant": by_chance(np.ones_like),
    "two_levels": by_chance(np.round),
    "ten_levels": by_chance(lambda x: np.floor(10 * x)),
    "rare_zeros": by_chance(lambda x: 1.0 * (x > 2 / len(x))),
    "rare_levels": by_chance(lambda x: np.floor(np.log(1 + x * len(x)))),
    "mostly_forbidden": within(lambda i, j: (i == j) | ((i * 7919 + j * j) % 23 == 0), np.inf),
    "wide_range": by_chance(lambda x: 10 ** (24 * x - 12)),
    "wide_gains": by_chance(lambda x: -(10 ** (24 * x - 12))),
    "heavy_tails": by_chance(lambda x: np.tan(np.pi * (x - 0.5))),
    "line": by_number(lambda x, y: np.abs(x - y)),
    "line_squared": by_number(lambda x, y: (x - y**2) ** 2),
    "line_concave": by_number(lambda x, y: np.abs(x - y) ** 0.5),
    "line_apart": by_number(lambda x, y: np.abs(x - y - 0.5)),
    "circle": by_number(lambda x, y: -np.cos(2 * np.pi * (x - y))),
    "sum": by_number(lambda x, y: x + y),
    "larger": by_number(np.maximum),
    "rank_one": by_number(lambda x, y: (x - 0.5) * (y - 0.3)),
    "product": by_index(lambda i, j: i * j),
    "product_shuffled": shuffled(by_index(lambda i, j: i * j)),
    "product_gains": by_index(lambda i, j: -i * j),
    "product_modulo": by_index(lambda i, j: (i * j) % 101),
    "hilbert": by_index(lambda i, j: 1 / (1 + i + j)),
    "staircase": by_index(lambda i, j: 1.0 * (i + j < len(i))),
    "band": within(lambda i, j: np.abs(i - j) <= 5, np.inf),
    "band_capped": within(lambda i, j: np.abs(i - j - 8) <= 5, 1.0),
    "triangle": within(lambda i, j: i <= j, np.inf),
    "triangle_large": within(lambda i, j: i >= j, 1e6),
    "blocks": within(lambda i, j: i * i % 5 == j % 5, 10.0),
    "grid": grid("sqeuclidean", 2.5),
    "grid_streets": grid("cityblock", 3),
    "plane": by_distance(lambda d: d),
    "plane_shifted": by_distance(np.square, shift=0.5),
    "plane_farthest": by_distance(np.negative),
    "plane_rounded": by_distance(lambda d: np.round(10 * d), shift=0.2),
    "plane_capped": by_distance(lambda d: np.minimum(d, 0.4), shift=0.2),
    "space": by_distance(lambda d: d, axes=16),
    "kernel": by_distance(lambda d: -np.exp(-500 * d**2), shift=0.2),
    "kernel_loss": by_distance(lambda d: 1 - np.exp(-500 * d**2), shift=0.2),
    "clusters": clusters,
    "gated": gated,
    "gated_large": lambda rng, n, k: gated(rng, n, k, outside=1e5),
    "gated_by_row": lambda rng, n, k: gated(rng, n, k) * rng.random((n, 1)),
    "gated_by_column": lambda rng, n, k: gated(rng, n, k) * rng.random(k),
    "tardiness": tardiness,
    "confusion": confusion,
    "rankings": rankings,
    "duplicate_rows": duplicated(10, 1),
    "duplicate_columns": duplicated(1, 10),
    "dummy_rows": within(lambda i, _: 2 * i < len(i), 1e5),
    "dummy_columns": within(lambda _, j: 3 * j < 2 * len(j), 1e5),
    "few_kinds": duplicated(100, 100),
}
