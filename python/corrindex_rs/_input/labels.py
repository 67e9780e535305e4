"""Comparing the labels that several tables give to one axis."""

import contextlib
import numbers
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._interop import is_missing, labels_like, with_levels_of
from .._wording import listed
from .arrays import Indices

Join: TypeAlias = Literal["exact", "inner", "outer"]

JOIN_ADVICE = 'pass join="inner" for the shared ones, or join="outer" for all'


class Labels(NamedTuple):
    """One table's labels for an axis, as plain values that can be compared and hashed."""

    table: str
    values: list[Any]


def as_list(labels: Any, like: Any) -> list[Any]:
    """Return `labels` in a form that can be compared with the labels `like`."""
    return [_comparable(label) for label in with_levels_of(like, labels)]


def _comparable(label: Any) -> Any:
    """Return a label with each missing value as one NaN, as two are equal only if they are one."""
    if type(label) in (str, int):
        return label
    if type(label) is tuple:
        return tuple(map(_comparable, label))
    return np.nan if is_missing(label) else label


def are_identical(labels: Any, others: Any) -> bool:
    """Return whether two axes have the same labels in the same order."""
    if hasattr(labels, "equals") and labels.equals(with_levels_of(labels, others)):
        return True
    return as_list(labels, labels) == as_list(others, labels)


def are_whole_numbers(labels: Any) -> bool:
    """Return whether every label is a whole number, leaving aside any that are missing."""
    if hasattr(labels, "dropna"):
        labels = labels.dropna()
        if labels.dtype.kind in "iu":
            return True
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
    present = [set(labels.values) for labels in every]
    spellings = [{_plain(label): label for label in labels.values} for labels in every]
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


def _plain(label: Any) -> Any:
    """Return a label without its letter case and its surrounding spaces."""
    if type(label) is tuple:
        return tuple(map(_plain, label))
    if isinstance(label, bytes):
        return label.strip().lower()
    return label.strip().casefold() if isinstance(label, str) else label


def refuse_unconnected(every: Sequence[Labels], what: str) -> None:
    """Raise unless shared labels link each table with the others, if only through a third."""
    remaining = [labels for labels in every if labels.values]
    if not remaining:
        return
    first = remaining.pop(0)
    reached = set(first.values)
    while remaining:
        unlinked = []
        for labels in remaining:
            if reached.isdisjoint(labels.values):
                unlinked.append(labels)
            else:
                reached.update(labels.values)
        if len(unlinked) == len(remaining):
            other = unlinked[0]
            raise ValueError(
                f"the {what} labels differ, and none is shared: {first.table} has "
                f"{_quoted(first.values)}; {other.table} has {_quoted(other.values)}"
            )
        remaining = unlinked


def different_sets(first: Labels, other: Labels, what: str, advice: Sequence[str]) -> ValueError:
    """Return the error that names the labels which only one table has, and gives the `advice`."""
    differences = []
    for labels, opposite in ((first, other), (other, first)):
        known = set(opposite.values)
        if extra := [label for label in dict.fromkeys(labels.values) if label not in known]:
            differences.append(f"only {labels.table} has {_quoted(extra)}")
    return ValueError(f"the {what} labels differ: {'; '.join([*differences, *advice])}")


def common_labels(indexes: Sequence[Any], every: Sequence[Labels], how: Join, what: str) -> Any:
    """Return the labels that all have, or under an outer join those that any has.

    `indexes` are the same labels as `every`, in the tables' own types.
    """
    union = dict.fromkeys(label for labels in every for label in labels.values)
    shared = set(union).intersection(*(labels.values for labels in every))
    if how == "inner" and not shared:
        raise ValueError(f"no {what} label is in every table, so an inner join leaves nothing")
    kept = [label for label in union if how == "outer" or label in shared]
    if all(getattr(index, "is_monotonic_increasing", False) for index in indexes):
        # Years stay in order, as in pandas. Labels of two types have none.
        with contextlib.suppress(TypeError):
            kept = sorted(kept)
    return labels_like(indexes[0], kept)


def require_same_levels(indexes: Sequence[Any], what: str) -> None:
    """Raise unless all the labels have as many levels."""
    levels = {getattr(index, "nlevels", 1) for index in indexes}
    if len(levels) > 1:
        raise ValueError(
            f"the {what} labels differ, as they have {listed(sorted(levels))} levels: "
            "give all the same"
        )


def positions_of(wanted: Labels, given: Labels, what: str) -> Indices:
    """Return where each of the `wanted` labels is among the `given` ones, or -1."""
    for labels in (wanted, given):
        if repeated := [label for label, uses in Counter(labels.values).items() if uses > 1]:
            raise ValueError(
                f"{what}s cannot be joined by label, as {labels.table} repeats {_quoted(repeated)}"
            )
    positions = {label: at for at, label in enumerate(given.values)}
    return np.array([positions.get(label, -1) for label in wanted.values], np.int64)


def _quoted(labels: Sequence[Any]) -> str:
    return listed([repr(label) for label in labels], 3)
