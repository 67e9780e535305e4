"""Running the core's tasks on the current scheduler."""

import math
from collections.abc import Callable
from typing import Any

from dask import config
from dask.base import annotate, compute, get_scheduler, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT
from dask.utils import parse_bytes

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .blocks import Side, read_block

# A strip is at most this many of Dask's chunks, and this share of a worker's memory.
_CHUNKS_IN_STRIP = 16
_SHARE_OF_MEMORY = 1 / 8


def cluster(
    A: Argument, B: Argument, metric: str, as_points: bool = False, needs_sizes: bool = False
) -> _rust.Cluster:
    """Return two sides as the binding takes them. Nothing is computed until it is asked."""
    slots, memory = _capacity()
    a = Side(A)
    b = a if B is A else Side(B)
    is_complex = _rust.check_shapes(a.outline, b.outline, metric)
    # With this many blocks of each side, a round has two tasks for every slot.
    least = math.ceil(math.sqrt(2 * slots))

    def prepare(empty: Argument, first: int, *columns: Any) -> _rust.Block:
        components = read_block(empty, first, *columns, metric=None if needs_sizes else metric)
        return _rust.Block.prepare(components, metric, empty.name == "B", is_complex, as_points)

    left = _Strips(a, least, memory, prepare)
    right = left if b is a else _Strips(b, least, memory, prepare)

    def run(tasks: list[tuple[int, int, bytes]]) -> Any:
        first, second = tasks[0][0] // left.width, tasks[0][1] // right.width
        left.hold({first, second} if left is right else {first})
        right.hold({first, second} if left is right else {second})
        answer = delayed(_answer)
        homes, replies = left.homes(first), []
        for i, j, request in tasks:
            with annotate(**homes[i % left.width]):
                replies.append(answer(left.block(i), right.block(j), request))
        # The requests hold prices, which Dask would take for data that was sent by mistake.
        with config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return compute(*replies)  # type: ignore[no-untyped-call]

    layouts = [(side.edges, side.width) for side in (left, right)]
    return _rust.Cluster(run, layouts, slots, is_complex)


def _answer(a: _rust.Block, b: _rust.Block, request: bytes) -> bytes:
    return a.answer(b, request)


def _client() -> Any:
    """Return the client of a cluster, or None under any other scheduler."""
    client = getattr(get_scheduler(), "__self__", None)  # type: ignore[no-untyped-call]
    return client if hasattr(client, "scheduler_info") else None


def _capacity() -> tuple[int, float]:
    """Return how many tasks can run at once, and the bytes that a strip may take."""
    memory = _CHUNKS_IN_STRIP * parse_bytes(config.get("array.chunk-size"))
    if (client := _client()) is None:
        return config.get("num_workers", None) or CPU_COUNT, memory
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    limits = [worker["memory_limit"] for worker in workers if worker["memory_limit"]]
    slots = sum(worker["nthreads"] for worker in workers) or CPU_COUNT
    return slots, min([memory, *(_SHARE_OF_MEMORY * limit for limit in limits)])


class _Strips:
    """The blocks of one side. Those of a strip stay prepared on the workers while it is needed."""

    def __init__(self, side: Side, least: int, memory: float, prepare: Callable[..., Any]) -> None:
        self.side, self.edges, self.prepare = side, side.block_edges(least), prepare
        self.width = max(least, int(memory * (len(self.edges) - 1) / side.nbytes))
        self.held: dict[int, Any] = {}
        self.placed: dict[int, list[dict[str, Any]]] = {}

    def hold(self, strips: set[int]) -> None:
        """Release all other strips, and then prepare these."""
        self.held = {strip: blocks for strip, blocks in self.held.items() if strip in strips}
        for strip in strips - self.held.keys():
            edges = self.edges[strip * self.width : (strip + 1) * self.width + 1]
            blocks = self.side.blocks(edges, self.prepare)
            self.placed.pop(strip, None)
            self.held[strip] = persist(*blocks)  # type: ignore[no-untyped-call]

    def homes(self, strip: int) -> list[dict[str, Any]]:
        """Return where the tasks of each block of a held strip should run, as annotations.

        Left to itself, Dask copies the blocks of both sides to every worker. If they are spread
        evenly, those of this side need not move.
        """
        if strip not in self.placed:
            self.placed[strip] = self._placed(self.held[strip])
        return self.placed[strip]

    @staticmethod
    def _placed(blocks: Any) -> list[dict[str, Any]]:
        client = _client()
        if client is not None:
            from distributed import futures_of

            futures = futures_of(blocks)  # type: ignore[no-untyped-call]
            for future in futures:
                # This waits for it. Dask's `wait` would need the client to be the default one.
                future.exception()
            holders = client.who_has(futures)
            homes = [list(holders.get(block.key, ()))[:1] for block in blocks]
            loads = [
                homes.count([worker]) / threads for worker, threads in client.nthreads().items()
            ]
            if all(homes) and max(loads) <= 1.25 * min(loads):
                return [{"workers": home, "allow_other_workers": True} for home in homes]
        return [{}] * len(blocks)

    def block(self, at: int) -> Any:
        """Return a delayed block of a strip that is held."""
        return self.held[at // self.width][at % self.width]
