"""Text whose cells only spaces set apart, so that a blank or a label's own space goes unmarked."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from .cells import is_word
from .grid import SAMPLE_ROWS, Grid, first_lines


class Blank(NamedTuple):
    """A place where other rows have a number and this row has only spaces."""

    line: int
    # Which of the columns of numbers it is in, from 1.
    place: int
    precedes_a_number: bool


class _Row(NamedTuple):
    """A line, where its words end, and the values after those."""

    line: int
    text: str
    end_of_words: int
    values: list[re.Match[str]]


def final_values(cells: Sequence[str]) -> list[str]:
    """Return the cells after the last word."""
    return list(itertools.takewhile(lambda cell: not is_word(cell), reversed(cells)))[::-1]


def find_blanks(grid: Grid, rows: Sequence[int]) -> list[Blank]:
    """Return the blanks in the first rows of a table whose columns have fixed widths."""
    numbers = [grid.lines[at] for at in rows[:SAMPLE_ROWS]]
    texts = dict(first_lines(grid.text, numbers[-1]))
    sample = [_as_row(line, texts.get(line, "").expandtabs()) for line in numbers]
    columns = _columns_of(sample)
    if not columns or not _is_padded(sample):
        return []
    if max(row.end_of_words for row in sample) > columns[0].start:
        return []
    place_at = {at: place for place, column in enumerate(columns) for at in column}
    blanks = []
    for row in sample:
        filled = {place_at[value.start()] for value in row.values}
        if len(filled) < len(row.values):
            # Two numbers of one row overlap another row's, so the columns are not aligned.
            return []
        for place in sorted(set(range(len(columns))) - filled):
            blanks.append(Blank(row.line, place + 1, place < max(filled, default=0)))
    return blanks


def _as_row(line: int, text: str) -> _Row:
    cells = list(itertools.islice(re.finditer(r"\S+", text), SAMPLE_ROWS))
    words = len(cells) - len(final_values([cell[0] for cell in cells]))
    return _Row(line, text, cells[words - 1].end() if words else 0, cells[words:])


def _columns_of(rows: list[_Row]) -> list[range]:
    """Return the stretches of character positions in which any row has a value."""
    columns: list[range] = []
    for start, stop in sorted(value.span() for row in rows for value in row.values):
        if columns and start <= columns[-1].stop:
            columns[-1] = range(columns[-1].start, max(stop, columns[-1].stop))
        else:
            columns.append(range(start, stop))
    return columns


def _is_padded(rows: list[_Row]) -> bool:
    """Return whether the gaps vary. If all are alike, they are separators and align nothing."""
    indent = min(len(row.text) - len(row.text.lstrip()) for row in rows)
    gaps = {gap for row in rows for gap in re.findall(" +", row.text[indent:].rstrip())}
    return len(gaps) > 1
