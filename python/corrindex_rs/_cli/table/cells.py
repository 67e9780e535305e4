"""What one cell is: a number, a failed attempt at one, or a word."""

import cmath
import re

from ..._corrindex_rs import parse_number

_MISSING = re.compile(r"|[-?.]|--|n/?a|<na>|[-+]?nan|null|none|missing|#[a-z/0]+[!?]|#n/a", re.I)
# Infinities, truth values, and numbers with a sign such as %, $, < or brackets.
_UNUSABLE = re.compile(
    r"[-+]?inf(inity)?|true|false|[-+(<>$€£ ]*[.,]?\d+([.,]\d+)*(e\d+)?[ %$€£)*]*", re.I
)
_DATE = re.compile(r"\d+\.\d+\.\d+")
# NumPy and pandas put complex numbers in brackets. R and MATLAB write the imaginary unit as i.
_COMPLEX = re.compile(r"\(?([-+.,\de]*[\d.])[ij]\)?", re.I | re.ASCII)


def value_of(cell: str, decimal_comma: bool = False) -> complex:
    """Return the finite number in `cell`, or NaN."""
    if not (cell.endswith(("i", "j", "j)")) and (parts := _COMPLEX.fullmatch(cell))):
        return parse_number(cell, decimal_comma)
    try:
        value = complex((parts[1].replace(",", ".") if decimal_comma else parts[1]) + "j")
    except ValueError:
        return cmath.nan
    return value if cmath.isfinite(value) else cmath.nan


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return cmath.isfinite(value_of(cell)) or cmath.isfinite(value_of(cell, decimal_comma=True))


def is_integer(cell: str) -> bool:
    """Return whether `cell` is written as an integer, which ``1.0`` is not."""
    return bool(re.fullmatch(r"[-+]?[0-9]+", cell))


def is_missing(cell: str) -> bool:
    """Return whether `cell` is one of the usual ways to leave a value out."""
    return bool(_MISSING.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Return whether `cell` can only be a name. ``NA`` and ``12%`` may well be meant as data."""
    is_unusable = _UNUSABLE.fullmatch(cell) and not _DATE.fullmatch(cell)
    return not (is_number(cell) or is_missing(cell) or is_unusable)
