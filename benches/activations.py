"""Long, sparse and streamed columns, beside NumPy and SciPy."""

from collections.abc import Callable, Iterator

import corrindex_rs as ci
import numpy as np
from gpt2 import first_layer_activations
from memory import with_peak
from scipy.sparse import csr_array, diags_array
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS, Matrix, Pair, activations, sparse_codes

CHUNK = 4096


def in_chunks(a: Matrix, b: Matrix) -> Iterator[Pair]:
    return ((a[top : top + CHUNK], b[top : top + CHUNK]) for top in range(0, len(a), CHUNK))


def numpy_pearson(a: Matrix, b: Matrix) -> Matrix:
    """Sums and products, chunk by chunk in float64."""
    products, sums, squares = np.zeros((a.shape[1], b.shape[1])), [0, 0], [0, 0]
    for chunk in in_chunks(a, b):
        left, right = (side.astype(float) for side in chunk)
        products += left.T @ right
        for at, side in enumerate((left, right)):
            sums[at] += side.sum(0)
            squares[at] += np.einsum("ij,ij->j", side, side)
    norms = [
        np.sqrt(square - total**2 / len(a)) for square, total in zip(squares, sums, strict=True)
    ]
    return (products - np.outer(*sums) / len(a)) / np.outer(*norms)


def scipy_nearest(a: csr_array, b: csr_array) -> Pair:
    """Normalise, multiply and take the maxima."""
    a, b = (side @ diags_array((side * side).sum(0) ** -0.5) for side in (a, b))
    similarity = a.T @ b
    if isinstance(similarity, np.ndarray):
        return np.abs(similarity).max(1), np.abs(similarity).max(0)
    return similarity.max(1).toarray().ravel(), similarity.max(0).toarray().ravel()


def nearest(a: Matrix, b: Matrix, metric: str = "pearson") -> Pair:
    return ci.nearest(a, b, metric=metric)[1::2]


def exact_pearson(a: Matrix, b: Matrix) -> Matrix:
    """Centred first, as sums of products lose digits in nearly constant units."""
    return numpy_pearson(a - a.mean(0, float), b - b.mean(0, float))


def maxima(a: Matrix, b: Matrix) -> Pair:
    similarity = np.abs(exact_pearson(a, b))
    return similarity.max(1), similarity.max(0)


def best_total(a: Matrix, b: Matrix) -> list[float]:
    similarity = np.abs(exact_pearson(a, b))
    return [similarity[ci.assign(similarity)].mean()]


# Each job has our call, its peer's name and call, and what gives the float64 answer.
BARE = "float32 `A.T @ B`", lambda a, b: (a.T @ b).shape
JOBS: dict[str, tuple[Callable, str, Callable, Callable]] = {
    "nearest": (nearest, *BARE, maxima),
    "match": (lambda a, b: [ci.match(a, b, metric="pearson").score], *BARE, best_total),
    "chunks": (
        lambda a, b: ci.correlation_from_chunks(in_chunks(a, b), metric="pearson"),
        "NumPy in float64",
        numpy_pearson,
        exact_pearson,
    ),
    "sparse nearest": (
        lambda a, b: nearest(a, b, "cosine"),
        "SciPy",
        scipy_nearest,
        lambda a, b: scipy_nearest(a.astype(float), b.astype(float)),
    ),
}
WORKLOADS = {
    "activations": (PAIRS["activations"], ["nearest", "match", "chunks"]),
    "by_columns": (
        lambda rng: tuple(map(np.asfortranarray, PAIRS["activations"](rng))),
        ["nearest"],
    ),
    "gpt2_layer": (lambda rng: first_layer_activations(32_768), ["nearest", "match"]),
    "few_units": (lambda rng: activations(rng, 262_144, 128), ["nearest"]),
    "sparse_and_dense": (
        lambda rng: (sparse_codes(rng, 500_000, 16_384, 1)[0], rng.standard_normal((500_000, 20))),
        ["sparse nearest"],
    ),
    "codes_and_units": (
        lambda rng: (sparse_codes(rng, 200_000, 16_384)[0], activations(rng, 200_000, 768)[0]),
        ["sparse nearest"],
    ),
    "sparse_codes": (PAIRS["sparse_codes"], ["sparse nearest"]),
}
NAMES = [*WORKLOADS, "growth"]


def megabytes(matrix: Matrix | csr_array) -> float:
    is_dense = isinstance(matrix, np.ndarray)
    parts = [matrix] if is_dense else [matrix.data, matrix.indices, matrix.indptr]
    return sum(part.nbytes for part in parts) / 1e6


def rows(name: str, rounds: int) -> Iterator[list[str]]:
    build, jobs = WORKLOADS[name]
    a, b = build(np.random.default_rng(0))
    for job in jobs:
        call, peer_name, peer, exact = JOBS[job]
        extra = with_peak(lambda call=call: call(a, b))[1]
        calls = {"ours": lambda call=call: call(a, b), "peer": lambda peer=peer: peer(a, b)}
        ours, theirs = race(calls, rounds).values()
        pairs = zip(ours.answer, exact(a, b), strict=True)
        error = max(np.abs(found - expected).max() for found, expected in pairs)
        require(error < 1e-12, f"{name}, {job}", error, 0)
        times = [duration(ours.seconds), peer_name, duration(theirs.seconds), ratio(theirs, ours)]
        memory = [f"{extra:.0f} MB", f"{megabytes(a) + megabytes(b):.0f} MB"]
        yield [name, f"{a.shape[0]} x {a.shape[1]}", job, *times, *memory]


def growth(rounds: int) -> Iterator[list[str]]:
    cases = [("nearest", activations, 1024), ("chunks", activations, 1024)]
    for job, build, columns in [*cases, ("sparse nearest", sparse_codes, 16_384)]:
        pairs = {n: build(np.random.default_rng(0), n, columns) for n in (32_768, 327_680)}
        calls = {n: lambda pair=pair, job=job: JOBS[job][0](*pair) for n, pair in pairs.items()}
        few, many = race(calls, rounds).values()
        yield [job, str(columns), duration(few.seconds), duration(many.seconds), ratio(many, few)]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "shape", "job", "ours", "peer", "its time", "speed-up"]
    found = (row for name in names if name in WORKLOADS for row in rows(name, rounds))
    print_table([*header, "extra memory", "inputs"], found)
    if "growth" in names:
        print_table(["job", "columns", "32,768 rows", "327,680 rows", "growth"], growth(rounds))
