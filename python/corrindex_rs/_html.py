"""A result as a table for a notebook. It needs no other library, and names in it stay text."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ._wording import counted, printable

_MOST_ROWS, _ROWS_AT_EACH_END = 20, 5
_LONGEST_NAME = 60
# MathJax 2 and 3 would otherwise read a name such as "$x$" as a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


class Column(Protocol):
    """The cells of one column. Only those that are shown are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, row: int, /) -> Any: ...


@dataclass(frozen=True)
class Named:
    """A column of positions, shown by their `names` if there are any. A position of -1 is blank."""

    positions: Column
    names: Sequence[Any] | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, row: int) -> str:
        position = int(self.positions[row])
        if position < 0:
            return ""
        return printable(position if self.names is None else self.names[position], _LONGEST_NAME)


@dataclass(frozen=True)
class Figures:
    """A column of numbers that need a `style` other than four decimals, such as distances."""

    values: Column
    style: str = ".4g"

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> str:
        return format(self.values[row], self.style)


def html_table(title: str, columns: Mapping[str, Column], notes: Iterable[str] = ()) -> str:
    """Return a title, a table of equally long `columns`, and any `notes` below it.

    A long table keeps its first and last rows. Floats get four decimals, and NaN is blank.
    """
    count = len(next(iter(columns.values())))

    def rows(chosen: range) -> list[str]:
        return [_row("td", (_text(column[at]) for column in columns.values())) for at in chosen]

    if count <= _MOST_ROWS:
        body = rows(range(count))
    else:
        gap = _row("td", ["…"] * len(columns))
        body = [*rows(range(_ROWS_AT_EACH_END)), gap, *rows(range(count)[-_ROWS_AT_EACH_END:])]
        notes = [counted(count, "row"), *notes]
    lines = [
        f'<div class="{_NO_FORMULAS}">',
        f"<p><strong>{html.escape(title)}</strong></p>",
        f'<table class="dataframe"><thead>{_row("th", columns)}</thead><tbody>',
        *body,
        "</tbody></table>",
        *(f"<p>{html.escape(note)}</p>" for note in notes),
        "</div>",
    ]
    return "\n".join(lines)


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _text(value: Any) -> str:
    if isinstance(value, float) and math.isnan(value):
        return ""
    return f"{value:.4f}" if isinstance(value, float | complex) else str(value)
