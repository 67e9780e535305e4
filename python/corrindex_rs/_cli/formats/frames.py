"""A pandas DataFrame, from whichever format, as a table."""

from typing import Any

import numpy as np

from ..._input.arrays import Array
from ..errors import CommandError, require
from ..table.sheet import Column, Sheet
from ..wording import as_text
from .contents import Stored


def as_content(frame: Any) -> Stored | Sheet:
    """Return a frame as a sheet, or if it is complex, as a matrix, which is far quicker."""
    if {kind.kind for kind in frame.dtypes} == {"c"}:
        return Stored([frame.to_numpy()], frame.index, frame.columns)
    return as_sheet(frame)


def stored_index(frame: Any) -> list[Any]:
    """Return the levels of the index, or none if it is only pandas' row numbers."""
    pandas, index = require("pandas", "reading a data frame"), frame.index
    if index.names == [None] and index.equals(pandas.RangeIndex(len(frame))):
        return []
    return list(map(index.get_level_values, range(index.nlevels)))


def as_sheet(frame: Any) -> Sheet:
    """Return a frame as a sheet, in which its index comes first."""
    if not len(frame):
        raise CommandError("has no rows")
    levels = stored_index(frame)
    series = [*levels, *(column for _, column in frame.items())]
    names = [as_text(level.name) for level in levels] + list(map(as_text, frame.columns))

    def texts(at: int, rows: slice) -> list[str]:
        return list(map(as_text, series[at].array[rows]))

    def numbers(positions: list[int], rows: slice, _: bool) -> Array:
        values = np.full((len(positions), len(frame)), np.nan)
        for column, at in zip(values, positions, strict=True):
            if at >= len(levels) and series[at].dtype.kind in "biuf":
                column[:] = series[at].to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan).T[rows]

    columns = [Column(position, name) for position, name in enumerate(names)]
    marked = {at for at, column in enumerate(series) if at < len(levels) or _is_no_measure(column)}
    return Sheet(columns, range(1, len(frame) + 1), texts, numbers, marked_labels=marked)


def _is_no_measure(column: Any) -> bool:
    """Return whether a column's type is that of categories, dates or durations."""
    return bool(column.dtype.name == "category" or column.dtype.kind in "mM")
