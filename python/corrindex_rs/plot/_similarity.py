"""The heat map of similarities, in matched order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from .._api.match import Match
from .._api.options import DISTANCES
from .._api.pairs import mean_distance
from .._input.arguments import ComponentsLike
from .._input.arrays import Floats
from ._canvas import LITERAL, font_size, own_or_new, room_for_names, size_in_points, write_names
from ._pairs import closeness, matched
from ._pooling import SHARE_FOR_NAMES, Grid, Layout, pooled_similarity

# A smaller cell could fall between two pixels, once a layout has shrunk the axes.
_CELL_POINTS, _CELL_PIXELS = 1.5, 2
_DEAD_COLOUR = "0.75"
_MEANINGS = {
    "cosine": "cosine similarity",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
}


def similarity(
    A: ComponentsLike,
    B: ComponentsLike,
    *,
    ax: Axes | None = None,
    match: Match | None = None,
    colorbar: bool = True,
    **options: Any,
) -> Axes:
    """Draw the similarity of every component of `A` to every one of `B`, pairs on the diagonal.

    Unmatched components follow the pairs, and dead ones come last, in grey. Where the axes have
    no room for every component, a cell shows the largest similarity in a block of them, and the
    pairs are sorted from best to worst. A few pairs among many components, as against a catalogue,
    get wider cells and keep their names. The N x K matrix is never stored.

    Parameters
    ----------
    A, B
        As in `corrindex_rs.match`. `A` gives the rows.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    match : Match, optional
        The pairs, if they have been found already. Its own options then decide the colours.
    colorbar : bool, default True
        Whether to draw the colour scale beside the axes.
    **options
        Those of `corrindex_rs.match`. ``metric``, ``signed`` and ``skip_mode`` decide the colours,
        and the others only choose the pairs.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = similarity([[1, 0], [0, 1]], [[0, 4], [2, 3]], ax=Figure().add_subplot())
    >>> ax.images[0].get_array().round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    a, b, found = matched(A, B, match, options)
    ax = own_or_new(ax)
    cells = min(min(size_in_points(ax)) / _CELL_POINTS, min(ax.bbox.size) / _CELL_PIXELS)
    grid = Grid(max(1, int(cells)), max(a.rank, b.rank))
    # Pooled in any other order, a poor pair would hide behind a good neighbour.
    shares = _share(ax.yaxis, found, a.rank), _share(ax.xaxis, found, b.rank)
    has_room = len(found.a) <= grid.cells / 3
    grid = grid._replace(whole_pairs=has_room)
    is_sorted = not has_room and grid.step(found.a) > 1
    pairs = np.argsort(-closeness(found), kind="stable") if is_sorted else slice(None)
    rows = Layout(grid, found.a[pairs], found.unmatched_a, found.dead_a, shares[0] * has_room)
    columns = Layout(grid, found.b[pairs], found.unmatched_b, found.dead_b, shares[1] * has_room)
    shown, signed = "cosine" if found.metric in DISTANCES else found.metric, found.signed
    values = pooled_similarity(a, b, rows, columns, found.metric, signed)

    colours = colormaps["RdBu_r" if signed else "viridis"].with_extremes(bad=_DEAD_COLOUR)
    image = ax.imshow(
        values.repeat(rows.widths, 0).repeat(columns.widths, 1),
        colours,
        vmin=-1 if signed else 0,
        vmax=1,
        aspect="auto",
        origin="upper",
        interpolation="nearest",
    )
    if colorbar:
        meaning = f"{'' if signed else 'absolute '}{_MEANINGS[shown]}"
        if rows.is_pooled or columns.is_pooled:
            meaning += "\n(the largest in each block)"
        ax.figure.colorbar(image, ax=ax).set_label(meaning, **LITERAL)
    ax.grid(False)
    # Behind the image, the frame sets off the outermost cells without covering them.
    for spine in ax.spines.values():
        spine.set(visible=True, linewidth=2, zorder=image.get_zorder() - 1)
    notes = " with the weight penalty" * found.weight_penalty + ", best pairs first" * is_sorted
    ax.set_title(_headline(found) + notes, **LITERAL)
    _describe(ax.yaxis, "A", rows, a.names)
    _describe(ax.xaxis, "B", columns, b.names)
    if not any(side.is_pooled or side.names_pairs for side in (rows, columns)):
        _write_values(ax, values, signed)
    return ax


def _headline(found: Match) -> str:
    """Return the score or, under a distance, the mean distance, of which cosines say little."""
    if found.distance is None:
        return f"Score {found.score:.4f}"
    if not len(found.distance):
        return "No pairs"
    return f"Mean distance {mean_distance(found.distance):.4g}"


def _share(axis: Axis, found: Match, count: int) -> float:
    """Return what the pairs need of an axis for their names, or 0 if they need no help."""
    share = min(len(found.a) / room_for_names(axis, font_size()), SHARE_FOR_NAMES)
    return share if count > room_for_names(axis) and len(found.a) < share * count else 0


def _describe(axis: Axis, side: str, layout: Layout, names: Sequence[Any] | None) -> None:
    """Give an axis its ticks, its label and the lines between its groups."""
    total = len(layout.order)
    if layout.names_pairs:
        pairs = layout.bounds[1]
        edges = layout.coordinates(np.arange(pairs + 1))
        share = (edges[-1] - edges[0]) / layout.widths.sum()
        write_names(axis, names, layout.order[:pairs], (edges[:-1] + edges[1:]) / 2, share)
    elif layout.is_pooled:
        most = max(1, room_for_names(axis, font_size()) // 3)
        locator = MaxNLocator(most, steps=[1, 2, 5], integer=True)
        positions = np.array([at for at in locator.tick_values(0, total) if 0 <= at <= total])
        axis.set_ticks(layout.coordinates(positions), [f"{at:,.0f}" for at in positions], **LITERAL)
    else:
        write_names(axis, names, layout.order)
    sizes = zip(np.diff(layout.bounds), ("matched", "unmatched", "dead"), strict=True)
    groups = ", ".join(f"{size:,} {group}" for size, group in sizes if size)
    axis.set_label_text(f"{side}: {groups}", **LITERAL)
    rule = axis.axes.axvline if axis is axis.axes.xaxis else axis.axes.axhline
    if 0 < (pairs := layout.bounds[1]) < layout.bounds[2]:
        rule(float(layout.coordinates(pairs)), color=_DEAD_COLOUR, linewidth=0.8, linestyle="--")


def _write_values(ax: Axes, values: Floats, signed: bool) -> None:
    """Write each cell's value in it, if there is room."""
    size = 0.8 * font_size()
    width, height = np.divide(size_in_points(ax), values.shape[::-1])
    if width < 3.2 * size or height < 1.5 * size:
        return
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        is_dark = abs(value) > 0.6 if signed else value < 0.5
        style = {"color": "white" if is_dark else "black", "size": size, **LITERAL}
        ax.text(column, row, f"{round(value, 2) + 0:.2f}", ha="center", va="center", **style)
