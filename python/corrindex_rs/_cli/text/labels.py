"""Which of a table's leading columns are labels."""

from typing import NamedTuple

from ..errors import AmbiguityError
from ..wording import quoted
from . import clues
from .cells import is_integer, is_word
from .rows import Row


class Columns(NamedTuple):
    """The top rows of a table's body, and each column's name if it has a header."""

    rows: list[Row]
    names: list[str]
    is_header_short: bool

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.rows[0].cells)

    def cells(self, column: int) -> list[str]:
        """Return one column."""
        return [row.cells[column] for row in self.rows]

    def has_axis_name(self, column: int) -> bool:
        """Return whether a column has a name such as "year"."""
        neighbour = column + 1 if column + 1 < self.width else column - 1
        return bool(self.names) and clues.is_axis_name(self.names[column], self.names[neighbour])

    def describe(self, column: int) -> str:
        """Return a column as a message shows it."""
        cells = self.cells(column)
        # A word among numbers is what the reader needs to see.
        start = next((at for at, cell in enumerate(cells) if is_word(cell)), 0)
        name = f", {quoted(self.names[column])}" if self.names and self.names[column] else ""
        values = ", ".join(map(quoted, cells[start : start + 3]))
        return f"column {column + 1}{name} ({values} from line {self.rows[start].line})"


def count_labels(columns: Columns, answer: bool | None, data_width: int | None) -> int:
    """Return the number of label columns. An `answer` about the first makes any doubt data."""
    if answer is False:
        return 0
    count = int(answer is True)
    while count < columns.width - 1:
        verdict, remaining = _judge(columns, count), columns.width - count
        if verdict is None and data_width in (remaining, remaining - 1):
            verdict = data_width != remaining
        if verdict is None and answer is None:
            raise _doubt(columns, count, has_labels=count > 0)
        if not verdict:
            break
        count += 1
    if answer is None:
        for column in range(count + 1, columns.width):
            if columns.has_axis_name(column) and clues.are_distinct_integers(columns.cells(column)):
                raise _doubt(columns, column, has_labels=count > 0)
    return count


def _doubt(columns: Columns, column: int, *, has_labels: bool) -> AmbiguityError:
    doubt = f"{columns.describe(column)} may be labels or data"
    if column == 0:
        return AmbiguityError(doubt, "labels", yes="labels", no="data")
    answer = {"yes" if has_labels else "no": "data"}
    return AmbiguityError(f"{doubt}; if labels, leave no column before it", "labels", **answer)


def _judge(columns: Columns, column: int) -> bool | None:
    """Return whether a column is labels, or None if it could be either."""
    cells, names = columns.cells(column), columns.names[column:]
    if clues.is_worded(cells):
        return True
    beside = slice(column + 1, column + 1 + clues.SAMPLE_COLUMNS)
    # Many programs write a zero without decimals, whatever its column holds.
    data = [cell for row in columns.rows for cell in row.cells[beside] if cell != "0"]
    stand_out = clues.stand_out(cells, data) and (len(cells) > 2 or clues.is_counting(cells))
    could_be_ids = all(is_integer(cell) or is_word(cell) for cell in cells)
    are_ids = could_be_ids and len(set(cells)) == len(cells)
    is_like_axis = clues.is_like_axis(cells)

    if names[:1] == [""]:
        if stand_out or is_like_axis or clues.is_shuffled_counting(cells):
            return True
        if not columns.is_header_short:
            return (column == 0 and (could_be_ids or clues.is_ordered(cells))) or None
        # One cell above two columns of data is a title.
        return False if columns.width == 2 and not could_be_ids else None
    if columns.has_axis_name(column):
        return are_ids or is_like_axis or clues.is_ordered(cells) or None
    if stand_out or (could_be_ids and any(map(is_word, cells))):
        return None
    is_toy = clues.is_toy(cells, [cell for row in columns.rows for cell in row.cells[beside]])
    if clues.are_one_series(names[:2]) or (is_toy and not names):
        return False
    others_repeat = all(clues.repeat_often(columns.cells(at)) for at in (column + 1, -1))
    if are_ids and (others_repeat or clues.is_odd_one_out(names) or clues.dwarf(cells, data)):
        return None
    return None if clues.may_be_axis(cells, columns.cells(-1), data) else False
