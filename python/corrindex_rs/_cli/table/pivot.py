"""A long table, which has one row for each entry of each component."""

import numpy as np

from ..._arrays import Array
from ..._wording import listed
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .clues import is_series
from .sheet import Column


def component_column(labels: dict[Column, list[str]], values: int, answer: str) -> Column | None:
    """Return the column of `labels` that names the components, if the table is a long one."""
    if answer not in ("auto", "no"):
        known = {f"{own.position + 1}": own for own in labels} | {own.name: own for own in labels}
        if answer not in known or len(labels) < 2 or values > 1:
            raise CommandError(
                f"--pivot needs a column of labels {quoted(answer)}, another of labels and one of "
                "values; --labels and --drop can describe the table"
            )
        return known[answer]
    if values > 1:
        return None
    kinds = {own: sorted(set(cells)) for own, cells in labels.items() if len(set(cells)) > 1}
    rows = max(map(len, labels.values()), default=0)
    if answer == "no" or len(kinds) < 2 or any(len(own) == rows for own in kinds.values()):
        return None
    fewer, more, *others = sorted(kinds, key=lambda own: len(kinds[own]))
    is_complete = not others and len(kinds[fewer]) * len(kinds[more]) == rows
    # Components are far fewer than their entries, and at least as likely to be numbered.
    if (
        is_complete
        and 2 * len(kinds[fewer]) <= len(kinds[more])
        and is_series(kinds[fewer]) >= is_series(kinds[more])
    ):
        return fewer
    meanings, zeros = {}, " with zeros for absent rows" * (not is_complete)
    for own in (fewer, more, *others):
        shown = listed(list(map(quoted, kinds[own])), 2)
        meanings[own.argument([other.name for other in labels])] = f"components {shown}{zeros}"
    doubt = "the labels repeat, so one of their columns may name the components"
    raise AmbiguityError(doubt, "pivot", {**meanings, "no": "a single component"})


def pivoted(
    values: Array, columns_of_labels: dict[Column, list[str]], pivot: Column
) -> tuple[Array, list[str], list[str]]:
    """Return the matrix with a column for each name in `pivot`, and its labels and those names."""
    others = (cells for own, cells in columns_of_labels.items() if own != pivot)
    names, labels = columns_of_labels[pivot], list(map(" ".join, zip(*others, strict=True)))
    columns, rows = (
        {key: at for at, key in enumerate(dict.fromkeys(own))} for own in (names, labels)
    )
    matrix, seen = np.zeros((len(rows), len(columns)), values.dtype), set()
    for value, name, label in zip(values, names, labels, strict=True):
        if (name, label) in seen:
            raise CommandError(f"has two values for {quoted(label)} in {quoted(name)}")
        seen.add((name, label))
        matrix[rows[label], columns[name]] = value
    return matrix, list(rows), list(columns)
