"""Signs that a row or column of numbers names things rather than measures them."""

import re
from collections.abc import Sequence

import numpy as np

from .cells import is_integer, is_number, is_word, rough_value

# A layout is judged on a corner of the table. Every cell is checked when it is parsed.
SAMPLE_ROWS, SAMPLE_COLUMNS = 200, 20

_QUANTITIES = (
    "time|timestamp|date|year|month|week|day|hour|step|epoch|frame|depth|position"
    "|wavelength|wavenumber|lambda|nm|frequency|freq|hz|ppm|mz|m/z"
)
_THINGS = (
    "row|sample|subject|patient|item|feature|variable|gene|chrom|chromosome|sensor|channel|bin"
    "|node|pixel|voxel|component|factor|topic|signature"
)
_KEYS = "id|idx|index|key|label|name|rowname|no|nr|number|year"
# A quantity may have a unit, and a key may say whose it is. "smoking signature" is neither.
_AXIS_NAME = re.compile(
    rf"({_QUANTITIES})s?( [a-z]{{1,3}}| ?[(\[/].*)?|({_THINGS})s?|(.* )?({_KEYS})s?\.?|unnamed: 0"
)
_YEARS = range(1800, 2200)

# Fewer values than these are evenly spaced, or in order, too often by chance.
_FEWEST_EVEN, _FEWEST_ORDERED = 4, 8
_MOST_TOY_CELLS, _FEWEST_REPEATS = 12, 8


def is_worded(cells: Sequence[str]) -> bool:
    """Return whether the cells are plainly names. A few words among numbers may be typos."""
    return sum(map(is_word, cells)) > sum(map(is_number, cells))


def is_axis_name(name: str, neighbour: str) -> bool:
    """Return whether `name` is like "year" or "SampleID", and not like the `neighbour` by it."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    is_twin = name.lower().split()[-1:] == neighbour.lower().split()[-1:]
    return bool(_AXIS_NAME.fullmatch(words)) and not (is_twin or are_one_series([name, neighbour]))


def are_one_series(names: Sequence[str]) -> bool:
    """Return whether the names differ only in a number or a last letter, as PC1 and PC2 do."""
    stems = {re.sub(r"\d+|(?<=[ _])[A-Za-z]$", "#", name) for name in names}
    return len(names) > 1 and len(stems) == 1


def is_odd_one_out(names: Sequence[str]) -> bool:
    """Return whether all the names are numbered but the first, as in "entrez", PC1, PC2."""
    numbered = [bool(re.search(r"\d|[ _][A-Za-z]$", name)) for name in names]
    return len(names) > 1 and not numbered[0] and all(numbered[1:])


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


def dwarf(cells: Sequence[str], data: Sequence[str]) -> bool:
    """Return whether every cell is far above all of `data`, as serial numbers tend to be."""
    margin = 1 if len(cells) >= _FEWEST_ORDERED else 10
    largest = max((abs(rough_value(cell)) for cell in data), default=1)
    return len(cells) > 2 and all(rough_value(cell) > margin * largest for cell in cells)


def repeat_often(cells: Sequence[str]) -> bool:
    """Return whether so many values recur that a column like this is never distinct by chance."""
    return len(cells) - len(set(cells)) >= _FEWEST_REPEATS


def is_toy(cells: Sequence[str], data: Sequence[str]) -> bool:
    """Return whether all are a few small whole numbers, among which 1, 2, 3 is no sign of names."""
    is_small = len(cells) < _FEWEST_EVEN and len(data) <= _MOST_TOY_CELLS
    # 0, 1, 2 is what pandas writes unasked.
    is_from_pandas = cells[0] == "0" and is_counting(cells) and len(data) > 2
    are_whole = all(rough_value(cell) in range(-99, 100) for cell in (*cells, *data))
    return is_small and are_whole and not is_from_pandas


def is_ordered(cells: Sequence[str]) -> bool:
    """Return whether there are several values, and they all rise or all fall."""
    steps = np.diff([rough_value(cell) for cell in cells])
    return len(cells) > 2 and bool((steps > 0).all() or (steps < 0).all())


def is_even(cells: Sequence[str], slack: float = 0.02) -> bool:
    """Return whether there are several values, evenly spaced in some order."""
    gaps = np.diff(np.sort([rough_value(cell) for cell in cells]))
    return len(cells) > 2 and bool(gaps.min() > (1 - slack) * gaps.max())


def is_like_axis(cells: Sequence[str]) -> bool:
    """Return whether the values are evenly spaced in some order, or many and ordered."""
    if len(cells) >= _FEWEST_EVEN:
        return is_even(cells) or (len(cells) >= _FEWEST_ORDERED and is_ordered(cells))
    values = [rough_value(cell) for cell in cells]
    return is_even(cells) and (min(values) >= 100 or is_counting([f"{v:g}" for v in values]))


def may_be_axis(cells: Sequence[str], last: Sequence[str], data: Sequence[str]) -> bool:
    """Return whether the cells are like an axis in a way that `data` and its `last` line aren't."""
    if not is_like_axis(cells):
        return False
    (size, decimals), (data_size, data_decimals) = _style(cells), _style(data)
    is_same_size = size <= 4 * data_size and data_size <= 10 * size
    if is_same_size and is_even(cells) and is_even(last) and is_like_axis(last):
        return False
    # A clock may jitter, and rounding makes steps uneven.
    if len(cells) >= _FEWEST_ORDERED and is_even(cells, slack=0.5):
        return True
    is_same_kind = decimals == data_decimals and (
        decimals > 0 or (is_like_axis(last) and not is_even(cells))
    )
    return not (is_same_size and is_same_kind)


def _style(cells: Sequence[str]) -> tuple[float, int]:
    """Return the largest magnitude, and the usual number of decimals, up to 8."""
    values = [abs(value) for value in map(rough_value, cells) if value] or [0]
    decimals = sorted(len(f"{value:.8f}".rstrip("0").partition(".")[2]) for value in values)
    return max(values), decimals[3 * len(decimals) // 4]
