"""Looking labels up in pandas' indexes, wherever pandas tells them apart as Python does."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ._common import is_instance
from ._pandas import is_index, with_levels_of

# An index of objects is safe if all are of one of these kinds. In a mixture, pandas would tell None
# from NaN and True from 1, and would read text as dates.
_KINDS_OF_OBJECT = ("string", "bytes", "integer", "date")


def are_comparable(indexes: Sequence[Any]) -> bool:
    """Return whether all are indexes in which pandas finds just the labels that are equal."""
    first, *others = indexes
    return all(map(is_index, indexes)) and all(map(partial(_are_alike, first), others))


def have_one_type(first: Any, other: Any) -> bool:
    """Return whether both are indexes of one type other than objects, so that `equals` is exact."""
    if not (is_index(first) and is_index(other)):
        return False
    dtype = first.dtype
    return bool(dtype.name != "object" and dtype == other.dtype)


def are_equal(first: Any, other: Any) -> bool:
    """Return whether two indexes that `have_one_type` have the same labels in the same order."""
    if _are_arrow_text(first, other):
        # Arrow stops at the first difference, where pandas would compare every label.
        return bool(first.array.__arrow_array__().equals(other.array.__arrow_array__()))
    return bool(first.equals(other))


def _are_alike(first: Any, other: Any) -> bool:
    if hasattr(first, "levels") or hasattr(other, "levels"):
        return (
            first.nlevels == other.nlevels
            and all(hasattr(index, "levels") for index in (first, other))
            and all(map(_are_alike, first.levels, other.levels))
            and all(codes.min(initial=0) == 0 for codes in (*first.codes, *other.codes))
        )
    dtype = first.dtype
    if dtype == other.dtype and dtype.name not in ("object", "category"):
        # An IntervalIndex looks for the interval that holds a label.
        return not is_instance(first, "pandas", "IntervalIndex")
    if first.hasnans or other.hasnans:
        return False
    first, other = (getattr(index, "categories", index) for index in (first, other))
    if all(is_instance(index, "pandas", "DatetimeIndex") for index in (first, other)):
        return bool(first.tz == other.tz)
    # Signed and unsigned integers would meet as floats.
    has_one_sign = (first.dtype.kind == "u") == (other.dtype.kind == "u")
    kind = first.inferred_type
    return has_one_sign and kind == other.inferred_type and kind in _KINDS_OF_OBJECT


def label_numbers(indexes: Sequence[Any]) -> list[Any] | None:
    """Give each different label the next number, and return the numbers of each index.

    The result is None if the indexes are not comparable, or a label is repeated when first met.
    """
    if not are_comparable(indexes) or not indexes[0].is_unique:
        return None
    known = indexes[0]
    numbered = [np.arange(len(known))]
    for index in indexes[1:]:
        numbers = _positions(known, index)
        if numbers.min(initial=0) < 0:
            is_new = numbers < 0
            new = index[is_new]
            if not new.is_unique:
                return None
            numbers[is_new] = np.arange(len(known), len(known) + len(new))
            if len(numbered) < len(indexes) - 1:
                known = known.append(new)
        numbered.append(numbers)
    return numbered


def shuffled_order(wanted: Any, index: Any) -> Any:
    """Return where an `index` has each `wanted` label, or None unless it is a shuffle."""
    if (count := len(wanted)) != len(index):
        return None
    if _are_arrow_text(wanted, index):
        positions = _arrow_positions(wanted, index)
    elif are_comparable([wanted, index := with_levels_of(wanted, index)]) and wanted.is_unique:
        positions = _positions(wanted, index)
    else:
        return None
    # A label that is not wanted goes to the spare last place, and so leaves another one empty.
    order = np.full(count + 1, -1, np.int64)
    order[positions] = np.arange(count)
    return order[:-1] if np.count_nonzero(order[:-1] < 0) == 0 else None


def _are_arrow_text(first: Any, other: Any) -> bool:
    """Return whether both keep their strings in Arrow, as pandas 3 does by default."""
    return "pyarrow.compute" in sys.modules and _is_arrow_text(first) and _is_arrow_text(other)


def _is_arrow_text(labels: Any) -> bool:
    dtype = getattr(labels, "dtype", None)
    return getattr(dtype, "storage", "") == "pyarrow" and isinstance(
        dtype, sys.modules["pandas"].StringDtype
    )


def _arrow_positions(known: Any, index: Any) -> Any:
    """Like `_positions`. pandas would first make an object of each string, which is slow."""
    labels, known_labels = index.array.__arrow_array__(), known.array.__arrow_array__()
    compute = sys.modules["pyarrow.compute"]
    found = compute.call_function("index_in", [labels], compute.SetLookupOptions(known_labels))
    return (found.fill_null(-1) if found.null_count else found).to_numpy().astype(np.int64)


def _positions(known: Any, index: Any) -> Any:
    """Return where each label of an `index` is among the `known` ones, or -1, as a new array."""
    if _are_arrow_text(known, index):
        return _arrow_positions(known, index)
    if stretches := shared_stretch(known, index):
        positions = np.full(len(index), -1, np.int64)
        positions[stretches[1]] = np.arange(stretches[0].start, stretches[0].stop)
        return positions
    return np.require(known.get_indexer(index), np.int64, "W")


def shared_stretch(first: Any, other: Any) -> tuple[slice, slice] | None:
    """Return where two stretches of one series, such as two ranges of dates, have the same labels.

    They are compared without any hashing. Any other labels give None.
    """
    if not have_one_type(first, other) or first.dtype.kind not in "iMm":
        return None
    for index in (first, other):
        if not (len(index) and index.is_monotonic_increasing and index.is_unique) or index.hasnans:
            return None
    starts = int(first.searchsorted(other[0])), int(other.searchsorted(first[0]))
    length = min(len(first) - starts[0], len(other) - starts[1])
    in_first, in_other = (slice(start, start + length) for start in starts)
    return (in_first, in_other) if length and first[in_first].equals(other[in_other]) else None


def appended(indexes: Sequence[Any]) -> Any:
    """Return comparable indexes end to end, under the names of the first."""
    first, *others = indexes
    return first.append([other for other in others if len(other)]).set_names(first.names)


def may_hold_text(labels: Any) -> bool:
    """Return False for an index whose type shows that no label has any letters."""
    if is_instance(labels, "pandas", "MultiIndex"):
        return any(map(may_hold_text, labels.levels))
    return not is_index(labels) or labels.dtype.kind not in "biufcMm"
