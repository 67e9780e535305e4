"""One side of a comparison, checked and cut into delayed blocks of whole columns."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from dask import config
from dask.array.core import concatenate
from dask.delayed import delayed
from dask.utils import parse_bytes

from .._input.arguments import Argument
from .._input.arrays import Indices, as_array, as_numbers, require_finite
from .._input.components import Components
from .._input.tables import Table
from .._interop import Axis, is_dask

# On narrower blocks, the work for each task would rival that for its pairs.
_NARROWEST_BLOCK = 4096
# Two wider ones would hold up the rest of their wave.
_WIDEST_BLOCK = 16_384


def read_block(empty: Argument, first: int, *columns: Any, metric: str | None = None) -> Components:
    """Make a block on a worker, from columns of each part of a side that has been emptied."""
    parts = [part._replace(values=cut) for part, cut in zip(empty.parts, columns, strict=True)]
    for part in parts:
        # Checked here, where an error can name a cell by its place in the whole matrix.
        values = as_numbers(as_array(part.values, part.name, first), part.name, "cosine")
        require_finite(values, part.name, first)
    return _with_parts(empty, parts).components(metric)


def _with_parts(side: Argument, parts: list[Table]) -> Argument:
    return side._replace(modes=parts[: len(side.modes)], weights=side.weights and parts[-1])


class Side:
    """A matrix or a CP model, none of which has been computed."""

    def __init__(self, argument: Argument, columns: Indices | None = None) -> None:
        """Take all the components, or these `columns` of them, where -1 stands for zeros."""
        self.parts = [_taken(_in_component_order(part), columns) for part in argument.parts]
        self.nbytes = sum(part.nbytes for part in self.parts)
        # Workers need only each part's name and the order of its rows.
        empty = [Table(p.name, None, [Axis(order=p.axes[0].order)]) for p in argument.parts]
        self.empty = _with_parts(argument, empty)
        # What has the same shapes and types gets the same checks as input in memory.
        zeros = (
            np.broadcast_to(np.zeros((), part.dtype), (given.shape[0], part.shape[1]))
            for part, given in zip(self.parts, argument.parts, strict=True)
        )
        self.outline = argument.assembled(list(map(as_numbers, zeros, (t.name for t in empty))))

    def block_edges(self, least: int = 0) -> list[int]:
        """Follow the column chunks of the largest part, but join narrow ones and split wide ones.

        Unless that part is one chunk, there are four blocks or `least`, if it has the columns.
        """
        total, size = self.parts[0].shape[1], parse_bytes(config.get("array.chunk-size"))
        largest = max(filter(is_dask, self.parts), key=lambda part: part.nbytes, default=None)
        is_whole = largest is None or largest.npartitions == 1
        share = total if is_whole else math.ceil(total / max(least, 4))
        widest = max(1, min(_WIDEST_BLOCK, size * total // self.nbytes, share))
        narrowest = min(_NARROWEST_BLOCK, math.ceil(widest / 2))
        edges = [0]
        for end in [total] if largest is None else itertools.accumulate(largest.chunks[1]):
            start, width = edges[-1], end - edges[-1]
            if width >= narrowest or (width and end == total):
                pieces = math.ceil(width / widest)
                edges += [start + width * at // pieces for at in range(1, pieces + 1)]
        return edges

    def blocks(self, edges: list[int], read: Callable[..., Any] | None = None) -> list[Any]:
        """Return the delayed components between each two `edges`, or what `read` makes of them.

        `read` takes the arguments of `read_block`.
        """
        # As a partial, the reader is one opaque object to Dask.
        reader = delayed(partial(read or read_block, self.empty))
        return list(map(reader, edges[:-1], *(_columns(part, edges) for part in self.parts)))


def _taken(part: Any, columns: Indices | None) -> Any:
    if columns is None:
        return part
    zeros = np.zeros((part.shape[0], 1), part.dtype)
    # Under query planning, NumPy would hand a Dask array to a function for the other kind.
    join_arrays: Any = concatenate if is_dask(part) else np.concatenate
    return join_arrays([part, zeros], 1)[:, np.where(columns < 0, part.shape[1], columns)]


def _in_component_order(part: Table) -> Any:
    """Return a part's values, with its columns in their joined order."""
    order = part.axes[1].order
    values = part.values if is_dask(part.values) else as_array(part.values, part.name)
    return values if order is None else values[:, order]


def _columns(part: Any, edges: list[int]) -> list[Any]:
    """Return the whole columns between each two `edges`, as arrays or delayed arrays."""
    spans = list(itertools.pairwise(edges))
    if not is_dask(part):
        return [part[:, start:stop] for start, stop in spans]
    widths = tuple(stop - start for start, stop in spans)
    return list(part[:, edges[0] : edges[-1]].rechunk((-1, widths), method="tasks").to_delayed()[0])
