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
_TWO_INTEGERS = re.compile(r"(?:[^,]*[^,\s]\s+|\s*)(-?\d+),(\d+)(?:[eE][-+]?\d+)?\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _MOST_PAIRS = 50, 2000, 1000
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
    filled = [(at, line) for at, line in filled if not line.startswith("#")] or filled
    sample = [line[-_SAMPLE_CHARACTERS:] for _, line in filled[len(filled) // 2 :][-_SAMPLE_LINES:]]

    def misfit(separator: str) -> tuple[int, int, int]:
        rows = [row.cells for row in _rows(sample, separator, strict=False)]
        ends_in_number = sum(is_number(cells[-1]) for cells in rows)
        has_number = sum(any(map(is_number, cells)) for cells in rows)
        return -ends_in_number, -has_number, sum(is_word(cell) for cells in rows for cell in cells)

    used = [mark for mark in _SEPARATORS if mark == " " or any(mark in line for line in sample)]
    separator = min(used, key=misfit)
    if separator == "," and decimal != "point":
        top = filled[:_MOST_PAIRS]
        if (pairs := _integer_pairs(top)) and (decimal == "comma" or _are_decimals(pairs, top)):
            return " "
    return separator


def _integer_pairs(lines: list[tuple[int, str]]) -> dict[int, re.Match[str]]:
    """Return the lines such as ``12,5``, unless a line among them has commas in another way."""
    pairs = {}
    for at, line in lines:
        if pair := _TWO_INTEGERS.fullmatch(line):
            pairs[at] = pair
        elif "," in line and pairs:
            return {}
    return pairs


def _are_decimals(pairs: dict[int, re.Match[str]], lines: list[tuple[int, str]]) -> bool:
    """Tell one column with decimal commas from two columns of integers, or raise."""
    wholes, fractions = zip(*(pair.groups() for pair in pairs.values()), strict=True)
    extra_digits = (len("".join(fractions)) - len("".join(wholes))) / len(pairs)
    is_unlike_integers = (
        "-0" in wholes
        or any(len(digits) > 1 and digits.startswith("0") for digits in fractions)
        or extra_digits > 8
    )
    others = [line for at, line in lines if at not in pairs]
    has_two_names = any("," in line for line in others)
    # Of two columns of integers, both or neither would usually have signs.
    is_lopsided = extra_digits > (0 if any("-" in whole for whole in wholes) else 1.5)
    is_like_decimals = not has_two_names and bool(others or set(wholes) == {"0"} or is_lopsided)
    if is_unlike_integers != is_like_decimals:
        line, pair = next(iter(pairs.items()))
        raise AmbiguityError(
            f"line {line}, {quoted(pair[0].strip())}, may end in one number or two",
            "decimal",
            comma="one",
            point="two",
        )
    return is_unlike_integers
