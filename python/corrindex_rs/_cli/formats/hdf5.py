"""The matrices in an HDF5 file, with the labels that AnnData, pandas or netCDF gave them."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CommandError, require
from .contents import Contents, Entry, Stored, check_size

# In AnnData, the tables that label the rows and the columns of what is under each name.
_AXES = {
    "X": ("obs", "var"),
    "layers": ("obs", "var"),
    "obsm": ("obs", None),
    "varm": ("var", None),
    "obsp": ("obs", "obs"),
    "varp": ("var", "var"),
}


@contextlib.contextmanager
def open_hdf5(path: Path) -> Iterator[Contents]:
    """Yield every array of numbers, under its path in the file."""
    with require("h5py", "reading HDF5").File(path, "r") as file:
        is_annotated = "encoding-type" in file.attrs or path.suffix.lower() == ".h5ad"
        yield dict(_entries(file, is_annotated))


def values_of(dataset: Any) -> Any:
    """Return a dataset as an array, unless it would expand past the limit."""
    check_size(dataset.nbytes, Path(dataset.file.filename))
    return dataset[()]


def _entries(group: Any, is_annotated: bool) -> Iterator[tuple[str, Entry]]:
    for node in filter(None, map(group.get, group)):
        name, encoding = node.name[1:], _text(node.attrs.get("encoding-type", ""))
        # The labels, and what else AnnData says of each row or column, are not components.
        is_piece = is_annotated and name.removeprefix("raw/").split("/")[0] in ("obs", "var")
        if "pandas_type" in node.attrs:
            yield name, Entry(partial(_pandas_frame, node))
        elif encoding in ("csr_matrix", "csc_matrix") or (encoding == "dataframe" and not is_piece):
            yield name, Entry(partial(_matrix, node, is_annotated), node.attrs.get("shape"))
        elif not hasattr(node, "dtype"):
            yield from _entries(node, is_annotated)
        elif node.dtype.kind in "biufc" and node.shape:
            is_piece = is_piece or node.is_scale
            yield name, Entry(partial(_matrix, node, is_annotated), node.shape, is_piece)


def _matrix(node: Any, is_annotated: bool) -> Stored:
    encoding, labels = _text(node.attrs.get("encoding-type", "")), [None, None]
    if encoding == "dataframe":
        names = list(node.attrs["column-order"])
        values = np.column_stack([values_of(node[name]) for name in names])
        return Stored([values], _index(node), names)
    if encoding in ("csr_matrix", "csc_matrix"):
        parts = tuple(values_of(node[name]) for name in ("data", "indices", "indptr"))
        sparse = getattr(require("scipy.sparse", "reading a sparse matrix"), encoding)
        values = sparse(parts, tuple(node.attrs["shape"]))
    else:
        values = values_of(node)
        # netCDF fills in a dimension that has no coordinate with zeros, and says so in its name.
        for at, scales in enumerate(list(node.dims)[:2]):
            if len(scales) and "not a netCDF variable" not in _text(
                scales[0].attrs.get("NAME", "")
            ):
                labels[at] = values_of(scales[0])
    if is_annotated:
        owner = node.file["raw"] if node.name.startswith("/raw/") else node.file
        kind = node.name.removeprefix("/raw").split("/")[1]
        tables = (
            own and owner.get(own, node.file.get(own)) for own in _AXES.get(kind, (None, None))
        )
        labels = [None if table is None else _index(table) for table in tables]
    return Stored([values], labels[0], labels[1])


def _index(table: Any) -> Any:
    """Return the row names of one of AnnData's data frames."""
    if hasattr(table, "dtype"):
        return table[table.dtype.names[0]]
    index = table[_text(table.attrs.get("_index", "_index"))]
    if hasattr(index, "dtype"):
        return values_of(index)
    if "codes" in index:
        return values_of(index["categories"])[values_of(index["codes"])]
    return values_of(index["values"])


def _pandas_frame(group: Any) -> Stored:
    """Read what ``DataFrame.to_hdf`` writes by default. pandas' own reader would unpickle."""
    blocks = [f"block{at}" for at in range(group.attrs.get("nblocks", 0))]
    needed = ["axis1", *(f"{block}_{part}" for block in blocks for part in ("items", "values"))]
    if not blocks or any(name not in group or group[name].dtype == object for name in needed):
        raise CommandError(
            f"{group.name[1:]} is a pandas table that only unpickling could read: "
            "if you trust it, convert it with pandas.read_hdf(...).to_parquet(...)"
        )
    names = [name for block in blocks for name in values_of(group[f"{block}_items"])]
    values = np.hstack([values_of(group[f"{block}_values"]) for block in blocks])
    return Stored([values], values_of(group["axis1"]), names)


def _text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)
