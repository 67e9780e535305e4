"""Text as rows of cells, and the separator between them."""

import re
from collections.abc import Iterable

from ..._corrindex_rs import Cells
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import is_number, is_word

# In order of preference. A space stands for any run of spaces and tabs.
_SEPARATORS = "\t;,| "
_EXCEL_HINT = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n', re.I)
_TWO_INTEGERS = re.compile(r"(?:[^,]*[^,\s]\s+|\s*)(-?\d+),(\d+)(?:[eE][-+]?\d+)?\s*")
# A layout is judged on this many rows and columns. Every cell is checked when it is parsed.
SAMPLE_ROWS, SAMPLE_COLUMNS = 200, 30
_SAMPLE_CHARACTERS = 2000


class Grid:
    """The rows of a text that hold anything, numbered from 0."""

    def __init__(self, text: str, separator: str) -> None:
        self.text, self.separator, self.is_spaced = text, separator, separator == " "
        if self.is_spaced:
            text = text.replace("\t", " ")
        elif '"' in text and ' "' in text:
            text = re.sub(f'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
        try:
            self.cells = Cells(text, ord(separator))
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.lines, self.widths = self.cells.lines, self.cells.widths

    def row(self, at: int, most: int = SAMPLE_COLUMNS) -> list[str]:
        """Return the first cells of a row."""
        return self.cells.texts([at], range(min(self.widths[at], most)))


def split_text(text: str, decimal: str) -> Grid:
    """Split a text whose lines end in a line feed, at the separator that suits it best."""
    if hint := _EXCEL_HINT.match(text):
        return Grid(text[hint.end() - 1 :], hint[1])
    numbered = enumerate(text.split("\n", 2 * SAMPLE_ROWS)[: 2 * SAMPLE_ROWS], 1)
    lines = {at: line[:_SAMPLE_CHARACTERS] for at, line in numbered if line.strip()}
    lines = {at: line for at, line in lines.items() if not line.startswith("#")} or lines
    # Without quotes, as a line may have been cut within them.
    sample = [re.sub(r'"[^"]*("|$)', _plain_cell, line) for line in lines.values()]

    def misfit(separator: str) -> tuple[int, int, int]:
        rows = [line.split(separator.strip(" ") or None) for line in sample]
        rows = [
            cells
            for row in rows
            if (cells := list(filter(None, map(str.strip, row[:SAMPLE_COLUMNS]))))
        ]
        has_number = [cells for cells in rows if any(map(is_number, cells))]
        ends_in_number = sum(is_number(cells[-1]) for cells in has_number)
        words = sum(is_word(cell) for cells in has_number for cell in cells)
        # A title or a note may end in a number under any separator, but not many do.
        return -(2 * ends_in_number > len(sample)), -len(has_number), words

    used = [mark for mark in _SEPARATORS if mark == " " or any(mark in line for line in sample)]
    separator = min(used, key=misfit)
    is_one_column = separator == "," and decimal != "point" and _has_decimal_commas(lines, decimal)
    return Grid(text, " " if is_one_column else separator)


def _plain_cell(quoted_cell: re.Match[str]) -> str:
    return "0" if is_number(quoted_cell[0].strip('" ')) else "word"


def _has_decimal_commas(lines: dict[int, str], decimal: str) -> bool:
    """Tell one column of numbers such as ``12,5`` from two columns of integers, or raise."""
    pairs = {at: pair for at, line in lines.items() if (pair := _TWO_INTEGERS.fullmatch(line))}
    with_commas = [at for at, line in lines.items() if "," in line and at not in pairs]
    if not pairs or max(with_commas, default=0) > min(pairs) or decimal == "comma":
        return bool(pairs) and max(with_commas, default=0) < min(pairs)
    wholes, fractions = zip(*(pair.groups() for pair in pairs.values()), strict=True)
    # No program writes an integer as -0 or 05, or a list of them with 13 digits in one column.
    if "-0" in wholes or any(re.match(r"0\d|\d{13}", digits) for digits in fractions):
        return True
    # A fraction seldom ends in 0, except among others with as many digits.
    has_tens = any(digits[-1] == "0" for digits in fractions) and len(set(map(len, fractions))) > 1
    are_integers = (has_tens or "0" in fractions) and len(pairs) == len(lines)
    if with_commas or are_integers or _count_on(pairs.values()):
        return False
    line, pair = next(iter(pairs.items()))
    doubt = f"line {line}, {quoted(pair[0].strip())}, may end in one number or two"
    raise AmbiguityError(doubt, "decimal", {"comma": "one", "point": "two"})


def _count_on(pairs: Iterable[re.Match[str]]) -> bool:
    numbers = [int(number) for pair in pairs for number in pair.groups()]
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))
