"""The blocks of numbers in a text, and what lies between them."""

import itertools
import re
from typing import TypeAlias

import numpy as np

from .cells import is_integer, is_missing, is_number, is_word
from .grid import SAMPLE_ROWS
from .margins import Body
from .spacing import final_values

# Rows of the grid that hold values, with nothing between them.
Block: TypeAlias = list[int]

LONGEST_SUMMARY = 5
STATISTIC = re.compile(
    r"eigen ?values?|ss[ _]loadings|(%|percent|prop|cum|expl).*var.*|var.* explained.*", re.I
)


def find_blocks(table: Body) -> list[Block]:
    """Return every block in the text, in the table or not."""
    rows = np.array(table.content)
    holds_values = _which_hold_values(table)
    steps = np.diff(np.array(table.grid.lines)[rows])
    is_apart = steps > table.spacing
    for place in np.flatnonzero(is_apart | (np.diff(rows) > 1)).tolist():
        upper, lower = table.content[place : place + 2]
        # A quoted cell may run over several lines.
        breaks = "".join(table.grid.row(upper, table.grid.widths[upper])).count("\n")
        has_comment = not table.comments.isdisjoint(range(upper, lower))
        is_apart[place] = has_comment or steps[place] - breaks > table.spacing
    for place in np.flatnonzero(~holds_values).tolist():
        # A label with no values, in the midst of rows that have them, is a row of missing values.
        follows_values = place > 0 and holds_values[place - 1] and not is_apart[place - 1]
        precedes_text = place + 1 < len(rows) and not holds_values[place + 1]
        if follows_values and not precedes_text and _is_bare_label(table, table.content[place]):
            holds_values[place] = True
    edges = np.flatnonzero(is_apart | (holds_values[1:] != holds_values[:-1])) + 1
    stretches = zip(np.split(rows, edges), np.split(holds_values, edges), strict=True)
    return [stretch.tolist() for stretch, are_values in stretches if are_values[0]]


def _which_hold_values(table: Body) -> np.ndarray:
    """Tell rows of values from text. Only rows that differ from the usual ones are looked into."""
    grid, rows = table.grid, table.content
    ends = [table.numeric[0], table.numeric[-1]]
    values = np.fmin(*(grid.cells.numbers(rows, ends, comma) for comma in (False, True)))
    is_usual = ~np.isnan(values).any(1) & (np.array(grid.widths)[rows] == table.width)
    for place in np.flatnonzero(~is_usual).tolist():
        is_usual[place] = _holds_values(table, rows[place])
    return np.asarray(is_usual)


def _holds_values(table: Body, row: int) -> bool:
    # Between spaces, the cells of a row of another width are not under the table's columns.
    is_in_columns = not table.grid.is_spaced or table.grid.widths[row] == table.width
    if is_in_columns and table.is_data(row):
        return True
    cells = list(filter(None, table.grid.row(row)))
    values = final_values(cells)
    has_fractions = any(is_number(cell) and not cell.isdecimal() for cell in values)
    return bool(values) and (2 * len(values) >= len(cells) or (has_fractions and len(values) > 1))


def _is_bare_label(table: Body, row: int) -> bool:
    grid = table.grid
    if not table.numeric[0] or any(grid.cells.texts([row], table.numeric)):
        return False
    # A word that stands beyond the label above it is the name of a column.
    end_of_label = grid.indent(row - 1) + len(" ".join(grid.row(row - 1, table.numeric[0])))
    return not grid.is_spaced or grid.indent(row) <= end_of_label


def is_more_than_a_title(table: Body, block: Block) -> bool:
    """Tell a table above the main one from a few settings, such as ``seed,42``."""
    if len(block) >= max(3, len(table.rows)):
        return True
    numbers = [sum(map(is_number, table.grid.row(row))) for row in block]
    is_vector = len(block) > 2 and all(table.grid.widths[row] == 1 for row in block)
    return is_vector or sum(count > 1 for count in numbers) > 1


def may_be_heading(table: Body, row: int) -> bool:
    """Return whether a row lacks values, and is like ``Second part`` or ``Part 2``."""
    grid = table.grid
    if grid.widths[row] == table.width and is_number(grid.cells.texts([row], table.numeric[:1])[0]):
        return False
    *words, last = filter(None, grid.row(row, grid.widths[row]))
    is_numbered = grid.is_spaced and bool(words) and is_integer(last)
    return all(map(is_word, words)) and (is_numbered or is_word(last))


