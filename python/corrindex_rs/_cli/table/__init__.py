"""Tables as people and programs save them: text, worksheets and data frames.

`grid` splits text into cells, `margins` finds the table, `header` its names and `columns` its
labels. Any of them raises `AmbiguityError` where a table reads in two ways.
"""

import re
from collections.abc import Sequence

import numpy as np

from ..._arrays import Array
from ..._wording import listed
from ..errors import CommandError
from ..factors import Factors, is_counting, labelled
from ..wording import quoted
from .cells import is_integer
from .columns import Columns
from .numerals import checked, read_numbers
from .pivot import component_column, pivoted
from .sheet import Answers, Column, Sheet, find_columns

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def read_sheet(source: str, sheet: Sheet, answers: Answers) -> Factors:
    """Return the components in a sheet."""
    dropped = find_columns(sheet.columns, answers.drop)
    # A column with no name and no cell is a margin.
    filled = (own for own in sheet.columns if own.name or sheet.is_filled(own))
    sheet = sheet._replace(columns=(kept := [own for own in filled if own not in dropped.values()]))
    if not kept:
        raise CommandError("--drop leaves no column")
    values, decimal_comma = read_numbers(sheet, answers.decimal)
    data = Columns(sheet, values, answers).data()
    matrix = checked(sheet, [kept[at] for at in data], values.take(data, 1), decimal_comma)
    labels = {kept[at]: sheet.column(at) for at in sorted({*range(len(kept))} - {*data})}

    # With no labels for it to leave out, a short header was a title.
    has_header = sheet.header != [] and not (sheet.is_header_short and data[0] == 0)
    places = {
        "header on line": has_header and sheet.header,
        "labels in column": [own.position + 1 for own in labels],
    }
    notes = [f"{what}{'s' * (len(at) > 1)} {listed(at, 4)}" for what, at in places.items() if at]
    is_named = len(labels) == 1 and any(own.name for own in labels) and not answers.in_rows
    labels = _without_row_numbers(labels)
    if pivot := component_column(labels, len(data), answers.pivot):
        notes.append(f"components named by column {pivot.position + 1}")
        matrix, labels_down, across = pivoted(matrix[:, 0], labels, pivot)
        return labelled(source, matrix, labels_down, across, notes, dropped, in_rows=False)
    rows = _joined(list(labels.values()))
    names = [kept[at].name for at in data] if has_header else None
    _refuse_summary(matrix, sheet.lines)
    _refuse_total(matrix, rows, f"line {sheet.lines[-1]}", "remove it")
    _refuse_total(matrix.T, names, "the last column", "leave it out with --drop")
    return labelled(
        source, matrix, rows, names, notes, dropped, in_rows=answers.in_rows, is_named=is_named
    )


def _without_row_numbers(labels: dict[Column, list[str]]) -> dict[Column, list[str]]:
    """Leave out the row numbers that pandas and R put even before a table's own labels."""
    while len(labels) > 1:
        (first, cells), *others = labels.items()
        are_numbers = is_counting(cells) or (not first.name and all(map(is_integer, cells)))
        if not are_numbers or len(set(zip(*(own for _, own in others), strict=True))) < len(cells):
            break
        labels = dict(others)
    return labels


def _joined(columns: list[list[str]]) -> list[str] | None:
    """Label each row by as many columns as it takes to tell the rows apart."""
    labels = None
    for count in range(1, len(columns) + 1):
        labels = list(map(" ".join, zip(*columns[:count], strict=True)))
        if len(set(labels)) == len(labels):
            break
    return labels


def _refuse_total(matrix: Array, labels: list[str] | None, place: str, advice: str) -> None:
    if labels and len(labels) > 2 and _TOTAL.fullmatch(labels[-1]):
        # Loosely, as the entries may have been rounded after they were added up.
        slack = 0.02 * np.abs(matrix).sum(0)
        if (np.abs(matrix[:-1].sum(0) - matrix[-1]) <= slack).all():
            raise CommandError(f"{place}, {quoted(labels[-1])}, adds up the others: {advice}")


def _refuse_summary(matrix: Array, lines: Sequence[int]) -> None:
    """Raise if a row that outweighs the table, such as its eigenvalues, follows its only gap."""
    first, *others = *(np.flatnonzero(np.diff(lines) > 1) + 1).tolist(), 0
    is_near_end = len(others) == 1 and first > 2 and len(lines) - first <= 3
    if is_near_end and (abs(matrix[first]) > abs(matrix[:first]).max(0)).all():
        raise CommandError(f"line {lines[first]} may be a summary: remove it, or the gap above it")
