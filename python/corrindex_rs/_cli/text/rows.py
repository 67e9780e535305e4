"""A text file, as rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import is_number, is_word

# In order of preference. A space stands for any run of spaces and tabs.
_SEPARATORS = "\t;,| "
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
_TWO_INTEGERS = re.compile(r"(?:[^,]*\s)?(-?\d+),(\d+)(?:[eE][-+]?\d+)?\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 50, 2000
_FORMATS = "the formats are .npy, .npz, .mat, .safetensors and text; save a table as CSV UTF-8"


class Row(NamedTuple):
    """The cells of one line, up to the last that is not empty."""

    line: int
    cells: list[str]


def read_lines(path: Path) -> list[str]:
    """Return the lines of a UTF-8 file."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CommandError(f"line {line} is not UTF-8 text: {_FORMATS}") from None
    if "\0" in text:
        raise CommandError(f"is not UTF-8 text: {_FORMATS}")
    return [line + "\n" for line in text.split("\n")]


def split_rows(lines: list[str], decimal: str) -> tuple[list[Row], str]:
    """Return the rows that hold anything, and their separator."""
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        lines, separator = ["\n", *lines[1:]], hint[1]
    else:
        separator = _find_separator(lines, decimal)
    rows = list(_rows(lines, separator, strict=True))
    # A table may have a margin of empty columns, as it may of empty rows.
    margin = min((_indent(row.cells) for row in rows), default=0)
    return [Row(line, cells[margin:]) for line, cells in rows] if margin else rows, separator


def _rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise CommandError(f"line {line} has a stray quote or an endless cell ({error})") from None


def _indent(cells: list[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell)


def _find_separator(lines: list[str], decimal: str) -> str:
    """Choose the separator under which the last lines, far from any title, are most like data."""
    filled = [(at, line) for at, line in enumerate(lines, 1) if not line.isspace()]
    uncommented = [(at, line) for at, line in filled if not line.startswith("#")]
    sample = {
        at: line[-_SAMPLE_CHARACTERS:] for at, line in (uncommented or filled)[-_SAMPLE_LINES:]
    }

    def misfit(separator: str) -> tuple[int, int]:
        rows = [row.cells for row in _rows(sample.values(), separator, strict=False)]
        ends_in_number = sum(is_number(cells[-1]) for cells in rows)
        return -ends_in_number, sum(is_word(cell) for cells in rows for cell in cells)

    used = [mark for mark in _SEPARATORS if mark == " " or any(mark in s for s in sample.values())]
    separator = min(used, key=misfit)
    if separator != "," or decimal == "point":
        return separator
    pairs = {at: pair for at, line in sample.items() if (pair := _TWO_INTEGERS.fullmatch(line))}
    # Only a header may hold a comma and be something else.
    if not pairs or any("," in sample[at] for at in sample.keys() - pairs.keys()):
        return separator
    if decimal == "comma":
        return " "
    if len(pairs) < len(sample) or _are_like_decimals(list(pairs.values())):
        line = min(pairs)
        raise AmbiguityError(
            f"line {line}, {quoted(sample[line].strip())}, may hold one number or two",
            "decimal",
            comma="one",
            point="two",
        )
    return separator


def _are_like_decimals(pairs: list[re.Match[str]]) -> bool:
    """Tell one column such as ``-0,052`` from two columns of integers."""
    wholes, fractions = zip(*(pair.groups() for pair in pairs), strict=True)
    return (
        "-0" in wholes
        or set(wholes) == {"0"}
        or any(len(digits) > 1 and digits.startswith("0") for digits in fractions)
        or len("".join(fractions)) >= len("".join(wholes)) + 1.5 * len(pairs)
    )
