"""Comparing the labels that several tables give to one axis.

Each different label first gets a number, from the tables' library wherever it can compare them.
Every rule then works on those numbers, and the labels themselves are read only to word an error.
"""

import contextlib
import functools
import itertools
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._interop import (
    appended,
    are_comparable,
    are_equal,
    have_one_type,
    is_missing,
    label_numbers,
    labels_like,
    may_hold_text,
    with_levels_of,
)
from .._wording import listed
from .arrays import Array, Indices

Join: TypeAlias = Literal["exact", "inner", "outer"]
JOINS = get_args(Join)

JOIN_ADVICE = 'pass join="inner" for the shared ones, or join="outer" for all'


class Labels(NamedTuple):
    """One table's labels for an axis, numbered together with those of the other tables."""

    table: str
    # A pandas Index or a list.
    given: Any
    # The number of each label. They count up in the order in which the labels are first met.
    numbers: Indices
    # For each number, where the table has that label, or -1.
    positions: Indices
    # For each number, whether the table has that label.
    has: Array

    def values(self) -> list[Any]:
        """Return the labels as plain values."""
        return as_list(self.given)


class Joined(NamedTuple):
    """The labels that every table is to have."""

    labels: Any
    numbers: Indices


def numbered(tables: Sequence[str], indexes: Sequence[Any]) -> list[Labels]:
    """Return the labels of each table, with one number for those that are equal."""
    indexes = [indexes[0], *(with_levels_of(indexes[0], index) for index in indexes[1:])]
    all_numbers = label_numbers(indexes) or _numbers_of_plain_values(indexes)
    count = 1 + max(of_table.max(initial=-1) for of_table in all_numbers)
    counting = np.arange(max(map(len, all_numbers)))
    every = []
    for table, index, of_table in zip(tables, indexes, all_numbers, strict=True):
        positions = np.full(count, -1, np.int64)
        positions[of_table] = counting[: len(of_table)]
        every.append(Labels(table, index, of_table, positions, positions >= 0))
    return every


def _numbers_of_plain_values(indexes: Sequence[Any]) -> list[Indices]:
    """Return the numbers for lists of names and for mixed types, which pandas cannot compare."""
    lists = [as_list(index) for index in indexes]
    number_of = dict(zip(dict.fromkeys(itertools.chain(*lists)), itertools.count()))
    return [np.fromiter(map(number_of.get, labels), np.int64, len(labels)) for labels in lists]


def as_list(labels: Any) -> list[Any]:
    """Return `labels` as plain values that can be compared and hashed."""
    return list(map(_comparable, labels))


def _comparable(label: Any) -> Any:
    """Return a label with each missing value as one NaN, as two are equal only if they are one."""
    if type(label) in (str, int):
        return label
    if type(label) is tuple:
        return tuple(map(_comparable, label))
    return np.nan if is_missing(label) else label


def are_identical(labels: Any, others: Any) -> bool:
    """Return whether two axes have the same labels in the same order."""
    if have_one_type(labels, others):
        return are_equal(labels, others)
    if len(labels) != len(others):
        return False
    others = with_levels_of(labels, others)
    if hasattr(labels, "equals") and labels.equals(others):
        return True
    first, second = numbered(["", ""], [labels, others])
    return np.array_equal(first.numbers, second.numbers)


def are_same_set(first: Labels, other: Labels) -> bool:
    """Return whether two tables have the same labels, in any order."""
    return np.array_equal(first.has, other.has)


def are_whole_numbers(labels: Any) -> bool:
    """Return whether every label is a whole number, leaving aside any that are missing."""
    if hasattr(labels, "dropna"):
        labels = labels.dropna()
        if labels.dtype.kind in "iu":
            return True
        if labels.dtype.kind == "f":
            values = labels.to_numpy(float)
            return bool((np.isfinite(values) & (values == np.floor(values))).all())
    return all(isinstance(label, numbers.Real) and label % 1 == 0 for label in labels)


def overlap(made_up: Any, chosen: Any) -> bool:
    """Return whether labels that a library made up reappear among the `chosen` ones.

    One table has then most likely been cut or shuffled from a table like the other.
    """
    # Times such as 0, 0.5 and 1 have nothing to do with the row numbers 0 and 1.
    if are_whole_numbers(made_up) and not are_whole_numbers(chosen):
        return False
    if hasattr(made_up, "isin"):
        return bool(made_up.isin(chosen).any())
    return not set(made_up).isdisjoint(chosen)


def refuse_other_spellings(every: Sequence[Labels], what: str) -> None:
    """Raise if two tables have a label that differs only in letter case or surrounding spaces."""
    if not _may_be_misspelled(every):
        return
    lists = [labels.values() for labels in every]
    present = [set(labels) for labels in lists]
    spellings = [{_plain(label): label for label in labels} for labels in lists]
    # A vocabulary that has both "The" and "the" means its spellings as they stand.
    is_literal = [len(plain) < len(exact) for plain, exact in zip(spellings, present, strict=True)]
    first_with: dict[Any, int] = {}
    for later, spelled in enumerate(spellings):
        for plain, label in spelled.items():
            first = first_with.setdefault(plain, later)
            earlier_label = spellings[first][plain]
            if label in present[first] or earlier_label in present[later]:
                continue
            if not (is_literal[first] and is_literal[later]):
                raise ValueError(
                    f"the {what} labels differ only in letter case or surrounding spaces, as "
                    f"{every[first].table} has {earlier_label!r} where {every[later].table} has "
                    f"{label!r}: spell them alike"
                )


