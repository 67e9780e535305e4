"""What one cell is: a number, a failed attempt at one, or a word."""

import cmath
import re

from ..._corrindex_rs import parse_number

# A worksheet's cell whose formula has never been calculated is this, and then the formula.
UNCALCULATED = "#UNCALCULATED!"
# What spreadsheets show in place of a value, in any language: #DIV/0!, #WERT!, #N/A, #NV.
_ERROR_CODE = re.compile(
    rf"#[^\sa-z#]+[!?]|#(?i:n/[abd])|#NV|#\u041d/\u0414|#GETTING_DATA|#Error|{UNCALCULATED}.*"
)
_MISSING = re.compile(
    r"|[-?.\u2013\u2014]|--+|n/?a|n\.[ad]\.?|<na>|[-+]?nan(\(ind\))?|null|none|missing|\\N"
    r"|\.\.\.|\u2026|err:\d+|-?1\.#[a-z]+\d*|#{3,}|\*{3,}",
    re.I,
)
# Infinities, truth values, and numbers with a sign such as %, $, <, brackets or a last minus. A
# lone square bracket is what is left of a printed array's. In columns of a fixed width, a minus
# sign may take the place of the space between two numbers, though 0.25-0.50 is a range's name.
_UNUSABLE = re.compile(
    r"[-+]?inf(inity)?|true|false|[-+(<>$€£ ]*[.,]?\d+([.,]\d+)*(e\d+)?[- %$€£)*]*"
    r"|\[+ *[-+]?\d[-+.e\d]*|[-+]?\d[-+.e\d]* *\]+|(-|\d*\.\d+-)\d*\.\d+(-\d*\.\d+)+",
    re.I,
)
# A fraction that is no part of a name, a date or a version, as in "0.25 ± 0.1" and "float64(0.25)".
_INNER_FRACTION = re.compile(r"(?<![\w.])\d*\.\d\d+(?![\d.])")
# Without letters around it, one decimal is enough. With them, it is a name such as "pH 7.4".
_BARE_FRACTION = re.compile(r"(?<![\d.])\d*\.\d+(?![\d.])")
_WITH_ERROR = re.compile(r"[-+]?[\d.,e+-]+ *(±|\+/?-) *[\d.,e+-]+ *%?", re.I)
_INTEGER = re.compile(r"[-+]?[0-9]+")
_DATE = re.compile(r"\d+\.\d+\.\d+")
# NumPy and pandas put complex numbers in brackets. R and MATLAB write the imaginary unit as i.
_COMPLEX = re.compile(r"\(?([-+.,\de]*[\d.])[ij]\)?", re.I | re.ASCII)
_COMPLEX_ENDS = "i", "j", "j)"


def value_of(cell: str, decimal_comma: bool = False) -> complex:
    """Return the finite number in `cell`, or NaN."""
    if not (cell.endswith(_COMPLEX_ENDS) and (parts := _COMPLEX.fullmatch(cell))):
        return parse_number(cell, decimal_comma)
    try:
        value = complex((parts[1].replace(",", ".") if decimal_comma else parts[1]) + "j")
    except ValueError:
        return cmath.nan
    return value if cmath.isfinite(value) else cmath.nan


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    # This runs on thousands of cells, so only one that may be complex pays for `value_of`.
    parse = value_of if cell.endswith(_COMPLEX_ENDS) else parse_number
    return cmath.isfinite(parse(cell, False)) or cmath.isfinite(parse(cell, True))


def fractions_in(cell: str) -> int:
    """Count the numbers with decimals among the other text of a cell."""
    has_letters = any(map(str.isalpha, cell))
    return len((_INNER_FRACTION if has_letters else _BARE_FRACTION).findall(cell))


def has_error_bar(cell: str) -> bool:
    """Return whether `cell` is a value with its uncertainty, as in ``12 ± 3``."""
    return bool(_WITH_ERROR.fullmatch(cell))


def is_falling_range(cell: str) -> bool:
    """Return whether `cell` is like ``0.63-0.27``, and so more likely two numbers that touch."""
    ends = re.fullmatch(r"(\d*\.\d+)-(\d*\.\d+)", cell)
    return ends is not None and float(ends[1]) > float(ends[2])


def is_elision(cell: str) -> bool:
    """Return whether `cell` is the mark that a printed table has for the part left out."""
    return cell in ("...", "\N{HORIZONTAL ELLIPSIS}")


def is_integer(cell: str) -> bool:
    """Return whether `cell` is written as an integer, which ``1.0`` is not."""
    return bool(_INTEGER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Return whether `cell` is one of the usual ways to leave a value out."""
    return bool(_MISSING.fullmatch(cell)) or is_error_code(cell)


def is_error_code(cell: str) -> bool:
    """Return whether `cell` is a spreadsheet's mark of a failed formula, and so no comment."""
    return bool(_ERROR_CODE.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Return whether `cell` can only be a name. ``NA`` and ``12%`` may well be meant as data."""
    if is_number(cell) or is_missing(cell):
        return False
    return not _UNUSABLE.fullmatch(cell) or bool(_DATE.fullmatch(cell))
