"""Which rows of a text are its table, and which are comments, rules, titles and notes.

A row is like data unless it has mostly words where the table has numbers. Such a row is never
skipped, so that a faulty one gets a message.
"""

import functools
import itertools
import re
from collections import Counter

import numpy as np

from ..errors import CommandError
from .cells import is_error_code, is_integer, is_number, is_word
from .clues import is_series
from .grid import SAMPLE_ROWS, Grid
from .spacing import final_values

# A line that is drawn above, below or across a table, as in ---+--- or |:--|--:|; or one of the
# fences that Markdown puts around it.
_RULE = re.compile(r"(?=.*[-=_]{3}|.*[─━═]|.*:--|.*--:)[-=_\u2500-\u257f+|: ]+|```")
_RULE_ENDS = {*"-=_+|:`", *map(chr, range(0x2500, 0x2580))}
# What a note has and a label seldom does, as in "a. Rotated", "Method: PCA" and "* significant".
_PUNCTUATION = re.compile(r"^[a-z]\. |^\*|: |\.$")


def _states_one_number(words: list[str]) -> bool:
    """Return whether a line is like ``N = 300``, ``* p < .05`` or ``Source: census of 2019``."""
    if len(words) < 3 or not is_number(words[-1]) or any(map(is_number, words[:-1])):
        return False
    # After any other word, "< 0.05" may be a value that was too small to measure.
    is_level = words[-2] == "<" and words[-3].lstrip("*").lower() == "p"
    return words[-2] == "=" or is_level or (words[0].endswith(":") and is_integer(words[-1]))


