"""Text as rows of cells, and the separator between them."""

import functools
import itertools
import re
from collections.abc import Iterable

from ..._corrindex_rs import Cells
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import is_number
from .lines import selected, spans_of

# In order of preference. A space stands for any run of spaces and tabs.
_SEPARATORS = "\t;,| "
_EXCEL_HINT = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n', re.I)
_TWO_INTEGERS = re.compile(r"(?:[^,]*[^,\s]\s+|\s*)(-?\d+),(\d+)(?:[eED][-+]?\d+)?\s*")
_NUMBERS_BETWEEN_BARS = re.compile(r"\| *[-+]?\d*\.\d\S* +[-+]?\d*\.\d")
# A quote that opens a cell, and the rest of that cell, by separator. Group 1 is a closed cell.
_OPENING_QUOTE = {
    " ": re.compile(r'"(?<![^ \n]")(?:((?:[^"\n]|"")*"(?![^ \n]))|[^ \n]*)'),
    "\t": re.compile(r'"(?<![^\t\n]")(?:((?:[^"\t\n]|"")*"(?![^\t\n]))|[^\t\n]*(?=\t))'),
}
_UNSPLIT = re.compile(r"\d[,;|\t]|[,;|\t][-+.]?\d|(^| )[-+\d.]+ +[-+\d.]+( |$)|^[,;|]$")
# A layout is judged on this many rows and columns. Every cell is checked when it is parsed.
SAMPLE_ROWS, SAMPLE_COLUMNS = 200, 30
_SAMPLE_CHARACTERS = 400


class Grid:
    """The rows of a text that hold anything, numbered from 0."""

    def __init__(self, text: str, separator: str) -> None:
        self.text, self.separator, self.is_spaced = text, separator, separator == " "
        if self.is_spaced:
            text = text.replace("\t", " ")
        elif '"' in text and ' "' in text:
            text = re.sub(f'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
        if separator in _OPENING_QUOTE and '"' in text:
            text = _OPENING_QUOTE[separator].sub(_with_quote_as_letter, text)
        try:
            self.cells = Cells(text, ord(separator))
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.lines, self.widths = self.cells.lines, self.cells.widths

    @functools.cached_property
    def _text_lines(self) -> list[str]:
        return self.text.split("\n")

    def line(self, number: int) -> str:
        """Return a line of the text, counting from 1."""
        return self._text_lines[number - 1]

    def with_lines(self, changed: dict[int, str]) -> "Grid":
        """Split some lines as they are `changed`. The text stays, to show how it is aligned."""
        lines = (changed.get(number, line) for number, line in enumerate(self._text_lines, 1))
        grid = Grid("\n".join(lines), self.separator)
        grid.text = self.text
        return grid

    def indent(self, at: int) -> int:
        """Return how many characters' room lies before a row's first cell."""
        line = self.line(self.lines[at]).expandtabs()
        return len(line) - len(line.lstrip())

    def row(self, at: int, most: int = SAMPLE_COLUMNS) -> list[str]:
        """Return the first cells of a row."""
        return self.cells.texts([at], range(min(self.widths[at], most)))


def _with_quote_as_letter(cell: re.Match[str]) -> str:
    """Keep a word that starts with a quote, as in a vocabulary, from swallowing the next rows."""
    is_closed = cell[1] is not None
    return cell[0] if is_closed else '"' + cell[0].replace('"', '""') + '"'


def first_lines(text: str, most: int) -> Iterable[tuple[int, str]]:
    """Return the first lines that are not blank, with their numbers."""
    numbered = enumerate((line[0].rstrip("\n") for line in re.finditer(".*\n?", text)), 1)
    return itertools.islice(((at, line) for at, line in numbered if line.strip()), most)


def split_text(text: str, decimal: str, chosen_lines: str = "auto") -> Grid:
    """Split a text whose lines end in a line feed, at the separator that suits it best."""
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() - 1 :]
    if chosen_lines != "auto":
        text = selected(text, spans_of(chosen_lines))
    if hint:
        return Grid(text, hint[1])
    lines = {at: line[:_SAMPLE_CHARACTERS] for at, line in first_lines(text, SAMPLE_ROWS)}
    lines = {at: line for at, line in lines.items() if not line.startswith("#")} or lines
    # Without quotes, as a line may have been cut within them.
    sample = [re.sub(r'"[^"]*("|$)', _plain_cell, line) for line in lines.values()]
    if _has_groups_between_bars(sample):
        # These bars only set groups of columns apart, and spaces separate the cells.
        return Grid(text.replace("|", " "), " ")

    fits = {mark: _fit(sample, mark) for mark in _SEPARATORS if mark in "".join(sample) + " "}
    if fits.get("\t", 0) > 0:
        # Splitting at spaces too would only find the numbers within labels.
        fits[" "] = 0
    separator = max(fits, key=lambda mark: fits[mark])
    is_one_column = separator == "," and decimal != "point" and _has_decimal_commas(lines, decimal)
    return Grid(text, " " if is_one_column else separator)


def _has_groups_between_bars(lines: list[str]) -> bool:
    with_groups = sum(bool(_NUMBERS_BETWEEN_BARS.search(line)) for line in lines)
    return with_groups > 1 and 2 * with_groups >= sum("|" in line for line in lines)


def _fit(lines: list[str], separator: str) -> int:
    """Count the numbers that a separator yields, less twice the cells that it leaves unsplit."""
    cells = (cell.strip() for line in lines for cell in line.split(separator.strip(" ") or None))
    return sum(1 if is_number(cell) else -2 * bool(_UNSPLIT.search(cell)) for cell in cells)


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
