"""Workbooks, and data frames in Parquet or Feather."""

import contextlib
import csv
import datetime
import io
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..._arrays import Array
from ..errors import require
from ..table.cells import is_number
from ..table.sheet import Column, Sheet
from .contents import Contents, Entry, check_size


@contextlib.contextmanager
def open_workbook(path: Path) -> Iterator[Contents]:
    """Yield each worksheet as text, so that it is read as the same table saved as CSV would be."""
    openpyxl = require("openpyxl", "reading .xlsx")
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), path)
    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        yield {
            sheet.title: Entry(partial(_as_text, sheet), None, not _has_numbers(sheet))
            for sheet in book.worksheets
        }


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs record a sheet's size wrongly.
    sheet.reset_dimensions()
    return (list(map(_cell, row)) for row in sheet.iter_rows(values_only=True))


def _cell(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else " ".join(str(value).splitlines())


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(cell) for row in _rows(sheet) for cell in row)


def _as_text(sheet: Any) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(_rows(sheet))
    return text.getvalue()


@contextlib.contextmanager
def open_parquet(path: Path) -> Iterator[Contents]:
    """Yield the one table."""
    with require("pyarrow.parquet", "reading Parquet").ParquetFile(path) as file:
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns, path)
        yield {"": Entry(lambda: _sheet(file.read()))}


@contextlib.contextmanager
def open_feather(path: Path) -> Iterator[Contents]:
    """Yield the one table."""
    feather = require("pyarrow.feather", "reading Feather")
    yield {"": Entry(lambda: _sheet(feather.read_table(path)))}


def _sheet(table: Any) -> Sheet:
    """Return an Arrow table as a sheet, in which an index that pandas has stored comes first."""
    pandas, frame = require("pandas", "reading a data frame"), table.to_pandas()
    index = frame.index
    is_default = index.names == [None] and index.equals(pandas.RangeIndex(len(frame)))
    levels = [] if is_default else list(map(index.get_level_values, range(index.nlevels)))
    series = [*levels, *(column for _, column in frame.items())]
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]

    def texts(at: int, rows: slice) -> list[str]:
        return ["" if cell is pandas.NA else _cell(cell) for cell in series[at].array[rows]]

    def numbers(positions: list[int], rows: slice, _: bool) -> Array:
        values = np.full((len(positions), len(frame)), np.nan)
        for own, at in zip(values, positions, strict=True):
            if at >= len(levels) and series[at].dtype.kind in "biuf":
                own[:] = series[at].to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan).T[rows]

    columns = [Column(*own) for own in enumerate([str(own.name or "") for own in levels] + names)]
    return Sheet(columns, range(1, len(frame) + 1), texts, numbers, index_columns=len(levels))
