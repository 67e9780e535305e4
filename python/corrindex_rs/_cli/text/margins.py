"""The lines around a table that are no part of it: comments and titles."""

from collections import Counter
from typing import NamedTuple

from ..errors import CommandError
from .cells import is_number, is_word
from .clues import SAMPLE_ROWS
from .header import judge_header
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
    while _is_title(rows[top].cells, rows[top + 1 : top + SAMPLE_ROWS], width, separator):
        top += 1
    comment = comments.get(rows[top].line - 1)
    return Table(rows[top:], width, _as_header(comment, width, separator) if comment else None)


def _is_comment(cells: list[str], width: int) -> bool:
    """Tell a comment from a row whose label starts with #, as in ``#1,0.5,0.3``."""
    first = cells[0]
    if not first.startswith("#"):
        return False
    is_label = first != "#" and not (first.startswith("# ") and is_number(first[2:]))
    return not (is_label and len(cells) == width > 1 and is_number(cells[-1]))


def _as_header(comment: Row, width: int, separator: str) -> Row | None:
    """Return the names in a header such as `numpy.savetxt` writes, if there is one per column."""
    first, *others = comment.cells
    is_bare_mark = first == "#" and separator == " "
    names = others if is_bare_mark else [first.lstrip("# "), *others]
    return Row(comment.line, names) if len(names) == width else None


def _are_words(cells: list[str]) -> bool:
    return any(map(is_word, cells)) and not any(map(is_number, cells))


def _is_title(cells: list[str], below: list[Row], width: int, separator: str) -> bool:
    """Tell a title from a header, and from a faulty row of data, which must not vanish."""
    if not below or (len(cells) >= width and not cells[0]):
        return False
    following = below[0].cells
    first_full = next((cells for _, cells in below if len(cells) >= width), following)
    is_above_words = _are_words(following) or _are_words(first_full)
    if not any(map(is_word, cells)):
        return is_above_words and len(cells) < width
    is_above_header = is_above_words or judge_header(below[0], below[1:]) is True
    is_like_data = len(cells) > 1 and all(map(is_number, cells[1:]))
    # Between spaces, a title has as many cells as words.
    is_prose = separator == " " and not is_like_data
    if len(cells) > width:
        return is_above_header or is_prose
    if len(cells) == width:
        return is_above_header and (is_prose or not following[0] or width == 1)
    # One cell short is how R writes a header.
    return is_above_header or (len(cells) < width - 1 and not is_like_data)
