"""One side of a comparison, checked and cut into delayed blocks of whole columns."""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask import config
from dask.delayed import delayed
from dask.utils import parse_bytes

from .._arrays import Array, Indices, as_array, as_numbers
from .._foreign import dask_array, labels_of, row_order
from .._inputs import (
    Components,
    Model,
    SkipMode,
    as_components,
    count,
    cp_parts,
    refuse_batch,
    tables_of,
)

# On narrower blocks, Dask's cost for each task would outweigh the kernel's.
_NARROWEST_BLOCK = 1024
# Two wider ones would hold up the rest of their round.
_WIDEST_BLOCK = 16_384
_MOST_BLOCKS_IN_STRIP = 16


class Block(NamedTuple):
    """The components of one side from number `first` on."""

    first: int
    components: Components


class _Reader(NamedTuple):
    """How a worker makes a block from columns of a side's parts: its modes, then any weights."""

    names: list[str]
    row_orders: dict[int, Indices]
    # The rest is for a CP model.
    modes: int = 0
    skipped: Sequence[int] = ()

    def read(self, first: int, *columns: Any) -> Block:
        parts = [_checked(*named, first) for named in zip(columns, self.names, strict=True)]
        for mode, order in self.row_orders.items():
            parts[mode] = parts[mode][order]
        if not self.modes:
            return Block(first, parts[0])
        weights = parts[-1][0] if len(parts) > self.modes else None
        return Block(first, Model(parts[: self.modes], weights, list(self.skipped)))


def _checked(columns: Any, name: str, first: int) -> Array:
    """Return `columns` as numbers. An error names a cell by its place in the whole matrix."""
    if np.ma.is_masked(columns):
        fault, cells = "masked", np.ma.getmaskarray(columns)
    else:
        columns = as_numbers(columns, name)
        fault, cells = "NaN or infinite", ~np.isfinite(columns)
    if cells.any():
        row, column = np.unravel_index(cells.argmax(), cells.shape)
        raise ValueError(f"{name} has a {fault} value at row {row}, column {first + column}")
    return np.asarray(columns)


class Side:
    """A matrix or a CP model, none of which has been computed."""

    def __init__(self, value: object, name: str, skip_mode: SkipMode) -> None:
        model = cp_parts(value)
        weights, self.tables = model[0] if model else None, tables_of(value)
        names = [f"mode {at} of {name}" for at in range(len(self.tables))] if model else [name]
        modes = list(map(_sized, self.tables, names))
        if weights is not None:
            names.append(f"the weight vector of {name}")
            weights = _sized(weights, names[-1])

        # What has the same shapes and types gets the same checks as input in memory.
        stand_ins = list(map(_stand_in, modes))
        self.outline = as_components(
            (_stand_in(weights), stand_ins) if model else stand_ins[0], name, skip_mode
        )
        if isinstance(self.outline, Model):
            self.reader = _Reader(names, {}, len(modes), self.outline.skipped)
        else:
            refuse_batch(self.outline, name, "nearest", "correlation")
            self.reader = _Reader(names, {})
        self.parts = [mode[:, None] if mode.ndim == 1 else mode for mode in modes]
        if weights is not None:
            self.parts.append(weights[None])

    def join_rows(self, leader: "Side") -> None:
        """Have labelled rows read in the order of those of `leader`."""
        for mode, tables in enumerate(zip(leader.tables, self.tables, strict=False)):
            if mode not in self.reader.skipped:
                wanted, own = (labels_of(table).rows for table in tables)
                order = row_order(wanted, own, (leader.reader.names[mode], self.reader.names[mode]))
                if order is not None:
                    self.reader.row_orders[mode] = order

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
        read = delayed(partial(_Reader.read, self.reader))
        columns = (_columns(part, edges) for part in self.parts)
        return list(map(read, edges[:-1], *columns))


def _sized(value: object, name: str) -> Any:
    """Return a Dask array whose shape is known, or else a NumPy array."""
    if (lazy := dask_array(value)) is None:
        return as_array(value, name)
    # Finding the sizes changes an array in place.
    return lazy.copy().compute_chunk_sizes() if math.isnan(lazy.size) else lazy


def _stand_in(array: Any) -> Any:
    if dask_array(array) is None:
        return array
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def _block_edges(parts: list[Any]) -> list[int]:
    """Follow the column chunks of the largest part, but join narrow ones and split wide ones."""
    lazy = [part for part in parts if dask_array(part) is not None]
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
    if dask_array(part) is None:
        return [part[:, start:stop] for start, stop in spans]
    widths = tuple(stop - start for start, stop in spans)
    return list(part[:, edges[0] : edges[-1]].rechunk((-1, widths), method="tasks").to_delayed()[0])
