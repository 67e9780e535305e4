"""The cells of a table's body, as exact numbers."""

import cmath
import functools

import numpy as np

from ..._input.arrays import Array
from ..errors import AmbiguityError, CommandError
from ..wording import quoted
from .cells import UNCALCULATED, is_elision, is_missing, is_number, value_of
from .grid import SAMPLE_ROWS
from .sheet import Column, Sheet


def read_numbers(sheet: Sheet, answer: str) -> tuple[Array, bool]:
    """Return every cell as a number or NaN, and whether the decimal mark is a comma.

    The notation is that under which more cells are numbers. ``1,234`` is one under either.
    """
    read = functools.partial(sheet.numbers, [column.position for column in sheet.columns])
    point, comma = (np.isnan(read(slice(SAMPLE_ROWS), mark)).sum() for mark in (False, True))
    is_comma = bool(comma < point) if answer == "auto" else answer == "comma"
    values = read(slice(None), is_comma)
    # Beside decimal commas, 1.234 may be a thousand, or have been typed with the wrong mark.
    if answer != "auto" or point < comma or (is_comma and not _has_thousands(values)):
        return values, is_comma
    both = {is_comma: values, not is_comma: read(slice(None), not is_comma)}
    is_comma = _has_decimal_comma(sheet, both[False], both[True])
    return both[is_comma], is_comma


def _has_thousands(values: Array) -> bool:
    # `abs` would copy the whole table.
    return bool((values >= 1000).any() or (values <= -1000).any())


def _has_decimal_comma(sheet: Sheet, point: Array, comma: Array) -> bool:
    if (lead := np.isnan(point).sum() - np.isnan(comma).sum()) < 0:
        return False
    is_unclear = abs(point - comma) > 0
    # A cell with a point is the smaller number if that is its decimal mark.
    has_point = is_unclear & (abs(point) < abs(comma))
    # Three decimals in every cell are a fixed format, not thousands.
    is_fixed = (is_unclear == is_unclear.any(0)).all() and is_unclear[:, -1].all()
    if lead > 0:
        is_unclear = has_point
    elif (is_unclear == has_point).all() and (is_fixed or sheet.separator not in ";\t"):
        return False
    elif is_fixed and sheet.separator == ";" and not has_point.any():
        return True
    for row, at in np.argwhere(is_unclear)[:1]:
        (cell,) = sheet.texts(sheet.columns[at].position, slice(row, row + 1))
        doubt = f"line {sheet.lines[row]}: {quoted(cell)} may have decimals or thousands"
        meanings = {"point": f"{point[row, at]:g}", "comma": f"{comma[row, at]:g}"}
        raise AmbiguityError(doubt, "decimal", meanings)
    return bool(lead > 0)


def checked(sheet: Sheet, columns: list[Column], values: Array, decimal_comma: bool) -> Array:
    """Return `values` with any complex numbers filled in, or name a cell that is no number."""
    if not (gaps := np.isnan(values)).any():
        return values
    rows, places = np.nonzero(gaps)
    found = []
    for row, at in zip(map(int, rows), map(int, places), strict=True):
        (cell,) = sheet.texts(columns[at].position, slice(row, row + 1))
        found.append(value_of(cell, decimal_comma))
        if cmath.isnan(found[-1]):
            raise _refusal(sheet, columns, row, columns[at], decimal_comma)
    values = values.astype(np.result_type(*set(map(type, found)), float))
    values[rows, places] = found
    return values


def _refusal(
    sheet: Sheet, columns: list[Column], row: int, column: Column, decimal_comma: bool
) -> CommandError:
    """Name a cell that is no number, and the option that helps if its row or column has none."""
    cells = sheet.texts(column.position, slice(None))
    place = f"column {column.position + 1}" + f", {quoted(column.name)}" * bool(column.name)
    option = column.argument([other.name for other in sheet.columns])
    fault = f"line {sheet.lines[row]}, {place}: {_fault(cells[row], decimal_comma)}"
    if cells[row].startswith(UNCALCULATED) or is_elision(cells[row]):
        return CommandError(fault)
    if all(map(is_missing, cells)):
        return CommandError(f"{place}, is empty; --drop {option} leaves it out")
    in_row = [sheet.texts(other.position, slice(row, row + 1))[0] for other in columns]
    if not any(map(is_number, cells)) and any(map(is_number, in_row[: columns.index(column)])):
        fault += f"; if the column is no component, --drop {option} leaves it out"
    elif sheet.header is not None and len(in_row) > 1 and not any(in_row):
        fault += "; if the line is only a heading, --lines can leave it out"
    return CommandError(fault)


def _fault(cell: str, decimal_comma: bool) -> str:
    if is_elision(cell):
        return f"{quoted(cell)} stands for values that were not printed: save the whole table"
    if cell.startswith(UNCALCULATED):
        return (
            f"the value is missing, as the formula {quoted(cell.removeprefix(UNCALCULATED))} has "
            "no stored result: open the workbook in a spreadsheet, recalculate it and save it"
        )
    if is_missing(cell):
        return f"the value is missing ({quoted(cell)})" if cell else "the value is missing"
    if is_number(cell):
        mark = "comma" if decimal_comma else "point"
        return f"{quoted(cell)} is not a number in a table whose decimal mark is a {mark}"
    return f"{quoted(cell)} is not a finite number"
