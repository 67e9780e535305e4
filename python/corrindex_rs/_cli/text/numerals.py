"""The cells of a table's body, as exact numbers."""

import re
from typing import Any

import numpy as np

from ..._arrays import Array
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import GROUPING, MINUS, NOTATIONS, is_missing, is_number, is_word
from .rows import Row

_SWAP_MARKS = str.maketrans(".,", ",.")
_GROUPED = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[,{GROUPING}]\d{{3}})+(?!\d)")
_UNGROUP = str.maketrans("", "", "," + GROUPING)
_JOINT = "|"


def read_numbers(rows: list[Row], first: int, decimal: str, separator: str) -> Array:
    """Return the matrix in `rows` from column `first` on, or name a cell that is no number."""
    lines = [_JOINT.join(row.cells[first:]) for row in rows]
    if decimal == "auto":
        decimal = _find_decimal_mark(rows, lines, separator)
    width = len(rows[0].cells) - first
    if (matrix := _parse(lines, width, decimal)) is not None:
        return matrix
    row = rows[_first_fault(lines, width, decimal)]
    column = first + _first_fault(row.cells[first:], 1, decimal)
    fault = _fault(row.cells[column], decimal)
    if column > first and all(is_word(cells[column]) for _, cells in rows):
        fault += "; a column of labels must come before the numbers"
    raise CommandError(f"line {row.line}, column {column + 1}: {fault}")


def _parse(lines: list[str], width: int, decimal: str) -> Array | None:
    """Return the matrix, or None unless each line is `width` finite numbers."""
    if not all(lines):
        return None
    plain = [_in_plain_notation(line, decimal) for line in lines]
    kind: Any = complex if any("j" in line for line in plain) else float
    try:
        matrix = np.loadtxt(plain, kind, comments=None, delimiter=_JOINT, ndmin=2)
    except ValueError:
        return None
    return matrix if matrix.shape == (len(lines), width) and np.isfinite(matrix).all() else None


def _in_plain_notation(line: str, decimal: str) -> str:
    # R and MATLAB write the imaginary unit as i.
    line = line.replace(MINUS, "-").replace("i", "j")
    if decimal == "comma":
        line = line.translate(_SWAP_MARKS)
    if any(mark in line for mark in "," + GROUPING):
        line = _GROUPED.sub(lambda number: number[0].translate(_UNGROUP), line)
    # NumPy would drop the brackets of (5), which in accounts is -5.
    return re.sub(r"(?<!j)\)", "?", line) if ")" in line else line


def _first_fault(lines: list[str], width: int, decimal: str) -> int:
    """Bisect for the first line that does not parse."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        if _parse(lines[low:middle], width, decimal) is None:
            high = middle
        else:
            low = middle
    return low


def _fault(cell: str, decimal: str) -> str:
    if is_missing(cell):
        return f"the value is missing ({quoted(cell)})" if cell else "the value is missing"
    if is_number(cell) and not NOTATIONS[decimal].fullmatch(cell):
        return f"{quoted(cell)} is not a number in a table whose decimal mark is a {decimal}"
    return f"{quoted(cell)} is not a finite number"


def _find_decimal_mark(rows: list[Row], lines: list[str], separator: str) -> str:
    """Return "point" or "comma". A mark that only ever occurs as in ``1,234`` may be either."""
    verdicts = {
        mark: _verdict_on(mark, lines) for mark in ",." if any(mark in line for line in lines)
    }
    # Without a sign of another notation, 1.234 is what it is to any program.
    may_group_with_points = "," in verdicts or separator in ";\t"
    for mark, verdict in verdicts.items():
        if verdict is None and (mark == "," or may_group_with_points):
            # Three decimals in every cell are a fixed format, not thousands.
            is_usual = len(verdicts) == 1 and (mark == "." or separator == ";")
            if is_usual and all(line.count(mark) > line.count(_JOINT) for line in lines):
                return "point" if mark == "." else "comma"
            _refuse_if_unclear(mark, rows, lines)
    return next(filter(None, verdicts.values()), "point")


def _verdict_on(mark: str, lines: list[str]) -> str | None:
    """Return the notation of the first cell with `mark` that fits only one."""
    cells = (cell for line in lines if mark in line for cell in line.split(_JOINT) if mark in cell)
    for cell in cells:
        fitting = [name for name, notation in NOTATIONS.items() if notation.fullmatch(cell)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _refuse_if_unclear(mark: str, rows: list[Row], lines: list[str]) -> None:
    for row, line in zip(rows, lines, strict=True):
        for cell in line.split(_JOINT):
            if mark in cell and all(notation.fullmatch(cell) for notation in NOTATIONS.values()):
                raise AmbiguityError(
                    f"line {row.line}: {quoted(cell)} may have decimals or thousands",
                    "decimal",
                    point=_in_plain_notation(cell, "point"),
                    comma=_in_plain_notation(cell, "comma"),
                )
