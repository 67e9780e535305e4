"""`neighbors` beside faiss's flat index and a bare matrix product."""

import importlib
import os
from collections.abc import Iterator

import corrindex_rs as ci
import numpy as np
from threadpoolctl import threadpool_info
from timing import duration, print_table, race, ratio, require
from workloads import PAIRS, unit

NAMES = ["gpt2", "half_shared", "clustered", "bumps_f32", "square_f32"]
K, THRESHOLD = 10, 0.7

# faiss ships an old OpenBLAS, which would take its slowest kernels on a CPU that it does not know.
for blas in threadpool_info():
    if blas["internal_api"] == "openblas":
        os.environ.setdefault("OPENBLAS_CORETYPE", blas["architecture"])
faiss = importlib.import_module("faiss")


def rows(name: str, rounds: int) -> Iterator[list[str]]:
    a, b = (x.astype(np.float32) for x in PAIRS[name](np.random.default_rng(0)))
    # faiss gets its unit rows and its index for free. It ranks by the signed product.
    queries, index = np.ascontiguousarray(unit(a).T), faiss.IndexFlatIP(len(b))
    index.add(np.ascontiguousarray(unit(b).T))
    of_a = faiss.IndexFlatIP(len(a))
    of_a.add(queries)
    jobs = {
        f"k={K}": (lambda: ci.neighbors(a, b, k=K), lambda: index.search(queries, K)),
        f"one set, k={K}": (lambda: ci.neighbors(a, k=K), lambda: of_a.search(queries, K + 1)),
        f"threshold={THRESHOLD}": (
            lambda: ci.neighbors(a, b, threshold=THRESHOLD),
            lambda: index.range_search(queries, THRESHOLD),
        ),
    }
    calls = {f"{who} {job}": call for job, both in jobs.items() for who, call in enumerate(both)}
    times = race({**calls, "product": lambda: (a.T @ b).shape}, rounds)
    for job in jobs:
        ours, peer, product = times[f"0 {job}"], times[f"1 {job}"], times["product"]
        check(f"{name}, {job}", ours.answer, a, None if "one set" in job else b)
        seconds = (duration(t.seconds) for t in (ours, peer, product))
        yield [name, job, *seconds, ratio(peer, ours), ratio(product, ours)]


def check(job: str, found: ci.Pairs, a: np.ndarray, b: np.ndarray | None) -> None:
    c = np.abs(unit(a.astype(float)).T @ unit((a if b is None else b).astype(float)))
    if b is None:
        np.fill_diagonal(c, -1)
    require(np.allclose(found.similarity, c[found.a, found.b], rtol=0, atol=1e-12), job, found, c)
    if "threshold" in job:
        require(len(found) == (c >= THRESHOLD).sum(), job, len(found), (c >= THRESHOLD).sum())
    else:
        best = np.sort(c)[:, : -K - 1 : -1].ravel()
        require(np.allclose(found.similarity, best, rtol=0, atol=1e-12), job, found, best)


def report(names: list[str], rounds: int) -> None:
    header = [
        "workload",
        "job",
        "`neighbors`",
        "faiss",
        "bare `A.T @ B`",
        "over faiss",
        "over bare",
    ]
    print_table(header, (row for name in names for row in rows(name, rounds)))
