"""A similarity matrix of any size, shrunk to a picture without being stored."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._api.index import correlation_of
from .._api.options import DISTANCES
from .._input.arguments import Argument, read
from .._input.arrays import Floats, Indices, phases, widened
from .._input.components import Model, Operand
from .._input.operands import operand

_TILE = 1024
# A small group may take this share of the cells, so that a huge one cannot squeeze it out.
_LEAST_SHARE = 0.15
# The pairs may take this share of an axis, to have room for their names.
SHARE_FOR_NAMES = 0.8


class Grid(NamedTuple):
    """How many `cells` there is room for along an axis, and the `most` components on either."""

    cells: int
    most: int
    # Whether each pair has a cell of its own, whatever the others share.
    whole_pairs: bool = False

    def step(self, group: Indices) -> int:
        """Return how many components of `group` share a cell."""
        return math.ceil(min(self.most, len(group) / _LEAST_SHARE) / self.cells) or 1


class Layout:
    """One side's components along an axis. No cell holds components of two groups.

    Cell ``i`` holds ``order[edges[i]:edges[i + 1]]``, and `bounds` delimits the groups likewise.
    A cell is drawn ``widths[i]`` wide. `share` is what the pairs need of the axis to be named, or
    0 if they are too many for that.
    """

    def __init__(
        self, grid: Grid, matched: Indices, unmatched: Indices, dead: Indices, share: float
    ) -> None:
        groups = matched, unmatched, dead
        self.order = np.concatenate(groups)
        self.bounds = np.cumsum([0, *map(len, groups)])
        # Wider cells for the pairs leave less room for the others.
        grid = grid._replace(cells=max(1, int(grid.cells * (1 - share)))) if share else grid
        steps = [1 if grid.whole_pairs else grid.step(matched), *map(grid.step, groups[1:])]
        starts = map(np.arange, self.bounds, self.bounds[1:], steps)
        self.edges = np.concatenate([*starts, [len(self.order)]])
        self.cells = len(self.edges) - 1
        self.is_pooled = self.cells < len(self.order)
        self.widths = np.ones(self.cells, np.int64)
        self.names_pairs = share > 0
        if self.names_pairs:
            others = self.cells - len(matched)
            self.widths[: len(matched)] = max(
                1, math.ceil(share / (1 - share) * others / len(matched))
            )
        elif self.is_pooled and len(matched):
            # A few pairs among very many components would be too thin to see.
            self.widths[: len(matched)] = max(1, int(_LEAST_SHARE * self.cells / len(matched)))

    def coordinates(self, positions: Indices | Floats) -> Floats:
        """Return where these positions in `order` begin, in the coordinates of the image."""
        return np.asarray(np.interp(positions, self.edges, np.cumsum([-0.5, *self.widths])))

    def tiles(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Yield runs of live components, with the cells that they fall in and where each starts."""
        live = self.bounds[2]
        for start in range(0, live, _TILE):
            positions = np.arange(start, min(start + _TILE, live))
            cells = self.edges.searchsorted(positions, "right") - 1
            yield self.order[positions], *np.unique(cells, return_index=True)


def pooled_similarity(
    a: Argument, b: Argument, rows: Layout, columns: Layout, metric: str, signed: bool
) -> Floats:
    """Return the largest similarity in each cell, and NaN in those of dead components."""
    image = np.full((rows.cells, columns.cells), np.nan)
    choose_a, choose_b = _chooser(a, metric), _chooser(b, metric)
    for of_a, row_cells, row_starts in rows.tiles():
        left = choose_a(of_a)
        for of_b, column_cells, column_starts in columns.tiles():
            right = choose_b(of_b)
            tile = correlation_of(left, right, "cosine" if metric in DISTANCES else metric)
            largest = np.maximum.reduceat(tile.real if signed else abs(tile), column_starts, 1)
            cells = np.ix_(row_cells, column_cells)
            image[cells] = np.fmax(image[cells], np.maximum.reduceat(largest, row_starts, 0))
    return image


def _chooser(side: Argument, metric: str) -> Callable[[Indices], Operand]:
    """Return what gives some live components of a side."""
    table = side.modes[0]
    if not side.form and hasattr(table.values, "tocsc") and table.axes[0].order is None:
        from scipy import sparse

        matrix, order = table.values.tocsc(), table.axes[1].order
        if metric in DISTANCES:
            is_origin = (matrix != 0).sum(0).reshape(1, -1) == 0
            matrix = sparse.vstack([matrix, sparse.csc_matrix(is_origin)], "csc")

        def of_sparse(live: Indices) -> Operand:
            columns = matrix[:, live if order is None else order[live]]
            return operand(read(columns, side.name), metric)

        return of_sparse
    parts = side.arrays(metric)

    def of_dense(live: Indices) -> Operand:
        modes = [parts[at][:, live] for at in side.compared]
        if metric in DISTANCES:
            # The origin gets a direction of its own: `match` finds it like itself and nothing else.
            is_point = np.all([part[:, live].any(0) for part in parts], 0)
            modes = [np.vstack([mode * is_point, ~is_point]) for mode in modes]
        if not side.form:
            return modes[0]
        if side.weights is None:
            return Model(modes, None, [])
        # The origin keeps the direction that it was just given, whatever its weight.
        signs = phases(widened(parts[-1][0, live]))
        return Model(modes, np.where(is_point, signs, 1) if metric in DISTANCES else signs, [])

    return of_dense
