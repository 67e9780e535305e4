"""A table whose header is known, whatever its file, and what the user has said of it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from ..._input.arrays import Array
from ..wording import quoted


class Answers(NamedTuple):
    """What the options of these names say of one file. "auto" leaves it to the file."""

    header: str = "auto"
    labels: str = "auto"
    decimal: str = "auto"
    pivot: str = "auto"
    drop: tuple[str, ...] = ()
    in_rows: bool = False
    lines: str = "auto"
    # "header" if the first row is the same in every file, and "labels" if the first column is.
    shared: tuple[str, ...] = ()


class Column(NamedTuple):
    """A column's position in its file, from 0, and its name."""

    position: int
    name: str

    def argument(self, names: Sequence[str]) -> str:
        """Return what an option calls it: its name if that is clear among `names`, or its place."""
        is_clear = (
            re.fullmatch(r"(?!none$|no$|auto$|-)[^,:]+", self.name) and names.count(self.name) == 1
        )
        return self.name if is_clear else f"{self.position + 1}"


def find_columns(columns: Collection[Column], wanted: Sequence[str]) -> dict[str, Column]:
    """Find what an option names. A number is a position, from 1, unless it is a column's name."""
    known = {f"{column.position + 1}": column for column in columns}
    known |= {column.name: column for column in columns}
    return {name: known[name] for name in wanted if name in known}


class Sheet(NamedTuple):
    """The rows below a header."""

    columns: list[Column]
    lines: Sequence[int]
    # The cells of the column at a position, in some of the rows.
    texts: Callable[[int, slice], list[str]]
    # The same as numbers, for several positions and with a decimal comma or not. A word is NaN.
    numbers: Callable[[list[int], slice, bool], Array]
    # The lines of the header; None if the file's format has names.
    header: list[int] | None = None
    # Whether the header lacks a first cell, as R's does. It may then be a mere title.
    is_header_short: bool = False
    separator: str = ","
    # The positions of the columns that the format itself marks as labels.
    marked_labels: Collection[int] = ()
    # For the position of each column that can be neither labels nor a component, the reason.
    unreadable: Mapping[int, str] = {}

    def column(self, at: int) -> list[str]:
        """Return all the cells of one of `columns`."""
        return self.texts(self.columns[at].position, slice(None))

    def is_filled(self, column: Column) -> bool:
        """Return whether a column holds anything. Its first cell usually tells."""
        return any(any(self.texts(column.position, rows)) for rows in (slice(1), slice(None)))

    def describe(self, at: int) -> str:
        """Return one of `columns` as a message shows it."""
        column = self.columns[at]
        name = f", {quoted(column.name)}" if column.name else ""
        values = ", ".join(map(quoted, self.texts(column.position, slice(3))))
        return f"column {column.position + 1}{name} ({values} from line {self.lines[0]})"
