"""Axes to draw on, and names written on them as plain text."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from .._input.arrays import Floats, Indices
from .._wording import printable

# Without these, a name such as "$x$" or "a_b" would be read as a formula or by TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 22
_SMALLEST_FONT = 6
# As multiples of the font size. They are generous, as long names make a layout shrink the axes.
_LINE_HEIGHT, _CHARACTER_WIDTH = 1.6, 0.75
_LEAST_LINE_HEIGHT = 1.25


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    """Return a pyplot figure. Callers who bring their own axes never load pyplot."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def own_or_new(ax: Axes | None) -> Axes:
    """Return the caller's axes, or else those of a new figure."""
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return new_figure().add_subplot() if ax is None else ax


def size_in_points(ax: Axes) -> tuple[float, float]:
    """Return the width and height of `ax`."""
    points_per_pixel = 72 / ax.figure.dpi
    return ax.bbox.width * points_per_pixel, ax.bbox.height * points_per_pixel


def font_size() -> float:
    """Return the size of ordinary text, in points."""
    return float(mpl.rcParams["font.size"])


def name_of(names: Sequence[Any] | None, at: int) -> str:
    """Return a name, or else its position, as one short printable line."""
    return printable(at if names is None else names[at], _LONGEST_NAME)


def length_in_points(axis: Axis) -> float:
    """Return the length of `axis`."""
    return size_in_points(axis.axes)[axis is axis.axes.yaxis]


def room_for_names(axis: Axis, size: float = _SMALLEST_FONT) -> int:
    """Return how many names of this font size fit along `axis`, each on its own line."""
    return max(1, int(length_in_points(axis) / (_LINE_HEIGHT * size)))


def write_names(
    axis: Axis,
    names: Sequence[Any] | None,
    order: Sequence[int] | Indices,
    places: Floats | None = None,
    share: float = 1,
) -> None:
    """Put the names of `order` at 0, 1, 2 and so on: smaller if need be, or else only some.

    With `places`, they go there, in this `share` of the axis, and as close together as can be read.
    """
    spacing = _LINE_HEIGHT if places is None else _LEAST_LINE_HEIGHT
    lines = share * length_in_points(axis) / spacing
    is_crowded = len(order) > max(1, lines / _SMALLEST_FONT)
    most = lines / (font_size() if places is None else _SMALLEST_FONT)
    step = math.ceil(len(order) / max(1, int(most))) if is_crowded else 1
    texts = [name_of(names, at) for at in order[::step]]
    room = share * length_in_points(axis) / len(texts)
    size = min(font_size(), room / spacing)
    is_turned = axis is axis.axes.xaxis and max(map(len, texts)) * _CHARACTER_WIDTH * size > room
    ticks = range(0, len(order), step) if places is None else places[::step]
    axis.set_ticks(ticks, texts, size=size, rotation=90 * is_turned, **LITERAL)


def legend_above(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend on one line above the right end of `ax`, where it covers nothing."""
    place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(handles, labels, ncols=len(labels), frameon=False, **place)
