"""`neighbors` beside faiss's flat index and a bare matrix product, and beside sparse_dot_topn."""

import importlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import corrindex_rs as ci
import numpy as np
from numpy.random import Generator
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_info
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS, unit

K, THRESHOLD = 10, 0.7
SPARSE_THRESHOLD = 0.3
# A partner within this of the least similarity that counts is as good as the one that has it.
TIE = 1e-12
# The sparse answers are checked for this many columns, as the whole matrix would not fit.
CHECKED_COLUMNS = 500


def uniform(rng: Generator, count: int, length: int, non_zeros: int) -> sparse.csr_array:
    """Rows with non-zeros anywhere."""
    shape, density = (count, length), non_zeros / length
    return sparse.random_array(shape, density=density, rng=rng, format="csr", dtype=np.float32)


def tokens(
    rng: Generator, count: int, length: int, non_zeros: int, *, power: float, is_weighted: bool
) -> sparse.csr_array:
    """Rows of tokens whose frequencies fall by Zipf's law, as ones or weighted by their rarity."""
    frequencies = np.arange(1, length + 1) ** -power
    frequencies /= frequencies.sum()
    drawn = rng.choice(length, count * non_zeros, p=frequencies).astype(np.int32)
    owners = np.repeat(np.arange(count, dtype=np.int32), non_zeros)
    matrix = sparse.csr_array((np.ones(len(drawn), np.float32), (owners, drawn)), (count, length))
    matrix.data[:] = -np.log(frequencies[matrix.indices]) * matrix.data if is_weighted else 1
    return matrix


# Each makes one set, with a component in each row, as sparse_dot_topn takes it.
SPARSE: dict[str, Callable[[Generator], sparse.csr_array]] = {
    "very_sparse": lambda rng: uniform(rng, 100_000, 100_000, 10),
    "very_sparse_wide": lambda rng: uniform(rng, 200_000, 400_000, 10),
    "words": lambda rng: tokens(rng, 10_000, 50_000, 30, power=1.0, is_weighted=True),
    "graph": lambda rng: tokens(rng, 100_000, 100_000, 8, power=0.6, is_weighted=False),
}
DENSE = ["gpt2", "half_shared", "clustered", "bumps_f32", "square_f32"]
NAMES = [*DENSE, *SPARSE]

# faiss ships an old OpenBLAS, which would take its slowest kernels on a CPU that it does not know.
for blas in threadpool_info():
    if blas["internal_api"] == "openblas":
        os.environ.setdefault("OPENBLAS_CORETYPE", blas["architecture"])
faiss = importlib.import_module("faiss")


class Job(NamedTuple):
    """What is asked for: the best `K` partners, or all that reach a threshold."""

    is_one_set: bool = False
    threshold: float | None = None

    def __str__(self) -> str:
        """Name the job as the table does."""
        wanted = f"k={K}" if self.threshold is None else f"threshold={self.threshold}"
        return f"one set, {wanted}" if self.is_one_set else wanted

    def run(self, a: object, b: object) -> ci.Pairs:
        """Do the job with `neighbors`."""
        k = K if self.threshold is None else None
        return ci.neighbors(a, None if self.is_one_set else b, k=k, threshold=self.threshold)


def dense_rows(name: str, rounds: int) -> Iterator[list[str]]:
    a, b = (x.astype(np.float32) for x in PAIRS[name](np.random.default_rng(0)))
    # faiss gets its unit rows and its index for free. It ranks by the signed product.
    queries, index = np.ascontiguousarray(unit(a).T), faiss.IndexFlatIP(len(b))
    index.add(np.ascontiguousarray(unit(b).T))
    of_a = faiss.IndexFlatIP(len(a))
    of_a.add(queries)
    peers = {
        Job(): lambda: index.search(queries, K),
        Job(is_one_set=True): lambda: of_a.search(queries, K + 1),
        Job(threshold=THRESHOLD): lambda: index.range_search(queries, THRESHOLD),
    }
    calls = {f"ours {job}": partial(job.run, a, b) for job in peers}
    calls |= {f"faiss {job}": peer for job, peer in peers.items()}
    times = race({**calls, "product": lambda: (a.T @ b).shape}, rounds)
    for job in peers:
        ours, peer, product = times[f"ours {job}"], times[f"faiss {job}"], times["product"]
        other = a if job.is_one_set else b
        exact = without_selves(job, unit(a.astype(float)).T @ unit(other.astype(float)))
        check(name, job, ours.answer, exact)
        # Each peer is judged by the similarity that it ranks by.
        faiss_recall = recall(job, faiss_choice(job, peer.answer, exact.shape), exact)
        rough = without_selves(job, unit(a).T @ unit(other))
        product_recall = recall(job, best_of(job, sizes(rough)), sizes(exact))
        yield [
            *(name, str(job), duration(ours.seconds)),
            *(duration(peer.seconds), faiss_recall, duration(product.seconds), product_recall),
            *(ratio(peer, ours), ratio(product, ours)),
        ]


