"""The refusal of rows that do not have one cell for each column."""

import itertools

from ..._wording import counted, listed
from ..errors import AmbiguityError, CommandError
from ..factors import is_counting
from ..wording import quoted
from .cells import is_integer, is_word
from .lines import Span, as_answer
from .margins import Body
from .spacing import Blank, final_values, find_blanks

_MOST_COUNTS = 4


def refuse_blanks(table: Body) -> None:
    """Raise if a blank would move the numbers after it under the wrong names."""
    if not table.grid.is_spaced:
        return
    blanks = find_blanks(table.grid, _from_first_values(table))
    if any(blank.precedes_a_number for blank in blanks):
        raise _blanks_error(blanks)


def _from_first_values(table: Body) -> list[int]:
    """Leave out the header, whose names may be 1, 2, 3 and need not stand above their columns."""

    def is_header(row: int) -> bool:
        return not table.is_data(row) or is_counting(table.grid.row(row))

    return list(itertools.dropwhile(is_header, table.rows)) or table.rows


def _blanks_error(blanks: list[Blank]) -> CommandError:
    lines = list(dict.fromkeys(blank.line for blank in blanks))
    return CommandError(
        f"some values are blanks, on line{'s' * (len(lines) > 1)} {listed(lines, 4)} (the first "
        f"in column {blanks[0].place} of the numbers): save every value, without suppressing "
        "small ones; in R, with write.csv(unclass(x))"
    )


def width_below(table: Body, header: list[int]) -> int:
    """Return how many columns a table has. Between separators, its header may name empty ones."""
    grid = table.grid
    return max([table.width, *(grid.widths[at] for at in header if not grid.is_spaced)])


def _first_odd(table: Body, body: list[int], width: int) -> int | None:
    """Find a row with too many cells, or too few where no separator marks the empty ones."""
    grid = table.grid
    fewest = width if grid.is_spaced else 0
    return next((row for row in body if not fewest <= grid.widths[row] <= width), None)


def _fault(table: Body, row: int, width: int) -> str:
    grid = table.grid
    last_cell = grid.row(row, grid.widths[row])[-1]
    return (
        f"line {grid.lines[row]}, which ends in {quoted(last_cell)}, has "
        f"{counted(grid.widths[row], 'cell')} where the table has {width}"
    )


def require_one_width(table: Body, header_rows: int, chosen_lines: str) -> None:
    """Ask which lines to read if rows of another width come before the table, or after it."""
    grid, body = table.grid, table.rows[header_rows:]
    width = width_below(table, table.rows[:header_rows])
    odd = _first_odd(table, body, width)
    if odd is None:
        return
    stretches = [list(rows) for _, rows in itertools.groupby(body, grid.widths.__getitem__)]
    *earlier, last = stretches
    above = [row for rows in earlier for row in rows]
    are_two = len(stretches) == 2 and min(map(len, stretches)) > 1
    if not (are_two or _are_counts(table, above, last)):
        return
    heights = {Span(grid.lines[last[0]], grid.lines[last[-1]]): len(last)}
    if are_two:
        upper = {Span(grid.lines[table.rows[0]], grid.lines[above[-1]]): len(above)}
        heights = heights | upper if grid.widths[last[0]] == table.width else upper | heights
    answers = {
        as_answer(span, chosen_lines): f"a block of {counted(height, 'row')}"
        for span, height in heights.items()
    }
    doubt = f"{_fault(table, odd, width)}, so there may be 2 blocks of numbers"
    raise AmbiguityError(doubt, "lines", answers, never_inferred=tuple(answers))


def _are_counts(table: Body, above: list[int], below: list[int]) -> bool:
    """Return whether a few short rows of whole numbers, such as sizes, precede the table."""
    grid = table.grid
    if not 1 < len(above) <= _MOST_COUNTS or len(below) < 2:
        return False
    return all(
        grid.widths[row] < grid.widths[below[0]]
        and all(map(is_integer, final_values(grid.row(row))))
        for row in above
    )


def refuse_ragged(table: Body, body: list[int], width: int) -> None:
    """Raise if a row does not fit the table's `width`."""
    grid = table.grid
    if (odd := _first_odd(table, body, width)) is None:
        return
    fault = _fault(table, odd, width)
    if grid.is_spaced and (blanks := find_blanks(grid, body)):
        raise _blanks_error(blanks)
    if grid.is_spaced and is_word(grid.row(odd)[0]) and table.numeric[0]:
        fault += "; a label such as pH 7.4 needs quotes around it"
    if odd in (body[0], body[-1]):
        fault += "; if it is no part of the table, name the lines that are with --lines"
    raise CommandError(fault)
