"""Text whose cells only spaces set apart, so that a blank or a label's own space goes unmarked."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .cells import is_integer, is_number, is_word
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


def has_spaces_in_labels(grid: Grid, rows: Sequence[int]) -> bool:
    """Return whether rows of different widths all have some words and then as many values."""
    if len({grid.widths[at] for at in rows}) < 2:
        return False
    counts = set()
    for at in rows:
        cells = grid.row(at, grid.widths[at])
        counts.add(len(final_values(cells)) if is_word(cells[0]) else 0)
    return len(counts) == 1 and 0 not in counts


def with_whole_labels(grid: Grid) -> Grid:
    """Return the grid in which all the words before a row's values are one cell."""
    rows = [grid.row(at, width) for at, width in enumerate(grid.widths)]
    tails = [final_values(cells) for cells in rows]
    counts = Counter(len(tail) for tail in tails if tail)
    usual = max(counts, key=lambda count: counts[count] * count, default=0)
    are_counts = 2 * sum(all(map(is_integer, tail)) for tail in tails if tail) > counts.total()
    lines = grid.text.split("\n")
    for line, cells, tail in zip(grid.lines, rows, tails, strict=True):
        # Beside fractions, a line that ends in a whole number is more likely a title.
        is_title = not are_counts and len(tail) == 1 and is_integer(tail[0])
        has_label = len(cells) > usual + 1 and not cells[0].startswith("#")
        if len(tail) == usual and has_label and not is_title and any(map(is_number, tail)):
            label = " ".join(cells[:-usual]).replace('"', '""')
            lines[line - 1] = " ".join([f'"{label}"', *tail])
    return Grid("\n".join(lines), " ")
