"""Which row of a table is its header, and which columns are its labels.

Words settle that. Numbers are taken as names only on strong evidence, and as data only when
nothing marks them out. In between, the other files' length decides if it can, or else the user.
"""

import itertools
from typing import NamedTuple

from ..errors import AmbiguityError, CommandError
from ..wording import counted, listed, quoted
from . import clues
from .cells import is_integer, is_number, is_word
from .margins import Table
from .rows import Row

# A layout is judged on a corner of the table. Every cell is checked when it is parsed.
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 200, 20
_FEWEST_UNLIKE_CELLS = 6


class Known(NamedTuple):
    """What the user has said of a table, and the size of body that the other files imply."""

    header: bool | None = None
    labels: bool | None = None
    height: int | None = None
    width: int | None = None


class Layout(NamedTuple):
    """A table taken apart. The header has a cell for each column, the label columns too."""

    header: Row | None
    label_columns: int
    body: list[Row]


def find_layout(table: Table, known: Known) -> Layout:
    """Return the parts of `table`, or raise if it is ragged or reads in two ways."""
    first, *below = table.rows
    _require_width(below, table.width)
    has_header = _has_header(first, below, known) if known.header is None else known.header
    header, body = (first, below) if has_header else (table.comment, table.rows)
    if not body:
        raise CommandError(f"has no rows below the header on line {first.line}")
    is_short = has_header and len(first.cells) == table.width - 1
    if not is_short:
        _require_width([first], table.width)

    columns = _Columns(body[:_SAMPLE_ROWS], header.cells if header else None, is_short)
    label_columns = columns.count_labels(known)
    if label_columns == table.width:
        raise CommandError("has no column of numbers beside its labels")
    if is_short:
        # With no labels for it to leave out, a short header was a title.
        header = Row(first.line, ["", *first.cells]) if label_columns else None
    return Layout(header, label_columns, body)


def _require_width(rows: list[Row], width: int) -> None:
    for line, cells in rows:
        if len(cells) != width:
            raise CommandError(
                f"line {line}, which ends in {quoted(cells[-1])}, has "
                f"{counted(len(cells), 'cell')} where the table has {width}"
            )


def _has_header(first: Row, below: list[Row], known: Known) -> bool:
    if not below:
        return False
    sample = [row.cells for row in below[:_SAMPLE_ROWS]]
    verdict = _judge_header(first.cells, sample)
    if verdict is None and known.height in (len(below), len(below) + 1):
        return known.height == len(below)
    if verdict is None:
        raise AmbiguityError(
            f"line {first.line} ({listed(list(map(quoted, first.cells)), 4)}) "
            "may be a header or data",
            "header",
            yes="a header",
            no="data",
        )
    return verdict


def _judge_header(first: list[str], below: list[list[str]]) -> bool | None:
    """Return whether `first` is a header, or None if it could be either."""
    width = len(below[0])
    if len(first) == width - 1:
        first = ["", *first]
    elif len(first) != width:
        return False
    worded = sum(1 for _ in itertools.takewhile(_is_worded, zip(*below, strict=True)))
    # The cells above numbers say most. The corner is a word in a labelled row too.
    start = min(max(worded, int(not is_number(first[0]))), width - 1)
    corner, names = first[0] if start else None, first[start:]
    numbers = [name for name in names if is_number(name)]
    if not numbers:
        return any(map(is_word, names)) or (corner == "" and any(names)) or None

    data = [cell for cells in below for cell in cells[start : start + _SAMPLE_COLUMNS]]
    stand_out = clues.stand_out(numbers, data)
    are_years = clues.are_years(numbers) and not any(clues.are_years([cell]) for cell in data)
    # 1, 0 is too ordinary a row of data to count as shuffled.
    is_numbering = (
        are_years
        or clues.is_counting(numbers)
        or (len(numbers) > 2 and clues.is_shuffled_counting(numbers))
    )
    is_like_axis = clues.is_like_axis(numbers) and not clues.is_like_axis(below[-1][start:])
    has_named_corner = corner == "" or clues.is_axis_name(corner or "", below[0][0])
    if has_named_corner and (is_numbering or stand_out or is_like_axis):
        return True
    if corner == "" and worded:
        return True
    if is_numbering and stand_out and len(data) >= _FEWEST_UNLIKE_CELLS:
        return True
    has_stray_word = any(map(is_word, names)) or (is_word(corner or "") and not worded)
    is_long_enough = len(numbers) > 1 or len(data) >= _FEWEST_UNLIKE_CELLS
    if has_named_corner or has_stray_word or is_like_axis or (stand_out and is_long_enough):
        return None
    return None if len(numbers) > 1 and (are_years or clues.is_counting(numbers)) else False