def leading_titles(table: Body, blocks: list[Block]) -> list[int]:
    """Return the first blocks' rows if they are like ``2024`` or ``tol = 0.5``, unlike the next."""

    def is_title(row: int) -> bool:
        cells = table.grid.row(row)
        numbers = list(filter(is_number, cells))
        return len(numbers) < 2 and ("=" in cells or all(map(is_integer, numbers)))

    titles = list(itertools.takewhile(lambda block: all(map(is_title, block)), blocks))
    return [row for block in titles for row in block] if len(titles) < len(blocks) else []


def lone_hashes(table: Body, rows: list[int]) -> list[int]:
    """Return the rows such as ``# 0.5 0.2``, unless the labels are a vocabulary's."""
    if not table.grid.is_spaced or len(rows) > SAMPLE_ROWS:
        return []
    labels = table.grid.cells.texts(rows, [0])
    if any(not any(map(str.isalnum, label)) for label in set(labels) - {"#"}):
        return []
    return [row for row, label in zip(rows, labels, strict=True) if label == "#"]


def labels_of(table: Body, rows: list[int]) -> list[str]:
    """Return the words before each row's numbers, or else its first number."""
    places = range(max(table.numeric[0], 1))
    columns = (table.grid.cells.texts(rows, [at]) for at in places)
    return [" ".join(filter(None, cells)) for cells in zip(*columns, strict=True)]


def split_off_last_statistics(table: Body, block: Block) -> list[Block]:
    """Set apart any last rows that are named as a summary of the components is."""
    last_labels = labels_of(table, block[-LONGEST_SUMMARY:])
    count = len(list(itertools.takewhile(STATISTIC.fullmatch, reversed(last_labels))))
    return [block[:-count], block[-count:]] if 0 < count < len(block) else [block]


def split_off_first_statistics(table: Body, block: Block, start: int) -> list[Block]:
    """Set apart such rows where they come first below the header."""
    rows = [row for row in block[: 2 * LONGEST_SUMMARY] if row >= start]
    count = len(list(itertools.takewhile(STATISTIC.fullmatch, labels_of(table, rows))))
    if not 0 < count < len(rows):
        return [block]
    place = block.index(rows[count])
    return [block[:place], block[place:]]


def split_at_headers(table: Body, block: Block) -> list[Block]:
    """Split a block where a header of numbers comes again, as when tables are appended."""
    grid, header = table.grid, table.rows[0]
    if block[0] != header:
        return [block]
    last = table.width - 1
    name, names = grid.cells.texts([header], [last])[0], grid.row(header)
    likely = (at for at, cell in enumerate(grid.cells.texts(block, [last])) if cell == name)
    starts = [at for at in likely if grid.row(block[at]) == names]
    return [block[first:end] for first, end in itertools.pairwise([*starts, len(block)])]


def between(blocks: list[Block]) -> list[int]:
    """Return the rows of the grid that lie between some blocks: comments, rules and text."""
    pairs = itertools.pairwise(blocks)
    return [row for upper, lower in pairs for row in range(upper[-1] + 1, lower[0])]


def comments_with_values(table: Body, rows: list[int]) -> list[int]:
    """Return those of some rows that are comments with a number or a missing value in them."""

    def has_value(row: int) -> bool:
        pieces = re.split(r"[\s#,;|]+", " ".join(table.grid.row(row)))
        return any(is_number(piece) or (len(piece) > 1 and is_missing(piece)) for piece in pieces)

    return [row for row in rows if row in table.comments and has_value(row)]


def text_between(table: Body, blocks: list[Block]) -> list[int]:
    """Return the rows between some blocks that are neither comments nor rules."""
    return sorted(set(between(blocks)).intersection(table.content))


def repeats_header(table: Body, blocks: list[Block]) -> bool:
    """Return whether the table's first row comes again, between the blocks or to start one."""
    later = [*between(blocks), *(block[0] for block in blocks[1:])]
    return table.grid.row(table.rows[0]) in map(table.grid.row, later)
