"""Tables in Parquet, Feather and Arrow's stream format."""

import contextlib
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from ..table.sheet import Sheet
from ..wording import quoted
from .contents import Contents, Entry, Stored, check_size
from .frames import as_sheet, stored_index

_IDENTIFIER = re.compile(r"(.*[ _])?(id|index)", re.I)


@contextlib.contextmanager
def open_parquet(path: Path) -> Iterator[Contents]:
    """Yield the table, and each of its columns of lists."""
    with require("pyarrow.parquet", "reading Parquet").ParquetFile(path) as file:
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns, path)
        yield _contents(file.read(), path)


@contextlib.contextmanager
def open_ipc(path: Path) -> Iterator[Contents]:
    """Yield the same of an Arrow file or stream. Both kinds are saved under the same suffixes."""
    with path.open("rb") as file:
        is_stream = not file.read(6).startswith((b"ARROW1", b"FEA1"))
    if is_stream:
        with path.open("rb") as file:
            table = require("pyarrow.ipc", "reading Arrow").open_stream(file).read_all()
    else:
        table = require("pyarrow.feather", "reading Feather").read_table(path)
    yield _contents(table, path)


def _contents(table: Any, path: Path) -> Contents:
    types = require("pyarrow.types", "reading Arrow")
    # Each field of a struct becomes a column, named as in "features.values".
    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    lists = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        kind = getattr(column.type, "storage_type", column.type)
        if types.is_nested(kind) or types.is_fixed_size_list(kind):
            lists[name] = column if kind == column.type else column.combine_chunks().storage
    vectors = {name: column for name, column in lists.items() if _holds_numbers(column.type)}
    frame = partial(_as_frame, table, list(lists))
    return {
        "": Entry(lambda: _sheet(frame(), list(vectors), path)),
        **{name: Entry(partial(_vectors, name, vectors, frame), is_piece=True) for name in vectors},
    }


def _holds_numbers(kind: Any) -> bool:
    """Return whether a nested type is a list of numbers, or of lists of them."""
    types = require("pyarrow.types", "reading Arrow")
    while hasattr(kind, "value_type"):
        kind = kind.value_type
    return bool(types.is_floating(kind) or types.is_integer(kind))


def _as_frame(table: Any, lists: list[str]) -> Any:
    """Return the table with a placeholder in each column of lists, which keeps the positions."""
    arrow = require("pyarrow", "reading Arrow")
    require("pandas", "reading a data frame")
    for name in lists:
        placeholder = arrow.repeat("list", table.num_rows)
        table = table.set_column(table.column_names.index(name), name, placeholder)
    if lists and (notes := table.schema.pandas_metadata):
        # pandas would try to give those columns the types that they had.
        for column in notes["columns"]:
            if column["field_name"] in lists:
                column.update(pandas_type="unicode", numpy_type="object")
        table = table.replace_schema_metadata({"pandas": json.dumps(notes)})
    return table.to_pandas()


def _sheet(frame: Any, vectors: list[str], path: Path) -> Sheet:
    sheet = as_sheet(frame)
    advice = f"give {' or '.join(f'{path}:{name}' for name in vectors)} to compare those"
    advice += ", with --rows if each list is a component"
    if any(kind.kind == "f" for kind in frame.dtypes):
        advice += f"; or pass --drop {','.join(vectors)} for the other columns"
    unreadable = {
        column.position: f"column {quoted(column.name)} holds lists of numbers: {advice}"
        for column in sheet.columns
        if column.name in vectors
    }
    return sheet._replace(unreadable=unreadable)


def _vectors(name: str, vectors: dict[str, Any], frame: Any) -> Stored:
    """Return a column of lists as a matrix, with one list in each row."""
    compute, column = require("pyarrow.compute", "reading Arrow"), vectors[name]
    # A sparse vector, as Spark saves one, has only some values, and their places beside them.
    places = f"{name.removesuffix('values')}indices"
    if places in vectors and len(compute.list_flatten(vectors[places])):
        raise CommandError(
            f"{quoted(name)} holds sparse vectors, whose places are in {quoted(places)}: save "
            "them as dense ones"
        )
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    if not len(lengths):
        raise CommandError("has no rows")
    if len(odd := np.flatnonzero(lengths != lengths[0])):
        raise CommandError(
            f"the lists in {quoted(name)} differ in length: row 1 has {lengths[0]} numbers, and "
            f"row {odd[0] + 1} has {lengths[odd[0]]}"
        )
    values = compute.list_flatten(column)
    if hasattr(values.type, "value_type"):
        raise CommandError(f"{quoted(name)} holds a matrix in each row: save one as .npy")
    return Stored([values.to_numpy().reshape(len(lengths), lengths[0])], _row_labels(frame()))


def _row_labels(frame: Any) -> Any:
    """Return the index, or else the first column of words or identifiers that has no repeat."""
    if stored_index(frame):
        return frame.index
    for name, column in frame.items():
        is_label = column.dtype.kind not in "biufc" or _IDENTIFIER.fullmatch(str(name))
        if is_label and column.is_unique and len(column) > 1:
            return column
    return None
