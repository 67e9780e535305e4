"""Signs that a row or column of numbers names things rather than measures them."""

import re
from collections.abc import Sequence

import numpy as np

from ..._input.arrays import Array

# Fewer values than these are evenly spaced, or in order, too often by chance.
_FEWEST_EVEN, FEWEST_ORDERED = 4, 8


def stem(name: str) -> str | None:
    """Return what comes before a name's number or last letter: PC for PC1. None if it has none."""
    parts = re.match(r"(\D*?)(\d|(?<=[ _])[A-Za-z]$)", name)
    return parts[1] if parts else None


def is_series(names: Sequence[str]) -> bool:
    """Return whether there are several names, which differ as PC1 and PC2 do."""
    stems = set(map(stem, names))
    return len(names) > 1 and len(stems) == 1 and None not in stems


def is_whole(values: Array) -> bool:
    """Return whether there are numbers, and all are whole. NaN stands for a word."""
    numbers = values[~np.isnan(values)]
    return bool(numbers.size and (numbers == np.rint(numbers)).all())


def is_fractional(values: Array) -> bool:
    """Return whether most values are fractions. Zeros say nothing, as any data may have many."""
    return bool(2 * (values % 1 > 0).sum() > np.count_nonzero(values))


def are_identifiers(values: Array) -> bool:
    """Return whether the values are whole, and none repeats."""
    return is_whole(values) and len(np.unique(values, equal_nan=False)) == len(values)


def are_unlike_counts(values: Array, others: Array) -> bool:
    """Return whether distinct `values` far exceed the rows of `others`, or those repeat often."""
    margin = 1 if len(values) >= FEWEST_ORDERED else 10
    if len(values) > 2 and values.min() > margin * np.nanmax(np.abs(others), initial=0):
        return True
    return all(len(values) - len(np.unique(row)) >= FEWEST_ORDERED for row in others[[0, -1]])


def is_ordered(values: Array) -> bool:
    """Return whether there are several values, and they all rise or all fall."""
    steps = np.diff(values)
    return len(values) > 2 and bool((steps > 0).all() or (steps < 0).all())


def _step(values: Array) -> float:
    """Return the spacing of evenly spaced values, in whatever order, and else NaN."""
    gaps = np.diff(np.sort(values))
    return float(gaps.mean()) if len(gaps) > 1 and gaps.min() > 0.98 * gaps.max() else np.nan


def may_be_axis(values: Array, others: Array) -> bool:
    """Return whether `values` are spaced or ordered as an axis is, unlike the rows of `others`."""
    # Three values count only as 0, 1, 2 or 1, 2, 3, or as large ones such as 400, 410, 420.
    is_telling = len(values) >= _FEWEST_EVEN or values.min() >= 100
    is_telling = is_telling or values.tolist() in ([0, 1, 2], [1, 2, 3])
    if is_telling and (step := _step(values)) > 0:
        return _is_other_size(values, others) or not np.isclose(_step(others[0]), step)
    if len(values) < FEWEST_ORDERED or not is_ordered(values):
        return False
    # Components often fall, as decays and sorted loadings do, but seldom rise all the way.
    rises_alone = values[0] < values[-1] and not (np.diff(others) > 0).all()
    return bool(rises_alone) or _is_other_size(values, others)


def _is_other_size(values: Array, others: Array) -> bool:
    size, usual = np.abs(values).max(), np.nanmax(np.abs(others), initial=0)
    return not usual / 10 <= size <= 4 * usual
