"""One side of a comparison, checked and cut into delayed blocks of whole columns."""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask import config
from dask.delayed import delayed
from dask.utils import parse_bytes

from .._arrays import as_array, as_numbers, require_finite
from .._components import Components, count
from .._foreign import Axis, is_dask
from .._inputs import Argument
from .._tables import Table

# On narrower blocks, Dask's cost for each task would outweigh the kernel's.
_NARROWEST_BLOCK = 1024
# Two wider ones would hold up the rest of their round.
_WIDEST_BLOCK = 16_384
_MOST_BLOCKS_IN_STRIP = 16


class Block(NamedTuple):
    """The components of one side from number `first` on."""

    first: int
    components: Components


def _read_block(empty: Argument, metric: str, first: int, *columns: Any) -> Block:
    """Make a block on a worker, from columns of each part of a side that has been emptied."""
    parts = [part._replace(values=own) for part, own in zip(empty.parts, columns, strict=True)]
    for part in parts:
        # Checked here, where an error can name a cell by its place in the whole matrix.
        values = as_numbers(as_array(part.values, part.name, first), part.name, "cosine")
        require_finite(values, part.name, first)
    return Block(first, _with_parts(empty, parts).components(metric))


def _with_parts(side: Argument, parts: list[Table]) -> Argument:
    return side._replace(modes=parts[: len(side.modes)], weights=side.weights and parts[-1])


class Side:
    """A matrix or a CP model, none of which has been computed."""

    def __init__(self, argument: Argument, metric: str) -> None:
        self.parts = list(map(_in_component_order, argument.parts))
        # Workers need only each part's name and the order of its rows.
        empty = [Table(p.name, None, [Axis(order=p.axes[0].order)]) for p in argument.parts]
        self.read = partial(_read_block, _with_parts(argument, empty), metric)
        # What has the same shapes and types gets the same checks as input in memory.
        zeros = (np.broadcast_to(np.zeros((), part.dtype), part.shape) for part in self.parts)
        self.outline = argument.assembled(list(map(as_numbers, zeros, (t.name for t in empty))))

    def is_well_formed(self) -> bool:
        """Return whether every part has rows, and the same number of columns."""
        return all(part.size and part.shape[1] == count(self.outline) for part in self.parts)

    def strips(self) -> list[list[int]]:
        """Return the edges of each strip's blocks. Unless there is one block, no strip has all."""
        edges = _block_edges(self.parts)
        blocks = len(edges) - 1
        strips = min(blocks, max(2, math.ceil(blocks / _MOST_BLOCKS_IN_STRIP)))
        cuts = itertools.pairwise(_even_edges(0, blocks, strips))
        return [edges[first : last + 1] for first, last in cuts]

    def blocks(self, edges: list[int]) -> list[Any]:
        """Return a delayed `Block` between each two `edges`."""
        # As a partial, the reader is one opaque object to Dask.
        read = delayed(self.read)
        columns = (_columns(part, edges) for part in self.parts)
        return list(map(read, edges[:-1], *columns))


def _in_component_order(part: Table) -> Any:
    """Return a part's values, with a known shape and its columns in their joined order."""
    values, order = part.values, part.axes[1].order
    # Finding the sizes changes an array in place.
    values = values.copy().compute_chunk_sizes() if math.isnan(values.size) else values
    return values if order is None else values[:, order]


def _block_edges(parts: list[Any]) -> list[int]:
    """Follow the column chunks of the largest part, but join narrow ones and split wide ones."""
    lazy = [part for part in parts if is_dask(part)]
    total = parts[0].shape[1]
    largest = max(lazy, key=lambda part: part.nbytes, default=None)
    fitting = parse_bytes(config.get("array.chunk-size")) * total // sum(p.nbytes for p in parts)
    # Four blocks or more give every round tasks to run side by side.
    share = total if largest is None or largest.npartitions == 1 else math.ceil(total / 4)
    widest = max(1, min(_WIDEST_BLOCK, fitting, share))
    narrowest = min(_NARROWEST_BLOCK, math.ceil(widest / 2))
    edges = [0]
    for end in [total] if largest is None else itertools.accumulate(largest.chunks[1]):
        width = end - edges[-1]
        if width >= narrowest or (width and end == total):
            edges += _even_edges(edges[-1], end, math.ceil(width / widest))[1:]
    return edges


def _even_edges(start: int, stop: int, pieces: int) -> list[int]:
    return [start + (stop - start) * at // pieces for at in range(pieces + 1)]


def _columns(part: Any, edges: list[int]) -> list[Any]:
    """Return the whole columns between each two `edges`, as arrays or delayed arrays."""
    spans = list(itertools.pairwise(edges))
    if not is_dask(part):
        return [part[:, start:stop] for start, stop in spans]
    widths = tuple(stop - start for start, stop in spans)
    return list(part[:, edges[0] : edges[-1]].rechunk((-1, widths), method="tasks").to_delayed()[0])
