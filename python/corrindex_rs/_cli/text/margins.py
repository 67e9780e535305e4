"""The lines around a table that are no part of it: comments and titles."""

from collections import Counter
from typing import NamedTuple

from ..errors import CommandError
from .cells import is_number, is_word
from .rows import Row


class Table(NamedTuple):
    """A table's rows, its usual number of cells, and a comment that may name its columns."""

    rows: list[Row]
    width: int
    comment: Row | None


def find_table(rows: list[Row], separator: str) -> Table:
    """Leave out comments, and any titles above the table."""
    if not rows:
        raise CommandError("is empty")
    numeric = [row for row in rows if any(map(is_number, reversed(row.cells)))]
    if not numeric:
        raise CommandError(f"holds no numbers: line {rows[-1].line} has only text")
    uncommented = [row for row in numeric if not row.cells[0].startswith("#")]
    widths = Counter(len(row.cells) for row in uncommented or numeric)
    width = max(widths, key=lambda width: (widths[width], width))

    comments = {row.line: row for row in rows if _is_comment(row.cells, width)}
    rows = [row for row in rows if row.line not in comments]
    if not rows:
        raise CommandError("holds only comments")
    top = 0
    while top + 1 < len(rows) and _is_title(rows[top].cells, rows[top + 1].cells, width, separator):
        top += 1
    return Table(rows[top:], width, _uncommented(comments.get(rows[top].line - 1), width))


def _is_comment(cells: list[str], width: int) -> bool:
    """Tell a comment from a row whose label starts with #, as in ``#1,0.5,0.3``."""
    first = cells[0]
    if not first.startswith("#"):
        return False
    is_label = first != "#" and not (first.startswith("# ") and is_number(first[2:]))
    return not (is_label and len(cells) == width > 1 and is_number(cells[-1]))


def _uncommented(comment: Row | None, width: int) -> Row | None:
    """Return the names in a header such as `numpy.savetxt` writes, if there is one per column."""
    if comment is None:
        return None
    first, *others = comment.cells
    options = [first.lstrip("# "), *others], others if first == "#" else []
    return next((Row(comment.line, names) for names in options if len(names) == width), None)


def _is_title(cells: list[str], below: list[str], width: int, separator: str) -> bool:
    if not is_word(next(filter(None, cells))):
        return False
    is_above_header = not below[0] or not any(map(is_number, below))
    if len(cells) > width:
        # Between spaces, a title has as many cells as words.
        return is_above_header or (separator == " " and not all(map(is_number, cells[1:])))
    if len(cells) == width:
        return is_above_header and (separator == " " or width == 1)
    # One cell short is how R writes a header. A label and a few numbers are a row with gaps.
    has_values = len(cells) > 1 and all(map(is_number, cells[1:])) and separator != " "
    return is_above_header or (len(cells) < width - 1 and not has_values)
