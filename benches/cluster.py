"""`corr_index` and `match` on a local Dask cluster, beside one process with the same cores."""

import itertools

import corrindex_rs as ci
import dask.array as da
import numpy as np
from certificate import certify
from distributed import Client, LocalCluster
from timing import duration, print_table, race, ratio, require
from workloads import Matrix, half_shared, planted, single, unrelated

# Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
ROWS, CHUNKS = 768, 4
WORKLOADS = {
    "small": (unrelated, 64),
    "unrelated": (unrelated, 8192),
    "unrelated_32k": (unrelated, 32_768),
    "copy_32k": (planted, 32_768),
    "match_32k": (half_shared, 32_768),
}
NAMES = list(WORKLOADS)


def spread(client: Client, matrix: Matrix, chunks: int) -> da.Array:
    """`matrix` in the workers' memory, with its column chunks dealt out in turn."""
    pieces = zip(np.hsplit(matrix, chunks), itertools.cycle(client.nthreads()))
    return da.hstack(
        [
            da.from_delayed(client.scatter(piece, [home], hash=False), piece.shape, piece.dtype)
            for piece, home in pieces
        ]
    )


def row(client: Client, name: str, rounds: int) -> list[str]:
    build, columns = WORKLOADS[name]
    pair = single(build(np.random.default_rng(0), ROWS, columns))
    remote = [spread(client, matrix, CHUNKS) for matrix in pair]
    call = ci.match if name.startswith("match") else ci.corr_index
    calls = {"process": lambda: call(*pair), "cluster": lambda: call(*remote)}
    process, cluster = race(calls, rounds).values()
    if call is ci.match:
        certify(name, *pair, cluster.answer)
    else:
        require(abs(cluster.answer - process.answer) < 1e-12, name, cluster.answer, process.answer)
    return [
        name,
        f"{ROWS} x {columns} float32",
        duration(process.seconds),
        duration(cluster.seconds),
        ratio(cluster, process),
    ]


def report(names: list[str], rounds: int) -> None:
    workers = ci.get_num_threads()
    header = ["workload", "shape", f"one process, {workers} threads", f"{workers} workers", "ratio"]
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        client.run(ci.set_num_threads, 1)
        print_table(header, (row(client, name, rounds) for name in names))