def _is_worded(column: tuple[str, ...] | list[str]) -> bool:
    """Return whether a column is labels: a few words among numbers are more likely typos."""
    return sum(map(is_word, column)) > sum(map(is_number, column))


class _Columns:
    """The top of a table's body, for judging which of its leading columns are labels."""

    def __init__(self, rows: list[Row], names: list[str] | None, is_header_short: bool) -> None:
        self.rows, self.width = rows, len(rows[0].cells)
        self.names = ["", *names] if names and is_header_short else names
        self.is_header_short = is_header_short

    def count_labels(self, known: Known) -> int:
        """Return how many leading columns are labels."""
        if known.labels is False:
            return 0
        count = int(known.labels is True)
        while count < self.width - 1:
            verdict = self._judge(count)
            if verdict is None and known.width in (self.width - count, self.width - count - 1):
                verdict = known.width != self.width - count
            if verdict is None and known.labels is None:
                raise self._doubt(count)
            if not verdict:
                break
            count += 1
        if known.labels is None:
            self._refuse_later_labels(count)
        return count

    def _cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def _has_axis_name(self, column: int) -> bool:
        if self.names is None:
            return False
        neighbour = self.names[column + 1 if column + 1 < self.width else column - 1]
        return clues.is_axis_name(self.names[column], neighbour)

    def _judge(self, column: int) -> bool | None:
        """Return whether a column is labels, or None if it could be either."""
        cells, last = self._cells(column), self._cells(-1)
        if _is_worded(cells):
            return True
        names = self.names[column:] if self.names else []
        is_unnamed = names[:1] == [""]
        if is_unnamed and column == 0 and not self.is_header_short:
            return True

        data = [c for row in self.rows for c in row.cells[column + 1 : column + _SAMPLE_COLUMNS]]
        stand_out = clues.stand_out(cells, data) and (len(cells) > 2 or clues.is_counting(cells))
        is_like_axis = clues.is_like_axis(cells)
        has_words = any(map(is_word, cells))
        could_be_ids = all(is_integer(cell) or is_word(cell) for cell in cells)
        if is_unnamed:
            if stand_out or is_like_axis or clues.is_shuffled_counting(cells):
                return True
            # One cell above two columns of data is a title.
            return False if self.width == 2 and not could_be_ids else None
        if self._has_axis_name(column):
            return is_like_axis or (could_be_ids and len(set(cells)) == len(cells)) or None
        if stand_out or (has_words and could_be_ids):
            return None
        if clues.are_one_series(names[:2]):
            return False
        is_odd_one_out = clues.are_one_series(names[1:]) and clues.are_distinct_integers(cells)
        if is_odd_one_out or clues.are_serial_numbers(cells, data):
            return None
        return None if is_like_axis and not clues.is_like_axis(last) else False

    def _describe(self, column: int) -> str:
        cells = self._cells(column)
        # A word among numbers is what the reader needs to see.
        start = next((at for at, cell in enumerate(cells) if is_word(cell)), 0)
        name = f", {quoted(self.names[column])}" if self.names and self.names[column] else ""
        values = ", ".join(map(quoted, cells[start : start + 3]))
        return f"column {column + 1}{name} ({values} from line {self.rows[start].line})"

    def _doubt(self, column: int) -> CommandError:
        doubt = f"{self._describe(column)} may be labels or data"
        if column:
            return _later_labels(doubt, "remove it or the labels before it", "yes")
        return AmbiguityError(doubt, "labels", yes="labels", no="data")

    def _refuse_later_labels(self, count: int) -> None:
        for column in range(count + 1, self.width):
            if self._has_axis_name(column) and clues.are_distinct_integers(self._cells(column)):
                doubt = f"{self._describe(column)} may be labels or data"
                raise _later_labels(doubt, "move it to the front", "yes" if count else "no")


def _later_labels(doubt: str, remedy: str, answer: str) -> AmbiguityError:
    """Any answer to ``--labels`` is about the first column, and leaves the others as data."""
    return AmbiguityError(f"{doubt}; if labels, {remedy}", "labels", **{answer: "data"})
