"""The rule that a table is one block of numbers.

Between a table's first row and its last, no line with a number or a missing value is skipped, and
separate blocks are never stacked. Where a text has several, the user chooses with ``--lines``.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..._wording import counted, listed
from ..errors import AmbiguityError, CommandError
from ..factors import is_counting
from ..wording import quoted
from . import clues
from .blocks import (
    LONGEST_SUMMARY,
    STATISTIC,
    Block,
    between,
    comments_with_values,
    find_blocks,
    is_more_than_a_title,
    labels_of,
    leading_titles,
    lone_hashes,
    may_be_heading,
    repeats_header,
    split_at_headers,
    split_off_first_statistics,
    split_off_last_statistics,
    text_between,
)
from .grid import Grid
from .lines import Span, as_answer, selected
from .margins import Body

_MOST_LISTED, _MOST_OFFERED = 8, 4
# Leaving out more lines than this would take an option too long to type.
_MOST_PIECES = 10


class _Found(NamedTuple):
    """The blocks of a text, by where they lie."""

    every: list[Block]
    # Those within the table, split where a header repeats or statistics begin.
    inside: list[Block]
    # Those after the table, and those before it that are more than a title.
    outside: list[Block]
    header: list[int]


def require_one_block(table: Body, header_rows: int, chosen_lines: str) -> None:
    """Raise unless the rows below the header are one block, and the only one in the text."""
    start, end = table.rows[header_rows], table.rows[-1]
    every = find_blocks(table)
    inside = [block for block in every if block[-1] >= start and block[0] <= end]
    if not inside:
        return
    if header_rows:
        inside[:1] = split_at_headers(table, inside[0])
    if chosen_lines == "auto":
        inside[-1:] = split_off_last_statistics(table, inside[-1])
        inside[:1] = split_off_first_statistics(table, inside[0], start)
    outside = [
        block
        for block in every
        if block[0] > end or (block[-1] < table.rows[0] and is_more_than_a_title(table, block))
    ]
    found = _Found(every, inside, outside, header=table.rows[:header_rows])
    if outside or (len(inside) > 1 and not _are_one_table(table, found, chosen_lines)):
        raise _question(table, found, chosen_lines)
    starts_the_table = inside[0][0] == start and not header_rows
    if chosen_lines == "auto" and starts_the_table and table.states_size(inside[0]):
        raise _question_of_size(table, inside[0])
    if chosen_lines == "auto":
        _doubt_lone_hashes(table, table.rows[header_rows:])


def _doubt_lone_hashes(table: Body, rows: list[int]) -> None:
    """Ask whether a line such as ``# 0.5 0.2`` is a comment."""
    grid = table.grid
    if not (lines := [grid.lines[row] for row in lone_hashes(table, rows)]):
        return
    span = Span(_first_line(table), grid.lines[rows[-1]])
    answers = {as_answer(span, without=lines): "a comment", as_answer(span): "a row"}
    raise AmbiguityError(f"line {lines[0]} may be a comment or a row labelled #", "lines", answers)


def _are_one_table(table: Body, found: _Found, chosen_lines: str) -> bool:
    """Return whether only empty lines and remarks interrupt what is surely a single table."""
    blocks = found.inside
    if text_between(table, blocks) or comments_with_values(table, between(blocks)):
        return False
    if found.header and repeats_header(table, blocks):
        return False
    if chosen_lines != "auto":
        return True
    labels = labels_of(table, _rows_of_data(blocks, found))
    if not table.numeric[0]:
        return len(labels) > 2 and is_counting(labels)
    are_letters = all(len(label) == 1 for label in labels)
    return len(set(labels)) == len(labels) and (clues.is_series(labels) or are_letters)


def _rows_of_data(blocks: list[Block], found: _Found) -> list[int]:
    return [row for block in blocks for row in block if row not in found.header]


def _question_of_size(table: Body, block: Block) -> AmbiguityError:
    first, second, last = (table.grid.lines[block[at]] for at in (0, 1, -1))
    shown = quoted(" ".join(table.grid.row(block[0])))
    answers = {f"{Span(second, last)}": "a size", f"{Span(first, last)}": "a row"}
    doubt = f"line {first}, {shown}, may be the table's size or one of its rows"
    return AmbiguityError(doubt, "lines", answers)


