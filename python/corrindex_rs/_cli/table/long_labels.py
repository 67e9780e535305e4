"""Labels that have spaces in them, in a text whose cells only spaces set apart."""

from collections import Counter
from typing import NamedTuple

from ..errors import AmbiguityError
from ..wording import quoted
from .margins import Body
from .spacing import final_values

# A last word such as these belongs to the value after it, as in "< 0.05".
_SIGNS_OF_VALUES = {*"<>~\N{LESS-THAN OR EQUAL TO}\N{GREATER-THAN OR EQUAL TO}\N{PLUS-MINUS SIGN}"}


class _Row(NamedTuple):
    """A row's line, its label, which may have spaces in it, and the values after that."""

    line: int
    label: str
    values: list[str]


class WholeLabels(NamedTuple):
    """A table in which each row's label is one cell, and the question whether that is meant."""

    table: Body
    doubt: AmbiguityError


def with_whole_labels(table: Body) -> WholeLabels | None:
    """Join the words of each label, if rows with as many values have different numbers of words."""
    grid = table.grid
    if not grid.is_spaced or not table.has_labels():
        return None
    if not any(grid.widths[at] != table.width and table.is_data(at) for at in table.rows):
        return None
    rows = {at: row for at in filter(table.is_data, table.rows) if (row := _as_row(table, at))}
    rows = _with_numbers_in_labels(rows)
    usual = next((row for at, row in rows.items() if grid.widths[at] == table.width), None)
    alike = {at: row for at, row in rows.items() if usual and len(row.values) == len(usual.values)}
    odd = next((row for at, row in alike.items() if grid.widths[at] != table.width), None)
    if usual is None or odd is None:
        return None
    shown = (f"{quoted(row.label)} on line {row.line}" for row in sorted([usual, odd]))
    doubt = AmbiguityError(
        f"{' and '.join(shown)} have different numbers of words",
        "labels",
        {"1": "labels that have spaces in them"},
        never_inferred=("1",),
    )
    changed = {row.line: " ".join([_in_quotes(row.label), *row.values]) for row in alike.values()}
    return WholeLabels(Body(grid.with_lines(changed)), doubt)


def _as_row(table: Body, at: int) -> _Row | None:
    """Split a row after its last word, if it has both a label and values."""
    cells = table.grid.row(at, table.grid.widths[at])
    values = final_values(cells)
    words = cells[: len(cells) - len(values)]
    if not (words and values) or (len(words) > 1 and words[-1] in _SIGNS_OF_VALUES):
        return None
    return _Row(table.grid.lines[at], " ".join(words), values)


def _with_numbers_in_labels(rows: dict[int, _Row]) -> dict[int, _Row]:
    """Give ``day 1`` and ``day 7`` their numbers, where ``baseline`` has one value fewer."""
    uses = Counter(row.label for row in rows.values())
    counts = {len(row.values) for row in rows.values() if uses[row.label] == 1}
    return {
        at: _Row(row.line, f"{row.label} {row.values[0]}", row.values[1:])
        if uses[row.label] > 1 and counts == {len(row.values) - 1}
        else row
        for at, row in rows.items()
    }


def _in_quotes(label: str) -> str:
    return '"' + label.replace('"', '""') + '"'
