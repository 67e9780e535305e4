"""Worksheets as text, so that each is read as the same table saved as CSV would be."""

import contextlib
import csv
import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import CommandError, require
from ..table.cells import UNCALCULATED, is_number
from ..wording import as_text
from .contents import Contents, Entry, check_size

_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[\s/>]")
# A program that cannot calculate stores 0 for each formula, and sets this for the spreadsheet.
_AWAITS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


@contextlib.contextmanager
def open_workbook(path: Path) -> Iterator[Contents]:
    """Yield each worksheet."""
    openpyxl = require("openpyxl", "reading .xlsx")
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), path)
    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        if not book.worksheets:
            raise CommandError(
                "has no worksheet to read: if it is Strict Open XML, save it as plain .xlsx"
            )
        yield {
            sheet.title: Entry(partial(_as_csv, sheet, path), is_piece=not _has_numbers(sheet))
            for sheet in book.worksheets
        }


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs record a sheet's size wrongly.
    sheet.reset_dimensions()
    yield from sheet.iter_rows()


def _markup(sheet: Any) -> bytes:
    """Return a sheet's XML.

    openpyxl gives merged ranges only if it builds every cell in them, of which there may be
    billions, and it gives formulas only on a second pass, which most sheets can be spared.
    """
    with sheet._get_source() as source:
        return bytes(source.read())


def _has_numbers(sheet: Any) -> bool:
    cells = (as_text(cell.value) for row in _cells(sheet) for cell in row)
    return any(map(is_number, cells)) or bool(_FORMULA_TAG.search(_markup(sheet)))


def _as_csv(sheet: Any, path: Path) -> str:
    markup = _markup(sheet)
    if _FORMULA_TAG.search(markup):
        rows = _with_formulas_marked(sheet, path)
    else:
        rows = [[as_text(cell.value) for cell in row] for row in _cells(sheet)]
    for reference in _MERGED_RANGE.findall(markup):
        _fill_merged(rows, reference.decode())
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _with_formulas_marked(sheet: Any, path: Path) -> list[list[str]]:
    """Return the rows, with a mark for each formula whose result the file does not hold."""
    with zipfile.ZipFile(path) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
    are_zeros_placeholders = any(map(_AWAITS_CALCULATION.search, parts))

    def text_of(stored: Any, written: Any) -> str:
        # A formula whose result is an empty text has the type of a text.
        has_no_result = stored.value is None and stored.data_type != "str"
        is_placeholder = are_zeros_placeholders and stored.value == 0
        if written.data_type == "f" and (has_no_result or is_placeholder):
            return UNCALCULATED + as_text(getattr(written.value, "text", written.value))
        return as_text(stored.value)

    openpyxl = require("openpyxl", "reading .xlsx")
    with contextlib.closing(openpyxl.load_workbook(path, read_only=True)) as book:
        pairs = zip(_cells(sheet), _cells(book[sheet.title]), strict=True)
        rows = [list(map(text_of, stored, written)) for stored, written in pairs]
    cells = [cell for row in rows for cell in row]
    formula = next((cell for cell in cells if cell.startswith(UNCALCULATED)), None)
    if formula and not any(map(is_number, cells)):
        raise CommandError(
            f"holds formulas with no stored result, such as {formula.removeprefix(UNCALCULATED)}: "
            "open the workbook in a spreadsheet, recalculate it and save it"
        )
    return rows


def _fill_merged(rows: list[list[str]], reference: str) -> None:
    """Repeat a merged cell's value, which only its first cell holds, in the others."""
    bounds = require("openpyxl.utils", "reading .xlsx").range_boundaries(reference)
    left, top, right, bottom = (bound - 1 for bound in bounds)
    if top >= len(rows) or left >= len(rows[top]):
        return
    value = rows[top][left]
    if left < right:
        # Across columns only a name is repeated. A title or a note has its row to itself.
        is_alone = sum(map(bool, rows[top])) == 1
        if is_alone or is_number(value):
            return
    for row in rows[top : bottom + 1]:
        row.extend([""] * (right + 1 - len(row)))
        row[left : right + 1] = [value] * (right + 1 - left)
