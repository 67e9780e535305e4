"""A long table, which has one row for each entry of each component."""

from collections import Counter, defaultdict
from itertools import count

import numpy as np

from ..._input.arrays import Array
from ..._wording import listed
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .clues import is_series
from .sheet import Column, find_columns


def component_column(labels: dict[Column, list[str]], values: int, answer: str) -> Column | None:
    """Return the column of `labels` that names the components, if the table is a long one."""
    if answer not in ("auto", "no"):
        known = find_columns(labels, [answer])
        if answer not in known or values > 1:
            raise CommandError(
                f"--pivot needs a column of labels {quoted(answer)} and a single one of values;"
                " --labels and --drop can describe the table"
            )
        return known[answer]
    if values > 1 or answer == "no":
        return None
    kinds = {column: sorted(set(cells)) for column, cells in labels.items() if len(set(cells)) > 1}
    rows, sizes = max(map(len, labels.values()), default=0), sorted(map(len, kinds.values()))
    if not kinds or rows in sizes:
        return None
    ranked = sorted(kinds, key=lambda column: len(kinds[column]))
    if len(ranked) == 1 and len(set(Counter(labels[ranked[0]]).values())) > 1:
        return None
    is_complete = len(sizes) == 1 or (len(sizes) == 2 and sizes[0] * sizes[1] == rows)
    # Components are numbered and fewer than their entries; far fewer, if those are numbered too.
    fewest = sizes[0] * (4 if is_series(kinds[ranked[-1]]) else 2)
    if is_complete and is_series(kinds[ranked[0]]) and fewest <= sizes[-1]:
        return ranked[0]
    meanings, zeros = {}, " with zeros for absent rows" * (not is_complete)
    for column in ranked:
        shown = listed(list(map(quoted, kinds[column])), 2)
        meanings[column.argument([other.name for other in labels])] = f"components {shown}{zeros}"
    doubt = "the labels repeat, so one of their columns may name the components"
    raise AmbiguityError(doubt, "pivot", {**meanings, "no": "a single component"})


def pivoted(
    values: Array, columns_of_labels: dict[Column, list[str]], pivot: Column
) -> tuple[Array, list[str], list[str]]:
    """Return the matrix with a column for each name in `pivot`, and its labels and those names."""
    others = (cells for column, cells in columns_of_labels.items() if column != pivot)
    names, labels = columns_of_labels[pivot], list(map(" ".join, zip(*others, strict=True)))
    # With no other labels, each component's entries go by position.
    places: dict[str, count[int]] = defaultdict(count)
    labels = labels or [f"{next(places[name])}" for name in names]
    columns, rows = (
        {key: at for at, key in enumerate(dict.fromkeys(keys))} for keys in (names, labels)
    )
    matrix, seen = np.zeros((len(rows), len(columns)), values.dtype), set()
    for value, name, label in zip(values, names, labels, strict=True):
        if (name, label) in seen:
            raise CommandError(f"has two values for {quoted(label)} in {quoted(name)}")
        seen.add((name, label))
        matrix[rows[label], columns[name]] = value
    return matrix, list(rows), list(columns)
