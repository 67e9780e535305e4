"""The rows of a table, along an x axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import EngFormatter, MaxNLocator

from .._input.arrays import Array
from .._interop import Axis, as_times
from ._canvas import name_of, write_names


def place_rows(ax: Axes, labels: Any, rows: int) -> tuple[Array, bool]:
    """Set the ticks. Return each row's place, and whether the rows are categories.

    They are unless their labels are numbers or times in order, which then are their places.
    """
    labels = as_times(labels)
    kind = getattr(getattr(labels, "dtype", None), "kind", "O")
    is_ordered = kind in "iufMm" and (
        labels.is_monotonic_increasing or labels.is_monotonic_decreasing
    )
    if labels is not None and not is_ordered:
        write_names(ax.xaxis, labels, range(rows))
        return np.arange(rows), True
    if kind == "m":
        ax.xaxis.set_major_formatter(EngFormatter("s", usetex=False, useMathText=False))
        return np.asarray(labels.total_seconds()), False
    if kind == "M":
        locator: Any = AutoDateLocator(labels.tz, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, labels.tz, usetex=False))  # type: ignore[no-untyped-call]
        return np.asarray(date2num(labels)), False  # type: ignore[no-untyped-call]
    places = np.arange(rows) if labels is None else np.asarray(labels, float)
    if (places % 1 == 0).all():
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1)
        )
        # Years must not be written as 0, 1, 2 beside "+2.02e3".
        ax.ticklabel_format(axis="x", useOffset=False)
    return places, False


def title_of(axes: Sequence[Axis]) -> str | None:
    """Return the first name that one of the `axes` has been given."""
    for axis in axes:
        levels = tuple(name for name in getattr(axis.labels, "names", ()) if name is not None)
        name = levels if len(levels) > 1 else axis.name
        # xarray's dim_0 is no name, and is known only by its place.
        if name is not None and not str(name).startswith("axis -"):
            return name_of([name], 0)
    return None
