"""How many rows of a text table are its header, and the names in those."""

import itertools

import numpy as np

from ..._wording import listed
from ..errors import AmbiguityError, CommandError
from ..factors import is_counting
from ..wording import quoted
from . import clues
from .cells import is_integer, is_number, is_word
from .grid import SAMPLE_ROWS
from .margins import Body
from .one_block import require_one_block
from .shape import refuse_blanks, refuse_ragged, require_one_width, width_below
from .sheet import Answers, Column, Sheet
from .spacing import final_values

_YEARS = range(1800, 2200)
_NO_UNIT = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}


def below_header(table: Body, answers: Answers) -> Sheet:
    """Return the table below its header, or raise if it is ragged or reads in two ways."""
    grid = table.grid
    # The blocks come first, as a doubt about the header of the wrong one would only mislead.
    sure = _count_sure_header(table, answers)
    require_one_block(table, sure, answers.lines)
    refuse_blanks(table)
    require_one_width(table, sure, answers.lines)
    count = int(answers.header) if answers.header.isdigit() else _count_header(table, answers)
    header, body = table.rows[:count], table.rows[count:]
    if not body:
        raise CommandError(f"has no rows below the header on line {grid.lines[header[-1]]}")
    width = width_below(table, header)
    refuse_ragged(table, body, width)
    if grid.is_spaced:
        # The words of a row of another width cannot be matched with the columns.
        header = [
            at
            for at in header
            if width - 1 <= grid.widths[at] <= width or table.names_last_columns(at)
        ]
    names, header_lines = [grid.row(at, width) for at in header], [grid.lines[at] for at in header]
    if not header and (commented := table.names_in_comment()):
        names, header_lines = [commented], [grid.lines[body[0] - 1]]
    if len(header) == 1 and table.names_last_columns(header[0]):
        names = [[""] * (width - len(names[0])) + names[0]]
    is_short = [len(row) for row in names] == [width - 1] and names[0][0] != ""
    rows = [([""] * is_short + row + [""] * width)[:width] for row in names or [[]]]
    return Sheet(
        columns=list(itertools.starmap(Column, enumerate(_names(rows, table.numeric[0])))),
        lines=[grid.lines[at] for at in body],
        texts=lambda position, rows: grid.cells.texts(body[rows], [position]),
        numbers=lambda positions, rows, comma: grid.cells.numbers(body[rows], positions, comma),
        header=header_lines,
        is_header_short=is_short,
        separator=grid.separator,
    )


def _names(rows: list[list[str]], first: int) -> list[str]:
    """Name each column after the header row that tells the columns apart, or else after all."""
    if distinct := [row for row in rows if len({*row[first:], ""}) > len(row[first:])]:
        # A row of units has no name above the labels.
        return next((row for row in reversed(distinct) if row[0]), distinct[0])
    return [" ".join(filter(None, cells)) for cells in zip(*rows, strict=True)]


def _count_sure_header(table: Body, answers: Answers) -> int:
    """Count the rows that are header beyond doubt, leaving at least one row below them."""
    last = len(table.rows) - 1
    if answers.header.isdigit():
        return min(int(answers.header), last)
    count = min(int(answers.header == "yes"), last)
    while count < last and _is_header(table, count, answers):
        count += 1
    return count


def _count_header(table: Body, answers: Answers) -> int:
    count = int(answers.header == "yes")
    last = len(table.rows) - 1
    while count < last and (verdict := _is_header(table, count, answers)) is not False:
        if verdict is None:
            shown = listed(list(map(quoted, table.grid.row(table.rows[count]))), 4)
            doubt = f"line {table.grid.lines[table.rows[count]]} ({shown}) may be a header or data"
            raise AmbiguityError(doubt, "header", {f"{count + 1}": "a header", f"{count}": "data"})
        count += 1
    return count


def _is_header(table: Body, count: int, answers: Answers) -> bool | None:
    """Judge the row below `count` rows of header. None means that it could be either."""
    texts, (row, *below) = table.grid.cells.texts, table.rows[count : count + SAMPLE_ROWS]
    if not table.is_data(row):
        numbers = list(filter(is_number, texts([row], table.numeric)))
        if not all(map(is_integer, numbers)):
            # A row of mostly words that has a fraction too may be data with faults.
            return None
        # Below several levels of names, pandas gives the name of the index a row of its own.
        return count != 1 or any(texts([row], table.numeric))
    if table.grid.is_spaced and table.grid.widths[row] > table.width and table.has_long_label(row):
        return False
    cells = table.grid.row(row)
    is_narrow = table.grid.is_spaced and table.grid.widths[row] < table.width
    if is_narrow and table.has_short_label(row) and not all(map(is_integer, final_values(cells))):
        return False
    is_short = table.grid.widths[row] == table.width - 1 and not count
    cells = [""] * is_short + cells
    # The corner is the cell above the first column that holds anything.
    left = next((at for at in range(len(cells)) if any(texts(below, [at]))), 0)
    over_corner = texts(table.rows[:count], [left] * (left in table.numeric))
    has_empty_corner = cells[left] == "" and not any(over_corner)
    places = [at for at in table.numeric if at < len(cells) and is_number(cells[at])]
    if not (names := [cells[at] for at in places]):
        # A row of units may have a dash for each.
        return has_empty_corner and count > 0 and set(texts([row], table.numeric)) <= _NO_UNIT
    are_integers = all(map(is_integer, names)) and len(set(names)) == len(names)
    if count:
        # Only a header whose names repeat needs a second level.
        above = set(texts([table.rows[count - 1]], places))
        signs = has_empty_corner, all(map(is_integer, names)) and len(above) < len(names)
        return all(signs) or (None if any(signs) else False)

    every = np.fmin(*(table.grid.cells.numbers([row, *below], places, c) for c in (False, True)))
    values, data = np.array(names, float) if are_integers else every[0], every[1:]
    are_ids = are_integers or (len(names) > 3 and clues.are_identifiers(values))
    stand_out = are_ids and clues.is_fractional(data)
    are_years = all(value in _YEARS for value in values)
    is_numbering = are_integers and (are_years or is_counting(names, in_order=len(names) < 3))
    is_unlike_data = clues.may_be_axis(values, data)
    is_unlike_data |= stand_out and (len(names) > 1 or are_years)
    if has_empty_corner or any(is_word(cells[at]) for at in table.numeric if at < len(cells)):
        # As data, the row would have a fault.
        is_above_labels = has_empty_corner and left not in table.numeric and not is_short
        return is_unlike_data or is_numbering or is_above_labels or None
    # 0,1 is an ordinary row of data too, unless it has a label and is written unlike the others.
    has_label = is_word(cells[left])
    is_telling = len(names) > 2 or (has_label and not any(map(is_integer, texts(below, places))))
    if stand_out and are_integers and (is_telling or (are_years and len(names) > 1)):
        is_named = is_numbering or (has_label and clues.is_ordered(values))
        return (is_named and not table.names_in_comment()) or None
    # pandas writes 0 above one column and 0,1 above two, and people write 1,2 after a name.
    may_number = is_numbering and (names[0] == "0" or (has_label and len(names) > 1))
    may_number = may_number and len(below) > 1 and data[0, 0] != values[-1] + 1
    return None if is_unlike_data or may_number or "header" in answers.shared else False