def _may_be_misspelled(every: Sequence[Labels]) -> bool:
    """Return whether two labels are spelled alike, among those that some table lacks."""
    if sum(may_hold_text(labels.given) for labels in every) < 2:
        return False
    is_shared = _is_in_all(every)
    unshared = [_at(labels.given, np.flatnonzero(~is_shared[labels.numbers])) for labels in every]
    if sum(len(labels) > 0 for labels in unshared) < 2:
        return False
    spellings = set().union(*map(as_list, unshared))
    return len(set(map(_plain, spellings))) < len(spellings)


def _plain(label: Any) -> Any:
    """Return a label without its letter case and its surrounding spaces."""
    if type(label) is tuple:
        return tuple(map(_plain, label))
    if isinstance(label, bytes):
        return label.strip().lower()
    return label.strip().casefold() if isinstance(label, str) else label


def refuse_unconnected(every: Sequence[Labels], what: str) -> None:
    """Raise unless shared labels link each table with the others, if only through a third."""
    remaining = [labels for labels in every if len(labels.numbers)]
    if not remaining:
        return
    first = remaining.pop(0)
    is_reached = first.has.copy()
    while remaining:
        unlinked = []
        for labels in remaining:
            if (is_reached & labels.has).any():
                is_reached |= labels.has
            else:
                unlinked.append(labels)
        if len(unlinked) == len(remaining):
            other = unlinked[0]
            raise ValueError(
                f"the {what} labels differ, and none is shared: {first.table} has "
                f"{_quoted(first.values())}; {other.table} has {_quoted(other.values())}"
            )
        remaining = unlinked


def different_sets(first: Labels, other: Labels, what: str, advice: Sequence[str]) -> ValueError:
    """Return the error that names the labels which only one table has, and gives the `advice`."""
    differences = []
    for labels, opposite in ((first, other), (other, first)):
        extra = _at(labels.given, np.flatnonzero(~opposite.has[labels.numbers]))
        if len(extra):
            differences.append(
                f"only {labels.table} has {_quoted([*dict.fromkeys(as_list(extra))])}"
            )
    return ValueError(f"the {what} labels differ: {'; '.join([*differences, *advice])}")


def shared_labels(every: Sequence[Labels], what: str) -> Joined:
    """Return the labels that all the tables have, in the order of the first."""
    shared = np.flatnonzero(_is_in_all(every))
    if not len(shared):
        raise ValueError(f"no {what} label is in every table, so an inner join leaves nothing")
    return Joined(_at(every[0].given, every[0].positions[shared]), shared)


def all_labels(every: Sequence[Labels]) -> Joined:
    """Return the labels that any table has."""
    parts = []
    is_met = np.zeros_like(every[0].has)
    for labels in every:
        parts.append(_at(labels.given, labels.positions[labels.has & ~is_met]))
        is_met |= labels.has
    union = _end_to_end(parts)
    if all(getattr(labels.given, "is_monotonic_increasing", False) for labels in every):
        # Years stay in order, as in pandas. Labels of two types have none.
        with contextlib.suppress(TypeError):
            order = union.argsort()
            return Joined(union.take(order), order)
    return Joined(union, np.arange(len(union)))


def followed_by(wanted: Any, labels: Any, positions: Indices) -> Any:
    """Return the `wanted` labels, and then those at these `positions` of some other `labels`."""
    return _end_to_end([wanted, _at(labels, positions)])


def _is_in_all(every: Sequence[Labels]) -> Array:
    """Return for each number whether all the tables have that label."""
    return functools.reduce(np.logical_and, (labels.has for labels in every))


def _at(labels: Any, positions: Indices) -> Any:
    """Return the labels at these ascending `positions`."""
    if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
        # A slice copies nothing, and keeps the frequency of dates.
        return labels[positions[0] : positions[-1] + 1]
    return labels.take(positions) if hasattr(labels, "take") else [labels[at] for at in positions]


def _end_to_end(parts: Sequence[Any]) -> Any:
    if are_comparable(parts):
        return appended(parts)
    return labels_like(parts[0], as_list(itertools.chain(*parts)))


def require_same_levels(indexes: Sequence[Any], what: str) -> None:
    """Raise unless all the labels have as many levels."""
    levels = {getattr(index, "nlevels", 1) for index in indexes}
    if len(levels) > 1:
        raise ValueError(
            f"the {what} labels differ, as they have {listed(sorted(levels))} levels: "
            "give all the same"
        )


def refuse_repeats(labels: Labels, what: str) -> None:
    """Raise if a table has a label more than once."""
    if np.count_nonzero(labels.has) < len(labels.numbers):
        repeated = [label for label, uses in Counter(labels.values()).items() if uses > 1]
        raise ValueError(
            f"{what}s cannot be joined by label, as {labels.table} repeats {_quoted(repeated)}"
        )


def _quoted(labels: Sequence[Any]) -> str:
    return listed([repr(label) for label in labels], 3)
