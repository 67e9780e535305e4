"""Which rows of a text are its table, and which are comments, titles and notes.

A row is like data unless it has mostly words where the table has numbers. Such a row is never
skipped, so that a faulty one gets a message.
"""

from collections import Counter

import numpy as np

from ..errors import CommandError
from .cells import is_number, is_word
from .grid import SAMPLE_ROWS, Grid


class Body:
    """A grid's table: its `rows`, header included, its `width` and its `numeric` columns."""

    def __init__(self, grid: Grid) -> None:
        self.grid, every = grid, range(len(grid.lines))
        marked = {at for at, cell in enumerate(grid.cells.texts(every, [0])) if cell[:1] == "#"}
        for rows in ([at for at in every if at not in marked], every):
            sample = [
                (grid.widths[at], [*map(is_number, grid.row(at))]) for at in rows[:SAMPLE_ROWS]
            ]
            if sizes := Counter(width for width, own in sample for one in own if one):
                break
        else:
            raise CommandError("holds no numbers" if every else "is empty")
        self.width = max(sizes, key=lambda width: (sizes[width], width))
        counts = np.sum([own for width, own in sample if width == self.width], 0)
        self.numeric: list[int] = np.flatnonzero(2 * counts >= counts.max()).tolist()
        self.rows = [
            at for at in every if at not in marked or not self._is_comment(at, rows is every)
        ]
        full = (
            n for n, at in enumerate(self.rows) if grid.widths[at] >= self.width and self.is_data(n)
        )
        if (first := next(full, None)) is None:
            raise CommandError("holds only comments and text")
        while len(self.rows) > first + 1 and self._ends_in_note():
            self.rows.pop()
        del self.rows[: self._top(first)]

    def is_data(self, at: int) -> bool:
        """Return whether this one of `rows` is like data."""
        cells = list(filter(None, self.grid.cells.texts([self.rows[at]], self.numeric)))
        return 2 * sum(map(is_word, cells)) <= len(cells) > 0

    def _is_comment(self, row: int, are_all_marked: bool) -> bool:
        """Tell a comment from a row whose label starts with #, as in ``#1,0.5,0.3``."""
        first, *others = self.grid.row(row)
        is_label = (
            self.numeric[0] > 0 and not are_all_marked
            if first == "#"
            else not (first[1] == " " and is_number(first[2:]))
        )
        return not (is_label and self.grid.widths[row] == self.width > 1 and is_number(others[-1]))

    def _touches_next(self, at: int) -> bool:
        return self.grid.lines[self.rows[at]] + 1 == self.grid.lines[self.rows[at + 1]]

    def _ends_in_note(self) -> bool:
        """Tell a note from a last row whose values are missing or misspelt."""
        cells = self.grid.row(self.rows[-1])
        is_prose = sum(map(is_word, " ".join(cells).split())) > max(self.numeric[0], 1)
        if self.grid.is_spaced and len(cells) != self.width:
            return (is_prose and is_word(cells[-1])) or not (
                self.is_data(-1) or self._touches_next(-2)
            )
        return (
            not any(map(is_number, cells))
            and not self.is_data(-1)
            and (is_prose or not self._touches_next(-2))
        )

    def _top(self, first: int) -> int:
        """Return where in `rows` the table starts, given its `first` full row of data."""
        extra = [self.grid.widths[row] - self.width for row in self.rows[:first]]
        while first and self.is_data(first - 1) and self._touches_next(first - 1):
            first -= 1
        # The header is the nearest row of words that is as wide as the table, or one cell short.
        # Between spaces a title has as many cells as words, so there only the last row can be.
        for top in reversed(range(first)):
            is_wide = extra[top] >= 0 and self._touches_next(top) and not self.grid.is_spaced
            if not self.is_data(top) and (is_wide or (top == first - 1 and extra[top] in (-1, 0))):
                while (
                    top and is_wide and self._touches_next(top - 1) and extra[top - 1] == extra[top]
                ):
                    top -= 1
                return top
        return first
