"""What one cell is: a number, a failed attempt at one, or a word."""

import math
import re

# Besides the mark that is not the decimal one, these set thousands apart.
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
MINUS = "\N{MINUS SIGN}"


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands}{GROUPING}]\d{{3}})+|\d+)"
    sign = f"[-+{MINUS}]"
    real = rf"(?:{whole}(?:[{decimal}]\d+|\.)?|[{decimal}]\d+)(?:[eE]{sign}?\d+)?"
    number = rf"{sign}?{real}(?:[ij]|{sign}{real}[ij])?"
    # NumPy and pandas put complex numbers in brackets.
    return re.compile(rf"{number}|\({number}(?<=j)\)", re.ASCII)


NOTATIONS = {"point": _notation(".", ","), "comma": _notation(",", ".")}

_INTEGER = re.compile(r"[-+]?[0-9]+")
_MISSING = re.compile(r"|[-?.]|--|n/?a|<na>|[-+]?nan|null|none|missing|#[a-z/0]+[!?]|#n/a", re.I)
_UNUSABLE = re.compile(r"[-+]?inf(inity)?|true|false|[-+(<>$€£ ]*\d[\d.,]*[ %$€£)]*", re.I)


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return any(notation.fullmatch(cell) for notation in NOTATIONS.values())


def is_integer(cell: str) -> bool:
    """Return whether `cell` is written as an integer, which ``1.0`` is not."""
    return bool(_INTEGER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Return whether `cell` is one of the usual ways to leave a value out."""
    return bool(_MISSING.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Return whether `cell` can only be a name. ``NA`` and ``12%`` may well be meant as data."""
    return not (is_number(cell) or is_missing(cell) or _UNUSABLE.fullmatch(cell))


def rough_value(cell: str) -> float:
    """Return the value of a plain real number, or NaN. For judging a layout, not for results."""
    try:
        return float(cell.replace(",", ".")) if is_number(cell) else math.nan
    except ValueError:
        return math.nan
