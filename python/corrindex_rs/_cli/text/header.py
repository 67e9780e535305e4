"""Whether a row is a header."""

import itertools

from . import clues
from .cells import is_integer, is_number, is_word
from .rows import Row

# With less data below it, a row of integers stands out too often by chance.
_FEWEST_UNLIKE_CELLS = 6


def judge_header(row: Row, rows_below: list[Row]) -> bool | None:
    """Return whether `row` is the header of those below it, or None if it could be either."""
    below = [cells for _, cells in rows_below[: clues.SAMPLE_ROWS]]
    if not below or any(len(cells) != len(below[0]) for cells in below):
        return False
    width = len(below[0])
    # R leaves out the corner, where pandas leaves it empty.
    first = ["", *row.cells] if len(row.cells) == width - 1 else row.cells
    if len(first) != width:
        return False

    # Only the cells above numbers can tell: a row of data has words above the labels too.
    worded = len(list(itertools.takewhile(clues.is_worded, zip(*below, strict=True))))
    start = min(max(worded, int(not is_number(first[0]))), width - 1)
    corner, names = first[0] if start else None, first[start:]
    if corner == "" and worded:
        return True
    if not any(map(is_number, names)):
        return any(map(is_word, names)) or (corner == "" and any(names)) or None

    has_named_corner = corner == "" or clues.is_axis_name(corner or "", below[0][0])
    data = [cells[start : start + clues.SAMPLE_COLUMNS] for cells in below]
    verdict = _judge_numbers(list(filter(is_number, names)), data, has_named_corner)
    has_stray_word = any(map(is_word, first[worded:]))
    return None if verdict is False and (has_named_corner or has_stray_word) else verdict


def _judge_numbers(
    numbers: list[str], below: list[list[str]], has_named_corner: bool
) -> bool | None:
    data = [cell for cells in below for cell in cells]
    has_enough_data = len(data) >= _FEWEST_UNLIKE_CELLS
    stand_out = clues.stand_out(numbers, data)
    is_chance = len(numbers) < 3 and any(clues.are_years([cell]) for cell in data)
    are_years = clues.are_years(numbers) and not is_chance
    # 1, 0 is too ordinary a row of data to count as shuffled.
    is_shuffled = len(numbers) > 2 and clues.is_shuffled_counting(numbers)
    is_numbering = are_years or is_shuffled or clues.is_counting(numbers)
    may_be_axis = clues.may_be_axis(numbers, below[-1], data)

    if has_named_corner and (is_numbering or stand_out or may_be_axis):
        return True
    if len(numbers) == 1:
        # One integer is never proof: a single component may well start at 0 or 1.
        return None if are_years or (stand_out and has_enough_data) else False
    # Where other whole numbers are written bare, as pandas never does, 0,1 is a likely row of data.
    is_likely_row = numbers == ["0", "1"] and any(map(is_integer, data))
    if is_numbering and stand_out and has_enough_data and not is_likely_row:
        return True
    counts_on = len(data) > 2 and clues.is_counting(numbers + data)
    if counts_on or (clues.is_toy(numbers, data) and not stand_out):
        return False
    # Many programs write a zero without decimals, so zeros may hide that the row stands out.
    may_stand_out = clues.stand_out(numbers, [cell for cell in data if cell != "0"])
    return None if is_numbering or may_stand_out or may_be_axis else False
