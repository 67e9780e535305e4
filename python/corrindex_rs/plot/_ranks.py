"""The figure for choosing a rank."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._api.consensus import Consensus, consensus
from .._input.arguments import ComponentsLike
from .._input.arrays import Floats
from ._canvas import LITERAL, font_size, legend_above, own_or_new, room_for_names

# The share of the distance between two neighbouring ranks over which a rank's dots are spread.
_SPREAD = 0.5
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def ranks(
    by_rank: Mapping[int, Consensus | Iterable[ComponentsLike]],
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw each component's silhouette against the rank, with their mean and their least.

    A silhouette near 1 says that every run finds the component. Choose the highest rank at which
    the least is still high: past the true rank, runs split components or fit noise, each in its own
    way. Rank 1 has no silhouette, and is left out.

    Parameters
    ----------
    by_rank : mapping
        For each rank, its runs as in `corrindex_rs.consensus`, or what that returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        Those of `corrindex_rs.consensus`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> eye = np.eye(4)
    >>> by_rank = {2: [eye[:, :2], eye[:, :2]], 3: [eye[:, :3], eye[:, [0, 1, 3]]]}
    >>> mean, least = ranks(by_rank, ax=Figure().add_subplot()).lines
    >>> least.get_ydata().tolist()
    [1.0, 0.0]
    """
    silhouettes = _silhouettes(by_rank, options)
    places = np.array(list(silhouettes), float)
    gap = np.diff(places).min() if len(places) > 1 else 1
    ax = own_or_new(ax)

    offsets = [_offsets(len(values)) for values in silhouettes.values()]
    x = [place + _SPREAD * gap * offset for place, offset in zip(places, offsets, strict=True)]
    y = np.concatenate([np.sort(values) for values in silhouettes.values()])
    dots: dict[str, Any] = {"s": 12, "color": "0.55", "alpha": 0.7, "linewidths": 0}
    ax.scatter(np.concatenate(x), y, label="one component", **dots)
    line: dict[str, Any] = {"marker": "o", "markersize": 4}
    ax.plot(places, [each.mean() for each in silhouettes.values()], "C0", label="mean", **line)
    ax.plot(places, [each.min() for each in silhouettes.values()], "C3", label="least", **line)

    ax.set_xlim(places[0] - 0.6 * gap, places[-1] + 0.6 * gap)
    ax.set_ylim(min(y.min(), 0) - 0.03, 1.03)
    if (places[-1] - places[0]) / gap < room_for_names(ax.xaxis, font_size()):
        ax.set_xticks(places)
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True))
    ax.set_xlabel("rank", **LITERAL)
    ax.set_ylabel("silhouette", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    legend_above(ax, *ax.get_legend_handles_labels())
    return ax


def _offsets(count: int) -> Floats:
    """Return places from -0.5 to 0.5 for the sorted dots of one rank.

    The first is 0, under the marker of the least. Steps of the golden ratio keep consecutive
    ones apart, so that equal dots do not hide each other.
    """
    return np.asarray((np.arange(count) * _GOLDEN_RATIO + 0.5) % 1 - 0.5)


def _silhouettes(by_rank: Mapping[int, Any], options: dict[str, Any]) -> dict[int, Floats]:
    """Return the silhouettes of each rank's components, with the ranks in ascending order."""
    if not isinstance(by_rank, Mapping):
        raise TypeError(
            f"by_rank must map each rank to its runs or their Consensus, "
            f"not be a {type(by_rank).__name__}"
        )
    if not by_rank:
        raise ValueError("there are no ranks")
    for rank, runs in by_rank.items():
        if not isinstance(rank, numbers.Integral):
            raise TypeError(f"a rank must be a whole number, not {rank!r}")
        if options and isinstance(runs, Consensus):
            option = next(iter(options))
            raise TypeError(
                f"the consensus of rank {rank} has been found, so {option}= has no effect"
            )
    silhouettes = {}
    for rank in sorted(by_rank):
        runs = by_rank[rank]
        try:
            found = runs if isinstance(runs, Consensus) else consensus(runs, **options)
        except ValueError as error:
            raise ValueError(f"at rank {rank}: {error}") from error
        if found.groups.size < 2:
            raise ValueError(f"rank {rank} has only one run, and a silhouette needs two or more")
        # The silhouette of a lone component is 0 by convention, which would read as a bad rank.
        if len(found.silhouette) > 1:
            silhouettes[rank] = found.silhouette
    if not silhouettes:
        raise ValueError("a silhouette needs two components or more, and no rank has that many")
    return silhouettes
