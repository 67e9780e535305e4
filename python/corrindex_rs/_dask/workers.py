"""Running the core's tasks on the current scheduler."""

import math
from collections.abc import Callable
from typing import Any

from dask import config
from dask.base import compute, get_scheduler, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT
from dask.utils import parse_bytes

from .. import _corrindex_rs as _rust
from .._inputs import Argument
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
        replies = [answer(left.block(i), right.block(j), request) for i, j, request in tasks]
        # The requests hold prices, which Dask would take for data that was sent by mistake.
        with config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return compute(*replies)  # type: ignore[no-untyped-call]

    layouts = [(side.edges, side.width) for side in (left, right)]
    return _rust.Cluster(run, layouts, slots, is_complex)


def _answer(a: _rust.Block, b: _rust.Block, request: bytes) -> bytes:
    return a.answer(b, request)


def _capacity() -> tuple[int, float]:
    """Return how many tasks can run at once, and the bytes that a strip may take."""
    memory = _CHUNKS_IN_STRIP * parse_bytes(config.get("array.chunk-size"))
    client = getattr(get_scheduler(), "__self__", None)  # type: ignore[no-untyped-call]
    if client is None or not hasattr(client, "scheduler_info"):
        return config.get("num_workers", None) or CPU_COUNT, memory
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    limits = [_SHARE_OF_MEMORY * own["memory_limit"] for own in workers if own["memory_limit"]]
    return sum(own["nthreads"] for own in workers) or CPU_COUNT, min([memory, *limits])


class _Strips:
    """The blocks of one side. Those of a strip stay prepared on the workers while it is needed."""

    def __init__(self, side: Side, least: int, memory: float, prepare: Callable[..., Any]) -> None:
        self.side, self.edges, self.prepare = side, side.block_edges(least), prepare
        self.width = max(least, int(memory * (len(self.edges) - 1) / side.nbytes))
        self.held: dict[int, Any] = {}

    def hold(self, strips: set[int]) -> None:
        """Release all other strips, and then prepare these."""
        self.held = {strip: blocks for strip, blocks in self.held.items() if strip in strips}
        for strip in strips - self.held.keys():
            edges = self.edges[strip * self.width : (strip + 1) * self.width + 1]
            blocks = self.side.blocks(edges, self.prepare)
            self.held[strip] = persist(*blocks)  # type: ignore[no-untyped-call]

    def block(self, at: int) -> Any:
        """Return a delayed block of a strip that is held."""
        return self.held[at // self.width][at % self.width]