def sparse_rows(name: str, rounds: int) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    # sparse_dot_topn gets its unit rows for free, and the transposes that it would have to make.
    a, b = (unit_rows(SPARSE[name](rng)) for _ in "ab")
    for job in [Job(), Job(is_one_set=True), Job(threshold=SPARSE_THRESHOLD)]:
        other = a if job.is_one_set else b
        ours = partial(job.run, a.T, b.T)
        # It has no search by a threshold alone, so it is told the most partners that reach it.
        most = K + job.is_one_set if job.threshold is None else np.bincount(ours().a).max()
        peer = partial(
            sp_matmul_topn,
            *(sparse.csr_matrix(a), sparse.csr_matrix(other.T), int(most)),
            threshold=job.threshold,
            sort=True,
            n_threads=ci.get_num_threads(),
        )
        times = race({"ours": ours, "peer": peer}, rounds)
        first = unit_rows(a[:CHECKED_COLUMNS].astype(float))
        exact = without_selves(job, (first @ unit_rows(other.astype(float)).T).toarray())
        exact[first.count_nonzero(axis=1) == 0] = -np.inf
        exact[:, other.count_nonzero(axis=1) == 0] = -np.inf
        check(name, job, times["ours"].answer, exact)
        # It lists no partner whose similarity is zero, which is not held against it.
        exact[exact == 0] = -np.inf
        chosen = times["peer"].answer[:CHECKED_COLUMNS].toarray() != 0
        yield [
            *(name, str(job), duration(times["ours"].seconds), duration(times["peer"].seconds)),
            *(recall(job, chosen, exact), ratio(times["peer"], times["ours"])),
        ]


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    norms = np.sqrt(matrix.power(2).sum(axis=1))
    scaled = matrix.copy()
    scaled.data /= np.repeat(norms, np.diff(matrix.indptr))
    return scaled


def without_selves(job: Job, correlations: np.ndarray) -> np.ndarray:
    """Minus infinity stands for a pair that cannot be chosen."""
    if job.is_one_set:
        np.fill_diagonal(correlations, -np.inf)
    return correlations


def sizes(correlations: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(correlations), abs(correlations), -np.inf)


def best_of(job: Job, similarities: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs that the job asks for."""
    if job.threshold is not None:
        return similarities >= job.threshold
    chosen = np.zeros(similarities.shape, bool)
    np.put_along_axis(chosen, np.argpartition(similarities, -K)[:, -K:], True, axis=1)
    return chosen & np.isfinite(similarities)


def faiss_choice(job: Job, answer: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask of the pairs that faiss has found."""
    chosen = np.zeros(shape, bool)
    if job.threshold is None:
        np.put_along_axis(chosen, answer[1], True, axis=1)
    else:
        starts, _, partners = answer
        chosen[np.repeat(np.arange(shape[0]), np.diff(starts.astype(int))), partners] = True
    return chosen


def recall(job: Job, chosen: np.ndarray, similarities: np.ndarray) -> str:
    """Return the share of the true pairs that are `chosen`, where any of tied partners will do."""
    true = best_of(job, similarities)
    if not true.any():
        return "no pairs"
    least = np.where(true, similarities, np.inf).min(axis=1, keepdims=True)
    hits = np.minimum((chosen & (similarities >= least - TIE)).sum(axis=1), true.sum(axis=1))
    # It is rounded down, so that 100% means every pair.
    return f"{1000 * hits.sum() // true.sum() / 10:g}%"


def check(name: str, job: Job, found: ci.Pairs, correlations: np.ndarray) -> None:
    """Check the pairs of the first components, which have these `correlations`."""
    label, similarities = f"{name}, {job}", sizes(correlations)
    count = np.searchsorted(found.a, len(similarities))
    a, b, ours = found.a[:count], found.b[:count], found.similarity[:count]
    require(np.allclose(ours, similarities[a, b], rtol=0, atol=TIE), label, found, similarities)
    rows, columns = np.nonzero(best_of(job, similarities))
    require(count == len(rows), label, count, len(rows))
    best = similarities[rows, columns]
    best = best[np.lexsort((-best, rows))]
    require(np.allclose(ours, best, rtol=0, atol=TIE), label, found, best)


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "job", "`neighbors`"]
    if dense := [name for name in names if name in DENSE]:
        peers = ["faiss", "recall", "bare `A.T @ B`", "recall", "over faiss", "over bare"]
        print_table(header + peers, (row for name in dense for row in dense_rows(name, rounds)))
    if others := [name for name in names if name in SPARSE]:
        peers = ["sparse_dot_topn", "recall", "speed-up"]
        print_table(header + peers, (row for name in others for row in sparse_rows(name, rounds)))
