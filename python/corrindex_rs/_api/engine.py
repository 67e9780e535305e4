"""The one place that chooses whether this process or Dask's workers compare two sets."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .. import _corrindex_rs as _rust
from .._input.arguments import Argument
from .._input.arrays import Array, Floats, Indices
from .._input.components import Operand
from .._input.operands import can_stream, is_batch, operands
from .options import DISTANCES, Options

if TYPE_CHECKING:
    from .._progress import Report
    from .neighbors import Wanted


class InProcess(NamedTuple):
    """Two sides that this process compares. Its methods are those of the binding's `Cluster`."""

    a: Operand
    b: Operand
    metric: str

    def corr_index(self, progress: Report) -> float:
        """Return the index."""
        return _rust.corr_index(self.a, self.b, self.metric, progress)

    def nearest(
        self, signed: bool, progress: Report
    ) -> tuple[tuple[Indices, Floats], tuple[Indices, Floats]]:
        """Return the partners and the similarities of each side."""
        return _rust.nearest(self.a, self.b, self.metric, signed, progress)

    def neighbors(
        self, wanted: Wanted, is_one_set: bool, progress: Report
    ) -> tuple[Indices, Indices, Floats, Array]:
        """Return the arrays of `Pairs`."""
        searched = None if is_one_set else self.b
        return _rust.neighbors(self.a, searched, self.metric, wanted, progress)

    def match_components(self, options: Options, progress: Report) -> _rust.Match:
        """Return the core's match."""
        return _rust.match_components(self.a, self.b, options, progress)


Engine: TypeAlias = InProcess | _rust.Cluster


def choose_engine(a: Argument, b: Argument, metric: str, *, needs_sizes: bool = False) -> Engine:
    """Return what compares two sides that are no batches.

    `metric` may be a distance. `needs_sizes` forbids rescaling or shifting a column.
    """
    for side in (a, b):
        # A tall Dask array is streamed through this process, as its product is small.
        if side.is_lazy and not can_stream(side, (a.rank, b.rank), metric):
            return on_workers(a, b, metric, needs_sizes=needs_sizes)
    return InProcess(*operands(a, b, metric, needs_sizes=needs_sizes), metric)


def aligns_on_workers(a: Argument, b: Argument) -> bool:
    """Return whether `align` is left to Dask. Its result is as large as `b`, and so stays lazy."""
    return (a.is_lazy or b.is_lazy) and not is_batch(a, b)


def on_workers(a: Argument, b: Argument, metric: str, *, needs_sizes: bool) -> _rust.Cluster:
    """Return the engine that has Dask's workers compare two sides."""
    from .. import _dask

    is_distance = metric in DISTANCES
    return _dask.cluster(a, b, "cosine" if is_distance else metric, is_distance, needs_sizes)
