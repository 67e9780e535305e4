"""Which row of a table is its header, and which columns are its labels.

Words settle that. Numbers are taken as names only on strong evidence, and as data only when
nothing marks them out. In between, the other files' length decides if it can, or else the user.
"""

from typing import NamedTuple

from ..._wording import counted, listed
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import is_number
from .clues import SAMPLE_ROWS, is_counting
from .header import judge_header
from .labels import Columns, count_labels
from .margins import Table
from .rows import Row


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
    has_header = _has_header(table, known) if known.header is None else known.header
    header, body = (first, below) if has_header else (table.comment, table.rows)
    if not body:
        raise CommandError(f"has no rows below the header on line {first.line}")
    is_short = has_header and len(first.cells) == table.width - 1
    if not is_short:
        _require_width([first], table.width)

    names = [""] * is_short + header.cells if header else []
    columns = Columns(body[:SAMPLE_ROWS], names, is_short)
    label_columns = count_labels(columns, known.labels, known.width)
    if label_columns == table.width:
        raise CommandError("has no column of numbers beside its labels")
    if is_short:
        # With no labels for it to leave out, a short header was a title.
        header = Row(first.line, names) if label_columns else None
    return Layout(header, label_columns, body)


def _require_width(rows: list[Row], width: int) -> None:
    for line, cells in rows:
        if len(cells) != width:
            raise CommandError(
                f"line {line}, which ends in {quoted(cells[-1])}, has "
                f"{counted(len(cells), 'cell')} where the table has {width}"
            )


def _has_header(table: Table, known: Known) -> bool:
    first, *below = table.rows
    verdict = judge_header(first, below)
    if verdict and table.comment and all(map(is_number, first.cells)):
        # The comment would do as the header just as well.
        verdict = None
    # Two numbers are 0, 1 too often by chance.
    if (
        verdict
        and table.width > 2
        and is_counting(below[0].cells)
        and judge_header(below[0], below[1:])
    ):
        raise AmbiguityError(
            f"line {below[0].line} may be data or a second header; if a header, keep only one",
            "header",
            yes="data",
        )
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