class Body:
    """A grid's table: its `rows`, header included, its `width` and its `numeric` columns.

    `content` has all the grid's rows except the `comments` and the rules.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        first_cells = grid.cells.texts(range(len(grid.lines)), [0])
        self._rules = self._find_rules(first_cells)
        every = [at for at in range(len(first_cells)) if at not in self._rules]
        marked = {
            at for at, cell in enumerate(first_cells) if cell[:1] == "#" and not is_error_code(cell)
        }
        self.width = 0
        self.numeric: list[int] = []
        has_unmarked_numbers = self._find_layout([at for at in every if at not in marked])
        if not has_unmarked_numbers and not self._find_layout(every):
            raise CommandError("holds no numbers" if every else "is empty")
        self.comments = {at for at in marked if self._is_comment(at, has_unmarked_numbers)}
        self.content = [at for at in every if at not in self.comments]
        self.spacing = self._find_spacing()

        self.rows = list(self.content)
        full = (
            place
            for place, row in enumerate(self.rows)
            if grid.widths[row] >= self.width and self.is_data(row)
        )
        if (first := next(full, None)) is None:
            raise CommandError("holds only comments and text")
        while len(self.rows) > first + 1 and self._ends_in_note(first):
            self.rows.pop()
        del self.rows[: self._top(first)]
        if grid.widths[self.rows[0]] < self.width and self.states_size(self.rows):
            del self.rows[0]

    def _find_rules(self, first_cells: list[str]) -> set[int]:
        # Looking at one cell first keeps this quick on a million rows.
        likely = (
            at
            for at, cell in enumerate(first_cells)
            if (cell or self.grid.cells.texts([at], [1])[0])[-1:] in _RULE_ENDS
        )
        rules = (at for at in likely if _RULE.fullmatch(" ".join(self.grid.row(at))))
        return set(rules)

    def _find_layout(self, rows: list[int]) -> bool:
        """Take the width of the rows with the most numbers. Return whether any row has one."""
        by_width: dict[int, list[list[bool]]] = {}
        numbers: Counter[int] = Counter()
        outside_sentences: Counter[int] = Counter()
        for row in rows[:SAMPLE_ROWS]:
            cells, width = self.grid.row(row), self.grid.widths[row]
            are_numbers = list(map(is_number, cells))
            by_width.setdefault(width, []).append(are_numbers)
            numbers[width] += sum(are_numbers)
            # A few notes such as "Converged in 3 rounds." must not outvote a small table.
            is_sentence = width > 3 and sum(are_numbers) == sum(map(is_integer, cells)) == 1
            outside_sentences[width] += (
                0 if is_sentence and self.grid.is_spaced else sum(are_numbers)
            )
        if not numbers.total():
            return False
        self.width = max(
            numbers, key=lambda width: (outside_sentences[width], numbers[width], width)
        )
        counts = np.sum(by_width[self.width], 0)
        self.numeric = np.flatnonzero(2 * counts >= counts.max()).tolist()
        return True

    def _find_spacing(self) -> int:
        """Return 2 for a double-spaced text, such as one whose lines end in CR CR LF, else 1."""
        lines = [self.grid.lines[row] for row in self.content[:SAMPLE_ROWS]]
        return 2 if len(lines) > 2 and np.diff(lines).min() == 2 else 1

    def is_data(self, row: int) -> bool:
        """Return whether a row of the grid is like the table's data."""
        cells = list(filter(None, self.grid.cells.texts([row], self.numeric)))
        if 2 * sum(map(is_word, cells)) <= len(cells) > 0:
            return True
        if self.grid.widths[row] < self.width:
            return self.grid.is_spaced and self.has_short_label(row)
        return self.grid.widths[row] > self.width and self.has_long_label(row)

    def has_labels(self) -> bool:
        """Return whether any column of words comes before the last one of numbers."""
        return self.numeric[-1] >= len(self.numeric)

    def has_long_label(self, row: int) -> bool:
        """Return whether a row ends as the others do, after a label that holds the separator."""
        return len(self._values_after_label(row)) >= len(self.numeric)

    def has_short_label(self, row: int) -> bool:
        """Return whether a row's values come too early, as its label has fewer words than most."""
        values = self._values_after_label(row)
        if not (self.has_labels() and is_word(self.grid.row(row)[0])):
            return False
        has_fractions = any(is_number(cell) and not is_integer(cell) for cell in values)
        return has_fractions or (len(values) >= len(self.numeric) and any(map(is_number, values)))

    def _values_after_label(self, row: int) -> list[str]:
        """Return the cells after a row's last word, or none if it is more like a title."""
        cells = self.grid.row(row)
        values = final_values(cells)
        ends_in_count = len(values) == 1 and is_integer(values[0])
        is_like_a_title = ends_in_count and not (self.grid.is_spaced and self._holds_counts)
        return [] if is_like_a_title or _states_one_number(cells) else values

    @functools.cached_property
    def _holds_counts(self) -> bool:
        """Whether the last column has only whole numbers."""
        rows = [row for row in self.content[:SAMPLE_ROWS] if self.grid.widths[row] == self.width]
        cells = self.grid.cells.texts(rows, self.numeric[-1:])
        return all(map(is_integer, filter(is_number, cells)))

    def _is_comment(self, row: int, has_unmarked_numbers: bool) -> bool:
        """Tell a comment from a row whose label starts with #, as in ``#1,0.5,0.3``."""
        first, *others = self.grid.row(row)
        has_labels = self.numeric[0] > 0
        if not others or self.grid.widths[row] > self.width:
            return True
        if self.grid.widths[row] < self.width:
            # Only a separator shows that a row's last cells are empty.
            is_label = has_labels and first[1:2].strip() and not self.grid.is_spaced
            return not (is_label and any(map(is_number, others)))
        if first == "#":
            return not (has_labels and has_unmarked_numbers and not is_word(others[-1]))
        if first[1] == " ":
            return is_number(first[2:]) or not is_number(others[-1])
        return is_word(others[-1])

    def touch(self, upper: int, lower: int) -> bool:
        """Return whether nothing but rules lies between two rows of the grid."""
        rules = sum(row in self._rules for row in range(upper + 1, lower))
        return self.grid.lines[lower] - self.grid.lines[upper] - rules <= self.spacing

    def _touches_next(self, place: int) -> bool:
        return self.touch(self.rows[place], self.rows[place + 1])

    def _ends_in_note(self, first: int) -> bool:
        """Tell a note from a last row with faulty values, given the `first` row of data."""
        last, is_attached = self.rows[-1], self._touches_next(-2)
        cells = self.grid.row(last)
        is_prose = self._is_prose(cells)
        if self.grid.is_spaced and _states_one_number(cells):
            # It is a row only if the first one is written in the same way.
            return not _states_one_number(self.grid.row(self.rows[first]))
        if self.grid.is_spaced and len(cells) != self.width:
            if self._starts_as_data(last):
                return False
            return (is_prose and is_word(cells[-1])) or not (self.is_data(last) or is_attached)
        if any(map(is_number, cells)) or self.is_data(last):
            return False
        if not is_attached:
            return True
        in_place_of_numbers = self.grid.cells.texts([last], self.numeric)
        # One word in every place, such as "failed", is how some programs leave a row out.
        is_one_word = len(set(in_place_of_numbers)) == 1 and in_place_of_numbers[0] != ""
        return is_prose and not (is_one_word and len(in_place_of_numbers) > 1)

    def _is_prose(self, cells: list[str]) -> bool:
        """Return whether a row's words are a sentence, or clearly more than any label has."""
        text = " ".join(filter(None, cells))
        if not self.grid.is_spaced and _states_one_number(text.split()):
            return True
        words = sum(map(is_word, text.split()))
        if words <= max(self.numeric[0], 1):
            return False
        if self.grid.is_spaced or _PUNCTUATION.search(text):
            return True
        labels = (self.grid.row(row, self.numeric[0]) for row in self.rows[-SAMPLE_ROWS:-1])
        return words > 1 + max(len(" ".join(label).split()) for label in labels)

    def _starts_as_data(self, row: int) -> bool:
        """Return whether a row has a number in each of the columns, whatever remark follows."""
        cells = self.grid.cells.texts([row], self.numeric)
        # In a table of one column, this could as well be a note such as "300 respondents".
        return all(map(is_number, cells)) and (len(cells) > 1 or not is_integer(cells[0]))

    def _top(self, first: int) -> int:
        """Return where in `rows` the table starts, given its `first` full row of data."""
        extra = [self.grid.widths[row] - self.width for row in self.rows[:first]]
        while first and self.is_data(self.rows[first - 1]) and self._touches_next(first - 1):
            first -= 1
        # The header is the nearest row of words that is as wide as the table, or one cell short.
        # Between spaces a title has as many cells as words, so there only the last row can be.
        for top in reversed(range(first)):
            row = self.rows[top]
            is_wide = extra[top] >= 0 and self._touches_next(top) and not self.grid.is_spaced
            fits = extra[top] in (-1, 0) or self.names_last_columns(row)
            is_last_and_fits = top == first - 1 and fits
            if self.is_data(row) or not (is_wide or is_last_and_fits):
                continue
            if self.grid.is_spaced and self._is_setting(self.grid.row(row)):
                break
            while is_wide and top and self._touches_next(top - 1) and extra[top - 1] == extra[top]:
                top -= 1
            return top
        return first

    def names_last_columns(self, row: int) -> bool:
        """Return whether a row is like ``F1 F2``, with nothing above labels of several words."""
        cells = self.grid.row(row)
        is_short = self.grid.is_spaced and self.grid.widths[row] < self.width - 1
        return is_short and self.has_labels() and all(map(is_word, cells)) and is_series(cells)

    def _is_setting(self, cells: list[str]) -> bool:
        """Tell a line such as ``Column 3: grass``, which only by chance has a word a column."""
        names = cells[-len(self.numeric) :]
        with_colons = sum(name.endswith(":") for name in names)
        starts_with_a_sign = len(names[0]) == 1 and not names[0].isalnum()
        return "=" in cells or 0 < with_colons < len(names) or starts_with_a_sign

    def names_in_comment(self) -> list[str]:
        """Return the names in a header such as `numpy.savetxt` writes, if each column has one."""
        above = self.rows[0] - 1
        if above not in self.comments or not self.touch(above, above + 1):
            return []
        first, *others = self.grid.row(above, self.width + 2)
        names = others if first == "#" and self.grid.is_spaced else [first.lstrip("# "), *others]
        return names if len(names) == self.width and not self._is_setting(names) else []

    def states_size(self, rows: list[int]) -> bool:
        """Return whether the first of some rows only counts the others, as ``4 3`` does."""
        counts = final_values(self.grid.row(rows[0]))
        if len(rows) < 2 or not all(map(is_integer, counts)):
            return False
        cells = self.grid.row(rows[1], self.grid.widths[rows[1]])
        height, width = f"{len(rows) - 1}", f"{len(final_values(cells))}"
        if counts not in ([height, width], [width, height], [height if len(rows) > 2 else width]):
            return False
        if self.grid.widths[rows[0]] != len(cells) or len(counts) != int(width):
            return True
        # A row that is shaped like the others stands out only if they hold fractions.
        below = itertools.chain.from_iterable(map(self.grid.row, rows[1:SAMPLE_ROWS]))
        return not any(map(is_integer, below))
