"""Components that are followed along a sequence."""

from __future__ import annotations

import datetime
import math
from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._api.track import Steps, track
from .._api.tracks import Tracks
from .._input.arrays import Indices
from .._wording import counted
from ._canvas import (
    LITERAL,
    font_size,
    legend_above,
    own_or_new,
    room_for_names,
    size_in_points,
    write_names,
)
from ._lanes import lanes_of

# From orange for the weakest to dark blue for the strongest. Yellow would not show on white.
_COLOURS = ListedColormap(mpl.colormaps["plasma"](np.linspace(0.8, 0, 256)))
_INK = "0.15"
_FAINTEST_SIMILARITY = 0.35
# The colours span at least this range, so that noise among good links does not look like a fault.
_LEAST_RANGE = 0.2
# In points.
_WIDEST_LINE, _THINNEST_LINE, _LEAST_DOT_SPACING = 3.0, 0.4, 12
_MOST_STEPS_ALL_NAMED, _MOST_TRACKS_NUMBERED = 16, 30


def tracks(steps: Tracks | Steps, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw the steps from left to right, with a line for each track.

    The colour of a line between two steps is the similarity of its two components. A ring marks
    where a track starts, and a dashed branch leads there from its parent, the fainter the less
    alike they are. A track that has ended leaves its lane to a later one.

    Parameters
    ----------
    steps : Tracks, iterable or mapping
        What `corrindex_rs.track` returned, or what it takes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        Those of `corrindex_rs.track`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = tracks({1: [[1], [1]], 2: [[0, 2], [1, 1]]}, ax=Figure().add_subplot())
    >>> ax.get_ylabel(), [label.get_text() for label in ax.get_xticklabels()]
    ('2 tracks', ['1', '2'])
    """
    if options and isinstance(steps, Tracks):
        raise TypeError(f"the tracks have been found, so {next(iter(options))}= has no effect")
    found = steps if isinstance(steps, Tracks) else track(steps, **options)
    step_count, track_count = found._shape
    first, last = found._spans()
    lanes = lanes_of(first, last, found.parents)
    lane_count = int(lanes.max()) + 1

    ax = own_or_new(ax)
    width, height = size_in_points(ax)
    line_width = float(np.clip(0.5 * height / lane_count, _THINNEST_LINE, _WIDEST_LINE))
    _draw_links(ax, found, lanes, line_width)
    _draw_starts(ax, found, lanes, line_width)
    if min(width / step_count, height / lane_count) >= _LEAST_DOT_SPACING:
        continued = found._continued()
        dots = continued.step, lanes[continued.track]
        ax.scatter(*dots, s=(1.5 * line_width) ** 2, color=_INK, linewidths=0, zorder=3)

    margin = max(0.3, 0.015 * step_count)
    ax.set_xlim(-margin, step_count - 1 + margin)
    ax.set_ylim(lane_count - 0.3, -0.7)
    _name_steps(ax, found._labels, step_count)
    _number_tracks(ax, first, lanes)
    ax.set_xlabel("step", **LITERAL)
    ax.set_ylabel(counted(track_count, "track"), **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _draw_links(ax: Axes, found: Tracks, lanes: Indices, line_width: float) -> None:
    """Join each component to the one that it continues, in the colour of their similarity."""
    continued = found._continued()
    places = lanes[continued.track]
    lowest = min(math.floor(10 * continued.similarity.min(initial=1)) / 10, 1 - _LEAST_RANGE)
    # Where links share a pixel, the weakest is drawn last, and so stays visible.
    order = np.argsort(-continued.similarity, kind="stable")
    links = LineCollection(
        _segments(continued.step, places, places)[order],
        array=continued.similarity[order],
        cmap=_COLOURS,
        norm=Normalize(lowest, 1),
        linewidths=line_width,
        capstyle="projecting",
    )
    ax.add_collection(links)
    bar = ax.figure.colorbar(links, ax=ax, fraction=0.05, pad=0.02)
    bar.set_label("similarity to the step before", **LITERAL)


def _draw_starts(ax: Axes, found: Tracks, lanes: Indices, line_width: float) -> None:
    """Mark where each track starts, and draw the branch from its parent."""
    first, _ = found._spans()
    ring: dict[str, Any] = {"marker": "o", "linestyle": "", "color": _INK, "mfc": "white"}
    ax.plot(first, lanes, markersize=2 * line_width, mew=line_width / 3, zorder=4, **ring)
    handles, labels = [Line2D([], [], **ring)], ["start"]
    if (has_parent := found.parents >= 0).any():
        dashed: dict[str, Any] = {"color": _INK, "linestyle": (0, (3, 2))}
        # Every new track has a parent, but only a similar one has split from it.
        strengths = np.clip(found._parent_similarities[has_parent], _FAINTEST_SIMILARITY, 1) ** 2
        segments = _segments(first, lanes[found.parents], lanes)[has_parent]
        branches = LineCollection(segments, linewidths=line_width / 3, zorder=1, **dashed)
        branches.set_alpha(strengths.tolist())
        ax.add_collection(branches)
        handles.append(Line2D([], [], linewidth=1, **dashed))
        labels.append("from its parent, faint if unlike")
    legend_above(ax, handles, labels)


def _number_tracks(ax: Axes, first: Indices, lanes: Indices) -> None:
    """Write every track's number, or none: those that are left out could not be inferred."""
    ax.set_yticks([])
    lane_count = lanes.max() + 1
    if lane_count == len(lanes) <= room_for_names(ax.yaxis):
        write_names(ax.yaxis, None, np.argsort(lanes))
    elif len(lanes) <= _MOST_TRACKS_NUMBERED and lane_count <= room_for_names(
        ax.yaxis, font_size()
    ):
        above: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
        for number, start in enumerate(zip(first, lanes, strict=True)):
            ax.annotate(str(number), start, size="x-small", **above, **LITERAL)


def _segments(steps: Indices, from_lanes: Indices, to_lanes: Indices) -> Any:
    """Return the lines that arrive at these `steps` from the step before, as pairs of points."""
    return np.stack([steps - 1, from_lanes, steps, to_lanes], axis=1).reshape(-1, 2, 2)


def _name_steps(ax: Axes, labels: Sequence[Hashable] | None, count: int) -> None:
    """Write the steps' labels, or some of them. Steps are evenly spaced, whatever their labels."""
    chosen = np.arange(count)
    if count > _MOST_STEPS_ALL_NAMED:
        ticks = MaxNLocator(8, steps=[1, 2, 5], integer=True).tick_values(0, count - 1)
        chosen = chosen[np.isin(chosen, ticks)]
    names = None if labels is None else [_brief(label) for label in labels]
    write_names(ax.xaxis, names, chosen, chosen.astype(float))


def _brief(label: Hashable) -> Hashable:
    """Leave out a float's rounding noise, and the midnight of a date."""
    if isinstance(label, float | np.floating):
        return f"{label:.7g}"
    if isinstance(label, np.datetime64):
        return str(np.datetime_as_string(label, "auto"))
    if isinstance(label, datetime.datetime):
        return str(label).removesuffix(" 00:00:00")
    return label
