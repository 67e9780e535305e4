"""Signs that a row or column of numbers names things rather than measures them."""

import re
from collections.abc import Sequence

import numpy as np

from .cells import is_integer, rough_value

_AXIS_WORDS = re.compile(
    r"\b(id|idx|index|key|label|name|no|nr|number|row|rowname|unnamed"
    r"|time|timestamp|date|year|month|week|day|hour|step|epoch|frame"
    r"|wavelength|wavenumber|nm|frequency|freq|hz|ppm|mz|channel|bin|position"
    r"|sample|subject|patient|item|feature|variable|gene|sensor|node|pixel|voxel"
    r"|component|factor|topic|signature)s?\b"
)
_YEARS = range(1800, 2200)

# Fewer values than these are evenly spaced, or in order, too often by chance.
_FEWEST_EVEN, _FEWEST_ORDERED = 4, 8


def is_axis_name(name: str, neighbour: str) -> bool:
    """Return whether `name` is like "year" or "SampleID", and not like the `neighbour` by it."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    return bool(_AXIS_WORDS.search(words)) and not are_one_series([name, neighbour])


def are_one_series(names: Sequence[str]) -> bool:
    """Return whether the names differ only in a number or a last letter, as PC1 and PC2 do."""
    stems = {re.sub(r"\d+|(?<=[ _])[A-Za-z]$", "#", name) for name in names}
    return len(names) > 1 and len(stems) == 1


def are_distinct_integers(cells: Sequence[str]) -> bool:
    """Return whether the cells could be identifiers."""
    return all(map(is_integer, cells)) and len(set(cells)) == len(cells)


def is_counting(cells: Sequence[str]) -> bool:
    """Return whether the cells count up from 0, as in pandas, or from 1, as in R."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in (0, 1))


def is_shuffled_counting(cells: Sequence[str]) -> bool:
    """Return whether the cells count up in some order, their own included."""
    return is_counting(sorted(cells, key=lambda cell: (len(cell), cell)))


def are_years(cells: Sequence[str]) -> bool:
    """Return whether the cells are distinct years."""
    return are_distinct_integers(cells) and all(rough_value(cell) in _YEARS for cell in cells)


def stand_out(cells: Sequence[str], data: Sequence[str]) -> bool:
    """Return whether the cells are distinct integers, where `data` has next to none."""
    return are_distinct_integers(cells) and 10 * sum(map(is_integer, data)) < len(data)


def are_serial_numbers(cells: Sequence[str], data: Sequence[str]) -> bool:
    """Return whether the cells are distinct integers, each far longer than any cell of `data`."""
    return (
        len(cells) >= _FEWEST_EVEN
        and are_distinct_integers(cells)
        and min(map(len, cells)) >= max(map(len, data)) + 2
    )


def is_like_axis(cells: Sequence[str]) -> bool:
    """Return whether the values are evenly spaced in some order, or all rise, or all fall."""
    values = np.array([rough_value(cell) for cell in cells])
    if len(values) < _FEWEST_EVEN or not np.isfinite(values).all():
        return len(cells) > 2 and (is_counting(cells) or are_years(cells))
    steps, gaps = np.diff(values), np.diff(np.sort(values))
    is_ordered = (steps > 0).all() or (steps < 0).all()
    is_even = gaps.min() > 0.98 * gaps.max()
    return bool(is_even or (is_ordered and len(values) >= _FEWEST_ORDERED))