def _question(table: Body, found: _Found, chosen_lines: str) -> AmbiguityError:
    """List the blocks, and offer the likeliest ones, and the table that several may make up."""
    grid, inside = table.grid, found.inside
    ranked = _likeliest_first(grid, inside + found.outside)
    # A block of a row or two is offered only if there is nothing better.
    offered = [block for block in ranked if len(block) > 2 or len(ranked[0]) <= 2]
    answers = {}
    for block in offered[:_MOST_OFFERED]:
        span = _span_with_header(table, block, found)
        if block is inside[-1] and len(inside) == 2 and _starts_with_statistics(table, found):
            # The header is above the statistics, and still names this block's columns.
            left_out = [grid.lines[row] for row in _rows_of_data(inside[:1], found)]
            answer = as_answer(Span(_first_line(table), span.last), chosen_lines, left_out)
        else:
            answer = as_answer(span, chosen_lines)
        rows = [row for row in block if grid.lines[row] >= span.first]
        height = sum(grid.row(row) != grid.row(top) for row in rows for top in found.header[:1])
        answers[answer] = f"a block of {counted(height if found.header else len(rows), 'row')}"
    separate = tuple(answers)
    essential = separate[0]
    if whole := _as_one_table(table, found, chosen_lines):
        joined = {whole: "one table"}
        answers = joined | answers if _seem_one_table(table, found) else answers | joined
    strays = _strays(table, found)
    if strays and (tidied := _as_one_table(table, found, chosen_lines, strays)):
        lines = listed([grid.lines[row] for row in strays], 4)
        joined = {tidied: f"one table without line{'s' * (len(strays) > 1)} {lines}"}
        if set(strays).isdisjoint(offered[0]):
            answers |= joined
        else:
            # The likeliest block cannot be read as it stands, and so has no claim to come first.
            answers, essential = joined | answers, tidied
    # Another file's length may show that an empty line means nothing, but never skips a line.
    skips_lines = found.outside or strays or _interruptions(table, inside)
    return AmbiguityError(
        _listing(table, found, ranked),
        "lines",
        answers,
        never_inferred=tuple(answers) if skips_lines else separate,
        essential=essential,
    )


def _likeliest_first(grid: Grid, blocks: list[Block]) -> list[Block]:
    """Rank by size, but so that many sections of one layout do not crowd out the other tables."""
    seen: set[int] = set()
    leading: list[Block] = []
    repeating: list[Block] = []
    for block in sorted(blocks, key=lambda block: -sum(grid.widths[row] for row in block)):
        width = grid.widths[block[-1]]
        (repeating if width in seen and len(blocks) > _MOST_OFFERED else leading).append(block)
        seen.add(width)
    return leading + repeating


def _listing(table: Body, found: _Found, ranked: list[Block]) -> str:
    grid = table.grid
    # A short block above the table is never offered, but the user who counts will see it.
    above = [
        block
        for block in found.every
        if block[-1] < table.rows[0]
        and block not in found.outside
        and any("." in cell for cell in grid.row(block[-1]))
    ]
    blocks = ranked + above
    spans = sorted(_span_with_header(table, block, found) for block in blocks[:_MOST_LISTED])
    places = ", ".join(map(str, spans)) + " and elsewhere" * (len(blocks) > len(spans))
    reason = _what_separates(table, found, sorted(ranked))
    return f"has {len(blocks)} blocks of numbers, on lines {places} ({reason})"


def _what_separates(table: Body, found: _Found, blocks: list[Block]) -> str:
    grid, (upper, lower, *_) = table.grid, blocks
    if _starts_with_statistics(table, found):
        return f"line {grid.lines[found.inside[0][-1]]} may be a summary"
    if len(blocks) == 2 and _is_summary(table, upper, lower):
        return f"line {grid.lines[lower[0]]} may be a summary"
    has_same_labels = table.numeric[0] and labels_of(table, upper) == labels_of(table, lower)
    if has_same_labels and not repeats_header(table, blocks):
        return "their labels are the same: if they are parts of one table, save it unwrapped"
    if lower[0] == upper[-1] + 1 and not table.touch(upper[-1], lower[0]):
        line = grid.lines[upper[-1]] + 1
        # pandas writes a row of NaN with no label as bare separators.
        may_be_a_row = not table.numeric[0] and (table.width == 1 or grid.line(line).strip(" "))
        return f"line {line} is empty{', or its values are missing' if may_be_a_row else ''}"
    return f"line {grid.lines[upper[-1] + 1]} is {quoted(' '.join(grid.row(upper[-1] + 1)))}"


def _starts_with_statistics(table: Body, found: _Found) -> bool:
    labels = labels_of(table, _rows_of_data(found.inside[:1], found))
    return len(found.inside) > 1 and all(map(STATISTIC.fullmatch, labels))


