"""CSV, TSV and space-separated tables, as people and programs save them."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from ..._arrays import Array
from ..errors import CommandError
from ..factors import Factors
from ..wording import quoted
from .cells import is_number
from .clues import is_counting
from .layout import Known, Layout, find_layout
from .margins import find_table
from .numerals import read_numbers
from .rows import read_lines, split_rows

__all__ = ["Answers", "read_lines", "read_table"]

_AS_BOOL = {"yes": True, "no": False, "auto": None}
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


class Answers(NamedTuple):
    """What the options of these names say of one table. "auto" leaves it to the table."""

    header: str = "auto"
    labels: str = "auto"
    decimal: str = "auto"


def read_table(
    source: str, lines: list[str], answers: Answers, *, in_rows: bool, length: int | None = None
) -> Factors:
    """Read the components in `lines`. Their `length`, if known, settles what it can."""
    rows, separator = split_rows(lines, answers.decimal)
    size = (None, length) if in_rows else (length, None)
    known = Known(_AS_BOOL[answers.header], _AS_BOOL[answers.labels], *size)
    layout = find_layout(find_table(rows, separator), known)
    header, label_columns, body = layout
    matrix = read_numbers(body, label_columns, answers.decimal, separator)

    across = [_composed(name) for name in header.cells[label_columns:]] if header else None
    down = _row_labels(layout)
    _refuse_total(matrix, down, f"line {body[-1].line}")
    _refuse_total(matrix.T, across, "the last column")

    names, labels = (down, across) if in_rows else (across, down)
    is_unnamed = in_rows or header is None or not header.cells[0]
    return Factors(
        source,
        [matrix.T if in_rows else matrix],
        names,
        labels,
        is_numbered=is_unnamed and labels is not None and is_counting(labels),
        is_length_inferred=_is_header_inferred(layout) and known.header is None and not in_rows,
        notes=_notes(layout),
    )


def _composed(label: str) -> str:
    # macOS writes é as two characters, and Windows as one.
    return unicodedata.normalize("NFC", label)


def _row_labels(layout: Layout) -> list[str] | None:
    if not layout.label_columns:
        return None

    def labels_from(first: int) -> list[str]:
        return [
            _composed(" ".join(cells[first : layout.label_columns])) for _, cells in layout.body
        ]

    # pandas and R put row numbers in front even of a table that has labels of its own.
    if layout.label_columns > 1 and layout.header and not layout.header.cells[0]:
        own = labels_from(1)
        if len(set(own)) == len(own) and all(cells[0].isdigit() for _, cells in layout.body):
            return own
    return labels_from(0)


def _is_header_inferred(layout: Layout) -> bool:
    return layout.header is not None and all(map(is_number, layout.header.cells))


def _refuse_total(matrix: Array, labels: list[str] | None, place: str) -> None:
    if labels and len(labels) > 2 and _TOTAL.fullmatch(labels[-1]):
        # Loosely, as the entries may have been rounded after they were added up.
        slack = 0.02 * np.abs(matrix).sum(0)
        if (np.abs(matrix[:-1].sum(0) - matrix[-1]) <= slack).all():
            raise CommandError(f"{place}, {quoted(labels[-1])}, adds up the others: remove it")


def _notes(layout: Layout) -> list[str]:
    notes = [f"header on line {layout.header.line}"] if layout.header else []
    if count := layout.label_columns:
        notes.append("labels in column 1" if count == 1 else f"labels in columns 1 to {count}")
    return notes
