"""How well each component holds from run to run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._api.consensus import Consensus, consensus
from .._input.arguments import ComponentsLike, read
from .._input.arrays import Floats, Indices
from .._wording import counted
from ._canvas import LITERAL, legend_above, own_or_new, room_for_names, write_names

_MOST_STEPS = 200


def stability(
    runs: Iterable[ComponentsLike] | Consensus, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw each component's similarity to the other runs, the most stable first.

    A dot compares one run with the mean of the others: it is at 0 if that run lacks the component,
    or no other has it. A bar is the mean of the dots, `Consensus.stability`. Where bars do not
    fit, the means are a curve and the runs a band.

    Parameters
    ----------
    runs : iterable of array_like or CP models, or Consensus
        As in `corrindex_rs.consensus`, or what it returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        Those of `corrindex_rs.consensus`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = stability([[[1, 0], [0, 1]], [[0], [5]]], ax=Figure().add_subplot())
    >>> [float(bar.get_height()) for bar in ax.patches]
    [1.0, 0.0]
    """
    if options and isinstance(runs, Consensus):
        raise TypeError(f"the consensus has been found, so {next(iter(options))}= has no effect")
    found = runs if isinstance(runs, Consensus) else consensus(runs, **options)
    order = np.argsort(-found.stability, kind="stable")
    means, each = found.stability[order], found.similarities[:, order]
    ax = own_or_new(ax)
    if len(order) <= room_for_names(ax.xaxis):
        _draw_bars(ax, means, each, read(found.mean, "the mean", axis=found._axis).names, order)
    else:
        _draw_curve(ax, means, each)
    ax.set_ylim(min(each.min(), 0) - 0.03, 1.03)
    ax.set_xlabel(f"{counted(len(order), 'component')}, the most stable first", **LITERAL)
    ax.set_ylabel("similarity to the other runs", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    legend_above(ax, *ax.get_legend_handles_labels())
    return ax


def _draw_bars(
    ax: Axes, means: Floats, each: Floats, names: Sequence[Any] | None, order: Indices
) -> None:
    places = np.arange(len(means))
    ax.bar(places, means, color="C0", alpha=0.35, label=f"mean of {counted(len(each), 'run')}")
    # Each run has the same place in every bar, so that an odd one can be followed.
    offsets = np.linspace(-0.35, 0.35, len(each) + 2)[1:-1, None]
    ax.scatter(places + offsets, each, s=10, color="C0", linewidths=0, label="one run")
    ax.set_xlim(-0.7, len(means) - 0.3)
    write_names(ax.xaxis, names, order)


def _draw_curve(ax: Axes, means: Floats, each: Floats) -> None:
    edges = np.linspace(0, len(means), min(len(means), _MOST_STEPS) + 1).round().astype(int)
    lowest = np.minimum.reduceat(each.min(0), edges[:-1])
    highest = np.maximum.reduceat(each.max(0), edges[:-1])
    ax.plot(np.arange(len(means)) + 0.5, means, "C0", label=f"mean of {counted(len(each), 'run')}")
    ax.stairs(highest, edges, baseline=lowest, fill=True, color="C0", alpha=0.25, label="range")
    ax.set_xlim(0, len(means))
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True))