def _is_summary(table: Body, upper: Block, lower: Block) -> bool:
    """Return whether a few last rows are named as statistics, or outweigh all those above."""
    if STATISTIC.fullmatch(labels_of(table, lower[:1])[0]):
        return True
    sizes = np.abs(table.grid.cells.numbers([*upper, lower[0]], table.numeric, False))
    is_short = len(lower) <= LONGEST_SUMMARY and len(lower) < len(upper)
    return is_short and bool((sizes[-1] > sizes[:-1].max(0)).all())


def _interruptions(table: Body, blocks: list[Block]) -> list[int]:
    """Return the rows between some blocks that are skipped only if the user says so."""
    return sorted(text_between(table, blocks) + comments_with_values(table, between(blocks)))


def _have_distinct_labels(table: Body, found: _Found) -> bool:
    labels = labels_of(table, _rows_of_data(found.inside, found))
    return table.numeric[0] > 0 and len(set(labels)) == len(labels)


def _strays(table: Body, found: _Found) -> list[int]:
    """Return the rows of the blocks that may be titles, headings or comments all the same."""
    rows = _rows_of_data(found.inside, found)
    headings = (row for row in rows if may_be_heading(table, row))
    titles = leading_titles(table, [_rows_of_data([block], found) for block in found.inside])
    return sorted({*titles, *headings, *lone_hashes(table, rows)})


def _as_one_table(
    table: Body, found: _Found, chosen_lines: str, strays: Collection[int] = ()
) -> str | None:
    """Return the answer that reads the blocks together, if they may be parts of one table."""
    grid = table.grid
    if len(found.inside) < 2 or len(strays) > _MOST_PIECES:
        return None
    kept = ([row for row in block if row not in strays] for block in found.inside)
    blocks = [block for block in kept if _rows_of_data([block], found)]
    found = found._replace(inside=blocks)
    skipped = {*strays, *_interruptions(table, blocks)}
    if not blocks or len(skipped) > _MOST_PIECES or any(map(table.states_size, blocks)):
        return None
    if found.header and repeats_header(table, blocks):
        return None
    if grid.is_spaced and len({grid.widths[block[-1]] for block in blocks}) > 1:
        return None
    # Text within one table is a subheading: no label repeats, and it names no columns.
    texts = [row for row in text_between(table, blocks) if row not in strays]
    is_header = any(sum(map(bool, grid.row(row))) >= max(table.width - 1, 3) for row in texts)
    do_labels_repeat = table.numeric[0] > 0 and not _have_distinct_labels(table, found)
    if texts and (is_header or do_labels_repeat):
        return None
    span = Span(_first_line(table), grid.lines[blocks[-1][-1]])
    return as_answer(span, chosen_lines, without=[grid.lines[row] for row in skipped])


def _seem_one_table(table: Body, found: _Found) -> bool:
    """Return whether one table is the likeliest reading, which is then offered first."""
    blocks = found.inside
    if not _have_distinct_labels(table, found) or _starts_with_statistics(table, found):
        return False
    if clues.is_series(labels_of(table, _rows_of_data(blocks[:1], found))):
        return clues.is_series(labels_of(table, _rows_of_data(blocks, found)))
    if text_between(table, blocks):
        return False
    has_short_end = len(blocks[-1]) <= 3 and len(blocks[-1]) < len(blocks[0])
    return not (has_short_end or _is_summary(table, blocks[0], blocks[-1]))


def _first_line(table: Body) -> int:
    return table.grid.lines[table.rows[0] - bool(table.names_in_comment())]


def _span_with_header(table: Body, block: Block, found: _Found) -> Span:
    """Return a block's lines, from those of any header that it has."""
    grid = table.grid
    first, last = grid.lines[block[0]], grid.lines[block[-1]]
    # The line of the size may follow one that gives the number of axes.
    for skipped in range(min(2, len(block) - 1)):
        if table.states_size(block[skipped:]):
            return Span(grid.lines[block[skipped + 1]], last)
    is_split_off = not any(other[0] == block[0] for other in found.every)
    if is_split_off:
        return Span(first, last)
    earlier = [other[-1] for other in found.every if other[-1] < block[0]]
    start = grid.lines[earlier[-1]] + 1 if earlier else 1
    try:
        alone = Body(Grid(selected(grid.text, [Span(start, last)]), grid.separator))
    except CommandError:
        return Span(first, last)
    above = [row for row in alone.rows if alone.grid.lines[row] < first]
    if grid.is_spaced and any(alone.grid.widths[row] < alone.width - 1 for row in above):
        return Span(first, last)
    return Span(min(first, _first_line(alone)), last)
